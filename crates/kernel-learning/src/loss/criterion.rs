//! The loss that an objective asks for, with its gradient by the kernel's parameters.

use std::sync::Mutex;

use mercer_estimator::EstimatorError;
use mercer_kernels::parametric::{Wanted, contraction_of};
use mercer_kernels::{Budget, GramOperator, Kernel, LinalgError, Real, RecomputedGram, points};
use ndarray::Axis;

use super::batch::{Batch, Derivative, Loss, Order};
use super::likelihood::{self, Fit};
use super::probit::Propagation;
use super::ridge::Solved;
use super::{leave_group_out, leave_one_out};
use crate::objective::Objective;
use crate::params::KernelLearningValidParams;
use crate::sites::Sites;

/// What the losses depend on, besides the kernel, λ and the batch.
pub(crate) struct Criterion<'a, F: Real> {
    pub(crate) sites: Sites<'a, F>,
    objective: Objective,
    /// The state of the probit objective, if that is the one.
    propagation: Option<Mutex<Propagation>>,
    has_fixed_amplitude: bool,
    budget: Budget,
}

impl<'a, F: Real> Criterion<'a, F> {
    pub(crate) fn new<K>(sites: Sites<'a, F>, params: &KernelLearningValidParams<F, K>) -> Self {
        let is_probit = params.objective() == Objective::Probit;
        Self {
            propagation: is_probit.then(|| Mutex::new(Propagation::new(&sites))),
            sites,
            objective: params.objective(),
            has_fixed_amplitude: params.amplitude().is_some(),
            budget: params.memory(),
        }
    }

    /// The loss on a batch. A matrix that is not positive definite is an error.
    pub(crate) fn loss<K: Kernel<F>>(
        &self,
        kernel: &K,
        lambda: f64,
        batch: Batch,
        order: Order,
    ) -> Result<Loss, EstimatorError> {
        let points = points::select(self.sites.points(), batch.sites);
        let gram = RecomputedGram::new(kernel, points.view());
        let outcome = match &self.propagation {
            Some(propagation) => self.of_classifier(propagation, &gram, batch, order),
            None => self.of_ridge(&gram, lambda, batch, order),
        };
        let (mut loss, derivative) = outcome.map_err(|error| {
            let at_site = EstimatorError::from(error).map_row(|row| batch.sites[row]);
            self.sites.rows.blame(at_site)
        })?;

        if let Some(Derivative {
            weights,
            factor,
            by_lambda,
        }) = derivative
        {
            let contraction =
                contraction_of(kernel, points.view(), weights.view(), Wanted::Parameters);
            loss.gradient = contraction
                .parameters
                .iter()
                .map(|slope| factor * slope)
                .collect();
            let through_matrix = match self.objective {
                Objective::Probit => 0.0,
                _ => weights
                    .diag()
                    .mapv(F::widen)
                    .dot(&self.shift(lambda, batch)),
            };
            loss.gradient.push(by_lambda + factor * through_matrix);
        }
        if !loss.value.is_finite() || !loss.gradient.iter().all(|slope| slope.is_finite()) {
            return Err(EstimatorError::Overflow);
        }
        Ok(loss)
    }

    /// The diagonal λ/w.
    fn shift(&self, lambda: f64, batch: Batch) -> ndarray::Array1<f64> {
        lambda / self.sites.weights.select(Axis(0), batch.sites)
    }

    fn of_ridge(
        &self,
        gram: &dyn GramOperator<F>,
        lambda: f64,
        batch: Batch,
        order: Order,
    ) -> Result<(Loss, Option<Derivative<F>>), LinalgError> {
        let targets = points::select(self.sites.means.view(), batch.sites);
        let solved = Solved::new(
            gram,
            targets,
            self.shift(lambda, batch),
            self.sites.intercept,
            self.budget,
        )?;
        let fit = Fit::of(&self.sites, batch, lambda, &solved);
        let unless_fixed = |squared_amplitude| {
            if self.has_fixed_amplitude {
                1.0
            } else {
                squared_amplitude
            }
        };

        if self.objective == Objective::MarginalLikelihood {
            let squared_amplitude = unless_fixed(batch.pooled_variance(&fit.form));
            return likelihood::loss(solved, &fit, squared_amplitude, order, self.budget);
        }
        if let Some(groups) = &self.sites.groups {
            let inverted = solved.inverted(Order::Gradient, self.budget)?;
            let squared_amplitude = unless_fixed(fit.form.mean());
            return leave_group_out::loss(
                &self.sites,
                groups,
                batch,
                &inverted,
                squared_amplitude,
                order,
                self.budget,
            );
        }
        let inverted = solved.inverted(order, self.budget)?;
        leave_one_out::loss(
            &self.sites,
            batch,
            &inverted,
            unless_fixed(fit.form.mean()),
            self.budget,
        )
    }

    fn of_classifier(
        &self,
        propagation: &Mutex<Propagation>,
        gram: &dyn GramOperator<F>,
        batch: Batch,
        order: Order,
    ) -> Result<(Loss, Option<Derivative<F>>), LinalgError> {
        // The lock is not held over the parallel work, during which this thread may take on other tasks.
        let lock = || propagation.lock().expect("no holder of the lock panics");
        let mut turn = lock().take_turn(batch);
        let outcome = turn.loss(&self.sites, batch, gram, order, self.budget)?;
        lock().end_turn(batch, turn);
        Ok(outcome)
    }
}
