//! The one-class SVM, which finds the region where most rows lie.

mod model;
mod params;
mod start;

pub use model::OneClassSvm;
pub use params::{OneClassSvmParams, OneClassSvmValidParams};
