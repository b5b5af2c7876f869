//! Where the training rows lie, and how much may change away from them.
//!
//! Held-out rows lie among the others, so they say nothing of a row that is beyond the range of a column,
//! or in a gap in it. The target is taken to change over that distance as much as it does over the same
//! distance among the training rows. That is its variogram: Cressie (1993), "Statistics for Spatial
//! Data", section 2.4.

use mercer_core::CoreError;
use mercer_core::dataset::{check_finite, check_length, check_records, take};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::error::{check_level, require_sound};
use crate::noise::Sides;
use crate::rows::Predicted;

/// The range of a column is cut into at most so many bins, of at least so many rows on average.
const MOST_BINS: usize = 32;
const ROWS_PER_BIN: usize = 4;
/// Fewer empty bins in a row than this are chance, and no gap.
const BINS_OF_A_GAP: usize = 4;
/// The change stops growing at this many times the range of a column.
const MOST_RANGES: f64 = 10.0;
/// A row is no longer taken for one like the training rows at this share of a column's range from them.
const CLEARLY_AWAY: f64 = 0.05;

/// The two ends of an interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ends {
    /// The lower end.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
}

/// What the training rows say of the places where none of them lie, and of the values that the target
/// can take. The default says nothing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Support {
    reaches: Vec<Reach>,
    is_never_negative: bool,
}

/// What one column says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Reach {
    column: usize,
    /// The least and the greatest value of each stretch that has rows, in rising order.
    stretches: Vec<[f64; 2]>,
    /// How much the target changes over 1, 2, 3.. bins, up to half the range. It never falls.
    changes: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Bin {
    rows: f64,
    sum: f64,
    least: f64,
    greatest: f64,
}

impl Support {
    /// That of a regression's training rows.
    pub fn new(records: ArrayView2<f64>, targets: ArrayView1<f64>) -> Result<Self, CoreError> {
        check_records(records, None)?;
        check_length(records.nrows(), "targets", targets.len())?;
        check_finite("targets", targets.insert_axis(Axis(1)))?;
        let first = *targets.first().ok_or(CoreError::NoRows)?;
        // In units of the greatest change, so that no square overflows.
        let unit = targets.fold(f64::MIN_POSITIVE, |unit, target| {
            unit.max((target - first).abs())
        });
        let scaled = targets.mapv(|target| (target - first) / unit);
        let reach_of =
            |column: usize| Reach::new(column, records.column(column), scaled.view(), unit);
        Ok(Self {
            reaches: (0..records.ncols())
                .into_par_iter()
                .filter_map(reach_of)
                .collect(),
            is_never_negative: targets.iter().all(|&target| target >= 0.0),
        })
    }

    /// The same limits on the target, with no widening. It is for a model whose own deviations grow away
    /// from the rows, as a Gaussian process's do.
    pub fn without_widening(mut self) -> Self {
        for reach in &mut self.reaches {
            reach.changes = vec![0.0];
        }
        self
    }

    /// How far a record is from the training values in its farthest column, as a share of that one's range.
    fn distance(&self, record: ArrayView1<f64>) -> f64 {
        let distances = self
            .reaches
            .iter()
            .map(|reach| reach.distance(record[reach.column]));
        distances.fold(0.0, f64::max)
    }

    /// What a model predicts at the nearest place to each of the `rows` where there are training rows.
    /// `predict` is called once, on those places, unless every row is at one already.
    pub fn anchors<E: From<CoreError>>(
        &self,
        rows: Predicted,
        predict: impl FnOnce(Array2<f64>) -> Result<Array1<f64>, E>,
    ) -> Result<Array1<f64>, E> {
        self.check_rows(&rows)?;
        let widens = self
            .reaches
            .iter()
            .any(|reach| reach.changes.last() > Some(&0.0));
        let is_away = |&row: &usize| widens && self.distance(rows.records.row(row)) > 0.0;
        let away: Vec<_> = (0..rows.len()).filter(is_away).collect();
        let mut anchors = rows.values.to_owned();
        if away.is_empty() {
            return Ok(anchors);
        }
        let mut places = take(rows.records, &away);
        for reach in &self.reaches {
            places
                .column_mut(reach.column)
                .mapv_inplace(|value| reach.nearest(value));
        }
        for (row, prediction) in away.into_iter().zip(predict(places)?) {
            anchors[row] = prediction;
        }
        Ok(anchors)
    }

    /// The intervals that reach so far to the `sides` of some predictions, once they have been widened
    /// for their distance from the training rows and kept to the values that the target can take.
    pub fn intervals(
        &self,
        rows: Predicted,
        sides: &[Sides],
        level: f64,
    ) -> Result<Vec<Ends>, CoreError> {
        check_level(level)?;
        self.check_rows(&rows)?;
        check_length(rows.len(), "sides", sides.len())?;

        let multiple = -Normal::standard().inverse_cdf((1.0 - level) / 2.0);

        let mut intervals = Vec::with_capacity(rows.len());
        for (row, sides) in sides.iter().enumerate() {
            let changes = self
                .reaches
                .iter()
                .map(|reach| reach.change_at(rows.records[[row, reach.column]]));
            let widening = multiple * changes.fold(0.0, f64::max);
            // A side is negative where the interval lies wholly on the other.
            let widened = |side: f64| {
                if side > 0.0 {
                    side.hypot(widening)
                } else {
                    side + widening
                }
            };
            let value = rows.values[row];
            let anchor = rows.anchors.map_or(value, |anchors| anchors[row]);
            // A trend that clearly passes 0 beyond the rows may belong to a target that can be negative.
            let passes_zero =
                value + sides.above < 0.0 && self.distance(rows.records.row(row)) > CLEARLY_AWAY;
            let floor = if self.is_never_negative && !passes_zero {
                0.0
            } else {
                f64::NEG_INFINITY
            };
            let ends = Ends {
                lower: (value.min(anchor) - widened(sides.below)).max(floor),
                upper: (value.max(anchor).max(floor) + widened(sides.above)).max(floor),
            };
            if !(ends.lower.is_finite() && ends.upper.is_finite()) {
                return Err(CoreError::Overflow { row });
            }
            intervals.push(ends);
        }
        Ok(intervals)
    }

    fn check_rows(&self, rows: &Predicted) -> Result<(), CoreError> {
        rows.check(None)?;
        self.validate()?;
        require_sound(
            self.reaches
                .iter()
                .all(|reach| reach.column < rows.records.ncols()),
        )
    }

    /// Refuses a loaded value that no rows could have given.
    pub fn validate(&self) -> Result<(), CoreError> {
        let is_sound = |reach: &Reach| {
            let edges = reach.stretches.as_flattened();
            edges.is_sorted()
                && edges.first() < edges.last()
                && !reach.changes.is_empty()
                && edges
                    .iter()
                    .chain(&reach.changes)
                    .all(|number| number.is_finite())
        };
        require_sound(self.reaches.iter().all(is_sound))
    }
}

impl Reach {
    /// The `targets` are in this `unit`. It is `None` if the column does not vary.
    fn new(
        column: usize,
        values: ArrayView1<f64>,
        targets: ArrayView1<f64>,
        unit: f64,
    ) -> Option<Self> {
        let least = values.fold(f64::INFINITY, |least, &value| least.min(value));
        let range = values.fold(0.0_f64, |range, value| range.max(value - least));
        if !range.is_normal() {
            return None;
        }
        let half_count = (values.len() / ROWS_PER_BIN).clamp(2, MOST_BINS) / 2;
        let mut bins = vec![
            Bin {
                rows: 0.0,
                sum: 0.0,
                least: f64::INFINITY,
                greatest: f64::NEG_INFINITY
            };
            2 * half_count
        ];
        for (&value, target) in values.iter().zip(targets) {
            let number = ((value - least) / range * bins.len() as f64) as usize;
            let bin = &mut bins[number.min(2 * half_count - 1)];
            bin.rows += 1.0;
            bin.sum += target;
            bin.least = bin.least.min(value);
            bin.greatest = bin.greatest.max(value);
        }

        let filled = || bins.iter().filter(|bin| bin.rows > 0.0);
        let between_bins: f64 = filled().map(|bin| bin.sum * bin.sum / bin.rows).sum();
        let freedom = (values.len() - filled().count()).max(1);
        let noise = (targets.dot(&targets) - between_bins).max(0.0) / freedom as f64;

        // A column may matter only together with others, so a whole range changes the target by at
        // least its deviation.
        let least_per_bin = targets.std(0.0) / bins.len() as f64;
        let mut changes = Vec::new();
        let mut change = 0.0_f64;
        for lag in 1..=half_count {
            change = change
                .max(mean_square_change(&bins, lag, noise).sqrt())
                .max(least_per_bin * lag as f64);
            changes.push(unit * change);
        }
        Some(Self {
            column,
            stretches: stretches_of(&bins),
            changes,
        })
    }

    /// The nearest value to this one that lies within a stretch.
    fn nearest(&self, value: f64) -> f64 {
        let candidates = self
            .stretches
            .iter()
            .map(|&[least, greatest]| value.clamp(least, greatest));
        candidates
            .reduce(|best, other| {
                if value >= best.midpoint(other) {
                    other
                } else {
                    best
                }
            })
            .unwrap_or(value)
    }

    /// How far a value is from the nearest training value, as a share of their range.
    fn distance(&self, value: f64) -> f64 {
        let range = self.stretches[self.stretches.len() - 1][1] - self.stretches[0][0];
        (value - self.nearest(value)).abs() / range
    }

    /// How much the target may have changed between the nearest training value and this one.
    fn change_at(&self, value: f64) -> f64 {
        let lags = self.changes.len();
        let bins = self.distance(value).min(MOST_RANGES) * (2 * lags) as f64;
        let whole = bins as usize;
        if whole >= lags {
            return self.changes[lags - 1] * bins / lags as f64;
        }
        match whole.checked_sub(1) {
            Some(lag) => {
                self.changes[lag] + bins.fract() * (self.changes[whole] - self.changes[lag])
            }
            // The bins cannot show how rough the target is within one, so it is taken for a random walk.
            None => self.changes[0] * bins.sqrt(),
        }
    }
}

/// The least and the greatest value of each run of bins between two gaps.
fn stretches_of(bins: &[Bin]) -> Vec<[f64; 2]> {
    let mut stretches: Vec<[f64; 2]> = Vec::new();
    let mut last_filled = 0;
    for (number, bin) in bins.iter().enumerate().filter(|(_, bin)| bin.rows > 0.0) {
        match stretches.last_mut() {
            Some([_, greatest]) if number - last_filled <= BINS_OF_A_GAP => {
                *greatest = bin.greatest
            }
            _ => stretches.push([bin.least, bin.greatest]),
        }
        last_filled = number;
    }
    stretches
}

/// The mean squared difference between the means of bins that lie `lag` apart, less what the variance of
/// the `noise` explains.
fn mean_square_change(bins: &[Bin], lag: usize, noise: f64) -> f64 {
    let mut squares = 0.0;
    let mut total_weight = f64::MIN_POSITIVE;
    for (first, second) in bins.iter().zip(&bins[lag..]) {
        if first.rows > 0.0 && second.rows > 0.0 {
            let weight = (first.rows.recip() + second.rows.recip()).recip();
            squares += weight * (first.sum / first.rows - second.sum / second.rows).powi(2) - noise;
            total_weight += weight;
        }
    }
    squares.max(0.0) / total_weight
}
