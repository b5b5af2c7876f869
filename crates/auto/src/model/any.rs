//! One type for the fitted estimators of every family. The variants' names are those of the model file.

use super::novelty::Novelty;
use mercer_core::{Classes, Classifier, CoreError, Persist, TryPredict};
use mercer_estimator::EstimatorError;
use mercer_kernel_logistic::KernelLogistic;
use mercer_kernel_neighbors::{KernelNeighbors, KernelNeighborsRegressor};
use mercer_kernel_perceptron::KernelPerceptron;
use mercer_kernel_ridge::RidgeClassifier;
use mercer_kernel_svm::KernelQuantile;
use mercer_kernel_svm::{KernelSvm, KernelSvr};
use mercer_kernels::AnyKernel;
use mercer_random_features::AnyBasis;
use ndarray::{Array1, Array2, ArrayBase, ArrayView2, Data, Ix2};
use serde::{Deserialize, Serialize};

use crate::stack::model::{StackClassifier, StackRegressor};

/// A regression of any family but ridge.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum AnyRegressor {
    Svr(KernelSvr<f64, AnyKernel, AnyBasis>),
    Knn(KernelNeighborsRegressor<f64, AnyKernel>),
    Auto(StackRegressor),
    Quantile(KernelQuantile<f64, AnyKernel, AnyBasis>),
}

impl TryPredict<f64, Array1<f64>> for AnyRegressor {
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array1<f64>, EstimatorError> {
        match self {
            Self::Svr(model) => model.try_predict(records),
            Self::Knn(model) => model.try_predict(records),
            Self::Auto(model) => model.try_predict(records),
            Self::Quantile(model) => model.try_predict(records),
        }
    }
}

mercer_core::predicts!([] AnyRegressor, f64 => Array1<f64>);

impl Persist for AnyRegressor {
    fn validate(&self) -> Result<(), CoreError> {
        match self {
            Self::Svr(model) => model.validate(),
            Self::Knn(model) => model.validate(),
            Self::Auto(model) => model.validate(),
            Self::Quantile(model) => model.validate(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum AnyClassifier {
    Ridge(RidgeClassifier<f64, AnyKernel, String, AnyBasis>),
    Perceptron(Box<KernelPerceptron<f64, AnyKernel, String, AnyBasis>>),
    Logistic(KernelLogistic<f64, AnyKernel, String, AnyBasis>),
    Svm(KernelSvm<f64, AnyKernel, String, AnyBasis>),
    Knn(KernelNeighbors<f64, AnyKernel, String>),
    Auto(StackClassifier),
    OneClass(Novelty),
}

/// Evaluates an expression on the model inside, whichever it is.
macro_rules! with_classifier {
    ($any:expr, $model:ident => $result:expr) => {
        match $any {
            AnyClassifier::Ridge($model) => $result,
            AnyClassifier::Perceptron($model) => $result,
            AnyClassifier::Logistic($model) => $result,
            AnyClassifier::Svm($model) => $result,
            AnyClassifier::Knn($model) => $result,
            AnyClassifier::Auto($model) => $result,
            AnyClassifier::OneClass($model) => $result,
        }
    };
}

impl AnyClassifier {
    /// Whether its class scores are probabilities.
    pub(crate) fn has_probabilities(&self) -> bool {
        matches!(self, Self::Logistic(_) | Self::Auto(_))
    }
}

impl Classifier<f64> for AnyClassifier {
    type Label = String;
    type Error = EstimatorError;

    fn classes(&self) -> &Classes<String> {
        with_classifier!(self, model => model.classes())
    }

    fn margins(&self, records: ArrayView2<f64>) -> Result<Array2<f64>, EstimatorError> {
        with_classifier!(self, model => model.margins(records))
    }

    fn decision_scores(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array2<f64>, EstimatorError> {
        with_classifier!(self, model => model.decision_scores(records))
    }

    fn class_scores(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array2<f64>, EstimatorError> {
        with_classifier!(self, model => model.class_scores(records))
    }
}

mercer_core::classifies!([] AnyClassifier, f64 => String);

impl Persist for AnyClassifier {
    fn validate(&self) -> Result<(), CoreError> {
        with_classifier!(self, model => model.validate())
    }
}
