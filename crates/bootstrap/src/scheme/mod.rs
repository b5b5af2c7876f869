//! How a resample is drawn.

mod block_length;
mod blocks;
mod labelled;
mod plan;
mod residual;
mod rows;

pub use blocks::Blocks;
pub use labelled::{Groups, Stratified};
pub use plan::{Draw, KeepsRecords, Plan, Population, Scheme, Unit};
pub use residual::{Residual, Wild};
pub use rows::{Bayesian, Rows, Sampler, Subsample};
