//! Checks and starting values of the parameters that several kernels share.

use mercer_core::CoreError;
use mercer_linalg::Real;
use ndarray::ArrayView2;

use crate::error::KernelError;

/// The highest power to which a kernel's values are raised.
pub(crate) const MAX_EXPONENT: u32 = 1000;

/// Refuses a parameter whose `value` is not positive, or for which the number that the kernel
/// derives from it and computes with, `used`, is out of the range of `F`.
pub(crate) fn check_positive<F: Real>(
    name: &'static str,
    value: f64,
    used: f64,
) -> Result<(), KernelError> {
    CoreError::require(
        value > 0.0 && value.is_finite(),
        name,
        value,
        "positive and finite",
    )?;
    let requirement = "nearer to 1 in this float type; rescale the data";
    CoreError::require(F::cast(used).is_normal(), name, value, requirement)?;
    Ok(())
}

/// Checks a length that is compared with distances by way of their squares.
pub(crate) fn check_length_scale<F: Real>(
    name: &'static str,
    length: f64,
) -> Result<(), KernelError> {
    check_positive::<F>(name, length, length * length)
}

/// Checks the γ and c of a kernel that is a function of γ x·x' + c.
pub(crate) fn check_affine<F: Real>(gamma: f64, offset: f64) -> Result<(), KernelError> {
    check_positive::<F>("gamma", gamma, gamma)?;
    CoreError::require(F::cast(offset).is_finite(), "offset", offset, "finite")?;
    Ok(())
}

/// The γ for which γ x·x is 1 on average over the points, unless they are all 0.
pub(crate) fn suggested_gamma<F: Real>(points: ArrayView2<F>) -> Option<f64> {
    let squares = points.fold(0.0, |sum, x| sum + x.widen().powi(2));
    Some(points.nrows() as f64 / squares).filter(|gamma| gamma.is_normal())
}
