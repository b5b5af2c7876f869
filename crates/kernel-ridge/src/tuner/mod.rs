//! Choosing σ and λ by leave-one-out error, and the metric by validation.

mod descent;
mod metric;
mod model;
mod params;
mod search;
mod validation;

pub use metric::{LearnedMetric, LearnedMetricParams, MetricShape};
pub use model::{Choice, Trial, TunedRidge};
pub use params::{RidgeTuner, RidgeValidTuner};
