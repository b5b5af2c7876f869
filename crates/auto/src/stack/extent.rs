//! How far a row lies outside the training rows.

use ndarray::{Array1, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};

/// A row is wholly outside once it is past a column's end by this share of that column's range.
const MARGIN: f64 = 0.03;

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

    /// It is 0 within the training rows' range in every column, and rises to 1 just outside it.
    pub(super) fn remoteness(&self, record: ArrayView1<f64>) -> f64 {
        let mut remoteness = 0.0_f64;
        for ((&x, &least), &greatest) in record.iter().zip(&self.least).zip(&self.greatest) {
            let x = x as f32;
            if least < greatest {
                let excess = (least - x).max(x - greatest) / (greatest - least);
                remoteness = remoteness.max(f64::from(excess) / MARGIN);
            }
        }
        remoteness.min(1.0)
    }
}
