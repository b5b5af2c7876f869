//! The record of what tuning tried and chose.

use mercer_core::CoreError;
use serde::{Deserialize, Serialize};

/// A σ and a λ that tuning tried, and the error that they gave.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// The kernel's length scale σ, or `None` if it was not searched. Of several it is the first,
    /// and the tuned kernel has the others.
    pub sigma: Option<f64>,
    /// The penalty λ.
    pub lambda: f64,
    /// The mean squared leave-one-out error. Where a sparse basis is refined, it is the mean squared
    /// error on a held-out fifth of the rows.
    ///
    /// For targets beyond about 1e±154 this square is 0 or infinite, and [`rmse`](Self::rmse) is still right.
    #[serde(deserialize_with = "crate::squared_error::deserialize")]
    pub error: f64,
    /// The number of distinct rows on which the error was measured. Errors on different rows cannot
    /// be compared.
    pub rows: usize,
    /// The root of the error, unless the trial was saved without it.
    #[serde(default)]
    pub(super) rmse: Option<f64>,
}

impl Trial {
    /// The root mean squared error, which is right for targets of any size.
    pub fn rmse(&self) -> f64 {
        self.rmse.unwrap_or_else(|| self.error.sqrt())
    }

    fn is_valid(&self) -> bool {
        self.sigma
            .is_none_or(|sigma| sigma.is_finite() && sigma > 0.0)
            && self.lambda.is_finite()
            && self.lambda >= 0.0
            && self.error >= 0.0
            && self.rmse() >= 0.0
            && self.rows >= 2
    }
}

/// The outcome of tuning a ridge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Choice {
    /// The settings that were chosen.
    pub best: Trial,
    /// Every σ that gave a finite error, with the best λ for it, in the order tried.
    pub trials: Vec<Trial>,
}

impl Choice {
    /// Refuses a loaded record that no tuning could have left.
    pub(super) fn check(&self) -> Result<(), CoreError> {
        if self.best.is_valid() && self.trials.iter().all(Trial::is_valid) {
            Ok(())
        } else {
            Err(CoreError::Damaged("its record of tuning is out of range"))
        }
    }
}
