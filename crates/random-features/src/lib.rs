//! Feature maps z with z(x)·z(x') ≈ k(x, x').
//!
//! Each is a [`Basis`](mercer_kernels::Basis) for Mercer's estimators, and through [`FeatureMap`]
//! a linfa `Transformer` for any other.
//!
//! | map | kernel | features |
//! |---|---|---|
//! | [`Fourier`] | any [`Spectral`] one | random cosines and sines |
//! | [`Nystroem`] | any positive semidefinite one | the kernel at landmarks |
//! | [`PolynomialFeatures`] | polynomial | all its monomials; exact |
//! | [`TensorSketch`] | polynomial | a random sketch of its monomials |
//! | [`Taylor`] | RBF | its series, cut at a degree |
//! | [`Projections`] | sets the scale only | a nonlinearity of random projections |
//!
//! ```
//! use linfa::prelude::*;
//! use mercer_kernels::Rbf;
//! use mercer_random_features::{FeatureMap, Fourier};
//! use ndarray::array;
//!
//! let data = DatasetBase::from(array![[0.0], [1.0]]);
//! let map = FeatureMap::params(Rbf::with_sigma(1.0), Fourier::new(10_000)).fit(&data)?;
//! let z = map.transform(data.records());
//! assert!((z.row(0).dot(&z.row(1)) - (-0.5_f64).exp()).abs() < 0.02);
//! # Ok::<(), mercer_kernels::KernelError>(())
//! ```

mod any;
mod directions;
mod explicit;
mod fourier;
mod map;
mod nystroem;
mod projections;
mod quality;
mod sketch;
mod sparse;
mod spectral;

pub use any::{AnyBasis, AnyFitted};
pub use explicit::{PolynomialFeatures, Taylor};
pub use fourier::{Fourier, FourierFeatures};
pub use map::{FeatureMap, FeatureMapParams, FeatureMapValidParams};
pub use nystroem::Nystroem;
pub use projections::{ProjectionFeatures, Projections};
pub use quality::{Needed, features_needed};
pub use rand::RngCore;
pub use sketch::{Sketch, TensorSketch};
pub use sparse::{SparseFeatureMap, SparseFeatures, SparseKernel};
pub use spectral::density::Spectral;
#[doc(hidden)]
pub use spectral::density::{Sharing, Weighted};
