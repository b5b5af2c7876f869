//! The fitted logistic regression, and how it is fitted.

use linfa::Label;
use linfa::dataset::{AsSingleTargets, DatasetBase};
use linfa::traits::Fit;
use mercer_core::dataset::check_outputs;
use mercer_core::{Classes, Classifier, Coding, CoreError, Persist};
use mercer_estimator::{
    EstimatorError, Intercept, Training, TrainingRows, check_for_kernel, check_outputs_count,
    validate_function,
};
use mercer_kernels::{Basis, Combination, Exact, FeatureUse, FittedBasis, Form, Kernel, Real};
use ndarray::{Array2, ArrayBase, ArrayView2, Data, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::coarse::Coarse;
use crate::loss::Softmax;
use crate::newton::Newton;
use crate::params::{KernelLogisticParams, KernelLogisticValidParams};

/// A fitted logistic regression. Its scores come through [`Classifier`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "L: Serialize, B::Fitted: Serialize",
    deserialize = "L: DeserializeOwned, B::Fitted: DeserializeOwned"
))]
pub struct KernelLogistic<F: Real, K, L, B: Basis<F, K> = Exact> {
    classes: Classes<L>,
    function: Combination<F, B::Fitted>,
}

impl<F: Real, K: Kernel<F> + Clone, L> KernelLogistic<F, K, L> {
    /// The default parameters for a fit with `kernel`, which must be positive semidefinite.
    pub fn params(kernel: K) -> KernelLogisticParams<F, K, L> {
        KernelLogisticParams::new(kernel)
    }
}

impl<F: Real, K, L: Label, B: Basis<F, K>> KernelLogistic<F, K, L, B> {
    /// The model with a function that was fitted elsewhere, and has a margin for each of the classes' problems.
    #[doc(hidden)]
    pub fn from_function(classes: Classes<L>, function: Combination<F, B::Fitted>) -> Self {
        Self { classes, function }
    }

    /// The probability of each class, with the classes in sorted order. Each row sums to 1, and the
    /// predicted class has its highest entry.
    pub fn probabilities(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array2<F>, EstimatorError> {
        let margins = self.margins(records.view())?.mapv(F::widen);
        let softmax = Softmax::of(margins.view(), self.classes.labels().len());
        let probabilities = softmax.probabilities().mapv(F::cast);
        check_outputs(probabilities.view())?;
        Ok(probabilities)
    }

    /// The fitted functions: their basis, their coefficients and their intercepts.
    pub fn function(&self) -> &Combination<F, B::Fitted> {
        &self.function
    }

    /// The number of margins that the classes call for. It refuses classes that are damaged.
    fn margin_count(&self) -> Result<usize, CoreError> {
        self.classes.check()?;
        let classes = self.classes.labels().len();
        let count = if classes == 2 { 1 } else { classes };
        let is_one_against_rest = self
            .classes
            .problems()
            .last()
            .is_some_and(|last| last.negative.is_none());
        if classes > 2 && !is_one_against_rest {
            return Err(CoreError::Damaged("its classes are paired"));
        }
        Ok(count)
    }
}

impl<F, K, L, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError>
    for KernelLogisticValidParams<F, K, L, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    L: Label,
    B: Basis<F, K>,
    D: Data<Elem = F>,
    T: AsSingleTargets<Elem = L>,
{
    type Object = KernelLogistic<F, K, L, B>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        let (classes, labelled) = Classes::of(dataset, self.class_weights(), Coding::OneVsRest)?;
        let check = check_for_kernel(self.kernel());
        let rows = TrainingRows::labelled(dataset.records.view(), &labelled, check)?;
        let intercept = Intercept::free_if(self.intercept());
        let training = Training::new(self.kernel(), self.basis(), rows, intercept, self.memory())?;

        let sites = training.rows.points.count();
        let zeros = training.budget.zeros(sites, classes.labels().len());
        let mut counts: Array2<f64> = zeros.map_err(|error| training.blame(error))?;
        for (row, &site) in training.rows.sites.iter().enumerate() {
            counts[[site, labelled.classes[row]]] += labelled.weights[row];
        }

        let usage = match training.fitted.form()? {
            Form::Dual(_) => FeatureUse::Products,
            Form::Primal(features) => Coarse::use_of_features(features.size()),
        };
        let newton = Newton {
            space: training.space(usage)?,
            counts,
            margins: classes.problems().len(),
            lambda: self.lambda(),
            intercept,
            tolerance: self.tolerance(),
        };
        let options = self.options().with_budget(training.budget);
        let fit = newton
            .solve(&options)
            .map_err(|error| training.blame(error))?;
        drop(newton);
        Ok(KernelLogistic {
            classes,
            function: training.finish(fit.coefficients, fit.intercept)?,
        })
    }
}

impl<F: Real, K, L: Label, B: Basis<F, K>> Classifier<F> for KernelLogistic<F, K, L, B> {
    type Label = L;
    type Error = EstimatorError;

    fn classes(&self) -> &Classes<L> {
        &self.classes
    }

    fn margins(&self, records: ArrayView2<F>) -> Result<Array2<F>, EstimatorError> {
        check_outputs_count(&self.function, self.margin_count()?)?;
        Ok(self.function.evaluate(records)?)
    }

    /// The [probability](KernelLogistic::probabilities) of each class.
    fn class_scores(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array2<F>, EstimatorError> {
        self.probabilities(records)
    }
}

mercer_core::classifies!([F: Real, K, L: Label, B: Basis<F, K>] KernelLogistic<F, K, L, B> => L);

impl<F: Real, K, L: Label, B: Basis<F, K>> Persist for KernelLogistic<F, K, L, B>
where
    Self: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        validate_function(&self.function, self.margin_count()?)
    }
}
