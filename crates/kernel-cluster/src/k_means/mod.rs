//! Kernel k-means.
//!
//! Dhillon, Guan and Kulis, 2004, "Kernel k-means, spectral clustering and normalized cuts".

mod lloyd;
mod model;
mod params;
mod seeding;
mod sums;

pub use model::KernelKMeans;
pub use params::{KernelKMeansParams, KernelKMeansValidParams};
