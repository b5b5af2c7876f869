//! Bootstrap intervals for metrics. A resample only reweights the rows, so nothing is predicted or sorted again.

use std::hash::Hash;

use mercer_bootstrap::{Bootstrap, Interval, Method};
use mercer_core::CoreError;
use mercer_core::dataset::{check_length, number_labels};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::evaluation::{Evaluation, Pairs};
use super::metric::Metric;
use super::prepared::Prepared;

/// Up to so many rows or groups, the jackknife of a BCa interval costs less than the replicates.
const MOST_FOR_BCA: usize = 1000;
/// A resample may lack a rare class. So great a share of them may be left out for that.
const TOLERATED_FAILURES: f64 = 0.6;
/// With fewer rows or groups, the resamples hardly vary.
const FEWEST_UNITS: usize = 4;

/// A metric, or a difference in one, with its confidence interval.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The value on the rows as they are.
    pub value: f64,
    /// The lower end of the interval.
    pub lower: f64,
    /// The upper end of the interval.
    pub upper: f64,
}

/// How the rows of an [`Evaluation`] are resampled for intervals.
///
/// An interval says how the metric of this fitted model would vary with other test rows. It is BCa on up to 1,000
/// rows or groups, and otherwise a percentile interval. Its level is raised as Student's t would raise it, which
/// matters with few groups: see Hesterberg (2015), "What teachers should know about the bootstrap".
///
/// | name | default |
/// |---|---|
/// | [`level`](Self::level) | 0.95 |
/// | [`replicates`](Self::replicates) | 2,000 |
/// | [`groups`](Self::groups) | each row is resampled alone |
/// | [`seed`](Self::seed) | 0 |
#[derive(Debug, Clone, PartialEq)]
pub struct Resampling {
    level: f64,
    replicates: usize,
    groups: Option<Vec<usize>>,
    seed: u64,
}

impl Default for Resampling {
    fn default() -> Self {
        Self {
            level: 0.95,
            replicates: 2000,
            groups: None,
            seed: 0,
        }
    }
}

impl Resampling {
    /// Sets the confidence level.
    pub fn level(mut self, level: f64) -> Self {
        self.level = level;
        self
    }

    /// Sets the number of resamples.
    pub fn replicates(mut self, replicates: usize) -> Self {
        self.replicates = replicates;
        self
    }

    /// Resamples whole groups. There is a label for each row, and rows with equal labels belong together.
    pub fn groups(mut self, labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        self.groups = Some(number_labels(labels));
        self
    }

    /// Sets the seed of the resamples.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Refuses a level or a number of replicates that is out of range.
    pub fn check(&self) -> Result<(), CoreError> {
        CoreError::require(
            self.level > 0.0 && self.level < 1.0,
            "the level",
            self.level,
            "between 0 and 1, such as 0.95",
        )?;
        let is_enough = (self.replicates + 1) as f64 * (1.0 - self.level) > 1.999;
        CoreError::require(
            is_enough && self.replicates <= 10_000_000,
            "the number of replicates",
            self.replicates as f64,
            "at least 2 / (1 - level), and at most 10,000,000",
        )
    }

    /// Each of the `metrics` with its interval.
    pub fn estimates(
        &self,
        evaluation: &Evaluation,
        metrics: &[Metric],
    ) -> Result<Vec<Estimate>, CoreError> {
        let prepared = prepare_each(evaluation, metrics)?;
        let mut estimates = self.of_statistic(evaluation, |weights| {
            prepared.iter().map(|metric| metric.at(weights)).collect()
        })?;
        for (estimate, &metric) in estimates.iter_mut().zip(metrics) {
            self.open_perfect_share(estimate, metric, evaluation)?;
        }
        Ok(estimates)
    }

    /// Each metric of `first` less that of `second`, with an interval from resampling both alike. They must be
    /// evaluations of the same rows.
    pub fn differences(
        &self,
        first: &Evaluation,
        second: &Evaluation,
        metrics: &[Metric],
    ) -> Result<Vec<Estimate>, CoreError> {
        check_length(
            first.rows(),
            "predictions of the second model",
            second.rows(),
        )?;
        let have_same_targets = match (&first.pairs, &second.pairs) {
            (
                Pairs::Values { observed, .. },
                Pairs::Values {
                    observed: other, ..
                },
            ) => observed == other,
            (Pairs::Classes(own), Pairs::Classes(other)) => {
                number_labels(&own.observed) == number_labels(&other.observed)
            }
            _ => false,
        };
        if !have_same_targets || first.weights != second.weights {
            return Err(CoreError::Unsuited(
                "two models compare only on the same targets and weights",
            ));
        }
        let firsts = prepare_each(first, metrics)?;
        let seconds = prepare_each(second, metrics)?;
        self.of_statistic(first, |weights| {
            firsts
                .iter()
                .zip(&seconds)
                .map(|(a, b)| Ok(a.at(weights)? - b.at(weights)?))
                .collect()
        })
    }

    /// Intervals for some numbers that depend on the weights of the rows of `evaluation`.
    pub(crate) fn of_statistic(
        &self,
        evaluation: &Evaluation,
        statistic: impl Fn(&[f64]) -> Result<Vec<f64>, CoreError> + Sync,
    ) -> Result<Vec<Estimate>, CoreError> {
        self.check()?;
        let weights = evaluation.weights.to_vec();
        if statistic(&weights)?.is_empty() {
            return Ok(Vec::new());
        }
        let units = self.units(evaluation)?;
        let at_resample = |drawn: &Vec<usize>| {
            let mut counts = vec![0.0; weights.len()];
            for &unit in drawn {
                counts[unit] += 1.0;
            }
            if let Some(groups) = &self.groups {
                counts = groups.iter().map(|&group| counts[group]).collect();
            }
            for (count, weight) in counts.iter_mut().zip(&weights) {
                *count *= weight;
            }
            statistic(&counts)
        };

        let mut bootstrap = Bootstrap::of(&units)
            .replicates(self.replicates)
            .seed(self.seed)
            .tolerate_failures(TOLERATED_FAILURES);
        if units.len() > MOST_FOR_BCA {
            bootstrap = bootstrap.without_jackknife();
        }
        let replicates = bootstrap
            .statistic(at_resample)
            .map_err(|error| CoreError::inside(&error))?;
        // The ends must lie among the replicates.
        let level = expanded(self.level, units.len())
            .min(1.0 - 2.001 / (replicates.values().nrows() + 1) as f64);
        let estimate_at = |index: usize| {
            let distribution = replicates.distribution(index)?;
            let interval = distribution
                .interval(Method::Bca, level)
                .or_else(|_| distribution.interval(Method::Percentile, level));
            interval.map(
                |Interval {
                     estimate,
                     lower,
                     upper,
                     ..
                 }| Estimate {
                    value: estimate,
                    lower,
                    upper,
                },
            )
        };
        (0..replicates.estimate().len())
            .map(|index| estimate_at(index).map_err(|error| CoreError::inside(&error)))
            .collect()
    }

    /// The numbers of the rows, or of the groups, that have any weight.
    fn units(&self, evaluation: &Evaluation) -> Result<Vec<usize>, CoreError> {
        let mut units: Vec<_> = (0..evaluation.rows())
            .filter(|&row| evaluation.weights[row] > 0.0)
            .collect();
        if let Some(groups) = &self.groups {
            check_length(evaluation.rows(), "labels of groups", groups.len())?;
            units = units.into_iter().map(|row| groups[row]).collect();
            units.sort_unstable();
            units.dedup();
        }
        CoreError::require(
            units.len() >= FEWEST_UNITS,
            "the number of rows or groups to resample",
            units.len() as f64,
            "at least 4",
        )?;
        Ok(units)
    }

    /// A share of 0 or 1 is the same in every resample, so it gets the exact binomial bound instead.
    fn open_perfect_share(
        &self,
        estimate: &mut Estimate,
        metric: Metric,
        evaluation: &Evaluation,
    ) -> Result<(), CoreError> {
        let mut trials = self.units(evaluation)?.len();
        match metric {
            Metric::Error | Metric::Coverage => {}
            Metric::BalancedError | Metric::Auc | Metric::AveragePrecision => {
                trials = trials.min(rarest_class_size(evaluation)?)
            }
            _ => return Ok(()),
        }
        let least_share = ((1.0 - self.level) / 2.0).powf((trials as f64).recip());
        if estimate.value == 1.0 {
            estimate.lower = estimate.lower.min(least_share);
        } else if estimate.value == 0.0 {
            estimate.upper = estimate.upper.max(1.0 - least_share);
        }
        Ok(())
    }
}

fn prepare_each(evaluation: &Evaluation, metrics: &[Metric]) -> Result<Vec<Prepared>, CoreError> {
    metrics
        .iter()
        .map(|&metric| Prepared::of(evaluation, metric))
        .collect()
}

fn rarest_class_size(evaluation: &Evaluation) -> Result<usize, CoreError> {
    let mut classes = evaluation.classified()?.observed.clone();
    classes.sort_unstable();
    Ok(classes
        .chunk_by(usize::eq)
        .map(<[usize]>::len)
        .min()
        .unwrap_or(1))
}

/// The level at which a normal interval with the bootstrap's variance is as wide as Student's at `level`.
fn expanded(level: f64, units: usize) -> f64 {
    let count = units as f64;
    let student = StudentsT::new(0.0, 1.0, count - 1.0).expect("there are several units");
    let quantile = student.inverse_cdf(level.midpoint(1.0)) * (count / (count - 1.0)).sqrt();
    (2.0 * Normal::standard().cdf(quantile) - 1.0).max(level)
}
