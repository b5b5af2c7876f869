//! The sigmoid kernel.

use mercer_linalg::{Real, set_product, simd};
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::Kernel;
use crate::parameters::{check_affine, suggested_gamma};
use crate::parametric::tiles::{combine, contract_affine};
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};

/// The sigmoid kernel, whose models resemble a neural network with one hidden layer.
///
/// k(x, x') = tanh(γ x·x' + c)
///
/// The default is tanh(x·x'). It is not positive semidefinite: its Gram matrices can have negative
/// eigenvalues.
///
/// ```
/// use mercer_kernels::{Kernel, Sigmoid};
/// use ndarray::aview1;
///
/// let kernel = Sigmoid::with_gamma(0.5).with_offset(1.0);
/// let value: f64 = kernel.eval(aview1(&[2.0]), aview1(&[1.0]));
/// assert!((value - f64::tanh(2.0)).abs() < 1e-12);
/// ```
///
/// Source: Vapnik (1995), *The Nature of Statistical Learning Theory*.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sigmoid {
    gamma: f64,
    offset: f64,
}

impl Sigmoid {
    /// The kernel tanh(γ x·x'), with no offset.
    pub fn with_gamma(gamma: f64) -> Self {
        Self { gamma, offset: 0.0 }
    }

    /// Sets the offset c, which scikit-learn calls `coef0`.
    pub fn with_offset(self, offset: f64) -> Self {
        Self { offset, ..self }
    }

    /// The factor γ on x·x'.
    pub fn gamma(&self) -> f64 {
        self.gamma
    }

    /// The offset c.
    pub fn offset(&self) -> f64 {
        self.offset
    }
}

impl Default for Sigmoid {
    fn default() -> Self {
        Self::with_gamma(1.0)
    }
}

impl<F: Real> Kernel<F> for Sigmoid {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        (F::cast(self.gamma) * x.dot(&y) + F::cast(self.offset)).tanh()
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, mut out: ArrayViewMut2<F>) {
        let gamma = F::cast(self.gamma);
        let offset = F::cast(self.offset);
        set_product(out.view_mut(), x, y.t());
        simd::for_each_row(out, |row| simd::tanh(row, gamma, offset));
    }

    fn is_psd(&self) -> Option<bool> {
        Some(false)
    }

    fn check(&self) -> Result<(), KernelError> {
        check_affine::<F>(self.gamma, self.offset)
    }
}

impl<F: Real> Parametric<F> for Sigmoid {
    fn parameters(&self) -> Vec<Parameter> {
        vec![
            Parameter::positive("sigmoid.gamma", Role::Shape, self.gamma),
            Parameter::real("sigmoid.offset", Role::Shape, self.offset),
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
        contract_affine(points, weights, wanted, self.gamma, &|_, values, slopes| {
            simd::tanh(values, gamma, offset);
            combine(
                slopes,
                values,
                #[inline(always)]
                move |_, value| gamma * (F::one() - value * value),
            );
        })
    }

    fn suggestions(&self, points: ArrayView2<F>) -> Option<Vec<Option<f64>>> {
        Some(vec![suggested_gamma(points), None])
    }
}

impl Example for Sigmoid {
    fn example(_: Draw) -> Option<Self> {
        // It is not positive semidefinite.
        None
    }
}
