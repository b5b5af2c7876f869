//! Kernels made from kernels. Each operation keeps a kernel positive semidefinite.

pub(crate) mod any;
mod chain_rule;
pub(crate) mod custom;
pub(crate) mod mapped;
pub(crate) mod operators;
pub(crate) mod pair;
pub(crate) mod pointwise;
pub(crate) mod warp;
pub(crate) mod warped;
