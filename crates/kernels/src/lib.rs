//! Kernels, their Gram matrices, and the bases that represent them in a model.
//!
//! | kernel | k(x, x') |
//! |---|---|
//! | [`Rbf`] | exp(-\|x - x'\|² / 2σ²) |
//! | [`Linear`] | x·x' |
//! | [`Polynomial`] | (x·x')ᵏ or (1 + x·x')ᵏ |
//! | [`Sigmoid`] | tanh(γ x·x' + c) |
//! | a closure | whatever it returns |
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

mod bandwidth;
mod basis;
mod catalogue;
mod error;
mod exact;
mod features;
mod gram;
mod kernel;
mod landmarks;
mod monomials;
pub mod points;

pub use bandwidth::{median_distance, neighbour_distance};
pub use basis::{Basis, FittedBasis, Form};
pub use catalogue::{AnyKernel, Linear, Polynomial, Rbf, Sigmoid};
pub use error::KernelError;
pub use exact::{Exact, ExactFunctions, Expansion};
pub use features::{Features, check_feature_count};
pub use gram::{cross_gram, cross_gram_product, gram, gram_product, tiles};
pub use kernel::Kernel;
pub use landmarks::{Landmarks, low_rank};
pub use mercer_linalg::{Budget, LinalgError, Real};
pub use monomials::Monomials;
