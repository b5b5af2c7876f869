//! Matrices that are computed one tile at a time.

use std::any::TypeId;
use std::ops::Range;

use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, Zip, s};

use crate::budget::Budget;
use crate::error::{LinalgError, check_side, first_error};
use crate::finite::first_non_finite;
use crate::grid::{Tile, grid, spans};
use crate::memory::{Aligned, CACHED_BYTES, copy_past_cache};
use crate::products::{add_product, mirror_upper, set_product};
use crate::real::Real;
use crate::symmetric::Symmetric;
use crate::symmetric_product::{Contribution, symmetric_product};

/// The side of a tile: in `f64` it fills about half of a 1 MB L2 cache.
const SIDE: usize = 240;

/// A function that overwrites a block of a matrix, given the block's rows and columns.
pub type Fill<'a, F> = dyn Fn(Range<usize>, Range<usize>, ArrayViewMut2<F>) + Sync + 'a;

/// A matrix known only by how to fill any block of it.
///
/// It is computed one cache-sized tile at a time, on rayon, and either stored or multiplied on the
/// spot. The methods named `symmetric` compute the upper tiles alone. No result depends on the
/// number of threads.
pub struct Tiled<'a, F> {
    rows: usize,
    columns: usize,
    tile_width: usize,
    fill: Box<Fill<'a, F>>,
}

impl<'a, F: Real> Tiled<'a, F> {
    /// Describes a matrix of this shape by its blocks.
    ///
    /// `fill(rows, columns, block)` must overwrite `block`, each row of which is contiguous.
    pub fn new(
        rows: usize,
        columns: usize,
        fill: impl Fn(Range<usize>, Range<usize>, ArrayViewMut2<F>) + Sync + 'a,
    ) -> Self {
        Self {
            rows,
            columns,
            tile_width: SIDE,
            fill: Box::new(fill),
        }
    }

    /// Fills whole rows at a time, for a matrix whose columns come all at once. The symmetric
    /// methods must not be used after this.
    pub fn in_whole_rows(self) -> Self {
        Self {
            tile_width: self.columns.max(1),
            ..self
        }
    }

    /// Uses smaller tiles if the matrix is small, for one whose entries are dear. Less of a symmetric
    /// matrix is then computed twice, and more threads have work.
    pub(crate) fn in_tiles_to_suit(self) -> Self {
        const SMALL_ORDER: usize = 1200;
        const SMALL_SIDE: usize = 96;

        let tile_width = if self.columns < SMALL_ORDER {
            SMALL_SIDE
        } else {
            SIDE
        };
        Self { tile_width, ..self }
    }

    /// Converts the matrix to another precision.
    pub fn cast<G: Real>(self) -> Tiled<'a, G> {
        let inner = self.fill;
        let fill = move |rows, columns, mut out: ArrayViewMut2<G>| {
            if TypeId::of::<F>() == TypeId::of::<G>() {
                // SAFETY: the types are the same, and `out` is not used while the view lives.
                let out = unsafe { out.raw_view_mut().cast().deref_into_view_mut() };
                return inner(rows, columns, out);
            }
            let mut block = Array2::zeros(out.dim());
            inner(rows, columns, block.view_mut());
            out.zip_mut_with(&block, |out, value| *out = G::cast(value.widen()));
        };
        Tiled {
            rows: self.rows,
            columns: self.columns,
            tile_width: self.tile_width,
            fill: Box::new(fill),
        }
    }

    /// Applies `function` to each entry of the matrix, as it is computed.
    pub fn map(self, function: impl Fn(F) -> F + Sync + 'a) -> Self {
        let inner = self.fill;
        let fill = move |rows, columns, mut out: ArrayViewMut2<F>| {
            inner(rows, columns, out.view_mut());
            out.mapv_inplace(&function);
        };
        Self {
            fill: Box::new(fill),
            ..self
        }
    }

    /// Overwrites `out` with one block, on this thread and unchecked.
    pub fn fill_block(&self, rows: Range<usize>, columns: Range<usize>, out: ArrayViewMut2<F>) {
        (self.fill)(rows, columns, out);
    }

    /// Overwrites `out` with the rows from `first` on, on this thread and unchecked.
    pub fn fill_rows(&self, first: usize, mut out: ArrayViewMut2<F>) {
        let rows = first..first + out.nrows();
        for columns in spans(self.columns, self.tile_width) {
            let block = out.slice_mut(s![.., columns.clone()]);
            (self.fill)(rows.clone(), columns, block);
        }
    }

    /// Computes the whole matrix. An entry that is not finite is an error.
    pub fn to_dense(&self, budget: Budget) -> Result<Array2<F>, LinalgError> {
        let mut dense = budget.zeros(self.rows, self.columns)?;
        let tiles: Vec<_> = grid(dense.view_mut(), SIDE, self.tile_width)
            .into_iter()
            .flatten()
            .collect();
        let outcomes = tiles.into_par_iter().map_init(
            || self.scratch(),
            |scratch, mut tile| {
                let mut block = scratch.matrix(tile.rows.len(), tile.columns.len());
                self.fill_finite(tile.rows, tile.columns, block.view_mut())?;
                tile.entries.assign(&block);
                Ok(())
            },
        );
        first_error(outcomes)?;
        Ok(dense)
    }

    /// Computes the whole of a symmetric matrix from its upper tiles, so that it is symmetric to
    /// the last bit. An entry that is not finite is an error.
    pub fn to_dense_symmetric(&self, budget: Budget) -> Result<Array2<F>, LinalgError> {
        check_side(self.rows, self.columns)?;
        let mut dense = budget.zeros(self.rows, self.rows)?;
        let exceeds_cache = dense.len() * size_of::<F>() > CACHED_BYTES;
        let outcomes = mirror_pairs(dense.view_mut(), self.tile_width)
            .into_par_iter()
            .map_init(
                || (self.scratch(), self.scratch()),
                |(scratch, spare), MirrorPair { mut upper, lower }| {
                    let mut block = scratch.matrix(upper.rows.len(), upper.columns.len());
                    self.fill_finite(upper.rows, upper.columns, block.view_mut())?;

                    match lower {
                        Some(lower) if exceeds_cache => {
                            let mut transposed = spare.matrix(lower.nrows(), lower.ncols());
                            copy_transposed(block.view(), transposed.view_mut());
                            copy_past_cache(transposed.view(), lower);
                        }
                        Some(lower) => copy_transposed(block.view(), lower),
                        None => mirror_upper(block.view_mut()),
                    }
                    if exceeds_cache {
                        copy_past_cache(block.view(), upper.entries);
                    } else {
                        upper.entries.assign(&block);
                    }
                    Ok(())
                },
            );
        first_error(outcomes)?;
        Ok(dense)
    }

    /// Computes the upper half of a symmetric matrix, laid out for factorising. An entry that is
    /// not finite is an error.
    pub fn to_symmetric(&self, budget: Budget) -> Result<Symmetric<F>, LinalgError> {
        check_side(self.rows, self.columns)?;
        let mut matrix = Symmetric::zeros(self.rows, budget)?;
        let tiles: Vec<_> = matrix.strips_mut().into_iter().flatten().collect();
        let outcomes = tiles
            .into_par_iter()
            .with_max_len(1)
            .map(|tile| self.fill_finite(tile.rows, tile.columns, tile.entries));
        first_error(outcomes)?;
        Ok(matrix)
    }

    /// The product of the matrix with `v`, holding one tile for each thread.
    pub fn times(&self, v: ArrayView2<F>) -> Array2<F> {
        assert_eq!(v.nrows(), self.columns, "the factors' shapes must agree");
        let mut product = Array2::zeros((self.rows, v.ncols()));
        let strips = product.axis_chunks_iter_mut(Axis(0), SIDE).into_par_iter();
        strips.enumerate().for_each_init(
            || self.scratch(),
            |scratch, (strip, mut out)| {
                let rows = strip * SIDE..strip * SIDE + out.nrows();
                for columns in spans(self.columns, self.tile_width) {
                    let mut tile = scratch.matrix(rows.len(), columns.len());
                    (self.fill)(rows.clone(), columns.clone(), tile.view_mut());
                    let v = v.slice(s![columns, ..]);
                    add_product(out.view_mut(), F::one(), tile.view(), v);
                }
            },
        );
        product
    }

    /// The product of a symmetric matrix with `v`, using each tile for its mirror image too.
    pub fn symmetric_times(&self, v: ArrayView2<F>) -> Array2<F> {
        assert_eq!(v.nrows(), self.columns, "the factors' shapes must agree");
        let spans: Vec<_> = spans(self.rows, SIDE).collect();
        symmetric_product(
            &spans,
            v,
            || self.scratch(),
            |scratch, i, j| {
                let mut tile = scratch.matrix(spans[i].len(), spans[j].len());
                (self.fill)(spans[i].clone(), spans[j].clone(), tile.view_mut());
                Contribution::of(tile.view(), &spans[i], &spans[j], v)
            },
        )
    }

    /// Allocates space for one tile.
    fn scratch(&self) -> Aligned<F> {
        Aligned::new(self.rows.min(SIDE) * self.columns.min(self.tile_width))
    }

    fn fill_finite(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        mut tile: ArrayViewMut2<F>,
    ) -> Result<(), LinalgError> {
        (self.fill)(rows.clone(), columns.clone(), tile.view_mut());
        match first_non_finite(tile.view()) {
            Some((i, j)) => Err(LinalgError::NotFinite {
                row: rows.start + i,
                column: columns.start + j,
            }),
            None => Ok(()),
        }
    }
}

/// The matrix A diag(`weights`) A, for a symmetric A.
pub fn sandwich<F: Real>(
    symmetric: ArrayView2<F>,
    weights: ArrayView1<F>,
    budget: Budget,
) -> Result<Array2<F>, LinalgError> {
    let mut weighted = budget.zeros(symmetric.nrows(), symmetric.ncols())?;
    Zip::from(&mut weighted)
        .and(symmetric)
        .and_broadcast(weights)
        .for_each(|product, &entry, &weight| *product = entry * weight);
    let product = Tiled::new(
        symmetric.nrows(),
        symmetric.ncols(),
        |rows, columns, out| {
            set_product(
                out,
                weighted.slice(s![rows, ..]),
                symmetric.slice(s![.., columns]),
            );
        },
    );
    product.in_tiles_to_suit().to_dense_symmetric(budget)
}

/// A tile on or above the diagonal, and its mirror image.
struct MirrorPair<'a, F> {
    upper: Tile<'a, F>,
    /// A tile on the diagonal is its own mirror image.
    lower: Option<ArrayViewMut2<'a, F>>,
}

fn mirror_pairs<F>(square: ArrayViewMut2<'_, F>, side: usize) -> Vec<MirrorPair<'_, F>> {
    let mut strips = grid(square, side, side);
    let mut pairs = Vec::new();
    // Peel off the last row and the last column of tiles, until none is left.
    while let Some(mut last_row) = strips.pop() {
        if let Some(diagonal) = last_row.pop() {
            pairs.push(MirrorPair {
                upper: diagonal,
                lower: None,
            });
        }
        let last_column = strips.iter_mut().filter_map(Vec::pop);
        for (upper, lower) in last_column.zip(last_row) {
            pairs.push(MirrorPair {
                upper,
                lower: Some(lower.entries),
            });
        }
    }
    pairs
}

fn copy_transposed<F: Real>(from: ArrayView2<F>, mut to: ArrayViewMut2<F>) {
    /// Writing so many rows together uses the whole of each cache line that is read.
    const ROWS_AT_ONCE: usize = 8;

    let width = from.ncols();
    let from = from.to_slice().expect("a tile is contiguous");
    for (k, mut band) in to.axis_chunks_iter_mut(Axis(0), ROWS_AT_ONCE).enumerate() {
        let mut to_rows: Vec<_> = band
            .rows_mut()
            .into_iter()
            .map(|row| row.into_slice().expect("contiguous"))
            .collect();

        for (j, from_row) in from.chunks_exact(width).enumerate() {
            let values = &from_row[k * ROWS_AT_ONCE..];
            // A whole band has a fixed length, so the compiler unrolls its loop.
            if let Some(to_rows) = to_rows.first_chunk_mut::<ROWS_AT_ONCE>()
                && let Some(values) = values.first_chunk::<ROWS_AT_ONCE>()
            {
                for i in 0..ROWS_AT_ONCE {
                    to_rows[i][j] = values[i];
                }
            } else {
                for (to_row, &value) in to_rows.iter_mut().zip(values) {
                    to_row[j] = value;
                }
            }
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn tiled(matrix: &Array2<f64>) -> Tiled<'_, f64> {
        Tiled::new(
            matrix.nrows(),
            matrix.ncols(),
            |rows, columns, mut block| {
                block.assign(&matrix.slice(s![rows, columns]));
            },
        )
    }

    /// Small integers, so that every order of summation is exact.
    fn integers(rows: usize, columns: usize) -> Array2<f64> {
        Array2::from_shape_fn((rows, columns), |(i, j)| {
            ((i * j + 3 * (i + j)) % 11) as f64 - 5.0
        })
    }

    #[test]
    fn every_tile_is_visited_once() {
        for n in [0, 1, SIDE, SIDE + 1, 3 * SIDE - 7, 3 * SIDE + 2] {
            let square = integers(n, n);
            let wide = integers(SIDE + 5, n);
            let v = integers(n, 3);
            assert_eq!(tiled(&wide).to_dense(Budget::default()).unwrap(), wide);
            assert_eq!(tiled(&wide).times(v.view()), wide.dot(&v));

            let dense = tiled(&square).to_dense_symmetric(Budget::default());
            assert_eq!(dense.unwrap(), square);
            assert_eq!(tiled(&square).symmetric_times(v.view()), square.dot(&v));
            let stored = tiled(&square).to_symmetric(Budget::default()).unwrap();
            assert_eq!(stored.times(v.view()), square.dot(&v));
            let narrow = tiled(&wide).in_whole_rows().cast::<f32>();
            assert_eq!(
                narrow.cast::<f64>().cast::<f64>().times(v.view()),
                wide.dot(&v)
            );
        }
    }

    #[test]
    fn a_matrix_too_large_for_the_cache_is_whole() {
        let square = integers(2901, 2901);
        let dense = tiled(&square).to_dense_symmetric(Budget::default());
        assert!(dense.unwrap() == square);
    }

    #[test]
    fn a_bad_entry_is_named() {
        let mut matrix = integers(300, 300);
        matrix[[250, 290]] = f64::NAN;
        let error = tiled(&matrix).to_symmetric(Budget::default()).unwrap_err();
        assert_eq!(
            error,
            LinalgError::NotFinite {
                row: 250,
                column: 290
            }
        );
    }

    #[test]
    fn the_same_bad_entry_is_named_on_any_number_of_threads() {
        // Every tile but the first few is bad, so a second thread meets one sooner than the first does.
        let matrix =
            Array2::from_shape_fn(
                (1500, 1500),
                |(i, j)| if i.min(j) < 300 { 1.0 } else { f64::NAN },
            );
        let errors_on = |threads: usize| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
            pool.build().unwrap().install(|| {
                let matrix = tiled(&matrix);
                [
                    matrix.to_dense(Budget::default()).unwrap_err(),
                    matrix.to_dense_symmetric(Budget::default()).unwrap_err(),
                    matrix.to_symmetric(Budget::default()).unwrap_err(),
                ]
            })
        };
        for threads in [2, 3, 8] {
            assert_eq!(errors_on(threads), errors_on(1));
        }
    }
}
