//! The command line, as clap parses it. The doc comments are the text of `--help`.

mod judge;
mod test;

pub use judge::{ExplainArgs, ResamplingArgs, RowArgs, ScoreArgs, ValidateArgs};
use std::path::PathBuf;
pub use test::{TestArgs, TestCommand};

use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use mercer::auto::{BasisChoice, ColumnStatistic, KernelChoice};
use mercer::compose::ThresholdRule;
use mercer::core::ClassWeights;
use mercer::table::DecimalMark;

use crate::parse;

const EXAMPLES: &str = "\
Examples:
  mercer fit train.csv --target price --out price.mercer
  mercer fit visits.csv --target dose --groups patient --out dose.mercer
  mercer fit large.csv --target price --basis nystroem:2000 --memory 2GB --out price.mercer
  mercer fit train.csv --target species --model svm --out species.mercer
  mercer fit train.csv --target price --learn-metric --out price.mercer
  mercer fit sales.csv --target sales --model gp --kernel 'linear + periodic(12)[month] * rbf' --out sales.mercer
  mercer fit trips.csv --target minutes --quantile 0.9 --out slow.mercer
  mercer fit sensors.csv --model one-class --nu 0.01 --out normal.mercer
  mercer fit reviews.svm --kernel cosine --model logistic --out reviews.mercer
  mercer fit shard1.csv --target price --hosts hosts.txt --process 1 --out price.mercer
  mercer predict price.mercer new.csv --level 0.9 --plot band.svg
  mercer predict price.mercer new.parquet --id order
  mercer score price.mercer test.csv --level 0.95 --plot errors.svg
  mercer score price.mercer test.csv --against linear.mercer
  mercer validate train.csv --target price --folds 5 --predictions held-out.csv
  mercer explain price.mercer test.csv --plot importances.svg
  mercer explain price.mercer test.csv --column area
  mercer interval trial.csv --column dose,response --statistic correlation
  mercer interval trial.csv --column response --arms treatment --statistic difference
  mercer test same january.csv june.csv --ignore id --plot witness.svg
  mercer test independent trial.csv --column dose,age --of response
  mercer embed cells.csv --components 3 --ignore id --plot cells.svg
  mercer cluster cells.csv --clusters 4 --ignore id";

const KERNEL_HELP: &str = "\
A kernel's name, or an expression such as 'linear + periodic(12)[month] * rbf'

These names take --sigma S or --degree K:
- rbf:        exp(-|x-x'|² / 2S²)
- laplacian:  exp(-|x-x'|₁ / S)
- matern12, matern32, matern52: Matérn with length scale S
- polynomial: (1 + x·x')^K
- sigmoid:    tanh(x·x')
- linear:     x·x'

An expression joins those, and periodic(P), rational_quadratic, wendland, chi_squared, cosine and \
constant, with + and *. Square brackets choose columns. Numbers that are written, as in 2 * rbf(0.5), are \
fixed, and the rest are learned. A period is in its column's own units, or in days.

[default: rbf, or linear + matern32 for gp]";

fn examples(command: &str) -> String {
    let is_own = |line: &&str| {
        line.split_whitespace()
            .nth(1)
            .is_none_or(|word| word == command)
    };
    EXAMPLES
        .lines()
        .filter(is_own)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Kernel models on tables. Results go to standard output, notes to standard error.
#[derive(Debug, Parser)]
#[command(name = "mercer", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N", display_order = 100, value_parser = value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Give a note for every column, and not a summary of many
    #[arg(long, global = true, display_order = 100)]
    pub verbose: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Fit a model and save it; whatever hyperparameter is left out is tuned
    #[command(after_help = examples("fit"))]
    Fit(Box<FitArgs>),
    /// Print a prediction for each row
    #[command(after_help = examples("predict"))]
    Predict(PredictArgs),
    /// Print the metrics on rows whose target is known
    #[command(after_help = examples("score"))]
    Score(ScoreArgs),
    /// Print the cross-validated metrics of a fit, with its encoding and tuning
    #[command(after_help = examples("validate"))]
    Validate(Box<ValidateArgs>),
    /// Print the importance of each column to a model, or the effect of one
    #[command(after_help = examples("explain"))]
    Explain(ExplainArgs),
    /// Print a bootstrap confidence interval for a statistic of one or two columns
    #[command(after_help = examples("interval"))]
    Interval(IntervalArgs),
    /// Test whether two tables differ, or whether columns depend on each other
    #[command(subcommand, after_help = examples("test"))]
    Test(TestCommand),
    /// Print each row's kernel principal components
    #[command(after_help = examples("embed"))]
    Embed(EmbedArgs),
    /// Print each row's cluster
    #[command(after_help = examples("cluster"))]
    Cluster(ClusterArgs),
}

#[derive(Debug, Clone, Args)]
#[command(allow_negative_numbers = true)]
pub struct FitArgs {
    /// Where to save the model
    #[arg(long, value_name = "MODEL")]
    pub out: PathBuf,
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
    #[command(flatten)]
    pub hosts: HostArgs,
}

#[derive(Debug, Clone, Args)]
pub struct JobArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// The column to predict; ridge regression and gp take several, and one-class and a .svm file none
    #[arg(long, value_name = "COL[,COL..]", value_delimiter = ',')]
    pub target: Vec<String>,
    /// The estimator [default: auto, or ridge if a kernel, a basis or a setting of ridge is given]
    #[arg(long, value_enum)]
    pub model: Option<ModelName>,
    /// The time that auto spends, from 0.01 to 100 times the usual; more is more accurate [default: 1]
    #[arg(long, value_name = "E")]
    pub effort: Option<f64>,
    /// Whether the target is a class or a quantity [default: by the model, or else by the target]
    #[arg(long, value_enum)]
    pub task: Option<TaskName>,
    /// A column of weights; a weight of k counts as k copies of the row
    #[arg(long, value_name = "COL")]
    pub weights: Option<String>,
    /// A factor on each class's rows: balanced, or a list such as yes=5,no=1
    #[arg(long, value_name = "balanced|A=W,..", value_parser = parse::class_weights, allow_hyphen_values = true)]
    pub class_weights: Option<ClassWeights<String>>,
    /// The penalty of ridge or logistic, or the noise of gp as a share of its kernel's variance
    #[arg(long, value_name = "L")]
    pub lambda: Option<f64>,
    /// Tune a penalty for each of ridge's targets
    #[arg(long)]
    pub lambda_per_target: bool,
    /// The quantile of the target that quantile fits [default: 0.5]
    #[arg(long, value_name = "P")]
    pub quantile: Option<f64>,
    /// The most share of the training rows that one-class calls outliers [default: 0.05]
    #[arg(long, value_name = "SHARE")]
    pub nu: Option<f64>,
    /// The cost of errors for svm, svr or quantile
    #[arg(long, value_name = "C")]
    pub c: Option<f64>,
    /// The error that is free for svr [default: a tenth of the target's standard deviation]
    #[arg(long, value_name = "E")]
    pub epsilon: Option<f64>,
    /// The neighbours of knn
    #[arg(long, value_name = "K")]
    pub neighbors: Option<usize>,
    /// The most passes of perceptron [default: 10]
    #[arg(long, value_name = "N")]
    pub epochs: Option<usize>,
    /// Fit no intercept
    #[arg(long)]
    pub no_intercept: bool,
    /// Rows that share a value of this column belong together, and new rows will come from new groups
    #[arg(long, value_name = "COL")]
    pub groups: Option<String>,
    /// The rows are a series in the order of this column, and new rows will come later
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// Also fit B resamples, so that predict can give every --band
    #[arg(long, value_name = "B")]
    pub bootstrap: Option<usize>,
    /// The mean length of the blocks that --bootstrap draws under --time [default: from the errors]
    #[arg(long, value_name = "L")]
    pub block: Option<usize>,
    /// Give the model intervals even if nothing is tuned, and confidence bands without --bootstrap
    #[arg(long)]
    pub intervals: bool,
    /// Learn which columns and directions matter, and choose between rbf and matern12
    #[arg(long)]
    pub learn_metric: bool,
    /// Turn a classifier's scores into probabilities, on held-out rows
    #[arg(long)]
    pub calibrate: bool,
    /// Predict the positive one of two classes from this probability on, or from the best for error, balanced or f1
    #[arg(long, value_name = "P|RULE")]
    pub threshold: Option<ThresholdRule>,
    /// The class that --threshold is for [default: the later in sorted order]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    pub positive: Option<String>,
    #[command(flatten)]
    pub kernel: KernelArgs,
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Reading the table")]
pub struct ReadingArgs {
    /// The character between cells, or tab [default: whichever of , ; tab | makes a table]
    #[arg(long, value_name = "C", value_parser = parse::delimiter)]
    pub delimiter: Option<u8>,
    /// The decimal mark, . or , [default: what the numbers show]
    #[arg(long, value_name = "C", value_parser = parse::decimal_mark)]
    pub decimal: Option<DecimalMark>,
    /// The line of the header, from 1; what is above it is not read
    #[arg(long, value_name = "N")]
    pub header_row: Option<usize>,
    /// More texts that mean a blank cell, such as -999
    #[arg(
        long,
        value_name = "A,B,..",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    pub na: Vec<String>,
    /// The encoding of the text, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "LABEL")]
    pub encoding: Option<String>,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Several machines")]
pub struct HostArgs {
    /// A file with one address:port for each process
    #[arg(long = "hosts", value_name = "FILE", requires = "process")]
    pub file: Option<PathBuf>,
    /// This process's line in it, from 0; process 0 saves the model
    #[arg(long, value_name = "I", requires = "file")]
    pub process: Option<usize>,
    /// The seconds that another process may take to start, or be cut off [default: 60]
    #[arg(long, value_name = "S", requires = "file")]
    pub patience: Option<u64>,
    /// Keep finished shards and replicates here, so that a rerun does only what is missing
    #[arg(long, value_name = "FOLDER")]
    pub keep: Option<PathBuf>,
}

#[derive(Debug, Clone, Args)]
pub struct InputArgs {
    /// A CSV, .csv.gz or Parquet file with a header, or - for standard input. fit also takes a .svm file
    pub data: PathBuf,
    /// The columns to use [default: all the others]
    #[arg(long, value_name = "A,B,..", value_delimiter = ',')]
    pub features: Vec<String>,
    /// Columns to read as categories, whatever they look like
    #[arg(long, value_name = "A,B,..", value_delimiter = ',')]
    pub categorical: Vec<String>,
    /// Leave numeric columns in their own units
    #[arg(long)]
    pub no_scale: bool,
    /// Columns to leave out
    #[arg(
        long,
        value_name = "A,B,..",
        value_delimiter = ',',
        conflicts_with = "features"
    )]
    pub ignore: Vec<String>,
}

#[derive(Debug, Clone, Args)]
pub struct KernelArgs {
    /// A kernel's name, or an expression such as 'linear + periodic(12)[month] * rbf' [default: rbf, or linear + matern32 for gp]
    #[arg(long, value_name = "KERNEL", long_help = KERNEL_HELP)]
    pub kernel: Option<KernelChoice>,
    /// The bandwidth of rbf, laplacian or matern, in standard deviations unless --no-scale
    #[arg(long, value_name = "S")]
    pub sigma: Option<f64>,
    /// The degree of polynomial
    #[arg(long, value_name = "K")]
    pub degree: Option<u32>,
    /// How the kernel is represented: auto, exact, fourier:D, nystroem:M or knn:K
    #[arg(long, default_value = "auto")]
    pub basis: BasisChoice,
    /// Fixes every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The memory for the fit's matrices, such as 2GB [default: 3/4 of what is free]
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<ByteSize>,
}

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct EmbedArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// The number of components
    #[arg(long, value_name = "K", default_value_t = 2)]
    pub components: usize,
    /// Draw the first two components to an .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub kernel: KernelArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct ClusterArgs {
    #[command(flatten)]
    pub input: InputArgs,
    /// The number of clusters [default for spectral: by the eigengap, up to 12]
    #[arg(long, value_name = "K", required_if_eq("method", "kmeans"))]
    pub clusters: Option<usize>,
    /// The method
    #[arg(long, value_enum, default_value_t = ClusterMethodName::Spectral)]
    pub method: ClusterMethodName,
    /// The neighbours that spectral joins each row to
    #[arg(long, value_name = "K")]
    pub neighbors: Option<usize>,
    /// Draw the clusters to an .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub kernel: KernelArgs,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ClusterMethodName {
    Spectral,
    Kmeans,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ModelName {
    /// A blend of models that learn their own kernels, for numbers or for classes with probabilities
    Auto,
    /// Kernel ridge; a classifier if the target is text
    Ridge,
    /// The averaged perceptron
    Perceptron,
    /// Logistic regression
    Logistic,
    /// A support vector classifier
    Svm,
    /// Support vector regression
    Svr,
    /// Nearest neighbours; a classifier if the target is text or a few whole numbers
    Knn,
    /// Gaussian process regression, with a length scale for each column and intervals of its own
    Gp,
    /// Quantile regression, for --quantile
    Quantile,
    /// A one-class SVM, which has no target and predicts inlier or outlier
    OneClass,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum TaskName {
    Classify,
    Regress,
}

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct PredictArgs {
    /// A model from mercer fit
    pub model: PathBuf,
    /// A CSV, .csv.gz, Parquet or .svm file with the model's feature columns, or - for standard input
    pub data: PathBuf,
    /// Add an interval for a new observation, or a set of labels, at this level, such as 0.9
    #[arg(long)]
    pub level: Option<f64>,
    /// What the band covers [default: prediction]
    #[arg(long, value_enum, requires = "level")]
    pub band: Option<BandName>,
    /// Make the set of labels hold the true one at the level within each class
    #[arg(long, requires = "level")]
    pub per_class: bool,
    /// Give the band of this class's probability or score, in place of a set; needs fit --bootstrap
    #[arg(
        long,
        value_name = "LABEL",
        requires = "level",
        allow_hyphen_values = true
    )]
    pub class: Option<String>,
    /// Add a classifier's score for each class; under auto and logistic, its probability
    #[arg(long)]
    pub scores: bool,
    /// Copy these columns to the front of the output
    #[arg(long, value_name = "A,B,..", value_delimiter = ',')]
    pub id: Vec<String>,
    /// Draw a regression, or the regions of a classifier of two columns, to an .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// Draw the fit against this column [default: that of fit --time]
    #[arg(long, value_name = "COL", requires = "plot")]
    pub time: Option<String>,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum BandName {
    /// A new observation, or for a classifier its label
    Prediction,
    /// The true function, at each row on its own; needs fit --intervals or --bootstrap
    Pointwise,
    /// The true function, at all the rows at once; needs the same
    Simultaneous,
    /// How the refits vary, without their bias; needs fit --bootstrap
    Percentile,
}

#[derive(Debug, Args)]
#[command(allow_negative_numbers = true)]
pub struct IntervalArgs {
    /// A CSV, .csv.gz or Parquet file with a header, or - for standard input
    pub data: PathBuf,
    /// The column, or the two columns, that the statistic takes
    #[arg(long, value_name = "A[,B]", value_delimiter = ',', required = true)]
    pub column: Vec<String>,
    /// Of A: mean, median, quantile:P, std or variance. Of A,B: correlation, slope (of B on A), or the difference or ratio of their means
    #[arg(long, default_value = "mean")]
    pub statistic: ColumnStatistic,
    /// For a difference or a ratio: a column of two labels, which says the arm of each value
    #[arg(long, value_name = "COL", group = "pairing")]
    pub arms: Option<String>,
    /// Each row of A,B is a pair [default: unless one column is longer]
    #[arg(long, group = "pairing")]
    pub paired: bool,
    /// A and B are independent samples
    #[arg(long, group = "pairing")]
    pub unpaired: bool,
    /// How the interval is made [default: studentised; for a quantile bca, or percentile with --block]
    #[arg(long, value_enum)]
    pub method: Option<MethodName>,
    /// The confidence level
    #[arg(long, default_value_t = 0.95)]
    pub level: f64,
    /// Give one end only
    #[arg(long, value_enum)]
    pub bound: Option<BoundName>,
    /// The number of resamples [default: 9999, or more if bca needs them]
    #[arg(long, value_name = "B")]
    pub replicates: Option<usize>,
    /// Resample within each value of this column
    #[arg(long, value_name = "COL", group = "scheme")]
    pub strata: Option<String>,
    /// Resample whole groups, which share a value of this column
    #[arg(long, value_name = "COL", group = "scheme")]
    pub groups: Option<String>,
    /// Resample runs of consecutive rows, for a time series; L is their mean length [default: from the data]
    #[arg(long, value_name = "L", group = "scheme")]
    pub block: Option<Option<usize>>,
    /// The same, after putting the rows in the order of this column
    #[arg(long, value_name = "COL", conflicts_with_all = ["strata", "groups"])]
    pub time: Option<String>,
    /// Fixes the resamples
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Draw the histogram of the replicates to an .svg or .png file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub reading: ReadingArgs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum MethodName {
    Bca,
    Percentile,
    Basic,
    Normal,
    #[value(alias = "studentized")]
    Studentised,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum BoundName {
    Lower,
    Upper,
}
