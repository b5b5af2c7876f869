//! The penalty that the marginal likelihood prefers.

use ndarray::ArrayView1;

use crate::arrays::largest_magnitude;
use crate::primal::eigenbasis::Eigenbasis;

/// The λ that are tried, as powers of 10 times the greatest eigenvalue, in quarters.
const QUARTER_DECADES: std::ops::RangeInclusive<i32> = -40..=8;

/// The likeliest λ for one target, which has this sum of squares on so many degrees of `freedom`. The sum
/// is in the unit of the eigenbasis, and about the mean if there is an intercept.
pub(super) fn likeliest_lambda(eigenbasis: &Eigenbasis, squares: f64, freedom: f64) -> f64 {
    let values = &eigenbasis.values;
    let products: ArrayView1<f64> = eigenbasis.right_side.column(0);
    let deviance = |lambda: f64| {
        let explained = (products.pow2() / (values + lambda)).sum();
        let misfit = (squares - explained)
            .max(f64::EPSILON * squares)
            .max(f64::MIN_POSITIVE);
        freedom * misfit.ln() + (values / lambda + 1.0).ln().sum()
    };
    let greatest = if values.is_empty() {
        1.0
    } else {
        largest_magnitude(values)
    };
    let lambdas = QUARTER_DECADES.map(|quarter| greatest * 10_f64.powf(f64::from(quarter) / 4.0));
    lambdas
        .min_by(|&first, &second| deviance(first).total_cmp(&deviance(second)))
        .expect("some are tried")
}
