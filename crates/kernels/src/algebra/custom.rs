//! A wrapper that gives any kernel the operators.

use mercer_linalg::Real;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::kernel::{Kernel, forward};
use crate::parametric::Parametric;

/// Wraps a closure, or a kernel of your own, so that it has `+`, `*` and the methods of
/// [`Algebra`](crate::Algebra).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Custom<K>(pub K);

impl<F: Real, K: Kernel<F>> Kernel<F> for Custom<K> {
    forward!(self => self.0; all);

    fn as_parametric(&self) -> Option<&dyn Parametric<F>> {
        self.0.as_parametric()
    }

    fn as_parametric_mut(&mut self) -> Option<&mut dyn Parametric<F>> {
        self.0.as_parametric_mut()
    }

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        self.0.with_bandwidth(sigma).map(Self)
    }

    fn centred_on(&self, points: ArrayView2<F>) -> Option<Self> {
        self.0.centred_on(points).map(Self)
    }
}
