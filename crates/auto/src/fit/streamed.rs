//! Ridge regression on features, from a table that may be sharded or larger than memory.
//!
//! The settings and the basis are chosen on the survey's sample. The second reading then adds each
//! block to the normal equations, and process 0 adds up those of all the shards. Confidence bands
//! and replicates take a third reading, whose sums are added up in the same way.

use super::sample::{assemble, sampled_rows};
use linfa::dataset::{Dataset, DatasetBase};
use mercer_kernel_ridge::Sums;
use mercer_table::Encoding;
use serde::{Deserialize, Serialize};

use super::band_sums::BandSums;
use super::batches::{Batches, Equations};
use super::calibration::{Calibrating, unless_failed};
use super::holdout::{Holdout, without_set_aside};
use super::reading::{Reading, Surveyed};
use super::report;
use super::targets::{Targets, Training};
use super::tuning::{Tuned, tune};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::held_out::HeldOutRows;
use crate::job::Job;
use crate::learner::Common;
use crate::model::error_bars::ErrorBars;
use crate::model::estimator::Estimator;
use crate::model::fitted::{Model, mapped};
use crate::team::Team;

/// What every process starts its sums from.
#[derive(Serialize, Deserialize)]
struct Start {
    tuned: Tuned,
    lambda: f64,
    /// The sums of no rows, with their basis.
    empty: Equations,
}

/// The model on process 0, and `None` on the others.
pub(super) fn fit(
    reading: &mut Reading,
    team: &impl Team,
    surveyed: &Surveyed,
    common: &Common,
) -> Result<Option<Model>, AutoError> {
    let Reading { job, options, .. } = *reading;
    let observer = &options.observer;
    let table = &surveyed.table;
    let mut encoding = table.encoding.clone();
    encoding.round();

    let own_rows = sampled_rows(surveyed.shard.as_ref(), &encoding)?;
    // Only process 0 comes to have these.
    let mut pilot = None;
    let start = team.decide(own_rows, |shares| {
        let (mut sample, origins) = assemble(shares, table.rows, reading.sample_rows());
        let holdout = job
            .is_calibrated()
            .then(|| Holdout::new(&sample, job.seed))
            .transpose();
        let holdout = unless_failed(holdout, AutoEvent::NotCalibrated, observer)?.flatten();
        let (start, was_kept) = without_set_aside(holdout.as_ref(), &mut sample, |sample| {
            team.kept(&(job, common.basis, sample), || {
                choose_start(job, common, &encoding, sample)
            })
        })
        .map_err(|error| {
            // Only its own rows can process 0 find in a file.
            error.located(|row| {
                surveyed
                    .shard
                    .as_ref()?
                    .sample
                    .examples
                    .rows
                    .place(origins[row])
            })
        })?;
        if was_kept {
            observer.emit(AutoEvent::ReusedSettings);
        }
        sample.records = mapped(start.tuned.metric.as_ref(), sample.records)?;
        pilot = Some(Pilot { sample, holdout });
        Ok(start)
    })?;

    // The blocks are reported, and not the progress within each.
    let ridge = common
        .ridge(&start.tuned.settings.kernel, start.lambda)
        .observer(Default::default());
    let mut equations = start.empty.clone().under(&ridge)?;
    let batches = Batches {
        rows: surveyed.shard.as_ref().map_or(0, |shard| shard.rows),
        encoding: &encoding,
        metric: start.tuned.metric.as_ref(),
    };
    let mut own_sums: Option<Sums> = None;
    if let Some(shard) = &surveyed.shard {
        let key = (shard.digest, &table.targets, &encoding, &start);
        let (sums, was_kept) = team.kept(&key, || {
            let mut own = equations.clone();
            let encoder = batches.for_each(reading, "fitting", |batch| Ok(own.add(batch)?))?;
            encoder.report_cells(observer);
            Ok(own.sums()?)
        })?;
        if was_kept {
            observer.emit(AutoEvent::ReusedSums(reading.source.name().into()));
        }
        own_sums = Some(sums);
    }
    for sums in team.gather(own_sums)?.into_iter().flatten() {
        if let Some(sums) = sums? {
            equations.add_sums(&sums)?;
        }
    }

    // Cross-validation from the sums takes weights for copies, and would follow the largest target.
    let can_tune_on_sums = table.targets.len() == 1 && job.columns.weights.is_none();
    if pilot.is_some()
        && job.lambda.is_none()
        && table.rows > reading.sample_rows()
        && can_tune_on_sums
    {
        observer.emit(AutoEvent::LambdaOnAllRows(equations.tune_lambda()?));
    }
    let mut error_bars = ErrorBars::default();
    if let Some(pilot) = &pilot {
        report::ridge(equations.model()?, observer);
        let calibrated = pilot.calibrate(job, &start.tuned, &equations);
        error_bars =
            unless_failed(calibrated, AutoEvent::NotCalibrated, observer)?.unwrap_or_default();
    }

    let mut replicates = None;
    if job.wants_bands() {
        let start = team.decide((), |_| {
            let sample = &pilot.as_ref().expect("process 0 has the sample").sample;
            BandSums::new(
                job,
                common,
                &start.tuned.settings.kernel,
                sample,
                &equations,
            )
        })?;
        let Some(sums) = start.over_all_rows(reading, team, &batches)? else {
            return Ok(None);
        };
        error_bars.confidence = sums.confidence_bands()?;
        replicates = sums.replicates()?;
    }
    if pilot.is_none() {
        return Ok(None);
    }
    let estimator = match replicates {
        Some(replicates) => Estimator::BootstrappedRidge(replicates, None),
        None => Estimator::Ridge(equations.model()?.clone()),
    };
    Ok(Some(Model {
        targets: table.targets.clone(),
        encoding,
        metric: start.tuned.metric,
        estimator,
        error_bars,
        time: None,
        sparse: None,
    }))
}

/// The sample that the settings were chosen on, after the learned metric.
struct Pilot {
    sample: Training,
    holdout: Option<Holdout>,
}

impl Pilot {
    /// Calibrates on the sampled rows, each of which the equations of all the rows can leave out.
    fn calibrate(
        &self,
        job: &Job,
        tuned: &Tuned,
        equations: &Equations,
    ) -> Result<ErrorBars, AutoError> {
        let Some(holdout) = &self.holdout else {
            return Ok(ErrorBars::default());
        };
        let rows = holdout.rows_to_leave_out();
        let Training {
            records,
            targets: Targets::Quantities(targets),
            weights,
            ..
        } = self.sample.select(&rows)
        else {
            unreachable!("only regressions are streamed")
        };
        let data = Dataset::new(records, targets).with_weights(weights);
        let held_out = HeldOutRows {
            outputs: &data.targets - equations.left_out(&data)?.residuals,
            deviations: None,
            unseen: holdout.unseen(),
            rows,
        };
        let parameters = tuned.parameter_count(job, data.records.ncols());
        Calibrating {
            job,
            training: &self.sample,
            held_out: &held_out,
            classes: &[],
            parameters,
        }
        .error_bars()
    }
}

fn choose_start(
    job: &Job,
    common: &Common,
    encoding: &Encoding,
    sample: &Training,
) -> Result<Start, AutoError> {
    let tuned = tune(job, common, encoding, sample)?;
    let lambda = tuned.ridge_lambda().expect("only ridge is streamed");
    let records = mapped(tuned.metric.as_ref(), sample.records.clone())?;
    let Targets::Quantities(targets) = &sample.targets else {
        unreachable!("only regressions are streamed")
    };
    let empty = common
        .ridge(&tuned.settings.kernel, lambda)
        .normal_equations(&DatasetBase::new(records, targets.view()))?;
    Ok(Start {
        tuned,
        lambda,
        empty,
    })
}
