//! What a classifier does at each threshold, and how its probabilities compare with what happens.

use std::str::FromStr;

use mercer_core::CoreError;
use serde::{Deserialize, Serialize};

use super::evaluation::Evaluation;
use super::prepared::ONE_CLASS;
use super::ranking::{Ranking, Tally};

/// The rates at which one class is found and falsely claimed, as the threshold on its score falls.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RocCurve {
    /// The number of the class.
    pub class: usize,
    /// The share of the other rows at or above each threshold, from 0 to 1.
    pub false_positive_rates: Vec<f64>,
    /// The share of the class's rows at or above each threshold, from 0 to 1.
    pub true_positive_rates: Vec<f64>,
}

/// How often one class occurs, in bins of equal weight along its predicted probability.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ReliabilityCurve {
    /// The number of the class.
    pub class: usize,
    /// The mean probability in each bin, rising.
    pub predicted: Vec<f64>,
    /// The share of each bin that is of the class.
    pub observed: Vec<f64>,
}

/// How to choose the score from which the positive class is predicted. It parses from a number, `error`,
/// `balanced` or `f1`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum ThresholdRule {
    /// This score, whatever the rows show.
    At(f64),
    /// The score with the fewest mistakes.
    Error,
    /// The score with the least balanced error.
    Balanced,
    /// The score with the greatest F1, which is the harmonic mean of precision and recall.
    F1,
}

impl FromStr for ThresholdRule {
    type Err = CoreError;

    fn from_str(text: &str) -> Result<Self, CoreError> {
        match text {
            "error" => Ok(Self::Error),
            "balanced" => Ok(Self::Balanced),
            "f1" => Ok(Self::F1),
            _ => text
                .parse()
                .map(Self::At)
                .map_err(|_| CoreError::Unsuited("expected a number, error, balanced or f1")),
        }
    }
}

impl Evaluation {
    /// The ROC curve of the positive class or, with more than two, of each class that occurs against the rest.
    pub fn roc_curves(&self) -> Result<Vec<RocCurve>, CoreError> {
        let mut curves = Vec::new();
        for class in self.classified()?.ranked_classes() {
            if let Some((steps, total)) = self.steps(class)? {
                let tallies = || {
                    [Tally::default()]
                        .into_iter()
                        .chain(steps.iter().map(|step| step.tally))
                };
                curves.push(RocCurve {
                    class,
                    false_positive_rates: tallies()
                        .map(|tally| tally.negatives / total.negatives)
                        .collect(),
                    true_positive_rates: tallies()
                        .map(|tally| tally.positives / total.positives)
                        .collect(),
                });
            }
        }
        if curves.is_empty() {
            return Err(ONE_CLASS);
        }
        Ok(curves)
    }

    /// The reliability curve, in up to so many `bins`, of each class that has an ROC curve. Rows with equal
    /// probabilities share a bin.
    pub fn reliability_curves(&self, bins: usize) -> Result<Vec<ReliabilityCurve>, CoreError> {
        CoreError::require(bins > 0, "the number of bins", 0.0, "at least 1")?;
        self.classified()?.probabilities()?;
        let mut curves = Vec::new();
        for class in self.classified()?.ranked_classes() {
            if let Some((steps, total)) = self.steps(class)? {
                curves.push(reliability_curve(
                    class,
                    &steps,
                    weight_of(total) / bins as f64,
                ));
            }
        }
        if curves.is_empty() {
            return Err(ONE_CLASS);
        }
        Ok(curves)
    }

    /// The score of the positive class at and above which it should be predicted. There must be two classes.
    /// Choose it on rows that the model was not fitted to.
    pub fn threshold(&self, rule: ThresholdRule) -> Result<f64, CoreError> {
        let [class] = self.classified()?.ranked_classes()[..] else {
            return Err(CoreError::Unsuited(
                "a `threshold` applies only to two classes",
            ));
        };
        if let ThresholdRule::At(score) = rule {
            CoreError::require(score.is_finite(), "the threshold", score, "finite")?;
            return Ok(score);
        }
        let (steps, total) = self.steps(class)?.ok_or(ONE_CLASS)?;
        let merit = |Tally {
                         positives,
                         negatives,
                     }: Tally| match rule {
            ThresholdRule::Balanced => positives / total.positives - negatives / total.negatives,
            ThresholdRule::F1 => positives / (positives + negatives + total.positives),
            _ => positives - negatives,
        };
        let best = (0..steps.len())
            .max_by(|&a, &b| merit(steps[a].tally).total_cmp(&merit(steps[b].tally)))
            .unwrap_or(0);
        if merit(steps[best].tally) < merit(Tally::default()) {
            return Ok(steps[0].score.next_up());
        }
        let score = steps[best].score;
        Ok(steps.get(best + 1).map_or(score, |lower| {
            score.midpoint(lower.score).max(lower.score.next_up())
        }))
    }

    /// The distinct scores of a class from the highest down, and the tally of all the rows. It is `None` if the
    /// class has all the weight or none.
    fn steps(&self, class: usize) -> Result<Option<(Vec<Step>, Tally)>, CoreError> {
        let classified = self.classified()?;
        let scores = classified.scores.column(class);
        let mut steps = Vec::new();
        let total = Ranking::new(scores, &classified.observed, class).walk(
            &self.weights.to_vec(),
            |row, above, tally| {
                if weight_of(tally) > weight_of(above) {
                    steps.push(Step {
                        score: scores[row],
                        tally,
                    });
                }
            },
        );
        Ok(total.map(|total| (steps, total)))
    }
}

/// A score, and the tally of the rows that have it or a higher one.
struct Step {
    score: f64,
    tally: Tally,
}

fn weight_of(tally: Tally) -> f64 {
    tally.positives + tally.negatives
}

fn reliability_curve(class: usize, steps: &[Step], bin_weight: f64) -> ReliabilityCurve {
    let bin_of = |step: &Step| (weight_of(step.tally) / bin_weight - 1e-9).ceil();
    let mut curve = ReliabilityCurve {
        class,
        predicted: Vec::new(),
        observed: Vec::new(),
    };
    let mut above = Tally::default();
    for bin in steps.chunk_by(|a, b| bin_of(a) == bin_of(b)) {
        let start = above;
        let mut sum = 0.0;
        for step in bin {
            sum += step.score * (weight_of(step.tally) - weight_of(above));
            above = step.tally;
        }
        let weight = weight_of(above) - weight_of(start);
        curve.predicted.push(sum / weight);
        curve
            .observed
            .push((above.positives - start.positives) / weight);
    }
    curve.predicted.reverse();
    curve.observed.reverse();
    curve
}
