//! The `mercer` command. It turns arguments into jobs for `mercer::auto`, and prints what they give.

mod args;
mod fit;
mod interval;
mod jobs;
mod judge;
mod notes;
mod parse;
mod plot;
mod predict;
mod test;
mod unsupervised;

use std::io;
use std::process::ExitCode;

use clap::Parser;
use mercer::auto::AutoError;

use crate::args::{Cli, Command};
use crate::notes::{Detail, Notes};

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            notes::print_error(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    if let Some(threads) = cli.threads {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads.into())
            .build_global()?;
    }
    let notes = Notes::new(if cli.verbose {
        Detail::EveryColumn
    } else {
        Detail::Summary
    });
    match cli.command {
        Command::Fit(args) => fit::run(&args, &notes),
        Command::Predict(args) => predict::predict(&args, &notes),
        Command::Score(args) => judge::score(&args, &notes),
        Command::Validate(args) => judge::validate(&args, &notes),
        Command::Explain(args) => judge::explain(&args, &notes),
        Command::Interval(args) => interval::run(&args, &notes),
        Command::Test(command) => test::run(&command, &notes),
        Command::Embed(args) => unsupervised::embed(&args, &notes),
        Command::Cluster(args) => unsupervised::cluster(&args, &notes),
    }
}

/// Whether the reader of the output has all that it wants, as `head` soon does.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(AutoError::Write(cause)) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
