//! Sparse matrices, stored by rows.

use ndarray::ArrayViewMut2;
use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, Axis};
use sprs::CsMatI;

use crate::budget::Budget;
use crate::error::LinalgError;

const ROWS_PER_TASK: usize = 2048;
/// The sums for this many columns of a product stay in registers.
const COLUMNS_AT_ONCE: usize = 4;

/// A sparse matrix stored by rows, whose products are spread over threads.
#[derive(Debug, Clone)]
pub struct Sparse {
    matrix: CsMatI<f64, u32, usize>,
}

impl Sparse {
    /// The bytes that so many entries take.
    pub fn bytes(entries: usize) -> u64 {
        let value_and_column = size_of::<f64>() + size_of::<u32>();
        (entries as u64).saturating_mul(value_and_column as u64)
    }

    /// A matrix with no rows yet. It must have fewer than 2³² columns.
    pub fn new(columns: usize) -> Self {
        Self {
            matrix: CsMatI::zero((0, columns)),
        }
    }

    /// Appends a row, given as pairs of a column and a value in rising order of column.
    pub fn with_row(self, entries: &[(usize, f64)]) -> Self {
        Self {
            matrix: self.matrix.append_outer_iter(entries.iter().copied()),
        }
    }

    /// The numbers of rows and of columns.
    pub fn dim(&self) -> (usize, usize) {
        self.matrix.shape()
    }

    /// The number of entries that are held.
    pub fn entries(&self) -> usize {
        self.matrix.nnz()
    }

    /// The entries of a row, as pairs of a column and a value.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let span = self.matrix.indptr().outer_inds_sz(row);
        let columns = &self.matrix.indices()[span.clone()];
        let values = &self.matrix.data()[span];
        columns
            .iter()
            .zip(values)
            .map(|(&column, &value)| (column as usize, value))
    }

    /// The given rows, in that order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let append =
            |matrix: CsMatI<f64, u32, usize>, &row: &usize| matrix.append_outer_iter(self.row(row));
        Self {
            matrix: rows
                .iter()
                .fold(CsMatI::zero((0, self.matrix.cols())), append),
        }
    }

    /// The matrix with its zeros written out.
    pub fn to_dense(&self) -> Array2<f64> {
        self.matrix.to_dense()
    }

    /// The inner product of each row with each row of `other`.
    pub fn inner_products(&self, other: &Self) -> Array2<f64> {
        (&self.matrix * &other.matrix.transpose_view()).to_dense()
    }

    /// Adds to `out` the product of the transpose of some `rows` with `v`, which has a row for each of them.
    pub fn add_transposed_times(
        &self,
        rows: impl IntoIterator<Item = usize>,
        v: ArrayView2<f64>,
        mut out: ArrayViewMut2<f64>,
    ) {
        for (row, amounts) in rows.into_iter().zip(v.outer_iter()) {
            for (column, value) in self.row(row) {
                for (k, amount) in amounts.iter().enumerate() {
                    out[[column, k]] += value * amount;
                }
            }
        }
    }

    /// The transpose, if the budget allows both it and this matrix.
    pub fn transposed(&self, budget: Budget) -> Result<Self, LinalgError> {
        budget.allow(Self::bytes(2 * self.entries()))?;
        Ok(Self {
            matrix: self.matrix.transpose_view().to_other_storage(),
        })
    }

    /// The sum of a square matrix and its transpose.
    pub fn plus_transpose(&self) -> Self {
        let transpose = self.matrix.transpose_view().to_other_storage();
        Self {
            matrix: &self.matrix + &transpose,
        }
    }

    /// The product of the matrix with `v`.
    pub fn times(&self, v: ArrayView2<f64>) -> Array2<f64> {
        assert_eq!(
            v.nrows(),
            self.matrix.cols(),
            "the factors' shapes must agree"
        );
        let width = v.ncols();
        let v = v.as_standard_layout();
        let v = v.as_slice().expect("standard layout");

        let mut product = Array2::zeros((self.matrix.rows(), width));
        let strips = product.axis_chunks_iter_mut(Axis(0), ROWS_PER_TASK);
        strips.into_par_iter().enumerate().for_each(|(strip, out)| {
            let out = out.into_slice().expect("standard layout");
            let first_row = strip * ROWS_PER_TASK;
            for (row, out) in (first_row..).zip(out.chunks_exact_mut(width.max(1))) {
                if width < COLUMNS_AT_ONCE {
                    self.row_times_narrow(row, v, out);
                } else {
                    self.row_times_wide(row, v, out);
                }
            }
        });
        product
    }

    /// Writes one row of the product with `v`, a column at a time. `v` is in standard layout.
    #[inline(always)]
    fn row_times_narrow(&self, row: usize, v: &[f64], out: &mut [f64]) {
        let width = out.len();
        for (k, out) in out.iter_mut().enumerate() {
            *out = self
                .row(row)
                .map(|(column, value)| value * v[column * width + k])
                .sum();
        }
    }

    /// Writes one row of the product with `v`, in groups of columns. `v` is in standard layout.
    #[inline(always)]
    fn row_times_wide(&self, row: usize, v: &[f64], out: &mut [f64]) {
        let width = out.len();
        for start in (0..width).step_by(COLUMNS_AT_ONCE) {
            // The last group may overlap the one before it.
            let start = start.min(width - COLUMNS_AT_ONCE);
            let mut sums = [0.0; COLUMNS_AT_ONCE];
            for (column, value) in self.row(row) {
                let v = &v[column * width + start..][..COLUMNS_AT_ONCE];
                for k in 0..COLUMNS_AT_ONCE {
                    sums[k] += value * v[k];
                }
            }
            out[start..start + COLUMNS_AT_ONCE].copy_from_slice(&sums);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn products_equal_dense_ones() {
        let sparse = Sparse::new(4)
            .with_row(&[(0, 2.0), (3, -1.0)])
            .with_row(&[])
            .with_row(&[(1, 5.0)]);
        let dense: Array2<f64> = array![[2.0, 0.0, 0.0, -1.0], [0.0; 4], [0.0, 5.0, 0.0, 0.0]];
        for width in [1, 3, 6] {
            let v = Array2::from_shape_fn((4, width), |(i, j)| (i * i + j + 1) as f64);
            assert_eq!(sparse.times(v.view()), dense.dot(&v));
            let transposed = sparse.transposed(Budget::default()).unwrap();
            let back = transposed.times(dense.dot(&v).view());
            assert_eq!(back, dense.t().dot(&dense).dot(&v));
        }
    }
}
