//! A job's settings and data, and its stopwatch.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use mercer::kernels::Budget;
use mercer::ndarray::{Array, Dimension};
use serde::Deserialize;

/// A job's settings, as `compare.py` wrote them.
#[derive(Deserialize)]
pub struct Case {
    #[serde(skip)]
    pub folder: PathBuf,
    repeats: usize,
    pub gamma: f64,
    pub lambdas: Vec<f64>,
    pub replicates: usize,
    pub features: usize,
    pub batches: u64,
    pub kernel: String,
    #[serde(rename = "neighbours")]
    pub neighbors: usize,
    pub c: f64,
    pub epochs: usize,
    pub components: usize,
    memory: Option<u64>,
    pub basis: String,
    pub precision: String,
    pub solver: String,
}

impl Case {
    /// Reads the settings in a job's folder.
    pub fn read(folder: PathBuf) -> Result<Self> {
        let settings = serde_json::from_slice(&std::fs::read(folder.join("case.json"))?)?;
        Ok(Self { folder, ..settings })
    }

    /// The job's memory budget.
    pub fn budget(&self) -> Budget {
        self.memory.map_or_else(Budget::default, Budget::bytes)
    }

    /// Reads one of the job's arrays.
    pub fn load<D: Dimension>(&self, name: &str) -> Result<Array<f64, D>> {
        Ok(ndarray_npy::read_npy(
            self.folder.join(format!("{name}.npy")),
        )?)
    }

    /// Prints the seconds that each repeat of `work` takes, and returns its last result.
    pub fn time<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        let timed = || {
            let start = Instant::now();
            let result = work();
            println!("{}", start.elapsed().as_secs_f64());
            result
        };
        for _ in 1..self.repeats {
            timed()?;
        }
        timed()
    }

    /// Times a second stage of a job, which has a row of its own in the table.
    pub fn time_next<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        println!("next");
        self.time(work)
    }
}
