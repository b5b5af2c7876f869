//! The length of block that suits a series.
//!
//! Source: Politis and White (2004), "Automatic block-length selection for the dependent bootstrap",
//! with the correction of Patton, Politis and White (2009).

use mercer_core::CoreError;
use mercer_core::dataset::check_finite;
use ndarray::{ArrayView1, Axis, s};

/// The dependence has ended where so many autocorrelations in a row are within noise.
const QUIET_LAGS: usize = 5;

/// The mean length of stationary blocks that best estimates the variance of the series' mean. It is at
/// least 1, and at most 3√n and n/3.
pub(super) fn mean_block_length(series: ArrayView1<f64>) -> Result<usize, CoreError> {
    check_finite("series", series.insert_axis(Axis(1)))?;
    let n = series.len() as f64;
    let first = *series.first().ok_or(CoreError::NoRows)?;
    // In units of the greatest change, so that no square overflows.
    let unit = series.fold(f64::MIN_POSITIVE, |unit, value| {
        unit.max((value - first).abs())
    });
    let mut centred = series.mapv(|value| (value - first) / unit);
    centred -= centred.sum() / n;
    let covariance = |lag: usize| {
        let pairs = centred.len().saturating_sub(lag);
        centred
            .slice(s![..pairs])
            .dot(&centred.slice(s![centred.len() - pairs..]))
            / n
    };

    let variance = covariance(0);
    let noise = 2.0 * (n.log10() / n).sqrt() * variance;
    let most_lags = n.sqrt().ceil() as usize + QUIET_LAGS;
    let mut last_dependent = 0;
    for lag in 1..=most_lags {
        if lag > last_dependent + QUIET_LAGS {
            break;
        }
        if covariance(lag).abs() > noise {
            last_dependent = lag;
        }
    }

    // Both sums are under a flat-top window, which falls to 0 over its second half.
    let window = (2 * last_dependent.max(1)).min(most_lags);
    let mut long_run_variance = variance;
    let mut first_moment = 0.0;
    for lag in 1..window {
        let taper = (2.0 * (1.0 - lag as f64 / window as f64)).min(1.0);
        let term = 2.0 * taper * covariance(lag);
        long_run_variance += term;
        first_moment += lag as f64 * term;
    }
    let length = (n * (first_moment / long_run_variance).powi(2)).cbrt();
    if length.is_nan() {
        return Ok(1);
    }
    Ok(length.min(3.0 * n.sqrt()).min(n / 3.0).round().max(1.0) as usize)
}
