//! Newton's method with a line search. Each step is found by preconditioned conjugate gradients in
//! the norm of the [`FunctionSpace`].
//!
//! Nocedal and Wright, 2006, "Numerical Optimization", second edition, section 7.1.

use std::collections::BTreeMap;

use std::sync::Mutex;

use mercer_estimator::budget::matrix_bytes;
use mercer_estimator::{EstimatorError, FunctionSpace, Intercept, Options};
use mercer_kernels::{KernelError, Real};
use mercer_linalg::keep_freed_memory;
use ndarray::{Array1, Array2, Axis};

use crate::coarse::Coarse;
use crate::loss::Derivatives;
use crate::preconditioner::Preconditioner;
use crate::vector::Vector;

const MOST_STEPS: usize = 200;
/// The most iterations of conjugate gradients in one step.
const MOST_ITERATIONS: usize = 300;
/// A step that promises little shows the optimum only if it leaves no more than this unsolved.
const MOST_UNSOLVED: f64 = 1e-4;
/// The line search tries this many lengths, each half of the last.
const MOST_LENGTHS: i32 = 40;
/// A step must gain this share of what its slope promises, which is Armijo's condition.
const SUFFICIENT_GAIN: f64 = 1e-4;
/// A rise in the objective by this share is taken to be rounding.
const ROUNDING: f64 = 1e-14;
/// The matrices with a column for each margin that the method holds at a time.
const WORKING_MATRICES: usize = 16;

/// The problem of minimising the loss plus ½λ|f|².
pub(crate) struct Newton<'a, F: Real> {
    pub(crate) space: FunctionSpace<'a, F>,
    /// The weight of each class at each site.
    pub(crate) counts: Array2<f64>,
    /// The number of margins, which is 1 for two classes.
    pub(crate) margins: usize,
    pub(crate) lambda: f64,
    pub(crate) intercept: Intercept,
    pub(crate) tolerance: f64,
}

/// A fit, with what the next step needs to know of it.
struct State {
    fit: Vector,
    /// The margins at each site.
    margins: Array2<f64>,
    derivatives: Derivatives,
    objective: f64,
}

struct Step {
    change: Vector,
    /// About the most that solving Newton's equations in full could add to the step's gain, as a share of
    /// the objective.
    unsolved: f64,
}

impl<F: Real> Newton<'_, F> {
    /// The optimum. An error names a site.
    pub(crate) fn solve(&self, options: &Options) -> Result<Vector, EstimatorError> {
        let budget = options.budget;
        let length = self.space.sites().max(self.space.dimension());
        budget.allow(matrix_bytes::<f64>(length, WORKING_MATRICES * self.margins))?;
        keep_freed_memory();
        let coarse = Coarse::new(&self.space, self.margins, budget)?;

        let margins = Array2::zeros((self.space.sites(), self.margins));
        let derivatives = Derivatives::at(margins.view(), &self.counts);
        let mut state = State {
            fit: self.zero(),
            objective: derivatives.terms.loss,
            derivatives,
            margins,
        };
        let mut steps = 0;
        loop {
            steps += 1;
            let derivatives = &state.derivatives;
            let curvature = &derivatives.terms.curvature;
            let preconditioner = Preconditioner::new(
                &self.space,
                &coarse,
                curvature,
                self.lambda,
                self.intercept,
                budget,
            )?;
            let gradient = self.gradient(&state.fit, derivatives);
            let Step { change, unsolved } =
                self.newton_step(&gradient, derivatives, &preconditioner, state.objective);

            let slope = gradient.dot(&change);
            let promise = -slope / state.objective;
            let has_moved = self.line_search(&mut state, &change, slope)?;
            // A promise under the float type's ε is only the rounding of the kernel's values.
            let is_small = promise <= self.tolerance.max(F::epsilon().widen());
            if is_small && unsolved <= MOST_UNSOLVED.max(self.tolerance) {
                return Ok(state.fit);
            }
            if !has_moved || steps == MOST_STEPS {
                return Err(EstimatorError::NotConverged {
                    steps,
                    gap: promise + unsolved,
                });
            }
            options.report(steps, None)?;
        }
    }

    fn zero(&self) -> Vector {
        Vector::zeros(self.space.dimension(), self.margins)
    }

    /// Solves Hessian × change = -gradient by conjugate gradients, more exactly near the optimum.
    fn newton_step(
        &self,
        gradient: &Vector,
        derivatives: &Derivatives,
        preconditioner: &Preconditioner,
        objective: f64,
    ) -> Step {
        let mut change = self.zero();
        let mut residual = self.zero();
        residual.scaled_add(-1.0, gradient);
        let mut direction = preconditioner.apply(&residual);
        if preconditioner.is_exact {
            return Step {
                change: direction,
                unsolved: 0.0,
            };
        }
        let mut energy = residual.dot(&direction);

        let forcing = (energy / objective).clamp(1e-4, 0.1);
        // No step can gain more than the objective, and the last need not be solved past the tolerance.
        let goal = (energy.min(objective) * forcing).max(0.1 * self.tolerance * objective);
        for _ in 0..MOST_ITERATIONS {
            let curved = self.hessian_times(&direction, derivatives);
            let length = energy / direction.dot(&curved);
            if !(energy > 0.0 && length > 0.0 && length.is_finite()) {
                break;
            }
            change.scaled_add(length, &direction);
            residual.scaled_add(-length, &curved);

            let mut next_direction = preconditioner.apply(&residual);
            let next_energy = residual.dot(&next_direction);
            next_direction.scaled_add(next_energy / energy, &direction);
            direction = next_direction;
            energy = next_energy;
            if energy <= goal {
                break;
            }
        }
        Step {
            change,
            unsolved: energy.abs() / objective,
        }
    }

    /// Moves `state` along `change` by the longest length that gains enough. Returns whether there
    /// was one.
    fn line_search(
        &self,
        state: &mut State,
        change: &Vector,
        slope: f64,
    ) -> Result<bool, EstimatorError> {
        let squared_norm = state.fit.functions_dot(&state.fit);
        if squared_norm < -1e-6 * state.objective / self.lambda {
            return Err(KernelError::NotPsd.into());
        }
        let cross_term = state.fit.functions_dot(change);
        let squared_change = change.functions_dot(change);
        let margin_changes = self.space.values(&change.image) + &change.intercept;

        for halvings in 0..MOST_LENGTHS {
            let length = 0.5_f64.powi(halvings);
            let margins = &margin_changes * length + &state.margins;
            let new_norm = squared_norm + length * (2.0 * cross_term + length * squared_change);
            let derivatives = Derivatives::at(margins.view(), &self.counts);
            let objective = derivatives.terms.loss + self.lambda / 2.0 * new_norm;
            if objective <= state.objective * (1.0 + ROUNDING) + SUFFICIENT_GAIN * length * slope {
                state.fit.scaled_add(length, change);
                state.margins = margins;
                state.derivatives = derivatives;
                state.objective = objective;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn gradient(&self, fit: &Vector, derivatives: &Derivatives) -> Vector {
        let in_margins = &derivatives.terms.gradient;
        self.with_penalty(fit, self.space.combine(in_margins), column_sums(in_margins))
    }

    fn hessian_times(&self, change: &Vector, derivatives: &Derivatives) -> Vector {
        // Each range's sum is kept under its first site, so that threads cannot change the rounding.
        let sums = Mutex::new(BTreeMap::new());
        let coefficients = self.space.combine_mapped(&change.image, |sites, values| {
            let first_site = sites.start;
            let curved = derivatives.hessian_times(sites, &self.counts, values + &change.intercept);
            let sum = column_sums(&curved);
            sums.lock()
                .expect("no thread panicked")
                .insert(first_site, sum);
            curved
        });
        let mut intercept = Array1::zeros(self.margins);
        for sum in sums.into_inner().expect("no thread panicked").values() {
            intercept += sum;
        }
        self.with_penalty(change, coefficients, intercept)
    }

    /// The loss's derivatives in the functions and in the intercepts, plus those of the penalty at `vector`.
    fn with_penalty(
        &self,
        vector: &Vector,
        mut coefficients: Array2<f64>,
        mut intercept: Array1<f64>,
    ) -> Vector {
        coefficients.scaled_add(self.lambda, &vector.coefficients);
        if self.intercept == Intercept::None {
            intercept.fill(0.0);
        }
        Vector {
            image: self.space.image(&coefficients),
            coefficients,
            intercept,
        }
    }
}

/// ndarray's `sum_axis` is slow on a matrix of one column.
fn column_sums(matrix: &Array2<f64>) -> Array1<f64> {
    matrix.map_axis(Axis(0), |column| column.sum())
}
