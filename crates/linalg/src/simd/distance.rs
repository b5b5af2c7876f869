//! Squared Euclidean distances, between two points or two sets of them.

use std::cell::LazyCell;

use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};
use pulp::Arch;

use super::dispatch::{for_each_row, vectorised, widest};
use super::pairwise::{RUN, sum_run, transposed_runs};
use crate::blas::Update;
use crate::memory::Aligned;
use crate::real::Real;

/// |x|² + |y|² - 2x·y is trusted while it keeps this share of |x|² + |y|²: five bits lost at most.
const TRUSTED_SHARE: f64 = 1.0 / 32.0;
/// Up to this many columns, subtracting is as fast as multiplying matrices.
const FEW_COLUMNS: usize = 4;
/// With so few rows on either side, rearranging the other side does not pay.
const FEW_ROWS: usize = 3;

/// The squared distance |x - y|² between two points, computed from their differences.
pub fn squared_distance<F: Real>(x: ArrayView1<F>, y: ArrayView1<F>) -> F {
    sum_over_columns(x, y, |x, y| (x - y) * (x - y))
}

/// The sum Σₖ `term(xₖ, yₖ)`, added in the same order whatever the layout.
#[inline(always)]
pub fn sum_over_columns<F: Real>(
    x: ArrayView1<F>,
    y: ArrayView1<F>,
    term: impl Fn(F, F) -> F,
) -> F {
    assert_eq!(x.len(), y.len(), "both points need the same columns");
    match (x.to_slice(), y.to_slice()) {
        (Some(x), Some(y)) => sum_over_slices(x, y, term),
        _ => sum_over_slices(&x.to_vec(), &y.to_vec(), term),
    }
}

#[inline(always)]
fn sum_over_slices<F: Real>(x: &[F], y: &[F], term: impl Fn(F, F) -> F) -> F {
    /// Separate sums are kept, since the compiler may not reorder a single one into vectors.
    const LANES: usize = 8;

    let (x_chunks, x_rest) = x.as_chunks::<LANES>();
    let (y_chunks, y_rest) = y.as_chunks::<LANES>();
    let mut sums = [F::zero(); LANES];
    for (x, y) in x_chunks.iter().zip(y_chunks) {
        for lane in 0..LANES {
            sums[lane] += term(x[lane], y[lane]);
        }
    }
    // Plain loops, since an iterator's fold is not inlined and would lose the instruction set.
    let mut total = F::zero();
    for sum in sums {
        total += sum;
    }
    for (&x, &y) in x_rest.iter().zip(y_rest) {
        total += term(x, y);
    }
    total
}

/// Fills `out` with |xᵢ - yⱼ|², and hands each row to `finish` while it is in the nearest cache.
///
/// The work is one matrix product on centred copies. Wherever that would cancel, the distances are
/// recomputed from the original differences, so each has a small relative error and equal rows
/// are exactly 0 apart.
pub fn squared_distances<F: Real>(
    x: ArrayView2<F>,
    y: ArrayView2<F>,
    mut out: ArrayViewMut2<F>,
    mut finish: impl FnMut(&mut [F]),
) {
    assert_eq!(
        x.ncols(),
        y.ncols(),
        "both sets of points need the same columns"
    );
    assert_eq!(out.dim(), (x.nrows(), y.nrows()), "one entry per pair");
    if x.nrows().min(y.nrows()) <= FEW_ROWS {
        for ((i, j), distance) in out.indexed_iter_mut() {
            *distance = squared_distance(x.row(i), y.row(j));
        }
        for_each_row(out, finish);
        return;
    }

    let x = x.as_standard_layout();
    let y = y.as_standard_layout();
    let width = x.ncols();
    let x = x.as_slice().expect("standard layout");
    let y = y.as_slice().expect("standard layout");
    let arch = Arch::new();
    let y_runs = LazyCell::new(|| transposed_runs(y, width));
    let norms = if width > FEW_COLUMNS {
        Some(write_cross_terms(x, y, width, out.view_mut()))
    } else {
        None
    };

    let mut i = 0;
    for_each_row(out, |row| {
        let point = &x[i * width..][..width];
        vectorised(
            arch,
            #[inline(always)]
            || {
                for (k, run) in row.chunks_mut(RUN).enumerate() {
                    let is_trusted = match &norms {
                        // A whole run has a fixed length, so the compiler unrolls its loop.
                        Some(norms) if run.len() == RUN => {
                            add_norms(&mut run[..RUN], norms.x[i], &norms.y[k * RUN..][..RUN])
                        }
                        Some(norms) => add_norms(run, norms.x[i], &norms.y[k * RUN..]),
                        None => false,
                    };
                    if !is_trusted {
                        sum_run(
                            run,
                            point,
                            &y_runs[k * width..][..width],
                            #[inline(always)]
                            |x, y| (x - y) * (x - y),
                        );
                    }
                }
            },
        );
        finish(row);
        i += 1;
    });
}

/// The squared norm of each point of both sets, about a common centre.
struct SquaredNorms<F> {
    x: Vec<F>,
    y: Vec<F>,
}

/// Writes -2x·y about a common centre, and returns the squared norms that complete the distances.
fn write_cross_terms<F: Real>(
    x: &[F],
    y: &[F],
    width: usize,
    out: ArrayViewMut2<F>,
) -> SquaredNorms<F> {
    let mut x_centred = Aligned::new(x.len());
    let mut y_centred = Aligned::new(y.len());
    let norms = widest(
        #[inline(always)]
        || {
            let centre = mean_row(y, width);
            SquaredNorms {
                x: recentre(x, &centre, x_centred.entries_mut()),
                y: recentre(y, &centre, y_centred.entries_mut()),
            }
        },
    );

    let x = x_centred.matrix(out.nrows(), width);
    let y = y_centred.matrix(out.ncols(), width);
    F::gemm(out, Update::Overwrite, F::cast(-2), x.view(), y.t());
    norms
}

#[inline(always)]
fn mean_row<F: Real>(rows: &[F], width: usize) -> Vec<F> {
    let mut mean = vec![F::zero(); width];
    let share = F::cast(rows.len() / width).recip();
    for row in rows.chunks_exact(width) {
        for (mean, &value) in mean.iter_mut().zip(row) {
            *mean += value * share;
        }
    }
    mean
}

/// Writes the rows less `centre`, and returns their squared norms.
#[inline(always)]
fn recentre<F: Real>(rows: &[F], centre: &[F], out: &mut [F]) -> Vec<F> {
    let width = centre.len();
    let mut norms = Vec::with_capacity(rows.len() / width);
    for (row, out) in rows.chunks_exact(width).zip(out.chunks_exact_mut(width)) {
        for ((out, &value), &centre) in out.iter_mut().zip(row).zip(centre) {
            *out = value - centre;
        }
        norms.push(sum_over_slices(
            out,
            out,
            #[inline(always)]
            |x, y| x * y,
        ));
    }
    norms
}

/// Completes cross terms to distances, and says whether none has cancelled or overflowed.
#[inline(always)]
fn add_norms<F: Real>(run: &mut [F], x_norm: F, y_norms: &[F]) -> bool {
    let share = F::cast(TRUSTED_SHARE);
    let mut trusted = true;
    for (distance, &y_norm) in run.iter_mut().zip(y_norms) {
        let norms = x_norm + y_norm;
        *distance += norms;
        trusted &= *distance > share * norms;
    }
    trusted
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;

    #[test]
    fn relative_error_is_small_in_far_apart_clumps() {
        for width in [0, 1, 4, 5, 33] {
            for offset in [0.0, 1.7e9, 1e200] {
                let points = Array2::from_shape_fn((101, width), |(i, j)| {
                    let clump = if i % 3 == 0 { 0.0 } else { offset };
                    ((i * 31 + j * 17) as f64).sin() + clump
                });
                let mut distances = Array2::from_elem((101, 101), f64::NAN);
                squared_distances(points.view(), points.view(), distances.view_mut(), |_| ());
                for ((i, j), &distance) in distances.indexed_iter() {
                    let exact = (&points.row(i) - &points.row(j)).mapv(|d| d * d).sum();
                    assert!(
                        distance == exact || (distance - exact).abs() < 1e-13 * exact,
                        "{distance} for {exact} at width {width}, offset {offset}"
                    );
                }
            }
        }
    }
}
