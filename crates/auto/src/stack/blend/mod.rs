//! How a target goes to the members, and how their outputs become one prediction.

mod classes;
mod common;
mod quantities;

pub(crate) use classes::ClassBlend;
pub(super) use classes::Link;
pub(super) use common::{Outputs, Weighing};
pub(crate) use quantities::QuantityBlend;
