//! The average outer product of a model's gradients.

use mercer_core::TryPredict;
use mercer_estimator::EstimatorError;
use mercer_kernels::{Basis, Real};
use mercer_linalg::product;
use ndarray::{Array2, ArrayView1, ArrayView2, Axis, Ix2};

use crate::model::KernelRidge;

/// Σ w ∇f ∇fᵀ over the `points` and the targets, up to a factor.
///
/// Central differences serve every kernel and basis, and step over the cusps of rough ones.
pub(super) fn gradient_outer_product<F: Real, K, B: Basis<F, K>>(
    model: &KernelRidge<F, K, B, Ix2>,
    points: ArrayView2<F>,
    weights: ArrayView1<f32>,
    step: f64,
) -> Result<Array2<f64>, EstimatorError> {
    let predict_moved = |column: usize, distance: f64| {
        let mut moved = points.to_owned();
        moved
            .column_mut(column)
            .mapv_inplace(|x| x + F::cast(distance));
        model.try_predict(&moved)
    };
    let roots = weights
        .mapv(|weight| f64::from(weight).sqrt())
        .insert_axis(Axis(1));

    let targets = model.intercept().len();
    let mut slopes = Array2::zeros((points.ncols(), points.nrows() * targets));
    for (column, mut slopes) in slopes.rows_mut().into_iter().enumerate() {
        let differences = predict_moved(column, step)? - predict_moved(column, -step)?;
        let weighted = differences.mapv(F::widen) * &roots;
        slopes.assign(&weighted.flatten());
    }
    Ok(product(slopes.view(), slopes.t()))
}
