//! Leave-one-out errors in closed form: a row's error when left out is its residual over 1 - its
//! leverage. See Rifkin and Lippert (2007), "Notes on regularized least squares".

use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase};
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, FittedBasis, Form, GramOperator, Kernel, Linear, Real};
use ndarray::{Array1, ArrayBase, Data, Ix2};
use rayon::prelude::*;

use crate::accuracy::nonlinear_degrees;
use crate::arrays::largest_magnitude;
use crate::dual::direct;
use crate::dual::spectrum::Spectrum;
use crate::influence::Influence;
use crate::params::KernelRidgeParams;
use crate::primal::direct::RankRevealing;
use crate::primal::path::RegularisationPath;
use crate::primal::{self, MatrixSize};
use crate::settings::{Settings, check_lambda};
use crate::solve::solve_and_check;
use crate::solver::Solver;
use crate::system::System;
use crate::training_set::TrainingSet;

/// Up to this many λ, a Cholesky factorisation for each is cheaper than one eigendecomposition.
const MAX_CHOLESKY_LAMBDAS: usize = 3;
/// Leverages from Cholesky are trusted up to a condition number of ε to this power.
const CONDITION_EXPONENT: f64 = -0.75;

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> KernelRidgeParams<F, K, B> {
    /// The mean squared leave-one-out error at each of `lambdas`.
    ///
    /// One eigendecomposition serves any number of λ. On a Gram matrix, up to three take a Cholesky
    /// factorisation each instead, which is faster, unless the matrix is too ill-conditioned for that.
    ///
    /// Each row is left out with its whole weight, and is predicted by the model that is fitted to
    /// the other rows on the same basis. The mean is weighted, and runs over all targets.
    ///
    /// Exact copies of a row are left out with it, since a copy would give its target away. Equal
    /// rows are not taken for copies where they can arise by chance: if their record also occurs
    /// with other targets, if it occurs more than 16 times, or if most records repeat and no column
    /// has more than 16 values.
    pub fn leave_one_out(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
        lambdas: &[f64],
    ) -> Result<Array1<f64>, EstimatorError> {
        let errors = self.relative_errors(dataset, lambdas)?;
        finite(errors.mean_squares * errors.unit * errors.unit)
    }

    /// The root of each error that [`leave_one_out`](Self::leave_one_out) gives.
    ///
    /// It is right for targets of any size. The squares underflow or overflow beyond about 1e±154.
    pub fn leave_one_out_rmse(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
        lambdas: &[f64],
    ) -> Result<Array1<f64>, EstimatorError> {
        let errors = self.relative_errors(dataset, lambdas)?;
        finite(errors.mean_squares.sqrt() * errors.unit)
    }

    fn relative_errors(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
        lambdas: &[f64],
    ) -> Result<RelativeErrors, EstimatorError> {
        let params = self.check_ref()?;
        for &lambda in lambdas {
            check_lambda::<F>(lambda)?;
        }
        let settings = params.settings();
        let training = TrainingSet::for_kernel(dataset, &params.kernel)?;
        let problem = LeaveOneOut::new(&training, training.all_rows(), &settings)?;
        let basis = params.fit_basis(&training)?;
        if lambdas.contains(&0.0) && nonlinear_degrees(&basis).is_some() {
            // A least-squares polynomial that cannot be fitted has no error to report.
            let mut unpenalised = settings.with_lambda(0.0);
            unpenalised.solver = Solver::Direct;
            solve_and_check(&basis, &problem.system, &unpenalised)?;
        }
        if let Some(errors) = problem.errors_by_cholesky(&basis, &settings, lambdas)? {
            return Ok(RelativeErrors {
                mean_squares: errors,
                unit: problem.unit,
            });
        }

        let errors = problem.errors(&basis, &settings, |_| lambdas.to_vec())?;

        let mut mean_squares = Vec::with_capacity(lambdas.len());
        for (error, &lambda) in errors.into_iter().zip(lambdas) {
            mean_squares.push(error.ok_or(EstimatorError::Singular(lambda))?);
        }
        Ok(RelativeErrors {
            mean_squares: mean_squares.into(),
            unit: problem.unit,
        })
    }
}

/// Mean squared errors, as multiples of the square of `unit`.
struct RelativeErrors {
    mean_squares: Array1<f64>,
    unit: f64,
}

fn finite(errors: Array1<f64>) -> Result<Array1<f64>, EstimatorError> {
    if errors.iter().all(|error| error.is_finite()) {
        Ok(errors)
    } else {
        Err(EstimatorError::Overflow)
    }
}

/// The fit at each λ, or `None` where the system is singular, from one eigendecomposition.
fn influences_by_spectrum<G: Real>(
    system: &System<G>,
    gram: &dyn GramOperator<G>,
    settings: &Settings,
    choose_lambdas: impl FnOnce(MatrixSize) -> Vec<f64>,
) -> Result<Vec<Option<Influence>>, EstimatorError> {
    settings.report(0, 1)?;
    let spectrum = Spectrum::new(system, gram, settings.budget())?;
    let lambdas = choose_lambdas(MatrixSize::uniform(spectrum.norm));
    let unless_singular =
        |(influence, &lambda)| (!spectrum.is_singular(lambda)).then_some(influence);
    Ok(spectrum
        .influences(&lambdas)
        .into_iter()
        .zip(&lambdas)
        .map(unless_singular)
        .collect())
}

/// A system, and the rows that are left out of it in turn.
pub(crate) struct LeaveOneOut<'a, F: Real> {
    pub(crate) system: System<'a, F>,
    training: &'a TrainingSet<'a, F>,
    cases: Vec<Case>,
    /// For each equation, whether its rows are copies of one row, and so are left out together.
    are_copies: Vec<bool>,
    /// The size of the targets. Errors are measured in it, so that their squares stay in range.
    pub(crate) unit: f64,
}

/// A row of the training set, and the equation of the system into which it was merged.
#[derive(Clone, Copy)]
struct Case {
    row: usize,
    equation: usize,
}

impl<'a, F: Real> LeaveOneOut<'a, F> {
    pub(crate) fn new(
        training: &'a TrainingSet<F>,
        rows: Vec<usize>,
        settings: &Settings,
    ) -> Result<Self, EstimatorError> {
        let system = System::of_rows(training, &rows, settings);
        if system.order() < 2 {
            return Err(EstimatorError::TooFewRows(system.order()));
        }

        let mut cases = Vec::with_capacity(rows.len());
        let mut unit = f64::MIN_POSITIVE;
        for row in rows {
            let own_site = training.rows.sites[row];
            let equation = system.sites.partition_point(|&site| site < own_site);
            cases.push(Case { row, equation });
            for (target, offset) in training.targets.row(row).iter().zip(&system.offset) {
                unit = unit.max((target.widen() - offset).abs());
            }
        }

        let copied_sites = training.rows.copied_sites(training.targets.view());
        Ok(Self {
            are_copies: system
                .sites
                .iter()
                .map(|&site| copied_sites[site])
                .collect(),
            system,
            training,
            cases,
            unit,
        })
    }

    /// The number of rows whose errors are averaged. Copies of one row count once.
    pub(crate) fn row_count(&self) -> usize {
        let is_single = |case: &&Case| !self.are_copies[case.equation];
        let copied = self.are_copies.iter().filter(|&&is_copy| is_copy).count();
        self.cases.iter().filter(is_single).count() + copied
    }

    /// The mean squared error of the intercept alone, over the square of [`unit`](Self::unit).
    pub(crate) fn error_of_constant(&self) -> f64 {
        let mut sum = 0.0;
        for &Case { row, .. } in &self.cases {
            let weight = self.training.rows.weights[row];
            for (target, offset) in self
                .training
                .targets
                .row(row)
                .iter()
                .zip(&self.system.offset)
            {
                sum += weight * ((target.widen() - offset) / self.unit).powi(2);
            }
        }
        sum / self.system.weights.sum() / self.system.target_count() as f64
    }

    /// The [`error`](Self::error) at each λ, or `None` where the system is singular.
    ///
    /// `choose_lambdas` is told the size of the matrix to which they will be added.
    pub(crate) fn errors(
        &self,
        basis: &dyn FittedBasis<F>,
        settings: &Settings,
        choose_lambdas: impl FnOnce(MatrixSize) -> Vec<f64>,
    ) -> Result<Vec<Option<f64>>, EstimatorError> {
        self.measure_each(basis, settings, choose_lambdas, &|influence| {
            self.error(influence)
        })
    }

    /// What `measure` makes of the fit at each λ, or `None` where the system is singular. One decomposition serves all.
    pub(crate) fn measure_each<T: Send>(
        &self,
        basis: &dyn FittedBasis<F>,
        settings: &Settings,
        choose_lambdas: impl FnOnce(MatrixSize) -> Vec<f64>,
        measure: &(dyn Fn(&Influence) -> T + Sync),
    ) -> Result<Vec<Option<T>>, EstimatorError> {
        let system = &self.system;
        let influences = match basis.form()? {
            Form::Dual(kernel) => {
                influences_by_spectrum(system, &system.operator(kernel), settings, choose_lambdas)?
            }
            Form::Primal(features) if primal::is_wide(system, &features) => {
                let on_features = primal::at_features(system, &features, settings)?;
                let linear = Linear::new();
                influences_by_spectrum(
                    &on_features,
                    &on_features.operator(&linear),
                    settings,
                    choose_lambdas,
                )?
            }
            Form::Primal(features) => {
                let fallback = RankRevealing::for_basis(basis, &features);
                let path = RegularisationPath::new(system, features, fallback, settings)?;
                path.influences(&choose_lambdas(path.matrix_size()))?
                    .into_iter()
                    .map(Some)
                    .collect()
            }
        };
        Ok(influences
            .par_iter()
            .map(|influence| influence.as_ref().map(measure))
            .collect())
    }

    /// The error at each λ from a Cholesky factorisation each, or `None` where that does not serve.
    fn errors_by_cholesky(
        &self,
        basis: &dyn FittedBasis<F>,
        settings: &Settings,
        lambdas: &[f64],
    ) -> Result<Option<Array1<f64>>, EstimatorError> {
        if lambdas.len() > MAX_CHOLESKY_LAMBDAS {
            return Ok(None);
        }
        let system = &self.system;
        match basis.form()? {
            Form::Dual(kernel) => {
                self.factorise_each(system, &system.operator(kernel), settings, lambdas)
            }
            Form::Primal(features) if primal::is_wide(system, &features) => {
                let on_features = primal::at_features(system, &features, settings)?;
                let linear = Linear::new();
                self.factorise_each(
                    &on_features,
                    &on_features.operator(&linear),
                    settings,
                    lambdas,
                )
            }
            Form::Primal(_) => Ok(None),
        }
    }

    fn factorise_each<G: Real>(
        &self,
        system: &System<G>,
        gram: &dyn GramOperator<G>,
        settings: &Settings,
        lambdas: &[f64],
    ) -> Result<Option<Array1<f64>>, EstimatorError> {
        if gram.is_psd() == Some(false) {
            return Ok(None);
        }
        let trace = system.weights.dot(&gram.diagonal().mapv(G::widen));
        let max_condition = F::epsilon().widen().powf(CONDITION_EXPONENT);

        // The least λ is the likeliest to fail, so it goes first.
        let mut positions: Vec<_> = (0..lambdas.len()).collect();
        positions.sort_by(|&first, &second| lambdas[first].total_cmp(&lambdas[second]));

        let mut errors = Array1::zeros(lambdas.len());
        for position in positions {
            let settings = settings.with_lambda(lambdas[position]);
            let Some(influence) = direct::influence(system, gram, &settings)? else {
                return Ok(None);
            };
            // The complements are the diagonal of the inverse, so this estimates the condition number.
            let condition = trace * largest_magnitude(&influence.complements);
            errors[position] = self.error(&influence);
            if condition > max_condition || !errors[position].is_finite() {
                return Ok(None);
            }
        }
        Ok(Some(errors))
    }

    /// The mean squared leave-one-out error of a fit, over the square of [`unit`](Self::unit).
    pub(crate) fn error(&self, influence: &Influence) -> f64 {
        let targets = self.system.target_count();
        (0..targets)
            .map(|target| self.error_of_target(target, influence, self.unit))
            .sum::<f64>()
            / targets as f64
    }

    /// The mean squared leave-one-out error of one target, over the square of `unit`.
    pub(crate) fn error_of_target(&self, target: usize, influence: &Influence, unit: f64) -> f64 {
        let residuals = influence.residuals.column(target);
        let scale = self.system.scale[target] / unit;
        let mut sum = 0.0;
        for (case, &Case { row, equation }) in self.cases.iter().enumerate() {
            // Most rows are alone at their site, and this is all that they need.
            let error = if self.are_copies[equation] {
                scale * residuals[equation] / influence.complements[equation]
            } else {
                self.residual(case, target, influence) / unit
            };
            sum += self.training.rows.weights[row] * error * error;
        }
        sum / self.system.weights.sum()
    }

    /// One row's target less its prediction by the other rows.
    #[inline]
    pub(crate) fn residual(&self, case: usize, target: usize, influence: &Influence) -> f64 {
        let system = &self.system;
        let Case { row, equation } = self.cases[case];
        let scale = system.scale[target];
        let residual = influence.residuals[[equation, target]] * scale;
        if self.are_copies[equation] {
            return residual / influence.complements[equation];
        }
        let centred = self.training.targets[[row, target]].widen() - system.offset[target];
        let from_site_mean = centred - system.targets[[equation, target]] * scale;
        (from_site_mean + influence.common_factors[equation] * residual)
            / self.complement(case, influence)
    }

    /// 1 less the leverage of one row, which is its share of the leverage of its site.
    pub(crate) fn complement(&self, case: usize, influence: &Influence) -> f64 {
        let Case { row, equation } = self.cases[case];
        let of_site = influence.common_factors[equation] * influence.complements[equation];
        if self.are_copies[equation] {
            return of_site;
        }
        let share = self.training.rows.weights[row] / self.system.weights[equation];
        1.0 - share + share * of_site
    }
}
