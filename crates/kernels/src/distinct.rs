//! Finding the equal rows of a matrix.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use mercer_linalg::Real;
use ndarray::{ArrayView1, ArrayView2};
use rayon::prelude::*;

/// Most rows of measurements differ from all the others within so many columns.
const TELLING_COLUMNS: usize = 4;

/// With so many slots for each row, about one row in 16 shares its slot by chance.
const SLOTS_PER_ROW: usize = 16;

/// Fewer rows than this are hashed before another thread could start.
const ROWS_PER_TASK: usize = 8192;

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
        let rows: Vec<_> = rows.into_iter().collect();
        let glimpses = hashes(points, &rows, TELLING_COLUMNS);
        let suspects = places_in_shared_slots(&glimpses);
        let suspect_rows: Vec<_> = suspects.iter().map(|&place| rows[place]).collect();
        let hashes = hashes(points, &suspect_rows, points.ncols());

        // For each place in `rows`, first the place of the earliest equal row, and then its group.
        let mut groups: Vec<_> = (0..rows.len()).collect();
        let mut seen = HashTable::<usize>::with_capacity(suspects.len());
        for (suspect, (&row, &hash)) in suspect_rows.iter().zip(&hashes).enumerate() {
            let is_same = |&other: &usize| {
                hashes[other] == hash && points.row(suspect_rows[other]) == points.row(row)
            };
            let entry = seen.entry(hash, is_same, |&other| hashes[other]);
            groups[suspects[suspect]] = suspects[*entry.or_insert(suspect).get()];
        }

        let mut firsts = Vec::with_capacity(rows.len());
        for (place, &row) in rows.iter().enumerate() {
            if groups[place] == place {
                groups[place] = firsts.len();
                firsts.push(row);
            } else {
                groups[place] = groups[groups[place]];
            }
        }
        Self { firsts, groups }
    }
}

/// A hash of each of the `rows`, in up to so many of its first `columns`.
fn hashes<F: Real>(points: ArrayView2<F>, rows: &[usize], columns: usize) -> Vec<u64> {
    let state = RandomState::default();
    let columns = columns.min(points.ncols());
    let hash_of = |point: ArrayView1<F>| {
        let mut hasher = state.build_hasher();
        for column in 0..columns {
            // Adding 0 turns -0 into 0, which it equals.
            hasher.write_u64((point[column].widen() + 0.0).to_bits());
        }
        hasher.finish()
    };
    rows.par_iter()
        .with_min_len(ROWS_PER_TASK)
        .map(|&row| hash_of(points.row(row)))
        .collect()
}

/// The places of the hashes that share a slot, among which are all that repeat. A slot takes two bits, so unlike a hash
/// table they stay in the cache.
fn places_in_shared_slots(hashes: &[u64]) -> Vec<usize> {
    let words = (SLOTS_PER_ROW * hashes.len())
        .div_ceil(64)
        .next_power_of_two();
    let slot_of = |hash: u64| ((hash / 64) as usize & (words - 1), 1_u64 << (hash % 64));

    let mut taken = vec![0; words];
    let mut shared = vec![0; words];
    for &hash in hashes {
        let (word, bit) = slot_of(hash);
        shared[word] |= taken[word] & bit;
        taken[word] |= bit;
    }
    let is_shared = |&place: &usize| {
        let (word, bit) = slot_of(hashes[place]);
        shared[word] & bit != 0
    };
    (0..hashes.len()).filter(is_shared).collect()
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn groups_are_those_of_a_search_through_the_earlier_rows() {
        let mut generator = ChaCha8Rng::seed_from_u64(0);
        for (columns, values) in [(1, 3000), (3, 12), (9, 2)] {
            let points = Array2::from_shape_simple_fn((1500, columns), || {
                let sign = if generator.r#gen() { 1.0 } else { -1.0 };
                match generator.gen_range(0..values) {
                    0 => sign * 0.0,
                    value => f64::from(value),
                }
            });
            let rows: Vec<_> = (0..1500).rev().filter(|row| row % 7 != 0).collect();

            let mut firsts: Vec<usize> = Vec::new();
            let mut groups = Vec::new();
            for &row in &rows {
                let group = firsts
                    .iter()
                    .position(|&first| points.row(first) == points.row(row));
                groups.push(group.unwrap_or(firsts.len()));
                firsts.extend(group.is_none().then_some(row));
            }
            assert_eq!(
                Distinct::among(points.view(), rows),
                Distinct { firsts, groups }
            );
        }
    }
}
