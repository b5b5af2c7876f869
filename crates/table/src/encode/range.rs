//! The least and the greatest of some values.

use serde::{Deserialize, Serialize};

/// A closed interval. The field names are those of the model file.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Range {
    pub(crate) least: f64,
    pub(crate) greatest: f64,
}

/// The range of no values, which leaves any other as it is when they are joined.
impl Default for Range {
    fn default() -> Self {
        Self {
            least: f64::MAX,
            greatest: f64::MIN,
        }
    }
}

impl Range {
    /// The range of all finite numbers.
    pub(crate) const ALL: Self = Self {
        least: f64::MIN,
        greatest: f64::MAX,
    };

    /// The range of some finite values.
    pub(crate) fn of(values: &[f64]) -> Self {
        let mut range = Self::default();
        for &value in values {
            if value < range.least {
                range.least = value;
            }
            if value > range.greatest {
                range.greatest = value;
            }
        }
        range
    }

    /// The least range that holds this one and the other.
    pub(crate) fn with(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
        }
    }

    pub(crate) fn span(self) -> f64 {
        self.greatest - self.least
    }

    /// The range with so many times its own span added at each end, as far as floats reach.
    pub(crate) fn widened(self, spans: f64) -> Self {
        let margin = spans * self.span();
        Self {
            least: (self.least - margin).max(f64::MIN),
            greatest: (self.greatest + margin).min(f64::MAX),
        }
    }

    #[inline]
    pub(crate) fn contains(self, value: f64) -> bool {
        self.least <= value && value <= self.greatest
    }

    pub(crate) fn is_sound(self) -> bool {
        self.least.is_finite() && self.greatest.is_finite() && self.least <= self.greatest
    }
}
