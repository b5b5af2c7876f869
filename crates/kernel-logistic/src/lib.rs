//! Kernel logistic regression, binary and multinomial.
//!
//! It minimises -Σᵢ wᵢ ln p(yᵢ | xᵢ) + ½λ|f|², where the log odds of two classes are f + b, and the
//! probabilities of more are the softmax of an f + b for each. The intercepts are unpenalised.
//!
//! Zhu and Hastie, 2005, "Kernel logistic regression and the import vector machine".
//!
//! ```
//! use linfa::prelude::*;
//! use mercer_kernel_logistic::KernelLogistic;
//! use mercer_kernels::Rbf;
//! use ndarray::array;
//!
//! let xor = Dataset::new(array![[1.0, 1.0], [-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]], array!["even", "even", "odd", "odd"]);
//! let model = KernelLogistic::params(Rbf::with_sigma(1.0)).lambda(0.1).fit(&xor)?;
//! assert_eq!(model.predict(&array![[0.8, -0.9]]), array!["odd"]);
//! # Ok::<(), mercer_kernel_logistic::EstimatorError>(())
//! ```

mod coarse;
mod loss;
mod model;
mod newton;
mod params;
mod preconditioner;
mod vector;

pub use mercer_estimator::EstimatorError;
pub use model::KernelLogistic;
pub use params::{KernelLogisticParams, KernelLogisticValidParams};

pub use loss::log_loss_terms;
