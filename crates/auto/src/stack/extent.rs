//! The box that the training rows fill, and how far a prediction goes on outside it.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, Zip};
use serde::{Deserialize, Serialize};

/// A trend is followed for at most so many times the range of its column.
const MOST_RANGES: f64 = 10.0;
/// A trend of s deviations of the target over its column's range is followed for this times s² ranges.
/// So the chance slope of a column that does not matter is hardly followed at all.
const RANGES_PER_SQUARED_TREND: f64 = 20.0;

/// The least and the greatest value of each column.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Extent {
    least: Array1<f32>,
    greatest: Array1<f32>,
}

impl Extent {
    pub(super) fn of(points: ArrayView2<f32>) -> Self {
        Self {
            least: points.fold_axis(Axis(0), f32::INFINITY, |least, &x| least.min(x)),
            greatest: points.fold_axis(Axis(0), f32::NEG_INFINITY, |greatest, &x| greatest.max(x)),
        }
    }

    pub(super) fn has_columns(&self, columns: usize) -> bool {
        self.least.len() == columns && self.greatest.len() == columns
    }

    /// The nearest point of the box to each record.
    pub(super) fn clamped(&self, records: ArrayView2<f64>) -> Array2<f64> {
        Zip::from(records)
            .and_broadcast(&self.least)
            .and_broadcast(&self.greatest)
            .map_collect(|&x, &least, &greatest| x.max(least.into()).min(greatest.into()))
    }

    /// How far a record lies outside the box, in ranges of the column in which it is furthest.
    pub(super) fn excess(&self, record: ArrayView1<f64>) -> f64 {
        let mut furthest = 0.0_f64;
        for ((&x, &least), &greatest) in record.iter().zip(&self.least).zip(&self.greatest) {
            // A training row that was rounded to `f32` lies inside.
            if least < greatest && !(least..=greatest).contains(&(x as f32)) {
                let gap = (f64::from(least) - x).max(x - f64::from(greatest));
                furthest = furthest.max(gap / f64::from(greatest - least));
            }
        }
        furthest
    }
}

/// The part that is trusted of a `change`, in deviations of the target, over an `excess`.
pub(super) fn trusted_change(change: f64, excess: f64) -> f64 {
    let trend = change / excess;
    trend
        * excess
            .min(RANGES_PER_SQUARED_TREND * trend * trend)
            .min(MOST_RANGES)
}
