//! Fits a Gaussian process, whose kernel and noise are learned by marginal likelihood.

use linfa::dataset::DatasetBase;
use linfa::traits::Fit;
use mercer_core::dataset::select;
use mercer_estimator::EstimatorError;
use mercer_gaussian_process::GaussianProcess;
use mercer_kernel_ridge::{LeftOut, wanted_rows_last};
use mercer_kernels::AnyKernel;
use mercer_random_features::AnyBasis;
use mercer_table::Encoding;
use ndarray::{ArrayView2, Ix2};

use super::learning;
use super::targets::{Targets, Training};
use super::tuning::Tuned;
use crate::basis::BasisChoice;
use crate::dependence::Dependence;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::Job;
use crate::kernel::{DEFAULT_DEGREE, KernelKind};
use crate::learner::Common;
use crate::model::estimator::Estimator;
use crate::settings::{Hyperparameters, Settings};
use crate::written::draft::{Bandwidths, Draft};
use crate::written::text::text_of;

type Rows<'a> = DatasetBase<ArrayView2<'a, f64>, ArrayView2<'a, f64>>;

/// The linear part carries a trend on beyond the rows. Without it, a trend is fitted by a wide kernel of
/// great amplitude, which bends away.
const DEFAULT_KERNEL: &str = "linear + matern32";

/// A linear kernel has no Fourier features, and a Matérn kernel needs many more than a Gaussian.
const DEFAULT_FOURIER_KERNEL: &str = "rbf";

/// The kernel of a job's Gaussian process, before its open numbers are learned.
pub(super) fn draft(job: &Job, encoding: &Encoding) -> Result<Draft, AutoError> {
    let given = &job.kernel;
    if let Some(expression) = &given.expression {
        return Draft::new(expression, encoding, Bandwidths::ForEachColumn);
    }
    let text = if given.is_unnamed() {
        match given.basis {
            BasisChoice::Fourier(_) => DEFAULT_FOURIER_KERNEL.parse()?,
            _ => DEFAULT_KERNEL.parse()?,
        }
    } else if given.leaves_sigma_open() {
        given.family().name().parse()?
    } else {
        let sigma = given.sigma.unwrap_or(1.0);
        let degree = given.degree.unwrap_or(DEFAULT_DEGREE);
        (&given.family().kernel(sigma, degree)).into()
    };
    Draft::new(&text, encoding, Bandwidths::ForEachColumn)
}

/// Learns the kernel, the noise and the amplitudes.
pub(super) fn learn(
    job: &Job,
    common: &Common,
    encoding: &Encoding,
    training: &Training,
) -> Result<Tuned, AutoError> {
    let observer = &common.options.observer;
    let Targets::Quantities(targets) = &training.targets else {
        unreachable!("the targets of a Gaussian process are read as quantities")
    };
    let data = DatasetBase::new(training.records.view(), targets.view())
        .with_weights(training.weights.clone());
    if job.kernel.kind == Some(KernelKind::Polynomial) && job.kernel.degree.is_none() {
        observer.emit(AutoEvent::DefaultDegree(DEFAULT_DEGREE));
    }

    let draft = draft(job, encoding)?;
    let mut params = learning::params(&draft, job, common, data.records.view())?;
    // What the likelihood learns from the neighbours in time is of use to a forecast, so a series keeps it.
    if let Dependence::Groups(groups) = &training.dependence {
        params = params.groups(groups);
    }
    let learned = params.fit(&data)?;
    let kernel = draft.rounded(learned.kernel().clone());
    let lambda = learned.lambda();
    if !draft.open.is_empty() {
        observer.emit(AutoEvent::KernelChosen(text_of(&kernel, encoding)));
    }
    let settings = Settings {
        kernel,
        hyperparameters: Hyperparameters::Gp { lambda },
    };
    observer.emit(AutoEvent::Using(settings.clone()));
    Ok(Tuned {
        metric: None,
        settings,
        amplitudes: learned.amplitudes().to_vec(),
    })
}

/// Conditions on the rows what was learned, whose noise is `lambda`.
pub(super) fn fit(
    job: &Job,
    common: &Common,
    tuned: &Tuned,
    lambda: f64,
    data: &Rows,
) -> Result<Estimator, AutoError> {
    let (data, noise) = in_typical_weight(data, lambda);
    Ok(Estimator::GaussianProcess(Box::new(condition(
        job, common, tuned, noise, &data,
    )?)))
}

/// The same fit, which also leaves out each of these `rows` in turn if its own factor allows that.
pub(super) fn fit_leaving_out(
    job: &Job,
    common: &Common,
    tuned: &Tuned,
    lambda: f64,
    data: &Rows,
    rows: &[usize],
) -> Result<(Estimator, Option<LeftOut>), AutoError> {
    let (data, noise) = in_typical_weight(data, lambda);
    let (order, cases) = wanted_rows_last(&data, rows)?;
    let reordered = select(&data, &order);
    let reordered = DatasetBase::new(reordered.records.view(), reordered.targets.view())
        .with_weights(reordered.weights.clone());
    let model = condition(job, common, tuned, noise, &reordered)
        .map_err(|error| error.map_row(|case| order[case]))?;
    let left_out = match model.left_out(&reordered, &cases) {
        Err(EstimatorError::TooFewRows(_)) => None,
        outcome => outcome?,
    };
    Ok((Estimator::GaussianProcess(Box::new(model)), left_out))
}

/// The rows and the noise that give the same mean, with a typical weight of 1. A new observation has that
/// weight, and should be as noisy as a typical row.
fn in_typical_weight<'a>(data: &Rows<'a>, lambda: f64) -> (Rows<'a>, f64) {
    let weighted_rows = data.weights.iter().filter(|&&weight| weight > 0.0).count();
    let mean_weight = data.weights.mapv(f64::from).sum() / weighted_rows as f64;
    // A power of two changes no digit of a weight.
    let unit = mean_weight.log2().round().exp2();
    let rows =
        DatasetBase::new(data.records, data.targets).with_weights(&data.weights / unit as f32);
    (rows, lambda / unit)
}

fn condition(
    job: &Job,
    common: &Common,
    tuned: &Tuned,
    noise: f64,
    data: &Rows,
) -> Result<GaussianProcess<f64, AnyKernel, AnyBasis, Ix2>, EstimatorError> {
    let process = GaussianProcess::params(tuned.settings.kernel.clone())
        .noise(noise)
        .amplitudes(tuned.amplitudes.clone())
        .intercept(!job.no_intercept)
        .basis(common.basis.basis(job.seed))
        .memory(common.options.budget)
        .observer(common.options.observer.clone());
    match job.lambda {
        Some(_) => process.fit(data),
        None => process.fit_with_enough_noise(data),
    }
}
