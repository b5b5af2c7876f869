//! The kinds of folds, and how each deals out the rows.
//!
//! A *unit* is a set of rows that must stay in one fold: the copies of a row, or a group.

use std::hash::Hash;

use linfa::Float;
use linfa::dataset::{AsTargets, DatasetBase};
use mercer_core::CoreError;
use mercer_core::dataset::{check_length, number_labels, weighted_rows};
use ndarray::{ArrayBase, Axis, Data, Ix2};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::copies::sets_of_copies;
use super::grouping::{MOST_DISTINCT_TARGETS, group_by_comparing, group_by_key};
use super::split::{Placement, Split, splits};

/// If more than one row in this many has a copy in another group, the data is taken for a resample,
/// in which 37% of the rows are repeats.
const ROWS_PER_STRAY_COPY: usize = 5;

type Unit = Vec<usize>;

/// How rows are shared out for cross-validation. Every row of positive weight is held out once, except
/// in [`forward`](Self::forward) folds.
///
/// Copies of a row, equal in record and target, stay in one fold, since each would give the others
/// away. Equal rows are not taken for copies where they are likely to arise by chance:
///
/// - if there are more than 16 of them;
/// - or if most records repeat, and neither a column nor the target has more than 16 values.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folds {
    count: usize,
    kind: Kind,
    seed: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Kind {
    Shuffled,
    Stratified,
    /// It holds the number of each row's group.
    Grouped(Vec<usize>),
    /// It holds the number of rows that are earlier than each.
    Forward(Vec<usize>),
}

impl Folds {
    /// Deals the rows at random into `count` folds, or into one each if there are fewer rows.
    pub fn shuffled(count: usize) -> Self {
        Self {
            count,
            kind: Kind::Shuffled,
            seed: 0,
        }
    }

    /// Deals the rows at random into `count` folds, with each class spread evenly among them.
    pub fn stratified(count: usize) -> Self {
        Self {
            kind: Kind::Stratified,
            ..Self::shuffled(count)
        }
    }

    /// Deals whole groups at random into `count` folds. Rows with equal `labels` make a group.
    ///
    /// The labels go with the rows of one dataset, so these folds cannot be used inside a bootstrap.
    pub fn grouped(count: usize, labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        Self {
            kind: Kind::Grouped(number_labels(labels)),
            ..Self::shuffled(count)
        }
    }

    /// Cuts the later half of the rows into `count` consecutive folds by their `times`. Each is predicted
    /// from the rows before it alone, as a forecast is. Rows of one time stay together.
    ///
    /// The times go with the rows of one dataset, so these folds cannot be used inside a bootstrap.
    pub fn forward(count: usize, times: impl IntoIterator<Item = f64>) -> Self {
        let times: Vec<_> = times.into_iter().collect();
        let mut sorted = times.clone();
        sorted.sort_by(f64::total_cmp);
        let rows_before =
            |time: &f64| sorted.partition_point(|other| other.total_cmp(time).is_lt());
        Self {
            kind: Kind::Forward(times.iter().map(rows_before).collect()),
            ..Self::shuffled(count)
        }
    }

    /// Sets the seed of the shuffle. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The rows of a dataset that each fold holds out, in ascending order.
    pub fn split<F: Float>(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem: PartialEq>>,
    ) -> Result<Vec<Vec<usize>>, CoreError> {
        Ok(self
            .splits(dataset)?
            .into_iter()
            .map(|split| split.held_out)
            .collect())
    }

    /// The rows of a dataset that each fold is trained on, and those that it holds out.
    pub fn splits<F: Float>(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem: PartialEq>>,
    ) -> Result<Vec<Split>, CoreError> {
        Ok(self.splits_of(&self.assign(dataset)?))
    }

    /// The split of each fold that holds out any of these rows.
    pub(crate) fn splits_of(&self, placements: &[Placement]) -> Vec<Split> {
        match self.kind {
            Kind::Forward(_) => splits(placements, |other, fold| other < fold),
            _ => splits(placements, |other, fold| other != fold),
        }
    }

    /// Refuses fewer than two folds.
    pub(crate) fn check(&self) -> Result<(), CoreError> {
        CoreError::require(
            self.count >= 2,
            "the number of folds",
            self.count as f64,
            "at least 2",
        )
    }

    /// Each row with its fold, in a random order of which any first part is a fair subsample.
    pub(crate) fn assign<F: Float>(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem: PartialEq>>,
    ) -> Result<Vec<Placement>, CoreError> {
        self.check()?;
        let rows = weighted_rows(dataset)?;
        if let Kind::Forward(ranks) = &self.kind {
            check_length(dataset.records.nrows(), "times", ranks.len())?;
            let mut placements = in_order_of_time(&rows, ranks, self.count)?;
            placements.shuffle(&mut ChaCha8Rng::seed_from_u64(self.seed));
            return Ok(placements);
        }
        let targets = dataset.targets.as_targets();
        let have_same_target = |first: &usize, second: &usize| {
            targets.index_axis(Axis(0), *first) == targets.index_axis(Axis(0), *second)
        };

        let copies = sets_of_copies(dataset.records.view(), &rows, have_same_target);
        let mut units = if let Kind::Grouped(groups) = &self.kind {
            check_length(dataset.records.nrows(), "groups", groups.len())?;
            refuse_resample(groups, &copies, rows.len())?;
            group_by_key(&rows, |row| groups[row])
        } else {
            copies
        };
        CoreError::require(
            units.len() >= 2,
            "the number of distinct rows or groups",
            units.len() as f64,
            "at least 2 to hold any out",
        )?;
        units.shuffle(&mut ChaCha8Rng::seed_from_u64(self.seed));

        let strata = if self.kind == Kind::Stratified {
            let is_same_class =
                |first: &Unit, second: &Unit| have_same_target(&first[0], &second[0]);
            let too_many = CoreError::Unsuited(
                "stratified folds take at most 1,000 classes; use shuffled ones",
            );
            group_by_comparing(units, is_same_class, MOST_DISTINCT_TARGETS).ok_or(too_many)?
        } else {
            vec![units]
        };
        Ok(deal(&strata, self.count))
    }
}

/// Puts the earlier half of the `rows` in fold 0, which is only trained on, and the rest in `folds` more.
fn in_order_of_time(
    rows: &[usize],
    ranks: &[usize],
    folds: usize,
) -> Result<Vec<Placement>, CoreError> {
    let mut sorted: Vec<_> = rows.iter().map(|&row| ranks[row]).collect();
    sorted.sort_unstable();
    if sorted.first() == sorted.last() {
        return Err(CoreError::Unsuited(
            "all the rows have one time, so none can be held out as later",
        ));
    }
    let place = |&row: &usize| {
        let rows_before = sorted.partition_point(|&rank| rank < ranks[row]);
        let mut fold = (2 * folds * rows_before / rows.len() + 1).saturating_sub(folds);
        // The last time is held out, however many rows it has.
        if sorted.last() == Some(&ranks[row]) {
            fold = fold.max(1);
        }
        Placement { row, fold }
    };
    Ok(rows.iter().map(place).collect())
}

/// Refuses data that looks like a resample, which has moved the rows away from their groups' labels.
fn refuse_resample(groups: &[usize], copies: &[Unit], rows: usize) -> Result<(), CoreError> {
    let mut strays = 0;
    for set in copies {
        strays += set
            .iter()
            .filter(|&&row| groups[row] != groups[set[0]])
            .count();
    }
    if ROWS_PER_STRAY_COPY * strays > rows {
        return Err(CoreError::Unsuited(
            "many rows have copies in other groups; grouped folds cannot be used inside a bootstrap",
        ));
    }
    Ok(())
}

/// Deals the units to the folds in turn, one stratum after another. The strata are then interleaved,
/// so that any first part of the result has them in proportion.
fn deal(strata: &[Vec<Unit>], folds: usize) -> Vec<Placement> {
    struct Dealt {
        placement: Placement,
        /// How far through its stratum the row's unit is, from 0 to 1.
        progress: f64,
    }

    let mut dealt = Vec::new();
    let mut fold = 0;
    for stratum in strata {
        for (place, unit) in stratum.iter().enumerate() {
            let progress = place as f64 / stratum.len() as f64;
            for &row in unit {
                let placement = Placement { row, fold };
                dealt.push(Dealt {
                    placement,
                    progress,
                });
            }
            fold = (fold + 1) % folds;
        }
    }
    dealt.sort_by(|first, second| first.progress.total_cmp(&second.progress));
    dealt.into_iter().map(|row| row.placement).collect()
}
