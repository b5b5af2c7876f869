//! Choosing σ and λ by leave-one-out error.

mod descent;
mod model;
mod params;
mod search;
mod validation;

pub use model::{Choice, Trial, TunedRidge};
pub use params::{RidgeTuner, RidgeValidTuner};
