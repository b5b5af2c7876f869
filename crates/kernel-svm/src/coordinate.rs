//! Dual coordinate ascent on features, as in LIBLINEAR. A step costs one row of features.
//!
//! Σβ = 0 couples the coordinates, so it is enforced by an augmented Lagrangian, whose multiplier is
//! the intercept. That leaves the intercept unpenalised.
//!
//! Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008, "A dual coordinate descent method for
//! large-scale linear SVM".

use mercer_estimator::budget::rows_at_once;
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::Sparse;
use mercer_kernels::{Budget, FeatureRows, Real, points};
use ndarray::{Array1, ArrayView1, Axis};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::dual::{Dual, Outcome, Variable};
use crate::problems::Case;

/// The most rows whose features are held at a time.
const MOST_ROWS_AT_ONCE: usize = 384;
/// The method gives up after this much work, and `STEPS_PER_VARIABLE` more steps for each variable.
const BASE_WORK_LIMIT: f64 = 2e9;
const STEPS_PER_VARIABLE: usize = 3000;

/// The cost of a step, counted in values that a loop reads from memory.
pub(crate) fn step_work(features: usize) -> f64 {
    const OVERHEAD: usize = 50;
    (features + OVERHEAD) as f64
}

/// The number of steps after which the method is not worth going on with.
pub(crate) fn step_limit(dual: &Dual, features: usize) -> usize {
    (BASE_WORK_LIMIT / step_work(features)) as usize + STEPS_PER_VARIABLE * dual.variables.len()
}

/// The features of one site.
#[derive(Clone, Copy)]
enum Row<'a> {
    Dense(ArrayView1<'a, f64>),
    /// A matrix, and the number of the row in it.
    Sparse(&'a Sparse, usize),
}

impl Row<'_> {
    fn dot(self, weights: &Array1<f64>) -> f64 {
        match self {
            Self::Dense(row) => row.dot(weights),
            Self::Sparse(matrix, row) => matrix
                .row(row)
                .map(|(feature, value)| value * weights[feature])
                .sum(),
        }
    }

    fn squared_length(self) -> f64 {
        match self {
            Self::Dense(row) => row.dot(&row),
            Self::Sparse(matrix, row) => matrix.row(row).map(|(_, value)| value * value).sum(),
        }
    }

    fn add_to(self, weights: &mut Array1<f64>, amount: f64) {
        match self {
            Self::Dense(row) => weights.scaled_add(amount, &row),
            Self::Sparse(matrix, row) => {
                for (feature, value) in matrix.row(row) {
                    weights[feature] += amount * value;
                }
            }
        }
    }
}

/// The state of coordinate ascent on one problem.
pub(crate) struct Ascent<'a, 'b, F> {
    pub(crate) weights: Array1<f64>,
    pub(crate) steps: usize,
    rows: &'a FeatureRows<'b, F>,
    cases: &'a [Case],
    rows_at_once: usize,
    generator: ChaCha8Rng,
    /// Subtracted from dense features, which makes the steps far longer.
    centre: Array1<f64>,
    intercept: f64,
    /// Σβ, which should be 0.
    imbalance: f64,
    /// The penalty on the square of the imbalance.
    stiffness: f64,
}

impl<'a, 'b, F: Real> Ascent<'a, 'b, F> {
    /// Starts on a problem whose variables are all 0.
    pub(crate) fn new(
        dual: &Dual,
        cases: &'a [Case],
        rows: &'a FeatureRows<'b, F>,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        let (_, features) = rows.dim();
        let mut ascent = Self {
            weights: Array1::zeros(features),
            steps: 0,
            rows,
            cases,
            rows_at_once: rows_at_once(MOST_ROWS_AT_ONCE, features, budget)?,
            generator: ChaCha8Rng::seed_from_u64(0),
            centre: Array1::zeros(features),
            intercept: 0.0,
            imbalance: 0.0,
            stiffness: 0.0,
        };
        if dual.has_intercept {
            let drawn = points::sample(dual.variables.len(), ascent.rows_at_once, 0);
            let squared_lengths = match rows.sparse() {
                Some(sparse) => ascent
                    .sites_of(dual, &drawn)
                    .into_iter()
                    .map(|site| Row::Sparse(sparse, site).squared_length())
                    .sum(),
                None => {
                    let sample = rows.select(&ascent.sites_of(dual, &drawn))?;
                    ascent.centre = points::mean(sample.view());
                    (sample - &ascent.centre).pow2().sum()
                }
            };
            // The imbalance should weigh like one more feature, and be able to move the intercept
            // as far as any target.
            let spread = squared_lengths / drawn.len() as f64;
            let total_width: f64 = dual
                .variables
                .iter()
                .map(|variable| variable.bound.abs())
                .sum();
            let least = largest_target(dual) / total_width;
            ascent.stiffness = spread.max(least).max(f64::MIN_POSITIVE);
        }
        Ok(ascent)
    }

    /// Improves `dual` until it is solved, or the steps pass `step_limit`. Either way, its gradients
    /// are left true.
    pub(crate) fn run(
        &mut self,
        dual: &mut Dual,
        step_limit: usize,
        options: &Options,
    ) -> Result<Outcome, EstimatorError> {
        loop {
            let violation = self.gain_a_digit(dual)?;
            options.report(self.steps, None)?;

            let is_out_of_steps = self.steps > step_limit;
            if violation <= dual.tolerance || is_out_of_steps {
                self.set_gradients(dual);
                if dual.gap() <= dual.tolerance && self.is_balanced(dual) {
                    return Ok(Outcome::Solved);
                }
            }
            if is_out_of_steps {
                return Ok(Outcome::OutOfSteps);
            }
        }
    }

    /// Sweeps until the worst violation has fallen tenfold, and returns it. Variables that a bound
    /// holds firmly sit out after the first sweeps.
    fn gain_a_digit(&mut self, dual: &mut Dual) -> Result<f64, EstimatorError> {
        let count = dual.variables.len();
        let last_step = self.steps + 20 * count.max(1000);
        let mut active: Vec<_> = (0..count).collect();
        let mut violation = f64::INFINITY;
        let mut goal = None;
        loop {
            active.shuffle(&mut self.generator);
            self.steps += active.len().max(1);
            let worst_gradient = self.sweep(dual, &mut active, violation)?;
            violation = worst_gradient.max((self.stiffness * self.imbalance).abs());

            let tenth = (0.1 * violation).max(0.2 * dual.tolerance);
            let goal = *goal.get_or_insert(tenth.min(0.9 * violation));
            // If no active variable can restore the balance, the intercept would run away.
            let is_stuck = worst_gradient == 0.0;
            if violation <= goal || is_stuck || self.steps >= last_step {
                return Ok(violation);
            }
        }
    }

    /// Steps once in each active variable, and drops those that push on a bound by more than `slack`.
    /// Returns the largest gradient of a variable that could follow it.
    fn sweep(
        &mut self,
        dual: &mut Dual,
        active: &mut Vec<usize>,
        slack: f64,
    ) -> Result<f64, EstimatorError> {
        let mut worst = 0.0_f64;
        let mut still_active = Vec::with_capacity(active.len());
        for chunk in active.chunks(self.rows_at_once) {
            let sites = self.sites_of(dual, chunk);
            let centred;
            let rows: Vec<_> = match self.rows.sparse() {
                Some(sparse) => sites
                    .iter()
                    .map(|&site| Row::Sparse(sparse, site))
                    .collect(),
                None => {
                    centred = self.rows.select(&sites)? - &self.centre;
                    centred.outer_iter().map(Row::Dense).collect()
                }
            };
            for (&t, row) in chunk.iter().zip(rows) {
                let variable = &mut dual.variables[t];
                let gradient = variable.target - row.dot(&self.weights) - self.intercept;
                let can_move = if gradient > 0.0 {
                    variable.can_rise()
                } else {
                    variable.can_fall()
                };
                if can_move {
                    self.step(variable, row, gradient);
                    worst = worst.max(gradient.abs());
                }
                if can_move || gradient.abs() <= slack {
                    still_active.push(t);
                }
            }
        }
        *active = still_active;
        // The multiplier takes half a step, since one sweep does not reach the maximum.
        self.intercept += self.stiffness * self.imbalance / 2.0;
        Ok(worst)
    }

    /// Moves one variable to its best value, given the others.
    #[inline]
    fn step(&mut self, variable: &mut Variable, features: Row, gradient: f64) {
        let curvature = (features.squared_length() + self.stiffness).max(f64::MIN_POSITIVE);
        let beta = (variable.beta + gradient / curvature).clamp(variable.low(), variable.high());
        let change = beta - variable.beta;
        variable.beta = beta;
        features.add_to(&mut self.weights, change);
        self.intercept += self.stiffness * change;
        self.imbalance += change;
    }

    fn sites_of(&self, dual: &Dual, members: &[usize]) -> Vec<usize> {
        members
            .iter()
            .map(|&t| self.cases[dual.variables[t].case].site)
            .collect()
    }

    fn set_gradients(&self, dual: &mut Dual) {
        let values = self.rows.times(&self.weights.clone().insert_axis(Axis(1)));
        for variable in &mut dual.variables {
            variable.gradient = variable.target - values[[self.cases[variable.case].site, 0]];
        }
    }

    /// Whether Σβ is near enough to 0, beside the size of the βs.
    fn is_balanced(&self, dual: &Dual) -> bool {
        let size: f64 = dual
            .variables
            .iter()
            .map(|variable| variable.beta.abs())
            .sum();
        !dual.has_intercept
            || self.imbalance.abs() * largest_target(dual) <= 0.1 * dual.tolerance * size
    }
}

fn largest_target(dual: &Dual) -> f64 {
    let sizes = dual.variables.iter().map(|variable| variable.target.abs());
    sizes.fold(0.0, f64::max)
}
