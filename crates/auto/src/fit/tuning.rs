//! Chooses whatever the job leaves open: the metric, the kernel's parameters and the estimator's.

use linfa::ParamGuard;
use mercer_kernel_ridge::{LearnedMetric, Trial};
use mercer_kernels::AnyKernel;
use mercer_kernels::parametric::parameters_of;
use mercer_table::Encoding;
use serde::{Deserialize, Serialize};

use super::targets::Training;
use super::{grid, metric, process, trend};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::{Job, ModelKind};
use crate::learner::Common;
use crate::settings::{Hyperparameters, Settings};

/// The rows on which each of several kernels is tried.
const ROWS_PER_KERNEL: usize = 5000;

/// The outcome of tuning.
#[derive(Serialize, Deserialize)]
pub(super) struct Tuned {
    pub(super) metric: Option<LearnedMetric>,
    pub(super) settings: Settings,
    /// The amplitude of each target of a Gaussian process.
    pub(super) amplitudes: Vec<f64>,
}

impl Tuned {
    /// About how many numbers were fitted to the rows, besides the coefficients, for so many `columns`.
    pub(super) fn parameter_count(&self, job: &Job, columns: usize) -> usize {
        let of_metric = if job.learn_metric { columns } else { 0 };
        1 + parameters_of::<f64, _>(&self.settings.kernel).len() + of_metric
    }

    /// λ, if the model is ridge.
    pub(super) fn ridge_lambda(&self) -> Option<f64> {
        match self.settings.hyperparameters {
            Hyperparameters::Ridge { lambda } => Some(lambda),
            _ => None,
        }
    }
}

pub(super) fn tune(
    job: &Job,
    common: &Common,
    encoding: &Encoding,
    training: &Training,
) -> Result<Tuned, AutoError> {
    if job.model() == ModelKind::Gp {
        return process::learn(job, common, encoding, training);
    }
    if !job.learn_metric {
        let kernels = super::learning::kernels(job, common, encoding, training)?;
        let settings = choose(job, common, &kernels, training)?;
        super::learning::announce_trend(job, common, encoding, &settings.kernel);
        return Ok(Tuned {
            metric: None,
            settings,
            amplitudes: Vec::new(),
        });
    }
    let (metric, kernel) = metric::learn(job, common, encoding, training)?;
    let mapped = training.mapped_by(&metric)?;
    Ok(Tuned {
        settings: choose(job, common, &[kernel], &mapped)?,
        metric: Some(metric),
        amplitudes: Vec::new(),
    })
}

fn choose(
    job: &Job,
    common: &Common,
    kernels: &[AnyKernel],
    training: &Training,
) -> Result<Settings, AutoError> {
    match job.model() {
        ModelKind::Ridge if job.has_dependent_rows() => {
            grid::search_ridge(job, common, kernels, training)
        }
        ModelKind::Ridge => by_leave_one_out(job, common, kernels, training),
        _ => grid::search(job, common, kernels, training),
    }
}

/// Ridge has its leave-one-out error in closed form, which is far cheaper than a search.
fn by_leave_one_out(
    job: &Job,
    common: &Common,
    kernels: &[AnyKernel],
    training: &Training,
) -> Result<Settings, AutoError> {
    let observer = &common.options.observer;
    let tunes_sigma = job.kernel.leaves_sigma_open();
    if let (Some(lambda), [kernel]) = (job.lambda, kernels)
        && !tunes_sigma
    {
        let settings = Settings {
            kernel: kernel.clone(),
            hyperparameters: Hyperparameters::Ridge { lambda },
        };
        observer.emit(AutoEvent::Using(settings.clone()));
        return Ok(settings);
    }

    let data = training.for_ridge(&common.class_weights)?;
    let mut best: Option<(AnyKernel, Trial)> = None;
    for kernel in kernels {
        let mut tuner = common
            .ridge(kernel, job.lambda.unwrap_or(1.0))
            .tuned()
            .seed(job.seed);
        if kernels.len() > 1 {
            // Errors compare only on the same rows, and the default number depends on the kernel.
            tuner = tuner.max_rows(ROWS_PER_KERNEL);
        }
        if !tunes_sigma {
            tuner = tuner.keep_sigma();
        }
        if job.lambda.is_some() {
            tuner = tuner.keep_lambda();
        }
        let (ridge, choice) = tuner.choose(&data.dataset)?;
        if best
            .as_ref()
            .is_none_or(|(_, trial)| choice.best.error < trial.error)
        {
            best = Some((ridge.check_ref()?.kernel().clone(), choice.best));
        }
    }

    let (kernel, trial) = best.expect("there is at least one kernel");
    if let (AnyKernel::Rbf(_), Some(sigma)) = (&kernel, trial.sigma)
        && trend::is_allowed(job, common, training)
        && trend::is_needed(job, common, &data, sigma, trial.lambda)
    {
        let with_trend = trend::rbf_with_trend(sigma);
        return by_leave_one_out(job, common, &[with_trend], training);
    }

    let settings = Settings {
        kernel,
        hyperparameters: Hyperparameters::Ridge {
            lambda: trial.lambda,
        },
    };
    let error = data.error(&training.targets, trial.error);
    observer.emit(AutoEvent::Chose {
        settings: settings.clone(),
        error,
        rows: trial.rows,
    });
    Ok(settings)
}
