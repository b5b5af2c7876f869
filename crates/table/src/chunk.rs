//! How a table holds its cells: in chunks of rows that each fit in a processor's cache.

use std::sync::OnceLock;

use crate::cell::number::plain_number;

/// The most rows in a chunk.
pub(crate) const CHUNK_ROWS: usize = 4096;

/// What is stored for R's `NA` without quotes. It is white space, and so reads as an empty cell.
pub(crate) const BARE_NA: &str = "\x0c\x0c";

/// A cell as its file has it. A blank one is empty text or NaN.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Cell<'a> {
    Text(&'a str),
    Number(f64),
    /// A number that is written with the fewer digits of its own type.
    Single(f32),
}

/// Many texts in one allocation.
#[derive(Debug, Clone)]
pub(crate) struct Texts {
    joined: String,
    /// Where each text starts, and last where they all end.
    bounds: Vec<usize>,
}

impl Texts {
    /// `bounds` start at 0, rise, and lie between characters.
    pub(crate) fn from_parts(joined: String, bounds: Vec<usize>) -> Self {
        Self { joined, bounds }
    }

    pub(crate) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The [`plain_number`] of each text, or NaN. The texts are rows of this `width`, and are read in that order since it is
    /// several times as fast. The numbers are column after column.
    fn numbers_by_column(&self, width: usize) -> Vec<f64> {
        let rows = self.len() / width;
        let mut numbers = vec![f64::NAN; self.len()];
        for row in 0..rows {
            for (column, span) in self.bounds[row * width..][..=width].windows(2).enumerate() {
                if let Some(number) = plain_number(&self.joined.as_bytes()[span[0]..span[1]]) {
                    numbers[column * rows + row] = number;
                }
            }
        }
        numbers
    }

    /// Some of the rows of this `width` that the texts make.
    fn select_rows(&self, rows: &[usize], width: usize) -> Self {
        let mut joined = String::new();
        let mut bounds = Vec::with_capacity(rows.len() * width + 1);
        bounds.push(0);
        for &row in rows {
            let own = &self.bounds[row * width..][..=width];
            bounds.extend(own[1..].iter().map(|end| end - own[0] + joined.len()));
            joined.push_str(&self.joined[own[0]..own[width]]);
        }
        Self { joined, bounds }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &str {
        &self.joined[self.bounds[index]..self.bounds[index + 1]]
    }
}

impl<T: AsRef<str>> FromIterator<T> for Texts {
    fn from_iter<I: IntoIterator<Item = T>>(texts: I) -> Self {
        let mut joined = String::new();
        let mut bounds = vec![0];
        for text in texts {
            joined.push_str(text.as_ref());
            bounds.push(joined.len());
        }
        Self { joined, bounds }
    }
}

/// The cells of a column whose type is known.
#[derive(Debug, Clone)]
pub(crate) enum Values {
    Numbers(Vec<f64>),
    Singles(Vec<f32>),
    Text(Texts),
}

impl Values {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Singles(numbers) => numbers.len(),
            Self::Text(texts) => texts.len(),
        }
    }

    pub(crate) fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        match self {
            Self::Numbers(numbers) => Self::Numbers(rows.map(|row| numbers[row]).collect()),
            Self::Singles(numbers) => Self::Singles(rows.map(|row| numbers[row]).collect()),
            Self::Text(texts) => Self::Text(rows.map(|row| texts.get(row)).collect()),
        }
    }
}

#[derive(Debug)]
pub(crate) enum Cells {
    /// The text of a CSV file, row after row.
    ByRow { texts: Texts, width: usize },
    /// Typed columns, from Parquet or from memory.
    ByColumn(Vec<Values>),
}

/// Where a row came from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Position {
    /// Its number among all the rows of the file, from 0.
    pub(crate) row: usize,
    /// Its first line, from 1, if the file is text.
    pub(crate) line: Option<usize>,
}

/// Some rows of a table.
#[derive(Debug)]
pub(crate) struct Chunk {
    pub(crate) cells: Cells,
    pub(crate) positions: Vec<Position>,
    /// The [`plain_number`] of each cell of a CSV file, column after column, once any has been wanted.
    numbers: OnceLock<Vec<f64>>,
}

impl Chunk {
    pub(crate) fn new(cells: Cells, positions: Vec<Position>) -> Self {
        Self {
            cells,
            positions,
            numbers: OnceLock::new(),
        }
    }

    /// The given rows of a table with typed columns, which hold those rows alone.
    pub(crate) fn of_columns(columns: Vec<Values>, rows: std::ops::Range<usize>) -> Self {
        let positions = rows.map(|row| Position { row, line: None });
        Self::new(Cells::ByColumn(columns), positions.collect())
    }

    pub(crate) fn len(&self) -> usize {
        self.positions.len()
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        match &self.cells {
            Cells::ByRow { texts, width } => Cell::Text(unpadded(texts.get(row * width + column))),
            Cells::ByColumn(columns) => match &columns[column] {
                Values::Numbers(numbers) => Cell::Number(numbers[row]),
                Values::Singles(numbers) => Cell::Single(numbers[row]),
                Values::Text(texts) => Cell::Text(texts.get(row).trim()),
            },
        }
    }

    /// Each cell of a column that is a number, or is text for a [`plain_number`]. The others are NaN.
    pub(crate) fn plain_numbers(&self, column: usize) -> Vec<f64> {
        match &self.cells {
            Cells::ByRow { texts, width } => {
                let numbers = self.numbers.get_or_init(|| texts.numbers_by_column(*width));
                numbers[column * self.len()..][..self.len()].to_vec()
            }
            Cells::ByColumn(columns) => match &columns[column] {
                Values::Numbers(numbers) => numbers.clone(),
                Values::Singles(numbers) => numbers.iter().map(|&number| number.into()).collect(),
                Values::Text(texts) => texts.numbers_by_column(1),
            },
        }
    }

    /// Whether any cell could have a comma in it.
    pub(crate) fn may_have_commas(&self) -> bool {
        match &self.cells {
            Cells::ByRow { texts, .. } => memchr::memchr(b',', texts.joined.as_bytes()).is_some(),
            Cells::ByColumn(_) => true,
        }
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let cells = match &self.cells {
            Cells::ByRow { texts, width } => Cells::ByRow {
                texts: texts.select_rows(rows, *width),
                width: *width,
            },
            Cells::ByColumn(columns) => {
                let select = |values: &Values| values.select(rows.iter().copied());
                Cells::ByColumn(columns.iter().map(select).collect())
            }
        };
        let mut selected = Self::new(cells, rows.iter().map(|&row| self.positions[row]).collect());
        if let Some(numbers) = self.numbers.get() {
            let mut kept = Vec::with_capacity(numbers.len() / self.len() * rows.len());
            for column in numbers.chunks(self.len()) {
                kept.extend(rows.iter().map(|&row| column[row]));
            }
            selected.numbers = kept.into();
        }
        selected
    }
}

/// A CSV cell without its padding, and without the quotes that padding hid from the parser.
#[inline]
pub(crate) fn unpadded(cell: &str) -> &str {
    let is_visible = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    let starts_plainly = is_visible(cell.as_bytes().first());
    if starts_plainly && is_visible(cell.as_bytes().last()) {
        return cell;
    }
    let cell = cell.trim();
    match cell
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        Some(inside) if !starts_plainly => inside.trim(),
        _ => cell,
    }
}
