//! Each round maximises the dual less Σ (βₜ - anchorₜ)² / 2cₜ, where the anchors are the last round's βs
//! and cₜ is a *compliance* that grows from round to round.
//!
//! Given the weights w and the intercept b, the best βₜ is anchorₜ + cₜ (targetₜ - zₜ·w - b), kept within
//! its bounds. That leaves w = Σ βₜ zₜ and Σβ = 0, which are piecewise linear equations in w and b.

use mercer_estimator::budget::matrix_bytes;
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::{Budget, LinalgError};
use mercer_linalg::{Cholesky, Tiled, unwatched};
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::design::{Design, SelectFeatures};
use super::line_search::{Mover, best_length};
use crate::dual::{Dual, Variable};

const USUAL_STEPS: f64 = 40.0;
const MOST_STEPS: usize = 1000;
/// The factor by which the compliances grow in each round.
const GROWTH: f64 = 3.0;
/// A first compliance times the squared length of the features is at most this.
const MOST_FIRST_COUPLING: f64 = 1e3;
/// A compliance stays under this multiple of its bound, since it magnifies the rounding of a gradient.
const MOST_COMPLIANCE: f64 = 1e7;
const GOAL_PER_TOLERANCE: f64 = 0.01;
/// A round ends when a step promises less than this share of the penalty for leaving the anchors.
const ROUND_ACCURACY: f64 = 0.1;
/// The last round ends when a step promises less than this share of the objective.
const FINAL_ACCURACY: f64 = 1e-13;
/// Shares of its diagonal that are added to a matrix, in turn, until it can be factorised.
const NUDGES: [f64; 4] = [1e-15, 1e-13, 1e-11, 1e-9];

/// The optimum of a problem.
pub(crate) struct Answer {
    pub(crate) weights: Array1<f64>,
    pub(crate) intercept: f64,
    /// The value of each variable.
    pub(crate) betas: Vec<f64>,
}

/// The usual cost of [`solve`], counted in values that a loop reads from memory.
pub(crate) fn work(cases: usize, features: usize) -> f64 {
    /// A matrix product does about this many operations while a loop reads one value.
    const PRODUCT_SPEED: f64 = 20.0;
    /// The share of the cases that are free in a typical step.
    const FREE_SHARE: f64 = 0.15;
    /// The work on each case's own unknowns is like that on so many more features.
    const OVERHEAD: f64 = 20.0;

    let cases = cases as f64;
    let features = features as f64;
    let factorising = features.powi(2) * (FREE_SHARE * cases + features) / PRODUCT_SPEED;
    USUAL_STEPS * (factorising + cases * (features + OVERHEAD))
}

/// The memory that [`solve`] needs.
pub(crate) fn bytes(dual: &Dual, features: usize) -> u64 {
    const VALUES_PER_VARIABLE: usize = 20;
    let matrices = matrix_bytes::<f64>(3 * (features + 1), features + 1);
    matrices.saturating_add(matrix_bytes::<f64>(
        dual.variables.len(),
        VALUES_PER_VARIABLE,
    ))
}

/// Solves a problem whose cases are numbered from 0, and have so many `features`. The result is
/// `None` if rounding keeps the method from the optimum.
pub(crate) fn solve(
    dual: Dual,
    select: SelectFeatures,
    features: usize,
    options: &Options,
) -> Result<Option<Answer>, EstimatorError> {
    let design = Design::new(&dual, select, features, options.budget)?;
    let mut state = State::new(dual, design)?;
    let mut exact_steps = 0;
    for steps in 1..=MOST_STEPS {
        let Some(step) = state.newton_step(options.budget)? else {
            return Ok(None);
        };
        // After two steps that each solved the equations, only rounding is left.
        let is_settled =
            exact_steps >= 2 || step.promise <= FINAL_ACCURACY * state.objective_size();
        if !is_settled {
            exact_steps = if state.take(&step)? == Landing::OnSamePiece {
                exact_steps + 1
            } else {
                0
            };
        }
        let is_round_over =
            is_settled || exact_steps > 0 || step.promise <= ROUND_ACCURACY * state.penalty();
        if is_round_over && state.dual.gap() > state.goal() {
            state.start_next_round()?;
            exact_steps = 0;
        } else if is_settled {
            return Ok(Some(state.into_answer()));
        }
        options.report(steps, None)?;
    }
    Ok(None)
}

struct State<'a> {
    /// Its gradients include the intercept.
    dual: Dual,
    design: Design<'a>,
    anchors: Vec<f64>,
    /// Each variable's compliance, over the size of its bound.
    compliance: f64,
    /// The weights of the features, and then the intercept. The weights are not computed from the
    /// βs, because that sum cancels badly on large features.
    hyperplane: Array1<f64>,
    /// Σ βₜ zₜ, and then Σβ.
    combination: Array1<f64>,
}

/// A change in the hyperplane.
struct Step {
    change: Array1<f64>,
    /// The rate at which it lowers the objective at first.
    promise: f64,
}

#[derive(PartialEq, Eq)]
enum Landing {
    /// No variable met or left a bound, so the step solved the equations.
    OnSamePiece,
    OnOtherPiece,
}

impl<'a> State<'a> {
    fn new(mut dual: Dual, design: Design<'a>) -> Result<Self, EstimatorError> {
        let mut total_width = 0.0;
        for variable in &mut dual.variables {
            *variable = Variable::new(variable.case, variable.target, variable.bound);
            total_width += variable.bound.abs();
        }
        let coupling = design.spread * total_width / dual.variables.len() as f64;
        let mut state = Self {
            anchors: vec![0.0; dual.variables.len()],
            compliance: (MOST_FIRST_COUPLING / coupling).min(1.0),
            hyperplane: Array1::zeros(design.features() + 1),
            combination: Array1::zeros(design.features() + 1),
            dual,
            design,
        };
        state.update_betas()?;
        Ok(state)
    }

    fn weights(&self) -> ArrayView1<'_, f64> {
        self.hyperplane.slice(s![..self.design.features()])
    }

    /// The gap to reach. The last rounds are cheap, so they go past the tolerance while rounding allows.
    fn goal(&self) -> f64 {
        if self.compliance < MOST_COMPLIANCE {
            GOAL_PER_TOLERANCE * self.dual.tolerance
        } else {
            self.dual.tolerance
        }
    }

    fn start_next_round(&mut self) -> Result<(), EstimatorError> {
        for (anchor, variable) in self.anchors.iter_mut().zip(&self.dual.variables) {
            *anchor = variable.beta;
        }
        self.compliance = MOST_COMPLIANCE.min(GROWTH * self.compliance);
        self.update_betas()
    }

    /// Gives each β its best value for its gradient.
    fn update_betas(&mut self) -> Result<(), EstimatorError> {
        let mut cases = Vec::new();
        let mut changes = Vec::new();
        for (variable, anchor) in self.dual.variables.iter_mut().zip(&self.anchors) {
            let unbounded = anchor + self.compliance * variable.bound.abs() * variable.gradient;
            let beta = unbounded.max(variable.low()).min(variable.high());
            if beta != variable.beta {
                cases.push(variable.case);
                changes.push(beta - variable.beta);
                variable.beta = beta;
            }
        }
        self.combination += &self.design.combination(&cases, &changes)?;
        Ok(())
    }

    /// The penalty for how far the βs are from their anchors.
    fn penalty(&self) -> f64 {
        let term = |(variable, anchor): (&Variable, &f64)| {
            let distance = variable.beta - anchor;
            distance / variable.bound.abs() * distance
        };
        self.dual
            .variables
            .iter()
            .zip(&self.anchors)
            .map(term)
            .sum::<f64>()
            / self.compliance
            / 2.0
    }

    /// About the size of the objective, since the targets are of the order of 1.
    fn objective_size(&self) -> f64 {
        self.dual
            .variables
            .iter()
            .map(|variable| variable.beta.abs())
            .sum()
    }

    /// It is `None` if rounding or overflow leaves no way forward.
    fn newton_step(&self, budget: Budget) -> Result<Option<Step>, EstimatorError> {
        let features = self.design.features();
        let compliance_of = |variable: &Variable| self.compliance * variable.bound.abs();
        let free = self
            .dual
            .variables
            .iter()
            .filter(|variable| variable.is_free());
        let (cases, compliances): (Vec<_>, Vec<_>) = free
            .map(|variable| (variable.case, compliance_of(variable)))
            .unzip();

        let mut hessian = self.design.weighted_square(&cases, &compliances)?;
        hessian
            .diag_mut()
            .slice_mut(s![..features])
            .mapv_inplace(|entry| entry + 1.0);
        // The intercept has no penalty. If no variable gives it any curvature, the stiffest one stands in.
        if hessian[[features, features]] == 0.0 {
            hessian[[features, features]] = self
                .dual
                .variables
                .iter()
                .map(compliance_of)
                .fold(f64::INFINITY, f64::min);
        }
        let Some(factor) = factorise(&hessian, budget)? else {
            return Ok(None);
        };

        let mut residual = self.combination.clone();
        residual
            .slice_mut(s![..features])
            .scaled_add(-1.0, &self.weights());
        let change = factor
            .solve(residual.clone().insert_axis(Axis(1)))
            .remove_axis(Axis(1));
        let promise = residual.dot(&change);
        Ok(promise.is_finite().then_some(Step { change, promise }))
    }

    /// Goes as far along the step as is best.
    fn take(&mut self, step: &Step) -> Result<Landing, EstimatorError> {
        let value_changes = self.design.times(&step.change)?;
        let mut movers = Vec::new();
        for (variable, anchor) in self.dual.variables.iter().zip(&self.anchors) {
            let compliance = self.compliance * variable.bound.abs();
            let gradient_change = -value_changes[variable.case];
            let unbounded = anchor + compliance * variable.gradient;
            let rate = compliance * gradient_change;
            if (unbounded + rate).max(variable.low()).min(variable.high()) != variable.beta {
                movers.push(Mover {
                    unbounded,
                    rate,
                    gradient_change,
                    low: variable.low(),
                    high: variable.high(),
                });
            }
        }
        let weight_changes = step.change.slice(s![..self.design.features()]);
        let length = best_length(-step.promise, weight_changes.dot(&weight_changes), &movers);

        self.hyperplane.scaled_add(length, &step.change);
        for variable in &mut self.dual.variables {
            variable.gradient -= length * value_changes[variable.case];
        }
        self.update_betas()?;
        let is_exact = length == 1.0 && !movers.is_empty() && movers.iter().all(Mover::stays_free);
        Ok(if is_exact {
            Landing::OnSamePiece
        } else {
            Landing::OnOtherPiece
        })
    }

    fn into_answer(mut self) -> Answer {
        let weights = self.weights().to_owned();
        // With no free variable the intercept has a range, and every solver takes its middle.
        let intercept = self.hyperplane[weights.len()] + self.dual.intercept();
        if self.dual.has_intercept {
            restore_balance(&mut self.dual.variables);
        }
        Answer {
            intercept: intercept - self.design.centre.dot(&weights),
            weights,
            betas: self
                .dual
                .variables
                .iter()
                .map(|variable| variable.beta)
                .collect(),
        }
    }
}

/// Takes the rounding out of Σβ = 0, by moving free variables as far as they have room.
fn restore_balance(variables: &mut [Variable]) {
    let mut excess: f64 = variables.iter().map(|variable| variable.beta).sum();
    for variable in variables.iter_mut().filter(|variable| variable.is_free()) {
        let wanted = variable.beta - excess;
        variable.beta = wanted.clamp(variable.low(), variable.high());
        excess = variable.beta - wanted;
    }
}

/// The factor of a matrix that is positive definite but for rounding, or `None` if it has none.
fn factorise(matrix: &Array2<f64>, budget: Budget) -> Result<Option<Cholesky<f64>>, LinalgError> {
    let tiles = Tiled::new(matrix.nrows(), matrix.ncols(), |rows, columns, mut out| {
        out.assign(&matrix.slice(s![rows, columns]));
    });
    for nudge in NUDGES {
        let outcome = tiles.to_symmetric(budget).and_then(|mut stored| {
            stored.add_diagonal(|k| nudge * matrix[[k, k]]);
            stored.cholesky(&unwatched)
        });
        match outcome {
            Ok(factor) => return Ok(Some(factor)),
            Err(LinalgError::NotPositiveDefinite) => {}
            Err(LinalgError::NotFinite { .. }) => break,
            Err(other) => return Err(other),
        }
    }
    Ok(None)
}
