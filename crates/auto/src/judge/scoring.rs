//! Scoring a model on a table, alone or against another.

use mercer_compose::{Metric, Resampling};
use mercer_conformal::ConformalError;
use mercer_core::Observer;
use mercer_table::Table;

use super::known::Known;
use super::report::{MetricValue, Report};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::model::error_bars::BandKind;
use crate::model::fitted::Model;
use crate::model::predictions::Predictions;

/// The level of the intervals that a comparison, a validation or an importance has by default.
const DEFAULT_LEVEL: f64 = 0.95;

/// How a model is judged on a table. It has the options of `mercer score`, `validate` and `explain`.
///
/// ```no_run
/// use mercer_auto::{Model, Scoring};
/// use mercer_table::Table;
///
/// let scoring = Scoring { level: Some(0.95), ..Scoring::default() };
/// let report = scoring.score(&Model::load("price.mercer")?, &Table::read("test.csv")?)?;
/// report.write_csv(std::io::stdout())?;
/// # Ok::<(), mercer_auto::AutoError>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Scoring {
    /// The level of the bootstrap intervals. Without one, a score has none and anything else has 0.95.
    pub level: Option<f64>,
    /// The number of resamples. The default is 2,000.
    pub replicates: Option<usize>,
    /// The column whose equal values are resampled together.
    pub groups: Option<String>,
    /// The column of the rows' weights.
    pub weights: Option<String>,
    /// The one of two labels that is to be found. The default is that of the model's threshold, or else the later.
    pub positive: Option<String>,
    /// The level of the model's own error bars whose coverage and width are measured. The default is 0.9, if the
    /// model has any.
    pub coverage: Option<f64>,
    /// The seed of the resamples and the shuffles.
    pub seed: u64,
    /// It hears of rows that are left out, and of metrics that are undefined.
    pub observer: Observer,
}

impl Model {
    /// The metrics on a table that has the targets. Rows with a blank target are left out, and every other
    /// row counts once. [`Scoring`] adds intervals, weights and comparisons.
    pub fn score(&self, table: &Table) -> Result<Vec<MetricValue>, AutoError> {
        Ok(Scoring::default().score(self, table)?.metrics)
    }
}

impl Scoring {
    /// The level of the model's own error bars whose coverage is measured by default.
    pub const DEFAULT_COVERAGE: f64 = 0.9;

    /// Every metric that suits the model, on the rows of a table whose targets are known.
    pub fn score(&self, model: &Model, table: &Table) -> Result<Report, AutoError> {
        table.report(&self.observer);
        if self.level.is_none() && (self.groups.is_some() || self.replicates.is_some()) {
            return Err(AutoError::unsuited(
                "`groups` and `replicates` apply only to the intervals that `level` asks for",
            ));
        }
        let (known, mut report) = self.evaluate(model, table, &self.observer)?;
        let resampling = self.level.map(|_| self.resampling(&known)).transpose()?;
        self.add_metrics(&mut report, &known, model.own_metric(), resampling.as_ref())?;
        Ok(report)
    }

    /// Each metric of `model` less that of `rival`, with a paired interval. The predictions are those of `model`.
    pub fn compare(
        &self,
        model: &Model,
        rival: &Model,
        table: &Table,
    ) -> Result<Report, AutoError> {
        let columns_of = |model: &Model| {
            model
                .targets
                .iter()
                .map(|target| table.column(target).ok())
                .collect::<Vec<_>>()
        };
        if columns_of(model) != columns_of(rival)
            || model.classes().is_some() != rival.classes().is_some()
        {
            return Err(AutoError::unsuited(
                "two models compare only if they predict the same targets, and both or neither are classifiers",
            ));
        }
        if model
            .own_metric()
            .zip(rival.own_metric())
            .is_some_and(|(own, other)| own != other)
        {
            return Err(AutoError::unsuited(
                "these models are of different quantiles, so score each alone",
            ));
        }
        table.report(&self.observer);
        let (known, mut report) = self.evaluate(model, table, &self.observer)?;
        // Both must look for the same class, whatever their thresholds are for.
        let own_positive = model
            .classes()
            .filter(|labels| labels.len() == 2)
            .map(|labels| model.threshold().map_or(&*labels[1], |(label, _)| label));
        let alike = Self {
            positive: self.positive.clone().or(own_positive.map(Into::into)),
            ..self.clone()
        };
        let (_, rivals) = alike.evaluate(rival, table, &Observer::default())?;

        let resampling = self.resampling(&known)?;
        for (target, (own, other)) in report
            .evaluations
            .iter()
            .zip(&rivals.evaluations)
            .enumerate()
        {
            let metrics: Vec<_> = own
                .metrics()
                .into_iter()
                .chain(model.own_metric())
                .filter(|&metric| other.value(metric).is_ok())
                .collect();
            for (&metric, estimate) in metrics
                .iter()
                .zip(resampling.differences(own, other, &metrics)?)
            {
                report.metrics.push(MetricValue::estimated(
                    report.name_of(metric, target),
                    estimate,
                ));
            }
        }
        Ok(report)
    }

    /// The rows whose targets are known, and a report that has the predictions for them but no metrics yet.
    fn evaluate(
        &self,
        model: &Model,
        table: &Table,
        observer: &Observer,
    ) -> Result<(Known, Report), AutoError> {
        let known = Known::read(model, table, self, observer)?;
        let predictions = self.predict(model, &known.examples.rows, observer)?;
        let report = Report {
            metrics: Vec::new(),
            targets: model.targets.clone(),
            classes: model.classes().unwrap_or_default().to_vec(),
            evaluations: known.evaluations(&predictions)?,
        };
        Ok((known, report))
    }

    /// The predictions, with error bars if the model has them.
    pub(super) fn predict(
        &self,
        model: &Model,
        rows: &Table,
        observer: &Observer,
    ) -> Result<Predictions, AutoError> {
        let plain = model.predictor().observer(observer.clone());
        if self.coverage.is_none() && !model.is_calibrated() {
            return plain.predict(rows);
        }
        let with_bars = plain
            .clone()
            .level(self.coverage.unwrap_or(Self::DEFAULT_COVERAGE))
            .band(BandKind::Prediction);
        match with_bars.predict(rows) {
            Err(AutoError::Conformal(ConformalError::TooFewRows { .. }))
                if self.coverage.is_none() =>
            {
                plain.predict(rows)
            }
            outcome => outcome,
        }
    }

    pub(super) fn resampling(&self, known: &Known) -> Result<Resampling, AutoError> {
        let by_row = self.resampling_by_row()?;
        Ok(match &self.groups {
            Some(name) => by_row.groups(known.examples.rows.labels(name)?),
            None => by_row,
        })
    }

    pub(super) fn resampling_by_row(&self) -> Result<Resampling, AutoError> {
        let mut resampling = Resampling::default()
            .level(self.level.unwrap_or(DEFAULT_LEVEL))
            .seed(self.seed);
        if let Some(replicates) = self.replicates {
            resampling = resampling.replicates(replicates);
        }

        resampling.check()?;
        Ok(resampling)
    }

    /// Adds every metric that is defined, and the model's `own`.
    pub(super) fn add_metrics(
        &self,
        report: &mut Report,
        known: &Known,
        own: Option<Metric>,
        resampling: Option<&Resampling>,
    ) -> Result<(), AutoError> {
        if !known.unseen.is_empty() {
            self.observer
                .emit(AutoEvent::UnseenLabels(known.unseen.clone()));
        }
        if known.is_one_class() {
            self.observer.emit(AutoEvent::OneClassScored);
        }
        for (target, evaluation) in report.evaluations.iter().enumerate() {
            let mut metrics = evaluation.metrics();
            metrics.extend(own);
            if evaluation.values().is_some() && !metrics.contains(&Metric::R2) {
                self.observer
                    .emit(AutoEvent::ConstantTarget(report.targets[target].clone()));
            }
            let estimates = resampling
                .map(|resampling| resampling.estimates(evaluation, &metrics))
                .transpose()?;
            for (place, &metric) in metrics.iter().enumerate() {
                report.metrics.push(MetricValue {
                    name: report.name_of(metric, target),
                    value: evaluation.value(metric)?,
                    interval: estimates
                        .as_ref()
                        .map(|estimates| (estimates[place].lower, estimates[place].upper)),
                });
            }
        }
        Ok(())
    }
}
