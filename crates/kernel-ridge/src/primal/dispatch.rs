//! Runs the primal solver that was asked for, or chooses one.

use mercer_estimator::EstimatorError;
use mercer_kernels::{FeatureRows, Features, Linear, Real};
use mercer_linalg::product;

use super::direct::{self, RankRevealing};
use super::falkon;
use super::normal::FEW_FEATURES;
use super::preconditioner::Preconditioner;
use crate::descent::GradientDescent;
use crate::dual;
use crate::settings::Settings;
use crate::solution::Solution;
use crate::solver::{Solver, Stop, is_solver_failure};
use crate::system::System;

/// The coefficients, on the basis behind `features`, that solve `system`.
pub(crate) fn solve<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    fallback: RankRevealing,
    settings: &Settings,
) -> Result<Solution, EstimatorError> {
    if is_wide(system, features) {
        return solve_in_dual_form(system, features, settings);
    }
    match settings.solver {
        Solver::Direct => direct::solve(system, features, fallback, settings),
        Solver::Auto => {
            if let Some(preconditioner) = Preconditioner::if_cheaper(system, features, settings) {
                let result = falkon::solve(system, features, settings, &preconditioner);
                if !is_solver_failure(&result) {
                    return result;
                }
            }
            direct::solve(system, features, fallback, settings)
        }
        Solver::ConjugateGradient => {
            let preconditioner = Preconditioner::subsample(system, features);
            falkon::solve(system, features, settings, &preconditioner)
        }
        Solver::MixedPrecision => {
            let preconditioner = Preconditioner::all_rows_roughly(system);
            falkon::solve(system, features, settings, &preconditioner)
        }
        Solver::GradientDescent(stop) => solve_by_descent(system, features, settings, stop),
    }
}

/// Whether there are more features than sites, so that a linear kernel on the features makes the
/// smaller problem.
pub(crate) fn is_wide<F: Real>(system: &System<F>, features: &Features<F>) -> bool {
    features.size() > system.order().max(FEW_FEATURES)
}

/// The same problem, with the features of each site in place of its record.
pub(crate) fn at_features<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    settings: &Settings,
) -> Result<System<'static, f64>, EstimatorError> {
    let rows = features
        .to_dense(system.points.view(), settings.budget())
        .map_err(|error| system.blame(error))?;
    Ok(system.with_points(rows))
}

fn solve_in_dual_form<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    settings: &Settings,
) -> Result<Solution, EstimatorError> {
    let on_features = at_features(system, features, settings)?;
    let linear = Linear::new();
    let mut solution = dual::solve(&on_features, &on_features.operator(&linear), settings)?;
    solution.coefficients = product(on_features.points.view().t(), solution.coefficients.view());
    Ok(solution.unwhiten(features))
}

fn solve_by_descent<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    settings: &Settings,
    stop: Stop,
) -> Result<Solution, EstimatorError> {
    let rows = FeatureRows::streamed(*features, system.points.view());
    let descent = GradientDescent {
        system,
        settings,
        size: features.size(),
        evaluate: &|weights| rows.times(weights),
        adjoint: &|residuals| rows.transposed_times(residuals),
    };
    Ok(descent.solve(stop)?.unwhiten(features))
}
