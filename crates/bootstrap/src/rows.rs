//! Checking a dataset and taking rows from it.

use linfa::Float;
use linfa::dataset::{AsTargets, Dataset, DatasetBase, Records};
use ndarray::{Array, Array1, ArrayBase, ArrayView, ArrayView2, Axis, Data, Ix2, RemoveAxis};

use crate::InputError;

/// The rows that count: those of positive weight, or all if there are no weights.
///
/// linfa checks none of this, so parts of unequal length, bad weights and no rows are refused here.
pub fn weighted_rows(
    dataset: &DatasetBase<impl Records, impl AsTargets>,
) -> Result<Vec<usize>, InputError> {
    let (rows, weights) = (dataset.records.nsamples(), &dataset.weights);
    let targets = dataset.targets.as_targets().len_of(Axis(0));
    if targets != rows {
        return Err(InputError::Length { rows, part: "rows of targets", found: targets });
    }
    if !weights.is_empty() && weights.len() != rows {
        return Err(InputError::Length { rows, part: "weights", found: weights.len() });
    }
    if let Some((row, &value)) =
        weights.indexed_iter().find(|(_, w)| !(w.is_finite() && **w >= 0.0))
    {
        return Err(InputError::Weight { row, value });
    }
    let kept: Vec<_> = (0..rows).filter(|&row| dataset.weight_for(row) > 0.0).collect();
    if kept.is_empty() { Err(InputError::NoRows) } else { Ok(kept) }
}

/// The rows to draw from. Most of linfa's estimators ignore weights, so those of weight 0 go here.
pub(crate) fn population<F: Float, T: AsTargets<Elem: Clone>>(
    dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
) -> Result<Dataset<F, T::Elem, T::Ix>, InputError> {
    let rows = weighted_rows(dataset)?;
    check_finite(dataset.records.view())?;
    Ok(select(dataset, &rows))
}

pub(crate) fn check_finite<F: Float>(records: ArrayView2<F>) -> Result<(), InputError> {
    let bad = records.indexed_iter().find(|(_, value)| !value.is_finite());
    bad.map_or(Ok(()), |((row, column), _)| Err(InputError::NotFinite { row, column }))
}

/// Those rows with their weights and the names, all of which linfa's own resampling drops.
pub(crate) fn select<F: Clone, T: AsTargets<Elem: Clone>>(
    dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
    rows: &[usize],
) -> Dataset<F, T::Elem, T::Ix> {
    let weights = if dataset.weights.is_empty() {
        Array1::zeros(0)
    } else {
        take(dataset.weights.view(), rows)
    };
    Dataset::new(take(dataset.records.view(), rows), take(dataset.targets.as_targets(), rows))
        .with_weights(weights)
        .with_feature_names(dataset.feature_names().to_vec())
        .with_target_names(dataset.target_names().to_vec())
}

/// Always in standard layout, which some of linfa's estimators assume.
fn take<A: Clone, I: RemoveAxis>(array: ArrayView<A, I>, rows: &[usize]) -> Array<A, I> {
    let mut shape = array.raw_dim();
    shape[0] = rows.len();
    let mut entries = Vec::with_capacity(shape.size());
    for &row in rows {
        entries.extend(array.index_axis(Axis(0), row).iter().cloned());
    }
    Array::from_shape_vec(shape, entries).expect("whole rows were copied")
}
