//! Runs one job of the benchmark on the data in a folder; `compare.py` starts it and reads its answer.

mod bootstrap;
mod case;
mod classifiers;
mod default_fit;
mod distributed;
mod files;
mod judging;
mod kernels;
mod limits;
mod process;
mod ridge;
mod sweep;
mod toolkit;
mod unsupervised;

use anyhow::{Context, Result, bail};

use crate::case::Case;

const USAGE: &str = "usage: mercer-benches JOB FOLDER";

fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let job = args.next().context(USAGE)?;
    let folder = args.next().context(USAGE)?;
    let case = Case::read(folder.into())?;

    let answer = match job.split_once('.') {
        Some(("bootstrap", job)) => bootstrap::run(job, &case)?,
        Some(("classifiers", job)) => classifiers::run(job, &case)?,
        Some(("unsupervised", job)) => unsupervised::run(job, &case)?,
        Some(("kernels", job)) => kernels::run(job, &case)?,
        Some(("ridge", job)) => ridge::run(job, &case)?,
        Some(("process", job)) => process::run(job, &case)?,
        Some(("distributed", job)) => distributed::run(job, &case)?,
        Some(("default", job)) => default_fit::run(job, &case)?,
        Some(("files", job)) => files::run(job, &case)?,
        Some(("judging", job)) => judging::run(job, &case)?,
        Some(("toolkit", job)) => toolkit::run(job, &case)?,
        Some(("sweep", job)) => sweep::run(job, &case)?,
        Some(("limits", _)) => limits::run()?,
        _ => bail!("there is no job {job:?}"),
    };

    ndarray_npy::write_npy(case.folder.join("answer.npy"), &answer)?;
    // The peak memory is read from this.
    println!("{}", std::fs::read_to_string("/proc/self/status")?);
    Ok(())
}
