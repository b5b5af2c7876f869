//! The stages of tuning: a scan of σ on a few rows, and then a refinement on more.
//!
//! The exact kernel is refined by gradient. Any other basis is refined on the grid, by its own error.

use std::mem;

use mercer_estimator::EstimatorError;
use mercer_kernel_learning::Start;
use mercer_kernels::{Basis, Kernel, Real};
use mercer_linalg::{Eigen, Symmetric};

use super::choice::Choice;
use super::gradient::{Descent, Setting, narrowing_for};
use super::grid::{SigmaGrid, lambda_at, lambda_index_near};
use super::params::RidgeValidTuner;
use super::parts::tuned_positions;
use super::search::{Candidate, MIN_SCAN_STRIDE, Measurement, Search};
use crate::dual::direct;
use crate::leave_one_out::LeaveOneOut;
use crate::training_set::TrainingSet;

/// The rows of the scan. An eigendecomposition of this size takes a fraction of a second.
const SCAN_ROWS: usize = 1500;
/// The rows of a scan that only gives the gradient its start.
const FIRST_SCAN_ROWS: usize = 500;
/// The rows on which λ is settled by default on the exact kernel. The cost is cubic in them.
const DUAL_ROWS: usize = 5000;
/// A first scan that leaves more than this share of a constant's error may have had too few rows.
const MOST_ERROR_LEFT: f64 = 0.95;

/// The tuned kernel, and the record of the choice.
pub(super) fn tune<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>>(
    tuner: &RidgeValidTuner<F, K, B>,
    training: &TrainingSet<F>,
) -> Result<(K, Choice), EstimatorError> {
    let mut search = Search::new(tuner, training);
    let best = search.run()?;
    if !best.score.is_finite() {
        return Err(EstimatorError::Overflow);
    }
    let kernel = search.kernel_with(best.trial.sigma);
    let choice = Choice {
        best: best.trial,
        trials: search.trials,
    };
    Ok((kernel, choice))
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> Search<'_, F, K, B> {
    fn run(&mut self) -> Result<Candidate, EstimatorError> {
        let scan_rows = self.tuner.max_rows.unwrap_or(SCAN_ROWS).min(SCAN_ROWS);
        let small = self.subsample(scan_rows, Eigen::bytes)?;
        let points = small.system.points.view();
        let positions = if self.tuner.keep_sigma {
            Vec::new()
        } else {
            tuned_positions(&self.kernel, points)
        };
        if self.tuner.is_exact_on(points) {
            self.on_exact_kernel(&small, &positions)
        } else {
            self.on_own_basis(&small, &positions)
        }
    }

    /// Whether there is more to tune than one σ, given the `positions` of the tuned parameters.
    fn has_parts(&self, positions: &[usize]) -> bool {
        positions.len() > usize::from(self.searches_sigma())
    }

    fn on_exact_kernel(
        &mut self,
        small: &LeaveOneOut<F>,
        positions: &[usize],
    ) -> Result<Candidate, EstimatorError> {
        let scanned = self.first_scan(small)?;
        let refined = if self.has_parts(positions) {
            self.refine_parts(&scanned, positions)?
        } else if self.available_sites() > scanned.trial.rows {
            self.refine_sigma(&scanned, positions)?
        } else {
            Some(scanned)
        };
        match refined {
            Some(best) => Ok(best),
            // Cholesky failed, as it does on an indefinite kernel, so the scan must serve alone.
            None => self.best_of_scan(small),
        }
    }

    fn on_own_basis(
        &mut self,
        small: &LeaveOneOut<F>,
        positions: &[usize],
    ) -> Result<Candidate, EstimatorError> {
        let mut sigma_index = self.scan(small)?;
        if self.has_parts(positions) {
            sigma_index = self.tune_parts_on_basis(small, sigma_index, positions)?;
        }
        match self.refine(small, sigma_index)? {
            Some(refined) => Ok(refined),
            None => self.scanned_at(small, sigma_index),
        }
    }

    /// Scans a part of the small subsample, or the whole of it if that part shows next to nothing.
    fn first_scan(&mut self, small: &LeaveOneOut<F>) -> Result<Candidate, EstimatorError> {
        // Without a σ, one eigendecomposition is the whole scan, so it can take more rows.
        if self.searches_sigma() && small.system.order() > FIRST_SCAN_ROWS {
            let fewer = self.subsample(FIRST_SCAN_ROWS, Eigen::bytes)?;
            let scanned = self.best_of_scan(&fewer)?;
            if scanned.score < MOST_ERROR_LEFT * fewer.error_of_constant() {
                return Ok(scanned);
            }
        }
        self.best_of_scan(small)
    }

    fn best_of_scan(&mut self, subsample: &LeaveOneOut<F>) -> Result<Candidate, EstimatorError> {
        let sigma_index = self.scan(subsample)?;
        self.scanned_at(subsample, sigma_index)
    }

    /// Follows the gradient from the scan's best σ and λ. It is `None` where Cholesky fails.
    fn refine_sigma(
        &mut self,
        scanned: &Candidate,
        positions: &[usize],
    ) -> Result<Option<Candidate>, EstimatorError> {
        let Some(end) = self.follow_gradient(scanned, Start::AsGiven, positions)? else {
            return Ok(None);
        };

        // Rounding to the grids keeps the last digits of the data out of the choice.
        let sites = self.available_sites();
        let sigma = match (self.sigma_grid, end.kernel.bandwidth()) {
            (Some(grid), Some(sigma)) => Some(grid.rounded(sigma * narrowing_for(sites))),
            _ => None,
        };
        let lambda_index = lambda_index_near(end.lambda);
        self.settle_lambda(sigma, lambda_index, scanned.lambda_floor)
    }

    /// Tunes each part, after a scan that stretched them together. It is `None` where Cholesky fails.
    fn refine_parts(
        &mut self,
        scanned: &Candidate,
        positions: &[usize],
    ) -> Result<Option<Candidate>, EstimatorError> {
        let Some(end) = self.follow_gradient(scanned, Start::FromData, positions)? else {
            return Ok(None);
        };
        self.kernel = end.kernel;
        let sigma = self.kernel.bandwidth().filter(|_| self.searches_sigma());
        self.settle_lambda(sigma, lambda_index_near(end.lambda), scanned.lambda_floor)
    }

    /// Sets the parts against each other on the exact kernel, and then stretches them together by the
    /// error on the ridge's basis. The result is the index of the best σ.
    fn tune_parts_on_basis(
        &mut self,
        small: &LeaveOneOut<F>,
        start: i32,
        positions: &[usize],
    ) -> Result<i32, EstimatorError> {
        let scanned = self.scanned_at(small, start)?;
        let Some(end) = self.follow_gradient(&scanned, Start::FromData, positions)? else {
            return Ok(start);
        };

        let given_kernel = mem::replace(&mut self.kernel, end.kernel);
        let given_grid = self.sigma_grid;
        let given_scan = mem::take(&mut self.scanned);
        let mut best = 0;
        if given_grid.is_some() {
            self.sigma_grid = self.kernel.bandwidth().map(|origin| SigmaGrid { origin });
            best = self.descend_scan(small, 0, MIN_SCAN_STRIDE)?;
        }
        if self.scanned_at(small, best)?.score < scanned.score {
            return Ok(best);
        }

        // What suits the exact kernel does not suit this basis.
        self.kernel = given_kernel;
        self.sigma_grid = given_grid;
        self.scanned = given_scan;
        Ok(start)
    }

    fn follow_gradient(
        &self,
        scanned: &Candidate,
        start: Start,
        positions: &[usize],
    ) -> Result<Option<Setting<K>>, EstimatorError> {
        let descent = Descent {
            from: Setting {
                kernel: self.kernel_with(scanned.trial.sigma),
                lambda: scanned.trial.lambda,
            },
            start,
            positions,
            least_lambda: lambda_at(scanned.lambda_floor),
        };
        descent.run(self.tuner, self.training)
    }

    /// Walks along λ by the exact kernel's error on many rows, and records where it ends. It is `None`
    /// where Cholesky fails.
    fn settle_lambda(
        &mut self,
        sigma: Option<f64>,
        start: i32,
        lambda_floor: i32,
    ) -> Result<Option<Candidate>, EstimatorError> {
        let Some(kernel) = self.ready_to_compute(self.kernel_with(sigma)) else {
            return Ok(None);
        };
        let rows = self.tuner.max_rows.unwrap_or(DUAL_ROWS);
        let large = self.subsample(rows, Symmetric::<F>::bytes)?;
        let gram = large.system.operator(&kernel);
        let best = self.walk_lambda(start, lambda_floor, |settings| {
            let influence = direct::influence(&large.system, &gram, settings)?;
            Ok(influence.map_or(f64::INFINITY, |influence| large.error(&influence)))
        })?;
        if best.error.is_infinite() {
            return Ok(None);
        }
        Ok(Some(self.record(
            Measurement::on(&large),
            sigma,
            best,
            lambda_floor,
        )))
    }
}
