//! Kernels, their Gram matrices, and the bases that represent them in a model.
//!
//! | kernel | k(x, x') |
//! |---|---|
//! | [`Rbf`] | exp(-\|x - x'\|² / 2σ²) |
//! | [`Laplacian`] | exp(-\|x - x'\|₁ / σ) |
//! | [`Matern`] | a polynomial times exp(-√(2ν) \|x - x'\| / σ) |
//! | [`RationalQuadratic`] | (1 + \|x - x'\|² / 2ασ²)^-α |
//! | [`Periodic`] | exp(-2 Σ sin²(π (x - x') / p) / σ²) |
//! | [`Wendland`] | a polynomial in \|x - x'\| up to a radius, and then 0 |
//! | [`ChiSquared`] | exp(-Σ (x - x')² / (x + x') / σ) |
//! | [`Linear`], [`Cosine`] | x·x', and x·x' / \|x\|\|x'\| |
//! | [`Polynomial`] | (x·x')ᵏ or (1 + x·x')ᵏ |
//! | [`Sigmoid`] | tanh(γ x·x' + c) |
//! | [`Constant`] | c |
//! | [`Precomputed`] | an entry of your matrix |
//! | a closure | whatever it returns |
//!
//! They combine by an [`Algebra`], and give dense ([`gram`]) and sparse ([`sparse_gram`]) matrices.
//! The feature `linfa-kernel` converts to and from that crate, and `testing` checks your own
//! kernels.
//!
//! ```
//! use mercer_kernels::{Rbf, gram};
//! use ndarray::array;
//!
//! let seconds = array![[1.7e9], [1.7e9 + 1.0]];
//! let k = gram(&Rbf::with_sigma(1.0), &seconds)?;
//! assert!((k[[0, 1]] - (-0.5_f64).exp()).abs() < 1e-15);
//! # Ok::<(), mercer_kernels::KernelError>(())
//! ```

mod algebra;
mod bandwidth;
mod basis;
pub mod catalogue;
mod distinct;
mod error;
mod example;
mod feature_count;
mod gram;
mod kernel;
mod monomials;
mod neighbors;
mod parameters;
pub mod parametric;
#[doc(hidden)]
pub mod points;
mod prepared;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;

pub use algebra::any::AnyKernel;
pub use algebra::custom::Custom;
pub use algebra::mapped::{InputMap, Mapped};
pub use algebra::operators::Algebra;
pub use algebra::pair::{Product, Sum};
pub use algebra::pointwise::{Normalised, Power, Scaled};
pub use algebra::warp::{Ends, Warp};
pub use algebra::warped::Warped;
pub use bandwidth::{BandwidthRange, median_distance};
pub use basis::choice::Basis;
pub use basis::combination::Combination;
pub use basis::exact::{Exact, ExactFunctions, Expansion};
pub use basis::explanation::Contribution;
pub use basis::fitted::{Features, FittedBasis, Form};
pub use basis::knn::Knn;
pub use basis::landmarks::Landmarks;
pub use basis::local::Local;
pub use basis::tapered::Tapered;
pub use error::KernelError;
pub use gram::feature_space::{alignment, centred_cross_gram, centred_gram, kernel_distances};
#[cfg(feature = "linfa-kernel")]
pub use gram::linfa_kernel::IntoLinfa;
pub use gram::matrices::{cross_gram, cross_gram_product, diagonal, gram, gram_product, tiles};
pub use gram::operator::{GramOperator, Indices};
pub use gram::recomputed::RecomputedGram;
pub use gram::sparse::SparseGram;
pub use gram::stored::{SharedGram, StoredGram};
pub use kernel::{Kernel, Metric};
pub use monomials::Monomials;
pub use neighbors::affinity::{Affinity, Threshold, sparse_gram};
pub use neighbors::index::NeighbourIndex;
pub use neighbors::neighborhood::{Neighbor, Neighborhood};
pub use parametric::Parametric;
pub use text::Expression;

// A glob, so that the catalogue's own list is the only one.
pub use catalogue::*;

// Other crates' types that appear in the signatures here.
pub use mercer_linalg::{
    Budget, Cholesky, LinalgError, LowRank, Real, Sparse, Symmetric, Tiled, Watch, Woodbury,
    unwatched,
};
pub use sprs;

// For Mercer's own crates.
#[doc(hidden)]
pub use {
    basis::feature_rows::{FeatureRows, FeatureUse},
    basis::fitted::SparseBasis,
    basis::pivot_features::PivotFeatures,
    error::require_sound,
    feature_count::check_feature_count,
    prepared::{Prepared, Side},
};
