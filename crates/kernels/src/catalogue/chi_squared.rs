//! The χ² kernel.

use mercer_core::CoreError;
use mercer_linalg::{Real, simd};
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::Kernel;
use crate::parameters::check_positive;
use crate::parametric::tiles::contract_additive;
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};

/// The exponential χ² kernel, which compares histograms.
///
/// k(x, x') = exp(-Σₖ (xₖ - x'ₖ)² / (xₖ + x'ₖ) / σ)
///
/// Entries must not be negative. A column that is 0 in both rows adds nothing.
///
/// ```
/// use mercer_kernels::{ChiSquared, Kernel};
/// use ndarray::aview1;
///
/// let kernel = ChiSquared::with_sigma(2.0);
/// let value: f64 = kernel.eval(aview1(&[1.0, 0.0]), aview1(&[3.0, 0.0]));
/// assert!((value - f64::exp(-0.5)).abs() < 1e-12);
/// ```
///
/// Source: Zhang, Marszałek, Lazebnik and Schmid (2007), *Local Features and Kernels for
/// Classification of Texture and Object Categories: A Comprehensive Study*.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ChiSquared {
    sigma: f64,
}

impl ChiSquared {
    /// The kernel with bandwidth σ.
    pub fn with_sigma(sigma: f64) -> Self {
        Self { sigma }
    }

    /// The kernel with scikit-learn's γ = 1/σ.
    pub fn with_gamma(gamma: f64) -> Self {
        Self::with_sigma(gamma.recip())
    }

    /// The bandwidth σ.
    pub fn sigma(&self) -> f64 {
        self.sigma
    }
}

/// One column's part of the χ² distance.
#[inline(always)]
fn term<F: Real>(x: F, y: F) -> F {
    // Dividing first keeps the square from overflowing.
    (x - y) / (x + y + F::min_positive_value()) * (x - y)
}

impl<F: Real> Kernel<F> for ChiSquared {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        (-simd::sum_over_columns(x, y, term) / F::cast(self.sigma)).exp()
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        let scale = F::cast(-self.sigma.recip());
        simd::pairwise_sums(
            x,
            y,
            out,
            #[inline(always)]
            |x, y| term(x, y),
            |row| simd::exp(row, scale),
        );
    }

    fn check(&self) -> Result<(), KernelError> {
        check_positive::<F>("sigma", self.sigma, self.sigma.recip())
    }

    fn check_points(&self, points: ArrayView2<F>) -> Result<(), KernelError> {
        for ((row, column), &value) in points.indexed_iter() {
            if value < F::zero() {
                let cause = CoreError::Domain {
                    row,
                    column,
                    value: value.widen(),
                    requirement: "the χ² kernel takes no negative values",
                };
                return Err(cause.into());
            }
        }
        Ok(())
    }

    fn is_psd(&self) -> Option<bool> {
        Some(true)
    }

    fn bandwidth(&self) -> Option<f64> {
        Some(self.sigma)
    }

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self { sigma })
    }
}

impl<F: Real> Parametric<F> for ChiSquared {
    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::positive(
            "chi_squared.sigma",
            Role::Bandwidth,
            self.sigma,
        )]
    }

    fn set_parameters(&mut self, values: &mut Values) {
        self.sigma = values.take();
    }

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        contract_additive(
            points,
            weights,
            wanted,
            self.sigma,
            #[inline(always)]
            |x, y| term(x, y),
            #[inline(always)]
            |weight, x, y| {
                let ratio = (y - x) / (x + y + F::min_positive_value());
                weight * ratio * (F::cast(2) - ratio)
            },
        )
    }
}

impl Example for ChiSquared {
    fn example(_: Draw) -> Option<Self> {
        // It is not defined on negative values.
        None
    }
}
