//! What a search ranks its candidates by, and the usual losses of a prediction and its target.

use crate::metrics::{Evaluation, MetricLoss, Output};
use linfa::Float;
use linfa::dataset::{Dataset, DatasetView, TargetDim};
use linfa::traits::PredictInplace;
use mercer_core::dataset::widen;
use mercer_core::relay;
use ndarray::Ix1;
use ndarray::{Array, Array2, Axis};

/// If the loss between unrelated values is below this, the loss of a good prediction can underflow.
const LEAST_SAFE_LOSS: f64 = f64::MIN_POSITIVE / (f64::EPSILON * f64::EPSILON);

/// What a search ranks models of type `M` by, on targets of type `T`.
///
/// It is implemented for every function of a prediction and its target, such as [`squared_error`],
/// for [`ScoreLoss`](crate::ScoreLoss), which judges a classifier by its scores, and for [`MetricLoss`].
pub trait Loss<F, M, T, I: TargetDim> {
    /// Whether a miss is a wrong label, so that the share of misses is worth reporting.
    #[doc(hidden)]
    const HAS_ERROR_RATE: bool = false;

    /// The outcome for each held-out target. `rows` has the rows' numbers in the whole dataset.
    #[doc(hidden)]
    fn judge(
        &self,
        model: &M,
        held_out: &Dataset<F, T, I>,
        rows: &[usize],
    ) -> Result<Vec<Outcome>, String>;

    /// Whether the loss is next to nothing even between one target and every other.
    ///
    /// That tells a loss that has underflowed from one that forgives small errors.
    #[doc(hidden)]
    fn is_blind(&self, _data: &DatasetView<F, T, I>) -> bool {
        false
    }
}

/// How a model did on one held-out target.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct Outcome {
    pub(super) loss: f64,
    pub(super) weight: f64,
    /// Whether the prediction differs from the target.
    pub(super) is_miss: bool,
}

impl<F, M, T, I, C> Loss<F, M, T, I> for C
where
    F: Float,
    M: PredictInplace<Array2<F>, Array<T, I>>,
    T: PartialEq,
    I: TargetDim,
    C: Fn(&T, &T) -> f64,
{
    fn judge(
        &self,
        model: &M,
        held_out: &Dataset<F, T, I>,
        rows: &[usize],
    ) -> Result<Vec<Outcome>, String> {
        let predictions: Array<T, I> =
            relay::predict(model, held_out.records()).map_err(|error| {
                let row_of_data = |row| rows.get(row).copied().unwrap_or(row);
                error.map_row(row_of_data).to_string()
            })?;
        if predictions.shape() != held_out.targets.shape() {
            return Err("the model must give a prediction for each target".into());
        }

        let mut outcomes = Vec::with_capacity(predictions.len());
        let pairs = predictions.outer_iter().zip(held_out.targets.outer_iter());
        for (row, (predictions, targets)) in pairs.enumerate() {
            for (predicted, target) in predictions.iter().zip(&targets) {
                outcomes.push(Outcome {
                    loss: self(predicted, target),
                    weight: f64::from(held_out.weight_for(row)),
                    is_miss: predicted != target,
                });
            }
        }
        Ok(outcomes)
    }

    fn is_blind(&self, data: &DatasetView<F, T, I>) -> bool {
        let is_negligible = |predicted, target| self(predicted, target).abs() < LEAST_SAFE_LOSS;
        let counted_targets = || {
            let rows = (0..data.records.nrows()).filter(|&row| data.weight_for(row) > 0.0);
            rows.flat_map(|row| data.targets.index_axis(Axis(0), row))
        };
        counted_targets().next().is_some_and(|first| {
            counted_targets()
                .all(|other| is_negligible(first, other) && is_negligible(other, first))
        })
    }
}

impl<F: Float, M, T, O: Output<F, M, T>> Loss<F, M, T, Ix1> for MetricLoss<O> {
    fn judge(
        &self,
        model: &M,
        held_out: &Dataset<F, T, Ix1>,
        rows: &[usize],
    ) -> Result<Vec<Outcome>, String> {
        let value = Evaluation::at_records(self.output, model, &held_out.records, held_out)
            .and_then(|evaluation| evaluation.value(self.metric))
            .map_err(|error| {
                error
                    .map_row(|row| rows.get(row).copied().unwrap_or(row))
                    .to_string()
            })?;
        // Such a metric belongs to the whole fold, which is therefore one outcome.
        let weight = (0..rows.len())
            .map(|row| f64::from(held_out.weight_for(row)))
            .sum();
        Ok(vec![Outcome {
            loss: self.metric.shortfall(value),
            weight,
            is_miss: false,
        }])
    }
}

/// The loss of a prediction of this `quantile`: the size of the error, times the quantile if the target is
/// above the prediction, and times one less the quantile if it is below.
///
/// Source: Koenker and Bassett (1978), "Regression quantiles".
pub fn pinball<F: Float>(quantile: f64) -> impl Fn(&F, &F) -> f64 + Copy + Sync {
    move |predicted, target| {
        let excess = widen(*target) - widen(*predicted);
        (quantile * excess).max((quantile - 1.0) * excess)
    }
}

/// The usual loss of a regression: the square of the prediction less the target.
///
/// The square overflows if the error is beyond about 1e154, and underflows below about 1e-154. A
/// search then gives an error that says so.
pub fn squared_error<F: Float>(predicted: &F, target: &F) -> f64 {
    let error = widen(*predicted) - widen(*target);
    error * error
}

/// The usual loss of a classifier: 1 for a wrong label, and 0 for the right one.
pub fn zero_one<L: PartialEq>(predicted: &L, target: &L) -> f64 {
    if predicted == target { 0.0 } else { 1.0 }
}
