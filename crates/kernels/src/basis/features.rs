//! Computing the features of a basis.

use super::fitted::SparseBasis;
use mercer_core::CoreError;
use mercer_linalg::{Budget, Cholesky, Real, Tiled, first_non_finite};
use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use crate::basis::fitted::{Features, FittedBasis};
use crate::basis::whitening::{Selection, Whitening};
use crate::error::KernelError;

/// Rows are worked on this many at a time.
const STRIP: usize = 192;

/// Fewer features than this are computed before another thread could start.
const CELLS_PER_TASK: usize = 1 << 14;

impl<'a, F: Real> Features<'a, F> {
    /// The features of a basis whose functions need no whitening.
    pub fn new(basis: &'a dyn FittedBasis<F>) -> Self {
        Self {
            basis,
            whitening: None,
        }
    }

    pub(crate) fn whitened(basis: &'a dyn FittedBasis<F>, whitening: &'a Whitening) -> Self {
        Self {
            basis,
            whitening: Some(whitening),
        }
    }

    /// The number of features.
    pub fn size(&self) -> usize {
        self.basis.size()
    }

    /// Whether these are the whitened functions of [`Landmarks`](crate::Landmarks).
    #[doc(hidden)]
    pub fn is_whitened(&self) -> bool {
        self.whitening.is_some()
    }

    /// The factor by which whitening can magnify the rounding in a matrix of sums of products. It
    /// is 1 if there is no whitening.
    #[doc(hidden)]
    pub fn condition(&self) -> f64 {
        self.whitening.map_or(1.0, |whitening| whitening.condition)
    }

    /// If the landmarks are a uniform sample of the training rows, the matrix U whose columns are their
    /// own features.
    #[doc(hidden)]
    pub fn of_sample(&self) -> Option<&'a Cholesky<f64>> {
        let whitening = self.whitening?;
        (whitening.selection == Selection::Sample).then_some(&whitening.factor)
    }

    /// The basis, if most of its features are 0 at any one point.
    #[doc(hidden)]
    pub fn as_sparse(&self) -> Option<&'a dyn SparseBasis<F>> {
        self.basis.as_sparse()
    }

    /// The basis functions at `x`, before whitening, not yet computed and not checked.
    pub fn functions<'b>(&'b self, x: ArrayView2<'b, F>) -> Tiled<'b, f64> {
        self.basis.tiles(x).cast()
    }

    /// Turns each row of function values into a row of features.
    pub fn whiten(&self, rows: ArrayViewMut2<f64>) {
        if let Some(whitening) = self.whitening {
            whitening.whiten(rows);
        }
    }

    /// Turns weights on the features, a column per output, into coefficients of the functions.
    pub fn coefficients(&self, mut weights: Array2<f64>) -> Array2<f64> {
        if let Some(whitening) = self.whitening {
            whitening.factor.solve_upper(weights.view_mut());
        }
        weights
    }

    /// The features of each row of `x`.
    pub fn to_dense<G: Real>(
        &self,
        x: ArrayView2<F>,
        budget: Budget,
    ) -> Result<Array2<G>, KernelError> {
        let mut dense = budget.zeros(x.nrows(), self.size())?;
        let strips = dense
            .axis_chunks_iter_mut(Axis(0), STRIP)
            .into_par_iter()
            .with_min_len(CELLS_PER_TASK.div_ceil(STRIP * self.size().max(1)))
            .enumerate();
        let overflows = strips.filter_map(|(strip, mut out)| {
            let mut values = Array2::zeros(out.dim());
            let from_strip_on = x.slice(s![strip * STRIP.., ..]);
            self.functions(from_strip_on)
                .fill_rows(0, values.view_mut());
            self.whiten(values.view_mut());
            out.zip_mut_with(&values, |out, &value| *out = G::cast(value));
            let (row, _) = first_non_finite(out.view())?;
            Some(strip * STRIP + row)
        });
        match overflows.min() {
            Some(row) => Err(CoreError::Overflow { row }.into()),
            None => Ok(dense),
        }
    }
}
