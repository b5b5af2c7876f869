//! The confidence bands and the replicates of a streamed fit, from one more reading of each shard.

use mercer_kernel_ridge::{ConfidenceBands, ConfidenceSums, PoissonSums, RidgeBootstrap};
use mercer_kernels::AnyKernel;
use mercer_random_features::AnyBasis;
use ndarray::Ix2;
use serde::{Deserialize, Serialize};

use super::batches::{Batches, Equations};
use super::calibration::unless_failed;
use super::confidence::{add_to_confidence, confidence_sums};
use super::reading::Reading;
use super::targets::Training;
use crate::error::AutoError;
use crate::event::AutoEvent;
use crate::job::Job;
use crate::learner::Common;
use crate::team::Team;

#[derive(Serialize, Deserialize)]
pub(super) struct BandSums {
    /// For each target, unless the kernel has no such bands.
    confidence: Vec<ConfidenceSums<f64, AnyKernel>>,
    /// The fit to all the rows with the sums of its replicates, if the job has a bootstrap.
    bootstrap: Option<(Equations, PoissonSums)>,
}

impl BandSums {
    /// The sums of no rows. `equations` are those of all the shards.
    pub(super) fn new(
        job: &Job,
        common: &Common,
        kernel: &AnyKernel,
        sample: &Training,
        equations: &Equations,
    ) -> Result<Self, AutoError> {
        let confidence = unless_failed(
            confidence_sums(common, kernel, sample),
            AutoEvent::NoConfidenceBands,
            &common.options.observer,
        )?;
        let bootstrap = match job.bootstrap {
            Some(count) => Some((equations.clone(), equations.poisson_sums(count, job.seed)?)),
            None => None,
        };
        Ok(Self {
            confidence: confidence.unwrap_or_default(),
            bootstrap,
        })
    }

    /// Adds this process's rows. The result is the sums of all the shards on process 0, and `None` on the
    /// others.
    pub(super) fn over_all_rows(
        mut self,
        reading: &mut Reading,
        team: &impl Team,
        batches: &Batches,
    ) -> Result<Option<Self>, AutoError> {
        let empty_confidence = self.confidence.clone();
        let mut own_replicates = self.bootstrap.as_ref().map(|(_, sums)| sums.clone());
        batches.for_each(reading, "bootstrap", |batch| {
            if let (Some((equations, _)), Some(sums)) = (&self.bootstrap, &mut own_replicates) {
                equations.add_to_replicates(sums, batch)?;
            }
            add_to_confidence(
                &mut self.confidence,
                &batch.records,
                &batch.targets,
                &batch.weights,
            )
        })?;

        let own_confidence = std::mem::replace(&mut self.confidence, empty_confidence);
        let Some(shards) = team.gather((own_confidence, own_replicates))? else {
            return Ok(None);
        };
        for shard in shards {
            let (confidence, replicates) = shard?;
            for (sums, more) in self.confidence.iter_mut().zip(&confidence) {
                sums.merge(more)?;
            }
            if let (Some((_, sums)), Some(more)) = (&mut self.bootstrap, &replicates) {
                sums.merge(more)?;
            }
        }
        Ok(Some(self))
    }

    pub(super) fn confidence_bands(
        &self,
    ) -> Result<Vec<ConfidenceBands<f64, AnyKernel>>, AutoError> {
        self.confidence
            .iter()
            .map(|sums| Ok(sums.bands()?))
            .collect()
    }

    pub(super) fn replicates(
        &self,
    ) -> Result<Option<RidgeBootstrap<f64, AnyKernel, AnyBasis, Ix2>>, AutoError> {
        match &self.bootstrap {
            Some((equations, sums)) => Ok(Some(equations.replicates(sums)?)),
            None => Ok(None),
        }
    }
}
