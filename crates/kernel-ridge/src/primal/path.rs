//! Leave-one-out on features: one pass for the normal equations, and one for the leverages.

use mercer_estimator::EstimatorError;
use mercer_kernels::{Features, Real};
use mercer_linalg::{keep_freed_memory, product, set_product};
use ndarray::{Array1, Array2, Axis, NewAxis, ShapeBuilder, concatenate, s};
use rayon::prelude::*;

use super::direct::RankRevealing;
use super::eigenbasis::Eigenbasis;
use super::moments::{DesignRows, Whitening};
use super::normal::NormalSystem;
use super::qr::QrSystem;
use crate::arrays::column;
use crate::influence::{Influence, SpectralSums};
use crate::settings::Settings;
use crate::system::System;

/// The share in the null space is found by subtracting from 1 here, so less than this is rounding.
const NULL_SHARE_TOLERANCE: f64 = 1e-11;
/// The rows whose features each thread holds at a time.
const CHUNK_ROWS: usize = 384;
/// No feature counts as smaller than this share of all of them.
const MIN_RELATIVE_SCATTER: f64 = 1e-30;

/// The size of the matrix to which λ is added, which sets the range of λ that is worth trying.
#[derive(Clone, Copy)]
pub(crate) struct MatrixSize {
    /// The size of its smallest part that rounding does not hide.
    pub(crate) least: f64,
    pub(crate) greatest: f64,
}

impl MatrixSize {
    pub(crate) fn uniform(size: f64) -> Self {
        Self {
            least: size,
            greatest: size,
        }
    }
}

/// The fits of a system on features at any number of λ.
pub(crate) struct RegularisationPath<'a, F: Real> {
    system: &'a System<'a, F>,
    features: Features<'a, F>,
    settings: &'a Settings,
    normal: NormalSystem,
    fallback: RankRevealing,
}

impl<'a, F: Real> RegularisationPath<'a, F> {
    pub(crate) fn new(
        system: &'a System<F>,
        features: Features<'a, F>,
        fallback: RankRevealing,
        settings: &'a Settings,
    ) -> Result<Self, EstimatorError> {
        Ok(Self {
            normal: NormalSystem::of(system, &features, settings)?,
            system,
            features,
            settings,
            fallback,
        })
    }

    pub(crate) fn matrix_size(&self) -> MatrixSize {
        let trace = self.normal.scatters().sum();
        // Whitening makes small features out of large ones that cancel, so they round as those do.
        let is_whitened = self.features.condition() > 1.0;
        // Where the features can interpolate, a smaller λ leaves only rounding of 1 less each leverage.
        let can_interpolate = self.system.order() <= self.features.size() + 1;
        if is_whitened || can_interpolate || !self.normal.is_graded() {
            return MatrixSize::uniform(trace);
        }
        MatrixSize {
            least: self
                .normal
                .least_scatter()
                .max(MIN_RELATIVE_SCATTER * trace),
            greatest: trace,
        }
    }

    /// What leave-one-out needs at each λ.
    pub(crate) fn influences(&self, lambdas: &[f64]) -> Result<Vec<Influence>, EstimatorError> {
        keep_freed_memory();
        let budget = self.settings.budget();
        // Each site has its sums and then its influences, for each λ and each target.
        let values_per_site = 2 * (lambdas.len() + 1) * (self.system.target_count() + 2);
        budget.allow((size_of::<f64>() * values_per_site) as u64 * self.system.order() as u64)?;

        if self.normal.is_graded() {
            self.influences_one_by_one(lambdas)
        } else {
            self.influences_together(lambdas)
        }
    }

    /// Uses one decomposition for all the λ.
    fn influences_together(&self, lambdas: &[f64]) -> Result<Vec<Influence>, EstimatorError> {
        let mut eigenbasis = self.normal.eigenbasis(self.settings.budget())?;
        let is_resolved = self.normal.is_resolved(&eigenbasis, least(lambdas));
        if !is_resolved && self.fallback == RankRevealing::Qr {
            eigenbasis = self.qr_system()?.eigenbasis()?;
        }
        let sums = self.spectral_sums(&eigenbasis, lambdas)?;
        Ok(sums.influences(lambdas, NULL_SHARE_TOLERANCE))
    }

    /// Decomposes anew for each λ, since features of very different sizes must be scaled for it.
    fn influences_one_by_one(&self, lambdas: &[f64]) -> Result<Vec<Influence>, EstimatorError> {
        let qr = if self.needs_qr(least(lambdas))? {
            Some(self.qr_system()?)
        } else {
            None
        };

        let mut influences = Vec::with_capacity(lambdas.len());
        for &lambda in lambdas {
            let eigenbasis = match &qr {
                Some(qr) if self.needs_qr(lambda)? => qr.eigenbasis_at(lambda)?,
                _ => self.normal.eigenbasis_at(lambda, self.settings.budget())?,
            };
            // With λ inside the eigenbasis, all that is left unfitted counts as null.
            let sums = self.spectral_sums(&eigenbasis, &[0.0])?;
            influences.extend(sums.influences(&[0.0], f64::NEG_INFINITY));
        }
        Ok(influences)
    }

    fn needs_qr(&self, lambda: f64) -> Result<bool, EstimatorError> {
        if self.fallback != RankRevealing::Qr || self.normal.is_masked_by(lambda) {
            return Ok(false);
        }
        let weights = self
            .normal
            .weights_by_cholesky(lambda, self.settings.budget())?;
        Ok(weights.is_none())
    }

    fn qr_system(&self) -> Result<QrSystem, EstimatorError> {
        QrSystem::new(self.system, &self.features, &self.normal, self.settings)
    }

    /// Sums over the eigenvectors at the sites, √w (z - z̄)·v / √value, made a chunk at a time.
    fn spectral_sums(
        &self,
        eigenbasis: &Eigenbasis,
        lambdas: &[f64],
    ) -> Result<SpectralSums, EstimatorError> {
        let order = self.system.order();
        let roots = eigenbasis.values.sqrt();
        let directions = &eigenbasis.vectors / &roots;
        let targets = &eigenbasis.right_side / &column(&roots);

        // The last filter keeps every direction whole, and the null space is what that leaves.
        let inverses = (&column(&eigenbasis.values) + &Array1::from(lambdas.to_vec())).recip();
        let filters = concatenate![Axis(1), inverses, Array2::ones((roots.len(), 1))];

        let rows = DesignRows::new(self.system, &self.features, Whitening::EachRow);
        // They are by columns, since each λ is then read on its own.
        let zeros = || Array2::zeros((order, filters.ncols()).f());
        let mut complements = zeros();
        let mut residuals: Vec<_> = (0..targets.ncols()).map(|_| zeros()).collect();

        let mut chunks: Vec<_> = complements
            .axis_chunks_iter_mut(Axis(0), CHUNK_ROWS)
            .map(|complements| (complements, Vec::new()))
            .collect();
        for of_target in &mut residuals {
            let parts = of_target.axis_chunks_iter_mut(Axis(0), CHUNK_ROWS);
            for ((_, residuals), part) in chunks.iter_mut().zip(parts) {
                residuals.push(part);
            }
        }
        let outcomes =
            chunks
                .into_par_iter()
                .enumerate()
                .map(|(number, (complements, residuals))| {
                    let start = number * CHUNK_ROWS;
                    let mut chunk = Array2::zeros((complements.nrows(), self.features.size()));
                    rows.fill_features(start, chunk.view_mut())?;
                    chunk -= &self.normal.mean_features();

                    let vectors = product(chunk.view(), directions.view());
                    let weights = self
                        .system
                        .weights
                        .slice(s![start..start + chunk.nrows(), NewAxis]);
                    set_product(
                        complements,
                        (vectors.pow2() * weights).view(),
                        filters.view(),
                    );
                    for (residuals, target) in residuals
                        .into_iter()
                        .zip(targets.axis_chunks_iter(Axis(1), 1))
                    {
                        set_product(residuals, vectors.view(), (&filters * &target).view());
                    }
                    Ok::<_, EstimatorError>(())
                });
        // They are collected in order, so that the error is that of the first bad row on any threads.
        for outcome in outcomes.collect::<Vec<_>>() {
            outcome?;
        }

        let mut sums = SpectralSums {
            complements,
            residuals,
        };
        self.complement_last_column(&mut sums);
        Ok(sums)
    }

    /// Turns the leverages and the fitted values in the last column into what they leave over.
    fn complement_last_column(&self, sums: &mut SpectralSums) {
        let system = self.system;
        let last = sums.complements.ncols() - 1;
        let centring_factor = system.centring_factor();
        sums.complements
            .column_mut(last)
            .zip_mut_with(&system.weights, |leverage, weight| {
                *leverage = 1.0 - weight * centring_factor - *leverage;
            });
        for (residuals, targets) in sums.residuals.iter_mut().zip(system.targets.columns()) {
            residuals
                .column_mut(last)
                .zip_mut_with(&targets, |fitted, target| *fitted = target - *fitted);
        }
    }
}

fn least(lambdas: &[f64]) -> f64 {
    lambdas.iter().copied().fold(f64::INFINITY, f64::min)
}
