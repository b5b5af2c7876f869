//! How good a model is on a table, and what drives it.

mod effect;
mod importances;
mod known;
mod report;
mod scoring;
mod validation;

pub use effect::Effect;
pub use importances::Importances;
pub use report::{MetricValue, Report};
pub use scoring::Scoring;
pub use validation::Validation;
