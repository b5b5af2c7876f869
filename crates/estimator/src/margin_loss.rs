//! A classifier's loss as a function of its margins, for a solver that holds no rows.

use ndarray::Array2;

/// The weighted loss of some rows, and its derivatives in their margins, with a row for each.
#[doc(hidden)]
pub struct LossTerms {
    /// The sum of the rows' losses.
    pub loss: f64,
    /// The derivative in each margin.
    pub gradient: Array2<f64>,
    /// The second derivative in each margin, or one column if all margins have the same.
    pub curvature: Array2<f64>,
}
