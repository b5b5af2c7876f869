//! The fitted blend, for a regression and for a classifier.

use mercer_core::dataset::{check_outputs, check_records};
use mercer_core::{Classes, Classifier, CoreError, Persist, TryPredict};
use mercer_estimator::{EstimatorError, Options};
use mercer_kernels::points;
use ndarray::{Array1, Array2, ArrayBase, ArrayView2, Axis, Data, Ix2, s};
use serde::{Deserialize, Serialize};

use super::blend::{ClassBlend, Outputs, QuantityBlend};
use super::extent::{Extent, trusted_change};
use super::member::{Learned, Member};
use super::plan::Plan;
use super::rows::Rows;

const DAMAGED_BLEND: CoreError = CoreError::Damaged("its blend does not match its members");

/// The fitted members, with the distinct training records that they share.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Members {
    #[serde(with = "mercer_core::pool::rows")]
    pub(super) points: Array2<f32>,
    /// One member of each kind in each pair.
    pub(super) pairs: Vec<[Member; 2]>,
    extent: Extent,
}

impl Members {
    pub(super) fn new(points: Array2<f32>, pairs: Vec<[Member; 2]>) -> Self {
        Self {
            extent: Extent::of(points.view()),
            points,
            pairs,
        }
    }

    /// Fits kernels that have been learned to these rows, which differ only in their targets.
    pub(super) fn fit(
        learned: &[[Learned; 2]],
        rows: [&Rows; 2],
        plan: &Plan,
        seed: u64,
        options: &Options,
    ) -> Result<Self, EstimatorError> {
        let mut pairs = Vec::new();
        for [first, second] in learned {
            pairs.push([
                first.fit(rows[0], &[], plan, seed, options)?.member,
                second
                    .fit(rows[1], &[], plan, seed.wrapping_add(1), options)?
                    .member,
            ]);
        }
        Ok(Self::new(rows[0].points.to_owned(), pairs))
    }

    /// The records, each moved to the nearest point within the range of the training rows.
    pub(super) fn clamped(&self, records: ArrayView2<f64>) -> Result<Array2<f64>, CoreError> {
        check_records(records, Some(self.points.ncols()))?;
        if self.pairs.is_empty() || !self.extent.has_columns(records.ncols()) {
            return Err(DAMAGED_BLEND);
        }
        Ok(self.extent.clamped(records))
    }

    /// The mean outputs of each kind of member, of which there must be so many. A kind whose
    /// weight is 0 is not computed.
    pub(super) fn outputs(
        &self,
        records: ArrayView2<f64>,
        count: usize,
        weights: [f64; 2],
    ) -> Result<Outputs, EstimatorError> {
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

    /// What the first kind of member's trend adds to a regression's outputs at the `clamped` records.
    ///
    /// Leaving one row out only ever interpolates, so it cannot teach a kernel which of its parts
    /// carries a trend. The marginal likelihood can.
    pub(super) fn trends(
        &self,
        records: ArrayView2<f64>,
        clamped: ArrayView2<f64>,
    ) -> Result<Array1<f64>, EstimatorError> {
        let excesses: Vec<_> = records
            .outer_iter()
            .map(|record| self.extent.excess(record))
            .collect();
        let outside: Vec<_> = (0..records.nrows())
            .filter(|&row| excesses[row] > 0.0)
            .collect();
        let mut trends = Array1::zeros(records.nrows());
        if outside.is_empty() {
            return Ok(trends);
        }
        let first_kind_at = |all: ArrayView2<f64>| {
            let [outputs, _] = self
                .outputs(points::select(all, &outside).view(), 1, [1.0, 0.0])
                .map_err(|error| error.map_row(|place| outside[place]))?;
            Ok::<_, EstimatorError>(outputs)
        };
        let changes = first_kind_at(records)? - first_kind_at(clamped)?;
        for (&row, change) in outside.iter().zip(changes) {
            trends[row] = trusted_change(change, excesses[row]);
        }
        Ok(trends)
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
    pub(super) members: Members,
    pub(super) blend: QuantityBlend,
}

impl TryPredict<f64, Array1<f64>> for StackRegressor {
    type Error = EstimatorError;

    fn try_predict(
        &self,
        records: &ArrayBase<impl Data<Elem = f64>, Ix2>,
    ) -> Result<Array1<f64>, EstimatorError> {
        let clamped = self.members.clamped(records.view())?;
        let outputs = self
            .members
            .outputs(clamped.view(), 1, self.blend.weights())?;
        let trends = self.members.trends(records.view(), clamped.view())?;
        let predictions = self.blend.predictions(&outputs) + trends * self.blend.scalings[0].unit;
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
        let clamped = self.members.clamped(records.view())?;
        let outputs = self.members.outputs(
            clamped.view(),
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
