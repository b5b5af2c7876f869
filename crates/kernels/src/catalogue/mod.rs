//! The built-in kernels, one a file. Parameters are `f64`, so one value serves both float types.

mod any;
mod linear;
mod polynomial;
mod rbf;
mod sigmoid;

pub use any::AnyKernel;
pub use linear::Linear;
use mercer_linalg::Real;
pub use polynomial::Polynomial;
pub use rbf::Rbf;
pub use sigmoid::Sigmoid;

use crate::KernelError;

/// Checks the γ and c of a kernel that is a function of γ x·x' + c.
fn check_affine<F: Real>(gamma: f64, offset: f64) -> Result<(), KernelError> {
    let positive = gamma > 0.0 && F::cast(gamma).is_normal();
    KernelError::require(positive, "gamma", gamma, "positive and finite")?;
    KernelError::require(F::cast(offset).is_finite(), "offset", offset, "finite")
}
