//! Dense Gram matrices, and products with them.

use mercer_core::CoreError;
use mercer_core::dataset::check_finite;
use mercer_linalg::{Budget, Real, Tiled, first_non_finite};
use ndarray::{Array1, Array2, ArrayBase, ArrayView2, Axis, Data, Ix2};

use crate::error::KernelError;
use crate::kernel::Kernel;
use crate::points;
use crate::prepared::Prepared;

/// The matrix k(xᵢ, yⱼ), whose tiles are computed when they are used. Neither the kernel nor the
/// points are checked.
pub fn tiles<'a, F: Real, K: Kernel<F> + ?Sized>(
    kernel: &'a K,
    x: ArrayView2<'a, F>,
    y: ArrayView2<'a, F>,
) -> Tiled<'a, F> {
    let prepared_x = kernel.prepare(x);
    let prepared_y = kernel.prepare(y);
    Tiled::new(x.nrows(), y.nrows(), move |rows, columns, out| {
        kernel.prepared_block(
            &mut prepared_x.side(x.view(), rows),
            &mut prepared_y.side(y.view(), columns),
            out,
        );
    })
}

/// The value k(xᵢ, xᵢ) at each row. Neither the kernel nor the points are checked.
pub fn diagonal<F: Real>(kernel: &(impl Kernel<F> + ?Sized), x: ArrayView2<F>) -> Array1<F> {
    prepared_diagonal(kernel, x, &kernel.prepare(x))
}

/// The value k(xᵢ, xᵢ) at each row, given what the kernel `prepared` from the rows.
pub(crate) fn prepared_diagonal<F: Real>(
    kernel: &(impl Kernel<F> + ?Sized),
    x: ArrayView2<F>,
    prepared: &Prepared<F>,
) -> Array1<F> {
    if prepared.is_unchanged() {
        return x
            .outer_iter()
            .map(|point| kernel.eval(point, point))
            .collect();
    }
    let mut values = Array2::zeros((x.nrows(), 1));
    for (row, value) in values.axis_chunks_iter_mut(Axis(0), 1).enumerate() {
        let side = || prepared.side(x.view(), row..row + 1);
        kernel.prepared_block(&mut side(), &mut side(), value);
    }
    values.remove_axis(Axis(1))
}

/// The Gram matrix k(xᵢ, xⱼ). Half of it is computed, and it is symmetric to the last bit.
pub fn gram<F: Real>(
    kernel: &impl Kernel<F>,
    x: &ArrayBase<impl Data<Elem = F>, Ix2>,
) -> Result<Array2<F>, KernelError> {
    let matrix = checked_tiles(kernel, x.view(), x.view())?;
    Ok(matrix.to_dense_symmetric(Budget::default())?)
}

/// The matrix k(xᵢ, yⱼ), with a row for each row of `x`.
pub fn cross_gram<F: Real>(
    kernel: &impl Kernel<F>,
    x: &ArrayBase<impl Data<Elem = F>, Ix2>,
    y: &ArrayBase<impl Data<Elem = F>, Ix2>,
) -> Result<Array2<F>, KernelError> {
    let matrix = checked_tiles(kernel, x.view(), y.view())?;
    Ok(matrix.to_dense(Budget::default())?)
}

/// The product of the Gram matrix of `x` with `v`, computed without holding that matrix.
pub fn gram_product<F: Real>(
    kernel: &impl Kernel<F>,
    x: &ArrayBase<impl Data<Elem = F>, Ix2>,
    v: &ArrayBase<impl Data<Elem = F>, Ix2>,
) -> Result<Array2<F>, KernelError> {
    check_coefficients(v.view(), x.nrows())?;
    let matrix = checked_tiles(kernel, x.view(), x.view())?;
    finite(matrix.symmetric_times(v.view()))
}

/// The product of the matrix k(xᵢ, yⱼ) with `v`, computed without holding that matrix.
pub fn cross_gram_product<F: Real>(
    kernel: &impl Kernel<F>,
    x: &ArrayBase<impl Data<Elem = F>, Ix2>,
    y: &ArrayBase<impl Data<Elem = F>, Ix2>,
    v: &ArrayBase<impl Data<Elem = F>, Ix2>,
) -> Result<Array2<F>, KernelError> {
    check_coefficients(v.view(), y.nrows())?;
    let matrix = checked_tiles(kernel, x.view(), y.view())?;
    finite(matrix.times(v.view()))
}

fn checked_tiles<'a, F: Real>(
    kernel: &'a impl Kernel<F>,
    x: ArrayView2<'a, F>,
    y: ArrayView2<'a, F>,
) -> Result<Tiled<'a, F>, KernelError> {
    points::check_for(kernel, y, None)?;
    points::check_for(kernel, x, Some(y.ncols()))?;
    Ok(tiles(kernel, x, y))
}

fn check_coefficients<F: Real>(v: ArrayView2<F>, expected: usize) -> Result<(), KernelError> {
    if v.nrows() != expected {
        return Err(KernelError::Coefficients {
            expected,
            found: v.nrows(),
        });
    }
    Ok(check_finite("coefficients", v)?)
}

/// Passes a product on unless it holds NaN or infinity, as a whole row does if one kernel value
/// does.
pub(crate) fn finite<F: Real>(product: Array2<F>) -> Result<Array2<F>, KernelError> {
    match first_non_finite(product.view()) {
        Some((row, _)) => Err(CoreError::Overflow { row }.into()),
        None => Ok(product),
    }
}
