//! The parameters of quantile regression.

use std::marker::PhantomData;

use linfa::ParamGuard;
use mercer_core::{CoreError, Observer};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::{Basis, Budget, Exact, Kernel, Real};

use crate::params::{DEFAULT_C, DEFAULT_TOLERANCE, check_c, check_tolerance};

/// The parameters of a fit, from [`KernelQuantile::params`](crate::KernelQuantile::params).
///
/// | name | default | range |
/// |---|---|---|
/// | [`quantile`](Self::quantile), [`quantiles`](Self::quantiles) | 0.5 | between 0 and 1 |
/// | [`c`](Self::c) | 1 | 0 < C < ∞ |
/// | [`intercept`](Self::intercept) | on | |
/// | [`tolerance`](Self::tolerance) | 0.001 | 1e-12 to 1 |
/// | [`basis`](Self::basis) | exact | |
/// | [`memory`](Self::memory) | three quarters of what is free | |
/// | [`observer`](Self::observer) | none | |
#[derive(Debug, Clone)]
pub struct KernelQuantileParams<F, K, B = Exact>(KernelQuantileValidParams<F, K, B>);

/// [`KernelQuantileParams`] that have been checked.
#[derive(Debug, Clone)]
pub struct KernelQuantileValidParams<F, K, B = Exact> {
    kernel: K,
    basis: B,
    options: Options,
    quantiles: Vec<f64>,
    c: f64,
    tolerance: f64,
    intercept: bool,
    float: PhantomData<F>,
}

impl<F, K> KernelQuantileParams<F, K> {
    /// The default parameters for a fit with `kernel`.
    pub fn new(kernel: K) -> Self {
        Self(KernelQuantileValidParams {
            kernel,
            basis: Exact,
            options: Options::default(),
            quantiles: vec![0.5],
            c: DEFAULT_C,
            tolerance: DEFAULT_TOLERANCE,
            intercept: true,
            float: PhantomData,
        })
    }
}

impl<F: Real, K, B> KernelQuantileParams<F, K, B> {
    /// Sets the one quantile to fit, such as 0.9.
    pub fn quantile(self, quantile: f64) -> Self {
        self.quantiles([quantile])
    }

    /// Sets several quantiles to fit together, in rising order.
    pub fn quantiles(mut self, quantiles: impl IntoIterator<Item = f64>) -> Self {
        self.0.quantiles = quantiles.into_iter().collect();
        self
    }

    /// Sets C, the cost of a unit of pinball loss. It is in the units of the targets.
    pub fn c(mut self, c: f64) -> Self {
        self.0.c = c;
        self
    }

    /// Sets by how many standard deviations of the targets the fit may break the KKT conditions.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.0.tolerance = tolerance;
        self
    }

    /// Sets whether to fit an unpenalised intercept. Without one, the share of rows under the fit can be any.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.0.intercept = intercept;
        self
    }

    /// Sets how the kernel is represented.
    pub fn basis<C: Basis<F, K>>(self, basis: C) -> KernelQuantileParams<F, K, C> {
        KernelQuantileParams(KernelQuantileValidParams {
            kernel: self.0.kernel,
            basis,
            options: self.0.options,
            quantiles: self.0.quantiles,
            c: self.0.c,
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

impl<F, K, B> KernelQuantileValidParams<F, K, B> {
    /// The kernel of the fit.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The quantiles that are fitted, rising.
    pub fn quantiles(&self) -> &[f64] {
        &self.quantiles
    }

    /// The cost C of a unit of pinball loss, in the units of the targets.
    pub fn c(&self) -> f64 {
        self.c
    }

    /// The number of standard deviations of the targets by which the fit may break the KKT conditions.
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

impl<F: Real, K: Kernel<F>, B> ParamGuard for KernelQuantileParams<F, K, B> {
    type Checked = KernelQuantileValidParams<F, K, B>;
    type Error = EstimatorError;

    fn check_ref(&self) -> Result<&Self::Checked, EstimatorError> {
        let params = &self.0;
        params.kernel.check()?;
        check_quantiles(&params.quantiles)?;
        check_c(params.c)?;
        check_tolerance(params.tolerance)?;
        Ok(params)
    }

    fn check(self) -> Result<Self::Checked, EstimatorError> {
        self.check_ref()?;
        Ok(self.0)
    }
}

pub(super) fn check_quantiles(quantiles: &[f64]) -> Result<(), CoreError> {
    for &quantile in quantiles {
        CoreError::require(
            quantile > 0.0 && quantile < 1.0,
            "the quantile",
            quantile,
            "between 0 and 1, such as 0.9",
        )?;
    }
    if quantiles.is_empty() || !quantiles.is_sorted_by(|first, second| first < second) {
        return Err(CoreError::Unsuited(
            "give one quantile, or several in rising order",
        ));
    }
    Ok(())
}
