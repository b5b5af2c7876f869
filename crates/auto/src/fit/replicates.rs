//! The bootstrap of a fit at its chosen settings. Several processes share out its replicates.

use std::io;

use linfa::dataset::{Dataset, TargetDim};
use linfa::traits::Fit;
use mercer_bootstrap::{Bootstrap, BootstrapOf, BootstrapParams, Ensemble};
use mercer_core::Observer;
use mercer_estimator::EstimatorError;
use mercer_kernel_ridge::KernelRidgeParams;
use mercer_kernels::AnyKernel;
use mercer_random_features::AnyBasis;
use ndarray::{Array1, Array2, Ix1};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::report;
use super::scheme::AnyScheme;
use super::targets::Quantities;
use crate::error::AutoError;
use crate::job::Job;
use crate::learner::Common;
use crate::model::any::{AnyClassifier, AnyRegressor};
use crate::model::estimator::Estimator;
use crate::settings::Settings;
use crate::team::Team;

pub(super) struct Replicating<'a, T> {
    pub(super) job: &'a Job,
    pub(super) common: &'a Common,
    /// What tuning chose, under which kept replicates are filed.
    pub(super) settings: Option<&'a Settings>,
    pub(super) team: &'a T,
    pub(super) scheme: AnyScheme,
    pub(super) count: usize,
}

impl<T: Team> Replicating<'_, T> {
    /// The replicates of a ridge regression, which share one basis.
    pub(super) fn ridge(
        &self,
        data: &Quantities,
        ridge: KernelRidgeParams<f64, AnyKernel, AnyBasis>,
    ) -> Result<Option<Estimator>, AutoError> {
        // The replicates are reported, and not the progress within each.
        let params = self.bootstrap(ridge.observer(Observer::default()));
        let replicates = self.share_out(&params, data, |part| Ok(part.fit(data)?))?;
        if let Some(replicates) = &replicates {
            report::ridge(&replicates.estimate(), &self.common.options.observer);
        }
        Ok(replicates.map(|replicates| Estimator::BootstrappedRidge(replicates, None)))
    }

    /// The replicates of a regression. `learner` makes its estimator from the budget and the observer.
    pub(super) fn regressor<L>(
        &self,
        data: &Dataset<f64, f64, Ix1>,
        learner: impl Fn(&Common) -> L,
    ) -> Result<Option<Estimator>, AutoError>
    where
        L: Fit<Array2<f64>, Array1<f64>, EstimatorError, Object = AnyRegressor> + Clone + Sync,
    {
        let replicates = self.whole_replicates(data, learner)?;
        Ok(replicates.map(|replicates| Estimator::BootstrappedRegressor(replicates, None)))
    }

    /// The replicates of a classifier.
    pub(super) fn classifier<L>(
        &self,
        data: &Dataset<f64, String, Ix1>,
        learner: impl Fn(&Common) -> L,
    ) -> Result<Option<Estimator>, AutoError>
    where
        L: Fit<Array2<f64>, Array1<String>, EstimatorError, Object = AnyClassifier> + Clone + Sync,
    {
        let replicates = self.whole_replicates(data, learner)?;
        Ok(replicates.map(Estimator::BootstrappedClassifier))
    }

    /// A bootstrap in which each replicate is a model of its own.
    fn whole_replicates<Y, M, L>(
        &self,
        data: &Dataset<f64, Y, Ix1>,
        learner: impl Fn(&Common) -> L,
    ) -> Result<Option<BootstrapOf<M>>, AutoError>
    where
        Y: Clone + PartialEq + Serialize + Sync,
        M: Serialize + DeserializeOwned + Send + Sync,
        L: Fit<Array2<f64>, Array1<Y>, EstimatorError, Object = M> + Clone + Sync,
    {
        self.allow_replicates(data, &learner(self.common), self.count)?;
        let learner = learner(&self.common.side_by_side());
        let params = self.bootstrap(learner);
        self.share_out(&params, data, |part| Ok(Fit::fit(part, data)?))
    }

    /// Refuses replicates that would outgrow the budget. Where they might, one fit shows their size.
    fn allow_replicates<Y, M: Serialize>(
        &self,
        data: &Dataset<f64, Y, Ix1>,
        learner: &impl Fit<Array2<f64>, Array1<Y>, EstimatorError, Object = M>,
        replicates: usize,
    ) -> Result<(), AutoError> {
        /// A model is held with its allocations, and again in the file that is written from it.
        const BYTES_PER_SAVED_BYTE: u64 = 3;
        /// No model takes more for each row than its record and this many other numbers.
        const NUMBERS_PER_ROW: usize = 1000;
        /// Its kernels take no more than so many rows would.
        const ROWS_PER_KERNEL: usize = 500;

        let budget = self.common.options.budget.limit();
        let needed_for = |saved_bytes: u64| {
            (BYTES_PER_SAVED_BYTE * saved_bytes).saturating_mul(replicates as u64)
        };
        let most_numbers =
            (data.records.nrows() + ROWS_PER_KERNEL) * (data.records.ncols() + NUMBERS_PER_ROW);
        if needed_for((most_numbers * size_of::<f64>()) as u64) <= budget {
            return Ok(());
        }
        let mut saved = ByteCount(0);
        let model = learner.fit(data)?;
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

    fn bootstrap<P>(&self, estimator: P) -> BootstrapParams<P, AnyScheme> {
        Bootstrap::params(estimator)
            .scheme(self.scheme.clone())
            .replicates(self.count)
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
        let key = (self.job, self.settings, self.common.basis);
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
