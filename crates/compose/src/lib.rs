//! Pipelines, searches and calibration, around Mercer's estimators or linfa's.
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
mod folds;
mod pipeline;
mod search;

pub use calibration::{Calibrated, CalibratedParams, CalibratedValidParams};
pub use error::{ComposeError, PipelineError};
pub use folds::{Folds, Split};
pub use mercer_core::{
    ClassWeights, Classifier, CoreError, ErrorExt, Persist, TryPredict, TryTransform,
};
pub use pipeline::{Fixed, Pipeline, PipelineParams, PipelineValidParams};
pub use search::{
    Loss, Score, ScoreLoss, Search, SearchChoice, SearchParams, SearchValidParams, squared_error,
    zero_one,
};
