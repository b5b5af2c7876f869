//! Fits that hold all their encoded rows. Several processes share out the replicates of a bootstrap.

use std::io;

use linfa::dataset::{Dataset, TargetDim};
use linfa::traits::Fit;
use mercer_bootstrap::{
    Bootstrap, BootstrapOf, BootstrapParams, Ensemble, Rows, Scheme, Stratified,
};
use mercer_estimator::EstimatorError;
use mercer_table::{Encoder, TargetKind};
use ndarray::{Array1, Array2, Axis, Ix1, s};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::reading::{Described, Reading};
use super::targets::{Quantities, Targets, Training, check_classes};
use super::tuning::{Tuned, tune};
use super::{process, report};
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::{Job, ModelKind};
use crate::learner::{Common, Learner};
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
    if table.targets.len() > 1 && !matches!(job.model, ModelKind::Ridge | ModelKind::Gp) {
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
    if job.model == ModelKind::Knn {
        // Neighbours are counted by weight, so weights that sum to 1 would make every row a neighbour.
        training.weights /= training.mean_weight().min(1.0) as f32;
    }
    if let Targets::Labels(labels) = &training.targets {
        common.class_weights = check_classes(labels, &table.targets[0], job, &options.observer)?;
    }

    let fit = || {
        if job.model == ModelKind::Gp {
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
        let params = self.bootstrap(ridge.observer(Default::default()), count);
        let Some(replicates) = self.share_out(&params, data, |part| Ok(part.fit(data)?))? else {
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
        let Some(count) = self.job.bootstrap else {
            return Ok(Some(Estimator::Regressor(
                self.common.learner(self.settings()).fit(data)?,
            )));
        };
        let Some(replicates) = self.whole_replicates(data, Rows, count)? else {
            return Ok(None);
        };
        let calibration = replicates.calibrate(data, &Rows)?;
        Ok(Some(Estimator::BootstrappedRegressor(
            replicates,
            Box::new(calibration),
        )))
    }

    fn classifier(&self, data: &Dataset<f64, String, Ix1>) -> Result<Option<Estimator>, AutoError> {
        let Some(count) = self.job.bootstrap else {
            let model = self.common.learner(self.settings()).fit(data)?;
            report::classifier(&model, &self.common.options.observer);
            return Ok(Some(Estimator::Classifier(model)));
        };
        let replicates = self.whole_replicates(data, Stratified::by(data.targets()), count)?;
        Ok(replicates.map(Estimator::BootstrappedClassifier))
    }

    /// A bootstrap in which each replicate is a model of its own.
    fn whole_replicates<Y, M>(
        &self,
        data: &Dataset<f64, Y, Ix1>,
        scheme: impl Scheme<Dataset<f64, Y, Ix1>> + Clone,
        count: usize,
    ) -> Result<Option<BootstrapOf<M>>, AutoError>
    where
        Y: Clone + PartialEq + Serialize + Sync,
        M: Serialize + DeserializeOwned + Send + Sync,
        Learner: Fit<Array2<f64>, Array1<Y>, EstimatorError, Object = M>,
    {
        self.allow_replicates(data, count)?;
        let learner = self.common.side_by_side().learner(self.settings());
        let params = self.bootstrap(learner, count).scheme(scheme);
        self.share_out(&params, data, |part| Ok(Fit::fit(part, data)?))
    }

    /// Refuses replicates that would outgrow the budget. Where they might, one fit shows their size.
    fn allow_replicates<Y, M: Serialize>(
        &self,
        data: &Dataset<f64, Y, Ix1>,
        replicates: usize,
    ) -> Result<(), AutoError>
    where
        Learner: Fit<Array2<f64>, Array1<Y>, EstimatorError, Object = M>,
    {
        /// A model is held with its allocations, and again in the file that is written from it.
        const BYTES_PER_SAVED_BYTE: u64 = 3;
        /// No model takes more for each row than its record and this many other numbers.
        const NUMBERS_PER_ROW: usize = 1000;

        let budget = self.common.options.budget.limit();
        let needed_for = |saved_bytes: u64| {
            (BYTES_PER_SAVED_BYTE * saved_bytes).saturating_mul(replicates as u64)
        };
        let most_numbers = data.records.nrows() * (data.records.ncols() + NUMBERS_PER_ROW);
        if needed_for((most_numbers * size_of::<f64>()) as u64) <= budget {
            return Ok(());
        }
        let mut saved = ByteCount(0);
        let model = self.common.learner(self.settings()).fit(data)?;
        rmp_serde::encode::write_named(&mut saved, &model).map_err(io::Error::other)?;
        match needed_for(saved.0) {
            needed if needed > budget => Err(AutoError::TooManyReplicates {
                replicates,
                needed,
                budget,
            }),
            _ => Ok(()),
        }
    }

    fn bootstrap<P>(&self, estimator: P, count: usize) -> BootstrapParams<P> {
        Bootstrap::params(estimator)
            .replicates(count)
            .seed(self.job.seed)
            .observer(self.common.options.observer.clone())
    }

    fn share_out<
        P: Clone,
        S: Clone,
        Y: Serialize,
        I: TargetDim + Serialize,
        M: Ensemble + Serialize + DeserializeOwned,
    >(
        &self,
        params: &BootstrapParams<P, S>,
        data: &Dataset<f64, Y, I>,
        fit: impl Fn(&BootstrapParams<P, S>) -> Result<Bootstrap<M>, AutoError>,
    ) -> Result<Option<Bootstrap<M>>, AutoError> {
        // The budget can change what `auto` means, so the basis is part of the key.
        let key = (self.job, &self.tuned.settings, self.common.basis);
        let replicates = self.team.bootstrap(&key, params, data, fit)?;
        if let Some(replicates) = &replicates {
            report::failures(replicates.failures(), &self.common.options.observer);
        }
        Ok(replicates)
    }
}

/// A writer that only counts.
struct ByteCount(u64);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
