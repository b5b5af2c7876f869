//! Which of a kernel's parameters are tuned: its bandwidths, and the factors on its parts.

use mercer_kernels::parametric::{Role, Values, parameters_of, set_parameters_of};
use mercer_kernels::{Kernel, Real, diagonal};
use ndarray::ArrayView2;

/// The positions of the parameters that are tuned, in the order of `parameters_of`.
pub(super) fn tuned_positions<F: Real, K: Kernel<F> + Clone>(
    kernel: &K,
    points: ArrayView2<F>,
) -> Vec<usize> {
    let mut positions = Vec::new();
    for (position, parameter) in parameters_of(kernel).iter().enumerate() {
        let is_tuned = match parameter.role {
            // A bandwidth under length scales counts as fixed, but here it is they that stay.
            Role::Bandwidth => true,
            Role::Factor => !parameter.is_fixed && !scales_the_whole(kernel, position, points),
            _ => false,
        };
        if is_tuned {
            positions.push(position);
        }
    }
    positions
}

/// Whether the factor at `position` multiplies the whole kernel, and so does only what λ does.
fn scales_the_whole<F: Real, K: Kernel<F> + Clone>(
    kernel: &K,
    position: usize,
    points: ArrayView2<F>,
) -> bool {
    let mut values = values_of(kernel);
    // Doubling is exact, so the diagonals can be compared exactly.
    values[position] *= 2.0;
    let doubled = with_values(kernel, &values);
    diagonal(&doubled, points) == diagonal(kernel, points) * F::cast(2.0)
}

pub(super) fn values_of<F: Real>(kernel: &impl Kernel<F>) -> Vec<f64> {
    let parameters = parameters_of(kernel);
    parameters.iter().map(|parameter| parameter.value).collect()
}

/// A copy of the kernel whose parameters have these values.
pub(super) fn with_values<F: Real, K: Kernel<F> + Clone>(kernel: &K, values: &[f64]) -> K {
    let mut changed = kernel.clone();
    set_parameters_of(&mut changed, &mut Values::new(values));
    changed
}
