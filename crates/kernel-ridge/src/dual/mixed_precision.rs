//! Conjugate gradients preconditioned by an `f32` Cholesky factor, which takes half the time and
//! memory of an `f64` one.

use std::ops::Range;

use mercer_estimator::EstimatorError;
use mercer_kernels::{GramOperator, Real};
use mercer_linalg::Symmetric;
use ndarray::Array2;

use super::direct::wanted_diagonal;
use super::iterative::DualIteration;
use crate::arrays::column;
use crate::settings::Settings;
use crate::solution::Solution;
use crate::solver::{Solver, is_f64};
use crate::system::System;

/// Refinement gains digits quickly or not at all.
const MAX_REFINEMENTS: usize = 40;
/// The diagonal entries whose products stay within the range of `f32`.
const SAFE_IN_F32: Range<f64> = 1e-15..1e15;
/// λ must be this many times the rounding error of the matrix in `f32`.
const MARGIN_OVER_ROUNDING: f64 = 4.0;

/// Whether holding K in `f32` is a saving, fits in the budget, and has an error well below λ.
pub(super) fn should_work<F: Real>(
    system: &System<F>,
    gram: &dyn GramOperator<F>,
    settings: &Settings,
) -> bool {
    if !is_f64::<F>() {
        return false;
    }
    let diagonal = gram.diagonal().mapv(F::widen);
    let trace = system.weights.dot(&diagonal);
    let rounding = f64::from(f32::EPSILON) * trace / (system.order() as f64).sqrt();

    diagonal.iter().all(|entry| SAFE_IN_F32.contains(entry))
        && settings.lambda > MARGIN_OVER_ROUNDING * rounding
        && settings.affords(Symmetric::<f32>::bytes(system.order()))
}

pub(super) fn solve<F: Real>(
    system: &System<F>,
    gram: &dyn GramOperator<F>,
    settings: &Settings,
) -> Result<Solution, EstimatorError> {
    let shift = system.diagonal_shift(settings.lambda);
    let watch = |done, total| settings.report(done, total);
    // Leverages are read from the factor, and cannot be refined as the solution is.
    let factor = if system.wanted_leverages > 0 {
        gram.cholesky_in_f32(shift.view(), settings.budget(), &watch)
    } else {
        gram.rough_cholesky(shift.view(), settings.budget(), &watch)
    };
    let factor = factor.map_err(|error| system.blame_pair(error))?;

    // The factor is that of K + λ/w, and SKS + λI = S (K + λ/w) S.
    let roots = column(&system.weights).sqrt();
    let preconditioner = |residuals: &Array2<f64>| {
        let in_f32 = (residuals / &roots).mapv(|value| value as f32);
        factor.solve(in_f32).mapv(f64::from) / &roots
    };

    let iteration = DualIteration {
        gram: &|vectors| gram.times(vectors),
        gram_in_f32: None,
        preconditioner: &preconditioner,
        max_iterations: MAX_REFINEMENTS,
        solver: Solver::MixedPrecision,
    };
    Ok(Solution {
        inverse_diagonal: wanted_diagonal(system, &factor),
        ..iteration.solve(system, settings)?
    })
}
