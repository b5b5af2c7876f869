//! faer's single-threaded routines on ndarray views. Callers spread tiles over rayon themselves,
//! which nests safely and gives the same sums on any number of threads.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::matmul::{matmul, triangular, triangular::BlockStructure};
use faer::linalg::triangular_solve;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use crate::Real;

/// Routines compiled once per float type, so that faer's generics stay out of dependent crates.
pub trait Blas: Sized {
    /// `out = scale · a b`, on top of what `out` holds if `add`.
    fn gemm(
        out: ArrayViewMut2<Self>,
        add: bool,
        scale: Self,
        a: ArrayView2<Self>,
        b: ArrayView2<Self>,
    );
    /// `out += scale · aᵀa`, in the upper triangle only.
    fn add_upper_square(out: ArrayViewMut2<Self>, scale: Self, a: ArrayView2<Self>);
    /// Replaces the upper triangle by U with UᵀU = `matrix`; false if there is none.
    fn factor_upper(matrix: ArrayViewMut2<Self>) -> bool;
    /// `rhs = U⁻¹ rhs`.
    fn solve_upper(upper: ArrayView2<Self>, rhs: ArrayViewMut2<Self>);
    /// `rhs = U⁻ᵀ rhs`.
    fn solve_upper_transposed(upper: ArrayView2<Self>, rhs: ArrayViewMut2<Self>);
}

macro_rules! impl_blas {
    ($float:ty) => {
        impl Blas for $float {
            fn gemm(
                out: ArrayViewMut2<Self>,
                add: bool,
                scale: Self,
                a: ArrayView2<Self>,
                b: ArrayView2<Self>,
            ) {
                let accumulate = if add { Accum::Add } else { Accum::Replace };
                // faer is fastest into columns, and our rows are the columns of the transpose.
                let (a, b) = (as_faer(a).transpose(), as_faer(b).transpose());
                matmul(as_faer_mut(out).transpose_mut(), accumulate, b, a, scale, Par::Seq);
            }

            fn add_upper_square(out: ArrayViewMut2<Self>, scale: Self, a: ArrayView2<Self>) {
                triangular::matmul(
                    as_faer_mut(out).transpose_mut(),
                    BlockStructure::TriangularLower,
                    Accum::Add,
                    as_faer(a).transpose(),
                    BlockStructure::Rectangular,
                    as_faer(a),
                    BlockStructure::Rectangular,
                    scale,
                    Par::Seq,
                );
            }

            fn factor_upper(matrix: ArrayViewMut2<Self>) -> bool {
                let scratch = llt::cholesky_in_place_scratch::<Self>(
                    matrix.nrows(),
                    Par::Seq,
                    Default::default(),
                );
                llt::cholesky_in_place(
                    as_faer_mut(matrix).transpose_mut(),
                    Default::default(),
                    Par::Seq,
                    MemStack::new(&mut MemBuffer::new(scratch)),
                    Default::default(),
                )
                .is_ok()
            }

            fn solve_upper(upper: ArrayView2<Self>, rhs: ArrayViewMut2<Self>) {
                triangular_solve::solve_upper_triangular_in_place(
                    as_faer(upper),
                    as_faer_mut(rhs),
                    Par::Seq,
                );
            }

            fn solve_upper_transposed(upper: ArrayView2<Self>, rhs: ArrayViewMut2<Self>) {
                let lower = as_faer(upper).transpose();
                triangular_solve::solve_lower_triangular_in_place(
                    lower,
                    as_faer_mut(rhs),
                    Par::Seq,
                );
            }
        }
    };
}

impl_blas!(f32);
impl_blas!(f64);

pub(crate) fn as_faer<F>(view: ArrayView2<'_, F>) -> MatRef<'_, F> {
    let ((rows, columns), strides) = (view.dim(), view.strides());
    // SAFETY: the pointer, shape and strides are those of a live view, borrowed for as long.
    unsafe { MatRef::from_raw_parts(view.as_ptr(), rows, columns, strides[0], strides[1]) }
}

pub(crate) fn as_faer_mut<F>(mut view: ArrayViewMut2<'_, F>) -> MatMut<'_, F> {
    let ((rows, columns), start) = (view.dim(), view.as_mut_ptr());
    let strides = view.strides();
    // SAFETY: as in `as_faer`; the view is consumed, so the access stays exclusive.
    unsafe { MatMut::from_raw_parts_mut(start, rows, columns, strides[0], strides[1]) }
}

/// `out = a b`, on this thread.
pub fn set_product<F: Real>(out: ArrayViewMut2<F>, a: ArrayView2<F>, b: ArrayView2<F>) {
    F::gemm(out, false, F::one(), a, b);
}

/// `out += scale · a b`, on this thread.
pub fn add_product<F: Real>(out: ArrayViewMut2<F>, scale: F, a: ArrayView2<F>, b: ArrayView2<F>) {
    F::gemm(out, true, scale, a, b);
}

/// `a b`, with the rows of `a` spread over threads.
pub fn product<F: Real>(a: ArrayView2<F>, b: ArrayView2<F>) -> Array2<F> {
    const ROWS: usize = 384;
    let mut out = Array2::zeros((a.nrows(), b.ncols()));
    out.axis_chunks_iter_mut(Axis(0), ROWS)
        .into_par_iter()
        .zip(a.axis_chunks_iter(Axis(0), ROWS))
        .for_each(|(out, a)| set_product(out, a, b));
    out
}
