//! Kernel ridge regression.
//!
//! It finds the function f in the kernel's space, and the intercept b, that minimise
//!
//! > Σᵢ wᵢ (yᵢ - f(xᵢ) - b)² + λ |f|².
//!
//! Then f = Σᵢ αᵢ k(·, xᵢ); with unit weights and no intercept, (K + λI)α = y.
//!
//! ```
//! use linfa::prelude::*;
//! use mercer_kernel_ridge::KernelRidge;
//! use mercer_kernels::Rbf;
//! use ndarray::{Array1, Axis, array};
//!
//! let x = Array1::linspace(0.0, 6.0, 50);
//! let data = Dataset::new(x.clone().insert_axis(Axis(1)), x.mapv(f64::sin));
//!
//! let model = KernelRidge::params(Rbf::with_sigma(1.5)).lambda(1e-6).fit(&data)?;
//! assert!((model.predict(&array![[2.0]])[0] - 2.0_f64.sin()).abs() < 1e-3);
//!
//! let tuned = KernelRidge::params(Rbf::default()).tuned().fit(&data)?;
//! assert!(tuned.choice().best.error < 1e-6);
//! # Ok::<(), mercer_kernel_ridge::EstimatorError>(())
//! ```

mod accuracy;
mod arrays;
mod batches;
mod bootstrap;
mod classifier;
mod confidence;
mod descent;
mod dual;
mod factorised;
mod fit;
mod influence;
mod leave_one_out;
mod left_out;
mod metric;
mod model;
mod params;
mod polynomial;
mod primal;
mod settings;
mod solution;
mod solve;
mod solver;
mod sparse;
mod squared_error;
mod system;
mod training_set;
mod tuner;

pub use batches::{NormalEquations, PoissonSums, Sums};
pub use bootstrap::{RidgeBootstrap, RidgeEnsemble};
pub use classifier::{RidgeClassifier, RidgeClassifierParams, RidgeClassifierValidParams};
pub use confidence::{ConfidenceBands, ConfidenceSums};
pub use left_out::{LeftOut, wanted_rows_last};
pub use mercer_estimator::EstimatorError;
pub use metric::{LearnedMetric, LearnedMetricParams, LearnedMetricValidParams, MetricShape};
pub use model::KernelRidge;
pub use params::{KernelRidgeParams, KernelRidgeValidParams};
pub use solver::{Solved, Solver, Stop};
pub use tuner::{Choice, RidgeTuner, RidgeValidTuner, Trial, TunedRidge};

// For the Gaussian process.
#[doc(hidden)]
pub use factorised::{CholeskyFit, CholeskyRidge, NormalFactor, RidgeFactor};
