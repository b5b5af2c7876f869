//! The constant kernel.

use mercer_core::CoreError;
use mercer_linalg::Real;
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::example::{Draw, Example};
use crate::kernel::Kernel;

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

impl Example for Constant {
    fn example(draw: Draw) -> Option<Self> {
        Some(Self::new(draw.scale))
    }
}
