//! What a target's cells look like, from which follows whether they are classes.

use std::collections::BTreeSet;

use mercer_core::CoreError;
use mercer_core::dataset::value_bits;
use serde::{Deserialize, Serialize};

use super::examples::TargetKind;
use super::selection::Selection;
use crate::cell::number::is_numeral;
use crate::error::TableError;
use crate::table::Table;

/// With no more different whole numbers than this, a target looks like classes.
const FEW_CODES: usize = 20;

/// Counts of what the cells of a target hold. Those of blocks and of shards add up.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TargetLook {
    filled: usize,
    numbers: usize,
    words: usize,
    has_fractions: bool,
    /// The bits of its different numbers, until they are too many to be codes.
    codes: BTreeSet<u64>,
}

impl TargetLook {
    /// How the first target looks in these rows.
    pub fn of(table: &Table, selection: &Selection) -> Result<Self, TableError> {
        let Some(&column) = table.header.columns(&selection.targets)?.first() else {
            return Err(
                CoreError::Unsuited("there is no target; name the column to predict").into(),
            );
        };
        let mut look = Self::default();
        for view in table.views(column) {
            for row in 0..view.len() {
                match view.number(row) {
                    Ok(None) => continue,
                    Ok(Some(number)) => {
                        look.numbers += 1;
                        look.has_fractions |= number.fract() != 0.0;
                        look.add_code(value_bits(number));
                    }
                    Err(_) => look.words += usize::from(!is_numeral(&view.text(row))),
                }
                look.filled += 1;
            }
        }
        Ok(look)
    }

    fn add_code(&mut self, code: u64) {
        if self.codes.len() <= FEW_CODES {
            self.codes.insert(code);
        }
    }

    /// Adds the counts of other rows.
    pub fn merge(&mut self, other: Self) {
        self.filled += other.filled;
        self.numbers += other.numbers;
        self.words += other.words;
        self.has_fractions |= other.has_fractions;
        for code in other.codes {
            self.add_code(code);
        }
    }

    /// Whether every cell is blank.
    pub fn is_empty(&self) -> bool {
        self.filled == 0
    }

    /// Whether most of the cells that are not blank are words.
    pub fn is_mostly_words(&self) -> bool {
        2 * self.words > self.filled
    }

    /// Whether the cells are a few whole numbers that repeat.
    pub fn is_few_codes(&self) -> bool {
        !self.has_fractions && self.codes.len() <= FEW_CODES.min(self.filled / 2)
    }

    /// Whether the cells are all numbers, and have no more than two values so far.
    pub fn may_be_two_values(&self) -> bool {
        self.numbers == self.filled && self.codes.len() <= 2
    }

    /// Whether the cells are numbers with exactly two values, of which at least one repeats.
    pub fn is_two_values(&self) -> bool {
        self.may_be_two_values() && self.codes.len() == 2 && self.filled > 2
    }

    /// How such cells are read as labels.
    pub fn as_labels(&self) -> TargetKind {
        if self.words > 0 || self.is_empty() {
            TargetKind::Words
        } else {
            TargetKind::Codes
        }
    }
}
