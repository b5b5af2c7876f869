use std::io::{self, Write};

use anyhow::{Result, ensure};
use mercer::ndarray::Array1;

use crate::args::ScoreArgs;
use crate::encoding::{encode, root_mean_square};
use crate::model::with_line;
use crate::model_file;
use crate::report::note;
use crate::table::Table;

pub fn run(args: &ScoreArgs) -> Result<()> {
    let model = model_file::load(&args.model)?;
    let mut table = Table::read(&args.data, &model.feature_names())?;
    ensure!(
        model.has_target(&table),
        "the table has no column {:?} to score against",
        model.target
    );
    let targets = Array1::from(table.take_targets(&model.target)?);
    let predictions = model
        .estimator
        .predict(&encode(&model.features, &table)?)
        .map_err(|error| with_line(error, &table))?;

    // Not linfa's `r2`, which adds a constant to the variance and so misjudges small targets.
    let rmse = root_mean_square((predictions - &targets).into_iter());
    let offsets = &targets - targets[0];
    let deviation = root_mean_square((&offsets - offsets.sum() / offsets.len() as f64).into_iter());

    let mut out = io::stdout().lock();
    writeln!(out, "metric,value\nrmse,{rmse:?}")?;
    if deviation > 0.0 {
        writeln!(out, "r2,{:?}", 1.0 - (rmse / deviation).powi(2))?;
    } else {
        note!("r2 is left out: it is undefined where the target does not vary");
    }
    Ok(())
}
