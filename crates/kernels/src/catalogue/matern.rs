//! The Matérn kernels.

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

/// Past this r, e⁻ʳ is 0. r is capped here so that the polynomial beside it cannot overflow.
const FAR: f64 = 1e3;

/// The Matérn kernels, whose functions are rougher than the RBF kernel's, the more so for lower ν.
///
/// With r = √(2ν) |x - x'| / σ, they are:
///
/// | ν | k(x, x') |
/// |---|---|
/// | 1/2 | e⁻ʳ |
/// | 3/2 | (1 + r) e⁻ʳ |
/// | 5/2 | (1 + r + r²/3) e⁻ʳ |
///
/// ```
/// use mercer_kernels::{Kernel, Matern};
/// use ndarray::aview1;
///
/// let kernel = Matern::one_half(5.0);
/// let value: f64 = kernel.eval(aview1(&[0.0, 0.0]), aview1(&[3.0, 4.0]));
/// assert!((value - f64::exp(-1.0)).abs() < 1e-12);
/// ```
///
/// Source: Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*, section 4.2.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Matern {
    nu: f64,
    sigma: f64,
}

impl Matern {
    /// The kernel with ν = 1/2 and bandwidth σ, whose functions are continuous but not
    /// differentiable.
    pub fn one_half(sigma: f64) -> Self {
        Self { nu: 0.5, sigma }
    }

    /// The kernel with ν = 3/2 and bandwidth σ, whose functions have one derivative.
    pub fn three_halves(sigma: f64) -> Self {
        Self { nu: 1.5, sigma }
    }

    /// The kernel with ν = 5/2 and bandwidth σ, whose functions have two derivatives.
    pub fn five_halves(sigma: f64) -> Self {
        Self { nu: 2.5, sigma }
    }

    /// The smoothness ν, which is 0.5, 1.5 or 2.5.
    pub fn nu(&self) -> f64 {
        self.nu
    }

    /// The bandwidth σ.
    pub fn sigma(&self) -> f64 {
        self.sigma
    }

    /// The function from a squared distance to the polynomial in r and the exponent -r.
    fn parts<F: Real>(&self) -> impl Fn(F) -> (F, F) + Copy + use<F> {
        let scale = F::cast((2.0 * self.nu).sqrt() / self.sigma);
        let far = F::cast(FAR);
        let linear = F::cast(if self.nu > 1.0 { 1.0 } else { 0.0 });
        let quadratic = F::cast(if self.nu > 2.0 { 1.0 / 3.0 } else { 0.0 });
        #[inline(always)]
        move |square: F| {
            let r = scale * square.sqrt();
            let r = if r > far { far } else { r };
            (F::one() + r * (linear + r * quadratic), -r)
        }
    }
}

impl<F: Real> Kernel<F> for Matern {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let (polynomial, exponent) = self.parts()(simd::squared_distance(x, y));
        polynomial * exponent.exp()
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        let parts = self.parts();
        simd::squared_distances(x, y, out, |row| simd::exp_of(row, parts));
    }

    fn check(&self) -> Result<(), KernelError> {
        CoreError::require(
            [0.5, 1.5, 2.5].contains(&self.nu),
            "nu",
            self.nu,
            "0.5, 1.5 or 2.5",
        )?;
        check_length_scale::<F>("sigma", self.sigma)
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

impl<F: Real> Parametric<F> for Matern {
    fn parameters(&self) -> Vec<Parameter> {
        vec![Parameter::positive(
            "matern.sigma",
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
        let scale = F::cast((2.0 * self.nu).sqrt() / self.sigma);
        let far = F::cast(FAR);
        let factor = F::cast(-0.5) * scale * scale;
        let third = F::cast(1.0 / 3.0);
        let one = F::one();

        contract_radial(points, weights, wanted, &|_, values, slopes| {
            // First `slopes` holds r, and `values` holds e⁻ʳ.
            simd::apply(
                slopes,
                #[inline(always)]
                move |square| {
                    let r = scale * square.sqrt();
                    if r > far { far } else { r }
                },
            );
            values.copy_from_slice(slopes);
            simd::exp(values, -one);
            simd::widest(
                #[inline(always)]
                || {
                    let pairs = values.iter_mut().zip(slopes.iter_mut());
                    if self.nu < 1.0 {
                        for (value, r) in pairs {
                            // The cusp has no slope, and 0 is the mean of those around it.
                            *r = if *r > F::zero() {
                                factor * *value / *r
                            } else {
                                F::zero()
                            };
                        }
                    } else if self.nu < 2.0 {
                        for (value, r) in pairs {
                            let decay = *value;
                            *value = (one + *r) * decay;
                            *r = factor * decay;
                        }
                    } else {
                        for (value, r) in pairs {
                            let decay = *value;
                            *value = (one + *r * (one + *r * third)) * decay;
                            *r = factor * third * (one + *r) * decay;
                        }
                    }
                },
            );
        })
    }
}

impl Example for Matern {
    fn example(draw: Draw) -> Option<Self> {
        Some(match draw.order {
            0 => Self::one_half(draw.scale),
            1 => Self::three_halves(draw.scale),
            _ => Self::five_halves(draw.scale),
        })
    }
}
