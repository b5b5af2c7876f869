//! Conjugate gradients on the normal equations of features.
//!
//! An iteration is one pass over the rows at O(D) a row, where forming the equations takes O(D²).
//! The preconditioner is a cheaper form of the equations: that of a subsample, one summed in `f32`,
//! or that of the landmarks alone, whose features are known from their own factor.
//! See Rudi, Carratino and Rosasco (2017), "FALKON: an optimal large scale kernel method".

use super::preconditioner::{Preconditioner, Rows};
use crate::arrays::column;
use crate::settings::Settings;
use crate::solution::Solution;
use crate::solver::{Solved, tolerance};
use crate::system::System;
use mercer_estimator::EstimatorError;
use mercer_estimator::KernelCost;
use mercer_kernels::{Budget, FeatureRows, FeatureUse, Features, Real};
use mercer_linalg::{ConjugateGradient, Symmetric};
use ndarray::{Array2, Axis, concatenate, s};

/// The relative residual for features in `f32`. Their rounding moves the fit about as much.
const TOLERANCE_IN_F32: f64 = 1e-5;

pub(super) fn solve<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    settings: &Settings,
    preconditioner: &Preconditioner,
) -> Result<Solution, EstimatorError> {
    let inverse = preconditioner.factorise(system, features, settings)?;
    let rows = match preconditioner.rows {
        // These take so many passes that it pays to store dear features, beside the two factors.
        Rows::Landmarks(_) if system.points.view().ncols() > KernelCost::MOST_CHEAP_COLUMNS => {
            let factors = 2 * Symmetric::<f64>::bytes(features.size());
            let spare = Budget::bytes(settings.budget().limit().saturating_sub(factors));
            FeatureRows::stored(*features, system.points.view(), FeatureUse::Products, spare)
                .map_err(|error| system.blame(error))?
        }
        _ => FeatureRows::streamed(*features, system.points.view()),
    };
    let weights = column(&system.weights);
    let targets = system.target_count();

    // The targets are centred already, so one pass gives the right side and the mean features.
    let weighted_targets = &system.targets * &weights;
    let sums = rows.transposed_times(&concatenate![Axis(1), weighted_targets, weights]);
    let right_side = sums.slice(s![.., ..targets]).to_owned();
    let mean_features = &sums.column(targets) * system.centring_factor();

    let operator = |direction: &Array2<f64>| {
        let mean_values = mean_features.dot(direction);
        let image = rows.transposed_times_mapped(direction, targets, |strip, values| {
            (values - &mean_values) * weights.slice(s![strip, ..])
        });
        image + direction * settings.lambda
    };
    let iteration = ConjugateGradient {
        operator: &operator,
        preconditioner: &*inverse,
        tolerance: tolerance::<F>().min(TOLERANCE_IN_F32),
        max_iterations: preconditioner.max_iterations,
    };
    let converged = iteration.solve(&right_side, &|done, total| settings.report(done, total))?;

    let intercept = -mean_features.dot(&converged.solution);
    let solved = Solved {
        solver: preconditioner.solver(system),
        iterations: converged.iterations,
    };
    Ok(Solution::new(converged.solution, intercept, solved).unwhiten(features))
}
