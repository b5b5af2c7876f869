//! The tuned model, and how it is fitted.

use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase, TargetDim};
use linfa::traits::Fit;
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, Exact, Kernel, Real};
use ndarray::{Array, ArrayBase, Data, Ix1, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::choice::Choice;
use super::params::{RidgeTuner, RidgeValidTuner};
use super::stages::tune;
use crate::model::KernelRidge;
use crate::params::KernelRidgeParams;
use crate::training_set::TrainingSet;

/// A ridge model that was fitted with the σ and the λ that tuning chose.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "B::Fitted: Serialize",
    deserialize = "B::Fitted: DeserializeOwned"
))]
pub struct TunedRidge<F: Real, K, B: Basis<F, K> = Exact, I = Ix1> {
    model: KernelRidge<F, K, B, I>,
    choice: Choice,
    /// It is empty unless each target has its own.
    #[serde(default)]
    lambdas: Vec<f64>,
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> TunedRidge<F, K, B, I> {
    /// The model, which was fitted to all the rows.
    pub fn model(&self) -> &KernelRidge<F, K, B, I> {
        &self.model
    }

    /// The model alone, without the record of its tuning.
    pub fn into_model(self) -> KernelRidge<F, K, B, I> {
        self.model
    }

    /// The settings that were chosen, and those that were tried.
    pub fn choice(&self) -> &Choice {
        &self.choice
    }

    /// The λ of each target. They differ only under [`lambda_per_target`](RidgeTuner::lambda_per_target).
    pub fn lambdas(&self) -> Vec<f64> {
        if self.lambdas.is_empty() {
            return vec![self.choice.best.lambda; self.model.intercept().len()];
        }
        self.lambdas.clone()
    }
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> RidgeTuner<F, K, B> {
    /// Tunes without fitting, and returns the chosen parameters with the record of the choice.
    ///
    /// The parameters hold the tuned kernel, and are ready to fit or to bootstrap. `check_ref()` gives
    /// their getters.
    pub fn choose(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
    ) -> Result<(KernelRidgeParams<F, K, B>, Choice), EstimatorError> {
        self.check_ref()?.choose(dataset)
    }
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> RidgeValidTuner<F, K, B> {
    pub(crate) fn choose(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
    ) -> Result<(KernelRidgeParams<F, K, B>, Choice), EstimatorError> {
        let training = TrainingSet::for_kernel(dataset, &self.ridge.kernel)?;
        let (kernel, choice) = tune(self, &training)?;
        let ridge = self.ridge_with(kernel, choice.best.lambda);
        Ok((ridge, choice))
    }
}

impl<F, K, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError> for RidgeValidTuner<F, K, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    B: Basis<F, K>,
    D: Data<Elem = F>,
    T: AsTargets<Elem = F>,
{
    type Object = TunedRidge<F, K, B, T::Ix>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        let (ridge, choice) = self.choose(dataset)?;
        if !self.lambda_per_target() {
            return Ok(TunedRidge {
                model: ridge.fit(dataset)?,
                choice,
                lambdas: Vec::new(),
            });
        }
        let ridge = ridge.check()?;
        let training = TrainingSet::for_kernel(dataset, &ridge.kernel)?;
        let lambdas = ridge.best_lambdas(&training, self.max_rows(), self.seed())?;
        Ok(TunedRidge {
            model: ridge.fit_each_target(&training, &lambdas)?,
            choice,
            lambdas,
        })
    }
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> TryPredict<F, Array<F, I>>
    for TunedRidge<F, K, B, I>
{
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array<F, I>, EstimatorError> {
        self.model.try_predict(records)
    }
}

mercer_core::predicts!([F: Real, K, B: Basis<F, K>, I: TargetDim] TunedRidge<F, K, B, I> => Array<F, I>);

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> Persist for TunedRidge<F, K, B, I>
where
    B::Fitted: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        self.model.check_parts()?;
        self.choice.check()
    }
}
