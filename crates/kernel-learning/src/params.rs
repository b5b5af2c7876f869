//! The parameters of kernel learning.

use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::RangeInclusive;

use linfa::ParamGuard;
use mercer_core::dataset::number_labels;
use mercer_core::{CoreError, Observer};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::{Budget, Kernel, KernelError, Real};

use crate::objective::Objective;
use crate::rules::{Prior, Rule, Which};

/// Where the search for the parameters starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Start {
    /// At the best of the given values, values that suit the data's scales, and multiples of those.
    #[default]
    FromData,
    /// At the given values, as when a kernel that was learned before is refined.
    AsGiven,
}

/// How several targets are weighed against each other.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum TargetUnits {
    /// Each is measured in its own standard deviation, so that all count alike.
    #[default]
    Own,
    /// All are in one unit, as the indicators of classes are.
    Common,
}

/// The parameters of kernel learning, from [`LearnedKernel::params`](crate::LearnedKernel::params).
///
/// The penalty λ is learned with the kernel, and the rules below know it as `"lambda"`.
///
/// | name | default | range |
/// |---|---|---|
/// | [`objective`](Self::objective) | the marginal likelihood | |
/// | [`groups`](Self::groups) | none | a label for each row |
/// | [`fix`](Self::fix), [`free`](Self::free), [`bound`](Self::bound) | as the kernel says | |
/// | [`prior`](Self::prior), [`shared_prior`](Self::shared_prior) | none | |
/// | [`start`](Self::start) | from the data | |
/// | [`lambda`](Self::lambda) | 0.1 | 0 ≤ λ < ∞ |
/// | [`amplitude`](Self::amplitude) | learned | 0 < a < ∞ |
/// | [`intercept`](Self::intercept) | on | |
/// | [`target_units`](Self::target_units) | each its own | |
/// | [`max_rows`](Self::max_rows) | 4,096 | any |
/// | [`batch_rows`](Self::batch_rows) | 960 | 2 or more |
/// | [`steps`](Self::steps) | 150 | any |
/// | [`rate`](Self::rate) | 0.08 | positive |
/// | [`seed`](Self::seed) | 0 | any |
/// | [`memory`](Self::memory) | three quarters of what is free | |
/// | [`observer`](Self::observer) | none | |
#[derive(Debug, Clone)]
pub struct KernelLearningParams<F, K>(KernelLearningValidParams<F, K>);

/// [`KernelLearningParams`] that have been checked, with a getter for each parameter.
#[derive(Debug, Clone)]
pub struct KernelLearningValidParams<F, K> {
    kernel: K,
    objective: Objective,
    groups: Option<Vec<usize>>,
    pub(crate) rules: Vec<(Which, Rule)>,
    start: Start,
    lambda: f64,
    amplitude: Option<f64>,
    intercept: bool,
    target_units: TargetUnits,
    max_rows: usize,
    batch_rows: usize,
    steps: usize,
    rate: f64,
    seed: u64,
    options: Options,
    float: PhantomData<F>,
}

impl<F, K> KernelLearningParams<F, K> {
    /// The default parameters for learning those of `kernel`.
    pub fn new(kernel: K) -> Self {
        Self(KernelLearningValidParams {
            kernel,
            objective: Objective::default(),
            groups: None,
            rules: Vec::new(),
            start: Start::default(),
            lambda: 0.1,
            amplitude: None,
            intercept: true,
            target_units: TargetUnits::default(),
            max_rows: 4096,
            batch_rows: 960,
            steps: 150,
            rate: 0.08,
            seed: 0,
            options: Options::default(),
            float: PhantomData,
        })
    }

    /// The same settings for a kernel that is made from this one.
    #[doc(hidden)]
    pub fn map_kernel<L>(self, change: impl FnOnce(K) -> L) -> KernelLearningParams<F, L> {
        let given = self.0;
        KernelLearningParams(KernelLearningValidParams {
            kernel: change(given.kernel),
            objective: given.objective,
            groups: given.groups,
            rules: given.rules,
            start: given.start,
            lambda: given.lambda,
            amplitude: given.amplitude,
            intercept: given.intercept,
            target_units: given.target_units,
            max_rows: given.max_rows,
            batch_rows: given.batch_rows,
            steps: given.steps,
            rate: given.rate,
            seed: given.seed,
            options: given.options,
            float: PhantomData,
        })
    }

    /// Learns by the error on new groups of rows, such as new patients. Rows with equal `labels` make a
    /// group, and are left out together. It also sets the objective to [`Objective::LeaveOneOut`].
    pub fn groups(mut self, labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        self.0.groups = Some(number_labels(labels));
        self.objective(Objective::LeaveOneOut)
    }

    /// Keeps these parameters at the values that they were given.
    pub fn fix(self, which: impl Into<Which>) -> Self {
        self.rule(which, Rule::Fix)
    }

    /// Learns these parameters, although the kernel or an earlier rule fixes them.
    pub fn free(self, which: impl Into<Which>) -> Self {
        self.rule(which, Rule::Free)
    }

    /// Keeps these parameters within bounds, which are in their own units. A fixed one stays as it is.
    pub fn bound(self, which: impl Into<Which>, bounds: RangeInclusive<f64>) -> Self {
        self.rule(which, Rule::Bound(bounds))
    }

    /// Gives each of these parameters this prior.
    pub fn prior(self, which: impl Into<Which>, prior: Prior) -> Self {
        self.rule(which, Rule::Prior(prior))
    }

    /// Adds one common term to all these parameters, on their unconstrained scale, with a normal prior
    /// of this deviation around 0.
    ///
    /// With a [`prior`](Self::prior) on each as well, they are pulled towards each other. For example,
    /// the rises of a warp can then all shrink, which drops the column, more easily than one can alone.
    pub fn shared_prior(self, which: impl Into<Which>, deviation: f64) -> Self {
        self.rule(which, Rule::Share(deviation))
    }

    fn rule(mut self, which: impl Into<Which>, rule: Rule) -> Self {
        self.0.rules.push((which.into(), rule));
        self
    }

    /// Sets what is optimised.
    pub fn objective(mut self, objective: Objective) -> Self {
        self.0.objective = objective;
        self
    }

    /// Sets where the search starts.
    pub fn start(mut self, start: Start) -> Self {
        self.0.start = start;
        self
    }

    /// Gives the penalty λ a value to be [fixed](Self::fix) at, or to start from [as given](Start::AsGiven).
    pub fn lambda(mut self, lambda: f64) -> Self {
        self.0.lambda = lambda;
        self
    }

    /// Fixes the amplitude a, where the targets have the covariance a² (K + λ/w). At 1 the kernel is
    /// the covariance itself, and λ is the variance of the noise. By default the best a is taken.
    pub fn amplitude(mut self, amplitude: f64) -> Self {
        self.0.amplitude = Some(amplitude);
        self
    }

    /// Sets whether the model has an intercept, which is not penalised.
    pub fn intercept(mut self, intercept: bool) -> Self {
        self.0.intercept = intercept;
        self
    }

    /// Sets how several targets are weighed against each other.
    pub fn target_units(mut self, units: TargetUnits) -> Self {
        self.0.target_units = units;
        self
    }

    /// Sets the most distinct rows that are used all at once, by L-BFGS. With more rows than this,
    /// or than the memory budget holds, learning takes batches.
    pub fn max_rows(mut self, max_rows: usize) -> Self {
        self.0.max_rows = max_rows;
        self
    }

    /// Sets the distinct rows in a batch. The time of a step is cubic in them.
    pub fn batch_rows(mut self, batch_rows: usize) -> Self {
        self.0.batch_rows = batch_rows;
        self
    }

    /// Sets the number of batches, which is also the most iterations of L-BFGS.
    pub fn steps(mut self, steps: usize) -> Self {
        self.0.steps = steps;
        self
    }

    /// Sets how far one batch can move a parameter on its unconstrained scale. Under a prior whose
    /// deviation is less than 1, it is a share of that deviation.
    pub fn rate(mut self, rate: f64) -> Self {
        self.0.rate = rate;
        self
    }

    /// Sets the seed that chooses the batches.
    pub fn seed(mut self, seed: u64) -> Self {
        self.0.seed = seed;
        self
    }

    /// Sets the most memory that the matrices may take.
    pub fn memory(mut self, budget: Budget) -> Self {
        self.0.options.budget = budget;
        self
    }

    /// Sets the observer, which hears of each step and can cancel the learning.
    pub fn observer(mut self, observer: Observer) -> Self {
        self.0.options.observer = observer;
        self
    }
}

impl<F, K> KernelLearningValidParams<F, K> {
    /// The number of each row's group, if groups are left out whole.
    pub fn groups(&self) -> Option<&[usize]> {
        self.groups.as_deref()
    }

    /// The kernel as it was given.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// What is optimised.
    pub fn objective(&self) -> Objective {
        self.objective
    }

    /// Where the search starts.
    pub fn start(&self) -> Start {
        self.start
    }

    /// The penalty λ as it was given.
    pub fn lambda(&self) -> f64 {
        self.lambda
    }

    /// The amplitude, if it is fixed.
    pub fn amplitude(&self) -> Option<f64> {
        self.amplitude
    }

    /// Whether the model has an intercept.
    pub fn intercept(&self) -> bool {
        self.intercept
    }

    /// How several targets are weighed against each other.
    pub fn target_units(&self) -> TargetUnits {
        self.target_units
    }

    /// The most distinct rows that are used all at once.
    pub fn max_rows(&self) -> usize {
        self.max_rows
    }

    /// The distinct rows in a batch.
    pub fn batch_rows(&self) -> usize {
        self.batch_rows
    }

    /// The number of batches, or the most iterations of L-BFGS.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// How far one batch can move a parameter.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// The seed that chooses the batches.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The most memory that the matrices may take.
    pub fn memory(&self) -> Budget {
        self.options.budget
    }

    /// The observer that hears of each step.
    pub fn observer(&self) -> &Observer {
        &self.options.observer
    }
}

impl<F: Real, K: Kernel<F>> ParamGuard for KernelLearningParams<F, K> {
    type Checked = KernelLearningValidParams<F, K>;
    type Error = EstimatorError;

    fn check_ref(&self) -> Result<&Self::Checked, EstimatorError> {
        let params = &self.0;
        params.kernel.check()?;
        if params.objective != Objective::LeaveOneOut && params.kernel.is_psd() == Some(false) {
            return Err(KernelError::NotPsd.into());
        }
        for (_, rule) in &params.rules {
            rule.check()?;
        }

        let lambda = params.lambda;
        let is_valid = lambda >= 0.0 && F::cast(lambda).is_finite();
        CoreError::require(is_valid, "lambda", lambda, "finite and not negative")?;
        let require_positive = |name, value: f64| {
            CoreError::require(
                value > 0.0 && value.is_finite(),
                name,
                value,
                "positive and finite",
            )
        };
        require_positive("the amplitude", params.amplitude.unwrap_or(1.0))?;
        require_positive("the rate", params.rate)?;
        CoreError::require(
            params.batch_rows >= 2,
            "batch_rows",
            params.batch_rows as f64,
            "at least 2",
        )?;
        Ok(params)
    }

    fn check(self) -> Result<Self::Checked, EstimatorError> {
        self.check_ref()?;
        Ok(self.0)
    }
}
