//! The parameters of tuning.

use linfa::ParamGuard;
use mercer_core::CoreError;
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, Exact, FittedBasis, Form, Kernel, Real};
use ndarray::ArrayView2;

use crate::params::{KernelRidgeParams, KernelRidgeValidParams};

/// An estimator that tunes a ridge and then fits it, from [`KernelRidgeParams::tuned`].
///
/// σ is scanned from the distance between neighbours to four times the median distance, and on past
/// either end while the error falls. For each σ, one eigendecomposition of a few rows gives the error
/// at every λ, and the smoother of two settings wins when their errors are within noise. With more
/// rows the result is then refined, since more data favours a narrower kernel: by gradient on the
/// exact kernel, and on the grid on any other basis. The errors are those of the ridge's own basis.
///
/// In a sum or a product, every bandwidth and every factor on a part is tuned. Periods, length scales,
/// maps and shapes stay as they were given.
///
/// | name | default | range |
/// |---|---|---|
/// | [`keep_sigma`](Self::keep_sigma), [`keep_lambda`](Self::keep_lambda) | both are tuned | |
/// | [`lambda_per_target`](Self::lambda_per_target) | off | |
/// | [`max_rows`](Self::max_rows) | 50,000, of which 5,000 settle λ; 30,000 on features; 100,000 on a sparse basis | 2 or more |
/// | [`seed`](Self::seed) | 0 | any |
#[derive(Debug, Clone)]
pub struct RidgeTuner<F, K, B = Exact>(pub(crate) RidgeValidTuner<F, K, B>);

/// A [`RidgeTuner`] that has been checked, with a getter for each parameter.
#[derive(Debug, Clone)]
pub struct RidgeValidTuner<F, K, B = Exact> {
    pub(crate) ridge: KernelRidgeValidParams<F, K, B>,
    pub(crate) keep_sigma: bool,
    pub(crate) keep_lambda: bool,
    pub(crate) lambda_per_target: bool,
    pub(crate) max_rows: Option<usize>,
    pub(crate) seed: u64,
}

impl<F: Real, K, B> KernelRidgeParams<F, K, B> {
    /// An estimator that first chooses λ, and σ if the kernel has one, by leave-one-out error.
    pub fn tuned(self) -> RidgeTuner<F, K, B> {
        RidgeTuner::new(self)
    }
}

impl<F, K, B> RidgeTuner<F, K, B> {
    /// The default tuner for `ridge`, which is also what [`KernelRidgeParams::tuned`] returns.
    pub fn new(ridge: KernelRidgeParams<F, K, B>) -> Self {
        Self(RidgeValidTuner {
            ridge: ridge.0,
            keep_sigma: false,
            keep_lambda: false,
            lambda_per_target: false,
            max_rows: None,
            seed: 0,
        })
    }

    /// Uses the kernel as it was given, and tunes neither its σ nor any of its parts.
    pub fn keep_sigma(mut self) -> Self {
        self.0.keep_sigma = true;
        self
    }

    /// Uses λ as it was given, and does not search for it.
    pub fn keep_lambda(mut self) -> Self {
        self.0.keep_lambda = true;
        self
    }

    /// Gives each target the λ with its own least leave-one-out error, once σ is chosen for them all. One
    /// decomposition serves every target and every λ. It applies to `fit`, since `choose` gives one λ.
    pub fn lambda_per_target(mut self) -> Self {
        self.0.lambda_per_target = true;
        self
    }

    /// Sets the most distinct rows to tune on. The memory budget can lower that number, and the
    /// final fit uses all the rows.
    pub fn max_rows(mut self, max_rows: usize) -> Self {
        self.0.max_rows = Some(max_rows);
        self
    }

    /// Sets the seed that chooses the rows to tune on.
    pub fn seed(mut self, seed: u64) -> Self {
        self.0.seed = seed;
        self
    }
}

impl<F, K, B> RidgeValidTuner<F, K, B> {
    /// The parameters of the ridge, before tuning.
    pub fn ridge(&self) -> &KernelRidgeValidParams<F, K, B> {
        &self.ridge
    }

    /// Whether the kernel is used as it was given.
    pub fn keep_sigma(&self) -> bool {
        self.keep_sigma
    }

    /// Whether λ is used as it was given.
    pub fn keep_lambda(&self) -> bool {
        self.keep_lambda
    }

    /// Whether each target gets a λ of its own.
    pub fn lambda_per_target(&self) -> bool {
        self.lambda_per_target && !self.keep_lambda
    }

    /// The most distinct rows to tune on, or `None` for the default of the basis.
    pub fn max_rows(&self) -> Option<usize> {
        self.max_rows
    }

    /// The seed that chooses the rows to tune on.
    pub fn seed(&self) -> u64 {
        self.seed
    }
}

impl<F: Real, K: Kernel<F>, B> RidgeValidTuner<F, K, B> {
    pub(crate) fn check_values(&self) -> Result<(), EstimatorError> {
        self.ridge.check_values()?;
        if let Some(max_rows) = self.max_rows {
            CoreError::require(max_rows >= 2, "max_rows", max_rows as f64, "at least 2")?;
        }
        Ok(())
    }
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> RidgeValidTuner<F, K, B> {
    /// The parameters of the ridge with this kernel and λ, which are still to be checked.
    pub(crate) fn ridge_with(&self, kernel: K, lambda: f64) -> KernelRidgeParams<F, K, B> {
        let mut ridge = self.ridge.clone();
        ridge.kernel = kernel;
        ridge.lambda = lambda;
        KernelRidgeParams(ridge)
    }

    /// Whether a fit to these points solves with the kernel's whole Gram matrix, as kernel learning does.
    pub(crate) fn is_exact_on(&self, points: ArrayView2<F>) -> bool {
        let ridge = &self.ridge;
        // A basis that cannot be fitted is reported by the search, which can name the row.
        let Ok(basis) = ridge.basis.fit(&ridge.kernel, points, ridge.memory()) else {
            return false;
        };
        basis.as_sparse().is_none() && matches!(basis.form(), Ok(Form::Dual(_)))
    }
}

impl<F: Real, K: Kernel<F>, B> ParamGuard for RidgeTuner<F, K, B> {
    type Checked = RidgeValidTuner<F, K, B>;
    type Error = EstimatorError;

    fn check_ref(&self) -> Result<&Self::Checked, EstimatorError> {
        self.0.check_values()?;
        Ok(&self.0)
    }

    fn check(self) -> Result<Self::Checked, EstimatorError> {
        self.check_ref()?;
        Ok(self.0)
    }
}
