//! Collects a classifier's cross-validated margins, and fits a sigmoid to those of each problem.

use std::error::Error;

use linfa::dataset::{AsSingleTargets, Dataset, DatasetBase};
use linfa::traits::Fit;
use linfa::{Float, Label};
use mercer_core::dataset::{owned, select, take, widen};
use mercer_core::{ClassWeights, Classifier, CoreError};
use ndarray::{Array1, Array2, ArrayBase, ArrayView2, Axis, Data, Ix1, Ix2};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::model::Calibrated;
use super::params::CalibratedValidParams;
use super::sigmoid::{Example, Sigmoid};
use crate::error::ComposeError;
use crate::folds::Split;

/// The most rows on which a fold's margins are levelled with those of the fit to all the rows.
const LEVELLING_ROWS: usize = 500;

impl<F, L, D, T, P, E> Fit<ArrayBase<D, Ix2>, T, ComposeError<E>> for CalibratedValidParams<P>
where
    F: Float,
    L: Label,
    D: Data<Elem = F>,
    T: AsSingleTargets<Elem = L>,
    P: Fit<Array2<F>, Array1<L>, E, Object: Classifier<F, Label = L>>,
    E: Error + From<linfa::Error> + 'static,
{
    type Object = Calibrated<P::Object>;

    fn fit(
        &self,
        dataset: &DatasetBase<ArrayBase<D, Ix2>, T>,
    ) -> Result<Self::Object, ComposeError<E>> {
        let data = owned(dataset)?;
        let model = self.estimator().fit(&data).map_err(ComposeError::Fit)?;
        let problems = model.classes().problems();

        let mut examples = vec![Vec::new(); problems.len()];
        for split in self.folds().splits(&data)? {
            let margins = held_out_margins(self.estimator(), &model, &data, &split)?;
            for (&row, margins) in split.held_out.iter().zip(margins.outer_iter()) {
                // A class weight of 0 leaves a label of the data out of the model.
                let Ok(class) = model.classes().labels().binary_search(&data.targets[row]) else {
                    continue;
                };
                for (index, problem) in problems.iter().enumerate() {
                    let sign = problem.sign(class);
                    if sign != 0.0 {
                        examples[index].push(Example {
                            margin: widen(margins[index]),
                            is_positive: sign > 0.0,
                            weight: f64::from(data.weight_for(row)),
                        });
                    }
                }
            }
        }

        let sigmoids = examples.iter().map(|own| Sigmoid::fit(own)).collect();
        Ok(Calibrated::new(model, sigmoids))
    }
}

/// The margins of a fold's held-out rows, under a fit to its training rows. If those lack a class,
/// the fit to all the rows stands in.
fn held_out_margins<F, L, P, E>(
    estimator: &P,
    full_model: &P::Object,
    data: &Dataset<F, L, Ix1>,
    split: &Split,
) -> Result<Array2<F>, ComposeError<E>>
where
    F: Float,
    L: Label,
    P: Fit<Array2<F>, Array1<L>, E, Object: Classifier<F, Label = L>>,
    E: Error + From<linfa::Error>,
{
    let records = data.records.view();
    let train = select(data, &split.train);
    let present = ClassWeights::Equal.factors(&train)?;
    let labels = full_model.classes().labels();
    if !labels.iter().all(|label| present.contains_key(label)) {
        return Ok(margins_at(full_model, records, &split.held_out)?);
    }

    let fold_model = estimator.fit(&train).map_err(ComposeError::Fit)?;
    if fold_model.classes() != full_model.classes() {
        return Ok(margins_at(full_model, records, &split.held_out)?);
    }
    let margins = margins_at(&fold_model, records, &split.held_out)?;

    // A fold's intercept moves against the class that it holds out, which can outweigh weak margins.
    // So the margins are shifted by the two models' mean difference on rows that both have seen.
    let seen = levelling_rows(&split.train);
    let differences =
        margins_at(full_model, records, &seen)? - margins_at(&fold_model, records, &seen)?;
    Ok(margins + differences.sum_axis(Axis(0)) / F::cast(seen.len()))
}

/// A random sample of the training rows. Evenly spaced ones could all be of one class.
fn levelling_rows(train: &[usize]) -> Vec<usize> {
    if train.len() <= LEVELLING_ROWS {
        return train.to_vec();
    }
    let mut generator = ChaCha8Rng::seed_from_u64(0);
    let mut rows: Vec<_> = train
        .choose_multiple(&mut generator, LEVELLING_ROWS)
        .copied()
        .collect();
    rows.sort_unstable();
    rows
}

/// A model's margins at some rows of the records. An error names a row of the records.
fn margins_at<F: Float>(
    model: &impl Classifier<F>,
    records: ArrayView2<F>,
    rows: &[usize],
) -> Result<Array2<F>, CoreError> {
    let margins = model.margins(take(records, rows).view()).map_err(|error| {
        CoreError::inside(&error).map_row(|row| rows.get(row).copied().unwrap_or(row))
    })?;
    if margins.dim() != (rows.len(), model.classes().problems().len()) {
        return Err(CoreError::Unsuited(
            "the classifier must give a margin for each row and each two-class problem",
        ));
    }
    Ok(margins)
}
