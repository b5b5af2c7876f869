//! Quantile regression by the pinball loss.

mod model;
mod params;

pub use model::KernelQuantile;
pub use params::{KernelQuantileParams, KernelQuantileValidParams};
