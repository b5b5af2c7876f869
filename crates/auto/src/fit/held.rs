//! Fits that hold all their encoded rows. Several processes share out the replicates of a bootstrap.

use mercer_table::{Encoder, TargetKind, Times};
use ndarray::{Array2, s};
use serde::Serialize;

use super::calibration::unless_failed;
use super::holdout::{Holdout, without_set_aside};
use super::named::Fitting;
use super::reading::{Described, Reading};
use super::targets::{Targets, Training, check_classes};
use super::tuning::{Tuned, tune};
use super::{blended, counts, report};
use crate::dependence::Dependence;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::ModelKind;
use crate::learner::Common;
use crate::model::error_bars::ErrorBars;
use crate::model::estimator::Estimator;
use crate::model::fitted::{Model, mapped};
use crate::team::Team;

/// An estimator with its error bars.
pub(super) struct Fitted {
    pub(super) estimator: Estimator,
    pub(super) error_bars: ErrorBars,
}

/// The model on process 0, and `None` on the others. `digest` is that of the table's rows.
pub(super) fn fit(
    reading: &mut Reading,
    team: &impl Team,
    table: Described,
    digest: u64,
    mut common: Common,
) -> Result<Option<Model>, AutoError> {
    let Reading { job, options, .. } = *reading;
    if table.targets.len() > 1 && !matches!(job.model(), ModelKind::Ridge | ModelKind::Gp) {
        return Err(AutoError::unsuited(
            "only `model` ridge and gp fit several targets at once",
        ));
    }
    team.agree(
        "table, which `bootstrap` needs whole on every process",
        &Fingerprint {
            rows: table.rows,
            digest,
        },
    )?;
    if reading.kind != TargetKind::Quantities && job.given_task().is_none() {
        // Before the rows are held, which may be refused where a regression would be streamed.
        options
            .observer
            .emit(AutoEvent::TakenForClasses(table.targets[0].clone()));
    }
    let (mut training, given_rows) = read(reading, &table)?;
    if let Targets::Quantities(values) = &training.targets {
        report::wild_targets(&table.targets, values, &options.observer);
    }
    if let Some(written_out) = counts::written_out(&training, &table.encoding) {
        options
            .observer
            .emit(AutoEvent::WrittenOut(written_out.weights.len()));
        training = written_out;
    }
    if job.model() == ModelKind::Knn {
        // Neighbours are counted by weight, so weights that sum to 1 would make every row a neighbour.
        training.weights /= training.mean_weight().min(1.0) as f32;
    }

    if let Targets::Labels(labels) = &training.targets {
        common.class_weights = check_classes(
            labels,
            labels.len(),
            &table.targets[0],
            job,
            &options.observer,
        )?;
    }

    let fit = || {
        if job.model() == ModelKind::Auto {
            return Ok((
                None,
                Some(blended::fit(job, &common, &table.encoding, training)?),
            ));
        }
        let holdout = job
            .is_calibrated()
            .then(|| Holdout::new(&training, job.seed))
            .transpose();
        let holdout =
            unless_failed(holdout, AutoEvent::NotCalibrated, &options.observer)?.flatten();
        let tuned: Tuned = team.decide((), |_| {
            let (tuned, was_kept) = team.kept(&(job, common.basis, digest, &table), || {
                without_set_aside(holdout.as_ref(), &mut training, |rows| {
                    tune(job, &common, &table.encoding, rows)
                })
            })?;
            if was_kept {
                options.observer.emit(AutoEvent::ReusedSettings);
            }
            Ok(tuned)
        })?;
        training.records = mapped(tuned.metric.as_ref(), training.records)?;
        let fitting = Fitting {
            job,
            common: &common,
            tuned: &tuned,
        };
        let fitted = fitting.fit(team, &training, holdout.as_ref())?;
        Ok::<_, AutoError>((tuned.metric, fitted))
    };
    let (metric, fitted) =
        fit().map_err(|error| error.located(|row| reading.place_of(*given_rows.get(row)?)))?;
    Ok(fitted.map(|fitted| Model {
        targets: table.targets,
        encoding: table.encoding,
        metric,
        estimator: fitted.estimator,
        error_bars: fitted.error_bars,
        time: job.columns.time.clone(),
        sparse: None,
    }))
}

#[derive(Serialize)]
struct Fingerprint {
    rows: usize,
    digest: u64,
}

/// The second reading, which encodes every example and puts a series in order. It also gives the place of
/// each row among the examples of the file.
fn read(reading: &mut Reading, table: &Described) -> Result<(Training, Vec<usize>), AutoError> {
    let Reading {
        job, options, kind, ..
    } = *reading;
    let mut records = options.budget.zeros(table.rows, table.encoding.width())?;
    let mut quantities = Array2::zeros((table.rows, table.targets.len()));
    let mut labels = Vec::new();
    let mut weights = Vec::new();
    let mut groups = Vec::new();
    let mut times = Times::default();
    let mut encoder = Encoder::new(&table.encoding);
    reading.for_each_block("encoding", table.rows, |examples| {
        let rows = s![weights.len()..weights.len() + examples.rows.len(), ..];
        encoder.encode_into(&examples.rows, records.slice_mut(rows))?;
        if kind == TargetKind::Quantities {
            quantities.slice_mut(rows).assign(&examples.quantities);
        }
        if let Some(name) = &job.columns.groups {
            groups.extend(examples.rows.labels(name)?);
        }
        if let Some(name) = &job.columns.time {
            times.add(&examples.rows, name)?;
        }
        weights.extend(examples.dataset_weights());
        labels.extend(examples.labels);
        Ok(())
    })?;
    encoder.report_cells(&options.observer);

    let targets = match kind {
        TargetKind::Quantities => Targets::Quantities(quantities),
        TargetKind::Codes | TargetKind::Words => Targets::Labels(labels.into()),
    };
    let mut training = Training {
        records,
        targets,
        weights: weights.into(),
        dependence: Dependence::Independent,
    };
    if job.columns.groups.is_some() {
        training.dependence = Dependence::of_groups(groups)?;
    }
    if job.columns.time.is_none() {
        return Ok((training, (0..table.rows).collect()));
    }
    let times = times.finish()?;
    let order = Times::order(&times);
    training.dependence = Dependence::Time(times);
    Ok((training.select(&order), order))
}
