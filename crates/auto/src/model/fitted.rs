//! A model with its encoding, and its file.

use std::path::Path;

use mercer_core::model_file::{Contents, Destination};
use mercer_core::{Classifier, CoreError, FileError, Persist, TryTransform};
use mercer_kernel_ridge::LearnedMetric;
use mercer_table::{Encoding, Table};
use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize};

use super::error_bars::ErrorBars;
use super::estimator::Estimator;
use crate::error::AutoError;

/// A fitted model of any kind, with the encoding of its columns. It is what a `.mercer` file holds.
///
/// ```no_run
/// use mercer_auto::Model;
/// use mercer_table::Table;
///
/// let model = Model::load("price.mercer")?;
/// let prices = model.predict(&Table::read("new.csv")?)?.into_values()?;
/// # Ok::<(), mercer_auto::AutoError>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    #[serde(alias = "target", deserialize_with = "one_or_many")]
    pub(crate) targets: Vec<String>,
    #[serde(flatten)]
    pub(crate) encoding: Encoding,
    /// What is done to the encoded rows before the estimator sees them.
    pub(crate) metric: Option<LearnedMetric>,
    pub(crate) estimator: Estimator,
    #[serde(default)]
    pub(crate) error_bars: ErrorBars,
}

/// Format 1 has the one name `target` where format 2 has the list `targets`.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Names {
        One(String),
        Many(Vec<String>),
    }

    Ok(match Names::deserialize(deserializer)? {
        Names::One(name) => vec![name],
        Names::Many(names) => names,
    })
}

impl Model {
    /// Reads and checks a model that [`save`](Self::save) or `mercer fit` wrote, in this release or
    /// an earlier one.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let contents = Contents::read(path.as_ref())?;
        let model: Self = contents
            .decode()
            .map_err(|damage| match contents.saved_type() {
                Some(saved) => contents.other_type(&saved),
                None => damage,
            })?;
        model.validate().map_err(|error| contents.blame(error))?;
        Ok(model)
    }

    /// Writes the model to a file. It replaces an older model, but no other kind of file, and a
    /// failure leaves the older model whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        Destination::new(path.as_ref())?.save(self)
    }

    /// Refuses a place where [`save`](Self::save) would fail, before the work of a long fit.
    pub fn check_destination(path: impl AsRef<Path>) -> Result<(), FileError> {
        Destination::new(path.as_ref()).map(drop)
    }

    /// The names of the columns that it predicts.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    /// How it turns a table's columns into numbers, and so which columns it needs.
    pub fn encoding(&self) -> &Encoding {
        &self.encoding
    }

    /// The metric that was learned on the encoded columns, if one was.
    pub fn metric(&self) -> Option<&LearnedMetric> {
        self.metric.as_ref()
    }

    /// The labels of a classifier in sorted order, or `None` for a regression.
    pub fn classes(&self) -> Option<&[String]> {
        let classifier = self.estimator.classifier().ok()?;
        Some(classifier.classes().labels())
    }

    /// Whether its pointwise and simultaneous bands allow for the bias of the fit. Where they do not, they
    /// show only how its refits vary. That is so for a classifier, for dependent rows, and for format 1.
    pub fn bands_cover_bias(&self) -> bool {
        !self.error_bars.confidence.is_empty()
            || matches!(self.estimator, Estimator::GaussianProcess(_))
    }

    /// Whether a table has a column for this target. A feature whose name differs from the target's
    /// only in letter case does not count.
    pub fn is_in(&self, target: &str, table: &Table) -> bool {
        let Ok(column) = table.column(target) else {
            return false;
        };
        !self
            .encoding
            .feature_names()
            .any(|feature| table.column(feature).is_ok_and(|found| found == column))
    }

    /// Encoded rows as the estimator takes them.
    pub(crate) fn mapped(&self, encoded: Array2<f64>) -> Result<Array2<f64>, AutoError> {
        mapped(self.metric.as_ref(), encoded)
    }

    /// Checks each part, and then that they fit together, by predicting one row.
    pub(crate) fn validate(&self) -> Result<(), CoreError> {
        self.encoding.validate()?;
        if let Some(metric) = &self.metric {
            metric.validate()?;
        }
        self.estimator.validate()?;
        self.error_bars.validate(self.targets.len())?;
        match self.count_outputs() {
            Ok(outputs) if outputs == self.targets.len() && outputs > 0 => Ok(()),
            _ => Err(CoreError::Damaged(
                "its columns, its estimator and its targets do not fit together",
            )),
        }
    }

    fn count_outputs(&self) -> Result<usize, AutoError> {
        let row = self.mapped(Array2::zeros((1, self.encoding.width())))?;
        if self.estimator.is_classifier() {
            self.estimator.classifier()?.class_scores(&row)?;
            return Ok(1);
        }
        Ok(self.estimator.values(&row)?.ncols())
    }
}

/// Encoded rows after the learned metric, if there is one.
pub(crate) fn mapped(
    metric: Option<&LearnedMetric>,
    encoded: Array2<f64>,
) -> Result<Array2<f64>, AutoError> {
    match metric {
        Some(metric) => Ok(metric.try_transform(&encoded)?),
        None => Ok(encoded),
    }
}
