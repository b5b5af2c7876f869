//! The out-of-bag residuals from which prediction intervals are made.

use linfa::Float;
use linfa::dataset::{AsTargets, Dataset, DatasetBase};
use mercer_conformal::{HeldOut, NoiseModel, Predicted, Support};
use mercer_core::dataset::{owned, take, weighted_rows, widen};
use mercer_core::{CoreError, Persist};
use ndarray::{Array, Array2, ArrayBase, ArrayView1, Axis, Data, Dimension, Ix2, aview1};
use serde::{Deserialize, Serialize};

use super::rows::OutOfBag;
use crate::ensemble::{Ensemble, PredictEnsemble};
use crate::error::InputError;
use crate::model::Bootstrap;
use crate::run::Run;
use crate::scheme::Scheme;

/// This many residuals fix the coverage to about half a percent.
const MOST_ROWS: usize = 3000;
const WORD_BITS: usize = u64::BITS as usize;

/// The out-of-bag residuals that [`Bootstrap::prediction_band`] needs, from
/// [`Bootstrap::calibrate`]. Save it beside its bootstrap.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// For each row, a bit for each replicate, which is set if that replicate did not see the row.
    unseen_by: Vec<Vec<u64>>,
    /// For each row and target, its distance from the mean prediction of those replicates, as a multiple
    /// of that side of the noise there.
    pub(super) residuals: Array2<f64>,
    /// How each target's noise varies. Where there is none, as in format 1, every side is 1.
    #[serde(default)]
    pub(super) noises: Vec<TargetNoise>,
    #[serde(rename = "record")]
    pub(super) run: Run,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct TargetNoise {
    pub(super) model: NoiseModel,
    pub(super) support: Support,
}

impl Calibration {
    /// The matrix that turns the replicates' predictions into a mean for each calibration row, over
    /// the replicates that did not see it. It has a row for each replicate.
    pub(super) fn averaging_matrix(&self, replicates: usize) -> Array2<f64> {
        let shape = (replicates, self.unseen_by.len());
        let indicators = Array2::from_shape_fn(shape, |(replicate, row)| {
            if has_bit(&self.unseen_by[row], replicate) {
                1.0
            } else {
                0.0
            }
        });
        &indicators / &indicators.sum_axis(Axis(0))
    }
}

impl Persist for Calibration {
    fn validate(&self) -> Result<(), CoreError> {
        let replicates = self.run.success_count();
        self.run.check(replicates)?;

        let has_a_replicate = |words: &Vec<u64>| {
            words.len() == replicates.div_ceil(WORD_BITS)
                && (0..replicates).any(|replicate| has_bit(words, replicate))
        };
        let is_distance = |residual: &f64| residual.is_finite() && *residual >= 0.0;
        for noise in &self.noises {
            noise.model.validate()?;
            noise.support.validate()?;
        }
        let is_whole = (self.noises.is_empty() || self.noises.len() == self.residuals.ncols())
            && self.residuals.nrows() == self.unseen_by.len()
            && self.unseen_by.iter().all(has_a_replicate)
            && self.residuals.iter().all(is_distance);
        if !is_whole {
            return Err(CoreError::Damaged(
                "its residuals do not match its replicates",
            ));
        }
        Ok(())
    }
}

impl<E: Ensemble> Bootstrap<E> {
    /// Computes the out-of-bag residuals of up to 3,000 random rows, for
    /// [`prediction_band`](Self::prediction_band). `train` and `scheme` must be those with which
    /// this bootstrap was fitted.
    pub fn calibrate<F: Float, T: AsTargets<Elem: Float>>(
        &self,
        train: &DatasetBase<ArrayBase<impl Data<Elem = F>, Ix2>, T>,
        scheme: &impl Scheme<Dataset<F, T::Elem, T::Ix>>,
    ) -> Result<Calibration, InputError>
    where
        E: PredictEnsemble<F, T::Elem, T::Ix>,
    {
        let train = owned(train)?;
        let sample = OutOfBag::new(self, &train, scheme, MOST_ROWS)?;
        let targets: Vec<_> = sample.data.targets.iter().copied().map(widen).collect();

        // A row that every replicate saw has no residual, and is left out.
        let mut signed = Vec::new();
        sample.for_each_piece(self, |piece| {
            for (point, values) in piece.values.outer_iter().enumerate() {
                let target = targets[piece.first_point + point];
                let mut sum = 0.0;
                let mut count = 0;
                for &value in sample.unseen_values(piece.row(point), values) {
                    sum += widen(value) - target;
                    count += 1;
                }
                if !sum.is_finite() {
                    return Err(piece.overflow(point));
                }
                if count > 0 {
                    signed.push(-sum / f64::from(count));
                }
            }
            Ok(())
        })?;
        let rows: Vec<_> = (0..sample.is_out.nrows())
            .filter(|&row| sample.is_out.row(row).iter().any(|&is_out| is_out))
            .collect();
        let targets = table_of(&sample.data.targets);
        let signed = Array2::from_shape_vec((rows.len(), targets.ncols()), signed)
            .map_err(|_| InputError::OtherRun)?;

        let counted = weighted_rows(&train)?;
        let all_records = take(train.records.view(), &counted).mapv(widen);
        let all_targets = take(table_of(&train.targets).view(), &counted);
        let records = take(sample.data.records.view(), &rows).mapv(widen);
        let predictions = take(targets.view(), &rows) - &signed;
        let mut residuals = Array2::zeros(signed.dim());
        let mut noises = Vec::new();
        let groups: Option<Vec<_>> = sample
            .groups
            .map(|groups| rows.iter().map(|&row| groups[row]).collect());
        // With no residuals there is no noise to fit, and every level is refused.
        for target in (0..signed.ncols()).filter(|_| !rows.is_empty()) {
            let predicted = Predicted::new(records.view(), predictions.column(target));
            let (model, scores) = NoiseModel::with_scores(
                &HeldOut::new(predicted, signed.column(target)).with_groups(groups.as_deref()),
            )?;
            residuals.column_mut(target).assign(&aview1(&scores));
            noises.push(TargetNoise {
                model,
                support: Support::new(all_records.view(), all_targets.column(target))?,
            });
        }
        Ok(Calibration {
            unseen_by: rows
                .iter()
                .map(|&row| pack_bits(sample.is_out.row(row)))
                .collect(),
            residuals,
            noises,
            run: self.run.clone(),
        })
    }
}

/// Targets of one axis or two, with a column for each.
fn table_of<Y: Float, I: Dimension>(targets: &Array<Y, I>) -> Array2<f64> {
    let rows = targets.len_of(Axis(0));
    let cells = targets.iter().copied().map(widen).collect();
    Array2::from_shape_vec((rows, targets.len() / rows), cells)
        .expect("each row has as many targets")
}

/// Packs flags into words, with the first flag in the lowest bit.
fn pack_bits(flags: ArrayView1<bool>) -> Vec<u64> {
    let mut words = vec![0; flags.len().div_ceil(WORD_BITS)];
    for (index, &flag) in flags.iter().enumerate() {
        words[index / WORD_BITS] |= u64::from(flag) << (index % WORD_BITS);
    }
    words
}

fn has_bit(words: &[u64], index: usize) -> bool {
    let word = words.get(index / WORD_BITS);
    word.is_some_and(|word| (word >> (index % WORD_BITS)) & 1 == 1)
}
