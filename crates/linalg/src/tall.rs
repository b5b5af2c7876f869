//! Products and orthonormal bases of tall matrices, with the rows spread over threads.

use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use crate::budget::Budget;
use crate::dense::Eigen;
use crate::error::LinalgError;
use crate::memory::Aligned;
use crate::products::{add_product, add_upper_square, mirror_upper, product, serial_product};
use crate::simd;

const ROWS_PER_TASK: usize = 2048;

/// Among unit columns, a direction of less squared length than this is only rounding error.
const MIN_SQUARE_IN_FIRST_PASS: f64 = 1e-13;
/// A unit direction that a second projection shrinks to less than this was only rounding error too.
const MIN_SQUARE_IN_SECOND_PASS: f64 = 1e-2;

/// The inner products aᵀb of the columns of `a` with those of `b`.
pub fn inner_products(a: ArrayView2<f64>, b: ArrayView2<f64>) -> Array2<f64> {
    let parts: Vec<_> = a
        .axis_chunks_iter(Axis(0), ROWS_PER_TASK)
        .into_par_iter()
        .zip(b.axis_chunks_iter(Axis(0), ROWS_PER_TASK))
        .map(|(a, b)| serial_product(a.t(), b))
        .collect();

    let mut sum = Array2::zeros((a.ncols(), b.ncols()));
    for part in &parts {
        sum += part;
    }
    sum
}

/// The matrix ZᵀWZ, where Z is `rows` with a last column of ones, and W is diagonal with these `weights`.
///
/// It is the Hessian of a linear model with an intercept. No weight may be negative.
pub fn bordered_square(rows: ArrayView2<f64>, weights: ArrayView1<f64>) -> Array2<f64> {
    /// A square of this many entries has enough tiles for the threads. Smaller ones are summed in parts.
    const AMPLE_ENTRIES: usize = 1 << 18;

    let order = rows.ncols() + 1;
    let most_parts = (AMPLE_ENTRIES / order.pow(2)).max(1);
    let part_rows = rows.nrows().div_ceil(most_parts).max(ROWS_PER_TASK);
    let parts: Vec<_> = rows
        .axis_chunks_iter(Axis(0), part_rows)
        .into_par_iter()
        .zip(weights.axis_chunks_iter(Axis(0), part_rows))
        .map(|(rows, weights)| upper_bordered_square(rows, weights))
        .collect();

    let mut parts = parts.into_iter();
    let mut sum = parts
        .next()
        .unwrap_or_else(|| Array2::zeros((order, order)));
    for part in parts {
        sum += &part;
    }
    mirror_upper(sum.view_mut());
    sum
}

fn upper_bordered_square(rows: ArrayView2<f64>, weights: ArrayView1<f64>) -> Array2<f64> {
    const ROWS_AT_ONCE: usize = 256;
    const PANEL_COLUMNS: usize = 336;

    let order = rows.ncols() + 1;
    let mut square = Array2::zeros((order, order));
    let mut space = Aligned::new(ROWS_AT_ONCE.min(rows.nrows()) * order);
    let chunks = rows.axis_chunks_iter(Axis(0), ROWS_AT_ONCE);
    for (rows, weights) in chunks.zip(weights.axis_chunks_iter(Axis(0), ROWS_AT_ONCE)) {
        let rows = rows.as_standard_layout();
        let entries = rows.as_slice().expect("standard layout");
        let mut scaled = space.matrix(rows.nrows(), order);
        let outputs = scaled.as_slice_mut().expect("standard layout");
        simd::widest(
            #[inline(always)]
            || {
                for (row, (out, weight)) in outputs.chunks_mut(order).zip(weights).enumerate() {
                    let root = weight.sqrt();
                    let values = &entries[row * (order - 1)..][..order - 1];
                    for (out, value) in out.iter_mut().zip(values) {
                        *out = root * value;
                    }
                    out[order - 1] = root;
                }
            },
        );
        let panels: Vec<_> = scaled.axis_chunks_iter(Axis(1), PANEL_COLUMNS).collect();
        add_upper_square(square.view_mut(), &panels);
    }
    square
}

/// Subtracts the product `a b` from `out`.
pub(crate) fn subtract_product(out: &mut Array2<f64>, a: ArrayView2<f64>, b: ArrayView2<f64>) {
    out.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK)
        .into_par_iter()
        .zip(a.axis_chunks_iter(Axis(0), ROWS_PER_TASK))
        .for_each(|(out, a)| add_product(out, -1.0, a, b));
}

/// Removes from `columns` their components along the orthonormal columns of `basis`.
pub(crate) fn project_out(columns: &mut Array2<f64>, basis: ArrayView2<f64>) {
    let components = inner_products(basis, columns.view());
    subtract_product(columns, basis, components.view());
}

/// An orthonormal basis of what `columns` add to the span of the orthonormal `basis`.
///
/// The method is the SVQB of Stathopoulos and Wu (2002), "A block orthogonalization procedure with
/// constant synchronization requirements".
pub(crate) fn orthonormal_extension(
    mut columns: Array2<f64>,
    basis: ArrayView2<f64>,
) -> Result<Array2<f64>, LinalgError> {
    project_out(&mut columns, basis);
    let gram = inner_products(columns.view(), columns.view());
    let to_unit_length = gram.diag().mapv(|square| {
        if square.is_normal() {
            square.sqrt().recip()
        } else {
            0.0
        }
    });
    columns = whiten(&columns, gram, &to_unit_length, MIN_SQUARE_IN_FIRST_PASS)?;

    // The second pass removes what the first left through cancellation.
    project_out(&mut columns, basis);
    let gram = inner_products(columns.view(), columns.view());
    let unscaled = Array1::ones(columns.ncols());
    whiten(&columns, gram, &unscaled, MIN_SQUARE_IN_SECOND_PASS)
}

/// Orthonormal combinations of `columns`, whose inner products are `gram`. The columns are first
/// multiplied by `scales`, and directions of less squared length than `min_square` are dropped.
fn whiten(
    columns: &Array2<f64>,
    gram: Array2<f64>,
    scales: &Array1<f64>,
    min_square: f64,
) -> Result<Array2<f64>, LinalgError> {
    let row_scales = scales.view().insert_axis(Axis(1));
    let scaled_gram = gram * scales * row_scales;
    let Eigen { values, vectors } = Eigen::of(scaled_gram.view(), Budget::default())?;

    let dropped = values
        .iter()
        .take_while(|&&value| value < min_square)
        .count();
    let lengths = values.slice(s![dropped..]).sqrt();
    let combinations = &vectors.slice(s![.., dropped..]) / &lengths * row_scales;
    Ok(product(columns.view(), combinations.view()))
}
