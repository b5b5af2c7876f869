//! How the training rows depend on each other, and so how some of them may be held out.

use linfa::Dataset;
use mercer_compose::{Folds, Split};
use mercer_core::CoreError;
use mercer_core::dataset::number_labels;
use ndarray::{Array1, Array2};
use serde::Serialize;

/// With fewer groups, too few are left once one is held out, and their resamples hardly vary.
pub(crate) const FEWEST_GROUPS: usize = 4;
/// A series is cut into so many runs, which count as independent of each other.
const RUNS: usize = 20;

#[derive(Debug, Clone, Default, Serialize)]
pub(crate) enum Dependence {
    #[default]
    Independent,
    /// The number of each row's group.
    Groups(Vec<usize>),
    /// The time of each row. The rows are in its order.
    Time(Vec<f64>),
}

impl Dependence {
    pub(crate) fn of_groups(labels: Vec<String>) -> Result<Self, CoreError> {
        let groups = Self::Groups(number_labels(labels));
        let count = groups.group_count().unwrap_or(0);
        CoreError::require(
            count >= FEWEST_GROUPS,
            "the number of `groups`",
            count as f64,
            "at least 4",
        )?;
        Ok(groups)
    }

    pub(crate) fn is_independent(&self) -> bool {
        matches!(self, Self::Independent)
    }

    pub(crate) fn group_count(&self) -> Option<usize> {
        match self {
            Self::Groups(groups) => groups.iter().max().map(|last| last + 1),
            _ => None,
        }
    }

    /// That of some of the rows, which for a series are given in the order of time.
    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        match self {
            Self::Independent => Self::Independent,
            Self::Groups(groups) => {
                Self::Groups(number_labels(rows.iter().map(|&row| groups[row])))
            }
            Self::Time(times) => Self::Time(rows.iter().map(|&row| times[row]).collect()),
        }
    }

    /// The folds that respect it, or `None` if any folds will do.
    pub(crate) fn folds(&self, count: usize, seed: u64) -> Option<Folds> {
        match self {
            Self::Independent => None,
            Self::Groups(groups) => Some(Folds::grouped(count, groups).seed(seed)),
            Self::Time(times) => Some(Folds::forward(count, times.iter().copied()).seed(seed)),
        }
    }

    /// The rows of those folds. In time, the latest fold is the last.
    pub(crate) fn splits(&self, count: usize, seed: u64) -> Result<Option<Vec<Split>>, CoreError> {
        let (Some(folds), Some(units)) = (self.folds(count, seed), self.units()) else {
            return Ok(None);
        };
        // These folds go by the labels alone, so any distinct records serve.
        let numbers = Array2::from_shape_fn((units.len(), 1), |(row, _)| row as f64);
        folds
            .splits(&Dataset::new(numbers, Array1::from(units)))
            .map(Some)
    }

    /// For each row, the number of a set of rows that is about independent of the others: its group, or
    /// its run in time. It is `None` where each row is such a set.
    pub(crate) fn units(&self) -> Option<Vec<usize>> {
        match self {
            Self::Independent => None,
            Self::Groups(groups) => Some(groups.clone()),
            Self::Time(times) => {
                let run_of =
                    |time: &f64| RUNS * times.partition_point(|other| other < time) / times.len();
                Some(times.iter().map(run_of).collect())
            }
        }
    }

    /// The [`units`](Self::units) of some rows, if they are in more than one, so that one can be left out.
    pub(crate) fn units_to_leave_out(
        &self,
        rows: impl IntoIterator<Item = usize>,
    ) -> Option<Vec<usize>> {
        let units = self.units()?;
        let own: Vec<_> = rows.into_iter().map(|row| units[row]).collect();
        own.iter().any(|&unit| unit != own[0]).then_some(own)
    }
}
