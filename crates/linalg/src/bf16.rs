//! Products of matrices whose entries are rounded to bfloat16, and summed in `f32`.
//!
//! An entry keeps 8 bits, which is enough for a preconditioner. Where the processor has AVX-512 BF16, these
//! products run at twice the rate of `f32`.

use ndarray::{ArrayView2, ArrayViewMut1, ArrayViewMut2};

use crate::grid::spans;
use crate::memory::Aligned;

/// The root mean square of the relative error of rounding to bfloat16.
pub(crate) const ROUNDING: f32 = 1.7e-3;
/// A block of the product, which stays in registers, has so many rows and columns.
const BLOCK_ROWS: usize = 8;
const BLOCK_COLUMNS: usize = 48;

type Block = [[f32; BLOCK_COLUMNS]; BLOCK_ROWS];
/// Two rows of a band, interleaved. Each word has the bits of two bfloat16 entries of one column.
type RowPair = [f32; BLOCK_COLUMNS];

/// Proof that the processor multiplies in bfloat16.
#[derive(Debug, Clone, Copy)]
pub struct Bf16(());

/// A matrix in bfloat16, cut into bands of columns that are each contiguous.
pub(crate) struct Rounded {
    words: Aligned<f32>,
    row_pairs: usize,
}

impl Bf16 {
    /// It is `None` on a processor that has no such instructions.
    pub fn detect() -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bf16") {
            return Some(Self(()));
        }
        None
    }

    /// Rounds a matrix that has at least one row, and whose rows are contiguous.
    pub(crate) fn round(self, matrix: ArrayView2<f32>) -> Rounded {
        let row_pairs = matrix.nrows().div_ceil(2);
        let bands = matrix.ncols().div_ceil(BLOCK_COLUMNS);
        let mut words = Aligned::new(bands * row_pairs * BLOCK_COLUMNS);
        let (pairs, _) = words.entries_mut().as_chunks_mut::<BLOCK_COLUMNS>();
        let zeros = vec![0.0; matrix.ncols()];
        let row = |number: usize| {
            if number == matrix.nrows() {
                return zeros.as_slice();
            }
            matrix.row(number).to_slice().expect("rows are contiguous")
        };
        crate::simd::widest(
            #[inline(always)]
            || {
                for pair in 0..row_pairs {
                    let first = row(2 * pair).chunks(BLOCK_COLUMNS);
                    let second = row(2 * pair + 1).chunks(BLOCK_COLUMNS);
                    for (band, (first, second)) in first.zip(second).enumerate() {
                        let out = &mut pairs[band * row_pairs + pair];
                        for (word, (&low, &high)) in out.iter_mut().zip(first.iter().zip(second)) {
                            *word = f32::from_bits(upper_bits(low) | upper_bits(high) << 16);
                        }
                    }
                }
            },
        );
        Rounded { words, row_pairs }
    }

    /// Adds `scale · leftᵀ right` to `out`, whose rows must be contiguous.
    pub(crate) fn add_inner_products(
        self,
        mut out: ArrayViewMut2<f32>,
        scale: f32,
        left: &Rounded,
        right: &Rounded,
    ) {
        assert_eq!(
            left.row_pairs, right.row_pairs,
            "the factors' shapes must agree"
        );
        let width = out.ncols();
        let contiguous = |row| ArrayViewMut1::into_slice(row).expect("rows are contiguous");
        let mut out: Vec<_> = out.rows_mut().into_iter().map(contiguous).collect();
        for (band, columns) in spans(width, BLOCK_COLUMNS).enumerate() {
            for (number, rows) in out.chunks_mut(BLOCK_ROWS).enumerate() {
                let first_row = number * BLOCK_ROWS;
                let block = self.block(
                    left.band(first_row / BLOCK_COLUMNS),
                    first_row % BLOCK_COLUMNS,
                    right.band(band),
                );
                crate::simd::widest(
                    #[inline(always)]
                    || {
                        for (row, sums) in rows.iter_mut().zip(&block) {
                            add_scaled(&mut row[columns.clone()], scale, sums);
                        }
                    },
                );
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn block(self, left: &[RowPair], first_column: usize, right: &[RowPair]) -> Block {
        // SAFETY: `self` exists only if `detect` found the instructions.
        unsafe { block_in_avx512(left, first_column, right) }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn block(self, _: &[RowPair], _: usize, _: &[RowPair]) -> Block {
        unreachable!("`detect` finds nothing on this architecture")
    }
}

impl Rounded {
    fn band(&self, number: usize) -> &[RowPair] {
        let (pairs, _) = self.words.entries().as_chunks();
        &pairs[number * self.row_pairs..][..self.row_pairs]
    }
}

#[inline(always)]
fn add_scaled(entries: &mut [f32], scale: f32, sums: &[f32; BLOCK_COLUMNS]) {
    // A whole row of a block has a fixed length, so the compiler unrolls its loop.
    if let Some(whole) = entries.first_chunk_mut::<BLOCK_COLUMNS>() {
        *whole = std::array::from_fn(|k| whole[k] + scale * sums[k]);
        return;
    }
    for (entry, sum) in entries.iter_mut().zip(sums) {
        *entry += scale * sum;
    }
}

/// The bits of the nearest bfloat16.
#[inline(always)]
fn upper_bits(value: f32) -> u32 {
    value.to_bits().wrapping_add(0x8000) >> 16
}

/// The inner products of some columns of `left`, from `first_column` on, with all those of `right`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bf16")]
fn block_in_avx512(left: &[RowPair], first_column: usize, right: &[RowPair]) -> Block {
    use std::arch::x86_64::{
        __m512, __m512bh, _mm512_dpbf16_ps, _mm512_set1_ps, _mm512_setzero_ps,
    };
    use std::mem::transmute;

    const VECTORS: usize = BLOCK_COLUMNS / 16;
    let mut sums = [[_mm512_setzero_ps(); VECTORS]; BLOCK_ROWS];
    for (left, right) in left.iter().zip(right) {
        // SAFETY: the types have the same size, and any bits are valid in both.
        let right = unsafe { transmute::<RowPair, [__m512bh; VECTORS]>(*right) };
        for (sums, &word) in sums.iter_mut().zip(&left[first_column..][..BLOCK_ROWS]) {
            // SAFETY: as above.
            let word = unsafe { transmute::<__m512, __m512bh>(_mm512_set1_ps(word)) };
            for (sum, &right) in sums.iter_mut().zip(&right) {
                *sum = _mm512_dpbf16_ps(*sum, word, right);
            }
        }
    }
    // SAFETY: as above.
    unsafe { transmute::<[[__m512; VECTORS]; BLOCK_ROWS], Block>(sums) }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use crate::add_upper_square_roughly;

    #[test]
    fn a_rough_square_is_exact_on_small_integers_and_near_on_others() {
        for (rows, columns) in [(1, 1), (7, 50), (384, 203)] {
            for (unit, tolerance) in [(1.0, 0.0), (0.137, 8e-3)] {
                let entry =
                    |(i, j): (usize, usize)| unit * (((i * 31 + j * 17) % 23) as f32 - 11.0);
                let matrix = Array2::from_shape_fn((rows, columns), entry);
                let panels: Vec<_> = matrix.axis_chunks_iter(ndarray::Axis(1), 96).collect();
                let mut found = Array2::zeros((columns, columns));
                add_upper_square_roughly(found.view_mut(), &panels);

                let exact = matrix.t().dot(&matrix);
                for ((i, j), value) in found.indexed_iter().filter(|((i, j), _)| i <= j) {
                    let size = (exact[[i, i]] * exact[[j, j]]).sqrt();
                    assert!(
                        (value - exact[[i, j]]).abs() <= tolerance * size,
                        "{i}, {j}"
                    );
                }
            }
        }
    }
}
