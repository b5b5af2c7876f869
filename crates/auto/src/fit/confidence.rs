//! The confidence bands of a regression, which allow for the bias of its fit.

use linfa::ParamGuard;
use linfa::dataset::DatasetBase;
use mercer_kernel_ridge::{ConfidenceBands, ConfidenceSums};
use mercer_kernels::{AnyKernel, Rbf};
use ndarray::{Array1, Array2};

use super::calibration::unless_failed;
use super::targets::{Targets, Training};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::{Job, ModelKind};
use crate::learner::Common;

/// A plain kernel for the bands of a model whose own does not suit them.
pub(super) struct TunedRbf {
    pub(super) kernel: AnyKernel,
    /// The leave-one-out error of a ridge with it.
    pub(super) rmse: f64,
}

impl TunedRbf {
    pub(super) fn on(training: &Training, common: &Common) -> Result<Self, AutoError> {
        let data = training.for_ridge(&common.class_weights)?;
        let (ridge, choice) = common
            .ridge(&Rbf::default().into(), 1.0)
            .tuned()
            .choose(&data.dataset)?;
        Ok(Self {
            kernel: ridge.check_ref()?.kernel().clone(),
            rmse: choice.best.rmse() * data.unit,
        })
    }
}

/// Empty sums for the confidence bands of each target of a regression, from a sample of its rows.
pub(super) fn confidence_sums(
    common: &Common,
    kernel: &AnyKernel,
    sample: &Training,
) -> Result<Vec<ConfidenceSums<f64, AnyKernel>>, AutoError> {
    let Targets::Quantities(values) = &sample.targets else {
        return Ok(Vec::new());
    };
    let ridge = common.ridge(kernel, 1.0);
    let sums_of = |values| {
        Ok(ridge.confidence_sums(
            &DatasetBase::new(sample.records.view(), values).with_weights(sample.weights.clone()),
        )?)
    };
    values.columns().into_iter().map(sums_of).collect()
}

/// Adds a batch of rows, with a column for each target, to the sums of each.
pub(super) fn add_to_confidence(
    sums: &mut [ConfidenceSums<f64, AnyKernel>],
    records: &Array2<f64>,
    targets: &Array2<f64>,
    weights: &Array1<f32>,
) -> Result<(), AutoError> {
    for (sums, values) in sums.iter_mut().zip(targets.columns()) {
        sums.add(&DatasetBase::new(records.view(), values).with_weights(weights.clone()))?;
    }
    Ok(())
}

/// The confidence bands of each target, if the job wants them and the rows allow them.
pub(super) fn confidence_bands(
    job: &Job,
    common: &Common,
    training: &Training,
    kernel: impl FnOnce() -> Result<AnyKernel, AutoError>,
) -> Result<Vec<ConfidenceBands<f64, AnyKernel>>, AutoError> {
    let Targets::Quantities(values) = &training.targets else {
        return Ok(Vec::new());
    };
    // These bands are for the mean, which a quantile is not.
    if !job.wants_bands() || job.has_dependent_rows() || job.model() == ModelKind::Quantile {
        return Ok(Vec::new());
    }
    let build = || {
        let mut sums = confidence_sums(common, &kernel()?, training)?;
        add_to_confidence(&mut sums, &training.records, values, &training.weights)?;
        sums.iter().map(|sums| Ok(sums.bands()?)).collect()
    };
    Ok(unless_failed(
        build(),
        AutoEvent::NoConfidenceBands,
        &common.options.observer,
    )?
    .unwrap_or_default())
}
