//! The metrics of a model on a table.

use std::io::{self, Write};

use mercer_compose::{Estimate, Evaluation, Metric};
use mercer_table::CsvWriter;

/// One measure of a model, or of the difference between two.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MetricValue {
    /// The [name](Metric::name) of the metric, with `:` and the target's name after it if there are several.
    pub name: String,
    /// The value of the measure.
    pub value: f64,
    /// The lower and the upper end of its confidence interval, if one was asked for.
    pub interval: Option<(f64, f64)>,
}

impl MetricValue {
    pub(super) fn estimated(name: String, estimate: Estimate) -> Self {
        Self {
            name,
            value: estimate.value,
            interval: Some((estimate.lower, estimate.upper)),
        }
    }
}

/// The metrics of a model on some rows, with the predictions behind them.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// Every metric that is defined on the rows.
    pub metrics: Vec<MetricValue>,
    /// The names of the targets.
    pub targets: Vec<String>,
    /// The labels of a classifier in sorted order, or none for a regression.
    pub classes: Vec<String>,
    /// The predictions of each target, beside what was observed.
    pub evaluations: Vec<Evaluation>,
}

impl Report {
    /// The metric of this name, such as `auc`, if it is defined.
    pub fn metric(&self, name: &str) -> Option<&MetricValue> {
        self.metrics.iter().find(|metric| metric.name == name)
    }

    /// Writes the CSV that `mercer score` and `mercer validate` print.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        write_values(["metric", "value"], &self.metrics, out)
    }

    pub(super) fn name_of(&self, metric: Metric, target: usize) -> String {
        match &self.targets[..] {
            [_] => metric.name().into(),
            several => format!("{metric}:{}", several[target]),
        }
    }
}

/// Writes a row for each value, under these `headings` and those of the interval's ends.
pub(super) fn write_values(
    headings: [&str; 2],
    values: &[MetricValue],
    out: impl Write,
) -> io::Result<()> {
    let mut header = headings.to_vec();
    if values.iter().any(|value| value.interval.is_some()) {
        header.extend(["lower", "upper"]);
    }
    let mut writer = CsvWriter::new(out);
    writer.text_row(header)?;
    for value in values {
        writer.text(&value.name)?;
        writer.number(value.value)?;
        if let Some((lower, upper)) = value.interval {
            writer.number(lower)?;
            writer.number(upper)?;
        }
        writer.end_row()?;
    }
    writer.finish()
}
