//! Learns the numbers that a kernel's text leaves open.

use linfa::traits::Fit;
use mercer_kernel_learning::{KernelLearningParams, LearnedKernel, Objective, Prior, TargetUnits};
use mercer_kernels::{AnyKernel, Basis, Expression, diagonal};
use mercer_table::Encoding;
use ndarray::{ArrayView2, Axis};

use super::targets::{Targets, Training};
use crate::basis::BasisChoice;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::{Job, ModelKind};
use crate::learner::Common;
use crate::written::draft::{Bandwidths, Draft, LengthScale};
use crate::written::text::text_of;

/// With more distinct rows than this, batches are several times faster than all the rows at once.
const MOST_ROWS_AT_ONCE: usize = 2000;

// The priors are normal on the logarithms, with these deviations.

/// Any open number, around the value that suits the data's scales. It matters only where the rows say
/// nothing, as of a factor common to all the parts of a sum.
const WEAK_DEVIATION: f64 = 3.0;
/// One length scale, against the others of its kernel. It keeps a small table from being fitted
/// through a few of its many columns by chance.
const OWN_SCALE_DEVIATION: f64 = 1.0;

// The other models choose their cost or their penalty from a short grid, so their kernel must not need
// one outside it, as a very wide kernel does.

/// The least λ that such a grid reaches, for weights of 1.
const LEAST_GRID_LAMBDA: f64 = 1e-3;
/// The λ in the middle of such a grid.
const MIDDLE_GRID_LAMBDA: f64 = 0.1;
/// The greatest mean of k(x, x) that a sum is scaled to. A higher kernel slows an SVM's solver.
const MOST_HEIGHT: f64 = 100.0;

type Learning = KernelLearningParams<f64, AnyKernel>;

/// The kernels that tuning chooses among: those of the job's family, or the one that its expression
/// gives once it has been learned.
pub(super) fn kernels(
    job: &Job,
    common: &Common,
    encoding: &Encoding,
    training: &Training,
) -> Result<Vec<AnyKernel>, AutoError> {
    match &job.kernel.expression {
        Some(text) => Ok(vec![by_leave_one_out(
            text, job, common, encoding, training,
        )?]),
        None => Ok(job.kernel.candidates()),
    }
}

/// Tells the observer if tuning added a linear term to a family, which only an expression can say.
pub(super) fn announce_trend(job: &Job, common: &Common, encoding: &Encoding, kernel: &AnyKernel) {
    if job.kernel.expression.is_none() && matches!(kernel, AnyKernel::Sum(_)) {
        let text = text_of(kernel, encoding);
        common.options.observer.emit(AutoEvent::KernelChosen(text));
    }
}

/// The kernel of the `text`, learned by ridge's leave-one-out error whatever the model.
fn by_leave_one_out(
    text: &Expression,
    job: &Job,
    common: &Common,
    encoding: &Encoding,
    training: &Training,
) -> Result<AnyKernel, AutoError> {
    let draft = Draft::new(text, encoding, Bandwidths::Common)?;
    let records = training.records.view();
    if draft.open.is_empty() {
        draft.check_on(records)?;
        return Ok(draft.kernel);
    }
    let units = match training.targets {
        Targets::Quantities(_) => TargetUnits::Own,
        Targets::Labels(_) => TargetUnits::Common,
    };
    let data = training.for_ridge(&common.class_weights)?;
    let mut learning = params(&draft, job, common, records)?
        .objective(Objective::LeaveOneOut)
        .target_units(units);
    if let Some(units) = training.dependence.units_to_leave_out(0..records.nrows()) {
        learning = learning.groups(units);
    }

    let kernel = if job.model() == ModelKind::Ridge {
        learning.fit(&data.dataset)?.into_kernel()
    } else {
        let mean_weight = training.mean_weight();
        learning = learning.bound("lambda", LEAST_GRID_LAMBDA * mean_weight..=f64::INFINITY);
        let learned = learning.fit(&data.dataset)?;
        let lambda = learned.lambda() / mean_weight;
        let mut kernel = learned.into_kernel();
        if draft.has_open_height {
            suit_height_to_grid(&mut kernel, lambda, records);
        }
        kernel
    };
    let kernel = draft.rounded(kernel);
    let text = text_of(&kernel, encoding);
    common.options.observer.emit(AutoEvent::KernelChosen(text));
    Ok(kernel)
}

/// How the open numbers of a draft are learned, and λ with them unless the job gives it.
pub(super) fn params(
    draft: &Draft,
    job: &Job,
    common: &Common,
    records: ArrayView2<f64>,
) -> Result<Learning, AutoError> {
    draft.check_on(records)?;
    if let BasisChoice::Fourier(_) = common.basis {
        // A kernel with no spectrum is refused now, and not once it has been learned.
        let basis = common.basis.basis(job.seed);
        basis.fit(&draft.kernel, records, common.options.budget)?;
    }

    let mut learning = LearnedKernel::params(draft.kernel.clone())
        .fix(0..draft.parameter_count())
        .free(draft.open.clone())
        .prior(draft.open.clone(), Prior::around_start(WEAK_DEVIATION))
        .intercept(!job.no_intercept)
        .max_rows(MOST_ROWS_AT_ONCE)
        .seed(job.seed)
        .memory(common.options.budget)
        .observer(common.options.observer.clone());
    for scales in &draft.length_scales {
        learning = with_scale_priors(learning, scales, records);
    }
    if let (Some(lambda), ModelKind::Ridge | ModelKind::Gp) = (job.lambda, job.model()) {
        learning = learning.lambda(lambda).fix("lambda");
    }
    Ok(learning)
}

/// Pulls the length scales of one kernel towards a common value, which starts at the root mean square
/// distance between rows.
///
/// An axis is measured in its deviation. An indicator is not, or a rare level would start as the most
/// telling of all.
fn with_scale_priors(
    mut learning: Learning,
    scales: &[LengthScale],
    records: ArrayView2<f64>,
) -> Learning {
    let deviations = records.std_axis(Axis(0), 0.0);
    let unit_of = |scale: &LengthScale| match deviations[scale.column] {
        deviation if scale.is_of_axis && deviation.is_normal() => deviation,
        _ => 1.0,
    };
    let variance_of = |scale: &LengthScale| (deviations[scale.column] / unit_of(scale)).powi(2);
    let total_variance: f64 = scales.iter().map(variance_of).sum();
    let distance = (2.0 * total_variance).sqrt().max(1.0);

    for scale in scales {
        let prior = Prior::around(distance * unit_of(scale), OWN_SCALE_DEVIATION);
        learning = learning.prior(vec![scale.position], prior);
    }
    let positions: Vec<_> = scales.iter().map(|scale| scale.position).collect();
    learning.shared_prior(positions, WEAK_DEVIATION)
}

/// Scales a sum so that the `lambda` that was learned with it moves towards the middle of the grid.
fn suit_height_to_grid(sum: &mut AnyKernel, lambda: f64, records: ArrayView2<f64>) {
    let height = diagonal(sum, records).mean().unwrap_or(0.0).abs();
    if height.is_normal() {
        let wanted = (height * MIDDLE_GRID_LAMBDA / lambda).clamp(1.0, MOST_HEIGHT);
        divide_parts(sum, height / wanted);
    }
}

/// Divides the factor of each part of a sum.
fn divide_parts(kernel: &mut AnyKernel, divisor: f64) {
    match kernel {
        AnyKernel::Sum(sum) => {
            divide_parts(&mut sum.0, divisor);
            divide_parts(&mut sum.1, divisor);
        }
        AnyKernel::Scaled(scaled) => scaled.factor /= divisor,
        _ => {}
    }
}
