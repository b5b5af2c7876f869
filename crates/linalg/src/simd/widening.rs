//! Products of rows in any precision with vectors in `f64`.

use super::dispatch::widest;
use crate::real::Real;

/// The inner product of a row with a vector of the same length, summed in `f64`.
pub fn widened_dot<F: Real>(row: &[F], vector: &[f64]) -> f64 {
    /// Separate sums are kept, since the compiler may not reorder a single one into vectors.
    const LANES: usize = 32;

    let (row_chunks, row_rest) = row.as_chunks::<LANES>();
    let (chunks, rest) = vector.as_chunks::<LANES>();
    widest(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            for (values, factors) in row_chunks.iter().zip(chunks) {
                for lane in 0..LANES {
                    sums[lane] += values[lane].widen() * factors[lane];
                }
            }
            let mut total: f64 = sums.iter().sum();
            for (value, factor) in row_rest.iter().zip(rest) {
                total += value.widen() * factor;
            }
            total
        },
    )
}

/// Adds the start of each row to `sums`, times the amount that comes with it.
pub fn add_multiples<'a, F: Real>(
    sums: &mut [f64],
    mut rows: impl Iterator<Item = (f64, &'a [F])>,
) {
    widest(
        #[inline(always)]
        || {
            for (amount, row) in &mut rows {
                for (sum, value) in sums.iter_mut().zip(row) {
                    *sum += amount * value.widen();
                }
            }
        },
    );
}
