//! The design matrix Z of a problem, which is held if it fits and otherwise read a chunk at a time.

use mercer_estimator::EstimatorError;
use mercer_estimator::budget::{matrix_bytes, rows_at_once};
use mercer_kernels::{Budget, KernelError, points};
use mercer_linalg::{bordered_square, inner_products, product};
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use crate::dual::Dual;

const MOST_ROWS_AT_ONCE: usize = 8192;
/// The features are centred on the mean of so many cases.
const ROWS_FOR_CENTRE: usize = 256;

/// Gives the features of some cases, with a row for each.
pub(crate) type SelectFeatures<'a> = &'a dyn Fn(&[usize]) -> Result<Array2<f64>, KernelError>;

/// A row for each case: its features less a centre, and then the intercept's column, which is all 1
/// if there is an intercept and all 0 if there is none.
pub(super) struct Design<'a> {
    select: SelectFeatures<'a>,
    all_cases: Vec<usize>,
    rows_at_once: usize,
    has_intercept: bool,
    /// Subtracted from the features, so that they are not nearly parallel to the intercept's column.
    pub(super) centre: Array1<f64>,
    /// The mean squared length of the centred features.
    pub(super) spread: f64,
    /// The centred features of every case.
    held: Option<Array2<f64>>,
}

impl<'a> Design<'a> {
    pub(super) fn new(
        dual: &Dual,
        select: SelectFeatures<'a>,
        features: usize,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        let all_cases = dual.cases();
        let rows_at_once = rows_at_once(MOST_ROWS_AT_ONCE, 2 * (features + 1), budget)?;
        let sample = select(&points::sample(
            all_cases.len(),
            ROWS_FOR_CENTRE.min(rows_at_once),
            0,
        ))?;
        let mut centre = Array1::zeros(features);
        if dual.has_intercept {
            centre = points::mean(sample.view());
        }
        let mut design = Self {
            spread: (&sample - &centre).pow2().sum() / sample.nrows() as f64,
            select,
            all_cases,
            rows_at_once,
            has_intercept: dual.has_intercept,
            centre,
            held: None,
        };
        // The solver's caller may hold half of the budget.
        if budget
            .allow(matrix_bytes::<f64>(4 * design.all_cases.len(), features))
            .is_ok()
        {
            design.held = Some(design.rows(&design.all_cases)?);
        }
        Ok(design)
    }

    /// The number of features, which is also the index of the intercept's column.
    pub(super) fn features(&self) -> usize {
        self.centre.len()
    }

    /// The product of Z with a value for each column.
    pub(super) fn times(&self, by_column: &Array1<f64>) -> Result<Array1<f64>, EstimatorError> {
        let weights = by_column.slice(s![..self.features()]).insert_axis(Axis(1));
        let mut values = Vec::with_capacity(self.all_cases.len());
        if let Some(held) = &self.held {
            (values, _) = product(held.view(), weights).into_raw_vec_and_offset();
        } else {
            for cases in self.all_cases.chunks(self.rows_at_once) {
                values.extend(product(self.rows(cases)?.view(), weights));
            }
        }
        let intercept = if self.has_intercept {
            by_column[self.features()]
        } else {
            0.0
        };
        Ok(Array1::from(values) + intercept)
    }

    /// The sum of some rows of Z, each times its amount.
    pub(super) fn combination(
        &self,
        cases: &[usize],
        amounts: &[f64],
    ) -> Result<Array1<f64>, EstimatorError> {
        let mut sum = Array1::zeros(self.features() + 1);
        let mut of_features = sum.slice_mut(s![..self.features()]);
        for (cases, amounts) in cases
            .chunks(self.rows_at_once)
            .zip(amounts.chunks(self.rows_at_once))
        {
            let amounts = ArrayView1::from(amounts).insert_axis(Axis(1));
            of_features += &inner_products(amounts, self.rows(cases)?.view()).row(0);
        }
        if self.has_intercept {
            sum[self.features()] = amounts.iter().sum();
        }
        Ok(sum)
    }

    /// The sum of zzᵀ over some rows z of Z, each times its weight.
    pub(super) fn weighted_square(
        &self,
        cases: &[usize],
        weights: &[f64],
    ) -> Result<Array2<f64>, EstimatorError> {
        let order = self.features() + 1;
        let mut square = Array2::zeros((order, order));
        for (cases, weights) in cases
            .chunks(self.rows_at_once)
            .zip(weights.chunks(self.rows_at_once))
        {
            square += &bordered_square(self.rows(cases)?.view(), weights.into());
        }
        if !self.has_intercept {
            square.row_mut(self.features()).fill(0.0);
            square.column_mut(self.features()).fill(0.0);
        }
        Ok(square)
    }

    fn rows(&self, cases: &[usize]) -> Result<Array2<f64>, EstimatorError> {
        Ok(match &self.held {
            Some(held) => points::select(held.view(), cases),
            None => (self.select)(cases)? - &self.centre,
        })
    }
}
