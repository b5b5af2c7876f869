//! What a solver returns.

use mercer_estimator::EstimatorError;
use mercer_kernels::{Features, Real};
use ndarray::{Array1, Array2};

use crate::solver::Solved;

/// The answer to a ridge problem with one target or several.
pub(crate) struct Solution<F = f64> {
    /// A row for each function, and a column for each target.
    pub(crate) coefficients: Array2<F>,
    /// A constant for each target.
    pub(crate) intercept: Array1<F>,
    pub(crate) solved: Solved,
    /// The number of directions that were kept, if the matrix was too ill-conditioned for Cholesky.
    pub(crate) numerical_rank: Option<usize>,
    /// The end of the diagonal of the matrix that takes y to α, if it was wanted and a factor gave it.
    pub(crate) inverse_diagonal: Option<Array1<f64>>,
}

impl Solution {
    pub(crate) fn new(coefficients: Array2<f64>, intercept: Array1<f64>, solved: Solved) -> Self {
        Self {
            coefficients,
            intercept,
            solved,
            numerical_rank: None,
            inverse_diagonal: None,
        }
    }

    /// Converts to the float type of the model, and refuses values that do not fit in it.
    pub(crate) fn cast<F: Real>(self) -> Result<Solution<F>, EstimatorError> {
        let coefficients = self.coefficients.mapv(F::cast);
        let intercept = self.intercept.mapv(F::cast);
        let mut values = coefficients.iter().chain(&intercept);
        if !values.all(|value| value.is_finite()) {
            return Err(EstimatorError::Overflow);
        }
        Ok(Solution {
            coefficients,
            intercept,
            solved: self.solved,
            numerical_rank: self.numerical_rank,
            inverse_diagonal: self.inverse_diagonal,
        })
    }

    /// Moves the coefficients to the given `positions` among `size` functions. The others get 0.
    pub(crate) fn scatter(self, positions: &[usize], size: usize) -> Self {
        let mut coefficients = Array2::zeros((size, self.coefficients.ncols()));
        for (&position, values) in positions.iter().zip(self.coefficients.rows()) {
            coefficients.row_mut(position).assign(&values);
        }
        Self {
            coefficients,
            ..self
        }
    }

    /// Turns weights on the `features` into coefficients of the basis functions behind them.
    pub(crate) fn unwhiten<F: Real>(self, features: &Features<F>) -> Self {
        Self {
            coefficients: features.coefficients(self.coefficients),
            ..self
        }
    }
}
