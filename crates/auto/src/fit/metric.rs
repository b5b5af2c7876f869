//! Learns the metric, by ridge whatever the model.

use linfa::traits::Fit;
use mercer_kernel_ridge::LearnedMetric;
use mercer_kernels::AnyKernel;
use mercer_table::Encoding;

use super::targets::Training;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::{Job, ModelKind};
use crate::kernel::KernelKind;
use crate::kernel_options::KernelOptions;
use crate::learner::Common;

/// The best metric, and the kernel that gave it.
pub(super) fn learn(
    job: &Job,
    common: &Common,
    encoding: &Encoding,
    training: &Training,
) -> Result<(LearnedMetric, AnyKernel), AutoError> {
    let observer = &common.options.observer;
    let data = training.for_ridge(&common.class_weights)?;
    let families = match job.kernel.kind {
        Some(kind) => vec![kind],
        None => vec![KernelKind::Rbf, KernelKind::Matern12],
    };
    let given_lambda = job.lambda.filter(|_| job.model() == ModelKind::Ridge);

    let learn_under = |kernel: &AnyKernel| {
        let mut tuner = common
            .ridge(kernel, given_lambda.unwrap_or(1.0))
            .tuned()
            .seed(job.seed);
        if job.kernel.sigma.is_some() {
            tuner = tuner.keep_sigma();
        }
        if given_lambda.is_some() {
            tuner = tuner.keep_lambda();
        }
        LearnedMetric::params(tuner)
    };

    let mut candidates = Vec::new();
    for family in families {
        let options = KernelOptions {
            kind: Some(family),
            ..job.kernel.clone()
        };
        candidates.extend(
            options
                .candidates()
                .into_iter()
                .map(|kernel| (family, kernel)),
        );
    }
    // The kernel that does best without a metric is often not the one that does best with it.
    let mut learned = Vec::new();
    for (family, kernel) in candidates {
        learned.push((family, learn_under(&kernel).fit(&data.dataset)?, kernel));
    }
    let (family, metric, kernel) = learned
        .into_iter()
        .min_by(|(_, first, _), (_, second, _)| least_error(first).total_cmp(&least_error(second)))
        .expect("a family has a kernel");
    observer.emit(AutoEvent::MetricLearned {
        kernel: family,
        before: metric.errors()[0].sqrt() * data.unit,
        after: least_error(&metric).sqrt() * data.unit,
        rounds: metric.errors().len() - 1,
    });
    observer.emit(AutoEvent::Importances(importances(&metric, encoding)));
    Ok((metric, kernel))
}

fn least_error(metric: &LearnedMetric) -> f64 {
    metric
        .errors()
        .iter()
        .copied()
        .fold(f64::INFINITY, f64::min)
}

/// Each feature's importance, summed over the columns that encode it, the greatest first.
fn importances(metric: &LearnedMetric, encoding: &Encoding) -> Vec<(String, f64)> {
    let mut shares = metric.importances().into_iter();
    let features = encoding.feature_names().zip(encoding.feature_widths());
    let mut importances: Vec<(String, f64)> = features
        .map(|(name, width)| (name.into(), shares.by_ref().take(width).sum()))
        .collect();
    importances.sort_by(|(_, first), (_, second)| second.total_cmp(first));
    importances
}
