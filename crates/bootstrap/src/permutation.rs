//! Permutation tests, for any statistic.
//!
//! Source: Phipson and Smyth (2010), "Permutation p-values should never be zero".

use mercer_core::CoreError;
use mercer_core::dataset::check_length;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::random::generator;

const MOST_PERMUTATIONS: usize = 1_000_000;
/// Values within this share of the statistic's spread count as tied, since rounding splits true ties.
const TIE_SHARE: f64 = 1e-9;

/// A test of whether a statistic is greater than shuffling the rows would make it.
///
/// If the rows are exchangeable, the chance of a p-value at or under α is at most α. For a test on both sides, give
/// the size of a difference.
///
/// ```
/// use mercer_bootstrap::Permutations;
///
/// let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
/// let treated = [5.1, 6.3, 5.8, 7.0, 6.6, 5.9];
/// let control = [4.2, 4.9, 3.8, 5.0, 4.4];
/// let outcome = Permutations::default().two_samples(&treated, &control, |a, b| (mean(a) - mean(b)).abs())?;
/// assert!(outcome.p_value < 0.02);
/// # Ok::<(), mercer_bootstrap::CoreError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Permutations {
    count: usize,
    seed: u64,
}

/// A statistic, and how often shuffled rows reach it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct TestOutcome {
    /// The statistic on the rows as they are.
    pub statistic: f64,
    /// The share of the orders, the given one included, whose statistic is as great or greater.
    pub p_value: f64,
}

impl TestOutcome {
    /// The outcome of a `statistic`, given its values on the `shuffled` rows.
    pub fn new(statistic: f64, shuffled: &[f64]) -> Result<Self, CoreError> {
        if !shuffled
            .iter()
            .chain([&statistic])
            .all(|value| value.is_finite())
        {
            return Err(CoreError::Unsuited("the statistic is NaN or infinite"));
        }
        let spread = shuffled.iter().fold(0.0, |spread: f64, value| {
            spread.max((value - statistic).abs())
        });
        let least = statistic - (TIE_SHARE * spread).max(1e3 * f64::EPSILON * statistic.abs());
        let as_great = shuffled.iter().filter(|&&value| value >= least).count();
        Ok(Self {
            statistic,
            p_value: (as_great + 1) as f64 / (shuffled.len() + 1) as f64,
        })
    }
}

/// There are 999 permutations by default, so the least p-value is 0.001.
impl Default for Permutations {
    fn default() -> Self {
        Self::new(999)
    }
}

impl Permutations {
    /// So many random permutations, from 1 to 1,000,000.
    pub fn new(count: usize) -> Self {
        Self { count, seed: 0 }
    }

    /// Sets the seed. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The number of random permutations. It is an error if that is out of range.
    pub fn count(&self) -> Result<usize, CoreError> {
        CoreError::require(
            (1..=MOST_PERMUTATIONS).contains(&self.count),
            "the number of permutations",
            self.count as f64,
            "from 1 to 1,000,000",
        )?;
        Ok(self.count)
    }

    /// The order of so many `rows` under the permutation with this `number`. Number 0 leaves them as they are.
    pub fn order(&self, rows: usize, number: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..rows).collect();
        if number > 0 {
            order.shuffle(&mut generator(self.seed, number));
        }
        order
    }

    /// Tests a `statistic` of an order of so many `rows`.
    pub fn test(
        &self,
        rows: usize,
        statistic: impl Fn(&[usize]) -> f64 + Sync,
    ) -> Result<TestOutcome, CoreError> {
        let numbers = (0..=self.count()?).into_par_iter();
        let values: Vec<_> = numbers
            .map(|number| statistic(&self.order(rows, number)))
            .collect();
        TestOutcome::new(values[0], &values[1..])
    }

    /// Tests whether two samples come from one distribution, by dealing their members anew.
    pub fn two_samples<T: Clone + Sync>(
        &self,
        first: &[T],
        second: &[T],
        statistic: impl Fn(&[T], &[T]) -> f64 + Sync,
    ) -> Result<TestOutcome, CoreError> {
        if first.is_empty() || second.is_empty() {
            return Err(CoreError::Unsuited("a sample is empty"));
        }
        let pooled = [first, second].concat();
        self.test(pooled.len(), |order| {
            let shuffled = in_order(&pooled, order);
            let (first, second) = shuffled.split_at(first.len());
            statistic(first, second)
        })
    }

    /// Tests whether paired values are independent, by pairing them anew.
    pub fn independence<X: Sync, Y: Clone + Sync>(
        &self,
        x: &[X],
        y: &[Y],
        statistic: impl Fn(&[X], &[Y]) -> f64 + Sync,
    ) -> Result<TestOutcome, CoreError> {
        check_length(x.len(), "values to pair them with", y.len())?;
        if x.is_empty() {
            return Err(CoreError::NoRows);
        }
        self.test(x.len(), |order| statistic(x, &in_order(y, order)))
    }
}

fn in_order<T: Clone>(values: &[T], order: &[usize]) -> Vec<T> {
    order.iter().map(|&row| values[row].clone()).collect()
}
