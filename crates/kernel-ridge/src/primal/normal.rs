//! The normal equations of features, and their solution by Cholesky or by eigendecomposition.

use mercer_estimator::EstimatorError;
use mercer_kernels::{Budget, Features, Real};
use mercer_linalg::{
    Cholesky, Eigen, LinalgError, Tiled, add_upper_square, first_non_finite, mirror_upper, product,
    unwatched,
};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};

use super::eigenbasis::{Eigenbasis, part_in_null_space};
use super::moments::{DesignRows, Moments, Whitening};
use crate::arrays::{column, largest_magnitude};
use crate::settings::Settings;
use crate::solution::Solution;
use crate::solver::Solved;
use crate::system::System;

/// So few features are cheap whatever the rows, and their own equations are more accurate than those
/// of their Gram matrix.
pub(crate) const FEW_FEATURES: usize = 300;
/// An eigenvalue below this share of the greatest is the eigensolver's own error.
pub(crate) const EIGENSOLVER_ERROR: f64 = 64.0 * f64::EPSILON;
/// Cholesky is trusted while the other features leave this share of each one's scatter unexplained.
const MIN_INDEPENDENCE: f64 = 1e-10;
/// A penalty of this share of the greatest scatter is thousands of times the rounding of A.
const MIN_MASKING_PENALTY: f64 = 5e-13;
/// Features are *graded* if their scatters differ by more than this factor.
const GRADED_RATIO: f64 = 1e6;

/// The normal equations (A + λI)w = c of some features, which are centred if there is an intercept.
pub(crate) struct NormalSystem {
    /// The sums of products of the features and then the targets: [A c; cᵀ yᵀy].
    sums: Array2<f64>,
    /// The mean features and then the mean targets, or zeros without an intercept.
    centre: Array1<f64>,
    /// The number of features.
    size: usize,
}

impl NormalSystem {
    /// Sums the equations of `system` in one pass over its rows.
    pub(crate) fn of<F: Real>(
        system: &System<F>,
        features: &Features<F>,
        settings: &Settings,
    ) -> Result<Self, EstimatorError> {
        let rows = DesignRows::new(system, features, Whitening::for_features(features));
        Self::new(Moments::sum::<F, f64>(rows, settings)?, features, settings)
    }

    pub(crate) fn new<F: Real>(
        moments: Moments,
        features: &Features<F>,
        settings: &Settings,
    ) -> Result<Self, EstimatorError> {
        let size = features.size();
        let mut centre = moments.mean;
        let mut sums = moments.scatter;

        if !settings.intercept {
            let weighted_mean = &centre * moments.weight.sqrt();
            add_upper_square(
                sums.view_mut(),
                &[weighted_mean.view().insert_axis(Axis(0))],
            );
            centre.fill(0.0);
        }
        mirror_upper(sums.view_mut());
        if !moments.is_whitened {
            features.whiten(centre.slice_mut(s![..size]).insert_axis(Axis(0)));
            features.whiten(sums.slice_mut(s![.., ..size]));
            features.whiten(sums.slice_mut(s![..size, ..]).reversed_axes());
        }

        if first_non_finite(sums.slice(s![..size, ..])).is_some() {
            return Err(EstimatorError::Overflow);
        }
        Ok(Self { sums, centre, size })
    }

    /// The matrix A.
    pub(crate) fn matrix(&self) -> ArrayView2<'_, f64> {
        self.sums.slice(s![..self.size, ..self.size])
    }

    /// The right side c, with a column for each target.
    pub(crate) fn right_side(&self) -> ArrayView2<'_, f64> {
        self.sums.slice(s![..self.size, self.size..])
    }

    /// The diagonal of A, which is the scatter of each feature.
    pub(crate) fn scatters(&self) -> ArrayView1<'_, f64> {
        self.matrix().into_diag()
    }

    /// The sum of squares of each target.
    pub(crate) fn target_scatters(&self) -> ArrayView1<'_, f64> {
        self.sums.diag().slice_move(s![self.size..])
    }

    /// The point on which the features and then the targets are centred.
    pub(crate) fn centre(&self) -> ArrayView1<'_, f64> {
        self.centre.view()
    }

    /// The point on which the features are centred.
    pub(crate) fn mean_features(&self) -> ArrayView1<'_, f64> {
        self.centre.slice(s![..self.size])
    }

    /// The least scatter of a feature that has any.
    pub(crate) fn least_scatter(&self) -> f64 {
        let positive = self
            .scatters()
            .into_iter()
            .filter(|&&scatter| scatter > 0.0);
        positive.fold(f64::INFINITY, |least, &scatter| least.min(scatter))
    }

    fn greatest_scatter(&self) -> f64 {
        largest_magnitude(self.scatters())
    }

    /// Whether the features differ so much in size that [`Self::eigenbasis`] would lose the small
    /// ones, and are few enough to decompose anew for each λ.
    pub(crate) fn is_graded(&self) -> bool {
        self.size <= FEW_FEATURES && self.greatest_scatter() > GRADED_RATIO * self.least_scatter()
    }

    /// The weights at λ, or `None` if A + λI is too ill-conditioned for Cholesky.
    pub(crate) fn weights_by_cholesky(
        &self,
        lambda: f64,
        budget: Budget,
    ) -> Result<Option<Array2<f64>>, LinalgError> {
        // A feature that is 0 everywhere gets the weight 0 under any penalty, so it can be given one.
        let penalties = self.scatters().mapv(|scatter| {
            if scatter == 0.0 && lambda == 0.0 {
                1.0
            } else {
                lambda
            }
        });
        match self.factorise_with(&penalties, budget) {
            Ok(factor) => Ok(Some(factor.solve(self.right_side().to_owned()))),
            Err(LinalgError::NotPositiveDefinite) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether λ is so far above the rounding of A that it makes any error in A harmless.
    pub(crate) fn is_masked_by(&self, lambda: f64) -> bool {
        lambda >= MIN_MASKING_PENALTY * self.greatest_scatter()
    }

    /// Whether the [`eigenbasis`](Self::eigenbasis) of A gives an accurate fit at λ.
    pub(crate) fn is_resolved(&self, eigenbasis: &Eigenbasis, lambda: f64) -> bool {
        let varying = self
            .scatters()
            .iter()
            .filter(|&&scatter| scatter > 0.0)
            .count();
        let floor = MIN_INDEPENDENCE * self.greatest_scatter();
        let is_well_conditioned = eigenbasis.values.len() >= varying
            && eigenbasis
                .values
                .iter()
                .all(|value| value + lambda >= floor);
        is_well_conditioned || self.is_masked_by(lambda)
    }

    /// The model that has these weights on the features, with its best intercept.
    pub(crate) fn solution<F: Real>(
        &self,
        features: &Features<F>,
        weights: Array2<f64>,
    ) -> Solution {
        let mean_targets = self.centre.slice(s![self.size..]);
        let intercept = &mean_targets - self.mean_features().dot(&weights);
        Solution::new(weights, intercept, Solved::DIRECTLY).unwhiten(features)
    }

    /// The Cholesky factor of A + λI. It is refused if that is singular to working precision.
    pub(crate) fn factorise(
        &self,
        lambda: f64,
        budget: Budget,
    ) -> Result<Cholesky<f64>, LinalgError> {
        self.factorise_with(&Array1::from_elem(self.size, lambda), budget)
    }

    /// The trustworthy Cholesky factor of A with a penalty for each feature.
    fn factorise_with(
        &self,
        penalties: &Array1<f64>,
        budget: Budget,
    ) -> Result<Cholesky<f64>, LinalgError> {
        let matrix = self.matrix();
        let tiles = Tiled::new(self.size, self.size, |rows, columns, mut out| {
            out.assign(&matrix.slice(s![rows, columns]));
        });
        let mut shifted = tiles.to_symmetric(budget)?;
        shifted.add_diagonal(|feature| penalties[feature]);
        let factor = shifted.cholesky(&unwatched)?;

        // No feature's variance inflation factor can exceed its diagonal entry over its penalty.
        let diagonal = &self.scatters() + penalties;
        if diagonal
            .iter()
            .zip(penalties)
            .all(|(entry, &penalty)| penalty >= MIN_INDEPENDENCE * entry)
        {
            return Ok(factor);
        }
        let inflations = factor.inverse_diagonal() * diagonal;
        if inflations
            .iter()
            .all(|inflation| inflation * MIN_INDEPENDENCE <= 1.0)
        {
            return Ok(factor);
        }
        Err(LinalgError::NotPositiveDefinite)
    }

    /// The eigenbasis of A, which serves every λ.
    pub(crate) fn eigenbasis(&self, budget: Budget) -> Result<Eigenbasis, EstimatorError> {
        let scale = self.greatest_scatter().max(f64::MIN_POSITIVE);
        let eigen = RankedEigen::of(self.matrix().mapv(|entry| entry / scale), budget)?;
        Ok(self.in_directions(eigen.values * scale, eigen.vectors))
    }

    /// An eigenbasis of A + λI. Each feature is first scaled to size 1, so that none hides another.
    pub(crate) fn eigenbasis_at(
        &self,
        lambda: f64,
        budget: Budget,
    ) -> Result<Eigenbasis, EstimatorError> {
        let scales = self.equilibrating_scales(lambda);
        let mut scaled = &self.matrix() * &scales * column(&scales);
        scaled.diag_mut().scaled_add(lambda, &scales.pow2());
        let eigen = RankedEigen::of(scaled, budget)?;

        let vectors = eigen.vectors * column(&scales);
        let null_space = eigen.null_vectors.reversed_axes() * &scales;
        let in_null_space = part_in_null_space(&vectors, null_space);
        Ok(self.in_directions(eigen.values, vectors - in_null_space))
    }

    /// The factor on each feature that gives A + λI a diagonal of ones, where it is not 0.
    fn equilibrating_scales(&self, lambda: f64) -> Array1<f64> {
        self.scatters().mapv(|scatter| {
            let entry = scatter + lambda;
            if entry > 0.0 {
                entry.sqrt().recip()
            } else {
                1.0
            }
        })
    }

    fn in_directions(&self, values: Array1<f64>, vectors: Array2<f64>) -> Eigenbasis {
        Eigenbasis {
            right_side: product(vectors.t(), self.right_side()),
            values,
            vectors,
        }
    }
}

/// An eigendecomposition of a positive semidefinite matrix, split at its numerical rank.
struct RankedEigen {
    /// The eigenvalues that stand above rounding, in rising order.
    values: Array1<f64>,
    vectors: Array2<f64>,
    null_vectors: Array2<f64>,
}

impl RankedEigen {
    fn of(matrix: Array2<f64>, budget: Budget) -> Result<Self, EstimatorError> {
        if first_non_finite(matrix.view()).is_some() {
            return Err(EstimatorError::Overflow);
        }
        let Eigen { values, vectors } = Eigen::of(matrix.view(), budget)?;
        let rounding = EIGENSOLVER_ERROR * values.last().unwrap_or(&0.0);
        let nullity = values
            .iter()
            .take_while(|&&value| value <= rounding)
            .count();
        Ok(Self {
            null_vectors: vectors.slice(s![.., ..nullity]).to_owned(),
            values: values.slice_move(s![nullity..]),
            vectors: vectors.slice_move(s![.., nullity..]),
        })
    }
}
