//! The functions that are searched, in the dual or the primal form.
//!
//! Coefficients c have the squared norm cᵀMc, where M is the Gram matrix or the identity. Measuring
//! gradients in that norm makes the two forms take the same steps.

use std::ops::Range;

use mercer_kernels::{
    Budget, FeatureRows, Form, Kernel, KernelError, Landmarks, Linear, Real, low_rank, points,
    tiles,
};
use mercer_linalg::{Symmetric, orthonormalise_rows};
use ndarray::{Array2, ArrayView2};

/// The dimension of the subspace on which Newton's equations are solved outright.
const COARSE_RANK: usize = 320;

pub(crate) enum Space<'a, F> {
    Dual(&'a dyn Kernel<F>, ArrayView2<'a, F>, Option<Symmetric<F>>),
    Primal(FeatureRows<'a, F>),
}

/// Orthonormal functions that span the directions of most curvature, a column each.
pub(crate) struct Coarse {
    pub(crate) coefficients: Array2<f64>,
    /// M times those.
    pub(crate) images: Array2<f64>,
    /// Their values at the sites.
    pub(crate) values: Array2<f64>,
}

impl<'a, F: Real> Space<'a, F> {
    pub(crate) fn new(
        form: Form<'a, F>,
        sites: ArrayView2<'a, F>,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        Ok(match form {
            Form::Dual(kernel) if kernel.is_psd() == Some(false) => {
                return Err(KernelError::NotPsd);
            }
            Form::Dual(kernel) => {
                let fits = budget.allow(Symmetric::<F>::bytes(sites.nrows()) / 3 * 4).is_ok();
                Self::Dual(
                    kernel,
                    sites,
                    fits.then(|| tiles(kernel, sites, sites).to_symmetric(budget)).transpose()?,
                )
            }
            Form::Primal(features) => {
                Self::Primal(FeatureRows::stored(features, sites, false, budget)?)
            }
        })
    }

    /// M times `coefficients`.
    pub(crate) fn image(&self, coefficients: &Array2<f64>) -> Array2<f64> {
        let Self::Dual(kernel, sites, stored) = self else { return coefficients.clone() };
        // Scaled, so that a small gradient does not vanish in `f32`.
        let scale = coefficients.fold(f64::MIN_POSITIVE, |scale, value| scale.max(value.abs()));
        let narrow = coefficients.mapv(|value| F::cast(value / scale));
        let image = stored.as_ref().map_or_else(
            || tiles(*kernel, sites.view(), sites.view()).symmetric_times(narrow.view()),
            |gram| gram.times(narrow.view()),
        );
        image.mapv(|value| value.widen() * scale)
    }

    /// The values at the sites of the function with this image.
    pub(crate) fn values(&self, image: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Dual(..) => image.clone(),
            Self::Primal(rows) => rows.times(image),
        }
    }

    /// The coefficients of Σᵢ vᵢ k(·, xᵢ), where `weigh` makes v from the values of the function with
    /// this image.
    pub(crate) fn pull(
        &self,
        image: &Array2<f64>,
        weigh: impl Fn(Range<usize>, Array2<f64>) -> Array2<f64> + Sync,
    ) -> Array2<f64> {
        match self {
            Self::Dual(..) => weigh(0..image.nrows(), image.clone()),
            Self::Primal(rows) => rows.pull(image, image.ncols(), weigh),
        }
    }

    /// Spanned by the kernel at pivots or, with few features, by them all.
    pub(crate) fn coarse(&self, budget: Budget) -> Result<Coarse, KernelError> {
        let order = match self {
            Self::Dual(_, sites, _) => sites.nrows(),
            Self::Primal(rows) => rows.dim().0,
        };
        let rank = match budget.allow(8 * 16 * (order * COARSE_RANK) as u64) {
            Ok(()) => COARSE_RANK,
            Err(_) => (budget.limit() / (8 * 16 * order as u64)).max(1) as usize,
        };
        let pool = points::sample(order, 4 * rank, 0);
        match self {
            Self::Dual(kernel, sites, _) => {
                let pivots = Vec::from_iter(
                    pivots(*kernel, points::select(*sites, &pool).view(), rank, budget)?
                        .into_iter()
                        .map(|k| pool[k]),
                );
                let landmarks = Landmarks::at_pivots(kernel, *sites, &pivots, budget)?;
                let (features, mut coefficients) =
                    (landmarks.features()?, Array2::zeros((order, pivots.len())));
                for (&pivot, row) in
                    pivots.iter().zip(features.coefficients(Array2::eye(pivots.len())).rows())
                {
                    coefficients.row_mut(pivot).assign(&row);
                }
                let values = features.to_dense(*sites, budget)?;
                Ok(Coarse { coefficients, images: values.clone(), values })
            }
            Self::Primal(rows) => {
                let coefficients = if rows.dim().1 <= rank {
                    Array2::eye(rows.dim().1)
                } else {
                    let features = rows.select(&pool)?;
                    let mut chosen = points::select(
                        features.view(),
                        &pivots(&Linear::new(), features.view(), rank, budget)?,
                    );
                    orthonormalise_rows(chosen.view_mut());
                    chosen.t().as_standard_layout().into_owned()
                };
                Ok(Coarse {
                    values: rows.times(&coefficients),
                    images: coefficients.clone(),
                    coefficients,
                })
            }
        }
    }
}

/// Well apart, so that the functions at them can be made orthonormal accurately.
fn pivots<F: Real>(
    kernel: &dyn Kernel<F>,
    x: ArrayView2<F>,
    rank: usize,
    budget: Budget,
) -> Result<Vec<usize>, KernelError> {
    let mut factor =
        low_rank(kernel, x.view(), None, rank, budget)?.cutoff(F::epsilon().widen().powf(0.4));
    while factor.grow()? {}
    Ok(factor.pivots().to_vec())
}
