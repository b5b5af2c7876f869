//! The fitted Gaussian process: its parts, its mean and its checks.

use std::fmt;
use std::sync::{Arc, OnceLock};

use linfa::dataset::TargetDim;
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_estimator::{EstimatorError, validate_function};
use mercer_kernel_ridge::KernelRidge;
use mercer_kernels::{Basis, Budget, Exact, FittedBasis, Kernel, Real, points};
use ndarray::{Array, ArrayBase, ArrayView2, Data, Ix1, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{is_positive_and_finite, require_sound};
use crate::params::GaussianProcessParams;
use crate::posterior::{Factor, Posterior, Reference};
use crate::projection::Projector;

/// A fitted Gaussian process regression. `predict` gives its posterior mean.
///
/// `I` is the dimension of the targets, which is `Ix1` for one target and `Ix2` for several.
/// Several targets are independent of each other.
///
/// The model can be saved if its kernel can. Its Cholesky factor is not saved, but computed when a
/// loaded model is first asked for its uncertainty. The mean does not need it.
///
/// See Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*.
#[derive(Serialize, Deserialize)]
#[serde(bound(
    serialize = "K: Serialize, B::Fitted: Serialize",
    deserialize = "K: DeserializeOwned, B::Fitted: DeserializeOwned"
))]
pub struct GaussianProcess<F: Real, K, B: Basis<F, K> = Exact, I = Ix1> {
    pub(crate) mean: KernelRidge<F, K, B, I>,
    /// A closer estimate of the exact posterior mean, on landmarks, where `mean` is on features that
    /// only approximate the kernel on average. How far the two differ counts in the variance.
    #[serde(default = "Option::default")]
    pub(crate) reference: Option<Reference<F, K>>,
    pub(crate) kernel: K,
    pub(crate) noise: f64,
    pub(crate) amplitudes: Vec<f64>,
    pub(crate) log_likelihoods: Vec<f64>,
    pub(crate) posterior: Arc<Posterior<F, K>>,
    /// It is set only in a model that was fitted, or that has passed its checks.
    #[serde(skip)]
    pub(crate) factor: OnceLock<Arc<Factor<F>>>,
    #[serde(skip)]
    pub(crate) budget: Budget,
}

impl<F: Real, K: Kernel<F> + Clone> GaussianProcess<F, K> {
    /// The default parameters for a process whose covariance is `kernel`.
    pub fn params(kernel: K) -> GaussianProcessParams<F, K> {
        GaussianProcessParams::new(kernel)
    }
}

impl<F: Real, K: Kernel<F>, B: Basis<F, K>, I: TargetDim> GaussianProcess<F, K, B, I> {
    /// The posterior mean as a ridge regression, with its basis, coefficients and intercept.
    pub fn ridge(&self) -> &KernelRidge<F, K, B, I> {
        &self.mean
    }

    /// The kernel. With an intercept, the origin of a linear kernel may have moved to the mean of
    /// the rows, which changes nothing but the rounding.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The variance of the noise in a row of weight 1, for an amplitude of 1.
    pub fn noise(&self) -> f64 {
        self.noise
    }

    /// The amplitude of each target, which is the unit of the kernel and the noise.
    pub fn amplitudes(&self) -> &[f64] {
        &self.amplitudes
    }

    /// The logarithm of the density of the training targets under the prior, summed over the
    /// targets. A value below the range of `f64` is given as [`f64::MIN`].
    ///
    /// With an intercept it is the restricted likelihood, in which the constant is integrated out.
    /// That can be compared only among models with an intercept. On a basis that approximates the
    /// kernel, it is the likelihood of that approximation.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.log_likelihoods.iter().sum::<f64>().max(f64::MIN)
    }

    /// The [log marginal likelihood](Self::log_marginal_likelihood) of each target.
    pub fn log_marginal_likelihoods(&self) -> &[f64] {
        &self.log_likelihoods
    }

    /// Sets the most memory that a variance, a covariance or samples may take. A fitted model has
    /// the budget of its fit, and a loaded one has the default.
    pub fn with_memory(mut self, budget: Budget) -> Self {
        self.budget = budget;
        self
    }

    /// What gives the covariance at `records`, once those and the model have been checked.
    pub(crate) fn projector(
        &self,
        records: ArrayView2<F>,
    ) -> Result<Projector<'_, F, K>, EstimatorError> {
        let factor = self.factor()?;
        let basis = self.mean.basis();
        basis.check_points(records)?;
        points::check_for(&self.kernel, records, None)?;
        Ok(Projector {
            kernel: &self.kernel,
            basis,
            posterior: &self.posterior,
            factor,
            budget: self.budget,
        })
    }

    pub(crate) fn factor(&self) -> Result<&Factor<F>, EstimatorError> {
        if let Some(factor) = self.factor.get() {
            return Ok(factor);
        }
        self.check_parts()?;
        // Not computed inside `get_or_init`: the work is parallel, and a stolen task could come
        // back here.
        let fresh = self.posterior.factorise(&self.kernel, self.budget)?;
        Ok(self.factor.get_or_init(|| Arc::new(fresh)))
    }

    fn check_parts(&self) -> Result<(), CoreError> {
        self.mean.check_parts()?;
        let basis = self.mean.basis();
        require_sound(
            self.kernel.check().is_ok() && basis.check_values().is_ok(),
            "its kernel or its basis is not valid",
        )?;

        let targets = self.mean.intercept().len();
        require_sound(
            self.amplitudes.len() == targets && self.log_likelihoods.len() == targets,
            "its amplitudes or likelihoods do not match its targets",
        )?;
        let is_in_range = (0.0..f64::INFINITY).contains(&self.noise)
            && self.amplitudes.iter().copied().all(is_positive_and_finite)
            && self.log_likelihoods.iter().all(|value| value.is_finite());
        require_sound(
            is_in_range,
            "its noise, an amplitude or a likelihood is out of range",
        )?;
        if let Some(reference) = &self.reference {
            validate_function(reference, targets)?;
            require_sound(
                reference.basis.columns() == basis.columns(),
                "its landmarks are not valid",
            )?;
        }
        self.posterior.check(&self.kernel, basis)
    }
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> Persist for GaussianProcess<F, K, B, I>
where
    K: Kernel<F> + Serialize + DeserializeOwned,
    B::Fitted: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        self.check_parts()
    }
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> TryPredict<F, Array<F, I>>
    for GaussianProcess<F, K, B, I>
{
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array<F, I>, EstimatorError> {
        self.mean.try_predict(records)
    }
}

mercer_core::predicts!([F: Real, K, B: Basis<F, K>, I: TargetDim] GaussianProcess<F, K, B, I> => Array<F, I>);

// These are written out because a derive would ask more of the kernel, which may be a closure.

impl<F: Real, K: Clone, B: Basis<F, K>, I> Clone for GaussianProcess<F, K, B, I> {
    fn clone(&self) -> Self {
        Self {
            mean: self.mean.clone(),
            reference: self.reference.clone(),
            kernel: self.kernel.clone(),
            noise: self.noise,
            amplitudes: self.amplitudes.clone(),
            log_likelihoods: self.log_likelihoods.clone(),
            posterior: Arc::clone(&self.posterior),
            factor: self.factor.clone(),
            budget: self.budget,
        }
    }
}

impl<F: Real, K, B: Basis<F, K>, I> fmt::Debug for GaussianProcess<F, K, B, I> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("GaussianProcess")
            .field("mean", &self.mean)
            .field("noise", &self.noise)
            .field("amplitudes", &self.amplitudes)
            .finish_non_exhaustive()
    }
}
