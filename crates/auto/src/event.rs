//! What a job chose and found, for those who listen.

use mercer_core::Event;
use mercer_kernels::Expression;
use mercer_random_features::SparseKernel;

use crate::kernel::KernelKind;
use crate::settings::Settings;
use crate::stack::summary::Summary;

/// Something that a job chose or found. Listen with `Observer::on`.
///
/// ```
/// use mercer_auto::{Auto, AutoEvent, ModelKind};
/// use mercer_core::Observer;
///
/// let observer = Observer::default().on(|event: &AutoEvent| {
///     if let AutoEvent::Chose { settings, error, .. } = event {
///         println!("{settings:?} gave {error:?}");
///     }
/// });
/// let auto = Auto::target("price").model(ModelKind::Ridge).observer(observer);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub enum AutoEvent {
    /// The table has been read.
    Read {
        /// The number of rows that are used.
        rows: usize,
        /// The number of columns that are used as features.
        features: usize,
    },
    /// The target of this name was taken for classes, because of what it holds.
    TakenForClasses(String),
    /// A numeric target has values far from all its others. They are fitted as they are, since a target
    /// that is truly so large belongs in the mean.
    WildTargets {
        /// The name of the target.
        target: String,
        /// Those values.
        values: Vec<f64>,
    },
    /// The weights count the cases in each cell of a frequency table, so each row was written out
    /// that often. This is the number of rows that gave.
    WrittenOut(usize),
    /// The classes have these labels.
    Classes(Vec<String>),
    /// An exact fit would take too much time or memory, so Nyström landmarks stand in for it.
    TooLargeForExact {
        /// The number of rows.
        rows: usize,
        /// The number of landmarks.
        landmarks: usize,
    },
    /// The `auto` model chose this, and expects these errors.
    Blended(Summary),
    /// The `auto` model holds its rows, and so many would outgrow the memory budget. Ridge, which
    /// streams them, is used in its place.
    TooLargeForAuto(usize),
    /// The rows are in shards that cannot meet, so this many Nyström landmarks are used.
    LandmarksForShards(usize),
    /// The kernel that was learned, or scaled to the data, with the table's names and with every number
    /// written out. Given to the same job as its kernel, it is used as it stands.
    KernelChosen(Expression),
    /// Nothing was left to tune, and these settings are used.
    Using(Settings),
    /// Tuning chose these settings.
    Chose {
        /// The settings that were chosen.
        settings: Settings,
        /// Their error on held-out rows.
        error: ValidationError,
        /// The number of rows on which it was measured.
        rows: usize,
    },
    /// A class has a single row, so nothing can be held out, and these settings are used untuned.
    Untuned(Settings),
    /// Tuning could not score a candidate.
    PassedOver {
        /// The settings of the candidate.
        settings: Settings,
        /// Why it failed.
        cause: String,
    },
    /// This λ was chosen on all the rows, after the other settings were chosen on a sample.
    LambdaOnAllRows(f64),
    /// A metric was learned.
    MetricLearned {
        /// The kernel that it was learned under.
        kernel: KernelKind,
        /// The held-out RMSE without it.
        before: f64,
        /// The held-out RMSE with it.
        after: f64,
        /// The number of rounds that it took.
        rounds: usize,
    },
    /// The name of each feature with its share of the learned metric's importance, the greatest first.
    Importances(Vec<(String, f64)>),
    /// The Nyström landmarks have this rank.
    LandmarkRank(usize),
    /// The solver took this many iterations.
    Iterations(usize),
    /// The SVM has this many support vectors.
    SupportVectors(usize),
    /// The perceptron made so many mistakes in each epoch.
    Mistakes(Vec<usize>),
    /// Some replicates of a bootstrap failed, and are left out.
    FailedReplicates {
        /// The number that failed.
        count: usize,
        /// Why the first did.
        cause: String,
    },
    /// The settings were taken from the kept work of an earlier run.
    ReusedSettings,
    /// The sums over the table of this name were taken from the kept work of an earlier run.
    ReusedSums(String),
    /// The table being scored has these labels, which training did not see. They count as errors.
    UnseenLabels(Vec<String>),
    /// The target of this name does not vary, so it has no R².
    ConstantTarget(String),
    /// The rows being scored are all of one class, so they have no AUC or average precision.
    OneClassScored,
    /// The classifier predicts this label from this probability on.
    Threshold {
        /// The label of the positive class.
        label: String,
        /// The least probability at which it is predicted.
        probability: f64,
    },
    /// Importances are measured on this many rows, drawn from a larger table.
    SampledForImportances(usize),
    /// With no target to tune by, σ is this median distance between rows.
    MedianBandwidth(f64),
    /// A one-class model has this σ, which is half the median distance between rows.
    HalfMedianBandwidth(f64),
    /// Each target of a ridge has its own λ, in their order.
    LambdaPerTarget(Vec<f64>),
    /// Sparse rows are mapped to features, on which the model is linear.
    SparseRows {
        /// The kernel that the features approximate.
        kernel: SparseKernel,
        /// The number of features.
        features: usize,
    },
    /// With no target to tune by, the polynomial has this degree.
    DefaultDegree(u32),
    /// There are too many rows to join all pairs, so the graph joins each to this many neighbours.
    DefaultNeighbors(usize),
    /// The eigengap chose the number of clusters.
    Eigengap {
        /// The least eigenvalues of the graph's Laplacian.
        eigenvalues: Vec<f64>,
        /// The number of clusters.
        clusters: usize,
    },
    /// A few rows were still changing clusters at the last iteration of k-means.
    StillMoving,
    /// The statistic is too skewed for BCa on the replicates so far, so this many are drawn.
    MoreReplicates(usize),
    /// The model has no prediction intervals or sets of labels, for this reason.
    NotCalibrated(String),
    /// The model has no confidence bands that allow for its bias, for this reason.
    NoConfidenceBands(String),
    /// Rows are resampled in blocks of this mean length, which was chosen from the series.
    BlockLength(usize),
    /// Two columns that are as long as each other were taken for pairs.
    TakenForPairs,
    /// Two arms are compared as independent samples.
    UnpairedArms {
        /// The names of A and B, which are those of columns or are labels.
        names: [String; 2],
        /// The number of values in each.
        sizes: [usize; 2],
    },
}

impl Event for AutoEvent {}

/// The error of some settings on held-out rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ValidationError {
    /// The root mean squared error. That of several targets is in their standard deviations.
    Rmse(f64),
    /// The mean pinball loss of a quantile.
    Pinball(f64),
    /// The share of wrong labels.
    ErrorRate(f64),
    /// The Brier score of a ridge classifier: the mean squared error of its scores, on a scale where
    /// a row's own class is 1 and any other is 0. Even odds on two classes score 0.25.
    Brier(f64),
}
