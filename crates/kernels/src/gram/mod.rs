//! Gram matrices: whole, as products, and as the operator that solvers use.

pub(crate) mod feature_space;
#[cfg(feature = "linfa-kernel")]
pub(crate) mod linfa_kernel;
pub(crate) mod matrices;
pub(crate) mod operator;
pub(crate) mod recomputed;
pub(crate) mod sparse;
pub(crate) mod stored;
