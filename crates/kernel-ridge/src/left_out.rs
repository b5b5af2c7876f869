//! A fit that also says how it would have done at some of its rows without them.

use std::sync::Arc;

use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase};
use mercer_core::CoreError;
use mercer_core::dataset::{check_records, select};
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, Kernel, Real};
use ndarray::{Array1, Array2, ArrayBase, Data, Ix2, s};

use crate::accuracy;
use crate::influence::Influence;
use crate::leave_one_out::LeaveOneOut;
use crate::model::KernelRidge;
use crate::params::KernelRidgeParams;
use crate::settings::Settings;
use crate::solution::Solution;
use crate::solve::solve_in_own_units;
use crate::training_set::TrainingSet;

/// How a ridge does at some of its training rows, when each in turn is left out.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct LeftOut {
    /// Each target less its prediction by the other rows, with a row for each row that was left out.
    pub residuals: Array2<f64>,
    /// 1 less the leverage of each of those rows.
    pub complements: Array1<f64>,
}

type WithLeftOut<F, K, B, I> = (KernelRidge<F, K, B, I>, Option<LeftOut>);

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> KernelRidgeParams<F, K, B> {
    /// Fits all the rows, and takes from that fit the leave-one-out residuals of these `rows`.
    ///
    /// For m rows they cost m³/3 operations, however many the fit has. They are `None` if the solver
    /// did not factorise a Gram matrix, as on features or by plain conjugate gradients. Copies are left
    /// out together, as in [`leave_one_out`](Self::leave_one_out).
    pub fn fit_leaving_out<T: AsTargets<Elem = F>>(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
        rows: &[usize],
    ) -> Result<WithLeftOut<F, K, B, T::Ix>, EstimatorError> {
        let params = self.check_ref()?;
        let settings = params.settings();
        let (order, cases) = wanted_rows_last(dataset, rows)?;
        let reordered = select(dataset, &order);

        let fit = || -> Result<_, EstimatorError> {
            let training = TrainingSet::for_kernel(&reordered, &params.kernel)?;
            let basis = params.fit_basis(&training)?;
            let problem = leaving_out(&training, &cases, &settings)?;
            let system = &problem.system;
            let mut solution = solve_in_own_units(&basis, system, &settings)?;
            accuracy::check(&basis, system, &solution, &settings)?;

            let left_out = LeftOut::of(&problem, &mut solution, &cases, settings.lambda);
            Ok((
                KernelRidge::new(Arc::new(basis), system.restore(solution)?),
                left_out,
            ))
        };
        fit().map_err(|error| error.map_row(|case| order[case]))
    }
}

/// The rows of a dataset that have weight, with those that share a record with the `wanted` ones last, and
/// the place of each wanted row among them. The end of an inverse's diagonal needs only the end of a factor.
#[doc(hidden)]
pub fn wanted_rows_last<F: Real>(
    dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
    wanted: &[usize],
) -> Result<(Vec<usize>, Vec<usize>), EstimatorError> {
    let given = TrainingSet::new(dataset, |records| Ok(check_records(records, None)?))?;
    let mut is_wanted = vec![false; given.site_count()];
    for row in wanted {
        let place = given.rows.rows.binary_search(row);
        let place = place.map_err(|_| {
            CoreError::Unsuited("a row to leave out has no weight, or is not in the dataset")
        })?;
        is_wanted[given.rows.sites[place]] = true;
    }

    let mut places = given.all_rows();
    places.sort_by_key(|&place| is_wanted[given.rows.sites[place]]);
    let order: Vec<_> = places.iter().map(|&place| given.rows.rows[place]).collect();
    let mut cases = vec![0; dataset.records.nrows()];
    for (case, &row) in order.iter().enumerate() {
        cases[row] = case;
    }
    Ok((order, wanted.iter().map(|&row| cases[row]).collect()))
}

/// The problem of a training set, whose solution will have what it takes to leave out these of its rows.
pub(crate) fn leaving_out<'a, F: Real>(
    training: &'a TrainingSet<F>,
    cases: &[usize],
    settings: &Settings,
) -> Result<LeaveOneOut<'a, F>, EstimatorError> {
    let mut problem = LeaveOneOut::new(training, training.all_rows(), settings)?;
    let first_site = cases.iter().map(|&case| training.rows.sites[case]).min();
    problem.system.wanted_leverages = first_site.map_or(0, |first| training.site_count() - first);
    Ok(problem)
}

impl LeftOut {
    /// It is `None` if the solver did not give the leverages that the problem wanted.
    pub(crate) fn of<F: Real>(
        problem: &LeaveOneOut<F>,
        solution: &mut Solution,
        cases: &[usize],
        lambda: f64,
    ) -> Option<Self> {
        let system = &problem.system;
        let end = solution.inverse_diagonal.take()?;
        let mut diagonal = Array1::ones(system.order());
        diagonal
            .slice_mut(s![system.order() - end.len()..])
            .assign(&end);
        let influence = Influence::of_dual(system, &solution.coefficients, diagonal, lambda);
        Some(Self {
            residuals: Array2::from_shape_fn(
                (cases.len(), system.target_count()),
                |(place, target)| problem.residual(cases[place], target, &influence),
            ),
            complements: cases
                .iter()
                .map(|&case| problem.complement(case, &influence))
                .collect(),
        })
    }
}
