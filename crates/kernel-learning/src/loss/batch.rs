//! What a loss is measured on, and what it gives.

use std::f64::consts::TAU;

use ndarray::Array2;

/// A sum of squares below this share of a unit for each term is rounding, and has no logarithm to use.
const LEAST_MEAN_SQUARE: f64 = 1e-24;

/// The share of a pooled variance that comes from the newest batch.
const NEWEST_SHARE: f64 = 0.2;

/// Whether a loss is wanted with its gradient, which takes three to six times as long.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Value,
    Gradient,
}

/// Some sites to measure a loss on.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub(crate) sites: &'a [usize],
    /// The [`Loss::variance`] of the batches before it, if they are pooled with it. A neighbourhood in
    /// which the targets hardly vary would otherwise count for more than all the other batches.
    pub(crate) earlier_variance: Option<f64>,
}

impl<'a> Batch<'a> {
    pub(crate) fn alone(sites: &'a [usize]) -> Self {
        Self {
            sites,
            earlier_variance: None,
        }
    }

    pub(super) fn pooled_variance(self, own: &SumOfSquares) -> f64 {
        match self.earlier_variance {
            Some(earlier) => earlier + NEWEST_SHARE * (own.mean() - earlier),
            None => own.mean(),
        }
    }
}

/// A negative log likelihood on one batch.
pub(crate) struct Loss {
    pub(crate) value: f64,
    /// Its derivative by each of the kernel's parameters and then by log λ, if that was wanted.
    pub(crate) gradient: Vec<f64>,
    /// The number of values of the targets that it is the likelihood of.
    pub(crate) terms: f64,
    /// The variance that the likelihood gives each of those values, once they are made independent.
    pub(crate) variance: f64,
    /// The squared amplitude that suits the batch best, in the units of the sites' targets.
    pub(crate) squared_amplitude: f64,
}

impl Loss {
    /// The likelihood of normal errors that have these `squares`.
    pub(super) fn of_errors(squares: &SumOfSquares, batch: Batch, squared_amplitude: f64) -> Self {
        let variance = batch.pooled_variance(squares);
        Self {
            value: (squares.terms * (TAU * variance).ln() + squares.sum / variance) / 2.0,
            terms: squares.terms,
            variance,
            gradient: Vec::new(),
            squared_amplitude,
        }
    }
}

/// A loss's derivative by M, before the kernel is contracted.
pub(super) struct Derivative<F> {
    /// The matrix W, but for the `factor`.
    pub(super) weights: Array2<F>,
    pub(super) factor: f64,
    /// The part of the derivative by log λ that does not pass through M.
    pub(super) by_lambda: f64,
}

pub(super) struct SumOfSquares {
    pub(super) sum: f64,
    pub(super) terms: f64,
}

impl SumOfSquares {
    pub(super) fn mean(&self) -> f64 {
        self.sum / self.terms + LEAST_MEAN_SQUARE
    }
}
