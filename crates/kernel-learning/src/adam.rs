//! Descent on batches, whose cost does not grow with the number of rows.
//!
//! Source: Kingma and Ba (2015), *Adam: A Method for Stochastic Optimization*.

use mercer_estimator::EstimatorError;
use mercer_kernels::{Kernel, Real};
use ndarray::Array1;

use crate::batches::Batches;
use crate::loss::batch::{Batch, Order};
use crate::problem::Problem;

/// The share of the mean gradient that each step keeps.
const MOMENTUM: f64 = 0.8;
/// The share of the mean squared gradient that each step keeps.
const SQUARE_MOMENTUM: f64 = 0.98;
/// A gradient for each site that is well below this moves nothing.
const NEGLIGIBLE_GRADIENT: f64 = 1e-9;

/// The length and the pace of a descent.
pub(crate) struct Schedule {
    pub(crate) steps: usize,
    pub(crate) batch_rows: usize,
    pub(crate) rate: f64,
}

impl Schedule {
    /// The rate falls to 0 over the second half, which averages the noise of the batches out.
    fn rate_at(&self, step: usize) -> f64 {
        let share_left = (self.steps - step) as f64 / self.steps as f64;
        self.rate * (2.0 * share_left).min(1.0)
    }

    /// Once the first third has shown what is near, every second batch is a neighbourhood.
    fn is_local(&self, step: usize) -> bool {
        step >= self.steps / 3 && step % 2 == 1
    }
}

/// The last point of the descent at which the function was defined.
pub(crate) fn descend<F: Real, K: Kernel<F> + Clone>(
    problem: &Problem<F, K>,
    batches: &mut Batches<F>,
    schedule: &Schedule,
    mut point: Array1<f64>,
) -> Result<Array1<f64>, EstimatorError> {
    let mut last_defined = point.clone();
    let mut mean = Array1::zeros(point.len());
    let mut mean_square = Array1::zeros(point.len());
    let mut updates = 0;
    let mut earlier_variance = None;
    for step in 0..schedule.steps {
        let sites = if schedule.is_local(step) {
            let (kernel, _) = problem.settings_at(&point);
            batches.neighborhood(schedule.batch_rows, &kernel)
        } else {
            batches.random(schedule.batch_rows)
        };
        let batch = Batch {
            sites: &sites,
            earlier_variance,
        };
        let Some(measure) = problem.measure(&point, batch, Order::Gradient)? else {
            // Go back, to a matrix that is further from singular, and forget the way that led here.
            last_defined = problem.with_lambda_times(&last_defined, 2.0);
            point.assign(&last_defined);
            mean.fill(0.0);
            continue;
        };
        last_defined.assign(&point);

        earlier_variance = Some(measure.variance);
        updates += 1;
        mean = MOMENTUM * mean + (1.0 - MOMENTUM) * &measure.gradient;
        mean_square =
            SQUARE_MOMENTUM * mean_square + (1.0 - SQUARE_MOMENTUM) * measure.gradient.pow2();
        let size =
            (&mean_square / (1.0 - SQUARE_MOMENTUM.powi(updates))).sqrt() + NEGLIGIBLE_GRADIENT;
        let direction = &mean / (1.0 - MOMENTUM.powi(updates)) / size;
        point.scaled_add(-schedule.rate_at(step), &direction);
        problem.space.project(&mut point);
    }
    Ok(last_defined)
}
