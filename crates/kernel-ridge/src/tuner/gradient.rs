//! Tuning by the gradient of the leave-one-out error, on the exact kernel.

use linfa::Dataset;
use linfa::traits::Fit;
use mercer_core::ErrorExt;
use mercer_estimator::EstimatorError;
use mercer_kernel_learning::{
    KernelLearningParams, LearnedKernel, Objective, Prior, Start, TargetUnits,
};
use mercer_kernels::parametric::parameters_of;
use mercer_kernels::{Basis, Kernel, Real, points};
use ndarray::Ix2;

use super::params::RidgeValidTuner;
use super::parts::{values_of, with_values};
use crate::training_set::TrainingSet;

/// Up to this many sites, every step takes them all.
const MAX_ROWS_AT_ONCE: usize = 2000;
/// One bandwidth has a good start from the scan, and is served best by a few large batches.
const FOR_ONE_BANDWIDTH: Batches = Batches {
    rows: 2000,
    steps: 16,
};
/// The parts of a kernel may have far to go.
const FOR_PARTS: Batches = Batches {
    rows: 1000,
    steps: 80,
};
/// The most sites from which batches are drawn, by default.
const POOL_ROWS: usize = 50_000;
/// How far one batch can move the logarithm of a parameter.
const RATE: f64 = 0.3;
/// The deviation of the prior that holds log λ near the scan's choice. Without it, λ would slide far
/// down a level valley for a gain that is only noise.
const LAMBDA_DEVIATION: f64 = 1.0;
/// σ is narrowed by the share of the sites that a batch holds, to this power.
const NARROWING_EXPONENT: f64 = 0.06;

/// The batches of a descent on more sites than a step can take at once.
struct Batches {
    /// The sites in each.
    rows: usize,
    steps: usize,
}

/// A kernel, and the penalty that goes with it.
#[derive(Clone)]
pub(crate) struct Setting<K> {
    pub(crate) kernel: K,
    pub(crate) lambda: f64,
}

/// One run of gradient descent from a setting that a scan found.
pub(super) struct Descent<'a, K> {
    pub(super) from: Setting<K>,
    /// Whether other starts are tried too, which a kernel of several parts needs.
    pub(super) start: Start,
    /// The positions of the kernel's parameters that move.
    pub(super) positions: &'a [usize],
    /// The least λ that a fit to all the rows can resolve.
    pub(super) least_lambda: f64,
}

impl<K: Clone> Descent<'_, K> {
    /// The setting where the descent ends, or `None` if the kernel's matrix cannot be factorised.
    pub(super) fn run<F: Real, B: Basis<F, K>>(
        &self,
        tuner: &RidgeValidTuner<F, K, B>,
        training: &TrainingSet<F>,
    ) -> Result<Option<Setting<K>>, EstimatorError>
    where
        K: Kernel<F>,
    {
        let kernel = &self.from.kernel;
        let centred = tuner
            .ridge
            .centre_if_allowed(kernel.clone(), training.points());
        let parameter_count = parameters_of(kernel).len();
        let to_learn = if parameters_of(&centred).len() == parameter_count {
            centred
        } else {
            kernel.clone()
        };

        let batches = match self.start {
            Start::AsGiven => FOR_ONE_BANDWIDTH,
            Start::FromData => FOR_PARTS,
        };
        let mut learning = learning_for(tuner, to_learn, self.from.lambda)
            .objective(Objective::LeaveOneOut)
            .start(self.start)
            .fix(0..parameter_count)
            .free(self.positions.to_vec())
            .max_rows(MAX_ROWS_AT_ONCE)
            .batch_rows(batches.rows)
            .steps(batches.steps)
            .rate(RATE);
        if self.start == Start::AsGiven {
            // Where factors are learned too, the scan's least λ no longer holds, and learning has its own.
            learning = learning
                .bound("lambda", self.least_lambda..=f64::INFINITY)
                .prior("lambda", Prior::around_start(LAMBDA_DEVIATION));
        }

        match learning.fit(&rows_to_tune_on(tuner, training)) {
            Ok(learned) => Ok(Some(Setting {
                kernel: with_values(kernel, &values_of(learned.kernel())),
                lambda: learned.lambda(),
            })),
            Err(error) if error.is_cancelled() => Err(error),
            Err(_) => Ok(None),
        }
    }
}

/// The factor on a bandwidth that was tuned on batches, for a fit to so many `sites`.
///
/// More rows favour a narrower kernel. Only the batches that are neighbourhoods are as dense as the
/// table, so the descent ends between the best σ for a batch and the best for all the rows.
pub(super) fn narrowing_for(sites: usize) -> f64 {
    if sites <= MAX_ROWS_AT_ONCE {
        return 1.0;
    }
    (FOR_ONE_BANDWIDTH.rows as f64 / sites as f64).powf(NARROWING_EXPONENT)
}

/// Kernel learning from this kernel and λ, for the ridge that `tuner` tunes.
pub(crate) fn learning_for<F: Real, K, B, L>(
    tuner: &RidgeValidTuner<F, K, B>,
    kernel: L,
    lambda: f64,
) -> KernelLearningParams<F, L> {
    let ridge = &tuner.ridge;
    let learning = LearnedKernel::params(kernel)
        .lambda(lambda)
        .intercept(ridge.intercept)
        .target_units(TargetUnits::Common)
        .seed(tuner.seed)
        .memory(ridge.memory())
        .observer(ridge.observer().clone());
    if tuner.keep_lambda {
        learning.fix("lambda")
    } else {
        learning
    }
}

fn rows_to_tune_on<F: Real, K, B>(
    tuner: &RidgeValidTuner<F, K, B>,
    training: &TrainingSet<F>,
) -> Dataset<F, F, Ix2> {
    let max_sites = tuner.max_rows.unwrap_or(POOL_ROWS);
    let sites = points::sample(training.site_count(), max_sites, tuner.seed);
    let rows = training.rows_at(&sites);

    let row_sites: Vec<_> = rows.iter().map(|&row| training.rows.sites[row]).collect();
    let records = points::select(training.points(), &row_sites);
    let targets = points::select(training.targets.view(), &rows);
    let weights = rows.iter().map(|&row| training.rows.weights[row] as f32);
    Dataset::new(records, targets).with_weights(weights.collect())
}
