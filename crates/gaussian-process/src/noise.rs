//! The noise of each training row, and the part of the likelihood that merging rows would lose.

use mercer_core::CoreError;
use mercer_estimator::TrainingRows;
use mercer_kernels::Real;
use ndarray::{Array1, Array2, ArrayView2};

/// The variance of the noise in each of the [`TrainingRows`].
pub(crate) struct RowNoise {
    variances: Vec<f64>,
    /// Ridge's penalty, which is any row's variance times its weight.
    pub(crate) lambda: f64,
}

impl RowNoise {
    /// Gives each row the variance `noise` / weight, plus its entry of `known`, which has one for
    /// each row of the dataset. The weights of `rows` are changed to stand for the whole variance.
    pub(crate) fn assign<F: Real>(
        rows: &mut TrainingRows<F>,
        noise: f64,
        known: Option<&[f64]>,
    ) -> Result<Self, CoreError> {
        let mut variances: Vec<f64> = rows.weights.iter().map(|weight| noise / weight).collect();
        let mut lambda = noise;

        if let Some(known) = known {
            for (variance, &row) in variances.iter_mut().zip(&rows.rows) {
                *variance += known[row];
            }
            lambda = variances.iter().copied().fold(f64::INFINITY, f64::min);
            rows.weights = variances.iter().map(|variance| lambda / variance).collect();
        }

        for &variance in &variances {
            let is_valid = variance > 0.0 && F::cast(variance).is_finite();
            let name = "the total noise of a row";
            CoreError::require(is_valid, name, variance, "positive and finite")?;
        }
        let is_in_range = rows.weights.iter().all(|weight| weight.is_normal());
        let requirement = "at least 1e-307 of the greatest";
        CoreError::require(is_in_range, "the least noise of a row", lambda, requirement)?;
        Ok(Self { variances, lambda })
    }

    /// The logarithm of the determinant of the noise's covariance.
    pub(crate) fn log_determinant(&self) -> f64 {
        self.variances.iter().map(|variance| variance.ln()).sum()
    }

    /// For each target, the sum of the squared distances of the rows from the mean at their site,
    /// each in units of its own noise.
    pub(crate) fn scatter_within_sites<F: Real>(
        &self,
        rows: &TrainingRows<F>,
        targets: ArrayView2<F>,
        amplitudes: &[f64],
    ) -> Array1<f64> {
        let means = site_means(rows, targets);
        let mut scatters = Array1::zeros(targets.ncols());
        for ((row, target), value) in targets.indexed_iter() {
            let distance = value.widen() - means[[rows.sites[row], target]];
            let standardised = distance / amplitudes[target] / self.variances[row].sqrt();
            scatters[target] += standardised * standardised;
        }
        scatters
    }
}

/// The weighted mean of the targets at each site. A running mean leaves equal targets as they are.
fn site_means<F: Real>(rows: &TrainingRows<F>, targets: ArrayView2<F>) -> Array2<f64> {
    let mut totals = vec![0.0; rows.points.count()];
    let mut means = Array2::<f64>::zeros((totals.len(), targets.ncols()));
    for (row, &site) in rows.sites.iter().enumerate() {
        totals[site] += rows.weights[row];
        let share = rows.weights[row] / totals[site];
        for (mean, value) in means.row_mut(site).into_iter().zip(targets.row(row)) {
            *mean += (value.widen() - *mean) * share;
        }
    }
    means
}
