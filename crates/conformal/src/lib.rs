//! Prediction intervals and sets of labels, from any model's errors on rows that it has not seen.
//!
//! An interval follows the size and the skew of the noise, and widens away from the training rows. Its
//! overall width is then set so that it would have held the wanted share of the held-out rows, which
//! makes it hold that share of new ones. See Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018),
//! "Distribution-free predictive inference for regression".
//!
//! ```
//! use mercer_conformal::{HeldOut, Predicted, PredictionIntervals};
//! use ndarray::{Array1, Axis, array};
//!
//! // A model that predicts 0, and noise that grows with x.
//! let x = Array1::<f64>::linspace(0.0, 1.0, 500);
//! let errors = x.mapv(|x| (0.1 + x) * (1e4 * x * x).sin());
//! let records = x.insert_axis(Axis(1));
//! let zeros = Array1::zeros(500);
//! let held_out = HeldOut::new(Predicted::new(records.view(), zeros.view()), errors.view());
//! let intervals = PredictionIntervals::new(&held_out)?;
//!
//! let new_rows = array![[0.1], [0.9]];
//! let predictions = array![0.0, 0.0];
//! let ends = intervals.at(Predicted::new(new_rows.view(), predictions.view()), 0.9)?;
//! assert!(ends[1].upper > 3.0 * ends[0].upper);
//! # Ok::<(), mercer_conformal::ConformalError>(())
//! ```

mod additive;
mod error;
mod intervals;
mod labels;
mod noise;
mod rows;
mod scores;
mod support;

pub use error::ConformalError;
pub use intervals::PredictionIntervals;
pub use labels::{Coverage, LabelSets};
pub use noise::{NoiseModel, Sides};
pub use rows::{HeldOut, Predicted};
pub use scores::conformal_rank;
pub use support::{Ends, Support};
