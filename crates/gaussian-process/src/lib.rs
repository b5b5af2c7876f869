//! Gaussian process regression.
//!
//! The model is yᵢ = f(xᵢ) + b + εᵢ. The function f has a normal prior whose covariance is the
//! kernel, the intercept b has a flat prior, and εᵢ is normal noise. The posterior mean is kernel
//! ridge regression with λ equal to the noise's variance. To learn the kernel and the noise from the
//! data, see [`GaussianProcessParams::learned`].
//!
//! ```
//! use linfa::prelude::*;
//! use mercer_gaussian_process::{GaussianProcess, Quantity};
//! use mercer_kernels::Rbf;
//! use ndarray::{Array1, Axis, array};
//!
//! let x = Array1::linspace(0.0, 6.0, 50);
//! let data = Dataset::new(x.clone().insert_axis(Axis(1)), x.mapv(f64::sin));
//!
//! let model = GaussianProcess::params(Rbf::with_sigma(1.5)).noise(0.01).fit(&data)?;
//! let deviations = model.standard_deviation(&array![[2.0], [20.0]], Quantity::Function)?;
//! assert!(deviations[0] < 0.1 && deviations[1] > 1.0);
//! # Ok::<(), mercer_gaussian_process::EstimatorError>(())
//! ```

mod error;
mod fit;
mod learned;
mod model;
mod noise;
mod params;
mod posterior;
mod projection;
mod uncertainty;

pub use learned::{GaussianProcessLearner, GaussianProcessValidLearner};
pub use mercer_estimator::EstimatorError;
pub use model::GaussianProcess;
pub use params::{GaussianProcessParams, GaussianProcessValidParams};
pub use uncertainty::{CredibleBand, Quantity};
