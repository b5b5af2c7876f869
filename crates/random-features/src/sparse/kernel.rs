//! The kernels that need only inner products, and so suit sparse rows.

use mercer_core::CoreError;
use mercer_linalg::simd;
use serde::{Deserialize, Serialize};

/// A kernel on sparse rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SparseKernel {
    /// The inner product x·x'.
    Linear,
    /// The cosine x·x' / |x||x'|, which is 0 for an empty row.
    Cosine,
    /// The polynomial (1 + x·x')ᵏ.
    Polynomial {
        /// The degree k, from 1 to 20.
        degree: u32,
    },
    /// The Gaussian exp(-|x - x'|² / 2σ²).
    Rbf {
        /// The bandwidth σ. If it is `None`, it is the median distance between training rows.
        sigma: Option<f64>,
    },
}

impl SparseKernel {
    pub(super) fn check(self) -> Result<(), CoreError> {
        match self {
            Self::Polynomial { degree } => CoreError::require(
                (1..=20).contains(&degree),
                "the degree",
                degree.into(),
                "from 1 to 20",
            ),
            Self::Rbf { sigma: Some(sigma) } => CoreError::require(
                (1e-100..1e100).contains(&sigma),
                "sigma",
                sigma,
                "from 1e-100 to 1e100",
            ),
            _ => Ok(()),
        }
    }

    /// Turns the inner products of one row with some others into the kernel's values, given the squared lengths of all.
    pub(super) fn apply(self, products: &mut [f64], own_square: f64, squares: &[f64]) {
        match self {
            Self::Linear => {}
            Self::Cosine => {
                for (product, square) in products.iter_mut().zip(squares) {
                    *product /= (own_square.sqrt() * square.sqrt()).max(f64::MIN_POSITIVE);
                }
            }
            Self::Polynomial { degree } => simd::power(products, 1.0, 1.0, degree),
            Self::Rbf { sigma } => {
                to_squared_distances(products, own_square, squares);
                simd::exp(products, -0.5 / sigma.unwrap_or(1.0).powi(2));
            }
        }
    }
}

/// Turns the inner products of one row with some others into squared distances, given the squared lengths of all.
pub(super) fn to_squared_distances(products: &mut [f64], own_square: f64, squares: &[f64]) {
    for (product, square) in products.iter_mut().zip(squares) {
        *product = (own_square + square - 2.0 * *product).max(0.0);
    }
}
