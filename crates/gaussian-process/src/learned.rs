//! A Gaussian process that learns its kernel, its noise and its amplitudes before it is fitted.

use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase};
use linfa::traits::Fit;
use mercer_core::CoreError;
use mercer_core::dataset::check_length;
use mercer_estimator::{EstimatorError, TrainingRows, check_for_kernel};
use mercer_kernel_learning::Objective;
use mercer_kernel_learning::{KernelLearningParams, KernelLearningValidParams};
use mercer_kernels::LinalgError;
use mercer_kernels::parametric::parameters_of;
use mercer_kernels::{Basis, Constant, Exact, Kernel, Product, Real, points};
use ndarray::{Array1, ArrayBase, Axis, Data, Ix2};

use crate::error::explain_singular;
use crate::model::GaussianProcess;
use crate::noise::RowNoise;
use crate::params::{GaussianProcessParams, GaussianProcessValidParams};

/// An estimator that learns the parameters of a Gaussian process by marginal likelihood and then fits
/// it, from [`GaussianProcessParams::learned`].
///
/// The kernel's parameters, the noise and the amplitudes are learned on the exact kernel, in batches
/// if the rows are many. The final fit takes all the rows and the chosen basis, and gives an ordinary
/// [`GaussianProcess`].
///
/// With [`row_noise`](GaussianProcessParams::row_noise) all the noise is known, and each row keeps the
/// variance that it was given. Only the kernel and one factor on it are learned then.
///
/// ```
/// use linfa::prelude::*;
/// use mercer_gaussian_process::GaussianProcess;
/// use mercer_kernels::Periodic;
/// use ndarray::{Array1, Axis, array};
///
/// let x = Array1::linspace(0.0, 30.0, 80);
/// let y = x.mapv(|x: f64| 50.0 * (x * std::f64::consts::TAU / 7.0).sin());
///
/// let model = GaussianProcess::params(Periodic::with_period(7.0))
///     .learned()
///     .learning(|learning| learning.fix("periodic.period").seed(3))
///     .fit(&Dataset::new(x.insert_axis(Axis(1)), y))?;
/// assert!((model.predict(&array![[71.75]])[0] - 50.0).abs() < 0.1);
/// # Ok::<(), mercer_gaussian_process::EstimatorError>(())
/// ```
#[derive(Debug, Clone)]
pub struct GaussianProcessLearner<F, K, B = Exact>(GaussianProcessValidLearner<F, K, B>);

/// A [`GaussianProcessLearner`] that has been checked.
#[derive(Debug, Clone)]
pub struct GaussianProcessValidLearner<F, K, B = Exact> {
    process: GaussianProcessParams<F, K, B>,
    learning: KernelLearningParams<F, K>,
}

impl<F: Real, K: Clone, B> GaussianProcessParams<F, K, B> {
    /// An estimator that first learns the kernel's parameters, the noise and the amplitudes.
    pub fn learned(self) -> GaussianProcessLearner<F, K, B> {
        let given = &self.0;
        let learning = KernelLearningParams::new(given.kernel().clone())
            .lambda(given.noise())
            .intercept(given.intercept())
            .memory(given.memory())
            .observer(given.observer().clone());
        GaussianProcessLearner(GaussianProcessValidLearner {
            process: self,
            learning,
        })
    }
}

impl<F, K, B> GaussianProcessLearner<F, K, B> {
    /// Changes how the parameters are learned: which are fixed or bounded, their priors, the batches
    /// and the seed. The rules know the noise over the squared amplitude as `"lambda"`. Fixing it keeps
    /// the variance of the noise as it was given.
    ///
    /// The settings start with the noise, the intercept, the memory and the observer of the process.
    pub fn learning(
        mut self,
        change: impl FnOnce(KernelLearningParams<F, K>) -> KernelLearningParams<F, K>,
    ) -> Self {
        self.0.learning = change(self.0.learning);
        self
    }
}

impl<F: Real, K: Kernel<F>, B> ParamGuard for GaussianProcessLearner<F, K, B> {
    type Checked = GaussianProcessValidLearner<F, K, B>;
    type Error = EstimatorError;

    fn check_ref(&self) -> Result<&Self::Checked, EstimatorError> {
        self.0.process.check_ref()?;
        if self.0.learning.check_ref()?.objective() == Objective::Probit {
            return Err(CoreError::Unsuited("a Gaussian process predicts numbers, and cannot be learned by the probit objective").into());
        }
        Ok(&self.0)
    }

    fn check(self) -> Result<Self::Checked, EstimatorError> {
        self.check_ref()?;
        Ok(self.0)
    }
}

impl<F, K, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError>
    for GaussianProcessValidLearner<F, K, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    B: Basis<F, K> + Clone,
    D: Data<Elem = F>,
    T: AsTargets<Elem = F>,
{
    type Object = GaussianProcess<F, K, B, T::Ix>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        if self.given().row_noise().is_some() || self.learning.check_ref()?.fixes_lambda()? {
            return self.with_known_noise(dataset)?.check_ref()?.fit(dataset);
        }
        self.with_learned_noise(dataset)?
            .fit_with_enough_noise(dataset)
    }
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> GaussianProcessParams<F, K, B> {
    /// Fits at a noise that was learned. On data without noise, learning goes to the least that its
    /// batches resolve, so the noise is raised until all the rows can be factorised.
    #[doc(hidden)]
    pub fn fit_with_enough_noise<T: AsTargets<Elem = F>>(
        mut self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
    ) -> Result<GaussianProcess<F, K, B, T::Ix>, EstimatorError> {
        const MAX_RAISES: usize = 12;

        let singular = explain_singular(LinalgError::NotPositiveDefinite);
        for _ in 0..MAX_RAISES {
            match self.check_ref()?.fit(dataset) {
                Err(error) if error == singular => {}
                outcome => return outcome,
            }
            let raised = 10.0 * self.0.noise();
            self = self.noise(raised);
        }
        Err(singular)
    }
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K> + Clone> GaussianProcessValidLearner<F, K, B> {
    fn given(&self) -> &GaussianProcessValidParams<F, K, B> {
        &self.process.0
    }

    fn with_learned_noise(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
    ) -> Result<GaussianProcessParams<F, K, B>, EstimatorError> {
        let learning: &KernelLearningValidParams<F, K> = self.learning.check_ref()?;
        let learned = learning.fit(dataset)?;
        let process = self
            .process
            .clone()
            .noise(learned.lambda())
            .amplitudes(learned.amplitudes());
        Ok(process.with_kernel(learned.into_kernel()))
    }

    /// An amplitude multiplies the noise as well, so it is learned as a factor on the kernel alone.
    fn with_known_noise(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
    ) -> Result<GaussianProcessParams<F, K, B>, EstimatorError> {
        let given = self.given();
        let check = check_for_kernel(given.kernel());
        let (mut rows, targets) = TrainingRows::regression(dataset, check)?;
        if let Some(variances) = given.row_noise() {
            check_length(dataset.records.nrows(), "noise variances", variances.len())?;
        }
        let noise = RowNoise::assign(&mut rows, given.noise(), given.row_noise())?;
        let amplitudes = Array1::from(given.amplitudes_for(targets.ncols())?);

        let targets = targets / amplitudes.mapv(F::cast);
        let spread = targets.mapv(F::widen).var_axis(Axis(0), 0.0).mean();
        let first_factor = spread.unwrap_or(0.0) + noise.lambda;
        let weights = rows.weights.iter().map(|&weight| weight as f32).collect();
        let records = points::select(dataset.records.view(), &rows.rows);
        let weighted = DatasetBase::new(records, targets).with_weights(weights);

        // The factor comes after the kernel's own parameters, which so keep their positions.
        let factor_position = parameters_of(given.kernel()).len();
        let learning = self
            .learning
            .clone()
            .map_kernel(|kernel| Product(kernel, Constant::new(first_factor)))
            .free(vec![factor_position])
            .amplitude(1.0)
            .lambda(noise.lambda)
            .fix("lambda");
        let Product(kernel, constant) = learning.check_ref()?.fit(&weighted)?.into_kernel();

        let factor = constant.value();
        let mut process = self
            .process
            .clone()
            .noise(given.noise() / factor)
            .amplitudes(amplitudes * factor.sqrt());
        if let Some(variances) = given.row_noise() {
            process = process.row_noise(variances.iter().map(|variance| variance / factor));
        }
        Ok(process.with_kernel(kernel))
    }
}
