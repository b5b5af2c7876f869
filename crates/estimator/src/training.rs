//! From training rows to a fitted basis, and from a solver's answer to a model.

use std::sync::Arc;

use mercer_core::CoreError;
use mercer_kernels::{
    Basis, Budget, Combination, FeatureUse, FittedBasis, Form, Kernel, LinalgError, Real, points,
};
use mercer_kernels::{RecomputedGram, SparseGram};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, Axis};

use crate::budget::{matrix_bytes, remaining};
use crate::error::EstimatorError;
use crate::rows::TrainingRows;
use crate::space::FunctionSpace;

/// Fewer sites than this are checked before another thread could start.
const SITES_PER_TASK: usize = 8192;

/// Whether a model can add any constant to its function at no cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intercept {
    /// It can. The kernel's origin may then move to the mean of the rows, which changes nothing but
    /// the rounding.
    Free,
    /// It cannot, so the kernel is used as it is given.
    None,
}

impl Intercept {
    /// The intercept that an estimator's `intercept` parameter asks for.
    pub fn free_if(has_intercept: bool) -> Self {
        if has_intercept {
            Self::Free
        } else {
            Self::None
        }
    }
}

/// Training rows, with a basis fitted to their sites.
pub struct Training<'a, F: Real, K, B: Basis<F, K>> {
    /// The checked rows, with equal records merged into sites.
    pub rows: TrainingRows<'a, F>,
    /// The basis, fitted to the sites.
    pub fitted: B::Fitted,
    /// What is left of the budget for the solver, once the copies of the sites are counted.
    pub budget: Budget,
    whole_budget: Budget,
    kernel: K,
    basis: &'a B,
}

impl<'a, F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> Training<'a, F, K, B> {
    /// Fits `basis` to the sites of `rows`. An error names the row of the dataset.
    pub fn new(
        kernel: &K,
        basis: &'a B,
        rows: TrainingRows<'a, F>,
        intercept: Intercept,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        budget.allow(rows.points.copied_bytes())?;
        let sites = rows.points.view();
        let overflowing = sites
            .axis_iter(Axis(0))
            .into_par_iter()
            .with_min_len(SITES_PER_TASK)
            .position_first(|point| !kernel.eval(point, point).is_finite());
        if let Some(site) = overflowing {
            return Err(rows.blame(CoreError::Overflow { row: site }));
        }

        let centred = match intercept {
            Intercept::Free => basis.centred_kernel(kernel, sites),
            Intercept::None => None,
        };
        let kernel = centred.unwrap_or_else(|| kernel.clone());
        let fitted = basis
            .fit(&kernel, sites, budget)
            .map_err(|error| rows.blame(error))?;

        // In the dual form the basis holds a copy of every site.
        let in_basis = match fitted.form()? {
            Form::Dual(_) => matrix_bytes::<F>(sites.nrows(), sites.ncols()),
            Form::Primal(_) => 0,
        };
        let left = remaining(budget, in_basis + rows.points.copied_bytes())?;
        Ok(Self {
            rows,
            fitted,
            budget: left,
            whole_budget: budget,
            kernel,
            basis,
        })
    }

    /// The space of functions on the sites, for a solver that uses features in the given way.
    pub fn space(&self, usage: FeatureUse) -> Result<FunctionSpace<'_, F>, EstimatorError> {
        let sites = self.rows.points.view();
        let form = self.fitted.form()?;
        if let (Form::Dual(kernel), Some(sparse)) = (form, self.fitted.as_sparse()) {
            let matrix = sparse
                .rows(sites, self.budget)
                .map_err(|error| self.blame(error))?;
            return Ok(FunctionSpace::Dual(Box::new(SparseGram::new(
                RecomputedGram::new(kernel, sites),
                matrix,
            ))));
        }
        FunctionSpace::new(form, sites, usage, self.budget).map_err(|error| self.blame(error))
    }

    /// Puts a solver's error in the user's terms: a row of the dataset in place of a site, and the
    /// whole budget in place of the part that was left.
    pub fn blame(&self, error: impl Into<EstimatorError>) -> EstimatorError {
        match self.rows.blame(error) {
            EstimatorError::Linalg(LinalgError::OverBudget { needed, budget })
                if self.whole_budget != Budget::default() =>
            {
                let whole = self.whole_budget.limit();
                let taken = whole.saturating_sub(budget);
                EstimatorError::Linalg(LinalgError::OverBudget {
                    needed: needed.saturating_add(taken),
                    budget: budget + taken,
                })
            }
            other => other,
        }
    }

    /// The model for a `solution`, which has a row for each site in the dual form, and for each
    /// feature in the primal. Sites whose coefficients are all 0 are dropped.
    pub fn finish(
        self,
        solution: Array2<f64>,
        intercept: Array1<f64>,
    ) -> Result<Combination<F, B::Fitted>, EstimatorError> {
        let used = used_rows(&solution);
        let (coefficients, basis) = match self.fitted.form()? {
            Form::Primal(features) => (features.coefficients(solution), self.fitted),
            Form::Dual(_) if used.len() == solution.nrows() => (solution, self.fitted),
            Form::Dual(_) => {
                drop(self.fitted);
                let centres = points::select(self.rows.points.view(), &used);
                let smaller = self
                    .basis
                    .fit(&self.kernel, centres.view(), self.whole_budget)?;
                (points::select(solution.view(), &used), smaller)
            }
        };

        let coefficients = coefficients.mapv(F::cast);
        let intercept = intercept.mapv(F::cast);
        let mut values = coefficients.iter().chain(&intercept);
        if !values.all(|value| value.is_finite()) {
            return Err(EstimatorError::Overflow);
        }
        Ok(Combination {
            basis: Arc::new(basis),
            coefficients,
            intercept,
        })
    }
}

/// The rows that are not all 0 or, since a basis needs a point, the first row if there are none.
fn used_rows(solution: &Array2<f64>) -> Vec<usize> {
    let mut used: Vec<_> = (0..solution.nrows())
        .filter(|&row| solution.row(row).iter().any(|&value| value != 0.0))
        .collect();
    if used.is_empty() {
        used.push(0);
    }
    used
}
