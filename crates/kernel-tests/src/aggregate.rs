//! One test from the statistics of several kernels.
//!
//! Each statistic is standardised over the permutations, and the greatest is tested. That treats the given order as it
//! does the others, so the level is exact. The idea of trying bandwidths at once is from Schrab, Kim, Albert, Laurent,
//! Guedj and Gretton (2023), "MMD aggregated two-sample test".

use mercer_bootstrap::TestOutcome;
use mercer_core::CoreError;
use ndarray::{Array1, Array2, ArrayView1, Axis};

/// A statistic that varies by less than this share of its kernel's size varies only by rounding.
const ROUNDING: f64 = 1e-12;

/// The outcome, with the number of the kernel that shows the most, whose statistic it has.
///
/// `statistics` has a row for each kernel, and a column for each order, of which the given one is first. `sizes` has
/// the size of each kernel's values.
pub(crate) fn aggregate(
    statistics: &Array2<f64>,
    sizes: &[f64],
) -> Result<(TestOutcome, usize), CoreError> {
    if !statistics.iter().all(|statistic| statistic.is_finite()) {
        return Err(CoreError::Unsuited(
            "the kernel overflows; scale the columns down",
        ));
    }
    let mut scores = Array2::zeros(statistics.dim());
    for ((row, mut scores), size) in statistics
        .outer_iter()
        .zip(scores.outer_iter_mut())
        .zip(sizes)
    {
        let relative = &row / size.max(f64::MIN_POSITIVE);
        let deviation = relative.std(0.0);
        if deviation > ROUNDING {
            scores.assign(&((&relative - relative.mean().unwrap_or(0.0)) / deviation));
        }
    }
    let greatest: Array1<f64> =
        scores.map_axis(Axis(0), |column| column[place_of_greatest(column)]);
    let greatest = greatest.to_vec();
    let best = place_of_greatest(scores.column(0));
    let mut outcome = TestOutcome::new(greatest[0], &greatest[1..])?;
    outcome.statistic = statistics[[best, 0]];
    Ok((outcome, best))
}

fn place_of_greatest(values: ArrayView1<f64>) -> usize {
    (0..values.len())
        .max_by(|&a, &b| values[a].total_cmp(&values[b]))
        .unwrap_or(0)
}
