//! A Gram matrix that is nearly all zeros.

use mercer_linalg::{Real, Sparse, Tiled};
use ndarray::{Array1, Array2};

use super::operator::{GramOperator, Indices};

/// A Gram matrix whose entries that are not 0 are held, for its products. Everything else comes from the
/// operator that it was made from.
pub struct SparseGram<S> {
    source: S,
    matrix: Sparse,
}

impl<S> SparseGram<S> {
    /// `matrix` must have the entries of `source`.
    pub fn new(source: S, matrix: Sparse) -> Self {
        Self { source, matrix }
    }
}

impl<F: Real, S: GramOperator<F>> GramOperator<F> for SparseGram<S> {
    fn order(&self) -> usize {
        self.source.order()
    }

    fn is_psd(&self) -> Option<bool> {
        self.source.is_psd()
    }

    fn diagonal(&self) -> Array1<F> {
        self.source.diagonal()
    }

    fn submatrix<'a>(&'a self, rows: Indices<'a>, columns: Indices<'a>) -> Tiled<'a, F> {
        self.source.submatrix(rows, columns)
    }

    fn times(&self, v: &Array2<f64>) -> Array2<f64> {
        self.matrix.times(v.view())
    }

    fn columns_times(&self, columns: &[usize], v: &Array2<f64>) -> Array2<f64> {
        let mut product = Array2::zeros((self.order(), v.ncols()));
        self.matrix
            .add_transposed_times(columns.iter().copied(), v.view(), product.view_mut());
        product
    }
}
