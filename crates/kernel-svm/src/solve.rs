//! Sends the problems to the solvers that suit the form of the basis.

use mercer_estimator::budget::{matrix_bytes, remaining};
use mercer_estimator::{EstimatorError, Options, Training};
use mercer_kernels::{Basis, FittedBasis, Form, Kernel, Real};
use ndarray::Array1;

use crate::problems::{Problems, Solution};
use crate::{on_features, on_gram};

/// Solves the problems on the basis of `training`. An error names the row of the dataset.
pub(crate) fn solve<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>>(
    training: &Training<F, K, B>,
    problems: &Problems,
    options: &Options,
) -> Result<Solution, EstimatorError> {
    let sites = training.rows.points.view();
    let functions = training.fitted.size();
    let count = problems.count();
    let zeros = training.budget.zeros(functions, count);
    let mut solution = Solution {
        coefficients: zeros.map_err(|error| training.blame(error))?,
        intercept: Array1::zeros(count),
        is_support: vec![false; sites.nrows()],
        site_betas: vec![0.0; sites.nrows()],
    };
    let budget = remaining(training.budget, matrix_bytes::<f64>(functions, count))?;
    let options = options.with_budget(budget);

    let solved = match training.fitted.form()? {
        Form::Dual(kernel) => on_gram::solve_all(
            kernel,
            training.fitted.as_sparse(),
            sites,
            problems,
            &mut solution,
            &options,
        ),
        Form::Primal(features) => {
            on_features::solve_all(features, sites.view(), problems, &mut solution, &options)
        }
    };
    solved.map_err(|error| training.blame(error))?;
    Ok(solution)
}
