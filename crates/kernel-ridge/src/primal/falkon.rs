//! Conjugate gradients on the normal equations of features.
//!
//! An iteration is one pass over the rows at O(D) a row, where forming the equations takes O(D²).
//! The preconditioner is a cheaper form of the equations: that of a subsample, one summed in `f32`,
//! or that of the landmarks alone, whose features are known from their own factor.
//! See Rudi, Carratino and Rosasco (2017), "FALKON: an optimal large scale kernel method".

use std::ops::Range;

use mercer_estimator::EstimatorError;
use mercer_estimator::budget::remaining;
use mercer_kernels::{Budget, FeatureRows, FeatureUse, Features, Real, points};
use mercer_linalg::{Cholesky, ConjugateGradient, Symmetric};
use ndarray::{Array2, Axis, concatenate, s};

use super::moments::{DesignRows, Moments, Whitening};
use super::normal::NormalSystem;
use crate::arrays::column;
use crate::settings::Settings;
use crate::solution::Solution;
use crate::solver::{Solved, Solver, tolerance};
use crate::system::System;

const MAX_ITERATIONS: usize = 1000;
/// The fewest rows in the subsample, for each feature.
const MIN_ROWS_PER_FEATURE: usize = 8;
/// The number of sizes of subsample that are compared, each twice the last.
const SUBSAMPLE_SIZES: usize = 8;
/// The iteration is chosen only if it should cost less than this share of a direct solve.
const MAX_RELATIVE_COST: f64 = 0.9;
/// Whitening each row makes summing the equations this many times as dear.
const WHITENING_COST: f64 = 2.5;
/// The cost of a feature's value, besides its inner product, in operations of a matrix product.
const FEATURE_VALUE_COST: usize = 80;
/// Summing in `f32` pays only where summing costs more than this many iterations.
const MIN_PASSES_FOR_F32: f64 = 10.0;
/// The usual passes with the landmarks as the preconditioner, if they are nearly all the rows.
const PASSES_ON_ALL_LANDMARKS: f64 = 25.0;
/// The rows from which the size of the features is estimated.
const ROWS_FOR_TRACE: usize = 64;
/// The traces whose sums stay within the range of `f32`.
const SAFE_IN_F32: Range<f64> = 1e-20..1e20;

/// The equations that precondition the iteration.
pub(super) struct Preconditioner {
    rows: Rows,
    is_in_f32: bool,
    /// The iterations after which it is better to give up.
    max_iterations: usize,
}

/// The rows whose equations stand for all.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rows {
    Subsample(usize),
    Landmarks,
}

/// Applies the inverse of a preconditioner.
type Inverse = Box<dyn Fn(&Array2<f64>) -> Array2<f64> + Sync>;

impl Preconditioner {
    pub(super) fn subsample<F: Real>(system: &System<F>, features: &Features<F>) -> Self {
        Self {
            rows: match features.of_sample() {
                Some(_) => Rows::Landmarks,
                None => Rows::Subsample(
                    (MIN_ROWS_PER_FEATURE * features.size()).clamp(1, system.order()),
                ),
            },
            is_in_f32: false,
            max_iterations: MAX_ITERATIONS,
        }
    }

    pub(super) fn all_rows_in_f32<F: Real>(system: &System<F>) -> Self {
        Self {
            rows: Rows::Subsample(system.order()),
            is_in_f32: true,
            max_iterations: MAX_ITERATIONS,
        }
    }

    /// The preconditioner with the least total cost, if that is less than a direct solve's.
    pub(super) fn if_cheaper<F: Real>(
        system: &System<F>,
        features: &Features<F>,
        settings: &Settings,
    ) -> Option<Self> {
        let order = system.order();
        let size = features.size().max(1);

        // Both costs are for one row and one feature, in operations of a matrix product.
        let summing_cost = match Whitening::for_features(features) {
            Whitening::EachRow => size as f64 * WHITENING_COST,
            Whitening::Deferred => size as f64,
        };
        let columns = system.points.view().ncols();
        let pass_cost = (2 * columns + 4 * system.target_count() + FEATURE_VALUE_COST) as f64;
        // Whitening would magnify the error of sums in `f32`.
        let is_in_f32 = summing_cost > MIN_PASSES_FOR_F32 * pass_cost
            && features.condition() == 1.0
            && f32_resolves_lambda(system, features, settings);

        let relative_cost = |rows: usize| {
            let share = rows as f64 / order as f64;
            // A subsample's second moments are off by about √(D / rows), and a step gains that factor.
            let rate = 1.5 * (size as f64 / rows as f64 * (1.0 - share)).sqrt();
            let iterations = (tolerance::<f64>().ln() / rate.ln()).max(3.0);
            // The right side and the last true residual take a pass each.
            let passes = 2.0 + iterations;
            let summing = if is_in_f32 { share / 2.0 } else { share };
            summing + passes * pass_cost / summing_cost
        };
        let rows = (0..SUBSAMPLE_SIZES)
            .map(|doublings| order.min((MIN_ROWS_PER_FEATURE * size) << doublings))
            .chain([order])
            .min_by(|&first, &second| relative_cost(first).total_cmp(&relative_cost(second)))?;

        let max_iterations = MAX_ITERATIONS.min((summing_cost / pass_cost) as usize);

        // The landmarks stand for the rows the worse, the fewer of them they are.
        let passes_on_landmarks = PASSES_ON_ALL_LANDMARKS * (order as f64 / size as f64).cbrt();
        let cost_on_landmarks = passes_on_landmarks * pass_cost / summing_cost;
        let can_sum = settings.affords(Moments::bytes(size));
        if features.of_sample().is_some()
            && (!can_sum || cost_on_landmarks < relative_cost(rows).min(MAX_RELATIVE_COST))
        {
            return Some(Self {
                rows: Rows::Landmarks,
                is_in_f32: f32_resolves_lambda(system, features, settings),
                max_iterations: if can_sum {
                    max_iterations
                } else {
                    MAX_ITERATIONS
                },
            });
        }
        (relative_cost(rows) < MAX_RELATIVE_COST).then_some(Self {
            rows: Rows::Subsample(rows),
            is_in_f32,
            max_iterations,
        })
    }

    fn factorise<F: Real>(
        &self,
        system: &System<F>,
        features: &Features<F>,
        settings: &Settings,
    ) -> Result<Inverse, EstimatorError> {
        let rows = match (self.rows, features.of_sample()) {
            (Rows::Subsample(rows), _) => rows,
            (Rows::Landmarks, Some(factor)) if self.is_in_f32 => {
                return of_landmarks::<F, f32>(system, factor, settings);
            }
            (Rows::Landmarks, Some(factor)) => {
                return of_landmarks::<F, f64>(system, factor, settings);
            }
            (Rows::Landmarks, None) => unreachable!("it is chosen only for a sample"),
        };
        let mut equations = points::sample(system.order(), rows, 0);
        equations.sort_unstable();
        let subsample = system.restricted(&equations);

        let normal = if self.is_in_f32 {
            let rows = DesignRows::new(&subsample, features, Whitening::EachRow);
            NormalSystem::new(Moments::sum::<F, f32>(rows, settings)?, features, settings)?
        } else {
            NormalSystem::of(&subsample, features, settings)?
        };
        let share = subsample.weights.sum() / system.weights.sum();
        let factor = normal.factorise(settings.lambda * share, settings.budget())?;
        Ok(Box::new(move |residuals| factor.solve(residuals.clone())))
    }

    fn solver<F: Real>(&self, system: &System<F>) -> Solver {
        if self.is_in_f32 && self.rows == Rows::Subsample(system.order()) {
            Solver::MixedPrecision
        } else {
            Solver::ConjugateGradient
        }
    }
}

/// The inverse of UUᵀ, scaled up to the weight of all the rows, plus λ. The columns of U are the landmarks'
/// own features.
fn of_landmarks<F: Real, G: Real>(
    system: &System<F>,
    factor: &Cholesky<f64>,
    settings: &Settings,
) -> Result<Inverse, EstimatorError> {
    let held = Symmetric::<f64>::bytes(factor.order());
    let budget = remaining(settings.budget(), held)?;
    let weight_each = system.weights.sum() / factor.order() as f64;
    let mut matrix = factor.outer_product::<G>(budget)?;
    matrix.add_diagonal(|_| G::cast(settings.lambda / weight_each));
    let factor = matrix.cholesky(&|done, total| settings.report(done, total))?;
    Ok(Box::new(move |residuals| {
        factor.solve(residuals.mapv(G::cast)).mapv(G::widen)
    }))
}

/// Whether λ stands well above the error of sums in `f32`.
fn f32_resolves_lambda<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    settings: &Settings,
) -> bool {
    let stride = system.order().div_ceil(ROWS_FOR_TRACE);
    let some_points = system.points.view().slice_move(s![..;stride, ..]);
    let Ok(values) = features.to_dense::<f64>(some_points, settings.budget()) else {
        return false;
    };
    let trace = values.pow2().sum() / values.nrows() as f64 * system.weights.sum();
    let rounding = 10.0 * f64::from(f32::EPSILON) * trace / (features.size() as f64).sqrt();
    SAFE_IN_F32.contains(&trace) && settings.lambda > rounding
}

pub(super) fn solve<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    settings: &Settings,
    preconditioner: &Preconditioner,
) -> Result<Solution, EstimatorError> {
    let inverse = preconditioner.factorise(system, features, settings)?;
    let rows = match preconditioner.rows {
        Rows::Subsample(_) => FeatureRows::streamed(*features, system.points.view()),
        // These take so many passes that it pays to store the features, beside the two factors.
        Rows::Landmarks => {
            let factors = 2 * Symmetric::<f64>::bytes(features.size());
            let spare = Budget::bytes(settings.budget().limit().saturating_sub(factors));
            FeatureRows::stored(*features, system.points.view(), FeatureUse::Products, spare)
                .map_err(|error| system.blame(error))?
        }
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
        tolerance: tolerance::<f64>(),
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
