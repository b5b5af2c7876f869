//! What a model says of some encoded rows, before it is given names.

use ndarray::Array2;

use super::predictions::Bounds;

pub(super) struct Outputs {
    /// The values of the targets, or the scores of the classes.
    pub(super) numbers: Array2<f64>,
    pub(super) band: Option<Bounds>,
    /// Whether each class is in the set of each row.
    pub(super) sets: Option<Array2<bool>>,
}

impl Outputs {
    /// Widens the band or the set of each of the `rows`, to take in the one at the same place in `others`.
    pub(super) fn cover(&mut self, rows: &[usize], others: &Self) {
        for (place, &row) in rows.iter().enumerate() {
            if let (Some(own), Some(other)) = (&mut self.band, &others.band) {
                own.lower
                    .row_mut(row)
                    .zip_mut_with(&other.lower.row(place), |end, &lower| *end = end.min(lower));
                own.upper
                    .row_mut(row)
                    .zip_mut_with(&other.upper.row(place), |end, &upper| *end = end.max(upper));
            }
            if let (Some(own), Some(other)) = (&mut self.sets, &others.sets) {
                own.row_mut(row)
                    .zip_mut_with(&other.row(place), |is_in, &is_in_other| {
                        *is_in |= is_in_other
                    });
            }
        }
    }
}
