//! The fitted one-class SVM, and how it is fitted.

use linfa::DatasetBase;
use linfa::traits::Fit;
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_estimator::{
    EstimatorError, FunctionSpace, Intercept, Training, TrainingRows, check_for_kernel,
    check_outputs_count, validate_function,
};
use mercer_kernels::{
    Basis, Combination, Exact, FeatureRows, FeatureUse, FittedBasis, Form, Kernel, Real,
    RecomputedGram,
};
use ndarray::{Array1, ArrayBase, Axis, Data, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::params::{OneClassSvmParams, OneClassSvmValidParams};
use super::start::Start;
use crate::problems::{Case, Problems};
use crate::solve::solve;

/// The scores are right to about this many ε of the function's size.
const ROUNDING: f64 = 64.0;

/// A fitted one-class SVM. `predict` is true for an inlier, and false for an outlier.
///
/// Source: Schölkopf, Platt, Shawe-Taylor, Smola and Williamson (2001), "Estimating the support of a
/// high-dimensional distribution".
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "B::Fitted: Serialize",
    deserialize = "B::Fitted: DeserializeOwned"
))]
pub struct OneClassSvm<F: Real, K, B: Basis<F, K> = Exact> {
    function: Combination<F, B::Fitted>,
    support: Vec<usize>,
    least_inlier_score: f64,
}

impl<F: Real, K: Kernel<F> + Clone> OneClassSvm<F, K> {
    /// The default parameters for a fit with `kernel`.
    pub fn params(kernel: K) -> OneClassSvmParams<F, K> {
        OneClassSvmParams::new(kernel)
    }
}

impl<F: Real, K, B: Basis<F, K>> OneClassSvm<F, K, B> {
    /// The score of each row, which is positive inside the region and negative outside. It is on libsvm's scale.
    pub fn decision_scores(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array1<F>, EstimatorError> {
        check_outputs_count(&self.function, 1)?;
        Ok(self.function.evaluate(records.view())?.remove_axis(Axis(1)))
    }

    /// The least score of an inlier. It is under 0 by the solver's tolerance, so that a row on the boundary is inside.
    pub fn least_inlier_score(&self) -> f64 {
        self.least_inlier_score
    }

    /// The rows of the training data that are support vectors, rising. Of equal records, the first stands for all.
    pub fn support(&self) -> &[usize] {
        &self.support
    }

    /// The fitted function: its basis, its coefficients and its intercept.
    pub fn function(&self) -> &Combination<F, B::Fitted> {
        &self.function
    }
}

impl<F, K, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError> for OneClassSvmValidParams<F, K, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    B: Basis<F, K>,
    D: Data<Elem = F>,
{
    type Object = OneClassSvm<F, K, B>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        let rows = TrainingRows::unlabelled(dataset, check_for_kernel(self.kernel()))?;
        let weights = rows.site_weights();
        let mean_weight = weights.sum() / weights.len() as f64;
        // The rows are parted from the origin, so the kernel may not be centred.
        let training = Training::new(
            self.kernel(),
            self.basis(),
            rows,
            Intercept::None,
            self.memory(),
        )?;
        let sites = training.rows.points.view();
        let space = match training.fitted.form()? {
            _ if training.fitted.as_sparse().is_some() => training.space(FeatureUse::Products)?,
            Form::Dual(kernel) => FunctionSpace::Dual(Box::new(RecomputedGram::new(kernel, sites))),
            Form::Primal(features) => FunctionSpace::Primal(FeatureRows::streamed(features, sites)),
        };
        let start = Start::new(&space, &weights, self.nu());
        drop(space);

        let size = start
            .values
            .fold(0.0, |size: f64, value| size.max(value.abs()));
        if !start.values.sum().is_finite() {
            return Err(EstimatorError::Overflow);
        }
        let height = sites
            .outer_iter()
            .map(|site| self.kernel().eval(site, site).widen().abs())
            .sum::<f64>()
            / sites.nrows() as f64;
        // With a small ν, all the βs together weigh less than one row.
        let scale = height * mean_weight.min(start.betas.sum());
        let tolerance = (self.tolerance() * scale)
            .max(ROUNDING * F::epsilon().widen() * size)
            .max(f64::MIN_POSITIVE);
        // Dividing by a power of two changes no digit, so a β that returns to 0 does so exactly.
        let unit = if scale.is_normal() {
            scale.log2().floor().exp2()
        } else {
            1.0
        };

        let case_at = |(site, &weight): (usize, &f64)| Case {
            site,
            target: 0.0,
            weight,
        };
        let cases: Vec<_> = weights.iter().enumerate().map(case_at).collect();
        let all_cases = 0..cases.len();
        let problems = Problems {
            cases: &cases,
            segments: vec![all_cases],
            rounds: vec![vec![0]],
            dual: &|_| start.dual(&weights, unit, tolerance),
        };
        let changes = solve(&training, &problems, self.options())?;

        let is_support = |&site: &usize| start.betas[site] + unit * changes.site_betas[site] > 0.0;
        let support = (0..cases.len())
            .filter(is_support)
            .map(|site| training.rows.first_rows[site])
            .collect();
        let function = training.finish(
            changes.coefficients * unit + &start.coefficients,
            changes.intercept * unit - start.centre(),
        )?;
        Ok(OneClassSvm {
            function,
            support,
            least_inlier_score: -2.0 * tolerance,
        })
    }
}

impl<F: Real, K, B: Basis<F, K>> TryPredict<F, Array1<bool>> for OneClassSvm<F, K, B> {
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array1<bool>, EstimatorError> {
        Ok(self
            .decision_scores(records)?
            .mapv(|score| score.widen() >= self.least_inlier_score))
    }
}

mercer_core::predicts!([F: Real, K, B: Basis<F, K>] OneClassSvm<F, K, B> => Array1<bool>);

impl<F: Real, K, B: Basis<F, K>> Persist for OneClassSvm<F, K, B>
where
    Self: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        if !self.least_inlier_score.is_finite() {
            return Err(CoreError::Damaged("its threshold is not finite"));
        }
        validate_function(&self.function, 1)
    }
}
