//! Nyström features of sparse rows.

use std::ops::Range;

use foldhash::HashMap;
use mercer_kernels::{Budget, Cholesky, KernelError, Tiled, unwatched};
use ndarray::ArrayViewMut2;

use super::kernel::{SparseKernel, to_squared_distances};

/// This share of its diagonal is added to the landmarks' Gram matrix, since they may depend on each other.
const JITTER: f64 = 1e-9;

/// A sparse row, as pairs of a column and a value.
pub(super) type Row = Vec<(usize, f64)>;

/// Some rows arranged by column, so that another row meets only the entries that it shares with them.
#[derive(Debug)]
pub(super) struct InvertedIndex {
    /// Where the entries of each column are.
    columns: HashMap<usize, Range<usize>>,
    /// The number of a row, and its value.
    entries: Vec<(usize, f64)>,
    squares: Vec<f64>,
}

impl InvertedIndex {
    pub(super) fn new(rows: &[Row]) -> Self {
        let mut all = Vec::new();
        for (number, row) in rows.iter().enumerate() {
            all.extend(row.iter().map(|&(column, value)| (column, number, value)));
        }
        all.sort_by_key(|&(column, ..)| column);
        let mut columns = HashMap::default();
        for (place, &(column, ..)) in all.iter().enumerate() {
            columns.entry(column).or_insert(place..place).end = place + 1;
        }
        Self {
            columns,
            entries: all
                .into_iter()
                .map(|(_, number, value)| (number, value))
                .collect(),
            squares: rows.iter().map(|row| squared_length(row)).collect(),
        }
    }

    fn inner_products(&self, row: &[(usize, f64)], out: &mut [f64]) {
        out.fill(0.0);
        for (column, value) in row {
            if let Some(shared) = self.columns.get(column) {
                for &(number, other) in &self.entries[shared.clone()] {
                    out[number] += value * other;
                }
            }
        }
    }

    fn kernel_values(&self, kernel: SparseKernel, row: &[(usize, f64)], out: &mut [f64]) {
        self.inner_products(row, out);
        kernel.apply(out, squared_length(row), &self.squares);
    }
}

fn squared_length(row: &[(usize, f64)]) -> f64 {
    row.iter().map(|(_, value)| value * value).sum()
}

/// The median distance between those of the `rows` that differ, or 1 if none do.
pub(super) fn median_distance(rows: &[Row]) -> f64 {
    let index = InvertedIndex::new(rows);
    let mut all = Vec::new();
    let mut squares = vec![0.0; rows.len()];
    for (number, row) in rows.iter().enumerate() {
        index.inner_products(row, &mut squares);
        to_squared_distances(&mut squares, index.squares[number], &index.squares);
        all.extend(squares[..number].iter().filter(|&&square| square > 0.0));
    }
    all.sort_unstable_by(f64::total_cmp);
    all.get(all.len() / 2).map_or(1.0, |square| square.sqrt())
}

/// The kernel at some landmarks, whitened.
#[derive(Debug)]
pub(super) struct Landmarks {
    kernel: SparseKernel,
    index: InvertedIndex,
    factor: Cholesky<f64>,
}

impl Landmarks {
    pub(super) fn new(
        kernel: SparseKernel,
        rows: &[Row],
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let index = InvertedIndex::new(rows);
        let mut gram = budget.zeros(rows.len(), rows.len())?;
        for (row, out) in rows.iter().zip(gram.rows_mut()) {
            index.kernel_values(kernel, row, out.into_slice().expect("standard layout"));
        }
        let tiles = Tiled::new(rows.len(), rows.len(), |rows, columns, mut out| {
            out.assign(&gram.slice(ndarray::s![rows, columns]))
        });
        let mut matrix = tiles.to_symmetric(budget)?;
        // An empty row is 0 under a linear kernel, and so is its feature, whatever divides it.
        matrix.add_diagonal(|i| {
            if gram[[i, i]] > 0.0 {
                JITTER * gram[[i, i]]
            } else {
                1.0
            }
        });
        Ok(Self {
            kernel,
            factor: matrix.cholesky(&unwatched)?,
            index,
        })
    }

    /// Overwrites each row of `out` with the features of one of the `rows`.
    pub(super) fn fill(&self, rows: &[Row], mut out: ArrayViewMut2<f64>) {
        for (row, out) in rows.iter().zip(out.rows_mut()) {
            self.index
                .kernel_values(self.kernel, row, out.into_slice().expect("standard layout"));
        }
        self.factor.solve_lower(out.reversed_axes());
    }
}
