//! Applies an encoding to rows.

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use mercer_core::{Observer, Persist};
use mercer_linalg::Budget;
use ndarray::{Array1, Array2, ArrayViewMut1, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::encoding::{Coding, Encoding, Feature, Scaling};
use super::guesses::Guesses;
use super::levels::Levels;
use super::range::Range;
use crate::cell::bound;
use crate::cell::missing::{Markers, is_error_value};
use crate::cell::time::iso_text;
use crate::chunk::Chunk;
use crate::error::{BadCell, CellProblem, TableError};
use crate::event::{ColumnEvent, ColumnNote, TableEvent, WildCell};
use crate::quoting::cut_short;
use crate::table::Table;
use crate::view::ColumnView;

/// The unseen categories of a feature that are remembered for its note.
const MOST_UNSEEN: usize = 1000;

/// The wild cells of a feature that are named in its note.
const MOST_WILD_NAMED: usize = 5;

impl Encoding {
    /// The rows of a table as records. It must have the features' columns, in any order.
    ///
    /// To encode a file block by block, or to hear of blanks and unseen categories, use an [`Encoder`].
    pub fn encode(&self, table: &Table) -> Result<Array2<f64>, TableError> {
        Encoder::new(self).encode(table)
    }
}

/// Turns blocks of rows into records, and counts what they lacked for one report at the end.
pub struct Encoder<'a> {
    encoding: &'a Encoding,
    /// Each feature's categories or words.
    levels: Vec<Levels>,
    gaps: Vec<Gaps>,
    /// The number of rows that lie far outside the training rows in any feature.
    far_rows: usize,
    budget: Budget,
}

/// The cells of a feature that were blank, wild, far out, or of a category that training did not see.
#[derive(Clone, Default)]
struct Gaps {
    blanks: usize,
    error_values: usize,
    unseen_rows: usize,
    unseen: BTreeSet<String>,
    wild_cells: usize,
    first_wild: Vec<WildCell>,
    has_far_cells: bool,
}

/// What the encoding of one chunk came across.
struct ChunkGaps {
    by_feature: Vec<Gaps>,
    /// For each feature, the rows of the chunk at which it was guessed.
    guessed_rows: Vec<Vec<usize>>,
    far_rows: usize,
}

impl Gaps {
    fn add_unseen(&mut self, text: &str) {
        self.unseen_rows += 1;
        if self.unseen.len() < MOST_UNSEEN {
            self.unseen.insert(cut_short(text));
        }
    }

    fn merge(&mut self, more: Self) {
        self.blanks += more.blanks;
        self.error_values += more.error_values;
        self.unseen_rows += more.unseen_rows;
        if self.unseen.len() < MOST_UNSEEN {
            self.unseen.extend(more.unseen);
        }
        self.wild_cells += more.wild_cells;
        self.first_wild.extend(more.first_wild);
        self.first_wild.truncate(MOST_WILD_NAMED);
        self.has_far_cells |= more.has_far_cells;
    }
}

impl<'a> Encoder<'a> {
    /// An encoder that has seen no rows.
    pub fn new(encoding: &'a Encoding) -> Self {
        let levels_of = |feature: &Feature| match &feature.coding {
            Coding::OneHot(categories) | Coding::Pooled(categories) => Levels::new(categories),
            Coding::Ordered { words, .. } => Levels::new(words.iter().map(|word| &word.text)),
            Coding::Number(_) | Coding::Time { .. } => Levels::default(),
        };
        Self {
            encoding,
            levels: encoding.features.iter().map(levels_of).collect(),
            gaps: vec![Gaps::default(); encoding.features.len()],
            far_rows: 0,
            budget: Budget::default(),
        }
    }

    /// Sets the most memory that the records of one table may take.
    pub fn memory(mut self, budget: Budget) -> Self {
        self.budget = budget;
        self
    }

    /// The rows of a table as records.
    pub fn encode(&mut self, table: &Table) -> Result<Array2<f64>, TableError> {
        Ok(self.encode_with_guesses(table)?.0)
    }

    /// The rows of a table as records, and the cells among them that had to be guessed.
    pub fn encode_with_guesses(
        &mut self,
        table: &Table,
    ) -> Result<(Array2<f64>, Guesses<'a>), TableError> {
        let mut records = self.budget.zeros(table.len(), self.encoding.width())?;
        let guesses = self.encode_into(table, records.view_mut())?;
        Ok((records, guesses))
    }

    /// Writes the records of a table into a matrix of zeros with as many rows, and the encoding's width.
    #[doc(hidden)]
    pub fn encode_into(
        &mut self,
        table: &Table,
        mut records: ArrayViewMut2<f64>,
    ) -> Result<Guesses<'a>, TableError> {
        self.encoding.validate()?;
        let columns = table
            .header
            .distinct_columns(self.encoding.feature_names())?;
        let markers = table.header.markers.with(&self.encoding.markers);

        let mut tasks = Vec::new();
        for chunk in &table.chunks {
            let (own, rest) = records.split_at(Axis(0), chunk.len());
            tasks.push((chunk, own));
            records = rest;
        }
        // Collected in order, so that the error is that of the first bad chunk on any threads.
        let outcomes: Vec<_> = tasks
            .into_par_iter()
            .map(|(chunk, out)| self.encode_chunk(table, chunk, &columns, &markers, out))
            .collect();
        let mut rows_by_feature = vec![Vec::new(); columns.len()];
        let mut first_row = 0;
        for (chunk, outcome) in table.chunks.iter().zip(outcomes) {
            let found = outcome?;
            self.far_rows += found.far_rows;
            for (total, gaps) in self.gaps.iter_mut().zip(found.by_feature) {
                total.merge(gaps);
            }
            for (all, own) in rows_by_feature.iter_mut().zip(found.guessed_rows) {
                all.extend(own.into_iter().map(|row| first_row + row));
            }
            first_row += chunk.len();
        }
        Ok(Guesses {
            encoding: self.encoding,
            rows_by_feature,
        })
    }

    fn encode_chunk(
        &self,
        table: &Table,
        chunk: &Chunk,
        columns: &[usize],
        markers: &Markers,
        mut out: ArrayViewMut2<f64>,
    ) -> Result<ChunkGaps, TableError> {
        let mut all_gaps = Vec::with_capacity(columns.len());
        let mut guessed_rows = Vec::with_capacity(columns.len());
        let mut is_far = vec![false; chunk.len()];
        for ((feature, levels), &column) in
            self.encoding.features.iter().zip(&self.levels).zip(columns)
        {
            let (own, rest) = out.split_at(Axis(1), feature.width());
            let mut view = ColumnView::new(&table.header, chunk, column).with_markers(markers);
            if feature.had_decimal_commas {
                view = view.doubting_points();
            }
            let mut cells = CellEncoder {
                feature,
                levels,
                view,
                near: feature.near_range(),
                is_far: &mut is_far,
                gaps: Gaps::default(),
                guessed_rows: Vec::new(),
            };
            cells.encode_all(own)?;
            all_gaps.push(cells.gaps);
            guessed_rows.push(cells.guessed_rows);
            out = rest;
        }
        Ok(ChunkGaps {
            by_feature: all_gaps,
            guessed_rows,
            far_rows: is_far.iter().filter(|&&is_far| is_far).count(),
        })
    }

    /// Tells the observer of the blanks, the wild cells and the unseen categories in all the rows so
    /// far, and of the rows that lie far outside those of training.
    pub fn report(self, observer: &Observer) {
        let rows = self.far_rows;
        let features = self.encoding.features.iter().zip(&self.gaps);
        let columns = features
            .filter(|(_, gaps)| gaps.has_far_cells)
            .map(|(feature, _)| feature.name.clone())
            .collect();
        self.report_cells(observer);
        if rows > 0 {
            observer.emit(TableEvent::FarRows { rows, columns });
        }
    }

    /// Reports all but the far rows, which mean nothing among the training rows themselves.
    #[doc(hidden)]
    pub fn report_cells(self, observer: &Observer) {
        let mut events = Vec::new();
        for (feature, gaps) in self.encoding.features.iter().zip(self.gaps) {
            let mut add = |note| {
                events.push(ColumnEvent {
                    column: feature.name.clone(),
                    note,
                })
            };
            if gaps.error_values > 0 {
                add(ColumnNote::ErrorValues(gaps.error_values));
            }
            if gaps.wild_cells > 0 {
                add(ColumnNote::Wild {
                    cells: gaps.wild_cells,
                    first: gaps.first_wild,
                });
            }
            match &feature.coding {
                _ if gaps.blanks == 0 => {}
                Coding::Number(scaling) | Coding::Ordered { scaling, .. } => {
                    add(ColumnNote::Filled {
                        cells: gaps.blanks,
                        median: scaling.median.to_string(),
                    });
                }
                Coding::Time { scaling, .. } => add(ColumnNote::Filled {
                    cells: gaps.blanks,
                    median: iso_text(scaling.median),
                }),
                Coding::OneHot(_) | Coding::Pooled(_) => {}
            }
            if gaps.unseen_rows > 0 {
                add(ColumnNote::Unseen {
                    rows: gaps.unseen_rows,
                    values: gaps.unseen.into_iter().collect(),
                });
            }
        }
        if !events.is_empty() {
            observer.emit(TableEvent::Columns(events));
        }
    }
}

/// Encodes the cells of one feature in one chunk.
struct CellEncoder<'a> {
    feature: &'a Feature,
    levels: &'a Levels,
    view: ColumnView<'a>,
    /// The values that need no remark.
    near: Range,
    /// Whether each row of the chunk lies far out in any feature so far.
    is_far: &'a mut [bool],
    gaps: Gaps,
    guessed_rows: Vec<usize>,
}

impl CellEncoder<'_> {
    /// Writes every cell into the feature's own columns, which hold 0.
    fn encode_all(&mut self, mut out: ArrayViewMut2<f64>) -> Result<(), BadCell> {
        let mut rows_left = Vec::new();
        if let Coding::Number(scaling) = self.feature.coding
            && scaling.spread > 0.0
        {
            // Plain numbers are nearly all the cells of a large table, so they go first and at once.
            let mut numbers = Array1::from(self.view.plain_numbers());
            let near = self.near;
            numbers.mapv_inplace(|number| {
                if near.contains(number) {
                    scaling.apply(number)
                } else {
                    f64::NAN
                }
            });
            out.column_mut(0).assign(&numbers);
            rows_left.extend((0..numbers.len()).filter(|&row| !numbers[row].is_finite()));
        } else {
            rows_left.extend(0..out.nrows());
        }
        for row in rows_left {
            self.encode(row, out.row_mut(row))
                .map_err(|problem| self.view.blame(row, problem))?;
        }
        Ok(())
    }

    /// Writes a cell into the feature's own columns, which hold 0.
    #[inline]
    fn encode(&mut self, row: usize, mut out: ArrayViewMut1<f64>) -> Result<(), CellProblem> {
        match &self.feature.coding {
            Coding::Number(scaling) => {
                let number = self.screened(row, self.view.number(row)?);
                self.write_axis(number, *scaling, out)?
            }
            Coding::OneHot(_) => match self.find_level(row) {
                Some(level) => out[level] = 1.0,
                None => {
                    self.gaps.add_unseen(&self.view.level(row));
                    self.guessed_rows.push(row);
                }
            },
            Coding::Pooled(categories) => {
                out[self.find_level(row).unwrap_or(categories.len())] = 1.0
            }
            Coding::Ordered { scaling, words } => {
                let value = match self.view.number(row) {
                    Ok(number) => number,
                    Err(problem) => match self.find_level(row) {
                        Some(word) => {
                            out[1 + word] = 1.0;
                            Some(words[word].position)
                        }
                        None if problem == CellProblem::NotANumber => {
                            let word = self.view.level(row);
                            self.gaps.add_unseen(&word);
                            self.guessed_rows.push(row);
                            Some(bound::position(&word, 0.0).unwrap_or(scaling.median))
                        }
                        None => return Err(problem),
                    },
                };
                let value = self.screened(row, value);
                self.write_axis(value, *scaling, out)?;
            }
            Coding::Time {
                scaling,
                order,
                cycles,
            } => {
                let days = self.screened(row, self.view.time(row, *order)?);
                if let Some(days) = days {
                    for (index, cycle) in cycles.iter().enumerate() {
                        let (sine, cosine) = (TAU * (days / cycle.days()).fract()).sin_cos();
                        out[1 + 2 * index] = cosine;
                        out[2 + 2 * index] = sine;
                    }
                }
                self.write_axis(days, *scaling, out)?;
            }
        }
        Ok(())
    }

    /// The cell's value, unless it is blank or wild. It is counted if it is either, or far out.
    #[inline]
    fn screened(&mut self, row: usize, value: Option<f64>) -> Option<f64> {
        let Some(value) = value else {
            self.gaps.blanks += 1;
            self.gaps.error_values += usize::from(is_error_value(&self.view.text(row)));
            if !self.feature.flags_blanks {
                self.guessed_rows.push(row);
            }
            return None;
        };
        if self.near.contains(value) {
            return Some(value);
        }
        self.is_far[row] = true;
        self.gaps.has_far_cells = true;
        if self.feature.fence.is_none_or(|fence| fence.contains(value)) {
            return Some(value);
        }

        self.gaps.wild_cells += 1;
        if self.gaps.first_wild.len() < MOST_WILD_NAMED {
            self.gaps.first_wild.push(WildCell {
                place: self.view.place(row),
                text: cut_short(&self.view.text(row)),
            });
        }
        None
    }

    /// Writes the scaled value into the first column and, if it is blank, the flag into the last.
    #[inline]
    fn write_axis(
        &self,
        value: Option<f64>,
        scaling: Scaling,
        mut out: ArrayViewMut1<f64>,
    ) -> Result<(), CellProblem> {
        out[0] = scaling.apply(value.unwrap_or(scaling.median));
        if !out[0].is_finite() {
            return Err(CellProblem::TooLarge);
        }
        if value.is_none() && self.feature.flags_blanks {
            let last = out.len() - 1;
            out[last] = 1.0;
        }
        Ok(())
    }

    fn find_level(&mut self, row: usize) -> Option<usize> {
        let spelling = self.view.spelling(row);
        self.gaps.error_values += usize::from(is_error_value(&spelling));
        let level = self.levels.find(&spelling);
        if level.is_none() && self.view.is_bare_na(row) {
            // The training file may not have quoted its text, and then its NA is a category.
            return self.levels.find("NA");
        }
        level
    }
}
