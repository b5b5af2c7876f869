//! The training rows that a model keeps, and the search for each query's neighbourhood among them.

use std::sync::{Arc, OnceLock};

use mercer_core::CoreError;
use mercer_estimator::budget::matrix_bytes;
use mercer_estimator::{CheckedRows, EstimatorError};
use mercer_kernels::{
    Budget, Kernel, KernelError, Neighbor, Neighborhood, NeighbourIndex, Real, diagonal, points,
};
use ndarray::{Array2, ArrayView2};
use serde::{Deserialize, Serialize};

/// The most neighbours that a prediction holds at a time.
const MOST_NEIGHBORS_AT_ONCE: usize = 1 << 21;
/// Weights are `f32`, so k may exceed their total by this share.
const WEIGHT_ROUNDING: f64 = 1e-6;

/// The training rows. Their index is not saved, but built when it is first needed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Examples<F, K> {
    kernel: K,
    #[serde(
        with = "mercer_core::pool::rows",
        bound(serialize = "F: Serialize", deserialize = "F: Deserialize<'de>")
    )]
    points: Array2<F>,
    weights: Vec<f64>,
    neighbors: usize,
    #[serde(skip, default = "OnceLock::new")]
    index: OnceLock<Arc<NeighbourIndex<F, K>>>,
}

/// One example's part in the neighbourhood of one query.
pub(crate) struct Member {
    pub(crate) query: usize,
    pub(crate) example: usize,
    /// The shares of a neighbourhood add up to 1.
    pub(crate) share: f64,
}

impl<F: Real, K: Kernel<F> + Clone> Examples<F, K> {
    /// Keeps the `checked` rows of `records`. Equal records are not merged, since each has its own
    /// target and its own place in a tie.
    pub(crate) fn new(
        kernel: &K,
        neighbors: usize,
        records: ArrayView2<F>,
        checked: CheckedRows,
        budget: Budget,
    ) -> Result<Self, EstimatorError> {
        if kernel.is_psd() == Some(false) {
            return Err(KernelError::NotPsd.into());
        }
        let total_weight: f64 = checked.weights.iter().sum();
        CoreError::require(
            neighbors as f64 <= total_weight * (1.0 + WEIGHT_ROUNDING),
            "the number of neighbours",
            neighbors as f64,
            "from 1 to the number of rows, or their total weight",
        )?;

        // The index holds the rows again in `f64`, and at most as much for a tree or a screen.
        let count = checked.rows.len();
        let in_model = matrix_bytes::<F>(count, records.ncols());
        budget.allow(in_model + matrix_bytes::<f64>(count, 2 * records.ncols()))?;
        let points = points::select(records, &checked.rows);
        check_norms(kernel, points.view()).map_err(|error| error.map_row(|i| checked.rows[i]))?;
        Ok(Self {
            kernel: kernel.clone(),
            points,
            weights: checked.weights,
            neighbors,
            index: OnceLock::new(),
        })
    }

    /// Refuses loaded examples that are not one for each of so many `targets`, in constant time.
    pub(crate) fn check(&self, targets: usize) -> Result<(), CoreError> {
        if targets == 0 || self.points.nrows() != targets || self.weights.len() != targets {
            return Err(CoreError::Damaged("its rows do not match its targets"));
        }
        if self.neighbors == 0 {
            return Err(CoreError::Damaged("it asks for no neighbours"));
        }
        Ok(())
    }

    /// Refuses loaded examples with any value that a fit cannot have left.
    pub(crate) fn validate(&self, targets: usize) -> Result<(), CoreError> {
        self.check(targets)?;
        if points::check_for(&self.kernel, self.points.view(), None).is_err() {
            return Err(CoreError::Damaged("its rows do not suit its kernel"));
        }
        self.weights
            .iter()
            .try_for_each(|&weight| check_weight(weight))
    }

    /// Calls `visit` for each member of each query's neighbourhood, from the nearest outwards. The
    /// examples must have passed [`check`](Self::check).
    pub(crate) fn visit_neighborhoods(
        &self,
        queries: ArrayView2<F>,
        mut visit: impl FnMut(Member) -> Result<(), CoreError>,
    ) -> Result<(), EstimatorError> {
        points::check_for(&self.kernel, queries, Some(self.points.ncols()))?;
        let index = NeighbourIndex::cached(&self.index, || {
            NeighbourIndex::new(self.kernel.clone(), self.points.view())
        })?;

        let examples = self.points.nrows();
        let mut count = self.neighbors.min(examples);
        let mut waiting: Vec<_> = (0..queries.nrows()).collect();
        // Light rows may not fill a neighbourhood, and then the search widens.
        while !waiting.is_empty() {
            let mut unfilled = Vec::new();
            for batch in waiting.chunks((MOST_NEIGHBORS_AT_ONCE / count).max(1)) {
                let found = index
                    .search(
                        points::select(queries, batch).view(),
                        Neighborhood::Nearest(count),
                    )
                    .map_err(|error| error.map_row(|row| batch[row]))?;
                for (&query, nearest) in batch.iter().zip(found) {
                    let weight = self.total_weight(&nearest)?;
                    if weight < self.neighbors as f64 && count < examples {
                        unfilled.push(query);
                    } else {
                        self.visit_members(query, &nearest, weight, &mut visit)?;
                    }
                }
            }
            waiting = unfilled;
            count = examples.min(2 * count);
        }
        Ok(())
    }

    fn total_weight(&self, nearest: &[Neighbor]) -> Result<f64, CoreError> {
        let mut total = 0.0;
        for neighbor in nearest {
            check_weight(self.weights[neighbor.index])?;
            total += self.weights[neighbor.index];
        }
        Ok(total)
    }

    /// Takes weight from the `nearest` rows, which have that `weight` in all, until there is k of it.
    fn visit_members(
        &self,
        query: usize,
        nearest: &[Neighbor],
        weight: f64,
        visit: &mut impl FnMut(Member) -> Result<(), CoreError>,
    ) -> Result<(), CoreError> {
        // Only distances that are not finite leave a query with no neighbours.
        if nearest.is_empty() {
            return Err(CoreError::Overflow { row: query });
        }
        let mut wanted = self.neighbors as f64;
        let total = weight.min(wanted);
        for neighbor in nearest {
            let taken = self.weights[neighbor.index].min(wanted);
            wanted -= taken;
            visit(Member {
                query,
                example: neighbor.index,
                share: taken / total,
            })?;
        }
        Ok(())
    }
}

/// Refuses a loaded weight, of a row or of a class, that is not positive and finite.
pub(crate) fn check_weight(weight: f64) -> Result<(), CoreError> {
    if !(weight > 0.0 && weight.is_finite()) {
        return Err(CoreError::Damaged("a weight is not positive and finite"));
    }
    Ok(())
}

/// Refuses a point whose k(x, x) overflows, if distances are to be computed from the kernel.
fn check_norms<F: Real, K: Kernel<F>>(kernel: &K, points: ArrayView2<F>) -> Result<(), CoreError> {
    if kernel.metric().is_some() {
        return Ok(());
    }
    let centred = kernel.centred_on(points);
    let norms = diagonal(centred.as_ref().unwrap_or(kernel), points);
    match norms.iter().position(|norm| !norm.is_finite()) {
        Some(row) => Err(CoreError::Overflow { row }),
        None => Ok(()),
    }
}
