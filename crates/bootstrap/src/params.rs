use linfa::ParamGuard;

use crate::{InputError, Observer};

/// Past this the Monte Carlo error is far below the bootstrap's own, and the count is likely a slip.
const MOST_REPLICATES: usize = 10_000_000;

/// The settings of a bootstrap around the estimator `P`, from [`Bootstrap::params`](crate::Bootstrap::params).
///
/// | name | default | range |
/// |---|---|---|
/// | [`replicates`](Self::replicates) | 1,000 | 1 to 10,000,000 |
/// | [`seed`](Self::seed) | 0 | any |
/// | [`observer`](Self::observer) | none | |
#[derive(Debug, Clone)]
pub struct BootstrapParams<P>(BootstrapValidParams<P>);

/// [`BootstrapParams`] that have been checked.
#[derive(Debug, Clone)]
pub struct BootstrapValidParams<P> {
    pub(crate) estimator: P,
    pub(crate) replicates: usize,
    pub(crate) seed: u64,
    pub(crate) observer: Observer,
}

impl<P> BootstrapParams<P> {
    pub(crate) fn new(estimator: P) -> Self {
        Self(BootstrapValidParams {
            estimator,
            replicates: 1000,
            seed: 0,
            observer: Observer::default(),
        })
    }

    /// How many times to resample and refit.
    pub fn replicates(mut self, replicates: usize) -> Self {
        self.0.replicates = replicates;
        self
    }

    /// Fixes the draws. They are the same on every platform and any number of threads.
    pub fn seed(mut self, seed: u64) -> Self {
        self.0.seed = seed;
        self
    }

    /// Reports each finished replicate.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.0.observer = observer;
        self
    }
}

impl<P> ParamGuard for BootstrapParams<P> {
    type Checked = BootstrapValidParams<P>;
    type Error = InputError;

    fn check_ref(&self) -> Result<&Self::Checked, InputError> {
        match self.0.replicates {
            1..=MOST_REPLICATES => Ok(&self.0),
            replicates => Err(InputError::Replicates(replicates)),
        }
    }

    fn check(self) -> Result<Self::Checked, InputError> {
        self.check_ref()?;
        Ok(self.0)
    }
}
