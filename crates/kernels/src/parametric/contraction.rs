//! The weighted sum of a Gram matrix's entries, with its derivatives.

use mercer_linalg::Real;
use ndarray::Array2;

/// Which derivatives of a [`Contraction`] are wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Those by the parameters.
    Parameters,
    /// Those by the parameters and by the points, which a map around the kernel needs.
    ParametersAndPoints,
}

/// The sum S = Σᵢⱼ Wᵢⱼ k(xᵢ, xⱼ) for some fixed weights W, with its derivatives.
///
/// If W is the derivative of a loss by the Gram matrix, these are the derivatives of that loss.
#[derive(Debug, Clone, PartialEq)]
pub struct Contraction<F> {
    /// The sum S.
    pub sum: f64,
    /// The derivative of S by each parameter, on its unconstrained scale.
    pub parameters: Vec<f64>,
    /// The derivative of S by each coordinate of each point. A kernel may leave it out, and it is
    /// then found by finite differences where it is needed.
    pub points: Option<Array2<F>>,
}

impl<F: Real> Contraction<F> {
    /// Adds the derivatives through a second part, whose parameters follow those of the first.
    pub(crate) fn and_through(mut self, second: Self) -> Self {
        self.parameters.extend(second.parameters);
        self.points = self
            .points
            .zip(second.points)
            .map(|(first, second)| first + second);
        self
    }

    /// Takes out the derivatives by the points, which were asked for.
    pub(crate) fn take_points(&mut self) -> Array2<F> {
        self.points.take().expect("they were asked for")
    }
}
