//! What goes to standard error: the library's events in words, progress, and errors.

mod fit;
mod table;

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::ControlFlow;

use clap::CommandFactory;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mercer::auto::AutoEvent;
use mercer::core::{Observer, Progress};
use mercer::table::TableEvent;

use crate::args::Cli;
pub use table::Detail;

/// Prints notes, above a progress bar that shows only on a terminal.
#[derive(Clone)]
pub struct Notes {
    detail: Detail,
    bar: ProgressBar,
}

impl Notes {
    pub fn new(detail: Detail) -> Self {
        Self {
            detail,
            bar: ProgressBar::no_length().with_finish(ProgressFinish::AndClear),
        }
    }

    /// Prints a line. The bar goes until there is more progress, so that no result is drawn over.
    pub fn print(&self, note: impl Display) {
        self.end_progress();
        print_line(note);
    }

    /// Takes the bar away, as it must be before a result is printed.
    pub fn end_progress(&self) {
        self.bar.finish_and_clear();
    }

    /// An observer that prints events and shows progress.
    pub fn observer(&self) -> Observer {
        let notes = self.clone();
        self.listening(Observer::new(move |progress| {
            notes.show(progress);
            ControlFlow::Continue(())
        }))
    }

    /// An observer for work that prints results as it goes, among which a bar would be in the way.
    pub fn observer_without_progress(&self) -> Observer {
        self.listening(Observer::default())
    }

    fn listening(&self, observer: Observer) -> Observer {
        let on_fit = self.clone();
        let on_table = self.clone();
        observer
            .on(move |event: &AutoEvent| on_fit.print(fit::describe(event)))
            .on(move |event: &TableEvent| {
                for line in table::describe(event, on_table.detail) {
                    on_table.print(line);
                }
            })
    }

    fn show(&self, progress: Progress) {
        if self.bar.is_finished() || self.bar.message() != progress.stage {
            let template = match progress.total {
                Some(_) => "{msg} {bar:40} {percent}%, {elapsed}",
                None => "{msg}: {pos} so far, {elapsed}",
            };
            self.bar
                .set_style(ProgressStyle::with_template(template).expect("a valid template"));
            self.bar.reset();
            self.bar.set_message(progress.stage);
        }
        self.bar.update(|state| {
            state.set_len(progress.total.unwrap_or(usize::MAX) as u64);
            state.set_pos(progress.done as u64);
        });
    }
}

/// Prints an error. The library names an option in backticks, which here becomes `--option`.
pub fn print_error(error: &impl Display) {
    let mut message = error.to_string();
    let cli = Cli::command();
    for command in cli
        .get_subcommands()
        .flat_map(|command| command.get_subcommands().chain([command]))
    {
        for option in command
            .get_arguments()
            .filter_map(|argument| argument.get_long())
        {
            message = message.replace(&format!("`{option}`"), &format!("--{option}"));
        }
    }
    print_line(format!("error: {message}"));
}

/// Like `eprintln!`, but a closed standard error does not end the work.
fn print_line(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}
