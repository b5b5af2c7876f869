//! What the blends of numbers and of classes share.

use ndarray::{Array1, Array2, ArrayView1};

use crate::stack::summary::EstimatedError;

/// The deviation of the prior on a member's weight, around equal weights. It decides where few rows
/// were held out.
pub(super) const WEIGHT_DEVIATION: f64 = 0.25;

/// The outputs of the two kinds of member, each with a row for each record.
pub(in crate::stack) type Outputs = [Array2<f64>; 2];

pub(super) fn weighted_mean(values: &Array1<f64>, weights: ArrayView1<f64>) -> f64 {
    weights.dot(values) / weights.sum()
}

/// The weighted mean of each row's loss, with its standard error.
pub(super) fn estimate(
    name: &'static str,
    losses: &Array1<f64>,
    weights: ArrayView1<f64>,
) -> EstimatedError {
    let value = weighted_mean(losses, weights);
    let terms = (losses - value) * weights / weights.sum();
    let rows = losses.len() as f64;
    EstimatedError {
        name,
        value,
        standard_error: (terms.dot(&terms) * rows / (rows - 1.0).max(1.0)).sqrt(),
    }
}
