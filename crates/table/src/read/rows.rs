//! From CSV records to the rows of a table. Each record becomes a row, is counted, or is refused.

use super::layout;
use super::records::Record;
use crate::chunk::{BARE_NA, CHUNK_ROWS, Cells, Chunk, Position, Texts, unpadded};
use crate::error::{RowProblem, TableError};
use crate::event::TableEvent;

/// A chunk is about this large, so that it stays in cache while its columns are read in turn.
const CHUNK_BYTES: usize = 256 << 10;

/// Chunks of long rows still have this many, or the work for each column would outweigh its cells.
const FEWEST_CHUNK_ROWS: usize = 16;

/// Past this size a chunk ends, however few its rows.
const MOST_CHUNK_BYTES: usize = 32 << 20;

/// A count of some rows, and the line of the first.
#[derive(Default)]
struct Tally {
    rows: usize,
    first_line: Option<usize>,
}

impl Tally {
    fn add(&mut self, line: usize) {
        self.rows += 1;
        self.first_line.get_or_insert(line);
    }
}

/// Decides which records are rows of the table, and counts the others.
pub(super) struct RowChecker {
    pub(super) table: String,
    pub(super) names: Vec<String>,
    /// The number of cells up to the last that has a name.
    named: usize,
    /// The header as the file has it.
    raw_header: Vec<u8>,
    /// Whether the file quotes its text, as R does. A bare `NA` is then surely a blank.
    pub(super) quotes_text: bool,
    rows_so_far: usize,
    /// The lines of blank rows that count only if a row with a value follows them.
    waiting_blanks: Vec<usize>,
    empty: Tally,
    multiline: Tally,
}

impl RowChecker {
    pub(super) fn new(header: &Record, table: &str) -> Result<Self, TableError> {
        // A NUL is valid UTF-8, but here it means UTF-16 without a byte-order mark.
        let name_of = |cell| match str::from_utf8(cell) {
            Ok(name) if !name.contains('\0') => Ok(unpadded(name).to_owned()),
            _ => Err(TableError::Row {
                table: table.into(),
                line: header.line,
                problem: RowProblem::NotUtf8,
            }),
        };
        let names: Vec<_> = header.cells().map(name_of).collect::<Result<_, _>>()?;
        let Some(last_named) = names.iter().rposition(|name| !name.is_empty()) else {
            return Err(TableError::Empty(table.into()));
        };
        let quotes = header.raw.iter().filter(|&&byte| byte == b'"').count();
        Ok(Self {
            table: table.into(),
            named: last_named + 1,
            raw_header: header.raw.to_vec(),
            quotes_text: quotes >= 2 * names.len(),
            names,
            rows_so_far: 0,
            waiting_blanks: Vec::new(),
            empty: Tally::default(),
            multiline: Tally::default(),
        })
    }

    pub(super) fn take(
        &mut self,
        record: &Record,
        builder: &mut ChunkBuilder,
    ) -> Result<(), TableError> {
        let width = self.names.len();
        if record.joined.trim_ascii().is_empty() {
            match record.ends.len() {
                // In a single column, pandas writes a blank as "" and polars as an empty line.
                1 if width == 1 && record.raw.starts_with(b"\"") => {}
                cells if cells > 1 || width == 1 => {
                    self.waiting_blanks.push(record.line);
                    return Ok(());
                }
                _ => {
                    self.empty.add(record.line);
                    return Ok(());
                }
            }
        }
        self.check(record)?;
        if record.is_multiline {
            self.multiline.add(record.line);
        }
        for line in std::mem::take(&mut self.waiting_blanks) {
            builder.push(&[], &[], width, self.next_position(line));
        }
        builder.push(
            record.joined,
            record.ends,
            width,
            self.next_position(record.line),
        );
        if self.quotes_text {
            builder.blank_bare_na(record, width);
        }
        Ok(())
    }

    fn check(&self, record: &Record) -> Result<(), TableError> {
        let width = self.names.len();
        let found = record.ends.len();
        let has_extra = found > width
            && !record.joined[record.ends[width - 1]..]
                .trim_ascii()
                .is_empty();
        let is_padded_quote =
            |cell: &[u8]| cell.starts_with(b" ") && cell.trim_ascii().starts_with(b"\"");
        let problem = if has_extra && record.cells().any(is_padded_quote) {
            RowProblem::PaddedQuotes
        } else if has_extra || found < self.named {
            RowProblem::Width {
                expected: self.named,
                found,
            }
        } else if width > 1 && record.raw == self.raw_header && !layout::is_data(&self.names) {
            RowProblem::RepeatedHeader
        } else {
            return Ok(());
        };
        Err(self.blame(record.line, problem))
    }

    fn next_position(&mut self, line: usize) -> Position {
        self.rows_so_far += 1;
        Position {
            row: self.rows_so_far - 1,
            line: Some(line),
        }
    }

    /// What was skipped or joined, once the whole file has been read.
    pub(super) fn closing_events(&mut self) -> Vec<TableEvent> {
        // A spreadsheet saves every row that was ever formatted.
        for line in std::mem::take(&mut self.waiting_blanks) {
            self.empty.add(line);
        }
        let mut events = Vec::new();
        if let Some(first_line) = self.empty.first_line {
            events.push(TableEvent::EmptyRows {
                table: self.table.clone(),
                rows: self.empty.rows,
                first_line,
            });
        }
        if let Some(first_line) = self.multiline.first_line {
            events.push(TableEvent::MultilineRows {
                table: self.table.clone(),
                rows: self.multiline.rows,
                first_line,
            });
        }
        events
    }

    pub(super) fn blame(&self, line: usize, problem: RowProblem) -> TableError {
        TableError::Row {
            table: self.table.clone(),
            line,
            problem,
        }
    }
}

/// A chunk whose text has not yet been checked as UTF-8.
pub(super) struct ChunkBuilder {
    joined: Vec<u8>,
    bounds: Vec<usize>,
    positions: Vec<Position>,
}

impl ChunkBuilder {
    pub(super) fn new() -> Self {
        Self {
            joined: Vec::with_capacity(CHUNK_BYTES),
            bounds: vec![0],
            positions: Vec::new(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.joined.len() + size_of_val(&self.bounds[..]) + size_of_val(&self.positions[..])
    }

    pub(super) fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        let rows = self.positions.len();
        let most_bytes = if rows < FEWEST_CHUNK_ROWS {
            MOST_CHUNK_BYTES
        } else {
            CHUNK_BYTES
        };
        rows >= CHUNK_ROWS || self.bytes() >= most_bytes
    }

    /// Adds a row of exactly `width` cells: more are dropped, and fewer are filled up with blanks.
    fn push(&mut self, joined: &[u8], ends: &[usize], width: usize, position: Position) {
        let ends = &ends[..ends.len().min(width)];
        let start = self.joined.len();
        self.joined
            .extend_from_slice(&joined[..ends.last().copied().unwrap_or(0)]);
        self.bounds.extend(ends.iter().map(|end| start + end));
        self.positions.push(position);
        self.bounds
            .resize(self.positions.len() * width + 1, self.joined.len());
    }

    /// Blanks out each `NA` of the last row, unless the row has one in quotes.
    fn blank_bare_na(&mut self, record: &Record, width: usize) {
        let last_row = &self.bounds[self.bounds.len() - width - 1..];
        for bounds in last_row.windows(2) {
            let cell = &mut self.joined[bounds[0]..bounds[1]];
            if cell == b"NA" && !record.has_in_quotes(b"NA") {
                cell.copy_from_slice(BARE_NA.as_bytes());
            }
        }
    }

    pub(super) fn finish(mut self, rows: &RowChecker) -> Result<Chunk, TableError> {
        let width = rows.names.len();
        let not_utf8 = |cell: usize| {
            let line = self.positions[cell / width].line.unwrap_or_default();
            rows.blame(line, RowProblem::NotUtf8)
        };
        if !self.joined.is_ascii() {
            let is_invalid =
                |bounds: &[usize]| str::from_utf8(&self.joined[bounds[0]..bounds[1]]).is_err();
            if let Some(cell) = self.bounds.windows(2).position(is_invalid) {
                return Err(not_utf8(cell));
            }
        }
        self.joined.shrink_to_fit();
        let joined = String::from_utf8(self.joined).map_err(|_| not_utf8(0))?;
        let texts = Texts::from_parts(joined, self.bounds);
        Ok(Chunk::new(Cells::ByRow { texts, width }, self.positions))
    }
}
