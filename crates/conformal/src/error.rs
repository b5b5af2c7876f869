//! Why an interval or a set could not be made.

use mercer_core::{CoreError, ErrorExt};

/// Why a prediction interval or a set of labels could not be made.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ConformalError {
    /// The level, the rows or a loaded calibration is at fault.
    #[error(transparent)]
    Core(#[from] CoreError),
    /// So few rows were held out that the interval would be infinite.
    #[error(
        "a prediction interval of level {level} needs at least {needed} held-out rows and there are {found}, where rows of unequal weight count as fewer; lower the level"
    )]
    TooFewRows {
        /// The level asked for.
        level: f64,
        /// The fewest rows that support it.
        needed: usize,
        /// The number of rows at hand. Rows of unequal weight count as fewer.
        found: usize,
    },
}

impl ErrorExt for ConformalError {
    fn core(&self) -> Option<&CoreError> {
        match self {
            Self::Core(cause) => Some(cause),
            Self::TooFewRows { .. } => None,
        }
    }
}

pub(crate) fn check_level(level: f64) -> Result<(), CoreError> {
    CoreError::require(
        level > 0.0 && level < 1.0,
        "the level",
        level,
        "strictly between 0 and 1, such as 0.9",
    )
}

/// Refuses a loaded calibration unless it `is_sound`.
pub(crate) fn require_sound(is_sound: bool) -> Result<(), CoreError> {
    if is_sound {
        Ok(())
    } else {
        Err(CoreError::Damaged("its calibration is out of range"))
    }
}
