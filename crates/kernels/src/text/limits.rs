//! The limits on an expression's depth, which are those of `AnyKernel`.

use crate::text::error::ExpressionError;

const MAX_OPERATIONS: usize = 256;
const MAX_NORMALISATIONS: usize = 6;

/// The most operations, and the most normalisations, that enclose any leaf of an expression.
#[derive(Clone, Copy, Default)]
pub(super) struct Depth {
    operations: usize,
    normalisations: usize,
}

impl Depth {
    /// The depth with one more operation.
    pub(super) fn with_operation(mut self) -> Result<Self, ExpressionError> {
        if self.operations == MAX_OPERATIONS {
            return Err(ExpressionError::TooDeep {
                what: "operations and parentheses",
                most: MAX_OPERATIONS,
            });
        }
        self.operations += 1;
        Ok(self)
    }

    /// The depth with one more of its operations counted as a normalisation.
    pub(super) fn with_normalisation(mut self) -> Result<Self, ExpressionError> {
        if self.normalisations == MAX_NORMALISATIONS {
            return Err(ExpressionError::TooDeep {
                what: "normalisations",
                most: MAX_NORMALISATIONS,
            });
        }
        self.normalisations += 1;
        Ok(self)
    }

    /// The greater of two depths, in each respect.
    pub(super) fn max(self, other: Self) -> Self {
        Self {
            operations: self.operations.max(other.operations),
            normalisations: self.normalisations.max(other.normalisations),
        }
    }
}
