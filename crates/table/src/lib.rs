//! Files as named columns, and those columns as the records of a model.
//!
//! A [`Table`] is read from CSV or Parquet, or built from columns in memory. A [`Selection`] says
//! which columns are the target, the weights and the features. The table then gives a linfa
//! `Dataset`, with the [`Encoding`] that turns later tables into the same kind of records.
//!
//! ```
//! use mercer_table::{Column, Selection, Table};
//!
//! let homes = Table::from_columns([
//!     ("area", Column::numbers([50.0, 70.0, 90.0, 110.0])),
//!     ("heating", Column::text(["gas", "oil", "gas", "oil"])),
//!     ("price", Column::numbers([150.0, 180.0, 260.0, 290.0])),
//! ])?;
//! let (dataset, encoding) = homes.regression(&Selection::target("price"))?;
//! assert_eq!(dataset.feature_names(), ["area", "heating=gas", "heating=oil"]);
//! assert_eq!(encoding.encode(&homes)?, dataset.records);
//! # Ok::<(), mercer_table::TableError>(())
//! ```
//!
//! A [`Source`] reads a file a block at a time, so that it may be larger than memory. The features
//! `gzip` and `parquet` add those kinds of file.

mod cell;
mod chunk;
mod column;
mod encode;
mod error;
mod event;
mod header;
mod quoting;
mod read;
mod sparse;
mod table;
mod times;
mod view;
mod write;

pub use cell::number::DecimalMark;
pub use cell::time::Cycle;
pub use column::Column;
pub use encode::encoder::Encoder;
pub use encode::encoding::Encoding;
pub use encode::guesses::{Completions, Guesses};
pub use encode::selection::{Scale, Selection};
pub use error::{BadCell, CellProblem, ColumnProblem, Place, RowProblem, TableError};
pub use event::{ColumnEvent, ColumnNote, TableEvent, WildCell};
pub use quoting::{counted, listed, quoted};
pub use read::options::ReadOptions;
pub use read::source::Source;
pub use sparse::SparseTable;
pub use table::Table;
pub use write::CsvWriter;

// The steps of learning an encoding, which `mercer-auto` spreads over several machines.
#[doc(hidden)]
pub use encode::{
    dataset::Encoded,
    examples::{ExampleReader, Examples, LeftOut, TargetKind},
    findings::Findings,
    learn::{BlankCells, Learning, Origin},
    levels::Levels,
    look::TargetLook,
    spread::Spread,
    survey::{SAMPLE_ROWS, Sample, Survey},
};

#[doc(hidden)]
pub use encode::wild::wild_values;

#[doc(hidden)]
pub use times::Times;
