//! Probabilities for any classifier: a sigmoid of each margin, fitted on rows that it did not see.

mod fit;
mod model;
mod params;
mod scores;
mod sigmoid;

pub use model::Calibrated;
pub use params::{CalibratedParams, CalibratedValidParams};

pub use scores::ScoreCalibration;
