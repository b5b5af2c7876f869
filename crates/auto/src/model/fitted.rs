//! A model with its encoding, and its file.

use std::path::Path;

use super::any::AnyClassifier;
use super::any::AnyRegressor;
use mercer_compose::Metric;
use mercer_core::model_file::{Contents, Destination};
use mercer_core::{Classifier, CoreError, FileError, Persist, TryTransform};
use mercer_kernel_ridge::LearnedMetric;
use mercer_random_features::SparseFeatureMap;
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
    /// The column that put the training rows in the order of time.
    #[serde(default)]
    pub(crate) time: Option<String>,
    /// What turns sparse rows into the columns of the encoding, if the model was fitted to such rows.
    #[serde(default)]
    pub(crate) sparse: Option<SparseFeatureMap>,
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
        Self::read(path.as_ref())
    }

    /// Not generic, so that the decoder of every kind of model is compiled once, and not by each caller.
    fn read(path: &Path) -> Result<Self, FileError> {
        let contents = Contents::read(path)?;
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
        self.write(path.as_ref())
    }

    /// Not generic, so that the encoder of every kind of model is compiled once, and not by each caller.
    fn write(&self, path: &Path) -> Result<(), FileError> {
        Destination::new(path)?.save(self)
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

    /// The column that put the training rows in the order of time, if they were a series.
    pub fn time(&self) -> Option<&str> {
        self.time.as_deref()
    }

    /// The label that a classifier with a threshold predicts from some probability on, and that probability.
    pub fn threshold(&self) -> Option<(&str, f64)> {
        let threshold = self.error_bars.decision.threshold?;
        Some((self.classes()?.get(threshold.class)?, threshold.probability))
    }

    /// Whether its pointwise and simultaneous bands allow for the bias of the fit. Where they do not, they
    /// show only how its refits vary. That is so for a classifier, for a quantile, for dependent rows, and for format 1.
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

    /// Whether it has prediction intervals, or sets of labels.
    pub(crate) fn is_calibrated(&self) -> bool {
        !self.error_bars.intervals.is_empty()
            || self.error_bars.sets.is_some()
            || matches!(
                self.estimator,
                Estimator::GaussianProcess(_)
                    | Estimator::BootstrappedRidge(_, Some(_))
                    | Estimator::BootstrappedRegressor(_, Some(_))
            )
    }

    /// The metric that it was fitted to, where that is none of the usual ones.
    pub(crate) fn own_metric(&self) -> Option<Metric> {
        match self.estimator.regressor()? {
            AnyRegressor::Quantile(model) => {
                model.quantiles().first().copied().map(Metric::Pinball)
            }
            _ => None,
        }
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
        self.sparse.iter().try_for_each(Persist::validate)?;
        self.estimator.validate()?;
        self.error_bars.validate(self.targets.len())?;
        self.error_bars
            .decision
            .validate(self.classes().map_or(0, <[String]>::len))?;
        let is_novelty = matches!(
            self.estimator,
            Estimator::Classifier(AnyClassifier::OneClass(_))
        );
        match self.count_outputs() {
            Ok(_) if is_novelty && self.targets.is_empty() => Ok(()),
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
