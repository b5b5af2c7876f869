//! What every crate of Mercer shares.
//!
//! | to | use |
//! |---|---|
//! | ask any error for its row, or whether the work was cancelled | [`ErrorExt`] |
//! | predict or transform without a panic | [`TryPredict`], [`TryTransform`] |
//! | get a classifier's labels and scores | [`Classifier`], [`Classes`] |
//! | save and load a model | [`Persist`] |
//! | follow or cancel long work | [`Observer`] |
//! | check and select the rows of a linfa `Dataset` | [`dataset`] |

#[doc(hidden)]
pub mod bottom_k;
mod classes;
mod classifier;
pub mod dataset;
mod error;
mod file;
mod observer;
mod predict;
#[doc(hidden)]
pub mod relay;
mod workers;

pub use classes::{ClassWeights, Classes, Coding, Labelled, Problem};
pub use classifier::Classifier;
pub use error::{CoreError, ErrorExt};
pub use file::{FileError, Persist};
pub use observer::{Event, Observer, Progress};
pub use predict::{Predictions, TryPredict, TryTransform};

// For Mercer's own crates, and for the expansion of the macros.
#[doc(hidden)]
pub use {
    file::format as model_file, file::pool, linfa, ndarray, predict::blank_targets,
    workers::in_workers,
};
