//! A fit that also says how it would have done at some of its rows without them.

use std::sync::Arc;

use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase};
use mercer_core::CoreError;
use mercer_core::dataset::select;
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, Kernel, Real};
use ndarray::{Array1, Array2, ArrayBase, Data, Ix2, s};

use crate::accuracy;
use crate::influence::Influence;
use crate::leave_one_out::LeaveOneOut;
use crate::model::KernelRidge;
use crate::params::KernelRidgeParams;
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
        let given = TrainingSet::for_kernel(dataset, &params.kernel)?;
        let mut is_wanted = vec![false; given.site_count()];
        for row in rows {
            let place = given.rows.rows.binary_search(row);
            let place = place.map_err(|_| {
                CoreError::Unsuited("a row to leave out has no weight, or is not in the dataset")
            })?;
            is_wanted[given.rows.sites[place]] = true;
        }

        // The end of the inverse's diagonal needs only the end of the factor, so the wanted sites go last.
        let mut places = given.all_rows();
        places.sort_by_key(|&place| is_wanted[given.rows.sites[place]]);
        let order: Vec<_> = places.iter().map(|&place| given.rows.rows[place]).collect();
        let mut cases = vec![0; dataset.records.nrows()];
        for (case, &row) in order.iter().enumerate() {
            cases[row] = case;
        }
        let reordered = select(dataset, &order);

        let fit = || -> Result<_, EstimatorError> {
            let training = TrainingSet::for_kernel(&reordered, &params.kernel)?;
            let basis = params.fit_basis(&training)?;
            let mut problem = LeaveOneOut::new(&training, training.all_rows(), &settings)?;
            let wanted = is_wanted.iter().filter(|&&is_wanted| is_wanted).count();
            problem.system.wanted_leverages = wanted;
            let system = &problem.system;
            let mut solution = solve_in_own_units(&basis, system, &settings)?;
            accuracy::check(&basis, system, &solution, &settings)?;

            let left_out = solution.inverse_diagonal.take().map(|end| {
                let mut diagonal = Array1::ones(system.order());
                diagonal
                    .slice_mut(s![system.order() - wanted..])
                    .assign(&end);
                let influence =
                    Influence::of_dual(system, &solution.coefficients, diagonal, settings.lambda);
                LeftOut {
                    residuals: Array2::from_shape_fn(
                        (rows.len(), system.target_count()),
                        |(place, target)| problem.residual(cases[rows[place]], target, &influence),
                    ),
                    complements: rows
                        .iter()
                        .map(|&row| problem.complement(cases[row], &influence))
                        .collect(),
                }
            });
            Ok((
                KernelRidge::new(Arc::new(basis), system.restore(solution)?),
                left_out,
            ))
        };
        fit().map_err(|error| error.map_row(|case| order[case]))
    }
}
