//! What a model predicts for a table.

use std::io::{self, Write};

use mercer_table::CsvWriter;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::error::AutoError;

/// The two ends of a band, with a row for each row of the table and a column for each target or class.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Bounds {
    /// The lower ends.
    pub lower: Array2<f64>,
    /// The upper ends.
    pub upper: Array2<f64>,
}

impl Bounds {
    /// A band of no width, at these values.
    pub(crate) fn at(values: &Array2<f64>) -> Self {
        Self {
            lower: values.clone(),
            upper: values.clone(),
        }
    }
}

/// A model's predictions for each row of a table, with their band if one was asked for.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictions {
    /// A column for each target of a regression, or for each class's score.
    pub(crate) numbers: Array2<f64>,
    /// The name of each of those targets, or the label of each of those classes.
    pub(crate) names: Vec<String>,
    pub(crate) band: Option<Bounds>,
    /// `None` for a regression.
    pub(crate) labelling: Option<Labelling>,
    /// The columns that are copied from the table.
    pub(crate) ids: Vec<CopiedColumn>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Labelling {
    /// The number of each row's class.
    pub(crate) classes: Vec<usize>,
    pub(crate) has_probabilities: bool,
    /// Whether every class's score is written.
    pub(crate) writes_scores: bool,
    /// The class whose band is written, or `None` for each row's predicted class.
    pub(crate) banded_class: Option<usize>,
    /// Whether each class is in each row's set of labels, if sets were asked for.
    pub(crate) sets: Option<Array2<bool>>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CopiedColumn {
    pub(crate) name: String,
    pub(crate) cells: Vec<String>,
}

impl Predictions {
    /// The predictions of a regression with one target.
    pub fn into_values(self) -> Result<Array1<f64>, AutoError> {
        let matrix = self.into_matrix()?;
        if matrix.ncols() != 1 {
            return Err(AutoError::unsuited(
                "this model has several targets; use into_matrix",
            ));
        }
        Ok(matrix.index_axis_move(Axis(1), 0))
    }

    /// The predictions of a regression, with a column for each target.
    pub fn into_matrix(self) -> Result<Array2<f64>, AutoError> {
        if self.labelling.is_some() {
            return Err(AutoError::unsuited(
                "this model is a classifier; use into_labels",
            ));
        }
        Ok(self.numbers)
    }

    /// The labels that a classifier predicts.
    pub fn into_labels(self) -> Result<Array1<String>, AutoError> {
        let Some(labelling) = self.labelling else {
            return Err(AutoError::unsuited(
                "this model is a regression; use into_values",
            ));
        };
        Ok(labelling
            .classes
            .iter()
            .map(|&class| self.names[class].clone())
            .collect())
    }

    /// The predictions of a regression with a column for each target, or `None` for a classifier.
    pub fn values(&self) -> Option<ArrayView2<'_, f64>> {
        self.labelling.is_none().then(|| self.numbers.view())
    }

    /// A classifier's score for each class in sorted order, or `None` for a regression. Under logistic
    /// regression the scores are probabilities.
    pub fn scores(&self) -> Option<ArrayView2<'_, f64>> {
        self.labelling.is_some().then(|| self.numbers.view())
    }

    /// The band around the [values](Self::values) or the [scores](Self::scores), if one was asked for.
    pub fn band(&self) -> Option<&Bounds> {
        self.band.as_ref()
    }

    /// Whether each class, in sorted order, is in each row's set of labels. It is `None` unless a classifier
    /// was asked for a [level](crate::Predictor::level).
    pub fn label_sets(&self) -> Option<ArrayView2<'_, bool>> {
        Some(self.labelling.as_ref()?.sets.as_ref()?.view())
    }

    /// Writes the CSV that `mercer predict` prints.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut writer = CsvWriter::new(out);
        writer.text_row(self.header())?;
        self.write_rows(&mut writer)?;
        writer.finish()
    }

    pub(crate) fn header(&self) -> Vec<String> {
        let mut header: Vec<_> = self.ids.iter().map(|column| column.name.clone()).collect();
        let headings: &[&str] = if self.band.is_some() {
            &["prediction", "lower", "upper"]
        } else {
            &["prediction"]
        };
        if self.labelling.is_none() && self.names.len() > 1 {
            for target in &self.names {
                header.extend(headings.iter().map(|heading| format!("{heading}:{target}")));
            }
            return header;
        }
        header.extend(headings.iter().map(|&heading| heading.to_owned()));
        if let Some(labelling) = &self.labelling {
            let measure = if labelling.has_probabilities {
                "probability"
            } else {
                "score"
            };
            if self.band.is_some() {
                header.push(measure.into());
            }
            if labelling.sets.is_some() {
                header.push("labels".into());
            }
            if labelling.writes_scores {
                header.extend(self.names.iter().map(|label| format!("{measure}:{label}")));
            }
        }
        header
    }

    pub(crate) fn write_rows(&self, writer: &mut CsvWriter<impl Write>) -> io::Result<()> {
        for row in 0..self.numbers.nrows() {
            for column in &self.ids {
                writer.text(&column.cells[row])?;
            }
            match &self.labelling {
                Some(labelling) => self.write_label(labelling, row, writer)?,
                None => {
                    for target in 0..self.numbers.ncols() {
                        writer.number(self.numbers[[row, target]])?;
                        self.write_band(row, target, writer)?;
                    }
                }
            }
            writer.end_row()?;
        }
        Ok(())
    }

    /// A band is followed by the score that it is around.
    fn write_label(
        &self,
        labelling: &Labelling,
        row: usize,
        writer: &mut CsvWriter<impl Write>,
    ) -> io::Result<()> {
        let class = labelling.classes[row];
        writer.text(&self.names[class])?;
        if self.band.is_some() {
            let banded = labelling.banded_class.unwrap_or(class);
            self.write_band(row, banded, writer)?;
            writer.number(self.numbers[[row, banded]])?;
        }
        if let Some(sets) = &labelling.sets {
            let members = self
                .names
                .iter()
                .zip(sets.row(row))
                .filter(|&(_, &is_in)| is_in);
            let escaped: Vec<_> = members
                .map(|(label, _)| label.replace('\\', r"\\").replace('|', r"\|"))
                .collect();
            writer.text(&escaped.join("|"))?;
        }
        if labelling.writes_scores {
            for &score in self.numbers.row(row) {
                writer.number(score)?;
            }
        }
        Ok(())
    }

    fn write_band(
        &self,
        row: usize,
        column: usize,
        writer: &mut CsvWriter<impl Write>,
    ) -> io::Result<()> {
        if let Some(band) = &self.band {
            writer.number(band.lower[[row, column]])?;
            writer.number(band.upper[[row, column]])?;
        }
        Ok(())
    }
}
