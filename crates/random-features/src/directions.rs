//! Projections onto a set of directions, which Fourier and projection features share.

use mercer_core::dataset::check_finite;
use mercer_kernels::{KernelError, Real, require_sound};
use mercer_linalg::set_product;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, s};
use serde::{Deserialize, Serialize};

/// The linear functions uⱼ·(x - origin).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Directions<F> {
    origin: Array1<F>,
    /// The directions uⱼ, one per column, which is how the product reads them fastest.
    #[serde(
        with = "mercer_core::pool::rows",
        bound(serialize = "F: Serialize", deserialize = "F: Deserialize<'de>")
    )]
    directions: Array2<F>,
}

impl<F: Real> Directions<F> {
    /// Takes the directions from the `rows` of a matrix.
    pub(crate) fn new(origin: Array1<f64>, rows: &Array2<f64>) -> Result<Self, KernelError> {
        let directions = rows.t().as_standard_layout().mapv(F::cast);
        check_finite("frequencies", directions.t())?;
        Ok(Self {
            origin: origin.mapv(F::cast),
            directions,
        })
    }

    pub(crate) fn columns(&self) -> usize {
        self.origin.len()
    }

    pub(crate) fn count(&self) -> usize {
        self.directions.ncols()
    }

    /// Overwrites `out` with the projections of `x` onto the directions from number `first` on.
    pub(crate) fn project(&self, x: ArrayView2<F>, first: usize, out: ArrayViewMut2<F>) {
        let directions = self.directions.slice(s![.., first..first + out.ncols()]);
        set_product(out, (&x - &self.origin).view(), directions);
    }

    pub(crate) fn check(&self) -> Result<(), KernelError> {
        require_sound(!self.directions.is_empty(), "it has no directions")?;
        require_sound(
            self.directions.nrows() == self.columns(),
            "its directions do not match its columns",
        )
    }

    pub(crate) fn check_values(&self) -> Result<(), KernelError> {
        let mut numbers = self.directions.iter().chain(&self.origin);
        require_sound(
            numbers.all(|number| number.is_finite()),
            "its directions are not finite",
        )
    }
}
