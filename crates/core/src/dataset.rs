//! Checks and selections on a linfa `Dataset`.
//!
//! linfa accepts parts of unequal length and any weights, and its own resampling drops the weights
//! and the names. These functions refuse the first and keep the second.

use std::collections::HashMap;
use std::collections::HashSet;
use std::hash::Hash;

use linfa::Float;
use linfa::dataset::{AsTargets, Dataset, DatasetBase, Records};
use ndarray::{Array, Array1, ArrayBase, ArrayView, ArrayView2, Axis, Data, Ix2, RemoveAxis};
use rayon::prelude::*;

use crate::error::CoreError;

/// The numbers of the rows that count: those of positive weight, or all if there are no weights.
///
/// It refuses parts of unequal length, bad weights, and a dataset in which no row counts.
pub fn weighted_rows(
    dataset: &DatasetBase<impl Records, impl AsTargets>,
) -> Result<Vec<usize>, CoreError> {
    let target_rows = dataset.targets.as_targets().len_of(Axis(0));
    check_length(dataset.records.nsamples(), "rows of targets", target_rows)?;
    unlabelled_rows(dataset)
}

/// The numbers of the rows that count, as [`weighted_rows`] gives them, whatever the targets are.
pub fn unlabelled_rows<T>(dataset: &DatasetBase<impl Records, T>) -> Result<Vec<usize>, CoreError> {
    let rows = dataset.records.nsamples();
    if !dataset.weights.is_empty() {
        check_weights(rows, dataset.weights.iter().map(|&weight| weight.into()))?;
    }
    let counted: Vec<_> = (0..rows)
        .filter(|&row| dataset.weight_for(row) > 0.0)
        .collect();
    if counted.is_empty() {
        return Err(CoreError::NoRows);
    }
    Ok(counted)
}

/// Refuses a `part` of a dataset whose length is not the number of `rows`.
pub fn check_length(rows: usize, part: &'static str, found: usize) -> Result<(), CoreError> {
    if rows != found {
        return Err(CoreError::Length { rows, part, found });
    }
    Ok(())
}

/// Refuses weights that are negative, are not finite, or are not one for each of the `rows`.
pub fn check_weights(
    rows: usize,
    weights: impl ExactSizeIterator<Item = f64>,
) -> Result<(), CoreError> {
    check_length(rows, "weights", weights.len())?;
    for (row, value) in weights.enumerate() {
        if !(value.is_finite() && value >= 0.0) {
            return Err(CoreError::Weight { row, value });
        }
    }
    Ok(())
}

/// Refuses records that are not finite, have no columns, or have other than the `expected` columns.
pub fn check_records<F: Float>(
    records: ArrayView2<F>,
    expected: Option<usize>,
) -> Result<(), CoreError> {
    check_width(records, expected)?;
    check_finite("records", records)
}

/// Refuses records that have no columns, or other than the `expected` columns.
pub fn check_width<F>(records: ArrayView2<F>, expected: Option<usize>) -> Result<(), CoreError> {
    match (records.ncols(), expected) {
        (found, Some(expected)) if found != expected => Err(CoreError::Width { expected, found }),
        (0, _) => Err(CoreError::NoColumns),
        _ => Ok(()),
    }
}

/// Refuses NaN and infinity in an input, which the message calls `array`.
pub fn check_finite<F: Float>(array: &'static str, values: ArrayView2<F>) -> Result<(), CoreError> {
    match first_non_finite(values) {
        None => Ok(()),
        Some((row, column)) => Err(CoreError::NotFinite {
            array,
            row,
            column,
            value: widen(values[[row, column]]),
        }),
    }
}

/// Refuses NaN and infinity in what a model has computed, which has a row for each record.
pub fn check_outputs<F: Float>(outputs: ArrayView2<F>) -> Result<(), CoreError> {
    match first_non_finite(outputs) {
        None => Ok(()),
        Some((row, _)) => Err(CoreError::Overflow { row }),
    }
}

fn first_non_finite<F: Float>(values: ArrayView2<F>) -> Option<(usize, usize)> {
    const CELLS_PER_TASK: usize = 1 << 17;

    // A fold with no early exit vectorises, and the search is then rarely needed.
    let is_finite =
        |rows: ArrayView2<F>| rows.fold(true, |all, value| all & (value.abs() < F::infinity()));
    let rows_per_task = CELLS_PER_TASK.div_ceil(values.ncols().max(1));
    let are_finite = if values.nrows() <= rows_per_task {
        is_finite(values)
    } else {
        let strips = values.axis_chunks_iter(Axis(0), rows_per_task);
        strips.into_par_iter().all(is_finite)
    };
    if are_finite {
        return None;
    }
    let (place, _) = values
        .indexed_iter()
        .find(|(_, value)| !value.is_finite())?;
    Some(place)
}

/// The value of a linfa float as an `f64`.
pub fn widen<F: Float>(value: F) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}

/// A copy of a dataset in standard layout, once its lengths, weights and records are checked.
pub fn owned<F: Float, T: AsTargets<Elem: Clone>>(
    dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
) -> Result<Dataset<F, T::Elem, T::Ix>, CoreError> {
    weighted_rows(dataset)?;
    check_finite("records", dataset.records.view())?;
    let all_rows: Vec<_> = (0..dataset.records.nrows()).collect();
    Ok(select(dataset, &all_rows))
}

/// The given rows of a dataset, with their weights and the names of its features and targets.
pub fn select<F: Clone, T: AsTargets<Elem: Clone>>(
    dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
    rows: &[usize],
) -> Dataset<F, T::Elem, T::Ix> {
    let records = take(dataset.records.view(), rows);
    let targets = take(dataset.targets.as_targets(), rows);
    let weights = if dataset.weights.is_empty() {
        Array1::zeros(0)
    } else {
        take(dataset.weights.view(), rows)
    };
    Dataset::new(records, targets)
        .with_weights(weights)
        .with_feature_names(dataset.feature_names().to_vec())
        .with_target_names(dataset.target_names().to_vec())
}

/// The given rows of an array, always in standard layout, which some of linfa's estimators assume.
pub fn take<A: Clone, I: RemoveAxis>(array: ArrayView<A, I>, rows: &[usize]) -> Array<A, I> {
    let mut shape = array.raw_dim();
    shape[0] = rows.len();
    let width: usize = array.shape()[1..].iter().product();
    let mut entries = Vec::with_capacity(shape.size());
    match array.as_slice() {
        Some(values) if width == 1 => entries.extend(rows.iter().map(|&row| values[row].clone())),
        Some(values) => {
            for &row in rows {
                entries.extend_from_slice(&values[row * width..][..width]);
            }
        }
        None => {
            for &row in rows {
                entries.extend(array.index_axis(Axis(0), row).iter().cloned());
            }
        }
    }
    Array::from_shape_vec(shape, entries).expect("whole rows were copied")
}

/// A row that occurs more often than this is a common case, not a slip or a resample's copy.
#[doc(hidden)]
pub const MOST_COPIES: usize = 16;

/// With no more values than this in any column, equal records are to be expected.
#[doc(hidden)]
pub const FEW_LEVELS: usize = 16;

/// The most times that a row can occur and still be taken for copies of one observation, given the
/// number of `rows` and their `distinct` records.
///
/// A resample keeps 63% of the records, so fewer than half suggests that they are equal by chance.
#[doc(hidden)]
pub fn most_copies<F: Float>(distinct: ArrayView2<F>, rows: usize) -> usize {
    let has_few_levels = |column: ndarray::ArrayView1<F>| {
        let mut levels = HashSet::new();
        column.iter().all(|&value| {
            levels.insert(value_bits(value));
            levels.len() <= FEW_LEVELS
        })
    };
    let is_coarse =
        2 * distinct.nrows() < rows && distinct.columns().into_iter().all(has_few_levels);
    if is_coarse { 1 } else { MOST_COPIES }
}

/// Bits that are the same exactly when finite values are equal, so that floats can be hashed.
#[doc(hidden)]
pub fn value_bits<F: Float>(value: F) -> u64 {
    // Adding 0 turns -0 into 0, which it equals.
    (widen(value) + 0.0).to_bits()
}

/// Each label as a number. Labels are numbered from 0 in the order of their first appearance.
pub fn number_labels(labels: impl IntoIterator<Item: Hash + Eq>) -> Vec<usize> {
    let mut seen = HashMap::new();
    let mut numbers = Vec::new();
    for label in labels {
        let next = seen.len();
        numbers.push(*seen.entry(label).or_insert(next));
    }
    numbers
}
