//! How the columns of a table become the numbers that a kernel sees.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, ensure};
use mercer::ndarray::{Array2, ArrayViewMut2, Axis};
use mercer::prelude::Budget;
use serde::{Deserialize, Serialize};

use crate::report::{count, list, note};
use crate::table::{Table, is_missing, is_numeral};

/// Text with more values than this is not taken for categories unless the user says so.
const MOST_CATEGORIES: usize = 1000;

/// A feature column, as it was learned from the training table.
#[derive(Debug, Serialize, Deserialize)]
pub struct Feature {
    pub name: String,
    pub encoding: Encoding,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Encoding {
    Number(Scaling),
    /// One 0/1 column per category. They are sorted, and "" is the blank cell.
    OneHot(Vec<String>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Scaling {
    /// Stands in for a missing value.
    median: f64,
    centre: f64,
    /// 0 for a constant column, which then encodes as 0 whatever it holds later.
    spread: f64,
}

impl Scaling {
    fn learn(values: &[Option<f64>], standardise: bool) -> Self {
        let mut known: Vec<f64> = values.iter().flatten().copied().collect();
        known.sort_unstable_by(f64::total_cmp);
        let median = known[(known.len() - 1) / 2].midpoint(known[known.len() / 2]);
        if !standardise {
            return Self { median, centre: 0.0, spread: 1.0 };
        }
        let offsets: Vec<f64> =
            values.iter().map(|value| value.map_or(0.0, |value| value - median)).collect();
        let shift = offsets.iter().map(|offset| offset / offsets.len() as f64).sum::<f64>();
        let spread = root_mean_square(offsets.iter().map(|offset| offset - shift));
        Self { median, centre: median + shift, spread }
    }

    pub fn undo(&self, scaled: f64) -> f64 {
        self.centre + scaled * self.spread
    }

    pub fn apply(&self, value: f64) -> f64 {
        if self.spread == 0.0 { 0.0 } else { (value - self.centre) / self.spread }
    }
}

/// By `hypot`, so that no square overflows or vanishes.
pub fn root_mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let root = (values.len() as f64).sqrt();
    values.fold(0.0, |norm, value| norm.hypot(value / root))
}

impl Feature {
    /// `None` for a column that holds nothing.
    pub fn learn(
        table: &Table,
        column: usize,
        categorical: bool,
        standardise: bool,
    ) -> Result<Option<Self>> {
        let name = table.names()[column].clone();
        let known = table.cells(column).filter(|cell| !is_missing(cell));
        let filled = known.clone().count();
        if filled == 0 {
            note!("{name:?}: no values, so it is not used");
            return Ok(None);
        }
        let ways_out =
            "leave the column out with --ignore, or read it as categories with --categorical";

        let encoding = if !categorical
            && 2 * known.clone().filter(|cell| is_numeral(cell)).count() >= filled
        {
            let values = table
                .numbers(column)
                .map_err(|error| anyhow!("{error}; mend the cell, {ways_out}"))?;
            let scaling = Scaling::learn(&values, standardise);
            ensure!(
                scaling.spread.is_finite(),
                "the values of {name:?} are too far apart to scale; use a larger unit"
            );
            if scaling.spread == 0.0 {
                note!("{name:?}: constant, so it has no effect");
            }
            Encoding::Number(scaling)
        } else {
            let categories: BTreeSet<_> = table.cells(column).map(category).collect();
            let rarely_repeats =
                filled >= 10 && known.collect::<BTreeSet<_>>().len() * 10 > filled * 9;
            ensure!(
                categorical || (categories.len() <= MOST_CATEGORIES && !rarely_repeats),
                "column {name:?} has {} different texts in {filled} rows, like an identifier or a quantity with units ({}); {ways_out}",
                categories.len(),
                list(categories.iter().take(2)),
            );
            note!(
                "{name:?}: text, one-hot encoded as {}: {}",
                count(categories.len(), "column"),
                list(&categories)
            );
            Encoding::OneHot(categories.into_iter().collect())
        };
        Ok(Some(Self { name, encoding }))
    }

    fn width(&self) -> usize {
        match &self.encoding {
            Encoding::Number(_) => 1,
            Encoding::OneHot(categories) => categories.len(),
        }
    }

    fn encode(&self, table: &Table, mut out: ArrayViewMut2<f64>) -> Result<()> {
        let (name, column) = (&self.name, table.column(&self.name)?);
        match &self.encoding {
            Encoding::Number(scaling) => {
                let values = table.numbers(column)?;
                for (row, (out, value)) in out.iter_mut().zip(&values).enumerate() {
                    *out = scaling.apply(value.unwrap_or(scaling.median));
                    ensure!(
                        out.is_finite(),
                        "{}, column {name:?}: the value is too large to scale",
                        table.locate(row)
                    );
                }
                let blanks = values.iter().filter(|value| value.is_none()).count();
                if blanks > 0 {
                    note!(
                        "{name:?}: {} filled with the training median, {}",
                        count(blanks, "blank cell"),
                        scaling.median
                    );
                }
            }
            Encoding::OneHot(categories) => {
                let mut unseen = Vec::new();
                for (row, cell) in table.cells(column).map(category).enumerate() {
                    match categories.binary_search(&cell) {
                        Ok(index) => out[[row, index]] = 1.0,
                        Err(_) => unseen.push(cell),
                    }
                }
                if !unseen.is_empty() {
                    let rows = count(unseen.len(), "row");
                    note!(
                        "{name:?}: {rows} with a category not seen in training, encoded as none: {}",
                        list(BTreeSet::from_iter(unseen))
                    );
                }
            }
        }
        Ok(())
    }
}

/// Any run of white space counts as one space, since they look alike. `NA` can be a country or a
/// continent, so only `?` joins the blanks.
pub fn category(cell: &str) -> String {
    if cell == "?" { String::new() } else { Vec::from_iter(cell.split_whitespace()).join(" ") }
}

/// The table's rows as points.
pub fn encode(features: &[Feature], table: &Table) -> Result<Array2<f64>> {
    let mut records =
        Budget::default().zeros(table.len(), features.iter().map(Feature::width).sum())?;
    let mut rest = records.view_mut();
    for feature in features {
        let (columns, after) = rest.split_at(Axis(1), feature.width());
        feature.encode(table, columns)?;
        rest = after;
    }
    Ok(records)
}
