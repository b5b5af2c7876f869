//! Matrix products on ndarray views, and what is made of them.

use crate::bf16::Bf16;
use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use crate::blas::Update;
use crate::grid::{grid, spans};
use crate::real::Real;

/// Overwrites `out` with the product `a b`, on this thread.
pub fn set_product<F: Real>(out: ArrayViewMut2<F>, a: ArrayView2<F>, b: ArrayView2<F>) {
    F::gemm(out, Update::Overwrite, F::one(), a, b);
}

/// Adds `scale · a b` to `out`, on this thread.
pub fn add_product<F: Real>(out: ArrayViewMut2<F>, scale: F, a: ArrayView2<F>, b: ArrayView2<F>) {
    F::gemm(out, Update::Add, scale, a, b);
}

/// The product `a b`, computed on this thread.
pub(crate) fn serial_product<F: Real>(a: ArrayView2<F>, b: ArrayView2<F>) -> Array2<F> {
    let mut out = Array2::zeros((a.nrows(), b.ncols()));
    set_product(out.view_mut(), a, b);
    out
}

/// The product `a b`, with the rows of `a` spread over threads.
pub fn product<F: Real>(a: ArrayView2<F>, b: ArrayView2<F>) -> Array2<F> {
    const FEWEST_ROWS_PER_TASK: usize = 384;
    /// Fewer multiplications than this are not worth handing to another thread.
    const LEAST_WORK_PER_TASK: usize = 1 << 16;

    let task_rows =
        FEWEST_ROWS_PER_TASK * (LEAST_WORK_PER_TASK / FEWEST_ROWS_PER_TASK / b.len().max(1)).max(1);
    let mut out = Array2::zeros((a.nrows(), b.ncols()));
    out.axis_chunks_iter_mut(Axis(0), task_rows)
        .into_par_iter()
        .zip(a.axis_chunks_iter(Axis(0), task_rows))
        .for_each(|(out, a)| set_product(out, a, b));
    out
}

/// Adds AᵀA to the upper triangle of `out`, with its tiles spread over threads.
///
/// A is given as panels of columns, all but the last of one width. Contiguous ones are fastest.
pub fn add_upper_square<F: Real>(out: ArrayViewMut2<F>, panels: &[ArrayView2<F>]) {
    for_each_upper_tile(out, panels, |tile, i, j| {
        if i == j {
            F::add_upper_square(tile, F::one(), panels[i]);
        } else {
            add_product(tile, F::one(), panels[i].t(), panels[j]);
        }
    });
}

/// Adds AᵀA to the upper triangle of `out` as [`add_upper_square`] does, but with A rounded to [`Bf16`]
/// where that is faster. It may change entries under the diagonal. All rows must be contiguous.
pub fn add_upper_square_roughly(out: ArrayViewMut2<f32>, panels: &[ArrayView2<f32>]) {
    let Some(bf16) = Bf16::detect() else {
        return add_upper_square(out, panels);
    };
    let rounded: Vec<_> = panels.par_iter().map(|&panel| bf16.round(panel)).collect();
    for_each_upper_tile(out, panels, |tile, i, j| {
        bf16.add_inner_products(tile, 1.0, &rounded[i], &rounded[j])
    });
}

/// Calls `update` on each upper tile of `square`, with the numbers of the two panels that meet there.
fn for_each_upper_tile<F: Real>(
    square: ArrayViewMut2<F>,
    panels: &[ArrayView2<F>],
    update: impl Fn(ArrayViewMut2<F>, usize, usize) + Sync,
) {
    let side = panels.first().map_or(1, |panel| panel.ncols().max(1));
    let upper_tiles: Vec<_> = grid(square, side, side)
        .into_iter()
        .flatten()
        .filter(|tile| tile.rows.start <= tile.columns.start)
        .collect();
    upper_tiles
        .into_par_iter()
        .with_max_len(1)
        .for_each(|tile| {
            update(
                tile.entries,
                tile.rows.start / side,
                tile.columns.start / side,
            )
        });
}

/// Copies the upper triangle of a square matrix into the lower.
pub fn mirror_upper<F: Real>(mut square: ArrayViewMut2<F>) {
    /// So many rows use the whole of each cache line that is fetched from above the diagonal.
    const ROWS_AT_ONCE: usize = 8;

    for rows in spans(square.nrows(), ROWS_AT_ONCE) {
        for j in 0..rows.end {
            for i in rows.start.max(j + 1)..rows.end {
                square[[i, j]] = square[[j, i]];
            }
        }
    }
}

/// Makes linearly independent rows orthonormal, in order, by the Gram-Schmidt process.
///
/// The rows are taken in panels, so that most of the work is matrix products.
pub fn orthonormalise_rows(mut matrix: ArrayViewMut2<f64>) {
    const PANEL_ROWS: usize = 32;

    for rows in spans(matrix.nrows(), PANEL_ROWS) {
        let (done, mut panel) = matrix.multi_slice_mut((s![..rows.start, ..], s![rows, ..]));
        project_out(panel.view_mut(), done.view());

        for i in 0..panel.nrows() {
            let (done, mut row) = panel.multi_slice_mut((s![..i, ..], s![i..=i, ..]));
            project_out(row.view_mut(), done.view());
            let length = row.row(0).dot(&row.row(0)).sqrt();
            row /= length;
        }
    }
}

/// Removes from `rows` their components along the rows of `orthonormal`.
fn project_out(mut rows: ArrayViewMut2<f64>, orthonormal: ArrayView2<f64>) {
    // The second pass removes what the first left through cancellation.
    for _ in 0..2 {
        let components = serial_product(rows.view(), orthonormal.t());
        add_product(rows.view_mut(), -1.0, components.view(), orthonormal);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_upper_square_mirrors_to_the_whole() {
        let a = Array2::from_shape_fn((7, 401), |(i, j)| ((i * j + j) % 5) as f64);
        let mut square = Array2::zeros((401, 401));
        let panels: Vec<_> = a.axis_chunks_iter(Axis(1), 96).collect();
        add_upper_square(square.view_mut(), &panels);
        mirror_upper(square.view_mut());
        assert_eq!(square, a.t().dot(&a));
    }

    #[test]
    fn rows_become_orthonormal_in_order() {
        let original = Array2::from_shape_fn((70, 70), |(i, j)| {
            ((i * i * 7 + j * j * j + i * j) as f64).sin()
        });
        let mut rows = original.clone();
        orthonormalise_rows(rows.view_mut());

        let errors = rows.dot(&rows.t()) - Array2::<f64>::eye(70);
        assert!(errors.iter().all(|error| error.abs() < 1e-12));
        for ((i, j), component) in original.dot(&rows.t()).indexed_iter() {
            assert!(j <= i || component.abs() < 1e-12);
        }
    }
}
