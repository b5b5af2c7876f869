//! The parameters of a Gaussian process.

use std::borrow::Borrow;
use std::marker::PhantomData;

use linfa::ParamGuard;
use mercer_core::{CoreError, Observer};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::{Basis, Budget, Exact, Kernel, KernelError, Real};

use crate::error::is_positive_and_finite;

/// The parameters of a Gaussian process, from
/// [`GaussianProcess::params`](crate::GaussianProcess::params).
///
/// | name | default | range |
/// |---|---|---|
/// | [`noise`](Self::noise) | 1, or 0 with `row_noise` | positive, or 0 with `row_noise` |
/// | [`row_noise`](Self::row_noise) | none | not negative |
/// | [`amplitudes`](Self::amplitudes) | 1 for each target | positive |
/// | [`intercept`](Self::intercept) | on | |
/// | [`basis`](Self::basis) | [`Exact`] | any [`Basis`] for the kernel that is not sparse |
/// | [`memory`](Self::memory) | three quarters of what is free | |
/// | [`observer`](Self::observer) | none | |
///
/// To read the parameters back, take their checked form with `check_ref()`.
#[derive(Debug, Clone)]
pub struct GaussianProcessParams<F, K, B = Exact>(pub(crate) GaussianProcessValidParams<F, K, B>);

/// [`GaussianProcessParams`] that have been checked, with a getter for each parameter.
#[derive(Debug, Clone)]
pub struct GaussianProcessValidParams<F, K, B = Exact> {
    kernel: K,
    basis: B,
    pub(crate) options: Options,
    noise: Option<f64>,
    row_noise: Option<Vec<f64>>,
    amplitudes: Option<Vec<f64>>,
    intercept: bool,
    float: PhantomData<F>,
}

impl<F, K> GaussianProcessParams<F, K> {
    /// The default parameters for a process whose covariance is `kernel`.
    pub fn new(kernel: K) -> Self {
        Self(GaussianProcessValidParams {
            kernel,
            basis: Exact,
            options: Options::default(),
            noise: None,
            row_noise: None,
            amplitudes: None,
            intercept: true,
            float: PhantomData,
        })
    }
}

impl<F: Real, K, B> GaussianProcessParams<F, K, B> {
    /// Sets the variance of the noise. A row of weight w has this variance divided by w.
    pub fn noise(mut self, variance: f64) -> Self {
        self.0.noise = Some(variance);
        self
    }

    /// Sets a known variance for each row of the dataset, which is added to its
    /// [`noise`](Self::noise). A fit to another number of rows is refused.
    ///
    /// The variances are matched to the rows by position. Where rows are selected or reordered, as
    /// by cross-validation and the bootstrap, give each row the weight 1 / variance instead and
    /// leave the noise at 1, since weights stay with their rows.
    pub fn row_noise(mut self, variances: impl IntoIterator<Item: Borrow<f64>>) -> Self {
        self.0.row_noise = Some(collect(variances));
        self
    }

    /// Sets, for each target, the unit in which the kernel and all noise are stated. A target of
    /// amplitude a has the prior covariance a²(K + noise / w).
    ///
    /// The amplitudes change the uncertainty and the likelihood, but not the mean.
    pub fn amplitudes(mut self, amplitudes: impl IntoIterator<Item: Borrow<f64>>) -> Self {
        self.0.amplitudes = Some(collect(amplitudes));
        self
    }

    /// Sets whether the model has an intercept. Its prior is flat, and its uncertainty is part of
    /// every variance. Without one the prior mean is 0, as in scikit-learn.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.0.intercept = intercept;
        self
    }

    /// Sets how the kernel is represented. A fit on a sparse basis is refused.
    pub fn basis<C: Basis<F, K>>(self, basis: C) -> GaussianProcessParams<F, K, C> {
        GaussianProcessParams(GaussianProcessValidParams {
            kernel: self.0.kernel,
            basis,
            options: self.0.options,
            noise: self.0.noise,
            row_noise: self.0.row_noise,
            amplitudes: self.0.amplitudes,
            intercept: self.0.intercept,
            float: PhantomData,
        })
    }

    /// Sets the most memory that a large matrix of the fit, or of the fitted model, may take.
    pub fn memory(mut self, budget: Budget) -> Self {
        self.0.options.budget = budget;
        self
    }

    /// Sets the observer, which hears the progress of the fit and can cancel it.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.0.options.observer = observer;
        self
    }

    pub(crate) fn with_kernel(mut self, kernel: K) -> Self {
        self.0.kernel = kernel;
        self
    }
}

fn collect(values: impl IntoIterator<Item: Borrow<f64>>) -> Vec<f64> {
    values.into_iter().map(|value| *value.borrow()).collect()
}

impl<F, K, B> GaussianProcessValidParams<F, K, B> {
    /// The kernel, which is the prior covariance of the function.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The variance of the noise in a row of weight 1.
    pub fn noise(&self) -> f64 {
        let default = if self.row_noise.is_some() { 0.0 } else { 1.0 };
        self.noise.unwrap_or(default)
    }

    /// The known variance of each row, if those were given.
    pub fn row_noise(&self) -> Option<&[f64]> {
        self.row_noise.as_deref()
    }

    /// The amplitude of each target, if those were given.
    pub fn amplitudes(&self) -> Option<&[f64]> {
        self.amplitudes.as_deref()
    }

    /// Whether the model has an intercept.
    pub fn intercept(&self) -> bool {
        self.intercept
    }

    /// The basis that represents the kernel.
    pub fn basis(&self) -> &B {
        &self.basis
    }

    /// The most memory that a large matrix may take.
    pub fn memory(&self) -> Budget {
        self.options.budget
    }

    /// The observer that hears the progress.
    pub fn observer(&self) -> &Observer {
        &self.options.observer
    }
}

impl<F: Real, K: Kernel<F>, B> ParamGuard for GaussianProcessParams<F, K, B> {
    type Checked = GaussianProcessValidParams<F, K, B>;
    type Error = EstimatorError;

    fn check_ref(&self) -> Result<&Self::Checked, EstimatorError> {
        let params = &self.0;
        params.kernel.check()?;
        if params.kernel.is_psd() == Some(false) {
            return Err(KernelError::NotPsd.into());
        }

        check_variance::<F>("the noise", params.noise())?;
        match params.row_noise() {
            Some(variances) => {
                for &variance in variances {
                    check_variance::<F>("the noise of a row", variance)?;
                }
            }
            None => {
                let requirement = "positive; for exact observations, try 1e-10";
                CoreError::require(
                    params.noise() > 0.0,
                    "the noise",
                    params.noise(),
                    requirement,
                )?;
            }
        }

        for &amplitude in params.amplitudes().unwrap_or_default() {
            let is_valid = is_positive_and_finite(amplitude);
            CoreError::require(is_valid, "an amplitude", amplitude, "positive and finite")?;
        }
        Ok(params)
    }

    fn check(self) -> Result<Self::Checked, EstimatorError> {
        self.check_ref()?;
        Ok(self.0)
    }
}

fn check_variance<F: Real>(name: &'static str, variance: f64) -> Result<(), CoreError> {
    let is_valid = variance >= 0.0 && F::cast(variance).is_finite();
    CoreError::require(is_valid, name, variance, "finite and not negative")
}
