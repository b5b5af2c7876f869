//! What the blends of numbers and of classes share.

use std::collections::BTreeMap;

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

/// How the held-out rows count in an estimated error.
pub(in crate::stack) struct Weighing {
    pub(in crate::stack) weights: Array1<f64>,
    /// For each row, the number of the set of rows that it varies with, unless the rows are independent.
    pub(in crate::stack) units: Option<Vec<usize>>,
}

impl Weighing {
    /// The weighted mean of each row's loss, with its standard error.
    pub(super) fn estimate(&self, name: &'static str, losses: &Array1<f64>) -> EstimatedError {
        let value = weighted_mean(losses, self.weights.view());
        let mut terms = (losses - value) * &self.weights / self.weights.sum();
        if let Some(units) = &self.units {
            let mut totals = BTreeMap::new();
            for (unit, term) in units.iter().zip(terms) {
                *totals.entry(unit).or_insert(0.0) += term;
            }
            terms = totals.into_values().collect();
        }
        let count = terms.len() as f64;
        EstimatedError {
            name,
            value,
            standard_error: (terms.dot(&terms) * count / (count - 1.0).max(1.0)).sqrt(),
        }
    }
}
