//! The metrics, by name.

use std::fmt;
use std::str::FromStr;

use mercer_core::CoreError;

/// A measure of how well predictions match what was observed. Every one takes the rows' weights.
///
/// With two classes, the ranking metrics are those of the [positive](crate::Evaluation::positive) one. With
/// more, they are the mean over the classes that occur, each against the rest.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Metric {
    /// The root of the mean squared error.
    Rmse,
    /// One less the mean squared error over the variance of the observed values.
    R2,
    /// The mean absolute error.
    Mae,
    /// The mean pinball loss, which is least for predictions of this quantile.
    Pinball(f64),
    /// The share of wrong labels.
    Error,
    /// The mean over the classes that occur of each one's share of wrong labels.
    BalancedError,
    /// The mean of minus the logarithm of the true class's probability, which counts as at least 2⁻⁵².
    LogLoss,
    /// The mean squared error of the probabilities. It is summed over the classes, and halved if there are two.
    Brier,
    /// The area under the ROC curve: the chance that a positive row outscores a negative one. A tie counts half.
    Auc,
    /// The mean, over the positive rows, of the precision among the rows that score as high or higher.
    AveragePrecision,
    /// The share of rows whose interval, or set of labels, holds what was observed.
    Coverage,
    /// The mean width of the intervals, or the mean number of labels in a set.
    Width,
}

impl Metric {
    /// Every metric that takes no parameter.
    pub const ALL: [Self; 11] = [
        Self::Rmse,
        Self::R2,
        Self::Mae,
        Self::Error,
        Self::BalancedError,
        Self::LogLoss,
        Self::Brier,
        Self::Auc,
        Self::AveragePrecision,
        Self::Coverage,
        Self::Width,
    ];

    /// The name in lower case, such as `log_loss`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rmse => "rmse",
            Self::R2 => "r2",
            Self::Mae => "mae",
            Self::Pinball(_) => "pinball",
            Self::Error => "error",
            Self::BalancedError => "balanced_error",
            Self::LogLoss => "log_loss",
            Self::Brier => "brier",
            Self::Auc => "auc",
            Self::AveragePrecision => "average_precision",
            Self::Coverage => "coverage",
            Self::Width => "width",
        }
    }

    /// Whether it is best at 1, and not at 0.
    pub fn is_greater_better(self) -> bool {
        matches!(
            self,
            Self::R2 | Self::Auc | Self::AveragePrecision | Self::Coverage
        )
    }

    /// How far a `value` of this metric is from the best.
    pub fn shortfall(self, value: f64) -> f64 {
        if self.is_greater_better() {
            1.0 - value
        } else {
            value
        }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Metric {
    type Err = CoreError;

    fn from_str(name: &str) -> Result<Self, CoreError> {
        Self::ALL
            .into_iter()
            .find(|metric| metric.name() == name)
            .ok_or_else(|| {
                let names = Self::ALL.map(Self::name).join(", ");
                CoreError::Other(format!("there is no metric {name:?}; there are {names}"))
            })
    }
}
