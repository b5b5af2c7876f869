//! From any linfa model and a dataset to an [`Evaluation`].

use std::collections::BTreeSet;

use linfa::dataset::{AsSingleTargets, Label};
use linfa::traits::PredictInplace;
use linfa::{Dataset, DatasetBase, Float};
use mercer_core::dataset::{owned, widen};
use mercer_core::{Classifier, CoreError, relay};
use ndarray::{Array1, Array2, ArrayBase, ArrayView1, Data, Ix1, Ix2};

use super::evaluation::{Evaluation, are_probabilities};
use super::metric::Metric;

/// Which output of a model of type `M` is judged against targets of type `T`: [`Values`], [`Scores`] or [`PredictedLabels`].
pub trait Output<F, M, T>: Copy + Sync {
    /// The outputs at `records` beside their `targets`, without weights. The classes are those of the model and
    /// of `all_targets`, in sorted order.
    #[doc(hidden)]
    fn compare(
        self,
        model: &M,
        records: &Array2<F>,
        targets: ArrayView1<T>,
        all_targets: ArrayView1<T>,
    ) -> Result<Evaluation, CoreError>;
}

/// The numbers that any linfa regression predicts.
#[derive(Debug, Clone, Copy)]
pub struct Values;

/// The class scores or the probabilities of a [`Classifier`].
#[derive(Debug, Clone, Copy)]
pub struct Scores;

/// The labels that any linfa classifier predicts.
#[derive(Debug, Clone, Copy)]
pub struct PredictedLabels;

impl<F: Float, M: PredictInplace<Array2<F>, Array1<F>>> Output<F, M, F> for Values {
    fn compare(
        self,
        model: &M,
        records: &Array2<F>,
        targets: ArrayView1<F>,
        _: ArrayView1<F>,
    ) -> Result<Evaluation, CoreError> {
        Evaluation::of_values(
            relay::predict(model, records)?.mapv(widen),
            targets.mapv(widen),
        )
    }
}

impl<F: Float, L: Label, M: Classifier<F, Label = L>> Output<F, M, L> for Scores {
    fn compare(
        self,
        model: &M,
        records: &Array2<F>,
        targets: ArrayView1<L>,
        all_targets: ArrayView1<L>,
    ) -> Result<Evaluation, CoreError> {
        let own_scores = model
            .class_scores(records)
            .map_err(|error| CoreError::inside(&error))?
            .mapv(widen);
        let own_labels = model.classes().labels();
        let labels = sorted(own_labels.iter().chain(&all_targets));

        // A class that the model lacks is never predicted.
        let least = if are_probabilities(own_scores.view()) {
            0.0
        } else {
            f64::MIN
        };
        let mut scores = Array2::from_elem((records.nrows(), labels.len()), least);
        for (class, column) in numbers(own_labels, &labels)
            .into_iter()
            .zip(own_scores.columns())
        {
            scores.column_mut(class).assign(&column);
        }
        Evaluation::of_scores(scores, numbers(targets, &labels))
    }
}

impl<F: Float, L: Label, M: PredictInplace<Array2<F>, Array1<L>>> Output<F, M, L>
    for PredictedLabels
{
    fn compare(
        self,
        model: &M,
        records: &Array2<F>,
        targets: ArrayView1<L>,
        all_targets: ArrayView1<L>,
    ) -> Result<Evaluation, CoreError> {
        let predicted: Array1<L> = relay::predict(model, records)?;
        let labels = sorted(predicted.iter().chain(&all_targets));
        let mut scores = Array2::zeros((predicted.len(), labels.len().max(2)));
        for (row, class) in numbers(&predicted, &labels).into_iter().enumerate() {
            scores[[row, class]] = 1.0;
        }
        Ok(Evaluation::of_scores(scores, numbers(targets, &labels))?.without_probabilities())
    }
}

fn sorted<'a, L: Label>(labels: impl Iterator<Item = &'a L>) -> Vec<&'a L> {
    labels.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The place of each label among the `sorted` ones.
fn numbers<'a, L: Label + 'a>(
    labels: impl IntoIterator<Item = &'a L>,
    sorted: &[&L],
) -> Vec<usize> {
    labels
        .into_iter()
        .map(|label| sorted.partition_point(|&other| other < label))
        .collect()
}

impl Evaluation {
    /// An output of any linfa model on a dataset, with the dataset's weights.
    ///
    /// Classes are numbered in the sorted order of the labels that the model or the dataset has.
    pub fn of<F: Float, M, T: Clone>(
        output: impl Output<F, M, T>,
        model: &M,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsSingleTargets<Elem = T>>,
    ) -> Result<Self, CoreError> {
        let data = owned(dataset)?;
        Self::at_records(output, model, &data.records, &data)
    }

    /// The outputs at other `records`, beside the targets and the weights of `data`.
    pub(crate) fn at_records<F: Float, M, T>(
        output: impl Output<F, M, T>,
        model: &M,
        records: &Array2<F>,
        data: &Dataset<F, T, Ix1>,
    ) -> Result<Self, CoreError> {
        let weights = (0..records.nrows())
            .map(|row| f64::from(data.weight_for(row)))
            .collect();
        output
            .compare(model, records, data.targets.view(), data.targets.view())?
            .weights(weights)
    }
}

/// A [`Loss`](crate::Loss) by which a search ranks on any metric, from [`Metric::of`].
///
/// It is the mean over the folds of the metric's [shortfall](Metric::shortfall), such as 1 - AUC.
#[derive(Debug, Clone, Copy)]
pub struct MetricLoss<O> {
    pub(crate) metric: Metric,
    pub(crate) output: O,
}

impl Metric {
    /// This metric of a model's `output`, as the loss of a search: `Search::params(grid, Metric::Auc.of(Scores))`.
    pub fn of<O>(self, output: O) -> MetricLoss<O> {
        MetricLoss {
            metric: self,
            output,
        }
    }
}
