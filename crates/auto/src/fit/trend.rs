//! Tells whether a ridge needs a linear term to carry a trend beyond its rows.
//!
//! Leave-one-out only interpolates, so it cannot show this. Here the outermost rows are held out.

use linfa::Dataset;
use linfa::traits::Fit;
use mercer_core::{Observer, TryPredict};
use mercer_kernels::{AnyKernel, Linear, Rbf, points};
use mercer_table::Scale;
use ndarray::{Array2, Axis, Ix2};

use super::targets::{RidgeData, Targets, Training};
use crate::basis::BasisChoice;
use crate::job::Job;
use crate::learner::Common;

/// With fewer rows, too few are held out to tell.
const FEWEST_ROWS: usize = 100;
const MOST_ROWS: usize = 1500;
/// The tenths of the rows that are fitted, from the centre out. The outermost tenth is predicted. Those
/// between are left unused, since just past its rows a fit swings with or without a linear term.
const FITTED_TENTHS: usize = 7;
/// For weights of 1, a smaller λ lets those swings reach the outermost rows and hide the trend.
const LEAST_LAMBDA: f64 = 0.1;
/// The linear term must leave less than this share of the squared error, which halves the RMSE.
const MOST_ERROR_LEFT: f64 = 0.25;

/// Whether the job is an exact regression that says nothing of its kernel. In the columns' own units,
/// the linear term could outweigh the other by any factor.
pub(super) fn is_allowed(job: &Job, common: &Common, training: &Training) -> bool {
    job.kernel.is_unnamed()
        && !job.learn_metric
        && job.columns.scale == Scale::Standardised
        && !job.no_intercept
        && common.basis == BasisChoice::Exact
        && matches!(training.targets, Targets::Quantities(_))
}

/// The RBF kernel plus the linear one.
pub(super) fn rbf_with_trend(sigma: f64) -> AnyKernel {
    (Rbf::with_sigma(sigma) + Linear::new()).into()
}

/// Whether an RBF ridge at this σ and λ predicts the outermost rows far better with a linear term.
pub(super) fn is_needed(
    job: &Job,
    common: &Common,
    data: &RidgeData,
    sigma: f64,
    lambda: f64,
) -> bool {
    let rows = sample_from_the_centre_out(data, job.seed);
    if rows.len() < FEWEST_ROWS {
        return false;
    }
    let tenth = rows.len() / 10;
    let inner = subset(data, &rows[..FITTED_TENTHS * tenth]);
    let outer = subset(data, &rows[rows.len() - tenth..]);

    let mean_weight = f64::from(inner.weights.mean().unwrap_or(1.0));
    let lambda = lambda.max(LEAST_LAMBDA * mean_weight);
    let error_with = |kernel: AnyKernel| {
        let ridge = common.ridge(&kernel, lambda).observer(Observer::default());
        let model = ridge.fit(&inner).ok()?;
        let predictions: Array2<f64> = model.try_predict(&outer.records).ok()?;
        let squares = (predictions - &outer.targets).pow2().sum_axis(Axis(1));
        Some(squares.dot(&outer.weights.mapv(f64::from)))
    };
    let without = error_with(Rbf::with_sigma(sigma).into());
    let with = error_with(rbf_with_trend(sigma));
    match (with, without) {
        (Some(with), Some(without)) => with < MOST_ERROR_LEFT * without,
        _ => false,
    }
}

/// Some rows that have weight, in the order of their distance from their mean.
fn sample_from_the_centre_out(data: &RidgeData, seed: u64) -> Vec<usize> {
    let records = &data.dataset.records;
    let mut rows = points::sample(records.nrows(), MOST_ROWS, seed);
    rows.retain(|&row| data.dataset.weight_for(row) > 0.0);

    if let Some(centre) = records.select(Axis(0), &rows).mean_axis(Axis(0)) {
        // The bits of numbers that are not negative are in the order of the numbers.
        rows.sort_by_cached_key(|&row| (&records.row(row) - &centre).pow2().sum().to_bits());
    }
    rows
}

fn subset(data: &RidgeData, rows: &[usize]) -> Dataset<f64, f64, Ix2> {
    let dataset = &data.dataset;
    let weights = rows.iter().map(|&row| dataset.weight_for(row)).collect();
    let records = dataset.records.select(Axis(0), rows);
    Dataset::new(records, dataset.targets.select(Axis(0), rows)).with_weights(weights)
}
