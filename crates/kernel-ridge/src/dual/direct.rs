//! Solving by factorisation. With M = K + λ/w, the equations are Mα + b = y and Σα = 0.

use std::mem;

use mercer_estimator::EstimatorError;
use mercer_kernels::{GramOperator, PivotFeatures, Real};
use mercer_linalg::{Cholesky, LinalgError, solve_indefinite};
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::spectrum::Spectrum;
use crate::arrays::{column, weighted_norms};
use crate::influence::Influence;
use crate::primal::direct::{self as primal_direct, RankRevealing};
use crate::primal::table::{FeatureTable, numbered_points};
use crate::settings::Settings;
use crate::solution::Solution;
use crate::solver::Solved;
use crate::system::System;

/// Up to this order a direct solve takes hundredths of a second, and nothing else is tried.
pub(crate) const ALWAYS_DIRECT_ORDER: usize = 2000;

/// Solves by Cholesky, or by a pivoted factorisation if M is indefinite.
///
/// If rounding has spoilt that answer, M is singular to working precision, and a decomposition that
/// reveals its rank takes over.
pub(crate) fn solve<F: Real>(
    system: &System<F>,
    gram: &dyn GramOperator<F>,
    settings: &Settings,
) -> Result<Solution, EstimatorError> {
    let solution = match factorise(system, gram, settings)? {
        Some(factor) => solve_by_factor(system, &factor),
        None => Inverted::by_pivoting(system, gram, settings)?.solution(),
    };
    if is_accurate(system, gram, settings.lambda, &solution) {
        return Ok(solution);
    }
    if let Some(solution) = solve_on_pivots(system, gram, settings)? {
        return Ok(solution);
    }
    Spectrum::new(system, gram, settings.budget())?.solve(gram, settings.lambda)
}

/// The solution from the Cholesky factor of M, unchecked, with the leverages that the system wants.
pub(crate) fn solve_by_factor<F: Real>(system: &System<F>, factor: &Cholesky<F>) -> Solution {
    Solution {
        inverse_diagonal: wanted_diagonal(system, factor),
        ..Inverted::by_cholesky(system, factor).solution()
    }
}

/// What leave-one-out needs at a single λ, in a tenth of the time of an eigendecomposition. It is
/// `None` where Cholesky fails or is not accurate.
pub(crate) fn influence<F: Real>(
    system: &System<F>,
    gram: &dyn GramOperator<F>,
    settings: &Settings,
) -> Result<Option<Influence>, EstimatorError> {
    let Some(factor) = factorise(system, gram, settings)? else {
        return Ok(None);
    };
    let solution = Inverted::by_cholesky(system, &factor).solution();
    if !is_accurate(system, gram, settings.lambda, &solution) {
        return Ok(None);
    }

    let diagonal = inverse_diagonal(system, &factor, 0);
    Ok(Some(Influence::of_dual(
        system,
        &solution.coefficients,
        diagonal,
        settings.lambda,
    )))
}

/// The [`inverse_diagonal`] of the equations whose leverages the system wants, if there are any.
pub(super) fn wanted_diagonal<F: Real, G: Real>(
    system: &System<F>,
    factor: &Cholesky<G>,
) -> Option<Array1<f64>> {
    let first = system.order() - system.wanted_leverages;
    (system.wanted_leverages > 0).then(|| inverse_diagonal(system, factor, first))
}

/// The diagonal, from row `first` on, of the matrix that takes y to α. The intercept removes a part of it.
fn inverse_diagonal<F: Real, G: Real>(
    system: &System<F>,
    factor: &Cholesky<G>,
    first: usize,
) -> Array1<f64> {
    let mut diagonal = factor.inverse_diagonal_from(first).mapv(G::widen);
    if system.has_intercept {
        let of_ones = factor
            .solve(Array2::ones((system.order(), 1)))
            .mapv(G::widen);
        diagonal -= &(of_ones.slice(s![first.., 0]).pow2() / of_ones.sum());
    }
    diagonal
}

/// A solution, with the Cholesky factor of M that gave it.
pub(crate) struct Factorised<F> {
    pub(crate) solution: Solution,
    pub(crate) factor: Cholesky<F>,
    /// 1ᵀM⁻¹1, if there is an intercept.
    pub(crate) intercept_precision: Option<f64>,
}

/// Solves by Cholesky alone, and keeps the factor. It is `None` where Cholesky fails or is not
/// accurate.
pub(crate) fn solve_keeping_factor<F: Real>(
    system: &System<F>,
    gram: &dyn GramOperator<F>,
    settings: &Settings,
) -> Result<Option<Factorised<F>>, EstimatorError> {
    let Some(factor) = factorise(system, gram, settings)? else {
        return Ok(None);
    };
    let inverted = Inverted::by_cholesky(system, &factor);
    let solution = inverted.solution();
    if !is_accurate(system, gram, settings.lambda, &solution) {
        return Ok(None);
    }
    Ok(Some(Factorised {
        solution,
        factor,
        intercept_precision: inverted.of_ones().map(|of_ones| of_ones.sum()),
    }))
}

/// The Cholesky factor of M, or `None` if M is not positive definite.
fn factorise<F: Real>(
    system: &System<F>,
    gram: &dyn GramOperator<F>,
    settings: &Settings,
) -> Result<Option<Cholesky<F>>, EstimatorError> {
    let shift = system.diagonal_shift(settings.lambda);
    let watch = |done, total| settings.report(done, total);
    match gram.cholesky(shift.view(), settings.budget(), &watch) {
        Ok(factor) => Ok(Some(factor)),
        Err(LinalgError::NotPositiveDefinite) => Ok(None),
        Err(error) => Err(system.blame_pair(error)),
    }
}

/// M⁻¹ applied to the targets and, if there is an intercept, to a last column of ones.
struct Inverted {
    columns: Array2<f64>,
    target_count: usize,
}

impl Inverted {
    fn by_cholesky<F: Real>(system: &System<F>, factor: &Cholesky<F>) -> Self {
        let right_sides = right_sides(system).mapv(F::cast);
        Self {
            columns: factor.solve(right_sides).mapv(F::widen),
            target_count: system.target_count(),
        }
    }

    fn by_pivoting<F: Real>(
        system: &System<F>,
        gram: &dyn GramOperator<F>,
        settings: &Settings,
    ) -> Result<Self, EstimatorError> {
        let mut matrix = system.dense_in_f64(gram, settings.budget())?;
        matrix
            .diag_mut()
            .scaled_add(1.0, &system.diagonal_shift(settings.lambda));
        Ok(Self {
            columns: solve_indefinite(matrix, right_sides(system), settings.budget())?,
            target_count: system.target_count(),
        })
    }

    /// M⁻¹1, if there is an intercept.
    fn of_ones(&self) -> Option<ArrayView1<'_, f64>> {
        self.columns.axis_iter(Axis(1)).nth(self.target_count)
    }

    /// α = M⁻¹y - b M⁻¹1, with the b that makes α sum to 0.
    fn solution(&self) -> Solution {
        let mut coefficients = self.columns.slice(s![.., ..self.target_count]).to_owned();
        let mut intercept = Array1::zeros(self.target_count);
        if let Some(of_ones) = self.of_ones() {
            intercept = coefficients.sum_axis(Axis(0)) / of_ones.sum();
            coefficients -= &(&of_ones.insert_axis(Axis(1)) * &intercept);
        }
        Solution::new(coefficients, intercept, Solved::DIRECTLY)
    }
}

/// The targets, and then a column of ones if there is an intercept.
fn right_sides<F: Real>(system: &System<F>) -> Array2<f64> {
    let targets = system.target_count();
    let width = if system.has_intercept {
        targets + 1
    } else {
        targets
    };
    let mut right_sides = Array2::ones((system.order(), width));
    right_sides
        .slice_mut(s![.., ..targets])
        .assign(&system.targets);
    right_sides
}

/// Whether the true residual is within ∛ε of the targets: 6e-6 in `f64`, and 5e-3 in `f32`.
///
/// Huge coefficients that cancel show up here, because Kα is computed as a prediction would be.
fn is_accurate<F: Real>(
    system: &System<F>,
    gram: &dyn GramOperator<F>,
    lambda: f64,
    solution: &Solution,
) -> bool {
    let fitted = gram.times(&solution.coefficients);
    let shrinkage = &solution.coefficients / &column(&system.weights) * lambda;
    let residuals = &system.targets - fitted - shrinkage - &solution.intercept;

    let tolerance = F::epsilon().widen().cbrt();
    let residual_norms = weighted_norms(&residuals, &system.weights);
    let target_norms = weighted_norms(&system.targets, &system.weights);
    residual_norms
        .iter()
        .zip(&target_norms)
        .all(|(&residual, &target)| residual <= tolerance * target)
}

/// Solves a large singular system on the pivots of K alone, if they are at most half the sites.
///
/// Such a matrix usually has a small numerical rank. Its pivots then span every function that can be
/// told apart, and solving on them is far cheaper than an eigendecomposition.
fn solve_on_pivots<F: Real>(
    system: &System<F>,
    gram: &dyn GramOperator<F>,
    settings: &Settings,
) -> Result<Option<Solution>, EstimatorError> {
    let order = system.order();
    if order <= ALWAYS_DIRECT_ORDER || gram.is_psd() != Some(true) {
        return Ok(None);
    }

    let mut factor = gram.low_rank(None, order / 2, settings.budget())?;
    while factor.grow()? {}
    if factor.remaining_trace() > 0.0 {
        return Ok(None);
    }
    let pivots = factor.pivots().to_vec();
    drop(factor);

    let mut features = PivotFeatures::new(gram, &pivots, settings.budget())?;
    let table = FeatureTable::new(mem::take(&mut features.values));
    let numbered = system.with_points(numbered_points(0..order));
    let mut solution =
        primal_direct::solve(&numbered, &table.features(), RankRevealing::Eigen, settings)?;
    solution.numerical_rank.get_or_insert(pivots.len());
    solution.coefficients = features.coefficients(solution.coefficients);
    Ok(Some(solution.scatter(&pivots, order)))
}
