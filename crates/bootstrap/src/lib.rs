//! Error bars around any statistic, and any linfa estimator.
//!
//! The bootstrap draws n rows with replacement, computes again, and repeats. How the results vary
//! estimates how the original would vary over fresh samples. See Efron and Tibshirani (1993), "An
//! Introduction to the Bootstrap".
//!
//! This is an interval for a mean:
//!
//! ```
//! use mercer_bootstrap::{Bootstrap, Method};
//! use ndarray::array;
//!
//! let waits = array![3.0, 5.0, 7.0, 18.0, 43.0, 85.0, 91.0, 98.0, 100.0, 130.0, 230.0, 487.0];
//! let means = Bootstrap::of(&waits).statistic(|waits| waits.mean())?;
//! let interval = means.interval(Method::Bca, 0.95)?;
//! assert!(interval.upper - interval.estimate > 2.0 * (interval.estimate - interval.lower));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! These are a band for a regression line and an interval for its slope:
//!
//! ```
//! use linfa::prelude::*;
//! use linfa_linear::LinearRegression;
//! use mercer_bootstrap::{Bootstrap, Method};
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
//! let slope = replicates.statistic(|model| model.params()[0])?.interval(Method::Percentile, 0.95)?;
//! assert!(slope.lower < 2.0 && 2.0 < slope.upper);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bagging;
mod band;
mod distribution;
mod draws;
mod ensemble;
mod error;
mod interval;
mod jackknife;
mod model;
mod out_of_bag;
mod params;
mod permutation;
mod predictions;
mod quantile;
mod random;
mod refit;
mod replicates;
mod run;
mod sample;
mod scheme;
mod settings;
mod statistic;

pub use band::Band;
pub use distribution::Distribution;
pub use draws::Draws;
pub use ensemble::{Ensemble, PredictEnsemble, SharedFit};
pub use error::{BootstrapError, InputError};
pub use interval::{Interval, Method};
pub use mercer_core::{CoreError, ErrorExt, Observer, Persist, Progress, TryPredict};
pub use model::{Bootstrap, BootstrapOf};
pub use out_of_bag::{Calibration, ErrorEstimates};
pub use params::{BootstrapParams, BootstrapValidParams, OfSample};
pub use permutation::{Permutations, TestOutcome};
pub use rand;
pub use random::{Generator, draw_rows};
pub use replicates::Replicates;
pub use run::Failure;
pub use sample::{Independent, Sample, ToSample, Weighted};
pub use scheme::{
    Bayesian, Blocks, Draw, Groups, KeepsRecords, Plan, Population, Residual, Rows, Sampler,
    Scheme, Stratified, Subsample, Unit, Wild,
};
pub use statistic::{Statistic, Undefined};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
