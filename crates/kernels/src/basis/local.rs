//! Fitted bases in which each row meets only its neighbours.
//!
//! They are positive semidefinite by construction. A new row is treated exactly as a training row
//! is.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use mercer_core::CoreError;
use mercer_linalg::{Budget, Real, Sparse, Tiled};
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::basis::exact::Expansion;
use crate::basis::fitted::{Features, FittedBasis, Form, SparseBasis};
use crate::error::{KernelError, require_sound};
use crate::kernel::Kernel;
use crate::neighbors::index::{NeighbourIndex, Queries};
use crate::neighbors::neighborhood::{Neighbor, Neighborhood};

/// The rows whose neighbours are held at a time.
const CHUNK_ROWS: usize = 8192;
/// Fewer rows than this are not worth a task of their own.
const MIN_TASK_ROWS: usize = 64;

/// A fitted [`Knn`](crate::Knn) or [`Tapered`](crate::Tapered) basis.
///
/// Its neighbour index is not saved, but built when it is first needed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Local<F, K> {
    functions: Expansion<F, K>,
    /// The nearest centres for `Knn`, and those within the radius for `Tapered`.
    #[serde(rename = "reach")]
    neighborhood: Neighborhood,
    /// The factor on every function.
    pub(super) scale: f64,
    #[serde(skip, default = "OnceLock::new")]
    index: OnceLock<Arc<NeighbourIndex<F, K>>>,
}

impl<F: Real, K: Kernel<F> + Clone> Local<F, K> {
    pub(super) fn new(kernel: K, centres: ArrayView2<F>, neighborhood: Neighborhood) -> Self {
        let functions = Expansion::new(kernel, centres.as_standard_layout().into_owned());
        Self {
            functions,
            neighborhood,
            scale: 1.0,
            index: OnceLock::new(),
        }
    }

    /// The centres, one per row.
    pub fn centres(&self) -> ArrayView2<'_, F> {
        self.functions.centres()
    }

    /// The value at `point` of the function at each of its `neighbors`, in the order of the
    /// functions.
    fn entries(&self, point: ArrayView1<F>, neighbors: &[Neighbor]) -> Vec<(usize, f64)> {
        let kernel = self.functions.kernel();
        let centres = self.centres();
        let mut entries = Vec::with_capacity(neighbors.len());
        for neighbor in neighbors {
            let value = kernel.eval(point, centres.row(neighbor.index)).widen();
            entries.push((neighbor.index, self.scale * value));
        }
        entries.sort_unstable_by_key(|&(function, _)| function);
        entries
    }

    fn index(&self) -> Result<&NeighbourIndex<F, K>, KernelError> {
        NeighbourIndex::cached(&self.index, || match self.neighborhood {
            Neighborhood::Nearest(_) => {
                NeighbourIndex::new(self.functions.kernel().clone(), self.centres())
            }
            Neighborhood::Within(_) => NeighbourIndex::euclidean(self.centres()),
        })
    }
}

impl<F: Real, K: Kernel<F> + Clone> SparseBasis<F> for Local<F, K> {
    fn rows(&self, x: ArrayView2<F>, budget: Budget) -> Result<Sparse, KernelError> {
        let index = self.index()?;
        index.check_memory(x, self.neighborhood, Sparse::bytes(1) as usize, budget)?;

        let mut matrix = Sparse::new(self.size());
        for (number, chunk) in x.axis_chunks_iter(Axis(0), CHUNK_ROWS).enumerate() {
            let first_row = number * CHUNK_ROWS;
            let found = index
                .find(Queries::New(chunk), self.neighborhood)
                .map_err(|error| error.map_row(|row| first_row + row))?;
            let rows: Vec<_> = found
                .into_par_iter()
                .with_min_len(MIN_TASK_ROWS)
                .enumerate()
                .map(|(row, neighbors)| self.entries(chunk.row(row), &neighbors))
                .collect();
            for (row, entries) in (first_row..).zip(rows) {
                if entries.iter().any(|(_, value)| !value.is_finite()) {
                    return Err(CoreError::Overflow { row }.into());
                }
                matrix = matrix.with_row(&entries);
            }
        }
        Ok(matrix)
    }
}

impl<F: Real, K: Kernel<F> + Clone> FittedBasis<F> for Local<F, K> {
    fn columns(&self) -> usize {
        self.functions.columns()
    }

    fn size(&self) -> usize {
        self.functions.size()
    }

    fn block(&self, x: ArrayView2<F>, functions: Range<usize>, mut out: ArrayViewMut2<F>) {
        // A block cannot fail, but its caller finds the NaN and reports the row.
        let Ok(rows) = self.rows(x, Budget::default()) else {
            out.fill(F::nan());
            return;
        };
        out.fill(F::zero());
        for (i, mut out) in out.rows_mut().into_iter().enumerate() {
            for (j, value) in rows.row(i).filter(|(j, _)| functions.contains(j)) {
                out[j - functions.start] = F::cast(value);
            }
        }
    }

    fn tiles<'a>(&'a self, x: ArrayView2<'a, F>) -> Tiled<'a, F> {
        let fill = move |rows: Range<usize>, functions, out: ArrayViewMut2<F>| {
            self.block(x.slice(s![rows, ..]), functions, out)
        };
        Tiled::new(x.nrows(), self.size(), fill).in_whole_rows()
    }

    fn centres(&self) -> Option<ArrayView2<'_, F>> {
        Some(self.functions.centres())
    }

    fn form(&self) -> Result<Form<'_, F>, KernelError> {
        match self.neighborhood {
            Neighborhood::Nearest(_) => Ok(Form::Primal(Features::new(self))),
            Neighborhood::Within(_) => self.functions.form(),
        }
    }

    fn as_sparse(&self) -> Option<&dyn SparseBasis<F>> {
        Some(self)
    }

    fn check(&self) -> Result<(), KernelError> {
        self.functions.check()?;
        require_sound(self.size() > 0, "it has no centres")?;
        require_sound(
            self.neighborhood.check().is_ok(),
            "its neighbourhood is out of range",
        )?;
        require_sound(
            self.scale.is_normal() && self.scale > 0.0,
            "the scale of its features is out of range",
        )
    }

    fn check_values(&self) -> Result<(), KernelError> {
        self.functions.check_values()
    }

    fn check_points(&self, x: ArrayView2<F>) -> Result<(), KernelError> {
        self.functions.check_points(x)
    }
}
