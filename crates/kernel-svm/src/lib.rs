//! Support vector classification and regression, and on the same solvers [`KernelQuantile`] and [`OneClassSvm`].
//!
//! The first two minimise ½|f|² + C Σᵢ wᵢ ℓᵢ over f and an unpenalised intercept b. The loss ℓ is
//! max(0, 1 - y(f + b)) for two classes, and max(0, |y - f - b| - ε) for regression. More classes are
//! fitted one against one, on shared kernel values.
//!
//! - Cortes and Vapnik, 1995, "Support-vector networks".
//! - Smola and Schölkopf, 2004, "A tutorial on support vector regression".
//!
//! ```
//! use linfa::prelude::*;
//! use mercer_kernel_svm::KernelSvm;
//! use mercer_kernels::Rbf;
//! use ndarray::array;
//!
//! let xor = Dataset::new(array![[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]], array!["even", "even", "odd", "odd"]);
//! let model = KernelSvm::params(Rbf::with_sigma(1.0)).c(10.0).fit(&xor)?;
//! assert_eq!(model.predict(&array![[0.8, -0.9]]), array!["odd"]);
//! # Ok::<(), mercer_kernel_svm::EstimatorError>(())
//! ```

mod cache;
mod classification;
mod coordinate;
mod dual;
mod kernel_rows;
mod on_features;
mod on_gram;
mod one_class;
mod params;
mod problems;
mod proximal;
mod quantile;
mod regression;
mod selection;
mod smo;
mod solve;
mod tube;
mod working_set;

pub use classification::KernelSvm;
pub use mercer_estimator::EstimatorError;
pub use one_class::{OneClassSvm, OneClassSvmParams, OneClassSvmValidParams};
pub use params::{KernelSvmParams, KernelSvmValidParams, KernelSvrParams, KernelSvrValidParams};
pub use quantile::{KernelQuantile, KernelQuantileParams, KernelQuantileValidParams};
pub use regression::KernelSvr;
