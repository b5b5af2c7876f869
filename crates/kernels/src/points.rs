//! Checks and selections on a matrix with one point per row, shared by the estimators.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use mercer_core::CoreError;
use mercer_core::dataset::{check_records, take};
use mercer_linalg::{Real, simd};
use ndarray::{Array1, Array2, ArrayView2};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::error::KernelError;
use crate::kernel::Kernel;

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
    let mut mean = Array1::zeros(points.ncols());
    let share = (points.nrows() as f64).recip();
    let sums = mean.as_slice_mut().expect("it is new");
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
    mean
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

/// The rows of a matrix, grouped so that equal rows are together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Distinct {
    /// The first row of each group of equal rows.
    pub firsts: Vec<usize>,
    /// For each row that was looked at, the number of its group.
    pub groups: Vec<usize>,
}

impl Distinct {
    /// Groups the given `rows` of `points`, in order of first appearance.
    pub fn among<F: Real>(points: ArrayView2<F>, rows: impl IntoIterator<Item = usize>) -> Self {
        const CELLS_PER_TASK: usize = 1 << 15;

        let rows: Vec<_> = rows.into_iter().collect();
        let hasher = RandomState::default();
        let hash_of = |buffer: &mut Array1<F>, &row: &usize| {
            // Adding 0 turns -0 into 0, which it equals.
            buffer.zip_mut_with(&points.row(row), |copy, &value| *copy = value + F::zero());
            let bytes: &[u8] = bytemuck::cast_slice(buffer.as_slice().expect("it is contiguous"));
            hasher.hash_one(bytes)
        };
        let rows_per_task = (CELLS_PER_TASK / points.ncols().max(1)).max(1);
        let hashes: Vec<_> = rows
            .par_iter()
            .with_min_len(rows_per_task)
            .map_init(|| Array1::zeros(points.ncols()), hash_of)
            .collect();

        // It holds the place of each group's first row, and so stays small enough for the caches.
        let mut seen = HashTable::<usize>::with_capacity(rows.len());
        let mut firsts = Vec::with_capacity(rows.len());
        let mut groups = Vec::with_capacity(rows.len());
        for (place, (&row, &hash)) in rows.iter().zip(&hashes).enumerate() {
            let is_same = |&other: &usize| {
                hashes[other] == hash && points.row(rows[other]) == points.row(row)
            };
            let first = *seen
                .entry(hash, is_same, |&other| hashes[other])
                .or_insert(place)
                .get();
            if first == place {
                groups.push(firsts.len());
                firsts.push(row);
            } else {
                groups.push(groups[first]);
            }
        }
        Self { firsts, groups }
    }
}
