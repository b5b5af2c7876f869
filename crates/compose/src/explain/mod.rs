//! What drives a model's predictions, found by changing its inputs.

mod effect;
mod importance;

pub use effect::{EffectCurve, partial_dependence};
pub use importance::PermutationImportance;
