//! Minimises a classifier's penalised loss by passes over rows that are not held.
//!
//! A pass gives the loss and its gradient. The steps are those of L-BFGS, in variables that make the Hessian of
//! a sample the identity. That Hessian is made anew in each round.
//!
//! Source: Byrd, Chin, Neveitt and Nocedal (2011), "On the use of stochastic Hessian information in
//! optimization methods for machine learning".

use std::cell::Cell;

use mercer_core::Classes;
use mercer_estimator::EstimatorError;
use mercer_estimator::budget::rows_at_once;
use mercer_estimator::lbfgs::{Curvature, Descent, Evaluation, Lbfgs};
use mercer_kernels::{
    Budget, Cholesky, FeatureRows, FeatureUse, Features, FittedBasis, Symmetric, Tiled, unwatched,
};
use mercer_linalg::bordered_square;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, s};
use serde::{Deserialize, Serialize};

use super::margin_loss::{Example, MarginLoss};
use crate::error::AutoError;

/// The most rows whose features are held at a time.
const MOST_ROWS_AT_ONCE: usize = 2048;
/// The first round has this many steps, and each later one twice those of the last, up to the most.
const FIRST_STEPS: usize = 4;
const MOST_STEPS: usize = 64;
const MOST_ROUNDS: usize = 16;
/// This share of the Hessian's diagonal is added to it, so that rounding leaves it positive definite.
const NUDGE: f64 = 1e-9;

/// A function of the basis and a loss, for which a pass is asked.
#[derive(Serialize, Deserialize)]
pub(super) struct Query {
    pub(super) loss: MarginLoss,
    /// A row for each function of the basis and a last for the intercept, and a column for each margin.
    pub(super) coefficients: Array2<f64>,
}

/// The loss of some rows, and its gradient in the coefficients of a [`Query`].
#[derive(Serialize, Deserialize)]
pub(super) struct PassSums {
    loss: f64,
    gradient: Array2<f64>,
}

impl Query {
    /// The sums of no rows.
    pub(super) fn empty_sums(&self) -> PassSums {
        PassSums {
            loss: 0.0,
            gradient: Array2::zeros(self.coefficients.dim()),
        }
    }

    /// Adds some rows to `sums`.
    pub(super) fn add_rows(
        &self,
        sums: &mut PassSums,
        basis: &dyn FittedBasis<f64>,
        records: ArrayView2<f64>,
        examples: &[Example],
        classes: &Classes<String>,
        budget: Budget,
    ) -> Result<(), EstimatorError> {
        let size = basis.size();
        let coefficients = self.coefficients.slice(s![..size, ..]).to_owned();
        let at_once = rows_at_once(MOST_ROWS_AT_ONCE, size, budget)?;
        let chunks = records
            .axis_chunks_iter(Axis(0), at_once)
            .zip(examples.chunks(at_once));
        for (number, (records, examples)) in chunks.enumerate() {
            let rows = FeatureRows::stored(
                Features::new(basis),
                records.view(),
                FeatureUse::Products,
                budget,
            )
            .map_err(|error| error.map_row(|row| number * at_once + row))?;
            let margins = rows.times(&coefficients) + self.coefficients.row(size);
            let terms = self.loss.terms(margins.view(), examples, classes);
            sums.loss += terms.loss;
            sums.gradient
                .slice_mut(s![..size, ..])
                .scaled_add(1.0, &rows.transposed_times(&terms.gradient));
            sums.gradient
                .row_mut(size)
                .scaled_add(1.0, &terms.gradient.sum_axis(Axis(0)));
        }
        Ok(())
    }
}

impl PassSums {
    pub(super) fn merge(&mut self, other: &Self) {
        self.loss += other.loss;
        self.gradient += &other.gradient;
    }
}

/// The problem of minimising a loss plus ½λ|f|², with the sample that stands for its rows.
///
/// Its unknowns are *weights*: a row for each feature and a last for the intercept, and a column for each margin.
pub(super) struct PassProblem<'a> {
    pub(super) features: Features<'a, f64>,
    pub(super) classes: &'a Classes<String>,
    pub(super) lambda: f64,
    pub(super) has_intercept: bool,
    pub(super) sample_records: ArrayView2<'a, f64>,
    /// Their weights are scaled up to those of all the rows.
    pub(super) sample_examples: &'a [Example],
    pub(super) budget: Budget,
}

impl PassProblem<'_> {
    /// The coefficients of the optimum, as a [`Query`] has them. `pass` sums over all the rows.
    pub(super) fn solve(
        &self,
        mut loss: MarginLoss,
        pass: &dyn Fn(Query) -> Result<PassSums, AutoError>,
    ) -> Result<Array2<f64>, AutoError> {
        let mut weights = Array2::zeros((self.features.size() + 1, self.classes.problems().len()));
        let mut objective = self
            .sample_examples
            .iter()
            .map(|example| example.weight)
            .sum::<f64>();
        let mut last_gain = f64::INFINITY;
        let mut all_passes = 0;
        for round in 0..MOST_ROUNDS {
            let factors = self.sample_factors(loss, &weights)?;
            let weights_at = |point: &Array1<f64>| {
                let change = point
                    .to_shape(weights.dim())
                    .expect("it has a variable for each weight")
                    .to_owned();
                by_margin(change, &factors, Cholesky::solve_upper) + &weights
            };
            let passes = Cell::new(0);
            let measure = |point: &Array1<f64>| {
                passes.set(passes.get() + 1);
                let weights = weights_at(point);
                let sums = pass(Query {
                    loss,
                    coefficients: self.coefficients(&weights),
                })?;
                let PassSums {
                    loss: value,
                    gradient,
                } = self.penalised(sums, &weights);
                let gradient = by_margin(gradient, &factors, Cholesky::solve_lower)
                    .into_iter()
                    .collect();
                Ok::<_, AutoError>(value.is_finite().then_some(Evaluation { value, gradient }))
            };
            let descent = Descent {
                measure: &measure,
                project: &|_| {},
                curvature: Curvature::Unit,
                tolerance: loss.tolerance() * objective,
                max_iterations: MOST_STEPS.min(FIRST_STEPS << round),
            };
            let minimum = Lbfgs::default().minimise(&descent, Array1::zeros(weights.len()))?;
            if !minimum.value.is_finite() {
                return Err(EstimatorError::Overflow.into());
            }
            // The tolerance was a share of the last round's objective, which may have been far greater.
            let has_settled =
                passes.get() <= descent.max_iterations && minimum.value > objective / 10.0;
            weights = weights_at(&minimum.point);
            all_passes += passes.get();
            last_gain = 1.0 - minimum.value / objective;
            objective = minimum.value;
            match loss.sharper() {
                Some(sharper) if has_settled || round > 0 => loss = sharper,
                None if has_settled => return Ok(self.coefficients(&weights)),
                _ => {}
            }
        }
        Err(EstimatorError::NotConverged {
            steps: all_passes,
            gap: last_gain,
        }
        .into())
    }

    fn coefficients(&self, weights: &Array2<f64>) -> Array2<f64> {
        let of_features = s![..self.features.size(), ..];
        let mut coefficients = weights.clone();
        coefficients.slice_mut(of_features).assign(
            &self
                .features
                .coefficients(weights.slice(of_features).to_owned()),
        );
        coefficients
    }

    /// The objective and its gradient in the `weights`, from the sums of a pass at them.
    fn penalised(&self, mut sums: PassSums, weights: &Array2<f64>) -> PassSums {
        let size = self.features.size();
        let weights = weights.slice(s![..size, ..]);
        let (mut of_features, mut of_intercept) = sums.gradient.view_mut().split_at(Axis(0), size);
        self.features.whiten(of_features.view_mut().reversed_axes());
        of_features.scaled_add(self.lambda, &weights);
        if !self.has_intercept {
            of_intercept.fill(0.0);
        }
        sums.loss += self.lambda / 2.0 * weights.pow2().sum();
        sums
    }

    /// The Cholesky factor of the sample's Hessian in each margin, or one for all if they are the same.
    fn sample_factors(
        &self,
        loss: MarginLoss,
        weights: &Array2<f64>,
    ) -> Result<Vec<Cholesky<f64>>, EstimatorError> {
        let size = self.features.size();
        let rows = FeatureRows::stored(
            self.features,
            self.sample_records,
            FeatureUse::Rows,
            self.budget,
        )?;
        let margins = rows.times(&weights.slice(s![..size, ..]).to_owned()) + weights.row(size);
        let curvature = loss
            .terms(margins.view(), self.sample_examples, self.classes)
            .curvature;
        self.budget
            .allow((curvature.ncols() as u64 + 4) * Symmetric::<f64>::bytes(size + 1))?;
        curvature
            .columns()
            .into_iter()
            .map(|curvature| self.factor(&rows, curvature))
            .collect()
    }

    fn factor(
        &self,
        rows: &FeatureRows<f64>,
        curvature: ArrayView1<f64>,
    ) -> Result<Cholesky<f64>, EstimatorError> {
        let size = self.features.size();
        let curved: Vec<_> = (0..curvature.len())
            .filter(|&row| curvature[row] > 0.0)
            .collect();
        let mut hessian = Array2::zeros((size + 1, size + 1));
        for chunk in curved.chunks(rows_at_once(MOST_ROWS_AT_ONCE, size, self.budget)?) {
            hessian += &bordered_square(
                rows.select(chunk)?.view(),
                curvature.select(Axis(0), chunk).view(),
            );
        }
        if !self.has_intercept {
            hessian.row_mut(size).fill(0.0);
            hessian.column_mut(size).fill(0.0);
        }

        let tiles = Tiled::new(size + 1, size + 1, |rows, columns, mut out| {
            out.assign(&hessian.slice(s![rows, columns]))
        });
        let mut matrix = tiles.to_symmetric(self.budget)?;
        // Without a penalty, a feature that is 0 on the whole sample would have no curvature.
        let floor = self
            .lambda
            .max(NUDGE * NUDGE * hessian.diag().sum())
            .max(f64::MIN_POSITIVE);
        matrix.add_diagonal(|k| NUDGE * hessian[[k, k]] + floor);
        Ok(matrix.cholesky(&unwatched)?)
    }
}

/// Applies a triangular `solve` to each column, with that margin's factor.
fn by_margin(
    mut matrix: Array2<f64>,
    factors: &[Cholesky<f64>],
    solve: fn(&Cholesky<f64>, ArrayViewMut2<f64>),
) -> Array2<f64> {
    for (column, factor) in matrix
        .axis_chunks_iter_mut(Axis(1), 1)
        .zip(factors.iter().cycle())
    {
        solve(factor, column);
    }
    matrix
}
