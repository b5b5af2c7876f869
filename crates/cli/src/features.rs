use anyhow::{Result, ensure};

use crate::args::InputArgs;
use crate::encoding::Feature;
use crate::report::note;
use crate::table::Table;

pub fn learn_features(
    table: &Table,
    target: Option<usize>,
    args: &InputArgs,
) -> Result<Vec<Feature>> {
    let columns_of =
        |names: &[String]| names.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>();
    let mut columns = columns_of(&args.features)?;
    ensure!(
        target.is_none_or(|target| !columns.contains(&target)),
        "a column of --features is the target, so it cannot be a feature too"
    );
    ensure!(
        (1..columns.len()).all(|i| !columns[..i].contains(&columns[i])),
        "--features names a column twice"
    );
    let ignored = columns_of(&args.ignore)?;
    if args.features.is_empty() {
        for (column, name) in table
            .names()
            .iter()
            .enumerate()
            .filter(|&(column, _)| Some(column) != target && !ignored.contains(&column))
        {
            if !name.is_empty() {
                columns.push(table.column(name)?);
            } else if table.cells(column).any(|cell| !cell.is_empty()) {
                note!("column {} has no name, so it is not used", column + 1);
            }
        }
    }
    let categorical = columns_of(&args.categorical)?;
    ensure!(
        categorical.iter().all(|column| columns.contains(column)),
        "--categorical names a column that is not a feature"
    );

    let learn = |column| {
        Feature::learn(table, column, categorical.contains(&column), !args.no_scale).transpose()
    };
    let features: Vec<_> = columns.into_iter().filter_map(learn).collect::<Result<_>>()?;
    ensure!(!features.is_empty(), "there is no column to predict from, or to use");
    Ok(features)
}
