//! Effect curves: the mean prediction when every row is given the same value of a column.
//!
//! Source: Friedman (2001), "Greedy function approximation: a gradient boosting machine", section 8.2, where
//! they are called partial dependence.

use linfa::Float;
use mercer_core::CoreError;
use mercer_core::dataset::{check_length, check_outputs, check_records, take, widen};
use ndarray::{Array, Array1, Array2, ArrayBase, ArrayView2, Axis, Data, Dimension, Ix2};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// The most rows whose predictions are averaged.
const MOST_ROWS: usize = 500;
/// The most values at which a curve is computed.
const MOST_VALUES: usize = 25;

/// The mean outputs of a model along one column.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EffectCurve {
    /// The values that the column was given, rising.
    pub values: Array1<f64>,
    /// A row for each of those values, and a column for each output.
    pub outputs: Array2<f64>,
}

impl EffectCurve {
    /// The curve along a `column` of `records`, at up to 25 of its quantiles.
    ///
    /// `predict` gives any outputs of any model, such as its predictions, its probabilities or the ends of a band.
    pub fn of<F: Float, I: Dimension, E: From<CoreError>>(
        records: &ArrayBase<impl Data<Elem = F>, Ix2>,
        column: usize,
        predict: impl Fn(&Array2<F>) -> Result<Array<F, I>, E>,
    ) -> Result<Self, E> {
        check_records(records.view(), None)?;
        check_columns(&[column], records.ncols())?;
        let values = records.column(column).mapv(widen);
        let rows = Self::rows_at_quantiles(&values.to_vec());
        let settings = take(records.column(column), &rows).insert_axis(Axis(1));
        Ok(Self {
            outputs: partial_dependence(records, &[column], settings.view(), predict)?,
            values: take(values.view(), &rows),
        })
    }

    /// Up to 25 places in `values`, whose values differ and rise from about the 1st percentile to the 99th.
    #[doc(hidden)]
    pub fn rows_at_quantiles(values: &[f64]) -> Vec<usize> {
        let mut sorted: Vec<_> = (0..values.len()).collect();
        sorted.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let mut rows = sorted.clone();
        rows.dedup_by_key(|row| values[*row]);
        if rows.len() > MOST_VALUES {
            let inner = &sorted[sorted.len() / 100..sorted.len() - sorted.len() / 100];
            rows = (0..MOST_VALUES)
                .map(|step| inner[step * (inner.len() - 1) / (MOST_VALUES - 1)])
                .collect();
            rows.dedup_by_key(|row| values[*row]);
        }
        rows
    }
}

/// The mean outputs over up to 500 of the `records`, when their `columns` are set to each row of `settings`.
///
/// The result has a row for each setting, and a column for each output of `predict`.
pub fn partial_dependence<F: Float, I: Dimension, E: From<CoreError>>(
    records: &ArrayBase<impl Data<Elem = F>, Ix2>,
    columns: &[usize],
    settings: ArrayView2<F>,
    predict: impl Fn(&Array2<F>) -> Result<Array<F, I>, E>,
) -> Result<Array2<f64>, E> {
    check_columns(columns, records.ncols())?;
    if records.nrows() == 0 || settings.nrows() == 0 {
        return Err(CoreError::NoRows.into());
    }
    check_records(settings, Some(columns.len()))?;
    let count = records.nrows().min(MOST_ROWS);
    let rows = rand::seq::index::sample(&mut ChaCha8Rng::seed_from_u64(0), records.nrows(), count)
        .into_vec();
    let mut changed = take(records.view(), &rows);

    let mut means = Vec::new();
    for setting in settings.outer_iter() {
        for (&column, &value) in columns.iter().zip(setting) {
            changed.column_mut(column).fill(value);
        }
        let outputs = predict(&changed)?.mapv(widen);
        check_length(
            count,
            "predictions",
            outputs.shape().first().copied().unwrap_or(0),
        )?;
        let by_row = outputs
            .to_shape((count, outputs.len() / count))
            .expect("it has that many rows");
        check_outputs(by_row.view()).map_err(|error| error.map_row(|row| rows[row]))?;
        means.extend((by_row / count as f64).sum_axis(Axis(0)));
    }
    let shape = (settings.nrows(), means.len() / settings.nrows());
    Array2::from_shape_vec(shape, means)
        .map_err(|_| CoreError::Unsuited("the number of outputs must not change").into())
}

pub(super) fn check_columns(columns: &[usize], width: usize) -> Result<(), CoreError> {
    columns.iter().try_for_each(|&column| {
        CoreError::require(
            column < width,
            "the column",
            column as f64,
            "one of the records' columns, from 0",
        )
    })
}
