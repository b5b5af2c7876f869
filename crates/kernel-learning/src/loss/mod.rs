//! The losses on a batch of sites, and their derivatives by the Gram matrix.
//!
//! With M = K + λ/w, let A be M⁻¹ less the part that an intercept takes up, α = Ay and d = diag A. A
//! loss changes by Σ Wᵢⱼ dMᵢⱼ for a matrix W, which the kernel then contracts with its derivatives.

pub(crate) mod batch;
pub(crate) mod criterion;
mod leave_group_out;
mod leave_one_out;
mod likelihood;
pub(crate) mod probit;
mod ridge;
