//! How sure the first member is of each prediction, as the Gaussian process that it is.

use std::sync::{Arc, OnceLock};

use linfa::Dataset;
use linfa::traits::Fit;
use mercer_core::CoreError;
use mercer_estimator::EstimatorError;
use mercer_gaussian_process::{GaussianProcess, Quantity};
use mercer_kernels::AnyKernel;
use ndarray::{Array1, ArrayView2};
use serde::{Deserialize, Serialize};

use super::model::StackRegressor;

type Process = GaussianProcess<f64, AnyKernel>;

/// What the process needs besides the kernel and the sites that the model holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Posterior {
    lambda: f64,
    site_weights: Array1<f32>,
    #[serde(skip)]
    process: OnceLock<Arc<Process>>,
}

impl Posterior {
    pub(super) fn new(lambda: f64, site_weights: &Array1<f64>) -> Self {
        Self {
            lambda,
            site_weights: site_weights.mapv(|weight| weight as f32),
            process: OnceLock::new(),
        }
    }

    /// The standard deviation of a new observation at each record, for an amplitude of 1.
    pub(crate) fn deviations(
        &self,
        model: &StackRegressor,
        records: ArrayView2<f64>,
    ) -> Result<Array1<f64>, EstimatorError> {
        let clamped = model.members.clamped(records)?;
        let process = match self.process.get() {
            Some(process) => process,
            None => {
                // Not computed inside `get_or_init`: the work is parallel, and a stolen task could come back here.
                let fresh = Arc::new(self.condition(model)?);
                self.process.get_or_init(|| fresh)
            }
        };
        process.standard_deviation(&clamped, Quantity::Observation)
    }

    fn condition(&self, model: &StackRegressor) -> Result<Process, EstimatorError> {
        let sites = model.members.points.mapv(f64::from);
        if sites.nrows() != self.site_weights.len() {
            return Err(CoreError::Damaged("its weights do not match its rows").into());
        }
        // The variance does not depend on the targets.
        let data = Dataset::new(sites, Array1::zeros(self.site_weights.len()))
            .with_weights(self.site_weights.clone());
        let kernel = model.members.pairs[0][0].kernel.clone();
        GaussianProcess::params(kernel)
            .noise(self.lambda)
            .intercept(false)
            .fit(&data)
    }
}
