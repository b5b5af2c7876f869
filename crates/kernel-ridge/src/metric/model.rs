//! The learned metric, as a map of the rows.

use mercer_core::dataset::{check_outputs, check_records};
use mercer_core::{CoreError, Persist, TryTransform};
use mercer_estimator::EstimatorError;
use mercer_kernels::Real;
use mercer_linalg::simd;
use ndarray::{Array1, Array2, ArrayBase, ArrayView1, ArrayView2, Data, Ix2};
use serde::{Deserialize, Serialize};

use super::params::LearnedMetricParams;
use super::squash::{ColumnMap, map_columns};
use crate::tuner::params::RidgeTuner;

/// A map of the rows that stretches the directions in which the target varies. It is a linfa
/// `Transformer`, and can go before any kernel model.
///
/// Each column is centred and, if it is skewed and that helps, squashed. Then each row is multiplied
/// by a matrix, which is learned by the gradient of a ridge's leave-one-out error: first a length
/// scale for each column, and then a full matrix from those.
///
/// See Sundararajan and Keerthi (2001), "Predictive approaches for choosing hyperparameters in
/// Gaussian processes".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LearnedMetric {
    pub(super) columns: Vec<ColumnMap>,
    pub(super) matrix: Array2<f64>,
    pub(super) importances: Array1<f64>,
    #[serde(deserialize_with = "crate::squared_error::deserialize_list")]
    pub(super) errors: Vec<f64>,
    /// The roots of the errors, unless the metric was saved without them.
    #[serde(default)]
    pub(super) rmse: Option<Vec<f64>>,
}

impl LearnedMetric {
    /// The default parameters for learning with the kernel of the ridge that `tuner` tunes. Each
    /// map is judged on that ridge's own basis.
    ///
    /// Here the tuner's `max_rows` is 5,000 by default.
    pub fn params<F, K, B>(tuner: RidgeTuner<F, K, B>) -> LearnedMetricParams<F, K, B> {
        LearnedMetricParams::new(tuner)
    }

    /// The matrix by which each row is multiplied. It keeps the total variance of the columns.
    pub fn matrix(&self) -> ArrayView2<'_, f64> {
        self.matrix.view()
    }

    /// Each column's share of the fit's mean squared slope, per standard deviation. All are 0 if
    /// the fit is constant.
    pub fn importances(&self) -> ArrayView1<'_, f64> {
        self.importances.view()
    }

    /// The mean squared held-out error before the first round and after each round.
    ///
    /// The map is that of the least error, so that error is a little optimistic. If the rounds
    /// gained no more than chance would, only the first error is given.
    pub fn errors(&self) -> &[f64] {
        &self.errors
    }

    /// The root of each of the [`errors`](Self::errors). For targets beyond about 1e±154 their squares
    /// are 0 or infinite, and these are still right.
    pub fn rmse(&self) -> Vec<f64> {
        match &self.rmse {
            Some(roots) => roots.clone(),
            None => self.errors.iter().map(|error| error.sqrt()).collect(),
        }
    }

    /// Refuses a map whose parts do not fit together. That costs less than mapping one row.
    fn check_map(&self) -> Result<(), CoreError> {
        let width = self.columns.len();
        if self.matrix.dim() != (width, width) || check_records(self.matrix.view(), None).is_err() {
            return Err(CoreError::Damaged("its matrix does not match its columns"));
        }
        if !self.columns.iter().all(ColumnMap::is_valid) {
            return Err(CoreError::Damaged("the map of a column is out of range"));
        }
        Ok(())
    }
}

/// Multiplies each row by `matrix`. A row's result does not depend on the rows around it.
pub(super) fn multiply_rows<F: Real>(rows: &Array2<f64>, matrix: &Array2<f64>) -> Array2<F> {
    simd::product_by_rows(rows.view(), matrix.view()).mapv(F::cast)
}

impl<F: Real> TryTransform<F> for LearnedMetric {
    type Error = EstimatorError;

    fn try_transform(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array2<F>, EstimatorError> {
        self.check_map()?;
        check_records(records.view(), Some(self.columns.len()))?;
        let mapped = multiply_rows(&map_columns(&self.columns, records.view()), &self.matrix);
        check_outputs(mapped.view())?;
        Ok(mapped)
    }
}

mercer_core::transforms!([F: Real] LearnedMetric);

impl Persist for LearnedMetric {
    fn validate(&self) -> Result<(), CoreError> {
        self.check_map()?;
        let has_importances = self.importances.len() == self.columns.len()
            && self.importances.iter().all(|share| share.is_finite());
        let roots = self.rmse();
        let has_errors = !self.errors.is_empty()
            && roots.len() == self.errors.len()
            && self.errors.iter().chain(&roots).all(|&error| error >= 0.0);
        if !has_importances || !has_errors {
            return Err(CoreError::Damaged("its record of learning is out of range"));
        }
        Ok(())
    }
}
