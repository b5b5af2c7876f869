//! Sums over columns that no matrix product gives.

use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, aview_mut1, s};

use super::dispatch::{for_each_row, widest};
use crate::real::Real;

/// The length of a run: the sums for so many rows of y are made together, in registers.
pub(super) const RUN: usize = 48;

/// Fills `out` with Σₖ `term(xᵢₖ, yⱼₖ)`, and hands each row to `finish` while it is in cache.
#[inline(always)]
pub fn pairwise_sums<F: Real>(
    x: ArrayView2<F>,
    y: ArrayView2<F>,
    out: ArrayViewMut2<F>,
    term: impl Fn(F, F) -> F + Copy,
    mut finish: impl FnMut(&mut [F]),
) {
    assert_eq!(
        x.ncols(),
        y.ncols(),
        "both sets of points need the same columns"
    );
    let width = x.ncols();
    let x = x.as_standard_layout();
    let y = y.as_standard_layout();
    let runs = transposed_runs(y.as_slice().expect("standard layout"), width);

    let mut points = x
        .rows()
        .into_iter()
        .map(|row| row.to_slice().expect("standard layout"));
    for_each_row(out, |row| {
        let point = points.next().expect("a point per row");
        widest(
            #[inline(always)]
            || {
                for (k, run) in row.chunks_mut(RUN).enumerate() {
                    sum_run(run, point, &runs[k * width..][..width], term);
                }
            },
        );
        finish(row);
    });
}

/// The product of `x` with `matrix`, in which equal rows of `x` give equal results wherever they
/// stand. A blocked product does not promise that.
pub fn product_by_rows<F: Real>(x: ArrayView2<F>, matrix: ArrayView2<F>) -> Array2<F> {
    let mut out = Array2::zeros((x.nrows(), matrix.ncols()));
    pairwise_sums(
        x,
        matrix.t(),
        out.view_mut(),
        #[inline(always)]
        |x, y| x * y,
        |_| (),
    );
    out
}

/// For each row yⱼ and each column k, the sum Σᵢ `term(weights[[i, j]], xᵢₖ, yⱼₖ)`.
#[inline(always)]
pub fn weighted_column_sums<F: Real>(
    x: ArrayView2<F>,
    y: ArrayView2<F>,
    weights: ArrayView2<F>,
    term: impl Fn(F, F, F) -> F + Copy,
) -> Array2<F> {
    assert_eq!(weights.dim(), (x.nrows(), y.nrows()), "one weight per pair");
    let width = y.ncols();
    let x_columns = x.t().as_standard_layout().into_owned();
    let y = y.as_standard_layout();
    let y_runs = transposed_runs(y.as_slice().expect("standard layout"), width);

    let mut out = Array2::zeros(y.dim());
    let mut weight_run = vec![[F::zero(); RUN]; x.nrows()];
    for (number, mut out) in out.axis_chunks_iter_mut(Axis(0), RUN).enumerate() {
        let run_weights = weights.slice(s![.., number * RUN..number * RUN + out.nrows()]);
        for (padded, row) in weight_run.iter_mut().zip(run_weights.rows()) {
            aview_mut1(&mut padded[..row.len()]).assign(&row);
        }
        for (k, x_column) in x_columns.rows().into_iter().enumerate() {
            let x_column = x_column.to_slice().expect("standard layout");
            let y_run = y_runs[number * width + k];
            let sums = widest(
                #[inline(always)]
                || {
                    let mut sums = [F::zero(); RUN];
                    for (&x, weights) in x_column.iter().zip(&weight_run) {
                        for lane in 0..RUN {
                            sums[lane] += term(weights[lane], x, y_run[lane]);
                        }
                    }
                    sums
                },
            );
            for (out, sum) in out.column_mut(k).into_iter().zip(sums) {
                *out = sum;
            }
        }
    }
    out
}

/// Rearranges rows of this width so that each run of them is stored column by column. The last run
/// is padded with zeros.
pub(super) fn transposed_runs<F: Real>(rows: &[F], width: usize) -> Vec<[F; RUN]> {
    let count = rows.len().checked_div(width).unwrap_or(0);
    let mut runs = vec![[F::zero(); RUN]; count.div_ceil(RUN) * width];
    for j in 0..count {
        let row = &rows[j * width..][..width];
        let columns = &mut runs[j / RUN * width..];
        for (column, &value) in columns.iter_mut().zip(row) {
            column[j % RUN] = value;
        }
    }
    runs
}

/// Overwrites `run` with Σₖ `term(pointₖ, yₖ)` for each row y of a run, given by its columns.
#[inline(always)]
pub(super) fn sum_run<F: Real>(
    run: &mut [F],
    point: &[F],
    columns: &[[F; RUN]],
    term: impl Fn(F, F) -> F,
) {
    let mut sums = [F::zero(); RUN];
    for (&x, column) in point.iter().zip(columns) {
        for (sum, &y) in sums.iter_mut().zip(column) {
            *sum += term(x, y);
        }
    }
    // A copy of fixed length needs no call.
    match run.first_chunk_mut() {
        Some(whole) => *whole = sums,
        None => run.copy_from_slice(&sums[..run.len()]),
    }
}
