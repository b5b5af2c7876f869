//! Pipelines, searches, calibration, metrics and explanations, around Mercer's estimators or linfa's.
//!
//! Each wrapper is itself a linfa `Fit`, so they nest.
//!
//! ```
//! use linfa::prelude::*;
//! use linfa_trees::DecisionTree;
//! use mercer_compose::{Folds, Search, zero_one};
//!
//! let trees = [1, 2, 4].map(|depth| DecisionTree::params().max_depth(Some(depth)));
//! let search = Search::params(trees, zero_one).folds(Folds::stratified(5)).fit(&linfa_datasets::iris())?;
//! assert!(search.best().candidate > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod calibration;
mod error;
mod explain;
mod folds;
mod metrics;
mod pipeline;
mod search;
mod validation;

pub use calibration::{Calibrated, CalibratedParams, CalibratedValidParams, ScoreCalibration};
pub use error::{ComposeError, PipelineError};
pub use explain::{EffectCurve, PermutationImportance, partial_dependence};
pub use folds::{Folds, Split};
pub use mercer_core::{
    ClassWeights, Classifier, CoreError, ErrorExt, Persist, TryPredict, TryTransform,
};
pub use metrics::{
    Estimate, Evaluation, Metric, MetricLoss, Output, PredictedLabels, ReliabilityCurve,
    Resampling, RocCurve, Scores, ThresholdRule, Values,
};
pub use pipeline::{Fixed, Pipeline, PipelineParams, PipelineValidParams};
pub use search::{
    Loss, Score, ScoreLoss, Search, SearchChoice, SearchParams, SearchValidParams, pinball,
    squared_error, zero_one,
};
pub use validation::{OutOfFold, cross_validate};
