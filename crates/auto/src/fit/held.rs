//! Fits that hold all their encoded rows. Several processes share out the replicates of a bootstrap.

use linfa::dataset::Dataset;
use linfa::traits::Fit;
use mercer_bootstrap::Rows;
use mercer_table::{Encoder, TargetKind};
use ndarray::{Array2, Axis, Ix1, s};
use serde::Serialize;

use super::reading::{Described, Reading};
use super::replicates::Replicating;
use super::targets::{Quantities, Targets, Training, check_classes};
use super::tuning::{Tuned, tune};
use super::{blended, counts, process, report};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::{Job, ModelKind};
use crate::learner::Common;
use crate::model::estimator::Estimator;
use crate::model::fitted::{Model, mapped};
use crate::settings::Settings;
use crate::team::Team;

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
    let mut training = read(reading, &table)?;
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
        common.class_weights = check_classes(labels, &table.targets[0], job, &options.observer)?;
    }

    let fit = || {
        if job.model() == ModelKind::Auto {
            return Ok((None, blended::fit(job, &common, &table.encoding, training)?));
        }
        if job.model() == ModelKind::Gp {
            let estimator = process::fit(job, &common, &table.encoding, training)?;
            return Ok((None, Some(estimator)));
        }
        let tuned: Tuned = team.decide((), |_| {
            let (tuned, was_kept) = team.kept(&(job, common.basis, digest, &table), || {
                tune(job, &common, &table.encoding, &training)
            })?;
            if was_kept {
                options.observer.emit(AutoEvent::ReusedSettings);
            }
            Ok(tuned)
        })?;
        let estimator = Fitting {
            job,
            common: &common,
            tuned: &tuned,
            team,
        }
        .estimator(training)?;
        Ok::<_, AutoError>((tuned.metric, estimator))
    };
    let (metric, estimator) = fit().map_err(|error| error.located(|row| reading.place_of(row)))?;
    Ok(estimator.map(|estimator| Model {
        targets: table.targets,
        encoding: table.encoding,
        metric,
        estimator,
    }))
}

#[derive(Serialize)]
struct Fingerprint {
    rows: usize,
    digest: u64,
}

/// The second reading, which encodes every example.
fn read(reading: &mut Reading, table: &Described) -> Result<Training, AutoError> {
    let Reading { options, kind, .. } = *reading;
    let mut records = options.budget.zeros(table.rows, table.encoding.width())?;
    let mut quantities = Array2::zeros((table.rows, table.targets.len()));
    let mut labels = Vec::new();
    let mut weights = Vec::new();
    let mut encoder = Encoder::new(&table.encoding);
    reading.for_each_block("encoding", table.rows, |examples| {
        let rows = s![weights.len()..weights.len() + examples.rows.len(), ..];
        encoder.encode_into(&examples.rows, records.slice_mut(rows))?;
        if kind == TargetKind::Quantities {
            quantities.slice_mut(rows).assign(&examples.quantities);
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
    Ok(Training {
        records,
        targets,
        weights: weights.into(),
    })
}

/// The final fit, at the settings that tuning chose.
struct Fitting<'a, T> {
    job: &'a Job,
    common: &'a Common,
    tuned: &'a Tuned,
    team: &'a T,
}

impl<T: Team> Fitting<'_, T> {
    fn estimator(&self, training: Training) -> Result<Option<Estimator>, AutoError> {
        let records = mapped(self.tuned.metric.as_ref(), training.records)?;
        let weights = training.weights;
        match (training.targets, self.tuned.ridge_lambda()) {
            (Targets::Quantities(values), Some(lambda)) => {
                self.ridge(&Dataset::new(records, values).with_weights(weights), lambda)
            }
            (Targets::Quantities(values), None) => {
                let values = values.index_axis_move(Axis(1), 0);
                self.regressor(&Dataset::new(records, values).with_weights(weights))
            }
            (Targets::Labels(labels), _) => {
                self.classifier(&Dataset::new(records, labels).with_weights(weights))
            }
        }
    }

    fn replicating(&self) -> Replicating<'_, T> {
        Replicating {
            job: self.job,
            common: self.common,
            settings: Some(&self.tuned.settings),
            team: self.team,
        }
    }

    fn settings(&self) -> Settings {
        self.tuned.settings.clone()
    }

    fn ridge(&self, data: &Quantities, lambda: f64) -> Result<Option<Estimator>, AutoError> {
        let observer = &self.common.options.observer;
        let ridge = self.common.ridge(&self.tuned.settings.kernel, lambda);
        let Some(count) = self.job.bootstrap else {
            let model = ridge.fit(data)?;
            report::ridge(&model, observer);
            return Ok(Some(Estimator::Ridge(model)));
        };
        // The replicates are reported, and not the progress within each.
        let params = self
            .replicating()
            .bootstrap(ridge.observer(Default::default()), count);
        let Some(replicates) = self
            .replicating()
            .share_out(&params, data, |part| Ok(part.fit(data)?))?
        else {
            return Ok(None);
        };
        report::ridge(&replicates.estimate(), observer);
        let calibration = replicates.calibrate(data, &Rows)?;
        Ok(Some(Estimator::BootstrappedRidge(
            replicates,
            Box::new(calibration),
        )))
    }

    fn regressor(&self, data: &Dataset<f64, f64, Ix1>) -> Result<Option<Estimator>, AutoError> {
        let learner = |common: &Common| common.learner(self.settings());
        match self.job.bootstrap {
            Some(count) => self.replicating().regressor(data, learner, count),
            None => Ok(Some(Estimator::Regressor(learner(self.common).fit(data)?))),
        }
    }

    fn classifier(&self, data: &Dataset<f64, String, Ix1>) -> Result<Option<Estimator>, AutoError> {
        let Some(count) = self.job.bootstrap else {
            let model = self.common.learner(self.settings()).fit(data)?;
            report::classifier(&model, &self.common.options.observer);
            return Ok(Some(Estimator::Classifier(model)));
        };
        self.replicating()
            .classifier(data, |common| common.learner(self.settings()), count)
    }
}
