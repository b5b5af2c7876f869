//! A symmetric matrix stored as its upper tiles.

use std::ops::Range;

use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use crate::budget::Budget;
use crate::error::LinalgError;
use crate::grid::{Tile, spans};
use crate::memory::Aligned;
use crate::products::add_product;
use crate::real::Real;
use crate::symmetric_product::{Contribution, symmetric_product};

/// A symmetric matrix in half the memory: its upper tiles, each one contiguous.
///
/// The tiles on the diagonal are held whole.
#[derive(Debug)]
pub struct Symmetric<F> {
    order: usize,
    storage: Aligned<F>,
}

impl<F: Real> Symmetric<F> {
    /// The bytes that a matrix of this order takes.
    pub fn bytes(order: usize) -> u64 {
        Self::storage_len(order).saturating_mul(size_of::<F>() as u64)
    }

    /// A matrix of zeros, if the budget allows it.
    pub fn zeros(order: usize, budget: Budget) -> Result<Self, LinalgError> {
        let len = usize::try_from(Self::storage_len(order)).unwrap_or(usize::MAX);
        Ok(Self {
            order,
            storage: Aligned::within(budget.zeroed_vec(len)?),
        })
    }

    /// The number of entries to allocate for a matrix of this order.
    fn storage_len(order: usize) -> u64 {
        let side = tile_side(order) as u64;
        let order = order as u64;
        let whole_diagonal_tiles = order / side;
        let last_side = order % side;
        let in_diagonal_tiles = whole_diagonal_tiles
            .saturating_mul(side.pow(2))
            .saturating_add(last_side.pow(2));
        let in_upper_tiles = order
            .saturating_mul(order)
            .saturating_add(in_diagonal_tiles)
            / 2;
        in_upper_tiles + Aligned::<F>::SLACK as u64
    }

    /// The number of rows, which is also that of columns.
    pub fn order(&self) -> usize {
        self.order
    }

    /// The product of the matrix with `v`.
    pub fn times(&self, v: ArrayView2<F>) -> Array2<F> {
        assert_eq!(v.nrows(), self.order, "the factors' shapes must agree");
        let spans = self.spans();
        let strips = self.strips();
        symmetric_product(
            &spans,
            v,
            || (),
            |(), i, j| Contribution::of(strips[i][j - i], &spans[i], &spans[j], v),
        )
    }

    /// The product of some columns of the matrix with `v`, which has a row for each. It is fastest if
    /// the columns are in rising order.
    pub fn columns_times(&self, columns: &[usize], v: ArrayView2<F>) -> Array2<F> {
        assert_eq!(v.nrows(), columns.len(), "the factors' shapes must agree");
        let side = tile_side(self.order);
        let strips = self.strips();
        let mut product = Array2::zeros((self.order, v.ncols()));
        let parts = product.axis_chunks_iter_mut(Axis(0), side).into_par_iter();
        parts.enumerate().for_each_init(
            || Aligned::new(side * side.min(columns.len())),
            |scratch, (i, mut out)| {
                for (columns, v) in columns.chunks(side).zip(v.axis_chunks_iter(Axis(0), side)) {
                    let mut gathered = scratch.matrix(columns.len(), out.nrows());
                    for (mut entries, column) in gathered.outer_iter_mut().zip(columns) {
                        let j = column / side;
                        if j <= i {
                            entries.assign(&strips[j][i - j].row(column % side));
                        } else {
                            entries.assign(&strips[i][j - i].column(column % side));
                        }
                    }
                    add_product(out.view_mut(), F::one(), gathered.t(), v);
                }
            },
        );
        product
    }

    /// Adds `amount(i)` to entry `(i, i)`.
    pub fn add_diagonal(&mut self, amount: impl Fn(usize) -> F) {
        for mut strip in self.strips_mut() {
            let tile = &mut strip[0];
            for (i, entry) in tile.rows.clone().zip(tile.entries.diag_mut()) {
                *entry += amount(i);
            }
        }
    }

    /// The rows of each strip of tiles, which are also the columns of each column of tiles.
    pub(crate) fn spans(&self) -> Vec<Range<usize>> {
        spans(self.order, tile_side(self.order)).collect()
    }

    /// The tiles in strips, one for each row of them: `strips[i][k]` is tile `(i, i + k)`.
    pub(crate) fn strips(&self) -> Vec<Vec<ArrayView2<'_, F>>> {
        let spans = self.spans();
        let mut rest = self.storage.entries();
        map_upper_tiles(&spans, |rows, columns| {
            let entries = rest
                .split_off(..rows.len() * columns.len())
                .expect("sized for every tile");
            ArrayView2::from_shape((rows.len(), columns.len()), entries).expect("cut to this shape")
        })
    }

    /// The tiles to write to, arranged as in [`Self::strips`].
    pub(crate) fn strips_mut(&mut self) -> Vec<Vec<Tile<'_, F>>> {
        let spans = self.spans();
        let mut rest = self.storage.entries_mut();
        map_upper_tiles(&spans, |rows, columns| {
            let entries = rest
                .split_off_mut(..rows.len() * columns.len())
                .expect("sized for every tile");
            let entries = ArrayViewMut2::from_shape((rows.len(), columns.len()), entries)
                .expect("cut to this shape");
            Tile {
                rows,
                columns,
                entries,
            }
        })
    }
}

/// The side of the tiles of a matrix. Large tiles multiply faster, and small ones leave less work
/// to the slower triangular routines.
fn tile_side(order: usize) -> usize {
    const TILES_ACROSS: usize = 12;
    const SIDE_STEP: usize = 48;
    const MIN_SIDE: usize = 144;
    const MAX_SIDE: usize = 384;

    (order / TILES_ACROSS)
        .next_multiple_of(SIDE_STEP)
        .clamp(MIN_SIDE, MAX_SIDE)
}

/// Calls `make_tile(rows, columns)` for each upper tile, in the order in which they are stored.
fn map_upper_tiles<T>(
    spans: &[Range<usize>],
    mut make_tile: impl FnMut(Range<usize>, Range<usize>) -> T,
) -> Vec<Vec<T>> {
    let mut strips = Vec::with_capacity(spans.len());
    for (i, rows) in spans.iter().enumerate() {
        let strip = spans[i..]
            .iter()
            .map(|columns| make_tile(rows.clone(), columns.clone()));
        strips.push(strip.collect());
    }
    strips
}
