//! The parameters of the one-class SVM.

use std::marker::PhantomData;

use linfa::ParamGuard;
use mercer_core::{CoreError, Observer};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::{Basis, Budget, Exact, Kernel, Real};

use crate::params::{DEFAULT_TOLERANCE, check_tolerance};

/// The parameters of a fit, from [`OneClassSvm::params`](crate::OneClassSvm::params).
///
/// | name | default | range |
/// |---|---|---|
/// | [`nu`](Self::nu) | 0.05 | between 0 and 1 |
/// | [`tolerance`](Self::tolerance) | 0.001 | 1e-12 to 1 |
/// | [`basis`](Self::basis) | exact | |
/// | [`memory`](Self::memory) | three quarters of what is free | |
/// | [`observer`](Self::observer) | none | |
#[derive(Debug, Clone)]
pub struct OneClassSvmParams<F, K, B = Exact>(OneClassSvmValidParams<F, K, B>);

/// [`OneClassSvmParams`] that have been checked.
#[derive(Debug, Clone)]
pub struct OneClassSvmValidParams<F, K, B = Exact> {
    kernel: K,
    basis: B,
    options: Options,
    nu: f64,
    tolerance: f64,
    float: PhantomData<F>,
}

impl<F, K> OneClassSvmParams<F, K> {
    /// The default parameters for a fit with `kernel`.
    pub fn new(kernel: K) -> Self {
        Self(OneClassSvmValidParams {
            kernel,
            basis: Exact,
            options: Options::default(),
            nu: 0.05,
            tolerance: DEFAULT_TOLERANCE,
            float: PhantomData,
        })
    }
}

impl<F: Real, K, B> OneClassSvmParams<F, K, B> {
    /// Sets ν. At most this share of the training rows are outliers, and at least this share are support vectors.
    pub fn nu(mut self, nu: f64) -> Self {
        self.0.nu = nu;
        self
    }

    /// Sets by how much the scores may break the KKT conditions, where the weights have a mean of 1 and k(x, x) is 1.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.0.tolerance = tolerance;
        self
    }

    /// Sets how the kernel is represented.
    pub fn basis<C: Basis<F, K>>(self, basis: C) -> OneClassSvmParams<F, K, C> {
        OneClassSvmParams(OneClassSvmValidParams {
            kernel: self.0.kernel,
            basis,
            options: self.0.options,
            nu: self.0.nu,
            tolerance: self.0.tolerance,
            float: PhantomData,
        })
    }

    /// Sets the most memory that the fit's large matrices may take.
    pub fn memory(mut self, budget: Budget) -> Self {
        self.0.options.budget = budget;
        self
    }

    /// Sets the observer, which hears the progress of the fit and can cancel it.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.0.options.observer = observer;
        self
    }
}

impl<F, K, B> OneClassSvmValidParams<F, K, B> {
    /// The kernel of the fit.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The bound ν on the share of outliers among the training rows.
    pub fn nu(&self) -> f64 {
        self.nu
    }

    /// The amount by which the scores may break the KKT conditions.
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// The basis that represents the kernel.
    pub fn basis(&self) -> &B {
        &self.basis
    }

    /// The memory budget of the fit.
    pub fn memory(&self) -> Budget {
        self.options.budget
    }

    /// The observer that hears the progress of the fit.
    pub fn observer(&self) -> &Observer {
        &self.options.observer
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }
}

impl<F: Real, K: Kernel<F>, B> ParamGuard for OneClassSvmParams<F, K, B> {
    type Checked = OneClassSvmValidParams<F, K, B>;
    type Error = EstimatorError;

    fn check_ref(&self) -> Result<&Self::Checked, EstimatorError> {
        let params = &self.0;
        params.kernel.check()?;
        CoreError::require(
            params.nu > 0.0 && params.nu < 1.0,
            "nu",
            params.nu,
            "between 0 and 1, such as 0.05",
        )?;
        check_tolerance(params.tolerance)?;
        Ok(params)
    }

    fn check(self) -> Result<Self::Checked, EstimatorError> {
        self.check_ref()?;
        Ok(self.0)
    }
}
