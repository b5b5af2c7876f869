//! A CSV file as blocks of rows.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use mercer_core::CoreError;

use super::layout::{self, Layout};
use super::line_ends::UnixLines;
use super::options::ReadOptions;
use super::records::{MOST_ROW_BYTES, Records};
use super::rows::{ChunkBuilder, RowChecker};
use crate::cell::number::{Evidence, Notation};
use crate::chunk::{Cell, Chunk};
use crate::error::{RowProblem, TableError};
use crate::event::TableEvent;
use crate::header::Header;
use crate::table::Table;

/// A block is about this large.
const BLOCK_BYTES: usize = 8 << 20;

/// The layout is found from this many lines, or from as many as fill a block.
const SAMPLE_LINES: usize = 200;

type Text<'a> = Box<dyn Read + Send + 'a>;

pub(super) struct CsvBlocks<'a> {
    records: Records<Text<'a>>,
    rows: RowChecker,
    /// `None` until the first block has shown how the numbers are spelt.
    header: Option<Arc<Header>>,
    options: &'a ReadOptions,
    layout: Layout,
    is_finished: bool,
}

impl<'a> CsvBlocks<'a> {
    pub(super) fn new(
        bytes: Text<'a>,
        table: &str,
        options: &'a ReadOptions,
    ) -> Result<Self, TableError> {
        let (layout, text) = find_header(decoded(bytes, options)?, table, options)?;
        let mut records = Records::new(text, table, layout.delimiter, layout.header_line);
        let header = records
            .next()?
            .ok_or_else(|| TableError::Empty(table.into()))?;
        let rows = RowChecker::new(&header, table)?;
        let is_unconfirmed = options.header_row.is_none() && options.expected.is_empty();
        if is_unconfirmed && layout::is_data(&rows.names) {
            return Err(rows.blame(layout.header_line, RowProblem::NoHeader));
        }
        Ok(Self {
            records,
            rows,
            header: None,
            options,
            layout,
            is_finished: false,
        })
    }

    /// The next rows. The first block comes even if there are none.
    pub(super) fn next_block(&mut self) -> Result<Option<Table>, TableError> {
        if self.is_finished {
            return Ok(None);
        }
        let mut chunks = Vec::new();
        let mut bytes = 0;
        while bytes < BLOCK_BYTES && !self.is_finished {
            let builder = self.next_chunk()?;
            bytes += builder.bytes();
            if !builder.is_empty() {
                chunks.push(Arc::new(builder.finish(&self.rows)?));
            }
        }

        let mut events = Vec::new();
        if self.header.is_none() && self.layout.header_line > 1 {
            events.push(TableEvent::HeaderBelowTop {
                table: self.rows.table.clone(),
                line: self.layout.header_line,
            });
        }
        if self.is_finished {
            events.extend(self.rows.closing_events());
        }
        let header = match &self.header {
            Some(header) => Arc::clone(header),
            None => Arc::new(self.header_for(&chunks)),
        };
        self.header = Some(Arc::clone(&header));
        Ok(Some(Table {
            header,
            chunks,
            events,
        }))
    }

    fn next_chunk(&mut self) -> Result<ChunkBuilder, TableError> {
        let mut builder = ChunkBuilder::new();
        while !builder.is_full() {
            match self.records.next()? {
                Some(record) => self.rows.take(&record, &mut builder)?,
                None => {
                    self.is_finished = true;
                    break;
                }
            }
        }
        Ok(builder)
    }

    fn header_for(&self, first_chunks: &[Arc<Chunk>]) -> Header {
        let width = self.rows.names.len();
        let notations = match self.options.decimal {
            Some(mark) => vec![Notation::Given(mark); width],
            None => {
                let prior = if self.rows.quotes_text {
                    Evidence::from_r()
                } else {
                    Evidence::default()
                };
                let mut evidence = vec![prior; width];
                for chunk in first_chunks {
                    let has_commas = chunk.may_have_commas();
                    for (column, evidence) in evidence.iter_mut().enumerate() {
                        for row in 0..chunk.len() {
                            if !has_commas && evidence.awaits_only_commas() {
                                break;
                            }
                            if let Cell::Text(text) = chunk.cell(row, column) {
                                evidence.observe(text);
                            }
                        }
                    }
                }
                // A single column has no delimiter whose custom could be followed.
                let delimiter = if width > 1 {
                    self.layout.delimiter
                } else {
                    b'\n'
                };
                Evidence::notations(&evidence, delimiter)
            }
        };
        let markers = self.options.na.clone().into();
        Header::new(
            self.rows.table.clone(),
            self.rows.names.clone(),
            notations,
            markers,
        )
    }
}

/// The bytes as UTF-8 with plain line ends.
fn decoded<'a>(bytes: Text<'a>, options: &ReadOptions) -> Result<Text<'a>, TableError> {
    let look_up = |label: &String| {
        Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| TableError::UnknownEncoding(label.clone()))
    };
    // UTF-8 passes through, so that a bad byte is reported and not replaced.
    let encoding = options
        .encoding
        .as_ref()
        .map(look_up)
        .transpose()?
        .filter(|&encoding| encoding != UTF_8);
    let text = DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    Ok(Box::new(UnixLines::new(text)))
}

/// The layout of a text, and the text from its header on.
fn find_header<'a>(
    text: Text<'a>,
    table: &str,
    options: &ReadOptions,
) -> Result<(Layout, Text<'a>), TableError> {
    let first_line = options.header_row.unwrap_or(1);
    CoreError::require(
        first_line > 0,
        "`header-row`",
        0.0,
        "a line's number, from 1",
    )?;
    if options
        .delimiter
        .is_some_and(|byte| !byte.is_ascii() || b"\"\r\n".contains(&byte))
    {
        return Err(CoreError::Unsuited(
            "`delimiter` must be an ASCII character, and no quote or line end",
        )
        .into());
    }
    let unreadable = |cause| TableError::Read {
        table: table.into(),
        cause,
    };
    let mut text = BufReader::new(text);
    for _ in 1..first_line {
        if text.skip_until(b'\n').map_err(unreadable)? == 0 {
            return Err(CoreError::Unsuited("`header-row` is past the end of the file").into());
        }
    }

    let mut sample = Vec::new();
    let mut line_starts = Vec::new();
    while line_starts.len() < SAMPLE_LINES && (line_starts.len() < 2 || sample.len() < BLOCK_BYTES)
    {
        line_starts.push(sample.len());
        let mut line = text.by_ref().take(MOST_ROW_BYTES as u64 + 1);
        if line.read_until(b'\n', &mut sample).map_err(unreadable)? == 0 {
            break;
        }
    }
    // With no row to go by, the reader starts at the top and says what is wrong there.
    let layout = layout::find(&sample, first_line, options).unwrap_or(Layout {
        delimiter: options.delimiter.unwrap_or(b','),
        header_line: first_line,
    });
    let mut sample = Cursor::new(sample);
    sample.set_position(line_starts[layout.header_line - first_line] as u64);
    Ok((layout, Box::new(sample.chain(text))))
}
