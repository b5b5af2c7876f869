//! One column of one chunk, read as numbers, times or categories.

use std::borrow::Cow;

use crate::cell::missing::{Markers, is_blank, is_missing};
use crate::cell::number::Notation;
use crate::cell::time::DateOrder;
use crate::chunk::{BARE_NA, Cell, Cells, Chunk};
use crate::error::{BadCell, CellProblem, Place};
use crate::header::Header;
use crate::quoting::cut_short;

#[derive(Clone, Copy)]
pub(crate) struct ColumnView<'a> {
    header: &'a Header,
    chunk: &'a Chunk,
    column: usize,
    notation: Notation,
    markers: &'a Markers,
}

impl<'a> ColumnView<'a> {
    pub(crate) fn new(header: &'a Header, chunk: &'a Chunk, column: usize) -> Self {
        Self {
            header,
            chunk,
            column,
            notation: header.notations[column],
            markers: &header.markers,
        }
    }

    /// The view with other markers of a blank cell than the table's own.
    pub(crate) fn with_markers(self, markers: &'a Markers) -> Self {
        Self { markers, ..self }
    }

    /// The view in which an ambiguous point is a decimal one only if the file shows so.
    pub(crate) fn doubting_points(self) -> Self {
        Self {
            notation: self.notation.doubting_points(),
            ..self
        }
    }

    /// Whether the cell is R's `NA` without quotes, which otherwise reads as an empty cell.
    pub(crate) fn is_bare_na(&self, row: usize) -> bool {
        match &self.chunk.cells {
            Cells::ByRow { texts, width } => texts.get(row * width + self.column) == BARE_NA,
            Cells::ByColumn(_) => false,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.chunk.len()
    }

    /// The cell as it is written.
    pub(crate) fn text(&self, row: usize) -> Cow<'a, str> {
        match self.chunk.cell(row, self.column) {
            Cell::Text(text) => text.into(),
            Cell::Number(number) if number.is_nan() => "".into(),
            Cell::Single(number) if number.is_nan() => "".into(),
            Cell::Number(number) => number.to_string().into(),
            Cell::Single(number) => number.to_string().into(),
        }
    }

    /// Every cell that is a plain number, in one quick pass. For a cell that is not finite here,
    /// [`number`](Self::number) says what it is.
    pub(crate) fn plain_numbers(&self) -> Vec<f64> {
        let mut numbers = self.chunk.plain_numbers(self.column);
        if !self.notation.has_decimal_points() {
            for (row, number) in numbers.iter_mut().enumerate() {
                if matches!(self.chunk.cell(row, self.column), Cell::Text(text) if text.contains('.'))
                {
                    *number = f64::NAN;
                }
            }
        }
        self.markers.blank_out(&mut numbers);
        numbers
    }

    /// The cell as a finite number, or `None` if it is blank.
    #[inline]
    pub(crate) fn number(&self, row: usize) -> Result<Option<f64>, CellProblem> {
        let number = match self.chunk.cell(row, self.column) {
            Cell::Number(number) => number,
            Cell::Single(number) => number.into(),
            Cell::Text(text) => match self.notation.parse(text) {
                Ok(number) => number,
                Err(_) if self.is_missing(text) => return Ok(None),
                Err(problem) => return Err(problem),
            },
        };
        if number.is_nan() || self.markers.has_number(number) {
            return Ok(None);
        }
        if number.is_infinite() {
            return Err(CellProblem::NotFinite);
        }
        Ok(Some(number))
    }

    /// The cell as days since 1970, or `None` if it is blank.
    pub(crate) fn time(&self, row: usize, order: DateOrder) -> Result<Option<f64>, CellProblem> {
        let text = self.text(row);
        if self.is_missing(&text) {
            return Ok(None);
        }
        match order.parse(&text) {
            Some(days) => Ok(Some(days)),
            None if DateOrder::ALL
                .iter()
                .any(|other| other.parse(&text).is_some()) =>
            {
                Err(CellProblem::OtherDateOrder)
            }
            None => Err(CellProblem::NotATime),
        }
    }

    /// The cell as a category or a label, which is empty if the cell is blank.
    pub(crate) fn level(&self, row: usize) -> Cow<'a, str> {
        let text = self.spelling(row);
        if is_blank(&text) { "".into() } else { text }
    }

    /// The cell with each run of white space as one space, since all such runs look alike. It is
    /// empty if the user has named it as a marker of a blank.
    pub(crate) fn spelling(&self, row: usize) -> Cow<'a, str> {
        let text = self.text(row);
        if self.markers.has_text(&text) {
            return "".into();
        }
        let has_odd_space = text.contains(|letter: char| letter != ' ' && letter.is_whitespace());
        if has_odd_space || text.contains("  ") {
            let words: Vec<_> = text.split_whitespace().collect();
            return words.join(" ").into();
        }
        text
    }

    fn is_missing(&self, text: &str) -> bool {
        is_missing(text) || self.markers.has_text(text)
    }

    /// Where a row is in its table.
    pub(crate) fn place(&self, row: usize) -> Place {
        place(self.header, self.chunk, row)
    }

    /// The error for a cell that has this problem.
    pub(crate) fn blame(&self, row: usize, problem: CellProblem) -> BadCell {
        BadCell {
            place: self.place(row),
            column: self.header.names[self.column].clone(),
            text: cut_short(&self.text(row)),
            problem,
        }
    }
}

pub(crate) fn place(header: &Header, chunk: &Chunk, row: usize) -> Place {
    let position = chunk.positions[row];
    Place {
        table: header.table.clone(),
        row: position.row,
        line: position.line,
    }
}
