//! The Laplacian kernel.

use mercer_linalg::{Real, simd};
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::{Kernel, Metric};
use crate::parameters::check_positive;
use crate::parametric::tiles::contract_additive;
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};

/// The Laplacian kernel, which falls exponentially with the Manhattan distance.
///
/// k(x, x') = exp(-|x - x'|₁ / σ)
///
/// [`Matern::one_half`](crate::Matern::one_half) is its counterpart for the Euclidean distance.
///
/// ```
/// use mercer_kernels::{Kernel, Laplacian};
/// use ndarray::aview1;
///
/// let kernel = Laplacian::with_sigma(7.0);
/// let value: f64 = kernel.eval(aview1(&[0.0, 0.0]), aview1(&[3.0, 4.0]));
/// assert!((value - f64::exp(-1.0)).abs() < 1e-12);
/// ```
///
/// Source: Rahimi and Recht (2007), *Random Features for Large-Scale Kernel Machines*.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Laplacian {
    sigma: f64,
}

impl Laplacian {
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

impl<F: Real> Kernel<F> for Laplacian {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let distance = simd::sum_over_columns(x, y, |x, y| (x - y).abs());
        (-distance / F::cast(self.sigma)).exp()
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        let scale = F::cast(-self.sigma.recip());
        simd::pairwise_sums(
            x,
            y,
            out,
            #[inline(always)]
            |x, y| (x - y).abs(),
            |row| simd::exp(row, scale),
        );
    }

    fn check(&self) -> Result<(), KernelError> {
        check_positive::<F>("sigma", self.sigma, self.sigma.recip())
    }

    fn is_psd(&self) -> Option<bool> {
        Some(true)
    }

    fn metric(&self) -> Option<Metric> {
        Some(Metric::Manhattan)
    }

    fn bandwidth(&self) -> Option<f64> {
        Some(self.sigma)
    }

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self { sigma })
    }
}

impl<F: Real> Parametric<F> for Laplacian {
    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::positive(
            "laplacian.sigma",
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
            |x, y| (x - y).abs(),
            #[inline(always)]
            |weight, x, y| {
                let if_above = if y > x { weight } else { F::zero() };
                if y < x { -weight } else { if_above }
            },
        )
    }
}

impl Example for Laplacian {
    fn example(draw: Draw) -> Option<Self> {
        Some(Self::with_sigma(draw.scale))
    }
}
