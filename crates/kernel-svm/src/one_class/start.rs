//! The one-class problem as a change from a start that meets its constraints.
//!
//! It minimises ½|f|² over f = Σ βₜ k(·, xₜ), where 0 ≤ βₜ ≤ wₜ and Σβ = ν Σw. The changes from a start then sum
//! to 0, which makes it a [`Dual`] like any other.

use mercer_estimator::FunctionSpace;
use mercer_kernels::{Real, points};
use ndarray::{Array1, Array2, Axis};

use crate::dual::{Dual, Variable};

/// The density of the sites is estimated from so many.
const DENSITY_SITES: usize = 256;

/// βs that meet the constraints, with their function.
pub(super) struct Start {
    pub(super) betas: Array1<f64>,
    /// The coefficients of the function in its space, as one column.
    pub(super) coefficients: Array2<f64>,
    /// The function at each site.
    pub(super) values: Array1<f64>,
}

impl Start {
    /// Gives the sites of least density their whole weight, since those are the likeliest to end with it.
    pub(super) fn new<F: Real>(space: &FunctionSpace<F>, weights: &Array1<f64>, nu: f64) -> Self {
        let mut sampled = Array1::zeros(weights.len());
        for site in points::sample(weights.len(), DENSITY_SITES, 0) {
            sampled[site] = weights[site];
        }
        let density = Self::at(space, sampled).values;
        let mut order: Vec<_> = (0..weights.len()).collect();
        order.sort_by(|&a, &b| density[a].total_cmp(&density[b]));

        let mut betas = Array1::zeros(weights.len());
        let mut left = nu * weights.sum();
        for site in order {
            betas[site] = weights[site].min(left);
            left -= betas[site];
        }
        Self::at(space, betas)
    }

    fn at<F: Real>(space: &FunctionSpace<F>, betas: Array1<f64>) -> Self {
        let sites: Vec<_> = (0..betas.len()).filter(|&site| betas[site] > 0.0).collect();
        let mut coefficients = Array2::zeros((space.dimension(), 1));
        let mut image = coefficients.clone();
        space.add_at(
            &sites,
            &betas.select(Axis(0), &sites).insert_axis(Axis(1)),
            &mut coefficients,
            &mut image,
        );
        Self {
            betas,
            coefficients,
            values: space.values(&image).remove_axis(Axis(1)),
        }
    }

    /// The problem of the changes, divided by `unit`. There is a case for each site.
    pub(super) fn dual(&self, weights: &Array1<f64>, unit: f64, tolerance: f64) -> Dual {
        // The intercept takes up any constant, and small targets keep their digits.
        let centre = self.centre();
        let mut variables = Vec::with_capacity(weights.len() + 1);
        for (site, (&beta, weight)) in self.betas.iter().zip(weights).enumerate() {
            let target = (centre - self.values[site]) / unit;
            for room in [weight - beta, -beta] {
                if room != 0.0 {
                    variables.push(Variable::new(site, target, room / unit));
                }
            }
        }
        Dual {
            variables,
            segments: vec![0],
            has_intercept: true,
            tolerance: tolerance / unit,
        }
    }

    /// The mean of the function under its own βs.
    pub(super) fn centre(&self) -> f64 {
        self.values.dot(&self.betas) / self.betas.sum()
    }
}
