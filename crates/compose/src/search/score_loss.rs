//! Proper scoring rules, which judge a classifier by its scores and not only by its labels.

use linfa::dataset::Dataset;
use linfa::{Float, Label};
use mercer_core::dataset::widen;
use mercer_core::{ClassWeights, Classifier, ErrorExt};
use ndarray::{Array1, ArrayView1, Ix1};

use super::loss::{Loss, Outcome};

/// No probability counts as less than this, so that one row cannot make the loss infinite.
const LEAST_PROBABILITY: f64 = 1e-15;

/// The sharpness of the softmax is sought within this many doublings either way of the scores' size.
const MOST_DOUBLINGS: f64 = 20.0;
const BISECTIONS: usize = 30;

/// A [`Loss`] for a search among classifiers, which judges their class scores.
///
/// The error rate moves in steps, and cannot tell candidates apart where one class is rare. Every
/// row informs a proper scoring rule. Each [`Score`](crate::Score) has the error rate too.
#[derive(Debug, Clone, PartialEq)]
pub struct ScoreLoss<L> {
    rule: Rule,
    class_weights: ClassWeights<L>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Rule {
    Log,
    SoftmaxLog,
    Brier,
}

impl<L> ScoreLoss<L> {
    /// The log loss of classifiers whose class scores are probabilities.
    pub fn log() -> Self {
        Self {
            rule: Rule::Log,
            class_weights: ClassWeights::Equal,
        }
    }

    /// The log loss of classifiers whose class scores are margins.
    ///
    /// A softmax turns them into probabilities, at the temperature that suits each fold best. That
    /// changes no label, so a candidate must still put its boundary in the right place. See Guo,
    /// Pleiss, Sun and Weinberger (2017), "On calibration of modern neural networks".
    pub fn softmax_log() -> Self {
        Self {
            rule: Rule::SoftmaxLog,
            class_weights: ClassWeights::Equal,
        }
    }

    /// The Brier score, which is the squared distance of the class scores from 1 for the true class
    /// and 0 for the others. It suits shares of a vote, which can be exactly 0.
    pub fn brier() -> Self {
        Self {
            rule: Rule::Brier,
            class_weights: ClassWeights::Equal,
        }
    }

    /// Sets a factor on the weights of each class's held-out rows.
    pub fn class_weights(mut self, class_weights: ClassWeights<L>) -> Self {
        self.class_weights = class_weights;
        self
    }
}

/// A held-out row as a classifier scored it.
struct ScoredRow<'a> {
    scores: ArrayView1<'a, f64>,
    /// The number of its true class, unless the model was fitted without that class.
    class: Option<usize>,
    weight: f64,
}

impl<F: Float, L: Label, M: Classifier<F, Label = L>> Loss<F, M, L, Ix1> for ScoreLoss<L> {
    const HAS_ERROR_RATE: bool = true;

    fn judge(
        &self,
        model: &M,
        held_out: &Dataset<F, L, Ix1>,
        rows: &[usize],
    ) -> Result<Vec<Outcome>, String> {
        let scores = model.class_scores(held_out.records()).map_err(|error| {
            let row_of_data = |row| rows.get(row).copied().unwrap_or(row);
            match error.core() {
                Some(cause) => cause.clone().map_row(row_of_data).to_string(),
                None => error.to_string(),
            }
        })?;
        let scores = scores.mapv(widen);
        let classes = model.classes();
        let predicted = classes
            .best_indices(scores.view())
            .map_err(|error| error.to_string())?;
        let factors = self
            .class_weights
            .factors(held_out)
            .map_err(|error| error.to_string())?;

        let mut scored = Vec::with_capacity(rows.len());
        for (row, (scores, label)) in scores.outer_iter().zip(&held_out.targets).enumerate() {
            let factor = factors.get(label).copied().unwrap_or(0.0);
            scored.push(ScoredRow {
                scores,
                class: classes.index_of(label).ok(),
                weight: factor * f64::from(held_out.weight_for(row)),
            });
        }
        let losses: Vec<_> = match self.rule {
            Rule::Log => scored
                .iter()
                .map(|row| surprise(row.scores, row.class))
                .collect(),
            Rule::SoftmaxLog => {
                let sharpness = best_sharpness(&scored);
                let loss_of =
                    |row: &ScoredRow| surprise(softmax(row.scores, sharpness).view(), row.class);
                scored.iter().map(loss_of).collect()
            }
            Rule::Brier => scored.iter().map(brier_score).collect(),
        };

        let outcome_of = |(index, row): (usize, &ScoredRow)| Outcome {
            loss: losses[index],
            weight: row.weight,
            is_miss: row.class != Some(predicted[index]),
        };
        Ok(scored.iter().enumerate().map(outcome_of).collect())
    }
}

/// Minus the logarithm of the probability of the true class.
fn surprise(probabilities: ArrayView1<f64>, class: Option<usize>) -> f64 {
    let probability = class.map_or(0.0, |class| probabilities[class]);
    -probability.max(LEAST_PROBABILITY).ln()
}

fn brier_score(row: &ScoredRow) -> f64 {
    let of_true_class = row.class.map_or(0.0, |class| row.scores[class]);
    row.scores.dot(&row.scores) - 2.0 * of_true_class + 1.0
}

fn softmax(scores: ArrayView1<f64>, sharpness: f64) -> Array1<f64> {
    let highest = scores.fold(f64::MIN, |highest, &score| highest.max(score));
    let odds = scores.mapv(|score| (sharpness * (score - highest)).exp());
    let total = odds.sum();
    odds / total
}

/// The factor on the scores, or inverse temperature, that gives the least log loss. The loss is
/// convex in it, so bisection finds where its slope is 0.
fn best_sharpness(rows: &[ScoredRow]) -> f64 {
    let all_scores = rows.iter().flat_map(|row| row.scores);
    let size = all_scores.fold(f64::EPSILON, |size, score| size.max(score.abs()));
    // As in Platt's scaling, a little doubt in each label keeps the factor finite where all are right.
    let doubt = 1.0 / (rows.len() as f64 + 2.0);

    let slope_at = |sharpness: f64| {
        let mut slope = 0.0;
        for row in rows {
            if let Some(class) = row.class {
                let mean_score = row.scores.sum() / row.scores.len() as f64;
                let observed = (1.0 - doubt) * row.scores[class] + doubt * mean_score;
                let expected = softmax(row.scores, sharpness).dot(&row.scores);
                slope += row.weight * (expected - observed);
            }
        }
        slope
    };
    let mut low = -MOST_DOUBLINGS;
    let mut high = MOST_DOUBLINGS;
    for _ in 0..BISECTIONS {
        let middle = low.midpoint(high);
        if slope_at(middle.exp2() / size) < 0.0 {
            low = middle;
        } else {
            high = middle;
        }
    }
    low.exp2() / size
}
