//! The rows that calibrate a named model, and its outputs at them.

use linfa::dataset::DatasetBase;
use mercer_compose::{Folds, Split};
use mercer_core::Classifier;
use mercer_kernels::points;
use ndarray::{Array2, Axis, concatenate};

use super::targets::{Targets, Training};
use crate::dependence::Dependence;
use crate::error::AutoError;
use crate::held_out::HeldOutRows;
use crate::model::estimator::Estimator;

/// With so many independent rows or groups, a seventh can be spared from tuning.
const FEWEST_TO_SET_ASIDE: usize = 1400;
const FOLDS_TO_SET_ASIDE: usize = 7;
/// With fewer, every row is held out in turn, in so many folds.
const FOLDS_IN_TURN: usize = 5;
/// The later half of a series is cut into so many folds.
const FORWARD_FOLDS: usize = 3;
/// The most rows that are dealt into folds, which bounds the time of a refit.
const MOST_ROWS: usize = 21_000;
/// The rows that a closed form leaves out, if there are as many.
const ROWS_TO_LEAVE_OUT: usize = 3000;

pub(super) struct Holdout {
    splits: Vec<Split>,
    /// Whether there is one split, whose held-out rows are kept from tuning.
    is_set_aside: bool,
}

impl Holdout {
    pub(super) fn new(training: &Training, seed: u64) -> Result<Self, AutoError> {
        let count = training.weights.len();
        let is_series = matches!(training.dependence, Dependence::Time(_));
        let mut rows = if is_series {
            (count.saturating_sub(MOST_ROWS)..count).collect()
        } else {
            points::sample(count, MOST_ROWS, seed)
        };
        rows.sort_unstable();
        let sample = training.select(&rows);

        let is_set_aside = sample.dependence.group_count().unwrap_or(count) >= FEWEST_TO_SET_ASIDE;
        let folds = match (is_series, is_set_aside) {
            (true, _) => FORWARD_FOLDS,
            (false, true) => FOLDS_TO_SET_ASIDE,
            (false, false) => FOLDS_IN_TURN,
        };
        let records = sample.records.view();
        let mut splits = match (sample.dependence.splits(folds, seed)?, &sample.targets) {
            (Some(splits), _) => splits,
            (None, Targets::Quantities(values)) => Folds::shuffled(folds)
                .seed(seed)
                .splits(&DatasetBase::new(records, values.view()))?,
            (None, Targets::Labels(labels)) => Folds::stratified(folds)
                .seed(seed)
                .splits(&DatasetBase::new(records, labels.view()))?,
        };
        if is_set_aside {
            splits.drain(..splits.len() - 1);
        }
        for split in &mut splits {
            for place in split.train.iter_mut().chain(&mut split.held_out) {
                *place = rows[*place];
            }
        }
        Ok(Self {
            splits,
            is_set_aside,
        })
    }

    /// The rows that tuning must not see.
    fn set_aside(&self) -> &[usize] {
        if self.is_set_aside {
            &self.splits[0].held_out
        } else {
            &[]
        }
    }

    /// The rows for a closed form to leave out one at a time, of which [`unseen`](Self::unseen) come first.
    pub(super) fn rows_to_leave_out(&self) -> Vec<usize> {
        let mut rows: Vec<_> = self
            .splits
            .iter()
            .flat_map(|split| &split.held_out)
            .copied()
            .collect();
        if !self.is_set_aside {
            rows.sort_unstable();
            return rows;
        }
        let others = &self.splits[0].train;
        let places = points::sample(
            others.len(),
            ROWS_TO_LEAVE_OUT.saturating_sub(rows.len()),
            0,
        );
        rows.extend(places.into_iter().map(|place| others[place]));
        rows
    }

    /// The number of held-out rows that tuning did not see.
    pub(super) fn unseen(&self) -> usize {
        self.set_aside().len()
    }

    /// Calls `fit` on each fold's other rows, and gives its outputs at the fold. A classifier has a column
    /// for each of the `classes`.
    pub(super) fn by_refits(
        &self,
        training: &Training,
        classes: &[String],
        fit: impl Fn(Training) -> Result<Estimator, AutoError>,
    ) -> Result<HeldOutRows, AutoError> {
        let mut outputs = Vec::new();
        let mut deviations = Vec::new();
        for split in &self.splits {
            let estimator = fit(training.select(&split.train))?;
            let records = points::select(training.records.view(), &split.held_out);
            deviations.extend(estimator.deviations(&records)?);
            outputs.push(if estimator.is_classifier() {
                scores_of(&estimator, &records, classes)?
            } else {
                estimator.values(&records)?
            });
        }
        Ok(HeldOutRows {
            rows: self
                .splits
                .iter()
                .flat_map(|split| &split.held_out)
                .copied()
                .collect(),
            outputs: stacked(&outputs)
                .ok_or(AutoError::unsuited("too few rows can be held out"))?,
            deviations: stacked(&deviations),
            unseen: self.unseen(),
        })
    }
}

/// What `tune` makes of the rows while those that are set aside have no weight.
pub(super) fn without_set_aside<T>(
    holdout: Option<&Holdout>,
    training: &mut Training,
    tune: impl FnOnce(&Training) -> T,
) -> T {
    let weights = training.weights.clone();
    for &row in holdout.map_or(&[][..], Holdout::set_aside) {
        training.weights[row] = 0.0;
    }
    let tuned = tune(training);
    training.weights = weights;
    tuned
}

/// The score of each of the `classes`. One that the fold's model never saw has the least score of all.
fn scores_of(
    estimator: &Estimator,
    records: &Array2<f64>,
    classes: &[String],
) -> Result<Array2<f64>, AutoError> {
    let classifier = estimator.classifier()?;
    let own = classifier.class_scores(records)?;
    let mut scores = Array2::from_elem((records.nrows(), classes.len()), f64::MIN);
    for (label, mut column) in classes.iter().zip(scores.columns_mut()) {
        if let Ok(class) = classifier.classes().index_of(label) {
            column.assign(&own.column(class));
        }
    }
    Ok(scores)
}

fn stacked(parts: &[Array2<f64>]) -> Option<Array2<f64>> {
    let views: Vec<_> = parts.iter().map(Array2::view).collect();
    concatenate(Axis(0), &views).ok()
}
