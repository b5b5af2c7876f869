//! The choice among estimators by cross-validation.

mod fit;
mod loss;
mod model;
mod params;
mod rounds;
mod score;
mod score_loss;

pub use loss::{Loss, pinball, squared_error, zero_one};
pub use model::Search;
pub use params::{SearchParams, SearchValidParams};
pub use score::{Score, SearchChoice};
pub use score_loss::ScoreLoss;
