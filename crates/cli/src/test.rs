//! `mercer test`.

use std::io;

use anyhow::Result;
use mercer::auto::{KernelOptions, Options, TestJob};
use mercer::bootstrap::Permutations;
use mercer::pictures;
use mercer::table::{CsvWriter, Selection};

use crate::args::{TestArgs, TestCommand};
use crate::notes::Notes;

pub fn run(command: &TestCommand, notes: &Notes) -> Result<()> {
    let options = Options {
        observer: notes.observer(),
        ..Options::default()
    };
    match command {
        TestCommand::Same {
            first,
            second,
            column,
            ignore,
            plot,
            test,
        } => {
            let columns = Selection::default().features(column).ignore(ignore);
            let first = test.reading.open(first)?.expecting(column).read()?;
            let second = test.reading.open(second)?.expecting(column).read()?;
            let difference = test.job().same(&first, &second, &columns, &options)?;
            print(difference.statistic, difference.p_value)?;
            if let Some(path) = plot {
                pictures::witness(&difference, first.name(), second.name()).save(path)?;
            }
        }
        TestCommand::Independent {
            data,
            column,
            of,
            test,
        } => {
            let table = test
                .reading
                .open(data)?
                .expecting(column.iter().chain(of))
                .read()?;
            let outcome = test.job().independent(&table, column, of, &options)?;
            print(outcome.statistic, outcome.p_value)?;
        }
    }
    Ok(())
}

impl TestArgs {
    fn job(&self) -> TestJob {
        let mut kernel = KernelOptions {
            sigma: self.sigma,
            ..KernelOptions::default()
        };
        if let Some(choice) = &self.kernel {
            kernel.set_kernel(choice.clone());
        }
        TestJob {
            kernel,
            permutations: Permutations::new(self.permutations).seed(self.seed),
        }
    }
}

fn print(statistic: f64, p_value: f64) -> io::Result<()> {
    let mut writer = CsvWriter::new(io::stdout());
    writer.text_row(["statistic", "p_value"])?;
    writer.number(statistic)?;
    writer.number(p_value)?;
    writer.end_row()?;
    writer.finish()
}
