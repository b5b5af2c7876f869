use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Style, Table, is_missing, is_numeral, same_name, tidy};
use crate::report::{count, note};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows from the top the header is looked for.
const HEADER_WITHIN: usize = 20;

impl Table {
    /// Reads `path`, or standard input for `-`. The names that are `wanted` tell which row is the
    /// header, and which delimiter splits it.
    pub fn read(path: &Path, wanted: &[&str]) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let source = if is_stdin { "standard input".into() } else { path.display().to_string() };
        let unreadable = || format!("cannot read {source}");
        let bytes: Box<dyn Read> = if is_stdin {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path).with_context(unreadable)?)
        };
        let text = io::read_to_string(
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
        )
        .with_context(|| format!("cannot read {source} as UTF-8 text"))?;
        Self::parse(source, &text, wanted)
    }

    fn parse(source: String, text: &str, wanted: &[&str]) -> Result<Self> {
        let Some((delimiter, above)) = find_header(text, wanted) else {
            bail!("{source} is empty")
        };
        let mut records = records(text, delimiter).skip(above);
        let Record { line: header_line, cells: header, .. } =
            records.next().expect("the header was found here");
        let names: Vec<_> = header.iter().map(|name| tidy(name).to_owned()).collect();
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let mut table = Self { source, names, rows: Vec::new(), style: Style::default() };
        // A missing column explains more than the rows that then do not fit.
        if let Some(name) = wanted.first().filter(|name| !table.has(name)) {
            table.column(name)?;
        }
        let source = &table.source;
        // Columns may be numbered in turn, but other numbers are a row of data.
        let is_numbered = |first| {
            table
                .names
                .iter()
                .filter(|name| !name.is_empty())
                .zip(first..)
                .all(|(name, k): (_, usize)| *name == k.to_string())
        };
        let is_data = wanted.is_empty()
            && table.names.iter().all(|name| is_numeral(name) || is_missing(name))
            && !is_numbered(0)
            && !is_numbered(1);
        ensure!(
            !is_data,
            "{source}, line {header_line} holds numbers where the header should be; add a line of column names"
        );
        if above > 0 {
            note!("{source}: the header is on line {header_line}; what is above it is not read");
        }

        let mut empty = 0;
        for Record { line, start, cells: record } in records {
            ensure!(
                is_closed(&record, &text[start..]),
                "{source}, line {line} opens a quote that is never closed"
            );
            // In a single column, "" is how a missing value is told from a blank line.
            if filled(&record) == 0 && header.len() > 1 {
                empty += 1;
                continue;
            }
            ensure!(
                record.len() >= named
                    && record.iter().skip(header.len()).all(|cell| tidy(cell).is_empty()),
                "{source}, line {line} has {} where the header has {named}",
                count(record.len(), "cell"),
            );
            ensure!(
                !record.iter().eq(&header),
                "{source}, line {line} repeats the header; remove it"
            );
            table.rows.push((line, record));
        }
        if let Some((last, _)) = table.rows.last().filter(|_| header.len() == 1) {
            empty = last - header_line - table.rows.len();
        }
        if empty > 0 {
            note!("{source}: skipped {}", count(empty, "empty row"));
        }
        table.style = Style::of(delimiter, table.rows.iter().flat_map(|(_, row)| row).map(tidy));
        Ok(table)
    }
}

/// The delimiter, and the number of rows above the header: the row with the most wanted names,
/// then the widest, then the first.
fn find_header(text: &str, wanted: &[&str]) -> Option<(u8, usize)> {
    let candidates = DELIMITERS.into_iter().flat_map(|delimiter| {
        records(text, delimiter).take(HEADER_WITHIN).enumerate().map(
            move |(above, Record { cells: record, .. })| {
                let found = wanted
                    .iter()
                    .filter(|name| record.iter().any(|cell| same_name(tidy(cell), name)))
                    .count();
                // With no name to go by, it is the first row that the message should show.
                let rank = (
                    found,
                    found > 0 || above == 0 || wanted.is_empty(),
                    filled(&record),
                    Reverse(above),
                );
                (rank, delimiter, above)
            },
        )
    });
    candidates
        .min_by_key(|(rank, ..)| Reverse(*rank))
        .map(|(_, delimiter, above)| (delimiter, above))
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !tidy(cell).is_empty()).count()
}

/// The reader takes a stray quote to open a cell, which then swallows the rows that follow.
fn is_closed(record: &StringRecord, from_its_start: &str) -> bool {
    let mut long_cells = record.iter().filter(|cell| cell.contains(['\n', '\r']));
    long_cells.all(|cell| from_its_start.contains(&format!("\"{}\"", cell.replace('"', "\"\""))))
}

struct Record {
    line: usize,
    /// Its first byte in the text.
    start: usize,
    cells: StringRecord,
}

fn records(text: &str, delimiter: u8) -> impl Iterator<Item = Record> {
    let reader = ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let newline = if text.contains('\n') { '\n' } else { '\r' };
    let (mut line, mut counted) = (1, 0);
    reader.into_records().map(move |record| {
        let record = record.expect("text in memory reads without error");
        // The reader's position is before any blank lines, and before the second half of a CRLF.
        let position = record.position().map_or(counted, |position| position.byte() as usize);
        let start = text.len() - text[position..].trim_start_matches(['\r', '\n']).len();
        line += text[counted..start].matches(newline).count();
        counted = start;
        Record { line, start, cells: record }
    })
}
