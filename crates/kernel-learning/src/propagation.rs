//! Expectation propagation for a probit classifier, one site at a time.
//!
//! It replaces the labels at each site by a normal *pseudo-observation* of the latent function there,
//! so that the classifier is a weighted ridge. A site's *cavity* is what all the other sites say of it.
//!
//! Source: Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*, section 3.6.

use std::f64::consts::{SQRT_2, TAU};

use statrs::function::erf::{erfc, erfc_inv};

/// A label has at least this share of the curvature that it can have. A row that is surely right
/// would otherwise have an infinite variance.
const LEAST_CURVATURE: f64 = 1e-3;
/// The variance of the latent function that the first pseudo-observations assume.
const FIRST_VARIANCE: f64 = 0.7;
/// The share of the way to its new value that a pseudo-observation goes, since all move at once.
const DAMPING: f64 = 0.75;
/// The passes that settle a site of many observations, each of which is in the others' cavity.
const PASSES_WITHIN_SITE: usize = 5;

/// A normal distribution.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Normal {
    /// Its mean.
    pub mean: f64,
    /// Its variance.
    pub variance: f64,
}

impl Normal {
    /// The cavity of a site, from its pseudo-observation, its coefficient α and its entry d of the
    /// diagonal of the inverse.
    pub fn cavity(observed: Self, coefficient: f64, diagonal: f64) -> Self {
        Self {
            mean: observed.mean - coefficient / diagonal,
            variance: (diagonal.recip() - observed.variance).max(f64::EPSILON * observed.variance),
        }
    }

    /// The distribution whose density is proportional to the product of these two.
    pub fn times(self, other: Self) -> Self {
        let share = self.variance / (self.variance + other.variance);
        Self {
            mean: self.mean + share * (other.mean - self.mean),
            variance: share * other.variance,
        }
    }

    /// The distribution whose density is proportional to this power of this one.
    fn to_power(self, power: f64) -> Self {
        Self {
            variance: self.variance / power,
            ..self
        }
    }
}

/// The labels at one site.
#[derive(Debug, Clone, Copy)]
pub struct Labels {
    /// The share of them that are of the class.
    pub share: f64,
    /// Their total weight.
    pub weight: f64,
}

impl Labels {
    /// The first pseudo-observation, where the class has this `rate` among all the rows.
    pub fn first_guess(self, rate: f64) -> Normal {
        let probit = -SQRT_2 * erfc_inv(2.0 * rate.clamp(1e-4, 1.0 - 1e-4));
        self.observed_under(Normal {
            mean: probit * (1.0 + FIRST_VARIANCE).sqrt(),
            variance: FIRST_VARIANCE,
        })
    }

    /// The pseudo-observation that agrees with the labels under this cavity.
    pub fn observed_under(self, cavity: Normal) -> Normal {
        let mut observed = self.one_observation(cavity).to_power(self.weight);
        if self.weight > 1.0 {
            // Li, Hernández-Lobato and Turner (2015), "Stochastic expectation propagation".
            for _ in 0..PASSES_WITHIN_SITE {
                let others = observed.to_power(1.0 - self.weight.recip());
                observed = self
                    .one_observation(cavity.times(others))
                    .to_power(self.weight);
            }
        }
        observed
    }

    /// The pseudo-observation after one damped step from `before`.
    pub fn updated(self, before: Normal, cavity: Normal) -> Normal {
        before
            .to_power(1.0 - DAMPING)
            .times(self.observed_under(cavity).to_power(DAMPING))
    }

    /// The log loss of the labels if the latent function is so distributed.
    pub(crate) fn log_loss(self, latent: Normal) -> LogLoss {
        let spread = (1.0 + latent.variance).sqrt();
        let z = latent.mean / spread;
        let by_z =
            self.weight * ((1.0 - self.share) * mills_ratio(-z) - self.share * mills_ratio(z));
        LogLoss {
            value: -self.weight * (self.share * cdf(z).ln() + (1.0 - self.share) * cdf(-z).ln()),
            by_mean: by_z / spread,
            by_variance: -by_z * z / (2.0 * spread * spread),
        }
    }

    /// Matches the moments for one label of each kind, by equation 3.58, and mixes the two.
    fn one_observation(self, cavity: Normal) -> Normal {
        let spread = (1.0 + cavity.variance).sqrt();
        let mut precision = 0.0;
        let mut weighted_mean = 0.0;
        for (sign, share) in [(1.0, self.share), (-1.0, 1.0 - self.share)] {
            if share > 0.0 {
                let z = sign * cavity.mean / spread;
                let ratio = mills_ratio(z);
                let curvature = (ratio * (z + ratio)).clamp(LEAST_CURVATURE, 1.0);
                let own_precision = share * curvature / (1.0 + (1.0 - curvature) * cavity.variance);
                precision += own_precision;
                weighted_mean += own_precision * (cavity.mean + sign * spread * ratio / curvature);
            }
        }
        Normal {
            mean: weighted_mean / precision,
            variance: precision.recip(),
        }
    }
}

/// A log loss, with its derivatives by the mean and the variance of the latent function.
pub(crate) struct LogLoss {
    pub(crate) value: f64,
    pub(crate) by_mean: f64,
    pub(crate) by_variance: f64,
}

/// Below this z, the normal density and distribution function are near underflow.
const FAR_TAIL: f64 = -30.0;

fn cdf(z: f64) -> f64 {
    erfc(-z.max(FAR_TAIL) / SQRT_2) / 2.0
}

/// The inverse Mills ratio, φ(z) / Φ(z).
fn mills_ratio(z: f64) -> f64 {
    if z < FAR_TAIL {
        return -z - z.recip();
    }
    (-z * z / 2.0).exp() / TAU.sqrt() / cdf(z)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pseudo_observation_gives_the_moments_that_quadrature_does() {
        let cavity = Normal {
            mean: -0.8,
            variance: 2.5,
        };
        let grid = (-4000..=4000).map(|step| f64::from(step) / 200.0);
        let density =
            |x: f64| (-(x - cavity.mean).powi(2) / (2.0 * cavity.variance)).exp() * cdf(x);
        let moment = |power: i32| {
            grid.clone()
                .map(|x| x.powi(power) * density(x))
                .sum::<f64>()
        };
        let mean = moment(1) / moment(0);

        let posterior = cavity.times(
            Labels {
                share: 1.0,
                weight: 1.0,
            }
            .observed_under(cavity),
        );
        assert!((posterior.mean - mean).abs() < 1e-8);
        assert!((posterior.variance - (moment(2) / moment(0) - mean * mean)).abs() < 1e-8);
    }

    #[test]
    fn many_labels_at_one_site_give_their_rate() {
        let cavity = Normal {
            mean: 1.0,
            variance: 9.0,
        };
        let posterior = cavity.times(
            Labels {
                share: 0.1,
                weight: 5000.0,
            }
            .observed_under(cavity),
        );
        assert!((cdf(posterior.mean) - 0.1).abs() < 1e-3);
    }

    #[test]
    fn the_log_loss_has_its_derivatives() {
        let labels = Labels {
            share: 0.3,
            weight: 2.0,
        };
        let at = |mean, variance| labels.log_loss(Normal { mean, variance });
        assert!(
            (at(0.7, 2.0).by_mean - (at(0.701, 2.0).value - at(0.699, 2.0).value) / 0.002).abs()
                < 1e-6
        );
        assert!(
            (at(0.7, 2.0).by_variance - (at(0.7, 2.001).value - at(0.7, 1.999).value) / 0.002)
                .abs()
                < 1e-6
        );
    }
}
