//! Why a bootstrap, or an interval from it, could not be made.

use std::fmt::Display;

use mercer_conformal::ConformalError;
use mercer_core::{CoreError, ErrorExt};

/// A request that cannot be met, whatever the estimator. Rows and columns count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The number of replicates is out of range.
    #[error("{0} replicates were asked for; choose between 1 and 10,000,000")]
    Replicates(usize),
    /// A parameter, the data or a model is at fault, or the observer asked to stop.
    #[error(transparent)]
    Core(#[from] CoreError),
    /// BCa was asked for, and there is no jackknife to give it its acceleration.
    #[error(
        "BCa needs a jackknife, and there is none for this scheme, for kept models, or where the statistic is undefined without a row; use another method, or fit_statistic"
    )]
    NoJackknife,
    /// Two things that should come from one bootstrap do not.
    #[error("the data, the scheme, the seed or the statistic is not that of this bootstrap")]
    OtherRun,
    /// Replicates cannot extend others that they do not follow.
    #[error("the new replicates start at {found}; draw them with starting_at({expected})")]
    NotNext {
        /// The number after the last replicate at hand.
        expected: usize,
        /// The number of the first new replicate.
        found: usize,
    },
    /// There are so few out-of-bag residuals that a prediction interval would be infinite.
    #[error(
        "a prediction interval of level {level} needs at least {needed} out-of-bag residuals and there are {found}; lower the level"
    )]
    TooFewRows {
        /// The level asked for.
        level: f64,
        /// The fewest residuals that support it.
        needed: usize,
        /// The number of residuals at hand.
        found: usize,
    },
    /// Too many replicates of a classifier have other classes than the original fit.
    #[error(
        "{lacking} of {replicates} replicates lack a class, so their scores do not compare; keep every class with the scheme Stratified::by(targets)"
    )]
    MissingClass {
        /// The number of replicates whose classes differ from the original fit's.
        lacking: usize,
        /// The number of replicates that were fitted.
        replicates: usize,
    },
    /// The loss of a prediction is NaN or infinite, as a square is beyond about 1e154.
    #[error("the loss is NaN or infinite at row {row}; if the targets are huge, scale them down")]
    LossNotFinite {
        /// The row of the dataset at which it is.
        row: usize,
    },
    /// The level is not a probability.
    #[error("the level is {0:?}; it must lie strictly between 0 and 1, such as 0.9")]
    Level(f64),
    /// The ends of the interval would lie beyond the most extreme replicates.
    #[error(
        "a level of {level} needs at least {needed} replicates and there are {found}; draw more or lower the level"
    )]
    TooFewReplicates {
        /// The level asked for.
        level: f64,
        /// The fewest replicates that support it.
        needed: usize,
        /// The number of replicates at hand.
        found: usize,
    },
    /// BCa's corrections move an end beyond the most extreme replicates.
    #[error(
        "BCa's correction for skew puts an end beyond the replicates; draw about {needed}, lower the level, or use another method"
    )]
    TooSkewed {
        /// A number of replicates that should be enough, with room for the correction to move.
        needed: usize,
    },
}

impl InputError {
    /// The same error with its row renumbered, as from a row of a block to a row of the dataset.
    pub(crate) fn map_row(self, renumber: impl FnOnce(usize) -> usize) -> Self {
        match self {
            Self::Core(cause) => Self::Core(cause.map_row(renumber)),
            Self::LossNotFinite { row } => Self::LossNotFinite { row: renumber(row) },
            other => other,
        }
    }
}

impl From<ConformalError> for InputError {
    fn from(error: ConformalError) -> Self {
        match error {
            ConformalError::TooFewRows {
                level,
                needed,
                found,
            } => Self::TooFewRows {
                level,
                needed,
                found,
            },
            other => CoreError::inside(&other).into(),
        }
    }
}

impl ErrorExt for InputError {
    fn core(&self) -> Option<&CoreError> {
        match self {
            Self::Core(cause) => Some(cause),
            _ => None,
        }
    }

    fn row(&self) -> Option<usize> {
        match self {
            Self::LossNotFinite { row } => Some(*row),
            _ => self.core()?.row(),
        }
    }
}

/// Why a bootstrap could not be made. `E` is the error of the estimator or the statistic inside.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BootstrapError<E> {
    /// The settings or the dataset are at fault.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The estimator or the statistic failed on the original data.
    #[error(transparent)]
    Fit(E),
    /// Too many resamples failed. Leaving them out would bias the intervals.
    #[error(
        "more than {most} of {drawn} replicates failed, and the first was number {replicate}: {cause}"
    )]
    Failed {
        /// The number of failures that are tolerated.
        most: usize,
        /// The number of replicates asked for.
        drawn: usize,
        /// The number of the first replicate that failed.
        replicate: usize,
        /// The error of that replicate.
        cause: E,
    },
}

impl<E: Display> BootstrapError<E> {
    /// The same error, with the estimator's error replaced by its message.
    ///
    /// The errors of linfa's estimators are not [`ErrorExt`], so neither is a `BootstrapError` that
    /// holds one. The result of this method is, as in `error.erased().row()`.
    pub fn erased(self) -> BootstrapError<CoreError> {
        let message_of = |cause: E| CoreError::Other(cause.to_string());
        match self {
            Self::Input(error) => BootstrapError::Input(error),
            Self::Fit(cause) => BootstrapError::Fit(message_of(cause)),
            Self::Failed {
                most,
                drawn,
                replicate,
                cause,
            } => BootstrapError::Failed {
                most,
                drawn,
                replicate,
                cause: message_of(cause),
            },
        }
    }
}

impl<E> From<CoreError> for BootstrapError<E> {
    fn from(error: CoreError) -> Self {
        Self::Input(error.into())
    }
}

impl<E> From<linfa::Error> for BootstrapError<E> {
    fn from(error: linfa::Error) -> Self {
        CoreError::from(error).into()
    }
}

impl<E: ErrorExt> ErrorExt for BootstrapError<E> {
    fn core(&self) -> Option<&CoreError> {
        match self {
            Self::Input(error) => error.core(),
            Self::Fit(error) | Self::Failed { cause: error, .. } => error.core(),
        }
    }

    fn row(&self) -> Option<usize> {
        match self {
            Self::Input(error) => error.row(),
            Self::Fit(error) => error.row(),
            // Its cause counts the rows of a resample, not those of the dataset.
            Self::Failed { .. } => None,
        }
    }
}
