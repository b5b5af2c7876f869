//! A model's intervals, bands and sets of labels, and which of its parts gives each.

use super::decision::Decision;
use mercer_conformal::{ConformalError, Coverage, LabelSets, Predicted, PredictionIntervals};
use mercer_core::{CoreError, Persist};
use mercer_kernel_ridge::ConfidenceBands;
use mercer_kernels::AnyKernel;
use ndarray::{Array2, Axis, Zip};
use serde::{Deserialize, Serialize};

use super::estimator::Estimator;
use super::predictions::Bounds;
use crate::error::AutoError;
use crate::stack::posterior::Posterior;

const NOT_CALIBRATED: &str =
    "`level` needs a model that was calibrated; fit it again with `intervals`";
const MISMATCHED: CoreError = CoreError::Damaged("its error bars do not match its targets");

/// What a band around predictions covers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BandKind {
    /// A new observation, with its noise. For a classifier it is a set of labels.
    #[default]
    Prediction,
    /// The true function, at each row on its own.
    Pointwise,
    /// The true function, at all the rows at once.
    Simultaneous,
    /// The middle share of the bootstrap's refits at each row. It shows how the fit varies from sample to
    /// sample, and not its bias.
    Percentile,
}

/// What a fit has added to its estimator, to say how far it can be trusted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ErrorBars {
    /// For each target of a regression that was calibrated.
    pub(crate) intervals: Vec<PredictionIntervals>,
    /// What gives those the deviations of the `auto` model, if they take them.
    pub(crate) posterior: Option<Posterior>,
    /// For a classifier that was calibrated.
    pub(crate) sets: Option<LabelSets>,
    /// For each target of a regression, if they were asked for and the rows are independent.
    pub(crate) confidence: Vec<ConfidenceBands<f64, AnyKernel>>,
    /// For a classifier that was asked for probabilities or a threshold.
    #[serde(default)]
    pub(crate) decision: Decision,
}

impl ErrorBars {
    /// The band around the `values` that the estimator gives at the records.
    pub(crate) fn band(
        &self,
        estimator: &Estimator,
        records: &Array2<f64>,
        values: &Array2<f64>,
        kind: BandKind,
        level: f64,
    ) -> Result<Bounds, AutoError> {
        let is_process = matches!(estimator, Estimator::GaussianProcess(_));
        let bounds = match kind {
            BandKind::Prediction if !self.intervals.is_empty() => {
                match self.prediction_intervals(estimator, records, values, level) {
                    // A Gaussian process has an interval of its own, for levels that its rows are too few to check.
                    Err(AutoError::Conformal(ConformalError::TooFewRows { .. })) if is_process => {
                        estimator.band(records, kind, level)?
                    }
                    outcome => outcome?,
                }
            }
            BandKind::Pointwise if is_process => estimator.band(records, kind, level)?,
            BandKind::Pointwise | BandKind::Simultaneous if !self.confidence.is_empty() => {
                self.confidence_band(records, values, kind, level)?
            }
            _ => estimator.band(records, kind, level)?,
        };
        if bounds.lower.dim() != values.dim() {
            return Err(MISMATCHED.into());
        }
        Ok(bounds)
    }

    /// Whether each class is in the set of each row of `scores`.
    pub(crate) fn label_sets(
        &self,
        scores: &Array2<f64>,
        level: f64,
        coverage: Coverage,
    ) -> Result<Array2<bool>, AutoError> {
        let sets = self.sets.as_ref().ok_or(not_calibrated())?;
        Ok(sets.at(scores.view(), level, coverage)?)
    }

    fn prediction_intervals(
        &self,
        estimator: &Estimator,
        records: &Array2<f64>,
        values: &Array2<f64>,
        level: f64,
    ) -> Result<Bounds, AutoError> {
        let deviations = match (&self.posterior, estimator.blend()) {
            (Some(posterior), Some(blend)) => Some(
                posterior
                    .deviations(blend, records.view())?
                    .insert_axis(Axis(1)),
            ),
            _ => estimator.deviations(records)?,
        };
        let mut bounds = Bounds::at(values);
        for (target, intervals) in self.intervals.iter().enumerate() {
            let own_deviations = deviations
                .as_ref()
                .map(|deviations| deviations.column(target));
            let rows = Predicted::new(records.view(), values.column(target))
                .with_deviations(own_deviations);
            // The `auto` model keeps to its rows by itself.
            let anchors = match estimator.blend() {
                Some(_) => values.column(target).to_owned(),
                None => intervals.support().anchors(rows, |places| {
                    Ok::<_, AutoError>(estimator.values(&places)?.column(target).to_owned())
                })?,
            };
            for (row, ends) in intervals
                .at(rows.with_anchors(anchors.view()), level)?
                .into_iter()
                .enumerate()
            {
                bounds.lower[[row, target]] = ends.lower;
                bounds.upper[[row, target]] = ends.upper;
            }
        }
        Ok(bounds)
    }

    /// The band is centred on a fit of its own, so it is stretched where it would miss the prediction.
    fn confidence_band(
        &self,
        records: &Array2<f64>,
        values: &Array2<f64>,
        kind: BandKind,
        level: f64,
    ) -> Result<Bounds, AutoError> {
        let mut bounds = Bounds::at(values);
        for (target, bands) in self.confidence.iter().enumerate() {
            let band = match kind {
                BandKind::Simultaneous => bands.simultaneous(records, level)?,
                _ => bands.pointwise(records, level)?,
            };
            Zip::from(bounds.lower.column_mut(target))
                .and(&band.lower)
                .for_each(|end, &lower| *end = end.min(lower));
            Zip::from(bounds.upper.column_mut(target))
                .and(&band.upper)
                .for_each(|end, &upper| *end = end.max(upper));
        }
        Ok(bounds)
    }

    /// Refuses loaded parts that are out of range, or are not for so many targets.
    pub(crate) fn validate(&self, targets: usize) -> Result<(), CoreError> {
        if ![self.intervals.len(), self.confidence.len()]
            .iter()
            .all(|&count| count == 0 || count == targets)
        {
            return Err(MISMATCHED);
        }
        self.intervals.iter().try_for_each(Persist::validate)?;
        self.sets.iter().try_for_each(Persist::validate)?;
        self.confidence.iter().try_for_each(Persist::validate)
    }
}

pub(super) fn not_calibrated() -> AutoError {
    AutoError::unsuited(NOT_CALIBRATED)
}
