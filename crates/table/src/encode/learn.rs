//! Decides what each column holds, and so how it is encoded.

use mercer_core::{CoreError, Observer};
use mercer_linalg::Budget;

use super::encoding::{Coding, Encoding, Feature, Scaling, Word};
use super::findings::{ColumnFindings, Findings};
use super::levels::Levels;
use super::selection::Scale;
use super::spread::Spread;
use super::summary::{FEW_VALUES, MOST_LEVELS, Summary};
use super::wild::Axis;
use crate::cell::bound;
use crate::cell::missing::is_missing;
use crate::cell::time::{Cycle, DateOrder};
use crate::error::{BadCell, CellProblem, ColumnProblem, TableError};
use crate::event::{ColumnEvent, ColumnNote, TableEvent};

/// Past this many categories, the rarer ones are pooled whatever the memory.
const MOST_COLUMNS_PER_FEATURE: usize = 1000;

/// A category with no more levels than this is never pooled.
const FEWEST_POOLED: usize = 12;

/// The copies of the records that a fit may hold at once, with room for its own matrices.
const COPIES_OF_RECORDS: u64 = 6;

/// Values are "few" only if each occurs this often on average.
const FEWEST_REPEATS: usize = 3;

/// Where a numeric column has its 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// At its mean.
    Mean,
    /// At its own 0, which a model with no intercept needs.
    Zero,
}

/// What a blank numeric cell becomes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlankCells {
    /// The median, with a column that flags it. A model with a target learns what that means.
    Flagged,
    /// The median alone. Without a target, a flag would only group the rows by their blanks.
    Filled,
}

/// What an encoding must suit, besides the table.
#[derive(Debug, Clone, Copy)]
pub struct Learning {
    /// The units of numeric columns.
    pub scale: Scale,
    /// Where standardised columns have their 0.
    pub origin: Origin,
    /// What a blank numeric cell becomes.
    pub blank_cells: BlankCells,
    /// The number of rows whose records will be held at once.
    pub held_rows: usize,
    /// The memory that they may take.
    pub budget: Budget,
}

/// What a column holds.
enum Kind {
    Numbers,
    Ordered,
    Times(DateOrder),
    Categories,
}

impl Learning {
    /// Learns the encoding of a surveyed table, and tells the observer how each column is treated.
    pub fn learn(&self, findings: &Findings, observer: &Observer) -> Result<Encoding, TableError> {
        let mut notes = Vec::new();
        let mut kinds = Vec::new();
        for column in &findings.columns {
            if column.summary.filled() == 0 {
                notes.push(note_on(column, ColumnNote::Empty));
            } else {
                kinds.push((column, kind_of(column)?));
            }
        }
        if kinds.is_empty() {
            return Err(
                CoreError::Unsuited("there is no column to predict from, or to use").into(),
            );
        }

        let most_levels = self.most_levels(&kinds);
        let mut features = Vec::new();
        for (column, kind) in kinds {
            let feature = self.feature(column, kind, most_levels)?;
            for note in describe(column, &feature) {
                notes.push(note_on(column, note));
            }
            features.push(feature);
        }
        if !notes.is_empty() {
            observer.emit(TableEvent::Columns(notes));
        }
        Ok(Encoding {
            features,
            markers: findings.markers.clone(),
        })
    }

    /// How a column of this kind is encoded.
    fn feature(
        &self,
        column: &ColumnFindings,
        kind: Kind,
        most_levels: usize,
    ) -> Result<Feature, TableError> {
        let axis = axis_of(column, &kind);
        // In the columns' own units there is no scaling for a wild cell to spoil.
        let bulk = match self.scale {
            Scale::Standardised => axis.and_then(|axis| axis.bulk()),
            Scale::AsGiven => None,
        };
        let spread_or = |of_all| bulk.map_or(of_all, |bulk| bulk.spread);
        let coding = match kind {
            Kind::Numbers => {
                Coding::Number(self.scaling(column, spread_or(column.summary.spread))?)
            }
            Kind::Ordered => self.ordered(column)?,
            Kind::Times(order) => {
                let (_, times) = column.summary.best_order();
                let span = bulk.map_or(column.sampled.span(), |bulk| bulk.range.span());
                self.times(column, order, spread_or(times.spread), span)?
            }
            Kind::Categories => categories(&column.summary, most_levels),
        };

        let range = match (&coding, bulk) {
            // A constant column has no effect, however far from it a later value lies.
            (Coding::Number(scaling), _) if scaling.spread == 0.0 => None,
            (_, Some(bulk)) => Some(bulk.range),
            (_, None) => axis.map(|axis| axis.range),
        };
        let has_blanks = column.summary.blank_weight > 0.0 && !matches!(kind, Kind::Categories);
        Ok(Feature {
            name: column.chosen.name.clone(),
            coding,
            flags_blanks: (has_blanks || bulk.is_some()) && self.blank_cells == BlankCells::Flagged,
            had_decimal_commas: column.has_decimal_commas,
            range,
            fence: bulk.map(|bulk| bulk.fence),
        })
    }

    /// The most columns that any one category may take, so that the records stay within the budget.
    fn most_levels(&self, kinds: &[(&ColumnFindings, Kind)]) -> usize {
        let level_counts: Vec<_> = kinds
            .iter()
            .filter(|(_, kind)| matches!(kind, Kind::Categories))
            .map(|(column, _)| column.summary.levels.len())
            .collect();
        let other_columns = kinds.len() - level_counts.len();
        let bytes_per_column =
            COPIES_OF_RECORDS * (self.held_rows.max(1) * size_of::<f64>()) as u64;
        let affordable = self.budget.limit() / bytes_per_column;
        let is_affordable = |&most: &usize| {
            let width = other_columns
                + level_counts
                    .iter()
                    .map(|&count| count.min(most))
                    .sum::<usize>();
            width as u64 <= affordable
        };
        (FEWEST_POOLED..=MOST_COLUMNS_PER_FEATURE)
            .rev()
            .find(is_affordable)
            .unwrap_or(FEWEST_POOLED)
    }

    /// The scaling of a column whose cells with values have this spread.
    fn scaling(&self, column: &ColumnFindings, values: Spread) -> Result<Scaling, TableError> {
        // A sample can miss the few values of a column that is nearly all blank.
        let median = column.sampled.median().unwrap_or(values.mean);
        let all = values.with(Spread::at(median, column.summary.blank_weight));
        let scaling = match (self.scale, self.origin) {
            (Scale::AsGiven, _) => Scaling {
                median,
                centre: 0.0,
                spread: 1.0,
            },
            (Scale::Standardised, Origin::Mean) => Scaling {
                median,
                centre: all.mean,
                spread: all.deviation,
            },
            // With no intercept, a constant column is the user's own.
            (Scale::Standardised, Origin::Zero) if all.deviation == 0.0 => Scaling {
                median,
                centre: 0.0,
                spread: all.mean.abs(),
            },
            (Scale::Standardised, Origin::Zero) => Scaling {
                median,
                centre: 0.0,
                spread: all.deviation,
            },
        };
        if !scaling.spread.is_finite() {
            return Err(refuse(column, ColumnProblem::TooSpread));
        }
        Ok(scaling)
    }

    fn ordered(&self, column: &ColumnFindings) -> Result<Coding, TableError> {
        let summary = &column.summary;
        let step = column.sampled.median_step().unwrap_or(1.0);
        let median = column.sampled.median().unwrap_or(summary.spread.mean);
        let mut spread = summary.spread;
        let mut words = Vec::new();
        for text in sorted_words(summary) {
            let position = bound::position(text, step).unwrap_or(median);
            spread = spread.with(Spread::at(position, summary.levels[text].weight));
            words.push(Word {
                text: text.clone(),
                position,
            });
        }
        Ok(Coding::Ordered {
            scaling: self.scaling(column, spread)?,
            words,
        })
    }

    /// The coding of times that have this spread, and that cover `span` days.
    fn times(
        &self,
        column: &ColumnFindings,
        order: DateOrder,
        spread: Spread,
        span: f64,
    ) -> Result<Coding, TableError> {
        let step = column.sampled.median_step().unwrap_or(f64::INFINITY);
        // Times with no date all lie within the first day of 1970.
        let has_no_dates = (0.0..1.0).contains(&spread.mean) && span < 1.0;
        // A cycle can be told from the trend once it has repeated, if it is sampled often enough.
        let is_supported = |&cycle: &Cycle| {
            let has_repeated =
                span + step >= 1.99 * cycle.days() || (cycle == Cycle::Day && has_no_dates);
            has_repeated && step <= 0.51 * cycle.days()
        };
        let cycles = Cycle::ALL.into_iter().filter(is_supported).collect();
        // Time has no 0 of its own to keep.
        let scaling = Self {
            origin: Origin::Mean,
            ..*self
        }
        .scaling(column, spread)?;
        Ok(Coding::Time {
            scaling,
            order,
            cycles,
        })
    }
}

/// The values of a column of numbers or of times.
fn axis_of<'a>(column: &'a ColumnFindings, kind: &Kind) -> Option<Axis<'a>> {
    let summary = &column.summary;
    match kind {
        Kind::Numbers => Some(Axis {
            cells: summary.numbers,
            spread: summary.spread,
            range: summary.range,
            sampled: &column.sampled,
        }),
        Kind::Times(_) => {
            let (_, times) = summary.best_order();
            Some(Axis {
                cells: times.count,
                spread: times.spread,
                range: times.range,
                sampled: &column.sampled,
            })
        }
        Kind::Ordered | Kind::Categories => None,
    }
}

fn kind_of(column: &ColumnFindings) -> Result<Kind, TableError> {
    let summary = &column.summary;
    if column.chosen.is_categorical {
        if summary.has_too_many_levels() {
            return Err(refuse(column, ColumnProblem::TooManyLevels(MOST_LEVELS)));
        }
        return Ok(Kind::Categories);
    }
    let Some(first_word) = &summary.first_word else {
        return Ok(Kind::Numbers);
    };
    if summary.is_mostly_times() {
        return date_order(summary, first_word).map(Kind::Times);
    }

    let is_mostly_numerals = summary.is_mostly_numerals();
    if is_mostly_numerals && let Some(cell) = &summary.first_unreadable {
        return Err(TableError::StrayCell(cell.clone()));
    }
    let different = summary
        .levels
        .keys()
        .filter(|text| !is_missing(text))
        .count();
    let words = sorted_words(summary);
    let are_words_bounds = || {
        words
            .iter()
            .all(|word| bound::position(word, 1.0).is_some())
    };
    let has_few_values = !summary.has_many_numbers
        && different <= FEW_VALUES
        && (summary.filled() >= FEWEST_REPEATS * different || are_words_bounds());
    let different_numbers = different - words.len();
    if has_few_values && different_numbers >= 2 {
        // On an axis, 1.1 and 1.10 would be one.
        let has_twins = !Levels::new(summary.levels.keys())
            .equal_as_numbers()
            .is_empty();
        return Ok(if has_twins {
            Kind::Categories
        } else {
            Kind::Ordered
        });
    }
    let examples = || words.iter().take(2).map(|&word| word.clone()).collect();
    let quantities = words.iter().filter(|word| is_like_a_quantity(word)).count();
    let has_units = different > FEWEST_POOLED && 2 * quantities > different && !are_words_bounds();
    if has_few_values && !has_units {
        return Ok(Kind::Categories);
    }
    if is_mostly_numerals {
        let mut cell = first_word.clone();
        // With no number in the column, a cell like 1/2/24 is meant as a date.
        if summary.numbers == 0 && cell.text.matches(['/', '-', '.']).count() == 2 {
            cell.problem = CellProblem::NotATime;
        }
        return Err(TableError::StrayCell(cell));
    }

    let rows = summary.filled();
    // A weight of k counts as k copies.
    let copies = (summary
        .levels
        .values()
        .map(|level| level.weight)
        .sum::<f64>()
        - summary.blank_weight)
        .max(rows as f64);
    let is_nearly_unique = rows >= 10 && different as f64 > 0.9 * copies;
    if is_nearly_unique || summary.has_too_many_levels() {
        return Err(refuse(
            column,
            ColumnProblem::Identifier {
                different,
                rows,
                examples: examples(),
            },
        ));
    }
    let has_measurements = different_numbers > FEW_VALUES.max(words.len());
    if summary.has_many_numbers || has_measurements {
        return Err(TableError::StrayCell(first_word.clone()));
    }
    if has_units {
        return Err(refuse(column, ColumnProblem::Quantities(examples())));
    }
    Ok(Kind::Categories)
}

/// The one order of day and month under which every cell of a column is a time.
fn date_order(summary: &Summary, first_word: &BadCell) -> Result<DateOrder, TableError> {
    let (order, times) = summary.best_order();
    if let Some(cell) = &times.first_misfit {
        return Err(TableError::StrayCell(cell.clone()));
    }
    let [year_first, day_first, month_first] = &summary.times;
    if order != DateOrder::YearMonthDay && day_first.count == month_first.count {
        let cell = year_first.first_misfit.as_deref().unwrap_or(first_word);
        return Err(TableError::StrayCell(Box::new(BadCell {
            problem: CellProblem::AmbiguousDate,
            ..cell.clone()
        })));
    }
    // A number among the dates is refused when it is encoded, with its line.
    Ok(order)
}

/// The column's different values that are neither numbers nor blank.
fn sorted_words(summary: &Summary) -> Vec<&String> {
    let mut words: Vec<_> = summary
        .levels
        .iter()
        .filter(|(text, level)| level.number.is_none() && !is_missing(text))
        .map(|(text, _)| text)
        .collect();
    words.sort();
    words
}

/// Whether a text is like `12 kg`, `1 Jan 2024` or `March 3`.
fn is_like_a_quantity(text: &str) -> bool {
    const MONTHS: [&str; 12] = [
        "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
    ];

    let Some(first_digit) = text.find(|letter: char| letter.is_ascii_digit()) else {
        return false;
    };
    let starts_with_month = text
        .get(..3)
        .is_some_and(|start| MONTHS.iter().any(|month| start.eq_ignore_ascii_case(month)));
    starts_with_month || !text[..first_digit].contains(char::is_alphabetic)
}

/// A column for each category or, if they are more than `most`, for the commonest.
fn categories(summary: &Summary, most: usize) -> Coding {
    let mut levels: Vec<_> = summary.levels.keys().cloned().collect();
    levels.sort();
    if levels.len() <= most {
        return Coding::OneHot(levels);
    }
    levels.sort_by(|first, second| {
        summary.levels[second]
            .weight
            .total_cmp(&summary.levels[first].weight)
    });
    let rare = levels.split_off(most - 1);
    // A rare level that equals a common one in another spelling would otherwise be matched to it.
    let common = Levels::new(&levels);
    levels.extend(
        rare.into_iter()
            .filter(|level| common.find(level).is_some()),
    );
    levels.sort();
    Coding::Pooled(levels)
}

fn describe(column: &ColumnFindings, feature: &Feature) -> Vec<ColumnNote> {
    let coding = &feature.coding;
    let mut notes = Vec::new();
    match coding {
        Coding::Number(scaling) if scaling.spread == 0.0 && !feature.flags_blanks => {
            notes.push(ColumnNote::Constant)
        }
        Coding::Number(_) => {}
        Coding::OneHot(categories) => notes.push(ColumnNote::OneHot(categories.clone())),
        Coding::Pooled(kept) => {
            notes.push(ColumnNote::Pooled {
                kept: kept.len(),
                pooled: column.summary.levels.len() - kept.len(),
            });
        }
        Coding::Ordered { words, .. } => notes.push(ColumnNote::Ordered(
            words.iter().map(|word| word.text.clone()).collect(),
        )),
        Coding::Time { cycles, .. } => notes.push(ColumnNote::Time(cycles.clone())),
    }
    if let Coding::OneHot(categories) | Coding::Pooled(categories) = coding {
        let twins = Levels::new(categories).equal_as_numbers();
        if !twins.is_empty() {
            notes.push(ColumnNote::EqualAsNumbers(twins));
        }
    }
    notes
}

fn note_on(column: &ColumnFindings, note: ColumnNote) -> ColumnEvent {
    ColumnEvent {
        column: column.chosen.name.clone(),
        note,
    }
}

fn refuse(column: &ColumnFindings, problem: ColumnProblem) -> TableError {
    TableError::Column {
        name: column.chosen.name.clone(),
        problem,
    }
}
