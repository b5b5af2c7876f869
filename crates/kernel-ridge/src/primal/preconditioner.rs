//! The cheaper equations that precondition the iteration on features, and the choice among them.

use super::moments::{DesignRows, Moments, Whitening};
use super::normal::NormalSystem;
use crate::settings::Settings;
use crate::solver::{Solver, tolerance};
use crate::system::System;
use mercer_estimator::EstimatorError;
use mercer_estimator::budget::remaining;
use mercer_kernels::{Features, Real, points};
use mercer_linalg::Bf16;
use mercer_linalg::{Cholesky, Symmetric};
use ndarray::{Array2, s};
use std::ops::Range;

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
/// Rough sums pay only where summing costs more than this many iterations.
const MIN_PASSES_FOR_ROUGH: f64 = 8.0;
/// Whitening magnifies the error of rough sums. Up to this condition number they still serve.
const MAX_ROUGH_CONDITION: f64 = 1e5;
/// The usual passes with the landmarks as the preconditioner, if they are nearly all the rows. With fewer
/// landmarks, the passes grow as the cube root of the rows for each.
const PASSES_ON_ALL_LANDMARKS: f64 = 25.0;
/// The rows from which the size of the features is estimated.
const ROWS_FOR_TRACE: usize = 64;
/// The traces whose sums stay within the range of `f32`.
const SAFE_IN_F32: Range<f64> = 1e-20..1e20;

/// The equations that precondition the iteration.
pub(super) struct Preconditioner<'a> {
    pub(super) rows: Rows<'a>,
    /// Whether they are summed or factorised in `f32` or less.
    is_rough: bool,
    /// The iterations after which it is better to give up.
    pub(super) max_iterations: usize,
}

/// The rows whose equations stand for all.
#[derive(Clone, Copy)]
pub(super) enum Rows<'a> {
    /// So many, drawn at random.
    Subsample(usize),
    /// The landmarks, whose features are the columns of this factor.
    Landmarks(&'a Cholesky<f64>),
}

/// Applies the inverse of a preconditioner.
type Inverse = Box<dyn Fn(&Array2<f64>) -> Array2<f64> + Sync>;

/// What the ways to solve a system should cost, as shares of summing all its equations in `f64`.
struct Costs {
    order: usize,
    size: usize,
    /// The cost of one pass over the features.
    pass: f64,
    /// The relative residual at which the iteration stops.
    tolerance: f64,
}

impl Costs {
    fn of<F: Real>(system: &System<F>, features: &Features<F>) -> Self {
        let size = features.size().max(1);
        let summing = match Whitening::for_features(features) {
            Whitening::EachRow => size as f64 * WHITENING_COST,
            Whitening::Deferred => size as f64,
        };
        let pass =
            2 * system.points.view().ncols() + 4 * system.target_count() + FEATURE_VALUE_COST;
        // A pass is in the precision of the rows, and the sums are always in `f64`.
        let width_share = size_of::<F>() as f64 / size_of::<f64>() as f64;
        Self {
            order: system.order(),
            size,
            pass: width_share * pass as f64 / summing,
            tolerance: tolerance::<F>(),
        }
    }

    /// The cost of a whole solve. `summing` is that of summing all the rows in the preconditioner's precision.
    fn with_subsample(&self, rows: usize, summing: f64) -> f64 {
        let share = rows as f64 / self.order as f64;
        // A subsample's second moments are off by about √(D / rows), and a step gains that factor.
        let rate = 1.5 * (self.size as f64 / rows as f64 * (1.0 - share)).sqrt();
        let iterations = (self.tolerance.ln() / rate.ln()).max(3.0);
        // The right side and the last true residual take a pass each.
        share * summing + (2.0 + iterations) * self.pass
    }

    fn best_subsample(&self, summing: f64) -> usize {
        (0..SUBSAMPLE_SIZES)
            .map(|doublings| {
                self.order
                    .min((MIN_ROWS_PER_FEATURE * self.size) << doublings)
            })
            .chain([self.order])
            .min_by(|&a, &b| {
                self.with_subsample(a, summing)
                    .total_cmp(&self.with_subsample(b, summing))
            })
            .unwrap_or(self.order)
    }

    fn with_landmarks(&self) -> f64 {
        PASSES_ON_ALL_LANDMARKS * (self.order as f64 / self.size as f64).cbrt() * self.pass
    }
}

impl<'a> Preconditioner<'a> {
    pub(super) fn subsample<F: Real>(system: &System<F>, features: &Features<'a, F>) -> Self {
        let rows = match features.of_sample() {
            Some(factor) => Rows::Landmarks(factor),
            None => {
                Rows::Subsample((MIN_ROWS_PER_FEATURE * features.size()).clamp(1, system.order()))
            }
        };
        Self {
            rows,
            is_rough: false,
            max_iterations: MAX_ITERATIONS,
        }
    }

    pub(super) fn all_rows_roughly<F: Real>(system: &System<F>) -> Self {
        Self {
            rows: Rows::Subsample(system.order()),
            is_rough: true,
            max_iterations: MAX_ITERATIONS,
        }
    }

    /// The preconditioner with the least total cost, if that is less than a direct solve's.
    pub(super) fn if_cheaper<F: Real>(
        system: &System<F>,
        features: &Features<'a, F>,
        settings: &Settings,
    ) -> Option<Self> {
        let costs = Costs::of(system, features);
        let passes_in_direct_solve = costs.pass.recip();
        let max_iterations = MAX_ITERATIONS.min(passes_in_direct_solve as usize);

        let is_rough = passes_in_direct_solve > MIN_PASSES_FOR_ROUGH
            && features.condition() <= MAX_ROUGH_CONDITION
            && f32_resolves_lambda(system, features, settings);
        let summing = match (is_rough, Bf16::detect()) {
            (false, _) => 1.0,
            (true, None) => 0.5,
            (true, Some(_)) => 0.25,
        };
        let rows = costs.best_subsample(summing);
        let cost = costs.with_subsample(rows, summing);

        let can_sum = settings.affords(Moments::bytes(costs.size));
        if let Some(factor) = features.of_sample()
            && (!can_sum || costs.with_landmarks() < cost.min(MAX_RELATIVE_COST))
        {
            return Some(Self {
                rows: Rows::Landmarks(factor),
                is_rough: f32_resolves_lambda(system, features, settings),
                max_iterations: if can_sum {
                    max_iterations
                } else {
                    MAX_ITERATIONS
                },
            });
        }
        (cost < MAX_RELATIVE_COST).then_some(Self {
            rows: Rows::Subsample(rows),
            is_rough,
            max_iterations,
        })
    }

    pub(super) fn factorise<F: Real>(
        &self,
        system: &System<F>,
        features: &Features<F>,
        settings: &Settings,
    ) -> Result<Inverse, EstimatorError> {
        let rows = match self.rows {
            Rows::Subsample(rows) => rows,
            Rows::Landmarks(factor) if self.is_rough => {
                return of_landmarks::<F, f32>(system, factor, settings);
            }
            Rows::Landmarks(factor) => return of_landmarks::<F, f64>(system, factor, settings),
        };
        let mut equations = points::sample(system.order(), rows, 0);
        equations.sort_unstable();
        let subsample = system.restricted(&equations);
        let normal = if self.is_rough {
            let whitening = if features.condition() <= MAX_ROUGH_CONDITION {
                Whitening::Deferred
            } else {
                Whitening::EachRow
            };
            let rows = DesignRows::new(&subsample, features, whitening);
            NormalSystem::new(Moments::sum::<F, f32>(rows, settings)?, features, settings)?
        } else {
            NormalSystem::of(&subsample, features, settings)?
        };
        let share = subsample.weights.sum() / system.weights.sum();
        let factor = normal.factorise(settings.lambda * share, settings.budget())?;
        Ok(Box::new(move |residuals| factor.solve(residuals.clone())))
    }

    /// The name of the solver that this preconditioner makes.
    pub(super) fn solver<F: Real>(&self, system: &System<F>) -> Solver {
        match self.rows {
            Rows::Subsample(rows) if self.is_rough && rows == system.order() => {
                Solver::MixedPrecision
            }
            _ => Solver::ConjugateGradient,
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
