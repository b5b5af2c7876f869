//! Sequential minimal optimisation (SMO) on working sets. A few hundred variables are optimised on
//! their own small Gram matrix, and then the kernel rows of those that moved update every gradient.
//!
//! - Wen, Shi, Li, He and Chen, 2018, "ThunderSVM: a fast SVM library on GPUs and CPUs".
//! - Joachims, 1999, "Making large-scale SVM learning practical", for shrinking.

use mercer_estimator::budget::matrix_bytes;
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::{Budget, GramOperator, Indices, Real};
use ndarray::Array2;

use crate::dual::{Dual, Outcome, Variable};
use crate::kernel_rows::{Share, Term};
use crate::selection::{SET_SIZE, neighborhood, unsettled, worst_violators};
use crate::working_set::WorkingSet;

/// A working set is left once its own gap has fallen to this share of the whole problem's.
const GAP_SHARE: f64 = 0.1;
/// In a long problem, one round in so many takes the worst violators, and the others take neighbours.
const ROUNDS_PER_CYCLE: usize = 4;
/// Settled variables are set aside if there are so many in all, and no more than this share are left.
const FEWEST_TO_SHRINK: usize = 2000;
const MOST_SHARE_LEFT: f64 = 0.7;
/// They are looked at again once each of those left has moved so often.
const MOVES_WHILE_SHRUNK: usize = 6;

/// The cost of a step, counted in values that a loop reads from memory.
pub(crate) fn step_work(dual: &Dual) -> f64 {
    3.0 * dual.variables.len().min(SET_SIZE) as f64
}

/// The state of SMO, which can go on from where it ran out of steps.
#[derive(Default)]
pub(crate) struct Smo {
    pub(crate) steps: usize,
    rounds: usize,
    /// The number of times that a case has moved.
    moves: usize,
    /// The variables that last joined the working set. Keeping them for one more round stops the
    /// sets from undoing each other's work.
    newcomers: Vec<usize>,
}

impl Smo {
    /// Improves `dual` until it is solved, or the steps in all pass `step_limit`.
    pub(crate) fn run<F: Real>(
        &mut self,
        dual: &mut Dual,
        share: &mut Share<F>,
        step_limit: usize,
        options: &Options,
    ) -> Result<Outcome, EstimatorError> {
        loop {
            let gap = dual.gap();
            if gap <= dual.tolerance {
                return Ok(Outcome::Solved);
            }
            if self.steps > step_limit {
                return Ok(Outcome::OutOfSteps);
            }

            match self.worth_shrinking_to(dual, gap) {
                Some(active) => self.run_shrunk(dual, share, &active, gap, options)?,
                None => self.round(dual, share, gap, options)?,
            }
        }
    }

    /// The unsettled variables, if the problem is proving long and they are few enough.
    fn worth_shrinking_to(&self, dual: &Dual, gap: f64) -> Option<Vec<usize>> {
        let count = dual.variables.len();
        let is_due = count > FEWEST_TO_SHRINK
            && self.moves > count
            && self.rounds.is_multiple_of(ROUNDS_PER_CYCLE);
        let active = is_due.then(|| unsettled(dual, gap))?;
        (active.len() as f64 <= MOST_SHARE_LEFT * count as f64).then_some(active)
    }

    /// Works for a while on the `active` variables alone, whose kernel rows are shorter. Then it brings
    /// the gradients of the others up to date.
    fn run_shrunk<F: Real>(
        &mut self,
        dual: &mut Dual,
        share: &mut Share<F>,
        active: &[usize],
        gap: f64,
        options: &Options,
    ) -> Result<(), EstimatorError> {
        let mut part = Dual {
            variables: active.iter().map(|&t| dual.variables[t]).collect(),
            segments: vec![0],
            ..*dual
        };
        let cases = part.cases();
        let mut kernel_rows = share.among(&cases)?;
        let mut own_share = kernel_rows.share(std::slice::from_ref(&part)).remove(0);

        let goal = (GAP_SHARE * gap).max(0.9 * dual.tolerance);
        let last_move = self.moves + MOVES_WHILE_SHRUNK * active.len();
        let mut own_gap = part.gap();
        self.newcomers.clear();
        while own_gap > goal && self.moves < last_move {
            self.round(&mut part, &mut own_share, own_gap, options)?;
            own_gap = part.gap();
        }
        self.newcomers.clear();
        self.rounds = 0;

        let betas: Vec<_> = part
            .variables
            .iter()
            .map(|variable| variable.beta)
            .collect();
        move_variables(dual, active, &betas, share);

        Ok(())
    }

    /// Optimises one working set.
    fn round<F: Real>(
        &mut self,
        dual: &mut Dual,
        share: &mut Share<F>,
        gap: f64,
        options: &Options,
    ) -> Result<(), EstimatorError> {
        let count = dual.variables.len();
        // A problem that is solved in few moves has little fine detail.
        let is_long = count > SET_SIZE && self.moves > count / 2;
        let takes_violators = !is_long || self.rounds.is_multiple_of(ROUNDS_PER_CYCLE);
        self.rounds += 1;
        let mut members;
        if takes_violators {
            members = std::mem::take(&mut self.newcomers);
            self.newcomers = worst_violators(dual, &members);
            members.extend(&self.newcomers);
        } else {
            members = neighborhood(dual, share, gap);
        }
        let variables: Vec<_> = members.iter().map(|&t| dual.variables[t]).collect();
        let gram = gram_among(share.gram, &variables)?;

        let is_whole = members.len() == dual.variables.len();
        let sufficient = if is_whole { 0.0 } else { GAP_SHARE * gap };
        let goal = sufficient.max(0.9 * dual.tolerance);
        let mut set = WorkingSet::new(variables, &gram);
        self.steps += if dual.has_intercept {
            set.optimise_in_pairs(goal)
        } else {
            set.optimise_singly(goal)
        };

        let moved = move_variables(dual, &members, &set.betas(), share);
        self.moves += moved;
        let is_finite = dual
            .variables
            .iter()
            .all(|variable| variable.gradient.is_finite());
        if (moved == 0 && takes_violators) || !is_finite {
            let steps = self.steps;
            return Err(EstimatorError::NotConverged { steps, gap });
        }
        options.report(self.steps, None)?;
        Ok(())
    }

    /// The error for a problem that is given up.
    pub(crate) fn failure(&self, dual: &Dual) -> EstimatorError {
        EstimatorError::NotConverged {
            steps: self.steps,
            gap: dual.gap(),
        }
    }
}

/// Gives the variables numbered in `members` these `betas`, and updates every gradient. Returns the
/// number of cases that moved.
pub(crate) fn move_variables<F: Real>(
    dual: &mut Dual,
    members: &[usize],
    betas: &[f64],
    share: &mut Share<F>,
) -> usize {
    let mut changes = Vec::new();
    for (&t, &beta) in members.iter().zip(betas) {
        let variable = &mut dual.variables[t];
        if beta != variable.beta {
            changes.push(Term {
                case: variable.case,
                amount: beta - variable.beta,
            });
            variable.beta = beta;
        }
    }

    // A case of a regression has two variables, and both may have moved.
    changes.sort_by_key(|change| change.case);
    let terms: Vec<_> = changes
        .chunk_by(|a, b| a.case == b.case)
        .map(|same| Term {
            case: same[0].case,
            amount: same.iter().map(|change| change.amount).sum(),
        })
        .collect();

    let value_changes = share.sum_rows(&terms);
    for variable in &mut dual.variables {
        variable.gradient -= value_changes[variable.case];
    }
    terms.len()
}

/// The Gram matrix of a working set. An error names a case.
fn gram_among<F: Real>(
    gram: &dyn GramOperator<F>,
    variables: &[Variable],
) -> Result<Array2<f64>, EstimatorError> {
    // Like a thread's tile, this is scratch space whose size does not grow with the data.
    let scratch = Budget::bytes(matrix_bytes::<f64>(variables.len(), variables.len()));
    let cases: Vec<_> = variables.iter().map(|variable| variable.case).collect();
    gram.submatrix(Indices::Only(&cases), Indices::Only(&cases))
        .cast::<f64>()
        .to_dense_symmetric(scratch)
        .map_err(|error| EstimatorError::from(error).map_row(|member| cases[member]))
}
