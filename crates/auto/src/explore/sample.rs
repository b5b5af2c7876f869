//! From a table's columns to the rows that an interval resamples.

use std::collections::HashSet;

use mercer_bootstrap::{Blocks, Groups, Rows, Scheme, Stratified};
use mercer_core::dataset::{number_labels, take};
use mercer_core::{CoreError, Observer};
use mercer_table::{ExampleReader, Examples, Selection, Table, TargetKind, Times};
use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate, s};

use super::interval::{Arms, IntervalJob, Resampling};
use super::statistic::{ColumnStatistic, Observations};
use crate::dependence::FEWEST_GROUPS;
use crate::error::AutoError;
use crate::event::AutoEvent;

/// The standard error of a series counts correlations up to this many times the length of a block.
const LAGS_PER_BLOCK: usize = 2;

/// The rows to resample, and how.
pub(super) struct Sample {
    /// The one or two columns of the statistic, or else the values and the arms. If the rows are in
    /// groups, a last column is 1 at the first row of each.
    pub(super) rows: Array2<f64>,
    pub(super) scheme: Box<dyn Scheme<Array2<f64>>>,
    pub(super) layout: Layout,
}

/// How the columns of a sample, or of a resample, are read.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    statistic: ColumnStatistic,
    is_unpaired: bool,
    units: Units,
}

/// The sets of rows that vary independently of each other.
#[derive(Clone, Copy)]
enum Units {
    Rows,
    Groups,
    /// Overlapping runs of this length.
    Runs(usize),
}

impl Layout {
    fn observations(self, rows: &Array2<f64>) -> Observations<'_> {
        let first = rows.column(0);
        let second = rows.column(self.statistic.columns() - 1);
        if self.is_unpaired {
            Observations::Unpaired {
                values: first,
                arms: second,
            }
        } else {
            Observations::Paired {
                a: first,
                b: second,
            }
        }
    }

    pub(super) fn statistic(self, rows: &Array2<f64>) -> f64 {
        self.statistic.of(self.observations(rows))
    }

    fn influences(self, rows: &Array2<f64>, value: f64) -> Array1<f64> {
        self.statistic.influences(self.observations(rows), value)
    }

    /// The standard error of a smooth statistic that has this `value`, by the delta method.
    pub(super) fn standard_error(self, rows: &Array2<f64>, value: f64) -> f64 {
        let mut influences = self.influences(rows, value);
        // In units of the greatest, so that no square overflows.
        let unit = influences.fold(f64::MIN_POSITIVE, |unit, own| unit.max(own.abs()));
        influences /= unit;
        let variance = match self.units {
            Units::Rows => influences.dot(&influences),
            Units::Groups => sum_of_squared_totals(&influences, rows.column(rows.ncols() - 1)),
            Units::Runs(length) => bartlett_variance(&influences, length),
        };
        unit * variance.sqrt()
    }
}

/// The sum of each group's squared total. `starts` is 1 at the first row of a group.
fn sum_of_squared_totals(values: &Array1<f64>, starts: ArrayView1<f64>) -> f64 {
    let mut squares = 0.0;
    let mut total = 0.0;
    for (value, &start) in values.iter().zip(starts) {
        if start == 1.0 {
            squares += total * total;
            total = 0.0;
        }
        total += value;
    }
    squares + total * total
}

/// The variance of a series' sum, from the squared totals of all its runs of this length. Source: Newey
/// and West (1987), "A simple, positive semi-definite, heteroskedasticity and autocorrelation consistent
/// covariance matrix".
fn bartlett_variance(values: &Array1<f64>, length: usize) -> f64 {
    let mut squares = 0.0;
    let mut total = 0.0;
    for end in 0..values.len() + length {
        total += values.get(end).unwrap_or(&0.0);
        if let Some(start) = end.checked_sub(length) {
            total -= values[start];
        }
        squares += total * total;
    }
    squares / length as f64
}

/// The rows that have what the statistic needs.
struct Columns {
    values: Array2<f64>,
    /// The rows of the table that they came from, in parts that follow each other.
    parts: Vec<Table>,
    is_unpaired: bool,
}

impl Columns {
    fn labels(&self, name: &str) -> Result<Vec<usize>, AutoError> {
        let mut labels = Vec::new();
        for part in &self.parts {
            labels.extend(part.labels(name)?);
        }
        Ok(number_labels(labels))
    }

    /// The number of distinct `units` in the arm that has fewer, given the unit of each row.
    fn fewest_in_an_arm(&self, units: impl Iterator<Item = usize>) -> usize {
        let mut by_arm = vec![HashSet::new(); 1 + usize::from(self.is_unpaired)];
        for (arm, unit) in self.arms().zip(units) {
            by_arm[arm].insert(unit);
        }
        by_arm.iter().map(HashSet::len).min().unwrap_or(0)
    }

    /// The arm of each row, which is 0 throughout if the rows are pairs.
    fn arms(&self) -> impl Iterator<Item = usize> {
        self.values
            .outer_iter()
            .map(|row| if self.is_unpaired { row[1] as usize } else { 0 })
    }
}

impl IntervalJob {
    pub(super) fn sample(&self, table: &Table, observer: &Observer) -> Result<Sample, AutoError> {
        table.report(observer);
        let columns = self.read_columns(table, observer)?;
        let mut layout = Layout {
            statistic: self.statistic,
            is_unpaired: columns.is_unpaired,
            units: Units::Rows,
        };
        if !layout.statistic(&columns.values).is_finite() {
            return Err(AutoError::unsuited(
                "the statistic is undefined on these rows, as when a column is constant or there is one row",
            ));
        }

        if columns.is_unpaired {
            let rows = columns.fewest_in_an_arm(0..columns.values.nrows());
            CoreError::require(
                rows >= 2,
                "the number of rows in each arm",
                rows as f64,
                "at least 2",
            )?;
        }

        let mut rows = columns.values.clone();
        let scheme: Box<dyn Scheme<Array2<f64>>> = match &self.resampling {
            Resampling::Rows if columns.is_unpaired => Box::new(Stratified::by(columns.arms())),
            Resampling::Rows => Box::new(Rows),
            Resampling::Strata(name) => {
                Box::new(Stratified::by(columns.arms().zip(columns.labels(name)?)))
            }
            Resampling::Groups(name) => {
                let mut groups = columns.labels(name)?;
                let count = columns.fewest_in_an_arm(groups.iter().copied());
                let what = if columns.is_unpaired {
                    "the number of `groups` in each arm"
                } else {
                    "the number of `groups`"
                };
                CoreError::require(count >= FEWEST_GROUPS, what, count as f64, "at least 4")?;
                let mut order: Vec<_> = (0..groups.len()).collect();
                order.sort_by_key(|&row| groups[row]);
                groups.sort_unstable();
                let starts = Array2::from_shape_fn((groups.len(), 1), |(row, _)| {
                    f64::from(row == 0 || groups[row] != groups[row - 1])
                });
                rows = concatenate![Axis(1), take(rows.view(), &order), starts];
                layout.units = Units::Groups;
                Box::new(Groups::by(groups))
            }
            Resampling::Blocks { length, time } => {
                if let Some(name) = time {
                    let mut times = Times::default();
                    for part in &columns.parts {
                        times.add(part, name)?;
                    }
                    rows = take(rows.view(), &Times::order(&times.finish()?));
                }
                let blocks = match length {
                    Some(length) => Blocks::stationary(*length),
                    None => {
                        let blocks =
                            Blocks::suited_to(&layout.influences(&rows, layout.statistic(&rows)))?;
                        observer.emit(AutoEvent::BlockLength(blocks.length()));
                        blocks
                    }
                };
                layout.units = Units::Runs(
                    blocks
                        .length()
                        .saturating_mul(LAGS_PER_BLOCK)
                        .min(rows.nrows()),
                );
                Box::new(blocks)
            }
        };
        Ok(Sample {
            rows,
            scheme,
            layout,
        })
    }

    fn read_columns(&self, table: &Table, observer: &Observer) -> Result<Columns, AutoError> {
        let names = table.resolve(&self.columns)?;
        if self.arms != Arms::ByShape && !self.statistic.compares_arms() {
            return Err(AutoError::unsuited(
                "`arms`, `paired` and `unpaired` apply to `statistic` difference or ratio",
            ));
        }
        let wanted = match self.arms {
            Arms::Labelled(_) => 1,
            _ => self.statistic.columns(),
        };
        if names.len() != wanted {
            return Err(AutoError::unsuited(
                match (wanted, self.statistic.compares_arms()) {
                    (1, false) => "this statistic takes 1 column; name one with `column`",
                    (1, true) => "with `arms`, name only the column of the values with `column`",
                    (_, false) => "this statistic takes 2 columns; name two with `column`",
                    (_, true) => {
                        "this statistic takes 2 columns; name two with `column`, or one with a column of `arms`"
                    }
                },
            ));
        }

        let is_unpaired = match &self.arms {
            Arms::Labelled(arms) => {
                return labelled_arms(complete_rows(table, &names, observer)?, arms, observer);
            }
            Arms::ByShape => self.statistic.compares_arms() && look_unpaired(table, &names)?,
            Arms::Paired => false,
            Arms::Unpaired => true,
        };
        if is_unpaired {
            return arms_in_columns(table, &names, observer);
        }
        let pairs = complete_rows(table, &names, observer)?;
        if self.statistic.compares_arms() && self.arms == Arms::ByShape {
            observer.emit(AutoEvent::TakenForPairs);
        }
        Ok(Columns {
            values: pairs.quantities,
            parts: vec![pairs.rows],
            is_unpaired: false,
        })
    }
}

fn complete_rows(
    table: &Table,
    names: &[String],
    observer: &Observer,
) -> Result<Examples, AutoError> {
    let examples = ExampleReader::new(table, &Selection::targets(names), TargetKind::Quantities)?
        .read(table)?;
    examples
        .left_out
        .report(examples.rows.len(), table.name(), names, observer)?;
    Ok(examples)
}

/// Whether two columns are lists of different lengths, or never have a value in the same row.
fn look_unpaired(table: &Table, names: &[String]) -> Result<bool, AutoError> {
    let a = table.numbers(&names[0])?;
    let b = table.numbers(&names[1])?;
    let length_of = |cells: &[Option<f64>]| {
        cells
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1)
    };
    let shared = length_of(&a).min(length_of(&b));
    let pairs = a
        .iter()
        .zip(&b)
        .filter(|(a, b)| a.is_some() && b.is_some())
        .count();
    // Pairs with values missing here and there may have one missing at the end too.
    let overhang = length_of(&a).abs_diff(length_of(&b));
    Ok(pairs == 0 || overhang > shared - pairs)
}

fn arms_in_columns(
    table: &Table,
    names: &[String],
    observer: &Observer,
) -> Result<Columns, AutoError> {
    // The blanks of an arm are only where it ends, and need no note.
    let a = complete_rows(table, &names[..1], &Observer::default())?;
    let b = complete_rows(table, &names[1..], &Observer::default())?;
    let sizes = [a.rows.len(), b.rows.len()];
    observer.emit(AutoEvent::UnpairedArms {
        names: [names[0].clone(), names[1].clone()],
        sizes,
    });

    let mut values = Array2::ones((sizes[0] + sizes[1], 2));
    values
        .slice_mut(s![.., ..1])
        .assign(&concatenate![Axis(0), a.quantities, b.quantities]);
    values.slice_mut(s![..sizes[0], 1]).fill(0.0);
    Ok(Columns {
        values,
        parts: vec![a.rows, b.rows],
        is_unpaired: true,
    })
}

fn labelled_arms(
    examples: Examples,
    column: &str,
    observer: &Observer,
) -> Result<Columns, AutoError> {
    let labels = examples.rows.labels(column)?;
    let mut names = labels.clone();
    names.sort();
    names.dedup();
    let names: [String; 2] = names.try_into().map_err(|labels| AutoError::NotTwoArms {
        column: column.into(),
        labels,
    })?;

    let arms = Array2::from_shape_fn((labels.len(), 1), |(row, _)| {
        f64::from(labels[row] == names[1])
    });
    let second = arms.sum() as usize;
    observer.emit(AutoEvent::UnpairedArms {
        names,
        sizes: [labels.len() - second, second],
    });
    Ok(Columns {
        values: concatenate![Axis(1), examples.quantities, arms],
        parts: vec![examples.rows],
        is_unpaired: true,
    })
}
