//! From checked parameters and a dataset to a fitted Gaussian process.

use std::f64::consts::TAU;
use std::sync::{Arc, OnceLock};

use linfa::dataset::{AsTargets, DatasetBase, TargetDim};
use linfa::traits::Fit;
use mercer_core::CoreError;
use mercer_core::dataset::check_length;
use mercer_estimator::{EstimatorError, Intercept, Options, TrainingRows, check_for_kernel};
use mercer_kernel_ridge::{CholeskyFit, KernelRidge, LeftOut};
use mercer_kernel_ridge::{CholeskyRidge, NormalFactor, RidgeFactor};
use mercer_kernels::Landmarks;
use mercer_kernels::{Basis, Budget, FittedBasis, Form, Kernel, Real};
use mercer_random_features::Nystroem;
use ndarray::{ArrayBase, ArrayView2, Data, Ix2, s};

use crate::error::explain_singular;
use crate::model::GaussianProcess;
use crate::noise::RowNoise;
use crate::params::GaussianProcessValidParams;
use crate::posterior::{
    Factor, FeatureSource, Posterior, Reference, SitePosterior, WeightPosterior,
};

/// The sites at which a basis is compared with the kernel's monomials.
const COMPARED_SITES: usize = 16;

const SPARSE_BASIS: CoreError = CoreError::Unsuited(
    "a Gaussian process has no variance on a sparse basis; use Exact, Nystroem or Fourier",
);

impl<F, K, B, D, T> Fit<ArrayBase<D, Ix2>, T, EstimatorError>
    for GaussianProcessValidParams<F, K, B>
where
    F: Real,
    K: Kernel<F> + Clone,
    B: Basis<F, K>,
    D: Data<Elem = F>,
    T: AsTargets<Elem = F>,
{
    type Object = GaussianProcess<F, K, B, T::Ix>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, EstimatorError> {
        let check = check_for_kernel(self.kernel());
        let (mut rows, targets) = TrainingRows::regression(dataset, check)?;
        if let Some(variances) = self.row_noise() {
            check_length(dataset.records.nrows(), "noise variances", variances.len())?;
        }
        let amplitudes = self.amplitudes_for(targets.ncols())?;
        let noise = RowNoise::assign(&mut rows, self.noise(), self.row_noise())?;
        let scatters = noise.scatter_within_sites(&rows, targets.view(), &amplitudes);

        // Integrating the intercept out takes up one row.
        let mut degrees_of_freedom = targets.nrows() as f64;
        if self.intercept() {
            degrees_of_freedom -= 1.0;
        }

        let kernel = self.centred_kernel(rows.points.view());
        let basis = self.fit_basis(&kernel, &rows)?;
        let intercept = Intercept::free_if(self.intercept());
        let ridge =
            CholeskyRidge::new(rows, targets, noise.lambda, intercept, self.options.clone());
        let fit = ridge.fit::<K, B, T::Ix>(basis).map_err(explain_singular)?;

        let log_determinant = fit.log_determinant + noise.log_determinant();
        let mut log_likelihoods = Vec::with_capacity(amplitudes.len());
        for (target, amplitude) in amplitudes.iter().enumerate() {
            let squares = (fit.misfits[target] / amplitude).powi(2) + scatters[target];
            let normaliser = degrees_of_freedom * (TAU.ln() + 2.0 * amplitude.ln());
            let log_likelihood = -0.5 * (squares + log_determinant + normaliser);
            log_likelihoods.push(log_likelihood.max(f64::MIN));
        }

        let conditioning = Conditioning {
            kernel: &kernel,
            ridge: &ridge,
            lambda: noise.lambda,
            has_intercept: self.intercept(),
            budget: self.memory(),
        };
        let basis = fit.model.basis();
        let mut reference = None;
        let mut factor = fit.factor;
        if conditioning.has_random_features(basis)? {
            let on_landmarks = conditioning.on_landmarks(basis.size())?;
            if let RidgeFactor::Normal(_) = factor {
                factor = on_landmarks.factor;
            }
            reference = Some(on_landmarks.model.into_function());
        }
        let (posterior, factor) = conditioning.posterior(basis, reference.as_ref(), factor)?;
        Ok(GaussianProcess {
            mean: fit.model,
            reference,
            kernel,
            noise: self.noise(),
            amplitudes,
            log_likelihoods,
            posterior: Arc::new(posterior),
            factor: OnceLock::from(Arc::new(factor)),
            budget: self.memory(),
        })
    }
}

impl<F: Real, K: Kernel<F> + Clone, B: Basis<F, K>> GaussianProcessValidParams<F, K, B> {
    pub(crate) fn amplitudes_for(&self, targets: usize) -> Result<Vec<f64>, CoreError> {
        let Some(amplitudes) = self.amplitudes() else {
            return Ok(vec![1.0; targets]);
        };
        CoreError::require(
            amplitudes.len() == targets,
            "the number of amplitudes",
            amplitudes.len() as f64,
            "that of the targets",
        )?;
        Ok(amplitudes.to_vec())
    }

    /// Moves the kernel's origin to the `sites` where that saves digits. Under a flat prior on the
    /// intercept it changes neither the posterior nor the restricted likelihood.
    fn centred_kernel(&self, sites: ArrayView2<F>) -> K {
        if self.intercept()
            && let Some(centred) = self.basis().centred_kernel(self.kernel(), sites)
        {
            return centred;
        }
        self.kernel().clone()
    }

    fn fit_basis(&self, kernel: &K, rows: &TrainingRows<F>) -> Result<B::Fitted, EstimatorError> {
        let basis = self
            .basis()
            .fit(kernel, rows.points.view(), self.memory())?;
        if basis.as_sparse().is_some() {
            return Err(SPARSE_BASIS.into());
        }
        Ok(basis)
    }
}

impl<F: Real, K: Kernel<F>, B: Basis<F, K>, I: TargetDim> GaussianProcess<F, K, B, I> {
    /// The leave-one-out residuals of some rows, if the model has a function for each site. The `dataset`
    /// must be the one that it was fitted to, with no `row_noise` and no weight of 0.
    #[doc(hidden)]
    pub fn left_out(
        &self,
        dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsTargets<Elem = F>>,
        rows: &[usize],
    ) -> Result<Option<LeftOut>, EstimatorError> {
        let (Form::Dual(_), Posterior::Sites(posterior), Factor::Sites(factor)) =
            (self.mean.basis().form()?, &*self.posterior, self.factor()?)
        else {
            return Ok(None);
        };
        let (training, targets) =
            TrainingRows::regression(dataset, check_for_kernel(&self.kernel))?;
        let intercept = Intercept::free_if(posterior.has_intercept);
        CholeskyRidge::new(training, targets, self.noise, intercept, Options::default())
            .left_out(&factor.cholesky, rows)
    }
}

type LandmarkFit<F, K> = CholeskyFit<F, KernelRidge<F, K, Nystroem, Ix2>>;

/// The step from a ridge fit to the posterior covariance.
struct Conditioning<'a, F: Real, K> {
    kernel: &'a K,
    ridge: &'a CholeskyRidge<'a, F>,
    lambda: f64,
    has_intercept: bool,
    budget: Budget,
}

impl<F: Real, K: Kernel<F> + Clone> Conditioning<'_, F, K> {
    /// The posterior and its factor. `factor` is that of the `reference` if there is one, and otherwise
    /// that of the fit on `basis`.
    fn posterior(
        &self,
        basis: &dyn FittedBasis<F>,
        reference: Option<&Reference<F, K>>,
        factor: RidgeFactor<F>,
    ) -> Result<(Posterior<F, K>, Factor<F>), EstimatorError> {
        match factor {
            RidgeFactor::Gram(cholesky) => {
                let posterior = self.on_sites();
                let factor = posterior.complete(cholesky);
                Ok((Posterior::Sites(posterior), factor))
            }
            // With fewer sites than features, the exact posterior is the cheaper.
            RidgeFactor::Wide => {
                let posterior = Posterior::Sites(self.on_sites());
                let factor = posterior.factorise(self.kernel, self.budget)?;
                Ok((posterior, factor))
            }
            RidgeFactor::Normal(normal) => {
                let source = match reference {
                    Some(reference) => {
                        FeatureSource::OtherLandmarks(Landmarks::clone(&reference.basis))
                    }
                    None if has_landmarks(basis)? => FeatureSource::BasisLandmarks,
                    None => FeatureSource::Monomials,
                };
                Ok(self.on_features(source, normal))
            }
        }
    }

    fn sites(&self) -> ArrayView2<'_, F> {
        self.ridge.rows().points.view()
    }

    fn on_sites(&self) -> SitePosterior<F> {
        SitePosterior {
            sites: self.sites().to_owned(),
            noise: self.lambda / self.ridge.rows().site_weights(),
            has_intercept: self.has_intercept,
        }
    }

    fn on_features(
        &self,
        source: FeatureSource<F, K>,
        normal: NormalFactor,
    ) -> (Posterior<F, K>, Factor<F>) {
        let variance_at_centre = if self.has_intercept {
            self.lambda / self.ridge.rows().weights.iter().sum::<f64>()
        } else {
            0.0
        };
        let posterior = WeightPosterior::new(source, &normal, self.lambda, variance_at_centre);
        (
            Posterior::Weights(posterior),
            Factor::Weights(normal.factor),
        )
    }

    /// Whether `basis` has features that are neither landmarks nor the kernel's own monomials.
    fn has_random_features(&self, basis: &dyn FittedBasis<F>) -> Result<bool, EstimatorError> {
        let is_primal = matches!(basis.form()?, Form::Primal(_));
        Ok(is_primal && !has_landmarks(basis)? && !self.has_monomials(basis)?)
    }

    /// The same fit on up to so many pivoted landmarks.
    fn on_landmarks(&self, count: usize) -> Result<LandmarkFit<F, K>, EstimatorError> {
        let landmarks = Nystroem::pivoted(count).fit(self.kernel, self.sites(), self.budget)?;
        self.ridge.fit(landmarks).map_err(explain_singular)
    }

    /// Whether the functions of `basis` are the kernel's monomials.
    fn has_monomials(&self, basis: &dyn FittedBasis<F>) -> Result<bool, EstimatorError> {
        let Some(monomials) = self.kernel.monomials(basis.columns(), basis.size()) else {
            return Ok(false);
        };
        let sites = self.sites();
        let compared = sites.slice(s![..sites.nrows().min(COMPARED_SITES), ..]);
        let of_basis = basis.tiles(compared).to_dense(self.budget)?;
        let of_monomials = monomials.tiles(compared).to_dense(self.budget)?;
        Ok(of_basis == of_monomials)
    }
}

fn has_landmarks<F: Real>(basis: &dyn FittedBasis<F>) -> Result<bool, EstimatorError> {
    Ok(matches!(basis.form()?, Form::Primal(features) if features.is_whitened()))
}
