//! The fitted quantile regression, and how it is fitted.

use linfa::DatasetBase;
use linfa::dataset::AsSingleTargets;
use linfa::traits::Fit;
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_estimator::{
    EstimatorError, Intercept, TrainingRows, check_for_kernel, check_outputs_count,
    validate_function,
};
use mercer_kernels::{Basis, Combination, Exact, Kernel, Real};
use ndarray::{Array1, Array2, ArrayBase, Axis, Data, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::params::{KernelQuantileParams, KernelQuantileValidParams, check_quantiles};
use crate::tube::{Tube, TubeRegression};

/// A fitted quantile regression, which minimises ½|f|² + C Σᵢ wᵢ ℓᵢ for the pinball loss ℓ of each quantile.
///
/// `predict` gives the quantile that is nearest the median, and [`predict_quantiles`](Self::predict_quantiles) all.
///
/// Source: Takeuchi, Le, Sears and Smola (2006), "Nonparametric quantile estimation".
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "B::Fitted: Serialize",
    deserialize = "B::Fitted: DeserializeOwned"
))]
pub struct KernelQuantile<F: Real, K, B: Basis<F, K> = Exact> {
    quantiles: Vec<f64>,
    function: Combination<F, B::Fitted>,
}

impl<F: Real, K: Kernel<F> + Clone> KernelQuantile<F, K> {
    /// The default parameters for a fit with `kernel`.
    pub fn params(kernel: K) -> KernelQuantileParams<F, K> {
        KernelQuantileParams::new(kernel)
    }
}

impl<F: Real, K, B: Basis<F, K>> KernelQuantile<F, K, B> {
    /// The quantiles that were fitted, rising.
    pub fn quantiles(&self) -> &[f64] {
        &self.quantiles
    }

    /// The fitted functions, with an output for each quantile. These may cross.
    pub fn function(&self) -> &Combination<F, B::Fitted> {
        &self.function
    }

    /// A column for each quantile. Each row is sorted, so the quantiles never cross.
    ///
    /// Sorting can only bring them nearer to the true ones: see Chernozhukov, Fernández-Val and Galichon (2010),
    /// "Quantile and probability curves without crossing".
    pub fn predict_quantiles(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array2<F>, EstimatorError> {
        check_outputs_count(&self.function, self.quantiles.len())?;
        let mut values = self.function.evaluate(records.view())?;
        for row in values.rows_mut() {
            row.into_slice()
                .expect("standard layout")
                .sort_by(|a, b| a.widen().total_cmp(&b.widen()));
        }
        Ok(values)
    }
}

impl<F, K, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError> for KernelQuantileValidParams<F, K, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    B: Basis<F, K>,
    D: Data<Elem = F>,
    T: AsSingleTargets<Elem = F>,
{
    type Object = KernelQuantile<F, K, B>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        let (rows, targets) = TrainingRows::regression(dataset, check_for_kernel(self.kernel()))?;
        let tube_of = |quantile: &f64| Tube {
            epsilon: 0.0,
            cost_above: self.c() * quantile,
            cost_below: self.c() * (1.0 - quantile),
        };
        let tubes: Vec<_> = self.quantiles().iter().map(tube_of).collect();
        let regression = TubeRegression {
            tubes: &tubes,
            intercept: Intercept::free_if(self.intercept()),
            tolerance: self.tolerance(),
            options: self.options(),
        };
        let (function, _) = regression.fit(self.kernel(), self.basis(), rows, targets.column(0))?;
        Ok(KernelQuantile {
            quantiles: self.quantiles().to_vec(),
            function,
        })
    }
}

impl<F: Real, K, B: Basis<F, K>> TryPredict<F, Array1<F>> for KernelQuantile<F, K, B> {
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array1<F>, EstimatorError> {
        let values = self.predict_quantiles(records)?;
        let from_median = |&column: &usize| (self.quantiles[column] - 0.5).abs();
        let middle = (0..values.ncols())
            .min_by(|a, b| from_median(a).total_cmp(&from_median(b)))
            .unwrap_or(0);
        Ok(values.index_axis(Axis(1), middle).to_owned())
    }
}

mercer_core::predicts!([F: Real, K, B: Basis<F, K>] KernelQuantile<F, K, B> => Array1<F>);

impl<F: Real, K, B: Basis<F, K>> Persist for KernelQuantile<F, K, B>
where
    Self: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        check_quantiles(&self.quantiles)
            .map_err(|_| CoreError::Damaged("its quantiles are out of range"))?;
        validate_function(&self.function, self.quantiles.len())
    }
}
