//! Sets of labels that hold the true one.

use mercer_core::dataset::{check_finite, check_length, check_weights, check_width};
use mercer_core::{CoreError, Persist};
use ndarray::{Array2, ArrayView1, ArrayView2};
use serde::{Deserialize, Serialize};

use crate::error::{ConformalError, require_sound};
use crate::scores::Scores;

/// Among which rows a set holds the true label at its level.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Coverage {
    /// Among all the rows together. The sets are the smallest, but may seldom hold a rare class.
    #[default]
    Overall,
    /// Among the rows of each class on its own.
    PerClass,
}

/// The sets of labels that hold the true one at any level, from a classifier's scores.
///
/// A label is in the set if its score is not unusually low for a true label. The label with the highest
/// score always is, so a classifier that is more accurate than the level covers more. With too few
/// held-out rows to rule a label out, it stays in.
///
/// See Sadinle, Lei and Wasserman (2019), "Least ambiguous set-valued classifiers with bounded error
/// levels".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LabelSets {
    /// The true labels' scores with their signs changed, so that a high one is a surprise.
    overall: Scores,
    by_class: Vec<Scores>,
}

impl LabelSets {
    /// Calibrates on held-out rows. Each has a score for every class, the number of its true class, and a
    /// weight.
    pub fn new(
        scores: ArrayView2<f64>,
        classes: &[usize],
        weights: ArrayView1<f64>,
    ) -> Result<Self, ConformalError> {
        check_finite("scores", scores)?;
        check_length(scores.nrows(), "classes", classes.len())?;
        check_weights(scores.nrows(), weights.iter().copied())?;
        let greatest = *classes.iter().max().ok_or(CoreError::NoRows)?;
        CoreError::require(
            greatest < scores.ncols(),
            "the number of a class",
            greatest as f64,
            "below the number of scores",
        )?;

        let mut by_class = vec![Vec::new(); scores.ncols()];
        for (row, &class) in classes.iter().enumerate() {
            by_class[class].push((-scores[[row, class]], weights[row]));
        }
        Ok(Self {
            overall: Scores::new(by_class.concat()),
            by_class: by_class.into_iter().map(Scores::new).collect(),
        })
    }

    /// Whether each class is in the set of each row of `scores`, for a `level` such as 0.9.
    pub fn at(
        &self,
        scores: ArrayView2<f64>,
        level: f64,
        coverage: Coverage,
    ) -> Result<Array2<bool>, ConformalError> {
        check_width(scores, Some(self.by_class.len()))?;
        check_finite("scores", scores)?;
        let mut least_scores = Vec::new();
        for own in &self.by_class {
            let held_out = match coverage {
                Coverage::Overall => &self.overall,
                Coverage::PerClass => own,
            };
            least_scores.push(match held_out.quantile(level) {
                Err(ConformalError::TooFewRows { .. }) => f64::NEG_INFINITY,
                surprise => -surprise?,
            });
        }
        let highest = scores.map_axis(ndarray::Axis(1), |row| {
            row.fold(f64::NEG_INFINITY, |highest, &score| highest.max(score))
        });
        Ok(Array2::from_shape_fn(scores.dim(), |(row, class)| {
            scores[[row, class]] >= least_scores[class].min(highest[row])
        }))
    }
}

impl Persist for LabelSets {
    fn validate(&self) -> Result<(), CoreError> {
        require_sound(self.overall.is_sound() && self.by_class.iter().all(Scores::is_sound))
    }
}
