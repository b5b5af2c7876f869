//! Fits the `auto` model to encoded rows.

use linfa::Dataset;
use linfa::traits::Fit;
use mercer_estimator::{EstimatorError, Options};
use mercer_table::Encoding;
use ndarray::{Array1, Array2, Axis, Ix1};

use super::replicates::Replicating;
use super::targets::{Targets, Training};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::Job;
use crate::learner::Common;
use crate::model::any::{AnyClassifier, AnyRegressor};
use crate::model::estimator::Estimator;
use crate::stack::blend::QuantityBlend;
use crate::stack::learn::StackParams;
use crate::stack::recipe::{LabelledBlend, Recipe};
use crate::team::Alone;

/// The bytes that a fit holds for each cell of the records: they, two copies in `f32`, and the
/// coordinates of the cells' tree.
const BYTES_PER_CELL: u64 = 32;
/// The bytes that it holds for each row, in lists of sites and of cells.
const BYTES_PER_ROW: u64 = 400;

/// The memory that a fit takes for its rows. Its matrices suit themselves to the budget.
pub(super) fn bytes_for(rows: usize, columns: usize) -> u64 {
    rows as u64 * (BYTES_PER_ROW + BYTES_PER_CELL * columns as u64)
}

pub(super) fn fit(
    job: &Job,
    common: &Common,
    encoding: &Encoding,
    training: Training,
) -> Result<Option<Estimator>, AutoError> {
    let options = &common.options;
    options.budget.allow(bytes_for(
        training.records.nrows(),
        training.records.ncols(),
    ))?;
    let params = StackParams {
        feature_widths: encoding.feature_widths().collect(),
        effort: job.effort.unwrap_or(1.0),
        seed: job.seed,
        options,
    };
    let replicating = Replicating {
        job,
        common,
        settings: None,
        team: &Alone,
    };

    match training.targets {
        Targets::Quantities(values) => {
            let data = Dataset::new(training.records, values.index_axis_move(Axis(1), 0))
                .with_weights(training.weights);
            let outcome = params.regress(&data)?;
            options.observer.emit(AutoEvent::Blended(outcome.summary));
            match job.bootstrap {
                Some(count) => replicating.regressor(
                    &data,
                    |common| Refit::new(&outcome.recipe, common),
                    count,
                ),
                None => Ok(Some(Estimator::Regressor(AnyRegressor::Auto(
                    outcome.model,
                )))),
            }
        }
        Targets::Labels(labels) => {
            let data = Dataset::new(training.records, labels).with_weights(training.weights);
            let outcome = params.classify(&data, &common.class_weights)?;
            options.observer.emit(AutoEvent::Blended(outcome.summary));
            match job.bootstrap {
                Some(count) => replicating.classifier(
                    &data,
                    |common| Refit::new(&outcome.recipe, common),
                    count,
                ),
                None => Ok(Some(Estimator::Classifier(AnyClassifier::Auto(
                    outcome.model,
                )))),
            }
        }
    }
}

/// The estimator that fits the learned kernels and their blend to other rows.
#[derive(Clone)]
struct Refit<'a, B> {
    recipe: &'a Recipe<B>,
    options: Options,
}

impl<'a, B> Refit<'a, B> {
    fn new(recipe: &'a Recipe<B>, common: &Common) -> Self {
        Self {
            recipe,
            options: common.options.clone(),
        }
    }
}

impl Fit<Array2<f64>, Array1<f64>, EstimatorError> for Refit<'_, QuantityBlend> {
    type Object = AnyRegressor;

    fn fit(&self, data: &Dataset<f64, f64, Ix1>) -> Result<AnyRegressor, EstimatorError> {
        self.recipe
            .refit(data, &self.options)
            .map(AnyRegressor::Auto)
    }
}

impl Fit<Array2<f64>, Array1<String>, EstimatorError> for Refit<'_, LabelledBlend> {
    type Object = AnyClassifier;

    fn fit(&self, data: &Dataset<f64, String, Ix1>) -> Result<AnyClassifier, EstimatorError> {
        self.recipe
            .refit(data, &self.options)
            .map(AnyClassifier::Auto)
    }
}
