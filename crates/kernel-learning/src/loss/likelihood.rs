//! The marginal likelihood of a Gaussian process.

use std::f64::consts::TAU;

use mercer_estimator::Intercept;
use mercer_kernels::{Budget, LinalgError, Real, points};
use ndarray::{Axis, concatenate};

use super::batch::{Batch, Derivative, Loss, Order, SumOfSquares};
use super::ridge::{Solved, subtract_product};
use crate::sites::Sites;

/// What the likelihood depends on, besides the determinant of M.
pub(super) struct Fit {
    /// The quadratic form of the targets, with the number of terms that it sums.
    pub(super) form: SumOfSquares,
    /// The number of targets that count.
    targets: f64,
    /// The number of observations less the number of sites.
    repeats: f64,
    /// The part of the form that comes from the scatter within the sites.
    scatter: f64,
    /// What the observations within the sites add to the log determinant.
    log_determinant: f64,
}

impl Fit {
    pub(super) fn of<F: Real>(
        sites: &Sites<F>,
        batch: Batch,
        lambda: f64,
        solved: &Solved<F>,
    ) -> Self {
        let mut repeats = 0.0;
        let mut scatter = 0.0;
        let mut log_determinant = 0.0;
        for &site in batch.sites.iter().filter(|&&site| sites.is_repeated(site)) {
            for observation in sites.observations(site) {
                repeats += 1.0;
                scatter += observation.weight / lambda
                    * observation.deviations.dot(&observation.deviations);
                log_determinant += (lambda / observation.weight).ln();
            }
            // The site's mean is already counted in M.
            repeats -= 1.0;
            log_determinant -= (lambda / sites.weights[site]).ln();
        }

        let targets = points::select(sites.means.view(), batch.sites);
        let varied_targets = sites.varied_targets.max(1) as f64;
        let free_sites = batch.sites.len() - usize::from(sites.intercept == Intercept::Free);
        let form = SumOfSquares {
            terms: (free_sites as f64 + repeats) * varied_targets,
            sum: (targets * &solved.coefficients).sum() + scatter,
        };
        Self {
            form,
            targets: varied_targets,
            repeats,
            scatter,
            log_determinant,
        }
    }
}

/// For t targets of amplitude a, W = (t A - ααᵀ/a²) / 2: Rasmussen and Williams (2006), equation 5.9.
pub(super) fn loss<F: Real>(
    solved: Solved<F>,
    fit: &Fit,
    squared_amplitude: f64,
    order: Order,
    budget: Budget,
) -> Result<(Loss, Option<Derivative<F>>), LinalgError> {
    let targets = fit.targets;
    let log_determinant =
        solved.factor.log_determinant() + solved.intercept_precision.ln() + fit.log_determinant;
    let twice_value = targets * log_determinant
        + fit.form.terms * (TAU * squared_amplitude).ln()
        + fit.form.sum / squared_amplitude;
    let loss = Loss {
        value: twice_value / 2.0,
        terms: fit.form.terms,
        variance: squared_amplitude,
        gradient: Vec::new(),
        squared_amplitude,
    };
    if order == Order::Value {
        return Ok((loss, None));
    }

    let fit_part = solved.coefficients / (targets * squared_amplitude).sqrt();
    let removed = concatenate![Axis(1), solved.intercept_part, fit_part];
    let mut weights = solved.factor.inverse(budget)?;
    subtract_product(&mut weights, &removed, &removed);
    let derivative = Derivative {
        weights,
        factor: targets / 2.0,
        by_lambda: (targets * fit.repeats - fit.scatter / squared_amplitude) / 2.0,
    };
    Ok((loss, Some(derivative)))
}
