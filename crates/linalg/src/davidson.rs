//! The leading eigenpairs of a symmetric matrix that is known by its products.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::budget::Budget;
use crate::dense::Eigen;
use crate::error::LinalgError;
use crate::finite::first_non_finite;
use crate::iterative::Operator;
use crate::products::product;
use crate::tall::{inner_products, orthonormal_extension, project_out, subtract_product};
use crate::watch::Watch;

/// Up to this order the whole matrix is decomposed.
const MAX_DENSE_ORDER: usize = 100;
const MAX_ITERATIONS: usize = 3000;

/// The block Davidson method with thick restarts. With no preconditioner it is block Lanczos.
///
/// The block is wider than the number of eigenpairs wanted, so repeated eigenvalues are all found.
///
/// See Davidson (1975), "The iterative calculation of a few of the lowest eigenvalues and
/// corresponding eigenvectors of large real-symmetric matrices". The restarts are those of
/// Stathopoulos and Saad (1998), "Restarting techniques for the (Jacobi-)Davidson symmetric
/// eigenvalue methods".
#[derive(Clone, Copy)]
pub struct Davidson<'a> {
    /// The symmetric matrix A.
    pub operator: Operator<'a>,
    /// An approximation of (θ - A)⁻¹, where θ is the greatest eigenvalue.
    pub preconditioner: Option<Operator<'a>>,
    /// Each residual must be within this share of the last eigenvalue wanted, plus `noise`.
    ///
    /// A residual is measured in the preconditioner's norm if that is less, since that norm governs
    /// the error of the eigenvalue.
    pub tolerance: f64,
    /// The rounding error of the operator on a unit vector.
    pub noise: f64,
}

impl Davidson<'_> {
    /// The `count` greatest eigenvalues in falling order, and their vectors.
    ///
    /// The search starts from the columns of `known`. It may have none, but must have as many rows
    /// as A.
    pub fn solve(
        &self,
        count: usize,
        known: ArrayView2<f64>,
        budget: Budget,
        watch: Watch,
    ) -> Result<Eigen, LinalgError> {
        let order = known.nrows();
        let count = count.min(order);
        if count == 0 {
            return Ok(Eigen {
                values: Array1::zeros(0),
                vectors: Array2::zeros((order, 0)),
            });
        }

        let shape = self.search_shape(order, count.max(known.ncols()));
        if order <= MAX_DENSE_ORDER.max(2 * shape.capacity()) {
            budget.allow(Eigen::bytes(order))?;
            let matrix = (self.operator)(&Array2::eye(order));
            return leading_eigenpairs(matrix.view(), count, budget);
        }

        budget.allow(shape.bytes(order))?;
        let block = shape.block;
        let mut space = SearchSpace::new(order, shape.capacity(), budget)?;
        let mut directions = self.first_directions(known, block)?;
        let mut previous_best = Array2::zeros((0, 0));
        let mut worst_residual = f64::INFINITY;

        for iteration in 0..MAX_ITERATIONS {
            let extension = orthonormal_extension(directions, space.basis())?;
            if extension.ncols() == 0 {
                return Err(LinalgError::NotConverged {
                    iterations: iteration,
                    residual: worst_residual,
                });
            }
            space.extend(&extension, self.operator);

            // The Ritz vectors are in the coordinates of the basis. Two blocks survive a restart.
            let ritz = leading_eigenpairs(space.projection(), 2 * block, budget)?;
            let width = block.min(space.len);
            let values = ritz.values.slice(s![..width]);
            let best = ritz.vectors.slice(s![.., ..width]);
            let mut residuals = product(space.images(), best);
            subtract_product(&mut residuals, space.basis(), (&best * &values).view());

            let last_value = values[count.min(space.len) - 1].abs();
            let Corrections {
                vectors: corrections,
                errors,
            } = self.correct(residuals, last_value, iteration);
            let allowed = self.tolerance * last_value + self.noise;
            let shares_of_allowed = errors.iter().take(count).map(|error| error / allowed);
            worst_residual = shares_of_allowed.fold(0.0, f64::max) * self.tolerance;

            // At first the known vectors pass, though better ones may be still to find.
            let judged = if iteration > 0 { count } else { block };
            let has_converged = errors.iter().take(judged).all(|&error| error <= allowed);
            if has_converged && space.len >= count {
                return Ok(Eigen {
                    values: values.slice(s![..count]).to_owned(),
                    vectors: product(space.basis(), best.slice(s![.., ..count])),
                });
            }
            watch(iteration, 0)?;

            let unconverged: Vec<_> = (0..errors.len())
                .filter(|&k| errors[k] > allowed / 2.0)
                .collect();
            directions = Array2::from_shape_fn((order, unconverged.len()), |(row, k)| {
                corrections[[row, unconverged[k]]]
            });

            let mut best = best.to_owned();
            if space.len + block > shape.capacity() {
                let new_basis = space.restart(ritz.vectors.view(), previous_best.view())?;
                best = new_basis.t().dot(&best);
            }
            previous_best = best;
        }
        Err(LinalgError::NotConverged {
            iterations: MAX_ITERATIONS,
            residual: worst_residual,
        })
    }

    fn search_shape(&self, order: usize, wanted: usize) -> SearchShape {
        /// From this order on, the product with A is the main cost.
        const LARGE_ORDER: usize = 2048;
        /// That product takes whole SIMD vectors of columns, so those up to a multiple come free.
        const COLUMNS_PER_VECTOR: usize = 8;

        if self.preconditioner.is_some() {
            // A preconditioner leaves little for a large search space to do.
            return SearchShape {
                block: wanted + 1 + wanted / 8,
                max_blocks: 5,
            };
        }
        let mut block = wanted + 2 + wanted / 4;
        if order >= LARGE_ORDER {
            block = block.next_multiple_of(COLUMNS_PER_VECTOR);
        }
        SearchShape {
            block,
            max_blocks: 8,
        }
    }

    /// The known vectors, and random ones to fill the block.
    fn first_directions(
        &self,
        known: ArrayView2<f64>,
        block: usize,
    ) -> Result<Array2<f64>, LinalgError> {
        let order = known.nrows();
        let mut generator = ChaCha8Rng::seed_from_u64(0);
        let mut directions =
            Array2::from_shape_simple_fn((order, block), || generator.gen_range(-1.0..1.0));

        if let Some(preconditioner) = self.preconditioner {
            // A step of inverse iteration makes a cheap start.
            let no_basis = Array2::zeros((order, 0));
            let known_basis = orthonormal_extension(known.to_owned(), no_basis.view())?;
            project_out(&mut directions, known_basis.view());
            directions = preconditioner(&directions);
        }
        directions.slice_mut(s![.., ..known.ncols()]).assign(&known);
        Ok(directions)
    }

    /// Preconditions and measures the residuals. `last_value` is the magnitude of the last
    /// eigenvalue wanted.
    fn correct(&self, residuals: Array2<f64>, last_value: f64, iteration: usize) -> Corrections {
        /// Before this, the Ritz values are too far off for the preconditioner's norm to be trusted.
        const FIRST_TRUSTED_ITERATION: usize = 2;

        let squares = inner_products(residuals.view(), residuals.view()).into_diag();
        let mut errors = squares.sqrt();
        let Some(preconditioner) = self.preconditioner else {
            return Corrections {
                vectors: residuals,
                errors,
            };
        };

        let vectors = preconditioner(&residuals);
        if iteration >= FIRST_TRUSTED_ITERATION {
            let energies = inner_products(residuals.view(), vectors.view()).into_diag();
            for (error, energy) in errors.iter_mut().zip(&energies) {
                *error = error.min((energy.abs() * last_value).sqrt());
            }
        }
        Corrections { vectors, errors }
    }
}

/// The directions in which to improve the Ritz vectors, and how far each one is from converging.
struct Corrections {
    vectors: Array2<f64>,
    errors: Array1<f64>,
}

struct SearchShape {
    /// The most vectors that an iteration adds.
    block: usize,
    /// The number of blocks at which the search restarts.
    max_blocks: usize,
}

impl SearchShape {
    fn capacity(&self) -> usize {
        self.max_blocks * self.block
    }

    /// The bytes of the basis, its images and the temporary blocks of an iteration.
    fn bytes(&self, order: usize) -> u64 {
        const TEMPORARY_BLOCKS: usize = 12;

        let columns = 2 * self.capacity() + TEMPORARY_BLOCKS * self.block;
        (columns * size_of::<f64>()) as u64 * order as u64
    }
}

/// An orthonormal basis V, its images AV and the projection VᵀAV, each with room to grow.
struct SearchSpace {
    basis: Array2<f64>,
    images: Array2<f64>,
    /// Only the upper triangle is kept up to date.
    projection: Array2<f64>,
    /// The number of vectors in use.
    len: usize,
}

impl SearchSpace {
    fn new(order: usize, capacity: usize, budget: Budget) -> Result<Self, LinalgError> {
        Ok(Self {
            basis: budget.zeros(order, capacity)?,
            images: budget.zeros(order, capacity)?,
            projection: Array2::zeros((capacity, capacity)),
            len: 0,
        })
    }

    fn basis(&self) -> ArrayView2<'_, f64> {
        self.basis.slice(s![.., ..self.len])
    }

    fn images(&self) -> ArrayView2<'_, f64> {
        self.images.slice(s![.., ..self.len])
    }

    fn projection(&self) -> ArrayView2<'_, f64> {
        self.projection.slice(s![..self.len, ..self.len])
    }

    /// Adds vectors that are orthonormal, and orthogonal to the basis.
    fn extend(&mut self, vectors: &Array2<f64>, operator: Operator) {
        let images = operator(vectors);
        let added = self.len..self.len + vectors.ncols();
        self.len = added.end;
        self.basis.slice_mut(s![.., added.clone()]).assign(vectors);
        self.images.slice_mut(s![.., added.clone()]).assign(&images);

        let new_columns = inner_products(self.basis(), images.view());
        self.projection
            .slice_mut(s![..self.len, added])
            .assign(&new_columns);
    }

    /// Shrinks the space to the Ritz vectors and the best vectors of the step before. Keeping the
    /// latter saves most of what a restart would lose.
    ///
    /// The arguments, and the new basis that is returned, are in the coordinates of the old basis.
    fn restart(
        &mut self,
        ritz_vectors: ArrayView2<f64>,
        previous_best: ArrayView2<f64>,
    ) -> Result<Array2<f64>, LinalgError> {
        let mut padded = Array2::zeros((self.len, previous_best.ncols()));
        padded
            .slice_mut(s![..previous_best.nrows(), ..])
            .assign(&previous_best);
        let extension = orthonormal_extension(padded, ritz_vectors)?;
        let coordinates = concatenate![Axis(1), ritz_vectors, extension];

        let basis = product(self.basis(), coordinates.view());
        let images = product(self.images(), coordinates.view());
        let projection = inner_products(basis.view(), images.view());

        self.len = coordinates.ncols();
        self.basis.slice_mut(s![.., ..self.len]).assign(&basis);
        self.images.slice_mut(s![.., ..self.len]).assign(&images);
        self.projection
            .slice_mut(s![..self.len, ..self.len])
            .assign(&projection);
        Ok(coordinates)
    }
}

/// Up to `count` of the greatest eigenpairs of a dense matrix, of which the upper triangle is read.
fn leading_eigenpairs(
    matrix: ArrayView2<f64>,
    count: usize,
    budget: Budget,
) -> Result<Eigen, LinalgError> {
    if let Some((row, column)) = first_non_finite(matrix) {
        return Err(LinalgError::NotFinite { row, column });
    }
    // Scaling keeps the decomposition clear of overflow and underflow.
    let scale = matrix.fold(f64::MIN_POSITIVE, |scale, entry| scale.max(entry.abs()));
    let Eigen { values, vectors } = Eigen::of((&matrix / scale).view(), budget)?;

    let first = values.len().saturating_sub(count);
    let falling_values = values.slice(s![first..;-1]);
    let falling_vectors = vectors.slice(s![.., first..;-1]);
    Ok(Eigen {
        values: &falling_values * scale,
        vectors: falling_vectors.as_standard_layout().into_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::watch::unwatched;

    /// Solves for the diagonal matrix of order 1,000 that has these entries.
    fn solve(entry: impl Fn(usize) -> f64, count: usize) -> Eigen {
        let diagonal = Array2::from_shape_fn((1000, 1), |(i, _)| entry(i));
        let solver = Davidson {
            operator: &|v| v * &diagonal,
            preconditioner: None,
            tolerance: 1e-8,
            noise: 1e-14,
        };
        let known = Array2::zeros((1000, 0));
        solver
            .solve(count, known.view(), Budget::default(), &unwatched)
            .unwrap()
    }

    fn check_leading_values(entry: impl Fn(usize) -> f64, expected: [f64; 5]) {
        let Eigen { values, vectors } = solve(entry, 5);
        for (value, expected) in values.iter().zip(expected) {
            assert!((value - expected).abs() < 1e-12, "{values}");
        }
        let errors = vectors.t().dot(&vectors) - Array2::<f64>::eye(5);
        assert!(errors.iter().all(|error| error.abs() < 1e-12));
    }

    #[test]
    fn finds_repeated_eigenvalues_and_a_null_space() {
        let clustered = |i: usize| {
            if i % 100 == 7 && i < 400 {
                2.0
            } else {
                i as f64 / 1000.0
            }
        };
        let low_rank = |i: usize| if i < 2 { 3.0 } else { 0.0 };
        check_leading_values(clustered, [2.0, 2.0, 2.0, 2.0, 0.999]);
        check_leading_values(low_rank, [3.0, 3.0, 0.0, 0.0, 0.0]);
        check_leading_values(|_| 1.0, [1.0; 5]);
    }

    #[test]
    fn no_eigenpair_may_be_asked_for() {
        assert_eq!(solve(|i| i as f64, 0).vectors.dim(), (1000, 0));
    }
}
