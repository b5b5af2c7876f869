//! Gram matrices that are held in memory.

use mercer_linalg::{Budget, LinalgError, Real, Symmetric, Tiled};
use ndarray::{Array1, Array2, ArrayViewMut2};

use crate::gram::operator::{GramOperator, Indices, in_precision};

/// A Gram matrix whose upper half is held in the precision `G`, for solvers that multiply by it
/// many times. Everything but products comes from the operator that it was made from.
pub struct StoredGram<S, G> {
    source: S,
    matrix: Symmetric<G>,
}

impl<S, G: Real> StoredGram<S, G> {
    /// The memory that a matrix of this order takes.
    pub fn bytes(order: usize) -> u64 {
        Symmetric::<G>::bytes(order)
    }

    /// Computes and holds the matrix of `source`.
    pub fn new<F: Real>(source: S, budget: Budget) -> Result<Self, LinalgError>
    where
        S: GramOperator<F>,
    {
        let matrix = source.tiles().cast().to_symmetric(budget)?;
        Ok(Self { source, matrix })
    }
}

impl<F: Real, G: Real, S: GramOperator<F>> GramOperator<F> for StoredGram<S, G> {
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
        in_precision(v, |v| self.matrix.times(v.view()))
    }

    fn columns_times(&self, columns: &[usize], v: &Array2<f64>) -> Array2<f64> {
        in_precision(v, |v| self.matrix.columns_times(columns, v.view()))
    }
}

/// The part of a whole, held Gram matrix that belongs to some of its points. The resamples of a
/// bootstrap each have one, and so share the work of computing the kernel.
#[derive(Debug, Clone, Copy)]
pub struct SharedGram<'a, F> {
    whole: &'a Array2<F>,
    members: &'a [usize],
    is_psd: Option<bool>,
}

impl<'a, F: Real> SharedGram<'a, F> {
    /// The rows and columns of `whole` at `members`. `whole` must be in standard layout.
    pub fn new(whole: &'a Array2<F>, members: &'a [usize], is_psd: Option<bool>) -> Self {
        Self {
            whole,
            members,
            is_psd,
        }
    }

    fn members_at(&self, indices: Indices) -> Vec<usize> {
        match indices {
            Indices::All => self.members.to_vec(),
            Indices::Only(chosen) => chosen.iter().map(|&i| self.members[i]).collect(),
        }
    }
}

impl<F: Real> GramOperator<F> for SharedGram<'_, F> {
    fn order(&self) -> usize {
        self.members.len()
    }

    fn is_psd(&self) -> Option<bool> {
        self.is_psd
    }

    fn diagonal(&self) -> Array1<F> {
        self.members.iter().map(|&i| self.whole[[i, i]]).collect()
    }

    fn submatrix<'a>(&'a self, rows: Indices<'a>, columns: Indices<'a>) -> Tiled<'a, F> {
        let whole_rows = self.members_at(rows);
        let whole_columns = self.members_at(columns);
        Tiled::new(
            whole_rows.len(),
            whole_columns.len(),
            move |rows, columns, mut out: ArrayViewMut2<F>| {
                let columns = &whole_columns[columns];
                for (out, &row) in out.rows_mut().into_iter().zip(&whole_rows[rows]) {
                    let out = out.into_slice().expect("a tile's rows are contiguous");
                    let row = self.whole.row(row).to_slice().expect("standard layout");
                    for (entry, &column) in out.iter_mut().zip(columns) {
                        *entry = row[column];
                    }
                }
            },
        )
    }
}
