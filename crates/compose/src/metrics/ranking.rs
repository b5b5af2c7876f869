//! Rows sorted once by their score, so that a ranking metric under any weights takes one pass.

use ndarray::ArrayView1;
use rayon::slice::ParallelSliceMut;

/// The rows from the highest score of one class down.
#[derive(Clone)]
pub(crate) struct Ranking {
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Entry {
    row: usize,
    /// It is 1 for a row of the class and 0 for any other, so that sums take no branch.
    membership: f32,
    /// Whether the next row has a lower score.
    ends_tie: bool,
}

/// The weight of the rows of the class, and of the others, down to some score.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) positives: f64,
    pub(super) negatives: f64,
}

impl Ranking {
    pub(super) fn new(scores: ArrayView1<f64>, observed: &[usize], class: usize) -> Self {
        // Adding 0 turns -0 into 0, which it ties with.
        let mut sorted: Vec<_> = scores
            .iter()
            .map(|score| score + 0.0)
            .zip(0_usize..)
            .collect();
        sorted.par_sort_unstable_by(|(a, row_a), (b, row_b)| b.total_cmp(a).then(row_a.cmp(row_b)));
        let entry = |(place, &(score, row)): (usize, &(f64, usize))| Entry {
            row,
            membership: f32::from(observed[row] == class),
            ends_tie: sorted.get(place + 1).is_none_or(|&(next, _)| next < score),
        };
        Self {
            entries: sorted.iter().enumerate().map(entry).collect(),
        }
    }

    /// For each distinct score, calls `visit` with a row that has it, and with the tallies just above it and
    /// down to it. Returns the tally of all the rows, unless either side has no weight.
    #[inline]
    pub(super) fn walk(
        &self,
        weights: &[f64],
        mut visit: impl FnMut(usize, Tally, Tally),
    ) -> Option<Tally> {
        let mut above = Tally::default();
        let mut tally = Tally::default();
        for entry in &self.entries {
            let weight = weights[entry.row];
            let positive = weight * f64::from(entry.membership);
            tally.positives += positive;
            tally.negatives += weight - positive;
            if entry.ends_tie {
                visit(entry.row, above, tally);
                above = tally;
            }
        }
        (tally.positives > 0.0 && tally.negatives > 0.0).then_some(tally)
    }

    /// The area under the ROC curve, by trapezoids.
    ///
    /// Source: Fawcett (2006), "An introduction to ROC analysis".
    pub(super) fn auc(&self, weights: &[f64]) -> Option<f64> {
        let mut twice_area = 0.0;
        let total = self.walk(weights, |_, above, tally| {
            twice_area += (tally.negatives - above.negatives) * (tally.positives + above.positives);
        })?;
        Some((twice_area / (2.0 * total.positives * total.negatives)).min(1.0))
    }

    pub(super) fn average_precision(&self, weights: &[f64]) -> Option<f64> {
        let mut sum = 0.0;
        let total = self.walk(weights, |_, above, tally| {
            let precision =
                tally.positives / (tally.positives + tally.negatives).max(f64::MIN_POSITIVE);
            sum += (tally.positives - above.positives) * precision;
        })?;
        Some((sum / total.positives).min(1.0))
    }
}
