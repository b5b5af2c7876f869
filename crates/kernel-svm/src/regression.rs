//! Support vector regression.

use crate::tube::{Tube, TubeRegression};
use linfa::dataset::{AsSingleTargets, DatasetBase};
use linfa::traits::Fit;
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_estimator::{
    EstimatorError, Intercept, TrainingRows, check_for_kernel, check_outputs_count,
    validate_function,
};
use mercer_kernels::{Basis, Combination, Exact, Kernel, Real};
use ndarray::{Array1, ArrayBase, Axis, Data, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::params::{KernelSvrParams, KernelSvrValidParams};

/// A fitted support vector regression.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "B::Fitted: Serialize",
    deserialize = "B::Fitted: DeserializeOwned"
))]
pub struct KernelSvr<F: Real, K, B: Basis<F, K> = Exact> {
    function: Combination<F, B::Fitted>,
    support: Vec<usize>,
}

impl<F: Real, K: Kernel<F> + Clone> KernelSvr<F, K> {
    /// The default parameters for a fit with `kernel`.
    pub fn params(kernel: K) -> KernelSvrParams<F, K> {
        KernelSvrParams::new(kernel)
    }
}

impl<F: Real, K, B: Basis<F, K>> KernelSvr<F, K, B> {
    /// The rows of the training data that are support vectors, rising. Of equal records, the first
    /// stands for all. On the exact basis the model holds these rows and no others.
    pub fn support(&self) -> &[usize] {
        &self.support
    }

    /// The fitted function: its basis, its coefficients and its intercept.
    pub fn function(&self) -> &Combination<F, B::Fitted> {
        &self.function
    }
}

impl<F, K, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError> for KernelSvrValidParams<F, K, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    B: Basis<F, K>,
    D: Data<Elem = F>,
    T: AsSingleTargets<Elem = F>,
{
    type Object = KernelSvr<F, K, B>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        let (rows, targets) = TrainingRows::regression(dataset, check_for_kernel(self.kernel()))?;
        let regression = TubeRegression {
            tubes: &[Tube {
                epsilon: self.epsilon(),
                cost_above: self.c(),
                cost_below: self.c(),
            }],
            intercept: Intercept::free_if(self.intercept()),
            tolerance: self.tolerance(),
            options: self.options(),
        };
        let (function, support) =
            regression.fit(self.kernel(), self.basis(), rows, targets.column(0))?;
        Ok(KernelSvr { function, support })
    }
}

impl<F: Real, K, B: Basis<F, K>> TryPredict<F, Array1<F>> for KernelSvr<F, K, B> {
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array1<F>, EstimatorError> {
        check_outputs_count(&self.function, 1)?;
        let predictions = self.function.evaluate(records.view())?;
        Ok(predictions.remove_axis(Axis(1)))
    }
}

mercer_core::predicts!([F: Real, K, B: Basis<F, K>] KernelSvr<F, K, B> => Array1<F>);

impl<F: Real, K, B: Basis<F, K>> Persist for KernelSvr<F, K, B>
where
    Self: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        validate_function(&self.function, 1)
    }
}
