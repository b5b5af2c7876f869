//! The residuals and the leverages of a fit, from which its leave-one-out errors follow.

use mercer_kernels::Real;
use ndarray::{Array1, Array2, Zip};
use rayon::prelude::*;

use crate::arrays::column;
use crate::system::System;

/// The residuals of a fit at one λ, and the complement of each site's leverage, 1 - hᵢᵢ.
///
/// Where a fit can interpolate, both vanish with λ. Their common factor is kept apart, so that their
/// ratio survives at λ = 0.
pub(crate) struct Influence {
    /// The residuals over the common factor, with a row for each site and a column for each target.
    pub(crate) residuals: Array2<f64>,
    /// 1 - hᵢᵢ over the common factor.
    pub(crate) complements: Array1<f64>,
    /// The common factor of each site, which is λ or 1.
    pub(crate) common_factors: Array1<f64>,
}

impl Influence {
    /// That of the `coefficients` α, given the `diagonal` of the matrix that takes the targets to them.
    pub(crate) fn of_dual<F: Real>(
        system: &System<F>,
        coefficients: &Array2<f64>,
        diagonal: Array1<f64>,
        lambda: f64,
    ) -> Self {
        Self {
            residuals: coefficients / &column(&system.weights),
            complements: diagonal / &system.weights,
            common_factors: Array1::from_elem(system.order(), lambda),
        }
    }
}

/// The residuals and the complements at several λ, as sums over the eigenvectors of a fit.
///
/// Each matrix has a row for each site. It has a column for each λ, which is still to be multiplied
/// by that λ, and a last column for the null space, which the model fits at no λ.
pub(crate) struct SpectralSums {
    pub(crate) complements: Array2<f64>,
    /// A matrix for each target.
    pub(crate) residuals: Vec<Array2<f64>>,
}

impl SpectralSums {
    /// The influence at each λ. A site whose share in the null space is at most `null_tolerance` is
    /// taken to have none.
    pub(crate) fn influences(&self, lambdas: &[f64], null_tolerance: f64) -> Vec<Influence> {
        let null_shares = self.complements.column(lambdas.len());
        let is_in_null_space = null_shares.mapv(|share| share > null_tolerance);
        lambdas
            .par_iter()
            .enumerate()
            .map(|(column, &lambda)| self.influence(column, lambda, &is_in_null_space))
            .collect()
    }

    fn influence(&self, column: usize, lambda: f64, is_in_null_space: &Array1<bool>) -> Influence {
        let null_column = self.complements.ncols() - 1;
        let totals = |sums: &Array2<f64>| {
            Zip::from(sums.column(column))
                .and(sums.column(null_column))
                .and(is_in_null_space)
                .map_collect(
                    |&sum, null_sum, &is_in| if is_in { null_sum + lambda * sum } else { sum },
                )
        };
        let mut residuals = Array2::zeros((self.complements.nrows(), self.residuals.len()));
        for (sums, mut residuals) in self.residuals.iter().zip(residuals.columns_mut()) {
            residuals.assign(&totals(sums));
        }
        Influence {
            residuals,
            complements: totals(&self.complements),
            common_factors: is_in_null_space.mapv(|is_in| if is_in { 1.0 } else { lambda }),
        }
    }
}
