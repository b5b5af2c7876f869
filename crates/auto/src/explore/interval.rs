//! A bootstrap confidence interval for a statistic of a table's columns.

use mercer_bootstrap::{
    Bootstrap, BootstrapError, Distribution, InputError, Interval, Method, Replicates,
};
use mercer_core::{CoreError, ErrorExt, Observer};
use mercer_table::Table;
use ndarray::Array2;

use super::sample::{Layout, Sample};
use super::statistic::ColumnStatistic;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::fit::report;

const DEFAULT_REPLICATES: usize = 9999;

/// The most replicates that are drawn for BCa where no number is given.
const MOST_UNASKED: usize = 1_000_000;

/// The resamples of each resample that give its standard error, where no formula does.
const INNER_REPLICATES: usize = 50;

/// How the rows of a table are resampled.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Resampling {
    /// Row by row, for independent rows.
    #[default]
    Rows,
    /// Row by row within each value of this column.
    Strata(String),
    /// In whole groups, which share a value of this column.
    Groups(String),
    /// In runs of consecutive rows, for a time series.
    Blocks {
        /// The mean length of a run. By default it is chosen from the series.
        length: Option<usize>,
        /// The column that puts the rows in order. By default they are in order as they stand.
        time: Option<String>,
    },
}

/// How a difference or a ratio finds the two arms whose means it compares.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Arms {
    /// Two columns are unpaired if one is longer than the other or no row has both. Otherwise they are pairs.
    #[default]
    ByShape,
    /// Each row is a pair. Rows with a blank in either column are left out.
    Paired,
    /// The two columns are independent samples, of any lengths.
    Unpaired,
    /// The values are in one column, and this column has one of two labels for each. A is the label that
    /// sorts first.
    Labelled(String),
}

/// Which ends an interval has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ends {
    /// Both, with equal tails.
    #[default]
    Both,
    /// Only a lower end.
    Lower,
    /// Only an upper end.
    Upper,
}

/// A bootstrap interval for a statistic of one or two columns. It is what `mercer interval` does.
///
/// ```
/// use mercer_auto::{ColumnStatistic, IntervalJob};
/// use mercer_core::Observer;
/// use mercer_table::{Column, Table};
///
/// let table = Table::from_columns([("wait", Column::numbers([3.0, 5.0, 7.0, 18.0, 43.0, 85.0]))])?;
/// let job = IntervalJob { level: 0.9, ..IntervalJob::new(ColumnStatistic::Mean, ["wait"]) };
/// let interval = job.run(&table, &Observer::default())?.interval;
/// assert!(interval.lower < interval.estimate && interval.estimate < interval.upper);
/// # Ok::<(), mercer_auto::AutoError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct IntervalJob {
    /// The statistic.
    pub statistic: ColumnStatistic,
    /// The column, or the two columns, that it takes.
    pub columns: Vec<String>,
    /// Whether a difference or a ratio is of pairs or of independent samples.
    pub arms: Arms,
    /// How the interval is made. The default is the one that covers best for the statistic.
    pub method: Option<Method>,
    /// The confidence level. The default is 0.95.
    pub level: f64,
    /// Which ends the interval has.
    pub ends: Ends,
    /// The number of resamples. The default is 9,999, or up to a million if BCa needs more.
    pub replicates: Option<usize>,
    /// How the rows are resampled.
    pub resampling: Resampling,
    /// The seed of the resamples.
    pub seed: u64,
}

/// An interval, with the replicates that it was read from.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct IntervalOutcome {
    /// The interval, with its bias and standard error.
    pub interval: Interval,
    /// The method that made it.
    pub method: Method,
    /// The values of the statistic over the replicates.
    pub distribution: Distribution,
    /// The number of rows that were used.
    pub rows: usize,
    /// The number of replicates on which the statistic was undefined.
    pub failed: usize,
}

impl IntervalJob {
    /// The default interval for a statistic of these columns.
    pub fn new(statistic: ColumnStatistic, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            statistic,
            columns: columns.into_iter().map(Into::into).collect(),
            arms: Arms::ByShape,
            method: None,
            level: 0.95,
            ends: Ends::Both,
            replicates: None,
            resampling: Resampling::Rows,
            seed: 0,
        }
    }

    /// Resamples the table, and reads the interval from the replicates.
    pub fn run(&self, table: &Table, observer: &Observer) -> Result<IntervalOutcome, AutoError> {
        self.check()?;
        let sample = self.sample(table, observer)?;
        let method = self.method.unwrap_or(self.best_method());
        let outcome = self.by_method(&sample, method, observer);
        if self.method.is_some() || method != Method::Studentised {
            return outcome;
        }
        // With few distinct values, many resamples are constant, and have no standard error to divide by.
        match outcome {
            Err(error) if matches!(error.core(), Some(CoreError::Unsuited(_))) => {
                self.by_method(&sample, self.method_without_formula(), observer)
            }
            other => other,
        }
    }

    /// The method that covered best for this statistic, in the study of the manual's page on intervals.
    fn best_method(&self) -> Method {
        match self.statistic {
            ColumnStatistic::Quantile(_) => self.method_without_formula(),
            _ => Method::Studentised,
        }
    }

    fn method_without_formula(&self) -> Method {
        match self.resampling {
            Resampling::Blocks { .. } => Method::Percentile,
            _ => Method::Bca,
        }
    }

    fn by_method(
        &self,
        sample: &Sample,
        method: Method,
        observer: &Observer,
    ) -> Result<IntervalOutcome, AutoError> {
        let mut count = self.replicates.unwrap_or(DEFAULT_REPLICATES);
        loop {
            let replicates = self.draw(sample, method, count, observer)?;
            let distribution = replicates.studentised(0, 1)?;
            let interval = match self.ends {
                Ends::Both => distribution.interval(method, self.level),
                Ends::Lower => distribution.lower_bound(method, self.level),
                Ends::Upper => distribution.upper_bound(method, self.level),
            };
            if let Err(InputError::TooSkewed { needed }) = interval
                && self.replicates.is_none()
                && count < MOST_UNASKED
            {
                count = needed.min(MOST_UNASKED);
                observer.emit(AutoEvent::MoreReplicates(count));
                continue;
            }

            let mut interval = interval?;
            let range = self.statistic.range();
            for end in [&mut interval.lower, &mut interval.upper] {
                if end.is_finite() {
                    *end = end.clamp(*range.start(), *range.end());
                }
            }
            report::failures(replicates.failures(), observer);
            return Ok(IntervalOutcome {
                interval,
                method,
                distribution,
                rows: sample.rows.nrows(),
                failed: replicates.failures().len(),
            });
        }
    }

    fn check(&self) -> Result<(), AutoError> {
        self.statistic.check()?;
        CoreError::require(
            self.level > 0.0 && self.level < 1.0,
            "`level`",
            self.level,
            "strictly between 0 and 1, such as 0.95",
        )?;
        let is_quantile = matches!(self.statistic, ColumnStatistic::Quantile(_));
        match (self.method, &self.resampling) {
            (Some(Method::Studentised), resampling)
                if is_quantile && *resampling != Resampling::Rows =>
            {
                Err(AutoError::unsuited(
                    "for a quantile, `method` studentised needs independent rows; choose another",
                ))
            }
            (Some(Method::Bca), Resampling::Blocks { .. }) => Err(AutoError::unsuited(
                "`method` bca has no jackknife for `block`; choose another",
            )),
            _ => Ok(()),
        }
    }

    /// Replicates of the statistic and, if the method needs it, of its standard error.
    fn draw(
        &self,
        sample: &Sample,
        method: Method,
        count: usize,
        observer: &Observer,
    ) -> Result<Replicates, AutoError> {
        let mut bootstrap = Bootstrap::of(&sample.rows)
            .scheme(&*sample.scheme)
            .replicates(count)
            .seed(self.seed)
            .observer(observer.clone());
        if method != Method::Bca {
            bootstrap = bootstrap.without_jackknife();
        }
        let layout = sample.layout;
        let replicates = bootstrap.statistic(|rows| {
            let value = layout.statistic(rows);
            let error = match (method, self.statistic) {
                (Method::Studentised, ColumnStatistic::Quantile(_)) => {
                    error_by_bootstrap(layout, rows)
                }
                (Method::Studentised, _) => layout.standard_error(rows, value),
                _ => 0.0,
            };
            (value, error)
        });
        replicates.map_err(|error| match error {
            BootstrapError::Input(cause) => cause.into(),
            other => AutoError::Failed(other.to_string()),
        })
    }
}

fn error_by_bootstrap(layout: Layout, rows: &Array2<f64>) -> f64 {
    let inner = Bootstrap::of(rows)
        .replicates(INNER_REPLICATES)
        .tolerate_failures(0.5)
        .without_jackknife();
    let Ok(replicates) = inner.statistic(|rows| layout.statistic(rows)) else {
        return f64::NAN;
    };
    replicates
        .distribution(0)
        .map_or(f64::NAN, |distribution| distribution.standard_error())
}
