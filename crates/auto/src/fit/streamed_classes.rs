//! A classifier on features, from a table that may be sharded or larger than memory.
//!
//! Process 0 chooses the settings and the basis on the survey's sample, and calibrates there. It then
//! minimises the loss, and for each step every process reads its shard once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use linfa::DatasetBase;
use mercer_core::{ClassWeights, Classes, CoreError};
use mercer_estimator::{EstimatorError, Intercept, TrainingRows, check_for_kernel};
use mercer_kernels::{AnyKernel, Combination, FittedBasis, Form};
use mercer_random_features::AnyFitted;
use ndarray::{Array2, s};
use serde::{Deserialize, Serialize};

use super::batches::Batches;
use super::calibration::{Calibrating, unless_failed};
use super::holdout::{Holdout, without_set_aside};
use super::margin_loss::{Example, MarginLoss};
use super::named::Fitting;
use super::passes::{PassProblem, PassSums, Query};
use super::reading::{Reading, Surveyed};
use super::sample::{assemble, sampled_rows};
use super::targets::{Targets, Training, check_classes};
use super::tuning::{Tuned, tune};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::Job;
use crate::learner::Common;
use crate::model::error_bars::ErrorBars;
use crate::model::estimator::Estimator;
use crate::model::fitted::{Model, mapped};
use crate::team::Team;

/// With more labels than this the target holds no classes, so they are not all counted.
const MOST_LABELS: usize = 100_000;

/// A number for each label.
type ByLabel = BTreeMap<String, f64>;

/// What every process needs for its passes.
#[derive(Serialize, Deserialize)]
struct Start {
    tuned: Tuned,
    basis: AnyFitted<f64, AnyKernel>,
    classes: Classes<String>,
    /// The factor on the weights of each class.
    factors: Vec<f64>,
}

/// What only process 0 has.
struct Pilot {
    /// The sample, after the learned metric.
    sample: Training,
    /// The weight of all the rows, after the factors of their classes.
    total_weight: f64,
    error_bars: ErrorBars,
}

/// The model on process 0, and `None` on the others.
pub(super) fn fit(
    reading: &mut Reading,
    team: &impl Team,
    surveyed: &Surveyed,
    mut common: Common,
) -> Result<Option<Model>, AutoError> {
    let Reading { job, options, .. } = *reading;
    let table = &surveyed.table;
    let mut encoding = table.encoding.clone();
    encoding.round();
    let own_rows = surveyed.shard.as_ref().map_or(0, |shard| shard.rows);
    let mut batches = Batches {
        rows: own_rows,
        encoding: &encoding,
        metric: None,
    };
    let own_totals = label_totals(reading, &batches)?;
    let own_sample = sampled_rows(surveyed.shard.as_ref(), &encoding)?;

    let mut pilot = None;
    let start = team.decide((own_totals, own_sample), |shards| {
        let (totals, shares): (Vec<_>, Vec<_>) = shards.into_iter().unzip();
        let mut all_totals = ByLabel::new();
        for (label, weight) in totals.into_iter().flatten() {
            *all_totals.entry(label).or_default() += weight;
        }
        common.class_weights = check_classes(
            all_totals.keys(),
            table.rows,
            &table.targets[0],
            job,
            &options.observer,
        )?;
        let (mut sample, _) = assemble(shares, table.rows, reading.sample_rows());
        let holdout = job
            .is_calibrated()
            .then(|| Holdout::new(&sample, job.seed))
            .transpose();
        let holdout =
            unless_failed(holdout, AutoEvent::NotCalibrated, &options.observer)?.flatten();
        let (tuned, was_kept) = without_set_aside(holdout.as_ref(), &mut sample, |sample| {
            team.kept(&(job, common.basis, sample), || {
                tune(job, &common, &encoding, sample)
            })
        })?;
        if was_kept {
            options.observer.emit(AutoEvent::ReusedSettings);
        }
        sample.records = mapped(tuned.metric.as_ref(), sample.records)?;

        let start = Start::new(job, &common, tuned, &sample, &all_totals)?;
        let calibrated = holdout
            .map(|holdout| start.calibrate(job, &common, &sample, &holdout))
            .transpose();
        let weight_of = |(label, factor): (&String, &f64)| all_totals[label] * factor;
        pilot = Some(Pilot {
            total_weight: start
                .classes
                .labels()
                .iter()
                .zip(&start.factors)
                .map(weight_of)
                .sum(),
            error_bars: unless_failed(calibrated, AutoEvent::NotCalibrated, &options.observer)?
                .flatten()
                .unwrap_or_default(),
            sample,
        });
        Ok(start)
    })?;

    batches.metric = start.tuned.metric.as_ref();
    let digest = surveyed.shard.as_ref().map(|shard| shard.digest);
    let reading = RefCell::new(reading);
    let own_pass = |query: &Query| {
        let key = (digest, job, &encoding, query);
        let (sums, _) = team.kept(&key, || {
            start.pass(query, &mut reading.borrow_mut(), &batches)
        })?;
        team.gather(sums)
    };
    let Some(pilot) = pilot else {
        while let Some(query) = team.decide((), |_| Ok(None::<Query>))? {
            own_pass(&query)?;
        }
        return Ok(None);
    };
    let whole_pass = |query: Query| {
        let query = team
            .decide((), |_| Ok(Some(query)))?
            .expect("process 0 has just asked");
        let mut total = query.empty_sums();
        for sums in own_pass(&query)?.into_iter().flatten() {
            total.merge(&sums?);
        }
        Ok(total)
    };
    let coefficients = start.solve(job, &common, &pilot, &whole_pass)?;
    team.decide((), |_| Ok(None::<Query>))?;

    let (loss, _) = start.loss()?;
    let size = start.basis.size();
    let function = Combination {
        basis: Arc::new(start.basis),
        coefficients: coefficients.slice(s![..size, ..]).to_owned(),
        intercept: coefficients.row(size).to_owned(),
    };
    Ok(Some(Model {
        targets: table.targets.clone(),
        encoding,
        metric: start.tuned.metric,
        estimator: Estimator::Classifier(loss.classifier(start.classes, function)),
        error_bars: pilot.error_bars,
        time: None,
        sparse: None,
    }))
}

/// The weight of each label in this process's shard. This reading also reports the shard's odd cells.
fn label_totals(reading: &mut Reading, batches: &Batches) -> Result<ByLabel, AutoError> {
    let mut totals = ByLabel::new();
    let encoder = batches.for_each_piece(reading, "counting", |_, examples, rows| {
        for row in rows {
            *totals.entry(examples.labels[row].clone()).or_default() += examples.weights[row];
        }
        if totals.len() > MOST_LABELS {
            return Err(CoreError::TooManyClasses(totals.len()).into());
        }
        Ok(())
    })?;
    encoder.report_cells(&reading.options.observer);
    Ok(totals)
}

fn loss_of(tuned: &Tuned) -> Result<(MarginLoss, f64), AutoError> {
    MarginLoss::of(tuned.settings.hyperparameters)
        .ok_or(AutoError::unsuited("this `model` cannot be streamed"))
}

/// The factor of each label that keeps any weight, given the `totals` of all the rows.
fn class_factors(
    class_weights: &ClassWeights<String>,
    totals: &ByLabel,
) -> Result<ByLabel, CoreError> {
    let one_of_each = DatasetBase::new(
        Array2::<f64>::zeros((totals.len(), 1)),
        totals.keys().cloned().collect::<ndarray::Array1<_>>(),
    );
    class_weights
        .factors(&one_of_each.with_weights(totals.values().map(|&total| total as f32).collect()))
}

impl Start {
    fn new(
        job: &Job,
        common: &Common,
        tuned: Tuned,
        sample: &Training,
        totals: &ByLabel,
    ) -> Result<Self, AutoError> {
        let (loss, lambda) = loss_of(&tuned)?;
        let is_valid = lambda.is_finite() && (lambda > 0.0 || loss == MarginLoss::Squared);
        CoreError::require(is_valid, "lambda, or 1/C,", lambda, "positive and finite")?;
        let factors = class_factors(&common.class_weights, totals)?;

        let kernel = &tuned.settings.kernel;
        let records = DatasetBase::from(sample.records.view());
        let rows = TrainingRows::unlabelled(&records, check_for_kernel(kernel))?;
        let choice = common.basis.basis(job.seed);
        let intercept = Intercept::free_if(!job.no_intercept);
        let basis = mercer_estimator::Training::new(
            kernel,
            &choice,
            rows,
            intercept,
            common.options.budget,
        )?
        .fitted;
        Ok(Self {
            classes: Classes::new(factors.keys().cloned(), loss.coding())?,
            factors: factors.into_values().collect(),
            basis,
            tuned,
        })
    }

    fn loss(&self) -> Result<(MarginLoss, f64), AutoError> {
        loss_of(&self.tuned)
    }

    /// The sets of labels, from fits to the sample.
    fn calibrate(
        &self,
        job: &Job,
        common: &Common,
        sample: &Training,
        holdout: &Holdout,
    ) -> Result<ErrorBars, AutoError> {
        let fitting = Fitting {
            job,
            common,
            tuned: &self.tuned,
        };
        let classes = self.classes.labels();
        let held_out = holdout.by_refits(sample, classes, |rows| {
            fitting.plain(&rows, &common.quiet())
        })?;
        let parameters = self.tuned.parameter_count(job, sample.records.ncols());
        Calibrating {
            job,
            training: sample,
            held_out: &held_out,
            classes,
            parameters,
        }
        .error_bars()
    }

    /// A row whose class was given no weight gets none.
    fn example(&self, label: &String, weight: f64) -> Example {
        match self.classes.labels().binary_search(label) {
            Ok(class) => Example {
                class,
                weight: weight * self.factors[class],
            },
            Err(_) => Example {
                class: 0,
                weight: 0.0,
            },
        }
    }

    /// The sums of this process's shard.
    fn pass(
        &self,
        query: &Query,
        reading: &mut Reading,
        batches: &Batches,
    ) -> Result<PassSums, AutoError> {
        let budget = reading.options.budget;
        let mut sums = query.empty_sums();
        batches.for_each_piece(reading, "fitting", |records, block, rows| {
            let examples: Vec<_> = rows
                .map(|row| self.example(&block.labels[row], block.weights[row]))
                .collect();
            Ok(query.add_rows(
                &mut sums,
                &self.basis,
                records.view(),
                &examples,
                &self.classes,
                budget,
            )?)
        })?;
        Ok(sums)
    }

    fn solve(
        &self,
        job: &Job,
        common: &Common,
        pilot: &Pilot,
        pass: &dyn Fn(Query) -> Result<PassSums, AutoError>,
    ) -> Result<Array2<f64>, AutoError> {
        let (Form::Primal(features), Targets::Labels(labels)) =
            (self.basis.form()?, &pilot.sample.targets)
        else {
            return Err(EstimatorError::NeedsFeatures.into());
        };
        let example_of = |(label, &weight): (&String, &f32)| self.example(label, weight.into());
        let mut examples: Vec<_> = labels
            .iter()
            .zip(&pilot.sample.weights)
            .map(example_of)
            .collect();
        let sampled_weight: f64 = examples.iter().map(|example| example.weight).sum();
        for example in &mut examples {
            example.weight *= pilot.total_weight / sampled_weight;
        }

        let (loss, lambda) = self.loss()?;
        let problem = PassProblem {
            features,
            classes: &self.classes,
            lambda,
            has_intercept: !job.no_intercept,
            sample_records: pilot.sample.records.view(),
            sample_examples: &examples,
            budget: common.options.budget,
        };
        problem.solve(loss, pass)
    }
}
