//! The parameters and the derivatives of any kernel, whether or not it is `Parametric`.

use mercer_linalg::Real;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::bandwidth::BandwidthRange;
use crate::gram::matrices::tiles;
use crate::kernel::Kernel;
use crate::parametric::contraction::{Contraction, Wanted};
use crate::parametric::parameter::{Parameter, Role, Values};
use crate::parametric::tiles::weighted;

/// The parameters of any kernel.
pub fn parameters_of<F: Real, K: Kernel<F>>(kernel: &K) -> Vec<Parameter> {
    if let Some(parametric) = kernel.as_parametric() {
        return parametric.parameters();
    }
    match adjustable_bandwidth(kernel) {
        Some(sigma) => vec![Parameter::positive("sigma", Role::Bandwidth, sigma)],
        None => Vec::new(),
    }
}

/// Sets each parameter of any kernel to the next of the `values`.
pub fn set_parameters_of<F: Real, K: Kernel<F>>(kernel: &mut K, values: &mut Values) {
    if let Some(parametric) = kernel.as_parametric_mut() {
        parametric.set_parameters(values);
    } else if adjustable_bandwidth(kernel).is_some()
        && let Some(changed) = kernel.with_bandwidth(values.take())
    {
        *kernel = changed;
    }
}

/// Contracts symmetric `weights` with any kernel and its derivatives at the `points`. Whatever the
/// kernel does not give is found by central differences.
pub fn contraction_of<F: Real, K: Kernel<F>>(
    kernel: &K,
    points: ArrayView2<F>,
    weights: ArrayView2<F>,
    wanted: Wanted,
) -> Contraction<F> {
    let mut contraction = match kernel.as_parametric() {
        Some(parametric) => parametric.contract(points, weights, wanted),
        None => Contraction {
            sum: weighted_row_sums(kernel, points, points, weights).sum(),
            parameters: bandwidth_derivative(kernel, points, weights)
                .into_iter()
                .collect(),
            points: None,
        },
    };
    if wanted == Wanted::ParametersAndPoints && contraction.points.is_none() {
        contraction.points = Some(point_derivatives(kernel, points, weights));
    }
    contraction
}

/// For each parameter of any kernel, a value that suits the scale of the `points`, if there is one.
pub fn suggestions_of<F: Real, K: Kernel<F>>(
    kernel: &K,
    points: ArrayView2<F>,
) -> Vec<Option<f64>> {
    let own = kernel
        .as_parametric()
        .and_then(|parametric| parametric.suggestions(points));
    if let Some(suggestions) = own {
        return suggestions;
    }
    let suggest = |parameter: &Parameter| match parameter.role {
        Role::Bandwidth => Some(BandwidthRange::of(kernel, &points).ok()?.median),
        _ => None,
    };
    parameters_of(kernel).iter().map(suggest).collect()
}

fn adjustable_bandwidth<F: Real, K: Kernel<F>>(kernel: &K) -> Option<f64> {
    kernel
        .bandwidth()
        .filter(|&sigma| kernel.with_bandwidth(sigma).is_some())
}

/// The relative step that balances rounding against the error of a central difference.
fn difference_step<F: Real>() -> f64 {
    F::epsilon().widen().cbrt()
}

/// Σⱼ Wᵢⱼ k(xᵢ, yⱼ) for each i.
pub(crate) fn weighted_row_sums<F: Real>(
    kernel: &dyn Kernel<F>,
    x: ArrayView2<F>,
    y: ArrayView2<F>,
    weights: ArrayView2<F>,
) -> Array1<f64> {
    let products = weighted(tiles(kernel, x.view(), y.view()), weights.view()).cast::<f64>();
    products
        .times(Array2::ones((y.nrows(), 1)).view())
        .remove_axis(Axis(1))
}

fn bandwidth_derivative<F: Real, K: Kernel<F>>(
    kernel: &K,
    points: ArrayView2<F>,
    weights: ArrayView2<F>,
) -> Option<f64> {
    let sigma = adjustable_bandwidth(kernel)?;
    let step = difference_step::<F>();
    let sum_at = |shift: f64| match kernel.with_bandwidth(sigma * shift.exp()) {
        Some(changed) => weighted_row_sums(&changed, points, points, weights).sum(),
        None => f64::NAN,
    };
    Some((sum_at(step) - sum_at(-step)) / (2.0 * step))
}

fn point_derivatives<F: Real>(
    kernel: &dyn Kernel<F>,
    points: ArrayView2<F>,
    weights: ArrayView2<F>,
) -> Array2<F> {
    let mut derivatives = Array2::zeros(points.dim());
    for (column, values) in points.columns().into_iter().enumerate() {
        let spread = values.mapv(F::widen).std(0.0);
        let step = difference_step::<F>() * if spread > 0.0 { spread } else { 1.0 };
        let sums_at = |shift: f64| {
            let mut moved = points.to_owned();
            moved
                .column_mut(column)
                .mapv_inplace(|x| x + F::cast(shift));
            weighted_row_sums(kernel, moved.view(), points, weights)
        };
        // A point is in its row of the matrix and in its column, which doubles the difference.
        let slopes = (sums_at(step) - sums_at(-step)) / step;
        derivatives.column_mut(column).assign(&slopes.mapv(F::cast));
    }
    derivatives
}
