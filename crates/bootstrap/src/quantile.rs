//! Quantiles of the replicates, and how many replicates a level needs.

use crate::error::InputError;

/// Keeps rounding from raising a count by one. With it, 19 replicates support the level 0.9,
/// although 1 - 0.9 rounds to less than 0.1.
const ROUNDING_SLACK: f64 = 1e-9;

pub(crate) fn check_level(level: f64) -> Result<(), InputError> {
    if level > 0.0 && level < 1.0 {
        Ok(())
    } else {
        Err(InputError::Level(level))
    }
}

/// Where the p quantile of B values lies: at the (B + 1)p-th smallest, interpolated.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rank {
    /// The index of the sorted value at or just below the quantile.
    below: usize,
    /// How far the quantile lies from that value towards the next.
    fraction: f64,
}

impl Rank {
    /// Refuses a quantile that lies beyond the values, and names the `level` that wanted it.
    pub(crate) fn new(p: f64, count: usize, level: f64) -> Result<Self, InputError> {
        let tail = p.min(1.0 - p);
        let tails_in_whole = ((1.0 - ROUNDING_SLACK) / tail).ceil() as usize;
        let needed = tails_in_whole.saturating_sub(1).max(2);
        if count < needed {
            return Err(InputError::TooFewReplicates {
                level,
                needed,
                found: count,
            });
        }
        Ok(Self::nearest(p, count))
    }

    /// The rank of the `p` quantile, held between the least and the greatest of `count` values.
    pub(crate) fn nearest(p: f64, count: usize) -> Self {
        let position = (p * (count + 1) as f64 - 1.0).clamp(0.0, count as f64 - 1.0);
        Self {
            below: position as usize,
            fraction: position.fract(),
        }
    }

    /// The quantile of values that are in ascending order.
    pub(crate) fn in_sorted(self, values: &[f64]) -> f64 {
        self.between(values[self.below], values.get(self.below + 1).copied())
    }

    /// The quantile of values in any order. It reorders them.
    pub(crate) fn select(self, values: &mut [f64]) -> f64 {
        let (_, &mut low, above) = values.select_nth_unstable_by(self.below, f64::total_cmp);
        self.between(low, above.iter().copied().min_by(f64::total_cmp))
    }

    fn between(self, low: f64, high: Option<f64>) -> f64 {
        match high {
            Some(high) if self.fraction > 0.0 => low + self.fraction * (high - low),
            _ => low,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_the_order_statistics_at_b_plus_one_times_p() {
        for (count, p, expected) in [
            (19, 0.05, 1.0),
            (19, 0.95, 19.0),
            (999, 0.025, 25.0),
            (10, 0.75, 8.25),
        ] {
            let rank = Rank::new(p, count, 0.0).unwrap();
            let mut values: Vec<_> = (1..=count).map(|k| k as f64).collect();
            assert!((rank.in_sorted(&values) - expected).abs() < 1e-10);
            values.reverse();
            assert!((rank.select(&mut values) - expected).abs() < 1e-10);
        }
        assert!(Rank::new(0.005, 198, 0.99).is_err());
        assert!(Rank::new(0.995, 199, 0.99).is_ok());
    }
}
