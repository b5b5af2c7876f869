//! What is known of a column after some of its rows. The summaries of chunks and of shards add up.

use std::borrow::Cow;

use foldhash::HashMap;
use mercer_core::bottom_k::mix;
use mercer_core::dataset::value_bits;
use serde::{Deserialize, Serialize};

use super::range::Range;
use super::spread::Spread;
use crate::cell::number::is_numeral;
use crate::cell::time::DateOrder;
use crate::error::{BadCell, CellProblem};
use crate::view::ColumnView;

/// So few different values can be categories, whatever they look like.
pub(crate) const FEW_VALUES: usize = 30;

/// The limit on the categories that are counted in a column.
pub(crate) const MOST_LEVELS: usize = 100_000;

/// How much of a column's values is worth counting, given what is known of it so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counting {
    /// Every cell, by its spelling, because the user says that they are categories.
    Spellings,
    /// Every cell, by its spelling, because the column mixes numbers and words.
    Everything,
    /// Words, and numbers while they are few.
    FewValues,
    /// Only words, because the numbers are already too many.
    Words,
    /// Nothing, because the words are already too many.
    Nothing,
}

/// One of a column's different values.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Level {
    pub(crate) weight: f64,
    /// Its value, if it is a number.
    pub(crate) number: Option<f64>,
}

/// A column's words as times, under one order of day and month.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Times {
    pub(crate) count: usize,
    pub(crate) spread: Spread,
    pub(crate) range: Range,
    /// The first word that is not a time under this order.
    pub(crate) first_misfit: Option<Box<BadCell>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// The number of cells that are numbers.
    pub(crate) numbers: usize,
    pub(crate) spread: Spread,
    pub(crate) range: Range,
    /// The number of cells that are neither numbers nor blank.
    pub(crate) words: usize,
    /// How many of the words are like numbers, as `$5` is.
    pub(crate) numerals: usize,
    pub(crate) first_word: Option<Box<BadCell>>,
    /// The first word that is meant as a number: one that is infinite or has an ambiguous mark.
    pub(crate) first_unreadable: Option<Box<BadCell>>,
    /// An entry for each of `DateOrder::ALL`.
    pub(crate) times: [Times; 3],
    pub(crate) blank_weight: f64,

    pub(crate) levels: HashMap<String, Level>,
    /// Whether `levels` lacks some of the numbers.
    pub(crate) has_many_numbers: bool,
}

impl Summary {
    /// Summarises a chunk of a column, and mixes what each cell means into its row's hash.
    pub(crate) fn of(
        view: &ColumnView,
        weights: &[f64],
        counting: Counting,
        hashes: &mut [u64],
    ) -> Self {
        let mut summary = Self::default();
        let mut numbers = view.plain_numbers();
        let mut other_rows = Vec::new();
        for (row, (number, hash)) in numbers.iter_mut().zip(hashes).enumerate() {
            if !number.is_finite() {
                *number = summary.read_odd_cell(view, row, weights[row]);
            }
            let is_number = number.is_finite();
            *hash = if is_number && counting != Counting::Spellings {
                mix(*hash, value_bits(*number))
            } else {
                mix_text(*hash, &view.level(row))
            };
            if !is_number {
                other_rows.push(row);
            }
        }
        let mut number_weights = Cow::Borrowed(weights);
        if !other_rows.is_empty() {
            let pairs = numbers
                .iter()
                .zip(weights)
                .filter(|(number, _)| number.is_finite());
            number_weights = pairs.map(|(_, &weight)| weight).collect();
            numbers.retain(|number| number.is_finite());
        }
        summary.numbers = numbers.len();
        summary.spread = Spread::weighted(&numbers, &number_weights);
        summary.range = Range::of(&numbers);

        // Among so many words the numbers may be codes, whose spelling matters.
        let is_wordy = 10 * summary.words >= view.len();
        if counting == Counting::Nothing {
            return summary;
        } else if matches!(counting, Counting::Spellings | Counting::Everything) || is_wordy {
            summary.count_spellings(view, weights, 0..view.len());
        } else {
            summary.count_spellings(view, weights, other_rows);
            summary.has_many_numbers =
                counting == Counting::Words || !summary.count_few(&numbers, &number_weights);
        }
        summary
    }

    /// The number in a cell that is not a plain one, or NaN once it is counted as a blank or a word.
    fn read_odd_cell(&mut self, view: &ColumnView, row: usize, weight: f64) -> f64 {
        match view.number(row) {
            Ok(Some(number)) => return number,
            Ok(None) => self.blank_weight += weight,
            Err(problem) => self.add_word(view, row, weight, problem),
        }
        f64::NAN
    }

    fn add_word(&mut self, view: &ColumnView, row: usize, weight: f64, problem: CellProblem) {
        let text = view.text(row);
        self.words += 1;
        if is_numeral(&text) {
            self.numerals += 1;
        }
        self.first_word
            .get_or_insert_with(|| view.blame(row, problem).into());
        if problem != CellProblem::NotANumber {
            self.first_unreadable
                .get_or_insert_with(|| view.blame(row, problem).into());
        }

        let year_first = DateOrder::YearMonthDay.parse(&text);
        for (times, order) in self.times.iter_mut().zip(DateOrder::ALL) {
            match year_first.or_else(|| order.parse(&text)) {
                Some(days) => {
                    times.count += 1;
                    times.spread = times.spread.with(Spread::at(days, weight));
                    times.range = times.range.with(Range::of(&[days]));
                }
                None if times.first_misfit.is_none() => {
                    times.first_misfit = Some(view.blame(row, CellProblem::NotATime).into());
                }
                None => {}
            }
        }
    }

    fn count_spellings(
        &mut self,
        view: &ColumnView,
        weights: &[f64],
        rows: impl IntoIterator<Item = usize>,
    ) {
        for row in rows {
            let spelling = view.level(row);
            match self.levels.get_mut(&*spelling) {
                Some(level) => level.weight += weights[row],
                None => {
                    let level = Level {
                        weight: weights[row],
                        number: view.number(row).ok().flatten(),
                    };
                    self.levels.insert(spelling.into_owned(), level);
                }
            }
        }
    }

    /// Counts the numbers as levels if they are few, and returns whether they are.
    fn count_few(&mut self, numbers: &[f64], weights: &[f64]) -> bool {
        let mut distinct = Vec::new();
        let mut totals = Vec::new();
        for (number, &weight) in numbers.iter().zip(weights) {
            match distinct.iter().position(|seen| seen == number) {
                Some(index) => totals[index] += weight,
                None if distinct.len() == FEW_VALUES => return false,
                None => {
                    distinct.push(*number);
                    totals.push(weight);
                }
            }
        }
        for (number, weight) in distinct.into_iter().zip(totals) {
            self.levels.insert(
                number.to_string(),
                Level {
                    weight,
                    number: Some(number),
                },
            );
        }
        true
    }

    /// Adds the summary of later rows.
    pub(crate) fn merge(&mut self, later: Self) {
        self.numbers += later.numbers;
        self.spread = self.spread.with(later.spread);
        self.range = self.range.with(later.range);
        self.words += later.words;
        self.numerals += later.numerals;
        self.first_word = self.first_word.take().or(later.first_word);
        self.first_unreadable = self.first_unreadable.take().or(later.first_unreadable);
        for (times, later) in self.times.iter_mut().zip(later.times) {
            times.count += later.count;
            times.spread = times.spread.with(later.spread);
            times.range = times.range.with(later.range);
            times.first_misfit = times.first_misfit.take().or(later.first_misfit);
        }
        self.blank_weight += later.blank_weight;

        self.has_many_numbers |= later.has_many_numbers;
        if !self.has_too_many_levels() {
            for (spelling, level) in later.levels {
                let entry = self.levels.entry(spelling).or_insert(Level {
                    weight: 0.0,
                    ..level
                });
                entry.weight += level.weight;
            }
        }
        if self.words == 0 && self.has_many_numbers {
            self.levels.retain(|_, level| level.number.is_none());
            self.levels.shrink_to_fit();
        }
    }

    /// What is worth counting in the column's next rows.
    pub(crate) fn counting(&self) -> Counting {
        if self.has_too_many_levels() {
            Counting::Nothing
        } else if self.has_many_numbers {
            Counting::Words
        } else {
            Counting::FewValues
        }
    }

    /// Whether numbers and words are mixed in a way that could be categories.
    pub(crate) fn is_mixed(&self) -> bool {
        let has_stray_words = self.has_many_numbers && self.is_mostly_numerals();
        self.numbers > 0 && self.words > 0 && !has_stray_words && !self.is_mostly_times()
    }

    /// Whether at least half the cells that are not blank are numbers, or like them.
    pub(crate) fn is_mostly_numerals(&self) -> bool {
        2 * (self.numbers + self.numerals) >= self.filled()
    }

    pub(crate) fn has_too_many_levels(&self) -> bool {
        self.levels.len() > MOST_LEVELS
    }

    /// The number of cells that are not blank.
    pub(crate) fn filled(&self) -> usize {
        self.numbers + self.words
    }

    /// The order under which the most words are times, and the first of those that tie.
    pub(crate) fn best_order(&self) -> (DateOrder, &Times) {
        let mut best = 0;
        for index in 1..self.times.len() {
            if self.times[index].count > self.times[best].count {
                best = index;
            }
        }
        (DateOrder::ALL[best], &self.times[best])
    }

    /// Whether most of the cells that are not blank are dates or times.
    pub(crate) fn is_mostly_times(&self) -> bool {
        let (_, times) = self.best_order();
        2 * times.count > self.filled()
    }

    /// Every cell that it has kept in order to blame it.
    pub(crate) fn bad_cells(&mut self) -> impl Iterator<Item = &mut BadCell> {
        let misfits = self.times.iter_mut().map(|times| &mut times.first_misfit);
        let all = [&mut self.first_word, &mut self.first_unreadable]
            .into_iter()
            .chain(misfits);
        all.filter_map(|cell| cell.as_deref_mut())
    }
}

/// Mixes a text into a hash, eight bytes at a time.
pub(crate) fn mix_text(mut hash: u64, text: &str) -> u64 {
    for piece in text.as_bytes().chunks(8) {
        let mut word = [0; 8];
        word[..piece.len()].copy_from_slice(piece);
        hash = mix(hash, u64::from_le_bytes(word));
    }
    // Inverted, so that a blank cell does not hash as the number 0 does.
    mix(hash, !(text.len() as u64))
}
