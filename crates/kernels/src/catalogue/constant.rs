//! The constant kernel.

use mercer_core::CoreError;
use mercer_linalg::Real;
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::Kernel;
use crate::parametric::{Contraction, Parameter, Parametric, Role, Values, Wanted};

/// The constant kernel, which gives a penalised intercept when it is added to another.
///
/// k(x, x') = c
///
/// ```
/// use mercer_kernels::{Constant, Kernel};
/// use ndarray::aview1;
///
/// let kernel = Constant::new(3.0);
/// let value: f64 = kernel.eval(aview1(&[1.0]), aview1(&[5.0]));
/// assert!((value - 3.0).abs() < 1e-12);
/// ```
///
/// Source: Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*, chapter 4.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Constant(f64);

impl Constant {
    /// The kernel that is `value` everywhere. The value must not be negative.
    pub fn new(value: f64) -> Self {
        Self(value)
    }

    /// The value c that the kernel has everywhere.
    pub fn value(&self) -> f64 {
        self.0
    }
}

impl<F: Real> Kernel<F> for Constant {
    crate::parametric!(F);

    fn eval(&self, _: ArrayView1<F>, _: ArrayView1<F>) -> F {
        F::cast(self.0)
    }

    fn block(&self, _: ArrayView2<F>, _: ArrayView2<F>, mut out: ArrayViewMut2<F>) {
        out.fill(F::cast(self.0));
    }

    fn check(&self) -> Result<(), KernelError> {
        let is_valid = self.0 >= 0.0 && F::cast(self.0).is_finite();
        CoreError::require(is_valid, "the constant", self.0, "finite and not negative")?;
        Ok(())
    }

    fn is_psd(&self) -> Option<bool> {
        Some(true)
    }
}

impl<F: Real> Parametric<F> for Constant {
    fn parameters(&self) -> Vec<Parameter> {
        let parameter = Parameter::positive("constant.value", Role::Factor, self.0);
        // 0 has no logarithm to start from.
        vec![if self.0 == 0.0 {
            parameter.fixed()
        } else {
            parameter
        }]
    }

    fn set_parameters(&mut self, values: &mut Values) {
        self.0 = values.take();
    }

    fn contract(&self, points: ArrayView2<F>, weights: ArrayView2<F>, _: Wanted) -> Contraction<F> {
        let sum = self.0 * weights.fold(0.0, |sum, weight| sum + weight.widen());
        Contraction {
            sum,
            parameters: vec![sum],
            points: Some(Array2::zeros(points.dim())),
        }
    }
}

impl Example for Constant {
    fn example(draw: Draw) -> Option<Self> {
        Some(Self::new(draw.scale))
    }
}
