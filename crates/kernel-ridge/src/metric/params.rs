//! The parameters of metric learning.

use linfa::ParamGuard;
use mercer_estimator::EstimatorError;
use mercer_kernels::{Exact, Kernel, Real};

use crate::tuner::params::{RidgeTuner, RidgeValidTuner};

const DEFAULT_ROUNDS: usize = 16;

/// The kind of matrix that a learned metric may have.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MetricShape {
    /// The matrix is diagonal, which gives each column a length scale of its own.
    Diagonal,
    /// The matrix is full, so columns can mix.
    Full,
    /// The first round learns a diagonal matrix and later rounds a full one, and the best is kept.
    /// With more than 200 columns the matrix stays diagonal.
    #[default]
    Either,
}

/// The parameters of metric learning, from [`LearnedMetric::params`](crate::LearnedMetric::params).
///
/// | name | default | range |
/// |---|---|---|
/// | [`shape`](Self::shape) | [`MetricShape::Either`] | |
/// | [`rounds`](Self::rounds) | 16 | any |
/// | [`squash`](Self::squash) | on | |
#[derive(Debug, Clone)]
pub struct LearnedMetricParams<F, K, B = Exact>(LearnedMetricValidParams<F, K, B>);

/// [`LearnedMetricParams`] that have been checked, with a getter for each parameter.
#[derive(Debug, Clone)]
pub struct LearnedMetricValidParams<F, K, B = Exact> {
    tuner: RidgeValidTuner<F, K, B>,
    shape: MetricShape,
    rounds: usize,
    squash: bool,
}

impl<F, K, B> LearnedMetricParams<F, K, B> {
    /// The default parameters for learning from fits of the ridge that `tuner` tunes.
    pub fn new(tuner: RidgeTuner<F, K, B>) -> Self {
        Self(LearnedMetricValidParams {
            tuner: tuner.0,
            shape: MetricShape::default(),
            rounds: DEFAULT_ROUNDS,
            squash: true,
        })
    }

    /// Sets the kind of matrix that is tried.
    pub fn shape(mut self, shape: MetricShape) -> Self {
        self.0.shape = shape;
        self
    }

    /// Sets the most rounds, of which each learns a map and judges it on held-out rows. Learning stops
    /// sooner when a round gains less than 5% of the error.
    pub fn rounds(mut self, rounds: usize) -> Self {
        self.0.rounds = rounds;
        self
    }

    /// Sets whether skewed columns may be squashed. If not, the map is affine.
    pub fn squash(mut self, squash: bool) -> Self {
        self.0.squash = squash;
        self
    }
}

impl<F, K, B> LearnedMetricValidParams<F, K, B> {
    /// The tuner of the ridge from whose fits the metric is learned.
    pub fn tuner(&self) -> &RidgeValidTuner<F, K, B> {
        &self.tuner
    }

    /// The kind of matrix that is tried.
    pub fn shape(&self) -> MetricShape {
        self.shape
    }

    /// The most rounds of learning.
    pub fn rounds(&self) -> usize {
        self.rounds
    }

    /// Whether skewed columns may be squashed.
    pub fn squash(&self) -> bool {
        self.squash
    }
}

impl<F: Real, K: Kernel<F>, B> ParamGuard for LearnedMetricParams<F, K, B> {
    type Checked = LearnedMetricValidParams<F, K, B>;
    type Error = EstimatorError;

    fn check_ref(&self) -> Result<&Self::Checked, EstimatorError> {
        self.0.tuner.check_values()?;
        Ok(&self.0)
    }

    fn check(self) -> Result<Self::Checked, EstimatorError> {
        self.check_ref()?;
        Ok(self.0)
    }
}
