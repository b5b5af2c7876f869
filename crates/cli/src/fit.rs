//! `mercer fit`, on a cluster that is one process unless `--hosts` is given.

use std::time::Duration;

use anyhow::ensure;
use anyhow::{Result, anyhow};
use bytesize::ByteSize;
use mercer::auto::{Auto, Model};
use mercer::distributed::Hosts;
use mercer::table::SparseTable;

use crate::args::{FitArgs, HostArgs};
use crate::notes::{self, Notes};

pub fn run(args: &FitArgs, notes: &Notes) -> Result<()> {
    let auto = Auto::from(args.job.job())
        .memory(args.job.kernel.budget())
        .observer(notes.observer());
    hosts(&args.hosts)?.run(|cluster| {
        auto.job().check()?;
        if cluster.process() == 0 {
            Model::check_destination(&args.out)?;
        }
        let data = &args.job.input.data;
        let model = if SparseTable::is_named_as_one(data) {
            ensure!(
                args.hosts.file.is_none() && args.hosts.keep.is_none(),
                "--hosts and --keep do not apply to sparse rows"
            );
            Some(auto.fit(&SparseTable::read(data)?)?)
        } else {
            auto.fit_on(cluster, args.reading.open(data)?)?
        };
        if let Some(model) = model {
            model.save(&args.out)?;
            notes.print(format!("saved {}", args.out.display()));
        }
        if cluster.processes() > 1 {
            notes.print(format!(
                "sent {}",
                ByteSize(cluster.bytes_sent()).display().si()
            ));
        }
        Ok(())
    })
}

fn hosts(args: &HostArgs) -> Result<Hosts> {
    let mut hosts = Hosts::alone();
    if let (Some(path), Some(process)) = (&args.file, args.process) {
        let text = std::fs::read_to_string(path)
            .map_err(|cause| anyhow!("cannot read {}: {cause}", path.display()))?;
        hosts = Hosts::new(addresses(&text), process);
    }
    if let Some(seconds) = args.patience {
        hosts = hosts.patience(Duration::from_secs(seconds));
    }
    if let Some(folder) = &args.keep {
        hosts = hosts.keep_in(folder);
    }
    // Exit at once, since the work in hand may take hours. Files are renamed into place, so none is partial.
    Ok(hosts.on_fault(|fault| {
        notes::print_error(&fault);
        std::process::exit(1)
    }))
}

/// The lines of a hosts file, without comments and blank lines.
fn addresses(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}')
        .lines()
        .filter_map(|line| line.split('#').next())
        .map(str::trim)
        .filter(|address| !address.is_empty())
}
