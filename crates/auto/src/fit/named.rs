//! Tunes, calibrates and fits any model but `auto`, on rows that are held in memory.

use linfa::dataset::{Dataset, DatasetBase};
use linfa::traits::Fit;
use mercer_core::dataset::take;
use mercer_core::{Classes, Coding};
use mercer_estimator::EstimatorError;
use mercer_kernel_ridge::LeftOut;
use mercer_kernels::AnyKernel;
use ndarray::{Array2, Axis};

use super::calibration::{Calibrating, unless_failed};
use super::confidence::{TunedRbf, confidence_bands};
use super::held::Fitted;
use super::holdout::Holdout;
use super::replicates::Replicating;
use super::scheme::AnyScheme;
use super::targets::{Targets, Training};
use super::tuning::Tuned;
use super::{process, report};
use crate::basis::BasisChoice;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::held_out::HeldOutRows;
use crate::job::{Job, ModelKind};
use crate::learner::Common;
use crate::model::estimator::Estimator;
use crate::settings::Hyperparameters;
use crate::team::Team;

/// The final fit, at the settings that tuning chose.
pub(super) struct Fitting<'a> {
    pub(super) job: &'a Job,
    pub(super) common: &'a Common,
    pub(super) tuned: &'a Tuned,
}

/// What leaving rows out in closed form gave.
#[derive(Default)]
struct ClosedForm {
    /// The fit to all the rows, if it was made on the way.
    estimator: Option<Estimator>,
    held_out: Option<HeldOutRows>,
}

impl Fitting<'_> {
    /// The fit on process 0, and `None` on the others. The rows have been through the learned metric.
    pub(super) fn fit(
        &self,
        team: &impl Team,
        training: &Training,
        holdout: Option<&Holdout>,
    ) -> Result<Option<Fitted>, AutoError> {
        let Self { job, common, .. } = *self;
        let observer = &common.options.observer;
        let classes = self.classes(training)?;
        let mut closed_form = ClosedForm::default();
        if let Some(holdout) = holdout {
            closed_form = self.closed_form(training, holdout)?;
        }
        // The original fit comes before the refits, so that bad settings fail once.
        let mut estimator = match closed_form.estimator {
            Some(estimator) => estimator,
            None => self.plain(training, common)?,
        };

        let mut held_out = closed_form.held_out;
        if let (None, Some(holdout)) = (&held_out, holdout) {
            let refits = holdout.by_refits(training, &classes, |rows| {
                self.plain(&rows, &common.quiet())
            });
            held_out = unless_failed(refits, AutoEvent::NotCalibrated, observer)?;
        }
        let parameters = self.tuned.parameter_count(job, training.records.ncols());
        let calibrating = held_out.as_ref().map(|held_out| Calibrating {
            job,
            training,
            held_out,
            classes: &classes,
            parameters,
        });

        if let Some(count) = job.bootstrap {
            let scheme = AnyScheme::new(job, training, calibrating.as_ref(), observer)?;
            match self.replicates(team, training, scheme, count)? {
                Some(replicates) => estimator = replicates,
                None => return Ok(None),
            }
        } else {
            report::estimator(&estimator, observer);
        }

        let calibrated = calibrating
            .map(|calibrating| calibrating.error_bars())
            .transpose();
        let mut error_bars = unless_failed(calibrated, AutoEvent::NotCalibrated, observer)?
            .flatten()
            .unwrap_or_default();
        error_bars.confidence =
            confidence_bands(job, common, training, || self.kernel_of_bands(training))?;
        Ok(Some(Fitted {
            estimator,
            error_bars,
        }))
    }

    /// The labels that have any weight, or none for a regression.
    fn classes(&self, training: &Training) -> Result<Vec<String>, AutoError> {
        let Targets::Labels(labels) = &training.targets else {
            return Ok(Vec::new());
        };
        let data = DatasetBase::new(training.records.view(), labels.view())
            .with_weights(training.weights.clone());
        let (classes, _) = Classes::of(&data, &self.common.class_weights, Coding::OneVsRest)?;
        Ok(classes.labels().to_vec())
    }

    /// One fit to these rows.
    pub(super) fn plain(
        &self,
        training: &Training,
        common: &Common,
    ) -> Result<Estimator, AutoError> {
        let settings = &self.tuned.settings;
        let records = training.records.view();
        let weights = training.weights.clone();
        let values = match &training.targets {
            Targets::Quantities(values) => values,
            Targets::Labels(labels) => {
                let data = Dataset::new(records.to_owned(), labels.clone()).with_weights(weights);
                return Ok(Estimator::Classifier(
                    common.learner(settings.clone()).fit(&data)?,
                ));
            }
        };
        Ok(match settings.hyperparameters {
            Hyperparameters::Ridge { lambda } if self.job.lambda_per_target => {
                let data = DatasetBase::new(records, values.view()).with_weights(weights);
                let tuner = common
                    .ridge(&settings.kernel, lambda)
                    .tuned()
                    .keep_sigma()
                    .lambda_per_target();
                let tuned = tuner.seed(self.job.seed).fit(&data)?;
                common
                    .options
                    .observer
                    .emit(AutoEvent::LambdaPerTarget(tuned.lambdas()));
                Estimator::Ridge(tuned.into_model())
            }
            Hyperparameters::Ridge { lambda } => {
                let data = DatasetBase::new(records, values.view()).with_weights(weights);
                Estimator::Ridge(common.ridge(&settings.kernel, lambda).fit(&data)?)
            }
            Hyperparameters::Gp { lambda } => {
                let data = DatasetBase::new(records, values.view()).with_weights(weights);
                process::fit(self.job, common, self.tuned, lambda, &data)?
            }
            _ => {
                let data = Dataset::new(records.to_owned(), values.column(0).to_owned())
                    .with_weights(weights);
                Estimator::Regressor(common.learner(settings.clone()).fit(&data)?)
            }
        })
    }

    /// A ridge on independent rows has their leave-one-out errors from its own factor. So has a Gaussian
    /// process, whose mean is a ridge.
    fn closed_form(&self, training: &Training, holdout: &Holdout) -> Result<ClosedForm, AutoError> {
        let Targets::Quantities(values) = &training.targets else {
            return Ok(ClosedForm::default());
        };
        let (Hyperparameters::Ridge { lambda } | Hyperparameters::Gp { lambda }) =
            self.tuned.settings.hyperparameters
        else {
            return Ok(ClosedForm::default());
        };
        if self.job.has_dependent_rows()
            || self.job.lambda_per_target
            || self.common.basis != BasisChoice::Exact
        {
            return Ok(ClosedForm::default());
        }

        let rows = holdout.rows_to_leave_out();
        let data = DatasetBase::new(training.records.view(), values.view())
            .with_weights(training.weights.clone());
        let is_process = self.job.model() == ModelKind::Gp;
        let (estimator, left_out) = if is_process {
            process::fit_leaving_out(self.job, self.common, self.tuned, lambda, &data, &rows)?
        } else {
            let ridge = self.common.ridge(&self.tuned.settings.kernel, lambda);
            match ridge.fit_leaving_out(&data, &rows) {
                Ok((model, left_out)) => (Estimator::Ridge(model), left_out),
                Err(EstimatorError::TooFewRows(_)) => return Ok(ClosedForm::default()),
                Err(error) => return Err(error.into()),
            }
        };
        let deviations_of = |left_out: &LeftOut| {
            Array2::from_shape_fn(left_out.residuals.dim(), |(place, target)| {
                let precision =
                    f64::from(training.weights[rows[place]]) * left_out.complements[place];
                self.tuned.amplitudes[target] * (lambda / precision).sqrt()
            })
        };
        Ok(ClosedForm {
            estimator: Some(estimator),
            held_out: left_out.map(|left_out| HeldOutRows {
                outputs: take(values.view(), &rows) - &left_out.residuals,
                deviations: is_process.then(|| deviations_of(&left_out)),
                unseen: holdout.unseen(),
                rows: rows.clone(),
            }),
        })
    }

    fn replicates(
        &self,
        team: &impl Team,
        training: &Training,
        scheme: AnyScheme,
        count: usize,
    ) -> Result<Option<Estimator>, AutoError> {
        let settings = &self.tuned.settings;
        let replicating = Replicating {
            job: self.job,
            common: self.common,
            settings: Some(settings),
            team,
            scheme,
            count,
        };
        let learner = |common: &Common| common.learner(settings.clone());
        let records = training.records.clone();
        let weights = training.weights.clone();
        match (training.targets.clone(), self.tuned.ridge_lambda()) {
            (Targets::Quantities(values), Some(lambda)) => replicating.ridge(
                &Dataset::new(records, values).with_weights(weights),
                self.common.ridge(&settings.kernel, lambda),
            ),
            (Targets::Quantities(values), None) => {
                let values = values.index_axis_move(Axis(1), 0);
                replicating.regressor(
                    &Dataset::new(records, values).with_weights(weights),
                    learner,
                )
            }
            (Targets::Labels(labels), _) => replicating.classifier(
                &Dataset::new(records, labels).with_weights(weights),
                learner,
            ),
        }
    }

    /// The model's own kernel, unless it is of neighbours, whose bandwidth was never tuned.
    fn kernel_of_bands(&self, training: &Training) -> Result<AnyKernel, AutoError> {
        if self.job.model() != ModelKind::Knn {
            return Ok(self.tuned.settings.kernel.clone());
        }
        Ok(TunedRbf::on(training, self.common)?.kernel)
    }
}
