//! A model's settings, once nothing is left to tune.

use mercer_kernels::{AnyKernel, Kernel};
use serde::{Deserialize, Serialize};

/// A kernel and an estimator, with a value for everything that could be tuned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The kernel, with its bandwidth or its degree.
    pub kernel: AnyKernel,
    /// The estimator, with its own settings.
    pub hyperparameters: Hyperparameters,
}

impl Settings {
    /// The bandwidth σ of the kernel, if it has one.
    pub fn sigma(&self) -> Option<f64> {
        Kernel::<f64>::bandwidth(&self.kernel)
    }
}

/// An estimator with its own settings.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Hyperparameters {
    /// Kernel ridge, for regression or for classes.
    Ridge {
        /// The penalty λ.
        lambda: f64,
    },
    /// The averaged perceptron.
    Perceptron {
        /// The most passes over the rows.
        epochs: usize,
    },
    /// Logistic regression.
    Logistic {
        /// The penalty λ.
        lambda: f64,
    },
    /// A support vector classifier.
    Svm {
        /// The cost C of a unit of loss.
        c: f64,
    },
    /// Support vector regression.
    Svr {
        /// The cost C of a unit of loss.
        c: f64,
        /// The error ε that costs nothing.
        epsilon: f64,
    },
    /// Quantile regression.
    Quantile {
        /// The cost C of a unit of pinball loss.
        c: f64,
        /// The quantile that is fitted.
        quantile: f64,
    },
    /// Nearest neighbours, for regression or for classes.
    Knn {
        /// The number of neighbours.
        neighbors: usize,
    },
    /// Gaussian process regression.
    Gp {
        /// The variance of the noise over the squared amplitude, which is ridge's λ.
        lambda: f64,
    },
}
