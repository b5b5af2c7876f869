//! The fitted ridge classifier, and how it is fitted.

use linfa::Label;
use linfa::dataset::{AsSingleTargets, DatasetBase};
use linfa::traits::Fit;
use mercer_core::{Classes, Classifier, Coding, CoreError, Persist, TryPredict};
use mercer_estimator::EstimatorError;
use mercer_kernels::Combination;
use mercer_kernels::{Basis, Exact, Kernel, Real};
use ndarray::{Array1, Array2, ArrayBase, ArrayView2, Data, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::params::RidgeClassifierValidParams;
use crate::model::KernelRidge;

/// A classifier that fits a ridge regression to a target of 1 for a row's own class and -1 for the
/// others. One factorisation serves all the classes.
///
/// See Rifkin, Yeo and Poggio (2003), "Regularized least-squares classification".
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "L: Serialize, B::Fitted: Serialize",
    deserialize = "L: DeserializeOwned, B::Fitted: DeserializeOwned"
))]
pub struct RidgeClassifier<F: Real, K, L, B: Basis<F, K> = Exact> {
    classes: Classes<L>,
    ridge: KernelRidge<F, K, B, Ix2>,
}

impl<F, K, L, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError>
    for RidgeClassifierValidParams<F, K, L, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    L: Label,
    B: Basis<F, K>,
    D: Data<Elem = F>,
    T: AsSingleTargets<Elem = L>,
{
    type Object = RidgeClassifier<F, K, L, B>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        let (classes, labelled) = Classes::of(dataset, self.class_weights(), Coding::OneVsRest)?;
        let problems = classes.problems();

        // Rows that do not count keep a weight of 0, so that errors name the dataset's own rows.
        let rows = dataset.records.nrows();
        let mut targets = Array2::zeros((rows, problems.len()));
        let mut weights = Array1::zeros(rows);
        for (i, &row) in labelled.rows.iter().enumerate() {
            for (target, problem) in targets.row_mut(row).into_iter().zip(&problems) {
                *target = F::cast(problem.sign(labelled.classes[i]));
            }
            weights[row] = labelled.weights[i] as f32;
        }
        let coded = DatasetBase::new(dataset.records.view(), targets).with_weights(weights);

        let ridge = match self.tuner() {
            Some(tuner) => tuner.fit(&coded)?.into_model(),
            None => self.ridge().fit(&coded)?,
        };
        Ok(RidgeClassifier { classes, ridge })
    }
}

impl<F: Real, K, L, B: Basis<F, K>> RidgeClassifier<F, K, L, B> {
    /// The model with a function that was fitted elsewhere, and has a margin for each of the classes' problems.
    #[doc(hidden)]
    pub fn from_function(classes: Classes<L>, function: Combination<F, B::Fitted>) -> Self {
        let ridge =
            KernelRidge::from_parts(function.basis, function.coefficients, function.intercept);
        Self { classes, ridge }
    }

    /// The fitted regression, which has a target for each margin.
    pub fn ridge(&self) -> &KernelRidge<F, K, B, Ix2> {
        &self.ridge
    }
}

impl<F: Real, K, L: Label, B: Basis<F, K>> Classifier<F> for RidgeClassifier<F, K, L, B> {
    type Label = L;
    type Error = EstimatorError;

    fn classes(&self) -> &Classes<L> {
        &self.classes
    }

    fn margins(&self, records: ArrayView2<F>) -> Result<Array2<F>, EstimatorError> {
        self.ridge.try_predict(&records)
    }
}

mercer_core::classifies!([F: Real, K, L: Label, B: Basis<F, K>] RidgeClassifier<F, K, L, B> => L);

impl<F: Real, K, L, B: Basis<F, K>> Persist for RidgeClassifier<F, K, L, B>
where
    L: Label + Serialize + DeserializeOwned,
    B::Fitted: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        self.classes.check()?;
        self.ridge.check_parts()?;
        if self.ridge.intercept().len() != self.classes.problems().len() {
            return Err(CoreError::Damaged("its margins do not match its classes"));
        }
        Ok(())
    }
}
