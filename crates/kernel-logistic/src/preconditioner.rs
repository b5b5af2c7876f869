//! An approximate inverse of the Hessian: each margin's own inverse on the coarse subspace and the
//! intercept, and 1/λ beyond them. Features that are sparse, or of very different sizes, are
//! instead each divided by their own curvature.

use mercer_estimator::FunctionSpace;
use mercer_estimator::Intercept;
use mercer_kernels::Budget;
use mercer_kernels::{KernelError, Real};
use mercer_linalg::{Cholesky, Tiled, bordered_square, product, unwatched};
use ndarray::{Array2, ArrayView1, Axis, concatenate, s};

use crate::coarse::Coarse;
use crate::vector::Vector;

/// This share of the Hessian's diagonal is added to it, so that rounding leaves it positive definite.
const NUDGE: f64 = 1e-11;
/// A nudge of less than this share of λ changes no step that matters.
const NEGLIGIBLE: f64 = 1e-2;
/// Stands in for the intercept's penalty, since its curvature can be 0.
const LEAST_CURVATURE: f64 = 1e-100;

pub(crate) struct Preconditioner<'a> {
    coarse: &'a Coarse<'a>,
    lambda: f64,
    /// The diagonal of each margin's Hessian in the features, if it stands in for λ.
    diagonal: Option<Array2<f64>>,
    /// The factor of each margin's Hessian on the coarse functions and, last, the intercept.
    factors: Vec<Cholesky<f64>>,
    /// Whether it is the inverse of the whole Hessian, so that nothing is left to iterate on.
    pub(crate) is_exact: bool,
}

impl<'a> Preconditioner<'a> {
    /// `curvature` is the diagonal of the loss's Hessian, with a column for each margin.
    pub(crate) fn new<F: Real>(
        space: &FunctionSpace<F>,
        coarse: &'a Coarse<'a>,
        curvature: &Array2<f64>,
        lambda: f64,
        intercept: Intercept,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let diagonal = match space {
            FunctionSpace::Primal(rows) if coarse.is_diagonal => {
                Some(rows.squares_transposed_times(curvature)? + lambda)
            }
            _ => None,
        };
        let rank = coarse.rank();
        let mut is_exact = curvature.ncols() == 1 && rank >= coarse.coefficients.nrows();
        let mut factors = Vec::new();
        for curvature in curvature.columns() {
            let hessian = coarse_hessian(coarse, curvature, intercept);
            is_exact &= NUDGE * hessian.diag().sum() < NEGLIGIBLE * lambda;
            let tiles = Tiled::new(rank + 1, rank + 1, |rows, columns, mut out| {
                out.assign(&hessian.slice(s![rows, columns]));
            });
            let mut penalised = tiles.to_symmetric(budget)?;
            penalised.add_diagonal(|k| {
                let penalty = if k < rank { lambda } else { LEAST_CURVATURE };
                NUDGE * hessian[[k, k]] + penalty
            });
            factors.push(penalised.cholesky(&unwatched)?);
        }
        Ok(Self {
            coarse,
            lambda,
            diagonal,
            factors,
            is_exact,
        })
    }

    pub(crate) fn apply(&self, residual: &Vector) -> Vector {
        let coarse = self.coarse;
        let rank = coarse.rank();
        let residual = residual.clone().centred_over_classes();

        let projection = product(coarse.images.t(), residual.coefficients.view());
        let intercept_row = residual.intercept.view().insert_axis(Axis(0));
        let mut solved = concatenate![Axis(0), projection, intercept_row];
        for (factor, mut column) in self
            .factors
            .iter()
            .zip(solved.axis_chunks_iter_mut(Axis(1), 1))
        {
            column.assign(&factor.solve(column.to_owned()));
        }

        if let Some(diagonal) = &self.diagonal {
            let coefficients = residual.coefficients / diagonal;
            let scaled = Vector {
                image: coefficients.clone(),
                coefficients,
                intercept: solved.row(rank).to_owned(),
            };
            return scaled.centred_over_classes();
        }

        // Where the subspace is everything, taking it out again would leave only rounding.
        let is_everything = rank >= residual.coefficients.nrows();
        let beyond = if is_everything {
            0.0
        } else {
            self.lambda.recip()
        };
        let amounts = &solved.slice(s![..rank, ..]) - projection * beyond;
        let coarse_coefficients = product(coarse.coefficients.view(), amounts.view());
        let coarse_image = product(coarse.images.view(), amounts.view());
        let preconditioned = Vector {
            coefficients: residual.coefficients * beyond + coarse_coefficients,
            image: residual.image * beyond + coarse_image,
            intercept: solved.row(rank).to_owned(),
        };
        preconditioned.centred_over_classes()
    }
}

/// The Hessian of the loss in one margin's coarse functions and intercept.
fn coarse_hessian(
    coarse: &Coarse,
    curvature: ArrayView1<f64>,
    intercept: Intercept,
) -> Array2<f64> {
    let mut hessian = bordered_square(coarse.values.view(), curvature);
    if intercept == Intercept::None {
        hessian.row_mut(coarse.rank()).fill(0.0);
        hessian.column_mut(coarse.rank()).fill(0.0);
    }
    hessian
}
