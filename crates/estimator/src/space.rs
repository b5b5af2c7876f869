//! One view of the dual and the primal form, so that a solver is written once for every basis.

use std::ops::Range;

use mercer_kernels::{
    Budget, FeatureRows, FeatureUse, Form, GramOperator, KernelError, Real, RecomputedGram,
    StoredGram, points,
};
use ndarray::{Array1, Array2, ArrayView2};

use crate::budget::rows_at_once;
use crate::cost::KernelCost;

/// The most rows whose features are held at a time to measure their lengths.
const MOST_ROWS_AT_ONCE: usize = 1536;

/// The functions that a solver searches, in the dual or the primal form.
///
/// Coefficients c have the squared norm cᵀMc, where M is the Gram matrix or the identity. Mc is their
/// *image*. A solver that measures in that norm takes the same steps in both forms.
pub enum FunctionSpace<'a, F: Real> {
    /// A coefficient for each site, with the sites' Gram matrix.
    Dual(Box<dyn GramOperator<F> + 'a>),
    /// A weight for each feature, with the features of the sites.
    Primal(FeatureRows<'a, F>),
}

impl<'a, F: Real> FunctionSpace<'a, F> {
    /// The space of a basis on some sites. It stores their Gram matrix or their features if the
    /// budget allows and that pays, and otherwise computes them for each product.
    pub fn new(
        form: Form<'a, F>,
        sites: ArrayView2<'a, F>,
        usage: FeatureUse,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        Ok(match form {
            Form::Dual(kernel) if kernel.is_psd() == Some(false) => {
                return Err(KernelError::NotPsd);
            }
            Form::Dual(kernel) => {
                let gram = RecomputedGram::new(kernel, sites);
                // A quarter of the budget is left for the solver's own vectors.
                let bytes = StoredGram::<RecomputedGram<F>, F>::bytes(sites.nrows());
                let is_wanted = usage != FeatureUse::Subsets
                    || KernelCost::of(kernel, sites.ncols()).is_worth_storing(bytes);
                if is_wanted && budget.allow(bytes / 3 * 4).is_ok() {
                    Self::Dual(Box::new(StoredGram::<_, F>::new(gram, budget)?))
                } else {
                    Self::Dual(Box::new(gram))
                }
            }
            Form::Primal(features) => {
                Self::Primal(FeatureRows::stored(features, sites, usage, budget)?)
            }
        })
    }

    /// The image Mc of the `coefficients` c, which have a column for each function.
    pub fn image(&self, coefficients: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Dual(gram) => gram.times(coefficients),
            Self::Primal(_) => coefficients.clone(),
        }
    }

    /// The values at the sites of the function with this image.
    pub fn values(&self, image: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Dual(_) => image.clone(),
            Self::Primal(rows) => rows.times(image),
        }
    }

    /// The coefficients of Σᵢ vᵢ k(·, xᵢ), in one pass over the sites. `weigh` is given a range of
    /// sites and the values there of the function with this image, and returns those rows of v.
    pub fn combine_mapped(
        &self,
        image: &Array2<f64>,
        weigh: impl Fn(Range<usize>, Array2<f64>) -> Array2<f64> + Sync,
    ) -> Array2<f64> {
        match self {
            Self::Dual(_) => weigh(0..image.nrows(), image.clone()),
            Self::Primal(rows) => rows.transposed_times_mapped(image, image.ncols(), weigh),
        }
    }

    /// The coefficients of Σᵢ vᵢ k(·, xᵢ), where `v` has a row for each site.
    pub fn combine(&self, v: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Dual(_) => v.clone(),
            Self::Primal(rows) => rows.transposed_times(v),
        }
    }

    /// The values at some of the sites of the function with this image.
    pub fn values_at(&self, sites: &[usize], image: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Dual(_) => points::select(image.view(), sites),
            Self::Primal(rows) => rows.times_at(sites, image),
        }
    }

    /// Adds Σᵢ vᵢ k(·, xᵢ) over some of the sites to the `coefficients` of a function, and to their
    /// `image`. `v` has a row for each of those sites.
    pub fn add_at(
        &self,
        sites: &[usize],
        v: &Array2<f64>,
        coefficients: &mut Array2<f64>,
        image: &mut Array2<f64>,
    ) {
        match self {
            Self::Dual(gram) => {
                for (&site, amounts) in sites.iter().zip(v.outer_iter()) {
                    coefficients.row_mut(site).scaled_add(1.0, &amounts);
                }
                *image += &gram.columns_times(sites, v);
            }
            Self::Primal(rows) => {
                *coefficients += &rows.transposed_times_at(sites, v);
                image.assign(coefficients);
            }
        }
    }

    /// The number of sites.
    pub fn sites(&self) -> usize {
        match self {
            Self::Dual(gram) => gram.order(),
            Self::Primal(rows) => {
                let (sites, _) = rows.dim();
                sites
            }
        }
    }

    /// The number of coefficients that a function has.
    pub fn dimension(&self) -> usize {
        match self {
            Self::Dual(gram) => gram.order(),
            Self::Primal(rows) => {
                let (_, features) = rows.dim();
                features
            }
        }
    }

    /// The `chosen` columns of the sites' Gram matrix.
    pub fn columns(&self, chosen: &[usize], budget: Budget) -> Result<Array2<f64>, KernelError> {
        match self {
            Self::Dual(gram) => Ok(gram.columns(chosen, budget)?),
            Self::Primal(rows) => Ok(match rows.sparse() {
                Some(sparse) => sparse.select(chosen).inner_products(sparse).reversed_axes(),
                None => rows.times(&rows.select(chosen)?.reversed_axes()),
            }),
        }
    }

    /// The diagonal of the sites' Gram matrix, which has the squared norm of each k(·, xᵢ).
    pub fn diagonal(&self, budget: Budget) -> Result<Array1<f64>, KernelError> {
        let rows = match self {
            Self::Dual(gram) => return Ok(gram.diagonal().mapv(F::widen)),
            Self::Primal(rows) => rows,
        };
        if let Some(sparse) = rows.sparse() {
            let squared_norm = |site| sparse.row(site).map(|(_, value)| value * value).sum();
            return Ok((0..self.sites()).map(squared_norm).collect());
        }
        let all_sites: Vec<_> = (0..self.sites()).collect();
        let at_once = rows_at_once(MOST_ROWS_AT_ONCE, self.dimension(), budget)?;
        let mut squared_norms = Vec::with_capacity(all_sites.len());
        for sites in all_sites.chunks(at_once) {
            let features = rows.select(sites)?;
            squared_norms.extend(features.outer_iter().map(|row| row.dot(&row)));
        }
        Ok(squared_norms.into())
    }
}
