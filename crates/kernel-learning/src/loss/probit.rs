//! The leave-one-out log loss of a probit classifier.
//!
//! Each visit to a site takes one step of expectation propagation there, from the cavity that the
//! gradient needs anyway. So a step costs what a step of ridge does, and serves one class.

use mercer_kernels::{Budget, GramOperator, LinalgError, Real};
use ndarray::{Array2, Axis};

use super::batch::{Batch, Derivative, Loss, Order};
use super::ridge::Solved;
use crate::propagation::{Labels, Normal};
use crate::sites::Sites;

/// Each class has so many steps in a row, so that it meets random batches and neighbourhoods alike.
const STEPS_IN_A_ROW: usize = 2;

/// The pseudo-observations as they stand.
pub(crate) struct Propagation {
    /// A row for each site, and a column for each class.
    observed: Array2<Normal>,
    steps: usize,
}

fn labels_at<F: Real>(sites: &Sites<F>, site: usize, class: usize) -> Labels {
    Labels {
        share: sites.means[[site, class]],
        weight: sites.weights[site],
    }
}

impl Propagation {
    pub(crate) fn new<F: Real>(sites: &Sites<F>) -> Self {
        let rates = sites.weights.dot(&sites.means) / sites.weights.sum();
        let first_guess = |(site, class)| labels_at(sites, site, class).first_guess(rates[class]);
        Self {
            observed: Array2::from_shape_fn(sites.means.dim(), first_guess),
            steps: 0,
        }
    }

    /// The class whose turn it is, and its pseudo-observations on a batch.
    pub(super) fn take_turn(&mut self, batch: Batch) -> Turn {
        let class = self.steps / STEPS_IN_A_ROW % self.observed.ncols();
        self.steps += 1;
        Turn {
            class,
            observed: batch
                .sites
                .iter()
                .map(|&site| self.observed[[site, class]])
                .collect(),
        }
    }

    pub(super) fn end_turn(&mut self, batch: Batch, turn: Turn) {
        for (&site, observed) in batch.sites.iter().zip(turn.observed) {
            self.observed[[site, turn.class]] = observed;
        }
    }
}

/// One class on one batch.
pub(super) struct Turn {
    class: usize,
    observed: ndarray::Array1<Normal>,
}

impl Turn {
    /// The loss at the pseudo-observations as they stand, which it then improves.
    pub(super) fn loss<F: Real>(
        &mut self,
        sites: &Sites<F>,
        batch: Batch,
        gram: &dyn GramOperator<F>,
        order: Order,
        budget: Budget,
    ) -> Result<(Loss, Option<Derivative<F>>), LinalgError> {
        let targets = self
            .observed
            .map(|observed| observed.mean)
            .insert_axis(Axis(1));
        let shift = self.observed.map(|observed| observed.variance);
        let inverted =
            Solved::new(gram, targets, shift, sites.intercept, budget)?.inverted(order, budget)?;

        let mut value = 0.0;
        let mut slopes = inverted.no_slopes();
        for (i, &site) in batch.sites.iter().enumerate() {
            let labels = labels_at(sites, site, self.class);
            let coefficient = inverted.coefficients[[i, 0]];
            let diagonal = inverted.diagonal[i];
            let cavity = Normal::cavity(self.observed[i], coefficient, diagonal);
            let loss = labels.log_loss(cavity);

            value += loss.value;
            slopes.by_coefficients[[i, 0]] = -loss.by_mean / diagonal;
            slopes.by_diagonal[i] =
                (loss.by_mean * coefficient - loss.by_variance) / diagonal.powi(2);
            self.observed[i] = labels.updated(self.observed[i], cavity);
        }

        // One class stands for all. A label is in the problems of about two of them, and counts once.
        let factor = (sites.means.ncols() as f64 / 2.0).max(1.0);
        let loss = Loss {
            value: factor * value,
            terms: batch.sites.len() as f64,
            variance: 1.0,
            gradient: Vec::new(),
            squared_amplitude: 1.0,
        };
        let derivative = inverted
            .weights_for(&slopes, budget)?
            .map(|weights| Derivative {
                weights,
                factor,
                by_lambda: 0.0,
            });
        Ok((loss, derivative))
    }
}
