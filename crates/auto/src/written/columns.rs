//! The encoded columns that reach a part of a kernel, and the names by which its text knows them.

use mercer_kernels::text::Column;
use mercer_table::Encoding;

use crate::error::AutoError;

/// One column of the records.
#[derive(Clone)]
pub(super) struct EncodedColumn {
    /// Its number in the records.
    pub(super) number: usize,
    /// Its own name, such as `heating=gas`.
    name: String,
    /// The name of the feature that it comes from.
    feature: String,
    /// Whether the name of its feature stands for it, as for an axis or a level of a category.
    is_meant_by_feature: bool,
    /// If it is an axis of numbers or times, what one of its units is in the table's own.
    pub(super) unit: Option<f64>,
}

/// The columns that reach a part of a kernel.
#[derive(Clone)]
pub(super) enum Scope {
    /// Columns of the records.
    Encoded(Vec<EncodedColumn>),
    /// The columns that a linear map makes, which have no names and no units.
    Mixed,
}

impl Scope {
    /// All the columns of the records.
    pub(super) fn of(encoding: &Encoding) -> Self {
        let mut names = encoding.column_names().into_iter();
        let mut columns = Vec::new();
        let shapes = encoding.feature_widths().zip(encoding.axis_units());
        for (feature, (width, axis_unit)) in encoding.feature_names().zip(shapes) {
            for (place, name) in names.by_ref().take(width).enumerate() {
                columns.push(EncodedColumn {
                    number: columns.len(),
                    name,
                    feature: feature.to_owned(),
                    is_meant_by_feature: axis_unit.is_none() || place == 0,
                    unit: axis_unit.filter(|_| place == 0),
                });
            }
        }
        Self::Encoded(columns)
    }

    /// The columns, unless a linear map has mixed them.
    pub(super) fn columns(&self) -> &[EncodedColumn] {
        match self {
            Self::Encoded(columns) => columns,
            Self::Mixed => &[],
        }
    }

    /// The scope inside brackets that choose these positions.
    pub(super) fn select(&self, positions: &[usize]) -> Self {
        match self {
            Self::Encoded(columns) => {
                let chosen = positions.iter().map(|&position| columns[position].clone());
                Self::Encoded(chosen.collect())
            }
            Self::Mixed => Self::Mixed,
        }
    }

    /// The positions that a column of the text stands for. A number counts the features.
    pub(super) fn positions_of(&self, column: &Column) -> Result<Vec<usize>, AutoError> {
        let positions = match (self, column) {
            (Self::Mixed, Column::Number(number)) => vec![*number],
            (_, Column::Name(name)) => self.named(name),
            (_, Column::Number(number)) => match self.features().get(*number) {
                Some(feature) => self.named(feature),
                None => Vec::new(),
            },
        };
        if positions.is_empty() {
            let column = match column {
                Column::Name(name) => name.clone(),
                Column::Number(number) => number.to_string(),
            };
            return Err(AutoError::UnknownFeature {
                column,
                features: self.features(),
            });
        }
        Ok(positions)
    }

    /// The shortest way to write these positions.
    pub(super) fn names_for(&self, mut positions: &[usize]) -> Vec<Column> {
        let mut names = Vec::new();
        while let Some(&first) = positions.first() {
            let mut count = 1;
            names.push(match self.columns().get(first) {
                Some(column) => {
                    let of_feature = self.named(&column.feature);
                    if of_feature.first() == Some(&first) && positions.starts_with(&of_feature) {
                        count = of_feature.len();
                        Column::Name(column.feature.clone())
                    } else {
                        Column::Name(column.name.clone())
                    }
                }
                None => Column::Number(first),
            });
            positions = &positions[count..];
        }
        names
    }

    fn features(&self) -> Vec<String> {
        let columns = self.columns().iter();
        let mut features: Vec<_> = columns.map(|column| column.feature.clone()).collect();
        features.dedup();
        features
    }

    /// A name is that of a feature, or else of one encoded column, or else of a feature in another
    /// letter case.
    fn named(&self, name: &str) -> Vec<usize> {
        let of_feature =
            self.matching(|column| column.is_meant_by_feature && column.feature == name);
        if !of_feature.is_empty() {
            return of_feature;
        }
        let of_column = self.matching(|column| column.name == name);
        if !of_column.is_empty() {
            return of_column;
        }
        let lowercase = name.to_lowercase();
        self.matching(|column| {
            column.is_meant_by_feature && column.feature.to_lowercase() == lowercase
        })
    }

    fn matching(&self, is_meant: impl Fn(&EncodedColumn) -> bool) -> Vec<usize> {
        let columns = self.columns();
        (0..columns.len())
            .filter(|&position| is_meant(&columns[position]))
            .collect()
    }
}
