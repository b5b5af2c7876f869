//! A ridge fit that keeps its Cholesky factor, for the variance and the likelihood of a Gaussian
//! process.
//!
//! M = K + λ/w is the covariance of the sites' mean targets, and A = ZᵀWZ is the scatter of the
//! features. No other solver takes over from Cholesky, so a matrix that is singular to working
//! precision gives [`LinalgError::NotPositiveDefinite`].

use std::sync::Arc;

use linfa::dataset::TargetDim;
use mercer_estimator::{EstimatorError, Intercept, Options, TrainingRows};
use mercer_kernels::{Basis, Features, FittedBasis, Form, GramOperator, Linear, Real};
use mercer_linalg::{Cholesky, LinalgError, product};
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::arrays::weighted_norms;
use crate::dual::direct::{solve_by_factor, solve_keeping_factor};
use crate::left_out::{LeftOut, leaving_out};
use crate::model::KernelRidge;
use crate::primal;
use crate::primal::normal::NormalSystem;
use crate::settings::Settings;
use crate::solution::Solution;
use crate::solver::Solver;
use crate::system::System;
use crate::training_set::TrainingSet;

/// A ridge problem with a positive λ, to be solved by Cholesky.
pub struct CholeskyRidge<'a, F: Real> {
    training: TrainingSet<'a, F>,
    settings: Settings,
}

/// A fitted model, with its factor and the terms of its likelihood.
pub struct CholeskyFit<F, M> {
    /// The fitted ridge regression.
    pub model: M,
    /// The factor that gave the model.
    pub factor: RidgeFactor<F>,
    /// log |M| - Σ log(λ/w), plus log 1ᵀM⁻¹1 if there is an intercept.
    pub log_determinant: f64,
    /// The root of (y - b)ᵀM⁻¹(y - b) for each target, whose square may be out of range.
    pub misfits: Array1<f64>,
}

type RidgeFit<F, K, B, I> = CholeskyFit<F, KernelRidge<F, K, B, I>>;

/// The matrix that a fit factorised.
pub enum RidgeFactor<F> {
    /// The factor of M, on a basis with a function for each site.
    Gram(Cholesky<F>),
    /// The factor of the normal equations, on features.
    Normal(NormalFactor),
    /// There are more features than sites, so their Gram matrix was factorised. It is not kept.
    Wide,
}

/// The normal equations of some features, factorised.
pub struct NormalFactor {
    equations: NormalSystem,
    /// The factor of A + λI.
    pub factor: Cholesky<f64>,
}

impl NormalFactor {
    /// The scatter A of the features about their [`centre`](Self::centre).
    pub fn scatter(&self) -> ArrayView2<'_, f64> {
        self.equations.matrix()
    }

    /// The weighted mean of the features, or zeros without an intercept.
    pub fn centre(&self) -> Array1<f64> {
        self.equations.mean_features().to_owned()
    }
}

impl<'a, F: Real> CholeskyRidge<'a, F> {
    /// The problem for `rows`, whose weights are positive, and for their `targets`.
    pub fn new(
        rows: TrainingRows<'a, F>,
        targets: Array2<F>,
        lambda: f64,
        intercept: Intercept,
        options: Options,
    ) -> Self {
        Self {
            training: TrainingSet { rows, targets },
            settings: Settings {
                lambda,
                intercept: intercept == Intercept::Free,
                solver: Solver::Direct,
                options,
            },
        }
    }

    /// The rows of the problem.
    pub fn rows(&self) -> &TrainingRows<'a, F> {
        &self.training.rows
    }

    /// The leave-one-out residuals of some of the problem's rows, from the factor that its fit gave.
    pub fn left_out(
        &self,
        factor: &Cholesky<F>,
        cases: &[usize],
    ) -> Result<Option<LeftOut>, EstimatorError> {
        let problem = leaving_out(&self.training, cases, &self.settings)?;
        let mut solution = solve_by_factor(&problem.system, factor);
        Ok(LeftOut::of(
            &problem,
            &mut solution,
            cases,
            self.settings.lambda,
        ))
    }

    /// Solves the problem on a dense `basis` that was fitted to its sites.
    pub fn fit<K, B: Basis<F, K>, I: TargetDim>(
        &self,
        basis: B::Fitted,
    ) -> Result<RidgeFit<F, K, B, I>, EstimatorError> {
        let system = System::new(&self.training, &self.settings);
        let fit = match basis.form()? {
            Form::Dual(kernel) => solve_dual(&system, &system.operator(kernel), &self.settings)?,
            Form::Primal(features) if primal::is_wide(&system, &features) => {
                solve_wide(&system, &features, &self.settings)?
            }
            Form::Primal(features) => solve_primal(&system, &features, &self.settings)?,
        };
        Ok(CholeskyFit {
            model: KernelRidge::new(Arc::new(basis), system.restore(fit.model)?),
            factor: fit.factor,
            log_determinant: fit.log_determinant,
            misfits: fit.misfits * &system.scale,
        })
    }
}

fn solve_dual<F: Real>(
    system: &System<F>,
    gram: &dyn GramOperator<F>,
    settings: &Settings,
) -> Result<CholeskyFit<F, Solution>, EstimatorError> {
    let factorised =
        solve_keeping_factor(system, gram, settings)?.ok_or(LinalgError::NotPositiveDefinite)?;
    let solution = factorised.solution;

    let of_shift = system.diagonal_shift(settings.lambda).ln().sum();
    let of_intercept = factorised.intercept_precision.map_or(0.0, f64::ln);
    let products = (&system.targets - &solution.intercept) * &solution.coefficients;
    Ok(CholeskyFit {
        log_determinant: factorised.factor.log_determinant() - of_shift + of_intercept,
        misfits: products.sum_axis(Axis(0)).mapv(|sum| sum.max(0.0).sqrt()),
        model: solution,
        factor: RidgeFactor::Gram(factorised.factor),
    })
}

fn solve_wide<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    settings: &Settings,
) -> Result<CholeskyFit<F, Solution>, EstimatorError> {
    let on_features = primal::at_features(system, features, settings)?;
    let linear = Linear::new();
    let fit = solve_dual(&on_features, &on_features.operator(&linear), settings)?;

    let mut solution = fit.model;
    solution.coefficients = product(on_features.points.view().t(), solution.coefficients.view());
    Ok(CholeskyFit {
        model: solution.unwhiten(features),
        factor: RidgeFactor::Wide,
        log_determinant: fit.log_determinant,
        misfits: fit.misfits,
    })
}

fn solve_primal<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    settings: &Settings,
) -> Result<CholeskyFit<F, Solution>, EstimatorError> {
    let lambda = settings.lambda;
    let normal = factorise_normal(system, features, settings)?;
    let weights = normal
        .factor
        .solve(normal.equations.right_side().to_owned());
    let penalties = weights.pow2().sum_axis(Axis(0));
    let solution = normal.equations.solution(features, weights);

    // The normal equations give the residuals' norm too, but by a difference that cancels when the
    // noise is small.
    let fitted = features
        .functions(system.points.view())
        .times(solution.coefficients.view());
    let residuals = &system.targets - fitted - &solution.intercept;
    let squared_errors = weighted_norms(&residuals, &system.weights).pow2();

    let mut log_determinant =
        normal.factor.log_determinant() - features.size() as f64 * lambda.ln();
    if system.has_intercept {
        log_determinant += system.weights.sum().ln() - lambda.ln();
    }
    Ok(CholeskyFit {
        model: solution,
        factor: RidgeFactor::Normal(normal),
        log_determinant,
        misfits: (squared_errors / lambda + penalties).sqrt(),
    })
}

fn factorise_normal<F: Real>(
    system: &System<F>,
    features: &Features<F>,
    settings: &Settings,
) -> Result<NormalFactor, EstimatorError> {
    let equations = NormalSystem::of(system, features, settings)?;
    let factor = equations.factorise(settings.lambda, settings.budget())?;
    Ok(NormalFactor { equations, factor })
}
