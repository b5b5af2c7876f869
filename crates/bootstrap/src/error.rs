/// A request that cannot be met, whatever the estimator. Rows and columns count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The number of replicates is out of range.
    #[error("{0} replicates were asked for; choose between 1 and 10,000,000")]
    Replicates(usize),
    /// The level is not a probability.
    #[error("the level is {0:?}; it must lie strictly between 0 and 1, such as 0.9")]
    Level(f64),
    /// The ends of the interval would lie beyond the most extreme replicates.
    #[error(
        "a level of {level} needs at least {needed} replicates and there are {found}; draw more or lower the level"
    )]
    TooFewReplicates {
        /// The level asked for.
        level: f64,
        /// The fewest replicates that support it.
        needed: usize,
        /// The replicates at hand.
        found: usize,
    },
    /// There is nothing to fit.
    #[error("there are no rows with a positive weight")]
    NoRows,
    /// The parts of the dataset differ in length.
    #[error("there are {rows} rows of records but {found} {part}")]
    Length {
        /// The rows of the records.
        rows: usize,
        /// The part that disagrees.
        part: &'static str,
        /// Its length.
        found: usize,
    },
    /// A weight is negative or not finite.
    #[error("the weight of row {row} is {value}; weights must be finite and not negative")]
    Weight {
        /// The row.
        row: usize,
        /// Its weight.
        value: f32,
    },
    /// A record holds NaN or infinity.
    #[error(
        "row {row}, column {column} of the records is not finite; fill it in or leave the row out"
    )]
    NotFinite {
        /// The row.
        row: usize,
        /// The column.
        column: usize,
    },
    /// New records have another number of columns than the training data.
    #[error("the data has {found} columns where {expected} are expected")]
    Width {
        /// The columns of the training data.
        expected: usize,
        /// The columns given.
        found: usize,
    },
    /// A statistic is NaN or infinite.
    #[error("the statistic is not finite in {count} of {total} fits")]
    UndefinedStatistic {
        /// The fits where it is not finite.
        count: usize,
        /// All the fits.
        total: usize,
    },
    /// A prediction is NaN or infinite.
    #[error("a prediction for row {row} is not finite; scale the data down, or check the model")]
    UndefinedPrediction {
        /// The row.
        row: usize,
    },
    /// A loaded model contradicts itself.
    #[error("the model is damaged: {0}; fit it again")]
    Damaged(String),
}

/// Why a bootstrap could not be fitted. `E` is the error of the estimator inside.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BootstrapError<E> {
    /// The settings or the dataset are at fault.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The estimator failed on the original data.
    #[error(transparent)]
    Fit(E),
    /// The estimator failed on a resample. Leaving it out would bias the intervals.
    #[error("replicate {index} failed: {cause}")]
    Replicate {
        /// The first replicate that failed; [`draw_rows`](crate::draw_rows) gives its rows.
        index: usize,
        /// The estimator's error.
        cause: E,
    },
    /// The observer asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// An error from linfa.
    #[error(transparent)]
    Linfa(#[from] linfa::Error),
}
