//! The steps of an automatic fit.
//!
//! `run` surveys the table and chooses the basis. A ridge regression on features is then `streamed`,
//! and so is a large classifier on features, in `streamed_classes`. Any other fit is `held` in memory: the
//! `blended` one, or a `named` one. Those that are named go
//! through `tuning`, with a `holdout` kept from it. Every fit ends with its `calibration`.

mod band_sums;
mod batches;
mod blended;
mod calibration;
mod confidence;
mod counts;
mod grid;
mod held;
mod holdout;
mod learning;
mod margin_loss;
mod metric;
mod named;
mod novelty;
mod passes;
mod process;
mod reading;
mod replicates;
pub(crate) mod report;
pub(crate) mod run;
mod sample;
mod scheme;
mod streamed;
mod streamed_classes;
mod targets;
mod trend;
mod tuning;
