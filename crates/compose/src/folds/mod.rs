//! How rows are shared out for cross-validation.

mod assign;
mod copies;
mod grouping;
mod split;

pub use assign::Folds;
pub use split::Split;
