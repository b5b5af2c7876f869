//! The importance of each of a table's columns to a model.

use std::io::{self, Write};

use mercer_compose::{Metric, PermutationImportance};
use mercer_kernels::points;
use mercer_table::Table;
use ndarray::Array2;

use super::known::Known;
use super::report::{MetricValue, write_values};
use super::scoring::Scoring;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::model::fitted::Model;

/// Each column costs a prediction of every row, so no more than these are used.
const MOST_ROWS: usize = 10_000;

/// How much worse a model does when each of its columns is shuffled.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Importances {
    /// The metric in whose units they are.
    pub metric: Metric,
    /// Each column's name and importance, the greatest first.
    pub columns: Vec<MetricValue>,
}

impl Importances {
    /// Writes the CSV that `mercer explain` prints.
    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        write_values(["column", "importance"], &self.columns, out)
    }
}

impl Scoring {
    /// The [`PermutationImportance`] of each of the model's columns, on up to 10,000 rows of a table. All that is
    /// encoded from one column moves together.
    ///
    /// The default `metric` is the RMSE, the pinball loss of a quantile, the log loss of a classifier with
    /// probabilities, and the AUC of any other.
    pub fn importances(
        &self,
        model: &Model,
        table: &Table,
        metric: Option<Metric>,
    ) -> Result<Importances, AutoError> {
        if model.targets.len() > 1 {
            return Err(AutoError::unsuited(
                "importances are for a model with one target, and this has several; `column` gives the effect on each",
            ));
        }
        table.report(&self.observer);
        let mut known = Known::read(model, table, self, &self.observer)?;
        let rows = &known.examples.rows;
        if rows.len() > MOST_ROWS {
            let mut sample = points::sample(rows.len(), MOST_ROWS, self.seed);
            sample.sort_unstable();
            known = Known::read(
                model,
                &rows.filter(|row| sample.binary_search(&row).is_ok()),
                self,
                &Default::default(),
            )?;
            self.observer
                .emit(AutoEvent::SampledForImportances(MOST_ROWS));
        }

        let rows = &known.examples.rows;
        let records = model.encoding.encode(rows)?;
        let evaluate = |records: &Array2<f64>| {
            self.observer.report("shuffling", 0, None)?;
            let predictions = model
                .predictor()
                .predict_encoded(records.clone())
                .map_err(|error| error.located(|row| rows.place(row)))?;
            Ok::<_, AutoError>(known.evaluations(&predictions)?.remove(0))
        };
        let metric = match metric.or(model.own_metric()) {
            Some(metric) => metric,
            None if model.classes().is_none() => Metric::Rmse,
            None if evaluate(&records)?.value(Metric::LogLoss).is_ok() => Metric::LogLoss,
            None => Metric::Auc,
        };
        let importance = PermutationImportance::by(metric)
            .together(model.encoding.feature_columns())
            .resampling(self.resampling(&known)?)
            .seed(self.seed);

        let estimates = importance.with(&records, evaluate)?;
        let named = model.encoding.feature_names().zip(estimates);
        let mut columns: Vec<_> = named
            .map(|(name, estimate)| MetricValue::estimated(name.into(), estimate))
            .collect();
        columns.sort_by(|a, b| b.value.total_cmp(&a.value));
        Ok(Importances { metric, columns })
    }
}
