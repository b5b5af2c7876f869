//! From a model's outputs at held-out rows to its prediction intervals, or to its sets of labels.

use crate::model::decision::Decision;
use mercer_conformal::{HeldOut, LabelSets, Predicted, PredictionIntervals, Support};
use mercer_core::dataset::take;
use mercer_core::{ErrorExt, Observer};

use ndarray::{Array1, ArrayView1, s};

use super::targets::{Targets, Training};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::held_out::HeldOutRows;
use crate::job::{Job, ModelKind};

use crate::model::error_bars::ErrorBars;

/// So many rows that did not shape the settings fix the coverage to within about 2.5 points. With fewer,
/// the other rows calibrate too.
const ENOUGH_UNSEEN: usize = 150;
/// So many are enough to show how much too small the errors of the other rows are.
const FEWEST_UNSEEN: usize = 20;

pub(super) struct Calibrating<'a> {
    pub(super) job: &'a Job,
    pub(super) training: &'a Training,
    pub(super) held_out: &'a HeldOutRows,
    /// The labels of a classifier, in the order of its scores.
    pub(super) classes: &'a [String],
    /// The number of settings that were tuned.
    pub(super) parameters: usize,
}

impl Calibrating<'_> {
    pub(super) fn error_bars(&self) -> Result<ErrorBars, AutoError> {
        let mut error_bars = ErrorBars::default();
        match &self.training.targets {
            Targets::Quantities(values) => {
                for (target, values) in values.columns().into_iter().enumerate() {
                    error_bars.intervals.push(self.intervals(target, values)?);
                }
            }
            Targets::Labels(labels) => {
                (error_bars.sets, error_bars.decision) = self.for_classes(labels)?
            }
        }
        Ok(error_bars)
    }

    /// The errors of the first target, or a classifier's mistakes, in the order of the rows.
    pub(super) fn errors_in_order(&self) -> Array1<f64> {
        let HeldOutRows { rows, outputs, .. } = self.held_out;
        let mut places: Vec<_> = (0..rows.len()).collect();
        places.sort_by_key(|&place| rows[place]);
        let error_at = |place: usize| match &self.training.targets {
            Targets::Quantities(values) => values[[rows[place], 0]] - outputs[[place, 0]],
            Targets::Labels(labels) => {
                let best = outputs
                    .row(place)
                    .fold(f64::MIN, |best, &score| best.max(score));
                let class = self.classes.binary_search(&labels[rows[place]]);
                f64::from(!class.is_ok_and(|class| outputs[[place, class]] == best))
            }
        };
        places.into_iter().map(error_at).collect()
    }

    fn weights(&self) -> Array1<f64> {
        take(self.training.weights.view(), &self.held_out.rows).mapv(f64::from)
    }

    fn intervals(
        &self,
        target: usize,
        values: ArrayView1<f64>,
    ) -> Result<PredictionIntervals, AutoError> {
        let HeldOutRows {
            rows,
            outputs,
            deviations,
            unseen,
        } = self.held_out;
        let predictions = outputs.column(target);
        let mut residuals = take(values, rows) - predictions;
        let mut calibrating = *unseen;
        if *unseen < ENOUGH_UNSEEN {
            let optimism = self.optimism(&residuals);
            residuals
                .slice_mut(s![*unseen..])
                .mapv_inplace(|residual| residual * optimism);
            calibrating = rows.len();
        }

        let records = take(self.training.records.view(), rows);
        let weights = self.weights();
        let groups = self
            .training
            .dependence
            .units_to_leave_out(rows.iter().copied());
        let deviations = deviations
            .as_ref()
            .map(|deviations| deviations.column(target));
        let predicted =
            Predicted::new(records.view(), predictions.view()).with_deviations(deviations);
        let mut held_out = HeldOut::new(predicted, residuals.view())
            .with_groups(groups.as_deref())
            .calibrating_on(calibrating);
        let mut support = Support::new(self.training.records.view(), values)?;
        // To a Gaussian process a weight is a precision, and its deviations already say how far a row is.
        if self.job.model() == ModelKind::Gp {
            support = support.without_widening();
        } else {
            held_out = held_out.with_weights(weights.view());
        }
        Ok(PredictionIntervals::with_support(&held_out, support)?)
    }

    /// The factor by which the errors at rows that shaped the settings are too small.
    ///
    /// Without other rows to compare, each setting is taken to have fitted one row's worth of noise.
    fn optimism(&self, residuals: &Array1<f64>) -> f64 {
        let unseen = self.held_out.unseen;
        if unseen < FEWEST_UNSEEN {
            return (1.0 + self.parameters as f64 / residuals.len() as f64).sqrt();
        }
        let mean_size = |part: ArrayView1<f64>| part.abs().mean().filter(|size| size.is_normal());
        match (
            mean_size(residuals.slice(s![..unseen])),
            mean_size(residuals.slice(s![unseen..])),
        ) {
            (Some(of_unseen), Some(of_seen)) => (of_unseen / of_seen).max(1.0),
            _ => 1.0,
        }
    }

    /// Rows of a class that has no weight are passed over, since the model does not know it.
    /// The sets of labels, and the calibration and the threshold that the job asks for.
    fn for_classes(
        &self,
        labels: &Array1<String>,
    ) -> Result<(Option<LabelSets>, Decision), AutoError> {
        let class_at = |(place, &row): (usize, &usize)| {
            Some((place, self.classes.binary_search(&labels[row]).ok()?))
        };
        let (places, classes): (Vec<_>, Vec<_>) = self
            .held_out
            .rows
            .iter()
            .enumerate()
            .filter_map(class_at)
            .unzip();
        let scores = take(self.held_out.outputs.view(), &places);
        let weights = take(self.weights().view(), &places);
        let sets = LabelSets::new(scores.view(), &classes, weights.view())?;
        Ok((
            Some(sets),
            Decision::fit(self.job, self.classes, scores, classes, weights)?,
        ))
    }
}

/// Error bars that cannot be made, as on a handful of rows, are no reason to lose the fit. The observer
/// hears the `event` with the cause instead.
pub(super) fn unless_failed<T>(
    outcome: Result<T, AutoError>,
    event: fn(String) -> AutoEvent,
    observer: &Observer,
) -> Result<Option<T>, AutoError> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is_cancelled() => Err(error),
        Err(error) => {
            observer.emit(event(error.to_string()));
            Ok(None)
        }
    }
}
