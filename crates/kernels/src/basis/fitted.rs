//! What an estimator sees of a fitted basis.
//!
//! `FittedBasis`, `Form` and `Features` refer to each other, so they share this file.

use std::ops::Range;

use mercer_core::dataset::check_records;
use mercer_linalg::{Budget, Real, Sparse, Tiled};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use crate::basis::whitening::Whitening;
use crate::error::KernelError;
use crate::gram::matrices::finite;
use crate::kernel::Kernel;

/// The rows of a sparse basis that a prediction holds at a time.
const SPARSE_ROWS: usize = 1 << 15;

/// The functions φⱼ that a [`Basis`](crate::Basis) chose, which can be evaluated anywhere.
pub trait FittedBasis<F: Real>: Send + Sync {
    /// The number of input columns.
    fn columns(&self) -> usize;

    /// The number of functions.
    fn size(&self) -> usize;

    /// Overwrites `out[[i, j]]` with the jth of `functions` at xᵢ. Each row of `out` is contiguous.
    fn block(&self, x: ArrayView2<F>, functions: Range<usize>, out: ArrayViewMut2<F>);

    /// Says whether the functions are the kernel at the training points, or give features.
    fn form(&self) -> Result<Form<'_, F>, KernelError>;

    /// Refuses a basis whose parts do not fit together, as after loading a damaged one, with
    /// [`Damaged`](mercer_core::CoreError::Damaged).
    ///
    /// No other method may panic on a basis that passes. Every prediction calls this, so it must be
    /// cheap; a pass over all the stored numbers belongs in [`check_values`](Self::check_values).
    fn check(&self) -> Result<(), KernelError>;

    /// Refuses stored numbers that no fit could have produced, such as an infinite centre, with
    /// [`Damaged`](mercer_core::CoreError::Damaged). It is called only on a basis that has passed
    /// [`check`](Self::check).
    fn check_values(&self) -> Result<(), KernelError> {
        Ok(())
    }

    /// Refuses points where the functions are not defined.
    fn check_points(&self, x: ArrayView2<F>) -> Result<(), KernelError> {
        Ok(check_records(x, Some(self.columns()))?)
    }

    /// The point at which each function is centred, if each is the kernel at a point.
    fn centres(&self) -> Option<ArrayView2<'_, F>> {
        None
    }

    /// This basis as a sparse one, if most of its functions are 0 at any one point.
    #[doc(hidden)]
    fn as_sparse(&self) -> Option<&dyn SparseBasis<F>> {
        None
    }

    /// The matrix φⱼ(xᵢ), not yet computed and not checked.
    #[doc(hidden)]
    fn tiles<'a>(&'a self, x: ArrayView2<'a, F>) -> Tiled<'a, F> {
        Tiled::new(x.nrows(), self.size(), move |rows, functions, out| {
            self.block(x.slice(s![rows, ..]), functions, out);
        })
    }

    /// Computes Σⱼ φⱼ(xᵢ) · `coefficients[j]` for each row of `x`, and checks nothing.
    #[doc(hidden)]
    fn times(&self, x: ArrayView2<F>, coefficients: ArrayView2<F>) -> Array2<F> {
        self.tiles(x.view()).times(coefficients)
    }

    /// Computes Σⱼ φⱼ(xᵢ) · `coefficients[j]` for each row of `x`, after checking the basis and
    /// `x`.
    fn combine(
        &self,
        x: ArrayView2<F>,
        coefficients: ArrayView2<F>,
    ) -> Result<Array2<F>, KernelError> {
        self.check()?;
        self.check_points(x)?;
        if coefficients.nrows() != self.size() {
            return Err(KernelError::Coefficients {
                expected: self.size(),
                found: coefficients.nrows(),
            });
        }
        match self.as_sparse() {
            Some(sparse) => finite(combine_sparse(sparse, x, coefficients)?),
            None => finite(self.times(x, coefficients)),
        }
    }
}

fn combine_sparse<F: Real>(
    basis: &dyn SparseBasis<F>,
    x: ArrayView2<F>,
    coefficients: ArrayView2<F>,
) -> Result<Array2<F>, KernelError> {
    let mut combined = Array2::zeros((x.nrows(), coefficients.ncols()));
    for (number, chunk) in x.axis_chunks_iter(Axis(0), SPARSE_ROWS).enumerate() {
        let first_row = number * SPARSE_ROWS;
        let values = basis
            .rows(chunk, Budget::default())
            .map_err(|error| error.map_row(|row| first_row + row))?;
        for row in 0..chunk.nrows() {
            let mut outputs = combined.row_mut(first_row + row);
            for (function, value) in values.row(row) {
                outputs.scaled_add(F::cast(value), &coefficients.row(function));
            }
        }
    }
    Ok(combined)
}

/// A [`FittedBasis`] that can give its values as a sparse matrix.
#[doc(hidden)]
pub trait SparseBasis<F: Real>: Send + Sync {
    /// The matrix φⱼ(xᵢ), at points that have been checked.
    fn rows(&self, x: ArrayView2<F>, budget: Budget) -> Result<Sparse, KernelError>;
}

/// What an estimator needs to know of a basis to penalise coefficients as the kernel does.
#[derive(Clone, Copy)]
pub enum Form<'a, F> {
    /// φⱼ = k(·, xⱼ) for every training point, so coefficients α have the squared norm αᵀKα.
    Dual(&'a dyn Kernel<F>),
    /// The functions give features, whose weights w have the squared norm |w|².
    Primal(Features<'a, F>),
}

/// A basis seen as features z(x), with z(x)·z(x') ≈ k(x, x'), so that a linear model on them is a
/// kernel model. They are computed in `f64`.
///
/// For most bases the features are the functions themselves. For [`Landmarks`](crate::Landmarks)
/// they are the functions *whitened*: z = φU⁻¹, where UᵀU is the landmarks' Gram matrix.
#[derive(Clone, Copy)]
pub struct Features<'a, F> {
    pub(super) basis: &'a dyn FittedBasis<F>,
    pub(super) whitening: Option<&'a Whitening>,
}
