//! Any estimator at fixed settings, behind one type that can be searched and bootstrapped.

use linfa::Dataset;
use linfa::traits::Fit;
use mercer_core::{ClassWeights, CoreError, Observer};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernel_logistic::KernelLogistic;
use mercer_kernel_neighbors::{KernelNeighbors, KernelNeighborsRegressor};
use mercer_kernel_perceptron::KernelPerceptron;
use mercer_kernel_ridge::{KernelRidge, KernelRidgeParams};
use mercer_kernel_svm::KernelQuantile;
use mercer_kernel_svm::{KernelSvm, KernelSvr};
use mercer_kernels::{AnyKernel, Budget};
use mercer_random_features::AnyBasis;
use ndarray::{Array1, Array2, Ix1};

use crate::basis::BasisChoice;
use crate::job::Job;
use crate::model::any::{AnyClassifier, AnyRegressor};
use crate::settings::{Hyperparameters, Settings};

/// What all the fits of one job share, whatever their settings.
#[derive(Debug, Clone)]
pub(crate) struct Common {
    /// Never `auto`.
    pub(crate) basis: BasisChoice,
    pub(crate) class_weights: ClassWeights<String>,
    pub(crate) options: Options,
    intercept: bool,
    seed: u64,
}

impl Common {
    pub(crate) fn new(job: &Job, basis: BasisChoice, options: &Options) -> Self {
        Self {
            basis,
            class_weights: job.class_weights.clone(),
            options: options.clone(),
            intercept: !job.no_intercept,
            seed: job.seed,
        }
    }

    /// For fits whose progress would be mistaken for that of the model itself.
    pub(crate) fn quiet(&self) -> Self {
        let mut quiet = self.clone();
        quiet.options.observer = Observer::default();
        quiet
    }

    /// For fits that run side by side: each has its part of the budget, and reports nothing.
    pub(crate) fn side_by_side(&self) -> Self {
        let mut shared = self.quiet();
        shared.options.budget =
            Budget::bytes(self.options.budget.limit() / rayon::current_num_threads() as u64);

        shared
    }

    pub(crate) fn learner(&self, settings: Settings) -> Learner {
        Learner {
            settings,
            common: self.clone(),
        }
    }

    pub(crate) fn ridge(
        &self,
        kernel: &AnyKernel,
        lambda: f64,
    ) -> KernelRidgeParams<f64, AnyKernel, AnyBasis> {
        KernelRidge::params(kernel.clone())
            .basis(self.basis.basis(self.seed))
            .lambda(lambda)
            .intercept(self.intercept)
            .memory(self.options.budget)
            .observer(self.options.observer.clone())
    }
}

/// An estimator of any family but ridge regression, whose replicates have a form of their own.
#[derive(Debug, Clone)]
pub(crate) struct Learner {
    settings: Settings,
    common: Common,
}

/// The parameters of a kernel estimator, with the kernel and all that is common.
macro_rules! params {
    ($estimator:ident, $learner:ident) => {
        $estimator::params($learner.settings.kernel.clone())
            .basis($learner.common.basis.basis($learner.common.seed))
            .intercept($learner.common.intercept)
            .memory($learner.common.options.budget)
            .observer($learner.common.options.observer.clone())
    };
}

impl Fit<Array2<f64>, Array1<f64>, EstimatorError> for Learner {
    type Object = AnyRegressor;

    fn fit(&self, data: &Dataset<f64, f64, Ix1>) -> Result<AnyRegressor, EstimatorError> {
        match self.settings.hyperparameters {
            Hyperparameters::Svr { c, epsilon } => {
                let params = params!(KernelSvr, self).c(c).epsilon(epsilon);
                params.fit(data).map(AnyRegressor::Svr)
            }
            Hyperparameters::Quantile { c, quantile } => {
                let params = params!(KernelQuantile, self).c(c).quantile(quantile);
                params.fit(data).map(AnyRegressor::Quantile)
            }
            Hyperparameters::Knn { neighbors } => {
                let params = KernelNeighborsRegressor::params(self.settings.kernel.clone())
                    .neighbors(neighbors);
                params.fit(data).map(AnyRegressor::Knn)
            }
            _ => Err(CoreError::Unsuited("this `model` cannot do that `task`").into()),
        }
    }
}

impl Fit<Array2<f64>, Array1<String>, EstimatorError> for Learner {
    type Object = AnyClassifier;

    fn fit(&self, data: &Dataset<f64, String, Ix1>) -> Result<AnyClassifier, EstimatorError> {
        let class_weights = self.common.class_weights.clone();
        match self.settings.hyperparameters {
            Hyperparameters::Ridge { lambda } => {
                let params = self
                    .common
                    .ridge(&self.settings.kernel, lambda)
                    .classifier();
                params
                    .class_weights(class_weights)
                    .fit(data)
                    .map(AnyClassifier::Ridge)
            }
            Hyperparameters::Perceptron { epochs } => {
                let params = params!(KernelPerceptron, self)
                    .epochs(epochs)
                    .seed(self.common.seed);
                let perceptron = params.class_weights(class_weights).fit(data)?;
                Ok(AnyClassifier::Perceptron(Box::new(perceptron)))
            }
            Hyperparameters::Logistic { lambda } => {
                let params = params!(KernelLogistic, self).lambda(lambda);
                params
                    .class_weights(class_weights)
                    .fit(data)
                    .map(AnyClassifier::Logistic)
            }
            Hyperparameters::Svm { c } => {
                let params = params!(KernelSvm, self).c(c);
                params
                    .class_weights(class_weights)
                    .fit(data)
                    .map(AnyClassifier::Svm)
            }
            Hyperparameters::Knn { neighbors } => {
                let params =
                    KernelNeighbors::params(self.settings.kernel.clone()).neighbors(neighbors);
                params
                    .class_weights(class_weights)
                    .fit(data)
                    .map(AnyClassifier::Knn)
            }
            Hyperparameters::Svr { .. }
            | Hyperparameters::Quantile { .. }
            | Hyperparameters::Gp { .. } => {
                Err(CoreError::Unsuited("this `model` cannot do that `task`").into())
            }
        }
    }
}
