//! The refusals that several steps share.

use mercer_core::CoreError;
use mercer_estimator::EstimatorError;
use mercer_linalg::LinalgError;

/// Says what to do about a Cholesky factorisation that failed. Other errors pass unchanged.
pub(crate) fn explain_singular(error: impl Into<EstimatorError>) -> EstimatorError {
    const SINGULAR: CoreError = CoreError::Unsuited(
        "the covariance of the training rows is not positive definite to working precision; raise the noise, scale the columns, or change the kernel",
    );

    match error.into() {
        EstimatorError::Linalg(LinalgError::NotPositiveDefinite) => SINGULAR.into(),
        other => other,
    }
}

/// Refuses a loaded model with [`CoreError::Damaged`] unless a part of it `is_sound`.
pub(crate) fn require_sound(is_sound: bool, reason: &'static str) -> Result<(), CoreError> {
    if is_sound {
        Ok(())
    } else {
        Err(CoreError::Damaged(reason))
    }
}

pub(crate) fn is_positive_and_finite(value: f64) -> bool {
    value > 0.0 && value.is_finite()
}
