//! What learning gives.

use mercer_core::{CoreError, Persist};
use mercer_kernels::parametric::{Parameter, parameters_of};
use mercer_kernels::{Kernel, Real};
use ndarray::{Array1, ArrayView1};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::params::KernelLearningParams;

/// A kernel whose parameters were fitted to a dataset, with the penalty λ that goes with it.
///
/// The kernel has the type that was given, so any estimator can use it. As a Gaussian process, a target
/// has the covariance a² (K + λ/w), where a is its amplitude and w are the weights of the rows.
///
/// Source: Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*, chapter 5.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LearnedKernel<K> {
    pub(crate) kernel: K,
    pub(crate) lambda: f64,
    pub(crate) amplitudes: Array1<f64>,
}

impl<K> LearnedKernel<K> {
    /// The default parameters for learning those of `kernel`.
    pub fn params<F: Real>(kernel: K) -> KernelLearningParams<F, K> {
        KernelLearningParams::new(kernel)
    }

    /// The kernel at the learned parameters.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The kernel alone, at the learned parameters.
    pub fn into_kernel(self) -> K {
        self.kernel
    }

    /// The penalty λ of a ridge on this kernel. It is the variance of the noise over a².
    pub fn lambda(&self) -> f64 {
        self.lambda
    }

    /// The amplitude a of each target, in that target's units.
    pub fn amplitudes(&self) -> ArrayView1<'_, f64> {
        self.amplitudes.view()
    }

    /// The kernel's parameters, with their names and their learned values.
    pub fn parameters(&self) -> Vec<Parameter>
    where
        K: Kernel<f64>,
    {
        parameters_of(&self.kernel)
    }
}

impl<K: Kernel<f64> + Serialize + DeserializeOwned> Persist for LearnedKernel<K> {
    fn validate(&self) -> Result<(), CoreError> {
        let is_sound = self.kernel.check().is_ok()
            && (0.0..f64::INFINITY).contains(&self.lambda)
            && self
                .amplitudes
                .iter()
                .all(|&amplitude| amplitude > 0.0 && amplitude.is_finite());
        if !is_sound {
            return Err(CoreError::Damaged("a learned parameter is out of range"));
        }
        Ok(())
    }
}
