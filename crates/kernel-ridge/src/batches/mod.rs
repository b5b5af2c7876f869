//! Fitting a ridge on features to rows that arrive in batches.

mod compatibility;
mod conditioning;
mod equations;
mod fit;
mod gcv;
mod poisson;
pub(crate) mod response;
mod units;

pub use equations::{NormalEquations, Sums};

pub use poisson::PoissonSums;
