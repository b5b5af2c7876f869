//! Sends a problem to the sparse, the dual or the primal solvers, according to its basis.

use mercer_estimator::EstimatorError;
use mercer_kernels::{FittedBasis, Form, Real};

use crate::primal::direct::RankRevealing;
use crate::settings::Settings;
use crate::solution::Solution;
use crate::system::System;
use crate::{accuracy, dual, primal, sparse};

/// The coefficients of `basis` that solve `system`, in the units of the dataset's targets.
///
/// The basis was fitted to the training set of which the system is a part.
pub(crate) fn solve<F: Real>(
    basis: &dyn FittedBasis<F>,
    system: &System<F>,
    settings: &Settings,
) -> Result<Solution<F>, EstimatorError> {
    system.restore(solve_in_own_units(basis, system, settings)?)
}

/// Solves the system of a whole training set, and refuses an answer that rounding has spoilt.
pub(crate) fn solve_and_check<F: Real>(
    basis: &dyn FittedBasis<F>,
    system: &System<F>,
    settings: &Settings,
) -> Result<Solution<F>, EstimatorError> {
    let solution = solve_in_own_units(basis, system, settings)?;
    accuracy::check(basis, system, &solution, settings)?;
    system.restore(solution)
}

/// The same solution before it is checked, and in the units of the system.
pub(crate) fn solve_in_own_units<F: Real>(
    basis: &dyn FittedBasis<F>,
    system: &System<F>,
    settings: &Settings,
) -> Result<Solution, EstimatorError> {
    if let Some(solution) = sparse::solve_if_suited(system, basis, settings)? {
        return Ok(solution);
    }
    match basis.form()? {
        Form::Dual(kernel) => {
            let solution = dual::solve(system, &system.operator(kernel), settings)?;
            Ok(solution.scatter(&system.sites, basis.size()))
        }
        Form::Primal(features) => {
            let fallback = RankRevealing::for_basis(basis, &features);
            primal::solve(system, &features, fallback, settings)
        }
    }
}
