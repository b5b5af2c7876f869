use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ops::Deref;
use std::sync::Arc;

use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase, TargetDim};
use mercer_bootstrap::{BootstrapError, Draws, Ensemble, InputError, PredictEnsemble, SharedFit};
use mercer_kernels::{Basis, Budget, Exact, FittedBasis, Form, Kernel, KernelError, Real};
use mercer_linalg::Symmetric;
use ndarray::{Array, Array1, Array2, ArrayBase, Data, Dimension, Ix1, Ix2, Slice, s};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::fit::solve;
use crate::model::shape;
use crate::params::Settings;
use crate::primal::moments::Moments;
use crate::sample::Sample;
use crate::{KernelRidge, KernelRidgeParams, RidgeError};

/// The models of a bootstrapped ridge, as one model with a column per member and target.
///
/// The basis is held once, and a band is one matrix product.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(serialize = "B::Fitted: Serialize", deserialize = "B::Fitted: DeserializeOwned"))]
pub struct RidgeEnsemble<F: Real, K, B: Basis<F, K> = Exact, I = Ix1> {
    /// Member m has the columns m, m + `members`, and so on.
    stacked: KernelRidge<F, K, B, Ix2>,
    members: NonZeroUsize,
    #[serde(skip)]
    targets: PhantomData<I>,
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> SharedFit for KernelRidgeParams<F, K, B> {
    type Float = F;
    type Error = RidgeError;
    type Ensemble<I: TargetDim> = RidgeEnsemble<F, K, B, I>;

    fn fit_shared<I: TargetDim>(
        &self,
        dataset: &DatasetBase<
            ArrayBase<impl Data<Elem = F>, Ix2>,
            impl AsTargets<Elem = F, Ix = I>,
        >,
        draws: &Draws,
    ) -> Result<Self::Ensemble<I>, BootstrapError<RidgeError>> {
        let params = self.check_ref().map_err(BootstrapError::Fit)?;
        let sample = Sample::for_kernel(dataset, &params.kernel).map_err(BootstrapError::Fit)?;
        let basis = params.fit_basis(&sample).map_err(BootstrapError::Fit)?;

        let members = NonZeroUsize::MIN.saturating_add(draws.replicates());
        let columns = members.get() * sample.targets.ncols();
        let (at_once, budget) =
            share_budget(params.settings.budget, &basis, columns).map_err(BootstrapError::Fit)?;
        let settings = Settings { budget, ..params.settings.clone() };
        let solutions = draws.fit_each(at_once, |rows| solve(&basis, &sample, rows, &settings))?;

        let mut coefficients = Array2::zeros((basis.size(), columns));
        let mut intercept = Array1::zeros(columns);
        for (member, solution) in solutions.into_iter().enumerate() {
            let columns = member_columns(member, members);
            coefficients.slice_mut(s![.., columns]).assign(&solution.coefficients);
            intercept.slice_mut(s![columns]).assign(&solution.intercept);
        }
        let stacked = KernelRidge::from_parts(Arc::new(basis), coefficients, intercept);
        Ok(RidgeEnsemble { stacked, members, targets: PhantomData })
    }
}

/// How many fits can run at once beside the results, and the budget of each.
fn share_budget<F: Real>(
    budget: Budget,
    basis: &dyn FittedBasis<F>,
    columns: usize,
) -> Result<(usize, Budget), RidgeError> {
    let size = basis.size();
    let each = match basis.form()? {
        Form::Dual(_) => Symmetric::<F>::bytes(size),
        Form::Primal(_) => Moments::bytes(size + 1),
    };
    let results = (size as u64 * size_of::<F>() as u64).saturating_mul(columns as u64);
    // The results are held twice while they are stacked.
    budget.allow(results.saturating_mul(2))?;
    let left = budget.limit().saturating_sub(results);
    let at_once = (left / each).clamp(1, rayon::current_num_threads() as u64);
    Ok((at_once as usize, Budget::bytes(left / at_once)))
}

fn member_columns(member: usize, members: NonZeroUsize) -> Slice {
    Slice::from(member..).step_by(members.get() as isize)
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> Ensemble for RidgeEnsemble<F, K, B, I> {
    type Model = KernelRidge<F, K, B, I>;

    fn members(&self) -> usize {
        // A damaged ensemble has none, which the bootstrap reports.
        let columns = self.stacked.intercept().len();
        let targets = columns / self.members;
        let is_whole =
            columns == self.stacked.coefficients().ncols() && columns % self.members == 0;
        let fits_dimension = targets == 1 || (targets > 1 && I::NDIM == Some(2));
        if is_whole && fits_dimension { self.members.get() } else { 0 }
    }

    fn member(&self, index: usize) -> impl Deref<Target = Self::Model> {
        let columns = member_columns(index, self.members);
        let coefficients = self.stacked.coefficients().slice_move(s![.., columns]).to_owned();
        let intercept = self.stacked.intercept().slice_move(s![columns]).to_owned();
        Box::new(KernelRidge::from_parts(Arc::clone(&self.stacked.basis), coefficients, intercept))
    }
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> PredictEnsemble<F, F, I>
    for RidgeEnsemble<F, K, B, I>
{
    fn predict_estimate(&self, records: &Array2<F>) -> Result<Array<F, I>, InputError> {
        self.member(0).try_predict(records).map_err(as_input_error)
    }

    fn predict_members(&self, records: &Array2<F>) -> Result<Array<F, I::Larger>, InputError> {
        let predictions = self.stacked.try_predict(records).map_err(as_input_error)?;
        let mut shape: I::Larger = shape(&[records.nrows(), predictions.ncols() / self.members, 0]);
        let last = shape.ndim() - 1;
        shape[last] = self.members.get();
        predictions
            .into_shape_with_order(shape)
            .map_err(|error| InputError::Damaged(error.to_string()))
    }
}

/// The bootstrap has checked the records, so only these two can be left.
fn as_input_error(error: RidgeError) -> InputError {
    match error {
        RidgeError::Kernel(KernelError::Overflow { row }) => {
            InputError::UndefinedPrediction { row }
        }
        other => InputError::Damaged(other.to_string()),
    }
}
