//! The factor that makes the functions at some landmarks orthonormal.

use mercer_linalg::{Budget, Cholesky, Real, Tiled, largest_eigenvalue, unwatched};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, ArrayViewMut2, Axis};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;

/// Rows are whitened this many at a time.
const STRIP: usize = 192;
/// The shares of its diagonal, in units of ε, that are added to a Gram matrix until it factorises.
const JITTERS: [f64; 5] = [0.0, 10.0, 1e2, 1e3, 1e4];
/// The same shares for landmarks that may depend on each other, in units of the matrix's own rounding.
const SAMPLE_JITTERS: [f64; 3] = [1.0, 10.0, 1e2];

/// How some landmarks were chosen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Selection {
    /// They are pivots, and so linearly independent.
    #[default]
    Pivots,
    /// They are all of a uniform sample of the training rows.
    Sample,
}

/// The Cholesky factor U of the Gram matrix UᵀU of some landmarks.
#[derive(Debug)]
pub(crate) struct Whitening {
    pub(crate) factor: Cholesky<f64>,
    /// The condition number of UᵀU or, for a sample, a bound on it.
    pub(crate) condition: f64,
    pub(crate) selection: Selection,
}

impl Whitening {
    /// Multiplies each row by U⁻¹ on the right.
    pub(crate) fn whiten(&self, mut rows: ArrayViewMut2<f64>) {
        let strips = rows.axis_chunks_iter_mut(Axis(0), STRIP).into_par_iter();
        strips.for_each(|strip| self.factor.solve_lower(strip.reversed_axes()));
    }
}

/// Factorises the Gram matrix of some pivots, which has this diagonal.
pub(crate) fn whitening_of<F: Real>(
    gram: &Tiled<f64>,
    diagonal: Array1<F>,
    budget: Budget,
) -> Result<Whitening, KernelError> {
    // The pivots were positive when chosen, but rounding may differ now. A jitter of that size on
    // the diagonal keeps the approximation below the kernel.
    for ulps in JITTERS {
        let jitter = ulps * F::epsilon().widen();
        let mut matrix = gram.to_symmetric(budget)?;
        matrix.add_diagonal(|i| jitter * diagonal[i].widen());
        let largest = largest_eigenvalue(diagonal.len(), &|v| matrix.times(v.view()));
        if let Ok(factor) = matrix.cholesky(&unwatched) {
            let largest_of_inverse =
                largest_eigenvalue(diagonal.len(), &|v| factor.solve(v.clone()));
            let condition = largest * largest_of_inverse;
            return Ok(Whitening {
                factor,
                condition,
                selection: Selection::Pivots,
            });
        }
    }
    Err(KernelError::NotPsd)
}

/// Factorises the Gram matrix of a large sample, which has this diagonal and may be singular.
pub(crate) fn whitening_of_sample<F: Real>(
    gram: &Tiled<f64>,
    diagonal: Array1<F>,
    budget: Budget,
) -> Result<Whitening, KernelError> {
    // The first is the rounding of the entries, and the second that of the factorisation.
    let rounding = (1e3 * F::epsilon().widen()).max(1e5 * f64::EPSILON);
    let diagonal = diagonal.mapv(|entry| entry.widen().max(f64::MIN_POSITIVE / f64::EPSILON));
    for multiple in SAMPLE_JITTERS {
        let jitter = multiple * rounding;
        let mut matrix = gram.to_symmetric(budget)?;
        matrix.add_diagonal(|i| jitter * diagonal[i]);
        if let Ok(factor) = matrix.cholesky(&unwatched) {
            let condition = diagonal.len() as f64 / jitter;
            return Ok(Whitening {
                factor,
                condition,
                selection: Selection::Sample,
            });
        }
    }
    Err(KernelError::NotPsd)
}
