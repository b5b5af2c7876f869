//! The parameters of support vector classification and regression.

use std::marker::PhantomData;

use linfa::ParamGuard;
use mercer_core::{ClassWeights, CoreError, Observer};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::{Basis, Budget, Exact, Kernel, Real};

pub(crate) const DEFAULT_C: f64 = 1.0;
pub(crate) const DEFAULT_TOLERANCE: f64 = 1e-3;

/// The parameters of a classifier, from [`KernelSvm::params`](crate::KernelSvm::params).
///
/// | name | default | range |
/// |---|---|---|
/// | [`c`](Self::c) | 1 | 0 < C < ∞ |
/// | [`tolerance`](Self::tolerance) | 0.001 | 1e-12 to 1 |
/// | [`intercept`](Self::intercept) | on | |
/// | [`class_weights`](Self::class_weights) | equal | |
/// | [`basis`](Self::basis) | exact | |
/// | [`memory`](Self::memory) | three quarters of what is free | |
/// | [`observer`](Self::observer) | none | |
#[derive(Debug, Clone)]
pub struct KernelSvmParams<F, K, L, B = Exact>(KernelSvmValidParams<F, K, L, B>);

/// [`KernelSvmParams`] that have been checked.
#[derive(Debug, Clone)]
pub struct KernelSvmValidParams<F, K, L, B = Exact> {
    kernel: K,
    basis: B,
    options: Options,
    c: f64,
    tolerance: f64,
    intercept: bool,
    class_weights: ClassWeights<L>,
    float: PhantomData<F>,
}

impl<F, K, L> KernelSvmParams<F, K, L> {
    /// The default parameters for a fit with `kernel`.
    pub fn new(kernel: K) -> Self {
        Self(KernelSvmValidParams {
            kernel,
            basis: Exact,
            options: Options::default(),
            c: DEFAULT_C,
            tolerance: DEFAULT_TOLERANCE,
            intercept: true,
            class_weights: ClassWeights::Equal,
            float: PhantomData,
        })
    }
}

impl<F: Real, K, L, B> KernelSvmParams<F, K, L, B> {
    /// Sets C, the cost of a unit of loss, as in scikit-learn.
    pub fn c(mut self, c: f64) -> Self {
        self.0.c = c;
        self
    }

    /// Sets by how much the margins may break the KKT conditions.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.0.tolerance = tolerance;
        self
    }

    /// Sets whether to fit an unpenalised intercept.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.0.intercept = intercept;
        self
    }

    /// Sets a factor on the weights of each class's rows.
    pub fn class_weights(mut self, class_weights: ClassWeights<L>) -> Self {
        self.0.class_weights = class_weights;
        self
    }

    /// Sets how the kernel is represented.
    pub fn basis<C: Basis<F, K>>(self, basis: C) -> KernelSvmParams<F, K, L, C> {
        KernelSvmParams(KernelSvmValidParams {
            kernel: self.0.kernel,
            basis,
            options: self.0.options,
            c: self.0.c,
            tolerance: self.0.tolerance,
            intercept: self.0.intercept,
            class_weights: self.0.class_weights,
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

impl<F, K, L, B> KernelSvmValidParams<F, K, L, B> {
    /// The kernel of the fit.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The cost C of a unit of loss.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// The amount by which the margins may break the KKT conditions.
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// Whether an unpenalised intercept is fitted.
    pub fn intercept(&self) -> bool {
        self.intercept
    }

    /// The factor on the weights of each class's rows.
    pub fn class_weights(&self) -> &ClassWeights<L> {
        &self.class_weights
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

impl<F: Real, K: Kernel<F>, L, B> ParamGuard for KernelSvmParams<F, K, L, B> {
    type Checked = KernelSvmValidParams<F, K, L, B>;
    type Error = EstimatorError;

    fn check_ref(&self) -> Result<&Self::Checked, EstimatorError> {
        let params = &self.0;
        params.kernel.check()?;
        check_c(params.c)?;
        check_tolerance(params.tolerance)?;
        params.class_weights.check()?;
        Ok(params)
    }

    fn check(self) -> Result<Self::Checked, EstimatorError> {
        self.check_ref()?;
        Ok(self.0)
    }
}

/// The parameters of a regression, from [`KernelSvr::params`](crate::KernelSvr::params).
///
/// | name | default | range |
/// |---|---|---|
/// | [`c`](Self::c) | 1 | 0 < C < ∞ |
/// | [`epsilon`](Self::epsilon) | 0.1 | 0 ≤ ε < ∞ |
/// | [`tolerance`](Self::tolerance) | 0.001 | 1e-12 to 1 |
/// | [`intercept`](Self::intercept) | on | |
/// | [`basis`](Self::basis) | exact | |
/// | [`memory`](Self::memory) | three quarters of what is free | |
/// | [`observer`](Self::observer) | none | |
#[derive(Debug, Clone)]
pub struct KernelSvrParams<F, K, B = Exact>(KernelSvrValidParams<F, K, B>);

/// [`KernelSvrParams`] that have been checked.
#[derive(Debug, Clone)]
pub struct KernelSvrValidParams<F, K, B = Exact> {
    kernel: K,
    basis: B,
    options: Options,
    c: f64,
    epsilon: f64,
    tolerance: f64,
    intercept: bool,
    float: PhantomData<F>,
}

impl<F, K> KernelSvrParams<F, K> {
    /// The default parameters for a fit with `kernel`.
    pub fn new(kernel: K) -> Self {
        Self(KernelSvrValidParams {
            kernel,
            basis: Exact,
            options: Options::default(),
            c: DEFAULT_C,
            epsilon: 0.1,
            tolerance: DEFAULT_TOLERANCE,
            intercept: true,
            float: PhantomData,
        })
    }
}

impl<F: Real, K, B> KernelSvrParams<F, K, B> {
    /// Sets C, the cost of a unit of loss. It is in the units of the targets, as in scikit-learn.
    pub fn c(mut self, c: f64) -> Self {
        self.0.c = c;
        self
    }

    /// Sets ε, the largest error that costs nothing, in the units of the targets.
    pub fn epsilon(mut self, epsilon: f64) -> Self {
        self.0.epsilon = epsilon;
        self
    }

    /// Sets by how many standard deviations of the targets the fit may break the KKT conditions.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.0.tolerance = tolerance;
        self
    }

    /// Sets whether to fit an unpenalised intercept.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.0.intercept = intercept;
        self
    }

    /// Sets how the kernel is represented.
    pub fn basis<C: Basis<F, K>>(self, basis: C) -> KernelSvrParams<F, K, C> {
        KernelSvrParams(KernelSvrValidParams {
            kernel: self.0.kernel,
            basis,
            options: self.0.options,
            c: self.0.c,
            epsilon: self.0.epsilon,
            tolerance: self.0.tolerance,
            intercept: self.0.intercept,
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

impl<F, K, B> KernelSvrValidParams<F, K, B> {
    /// The kernel of the fit.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The cost C of a unit of loss, in the units of the targets.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// The largest error ε that costs nothing, in the units of the targets.
    pub fn epsilon(&self) -> f64 {
        self.epsilon
    }

    /// The number of standard deviations of the targets by which the fit may break the KKT
    /// conditions.
    pub fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// Whether an unpenalised intercept is fitted.
    pub fn intercept(&self) -> bool {
        self.intercept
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

impl<F: Real, K: Kernel<F>, B> ParamGuard for KernelSvrParams<F, K, B> {
    type Checked = KernelSvrValidParams<F, K, B>;
    type Error = EstimatorError;

    fn check_ref(&self) -> Result<&Self::Checked, EstimatorError> {
        let params = &self.0;
        params.kernel.check()?;
        CoreError::require(
            params.epsilon >= 0.0 && params.epsilon.is_finite(),
            "epsilon",
            params.epsilon,
            "finite and not negative",
        )?;
        check_c(params.c)?;
        check_tolerance(params.tolerance)?;
        Ok(params)
    }

    fn check(self) -> Result<Self::Checked, EstimatorError> {
        self.check_ref()?;
        Ok(self.0)
    }
}

pub(crate) fn check_c(c: f64) -> Result<(), CoreError> {
    CoreError::require(c > 0.0 && c.is_finite(), "C", c, "positive and finite")
}

pub(crate) fn check_tolerance(tolerance: f64) -> Result<(), CoreError> {
    let is_valid = (1e-12..=1.0).contains(&tolerance);
    CoreError::require(is_valid, "tolerance", tolerance, "from 1e-12 to 1")
}
