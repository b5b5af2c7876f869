//! The search on the grids of σ and λ, by the error on the ridge's own basis.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use mercer_core::Observer;
use mercer_estimator::EstimatorError;
use mercer_kernels::{BandwidthRange, Basis, FittedBasis, Kernel, Real, diagonal, points};

use super::choice::Trial;
use super::grid::{SigmaGrid, lambda_at, lambda_index_above};
use super::line_search::{GridPoint, descend};
use super::params::RidgeValidTuner;
use super::validation::{Split, Validation};
use crate::leave_one_out::LeaveOneOut;
use crate::primal::MatrixSize;
use crate::settings::Settings;
use crate::solver::is_solver_failure;
use crate::system::System;
use crate::training_set::TrainingSet;

/// The rows to refine on by default on features, where the cost is linear in them.
const PRIMAL_ROWS: usize = 30_000;
/// The rows to refine on by default on a sparse basis.
const SPARSE_ROWS: usize = 100_000;
/// The memory that the errors at every λ take for each row, on features.
const PRIMAL_BYTES_PER_ROW: u64 = 8000;

/// The most values of σ in the first pass of the scan.
const SCAN_POINTS: i32 = 12;
/// The first pass takes steps of at least a factor of 2 in σ.
pub(super) const MIN_SCAN_STRIDE: i32 = 4;
/// Refinement takes steps of a factor of √2 in σ, and of √10 in λ.
const REFINE_STRIDES: &[i32] = &[2];
/// On a sparse basis, refinement first takes steps of a factor of 2 in σ.
const SPARSE_SIGMA_STRIDES: &[i32] = &[4, 2];

/// A smaller gain in error than this share is a tie, which goes to the smoother model.
const SCAN_GAIN: f64 = 1e-4;
/// Refining is dear, so a step must gain this greater share.
const REFINE_GAIN: f64 = 2e-3;

/// Below this share of a typical entry of the matrix, λ lets a fit swing widely outside the rows.
const SMOOTH_LAMBDA: f64 = 1e-3;
/// The log likelihood that each decade of λ below that must gain.
const LIKELIHOOD_PER_DECADE: f64 = 2.0;

/// The least λ, as a share of a typical entry of the matrix times √n. In `f32` it is greater.
const MIN_RELATIVE_LAMBDA: f64 = 1e-10;
/// At this multiple of a typical entry times n, λ shrinks the fit to a constant.
const MAX_RELATIVE_LAMBDA: f64 = 1e4;
/// On a sparse basis λ stays above this share of k(x, x). Below it the iteration would crawl.
const MIN_SPARSE_LAMBDA: f64 = 1e-3;

/// The outcome of the search for λ at one σ.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    /// The index of the best λ.
    lambda_index: i32,
    /// What candidates are compared by: the error in the unit of the subsample, with any handicap
    /// for a small λ.
    pub(super) score: f64,
    /// The index of the least λ that a fit to all the rows can resolve.
    pub(super) lambda_floor: i32,
    pub(super) trial: Trial,
}

/// The rows on which an error was measured.
#[derive(Clone, Copy)]
pub(super) struct Measurement {
    /// The number of distinct rows.
    rows: usize,
    /// The error is a multiple of the square of this.
    unit: f64,
}

impl Measurement {
    pub(super) fn on<F: Real>(subsample: &LeaveOneOut<F>) -> Self {
        Self {
            rows: subsample.system.order(),
            unit: subsample.unit,
        }
    }
}

pub(super) struct Search<'a, F: Real, K, B> {
    pub(super) tuner: &'a RidgeValidTuner<F, K, B>,
    pub(super) training: &'a TrainingSet<'a, F>,
    /// The settings of the ridge, without its observer.
    settings: Settings,
    /// The kernel whose σ is searched. It is the given one until its parts are tuned.
    pub(super) kernel: K,
    /// `None` if σ is not searched.
    pub(super) sigma_grid: Option<SigmaGrid>,
    /// What the scan's rows gave, by the index of σ.
    pub(super) scanned: HashMap<i32, Candidate>,
    /// The number of steps that the observer has heard of.
    steps: usize,
    pub(super) trials: Vec<Trial>,
}

impl<'a, F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> Search<'a, F, K, B> {
    pub(super) fn new(
        tuner: &'a RidgeValidTuner<F, K, B>,
        training: &'a TrainingSet<'a, F>,
    ) -> Self {
        let mut settings = tuner.ridge.settings();
        settings.options.observer = Observer::default();
        Self {
            tuner,
            training,
            settings,
            kernel: tuner.ridge.kernel.clone(),
            sigma_grid: None,
            scanned: HashMap::new(),
            steps: 0,
            trials: Vec::new(),
        }
    }

    pub(super) fn searches_sigma(&self) -> bool {
        !self.tuner.keep_sigma && self.kernel.with_bandwidth(1.0).is_some()
    }

    /// The number of sites that may be tuned on.
    pub(super) fn available_sites(&self) -> usize {
        let max_rows = self.tuner.max_rows.unwrap_or(usize::MAX);
        max_rows.min(self.training.site_count())
    }

    /// The rows at up to `max_sites` random sites, or at fewer if the budget requires it.
    pub(super) fn subsample(
        &self,
        max_sites: usize,
        bytes_for: fn(usize) -> u64,
    ) -> Result<LeaveOneOut<'a, F>, EstimatorError> {
        let sites = self.training.site_count();
        let mut count = max_sites.min(sites);
        while count > 2 && !self.settings.affords(bytes_for(count)) {
            count = count * 9 / 10;
        }

        // They are always drawn at one length, so that a smaller subsample lies within a larger.
        let length = self.tuner.max_rows.unwrap_or(PRIMAL_ROWS);
        let mut chosen = points::sample(sites, length, self.tuner.seed);
        chosen.truncate(count);
        LeaveOneOut::new(
            self.training,
            self.training.rows_at(&chosen),
            &self.settings,
        )
    }

    /// The index of the best σ on the small subsample.
    pub(super) fn scan(&mut self, small: &LeaveOneOut<F>) -> Result<i32, EstimatorError> {
        self.scanned.clear();
        if !self.searches_sigma() {
            self.scanned_at(small, 0)?;
            return Ok(0);
        }

        // Starting at the neighbours' distance finds structure inside clumps that lie far apart.
        let range = BandwidthRange::of(&self.kernel, &small.system.points.view())?;
        let grid = SigmaGrid {
            origin: range.median,
        };
        self.sigma_grid = Some(grid);
        let lowest = grid.index_below(range.narrowest);
        let highest = grid.index_below(range.widest);
        let stride = ((highest - lowest) / SCAN_POINTS + 1).max(MIN_SCAN_STRIDE);

        let mut best = GridPoint {
            index: highest,
            error: f64::INFINITY,
        };
        for index in (lowest..=highest).rev().step_by(stride as usize) {
            let error = self.scanned_at(small, index)?.score;
            if error < best.error * (1.0 - SCAN_GAIN) {
                best = GridPoint { index, error };
            }
        }

        self.descend_scan(small, best.index, stride)
    }

    /// Walks downhill along σ on the small subsample, by `stride` and then by its halves.
    pub(super) fn descend_scan(
        &mut self,
        small: &LeaveOneOut<F>,
        start: i32,
        stride: i32,
    ) -> Result<i32, EstimatorError> {
        let end = descend(start, &halvings(stride), SCAN_GAIN, |index| {
            self.scanned_at(small, index)
                .map(|candidate| candidate.score)
        })?;
        Ok(end.index)
    }

    /// The best λ at one σ on the small subsample, which is computed only once.
    pub(super) fn scanned_at(
        &mut self,
        small: &LeaveOneOut<F>,
        sigma_index: i32,
    ) -> Result<Candidate, EstimatorError> {
        if let Some(&candidate) = self.scanned.get(&sigma_index) {
            return Ok(candidate);
        }
        let candidate = self.try_every_lambda(small, sigma_index)?;
        self.scanned.insert(sigma_index, candidate);
        Ok(candidate)
    }

    /// The best settings near the σ at `start` on more rows, if there are more and they can be solved.
    pub(super) fn refine(
        &mut self,
        small: &LeaveOneOut<F>,
        start: i32,
    ) -> Result<Option<Candidate>, EstimatorError> {
        if self.available_sites() <= small.system.order() {
            return Ok(None);
        }
        let Some(basis) = self.basis_at(&small.system, start)? else {
            return Ok(None);
        };
        if basis.as_sparse().is_some() {
            return self.refine_by_validation(small, start);
        }

        let max_rows = self.tuner.max_rows.unwrap_or(PRIMAL_ROWS);
        let large = self.subsample(max_rows, |rows| PRIMAL_BYTES_PER_ROW * rows as u64)?;
        if large.system.order() <= small.system.order() {
            return Ok(None);
        }

        let refined = self.walk_sigma(start, REFINE_STRIDES, |search, index| {
            search.try_every_lambda(&large, index).map(Some)
        });
        // The features' eigendecomposition needs more memory than their fit, which can still go on.
        if is_solver_failure(&refined) {
            return Ok(None);
        }
        refined
    }

    /// Refines on a sparse basis, by the error on held-out rows.
    fn refine_by_validation(
        &mut self,
        small: &LeaveOneOut<F>,
        start: i32,
    ) -> Result<Option<Candidate>, EstimatorError> {
        let max_sites = self.tuner.max_rows.unwrap_or(SPARSE_ROWS);
        let sites = points::sample(self.training.site_count(), max_sites, self.tuner.seed);
        let split = Split::new(self.training, &sites, &self.settings);
        let measurement = Measurement {
            rows: sites.len(),
            unit: small.unit,
        };

        let mut lambda_index = self.scanned_at(small, start)?.lambda_index;
        self.walk_sigma(start, SPARSE_SIGMA_STRIDES, |search, sigma_index| {
            let Some(kernel) = search.kernel_at(sigma_index) else {
                return Ok(None);
            };
            let basis = search.fit_basis(&kernel, &split.fitted)?;
            let floor = sparse_lambda_floor(&kernel, &small.system);
            let validation = Validation::new(&split, &basis, &search.settings)?;
            let best = search.walk_lambda(lambda_index, floor, |settings| {
                validation.error(settings, measurement.unit)
            })?;
            lambda_index = best.index;
            let sigma = search.sigma_at(sigma_index);
            Ok(Some(search.record(measurement, sigma, best, floor)))
        })
    }

    /// Walks downhill along σ from `start`, if σ is searched. The result is `None` if the best error
    /// is not finite.
    fn walk_sigma(
        &mut self,
        start: i32,
        strides: &[i32],
        mut candidate_at: impl FnMut(&mut Self, i32) -> Result<Option<Candidate>, EstimatorError>,
    ) -> Result<Option<Candidate>, EstimatorError> {
        let strides = if self.sigma_grid.is_some() {
            strides
        } else {
            &[]
        };
        let mut candidates = HashMap::new();
        let end = descend::<EstimatorError>(start, strides, REFINE_GAIN, |index| {
            let Some(candidate) = candidate_at(self, index)? else {
                return Ok(f64::INFINITY);
            };
            candidates.insert(index, candidate);
            Ok(candidate.score)
        })?;
        Ok(candidates
            .remove(&end.index)
            .filter(|_| end.error.is_finite()))
    }

    /// Walks downhill along λ from `start`, if λ is searched, and never goes below `floor`.
    pub(super) fn walk_lambda(
        &mut self,
        start: i32,
        floor: i32,
        error_with: impl Fn(&Settings) -> Result<f64, EstimatorError>,
    ) -> Result<GridPoint, EstimatorError> {
        let strides = if self.tuner.keep_lambda {
            &[]
        } else {
            REFINE_STRIDES
        };
        descend(start.max(floor), strides, REFINE_GAIN, |index| {
            if index < floor {
                return Ok(f64::INFINITY);
            }
            let error = error_with(&self.settings.with_lambda(self.lambda_at(index)))?;
            self.report_step()?;
            Ok(if error.is_nan() { f64::INFINITY } else { error })
        })
    }

    /// The best λ at one σ, of all from the rounding floor to where the fit is a constant.
    fn try_every_lambda(
        &mut self,
        subsample: &LeaveOneOut<F>,
        sigma_index: i32,
    ) -> Result<Candidate, EstimatorError> {
        let mut indices = 0..=0;
        let mut smooth_lambda = 0.0;
        let mut best = GridPoint {
            index: 0,
            error: f64::INFINITY,
        };
        let mut best_score = f64::INFINITY;
        if let Some(basis) = self.basis_at(&subsample.system, sigma_index)? {
            // The greatest λ comes first, so that it wins a tie.
            let errors = subsample.errors(&basis, &self.settings, |size| {
                if !self.tuner.keep_lambda {
                    let rows = subsample.system.order();
                    smooth_lambda = SMOOTH_LAMBDA * size.least / rows as f64;
                    indices = self.lambda_indices(size, rows);
                }
                indices
                    .clone()
                    .rev()
                    .map(|index| self.lambda_at(index))
                    .collect()
            })?;
            for (index, error) in indices.clone().rev().zip(errors) {
                let Some(error) = error else {
                    continue;
                };
                let score =
                    error * handicap(lambda_at(index), smooth_lambda, subsample.row_count());
                if score < best_score * (1.0 - SCAN_GAIN) {
                    best = GridPoint { index, error };
                    best_score = score;
                }
            }
        }
        self.report_step()?;

        let measurement = Measurement::on(subsample);
        Ok(Candidate {
            score: best_score,
            ..self.record(
                measurement,
                self.sigma_at(sigma_index),
                best,
                *indices.start(),
            )
        })
    }

    /// The λ that are worth trying for all the sites, given the size of the matrix of so many `rows`.
    fn lambda_indices(&self, size: MatrixSize, rows: usize) -> RangeInclusive<i32> {
        let index_for = |size: f64, factor: f64| {
            let typical_entry = if size > 0.0 { size / rows as f64 } else { 1.0 };
            lambda_index_above(typical_entry.log10() + factor.log10())
        };
        let sites = self.training.site_count() as f64;
        let resolution = MIN_RELATIVE_LAMBDA.max(128.0 * F::epsilon().widen());
        let lowest = index_for(size.least, resolution * sites.sqrt());
        let highest = index_for(size.greatest, MAX_RELATIVE_LAMBDA * sites);
        lowest..=highest
    }

    /// The candidate of the best λ at one σ. It is added to the trials if its error is finite.
    pub(super) fn record(
        &mut self,
        measurement: Measurement,
        sigma: Option<f64>,
        best: GridPoint,
        lambda_floor: i32,
    ) -> Candidate {
        let trial = Trial {
            sigma,
            lambda: self.lambda_at(best.index),
            error: best.error * measurement.unit * measurement.unit,
            rows: measurement.rows,
            rmse: Some(best.error.sqrt() * measurement.unit),
        };
        if best.error.is_finite() {
            self.trials.push(trial);
        }
        Candidate {
            lambda_index: best.index,
            score: best.error,
            lambda_floor,
            trial,
        }
    }

    fn sigma_at(&self, index: i32) -> Option<f64> {
        self.sigma_grid.map(|grid| grid.sigma_at(index))
    }

    fn lambda_at(&self, index: i32) -> f64 {
        if self.tuner.keep_lambda {
            self.settings.lambda
        } else {
            lambda_at(index)
        }
    }

    /// The kernel with the bandwidth `sigma`, or as it is if that is `None`.
    pub(super) fn kernel_with(&self, sigma: Option<f64>) -> K {
        let rescaled = sigma.and_then(|sigma| self.kernel.with_bandwidth(sigma));
        rescaled.unwrap_or_else(|| self.kernel.clone())
    }

    fn kernel_at(&self, sigma_index: i32) -> Option<K> {
        self.ready_to_compute(self.kernel_with(self.sigma_at(sigma_index)))
    }

    /// The kernel to compute with, or `None` where σ leaves the range of the float type.
    pub(super) fn ready_to_compute(&self, kernel: K) -> Option<K> {
        let kernel = self
            .tuner
            .ridge
            .centre_if_allowed(kernel, self.training.points());
        kernel.check().is_ok().then_some(kernel)
    }

    fn basis_at(
        &self,
        system: &System<F>,
        sigma_index: i32,
    ) -> Result<Option<B::Fitted>, EstimatorError> {
        match self.kernel_at(sigma_index) {
            Some(kernel) => self.fit_basis(&kernel, system).map(Some),
            None => Ok(None),
        }
    }

    fn fit_basis(&self, kernel: &K, system: &System<F>) -> Result<B::Fitted, EstimatorError> {
        let basis = &self.tuner.ridge.basis;
        basis
            .fit(kernel, system.points.view(), self.settings.budget())
            .map_err(|error| system.blame(error))
    }

    fn report_step(&mut self) -> Result<(), EstimatorError> {
        self.steps += 1;
        Ok(self
            .tuner
            .ridge
            .observer()
            .report("tuning", self.steps, None)?)
    }
}

/// The factor on an error at a λ below `smooth_lambda`, by which the smoother of two settings wins
/// when their errors are within noise.
///
/// A mean square of n errors must fall by the share 2/n to gain one unit of log likelihood.
fn handicap(lambda: f64, smooth_lambda: f64, rows: usize) -> f64 {
    let decades = (smooth_lambda / lambda).log10().max(0.0);
    1.0 + 2.0 * LIKELIHOOD_PER_DECADE * decades / rows as f64
}

/// `stride`, and then its halves, rounded up, down to 1.
fn halvings(mut stride: i32) -> Vec<i32> {
    let mut strides = vec![stride];
    while stride > 1 {
        stride = (stride + 1) / 2;
        strides.push(stride);
    }
    strides
}

/// The index of the least λ that is tried on a sparse basis.
fn sparse_lambda_floor<F: Real>(kernel: &impl Kernel<F>, system: &System<F>) -> i32 {
    let entries = diagonal(kernel, system.points.view()).mapv(F::widen);
    let typical_entry = entries.abs().mean().unwrap_or(1.0).max(f64::MIN_POSITIVE);
    lambda_index_above((MIN_SPARSE_LAMBDA * typical_entry).log10())
}
