use linfa::ParamGuard;
use linfa::dataset::{AsTargets, DatasetBase};
use mercer_kernels::{Kernel, Real};
use ndarray::{Array1, Array2, ArrayBase, Data, Ix2};

use crate::params::check_lambda;
use crate::sample::Sample;
use crate::spectrum::Spectrum;
use crate::system::System;
use crate::{KernelRidgeParams, RidgeError};

impl<F: Real, K: Kernel<F> + Clone> KernelRidgeParams<F, K> {
    /// The mean squared leave-one-out error at each of `lambdas`, from one eigendecomposition.
    ///
    /// Each row is predicted by the model fitted without it. The mean is weighted, and runs over
    /// all targets. Exact copies of a row leave with it, since a copy would give its target away.
    /// But where the same record also occurs with other targets, it is being measured repeatedly,
    /// and its rows leave one at a time.
    pub fn leave_one_out(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
        lambdas: &[f64],
    ) -> Result<Array1<f64>, RidgeError> {
        let params = self.check_ref()?;
        lambdas.iter().try_for_each(|&lambda| check_lambda::<F>(lambda))?;
        let sample = Sample::new(dataset, &params.kernel)?;
        let kernel = sample.working_kernel(&params.kernel, params.settings.intercept);
        let holdout = Holdout::new(&sample, sample.all_rows(), params.settings.intercept)?;
        let spectrum = Spectrum::new(&holdout.system, &kernel, params.settings.budget)?;
        if let Some(&lambda) = lambdas.iter().find(|&&lambda| spectrum.is_singular(lambda)) {
            return Err(RidgeError::Singular(lambda));
        }
        let errors = spectrum.influences(lambdas).map(|influence| holdout.error(&influence));
        errors
            .map(|error| if error.is_finite() { Ok(error) } else { Err(RidgeError::Overflow) })
            .collect()
    }
}

/// How a fit responds to each site. The residuals and 1 - leverage both vanish with λ, so their
/// common factor is kept apart in `units`, and their ratio survives at λ = 0.
pub(crate) struct Influence {
    pub(crate) residuals: Array2<f64>,
    pub(crate) complements: Array1<f64>,
    pub(crate) units: Array1<f64>,
}

/// A system, and the rows that are left out of it in turn.
pub(crate) struct Holdout<'a, F: Real> {
    pub(crate) system: System<'a, F>,
    /// Each row with its equation.
    rows: Vec<(usize, usize)>,
    /// Whether all the rows of an equation have the same targets, and so leave together.
    copies: Vec<bool>,
}

impl<'a, F: Real> Holdout<'a, F> {
    pub(crate) fn new(
        sample: &'a Sample<F>,
        rows: Vec<usize>,
        intercept: bool,
    ) -> Result<Self, RidgeError> {
        let system = System::new(sample, &rows, intercept);
        if system.order() < 2 {
            return Err(RidgeError::TooFewRows(system.order()));
        }
        let equation = |row: usize| system.sites.partition_point(|&site| site < sample.sites[row]);
        let rows: Vec<_> = rows.into_iter().map(|row| (row, equation(row))).collect();
        let (mut copies, mut firsts) = (vec![true; system.order()], vec![None; system.order()]);
        for &(row, i) in &rows {
            copies[i] &=
                sample.targets.row(*firsts[i].get_or_insert(row)) == sample.targets.row(row);
        }
        Ok(Self { system, rows, copies })
    }

    /// The mean squared error: a row's residual over 1 - its leverage is its error when left out.
    pub(crate) fn error(&self, influence: &Influence) -> f64 {
        let (system, sample) = (&self.system, self.system.sample);
        let mut sum = 0.0;
        for &(row, i) in &self.rows {
            let (unit, complement) = (influence.units[i], influence.complements[i]);
            let share = sample.weights[row] / system.weights[i];
            for (t, &scale) in system.scale.indexed_iter() {
                let residual = influence.residuals[[i, t]] * scale;
                let error = if self.copies[i] {
                    residual / complement
                } else {
                    let from_mean = sample.targets[[row, t]].widen()
                        - system.offset[t]
                        - system.targets[[i, t]] * scale;
                    (from_mean + unit * residual) / (1.0 - share + share * unit * complement)
                };
                sum += sample.weights[row] * error * error;
            }
        }
        sum / system.weights.sum() / system.scale.len() as f64
    }
}
