use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use linfa::Float;
use linfa::dataset::{AsTargets, DatasetBase};
use mercer_bootstrap::{InputError, weighted_rows};
use ndarray::{ArrayBase, ArrayView2, Axis, Data, Ix2};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// A row that occurs more often than this is a common case, not a slip or a resample's copy.
const MOST_COPIES: usize = 8;
/// With no more values than this in any column, equal records are to be expected.
const FEW_LEVELS: usize = 16;
const MOST_STRATA: usize = 1000;

/// The most times that a row can occur among these records and still be taken for copies of one.
pub fn most_copies<F: Float>(records: ArrayView2<F>) -> usize {
    let is_coarse = records.columns().into_iter().all(|column| {
        let mut levels = HashSet::new();
        column.iter().all(|&value| !levels.insert(bits(value)) || levels.len() <= FEW_LEVELS)
    });
    if is_coarse { 1 } else { MOST_COPIES }
}

fn bits<F: Float>(value: F) -> u64 {
    (value + F::zero()).to_f64().map_or(0, f64::to_bits)
}

/// How rows are shared out for cross-validation. Every row of positive weight is held out once.
///
/// Copies of a row stay together, since one would give the other's target away. Equal rows are not
/// taken for copies where they can arise by chance: if their record also occurs with other targets,
/// or more than 8 times, or if no column has more than 16 values.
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
    Grouped(Vec<usize>),
}

/// Rows in a random order, each with its fold. Any first part of it is a fair subsample.
pub(crate) type Assignment = Vec<(usize, usize)>;

impl Folds {
    /// So many folds at random, or as many as there are rows.
    pub fn shuffled(count: usize) -> Self {
        Self { count, kind: Kind::Shuffled, seed: 0 }
    }

    /// The same, with each class spread evenly.
    pub fn stratified(count: usize) -> Self {
        Self { kind: Kind::Stratified, ..Self::shuffled(count) }
    }

    /// The same, with the rows that share a label kept together. The labels go with one dataset, so
    /// these folds cannot be used inside a bootstrap.
    pub fn grouped(count: usize, labels: impl IntoIterator<Item: Hash + Eq>) -> Self {
        let mut firsts = HashMap::new();
        let groups =
            labels.into_iter().enumerate().map(|(row, label)| *firsts.entry(label).or_insert(row));
        Self { kind: Kind::Grouped(groups.collect()), ..Self::shuffled(count) }
    }

    /// Fixes the folds. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The rows that each fold holds out, rising.
    pub fn split<F: Float>(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem: PartialEq>>,
    ) -> Result<Vec<Vec<usize>>, InputError> {
        Ok(splits(&self.assign(dataset)?).into_iter().map(|[_, held_out]| held_out).collect())
    }

    pub(crate) fn assign<F: Float>(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem: PartialEq>>,
    ) -> Result<Assignment, InputError> {
        InputError::require(
            self.count >= 2,
            "the number of folds",
            self.count as f64,
            "at least 2",
        )?;
        let (rows, records, targets) =
            (weighted_rows(dataset)?, dataset.records.view(), dataset.targets.as_targets());
        let same_target = |a, b| targets.index_axis(Axis(0), a) == targets.index_axis(Axis(0), b);
        let mut units = match &self.kind {
            Kind::Grouped(groups) if groups.len() != records.nrows() => {
                return Err(InputError::Length {
                    rows: records.nrows(),
                    part: "groups",
                    found: groups.len(),
                });
            }
            Kind::Grouped(groups) => group_by(&rows, |row| groups[row]),
            _ => {
                let (most, mut units) = (most_copies(records), Vec::new());
                for equal in
                    group_by(&rows, |row| Vec::from_iter(records.row(row).iter().map(|&x| bits(x))))
                {
                    match equal.len() <= most && equal.iter().all(|&row| same_target(row, equal[0]))
                    {
                        true => units.push(equal),
                        false => units.extend(equal.into_iter().map(|row| vec![row])),
                    }
                }
                units
            }
        };
        InputError::require(
            units.len() >= 2,
            "the number of distinct rows or groups",
            units.len() as f64,
            "at least 2 to hold any out",
        )?;
        units.shuffle(&mut ChaCha8Rng::seed_from_u64(self.seed));

        let mut strata: Vec<Vec<Vec<usize>>> = Vec::new();
        for unit in units {
            match strata.iter().position(|stratum| {
                self.kind != Kind::Stratified || same_target(stratum[0][0], unit[0])
            }) {
                Some(stratum) => strata[stratum].push(unit),
                None if strata.len() == MOST_STRATA => {
                    return Err(InputError::Unsuited(
                        "stratified folds take at most 1,000 classes; use shuffled ones",
                    ));
                }
                None => strata.push(vec![unit]),
            }
        }
        // Dealt in turn, and then interleaved by each unit's place in its stratum.
        let (mut placed, mut dealt) = (Vec::new(), 0);
        for stratum in &strata {
            for (k, unit) in stratum.iter().enumerate() {
                placed.extend(
                    unit.iter().map(|&row| {
                        (k as f64 / stratum.len() as f64, row, (dealt + k) % self.count)
                    }),
                );
            }
            dealt += stratum.len();
        }
        placed.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(placed.into_iter().map(|(_, row, fold)| (row, fold)).collect())
    }
}

/// For each fold that occurs, the rows to train on and the rows held out, rising.
pub(crate) fn splits(assignment: &[(usize, usize)]) -> Vec<[Vec<usize>; 2]> {
    let mut by_row = assignment.to_vec();
    by_row.sort_unstable();
    let folds = std::collections::BTreeSet::from_iter(assignment.iter().map(|&(_, fold)| fold));
    let side = |fold, is_out| {
        by_row.iter().filter(|&&(_, own)| (own == fold) == is_out).map(|&(row, _)| row).collect()
    };
    folds.into_iter().map(|fold| [side(fold, false), side(fold, true)]).collect()
}

/// In order of first appearance.
fn group_by<K: Hash + Eq>(rows: &[usize], key: impl Fn(usize) -> K) -> Vec<Vec<usize>> {
    let (mut numbers, mut groups) = (HashMap::new(), Vec::new());
    for &row in rows {
        let number = *numbers.entry(key(row)).or_insert(groups.len());
        groups.resize(groups.len().max(number + 1), Vec::new());
        groups[number].push(row);
    }
    groups
}
