//! A fitted model of any kind, and what can be asked of it.

pub(crate) mod any;
pub(crate) mod decision;
pub(crate) mod error_bars;
pub(crate) mod estimator;
pub(crate) mod fitted;
pub(crate) mod novelty;
mod outputs;
pub(crate) mod predictions;
pub(crate) mod predictor;
