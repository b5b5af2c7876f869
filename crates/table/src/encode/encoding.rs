//! How each feature becomes numbers. The field names here are those of the model file.

use mercer_core::{CoreError, Persist};
use serde::{Deserialize, Serialize};

use super::range::Range;
use crate::cell::missing::Markers;
use crate::cell::time::{Cycle, DateOrder};

/// A value is far from the training rows if it is beyond their range by more than this share of it.
const FAR_MARGIN: f64 = 0.1;

/// How the columns of a table become the numbers that a model sees, as learned from training rows.
///
/// | the column holds | the records have |
/// |---|---|
/// | numbers | the standardised number, with the median for a blank |
/// | text | a column of 0 and 1 for each category, or for the commoner ones and one for the rest |
/// | a few numbers and words, such as 1, 2, 3 and `>20` | the numbers as an axis, and a column of 0 and 1 for each word |
/// | dates or times | a time axis, and a cosine and a sine for each cycle that the dates cover |
///
/// A numeric or time column that had blanks in training can have one more, which is 1 where it is blank.
/// A wild cell, which lies so far out that it would erase the rest of its column, counts as blank.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub(crate) features: Vec<Feature>,
    #[serde(default, rename = "na")]
    pub(crate) markers: Markers,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feature {
    pub(crate) name: String,
    #[serde(rename = "encoding")]
    pub(crate) coding: Coding,
    /// Whether its last column is 1 where the cell is blank.
    #[serde(default)]
    pub(crate) flags_blanks: bool,
    /// Whether the training file had decimal commas, so that `2.500` meant thousands.
    #[serde(default)]
    pub(crate) had_decimal_commas: bool,
    /// The range of its numbers or times in training, apart from wild cells. Older files lack it.
    #[serde(default)]
    pub(crate) range: Option<Range>,
    /// If it had wild cells in training, the range outside which a cell is wild.
    #[serde(default)]
    pub(crate) fence: Option<Range>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Coding {
    Number(Scaling),
    /// A column for each category. They are sorted, and the empty one is the blank cell.
    OneHot(Vec<String>),
    /// A column for each of these categories, and one for all others.
    Pooled(Vec<String>),
    Ordered {
        scaling: Scaling,
        words: Vec<Word>,
    },
    Time {
        scaling: Scaling,
        order: DateOrder,
        cycles: Vec<Cycle>,
    },
}

/// A word in a column of numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Word {
    pub(crate) text: String,
    /// Where it lies among the numbers.
    pub(crate) position: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scaling {
    /// Stands in for a blank.
    pub(crate) median: f64,
    pub(crate) centre: f64,
    /// 0 for a constant column, which then encodes as 0 whatever it holds later.
    pub(crate) spread: f64,
}

impl Scaling {
    #[inline]
    pub(crate) fn apply(self, value: f64) -> f64 {
        if self.spread == 0.0 {
            0.0
        } else {
            (value - self.centre) / self.spread
        }
    }

    /// Drops the last 20 bits, which depend on the order in which the rows were summed.
    fn round(&mut self) {
        let round_for = |value: f64, size: f64| {
            let unit = (size.log2().floor() - 32.0).exp2();
            if unit.is_normal() {
                (value / unit).round() * unit
            } else {
                value
            }
        };
        self.spread = round_for(self.spread, self.spread);
        self.centre = round_for(self.centre, self.spread.max(self.centre.abs() / 4096.0));
    }
}

impl Feature {
    /// The number of columns that it takes in the records.
    pub(crate) fn width(&self) -> usize {
        let own = match &self.coding {
            Coding::Number(_) => 1,
            Coding::OneHot(categories) => categories.len(),
            Coding::Pooled(categories) => categories.len() + 1,
            Coding::Ordered { words, .. } => 1 + words.len(),
            Coding::Time { cycles, .. } => 1 + 2 * cycles.len(),
        };
        own + usize::from(self.flags_blanks)
    }

    /// The values that are neither wild nor far from those of training.
    pub(crate) fn near_range(&self) -> Range {
        self.range
            .map_or(Range::ALL, |range| range.widened(FAR_MARGIN))
    }

    fn column_names(&self) -> Vec<String> {
        let name = &self.name;
        let is_equal_to = |value: &str| format!("{name}={value}");
        let mut names = Vec::new();
        match &self.coding {
            Coding::Number(_) => names.push(name.clone()),
            Coding::OneHot(categories) => {
                names.extend(categories.iter().map(|category| is_equal_to(category)))
            }
            Coding::Pooled(categories) => {
                names.extend(categories.iter().map(|category| is_equal_to(category)));
                names.push(format!("{name} is another"));
            }
            Coding::Ordered { words, .. } => {
                names.push(name.clone());
                names.extend(words.iter().map(|word| is_equal_to(&word.text)));
            }
            Coding::Time { cycles, .. } => {
                names.push(name.clone());
                for cycle in cycles {
                    names.push(format!("{name}: cosine of the {}", cycle.name()));
                    names.push(format!("{name}: sine of the {}", cycle.name()));
                }
            }
        }
        if self.flags_blanks {
            names.push(format!("{name} is blank"));
        }
        names
    }

    fn is_sound(&self) -> bool {
        if !self
            .range
            .into_iter()
            .chain(self.fence)
            .all(Range::is_sound)
        {
            return false;
        }
        let is_finite = |scaling: &Scaling| {
            scaling.median.is_finite()
                && scaling.centre.is_finite()
                && (0.0..f64::INFINITY).contains(&scaling.spread)
        };
        match &self.coding {
            Coding::Number(scaling) | Coding::Time { scaling, .. } => is_finite(scaling),
            Coding::Ordered { scaling, words } => {
                is_finite(scaling) && words.iter().all(|word| word.position.is_finite())
            }
            Coding::OneHot(categories) | Coding::Pooled(categories) => {
                categories.is_sorted_by(|first, second| first < second)
            }
        }
    }
}

impl Encoding {
    /// The names of the table's columns that it reads.
    pub fn feature_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.features.iter().map(|feature| feature.name.as_str())
    }

    /// The number of columns that each feature takes in the records.
    pub fn feature_widths(&self) -> impl ExactSizeIterator<Item = usize> {
        self.features.iter().map(Feature::width)
    }

    /// For each feature whose first column is an axis of numbers or times, what one unit of that column
    /// is in the table's own units, which for times are days.
    #[doc(hidden)]
    pub fn axis_units(&self) -> impl ExactSizeIterator<Item = Option<f64>> {
        self.features.iter().map(|feature| match &feature.coding {
            Coding::Number(scaling)
            | Coding::Ordered { scaling, .. }
            | Coding::Time { scaling, .. } => {
                let is_constant = scaling.spread == 0.0;
                Some(if is_constant { 1.0 } else { scaling.spread })
            }
            Coding::OneHot(_) | Coding::Pooled(_) => None,
        })
    }

    /// The columns of the records that each feature takes.
    pub fn feature_columns(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.feature_widths().scan(0, |end, width| {
            *end += width;
            Some(*end - width..*end)
        })
    }

    /// Whether every feature is a plain column of numbers.
    pub fn is_numeric(&self) -> bool {
        self.features
            .iter()
            .all(|feature| matches!(feature.coding, Coding::Number(_)))
    }

    /// The number of columns of the records.
    pub fn width(&self) -> usize {
        self.feature_widths().sum()
    }

    /// The number of rows to encode at a time, so that a wide encoding takes little memory.
    #[doc(hidden)]
    pub fn rows_at_once(&self) -> usize {
        const CELLS_AT_ONCE: usize = 1 << 22;

        CELLS_AT_ONCE / self.width().max(1)
    }

    /// A name for each column of the records, such as `area`, `heating=gas` or `area is blank`.
    pub fn column_names(&self) -> Vec<String> {
        self.features
            .iter()
            .flat_map(Feature::column_names)
            .collect()
    }

    /// Rounds its means and deviations, so that they do not depend on how the rows were sharded.
    #[doc(hidden)]
    pub fn round(&mut self) {
        for feature in &mut self.features {
            if let Coding::Number(scaling)
            | Coding::Ordered { scaling, .. }
            | Coding::Time { scaling, .. } = &mut feature.coding
            {
                scaling.round();
            }
        }
    }
}

impl Persist for Encoding {
    fn validate(&self) -> Result<(), CoreError> {
        if self.width() == 0 || !self.features.iter().all(Feature::is_sound) {
            return Err(CoreError::Damaged(
                "the encoding of its columns is out of range",
            ));
        }
        Ok(())
    }
}
