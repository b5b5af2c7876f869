//! Learns a kernel's parameters by gradient, from the marginal likelihood or the leave-one-out error.
//!
//! ```
//! use linfa::prelude::*;
//! use mercer_kernel_learning::LearnedKernel;
//! use mercer_kernels::{Algebra, InputMap, Rbf};
//! use ndarray::Array2;
//!
//! // Only the first column matters.
//! let x = Array2::from_shape_fn((80, 2), |(i, j)| ((i * i + 7 * j * i) as f64).sin());
//! let y = x.column(0).mapv(|x| (3.0 * x).sin());
//!
//! let kernel = Rbf::default().with_length_scales([1.0, 1.0]);
//! let learned = LearnedKernel::params(kernel).fit(&Dataset::new(x, y))?;
//! let InputMap::LengthScales(scales) = &learned.kernel().map else { unreachable!() };
//! assert!(scales[1] > 100.0 * scales[0]);
//! # Ok::<(), mercer_estimator::EstimatorError>(())
//! ```

mod adam;
mod batches;
mod fit;

mod loss;
mod model;
mod objective;
mod params;
mod problem;
#[doc(hidden)]
pub mod propagation;
mod rules;
mod sites;
mod space;
mod start;

pub use fit::Evaluation;
pub use model::LearnedKernel;
pub use objective::Objective;
pub use params::{KernelLearningParams, KernelLearningValidParams, Start, TargetUnits};
pub use rules::{Prior, Which};
