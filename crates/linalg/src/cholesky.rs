//! The tiled Cholesky factorisation, and solves with its factor.

use crate::bf16::{self, Bf16};
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use crate::budget::Budget;
use crate::error::LinalgError;
use crate::grid::Tile;
use crate::memory::Aligned;
use crate::products::{add_product, set_product};
use crate::real::Real;
use crate::symmetric::Symmetric;
use crate::tiled::Tiled;
use crate::watch::Watch;

/// The factor U of a positive definite matrix A = UᵀU, in the memory that held A.
#[derive(Debug)]
pub struct Cholesky<F> {
    upper: Symmetric<F>,
}

impl<F: Real> Symmetric<F> {
    /// Factorises a positive definite matrix in place, in n³/3 operations.
    ///
    /// The method is the tiled one of Buttari, Langou, Kurzak and Dongarra (2009), "A class of
    /// parallel tiled linear algebra algorithms for multicore architectures".
    pub fn cholesky(self, watch: Watch) -> Result<Cholesky<F>, LinalgError> {
        self.factorise(update_trailing_tiles, watch)
    }

    fn factorise(
        mut self,
        update: impl Fn(&mut [Vec<Tile<F>>], &[Tile<F>]),
        watch: Watch,
    ) -> Result<Cholesky<F>, LinalgError> {
        let mut strips = self.strips_mut();
        let total_work = strips.len().pow(3);

        let mut remaining = strips.as_mut_slice();
        while let Some((strip, below)) = remaining.split_first_mut() {
            let (pivot, right) = strip
                .split_first_mut()
                .expect("a strip starts on the diagonal");
            F::factor_upper(pivot.entries.view_mut())?;
            right.par_iter_mut().for_each(|tile| {
                F::solve_upper_transposed(pivot.entries.view(), tile.entries.view_mut());
            });
            update(below, right);

            watch(total_work - below.len().pow(3), total_work)?;
            remaining = below;
        }
        Ok(Cholesky { upper: self })
    }
}

impl Symmetric<f32> {
    /// A factor that is good enough for a preconditioner, of a matrix with no eigenvalue under `floor`.
    ///
    /// A strip of the factor is multiplied in [`Bf16`] if its rounding is small beside that floor. In a
    /// kernel matrix, all but the first few strips usually are.
    pub fn rough_cholesky(self, floor: f32, watch: Watch) -> Result<Cholesky<f32>, LinalgError> {
        /// About the most by which one strip may change the preconditioned matrix.
        const MOST_CHANGE: f32 = 0.05;

        let longest_allowed = MOST_CHANGE * floor.sqrt() / bf16::ROUNDING;
        let update = |trailing: &mut [Vec<Tile<f32>>], above: &[Tile<f32>]| match Bf16::detect() {
            Some(bf16) if longest_row(above) < longest_allowed => {
                let rounded: Vec<_> = above
                    .par_iter()
                    .map(|tile| bf16.round(tile.entries.view()))
                    .collect();
                for_each_tile(trailing, |tile, i, j| {
                    bf16.add_inner_products(tile, -1.0, &rounded[i], &rounded[j])
                });
            }
            _ => update_trailing_tiles(trailing, above),
        };
        self.factorise(update, watch)
    }
}

/// The greatest Euclidean length of a row of a strip.
fn longest_row(strip: &[Tile<f32>]) -> f32 {
    let squares = strip
        .iter()
        .map(|tile| tile.entries.map_axis(Axis(1), |row| row.dot(&row)));
    let sums = squares.reduce(|sums, more| sums + more).unwrap_or_default();
    sums.fold(0.0, |longest: f32, &sum| longest.max(sum)).sqrt()
}

/// Subtracts RᵀR from the strips that are still to be factorised, where R is the part of the last
/// finished strip that lies above them.
fn update_trailing_tiles<F: Real>(trailing: &mut [Vec<Tile<F>>], above: &[Tile<F>]) {
    for_each_tile(trailing, |tile, i, j| {
        let above_i = above[i].entries.view();
        if i == j {
            F::add_upper_square(tile, -F::one(), above_i);
        } else {
            add_product(tile, -F::one(), above_i.t(), above[j].entries.view());
        }
    });
}

/// Calls `update` on each tile of some strips, with the numbers of its row and its column among them.
fn for_each_tile<F: Real>(
    trailing: &mut [Vec<Tile<F>>],
    update: impl Fn(ArrayViewMut2<F>, usize, usize) + Sync,
) {
    let mut tasks = Vec::new();
    for (i, strip) in trailing.iter_mut().enumerate() {
        for (j, tile) in (i..).zip(strip) {
            tasks.push((i, j, tile.entries.view_mut()));
        }
    }

    tasks
        .into_par_iter()
        .with_max_len(1)
        .for_each(|(i, j, tile)| update(tile, i, j));
}

impl<F: Real> Cholesky<F> {
    /// Solves A x = `rhs` for x.
    ///
    /// # Panics
    ///
    /// If `rhs` and A differ in their numbers of rows.
    pub fn solve(&self, mut rhs: Array2<F>) -> Array2<F> {
        assert_eq!(
            rhs.nrows(),
            self.order(),
            "one row of the right-hand side per row of A"
        );
        self.solve_lower(rhs.view_mut());
        self.solve_upper(rhs.view_mut());
        rhs
    }

    /// The number of rows of A.
    pub fn order(&self) -> usize {
        self.upper.order()
    }

    /// Replaces `rhs` by U⁻ᵀ `rhs`, on this thread.
    pub fn solve_lower(&self, rhs: ArrayViewMut2<F>) {
        substitute_forward(&self.upper.strips(), rhs);
    }

    /// Replaces `rhs` by U⁻¹ `rhs`, on this thread.
    pub fn solve_upper(&self, rhs: ArrayViewMut2<F>) {
        substitute_backward(&self.upper.strips(), rhs);
    }

    /// The natural logarithm of the determinant of A.
    pub fn log_determinant(&self) -> f64 {
        let mut sum = 0.0;
        for strip in self.upper.strips() {
            for pivot in strip[0].diag() {
                sum += pivot.widen().ln();
            }
        }
        2.0 * sum
    }

    /// The matrix UUᵀ, computed in `G` in n³/3 operations.
    pub fn outer_product<G: Real>(&self, budget: Budget) -> Result<Symmetric<G>, LinalgError> {
        let mut product = Symmetric::<G>::zeros(self.order(), budget)?;
        let mut strips = product.strips_mut();
        strips
            .par_iter_mut()
            .zip(self.upper.strips())
            .for_each(|(copies, tiles)| {
                for (copy, tile) in copies.iter_mut().zip(tiles) {
                    copy.entries
                        .zip_mut_with(&tile, |copy, entry| *copy = G::cast(entry.widen()));
                }
                // What lies under the diagonal is left from A.
                for (i, mut row) in copies[0].entries.outer_iter_mut().enumerate() {
                    row.slice_mut(s![..i]).fill(G::zero());
                }
            });

        // A strip of the product needs only its own strip of U and those below, so it can take its place.
        for i in 0..strips.len() {
            let tile_at = |offset: usize| {
                let mut sum = Array2::zeros(strips[i][offset].entries.dim());
                for (left, right) in strips[i][offset..].iter().zip(&strips[i + offset]) {
                    add_product(
                        sum.view_mut(),
                        G::one(),
                        left.entries.view(),
                        right.entries.t(),
                    );
                }
                sum
            };
            let sums: Vec<_> = (0..strips[i].len())
                .into_par_iter()
                .with_max_len(1)
                .map(tile_at)
                .collect();
            for (tile, sum) in strips[i].iter_mut().zip(sums) {
                tile.entries.assign(&sum);
            }
        }
        Ok(product)
    }

    /// All of A⁻¹, in another 2n³/3 operations.
    pub fn inverse(self, budget: Budget) -> Result<Array2<F>, LinalgError> {
        let order = self.order();
        let strips = self.upper.strips();
        let side = strips.first().map_or(1, |strip| strip[0].nrows());

        // V = U⁻ᵀ is lower triangular, and A⁻¹ = VᵀV.
        let mut lower = budget.zeros(order, order)?;
        let panels = lower.axis_chunks_iter_mut(Axis(1), side).enumerate();
        panels.par_bridge().for_each(|(k, panel)| {
            let mut columns = panel.slice_move(s![k * side.., ..]);
            columns.diag_mut().fill(F::one());
            substitute_forward(&strips[k..], columns);
        });
        drop(self);

        let product = Tiled::new(order, order, |rows, columns, out| {
            let nonzero = lower.slice(s![columns.start.., ..]);
            set_product(
                out,
                nonzero.slice(s![.., rows]).t(),
                nonzero.slice(s![.., columns]),
            );
        });
        product.in_tiles_to_suit().to_dense_symmetric(budget)
    }

    /// The diagonal of A⁻¹, in another n³/3 operations and without forming the inverse.
    pub fn inverse_diagonal(&self) -> Array1<F> {
        self.inverse_diagonal_from(0)
    }

    /// The diagonal of A⁻¹ from row `first` on. The last m entries take m³/3 operations.
    pub fn inverse_diagonal_from(&self, first: usize) -> Array1<F> {
        let strips = self.upper.strips();
        let spans = self.upper.spans().into_par_iter().with_max_len(1);

        // Entry i is the squared length of U⁻ᵀeᵢ, which is zero above row i.
        let wanted = spans.enumerate().filter(|(_, span)| span.end > first);
        let entries = wanted.flat_map_iter(|(k, span)| {
            let height = self.order() - span.start;
            let mut space = Aligned::new(height * span.len());
            let mut columns = space.matrix(height, span.len());
            columns.diag_mut().fill(F::one());
            substitute_forward(&strips[k..], columns.view_mut());
            let squares = columns.fold_axis(Axis(0), F::zero(), |&sum, &entry| sum + entry * entry);
            squares.into_iter().skip(first.saturating_sub(span.start))
        });
        Array1::from_vec(entries.collect())
    }
}

fn substitute_forward<F: Real>(strips: &[Vec<ArrayView2<F>>], mut rhs: ArrayViewMut2<F>) {
    for strip in strips {
        let diagonal = strip[0];
        let side = diagonal.nrows();
        let (mut solved, mut unsolved) = rhs.split_at(Axis(0), side);
        F::solve_upper_transposed(diagonal, solved.view_mut());

        let parts = unsolved.axis_chunks_iter_mut(Axis(0), side);
        for (tile, part) in strip[1..].iter().zip(parts) {
            add_product(part, -F::one(), tile.t(), solved.view());
        }
        rhs = unsolved;
    }
}

fn substitute_backward<F: Real>(strips: &[Vec<ArrayView2<F>>], mut rhs: ArrayViewMut2<F>) {
    let mut end = rhs.nrows();
    for strip in strips.iter().rev() {
        let diagonal = strip[0];
        let side = diagonal.nrows();
        let start = end - side;
        let (mut current, solved) = rhs.multi_slice_mut((s![start..end, ..], s![end.., ..]));

        let parts = solved.axis_chunks_iter(Axis(0), side);
        for (&tile, part) in strip[1..].iter().zip(parts) {
            add_product(current.view_mut(), -F::one(), tile, part);
        }
        F::solve_upper(diagonal, current);
        end = start;
    }
}

#[cfg(test)]
mod tests {
    use mercer_core::CoreError;

    use super::*;
    use crate::tiled::tests::tiled;
    use crate::watch::unwatched;

    /// ρ^|i-j| with ρ = 1/2, whose inverse has the diagonal 4/3, 5/3, ..., 5/3, 4/3.
    fn autoregressive(n: usize) -> Array2<f64> {
        Array2::from_shape_fn((n, n), |(i, j)| 0.5_f64.powi(i.abs_diff(j) as i32))
    }

    fn stored(matrix: &Array2<f64>) -> Symmetric<f64> {
        tiled(matrix).to_symmetric(Budget::default()).unwrap()
    }

    #[test]
    fn solves_across_tiles() {
        for n in [1, 5, 144, 145, 500] {
            let matrix = Array2::from_shape_fn((n, n), |(i, j)| i.min(j) as f64 + 1.0);
            let x = Array2::from_shape_fn((n, 2), |(i, j)| ((i + 7 * j) as f64).sin());
            let factor = stored(&matrix).cholesky(&unwatched).unwrap();
            let solved = factor.solve(matrix.dot(&x));
            assert!(
                (solved - x).iter().all(|error| error.abs() < 1e-10),
                "order {n}"
            );
        }
    }

    #[test]
    fn inverse_diagonal_matches_the_closed_form() {
        let factor = stored(&autoregressive(400)).cholesky(&unwatched).unwrap();
        for (i, entry) in factor.inverse_diagonal().into_iter().enumerate() {
            let expected = if i == 0 || i == 399 {
                4.0 / 3.0
            } else {
                5.0 / 3.0
            };
            assert!((entry - expected).abs() < 1e-13, "entry {i} is {entry}");
        }
        for first in [1, 144, 399, 400] {
            assert_eq!(
                factor.inverse_diagonal_from(first),
                factor.inverse_diagonal().slice(s![first..])
            );
        }
    }

    #[test]
    fn the_inverse_and_the_determinant_match_their_closed_forms() {
        for n in [2, 97, 400, 1300] {
            let factor = stored(&autoregressive(n)).cholesky(&unwatched).unwrap();
            assert!((factor.log_determinant() - (n - 1) as f64 * 0.75_f64.ln()).abs() < 1e-10);

            for ((i, j), entry) in factor.inverse(Budget::default()).unwrap().indexed_iter() {
                let expected = match i.abs_diff(j) {
                    0 if i == 0 || i == n - 1 => 4.0 / 3.0,
                    0 => 5.0 / 3.0,
                    1 => -2.0 / 3.0,
                    _ => 0.0,
                };
                assert!((entry - expected).abs() < 1e-13, "entry {i}, {j} of {n}");
            }
        }
    }

    #[test]
    fn the_outer_product_of_a_factor_of_ones_counts_down() {
        // The factor of min(i, j) + 1 has ones on and above its diagonal.
        let n = 500;
        let matrix = Array2::from_shape_fn((n, n), |(i, j)| i.min(j) as f64 + 1.0);
        let factor = stored(&matrix).cholesky(&unwatched).unwrap();
        let product = factor.outer_product::<f32>(Budget::default()).unwrap();
        let expected = Array2::from_shape_fn((n, n), |(i, j)| (n - i.max(j)) as f32);
        assert_eq!(product.times(Array2::eye(n).view()), expected);
    }

    #[test]
    fn stops_on_a_negative_pivot_or_when_told() {
        let mut matrix = stored(&autoregressive(300));
        matrix.add_diagonal(|i| if i == 290 { -1.0 } else { 0.0 });
        assert_eq!(
            matrix.cholesky(&unwatched).unwrap_err(),
            LinalgError::NotPositiveDefinite
        );
        let cancelled = stored(&autoregressive(300)).cholesky(&|_, _| Err(CoreError::Cancelled));
        assert_eq!(cancelled.unwrap_err(), CoreError::Cancelled.into());
    }
}
