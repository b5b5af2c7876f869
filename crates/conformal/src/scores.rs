//! The quantiles of held-out scores that a new score stays under.

use serde::{Deserialize, Serialize};

use crate::error::{ConformalError, check_level};

/// Keeps rounding from raising a rank by one. With it, 9 rows support the level 0.9.
const ROUNDING_SLACK: f64 = 1e-9;

/// The rank ⌈level · (rows + 1)⌉, counted from 1. A new score is no greater than the score of that rank
/// among so many held-out `rows`, with a probability of at least `level`.
pub fn conformal_rank(level: f64, rows: usize) -> Result<usize, ConformalError> {
    check_level(level)?;
    let rank = (level * (rows + 1) as f64 - ROUNDING_SLACK).ceil().max(1.0) as usize;
    if rank > rows {
        let needed = (level / (1.0 - level) - ROUNDING_SLACK).ceil() as usize;
        return Err(ConformalError::TooFewRows {
            level,
            needed,
            found: rows,
        });
    }
    Ok(rank)
}

/// Held-out scores in rising order, each of the same weight.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Scores(Vec<f64>);

impl Scores {
    /// Takes each score with its weight. Unequal weights are worth fewer rows, so they leave that many
    /// scores, at even steps of the weight (Kish, 1965, "Survey Sampling").
    pub(crate) fn new(mut weighted: Vec<(f64, f64)>) -> Self {
        weighted.sort_by(|(first, _), (second, _)| first.total_cmp(second));
        let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
        let squares: f64 = weighted
            .iter()
            .map(|(_, weight)| (weight / total).powi(2))
            .sum();
        let count = if squares > 0.0 {
            squares.recip().round()
        } else {
            0.0
        };

        let mut scores = Vec::new();
        let mut share_so_far = 0.0;
        for (score, weight) in weighted {
            share_so_far += weight / total;
            while scores.len() as f64 + 0.5 < share_so_far * count {
                scores.push(score);
            }
        }
        Self(scores)
    }

    pub(crate) fn quantile(&self, level: f64) -> Result<f64, ConformalError> {
        Ok(self.0[conformal_rank(level, self.0.len())? - 1])
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.0.is_sorted() && self.0.iter().all(|score| score.is_finite())
    }
}
