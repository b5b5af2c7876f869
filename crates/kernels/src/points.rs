//! Checks and selections on a matrix with one point per row, shared by the estimators.

use mercer_core::CoreError;
use mercer_core::dataset::{check_records, take};
use mercer_linalg::{Real, simd};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::error::KernelError;
use crate::kernel::Kernel;

pub use crate::distinct::Distinct;

/// Fewer cells than this are summed before another thread could start.
const CELLS_PER_TASK: usize = 1 << 17;

/// Refuses a kernel with bad parameters, and points that are not finite, have other than the
/// `expected` columns, or lie outside the kernel's domain.
pub fn check_for<F: Real>(
    kernel: &(impl Kernel<F> + ?Sized),
    points: ArrayView2<F>,
    expected: Option<usize>,
) -> Result<(), KernelError> {
    kernel.check()?;
    check_records(points, expected)?;
    kernel.check_points(points)
}

/// Refuses a matrix with no rows.
pub fn require_some<F>(points: ArrayView2<F>) -> Result<(), CoreError> {
    if points.nrows() == 0 {
        return Err(CoreError::NoRows);
    }
    Ok(())
}

/// The mean point, summed in `f64`.
pub fn mean<F: Real>(points: ArrayView2<F>) -> Array1<f64> {
    let share = (points.nrows() as f64).recip();
    let parts: Vec<_> = points
        .axis_chunks_iter(Axis(0), CELLS_PER_TASK.div_ceil(points.ncols().max(1)))
        .into_par_iter()
        .map(|points| scaled_sum(points, share))
        .collect();
    parts
        .iter()
        .fold(Array1::zeros(points.ncols()), |mean, part| mean + part)
}

/// The sum of the points, each times `share`.
fn scaled_sum<F: Real>(points: ArrayView2<F>, share: f64) -> Array1<f64> {
    let mut total = Array1::zeros(points.ncols());
    let sums = total.as_slice_mut().expect("it is new");
    simd::widest(
        #[inline(always)]
        || {
            for point in points.rows() {
                let add = |(sum, value): (&mut f64, &F)| *sum += value.widen() * share;
                match point.to_slice() {
                    Some(values) => sums.iter_mut().zip(values).for_each(add),
                    None => sums.iter_mut().zip(point).for_each(add),
                }
            }
        },
    );
    total
}

/// The given rows, in that order and in standard layout.
pub fn select<T: Copy>(matrix: ArrayView2<T>, rows: &[usize]) -> Array2<T> {
    take(matrix, rows)
}

/// Draws `count` of the numbers below `rows` without replacement, or all of them if there are
/// fewer.
pub fn sample(rows: usize, count: usize, seed: u64) -> Vec<usize> {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    rand::seq::index::sample(&mut generator, rows, count.min(rows)).into_vec()
}
