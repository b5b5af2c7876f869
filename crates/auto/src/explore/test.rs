//! The kernel tests on tables.

use mercer_estimator::Options;
use mercer_kernel_tests::{Hsic, Mmd, Permutations, TestOutcome};
use mercer_kernels::points;
use mercer_table::{
    CellProblem, Column, Encoded, Selection, Table, TableError, TableEvent, TargetKind,
};
use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::unlabelled;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::kernel_options::KernelOptions;

/// The witness function is computed at so many rows at most.
const MOST_WITNESS_ROWS: usize = 2000;

/// A two-sample or an independence test on tables. It is what `mercer test` does.
///
/// The columns are encoded as a model's are, so they may be numbers, categories or dates. A row with a blank in any of them is left out.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TestJob {
    /// One kernel on the standardised columns. If nothing is said of it, several bandwidths are tried at once.
    pub kernel: KernelOptions,
    /// The number of permutations, and their seed.
    pub permutations: Permutations,
}

/// Whether two tables differ, and where.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// The estimate of the squared maximum mean discrepancy.
    pub statistic: f64,
    /// The chance of as great a discrepancy if both tables come from one distribution.
    pub p_value: f64,
    /// The encoded column along which the witness function varies most.
    pub column: String,
    /// That column at up to 2,000 of the rows, in the table's units if it is a number.
    pub positions: Array1<f64>,
    /// The witness function at those rows. It is positive where the first table is the denser.
    pub witness: Array1<f64>,
}

impl TestJob {
    /// Tests whether the rows of two tables come from one distribution, in the selected `columns`.
    pub fn same(
        &self,
        first: &Table,
        second: &Table,
        columns: &Selection,
        options: &Options,
    ) -> Result<Difference, AutoError> {
        self.kernel.check()?;
        if first.len() < 2 || second.len() < 2 {
            return Err(AutoError::unsuited("each table needs at least 2 rows"));
        }
        let names = shared_columns(first, second, columns)?;
        let first = complete_rows(first, &names, options)?;
        let second = complete_rows(second, &names, options)?;
        // One encoding serves both tables, so that it cannot tell which row is whose.
        let pooled = joined(&[&first, &second], &names)?;
        let selection = Selection {
            categorical: columns.categorical.clone(),
            scale: columns.scale,
            ..Selection::default()
        };
        let encoded = unlabelled::encode(&pooled, &selection, options)?;
        let mut mmd = Mmd::default().permutations(self.permutations);
        if !self.kernel.is_unnamed() {
            mmd = mmd.kernel(unlabelled::kernel(
                &self.kernel,
                &encoded,
                &options.observer,
            )?);
        }
        let (of_first, of_second) = encoded.records.view().split_at(Axis(0), first.len());
        let outcome = mmd.test(&of_first, &of_second)?;

        let rows = points::sample(pooled.len(), MOST_WITNESS_ROWS, 0);
        let records = points::select(encoded.records.view(), &rows);
        let own_shares: Array1<f64> = rows.iter().map(|&row| outcome.own_share(row)).collect();
        let witness = outcome.witness(&records)? - own_shares;
        let place = most_telling_column(&records, &witness);
        let column = encoded.encoding.column_names().swap_remove(place);
        let numbers = pooled
            .numbers(&column)
            .ok()
            .and_then(|numbers| rows.iter().map(|&row| numbers[row]).collect());
        let positions = numbers.unwrap_or_else(|| records.column(place).to_owned());
        Ok(Difference {
            statistic: outcome.statistic,
            p_value: outcome.p_value,
            column,
            positions,
            witness,
        })
    }

    /// Tests whether the `columns` of a table, taken together, are independent of the `others`.
    pub fn independent(
        &self,
        table: &Table,
        columns: &[String],
        others: &[String],
        options: &Options,
    ) -> Result<TestOutcome, AutoError> {
        self.kernel.check()?;
        let columns = table.resolve(columns)?;
        let others = table.resolve(others)?;
        if columns.is_empty()
            || others.is_empty()
            || columns.iter().any(|column| others.contains(column))
        {
            return Err(AutoError::unsuited(
                "`column` and `of` must each name at least one column, and none of the other's",
            ));
        }
        let table = complete_rows(table, &[&columns[..], &others[..]].concat(), options)?;
        options.observer.emit(AutoEvent::Read {
            rows: table.len(),
            features: columns.len() + others.len(),
        });
        let encode = |names: &[String]| -> Result<Encoded, AutoError> {
            Ok(Encoded::of(
                &joined(&[&table], names)?,
                &Selection::default().features(names),
                TargetKind::Quantities,
                options.budget,
                &options.observer,
            )?)
        };
        let x = encode(&columns)?;
        let y = encode(&others)?;
        let mut hsic = Hsic::default().permutations(self.permutations);
        if !self.kernel.is_unnamed() {
            let kernel_of = |encoded| unlabelled::kernel(&self.kernel, encoded, &options.observer);
            hsic = hsic.kernels(kernel_of(&x)?, kernel_of(&y)?);
        }
        Ok(hsic.test(&x.records, &y.records)?)
    }
}

/// The selected columns, which both tables must have.
fn shared_columns(
    first: &Table,
    second: &Table,
    columns: &Selection,
) -> Result<Vec<String>, AutoError> {
    let mut names = first.resolve(&columns.features)?;
    if names.is_empty() {
        let is_ignored = |name: &String| {
            columns
                .ignore
                .iter()
                .any(|ignored| ignored.eq_ignore_ascii_case(name))
        };
        let used = |table: &Table| {
            table
                .names()
                .iter()
                .filter(|name| !name.is_empty() && !is_ignored(name))
                .cloned()
                .collect::<Vec<_>>()
        };
        for name in &columns.ignore {
            first.column(name).or_else(|_| second.column(name))?;
        }
        // A column that only the second has is refused, as one that only the first has will be.
        for name in used(second) {
            first.column(&name)?;
        }
        names = used(first);
    }
    Ok(names)
}

/// The rows that have a value in each of the named columns. Filling the blanks would make a spike, which a test would find.
fn complete_rows(table: &Table, names: &[String], options: &Options) -> Result<Table, AutoError> {
    table.report(&options.observer);
    let mut is_complete = vec![true; table.len()];
    let mut columns_with_blanks = Vec::new();
    for name in names {
        let are_blank: Vec<_> = match table.numbers(name) {
            Ok(numbers) => numbers.iter().map(Option::is_none).collect(),
            Err(TableError::Cell(cell)) if cell.problem == CellProblem::NotFinite => {
                return Err(TableError::Cell(cell).into());
            }
            Err(_) => table.text(name)?.iter().map(String::is_empty).collect(),
        };
        if are_blank.contains(&true) {
            columns_with_blanks.push(name.clone());
        }
        for (is_complete, is_blank) in is_complete.iter_mut().zip(are_blank) {
            *is_complete &= !is_blank;
        }
    }

    let complete = table.filter(|row| is_complete[row]);
    if !columns_with_blanks.is_empty() {
        options.observer.emit(TableEvent::RowsWithoutValue {
            columns: columns_with_blanks,
            rows: table.len() - complete.len(),
        });
    }
    if complete.len() < 2 {
        return Err(AutoError::unsuited(
            "a table needs at least 2 rows with no blank in the tested columns",
        ));
    }
    Ok(complete)
}

/// The named columns of some tables, end to end.
fn joined(tables: &[&Table], names: &[String]) -> Result<Table, AutoError> {
    let cells = names
        .iter()
        .map(|name| Ok((name, cells_of(tables, name)?)))
        .collect::<Result<Vec<_>, AutoError>>()?;
    Ok(Table::from_columns(cells)?)
}

/// One column of some tables, end to end. Each table reads its own numbers, since their decimal marks may differ.
fn cells_of(tables: &[&Table], name: &str) -> Result<Column, AutoError> {
    if let Ok(numbers) = tables
        .iter()
        .map(|table| table.numbers(name))
        .collect::<Result<Vec<_>, _>>()
    {
        return Ok(Column::numbers(numbers.concat()));
    }
    let texts: Vec<_> = tables
        .iter()
        .map(|table| table.text(name))
        .collect::<Result<_, _>>()?;
    Ok(Column::text(texts.concat()))
}

/// The column in whose order neighbouring rows have the most alike witness.
fn most_telling_column(records: &Array2<f64>, witness: &Array1<f64>) -> usize {
    let roughness = |column: ArrayView1<f64>| {
        let mut order: Vec<_> = (0..column.len()).collect();
        order.sort_by(|&a, &b| column[a].total_cmp(&column[b]));
        order
            .windows(2)
            .map(|pair| (witness[pair[0]] - witness[pair[1]]).powi(2))
            .sum::<f64>()
    };
    let all = records.map_axis(Axis(0), roughness);
    (0..all.len())
        .min_by(|&a, &b| all[a].total_cmp(&all[b]))
        .unwrap_or(0)
}
