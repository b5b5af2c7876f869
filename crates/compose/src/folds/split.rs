//! From each row's fold to each fold's training and held-out rows.

use std::collections::BTreeSet;

/// A row of the dataset, and the fold that holds it out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placement {
    pub(super) row: usize,
    pub(super) fold: usize,
}

/// The rows of one fold, each list in ascending order.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Split {
    /// The rows that the model is fitted to.
    pub train: Vec<usize>,
    /// The rows that it then predicts.
    pub held_out: Vec<usize>,
}

/// The split of each fold that holds out any of these rows, and has any to train on.
/// `is_trained_on` says whether the rows of one fold train the model of a second.
pub(super) fn splits(
    placements: &[Placement],
    is_trained_on: fn(usize, usize) -> bool,
) -> Vec<Split> {
    let mut by_row = placements.to_vec();
    by_row.sort_unstable_by_key(|placement| placement.row);
    let folds: BTreeSet<_> = placements.iter().map(|placement| placement.fold).collect();

    let mut splits = Vec::with_capacity(folds.len());
    for fold in folds {
        let mut split = Split::default();
        for placement in &by_row {
            if placement.fold == fold {
                split.held_out.push(placement.row);
            } else if is_trained_on(placement.fold, fold) {
                split.train.push(placement.row);
            }
        }
        if !split.train.is_empty() {
            splits.push(split);
        }
    }
    splits
}
