//! A ridge fit to one batch, from which every loss starts.

use mercer_estimator::Intercept;
use mercer_kernels::{Budget, GramOperator, LinalgError, Real, unwatched};
use mercer_linalg::{Cholesky, add_product, product, sandwich};
use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::batch::Order;

/// The solution of Mα + b = y, where M is the Gram matrix with `shift` added to its diagonal.
pub(super) struct Solved<F> {
    pub(super) shift: Array1<f64>,
    pub(super) factor: Cholesky<F>,
    /// The coefficients α, with a column for each target.
    pub(super) coefficients: Array2<f64>,
    /// M⁻¹1 / √(1ᵀM⁻¹1), whose outer product the intercept takes from M⁻¹. It is 0 without one.
    pub(super) intercept_part: Array2<f64>,
    /// The number 1ᵀM⁻¹1, or 1 without an intercept.
    pub(super) intercept_precision: f64,
}

/// A solution with its diagonal d, and with all of A if a gradient is wanted.
pub(super) struct Inverted<F> {
    pub(super) shift: Array1<f64>,
    pub(super) coefficients: Array2<f64>,
    pub(super) diagonal: Array1<f64>,
    pub(super) inverse: Option<Array2<F>>,
}

/// The derivatives of a leave-one-out loss by α and by d, which are all that it depends on.
pub(super) struct Slopes {
    pub(super) by_coefficients: Array2<f64>,
    pub(super) by_diagonal: Array1<f64>,
}

impl<F: Real> Solved<F> {
    pub(super) fn new(
        gram: &dyn GramOperator<F>,
        targets: Array2<f64>,
        shift: Array1<f64>,
        intercept: Intercept,
        budget: Budget,
    ) -> Result<Self, LinalgError> {
        let factor = gram.cholesky(shift.view(), budget, &unwatched)?;
        let right_sides = concatenate![Axis(1), targets, Array2::ones((shift.len(), 1))];
        let inverted = factor.solve(right_sides.mapv(F::cast)).mapv(F::widen);

        let mut coefficients = inverted.slice(s![.., ..-1]).to_owned();
        let mut intercept_part = Array2::zeros((shift.len(), 1));
        let mut intercept_precision = 1.0;
        if intercept == Intercept::Free {
            let of_ones = inverted.slice(s![.., -1..]);
            intercept_precision = of_ones.sum();
            coefficients -= &(&of_ones * &coefficients.sum_axis(Axis(0)) / intercept_precision);
            intercept_part = &of_ones / intercept_precision.sqrt();
        }
        Ok(Self {
            shift,
            factor,
            coefficients,
            intercept_part,
            intercept_precision,
        })
    }

    pub(super) fn inverted(self, order: Order, budget: Budget) -> Result<Inverted<F>, LinalgError> {
        let mut inverse = None;
        let diagonal = match order {
            Order::Value => {
                self.factor.inverse_diagonal().mapv(F::widen) - self.intercept_part.column(0).pow2()
            }
            Order::Gradient => {
                let whole = inverse.insert(self.factor.inverse(budget)?);
                subtract_product(whole, &self.intercept_part, &self.intercept_part);
                whole.diag().mapv(F::widen)
            }
        };
        Ok(Inverted {
            shift: self.shift,
            coefficients: self.coefficients,
            diagonal,
            inverse,
        })
    }
}

impl<F: Real> Inverted<F> {
    /// Slopes of 0, to add to.
    pub(super) fn no_slopes(&self) -> Slopes {
        Slopes {
            by_coefficients: Array2::zeros(self.coefficients.dim()),
            by_diagonal: Array1::zeros(self.diagonal.len()),
        }
    }

    /// The matrix W, if a gradient is wanted. For the slopes g by α and h by d, it is
    /// -A diag(h) A - (A g αᵀ + α gᵀA) / 2.
    pub(super) fn weights_for(
        &self,
        slopes: &Slopes,
        budget: Budget,
    ) -> Result<Option<Array2<F>>, LinalgError> {
        let Some(inverse) = &self.inverse else {
            return Ok(None);
        };
        let middle = slopes.by_diagonal.mapv(|slope| F::cast(-slope));
        let mut weights = sandwich(inverse.view(), middle.view(), budget)?;

        self.subtract_through_coefficients(&mut weights, &slopes.by_coefficients);
        Ok(Some(weights))
    }

    /// Subtracts (A g αᵀ + α gᵀA) / 2 from W, for the slopes g by α.
    pub(super) fn subtract_through_coefficients(
        &self,
        weights: &mut Array2<F>,
        slopes: &Array2<f64>,
    ) {
        let inverse = self
            .inverse
            .as_ref()
            .expect("a gradient has the whole inverse");
        let halved = slopes.mapv(|slope| F::cast(slope / 2.0));
        let pulled = product(inverse.view(), halved.view()).mapv(F::widen);
        let left = concatenate![Axis(1), pulled, self.coefficients];
        let right = concatenate![Axis(1), self.coefficients, pulled];
        subtract_product(weights, &left, &right);
    }
}

/// Subtracts `left` · `right`ᵀ from the matrix.
pub(super) fn subtract_product<F: Real>(
    matrix: &mut Array2<F>,
    left: &Array2<f64>,
    right: &Array2<f64>,
) {
    add_product(
        matrix.view_mut(),
        -F::one(),
        left.mapv(F::cast).view(),
        right.mapv(F::cast).t(),
    );
}
