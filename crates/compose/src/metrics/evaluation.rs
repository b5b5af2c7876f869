//! Predictions beside what was observed.

use mercer_core::CoreError;
use mercer_core::dataset::{check_finite, check_length, check_weights};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip, concatenate};

use super::metric::Metric;
use super::prepared::Prepared;

/// Scores are taken for probabilities if each row sums to 1 within this.
const PROBABILITY_ROUNDING: f64 = 1e-4;
pub(super) const NEEDS_CLASSES: CoreError =
    CoreError::Unsuited("this needs a classifier, and the predictions are numbers");

/// A model's predictions for some rows beside what was observed there, from which every [`Metric`] follows.
///
/// ```
/// use mercer_compose::{Evaluation, Metric};
/// use ndarray::array;
///
/// let evaluation = Evaluation::of_values(array![1.0, 2.0, 5.0], array![1.0, 3.0, 3.0])?;
/// assert_eq!(evaluation.value(Metric::Mae)?, 1.0);
/// # Ok::<(), mercer_compose::CoreError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Evaluation {
    pub(super) pairs: Pairs,
    pub(super) weights: Array1<f64>,
    pub(super) error_bars: Option<ErrorBars>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Pairs {
    Values {
        predicted: Array1<f64>,
        observed: Array1<f64>,
    },
    Classes(Classified),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Classified {
    /// A column for each class.
    pub(super) scores: Array2<f64>,
    pub(super) are_probabilities: bool,
    pub(super) predicted: Vec<usize>,
    /// A number past the columns of `scores` is a class that the model lacks.
    pub(super) observed: Vec<usize>,
    pub(super) positive: usize,
}

/// How each row's interval, or set of labels, did.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct ErrorBars {
    /// It is 1 where the observed value is inside, and 0 where it is not.
    pub(super) hits: Vec<f64>,
    pub(super) widths: Vec<f64>,
}

impl Evaluation {
    /// The predictions of a regression.
    pub fn of_values(predicted: Array1<f64>, observed: Array1<f64>) -> Result<Self, CoreError> {
        check_length(observed.len(), "predictions", predicted.len())?;
        check_finite("predictions", predicted.view().insert_axis(Axis(1)))?;
        check_finite("targets", observed.view().insert_axis(Axis(1)))?;
        Self::unweighted(
            observed.len(),
            Pairs::Values {
                predicted,
                observed,
            },
        )
    }

    /// The `scores` of a classifier, with a column for each class, and the number of each row's `observed` class.
    ///
    /// The highest score is the predicted class. Scores that are shares of 1 are taken for probabilities. A number past
    /// the last column is a class that the model lacks.
    pub fn of_scores(scores: Array2<f64>, observed: Vec<usize>) -> Result<Self, CoreError> {
        check_length(observed.len(), "rows of scores", scores.nrows())?;
        check_finite("scores", scores.view())?;
        if scores.ncols() < 2 && !observed.is_empty() {
            return Err(CoreError::TooFewClasses);
        }
        let are_probabilities = are_probabilities(scores.view());
        let highest = |row: ArrayView1<f64>| {
            (1..row.len()).fold(
                0,
                |best, class| if row[class] > row[best] { class } else { best },
            )
        };
        let predicted = scores.outer_iter().map(highest).collect();
        Self::unweighted(
            observed.len(),
            Pairs::Classes(Classified {
                scores,
                are_probabilities,
                predicted,
                observed,
                positive: 1,
            }),
        )
    }

    fn unweighted(rows: usize, pairs: Pairs) -> Result<Self, CoreError> {
        if rows == 0 {
            return Err(CoreError::NoRows);
        }
        Ok(Self {
            pairs,
            weights: Array1::ones(rows),
            error_bars: None,
        })
    }

    /// Gives each row a weight. A weight of k counts as k copies in a metric, but the row is resampled as one.
    pub fn weights(mut self, weights: Array1<f64>) -> Result<Self, CoreError> {
        check_weights(self.rows(), weights.iter().copied())?;
        let greatest = weights.fold(0.0, |greatest: f64, &weight| greatest.max(weight));
        if greatest == 0.0 {
            return Err(CoreError::NoRows);
        }
        // Only their ratios matter, and so no sum of them can overflow.
        self.weights = weights / greatest;
        Ok(self)
    }

    /// Sets which of two classes is the one to be found. The default is the second.
    pub fn positive(mut self, class: usize) -> Result<Self, CoreError> {
        let classified = self.classified_mut()?;
        if classified.scores.ncols() != 2 || class > 1 {
            return Err(CoreError::Unsuited("`positive` names one of two classes"));
        }
        classified.positive = class;
        Ok(self)
    }

    /// Sets the predicted classes, for a model that does not simply take the highest score.
    pub fn predicted_classes(mut self, predicted: Vec<usize>) -> Result<Self, CoreError> {
        check_length(self.rows(), "predictions", predicted.len())?;
        self.classified_mut()?.predicted = predicted;
        Ok(self)
    }

    /// Adds a regression's prediction intervals, for [`Metric::Coverage`] and [`Metric::Width`].
    pub fn intervals(
        mut self,
        lower: ArrayView1<f64>,
        upper: ArrayView1<f64>,
    ) -> Result<Self, CoreError> {
        let Pairs::Values { observed, .. } = &self.pairs else {
            return Err(CoreError::Unsuited(
                "a classifier has sets of labels, and no intervals",
            ));
        };
        for ends in [lower.view(), upper.view()] {
            check_length(self.rows(), "ends of intervals", ends.len())?;
            check_finite("intervals", ends.insert_axis(Axis(1)))?;
        }
        let hits = Zip::from(observed)
            .and(lower)
            .and(upper)
            .map_collect(|y, lower, upper| f64::from(lower <= y && y <= upper));
        self.error_bars = Some(ErrorBars {
            hits: hits.to_vec(),
            widths: (&upper - &lower).to_vec(),
        });
        Ok(self)
    }

    /// Adds a classifier's sets of labels, as whether each class is in the set of each row.
    pub fn label_sets(mut self, sets: ArrayView2<bool>) -> Result<Self, CoreError> {
        check_length(self.rows(), "sets of labels", sets.nrows())?;
        let observed = &self.classified()?.observed;
        let hit = |(row, &class): (usize, &usize)| f64::from(sets.get([row, class]) == Some(&true));
        let size = |set: ArrayView1<bool>| set.iter().filter(|&&is_in| is_in).count() as f64;
        self.error_bars = Some(ErrorBars {
            hits: observed.iter().enumerate().map(hit).collect(),
            widths: sets.outer_iter().map(size).collect(),
        });
        Ok(self)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.weights.len()
    }

    /// The predicted and the observed values of a regression, or `None` for a classifier.
    pub fn values(&self) -> Option<(ArrayView1<'_, f64>, ArrayView1<'_, f64>)> {
        match &self.pairs {
            Pairs::Values {
                predicted,
                observed,
            } => Some((predicted.view(), observed.view())),
            Pairs::Classes(_) => None,
        }
    }

    /// The scores of a classifier, with a column for each class, or `None` for a regression.
    pub fn scores(&self) -> Option<ArrayView2<'_, f64>> {
        Some(self.classified().ok()?.scores.view())
    }

    /// The metrics that are defined on these rows.
    pub fn metrics(&self) -> Vec<Metric> {
        Metric::ALL
            .into_iter()
            .filter(|&metric| self.value(metric).is_ok())
            .collect()
    }

    /// The value of a metric. It is an error if the metric does not suit the predictions, or is undefined, as
    /// the AUC of one class is.
    pub fn value(&self, metric: Metric) -> Result<f64, CoreError> {
        Prepared::of(self, metric)?.at(self.weights.as_slice().expect("it is contiguous"))
    }

    /// The rows of all the `parts`, one after another, with these `weights`.
    pub(crate) fn joined(parts: &[Self], weights: Array1<f64>) -> Result<Self, CoreError> {
        let mismatched = |_| CoreError::Unsuited("the folds give different kinds of prediction");
        let joined =
            if let Some(values) = parts.iter().map(Self::values).collect::<Option<Vec<_>>>() {
                let predicted = values
                    .iter()
                    .flat_map(|(predicted, _)| predicted)
                    .copied()
                    .collect();
                let observed = values
                    .iter()
                    .flat_map(|(_, observed)| observed)
                    .copied()
                    .collect();
                Self::of_values(predicted, observed)?
            } else {
                let all: Vec<_> = parts
                    .iter()
                    .map(Self::classified)
                    .collect::<Result<_, _>>()?;
                let scores: Vec<_> = all.iter().map(|part| part.scores.view()).collect();
                let observed = all
                    .iter()
                    .flat_map(|part| &part.observed)
                    .copied()
                    .collect();
                let mut joined =
                    Self::of_scores(concatenate(Axis(0), &scores).map_err(mismatched)?, observed)?;
                joined.classified_mut()?.are_probabilities =
                    all.iter().all(|part| part.are_probabilities);
                joined
            };
        joined.weights(weights)
    }

    /// Says that a classifier's scores are no probabilities, even if they look like them, as votes do.
    pub fn without_probabilities(mut self) -> Self {
        if let Pairs::Classes(classified) = &mut self.pairs {
            classified.are_probabilities = false;
        }
        self
    }

    pub(super) fn classified(&self) -> Result<&Classified, CoreError> {
        match &self.pairs {
            Pairs::Classes(classified) => Ok(classified),
            Pairs::Values { .. } => Err(NEEDS_CLASSES),
        }
    }

    fn classified_mut(&mut self) -> Result<&mut Classified, CoreError> {
        match &mut self.pairs {
            Pairs::Classes(classified) => Ok(classified),
            Pairs::Values { .. } => Err(NEEDS_CLASSES),
        }
    }
}

impl Classified {
    /// The classes that are each ranked against the rest.
    pub(super) fn ranked_classes(&self) -> Vec<usize> {
        match self.scores.ncols() {
            2 => vec![self.positive],
            count => (0..count).collect(),
        }
    }

    pub(super) fn probabilities(&self) -> Result<ArrayView2<'_, f64>, CoreError> {
        if !self.are_probabilities {
            return Err(CoreError::Unsuited(
                "this needs probabilities, which the classifier has only once it is calibrated",
            ));
        }
        Ok(self.scores.view())
    }
}

/// Whether each row of `scores` is made of shares of 1.
pub(crate) fn are_probabilities(scores: ArrayView2<f64>) -> bool {
    scores.outer_iter().all(|row| {
        row.iter().all(|&score| score >= 0.0) && (row.sum() - 1.0).abs() < PROBABILITY_ROUNDING
    })
}
