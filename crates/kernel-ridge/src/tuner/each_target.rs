//! A λ for each target, from one decomposition.

use std::collections::BTreeMap;
use std::sync::Arc;

use linfa::dataset::TargetDim;
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, FittedBasis, Kernel, Real, points};
use ndarray::{Array1, Array2, Axis};

use super::grid::{lambda_at, lambda_index_above};
use crate::leave_one_out::LeaveOneOut;
use crate::model::KernelRidge;
use crate::params::KernelRidgeValidParams;
use crate::solve::solve_and_check;
use crate::system::System;
use crate::training_set::TrainingSet;

/// The distinct rows on which each target's λ is chosen, unless the tuner has a limit of its own.
const MOST_SITES: usize = 3000;
/// The greatest λ, as a multiple of the matrix to which it is added, leaves next to nothing of the fit.
const GREATEST_SHARE: f64 = 100.0;
/// The least is this power of ε times that matrix.
const LEAST_EXPONENT: f64 = 0.7;
/// Every second point of the grid is tried, since each λ that is chosen takes a fit.
const GRID_STEP: usize = 2;

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> KernelRidgeValidParams<F, K, B> {
    /// The λ with the least leave-one-out error for each target.
    pub(super) fn best_lambdas(
        &self,
        training: &TrainingSet<F>,
        most_sites: Option<usize>,
        seed: u64,
    ) -> Result<Vec<f64>, EstimatorError> {
        let settings = self.settings();
        let sites = points::sample(
            training.site_count(),
            most_sites.unwrap_or(MOST_SITES),
            seed,
        );
        let problem = LeaveOneOut::new(training, training.rows_at(&sites), &settings)?;
        let system = &problem.system;
        let kernel = self.centre_if_allowed(self.kernel.clone(), system.points.view());
        let basis = self
            .basis
            .fit(&kernel, system.points.view(), self.memory())?;

        let mut lambdas = Vec::new();
        let targets = 0..system.target_count();
        let errors = problem.measure_each(
            &basis,
            &settings,
            |size| {
                let index_of =
                    |lambda: f64| lambda_index_above(lambda.max(f64::MIN_POSITIVE).log10());
                let least = index_of(size.least * F::epsilon().widen().powf(LEAST_EXPONENT));
                // The greatest comes first, so that it wins a tie.
                lambdas = (least..=index_of(size.greatest * GREATEST_SHARE))
                    .rev()
                    .step_by(GRID_STEP)
                    .map(lambda_at)
                    .collect();
                lambdas.clone()
            },
            &|influence| {
                targets
                    .clone()
                    .map(|target| problem.error_of_target(target, influence, system.scale[target]))
                    .collect::<Vec<_>>()
            },
        )?;

        let best_for = |target: usize| {
            let scored = errors
                .iter()
                .zip(&lambdas)
                .filter_map(|(errors, &lambda)| Some((errors.as_ref()?[target], lambda)));
            let best = scored
                .filter(|(error, _)| error.is_finite())
                .min_by(|(a, _), (b, _)| a.total_cmp(b));
            best.map_or(settings.lambda, |(_, lambda)| lambda)
        };
        Ok(targets.clone().map(best_for).collect())
    }

    /// The fit with a λ for each target. Targets with the same λ are solved together.
    pub(super) fn fit_each_target<I: TargetDim>(
        &self,
        training: &TrainingSet<F>,
        lambdas: &[f64],
    ) -> Result<KernelRidge<F, K, B, I>, EstimatorError> {
        let mut targets_by_lambda = BTreeMap::<_, Vec<usize>>::new();
        for (target, lambda) in lambdas.iter().enumerate() {
            targets_by_lambda
                .entry(lambda.to_bits())
                .or_default()
                .push(target);
        }

        let basis = self.fit_basis(training)?;
        let mut coefficients = Array2::zeros((basis.size(), lambdas.len()));
        let mut intercept = Array1::zeros(lambdas.len());
        for targets in targets_by_lambda.into_values() {
            let settings = self.settings().with_lambda(lambdas[targets[0]]);
            let values = training.targets.select(Axis(1), &targets);
            let solution = solve_and_check(
                &basis,
                &System::with_targets(training, values.view(), &settings),
                &settings,
            )?;
            for (place, &target) in targets.iter().enumerate() {
                coefficients
                    .column_mut(target)
                    .assign(&solution.coefficients.column(place));
                intercept[target] = solution.intercept[place];
            }
        }
        Ok(KernelRidge::from_parts(
            Arc::new(basis),
            coefficients,
            intercept,
        ))
    }
}
