//! Choosing σ and λ by leave-one-out error.

mod choice;
mod each_target;
pub(crate) mod gradient;
pub(crate) mod grid;
mod line_search;
mod model;
pub(crate) mod params;
mod parts;
mod search;
mod stages;
mod validation;

pub use choice::{Choice, Trial};
pub use model::TunedRidge;
pub use params::{RidgeTuner, RidgeValidTuner};
