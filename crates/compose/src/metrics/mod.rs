//! Metrics of a model's predictions, their intervals, and the curves behind them.

mod curves;
mod evaluation;
mod metric;
mod output;
mod prepared;
mod ranking;
mod resampling;

pub use curves::{ReliabilityCurve, RocCurve, ThresholdRule};
pub use evaluation::Evaluation;
pub(crate) use evaluation::are_probabilities;
pub use metric::Metric;
pub use output::{MetricLoss, Output, PredictedLabels, Scores, Values};
pub(crate) use prepared::Prepared;
pub use resampling::{Estimate, Resampling};
