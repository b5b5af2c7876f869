//! The proximal point method on features, with Newton's method inside it. It takes a few dozen steps
//! however large C is and however the features are scaled. Each factorises a matrix with a row for each
//! feature, to which only the cases near the margin contribute.
//!
//! - Rockafellar, 1976, "Augmented Lagrangians and applications of the proximal point algorithm in convex
//!   programming".
//! - Yan and Li, 2020, "An efficient augmented Lagrangian method for support vector machine".

mod design;
mod line_search;
mod method;

pub(crate) use method::{bytes, solve, work};
