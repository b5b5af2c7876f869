//! The fitted ridge model.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use linfa::dataset::TargetDim;
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, Combination, Exact, FittedBasis, Kernel, Real};
use ndarray::{Array, Array1, Array2, ArrayBase, ArrayView1, ArrayView2, Data, Ix1, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::arrays::leading_shape;
use crate::params::KernelRidgeParams;
use crate::solution::Solution;
use crate::solver::Solved;

pub(crate) const INVALID_BASIS: CoreError =
    CoreError::Damaged("its kernel or its basis is not valid");
const MISMATCHED_TARGETS: CoreError =
    CoreError::Damaged("its coefficients do not match its targets");

/// A fitted kernel ridge regression: a basis, a matrix of coefficients and an intercept.
///
/// `I` is the dimension of the targets, which is `Ix1` for one target and `Ix2` for several. The
/// model can be saved if its kernel can.
///
/// See Saunders, Gammerman and Vovk (1998), "Ridge regression learning algorithm in dual variables".
#[derive(Serialize, Deserialize)]
#[serde(
    transparent,
    bound(
        serialize = "B::Fitted: Serialize",
        deserialize = "B::Fitted: DeserializeOwned"
    )
)]
pub struct KernelRidge<F: Real, K, B: Basis<F, K> = Exact, I = Ix1> {
    pub(crate) function: Combination<F, B::Fitted>,
    #[serde(skip)]
    solved: Option<Solved>,
    #[serde(skip)]
    targets: PhantomData<I>,
}

impl<F: Real, K: Kernel<F> + Clone> KernelRidge<F, K> {
    /// The default parameters for a fit with `kernel`.
    pub fn params(kernel: K) -> KernelRidgeParams<F, K> {
        KernelRidgeParams::new(kernel)
    }
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> KernelRidge<F, K, B, I> {
    pub(crate) fn new(basis: Arc<B::Fitted>, solution: Solution<F>) -> Self {
        let mut model = Self::from_parts(basis, solution.coefficients, solution.intercept);
        model.solved = Some(solution.solved);
        model
    }

    pub(crate) fn from_parts(
        basis: Arc<B::Fitted>,
        coefficients: Array2<F>,
        intercept: Array1<F>,
    ) -> Self {
        Self {
            function: Combination {
                basis,
                coefficients,
                intercept,
            },
            solved: None,
            targets: PhantomData,
        }
    }

    /// The functions that the model combines.
    pub fn basis(&self) -> &B::Fitted {
        &self.function.basis
    }

    /// The fitted function: its basis, its coefficients and its intercept.
    pub fn function(&self) -> &Combination<F, B::Fitted> {
        &self.function
    }

    /// The fitted function alone.
    #[doc(hidden)]
    pub fn into_function(self) -> Combination<F, B::Fitted> {
        self.function
    }

    /// Which solver gave the fit, and in how many iterations. It is `None` for a loaded model and
    /// for the members of a bootstrap.
    pub fn solved(&self) -> Option<Solved> {
        self.solved
    }

    /// The coefficients, with a row for each basis function and a column for each target.
    pub fn coefficients(&self) -> ArrayView2<'_, F> {
        self.function.coefficients.view()
    }

    /// The intercept of each target.
    pub fn intercept(&self) -> ArrayView1<'_, F> {
        self.function.intercept.view()
    }

    fn check_target_count(&self) -> Result<(), CoreError> {
        if suits_dimension::<I>(self.function.intercept.len()) {
            Ok(())
        } else {
            Err(MISMATCHED_TARGETS)
        }
    }

    /// Refuses a model whose parts do not fit together.
    #[doc(hidden)]
    pub fn check_parts(&self) -> Result<(), CoreError> {
        self.check_target_count()?;
        let Combination {
            basis,
            coefficients,
            intercept,
        } = &self.function;
        if basis.check().is_err() {
            return Err(INVALID_BASIS);
        }
        if coefficients.dim() != (basis.size(), intercept.len()) {
            return Err(CoreError::Damaged(
                "its coefficients do not match its basis",
            ));
        }
        if !coefficients
            .iter()
            .chain(intercept)
            .all(|value| value.is_finite())
        {
            return Err(CoreError::Damaged("its coefficients are not finite"));
        }
        Ok(())
    }
}

/// Whether so many targets can be held in an array of dimension `I`.
pub(crate) fn suits_dimension<I: TargetDim>(targets: usize) -> bool {
    targets == 1 || (targets > 1 && I::NDIM == Some(2))
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> Persist for KernelRidge<F, K, B, I>
where
    B::Fitted: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        self.check_parts()
    }
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> TryPredict<F, Array<F, I>>
    for KernelRidge<F, K, B, I>
{
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array<F, I>, EstimatorError> {
        self.check_target_count()?;
        let predictions = self.function.evaluate(records.view())?;
        let shape: I = leading_shape(predictions.shape());
        let predictions = predictions
            .into_shape_with_order(shape)
            .map_err(|_| MISMATCHED_TARGETS)?;
        Ok(predictions)
    }
}

mercer_core::predicts!([F: Real, K, B: Basis<F, K>, I: TargetDim] KernelRidge<F, K, B, I> => Array<F, I>);

// These are written out because a derive would ask them of the kernel, which may be a closure.

impl<F: Real, K, B: Basis<F, K>, I> Clone for KernelRidge<F, K, B, I> {
    fn clone(&self) -> Self {
        Self {
            function: self.function.clone(),
            solved: self.solved,
            targets: PhantomData,
        }
    }
}

impl<F: Real, K, B: Basis<F, K>, I> fmt::Debug for KernelRidge<F, K, B, I> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("KernelRidge")
            .field(&self.function)
            .finish()
    }
}
