//! Platt's scaling of class scores that some model has given on held-out rows.

use mercer_core::dataset::{check_finite, check_length, check_weights, check_width};
use mercer_core::{CoreError, Persist};
use ndarray::{Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

use super::sigmoid::{Example, Sigmoid};
use crate::metrics::are_probabilities;

/// Log odds are held within this, so that no probability is 0.
const MOST_LOG_ODDS: f64 = 36.0;

/// A map from any classifier's class scores to probabilities.
///
/// [`Calibrated`](crate::Calibrated) refits an estimator on folds. This needs only the scores of rows that the
/// model was not fitted to. Each class gets a sigmoid against the rest, and the results are scaled to sum to 1:
/// see Zadrozny and Elkan (2002), "Transforming classifier scores into accurate multiclass probability estimates".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScoreCalibration {
    sigmoids: Vec<Sigmoid>,
    /// Whether the scores are shares of 1, whose log odds are what the sigmoids take.
    takes_log_odds: bool,
    /// Such a share is held this far from 0 and 1, since a unanimous vote is no certainty.
    least_share: f64,
}

impl ScoreCalibration {
    /// `scores` has a column for each class, and `classes` the number of each row's true one.
    pub fn fit(
        scores: ArrayView2<f64>,
        classes: &[usize],
        weights: ArrayView1<f64>,
    ) -> Result<Self, CoreError> {
        check_finite("scores", scores)?;
        check_length(scores.nrows(), "classes", classes.len())?;
        check_weights(scores.nrows(), weights.iter().copied())?;
        if scores.ncols() < 2 || classes.iter().all(|&class| class == classes[0]) {
            return Err(CoreError::TooFewClasses);
        }

        let mut calibration = Self {
            sigmoids: Vec::new(),
            takes_log_odds: are_probabilities(scores),
            least_share: scores
                .fold(
                    1.0,
                    |least: f64, &score| if score > 0.0 { least.min(score) } else { least },
                )
                .clamp(1e-12, 0.1)
                / 2.0,
        };
        for (class, scores) in scores.columns().into_iter().enumerate() {
            let example = |row: usize| Example {
                margin: calibration.margin(scores[row]),
                is_positive: classes[row] == class,
                weight: weights[row],
            };
            let examples: Vec<_> = (0..classes.len()).map(example).collect();
            calibration.sigmoids.push(Sigmoid::fit(&examples));
        }
        Ok(calibration)
    }

    /// The probability of each class. Each row sums to 1.
    pub fn probabilities(&self, scores: ArrayView2<f64>) -> Result<Array2<f64>, CoreError> {
        check_width(scores, Some(self.sigmoids.len()))?;
        check_finite("scores", scores)?;
        let shares = Array2::from_shape_fn(scores.dim(), |(row, class)| {
            let Sigmoid { slope, offset } = self.sigmoids[class];
            let log_odds = (slope * self.margin(scores[[row, class]]) + offset)
                .clamp(-MOST_LOG_ODDS, MOST_LOG_ODDS);
            (1.0 + (-log_odds).exp()).recip()
        });
        Ok(&shares / &shares.sum_axis(Axis(1)).insert_axis(Axis(1)))
    }

    fn margin(&self, score: f64) -> f64 {
        if !self.takes_log_odds {
            return score;
        }
        (score.max(self.least_share) / (1.0 - score).max(self.least_share)).ln()
    }
}

impl Persist for ScoreCalibration {
    fn validate(&self) -> Result<(), CoreError> {
        let is_finite = |sigmoid: &Sigmoid| sigmoid.slope.is_finite() && sigmoid.offset.is_finite();
        if self.sigmoids.len() < 2
            || !self.sigmoids.iter().all(is_finite)
            || !(self.least_share > 0.0 && self.least_share < 1.0)
        {
            return Err(CoreError::Damaged("its calibration is out of range"));
        }
        Ok(())
    }
}
