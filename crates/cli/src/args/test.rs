//! The arguments of `mercer test`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use mercer::auto::KernelChoice;

use super::ReadingArgs;

#[derive(Debug, Subcommand)]
pub enum TestCommand {
    /// Test whether the rows of two tables come from one distribution, by the maximum mean discrepancy
    Same {
        /// A CSV, .csv.gz or Parquet file with a header
        first: PathBuf,
        /// Another, with the same columns
        second: PathBuf,
        /// The columns to compare [default: all]
        #[arg(
            long,
            visible_alias = "features",
            value_name = "A,B,..",
            value_delimiter = ','
        )]
        column: Vec<String>,
        /// Columns to leave out
        #[arg(
            long,
            value_name = "A,B,..",
            value_delimiter = ',',
            conflicts_with = "column"
        )]
        ignore: Vec<String>,
        /// Draw where the tables differ to an .svg or .png file
        #[arg(long, value_name = "FILE")]
        plot: Option<PathBuf>,
        #[command(flatten)]
        test: TestArgs,
    },
    /// Test whether some columns are independent of others, by the Hilbert-Schmidt criterion
    Independent {
        /// A CSV, .csv.gz or Parquet file with a header, or - for standard input
        data: PathBuf,
        /// The columns on one side, which are taken together
        #[arg(long, value_name = "A,B,..", value_delimiter = ',', required = true)]
        column: Vec<String>,
        /// The columns on the other side
        #[arg(long, value_name = "C,..", value_delimiter = ',', required = true)]
        of: Vec<String>,
        #[command(flatten)]
        test: TestArgs,
    },
}

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct TestArgs {
    /// One kernel, as for fit [default: rbf at several bandwidths at once]
    #[arg(long, value_name = "KERNEL")]
    pub kernel: Option<KernelChoice>,
    /// Its bandwidth, in standard deviations
    #[arg(long, value_name = "S")]
    pub sigma: Option<f64>,
    /// The number of permutations; the least p-value is 1 / (B + 1)
    #[arg(long, value_name = "B", default_value_t = 999)]
    pub permutations: usize,
    /// Fixes the permutations
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    #[command(flatten)]
    pub reading: ReadingArgs,
}
