//! The weighted mean and scatter of features and targets, summed in one pass over the rows.
//!
//! Sums are merged as in Chan, Golub and LeVeque (1979), "Updating formulae and a pairwise algorithm
//! for computing sample variances".

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use mercer_core::CoreError;
use mercer_estimator::EstimatorError;
use mercer_kernels::{Budget, Features, Real};
use mercer_linalg::add_upper_square_roughly;
use mercer_linalg::{Aligned, add_upper_square, first_non_finite, simd};
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::triangle::Triangle;
use crate::settings::Settings;
use crate::system::System;

/// The rows whose features are held at a time: enough for a product to run at full speed.
const CHUNK_ROWS: usize = 383;
/// The rows that one task fills.
const STRIP_ROWS: usize = 192;
/// The columns that one task centres.
const PANEL_COLUMNS: usize = 192;
/// The fewest rows in a group that is summed apart from the others.
const MIN_GROUP_ROWS: usize = 4 * CHUNK_ROWS;
const MAX_GROUPS: usize = 32;
/// The most memory that the sums of all the groups take together.
const MAX_BYTES_OF_GROUPS: u64 = 100 << 20;
/// Below this condition number, whitening the sums at the end loses no digit that matters, and
/// saves whitening every row.
const MILD_CONDITION: f64 = 1e7;
/// The square of a larger feature overflows.
const MAX_SQUARABLE: f64 = 1.3e154;

/// The weighted mean and scatter of rows [features, targets], which is all that ridge needs of them.
///
/// Each chunk is centred on its own mean before it is squared, so large means cancel nothing, and
/// two sets of moments merge exactly.
#[derive(Debug, Clone)]
pub(crate) struct Moments<G = f64> {
    pub(crate) weight: f64,
    pub(crate) mean: Array1<f64>,
    /// Σ w (row - mean)(row - mean)ᵀ, in the upper triangle.
    pub(crate) scatter: Array2<G>,
    /// False if these are the moments of the basis functions, which are still to be whitened.
    pub(crate) is_whitened: bool,
}

/// A float type in which squares are summed.
pub(crate) trait Precision: Real {
    fn add_square(out: ArrayViewMut2<Self>, panels: &[ArrayView2<Self>]);
}

impl Precision for f64 {
    fn add_square(out: ArrayViewMut2<f64>, panels: &[ArrayView2<f64>]) {
        add_upper_square(out, panels);
    }
}

/// These sums are only for a preconditioner.
impl Precision for f32 {
    fn add_square(out: ArrayViewMut2<f32>, panels: &[ArrayView2<f32>]) {
        add_upper_square_roughly(out, panels);
    }
}

/// The form in which [`Moments`] are saved.
#[derive(Serialize, Deserialize)]
#[serde(rename = "Moments")]
struct SavedMoments {
    weight: f64,
    mean: Array1<f64>,
    scatter: Triangle,
    is_whitened: bool,
}

impl Serialize for Moments {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let saved = SavedMoments {
            weight: self.weight,
            mean: self.mean.clone(),
            scatter: Triangle::of(&self.scatter),
            is_whitened: self.is_whitened,
        };
        saved.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Moments {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = SavedMoments::deserialize(deserializer)?;
        let scatter = saved
            .scatter
            .into_matrix(saved.mean.len())
            .map_err(D::Error::custom)?;
        Ok(Self {
            weight: saved.weight,
            mean: saved.mean,
            scatter,
            is_whitened: saved.is_whitened,
        })
    }
}

/// When the values of the basis functions are whitened into features.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Whitening {
    /// Each row is whitened before it is summed, which is the more accurate.
    EachRow,
    /// The sums are whitened once at the end, which is the faster.
    Deferred,
}

impl Whitening {
    pub(crate) fn for_features<F: Real>(features: &Features<F>) -> Self {
        if features.condition() > MILD_CONDITION {
            Self::EachRow
        } else {
            Self::Deferred
        }
    }
}

/// The rows [features, targets] of a system, which are computed a chunk at a time.
#[derive(Clone, Copy)]
pub(crate) struct DesignRows<'a, F: Real> {
    pub(crate) system: &'a System<'a, F>,
    pub(crate) features: Features<'a, F>,
    /// A row for each equation of the system.
    pub(crate) targets: ArrayView2<'a, f64>,
    pub(crate) whitening: Whitening,
}

impl<'a, F: Real> DesignRows<'a, F> {
    /// The rows with the system's own targets.
    pub(crate) fn new(
        system: &'a System<F>,
        features: &Features<'a, F>,
        whitening: Whitening,
    ) -> Self {
        Self {
            system,
            features: *features,
            targets: system.targets.view(),
            whitening,
        }
    }

    /// The number of features and targets together.
    pub(crate) fn width(&self) -> usize {
        self.features.size() + self.targets.ncols()
    }

    /// Overwrites `out` with the features and the targets of these equations.
    pub(crate) fn fill(
        &self,
        equations: Range<usize>,
        out: ArrayViewMut2<f64>,
    ) -> Result<(), EstimatorError> {
        let (features, mut targets) = out.split_at(Axis(1), self.features.size());
        self.fill_features(equations.start, features)?;
        targets.assign(&self.targets.slice(s![equations, ..]));
        Ok(())
    }

    /// Overwrites `out` with the features of the equations from `start` on.
    pub(crate) fn fill_features(
        &self,
        start: usize,
        mut out: ArrayViewMut2<f64>,
    ) -> Result<(), EstimatorError> {
        let functions = self.features.functions(self.system.points.view());
        let strips = out
            .axis_chunks_iter_mut(Axis(0), STRIP_ROWS)
            .into_par_iter();
        strips.enumerate().try_for_each(|(strip, mut out)| {
            let first = start + strip * STRIP_ROWS;
            functions.fill_rows(first, out.view_mut());
            if let Some(row) = out.outer_iter().position(|row| !is_squarable(row)) {
                return Err(self.system.blame(CoreError::Overflow { row: first + row }));
            }
            if self.whitening == Whitening::EachRow {
                self.features.whiten(out);
            }
            Ok(())
        })
    }
}

fn is_squarable(row: ArrayView1<f64>) -> bool {
    // A fold with no early exit vectorises.
    let values = row.to_slice().expect("a row of features is contiguous");
    simd::widest(
        #[inline(always)]
        || {
            values
                .iter()
                .fold(true, |fits, value| fits & (value.abs() < MAX_SQUARABLE))
        },
    )
}

impl Moments {
    /// The memory that summing rows of this width takes, through to the solution.
    pub(crate) fn bytes(width: usize) -> u64 {
        // A row of the scatter and of its factor, and a column of two chunks.
        let width = width as u64;
        let per_column = width
            .saturating_mul(13)
            .saturating_add(16 * CHUNK_ROWS as u64);
        width.saturating_mul(per_column)
    }

    /// The memory with which so many rows are summed at full speed.
    pub(crate) fn ample_bytes(order: usize, width: usize) -> u64 {
        Self::bytes(width).saturating_mul(Groups::ideal_count(order, width) as u64)
    }

    /// The moments of `rows`, whose squares are summed in `G`. In `f32` that takes half the time or less,
    /// and is accurate enough for a preconditioner.
    pub(crate) fn sum<F: Real, G: Precision>(
        rows: DesignRows<F>,
        settings: &Settings,
    ) -> Result<Self, EstimatorError> {
        let order = rows.system.order();
        let groups = Groups::new(order, rows.width(), settings.budget());
        let done = AtomicUsize::new(0);
        let sum_group = |group: usize| {
            let equations = group * order / groups.count..(group + 1) * order / groups.count;
            Moments::<G>::sum_group(rows, equations, &done, settings)
        };

        // The groups are merged in order, so the number that are summed at once changes no bit.
        let mut total: Option<Self> = None;
        for start in (0..groups.count).step_by(groups.at_once) {
            let end = groups.count.min(start + groups.at_once);
            let parts: Vec<_> = (start..end)
                .into_par_iter()
                .with_max_len(1)
                .map(sum_group)
                .collect();
            for part in parts {
                match &mut total {
                    Some(total) => total.merge(&part?),
                    None => total = Some(part?),
                }
            }
        }
        Ok(total.expect("there is at least one group"))
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        if other.weight > 0.0 {
            let between = self.move_mean(&other.mean, other.weight);
            self.scatter += &other.scatter;
            add_upper_square(
                self.scatter.view_mut(),
                &[between.view().insert_axis(Axis(0))],
            );
        }
    }

    /// Whether any rows could have these moments, as they may not after loading.
    pub(crate) fn is_valid(&self) -> bool {
        self.weight.is_finite()
            && self.weight >= 0.0
            && self.mean.iter().all(|mean| mean.is_finite())
            && self.scatter.diag().iter().all(|&square| square >= 0.0)
            && first_non_finite(self.scatter.view()).is_none()
    }

    pub(crate) fn whitening(&self) -> Whitening {
        if self.is_whitened {
            Whitening::EachRow
        } else {
            Whitening::Deferred
        }
    }
}

/// How the rows are split to be summed. A small scatter has too few tiles to share among threads.
struct Groups {
    count: usize,
    /// The number of groups whose sums are held at once, beside the total.
    at_once: usize,
}

impl Groups {
    /// The count depends on the sizes alone, unless the budget has room for only one set of sums.
    fn new(order: usize, width: usize, budget: Budget) -> Self {
        let bytes = Moments::bytes(width);
        let count = Self::ideal_count(order, width);
        if budget.allow(count as u64 * bytes).is_ok() {
            return Self {
                count,
                at_once: count,
            };
        }
        match budget.limit() / bytes {
            0 | 1 => Self {
                count: 1,
                at_once: 1,
            },
            affordable => Self {
                count,
                at_once: affordable as usize - 1,
            },
        }
    }

    fn ideal_count(order: usize, width: usize) -> usize {
        let by_memory = (MAX_BYTES_OF_GROUPS / Moments::bytes(width)) as usize;
        by_memory.min(order / MIN_GROUP_ROWS).clamp(1, MAX_GROUPS)
    }
}

impl<G: Precision> Moments<G> {
    /// The moments of no rows.
    pub(crate) fn empty(
        width: usize,
        whitening: Whitening,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        budget.allow(Moments::bytes(width))?;
        Ok(Self {
            weight: 0.0,
            mean: Array1::zeros(width),
            scatter: budget.zeros(width, width)?,
            is_whitened: whitening == Whitening::EachRow,
        })
    }

    /// Sums some equations, a chunk at a time. `done` counts the equations of all the groups.
    fn sum_group<F: Real>(
        rows: DesignRows<F>,
        equations: Range<usize>,
        done: &AtomicUsize,
        settings: &Settings,
    ) -> Result<Moments, EstimatorError> {
        let width = rows.width();
        let mut moments = Self::empty(width, rows.whitening, settings.budget())?;
        // Rows start on a cache line, and never a power of two apart.
        let stride = width.next_multiple_of(32) + 16;
        let capacity = (CHUNK_ROWS.min(equations.len()) + 1) * stride;
        let mut chunk_space = Aligned::new(capacity);
        let mut centred_space = Aligned::new(capacity);

        for start in equations.clone().step_by(CHUNK_ROWS) {
            let end = equations.end.min(start + CHUNK_ROWS);
            let count = end - start;
            let mut chunk = chunk_space
                .matrix(count, stride)
                .slice_move(s![.., ..width]);
            rows.fill(start..end, chunk.view_mut())?;

            let weights = rows.system.weights.slice(s![start..end]);
            let weights = weights.as_slice().expect("the weights are contiguous");
            moments.absorb(chunk.view(), weights, &mut centred_space);

            let done_before = done.fetch_add(count, Ordering::Relaxed);
            settings.report(done_before + count, rows.system.order())?;
        }
        Ok(moments.into_f64())
    }

    /// Adds `rows`. `space` holds them centred, with one more row for the shift in the mean.
    fn absorb(&mut self, rows: ArrayView2<f64>, weights: &[f64], space: &mut Aligned<G>) {
        let last_row = rows.nrows();
        let mut panels = contiguous_panels(space, last_row + 1, rows.ncols());
        let mut mean = vec![0.0; rows.ncols()];
        panels
            .par_iter_mut()
            .zip(mean.par_chunks_mut(PANEL_COLUMNS))
            .zip(rows.axis_chunks_iter(Axis(1), PANEL_COLUMNS))
            .for_each(|((panel, mean), rows)| simd::centre(rows, weights, mean, panel.view_mut()));

        let between = self
            .move_mean(&mean.into(), weights.iter().sum())
            .mapv(G::cast);
        for (panel, between) in panels
            .iter_mut()
            .zip(between.axis_chunks_iter(Axis(0), PANEL_COLUMNS))
        {
            panel.row_mut(last_row).assign(&between);
        }

        let panels: Vec<_> = panels.iter().map(|panel| panel.view()).collect();
        G::add_square(self.scatter.view_mut(), &panels);
    }

    /// Takes in a weight at `mean`, and returns the row whose square is the scatter between the old
    /// mean and that one.
    fn move_mean(&mut self, mean: &Array1<f64>, weight: f64) -> Array1<f64> {
        let gap = mean - &self.mean;
        let share = weight / (self.weight + weight);
        self.mean.scaled_add(share, &gap);
        let between = gap * (self.weight * share).sqrt();
        self.weight += weight;
        between
    }

    fn into_f64(self) -> Moments {
        Moments {
            weight: self.weight,
            mean: self.mean,
            scatter: self.scatter.mapv_into_any(G::widen),
            is_whitened: self.is_whitened,
        }
    }
}

/// Lays out a matrix in `space` as panels of columns, each of which is contiguous.
fn contiguous_panels<G: Real>(
    space: &mut Aligned<G>,
    rows: usize,
    columns: usize,
) -> Vec<ArrayViewMut2<'_, G>> {
    let entries = space
        .matrix(rows, columns)
        .into_slice()
        .expect("it is in standard layout");
    entries
        .chunks_mut(rows * PANEL_COLUMNS)
        .map(|panel| {
            let shape = (rows, panel.len() / rows);
            ArrayViewMut2::from_shape(shape, panel).expect("a panel has whole columns")
        })
        .collect()
}
