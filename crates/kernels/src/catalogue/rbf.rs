//! The Gaussian kernel, and the features of its Taylor series.

use mercer_linalg::{Budget, Real, simd};
use ndarray::{Array1, ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::{Kernel, Metric};
use crate::monomials::{Degrees, Monomials, series_terms};
use crate::parameters::check_positive;
use crate::parametric::tiles::{contract_radial, exponential};
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};

/// The Gaussian, or radial basis function, kernel. Its functions are infinitely smooth.
///
/// k(x, x') = exp(-|x - x'|² / 2σ²) = exp(-γ |x - x'|²)
///
/// The default has σ = 1.
///
/// ```
/// use mercer_kernels::{Kernel, Rbf};
/// use ndarray::aview1;
///
/// let kernel = Rbf::with_sigma(5.0);
/// let value: f64 = kernel.eval(aview1(&[0.0, 0.0]), aview1(&[3.0, 4.0]));
/// assert!((value - f64::exp(-0.5)).abs() < 1e-12);
/// ```
///
/// Source: Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*, section 4.2.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rbf(Width);

/// The bandwidth is kept as it was given, so that it reads back exactly and an error can quote it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Width {
    Sigma(f64),
    Gamma(f64),
}

impl Rbf {
    /// The kernel with bandwidth σ, in the units of the data.
    pub fn with_sigma(sigma: f64) -> Self {
        Self(Width::Sigma(sigma))
    }

    /// The kernel with scikit-learn's γ = 1 / 2σ².
    pub fn with_gamma(gamma: f64) -> Self {
        Self(Width::Gamma(gamma))
    }

    /// The bandwidth σ.
    pub fn sigma(&self) -> f64 {
        match self.0 {
            Width::Sigma(sigma) => sigma,
            Width::Gamma(gamma) => (0.5 / gamma).sqrt(),
        }
    }

    /// The bandwidth as scikit-learn gives it, γ = 1 / 2σ².
    pub fn gamma(&self) -> f64 {
        match self.0 {
            Width::Sigma(sigma) => 0.5 / (sigma * sigma),
            Width::Gamma(gamma) => gamma,
        }
    }

    /// γ, if the bandwidth was given in that form.
    pub(crate) fn given_gamma(&self) -> Option<f64> {
        match self.0 {
            Width::Sigma(_) => None,
            Width::Gamma(gamma) => Some(gamma),
        }
    }
}

impl Default for Rbf {
    fn default() -> Self {
        Self::with_sigma(1.0)
    }
}

impl<F: Real> Kernel<F> for Rbf {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        (F::cast(-self.gamma()) * simd::squared_distance(x, y)).exp()
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        let scale = F::cast(-self.gamma());
        simd::squared_distances(x, y, out, |row| simd::exp(row, scale));
    }

    fn check(&self) -> Result<(), KernelError> {
        match self.0 {
            Width::Sigma(sigma) => check_positive::<F>("sigma", sigma, self.gamma()),
            Width::Gamma(gamma) => check_positive::<F>("gamma", gamma, gamma),
        }
    }

    fn is_psd(&self) -> Option<bool> {
        Some(true)
    }

    fn metric(&self) -> Option<Metric> {
        Some(Metric::Euclidean)
    }

    fn bandwidth(&self) -> Option<f64> {
        Some(self.sigma())
    }

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self::with_sigma(sigma))
    }
}

impl<F: Real> Parametric<F> for Rbf {
    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::positive(
            "rbf.sigma",
            Role::Bandwidth,
            self.sigma(),
        )]
    }

    fn set_parameters(&mut self, values: &mut Values) {
        let sigma = values.take();
        // A γ that is left alone stays as it was given.
        if sigma != self.sigma() {
            *self = Self::with_sigma(sigma);
        }
    }

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        contract_radial(points, weights, wanted, &exponential(-self.gamma()))
    }
}

impl<F: Real> Monomials<F> {
    /// The features of `kernel`'s Taylor series about `origin`, up to `degree`.
    #[doc(hidden)]
    pub fn of_rbf(
        kernel: &Rbf,
        degree: u32,
        origin: Array1<f64>,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let terms = series_terms(origin.len(), Degrees::UpTo(degree), |_| 1.0, budget)?;
        Ok(Self {
            origin: origin.mapv(F::cast),
            scale: F::cast(kernel.sigma().recip()),
            is_damped: true,
            terms,
        })
    }
}

impl Example for Rbf {
    fn example(draw: Draw) -> Option<Self> {
        Some(Self::with_sigma(draw.scale))
    }
}
