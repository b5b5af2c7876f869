//! Wendland's compactly supported kernels.

use mercer_core::CoreError;
use mercer_linalg::{Real, simd};
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::{Kernel, Metric};
use crate::parameters::check_length_scale;
use crate::parametric::tiles::contract_radial;
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};

/// Wendland's kernels, which are exactly 0 from a radius on, and so give sparse Gram matrices.
///
/// With r = |x - x'| / radius, and ℓ = ⌊d/2⌋ + s + 1 in d columns, they are for r < 1:
///
/// | smoothness s | k(x, x') |
/// |---|---|
/// | 0 | (1 - r)^ℓ |
/// | 1 | (1 - r)^(ℓ+1) ((ℓ + 1) r + 1) |
/// | 2 | (1 - r)^(ℓ+2) ((ℓ + 1)(ℓ + 3) r²/3 + (ℓ + 2) r + 1) |
///
/// The kernel has 2s continuous derivatives, and ℓ is the least that makes it positive definite.
///
/// ```
/// use mercer_kernels::{Kernel, Wendland};
/// use ndarray::aview1;
///
/// let kernel = Wendland::with_radius(2.0).with_smoothness(0);
/// let value: f64 = kernel.eval(aview1(&[0.0, 0.0]), aview1(&[1.0, 0.0]));
/// assert!((value - 0.25).abs() < 1e-12);
/// ```
///
/// Source: Wendland (1995), *Piecewise Polynomial, Positive Definite and Compactly Supported
/// Radial Functions of Minimal Degree*.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Wendland {
    radius: f64,
    smoothness: u32,
}

impl Wendland {
    /// The kernel that ends at `radius`, with smoothness 1.
    pub fn with_radius(radius: f64) -> Self {
        Self {
            radius,
            smoothness: 1,
        }
    }

    /// Sets the smoothness s, which is 0, 1 or 2.
    pub fn with_smoothness(self, smoothness: u32) -> Self {
        Self { smoothness, ..self }
    }

    /// The distance from which the kernel is 0.
    pub fn radius(&self) -> f64 {
        self.radius
    }

    /// The smoothness s. The kernel has 2s continuous derivatives.
    pub fn smoothness(&self) -> u32 {
        self.smoothness
    }

    /// The order ℓ = ⌊d/2⌋ + s + 1 for data of d `columns`.
    pub fn order(&self, columns: usize) -> u32 {
        (columns / 2) as u32 + self.smoothness + 1
    }

    /// The polynomial that multiplies the power of 1 - r.
    fn polynomial<F: Real>(&self, columns: usize) -> impl Fn(F) -> F + use<F> {
        let l = f64::from(self.order(columns));
        let linear = F::cast(match self.smoothness {
            0 => 0.0,
            1 => l + 1.0,
            _ => l + 2.0,
        });
        let quadratic = F::cast(match self.smoothness {
            0 | 1 => 0.0,
            _ => (l + 1.0) * (l + 3.0) / 3.0,
        });
        move |r| F::one() + r * (linear + r * quadratic)
    }
}

impl<F: Real> Kernel<F> for Wendland {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let distance = simd::squared_distance(x, y).sqrt();
        let r = (distance / F::cast(self.radius)).min(F::one());
        let power = self.order(x.len()) + self.smoothness;
        (F::one() - r).powi(power as i32) * self.polynomial(x.len())(r)
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        let scale = F::cast(self.radius.recip());
        let one = F::one();
        let power = self.order(x.ncols()) + self.smoothness;
        let polynomial = self.polynomial(x.ncols());
        let mut powers = vec![one; y.nrows()];
        simd::squared_distances(x, y, out, |row| {
            simd::apply(
                row,
                #[inline(always)]
                move |square| (scale * square.sqrt()).min(one),
            );
            powers.copy_from_slice(row);
            simd::power(&mut powers, -one, one, power);
            for (r, &power) in row.iter_mut().zip(&powers) {
                *r = power * polynomial(*r);
            }
        });
    }

    fn check(&self) -> Result<(), KernelError> {
        CoreError::require(
            self.smoothness <= 2,
            "smoothness",
            self.smoothness.into(),
            "0, 1 or 2",
        )?;
        check_length_scale::<F>("radius", self.radius)
    }

    fn is_psd(&self) -> Option<bool> {
        Some(true)
    }

    fn metric(&self) -> Option<Metric> {
        Some(Metric::Euclidean)
    }

    fn bandwidth(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self {
            radius: sigma,
            ..*self
        })
    }
}

impl<F: Real> Parametric<F> for Wendland {
    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::positive(
            "wendland.radius",
            Role::Bandwidth,
            self.radius,
        )]
    }

    fn set_parameters(&mut self, values: &mut Values) {
        self.radius = values.take();
    }

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let scale = F::cast(self.radius.recip());
        let one = F::one();
        let power = self.order(points.ncols()) + self.smoothness;
        let polynomial = self.polynomial(points.ncols());
        let exponent = F::cast(power);

        // The kernel's derivative by r is -r (1 - r)^(power - 1) times this.
        let slope_factor = |r: F| match self.smoothness {
            0 if r > F::zero() && r < one => exponent / r,
            0 => F::zero(),
            1 => exponent * (exponent + one),
            _ => {
                (exponent + one) * (exponent + F::cast(2)) / F::cast(3)
                    * (one + (exponent - one) * r)
            }
        };
        contract_radial(points, weights, wanted, &|_, values, slopes| {
            simd::apply(
                values,
                #[inline(always)]
                move |square| (scale * square.sqrt()).min(one),
            );
            slopes.copy_from_slice(values);
            simd::power(slopes, -one, one, power - 1);
            for (value, slope) in values.iter_mut().zip(slopes) {
                let r = *value;
                *value = *slope * (one - r) * polynomial(r);
                *slope *= F::cast(-0.5) * scale * scale * slope_factor(r);
            }
        })
    }
}

impl Example for Wendland {
    fn example(draw: Draw) -> Option<Self> {
        Some(Self::with_radius(3.0 * draw.scale).with_smoothness(draw.order))
    }
}
