//! The arguments of the commands that judge a model.

use std::path::PathBuf;

use clap::Args;
use mercer::compose::Metric;

use super::{JobArgs, ReadingArgs};

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct ScoreArgs {
    /// A model from mercer fit
    pub model: PathBuf,
    /// A CSV, .csv.gz, Parquet or .svm file with the model's feature and target columns, or - for standard input
    pub data: PathBuf,
    /// Print each metric less that of this model, with a paired interval
    #[arg(long, value_name = "MODEL")]
    pub against: Option<PathBuf>,
    /// The level of the model's own intervals or sets whose coverage and width are measured [default: 0.9]
    #[arg(long, value_name = "LEVEL")]
    pub coverage: Option<f64>,
    /// Draw the errors of a regression, or the ROC and reliability curves, to an .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub resampling: ResamplingArgs,
    #[command(flatten)]
    pub rows: RowArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct ValidateArgs {
    /// The number of folds: by --groups, forward in --time, stratified for classes, and otherwise shuffled
    #[arg(long, value_name = "K", default_value_t = 5)]
    pub folds: usize,
    /// Write the prediction for each held-out row to this CSV file
    #[arg(long, value_name = "FILE")]
    pub predictions: Option<PathBuf>,
    /// Draw the held-out errors, or the ROC and reliability curves, to an .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub resampling: ResamplingArgs,
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct ExplainArgs {
    /// A model from mercer fit
    pub model: PathBuf,
    /// A CSV, .csv.gz or Parquet file, best of rows that the model was not fitted to, or - for standard input
    pub data: PathBuf,
    /// Print the mean prediction along this column, with the model's band at --level or 0.9
    #[arg(long, value_name = "A", conflicts_with_all = ["metric", "groups", "weights", "positive", "replicates"])]
    pub column: Option<String>,
    /// The metric that importances are in [default: rmse, a quantile's pinball loss, log_loss, or auc without probabilities]
    #[arg(long, value_name = "NAME")]
    pub metric: Option<Metric>,
    /// Draw the importances or the effect to an .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub resampling: ResamplingArgs,
    #[command(flatten)]
    pub rows: RowArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Debug, Args)]
pub struct ResamplingArgs {
    /// The level of the bootstrap intervals [default: none for a plain score, and otherwise 0.95]
    #[arg(long)]
    pub level: Option<f64>,
    /// The number of resamples [default: 2000]
    #[arg(long, value_name = "B")]
    pub replicates: Option<usize>,
}

#[derive(Debug, Args)]
pub struct RowArgs {
    /// Resample whole groups, which share a value of this column
    #[arg(long, value_name = "COL")]
    pub groups: Option<String>,
    /// A column of weights for the rows
    #[arg(long, value_name = "COL")]
    pub weights: Option<String>,
    /// The one of two classes that is to be found [default: the later in sorted order]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    /// Fixes the resamples and the shuffles
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}
