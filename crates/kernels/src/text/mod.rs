//! Kernels as text, such as `linear + periodic(12) * rbf`. [`Expression`] gives the grammar.

mod build;
mod column;
mod cursor;
mod error;
mod expression;
mod family;
mod leaf;
mod limits;
mod number;
mod parse;
mod parse_leaf;
mod print;
#[cfg(all(test, feature = "testing"))]
mod tests;
mod warp;

pub use column::Column;
pub use error::{ExpressionError, ParseError};
pub use expression::Expression;
pub use leaf::Leaf;
