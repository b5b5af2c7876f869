//! Solving for one weight for each feature, without holding the features of all the rows.

pub(crate) mod direct;
mod dispatch;
pub(crate) mod eigenbasis;
mod falkon;
pub(crate) mod moments;
pub(crate) mod normal;
pub(crate) mod path;
mod preconditioner;
pub(crate) mod qr;
pub(crate) mod table;
mod triangle;

pub(crate) use dispatch::{at_features, is_wide, solve};
pub(crate) use path::MatrixSize;
