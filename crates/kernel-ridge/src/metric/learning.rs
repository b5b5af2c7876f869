//! One run of kernel learning, which gives a further linear map of the rows.

use linfa::Dataset;
use linfa::traits::Fit;
use mercer_estimator::EstimatorError;
use mercer_kernel_learning::{Objective, Prior, Start};
use mercer_kernels::parametric::parameters_of;
use mercer_kernels::{InputMap, Kernel, Mapped, Real};
use ndarray::{Array2, Ix2};

use crate::tuner::gradient::{Setting, learning_for};
use crate::tuner::params::RidgeValidTuner;

/// Up to this many distinct rows, every step takes them all.
const MAX_ROWS_AT_ONCE: usize = 1000;
/// The distinct rows in a batch, where there are more.
const BATCH_ROWS: usize = 800;
const STEPS: usize = 80;
/// How far one batch can move a parameter. Later rounds move less, since they only refine.
const RATE: f64 = 0.15;

/// The deviation of the prior on the logarithm of each length scale.
const LENGTH_SCALE_DEVIATION: f64 = 1.5;
/// The deviation of the prior on a term that those logarithms share, which stands in for σ.
const COMMON_DEVIATION: f64 = 1.0;
/// The deviation of the prior on each entry of a matrix, around the identity.
const ENTRY_DEVIATION: f64 = 0.2;

/// What one run learns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// A length scale for each column.
    LengthScales,
    /// A full matrix, with a prior around the identity.
    Matrix,
}

/// A matrix by which the rows are multiplied, and the λ that was learned with it.
pub(super) struct LearnedMap {
    pub(super) matrix: Array2<f64>,
    pub(super) lambda: f64,
}

/// Learns a map of the `rows` under the kernel of `setting`, whose own parameters stay as they are.
/// Each `round` draws other batches.
pub(super) fn learn_map<F: Real, K: Kernel<F> + Clone, B>(
    tuner: &RidgeValidTuner<F, K, B>,
    setting: &Setting<K>,
    rows: &Dataset<F, F, Ix2>,
    stage: Stage,
    round: usize,
) -> Result<LearnedMap, EstimatorError> {
    let columns = rows.records.ncols();
    let identity = Array2::<f64>::eye(columns);
    let kernel = Mapped {
        kernel: setting.kernel.clone(),
        map: match stage {
            Stage::LengthScales => InputMap::LengthScales(vec![1.0; columns]),
            Stage::Matrix => InputMap::Matrix(identity.clone()),
        },
    };
    let parameter_count = parameters_of(&kernel).len();
    let map_count = parameter_count - parameters_of(&setting.kernel).len();

    let learning = learning_for(tuner, kernel, setting.lambda)
        .objective(Objective::LeaveOneOut)
        .start(Start::AsGiven)
        .fix(map_count..parameter_count)
        .max_rows(MAX_ROWS_AT_ONCE)
        .batch_rows(BATCH_ROWS)
        .steps(STEPS)
        .rate(RATE / round.max(1) as f64)
        .seed(tuner.seed.wrapping_add(round as u64));
    let learning = match stage {
        Stage::LengthScales => learning
            .prior(0..map_count, Prior::around_start(LENGTH_SCALE_DEVIATION))
            .shared_prior(0..map_count, COMMON_DEVIATION),
        Stage::Matrix => learning.prior(0..map_count, Prior::around_start(ENTRY_DEVIATION)),
    };

    let learned = learning.fit(rows)?;
    Ok(LearnedMap {
        matrix: learned.kernel().map.apply(identity.view()),
        lambda: learned.lambda(),
    })
}
