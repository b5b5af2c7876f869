//! A model's outputs at training rows that it was fitted without.

use ndarray::Array2;

/// Some training rows, each with the outputs of a fit without it.
pub(crate) struct HeldOutRows {
    pub(crate) rows: Vec<usize>,
    /// The prediction of each target, or the score of each class.
    pub(crate) outputs: Array2<f64>,
    /// The model's own deviation of each prediction, if it has one.
    pub(crate) deviations: Option<Array2<f64>>,
    /// So many rows at the start did not shape the model's settings either.
    pub(crate) unseen: usize,
}
