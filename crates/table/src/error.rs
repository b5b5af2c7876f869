//! Why a table could not be read or used. A word in backticks names the option that would help.

use std::{fmt, io};

use mercer_core::{CoreError, ErrorExt};
use mercer_linalg::LinalgError;
use serde::{Deserialize, Serialize};

use crate::quoting::{counted, listed, quoted};

/// Why a table could not be read, or could not be turned into records.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// The file could not be opened, read or decompressed.
    #[error("cannot read {table}: {cause}")]
    Read {
        /// The name of the file.
        table: String,
        /// What the system or the decoder said.
        cause: io::Error,
    },
    /// A line of a file of sparse rows is not in LIBSVM's format.
    #[error("{table}, line {line}: {problem}")]
    SparseLine {
        /// The name of the file.
        table: String,
        /// The number of the line, from 1.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// The file is of a kind that this build does not read.
    #[error("{table} is {kind}; {remedy}")]
    Unsupported {
        /// The name of the file.
        table: String,
        /// What the file is.
        kind: &'static str,
        /// What to do about it.
        remedy: &'static str,
    },
    /// The file has no header.
    #[error("{0} is empty")]
    Empty(String),
    /// A line of a CSV file is not a row of its table.
    #[error("{table}, line {line} {problem}")]
    Row {
        /// The name of the file.
        table: String,
        /// The line on which the row starts, from 1.
        line: usize,
        /// What is wrong with it.
        problem: RowProblem,
    },
    /// A cell does not hold what its column needs.
    #[error("{0}")]
    Cell(Box<BadCell>),
    /// A cell does not hold what the rest of a feature's column does.
    #[error("{0}; mend the cell, {WAYS_OUT}")]
    StrayCell(Box<BadCell>),
    /// A column as a whole cannot be a feature.
    #[error("column {} {problem}", quoted(name))]
    Column {
        /// The name of the column.
        name: String,
        /// What is wrong with it.
        problem: ColumnProblem,
    },
    /// No column has the name that was asked for.
    #[error(
        "{table} has no column {}; its columns are {}",
        quoted(name),
        listed(names)
    )]
    NoSuchColumn {
        /// The name of the file.
        table: String,
        /// The name that was asked for.
        name: String,
        /// The names that there are.
        names: Vec<String>,
    },
    /// Several columns have the name that was asked for.
    #[error(
        "{table} has more than one column named {}; rename all but one",
        quoted(name)
    )]
    RepeatedName {
        /// The name of the file.
        table: String,
        /// The name that they share.
        name: String,
    },
    /// No row has a value in the columns that are needed.
    #[error("{table} has no row with a value for {}", listed(names))]
    NoValues {
        /// The name of the file.
        table: String,
        /// The names of those columns.
        names: Vec<String>,
    },
    /// The decoding library does not know this label of an encoding.
    #[error("`encoding` does not know {}; give a label such as windows-1252 or shift_jis", quoted(.0))]
    UnknownEncoding(String),
    /// The records would not fit in the memory budget.
    #[error(transparent)]
    Memory(#[from] LinalgError),
    /// The options contradict each other or the table, or another cause that all crates share.
    #[error(transparent)]
    Core(#[from] CoreError),
}

const WAYS_OUT: &str =
    "leave the column out with `ignore`, or read it as categories with `categorical`";

impl ErrorExt for TableError {
    fn core(&self) -> Option<&CoreError> {
        match self {
            Self::Core(cause) => Some(cause),
            _ => None,
        }
    }

    fn row(&self) -> Option<usize> {
        match self {
            Self::Cell(cell) | Self::StrayCell(cell) => Some(cell.place.row),
            _ => self.core()?.row(),
        }
    }
}

impl From<BadCell> for TableError {
    fn from(cell: BadCell) -> Self {
        Self::Cell(Box::new(cell))
    }
}

/// Where a row is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The name of the file.
    pub table: String,
    /// The number of the row among all the rows of the file, from 0.
    pub row: usize,
    /// The line on which it starts, from 1, if the file is text.
    pub line: Option<usize>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(formatter, "{}, line {line}", self.table),
            None => write!(formatter, "{}, row {} (from 0)", self.table, self.row),
        }
    }
}

/// A cell that could not be used, and where it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{place}, column {}: {text:?} {problem}", quoted(column))]
#[non_exhaustive]
pub struct BadCell {
    /// The row of the cell.
    pub place: Place,
    /// The name of its column.
    pub column: String,
    /// Its text, cut short if it is long.
    pub text: String,
    /// What is wrong with it.
    pub problem: CellProblem,
}

/// What is wrong with a cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum CellProblem {
    /// It should be a number.
    #[error("is not a number")]
    NotANumber,
    /// It is infinite, or beyond the range of a float.
    #[error("is not a finite number")]
    NotFinite,
    /// It is like `1,200`, and nothing in the file shows what the mark means.
    #[error(
        "has a mark that could mean thousands or decimals; name the decimal mark with `decimal`"
    )]
    AmbiguousMark,
    /// It should be a date or a time.
    #[error("is not a date or time like 2024-01-31 or 2024-01-31T09:30:00")]
    NotATime,
    /// It is a date, but its day and its month are not in the order of the training rows.
    #[error(
        "has its day and its month in another order than in training; write dates as 2024-01-31"
    )]
    OtherDateOrder,
    /// It is like `01/02/2024`, and nothing in the column shows which number is the day.
    #[error("could have its day or its month first; write dates as 2024-01-31")]
    AmbiguousDate,
    /// It leaves the range of a float when it is standardised.
    #[error("is too large to scale")]
    TooLarge,
    /// It should be a weight.
    #[error("is not a weight, which must be 0 or a number from 1e-37 to 1e38")]
    NotAWeight,
    /// It should have a value.
    #[error("has no value; fill it in or remove the row")]
    Blank,
}

/// What is wrong with a line of a CSV file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RowProblem {
    /// It is in another encoding.
    #[error("is not UTF-8; save the file in that encoding, or name its own with `encoding`")]
    NotUtf8,
    /// A quoted cell does not end where a cell can.
    #[error("opens a quote that is never closed")]
    OpenQuote,
    /// It is longer than this many megabytes.
    #[error("is longer than the limit of {0} MB for a row")]
    TooLong(usize),
    /// It has more cells than this.
    #[error("has more than the limit of {0} columns")]
    TooWide(usize),
    /// It has more or fewer cells than the header.
    #[error("has {} where the header has {expected}; mend it, or give the layout with `delimiter` and `header-row`", counted(*found, "cell"))]
    Width {
        /// The number of cells of the header.
        expected: usize,
        /// The number of cells of the row.
        found: usize,
    },
    /// Spaces hide its quotes, so that a delimiter inside them splits a cell.
    #[error("has too many cells; remove the spaces before its quotes")]
    PaddedQuotes,
    /// It is a copy of the header, as where files were joined.
    #[error("repeats the header; remove it")]
    RepeatedHeader,
    /// It is where the header should be, but holds data.
    #[error(
        "holds numbers where the header should be; add a line of column names, or name the header's line with `header-row`"
    )]
    NoHeader,
}

/// Why a column cannot be a feature.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ColumnProblem {
    /// Nearly every row has a text of its own.
    #[error(
        "has {different} different texts in {rows} rows, like an identifier or a quantity with units ({}); {WAYS_OUT}",
        listed(examples)
    )]
    Identifier {
        /// The number of different texts that were counted.
        different: usize,
        /// The number of rows that have a value.
        rows: usize,
        /// Some of the texts.
        examples: Vec<String>,
    },
    /// Most of its texts are like `12 kg` or `1 Jan 2024`. These are some of them.
    #[error("looks like dates or quantities with words in them ({}); write them as plain numbers or as 2024-01-31, {WAYS_OUT}", listed(.0))]
    Quantities(Vec<String>),
    /// It has more categories than this.
    #[error("has more than the limit of {0} categories; leave it out with `ignore`")]
    TooManyLevels(usize),
    /// Its standard deviation is beyond the range of a float.
    #[error("has values that are too far apart to scale; use a larger unit")]
    TooSpread,
}
