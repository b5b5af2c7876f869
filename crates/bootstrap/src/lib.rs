//! Error bars around any linfa estimator.
//!
//! The bootstrap draws n rows with replacement, refits, and repeats. How the refits vary estimates
//! how the fit would vary over fresh samples.
//!
//! ```
//! use linfa::prelude::*;
//! use linfa_linear::LinearRegression;
//! use mercer_bootstrap::Bootstrap;
//! use ndarray::{Array1, array};
//!
//! let x = Array1::linspace(0.0, 1.0, 40);
//! let y = x.mapv(|x: f64| 2.0 * x + 0.1 * (90.0 * x).sin());
//! let data = Dataset::new(x.insert_axis(ndarray::Axis(1)), y);
//!
//! let replicates = Bootstrap::params(LinearRegression::new()).replicates(500).seed(7).fit(&data)?;
//!
//! let band = replicates.band(&array![[0.5]], 0.9)?;
//! assert!(band.lower[0] < band.estimate[0] && band.estimate[0] < band.upper[0]);
//!
//! let slope = replicates.distribution(|model| model.params()[0])?.interval(0.95)?;
//! assert!(slope.lower < 2.0 && 2.0 < slope.upper);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod band;
mod distribution;
mod draws;
mod ensemble;
mod error;
mod model;
mod observer;
mod params;
mod refit;
mod rows;

pub use band::Band;
pub use distribution::{Distribution, Interval};
pub use draws::{Draws, draw_rows};
pub use ensemble::{Ensemble, PredictEnsemble, SharedFit};
pub use error::{BootstrapError, InputError};
pub use model::Bootstrap;
pub use observer::{Observer, Progress};
pub use params::{BootstrapParams, BootstrapValidParams};
pub use rows::weighted_rows;
