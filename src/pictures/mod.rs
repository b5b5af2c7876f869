//! The pictures of a model that `--plot` draws, each as a [`Plot`](crate::plot::Plot) or as
//! [`Panels`](crate::plot::Panels) to save.

mod evaluation;
#[cfg(feature = "auto")]
mod explanation;
#[cfg(feature = "auto")]
mod predictions;

pub use evaluation::{classifier, importances, regression};
#[cfg(feature = "auto")]
pub use explanation::{effect, report, table_importances, witness};
#[cfg(feature = "auto")]
pub use predictions::predictions;

/// A level such as 0.9 as `90%`.
#[doc(hidden)]
pub fn percent(level: f64) -> String {
    // Rounding to `f32` makes 0.07 read as 7% and not as 7.000000000000001%.
    format!("{}%", (level * 100.0) as f32)
}
