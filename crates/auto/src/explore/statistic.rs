//! The usual statistics of one or two columns.

use std::ops::RangeInclusive;
use std::str::FromStr;

use mercer_core::CoreError;
use ndarray::{Array1, ArrayView1, Zip};
use serde::{Deserialize, Serialize};

/// A statistic of a column A, or of two columns A and B.
///
/// It parses from its name in lower case, from `median`, or from `quantile:P`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum ColumnStatistic {
    /// The mean of A.
    #[default]
    Mean,
    /// The quantile of A at this probability, interpolated between its values.
    Quantile(f64),
    /// The standard deviation of A, with n - 1.
    Std,
    /// The variance of A, with n - 1.
    Variance,
    /// Pearson's correlation of A and B.
    Correlation,
    /// The least-squares slope of B on A.
    Slope,
    /// The mean of A less the mean of B.
    Difference,
    /// The mean of A over the mean of B.
    Ratio,
}

impl FromStr for ColumnStatistic {
    type Err = CoreError;

    fn from_str(text: &str) -> Result<Self, CoreError> {
        if let Some(probability) = text.strip_prefix("quantile:") {
            let quantile = Self::Quantile(probability.parse().unwrap_or(f64::NAN));
            quantile.check()?;
            return Ok(quantile);
        }
        Ok(match text {
            "mean" => Self::Mean,
            "median" => Self::Quantile(0.5),
            "std" => Self::Std,
            "variance" => Self::Variance,
            "correlation" => Self::Correlation,
            "slope" => Self::Slope,
            "difference" => Self::Difference,
            "ratio" => Self::Ratio,
            _ => {
                return Err(CoreError::Unsuited(
                    "expected mean, median, quantile:P, std, variance, correlation, slope, difference or ratio",
                ));
            }
        })
    }
}

impl ColumnStatistic {
    /// The number of columns that it takes.
    pub fn columns(self) -> usize {
        match self {
            Self::Mean | Self::Quantile(_) | Self::Std | Self::Variance => 1,
            Self::Correlation | Self::Slope | Self::Difference | Self::Ratio => 2,
        }
    }

    pub(super) fn check(self) -> Result<(), CoreError> {
        match self {
            Self::Quantile(p) => CoreError::require(
                p > 0.0 && p < 1.0,
                "the quantile's probability",
                p,
                "strictly between 0 and 1",
            ),
            _ => Ok(()),
        }
    }

    /// Whether it compares the means of two arms, which need not be paired.
    pub(super) fn compares_arms(self) -> bool {
        matches!(self, Self::Difference | Self::Ratio)
    }

    /// The values that it can take.
    pub(super) fn range(self) -> RangeInclusive<f64> {
        match self {
            Self::Std | Self::Variance => 0.0..=f64::INFINITY,
            Self::Correlation => -1.0..=1.0,
            _ => f64::NEG_INFINITY..=f64::INFINITY,
        }
    }

    /// Its value on some rows, and NaN where it is undefined.
    pub(super) fn of(self, rows: Observations) -> f64 {
        let (a, b) = match rows {
            Observations::Paired { a, b } => (a, b),
            Observations::Unpaired { values, arms } => {
                let [a, b] = Arm::both(values, arms);
                return if self == Self::Ratio {
                    a.mean / b.mean
                } else {
                    a.mean - b.mean
                };
            }
        };
        match self {
            Self::Mean => mean(a),
            Self::Quantile(p) => quantile(a, p),
            Self::Std => Deviations::of(a).length / (a.len() as f64 - 1.0).sqrt(),
            Self::Variance => Self::Std.of(rows).powi(2),
            Self::Correlation => Deviations::of(a)
                .direction
                .dot(&Deviations::of(b).direction)
                .clamp(-1.0, 1.0),
            Self::Slope => {
                let deviations = Deviations::of(a);
                deviations.direction.dot(&(&b - b[0])) / deviations.length
            }
            Self::Difference => mean((&a - &b).view()),
            Self::Ratio => mean(a) / mean(b),
        }
    }

    /// What each row adds to the error of the statistic, whose `value` on these rows is given. For a quantile
    /// that is known only up to a factor, which is the density there.
    ///
    /// Source: Davison and Hinkley (1997), "Bootstrap Methods and their Application", section 2.7.
    pub(super) fn influences(self, rows: Observations, value: f64) -> Array1<f64> {
        let (a, b) = match rows {
            Observations::Paired { a, b } => (a, b),
            Observations::Unpaired { values, arms } => {
                let [a, b] = Arm::both(values, arms);
                let (by_a, by_b) = if self == Self::Ratio {
                    (b.mean.recip(), -value / b.mean)
                } else {
                    (1.0, -1.0)
                };
                return Zip::from(values).and(arms).map_collect(|&own, &arm| {
                    if arm == 0.0 {
                        by_a * a.influence(own)
                    } else {
                        by_b * b.influence(own)
                    }
                });
            }
        };
        let rows = a.len() as f64;
        match self {
            Self::Mean => a.mapv(|own| (own - value) / rows),
            Self::Quantile(p) => a.mapv(|own| (p - f64::from(own <= value)) / rows),
            Self::Std | Self::Variance if value == 0.0 => Array1::zeros(a.len()),
            Self::Std => (Deviations::of(a).direction.pow2() - rows.recip()) * (value / 2.0),
            Self::Variance => (Deviations::of(a).direction.pow2() - rows.recip()) * value,
            Self::Correlation => {
                let u = Deviations::of(a).direction;
                let v = Deviations::of(b).direction;
                &u * &v - (u.pow2() + v.pow2()) * (value / 2.0)
            }
            Self::Slope => {
                let Deviations { direction, length } = Deviations::of(a);
                let residuals = (&b - mean(b)) / length - &direction * value;
                direction * residuals
            }
            Self::Difference => (&a - &b - value) / rows,
            Self::Ratio => (&a - &b * value) / (mean(b) * rows),
        }
    }
}

/// The rows that a statistic is computed on.
#[derive(Clone, Copy)]
pub(super) enum Observations<'a> {
    /// Each row has both columns. For a statistic of one, `b` is `a` again.
    Paired {
        a: ArrayView1<'a, f64>,
        b: ArrayView1<'a, f64>,
    },
    /// Each row has one value, of A where its arm is 0 and of B where that is 1.
    Unpaired {
        values: ArrayView1<'a, f64>,
        arms: ArrayView1<'a, f64>,
    },
}

/// One of two unpaired samples.
struct Arm {
    mean: f64,
    rows: f64,
}

impl Arm {
    /// An arm with no rows has a mean of NaN.
    fn both(values: ArrayView1<f64>, arms: ArrayView1<f64>) -> [Self; 2] {
        let origin = values[0];
        [0.0, 1.0].map(|wanted| {
            let mut sum = 0.0;
            let mut rows = 0.0;
            for (value, _) in values.iter().zip(arms).filter(|&(_, &arm)| arm == wanted) {
                sum += value - origin;
                rows += 1.0;
            }
            Self {
                mean: origin + sum / rows,
                rows,
            }
        })
    }

    fn influence(&self, value: f64) -> f64 {
        (value - self.mean) / self.rows
    }
}

/// Measured from the first value, so that equal values have exactly that mean.
fn mean(values: ArrayView1<f64>) -> f64 {
    values[0] + (&values - values[0]).sum() / values.len() as f64
}

fn quantile(values: ArrayView1<f64>, p: f64) -> f64 {
    let position = p * (values.len() - 1) as f64;
    let mut values = values.to_vec();
    let (_, &mut low, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    let high = above.iter().copied().reduce(f64::min).unwrap_or(low);
    low + position.fract() * (high - low)
}

/// The vector of deviations from the mean, as a unit direction and a length.
struct Deviations {
    direction: Array1<f64>,
    length: f64,
}

impl Deviations {
    fn of(values: ArrayView1<f64>) -> Self {
        let deviations = &values - mean(values);
        // Scaled first, so that no square overflows or vanishes.
        let largest = deviations.fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        let scaled = deviations / largest;
        let scaled_length = scaled.dot(&scaled).sqrt();
        Self {
            direction: scaled / scaled_length,
            length: scaled_length * largest,
        }
    }
}
