//! Sparse rows, from a file in LIBSVM's format.

use std::path::Path;

use rayon::prelude::*;
use sprs::CsMat;

use crate::error::TableError;
use crate::quoting::quoted;

/// The endings of the names of such files.
const ENDINGS: [&str; 3] = ["svm", "libsvm", "svmlight"];

/// Sparse rows with their labels.
///
/// In a file, each line is a label and then pairs such as `12:0.5`, in any order. The label may be left out, `#` starts
/// a comment, and `qid:` is skipped. The number before a colon is the column itself, so a file that counts from 1
/// has an empty column 0.
#[derive(Debug, Clone, PartialEq)]
pub struct SparseTable {
    /// The rows, with one column more than the greatest that has an entry.
    pub rows: CsMat<f64>,
    /// The label or the target of each row, or `None` where its line has none.
    pub labels: Vec<Option<f64>>,
}

struct Line {
    label: Option<f64>,
    entries: Vec<(usize, f64)>,
}

impl SparseTable {
    /// Whether a file's name ends in `.svm`, `.libsvm` or `.svmlight`.
    pub fn is_named_as_one(path: impl AsRef<Path>) -> bool {
        path.as_ref().extension().is_some_and(|own| {
            ENDINGS
                .iter()
                .any(|ending| own.eq_ignore_ascii_case(ending))
        })
    }

    /// Reads a file in LIBSVM's format.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, TableError> {
        let table = path.as_ref().display().to_string();
        let text = std::fs::read_to_string(path).map_err(|cause| TableError::Read {
            table: table.clone(),
            cause,
        })?;
        // A lone carriage return ends a line too.
        let lines: Vec<_> = text
            .trim_start_matches('\u{feff}')
            .lines()
            .flat_map(|line| line.split('\r'))
            .collect();
        let parsed: Vec<_> = lines.into_par_iter().map(parse_line).collect();

        let mut labels = Vec::new();
        let mut starts = vec![0];
        let mut columns = Vec::new();
        let mut values = Vec::new();
        for (number, line) in parsed.into_iter().enumerate() {
            let line = line.map_err(|problem| TableError::SparseLine {
                table: table.clone(),
                line: number + 1,
                problem,
            })?;
            if let Some(Line { label, entries }) = line {
                labels.push(label);
                columns.extend(entries.iter().map(|&(column, _)| column));
                values.extend(entries.iter().map(|&(_, value)| value));
                starts.push(columns.len());
            }
        }
        if labels.is_empty() {
            return Err(TableError::Empty(table));
        }
        let width = columns.iter().max().map_or(1, |last| last + 1);
        Ok(Self {
            rows: CsMat::new((labels.len(), width), starts, columns, values),
            labels,
        })
    }
}

/// It is `None` for a line that has only space or a comment. An error says what is wrong.
fn parse_line(line: &str) -> Result<Option<Line>, String> {
    let mut words = line
        .split('#')
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .peekable();
    if words.peek().is_none() {
        return Ok(None);
    }
    let label = words.next_if(|word| !word.contains(':'));
    let label = label
        .map(|word| {
            finite(word).ok_or_else(|| format!("the label {} is not a finite number", quoted(word)))
        })
        .transpose()?;

    let mut entries = Vec::new();
    for word in words.filter(|word| !word.starts_with("qid:")) {
        let (column, value) = word
            .split_once(':')
            .ok_or_else(|| format!("{} is no pair such as 12:0.5", quoted(word)))?;
        let column: u32 = column.parse().map_err(|_| {
            format!(
                "the column of {} is not a whole number from 0 to 2³² - 1",
                quoted(word)
            )
        })?;
        let value = finite(value)
            .ok_or_else(|| format!("the value of {} is not a finite number", quoted(word)))?;
        entries.push((column as usize, value));
    }
    entries.sort_by_key(|&(column, _)| column);
    if let Some([(column, _), _]) = entries
        .array_windows()
        .find(|[(first, _), (second, _)]| first == second)
    {
        return Err(format!("column {column} occurs twice"));
    }
    Ok(Some(Line { label, entries }))
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}
