//! `mercer interval`.

use std::io;

use anyhow::Result;
use mercer::table::{CsvWriter, counted};

use crate::args::IntervalArgs;
use crate::notes::Notes;
use crate::plot;

pub fn run(args: &IntervalArgs, notes: &Notes) -> Result<()> {
    let table = args
        .reading
        .open(&args.data)?
        .expecting(&args.column)
        .read()?;
    let outcome = args.job().run(&table, &notes.observer())?;
    let interval = &outcome.interval;
    notes.print(counted(outcome.rows, "row"));
    if args.method.is_none() {
        notes.print(format!("using --method {:?}", outcome.method).to_lowercase());
    }
    if interval.is_degenerate {
        notes.print("the interval is degenerate: there are too few rows or too many ties to show the uncertainty");
    }
    if let Some(path) = &args.plot {
        plot::replicates(&outcome, args).save(path)?;
    }

    let [lower_error, upper_error] = interval.monte_carlo_error;
    let numbers = [
        ("estimate", interval.estimate),
        ("lower", interval.lower),
        ("upper", interval.upper),
        ("bias", interval.bias),
        ("standard_error", interval.standard_error),
        ("lower_mc_error", lower_error),
        ("upper_mc_error", upper_error),
    ];
    let mut writer = CsvWriter::new(io::stdout());
    writer.text_row(numbers.iter().map(|&(name, _)| name).chain(["failed"]))?;
    for (_, number) in numbers {
        writer.number(number)?;
    }
    writer.text(&outcome.failed.to_string())?;
    writer.end_row()?;
    Ok(writer.finish()?)
}
