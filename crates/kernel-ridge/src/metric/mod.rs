//! Learning a metric by gradient: a length scale for each column, and then a matrix.

mod gradients;
mod learning;
mod model;
mod params;
mod rounds;
mod squash;

pub use model::LearnedMetric;
pub use params::{LearnedMetricParams, LearnedMetricValidParams, MetricShape};
