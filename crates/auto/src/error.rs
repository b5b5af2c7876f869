//! Why a job failed. A word in backticks names the option that is at fault, or that would help.

use std::error::Error;
use std::io;

use mercer_bootstrap::{BootstrapError, InputError};
use mercer_compose::ComposeError;
use mercer_conformal::ConformalError;
use mercer_core::{CoreError, ErrorExt, FileError};
use mercer_estimator::EstimatorError;
use mercer_kernels::text::{ExpressionError, ParseError};
use mercer_kernels::{KernelError, LinalgError};
use mercer_table::{Place, TableError, listed, quoted};

/// Why a table could not be fitted, predicted, scored or explored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AutoError {
    /// The table could not be read or encoded.
    #[error(transparent)]
    Table(#[from] TableError),
    /// The model could not be saved or loaded.
    #[error(transparent)]
    File(#[from] FileError),
    /// The estimator failed, or the options contradict each other.
    #[error(transparent)]
    Estimator(#[from] EstimatorError),
    /// A bootstrap could not be made, or could not give what was asked of it.
    #[error(transparent)]
    Bootstrap(Box<BootstrapError<EstimatorError>>),
    /// A prediction interval or a set of labels could not be made.
    #[error(transparent)]
    Conformal(#[from] ConformalError),
    /// The kernel or the model is not finite on one row of the table.
    #[error("{0}: the kernel overflows on this row; check its values, or change the kernel")]
    Overflow(Place),
    /// An option was given that the model would ignore.
    #[error("`{option}` does not apply to `model` {model}")]
    Inapplicable {
        /// The name of the option.
        option: &'static str,
        /// The name of the model.
        model: &'static str,
    },
    /// A classifier's target has so many values that it must be a quantity or an identifier.
    #[error(
        "{} has {labels} different values in {rows} rows, which are no classes; choose another target, or `model` ridge or svr",
        quoted(target)
    )]
    NotClasses {
        /// The name of the target.
        target: String,
        /// The number of its different values.
        labels: usize,
        /// The number of rows.
        rows: usize,
    },
    /// The column that should tell two arms apart has more labels, or fewer.
    #[error(
        "`arms` needs a column of two labels, and {} has {}",
        quoted(column),
        listed(labels)
    )]
    NotTwoArms {
        /// The name of the column.
        column: String,
        /// Its labels.
        labels: Vec<String>,
    },
    /// Labels were given that the model does not have.
    #[error(
        "none of the labels {} is among the model's: {}",
        listed(given),
        listed(classes)
    )]
    UnknownLabels {
        /// The labels that were given.
        given: Vec<String>,
        /// The labels of the model.
        classes: Vec<String>,
    },
    /// An option names a label that the target does not have.
    #[error(
        "`{option}` names {}, but the classes are {}",
        quoted(label),
        listed(classes)
    )]
    UnknownClass {
        /// The name of the option.
        option: &'static str,
        /// The label that was given.
        label: String,
        /// The labels of the target.
        classes: Vec<String>,
    },
    /// The kernel's expression names a column that does not reach that part of it.
    #[error(
        "`kernel` names the column {}, but the features there are {}",
        quoted(column),
        listed(features)
    )]
    UnknownFeature {
        /// The name or the number that was given.
        column: String,
        /// The features that it could have named.
        features: Vec<String>,
    },
    /// A column was named that the model does not read.
    #[error(
        "{} is not among the model's features: {}",
        quoted(column),
        listed(features)
    )]
    NotAFeature {
        /// The name that was given.
        column: String,
        /// The features of the model.
        features: Vec<String>,
    },
    /// The kernel's expression does not give a kernel.
    #[error("in `kernel`, {0}")]
    Expression(#[from] ExpressionError),
    /// The table to score lacks this target.
    #[error("the table has no column {} to score against", quoted(.0))]
    NoTarget(String),
    /// The replicates of a bootstrap would not fit in the memory budget.
    #[error("{replicates} replicates of this model need {:.1} GB of memory and the budget is {:.1} GB; lower `bootstrap`, or raise `memory`", *needed as f64 / 1e9, *budget as f64 / 1e9)]
    TooManyReplicates {
        /// The number that were asked for.
        replicates: usize,
        /// The bytes that they would take.
        needed: u64,
        /// The bytes that they may take.
        budget: u64,
    },
    /// The file differed between its two readings.
    #[error("{0} changed while it was being read")]
    Changed(String),
    /// Two processes were given the same shard.
    #[error("processes {0} and {1} have the same rows; give each its own shard")]
    SameShard(usize, usize),
    /// A computation failed with this message, as when every candidate of a search does.
    #[error("{0}")]
    Failed(String),
    /// The results could not be written.
    #[error("cannot write the results: {0}")]
    Write(#[from] io::Error),
    /// Another process of the [`Team`](crate::Team), or the network between them, failed.
    #[error(transparent)]
    Team(Box<dyn Error + Send + Sync>),
}

impl AutoError {
    /// A refusal of options that contradict each other or the data.
    pub(crate) fn unsuited(reason: &'static str) -> Self {
        CoreError::Unsuited(reason).into()
    }

    /// Names the place in the table of a row at which the model overflows. The estimators count only
    /// the rows that they were given, where a user of files needs the line.
    pub(crate) fn located(self, place_of: impl FnOnce(usize) -> Option<Place>) -> Self {
        if matches!(self, Self::Table(_) | Self::Overflow(_)) {
            return self;
        }
        match self.row().and_then(place_of) {
            Some(place) => Self::Overflow(place),
            None => self,
        }
    }
}

impl ErrorExt for AutoError {
    fn core(&self) -> Option<&CoreError> {
        match self {
            Self::Table(error) => error.core(),
            Self::File(error) => error.core(),
            Self::Estimator(error) => error.core(),
            Self::Bootstrap(error) => error.core(),
            Self::Conformal(error) => error.core(),
            _ => None,
        }
    }

    fn row(&self) -> Option<usize> {
        match self {
            Self::Table(error) => error.row(),
            Self::Estimator(error) => error.row(),
            Self::Bootstrap(error) => error.row(),
            Self::Conformal(error) => error.row(),
            Self::Overflow(place) => Some(place.row),
            _ => None,
        }
    }
}

macro_rules! from_estimator_cause {
    ($($cause:ty),*) => {$(
        impl From<$cause> for AutoError {
            fn from(error: $cause) -> Self {
                Self::Estimator(error.into())
            }
        }
    )*};
}

from_estimator_cause!(CoreError, KernelError, LinalgError, linfa::Error);

impl From<BootstrapError<EstimatorError>> for AutoError {
    fn from(error: BootstrapError<EstimatorError>) -> Self {
        Self::Bootstrap(Box::new(error))
    }
}

impl From<ParseError> for AutoError {
    fn from(error: ParseError) -> Self {
        Self::Expression(error.cause().clone())
    }
}

impl From<InputError> for AutoError {
    fn from(error: InputError) -> Self {
        BootstrapError::<EstimatorError>::from(error).into()
    }
}

impl From<ComposeError<EstimatorError>> for AutoError {
    fn from(error: ComposeError<EstimatorError>) -> Self {
        match error {
            ComposeError::Core(cause) => cause.into(),
            ComposeError::Fit(cause) => cause.into(),
            other => Self::Failed(other.to_string()),
        }
    }
}
