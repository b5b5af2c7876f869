//! What a model saves of its posterior covariance, and the factor that is computed from that.

use mercer_core::CoreError;
use mercer_estimator::EstimatorError;
use mercer_kernel_ridge::NormalFactor;
use mercer_kernels::{
    Budget, Cholesky, Combination, Features, FittedBasis, Form, GramOperator, Kernel, Landmarks,
    Real, RecomputedGram, Tiled, points, unwatched,
};
use ndarray::{Array1, Array2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::error::{explain_singular, is_positive_and_finite, require_sound};

const NOT_FEATURES: CoreError = CoreError::Damaged("its basis does not give features");

/// A fit on landmarks, against which the error of a fit on random features is measured.
pub(crate) type Reference<F, K> = Combination<F, Landmarks<F, K>>;

/// All that the posterior covariance depends on, besides the kernel and the basis.
#[derive(Serialize, Deserialize)]
pub(crate) enum Posterior<F, K> {
    /// The exact posterior, given the noisy values at some sites.
    Sites(SitePosterior<F>),
    /// The posterior of the weights on some features, whose size does not grow with the rows.
    Weights(WeightPosterior<F, K>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SitePosterior<F> {
    /// The distinct training records.
    pub(crate) sites: Array2<F>,
    /// The variance of the noise in the mean target of each site.
    pub(crate) noise: Array1<f64>,
    pub(crate) has_intercept: bool,
}

/// Weights with the covariance λ(A + λI)⁻¹, where A is the weighted scatter of their features.
#[derive(Serialize, Deserialize)]
pub(crate) struct WeightPosterior<F, K> {
    pub(crate) source: FeatureSource<F, K>,
    /// The upper triangle of A, column by column.
    scatter: Vec<f64>,
    /// The mean features, or zeros without an intercept.
    pub(crate) centre: Array1<f64>,
    pub(crate) lambda: f64,
    /// The variance of the function's value at the centre, which is 0 without an intercept.
    pub(crate) variance_at_centre: f64,
}

/// Which features carry the variance.
#[derive(Serialize, Deserialize)]
pub(crate) enum FeatureSource<F, K> {
    /// The basis has the kernel's monomials, which leave none of it out.
    Monomials,
    /// The basis has landmarks. What they leave out of the kernel keeps its prior.
    BasisLandmarks,
    /// The basis has features that reach everywhere, such as cosines. Enough rows pin all their
    /// weights down, and their variance is then small even far from any row: the *variance
    /// starvation* of Wang, Gehring, Kohli and Jegelka (2018), "Batched large-scale Bayesian
    /// optimization in high-dimensional spaces". So these landmarks take their place.
    OtherLandmarks(Landmarks<F, K>),
}

/// The Cholesky factor UᵀU that belongs to a [`Posterior`] of the same variant.
pub(crate) enum Factor<F> {
    Sites(SiteFactor<F>),
    /// The factor of A + λI.
    Weights(Cholesky<f64>),
}

/// The factor of the covariance of the sites' mean targets.
pub(crate) struct SiteFactor<F> {
    pub(crate) cholesky: Cholesky<F>,
    /// U⁻ᵀ1, if there is an intercept.
    pub(crate) whitened_ones: Option<Array1<f64>>,
}

impl<F: Real, K: Kernel<F>> Posterior<F, K> {
    /// Refuses a posterior that does not fit the `kernel` and the `basis`, which have been checked.
    pub(crate) fn check(&self, kernel: &K, basis: &dyn FittedBasis<F>) -> Result<(), CoreError> {
        match self {
            Self::Sites(posterior) => posterior.check(kernel, basis.columns()),
            Self::Weights(posterior) => posterior.check(basis),
        }
    }

    /// Factorises a posterior that has been checked.
    pub(crate) fn factorise(
        &self,
        kernel: &K,
        budget: Budget,
    ) -> Result<Factor<F>, EstimatorError> {
        match self {
            Self::Sites(posterior) => {
                let cholesky = RecomputedGram::new(kernel, posterior.sites.view())
                    .cholesky(posterior.noise.view(), budget, &unwatched)
                    .map_err(explain_singular)?;
                Ok(posterior.complete(cholesky))
            }
            Self::Weights(posterior) => Ok(Factor::Weights(posterior.factorise(budget)?)),
        }
    }
}

impl<F: Real> SitePosterior<F> {
    /// Adds what the intercept needs to the Cholesky factor of the sites' covariance.
    pub(crate) fn complete(&self, cholesky: Cholesky<F>) -> Factor<F> {
        let whitened_ones = self.has_intercept.then(|| {
            let mut ones = Array1::ones(cholesky.order());
            cholesky.solve_lower(ones.view_mut().insert_axis(Axis(1)));
            ones.mapv(F::widen)
        });
        Factor::Sites(SiteFactor {
            cholesky,
            whitened_ones,
        })
    }

    fn check(&self, kernel: &dyn Kernel<F>, columns: usize) -> Result<(), CoreError> {
        require_sound(
            !self.noise.is_empty() && self.sites.dim() == (self.noise.len(), columns),
            "its training rows do not match their noise",
        )?;
        require_sound(
            self.noise.iter().copied().all(is_positive_and_finite),
            "the noise of a training row is out of range",
        )?;
        require_sound(
            points::check_for(kernel, self.sites.view(), None).is_ok(),
            "a training row lies where its kernel is not defined",
        )
    }
}

impl<F: Real, K: Kernel<F>> WeightPosterior<F, K> {
    pub(crate) fn new(
        source: FeatureSource<F, K>,
        normal: &NormalFactor,
        lambda: f64,
        variance_at_centre: f64,
    ) -> Self {
        let matrix = normal.scatter();
        let mut scatter = Vec::with_capacity(triangle_len(matrix.ncols()));
        for column in 0..matrix.ncols() {
            scatter.extend(matrix.slice(s![..=column, column]));
        }
        Self {
            source,
            scatter,
            centre: normal.centre(),
            lambda,
            variance_at_centre,
        }
    }

    /// The features that the weights belong to, given the model's own `basis`.
    pub(crate) fn features<'a>(
        &'a self,
        basis: &'a dyn FittedBasis<F>,
    ) -> Result<Features<'a, F>, EstimatorError> {
        if let FeatureSource::OtherLandmarks(landmarks) = &self.source {
            return Ok(landmarks.features()?);
        }
        match basis.form()? {
            Form::Primal(features) => Ok(features),
            Form::Dual(_) => Err(NOT_FEATURES.into()),
        }
    }

    fn factorise(&self, budget: Budget) -> Result<Cholesky<f64>, EstimatorError> {
        let size = self.centre.len();
        let scatter = &self.scatter;
        let tiles = Tiled::new(size, size, |rows, columns, mut out| {
            for ((i, j), entry) in out.indexed_iter_mut() {
                let row = rows.start + i;
                let column = columns.start + j;
                *entry = scatter[triangle_len(row.max(column)) + row.min(column)];
            }
        });
        let mut shifted = tiles.to_symmetric(budget)?;
        shifted.add_diagonal(|_| self.lambda);
        shifted.cholesky(&unwatched).map_err(explain_singular)
    }

    fn check(&self, basis: &dyn FittedBasis<F>) -> Result<(), CoreError> {
        if let FeatureSource::OtherLandmarks(landmarks) = &self.source {
            let is_sound = landmarks.check().is_ok()
                && landmarks.check_values().is_ok()
                && landmarks.columns() == basis.columns();
            require_sound(is_sound, "its landmarks are not valid")?;
        }
        let features = self
            .features(basis)
            .map_err(|error| CoreError::inside(&error))?;

        let size = self.centre.len();
        require_sound(
            features.size() == size && self.scatter.len() == triangle_len(size),
            "its covariance does not match its features",
        )?;
        let mut numbers = self.scatter.iter().chain(&self.centre);
        let is_in_range = numbers.all(|number| number.is_finite())
            && is_positive_and_finite(self.lambda)
            && (0.0..f64::INFINITY).contains(&self.variance_at_centre);
        require_sound(is_in_range, "its covariance is out of range")
    }
}

/// The number of entries in a triangle of a square matrix, with its diagonal.
fn triangle_len(order: usize) -> usize {
    order * (order + 1) / 2
}
