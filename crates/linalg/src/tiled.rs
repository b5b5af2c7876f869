use std::ops::Range;

use ndarray::parallel::prelude::*;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

use crate::memory::Aligned;
use crate::{Budget, LinalgError, Real, Symmetric, add_product, first_non_finite, set_product};

/// The side of a tile: in `f64` it fills about half of a 1 MB L2 cache.
const SIDE: usize = 240;

type Fill<'a, F> = dyn Fn(Range<usize>, Range<usize>, ArrayViewMut2<F>) + Sync + 'a;

/// A matrix known only by how to fill any block of it.
///
/// It is computed one cache-sized tile at a time, on rayon, and either stored or multiplied on the
/// spot. The methods named `symmetric` compute the upper tiles alone. No result depends on the
/// number of threads.
pub struct Tiled<'a, F> {
    rows: usize,
    columns: usize,
    fill: Box<Fill<'a, F>>,
}

impl<'a, F: Real> Tiled<'a, F> {
    /// `fill(rows, columns, block)` overwrites `block`, each row of which is contiguous.
    pub fn new(
        rows: usize,
        columns: usize,
        fill: impl Fn(Range<usize>, Range<usize>, ArrayViewMut2<F>) + Sync + 'a,
    ) -> Self {
        Self { rows, columns, fill: Box::new(fill) }
    }

    /// The whole matrix.
    pub fn to_dense(&self, budget: Budget) -> Result<Array2<F>, LinalgError> {
        let mut dense = budget.zeros(self.rows, self.columns)?;
        let tiles: Vec<_> = grid(dense.view_mut()).into_iter().flatten().collect();
        tiles.into_par_iter().try_for_each_init(
            || self.scratch(),
            |scratch, (rows, columns, mut out)| {
                let mut tile = scratch.matrix(rows.len(), columns.len());
                self.fill_finite(rows, columns, tile.view_mut())?;
                out.assign(&tile);
                Ok(())
            },
        )?;
        Ok(dense)
    }

    /// The whole of a symmetric matrix, symmetric to the last bit.
    pub fn to_dense_symmetric(&self, budget: Budget) -> Result<Array2<F>, LinalgError> {
        let mut dense = budget.zeros(self.rows, self.rows)?;
        let mut grid = grid(dense.view_mut());
        // Peel off the last row and column of tiles, pairing each tile with its mirror image.
        let mut pairs = Vec::new();
        while let Some(mut last_row) = grid.pop() {
            pairs.extend(last_row.pop().map(|diagonal| (diagonal, None)));
            let last_column = grid.iter_mut().filter_map(Vec::pop);
            pairs
                .extend(last_column.zip(last_row).map(|(upper, (.., lower))| (upper, Some(lower))));
        }
        pairs.into_par_iter().try_for_each_init(
            || self.scratch(),
            |scratch, ((rows, columns, mut upper), lower)| {
                let mut tile = scratch.matrix(rows.len(), columns.len());
                self.fill_finite(rows, columns, tile.view_mut())?;
                match lower {
                    Some(lower) => copy_transposed(tile.view(), lower),
                    None => mirror_upper(tile.view_mut()),
                }
                upper.assign(&tile);
                Ok(())
            },
        )?;
        Ok(dense)
    }

    /// The upper half of a symmetric matrix, laid out for factorising.
    pub fn to_symmetric(&self, budget: Budget) -> Result<Symmetric<F>, LinalgError> {
        let mut matrix = Symmetric::zeros(self.rows, budget)?;
        matrix
            .par_tiles_mut()
            .try_for_each(|(rows, columns, tile)| self.fill_finite(rows, columns, tile))?;
        Ok(matrix)
    }

    /// The product with `v`, holding one tile per thread.
    pub fn times(&self, v: ArrayView2<F>) -> Array2<F> {
        assert_eq!(v.nrows(), self.columns, "the factors' shapes must agree");
        let mut product = Array2::zeros((self.rows, v.ncols()));
        let strips = product.axis_chunks_iter_mut(Axis(0), SIDE).into_par_iter();
        strips.enumerate().for_each_init(
            || self.scratch(),
            |scratch, (strip, mut out)| {
                let rows = strip * SIDE..strip * SIDE + out.nrows();
                for columns in spans(self.columns, SIDE) {
                    let mut tile = scratch.matrix(rows.len(), columns.len());
                    (self.fill)(rows.clone(), columns.clone(), tile.view_mut());
                    add_product(out.view_mut(), F::one(), tile.view(), v.slice(s![columns, ..]));
                }
            },
        );
        product
    }

    /// The product of a symmetric matrix with `v`, using each tile for its mirror image too.
    pub fn symmetric_times(&self, v: ArrayView2<F>) -> Array2<F> {
        assert_eq!(v.nrows(), self.columns, "the factors' shapes must agree");
        let spans: Vec<_> = spans(self.rows, SIDE).collect();
        let mut product = Array2::zeros(v.dim());
        // A round takes every tile `offset` places right of the diagonal, wrapping at the edge.
        for offset in 0..=spans.len() / 2 {
            let count = if 2 * offset == spans.len() { offset } else { spans.len() };
            let partner = |i: usize| spans[(i + offset) % spans.len()].clone();
            let parts: Vec<_> = (0..count)
                .into_par_iter()
                .map_init(
                    || self.scratch(),
                    |scratch, i| {
                        let (rows, columns) = (spans[i].clone(), partner(i));
                        let mut tile = scratch.matrix(rows.len(), columns.len());
                        (self.fill)(rows.clone(), columns.clone(), tile.view_mut());
                        let direct = small_product(tile.view(), v.slice(s![columns, ..]));
                        let mirrored =
                            (offset > 0).then(|| small_product(tile.t(), v.slice(s![rows, ..])));
                        (direct, mirrored)
                    },
                )
                .collect();
            for (i, (direct, mirrored)) in parts.iter().enumerate() {
                product.slice_mut(s![spans[i].clone(), ..]).scaled_add(F::one(), direct);
                if let Some(mirrored) = mirrored {
                    product.slice_mut(s![partner(i), ..]).scaled_add(F::one(), mirrored);
                }
            }
        }
        product
    }

    fn scratch(&self) -> Aligned<F> {
        Aligned::new(self.rows.min(SIDE) * self.columns.min(SIDE))
    }

    fn fill_finite(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        mut tile: ArrayViewMut2<F>,
    ) -> Result<(), LinalgError> {
        (self.fill)(rows.clone(), columns.clone(), tile.view_mut());
        match first_non_finite(tile.view()) {
            Some((i, j)) => {
                Err(LinalgError::NotFinite { row: rows.start + i, column: columns.start + j })
            }
            None => Ok(()),
        }
    }
}

/// A block of a matrix, with the rows and columns that it covers.
pub(crate) type Placed<'a, F> = (Range<usize>, Range<usize>, ArrayViewMut2<'a, F>);

/// `0..len` in consecutive pieces of `side`.
pub(crate) fn spans(len: usize, side: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..len).step_by(side).map(move |start| start..len.min(start + side))
}

fn grid<F>(matrix: ArrayViewMut2<'_, F>) -> Vec<Vec<Placed<'_, F>>> {
    let strips = cut(matrix, Axis(0)).into_iter();
    strips
        .map(|(rows, strip)| {
            let tiles = cut(strip, Axis(1)).into_iter();
            tiles.map(|(columns, tile)| (rows.clone(), columns, tile)).collect()
        })
        .collect()
}

fn cut<F>(mut rest: ArrayViewMut2<'_, F>, axis: Axis) -> Vec<(Range<usize>, ArrayViewMut2<'_, F>)> {
    let mut pieces = Vec::new();
    for span in spans(rest.len_of(axis), SIDE) {
        let (piece, after) = rest.split_at(axis, span.len());
        pieces.push((span, piece));
        rest = after;
    }
    pieces
}

fn small_product<F: Real>(a: ArrayView2<F>, b: ArrayView2<F>) -> Array2<F> {
    let mut out = Array2::zeros((a.nrows(), b.ncols()));
    set_product(out.view_mut(), a, b);
    out
}

fn copy_transposed<F: Real>(from: ArrayView2<F>, mut to: ArrayViewMut2<F>) {
    for (mut row, column) in to.rows_mut().into_iter().zip(from.columns()) {
        row.assign(&column);
    }
}

fn mirror_upper<F: Real>(mut square: ArrayViewMut2<F>) {
    for i in 0..square.nrows() {
        for j in 0..i {
            square[[i, j]] = square[[j, i]];
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn tiled(matrix: &Array2<f64>) -> Tiled<'_, f64> {
        Tiled::new(matrix.nrows(), matrix.ncols(), |rows, columns, mut block| {
            block.assign(&matrix.slice(s![rows, columns]));
        })
    }

    /// Small integers, so that every order of summation is exact.
    fn integers(rows: usize, columns: usize) -> Array2<f64> {
        Array2::from_shape_fn((rows, columns), |(i, j)| ((i * j + 3 * (i + j)) % 11) as f64 - 5.0)
    }

    #[test]
    fn every_tile_is_visited_once() {
        for n in [0, 1, SIDE, SIDE + 1, 3 * SIDE - 7, 3 * SIDE + 2] {
            let (square, wide, v) = (integers(n, n), integers(SIDE + 5, n), integers(n, 3));
            assert_eq!(tiled(&wide).to_dense(Budget::default()).unwrap(), wide);
            assert_eq!(tiled(&wide).times(v.view()), wide.dot(&v));
            assert_eq!(tiled(&square).to_dense_symmetric(Budget::default()).unwrap(), square);
            assert_eq!(tiled(&square).symmetric_times(v.view()), square.dot(&v));
        }
    }

    #[test]
    fn a_bad_entry_is_named() {
        let mut matrix = integers(300, 300);
        matrix[[250, 290]] = f64::NAN;
        let error = tiled(&matrix).to_symmetric(Budget::default()).unwrap_err();
        assert_eq!(error, LinalgError::NotFinite { row: 250, column: 290 });
    }
}
