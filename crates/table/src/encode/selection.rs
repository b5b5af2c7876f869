//! Which columns play which part.

use std::collections::HashSet;

use mercer_core::CoreError;
use serde::{Deserialize, Serialize};

use crate::error::TableError;
use crate::event::{ColumnEvent, ColumnNote};
use crate::header::is_unnamed;
use crate::table::Table;

/// The units in which a model sees numeric columns.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scale {
    /// Standard deviations, so that every column counts alike.
    #[default]
    Standardised,
    /// The columns' own units, and days for a time.
    AsGiven,
}

/// The columns of a table that are its targets, its weights and its features.
///
/// By default every named column that is not a target, the weights or the groups is a feature.
///
/// ```
/// use mercer_table::Selection;
///
/// let selection = Selection::target("price").weights("exposure").ignore(["id"]).categorical(["zip"]);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// The columns to predict.
    pub targets: Vec<String>,
    /// The column of the rows' weights.
    pub weights: Option<String>,
    /// The column that says which rows belong together, such as those of one patient.
    pub groups: Option<String>,
    /// The column that puts the rows in the order of time. It may be a feature too.
    pub time: Option<String>,
    /// The features, or none for all the other columns.
    pub features: Vec<String>,
    /// The columns that are not features.
    pub ignore: Vec<String>,
    /// The features that are categories, whatever they look like.
    pub categorical: Vec<String>,
    /// The units of the numeric features.
    pub scale: Scale,
}

fn owned(names: impl IntoIterator<Item: Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

impl Selection {
    /// Predicts one column from the others.
    pub fn target(name: impl Into<String>) -> Self {
        Self::targets([name])
    }

    /// Predicts several numeric columns from the others.
    pub fn targets(names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            targets: owned(names),
            ..Self::default()
        }
    }

    /// Weighs each row by this column. A weight of k counts as k copies, and 0 leaves the row out.
    pub fn weights(mut self, name: impl Into<String>) -> Self {
        self.weights = Some(name.into());
        self
    }

    /// Uses only these columns as features.
    pub fn features(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.features = owned(names);
        self
    }

    /// Leaves these columns out of the features.
    pub fn ignore(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.ignore = owned(names);
        self
    }

    /// Reads these features as categories, whatever they look like.
    pub fn categorical(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.categorical = owned(names);
        self
    }

    /// Sets the units of the numeric features. The default is standard deviations.
    pub fn scale(mut self, scale: Scale) -> Self {
        self.scale = scale;
        self
    }

    /// Every name that it mentions, and that a table's header should therefore have.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let lists = [
            &self.targets,
            &self.features,
            &self.ignore,
            &self.categorical,
        ];
        lists
            .into_iter()
            .flatten()
            .chain(&self.weights)
            .chain(&self.groups)
            .chain(&self.time)
    }

    /// The features among a table's columns, and a note of each unnamed column that has values.
    pub(crate) fn choose_features(
        &self,
        table: &Table,
    ) -> Result<(Vec<Chosen>, Vec<ColumnEvent>), TableError> {
        let header = &table.header;
        let mut reserved: HashSet<_> = header.columns(&self.targets)?.into_iter().collect();
        if let Some(name) = &self.weights {
            reserved.insert(header.column(name)?);
        }
        let mut ignored: HashSet<_> = header.columns(&self.ignore)?.into_iter().collect();
        if let Some(name) = &self.time {
            header.column(name)?;
        }
        if let Some(name) = &self.groups {
            let groups = header.column(name)?;
            // New rows come from new groups, so a group's name says nothing of them.
            if self.features.is_empty() {
                ignored.insert(groups);
            }
        }

        let mut columns = header.columns(&self.features)?;
        if columns.iter().any(|column| reserved.contains(column)) {
            return Err(CoreError::Unsuited("a column of `features` is the target or the weights, so it cannot be a feature too").into());
        }
        if columns.iter().collect::<HashSet<_>>().len() < columns.len() {
            return Err(CoreError::Unsuited("`features` names a column twice").into());
        }
        columns.retain(|column| !ignored.contains(column));

        let mut unnamed = Vec::new();
        if self.features.is_empty() {
            for (column, name) in table.names().iter().enumerate() {
                if reserved.contains(&column) || ignored.contains(&column) {
                    continue;
                }
                if !is_unnamed(name) {
                    // By name, so that two columns of one name are refused.
                    columns.push(header.column(name)?);
                } else if has_values(table, column) {
                    unnamed.push(ColumnEvent {
                        column: (column + 1).to_string(),
                        note: ColumnNote::Unnamed,
                    });
                }
            }
        }

        let categorical: HashSet<_> = header.columns(&self.categorical)?.into_iter().collect();
        if !categorical.is_subset(&columns.iter().copied().collect()) {
            return Err(
                CoreError::Unsuited("`categorical` names a column that is not a feature").into(),
            );
        }
        let choose = |column: usize| Chosen {
            column,
            name: table.names()[column].clone(),
            is_categorical: categorical.contains(&column),
        };
        Ok((columns.into_iter().map(choose).collect(), unnamed))
    }
}

fn has_values(table: &Table, column: usize) -> bool {
    table
        .views(column)
        .any(|view| (0..view.len()).any(|row| !view.text(row).is_empty()))
}

/// A column that is to be a feature.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Chosen {
    pub(crate) column: usize,
    pub(crate) name: String,
    /// Whether the user said that it holds categories.
    pub(crate) is_categorical: bool,
}
