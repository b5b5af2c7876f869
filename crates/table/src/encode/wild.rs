//! Finds the few cells of a column that lie so far out that standardising would erase the others.
//!
//! A long tail is not wild, because it thins out gradually. So the test is for an empty gap, many
//! times as wide as all the values before it.

use super::range::Range;
use super::spread::{Histogram, Spread};
use super::survey::SAMPLE_ROWS;

/// The gap before a wild cell is at least this many times the span of the bulk.
const LEAST_GAP: f64 = 10.0;

/// A few cells say little of their tail, so the gap is also at least this many spans over their number.
const GAP_TIMES_CELLS: f64 = 300.0;

/// A bulk needs this many cells apart from its commonest value. Otherwise the column is a rare flag
/// or a rare amount, whose few cells are all that it has to say.
const FEWEST_VARIED_CELLS: f64 = 7.5;

/// Besides the first, there is at most one wild cell for so many varied cells of the bulk.
const VARIED_CELLS_PER_WILD: f64 = 20.0;

/// Cells are wild only if they multiply the column's deviation by more than this.
const LEAST_INFLATION: f64 = 3.0;

/// The cells of a column that are not wild.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bulk {
    pub(crate) spread: Spread,
    pub(crate) range: Range,
    /// A cell outside this range is wild.
    pub(crate) fence: Range,
}

/// The values that lie as far from all the others as a wild cell does.
#[doc(hidden)]
pub fn wild_values(values: &[f64]) -> Vec<f64> {
    let sample = values
        .iter()
        .step_by(values.len().div_ceil(SAMPLE_ROWS).max(1));
    let axis = Axis {
        cells: sample.len(),
        spread: Spread::of(values),
        range: Range::of(values),
        sampled: &Histogram::new(sample.map(|&value| (value, 1.0)).collect()),
    };
    let Some(Bulk { fence, .. }) = axis.bulk() else {
        return Vec::new();
    };
    values
        .iter()
        .copied()
        .filter(|value| !(fence.least..=fence.greatest).contains(value))
        .collect()
}

/// What is known of a column's numbers or times.
#[derive(Clone, Copy)]
pub(crate) struct Axis<'a> {
    /// The number of cells that have a value.
    pub(crate) cells: usize,
    pub(crate) spread: Spread,
    pub(crate) range: Range,
    pub(crate) sampled: &'a Histogram,
}

impl Axis<'_> {
    /// The bulk of the column, if it has wild cells.
    ///
    /// The bulk grows from the median, across the narrower gap each time, until it meets a wild one.
    pub(crate) fn bulk(&self) -> Option<Bulk> {
        let (values, weights) = self.values_and_weights();
        let total_weight: f64 = weights.iter().sum();
        let cell_weight = total_weight / self.cells.min(SAMPLE_ROWS) as f64;
        let median = self.sampled.median()?;

        let mut first = values.iter().position(|&value| value >= median)?;
        let mut last = first;
        let mut bulk_weight = weights[first];
        let mut commonest_weight = weights[first];
        while first > 0 || last + 1 < values.len() {
            let gap_below = first
                .checked_sub(1)
                .map(|next| values[first] - values[next]);
            let gap_above = values.get(last + 1).map(|next| next - values[last]);
            let gap = gap_below.into_iter().chain(gap_above).reduce(f64::min)?;

            let varied_cells = (bulk_weight - commonest_weight) / cell_weight;
            let outer_cells = (total_weight - bulk_weight) / cell_weight;
            let are_few_outside = outer_cells.round() <= 1.0 + varied_cells / VARIED_CELLS_PER_WILD;
            if varied_cells >= FEWEST_VARIED_CELLS && are_few_outside {
                let inner = &values[first..=last];
                let spans = spans_to_fence(inner, varied_cells);
                if gap > spans * (values[last] - values[first]) {
                    return self.bulk_if_erased(inner, &weights[first..=last], spans);
                }
            }

            let added = if gap_below == Some(gap) {
                first -= 1;
                first
            } else {
                last += 1;
                last
            };
            bulk_weight += weights[added];
            commonest_weight = commonest_weight.max(weights[added]);
        }
        None
    }

    /// The distinct sampled values, rising. The column's ends are among them, with no weight if the
    /// sample missed them.
    fn values_and_weights(&self) -> (Vec<f64>, Vec<f64>) {
        let mut histogram = self.sampled.clone();
        let ends = vec![(self.range.least, 0.0), (self.range.greatest, 0.0)];
        histogram.merge(Histogram::new(ends));
        histogram.into_values_and_weights()
    }

    /// These values as the bulk, unless the cells outside them do little harm to the scaling.
    fn bulk_if_erased(&self, values: &[f64], weights: &[f64], spans: f64) -> Option<Bulk> {
        let spread = Spread {
            weight: self.spread.weight,
            ..Spread::weighted(values, weights)
        };
        if self.spread.deviation <= LEAST_INFLATION * spread.deviation {
            return None;
        }
        let range = Range::of(values);
        Some(Bulk {
            spread,
            range,
            fence: range.widened(spans),
        })
    }
}

/// How far out a cell is wild, in spans of a bulk with these distinct, rising values. The longer the
/// bulk's own tail is beside its middle half, the wider are the gaps that are natural to it.
fn spans_to_fence(values: &[f64], varied_cells: f64) -> f64 {
    let last = values.len() - 1;
    let quarter = values.len() / 4;
    let tail_length = (values[last] - values[0]) / (values[last - quarter] - values[quarter]);
    LEAST_GAP
        .max(tail_length)
        .max(GAP_TIMES_CELLS / varied_cells)
}
