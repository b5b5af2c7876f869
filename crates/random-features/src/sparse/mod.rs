//! Features of sparse rows, which are computed without writing out their zeros.

mod fourier;
mod kernel;
mod landmarks;
mod map;

pub use kernel::SparseKernel;
pub use map::{SparseFeatureMap, SparseFeatures};
