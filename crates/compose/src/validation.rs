//! Cross-validation of any estimator.

use std::error::Error;

use linfa::dataset::AsSingleTargets;
use linfa::traits::Fit;
use linfa::{DatasetBase, Float};
use mercer_core::dataset::{owned, select, take};
use ndarray::{Array1, Array2, ArrayBase, Data, Ix2};

use crate::error::ComposeError;
use crate::folds::Folds;
use crate::metrics::{Evaluation, Output};

/// Each row's prediction by a model that was fitted without it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct OutOfFold {
    /// The rows of the dataset that were held out, fold by fold.
    pub rows: Vec<usize>,
    /// The predictions for those rows, in that order.
    pub evaluation: Evaluation,
}

/// Fits `estimator` once for each fold, and predicts the rows that the fold holds out.
///
/// Whatever the estimator tunes or scales is done anew in each fold, so the metrics are those of the whole job.
pub fn cross_validate<F, T, P, E>(
    output: impl Output<F, P::Object, T>,
    estimator: &P,
    dataset: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, impl AsSingleTargets<Elem = T>>,
    folds: &Folds,
) -> Result<OutOfFold, ComposeError<E>>
where
    F: Float,
    T: Clone + PartialEq,
    P: Fit<Array2<F>, Array1<T>, E>,
    E: Error + From<linfa::Error>,
{
    let data = owned(dataset)?;
    let mut rows = Vec::new();
    let mut parts = Vec::new();
    for split in folds.splits(&data)? {
        let model = estimator
            .fit(&select(&data, &split.train))
            .map_err(ComposeError::Fit)?;
        let records = take(data.records.view(), &split.held_out);
        let targets = take(data.targets.view(), &split.held_out);
        let part = output.compare(&model, &records, targets.view(), data.targets.view());
        parts.push(part.map_err(|error| error.map_row(|row| split.held_out[row]))?);
        rows.extend(split.held_out);
    }
    let weights = rows
        .iter()
        .map(|&row| f64::from(data.weight_for(row)))
        .collect();
    Ok(OutOfFold {
        evaluation: Evaluation::joined(&parts, weights)?,
        rows,
    })
}
