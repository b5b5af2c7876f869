//! What a user may want to know of how a table was read and encoded.

use mercer_core::Event;

use crate::cell::time::Cycle;
use crate::error::Place;

/// Something that was done to a table, other than taking each row and cell as it stands.
///
/// Listen with `Observer::on`, or read [`Table::events`](crate::Table::events).
#[derive(Debug, Clone, PartialEq)]
pub enum TableEvent {
    /// The lines above the header were not read.
    HeaderBelowTop {
        /// The name of the file.
        table: String,
        /// The line of the header, from 1.
        line: usize,
    },
    /// Empty lines, and rows of empty cells at the end of the file, were skipped.
    EmptyRows {
        /// The name of the file.
        table: String,
        /// The number that were skipped.
        rows: usize,
        /// The line of the first, from 1.
        first_line: usize,
    },
    /// Some rows have a quoted cell with a line break in it. Two stray quotes would look the same.
    MultilineRows {
        /// The name of the file.
        table: String,
        /// The number of such rows.
        rows: usize,
        /// The line on which the first starts, from 1.
        first_line: usize,
    },
    /// Rows were left out because a column that they need is blank.
    RowsWithoutValue {
        /// The names of the columns that they need.
        columns: Vec<String>,
        /// The number that were left out.
        rows: usize,
    },
    /// This many rows were left out because their weight is 0.
    RowsWithoutWeight(usize),
    /// How some columns were treated.
    Columns(Vec<ColumnEvent>),
    /// Some rows have a number or a time that is beyond the range of the training rows by more than
    /// a tenth of that range. A prediction for such a row is an extrapolation.
    FarRows {
        /// The number of such rows.
        rows: usize,
        /// The names of the columns in which they lie far out.
        columns: Vec<String>,
    },
}

impl Event for TableEvent {}

/// How one column was treated.
#[derive(Debug, Clone, PartialEq)]
pub struct ColumnEvent {
    /// The name of the column or, if it has none, its number from 1.
    pub column: String,
    /// What was done.
    pub note: ColumnNote,
}

/// What was done with a column.
#[derive(Debug, Clone, PartialEq)]
pub enum ColumnNote {
    /// It has no name, as a row index has none, and so is not used.
    Unnamed,
    /// It holds lists or records, and so is not read.
    Nested,
    /// It has no values, and so is not used.
    Empty,
    /// It has one value, and so has no effect.
    Constant,
    /// It is text, and each of these categories has a column of 0 and 1.
    OneHot(Vec<String>),
    /// It has too many categories, so the rarer ones share one column.
    Pooled {
        /// The number of categories that have a column of their own.
        kept: usize,
        /// The number that share a column.
        pooled: usize,
    },
    /// It mixes numbers with these words. The numbers keep their order, and each word has a column.
    Ordered(Vec<String>),
    /// It holds dates or times, and is a time axis with these cycles.
    Time(Vec<Cycle>),
    /// These labels or categories are kept apart, although some of them are equal as numbers.
    EqualAsNumbers(Vec<String>),
    /// These labels are classes, although they could be meant as blanks.
    MarkersAsClasses(Vec<String>),
    /// This many cells hold a spreadsheet's error value, such as `#DIV/0!`, and count as blank.
    ErrorValues(usize),
    /// Some cells lie so far from all the others that they would erase the column. They count as
    /// blank, and the column is scaled without them.
    Wild {
        /// The number of such cells.
        cells: usize,
        /// The first few of them.
        first: Vec<WildCell>,
    },
    /// Blank cells took the median of the training rows.
    Filled {
        /// The number of blank cells.
        cells: usize,
        /// The value that they took, as it would be written in the column.
        median: String,
    },
    /// Some rows have a category that training did not see.
    Unseen {
        /// The number of such rows.
        rows: usize,
        /// Some of those categories.
        values: Vec<String>,
    },
}

/// A cell that lies very far from the rest of its column.
#[derive(Debug, Clone, PartialEq)]
pub struct WildCell {
    /// Where its row is.
    pub place: Place,
    /// The cell as it is written.
    pub text: String,
}
