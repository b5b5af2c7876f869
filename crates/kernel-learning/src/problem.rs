//! The function that the optimisers minimise: a loss on some sites plus the priors, by the variables.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mercer_core::Observer;
use mercer_estimator::EstimatorError;
use mercer_estimator::lbfgs::Evaluation;
use mercer_kernels::parametric::{Values, set_parameters_of};
use mercer_kernels::{Kernel, LinalgError, Real};
use ndarray::Array1;

use crate::loss::batch::{Batch, Loss, Order};
use crate::loss::criterion::Criterion;
use crate::space::Space;

/// The value of the function for each site, and its gradient if that was wanted.
pub(crate) struct Measure {
    pub(crate) value: f64,
    pub(crate) gradient: Array1<f64>,
    /// The variance that a later batch can be pooled with.
    pub(crate) variance: f64,
}

impl From<Measure> for Evaluation {
    fn from(measure: Measure) -> Self {
        Self {
            value: measure.value,
            gradient: measure.gradient,
        }
    }
}

pub(crate) struct Problem<'a, F: Real, K> {
    pub(crate) criterion: Criterion<'a, F>,
    pub(crate) space: Space,
    pub(crate) kernel: &'a K,
    pub(crate) observer: &'a Observer,
    /// The number of measurements that the observer has heard of.
    pub(crate) steps: AtomicUsize,
}

impl<F: Real, K: Kernel<F> + Clone> Problem<'_, F, K> {
    /// The kernel and λ at a point.
    pub(crate) fn settings_at(&self, point: &Array1<f64>) -> (K, f64) {
        let values = self.space.values(point);
        (with_values(self.kernel, &values), values[values.len() - 1])
    }

    pub(crate) fn loss(
        &self,
        point: &Array1<f64>,
        batch: Batch,
        order: Order,
    ) -> Result<Loss, EstimatorError> {
        let (kernel, lambda) = self.settings_at(point);
        kernel.check()?;
        self.criterion.loss(&kernel, lambda, batch, order)
    }

    /// The function on a batch. It is `None` at a point where the kernel is out of range or its matrix
    /// is not positive definite, from which a search can go back.
    pub(crate) fn measure(
        &self,
        point: &Array1<f64>,
        batch: Batch,
        order: Order,
    ) -> Result<Option<Measure>, EstimatorError> {
        self.observer.report(
            "learning the kernel",
            self.steps.fetch_add(1, Relaxed),
            None,
        )?;
        let loss = match self.loss(point, batch, order) {
            Ok(loss) => loss,
            Err(error) if is_of_the_point(&error) => return Ok(None),
            Err(error) => return Err(error),
        };

        // A batch stands for all the sites, among which the priors are shared out.
        let by_priors = self.space.precisions() * point / self.criterion.sites.count() as f64;
        let share = (batch.sites.len() as f64).recip();
        let value = share * loss.value + by_priors.dot(point) / 2.0;
        let gradient = match order {
            Order::Value => Array1::zeros(0),
            Order::Gradient => self.space.pull_back(point, &loss.gradient) * share + by_priors,
        };
        Ok(Some(Measure {
            value,
            gradient,
            variance: loss.variance,
        }))
    }

    /// The point with λ multiplied by `factor`, if λ is free.
    pub(crate) fn with_lambda_times(&self, point: &Array1<f64>, factor: f64) -> Array1<f64> {
        let mut values = self.space.values(point);
        let before = self.space.variables_for(&values);
        *values.last_mut().expect("λ is a parameter") *= factor;
        point + (self.space.variables_for(&values) - before)
    }
}

/// A copy of the kernel whose parameters have the first of these values.
pub(crate) fn with_values<F: Real, K: Kernel<F> + Clone>(kernel: &K, values: &[f64]) -> K {
    let mut changed = kernel.clone();
    set_parameters_of(&mut changed, &mut Values::new(values));
    changed
}

/// Whether other values of the parameters might not give this error.
fn is_of_the_point(error: &EstimatorError) -> bool {
    !matches!(
        error,
        EstimatorError::Linalg(LinalgError::OverBudget { .. } | LinalgError::Allocation { .. })
    )
}
