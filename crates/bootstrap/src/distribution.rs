use linfa::Float;

use crate::InputError;

/// A statistic and the range that its true value is likely to lie in.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Interval<F> {
    /// The statistic on the original data.
    pub estimate: F,
    /// The lower end.
    pub lower: F,
    /// The upper end.
    pub upper: F,
}

/// The values of a statistic over the replicates.
#[derive(Debug, Clone, PartialEq)]
pub struct Distribution<F> {
    estimate: F,
    sorted: Vec<F>,
}

impl<F: Float> Distribution<F> {
    /// From the original's value followed by the replicates'.
    pub(crate) fn new(mut values: Vec<F>) -> Result<Self, InputError> {
        let count = values.iter().filter(|value| !value.is_finite()).count();
        if count > 0 {
            return Err(InputError::UndefinedStatistic { count, total: values.len() });
        }
        if values.len() < 2 {
            return Err(InputError::Damaged("it has no replicates".into()));
        }
        let estimate = values.remove(0);
        values.sort_unstable_by(finite_order);
        Ok(Self { estimate, sorted: values })
    }

    /// The statistic on the original data.
    pub fn estimate(&self) -> F {
        self.estimate
    }

    /// The replicates' values, rising.
    pub fn values(&self) -> &[F] {
        &self.sorted
    }

    /// The empirical CDF: the share of replicates at or below `value`.
    pub fn cdf(&self, value: F) -> f64 {
        if value.is_nan() {
            return f64::NAN;
        }
        self.sorted.partition_point(|&replicate| replicate <= value) as f64
            / self.sorted.len() as f64
    }

    /// The percentile interval: at level 0.9, the 5% and 95% quantiles of the replicates.
    ///
    /// The p quantile of B values is the (B + 1)p-th smallest, interpolated. A level for which that
    /// falls outside the replicates is refused.
    pub fn interval(&self, level: f64) -> Result<Interval<F>, InputError> {
        let (lower, upper) = Tails::new(level, self.sorted.len())?.cut(&mut self.sorted.clone());
        Ok(Interval { estimate: self.estimate, lower, upper })
    }
}

/// Where the ends of a percentile interval lie among the replicates, counted from either side.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tails {
    rank: usize,
    fraction: f64,
}

impl Tails {
    pub(crate) fn new(level: f64, replicates: usize) -> Result<Self, InputError> {
        if !(level > 0.0 && level < 1.0) {
            return Err(InputError::Level(level));
        }
        let tail = (1.0 - level) / 2.0;
        // The slack lets 19 replicates support 0.9, though 1 - 0.9 rounds to less than 0.1.
        let needed = ((1.0 - 1e-9) / tail).ceil() as usize - 1;
        if replicates < needed.max(2) {
            return Err(InputError::TooFewReplicates {
                level,
                needed: needed.max(2),
                found: replicates,
            });
        }
        let position = (tail * (replicates + 1) as f64 - 1.0).max(0.0);
        Ok(Self { rank: position as usize, fraction: position.fract() })
    }

    /// The two ends among finite `values`, which are reordered.
    pub(crate) fn cut<F: Float>(self, values: &mut [F]) -> (F, F) {
        let mut end = |order: fn(&F, &F) -> std::cmp::Ordering| {
            let (_, &mut outer, inward) = values.select_nth_unstable_by(self.rank, order);
            let inner = inward.iter().copied().min_by(order).unwrap_or(outer);
            outer + F::cast(self.fraction) * (inner - outer)
        };
        (end(finite_order), end(|a, b| finite_order(b, a)))
    }
}

fn finite_order<F: Float>(a: &F, b: &F) -> std::cmp::Ordering {
    a.partial_cmp(b).expect("checked to be finite")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An estimate of 0, and the replicates B, ..., 2, 1.
    fn counting(replicates: u32) -> Distribution<f64> {
        Distribution::new([0].into_iter().chain((1..=replicates).rev()).map(f64::from).collect())
            .unwrap()
    }

    #[test]
    fn the_ends_are_the_order_statistics_at_b_plus_one_times_p() {
        for (replicates, level, lower, upper) in
            [(19, 0.9, 1.0, 19.0), (999, 0.95, 25.0, 975.0), (10, 0.5, 2.75, 8.25)]
        {
            let interval = counting(replicates).interval(level).unwrap();
            assert!(
                (interval.lower - lower).abs() < 1e-10 && (interval.upper - upper).abs() < 1e-10,
                "{interval:?}"
            );
        }
    }

    #[test]
    fn too_few_replicates_are_refused_with_the_number_needed() {
        let refusal = counting(10).interval(0.99).unwrap_err();
        assert_eq!(refusal, InputError::TooFewReplicates { level: 0.99, needed: 199, found: 10 });
        assert!(counting(198).interval(0.99).is_err() && counting(199).interval(0.99).is_ok());
    }

    #[test]
    fn a_level_is_a_probability() {
        for level in [0.0, 1.0, 90.0, -0.5, f64::NAN] {
            assert!(matches!(counting(99).interval(level), Err(InputError::Level(_))));
        }
    }

    #[test]
    fn the_cdf_counts_ties_as_below() {
        let shares = [0.5, 1.0, 2.5, 4.0].map(|value| counting(4).cdf(value));
        assert_eq!(shares, [0.0, 0.25, 0.5, 1.0]);
    }

    #[test]
    fn undefined_values_are_counted() {
        let refusal = Distribution::new(vec![1.0, f64::NAN, 2.0]).unwrap_err();
        assert_eq!(refusal, InputError::UndefinedStatistic { count: 1, total: 3 });
    }
}
