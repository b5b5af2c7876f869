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
    let misfit_at = |lambda: f64| squares - (products.pow2() / (values + lambda)).sum();
    let greatest = if values.is_empty() {
        1.0
    } else {
        largest_magnitude(values)
    };
    let lambda_at = |quarter: i32| greatest * 10_f64.powf(f64::from(quarter) / 4.0);

    let mut likeliest = lambda_at(*QUARTER_DECADES.end());
    let mut least_deviance = f64::INFINITY;
    let mut last_ratio = 0.0;
    for lambda in QUARTER_DECADES.rev().map(lambda_at) {
        // The true misfit cannot fall faster than λ does. Where this one does, it is only rounding.
        let misfit = misfit_at(lambda);
        let ratio = misfit / lambda;
        if ratio <= last_ratio {
            break;
        }
        last_ratio = ratio;

        let deviance = freedom * misfit.ln() + (values / lambda + 1.0).ln().sum();
        if deviance < least_deviance {
            likeliest = lambda;
            least_deviance = deviance;
        }
    }
    likeliest
}
