//! The posterior covariance of the function at new rows, for an amplitude of 1.
//!
//! Every posterior has the form
//!
//! > cov(x, x') = k(x, x') - e(x)·e(x') + u(x)·u(x'),
//!
//! where e is the part of the prior that the model *explains*, and u is what is still *uncertain*
//! in that part. Monomials explain the whole prior, so for them only u is computed.
//!
//! See Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*: section 2.2 for
//! the exact posterior, 2.7 for the intercept, and 8.3.4 for landmarks.

use mercer_core::CoreError;
use mercer_estimator::EstimatorError;
use mercer_estimator::budget::matrix_bytes;
use mercer_kernels::{Budget, Cholesky, FittedBasis, Kernel, Real, diagonal, tiles};
use mercer_linalg::{add_product, first_non_finite, mirror_upper};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::posterior::{
    Factor, FeatureSource, Posterior, SiteFactor, SitePosterior, WeightPosterior,
};

/// The new rows that one task takes. Each task reads the whole factor, so they must be enough for
/// its products to run at full speed. The number is fixed, so no result depends on the threads.
const STRIP_ROWS: usize = 384;
/// The sites whose kernel values are computed at a time, so that a block stays in the cache.
const BLOCK_SITES: usize = 96;

/// The vectors e and u of a strip of new rows, with a column for each row.
struct Projection {
    /// It is `None` if the whole prior is explained.
    explained: Option<Array2<f64>>,
    uncertain: Array2<f64>,
}

/// A checked posterior, with all that it needs to give covariances.
pub(crate) struct Projector<'a, F, K> {
    pub(crate) kernel: &'a K,
    pub(crate) basis: &'a dyn FittedBasis<F>,
    pub(crate) posterior: &'a Posterior<F, K>,
    pub(crate) factor: &'a Factor<F>,
    pub(crate) budget: Budget,
}

impl<F: Real, K: Kernel<F>> Projector<'_, F, K> {
    /// The variance at each row of `x`.
    pub(crate) fn variances(&self, x: ArrayView2<F>) -> Result<Array1<f64>, EstimatorError> {
        let strips = map_strips(x, |strip| self.variances_of(strip, &self.project(strip)?))?;
        Ok(strips.into_iter().flatten().collect())
    }

    /// The covariance between the rows of `x`. Its diagonal is exactly their variances.
    pub(crate) fn covariance(&self, x: ArrayView2<F>) -> Result<Array2<f64>, EstimatorError> {
        let rows = x.nrows();
        let entries_per_row = rows.saturating_add(self.projection_len());
        self.budget
            .allow(matrix_bytes::<f64>(rows, entries_per_row))?;
        let mut covariance = self.budget.zeros(rows, rows)?;
        let projections = map_strips(x, |strip| self.project(strip))?;
        let strips: Vec<_> = x.axis_chunks_iter(Axis(0), STRIP_ROWS).collect();

        let bands = covariance.axis_chunks_iter_mut(Axis(0), STRIP_ROWS);
        bands.into_par_iter().enumerate().for_each(|(i, mut band)| {
            let blocks = band.axis_chunks_iter_mut(Axis(1), STRIP_ROWS);
            for (j, mut block) in blocks.enumerate().skip(i) {
                let left = &projections[i];
                let right = &projections[j];
                if let Some((left, right)) = left.explained.as_ref().zip(right.explained.as_ref()) {
                    tiles(self.kernel, strips[i].view(), strips[j].view())
                        .cast()
                        .fill_rows(0, block.view_mut());
                    add_product(block.view_mut(), -1.0, left.t(), right.view());
                }
                add_product(block, 1.0, left.uncertain.t(), right.uncertain.view());
            }
        });
        mirror_upper(covariance.view_mut());
        if let Some((row, _)) = first_non_finite(covariance.view()) {
            return Err(CoreError::Overflow { row }.into());
        }

        let mut variances = Vec::with_capacity(rows);
        for (&strip, projection) in strips.iter().zip(&projections) {
            variances.extend(self.variances_of(strip, projection)?);
        }
        covariance.diag_mut().assign(&Array1::from(variances));
        Ok(covariance)
    }

    fn variances_of(
        &self,
        strip: ArrayView2<F>,
        projection: &Projection,
    ) -> Result<Array1<f64>, EstimatorError> {
        let mut variances = squared_lengths(&projection.uncertain);
        if let Some(explained) = &projection.explained {
            let prior = diagonal(self.kernel, strip).mapv(F::widen);
            let unexplained = prior - squared_lengths(explained);
            check_finite(&unexplained)?;
            // Rounding can leave a little less than nothing.
            variances += &unexplained.mapv(|variance| variance.max(0.0));
        }
        check_finite(&variances)?;
        Ok(variances)
    }

    /// The most numbers that the projection of one row has.
    fn projection_len(&self) -> usize {
        match self.factor {
            Factor::Sites(factor) => factor.cholesky.order() + 1,
            Factor::Weights(factor) => 2 * factor.order() + 1,
        }
    }

    fn project(&self, strip: ArrayView2<F>) -> Result<Projection, EstimatorError> {
        match (self.posterior, self.factor) {
            (Posterior::Sites(posterior), Factor::Sites(factor)) => {
                self.project_on_sites(strip, posterior, factor)
            }
            (Posterior::Weights(posterior), Factor::Weights(factor)) => {
                self.project_on_features(strip, posterior, factor)
            }
            _ => unreachable!("a factor is made from its posterior, and is never saved"),
        }
    }

    /// Here e = U⁻ᵀk(X, x), and u is the error that the intercept brings.
    fn project_on_sites(
        &self,
        strip: ArrayView2<F>,
        posterior: &SitePosterior<F>,
        factor: &SiteFactor<F>,
    ) -> Result<Projection, EstimatorError> {
        let sites = &posterior.sites;
        let mut values = self.budget.zeros(sites.nrows(), strip.nrows())?;
        let blocks = values.axis_chunks_iter_mut(Axis(0), BLOCK_SITES);
        for (block, sites) in blocks.zip(sites.axis_chunks_iter(Axis(0), BLOCK_SITES)) {
            self.kernel.block(sites, strip, block);
        }
        factor.cholesky.solve_lower(values.view_mut());
        let explained = values.mapv_into_any(F::widen);

        let mut uncertain = Array2::zeros((1, strip.nrows()));
        if let Some(ones) = &factor.whitened_ones {
            // The intercept makes up what the weights on the targets lack of summing to 1.
            uncertain.fill(1.0);
            let as_row = ones.view().insert_axis(Axis(0));
            add_product(uncertain.view_mut(), -1.0, as_row, explained.view());
            uncertain /= ones.dot(ones).sqrt();
        }
        Ok(Projection {
            explained: Some(explained),
            uncertain,
        })
    }

    /// Here e is the features z, and u = √λ U⁻ᵀ(z - centre), with a last entry for the intercept.
    fn project_on_features(
        &self,
        strip: ArrayView2<F>,
        posterior: &WeightPosterior<F, K>,
        factor: &Cholesky<f64>,
    ) -> Result<Projection, EstimatorError> {
        let features = posterior.features(self.basis)?;
        let values: Array2<f64> = features.to_dense(strip, self.budget)?;

        let size = features.size();
        let mut uncertain = self.budget.zeros(size + 1, strip.nrows())?;
        let mut of_weights = uncertain.slice_mut(s![..size, ..]);
        of_weights.assign(&values.t());
        of_weights -= &posterior.centre.view().insert_axis(Axis(1));
        factor.solve_lower(of_weights.view_mut());
        of_weights *= posterior.lambda.sqrt();
        uncertain
            .row_mut(size)
            .fill(posterior.variance_at_centre.sqrt());

        let explained = match posterior.source {
            FeatureSource::Monomials => None,
            _ => Some(values.reversed_axes()),
        };
        Ok(Projection {
            explained,
            uncertain,
        })
    }
}

/// Works on the strips of `x` in parallel. An error is that of the first strip that fails, and
/// names the row of `x`.
fn map_strips<F: Real, T: Send>(
    x: ArrayView2<F>,
    work: impl Fn(ArrayView2<F>) -> Result<T, EstimatorError> + Sync,
) -> Result<Vec<T>, EstimatorError> {
    let strips: Vec<_> = x.axis_chunks_iter(Axis(0), STRIP_ROWS).collect();
    let outcomes: Vec<_> = strips
        .into_par_iter()
        .with_max_len(1)
        .enumerate()
        .map(|(number, strip)| {
            work(strip).map_err(|error| error.map_row(|row| number * STRIP_ROWS + row))
        })
        .collect();
    outcomes.into_iter().collect()
}

/// The squared length of each column.
fn squared_lengths(vectors: &Array2<f64>) -> Array1<f64> {
    vectors.fold_axis(Axis(0), 0.0, |sum, entry| sum + entry * entry)
}

fn check_finite(of_each_row: &Array1<f64>) -> Result<(), CoreError> {
    match of_each_row.iter().position(|value| !value.is_finite()) {
        Some(row) => Err(CoreError::Overflow { row }),
        None => Ok(()),
    }
}
