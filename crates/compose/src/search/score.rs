//! What a search found out about its candidates.

use serde::{Deserialize, Serialize};

/// How one candidate did in one round of a search.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// The candidate's place in the list that the search was given, from 0.
    pub candidate: usize,
    /// The number of rows that were cross-validated. Losses on different rows do not compare.
    pub rows: usize,
    /// The weighted mean loss on held-out rows, or the reason why there is none.
    pub loss: Result<f64, String>,
    /// The weighted share of wrong labels, if the loss is a [`ScoreLoss`](crate::ScoreLoss).
    #[serde(default)]
    pub error_rate: Option<f64>,
}

/// The scores behind the candidate that [`SearchParams::choose`](crate::SearchParams::choose) gives.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SearchChoice {
    /// The winner's score in the last round.
    pub best: Score,
    /// Every score, round by round, failures included.
    pub scores: Vec<Score>,
}
