//! The polynomial kernel, and its explicit features.

use mercer_core::CoreError;
use mercer_linalg::{Budget, Real, set_product, simd};
use ndarray::{Array1, ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::Kernel;
use crate::monomials::{Degrees, HIGHEST_DEGREE, Monomials, series_terms};
use crate::parameters::{MAX_EXPONENT, check_affine, suggested_gamma};
use crate::parametric::tiles::contract_affine;
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};

/// The polynomial kernel, whose functions are the polynomials of degree k.
///
/// k(x, x') = (γ x·x' + c)ᵏ
///
/// The degree is from 1 to 1,000, and γ is 1 unless it is set. The kernel is positive semidefinite
/// unless the offset c is negative.
///
/// ```
/// use mercer_kernels::{Kernel, Polynomial};
/// use ndarray::aview1;
///
/// let kernel = Polynomial::up_to_degree(3);
/// let value: f64 = kernel.eval(aview1(&[1.0, 2.0]), aview1(&[4.0, -1.0]));
/// assert!((value - 27.0).abs() < 1e-12);
/// ```
///
/// Source: Boser, Guyon and Vapnik (1992), *A Training Algorithm for Optimal Margin Classifiers*.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Polynomial {
    degree: u32,
    gamma: f64,
    offset: f64,
}

impl Polynomial {
    /// The kernel (x·x')ᵏ, which spans the monomials of degree exactly k.
    pub fn of_degree(degree: u32) -> Self {
        Self {
            degree,
            gamma: 1.0,
            offset: 0.0,
        }
    }

    /// The kernel (1 + x·x')ᵏ, which spans the monomials of degree up to k.
    pub fn up_to_degree(degree: u32) -> Self {
        Self::of_degree(degree).with_offset(1.0)
    }

    /// Sets the factor γ on x·x'.
    pub fn with_gamma(self, gamma: f64) -> Self {
        Self { gamma, ..self }
    }

    /// Sets the offset c, which scikit-learn calls `coef0`.
    pub fn with_offset(self, offset: f64) -> Self {
        Self { offset, ..self }
    }

    /// The degree k.
    pub fn degree(&self) -> u32 {
        self.degree
    }

    /// The factor γ on x·x'.
    pub fn gamma(&self) -> f64 {
        self.gamma
    }

    /// The offset c.
    pub fn offset(&self) -> f64 {
        self.offset
    }

    /// The degrees of the monomials that the kernel spans.
    fn degrees(&self) -> Degrees {
        if self.offset > 0.0 {
            Degrees::UpTo(self.degree)
        } else {
            Degrees::Exactly(self.degree)
        }
    }
}

impl<F: Real> Kernel<F> for Polynomial {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let base = F::cast(self.gamma) * x.dot(&y) + F::cast(self.offset);
        base.powf(F::cast(self.degree))
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, mut out: ArrayViewMut2<F>) {
        let gamma = F::cast(self.gamma);
        let offset = F::cast(self.offset);
        set_product(out.view_mut(), x, y.t());
        simd::for_each_row(out, |row| simd::power(row, gamma, offset, self.degree));
    }

    fn is_psd(&self) -> Option<bool> {
        Some(self.offset >= 0.0)
    }

    fn monomials(&self, columns: usize, most: usize) -> Option<Monomials<F>> {
        Monomials::if_few(self, Array1::zeros(columns), most)
    }

    fn check(&self) -> Result<(), KernelError> {
        CoreError::require(self.degree > 0, "degree", self.degree.into(), "at least 1")?;
        CoreError::require(
            self.degree <= MAX_EXPONENT,
            "degree",
            self.degree.into(),
            "at most 1,000",
        )?;
        check_affine::<F>(self.gamma, self.offset)
    }
}

impl<F: Real> Parametric<F> for Polynomial {
    fn parameters(&self) -> Vec<Parameter> {
        let offset = Parameter::positive("polynomial.offset", Role::Shape, self.offset);
        vec![
            Parameter::positive("polynomial.gamma", Role::Shape, self.gamma),
            // An offset that changed its sign would give another kind of kernel.
            if self.offset > 0.0 {
                offset
            } else {
                Parameter::real(offset.name, Role::Shape, self.offset).fixed()
            },
        ]
    }

    fn set_parameters(&mut self, values: &mut Values) {
        self.gamma = values.take();
        self.offset = values.take();
    }

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        let gamma = F::cast(self.gamma);
        let offset = F::cast(self.offset);
        let factor = gamma * F::cast(self.degree);
        let mut contraction =
            contract_affine(points, weights, wanted, self.gamma, &|_, values, slopes| {
                simd::power(values, gamma, offset, self.degree);
                simd::power(slopes, gamma, offset, self.degree - 1);
                simd::apply(
                    slopes,
                    #[inline(always)]
                    move |power| factor * power,
                );
            });
        if self.offset > 0.0 {
            contraction.parameters[1] *= self.offset;
        }
        contraction
    }

    fn suggestions(&self, points: ArrayView2<F>) -> Option<Vec<Option<f64>>> {
        Some(vec![suggested_gamma(points), None])
    }
}

impl<F: Real> Monomials<F> {
    /// The features whose inner product is `kernel`.
    #[doc(hidden)]
    pub fn of_polynomial(
        kernel: &Polynomial,
        columns: usize,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let degree = kernel.degree();
        let offset = kernel.offset();
        if offset < 0.0 {
            return Err(KernelError::NotPsd);
        }
        // (t + c)ᵏ = Σⱼ k!/(k - j)! cᵏ⁻ʲ · tʲ/j!
        let derivative = |j: u32| {
            let falling_factorial: f64 = (degree - j + 1..=degree).map(f64::from).product();
            falling_factorial * offset.powi((degree - j) as i32)
        };
        let terms = series_terms(columns, kernel.degrees(), derivative, budget)?;
        Ok(Self {
            origin: Array1::zeros(columns),
            scale: F::cast(kernel.gamma().sqrt()),
            is_damped: false,
            terms,
        })
    }

    /// [`Self::of_polynomial`] about `origin`, if it has at most `most` features.
    pub(crate) fn if_few(kernel: &Polynomial, origin: Array1<f64>, most: usize) -> Option<Self> {
        if kernel.degree() > HIGHEST_DEGREE || kernel.degrees().count(origin.len()) > most as f64 {
            return None;
        }
        let monomials = Self::of_polynomial(kernel, origin.len(), Budget::default()).ok()?;
        Some(Self {
            origin: origin.mapv(F::cast),
            ..monomials
        })
    }
}

impl Example for Polynomial {
    fn example(draw: Draw) -> Option<Self> {
        Some(Self::up_to_degree(draw.order + 1).with_gamma(draw.scale / 3.0))
    }
}
