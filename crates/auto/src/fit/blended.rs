//! Fits the `auto` model to encoded rows.

use linfa::dataset::{Dataset, DatasetBase};
use linfa::traits::Fit;
use mercer_core::Classifier;
use mercer_core::dataset::{owned, take};
use mercer_estimator::{EstimatorError, Options};
use mercer_table::Encoding;
use ndarray::{Array1, Array2, Ix1};

use super::calibration::{Calibrating, unless_failed};
use super::confidence::{TunedRbf, confidence_bands};
use super::held::Fitted;
use super::replicates::Replicating;
use super::scheme::AnyScheme;
use super::targets::{Targets, Training};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::held_out::HeldOutRows;
use crate::job::Job;
use crate::learner::Common;
use crate::model::any::{AnyClassifier, AnyRegressor};
use crate::model::estimator::Estimator;
use crate::stack::blend::QuantityBlend;
use crate::stack::learn::StackParams;
use crate::stack::recipe::{LabelledBlend, Recipe};
use crate::team::Alone;
use mercer_kernels::AnyKernel;
use mercer_table::Spread;

/// The bytes that a fit holds for each cell of the records: they, two copies in `f32`, and the
/// coordinates of the cells' tree.
const BYTES_PER_CELL: u64 = 32;
/// The bytes that it holds for each row, in lists of sites and of cells.
const BYTES_PER_ROW: u64 = 400;

/// A smooth kernel gives the confidence bands if its error is within this factor of the blend's, whose
/// own is a little too small on the rows that it learned from.
const MOST_ERROR_OF_SMOOTH: f64 = 1.08;

/// The memory that a fit takes for its rows. Its matrices suit themselves to the budget.
pub(super) fn bytes_for(rows: usize, columns: usize) -> u64 {
    rows as u64 * (BYTES_PER_ROW + BYTES_PER_CELL * columns as u64)
}

pub(super) fn fit(
    job: &Job,
    common: &Common,
    encoding: &Encoding,
    training: Training,
) -> Result<Fitted, AutoError> {
    let options = &common.options;
    options.budget.allow(bytes_for(
        training.records.nrows(),
        training.records.ncols(),
    ))?;
    let params = StackParams {
        feature_widths: encoding.feature_widths().collect(),
        dependence: &training.dependence,
        effort: job.effort.unwrap_or(1.0),
        seed: job.seed,
        options,
    };
    let records = training.records.view();
    let weights = training.weights.clone();
    let steps = Finishing {
        job,
        common,
        training: &training,
    };
    match &training.targets {
        Targets::Quantities(values) => {
            let data = DatasetBase::new(records, values.column(0)).with_weights(weights);
            let outcome = params.regress(&data)?;
            options.observer.emit(AutoEvent::Blended(outcome.summary));
            let plain = Estimator::Regressor(AnyRegressor::Auto(outcome.model));
            let mut fitted = steps.finish(plain, &outcome.held_out, |replicating| {
                replicating.regressor(&owned(&data)?, |common| Refit::new(&outcome.recipe, common))
            })?;
            fitted.error_bars.posterior = outcome.posterior;
            fitted.error_bars.confidence = confidence_bands(job, common, &training, || {
                steps.kernel_of_bands(outcome.recipe.first_kernel(), &outcome.held_out, values)
            })?;
            Ok(fitted)
        }
        Targets::Labels(labels) => {
            let data = DatasetBase::new(records, labels.view()).with_weights(weights);
            let outcome = params.classify(&data, &common.class_weights)?;
            options.observer.emit(AutoEvent::Blended(outcome.summary));
            let plain = Estimator::Classifier(AnyClassifier::Auto(outcome.model));
            steps.finish(plain, &outcome.held_out, |replicating| {
                replicating.classifier(&owned(&data)?, |common| Refit::new(&outcome.recipe, common))
            })
        }
    }
}

/// The steps that follow the fit of a regression or of a classifier alike.
struct Finishing<'a> {
    job: &'a Job,
    common: &'a Common,
    training: &'a Training,
}

impl Finishing<'_> {
    /// The `learned` kernel allows for steps and creases everywhere, which widens a band. So a smooth kernel
    /// is used where it predicts about as well.
    fn kernel_of_bands(
        &self,
        learned: &AnyKernel,
        held_out: &HeldOutRows,
        targets: &Array2<f64>,
    ) -> Result<AnyKernel, AutoError> {
        // Errors compare only on the same rows.
        if held_out.rows.len() < targets.nrows() {
            return Ok(learned.clone());
        }
        let errors = take(targets.view(), &held_out.rows) - &held_out.outputs;
        let weights = take(self.training.weights.view(), &held_out.rows).mapv(f64::from);
        let rmse = Spread::weighted(&errors.column(0).to_vec(), &weights.to_vec()).deviation;
        let smooth = TunedRbf::on(self.training, self.common)?;
        Ok(if smooth.rmse <= MOST_ERROR_OF_SMOOTH * rmse {
            smooth.kernel
        } else {
            learned.clone()
        })
    }

    /// Calibrates the `plain` fit and, if the job has a bootstrap, replaces it with what `replicate` gives.
    fn finish(
        &self,
        plain: Estimator,
        held_out: &HeldOutRows,
        replicate: impl FnOnce(Replicating<Alone>) -> Result<Option<Estimator>, AutoError>,
    ) -> Result<Fitted, AutoError> {
        let Self {
            job,
            common,
            training,
        } = *self;
        let observer = &common.options.observer;
        let classes = plain.classifier().map_or(Vec::new(), |classifier| {
            classifier.classes().labels().to_vec()
        });
        let calibrating = Calibrating {
            job,
            training,
            held_out,
            classes: &classes,
            parameters: 0,
        };
        let error_bars =
            unless_failed(calibrating.error_bars(), AutoEvent::NotCalibrated, observer)?
                .unwrap_or_default();
        let Some(count) = job.bootstrap else {
            return Ok(Fitted {
                estimator: plain,
                error_bars,
            });
        };
        let scheme = AnyScheme::new(job, training, Some(&calibrating), observer)?;
        let replicates = replicate(Replicating {
            job,
            common,
            settings: None,
            team: &Alone,
            scheme,
            count,
        })?;
        Ok(Fitted {
            estimator: replicates.expect("a process alone is process 0"),
            error_bars,
        })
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
            .refit(&data.view(), &self.options)
            .map(AnyRegressor::Auto)
    }
}

impl Fit<Array2<f64>, Array1<String>, EstimatorError> for Refit<'_, LabelledBlend> {
    type Object = AnyClassifier;

    fn fit(&self, data: &Dataset<f64, String, Ix1>) -> Result<AnyClassifier, EstimatorError> {
        self.recipe
            .refit(&data.view(), &self.options)
            .map(AnyClassifier::Auto)
    }
}
