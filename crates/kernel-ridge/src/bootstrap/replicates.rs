//! Fitting the replicates of a bootstrap on one basis.

use std::sync::Arc;

use linfa::ParamGuard;
use linfa::dataset::{Dataset, TargetDim};
use mercer_bootstrap::{BootstrapError, Draw, Draws, SharedFit};
use mercer_core::CoreError;
use mercer_estimator::{EstimatorError, as_columns};
use mercer_kernels::{Basis, Budget, FittedBasis, Form, Kernel, Real};

use ndarray::{Array2, Axis, s};

use super::cache::BasisCache;
use super::ensemble::RidgeEnsemble;
use crate::params::KernelRidgeParams;
use crate::primal::moments::Moments;
use crate::primal::qr::QrSystem;
use crate::settings::Settings;
use crate::solution::Solution;
use crate::solve::{solve, solve_and_check};
use crate::solver::Solver;
use crate::system::{System, WeightedRow};
use crate::training_set::TrainingSet;

/// The copies of its targets that a solve may hold at once.
const COPIES_OF_TARGETS: usize = 12;
/// A solve on features takes this many targets at once, or as many as there are features.
const TARGETS_PER_PRIMAL_SOLVE: usize = 256;

/// The most that a dual solver takes for each entry of K, which is in an eigendecomposition.
const DUAL_BYTES_PER_ENTRY: u64 = 48;
/// More than the working space that any solver needs for a small problem.
const WORKING_BYTES: u64 = 1 << 20;

const MIXED_DRAWS: CoreError = CoreError::Unsuited(
    "a scheme that keeps the records must draw rows, weights or targets throughout",
);

type Error = BootstrapError<EstimatorError>;

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> SharedFit for KernelRidgeParams<F, K, B> {
    type Float = F;
    type Error = EstimatorError;
    type Ensemble<I: TargetDim> = RidgeEnsemble<F, K, B, I>;

    fn fit_shared<I: TargetDim>(
        &self,
        dataset: &Dataset<F, F, I>,
        draws: &mut Draws<Dataset<F, F, I>>,
    ) -> Result<Self::Ensemble<I>, Error> {
        let params = self.check_ref().map_err(Error::Fit)?;
        let training = TrainingSet::for_kernel(dataset, &params.kernel).map_err(Error::Fit)?;
        let basis = params.fit_basis(&training).map_err(Error::Fit)?;

        let members = draws.numbers().len().saturating_add(1);
        let result_columns = members.saturating_mul(training.targets.ncols());
        let settings =
            reserve_results(&basis, result_columns, &params.settings()).map_err(Error::Fit)?;

        let system = System::new(&training, &settings);
        let original = solve_and_check(&basis, &system, &settings).map_err(Error::Fit)?;

        // Where descent stops depends on all the targets, so it fits them one by one.
        let is_linear_in_targets = !matches!(settings.solver, Solver::GradientDescent(_));
        let draws_targets = matches!(draws.draw(0), Draw::Targets(_));
        let replicates = if draws_targets && is_linear_in_targets {
            fit_together(&basis, &training, draws, &settings)?
        } else {
            fit_separately(&basis, &training, draws, &settings)?
        };

        let mut solutions = vec![original];
        solutions.extend(replicates);
        Ok(RidgeEnsemble::new(Arc::new(basis), &solutions))
    }
}

/// The settings, with the memory for so many columns of coefficients taken out of their budget.
fn reserve_results<F: Real>(
    basis: &dyn FittedBasis<F>,
    columns: usize,
    settings: &Settings,
) -> Result<Settings, EstimatorError> {
    let column_bytes = basis.size() as u64 * size_of::<F>() as u64;
    let bytes = column_bytes.saturating_mul(columns as u64);
    // The results are held twice while they are stacked.
    settings.budget().allow(bytes.saturating_mul(2))?;
    Ok(settings.with_budget(settings.budget().limit().saturating_sub(bytes)))
}

/// Fits replicates that differ only in their targets, as one fit with many targets.
fn fit_together<F: Real, I: TargetDim>(
    basis: &dyn FittedBasis<F>,
    training: &TrainingSet<F>,
    draws: &Draws<Dataset<F, F, I>>,
    settings: &Settings,
) -> Result<Vec<Solution<F>>, Error> {
    let (rows, width) = training.targets.dim();
    let limit = settings.budget().limit();
    let bytes_for_targets = limit / 4;
    let settings = settings.with_budget(limit - bytes_for_targets);

    let bytes_per_target = (size_of::<f64>() * COPIES_OF_TARGETS) as u64 * rows as u64;
    let mut targets_at_once = (bytes_for_targets / bytes_per_target) as usize;
    if !matches!(basis.form(), Ok(Form::Dual(_))) {
        // Normal equations hold the products of the targets with each other, which are of no use.
        targets_at_once = targets_at_once.min(basis.size().max(TARGETS_PER_PRIMAL_SOLVE));
    }
    let replicates_at_once = (targets_at_once / width).max(1);

    let numbers: Vec<_> = draws.numbers().collect();
    let mut solutions = Vec::new();
    for numbers in numbers.chunks(replicates_at_once) {
        let mut targets = Array2::zeros((rows, numbers.len() * width));
        for (mut columns, &number) in targets.axis_chunks_iter_mut(Axis(1), width).zip(numbers) {
            let Draw::Targets(drawn) = draws.draw(number) else {
                return Err(MIXED_DRAWS.into());
            };
            columns.assign(&as_columns(drawn.view()));
        }

        let system = System::with_targets(training, targets.view(), &settings);
        let joint = solve(basis, &system, &settings).map_err(Error::Fit)?;
        for start in (0..targets.ncols()).step_by(width) {
            let end = start + width;
            solutions.push(Solution {
                coefficients: joint.coefficients.slice(s![.., start..end]).to_owned(),
                intercept: joint.intercept.slice(s![start..end]).to_owned(),
                inverse_diagonal: None,
                ..joint
            });
        }
        draws.report(solutions.len())?;
    }
    Ok(solutions)
}

/// Fits each replicate by itself, and as many at once as fit in memory beside the cache.
fn fit_separately<F: Real, I: TargetDim>(
    basis: &dyn FittedBasis<F>,
    training: &TrainingSet<F>,
    draws: &mut Draws<Dataset<F, F, I>>,
    settings: &Settings,
) -> Result<Vec<Solution<F>>, Error> {
    let limit = settings.budget().limit();
    let cache =
        BasisCache::if_useful(basis, training, Budget::bytes(limit / 3)).map_err(Error::Fit)?;
    let spare_bytes = limit - cache.as_ref().map_or(0, BasisCache::bytes);

    // The solvers choose by their budget, so a replicate's must not depend on the number of threads.
    let bytes_per_fit = ample_bytes(basis, training).min(spare_bytes).max(1);
    let at_once = (spare_bytes / bytes_per_fit).clamp(1, rayon::current_num_threads() as u64);
    let settings = settings.with_budget(bytes_per_fit);

    draws.fit_each(at_once as usize, |draws, number| {
        let system = match draws.draw(number) {
            Draw::Rows(rows) => System::of_rows(training, &rows, &settings),
            Draw::Weights(factors) => {
                let rows = factors
                    .into_iter()
                    .enumerate()
                    .map(|(row, factor)| WeightedRow { row, factor });
                System::weighted(training, rows, training.targets.view(), &settings)
            }
            Draw::Targets(targets) => {
                System::with_targets(training, as_columns(targets.view()), &settings)
            }
            _ => return Err(MIXED_DRAWS.into()),
        };
        match &cache {
            Some(cache) => cache.solve(&system, &settings),
            None => solve(basis, &system, &settings),
        }
    })
}

/// A budget in which a replicate is solved as it would be without any limit.
fn ample_bytes<F: Real>(basis: &dyn FittedBasis<F>, training: &TrainingSet<F>) -> u64 {
    let sites = training.site_count();
    let targets = training.targets.ncols();
    let for_targets = (size_of::<f64>() * (COPIES_OF_TARGETS + 1) * targets) as u64 * sites as u64;
    let for_gram = DUAL_BYTES_PER_ENTRY.saturating_mul((sites as u64).saturating_pow(2));

    let for_matrices = match basis.form() {
        Ok(Form::Primal(features)) => {
            let width = features.size() + targets;
            let for_summing = Moments::ample_bytes(sites, width);
            for_summing.max(QrSystem::bytes(width))
        }
        _ => for_gram,
    };
    for_matrices.saturating_add(for_targets + WORKING_BYTES)
}
