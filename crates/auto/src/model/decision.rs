//! From a classifier's scores to calibrated probabilities, and from those to a label.

use mercer_compose::{Evaluation, ScoreCalibration, ThresholdRule};
use mercer_core::{CoreError, Persist};
use mercer_table::Levels;
use ndarray::{Array1, Array2, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::error::AutoError;
use crate::job::{Job, ModelKind};

/// What a classifier does with its scores. By default it takes the highest as it is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Decision {
    pub(crate) calibration: Option<ScoreCalibration>,
    pub(crate) threshold: Option<Threshold>,
}

/// One of two classes is predicted from this probability on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Threshold {
    pub(crate) class: usize,
    pub(crate) probability: f64,
}

impl Decision {
    /// What the job asks for, from the `scores` of held-out rows and the numbers of their `observed` classes.
    pub(crate) fn fit(
        job: &Job,
        labels: &[String],
        mut scores: Array2<f64>,
        observed: Vec<usize>,
        weights: Array1<f64>,
    ) -> Result<Self, AutoError> {
        let mut decision = Self::default();
        let has_probabilities = matches!(job.model(), ModelKind::Auto | ModelKind::Logistic);
        // A fold that lacks a class gives it the least float, which is no score to fit a curve to.
        let least = scores.fold(0.0, |least: f64, &score| {
            if score > f64::MIN {
                least.min(score)
            } else {
                least
            }
        });
        scores.mapv_inplace(|score| score.max(least));
        if job.calibrate || (job.threshold.is_some() && !has_probabilities) {
            let weights = &weights / weights.mean().unwrap_or(1.0);
            decision.calibration = Some(ScoreCalibration::fit(
                scores.view(),
                &observed,
                weights.view(),
            )?);
        }
        if let Some(rule) = job.threshold {
            decision.threshold =
                Some(decision.choose_threshold(job, rule, labels, scores, observed, weights)?);
        }
        Ok(decision)
    }

    fn choose_threshold(
        &self,
        job: &Job,
        rule: ThresholdRule,
        labels: &[String],
        scores: Array2<f64>,
        observed: Vec<usize>,
        weights: Array1<f64>,
    ) -> Result<Threshold, AutoError> {
        let mut evaluation =
            Evaluation::of_scores(self.calibrated(scores)?, observed)?.weights(weights)?;
        let mut class = 1;
        if let Some(label) = &job.positive {
            class = class_named("positive", label, labels)?;
            evaluation = evaluation.positive(class)?;
        }
        Ok(Threshold {
            class,
            probability: evaluation.threshold(rule)?,
        })
    }

    /// The probabilities if there is a calibration, and otherwise the scores as they are.
    pub(crate) fn calibrated(&self, scores: Array2<f64>) -> Result<Array2<f64>, CoreError> {
        match &self.calibration {
            Some(calibration) => calibration.probabilities(scores.view()),
            None => Ok(scores),
        }
    }

    /// The class of each row, if there is a threshold.
    pub(crate) fn classes(&self, probabilities: ArrayView2<f64>) -> Option<Vec<usize>> {
        let Threshold { class, probability } = self.threshold?;
        let class_at = |&found: &f64| {
            if found >= probability {
                class
            } else {
                1 - class
            }
        };
        Some(probabilities.column(class).iter().map(class_at).collect())
    }

    pub(crate) fn validate(&self, classes: usize) -> Result<(), CoreError> {
        if let Some(calibration) = &self.calibration {
            calibration.validate()?;
            calibration
                .probabilities(Array2::zeros((1, classes)).view())
                .map_err(|_| CoreError::Damaged("its calibration does not match its classes"))?;
        }
        if self.threshold.is_some_and(|threshold| {
            classes != 2 || threshold.class > 1 || !threshold.probability.is_finite()
        }) {
            return Err(CoreError::Damaged("its threshold is out of range"));
        }
        Ok(())
    }
}

/// The number of the class that an `option` names by its `label`.
pub(crate) fn class_named(
    option: &'static str,
    label: &str,
    classes: &[String],
) -> Result<usize, AutoError> {
    Levels::new(classes)
        .find(label)
        .ok_or_else(|| AutoError::UnknownClass {
            option,
            label: label.into(),
            classes: classes.to_vec(),
        })
}
