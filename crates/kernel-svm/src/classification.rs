//! Support vector classification, with one problem for each pair of classes.

use std::ops::Range;

use linfa::Label;
use linfa::dataset::{AsSingleTargets, DatasetBase};
use linfa::traits::Fit;
use mercer_core::{Classes, Classifier, Coding, CoreError, Persist, Problem};
use mercer_estimator::{
    EstimatorError, Intercept, Training, TrainingRows, check_for_kernel, check_outputs_count,
    validate_function,
};
use mercer_kernels::{Basis, Combination, Exact, Kernel, Real};
use ndarray::{Array2, ArrayBase, ArrayView2, Data, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::dual::{Dual, Variable};
use crate::params::{KernelSvmParams, KernelSvmValidParams};
use crate::problems::{Case, Problems, merge};
use crate::solve::solve;

/// A fitted support vector classifier. Its scores come through [`Classifier`].
///
/// It has a margin for each pair of classes, which is positive for the later class. The pairs are in
/// the order (0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3) and so on.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "L: Serialize, B::Fitted: Serialize",
    deserialize = "L: DeserializeOwned, B::Fitted: DeserializeOwned"
))]
pub struct KernelSvm<F: Real, K, L, B: Basis<F, K> = Exact> {
    classes: Classes<L>,
    function: Combination<F, B::Fitted>,
    support: Vec<usize>,
}

impl<F: Real, K: Kernel<F> + Clone, L> KernelSvm<F, K, L> {
    /// The default parameters for a fit with `kernel`.
    pub fn params(kernel: K) -> KernelSvmParams<F, K, L> {
        KernelSvmParams::new(kernel)
    }
}

impl<F: Real, K, L, B: Basis<F, K>> KernelSvm<F, K, L, B> {
    /// The model with a function that was fitted elsewhere, and has a margin for each of the classes' problems.
    #[doc(hidden)]
    pub fn from_function(classes: Classes<L>, function: Combination<F, B::Fitted>) -> Self {
        Self {
            classes,
            function,
            support: Vec::new(),
        }
    }

    /// The rows of the training data that are support vectors, rising. Of equal records, the first
    /// stands for all. On the exact basis the model holds these rows and no others.
    pub fn support(&self) -> &[usize] {
        &self.support
    }

    /// The fitted function: its basis, its coefficients and its intercept.
    pub fn function(&self) -> &Combination<F, B::Fitted> {
        &self.function
    }
}

impl<F, K, L, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError>
    for KernelSvmValidParams<F, K, L, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    L: Label,
    B: Basis<F, K>,
    D: Data<Elem = F>,
    T: AsSingleTargets<Elem = L>,
{
    type Object = KernelSvm<F, K, L, B>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        let (classes, labelled) = Classes::of(dataset, self.class_weights(), Coding::OneVsOne)?;
        let check = check_for_kernel(self.kernel());
        let rows = TrainingRows::labelled(dataset.records.view(), &labelled, check)?;
        let cases = cases_of(&rows, &labelled.classes);
        let intercept = Intercept::free_if(self.intercept());
        let training = Training::new(self.kernel(), self.basis(), rows, intercept, self.memory())?;

        let pairs = classes.problems();
        let segments = class_segments(&cases, classes.labels().len());
        let c = self.c();
        let has_intercept = self.intercept();
        let tolerance = self.tolerance();
        let dual = |number: usize| {
            let pair = pairs[number];
            let both_classes: Vec<_> = (0..segments.len())
                .filter(|&class| pair.sign(class) != 0.0)
                .collect();
            let mut variables = Vec::new();
            for &class in &both_classes {
                let sign = pair.sign(class);
                for case in segments[class].clone() {
                    variables.push(Variable::new(case, sign, sign * c * cases[case].weight));
                }
            }
            Dual {
                variables,
                segments: both_classes,
                has_intercept,
                tolerance,
            }
        };
        let problems = Problems {
            cases: &cases,
            segments: segments.clone(),
            rounds: rounds(&pairs, segments.len()),
            dual: &dual,
        };

        let solution = solve(&training, &problems, self.options())?;
        Ok(KernelSvm {
            classes,
            support: solution.support(&training.rows.first_rows),
            function: training.finish(solution.coefficients, solution.intercept)?,
        })
    }
}

fn cases_of<F: Real>(rows: &TrainingRows<F>, classes: &[usize]) -> Vec<Case> {
    let case = |row: usize| Case {
        site: rows.sites[row],
        target: classes[row] as f64,
        weight: rows.weights[row],
    };
    merge((0..classes.len()).map(case).collect())
}

/// The range of the cases of each class.
fn class_segments(cases: &[Case], classes: usize) -> Vec<Range<usize>> {
    let start = |class: usize| cases.partition_point(|case| case.target < class as f64);
    (0..classes)
        .map(|class| start(class)..start(class + 1))
        .collect()
}

/// Groups the pairs so that no class occurs twice in a group. As in a round-robin tournament, those
/// are the pairs whose classes have the same sum.
fn rounds(pairs: &[Problem], classes: usize) -> Vec<Vec<usize>> {
    let mut rounds = vec![Vec::new(); classes];
    for (number, pair) in pairs.iter().enumerate() {
        let sum = pair.positive + pair.negative.unwrap_or(0);
        rounds[sum % classes].push(number);
    }
    rounds
}

impl<F: Real, K, L: Label, B: Basis<F, K>> Classifier<F> for KernelSvm<F, K, L, B> {
    type Label = L;
    type Error = EstimatorError;

    fn classes(&self) -> &Classes<L> {
        &self.classes
    }

    fn margins(&self, records: ArrayView2<F>) -> Result<Array2<F>, EstimatorError> {
        self.classes.check()?;
        check_outputs_count(&self.function, self.classes.problems().len())?;
        Ok(self.function.evaluate(records)?)
    }
}

mercer_core::classifies!([F: Real, K, L: Label, B: Basis<F, K>] KernelSvm<F, K, L, B> => L);

impl<F: Real, K, L: Label, B: Basis<F, K>> Persist for KernelSvm<F, K, L, B>
where
    Self: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        self.classes.check()?;
        validate_function(&self.function, self.classes.problems().len())
    }
}
