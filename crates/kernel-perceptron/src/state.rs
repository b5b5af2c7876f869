//! What a perceptron has learnt so far, and the margins that follow from it.

use mercer_core::CoreError;
use mercer_estimator::Intercept;
use mercer_estimator::budget::matrix_bytes;
use mercer_kernels::{Budget, FittedBasis, Form, KernelError, Real};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, Zip};
use serde::{Deserialize, Serialize};

use crate::function::{Function, Similarity};
use crate::predictor::Predictor;

/// The most rows that are learnt from, or voted on, as one block.
pub(crate) const BLOCK_ROWS: usize = 480;
/// A vote holds at most this many kernel values at a time.
const MOST_VALUES_IN_VOTE: usize = 1 << 23;

/// One update in one two-class problem.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mistake {
    /// The place of the row in the support.
    pub(crate) support: usize,
    pub(crate) problem: usize,
    /// The change in the row's coefficient.
    pub(crate) step: f64,
    /// The change in the intercept.
    pub(crate) bias: f64,
    /// The number of rows that were seen before it.
    pub(crate) time: u64,
}

/// Everything that changes as a perceptron learns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct State<F> {
    /// The records that the coefficients go with, or `None` if those are the weights of features.
    #[serde(
        with = "mercer_core::pool::optional_rows",
        bound(serialize = "F: Serialize", deserialize = "F: Deserialize<'de>")
    )]
    pub(crate) support: Option<Array2<F>>,
    pub(crate) last: Function,
    /// The sum of each update times its time, from which the average follows.
    pub(crate) stamped: Function,
    /// Every update, which only the voted predictor keeps.
    pub(crate) mistakes: Vec<Mistake>,
    /// The number of rows seen.
    pub(crate) time: u64,
    pub(crate) predictor: Predictor,
    pub(crate) has_intercept: bool,
    pub(crate) max_support: Option<usize>,
    /// k(x, x) at each support vector.
    pub(crate) norms: Vec<f64>,
    /// The place of the support vector to give up next.
    pub(crate) oldest: usize,
}

impl<F: Real> State<F> {
    /// The state before any row is seen.
    pub(crate) fn new(
        basis: &dyn FittedBasis<F>,
        problems: usize,
        predictor: Predictor,
        intercept: Intercept,
        max_support: Option<usize>,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let is_dual = matches!(basis.form()?, Form::Dual(_));
        let needs_support = is_dual || predictor == Predictor::Voted || max_support.is_some();
        let rows = if needs_support { 0 } else { basis.size() };
        budget.allow(matrix_bytes::<f64>(rows, 2 * problems))?;
        Ok(Self {
            support: needs_support.then(|| Array2::zeros((0, basis.columns()))),
            last: Function::zeros(rows, problems),
            stamped: Function::zeros(rows, problems),
            mistakes: Vec::new(),
            time: 0,
            predictor,
            has_intercept: intercept == Intercept::Free,
            max_support,
            norms: Vec::new(),
            oldest: 0,
        })
    }

    /// The memory that the state takes while it learns, when each support vector also has a key.
    pub(crate) fn bytes(&self) -> u64 {
        let support = self.support.as_ref().map_or(0, Array2::len);
        let in_support = support * (size_of::<F>() + size_of::<u64>());
        let in_functions = 2 * self.last.coefficients.len() * size_of::<f64>();
        (in_support + in_functions + size_of_val(self.mistakes.as_slice())) as u64
    }

    /// Refuses a loaded state whose shapes or indices do not go with its basis.
    pub(crate) fn check(
        &self,
        basis: &dyn FittedBasis<F>,
        problems: usize,
    ) -> Result<(), KernelError> {
        basis.check()?;
        let rows = self.support.as_ref().map_or(basis.size(), Array2::nrows);
        let suits_basis = match &self.support {
            Some(support) => support.ncols() == basis.columns() && self.norms.len() == rows,
            None => matches!(basis.form()?, Form::Primal(_)),
        };
        let is_in_range = |mistake: &Mistake| mistake.support < rows && mistake.problem < problems;
        let is_whole = suits_basis
            && self.last.has_shape(rows, problems)
            && self.stamped.has_shape(rows, problems)
            && self.mistakes.iter().all(is_in_range)
            && self.max_support != Some(0)
            && self.oldest < rows.max(1);
        if !is_whole {
            return Err(CoreError::Damaged("its state does not match its basis").into());
        }
        Ok(())
    }

    /// Refuses a loaded state with values that learning cannot have left. It reads them all.
    pub(crate) fn check_values(&self) -> Result<(), CoreError> {
        let is_possible = |mistake: &Mistake| {
            mistake.step.is_finite() && mistake.bias.is_finite() && mistake.time <= self.time
        };
        let is_whole = self.last.is_finite()
            && self.stamped.is_finite()
            && self.support.iter().flatten().all(|value| value.is_finite())
            && self.mistakes.iter().all(is_possible)
            && (self.support.is_some() || self.predictor != Predictor::Voted);
        if !is_whole {
            return Err(CoreError::Damaged("its state has values out of range"));
        }
        Ok(())
    }

    /// The margins of the state's predictor at `x`, with a column for each problem.
    pub(crate) fn margins(
        &self,
        form: Form<F>,
        x: ArrayView2<F>,
    ) -> Result<Array2<f64>, KernelError> {
        // A prediction holds a block at a time, and is given no budget of its own.
        let similarity = Similarity {
            form,
            block_rows: BLOCK_ROWS,
            budget: Budget::default(),
        };
        match self.predictor {
            Predictor::Last => similarity.evaluate(&self.last, self.support.as_ref(), x),
            Predictor::Averaged => similarity.evaluate(&self.average(), self.support.as_ref(), x),
            Predictor::Voted => self.votes(&similarity, x),
        }
    }

    fn duration(&self) -> f64 {
        self.time.max(1) as f64
    }

    fn average(&self) -> Function {
        Function {
            coefficients: &self.last.coefficients - &self.stamped.coefficients / self.duration(),
            intercept: &self.last.intercept - &self.stamped.intercept / self.duration(),
        }
    }

    fn votes(
        &self,
        similarity: &Similarity<F>,
        x: ArrayView2<F>,
    ) -> Result<Array2<f64>, KernelError> {
        let Some(support) = &self.support else {
            return Err(CoreError::Damaged("it has no support vectors to vote with").into());
        };
        let block_rows = (MOST_VALUES_IN_VOTE / support.nrows().max(1)).clamp(1, BLOCK_ROWS);
        let mut votes = Array2::zeros((x.nrows(), self.last.intercept.len()));
        let vote_blocks = votes.axis_chunks_iter_mut(Axis(0), block_rows);
        let blocks = x.axis_chunks_iter(Axis(0), block_rows).zip(vote_blocks);
        for (number, (block, votes)) in blocks.enumerate() {
            let values = similarity.between(support.view(), block).map_err(|error| {
                // The error's row is a support vector's, so look for the query that overflows.
                let is_at_fault =
                    |query: ArrayView2<F>| similarity.between(support.view(), query).is_err();
                let row = block.axis_chunks_iter(Axis(0), 1).position(is_at_fault);
                error.map_row(|_| number * block_rows + row.unwrap_or(0))
            })?;
            self.replay(&values, votes);
        }
        Ok(votes)
    }

    /// Makes the mistakes again in order, and adds up the time for which each margin has each sign.
    /// `values` has the kernel between the support vectors and some queries.
    fn replay(&self, values: &Array2<f64>, mut votes: ArrayViewMut2<f64>) {
        let sign = |margin: f64| if margin == 0.0 { 0.0 } else { margin.signum() };
        let mut margins = Array2::<f64>::zeros((votes.ncols(), votes.nrows()));
        for mistake in &self.mistakes {
            // A change of sign counts for all the time that is left.
            let time_left = 1.0 - mistake.time as f64 / self.duration();
            Zip::from(margins.row_mut(mistake.problem))
                .and(values.row(mistake.support))
                .and(votes.column_mut(mistake.problem))
                .for_each(|margin, value, vote| {
                    let before = sign(*margin);
                    *margin += mistake.step * value + mistake.bias;
                    *vote += time_left * (sign(*margin) - before);
                });
        }
    }
}
