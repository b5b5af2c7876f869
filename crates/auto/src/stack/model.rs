//! The fitted blend, for a regression and for a classifier.

use mercer_core::dataset::{check_outputs, check_records};
use mercer_core::{Classes, Classifier, CoreError, Persist, TryPredict};
use mercer_estimator::EstimatorError;
use mercer_kernels::points;
use ndarray::{Array1, Array2, ArrayBase, ArrayView2, Axis, Data, Ix2, s};
use serde::{Deserialize, Serialize};

use super::blend::{ClassBlend, Outputs, QuantityBlend};
use super::extent::Extent;
use super::member::Member;

const DAMAGED_BLEND: CoreError = CoreError::Damaged("its blend does not match its members");

/// The fitted members, with the distinct training records that they share.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Members {
    pub(super) points: Array2<f32>,
    /// One member of each kind in each pair.
    pub(super) pairs: Vec<[Member; 2]>,
}

impl Members {
    /// The mean outputs of each kind of member, of which there must be so many. A kind whose
    /// weight is 0 is not computed.
    fn outputs(
        &self,
        records: ArrayView2<f64>,
        count: usize,
        weights: [f64; 2],
    ) -> Result<Outputs, EstimatorError> {
        check_records(records, Some(self.points.ncols()))?;
        if self.pairs.is_empty() {
            return Err(DAMAGED_BLEND.into());
        }
        let mut means = [0, 1].map(|_| Array2::zeros((records.nrows(), count)));
        for pair in &self.pairs {
            for kind in (0..2).filter(|&kind| weights[kind] != 0.0) {
                let mean = &mut means[kind];
                let outputs = pair[kind].outputs(self.points.view(), records)?;
                if outputs.dim() != mean.dim() {
                    return Err(DAMAGED_BLEND.into());
                }
                mean.scaled_add((self.pairs.len() as f64).recip(), &outputs);
            }
        }
        Ok(means)
    }

    fn validate(&self) -> Result<(), CoreError> {
        if check_records(self.points.view(), None).is_err() {
            return Err(CoreError::Damaged("its training rows are not finite"));
        }
        self.pairs
            .iter()
            .flatten()
            .try_for_each(|member| member.validate(self.points.nrows()))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StackRegressor {
    members: Members,
    blend: QuantityBlend,
    extent: Extent,
}

impl StackRegressor {
    pub(super) fn new(members: Members, blend: QuantityBlend) -> Self {
        Self {
            extent: Extent::of(members.points.view()),
            members,
            blend,
        }
    }

    fn blended(
        &self,
        blend: &QuantityBlend,
        records: ArrayView2<f64>,
    ) -> Result<Array1<f64>, EstimatorError> {
        Ok(blend.predictions(&self.members.outputs(records, 1, blend.weights())?))
    }

    /// Moves the predictions at rows outside the data to those of the first kind of member.
    ///
    /// Leaving one row out only ever interpolates. So it can neither teach a kernel which of its parts
    /// carries a trend, nor weigh the members there, while the marginal likelihood does the former.
    fn extrapolate(
        &self,
        records: ArrayView2<f64>,
        predictions: &mut Array1<f64>,
    ) -> Result<(), EstimatorError> {
        let remoteness: Vec<_> = records
            .outer_iter()
            .map(|record| self.extent.remoteness(record))
            .collect();
        let remote: Vec<_> = (0..records.nrows())
            .filter(|&row| remoteness[row] > 0.0)
            .collect();
        if remote.is_empty() {
            return Ok(());
        }
        let alone = self
            .blended(
                &self.blend.of_first_alone(),
                points::select(records, &remote).view(),
            )
            .map_err(|error| error.map_row(|place| remote[place]))?;
        for (&row, value) in remote.iter().zip(alone) {
            predictions[row] += remoteness[row] * (value - predictions[row]);
        }
        Ok(())
    }
}

impl TryPredict<f64, Array1<f64>> for StackRegressor {
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array1<f64>, EstimatorError> {
        let mut predictions = self.blended(&self.blend, records.view())?;
        self.extrapolate(records.view(), &mut predictions)?;
        check_outputs(predictions.view().insert_axis(Axis(1)))?;
        Ok(predictions)
    }
}

impl Persist for StackRegressor {
    fn validate(&self) -> Result<(), CoreError> {
        if !self.blend.is_sound() {
            return Err(DAMAGED_BLEND);
        }
        self.members.validate()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct StackClassifier {
    pub(super) members: Members,
    pub(super) blend: ClassBlend,
    pub(super) classes: Classes<String>,
}

impl StackClassifier {
    fn check_blend(&self) -> Result<(), CoreError> {
        self.classes.check()?;
        if !self.blend.is_sound() || self.blend.class_count() != self.classes.labels().len() {
            return Err(DAMAGED_BLEND);
        }
        Ok(())
    }
}

impl Classifier<f64> for StackClassifier {
    type Label = String;
    type Error = EstimatorError;

    fn classes(&self) -> &Classes<String> {
        &self.classes
    }

    /// The log odds of the second of two classes, or the log probability of each of more.
    fn margins(&self, records: ArrayView2<f64>) -> Result<Array2<f64>, EstimatorError> {
        let scores = self.decision_scores(&records)?;
        if scores.ncols() > 2 {
            return Ok(scores);
        }
        Ok(&scores.slice(s![.., 1..]) - &scores.slice(s![.., ..1]))
    }

    fn decision_scores(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array2<f64>, EstimatorError> {
        self.check_blend()?;
        let outputs = self.members.outputs(
            records.view(),
            self.blend.output_count(),
            self.blend.weights,
        )?;
        let scores = self.blend.log_probabilities(&outputs);
        check_outputs(scores.view())?;
        Ok(scores)
    }

    fn class_scores(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array2<f64>, EstimatorError> {
        // No class is ever impossible, so a log loss stays finite.
        Ok(self
            .decision_scores(records)?
            .mapv(|score| score.exp().max(f64::MIN_POSITIVE)))
    }
}

impl Persist for StackClassifier {
    fn validate(&self) -> Result<(), CoreError> {
        self.check_blend()?;
        self.members.validate()
    }
}
