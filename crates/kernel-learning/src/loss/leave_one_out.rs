//! The squared leave-one-out error of a ridge.

use mercer_kernels::{Budget, LinalgError, Real};

use super::batch::{Batch, Derivative, Loss, SumOfSquares};
use super::ridge::{Inverted, Slopes};
use crate::sites::Sites;

/// The likelihood of normal errors of the size that leaving each observation out gives.
pub(super) fn loss<F: Real>(
    sites: &Sites<F>,
    batch: Batch,
    inverted: &Inverted<F>,
    squared_amplitude: f64,
    budget: Budget,
) -> Result<(Loss, Option<Derivative<F>>), LinalgError> {
    let (squares, slopes) = squared_errors(sites, batch, inverted);
    let loss = Loss::of_errors(&squares, batch, squared_amplitude);

    // λ multiplies α and d wherever they appear in an error.
    let by_lambda = (&slopes.by_coefficients * &inverted.coefficients).sum()
        + slopes.by_diagonal.dot(&inverted.diagonal);
    let factor = 0.5 / loss.variance;
    let derivative = inverted
        .weights_for(&slopes, budget)?
        .map(|weights| Derivative {
            weights,
            factor,
            by_lambda: factor * by_lambda,
        });
    Ok((loss, derivative))
}

/// An observation's error when left out is its residual over 1 less its leverage, and its leverage is
/// its share of that of its site.
fn squared_errors<F: Real>(
    sites: &Sites<F>,
    batch: Batch,
    inverted: &Inverted<F>,
) -> (SumOfSquares, Slopes) {
    let mut squares = SumOfSquares {
        sum: 0.0,
        terms: 0.0,
    };
    let mut slopes = inverted.no_slopes();
    for (i, &site) in batch.sites.iter().enumerate() {
        let shift = inverted.shift[i];
        for observation in sites.observations(site) {
            let share = observation.weight / sites.weights[site];
            let complement = 1.0 - share + share * shift * inverted.diagonal[i];
            let weight = observation.weight / sites.mean_weight;
            for (target, deviation) in observation.deviations.indexed_iter() {
                let error = (deviation + shift * inverted.coefficients[[i, target]]) / complement;
                squares.sum += weight * error * error;
                squares.terms += 1.0;

                let slope = 2.0 * weight * error * shift / complement;
                slopes.by_coefficients[[i, target]] += slope;
                slopes.by_diagonal[i] -= slope * error * share;
            }
        }
    }
    (squares, slopes)
}
