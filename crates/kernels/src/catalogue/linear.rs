//! The linear kernel.

use mercer_core::CoreError;
use mercer_core::dataset::check_width;
use mercer_linalg::{Real, product, set_product};
use ndarray::{Array1, ArrayView1, ArrayView2, ArrayViewMut2, CowArray, Ix2, Zip};
use serde::{Deserialize, Serialize};

use crate::catalogue::polynomial::Polynomial;
use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::{Kernel, Metric};
use crate::monomials::Monomials;
use crate::parametric::{Contraction, Parameter, Parametric, Values, Wanted};
use crate::points;

/// The linear kernel, under which a kernel model is an ordinary linear one.
///
/// k(x, x') = x·x'
///
/// A model with an intercept moves the origin to the mean of its data, which changes no prediction
/// and keeps the digits of data such as timestamps.
///
/// ```
/// use mercer_kernels::{Kernel, Linear};
/// use ndarray::aview1;
///
/// let kernel = Linear::new();
/// let value: f64 = kernel.eval(aview1(&[1.0, 2.0]), aview1(&[3.0, 4.0]));
/// assert!((value - 11.0).abs() < 1e-12);
/// ```
///
/// Source: Schölkopf and Smola (2002), *Learning with Kernels*, chapter 2.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    origin: Option<Array1<f64>>,
}

impl Linear {
    /// The kernel x·x'.
    pub fn new() -> Self {
        Self::default()
    }

    /// The kernel (x - o)·(x' - o), about the origin o.
    pub fn with_origin(origin: Array1<f64>) -> Self {
        Self {
            origin: Some(origin),
        }
    }

    /// The origin, if it was moved.
    pub fn origin(&self) -> Option<ArrayView1<'_, f64>> {
        self.origin.as_ref().map(Array1::view)
    }

    fn relative_to_origin<'a, F: Real>(&self, points: ArrayView2<'a, F>) -> CowArray<'a, F, Ix2> {
        match &self.origin {
            Some(origin) => (&points - &origin.mapv(F::cast)).into(),
            None => points.into(),
        }
    }
}

impl<F: Real> Kernel<F> for Linear {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let Some(origin) = &self.origin else {
            return x.dot(&y);
        };
        Zip::from(x)
            .and(y)
            .and(origin)
            .fold(F::zero(), |sum, &x, &y, &origin| {
                sum + (x - F::cast(origin)) * (y - F::cast(origin))
            })
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        set_product(
            out,
            self.relative_to_origin(x).view(),
            self.relative_to_origin(y).t(),
        );
    }

    fn check(&self) -> Result<(), KernelError> {
        for &value in self.origin.iter().flatten() {
            CoreError::require(F::cast(value).is_finite(), "the origin", value, "finite")?;
        }
        Ok(())
    }

    fn is_psd(&self) -> Option<bool> {
        Some(true)
    }

    fn check_points(&self, points: ArrayView2<F>) -> Result<(), KernelError> {
        Ok(check_width(points, self.origin.as_ref().map(Array1::len))?)
    }

    fn metric(&self) -> Option<Metric> {
        Some(Metric::Euclidean)
    }

    fn monomials(&self, columns: usize, most: usize) -> Option<Monomials<F>> {
        let origin = self
            .origin
            .clone()
            .unwrap_or_else(|| Array1::zeros(columns));
        Monomials::if_few(&Polynomial::of_degree(1), origin, most)
    }

    fn centred_on(&self, points: ArrayView2<F>) -> Option<Self> {
        Some(Self::with_origin(points::mean(points)))
    }
}

impl<F: Real> Parametric<F> for Linear {
    fn parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    fn set_parameters(&mut self, _: &mut Values) {}

    fn contract(&self, points: ArrayView2<F>, weights: ArrayView2<F>, _: Wanted) -> Contraction<F> {
        let relative = self.relative_to_origin(points);
        let products = product(weights, relative.view());
        Contraction {
            sum: (&products * &relative).fold(0.0, |sum, term| sum + term.widen()),
            parameters: Vec::new(),
            points: Some(products * F::cast(2)),
        }
    }
}

impl Example for Linear {
    fn example(_: Draw) -> Option<Self> {
        Some(Self::new())
    }
}
