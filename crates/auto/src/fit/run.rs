//! A whole fit, from the source to the model.

use super::novelty;
use super::streamed_classes;
use mercer_core::CoreError;
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::AnyKernel;
use mercer_table::SAMPLE_ROWS;
use mercer_table::{Encoding, Source, TargetKind};

use super::reading::{Reading, target_look};
use super::{blended, held, process, streamed};
use crate::basis::{BasisChoice, MOST_ROWS_TO_SOLVE, Workload, affordable_landmarks};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::{Job, ModelKind};
use crate::learner::Common;
use crate::model::fitted::Model;
use crate::team::{Alone, Team};
use crate::written::draft::{Bandwidths, Draft};

/// The model on process 0, and `None` on the others.
pub(crate) fn run(
    job: &Job,
    options: &Options,
    team: &impl Team,
    source: Source,
) -> Result<Option<Model>, AutoError> {
    team.agree("options", job)?;
    let is_shared = team.processes() > 1 || team.keeps_work();
    let as_ridge = Job {
        model: Some(ModelKind::Ridge),
        ..job.clone()
    };
    let mut job = if is_shared && job.model.is_none() && job.model() == ModelKind::Auto {
        &as_ridge
    } else {
        job
    };
    job.check()?;
    if is_shared && job.model() == ModelKind::Auto {
        return Err(AutoError::unsuited(
            "`hosts` and `keep` do not apply to `model` auto; name another",
        ));
    }
    if job.model() == ModelKind::OneClass {
        if is_shared {
            return Err(AutoError::unsuited(
                "`hosts` and `keep` do not apply to `model` one-class",
            ));
        }
        return novelty::fit(job, options, &source.expecting(job.columns.names()).read()?)
            .map(Some);
    }
    if job.columns.targets.is_empty() {
        return Err(AutoError::unsuited(
            "name the column to predict with `target`, or find outliers with `model` one-class",
        ));
    }

    let mut source = source.expecting(job.columns.names()).repeatable()?;
    let kind = job.target_kind(&target_look(job, team, &mut source)?)?;
    let mut reading = Reading {
        job,
        options,
        kind,
        source,
    };

    // Only the size of the table will show whether the default gives way to ridge.
    let may_be_ridge = job.model() == ModelKind::Ridge
        || (job.model() == ModelKind::Auto && job.model.is_none() && job.effort.is_none());
    let mut can_stream = kind == TargetKind::Quantities
        && may_be_ridge
        && !job.lambda_per_target
        && !job.has_dependent_rows()
        && !matches!(job.kernel.basis, BasisChoice::Knn(_));
    if is_shared && can_stream && job.bootstrap.is_some() {
        // Processes that all have the whole table share out the replicates instead.
        let names_features = matches!(
            job.kernel.basis,
            BasisChoice::Fourier(_) | BasisChoice::Nystroem(_)
        );
        can_stream = names_features && reading.is_sharded(team)?;
    }
    let can_stream_classes = kind != TargetKind::Quantities && suits_passes(job);
    let can_stream_features =
        (can_stream || can_stream_classes) && job.kernel.basis != BasisChoice::Exact;
    if is_shared && can_stream_features {
        return on_shards(&mut reading, team);
    }
    if is_shared && job.bootstrap.is_none() {
        return Err(AutoError::unsuited(
            "`hosts` and `keep` apply to `model` ridge, logistic or svm on `basis` fourier or nystroem, or to any `bootstrap`",
        ));
    }

    // From here on, every process has the whole table.
    let most_held_rows = if can_stream_features {
        MOST_ROWS_TO_SOLVE
    } else {
        usize::MAX
    };
    let surveyed = reading.survey(&Alone, most_held_rows)?;
    let digest = surveyed.shard.as_ref().map_or(0, |shard| shard.digest);
    // A streamed bootstrap is right only to first order, so the rows that a sample would hold are refitted.
    can_stream &= job.bootstrap.is_none() || surveyed.table.rows > reading.sample_rows();
    if job.model() == ModelKind::Auto {
        let table = &surveyed.table;
        let is_affordable = options
            .budget
            .allow(blended::bytes_for(table.rows, table.encoding.width()))
            .is_ok();
        if is_affordable || !can_stream {
            drop(surveyed.shard);
            let common = Common::new(job, BasisChoice::Exact, options);
            return held::fit(&mut reading, team, surveyed.table, digest, common);
        }
        options
            .observer
            .emit(AutoEvent::TooLargeForAuto(table.rows));
        job = &as_ridge;
        reading.job = job;
    }

    let kernel = most_demanding_kernel(job, &surveyed.table.encoding)?;
    let workload = Workload {
        kernel: &kernel,
        rows: surveyed.table.rows,
        columns: surveyed.table.encoding.width(),
        gram_use: job.model().gram_use(),
    };
    let basis = job.kernel.basis.resolve(&workload, options);
    let common = Common::new(job, basis, options);
    let has_features = basis != BasisChoice::Exact || workload.has_few_monomials(options.budget);
    if can_stream_classes && has_features && is_too_large_to_hold(&workload, options) {
        return streamed_classes::fit(&mut reading, team, &surveyed, common);
    }
    if can_stream && basis != BasisChoice::Exact {
        return streamed::fit(&mut reading, team, &surveyed, &common);
    }
    if can_stream
        && surveyed.table.rows > reading.sample_rows()
        && workload.has_few_monomials(options.budget)
    {
        match streamed::fit(&mut reading, team, &surveyed, &common) {
            // Sums cannot serve where few rows are distinct or the monomials are nearly dependent.
            Err(AutoError::Estimator(
                EstimatorError::NeedsFeatures
                | EstimatorError::Linalg(_)
                | EstimatorError::Core(CoreError::Unsuited(_)),
            )) => {}
            outcome => return outcome,
        }
    }
    // The sample is dropped first, since it can be as large as the table.
    drop(surveyed.shard);
    held::fit(&mut reading, team, surveyed.table, digest, common)
}

/// Whether a classifier of this job can be fitted by passes over its rows, if it has features.
fn suits_passes(job: &Job) -> bool {
    matches!(
        job.model(),
        ModelKind::Ridge | ModelKind::Logistic | ModelKind::Svm
    ) && job.bootstrap.is_none()
        && !job.has_dependent_rows()
        && !matches!(job.kernel.basis, BasisChoice::Knn(_))
}

/// Passes read the file many times, so a classifier holds its rows while they take little of the budget.
fn is_too_large_to_hold(workload: &Workload, options: &Options) -> bool {
    /// A row takes about this much beside its record, for its label and the solver's vectors.
    const BYTES_PER_ROW: usize = 200;
    /// The rows are held up to three times over, and the solver needs room too.
    const COPIES: u64 = 8;

    let row_bytes = BYTES_PER_ROW + workload.columns * size_of::<f64>();
    workload.rows > SAMPLE_ROWS
        && options
            .budget
            .allow(COPIES * workload.rows as u64 * row_bytes as u64)
            .is_err()
}

/// The form of kernel that decides the basis. An expression that does not suit the table is refused
/// here, before the second reading.
fn most_demanding_kernel(job: &Job, encoding: &Encoding) -> Result<AnyKernel, AutoError> {
    if job.model() == ModelKind::Gp {
        return Ok(process::draft(job, encoding)?.kernel);
    }
    match &job.kernel.expression {
        Some(text) => Ok(Draft::new(text, encoding, Bandwidths::Common)?.kernel),
        None => Ok(job.kernel.candidates().pop().expect("there is a candidate")),
    }
}

/// A fit on features, where each process has its own rows.
fn on_shards(reading: &mut Reading, team: &impl Team) -> Result<Option<Model>, AutoError> {
    let Reading { job, options, .. } = *reading;
    let surveyed = reading.survey(team, reading.sample_rows())?;
    let mut choice = job.kernel.basis;
    if choice == BasisChoice::Auto {
        let landmarks = affordable_landmarks(options.budget);
        options
            .observer
            .emit(AutoEvent::LandmarksForShards(landmarks));
        choice = BasisChoice::Nystroem(landmarks);
    }
    let common = Common::new(job, choice, options);
    if reading.kind == TargetKind::Quantities {
        return streamed::fit(reading, team, &surveyed, &common);
    }
    if job.given_task().is_none() {
        options.observer.emit(AutoEvent::TakenForClasses(
            surveyed.table.targets[0].clone(),
        ));
    }
    streamed_classes::fit(reading, team, &surveyed, common)
}
