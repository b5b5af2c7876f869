//! Labels as numbered classes, and many classes as two-class problems.

use std::collections::BTreeMap;

use linfa::dataset::{AsSingleTargets, DatasetBase, Records};
use linfa::{Float, Label};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::dataset::{check_outputs, weighted_rows};
use crate::error::CoreError;

const MOST_CLASSES: usize = 1000;

/// How many classes become two-class problems. Two classes are one problem either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Coding {
    /// Each class against all the others.
    OneVsRest,
    /// Each class against each earlier one: 1 against 0, 2 against 0, 2 against 1, 3 against 0, ...
    OneVsOne,
}

/// A two-class problem, whose margin is positive for one class.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Problem {
    /// The number of the class for which the margin is positive.
    pub positive: usize,
    /// The number of the class for which it is negative, or `None` for all the others.
    pub negative: Option<usize>,
}

impl Problem {
    /// The target of a class in this problem: 1 or -1, and 0 if the class has no part in it.
    pub fn sign(self, class: usize) -> f64 {
        if class == self.positive {
            1.0
        } else if self.negative.is_none_or(|negative| negative == class) {
            -1.0
        } else {
            0.0
        }
    }
}

/// A factor on the weights of each class's rows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ClassWeights<L> {
    /// Every class has the factor 1.
    #[default]
    Equal,
    /// Every class gets the same total weight, and the total of all stays as it is.
    Balanced,
    /// These labels have these factors, and any other has 1. A factor of 0 deletes a class.
    Given(Vec<(L, f64)>),
}

impl<L> ClassWeights<L> {
    /// Refuses a given factor that is negative or not finite.
    pub fn check(&self) -> Result<(), CoreError> {
        if let Self::Given(given) = self {
            for &(_, factor) in given {
                let is_valid = factor.is_finite() && factor >= 0.0;
                CoreError::require(
                    is_valid,
                    "a class weight",
                    factor,
                    "finite and not negative",
                )?;
            }
        }
        Ok(())
    }
}

impl<L: Label> ClassWeights<L> {
    /// The factor of each label that has any weight in the dataset.
    pub fn factors(
        &self,
        dataset: &DatasetBase<impl Records, impl AsSingleTargets<Elem = L>>,
    ) -> Result<BTreeMap<L, f64>, CoreError> {
        self.check()?;
        let targets = dataset.targets.as_single_targets();
        let mut totals = BTreeMap::new();
        for row in weighted_rows(dataset)? {
            *totals.entry(&targets[row]).or_insert(0.0) += f64::from(dataset.weight_for(row));
        }
        let even_share = totals.values().sum::<f64>() / totals.len() as f64;
        let factor = |label: &L, total: f64| match self {
            Self::Equal => 1.0,
            Self::Balanced => even_share / total,
            // A given label may be missing from a fold, a batch or a resample, which is no error.
            Self::Given(given) => {
                let entry = given.iter().rfind(|(other, _)| other == label);
                entry.map_or(1.0, |&(_, factor)| factor)
            }
        };
        Ok(totals
            .into_iter()
            .map(|(label, total)| (label.clone(), factor(label, total)))
            .filter(|&(_, factor)| factor > 0.0)
            .collect())
    }
}

/// The rows of a dataset that have any weight, with their classes.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Labelled {
    /// The number of each row in the dataset.
    pub rows: Vec<usize>,
    /// The number of each row's class.
    pub classes: Vec<usize>,
    /// Each row's weight, times the factor of its class.
    pub weights: Vec<f64>,
}

/// The labels of a classifier in sorted order, and how its margins choose among them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Classes<L> {
    labels: Vec<L>,
    coding: Coding,
}

impl<L: Label> Classes<L> {
    /// The classes with these labels, which may come in any order and may repeat.
    pub fn new(labels: impl IntoIterator<Item = L>, coding: Coding) -> Result<Self, CoreError> {
        let mut labels: Vec<_> = labels.into_iter().collect();
        labels.sort();
        labels.dedup();
        match labels.len() {
            ..2 => Err(CoreError::TooFewClasses),
            2..=MOST_CLASSES => Ok(Self { labels, coding }),
            count => Err(CoreError::TooManyClasses(count)),
        }
    }

    /// The classes that have any weight in a dataset, and their rows.
    pub fn of(
        dataset: &DatasetBase<impl Records, impl AsSingleTargets<Elem = L>>,
        weights: &ClassWeights<L>,
        coding: Coding,
    ) -> Result<(Self, Labelled), CoreError> {
        let factors = weights.factors(dataset)?;
        let classes = Self::new(factors.keys().cloned(), coding)?;
        let labelled = classes.number_with(dataset, &factors)?;
        Ok((classes, labelled))
    }

    /// Numbers the labels of a dataset, which must have no other classes than these.
    pub fn number(
        &self,
        dataset: &DatasetBase<impl Records, impl AsSingleTargets<Elem = L>>,
        weights: &ClassWeights<L>,
    ) -> Result<Labelled, CoreError> {
        self.number_with(dataset, &weights.factors(dataset)?)
    }

    fn number_with(
        &self,
        dataset: &DatasetBase<impl Records, impl AsSingleTargets<Elem = L>>,
        factors: &BTreeMap<L, f64>,
    ) -> Result<Labelled, CoreError> {
        let targets = dataset.targets.as_single_targets();
        let mut labelled = Labelled::default();
        for row in weighted_rows(dataset)? {
            if let Some(factor) = factors.get(&targets[row]) {
                let weight = factor * f64::from(dataset.weight_for(row));
                labelled.rows.push(row);
                labelled.classes.push(self.index_of(&targets[row])?);
                labelled.weights.push(weight);
            }
        }
        Ok(labelled)
    }

    /// The labels, sorted. A class's number is its place here.
    pub fn labels(&self) -> &[L] {
        &self.labels
    }

    /// How the classes are split into two-class problems.
    pub fn coding(&self) -> Coding {
        self.coding
    }

    /// The number of the class with this label, which is its column among the scores.
    pub fn index_of(&self, label: &L) -> Result<usize, CoreError> {
        self.labels
            .binary_search(label)
            .map_err(|_| CoreError::UnknownLabel(format!("{label:?}")))
    }

    /// Refuses loaded classes that are too few, too many or out of order.
    pub fn check(&self) -> Result<(), CoreError> {
        let is_sorted = self.labels.is_sorted_by(|first, second| first < second);
        if !is_sorted || !(2..=MOST_CLASSES).contains(&self.labels.len()) {
            return Err(CoreError::Damaged(
                "its labels are not a sorted list of classes",
            ));
        }
        Ok(())
    }

    /// The two-class problems, in the order of a classifier's margins.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        for positive in 0..self.labels.len() {
            if self.coding == Coding::OneVsRest && self.labels.len() > 2 {
                problems.push(Problem {
                    positive,
                    negative: None,
                });
            } else {
                let negatives = (0..positive).map(Some);
                problems.extend(negatives.map(|negative| Problem { positive, negative }));
            }
        }
        problems
    }

    /// Turns a margin for each problem into a score for each class.
    ///
    /// Two classes score -margin and margin. Under one against the rest, a class scores its margin.
    /// Under one against one, it scores its number of wins, and the sum of its margins adds less
    /// than a third of a win to break ties.
    pub fn scores<F: Float>(&self, margins: ArrayView2<F>) -> Result<Array2<F>, CoreError> {
        self.check()?;
        let problems = self.problems();
        if margins.ncols() != problems.len() {
            return Err(CoreError::Damaged("its margins do not match its classes"));
        }
        let shape = (margins.nrows(), self.labels.len());
        let mut scores = Array2::<F>::zeros(shape);
        let mut wins = Array2::<F>::zeros(shape);
        for ((row, problem), &margin) in margins.indexed_iter() {
            let Problem { positive, negative } = problems[problem];
            scores[[row, positive]] += margin;
            if let Some(negative) = negative {
                let winner = if margin > F::zero() {
                    positive
                } else {
                    negative
                };
                scores[[row, negative]] -= margin;
                wins[[row, winner]] += F::one();
            }
        }
        if self.coding == Coding::OneVsOne && self.labels.len() > 2 {
            scores = wins + scores.mapv(|sum| sum / (F::cast(3) * (sum.abs() + F::one())));
        }
        check_outputs(scores.view())?;
        Ok(scores)
    }

    /// The label with the highest score in each row, and the first of those that tie.
    pub fn best<F: Float>(&self, scores: ArrayView2<F>) -> Result<Array1<L>, CoreError> {
        let classes = self.best_indices(scores)?;
        Ok(classes
            .into_iter()
            .map(|class| self.labels[class].clone())
            .collect())
    }

    /// The number of the class with the highest score in each row, and the first of those that tie.
    pub fn best_indices<F: Float>(&self, scores: ArrayView2<F>) -> Result<Vec<usize>, CoreError> {
        if scores.ncols() != self.labels.len() || self.labels.is_empty() {
            return Err(CoreError::Damaged("its scores do not match its classes"));
        }
        Ok(scores.outer_iter().map(highest).collect())
    }
}

fn highest<F: Float>(scores: ArrayView1<F>) -> usize {
    let mut best = 0;
    for class in 1..scores.len() {
        if scores[class] > scores[best] {
            best = class;
        }
    }
    best
}
