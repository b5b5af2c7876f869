//! The rational quadratic kernel.

use mercer_linalg::{Real, simd};
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::{Kernel, Metric};
use crate::parameters::check_positive;
use crate::parametric::tiles::{combine, contract_radial};
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};

/// The rational quadratic kernel, which is a mixture of RBF kernels of many bandwidths.
///
/// k(x, x') = (1 + |x - x'|² / 2ασ²)^-α
///
/// As α grows, it tends to the RBF kernel of bandwidth σ.
///
/// ```
/// use mercer_kernels::{Kernel, RationalQuadratic};
/// use ndarray::aview1;
///
/// let kernel = RationalQuadratic::with_sigma(1.0).with_alpha(2.0);
/// let value: f64 = kernel.eval(aview1(&[0.0]), aview1(&[2.0]));
/// assert!((value - 0.25).abs() < 1e-12);
/// ```
///
/// Source: Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*, section 4.2.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct RationalQuadratic {
    sigma: f64,
    alpha: f64,
}

impl RationalQuadratic {
    /// The kernel with bandwidth σ and α = 1.
    pub fn with_sigma(sigma: f64) -> Self {
        Self { sigma, alpha: 1.0 }
    }

    /// Sets the shape α. A smaller one mixes a wider range of bandwidths.
    pub fn with_alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// The bandwidth σ.
    pub fn sigma(&self) -> f64 {
        self.sigma
    }

    /// The shape α of the mixture.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// The factor 1 / 2ασ² on the squared distance.
    fn scale(&self) -> f64 {
        0.5 / (self.alpha * self.sigma * self.sigma)
    }
}

impl<F: Real> Kernel<F> for RationalQuadratic {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let scaled = F::cast(self.scale()) * simd::squared_distance(x, y);
        (F::cast(-self.alpha) * scaled.ln_1p()).exp()
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        let scale = F::cast(self.scale());
        let power = F::cast(-self.alpha);
        simd::squared_distances(x, y, out, |row| {
            simd::ln_1p(row, scale);
            simd::exp(row, power);
        });
    }

    fn check(&self) -> Result<(), KernelError> {
        check_positive::<F>("alpha", self.alpha, self.alpha)?;
        check_positive::<F>("sigma", self.sigma, self.scale())
    }

    fn is_psd(&self) -> Option<bool> {
        Some(true)
    }

    fn metric(&self) -> Option<Metric> {
        Some(Metric::Euclidean)
    }

    fn bandwidth(&self) -> Option<f64> {
        Some(self.sigma)
    }

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self { sigma, ..*self })
    }
}

impl<F: Real> Parametric<F> for RationalQuadratic {
    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::positive("rational_quadratic.sigma", Role::Bandwidth, self.sigma),
            Parameter::positive("rational_quadratic.alpha", Role::Shape, self.alpha),
        ]
    }

    fn set_parameters(&mut self, values: &mut Values) {
        self.sigma = values.take();
        self.alpha = values.take();
    }

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let scale = F::cast(self.scale());
        let power = F::cast(-self.alpha);
        let mut contraction = contract_radial(points, weights, wanted, &|_, values, slopes| {
            simd::ln_1p(values, scale);
            simd::exp(values, power);
            combine(
                slopes,
                values,
                #[inline(always)]
                move |square, value| power * scale * value / (F::one() + scale * square),
            );
        });

        // α is in the exponent, and also beside σ², where it acts as √α would in place of σ.
        let through_exponent =
            contract_radial(points, weights, Wanted::Parameters, &|_, values, _| {
                simd::ln_1p(values, scale);
                simd::exp_of(
                    values,
                    #[inline(always)]
                    move |logarithm| (power * logarithm, power * logarithm),
                );
            });
        let by_alpha = through_exponent.sum + contraction.parameters[0] / 2.0;
        contraction.parameters.push(by_alpha);
        contraction
    }
}

impl Example for RationalQuadratic {
    fn example(draw: Draw) -> Option<Self> {
        Some(Self::with_sigma(draw.scale).with_alpha(draw.shape))
    }
}
