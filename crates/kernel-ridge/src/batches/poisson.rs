//! A bootstrap of a fit in batches, which never holds its rows.
//!
//! A Poisson weight of mean 1 stands in for the number of times that a row is drawn, and needs no
//! knowledge of the other rows: Hanley and MacGibbon (2006), "Creating non-parametric bootstrap samples
//! using Poisson frequencies". Each replicate is one Newton step from the fit to all the rows, so it
//! needs a vector of sums and not a matrix: Kline and Santos (2012), "A score based approach to wild
//! bootstrap inference".

use std::sync::Arc;

use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase, TargetDim};
use mercer_bootstrap::Bootstrap;
use mercer_core::{CoreError, TryPredict};
use mercer_estimator::{CheckedRows, EstimatorError, as_columns};
use mercer_kernels::{Basis, FittedBasis, Real, points};
use ndarray::{Array1, Array2, ArrayBase, Axis, Data, Ix2, s};
use rand::Rng;
use rand_distr::Poisson;
use serde::{Deserialize, Serialize};

use super::equations::NormalEquations;
use super::response::NoiseSums;
use crate::bootstrap::{RidgeBootstrap, RidgeEnsemble};
use crate::left_out::LeftOut;
use crate::solution::Solution;
use crate::solver::Solved;

/// The sums that the replicates of [`NormalEquations`] need, from a second pass over the same rows.
///
/// Start with [`NormalEquations::poisson_sums`]. Their size is the features times the replicates, and
/// those of several shards can be merged. The replicates are right to first order, so the rows should
/// outnumber the features several times.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PoissonSums {
    /// A column for each target of each replicate in turn.
    sums: NoiseSums,
    replicates: usize,
    seed: u64,
    weight: f64,
}

impl PoissonSums {
    /// Adds the sums of another shard, which began as a clone of these.
    pub fn merge(&mut self, other: &Self) -> Result<(), EstimatorError> {
        self.sums.merge(&other.sums)?;
        self.weight += other.weight;
        Ok(())
    }
}

/// The rows of a batch that have weight, with what the model leaves of their targets.
struct Residuals<F> {
    records: Array2<F>,
    weights: Array1<f64>,
    values: Array2<f64>,
}

impl<F: Real, K, B: Basis<F, K>, I: TargetDim> NormalEquations<F, K, B, I> {
    /// Empty sums for so many replicates of the fit. Every row must have been added to the equations.
    pub fn poisson_sums(
        &self,
        replicates: usize,
        seed: u64,
    ) -> Result<PoissonSums, EstimatorError> {
        let is_valid = Bootstrap::params(()).replicates(replicates).check().is_ok();
        CoreError::require(
            is_valid,
            "the number of replicates",
            replicates as f64,
            "from 1 to 10,000,000",
        )?;
        let model = self.model()?;
        let draws = replicates * model.intercept().len();
        Ok(PoissonSums {
            sums: NoiseSums::new(model.basis().size(), draws, seed, self.budget())?,
            replicates,
            seed,
            weight: 0.0,
        })
    }

    /// Gives each row of a batch its weight in each replicate, and adds it to the `sums`.
    pub fn add_to_replicates(
        &self,
        sums: &mut PoissonSums,
        batch: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F, Ix = I>>,
    ) -> Result<(), EstimatorError> {
        self.check_sums(sums)?;
        let residuals = match self.residuals(batch) {
            Err(EstimatorError::Core(CoreError::NoRows)) => return Ok(()),
            outcome => outcome?,
        };
        let counts = Poisson::new(1.0).expect("1 is a mean");
        let targets = residuals.values.ncols();
        sums.sums.add(
            &self.checked_features()?,
            residuals.records.view(),
            self.budget(),
            |row, generator, mut out| {
                for mut replicate in out.axis_chunks_iter_mut(Axis(0), targets) {
                    let count: f64 = generator.sample(counts);
                    replicate.scaled_add(
                        (count - 1.0) * residuals.weights[row],
                        &residuals.values.row(row),
                    );
                }
            },
        )?;
        sums.weight += residuals.weights.sum();
        Ok(())
    }

    /// The fit with its replicates, once the `sums` have seen the same rows as the equations.
    pub fn replicates(
        &self,
        sums: &PoissonSums,
    ) -> Result<RidgeBootstrap<F, K, B, I>, EstimatorError> {
        self.check_sums(sums)?;
        if (sums.weight - self.weight()).abs() > 1e-6 * self.weight() {
            return Err(CoreError::Unsuited(
                "the replicates have not seen the same rows as the equations",
            )
            .into());
        }
        let model = self.model()?;
        let coefficients = model.coefficients().mapv(F::widen);
        let intercept = model.intercept().mapv(F::widen);
        let changes = self
            .response()?
            .to_noise(&sums.sums, None)
            .unwhiten(&self.checked_features()?);

        let mut members =
            vec![Solution::new(coefficients.clone(), intercept.clone(), Solved::DIRECTLY).cast()?];
        for replicate in 0..sums.replicates {
            let columns = replicate * intercept.len()..(replicate + 1) * intercept.len();
            let own = Solution::new(
                &coefficients + &changes.coefficients.slice(s![.., columns.clone()]),
                &intercept + &changes.intercept.slice(s![columns]),
                Solved::DIRECTLY,
            );
            members.push(own.cast()?);
        }
        let ensemble = RidgeEnsemble::new(Arc::clone(&model.function.basis), &members);
        Ok(Bootstrap::of_ensemble(
            ensemble,
            model.basis().columns(),
            sums.seed,
        ))
    }

    /// The leave-one-out residuals of some rows that have been added. Those of weight 0 are passed over.
    pub fn left_out(
        &self,
        rows: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F, Ix = I>>,
    ) -> Result<LeftOut, EstimatorError> {
        let residuals = self.residuals(rows)?;
        let leverages = self
            .response()?
            .leverages(residuals.records.view(), self.budget())?;
        let complements =
            (1.0 - leverages * residuals.weights).mapv(|complement| complement.max(f64::EPSILON));
        Ok(LeftOut {
            residuals: residuals.values / complements.view().insert_axis(Axis(1)),
            complements,
        })
    }

    fn residuals(
        &self,
        batch: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F, Ix = I>>,
    ) -> Result<Residuals<F>, EstimatorError> {
        let model = self.model()?;
        let (checked, targets) =
            CheckedRows::regression(batch, |records| model.basis().check_points(records))?;
        let expected = model.intercept().len();
        if targets.ncols() != expected {
            return Err(EstimatorError::Targets {
                expected,
                found: targets.ncols(),
            });
        }
        let records = points::select(batch.records.view(), &checked.rows);
        let predictions = model
            .try_predict(&records)
            .map_err(|error| error.map_row(|row| checked.rows[row]))?;
        Ok(Residuals {
            values: targets.mapv(F::widen) - as_columns(predictions.view()).mapv(F::widen),
            records,
            weights: checked.weights.into(),
        })
    }

    fn check_sums(&self, sums: &PoissonSums) -> Result<(), EstimatorError> {
        let model = self.model()?;
        let draws = sums.replicates.saturating_mul(model.intercept().len());
        if !sums.sums.has_shape(model.basis().size(), draws) {
            return Err(EstimatorError::OtherBasis);
        }
        Ok(())
    }
}
