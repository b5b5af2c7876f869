//! The trait of kernels with parameters.

use mercer_linalg::Real;
use ndarray::ArrayView2;

use crate::parametric::contraction::{Contraction, Wanted};
use crate::parametric::parameter::{Parameter, Values};

/// A kernel with parameters that can be learned by gradient.
///
/// The gradient of a likelihood or of a leave-one-out error is Σᵢⱼ Wᵢⱼ ∂k(xᵢ, xⱼ) for some matrix W.
/// So a kernel never has to give its derivatives entry by entry, which would take n × n × p numbers.
///
/// Implement this beside [`Kernel`](crate::Kernel), and call [`parametric!`](crate::parametric!) in
/// that implementation. `testing::check_gradient` checks the result.
///
/// Source: Rasmussen and Williams (2006), *Gaussian Processes for Machine Learning*, section 5.4.
pub trait Parametric<F: Real> {
    /// The parameters, in an order that the other methods keep.
    fn parameters(&self) -> Vec<Parameter>;

    /// Sets each parameter to the next of the `values`. Their number must not depend on the values.
    fn set_parameters(&mut self, values: &mut Values);

    /// Contracts a block of weights with the kernel and with its derivatives.
    ///
    /// `weights` is symmetric and in standard layout, and has a row for each of the `points`.
    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F>;

    /// For each parameter, a value that suits the scale of these points while the other parameters
    /// stay as they are, if there is one. By default a bandwidth gets the median distance.
    fn suggestions(&self, _points: ArrayView2<F>) -> Option<Vec<Option<f64>>> {
        None
    }
}

/// Inside an `impl Kernel<F>`, makes the type's [`Parametric`] implementation known to the
/// expressions and the learners that hold it. Its argument is the float type.
#[macro_export]
macro_rules! parametric {
    ($float:ty) => {
        fn as_parametric(&self) -> Option<&dyn $crate::Parametric<$float>> {
            Some(self)
        }

        fn as_parametric_mut(&mut self) -> Option<&mut dyn $crate::Parametric<$float>> {
            Some(self)
        }
    };
}
