//! The fitted clusters, and the restarts that find them.

use linfa::dataset::DatasetBase;
use linfa::traits::Fit;
use mercer_core::{CoreError, Persist, TryPredict};
use mercer_estimator::budget::matrix_bytes;
use mercer_estimator::{
    EstimatorError, Intercept, Options, Training, TrainingRows, check_for_kernel,
    check_outputs_count, validate_function,
};
use mercer_kernels::{Basis, Budget, Combination, Exact, FeatureUse, Kernel, Real};
use ndarray::{Array1, ArrayBase, ArrayView1, Data, Ix2};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::lloyd::{Lloyd, Run};
use super::params::{KernelKMeansParams, KernelKMeansValidParams};
use super::seeding::starting_labels;
use crate::labels::renumber;

/// Restarts share their first pass over the kernel, as long as they have at most this many clusters in all.
const MOST_CLUSTERS_AT_ONCE: usize = 128;
/// The matrices with a column for each cluster that a restart holds at a time.
const WORKING_MATRICES: usize = 6;

/// Clusters that minimise Σ w |φ(x) - μ|² around their means μ in the kernel's feature space.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(
    serialize = "B::Fitted: Serialize",
    deserialize = "B::Fitted: DeserializeOwned"
))]
pub struct KernelKMeans<F: Real, K, B: Basis<F, K> = Exact> {
    /// For each cluster, φ(x)·μ - |μ|²/2, which is greatest for the nearest.
    function: Combination<F, B::Fitted>,
    objectives: Vec<f64>,
    converged: bool,
}

impl<F: Real, K: Kernel<F> + Clone> KernelKMeans<F, K> {
    /// The default parameters for a fit of so many `clusters` with `kernel`, which must be positive
    /// semidefinite.
    pub fn params(kernel: K, clusters: usize) -> KernelKMeansParams<F, K> {
        KernelKMeansParams::new(kernel, clusters)
    }
}

impl<F: Real, K, B: Basis<F, K>> KernelKMeans<F, K, B> {
    /// The objective after each iteration of the best restart. It never rises.
    pub fn objectives(&self) -> &[f64] {
        &self.objectives
    }

    /// Whether the best restart ended with no row changing its cluster.
    pub fn converged(&self) -> bool {
        self.converged
    }
}

impl<F, K, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError> for KernelKMeansValidParams<F, K, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    B: Basis<F, K>,
    D: Data<Elem = F>,
{
    type Object = KernelKMeans<F, K, B>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        let rows = TrainingRows::unlabelled(dataset, check_for_kernel(self.kernel()))?;
        let clusters = self.clusters();
        let points = rows.points.count();
        if points < clusters {
            return Err(EstimatorError::TooFewPoints { points, clusters });
        }
        // Distances to a mean do not depend on the kernel's origin.
        let training = Training::new(
            self.kernel(),
            self.basis(),
            rows,
            Intercept::Free,
            self.memory(),
        )?;
        let options = self.options().with_budget(training.budget);

        let space = training.space(FeatureUse::Subsets)?;
        let blame = |error: EstimatorError| training.blame(error);
        let lloyd = Lloyd::new(
            space,
            training.rows.site_weights(),
            clusters,
            options.budget,
        )
        .map_err(blame)?;
        let mut best = self.best_run(&lloyd, &options).map_err(blame)?;

        renumber(&mut best.labels);
        let means = lloyd.means(&best.labels);
        drop(lloyd);
        Ok(KernelKMeans {
            function: training.finish(means.coefficients, means.squared_norms / -2.0)?,
            objectives: best.objectives,
            converged: best.converged,
        })
    }
}

impl<F: Real, K, B> KernelKMeansValidParams<F, K, B> {
    /// The first of the restarts that end with the least objective.
    fn best_run(&self, lloyd: &Lloyd<F>, options: &Options) -> Result<Run, EstimatorError> {
        let at_once = restarts_at_once(lloyd, options.budget)?;
        let mut best: Option<Run> = None;
        for first in (0..self.restarts()).step_by(at_once) {
            let restarts = first..self.restarts().min(first + at_once);
            let starts = starting_labels(lloyd, restarts, self.seed(), options.budget)?;
            for run in lloyd.iterate(starts, self.max_iterations(), options)? {
                if best
                    .as_ref()
                    .is_none_or(|best| run.objectives.last() < best.objectives.last())
                {
                    best = Some(run);
                }
            }
        }
        Ok(best.expect("there is a restart"))
    }
}

/// How many restarts can run together in a quarter of the budget. One alone may take all of it.
fn restarts_at_once<F: Real>(lloyd: &Lloyd<F>, budget: Budget) -> Result<usize, EstimatorError> {
    let length = lloyd.space.sites().max(lloyd.space.dimension());
    let bytes_each = matrix_bytes::<f64>(length, WORKING_MATRICES * lloyd.clusters);
    budget.allow(bytes_each)?;
    let wanted = (MOST_CLUSTERS_AT_ONCE / lloyd.clusters).max(1);
    if budget
        .allow(bytes_each.saturating_mul(4 * wanted as u64))
        .is_ok()
    {
        return Ok(wanted);
    }
    let affordable = (budget.limit() / 4 / bytes_each) as usize;
    Ok(affordable.clamp(1, wanted))
}

impl<F: Real, K, B: Basis<F, K>> TryPredict<F, Array1<usize>> for KernelKMeans<F, K, B> {
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Result<Array1<usize>, EstimatorError> {
        check_outputs_count(&self.function, self.function.coefficients.ncols())?;
        let scores = self.function.evaluate(records.view())?;
        Ok(scores.outer_iter().map(highest).collect())
    }
}

/// The first of the clusters with the highest score.
fn highest<F: Real>(scores: ArrayView1<F>) -> usize {
    let mut best = 0;
    for cluster in 1..scores.len() {
        if scores[cluster] > scores[best] {
            best = cluster;
        }
    }
    best
}

mercer_core::predicts!([F: Real, K, B: Basis<F, K>] KernelKMeans<F, K, B> => Array1<usize>);

impl<F: Real, K, B: Basis<F, K>> Persist for KernelKMeans<F, K, B>
where
    Self: Serialize + DeserializeOwned,
{
    fn validate(&self) -> Result<(), CoreError> {
        validate_function(&self.function, self.function.coefficients.ncols())
    }
}
