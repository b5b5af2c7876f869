//! The steps of an automatic fit.
//!
//! `run` surveys the table and chooses the basis. A ridge regression on features is then `streamed`,
//! and any other fit is `held` in memory. Both tune through `tuning`, but for a Gaussian `process`.
//! A kernel that was given as text goes through `learning` first.

mod blended;
mod counts;
mod grid;
mod held;
mod learning;
mod metric;
mod process;
mod reading;
mod replicates;
pub(crate) mod report;
pub(crate) mod run;
mod streamed;
mod targets;
mod trend;
mod tuning;
