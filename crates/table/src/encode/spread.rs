//! Means and deviations that can be merged, and that neither overflow nor vanish.

use ndarray::aview1;
use serde::{Deserialize, Serialize};

/// The weighted mean and population deviation of some values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    /// The total weight of the values.
    pub weight: f64,
    /// Their mean.
    pub mean: f64,
    /// The root of their mean squared distance from the mean.
    pub deviation: f64,
}

impl Spread {
    /// The spread of values that all have the weight 1.
    pub fn of(values: &[f64]) -> Self {
        Self::weighted(values, &vec![1.0; values.len()])
    }

    /// The spread of values with a positive weight each.
    pub fn weighted(values: &[f64], weights: &[f64]) -> Self {
        let Some(&first) = values.first() else {
            return Self::default();
        };
        let weights = aview1(weights);
        let weight = weights.sum();
        // Measured from the first value, so that equal values have exactly that mean, and in a power
        // of two near their range, so that no square overflows.
        let mut gaps = aview1(values).mapv(|value| value - first);
        // The bits of floats without a sign are in their order, and integers are compared many at once.
        let reach = f64::from_bits(gaps.fold(0, |most, gap| gap.abs().to_bits().max(most)));
        let unit = if reach.is_normal() {
            reach.log2().floor().exp2()
        } else {
            1.0
        };
        gaps *= unit.recip();

        let shift = gaps.dot(&weights) / weight;
        gaps.mapv_inplace(|gap| (gap - shift).powi(2));
        let squares = gaps.dot(&weights);
        Self {
            weight,
            mean: first + shift * unit,
            deviation: (squares / weight).sqrt() * unit,
        }
    }

    /// The spread of one value with this weight.
    pub(crate) fn at(value: f64, weight: f64) -> Self {
        Self {
            weight,
            mean: value,
            deviation: 0.0,
        }
    }

    /// The root of the values' mean square.
    pub fn root_mean_square(self) -> f64 {
        self.mean.hypot(self.deviation)
    }

    /// The spread of these values and the other's together, by the formula of Chan, Golub and
    /// LeVeque (1979), "Updating formulae and a pairwise algorithm for computing sample variances".
    pub(crate) fn with(self, other: Self) -> Self {
        if other.weight == 0.0 {
            return self;
        }
        if self.weight == 0.0 {
            return other;
        }
        let weight = self.weight + other.weight;
        let own_share = self.weight / weight;
        let other_share = other.weight / weight;
        let gap = other.mean - self.mean;
        let within =
            (self.deviation * own_share.sqrt()).hypot(other.deviation * other_share.sqrt());
        let between = gap * (own_share * other_share).sqrt();
        Self {
            weight,
            mean: self.mean + gap * other_share,
            deviation: within.hypot(between),
        }
    }
}

/// The distinct values of a column, rising, each with its total weight.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Histogram(Vec<(f64, f64)>);

impl Histogram {
    /// From pairs of a value and a weight, in any order.
    pub(crate) fn new(mut pairs: Vec<(f64, f64)>) -> Self {
        // This sort is the faster on the sorted runs that a merge gives it.
        pairs.sort_by(|(first, _), (second, _)| first.total_cmp(second));
        pairs.dedup_by(|(value, weight), (kept_value, kept_weight)| {
            let is_same = value == kept_value;
            if is_same {
                *kept_weight += *weight;
            }
            is_same
        });
        pairs.shrink_to_fit();
        Self(pairs)
    }

    pub(crate) fn merge(&mut self, other: Self) {
        *self = Self::new([std::mem::take(&mut self.0), other.0].concat());
    }

    pub(crate) fn into_values_and_weights(self) -> (Vec<f64>, Vec<f64>) {
        self.0.into_iter().unzip()
    }

    /// The weighted median. Where half the weight ends exactly on a value, it is midway to the next.
    pub(crate) fn median(&self) -> Option<f64> {
        let half = self.0.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
        let mut passed = 0.0;
        for (index, &(value, weight)) in self.0.iter().enumerate() {
            passed += weight;
            match self.0.get(index + 1) {
                Some(&(next, _)) if (passed - half).abs() <= 1e-12 * half => {
                    return Some(value.midpoint(next));
                }
                _ if passed >= half => return Some(value),
                _ => {}
            }
        }
        None
    }

    /// The distance from the least value to the greatest.
    pub(crate) fn span(&self) -> f64 {
        match (self.0.first(), self.0.last()) {
            (Some((least, _)), Some((greatest, _))) => greatest - least,
            _ => 0.0,
        }
    }

    /// The median distance between neighbouring values, if there are two.
    pub(crate) fn median_step(&self) -> Option<f64> {
        let steps = self.0.windows(2).map(|pair| (pair[1].0 - pair[0].0, 1.0));
        Self::new(steps.collect()).median()
    }
}
