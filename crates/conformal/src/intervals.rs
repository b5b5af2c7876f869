//! Calibrated prediction intervals.

use mercer_core::{CoreError, Persist};
use serde::{Deserialize, Serialize};

use crate::error::{ConformalError, require_sound};
use crate::noise::{NoiseModel, Sides};
use crate::rows::{HeldOut, Predicted};
use crate::scores::Scores;
use crate::support::{Ends, Support};

/// Intervals for new observations around one model's predictions, at any level.
///
/// If new rows are like the held-out ones, an interval holds about its level of them. That is so
/// overall, and roughly so wherever the [`NoiseModel`] can tell rows apart.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PredictionIntervals {
    noise: NoiseModel,
    scores: Scores,
    support: Support,
}

impl PredictionIntervals {
    /// Calibrates on a model's errors at held-out rows. The training rows are taken to lie where those do.
    pub fn new(held_out: &HeldOut) -> Result<Self, ConformalError> {
        held_out.check()?;
        let targets = &held_out.predicted.values + &held_out.residuals;
        Self::with_support(
            held_out,
            Support::new(held_out.predicted.records, targets.view())?,
        )
    }

    /// The same with the `support` of the training rows themselves.
    pub fn with_support(held_out: &HeldOut, support: Support) -> Result<Self, ConformalError> {
        let (noise, scores) = NoiseModel::with_scores(held_out)?;
        let weight_of = |row: usize| held_out.weights.map_or(1.0, |weights| weights[row]);
        let weighted = scores
            .into_iter()
            .enumerate()
            .map(|(row, score)| (score, weight_of(row)));
        Ok(Self {
            noise,
            scores: Scores::new(weighted.collect()),
            support,
        })
    }

    /// The interval at each row, for a `level` such as 0.9.
    pub fn at(&self, rows: Predicted, level: f64) -> Result<Vec<Ends>, ConformalError> {
        let multiple = self.scores.quantile(level)?;
        let stretched = |sides: Sides| Sides {
            below: multiple * sides.below,
            above: multiple * sides.above,
        };
        let sides: Vec<_> = self.noise.sides(rows)?.into_iter().map(stretched).collect();
        Ok(self.support.intervals(rows, &sides, level)?)
    }

    /// Where the training rows lie.
    pub fn support(&self) -> &Support {
        &self.support
    }
}

impl Persist for PredictionIntervals {
    fn validate(&self) -> Result<(), CoreError> {
        self.noise.validate()?;
        self.support.validate()?;
        require_sound(self.scores.is_sound())
    }
}
