//! A column that puts rows in the order of time.

use crate::cell::time::DateOrder;
use crate::error::{CellProblem, TableError};
use crate::table::Table;

/// The cells of a column of numbers or dates, gathered from the blocks of a table.
///
/// Only the whole column shows how its dates are written, so each way of reading it is kept until a
/// cell rules it out.
pub struct Times {
    /// The readings that every cell so far allows. That with no order of dates is as numbers.
    readings: Vec<(Option<DateOrder>, Vec<f64>)>,
    /// The refusal of the first cell, in case several readings remain.
    ambiguity: Option<TableError>,
}

impl Default for Times {
    fn default() -> Self {
        let orders = [None].into_iter().chain(DateOrder::ALL.map(Some));
        Self {
            readings: orders.map(|order| (order, Vec::new())).collect(),
            ambiguity: None,
        }
    }
}

impl Times {
    /// Adds the cells of the column `name`, none of which may be blank.
    pub fn add(&mut self, block: &Table, name: &str) -> Result<(), TableError> {
        for view in block.views(block.column(name)?) {
            for row in 0..view.len() {
                self.ambiguity
                    .get_or_insert_with(|| view.blame(row, CellProblem::AmbiguousDate).into());
                let mut problem = CellProblem::NotATime;
                self.readings.retain_mut(|(order, times)| {
                    let time = match order {
                        Some(order) => view.time(row, *order),
                        None => view.number(row),
                    };
                    match time {
                        Ok(Some(time)) => {
                            times.push(time);
                            return true;
                        }
                        Ok(None) => problem = CellProblem::Blank,
                        Err(cause) => problem = cause,
                    }
                    false
                });
                if self.readings.is_empty() {
                    return Err(view.blame(row, problem).into());
                }
            }
        }
        Ok(())
    }

    /// The time of each row, as a number or in days. It is refused if the order of the rows depends on
    /// whether the day or the month comes first.
    pub fn finish(mut self) -> Result<Vec<f64>, TableError> {
        let (order, times) = self.readings.remove(0);
        let has_another_order =
            |(_, other): &(_, Vec<f64>)| Self::order(other) != Self::order(&times);
        match self.ambiguity {
            Some(refusal) if order.is_some() && self.readings.iter().any(has_another_order) => {
                Err(refusal)
            }
            _ => Ok(times),
        }
    }

    /// The rows from the earliest to the latest. Those of one time stay in their order.
    pub fn order(times: &[f64]) -> Vec<usize> {
        let mut rows: Vec<_> = (0..times.len()).collect();
        rows.sort_by(|&first, &second| times[first].total_cmp(&times[second]));
        rows
    }
}
