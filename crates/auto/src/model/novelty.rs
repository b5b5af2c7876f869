//! A one-class SVM as a classifier, whose labels are `inlier` and `outlier`.

use mercer_core::{Classes, Classifier, Coding, CoreError, Persist};
use mercer_estimator::EstimatorError;
use mercer_kernel_svm::OneClassSvm;
use mercer_kernels::AnyKernel;
use mercer_random_features::AnyBasis;
use ndarray::{Array1, Array2, ArrayView2, Axis, array};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Novelty {
    svm: OneClassSvm<f64, AnyKernel, AnyBasis>,
    #[serde(skip, default = "classes")]
    classes: Classes<String>,
}

fn classes() -> Classes<String> {
    Classes::new(["inlier", "outlier"].map(String::from), Coding::OneVsRest).expect("there are two")
}

impl Novelty {
    pub(crate) fn new(svm: OneClassSvm<f64, AnyKernel, AnyBasis>) -> Self {
        Self {
            svm,
            classes: classes(),
        }
    }

    /// The scores of `inlier` and `outlier` for a row that is like no training row.
    pub(crate) fn scores_far_away(&self) -> Array1<f64> {
        let margin = self.svm.least_inlier_score() - self.svm.function().intercept.sum();
        array![-margin, margin]
    }

    pub(crate) fn validate(&self) -> Result<(), CoreError> {
        self.svm.validate()
    }
}

impl Classifier<f64> for Novelty {
    type Label = String;
    type Error = EstimatorError;

    fn classes(&self) -> &Classes<String> {
        &self.classes
    }

    fn margins(&self, records: ArrayView2<f64>) -> Result<Array2<f64>, EstimatorError> {
        Ok(
            (self.svm.least_inlier_score() - self.svm.decision_scores(&records)?)
                .insert_axis(Axis(1)),
        )
    }
}
