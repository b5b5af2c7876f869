//! What Mercer's kernel estimators share: their options, their error, and the steps from a dataset
//! to a solver and from its answer to a model.
//!
//! | step | use |
//! |---|---|
//! | check a dataset's rows, and merge equal records | [`TrainingRows`] |
//! | fit the basis to them | [`Training::new`] |
//! | multiply by the Gram matrix or the features | [`FunctionSpace`] |
//! | turn the solver's answer into a model | [`Training::finish`] |
//! | refuse a damaged model | [`validate_function`] |

#[doc(hidden)]
pub mod budget;
mod cost;
mod error;
#[doc(hidden)]
pub mod lbfgs;
mod margin_loss;
mod options;
mod rows;
mod space;
mod subset;
mod training;
mod validate;

pub use cost::KernelCost;
pub use error::EstimatorError;
pub use margin_loss::LossTerms;
pub use mercer_core::Observer;
pub use options::Options;
pub use rows::{CheckedRows, Points, TrainingRows, as_columns, check_for_kernel};
pub use space::FunctionSpace;
pub use subset::GramSubset;
pub use training::{Intercept, Training};
pub use validate::{check_outputs_count, validate_function};
