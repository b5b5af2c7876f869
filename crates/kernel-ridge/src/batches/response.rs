//! How the solution of some normal equations responds to a change in the targets.

use mercer_core::bottom_k::mix;
use mercer_core::dataset::value_bits;
use mercer_estimator::EstimatorError;
use mercer_kernels::{Budget, Features, Real};
use mercer_linalg::{Cholesky, LinalgError, product};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut1, Axis};
use rand::SeedableRng;
use serde::{Deserialize, Serialize};

use crate::arrays::column;
use crate::primal::eigenbasis::Eigenbasis;
use crate::primal::normal::NormalSystem;
use crate::solution::Solution;
use crate::solver::Solved;
use mercer_bootstrap::Generator;

/// The rows whose features and noise are held at a time.
const ROWS_AT_ONCE: usize = 1536;

/// The sums of the basis functions times some random noise on the targets, with a column for each draw.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct NoiseSums {
    by_function: Array2<f64>,
    totals: Array1<f64>,
    /// It changes with every batch, so that no two batches or shards draw the same noise.
    state: u64,
}

impl NoiseSums {
    pub(crate) fn new(
        functions: usize,
        draws: usize,
        seed: u64,
        budget: Budget,
    ) -> Result<Self, LinalgError> {
        budget.allow(
            ((functions + ROWS_AT_ONCE) as u64)
                .saturating_mul(draws as u64)
                .saturating_mul(32),
        )?;
        Ok(Self {
            by_function: budget.zeros(functions, draws)?,
            totals: Array1::zeros(draws),
            state: seed,
        })
    }

    pub(crate) fn has_shape(&self, functions: usize, draws: usize) -> bool {
        self.by_function.dim() == (functions, draws) && self.totals.len() == draws
    }

    /// Adds some rows. `draw` fills in the noise of the row with that number, times the row's weight.
    pub(crate) fn add<F: Real>(
        &mut self,
        features: &Features<F>,
        records: ArrayView2<F>,
        budget: Budget,
        draw: impl Fn(usize, &mut Generator, ArrayViewMut1<f64>) + Sync,
    ) -> Result<(), LinalgError> {
        for (number, chunk) in records.axis_chunks_iter(Axis(0), ROWS_AT_ONCE).enumerate() {
            let state = chunk
                .iter()
                .fold(self.state, |state, &cell| mix(state, value_bits(cell)));
            let mut noise = budget.zeros(chunk.nrows(), self.totals.len())?;
            noise
                .outer_iter_mut()
                .into_par_iter()
                .enumerate()
                .for_each(|(row, out)| {
                    let mut generator = Generator::seed_from_u64(mix(state, row as u64));
                    draw(number * ROWS_AT_ONCE + row, &mut generator, out);
                });
            let values = features.functions(chunk).to_dense(budget)?;
            self.by_function += &product(values.t(), noise.view());
            self.totals += &noise.sum_axis(Axis(0));
            self.state = state;
        }
        Ok(())
    }

    /// Adds the sums of other rows, which must have the same shape.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<(), EstimatorError> {
        if !other.has_shape(self.by_function.nrows(), self.totals.len()) {
            return Err(EstimatorError::OtherBasis);
        }
        self.by_function += &other.by_function;
        self.totals += &other.totals;

        Ok(())
    }
}

/// Normal equations that have been factorised, to be solved for any right side.
pub(crate) struct Response<'a, F> {
    features: Features<'a, F>,
    inverse: Inverse,
    /// The point on which the features are centred.
    centre: Array1<f64>,
    /// 1 over the total weight if there is an intercept, and otherwise 0.
    intercept_share: f64,
}

enum Inverse {
    Cholesky(Cholesky<f64>),
    /// For a matrix that is singular to working precision.
    Eigen(Eigenbasis),
}

impl<'a, F: Real> Response<'a, F> {
    pub(crate) fn new(
        normal: &NormalSystem,
        features: Features<'a, F>,
        lambda: f64,
        intercept_share: f64,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        let inverse = match normal.factorise(lambda, budget) {
            Ok(factor) => Inverse::Cholesky(factor),
            Err(LinalgError::NotPositiveDefinite) => {
                Inverse::Eigen(normal.eigenbasis_at(lambda, budget)?)
            }
            Err(error) => return Err(error.into()),
        };
        Ok(Self {
            features,
            inverse,
            centre: normal.mean_features().to_owned(),
            intercept_share,
        })
    }

    fn solve(&self, right_sides: Array2<f64>) -> Array2<f64> {
        match &self.inverse {
            Inverse::Cholesky(factor) => factor.solve(right_sides),
            Inverse::Eigen(eigen) => {
                let coordinates =
                    product(eigen.vectors.t(), right_sides.view()) / column(&eigen.values);
                product(eigen.vectors.view(), coordinates.view())
            }
        }
    }

    /// The change in the prediction at each record, for a change of 1 in a target of weight 1 there.
    pub(crate) fn leverages(
        &self,
        records: ArrayView2<F>,
        budget: Budget,
    ) -> Result<Array1<f64>, EstimatorError> {
        let centred = self.features.to_dense::<f64>(records, budget)? - &self.centre;
        let solved = self.solve(centred.t().as_standard_layout().into_owned());
        Ok((centred * solved.t()).sum_axis(Axis(1)) + self.intercept_share)
    }

    /// The change in the weights of the features and in the intercept, for each draw of noise.
    /// `pull` is added to the right side of its equations.
    pub(crate) fn to_noise(&self, sums: &NoiseSums, pull: Option<Array2<f64>>) -> Solution {
        let mut right_sides = sums.by_function.clone();
        self.features.whiten(right_sides.view_mut().reversed_axes());
        right_sides -= &(&column(&self.centre) * &sums.totals);
        if let Some(pull) = pull {
            right_sides += &pull;
        }
        let weights = self.solve(right_sides);
        let intercept = &sums.totals * self.intercept_share - self.centre.dot(&weights);
        Solution::new(weights, intercept, Solved::DIRECTLY)
    }
}
