//! A Gram matrix that is never held.

use mercer_linalg::{Real, Tiled};
use ndarray::{Array1, ArrayView2, CowArray, Ix2};

use crate::gram::matrices::prepared_diagonal;
use crate::gram::operator::{GramOperator, Indices};
use crate::kernel::Kernel;
use crate::points;
use crate::prepared::Prepared;

/// The Gram matrix of a kernel on some points, computed tile by tile whenever it is needed. It
/// takes no memory beyond a tile for each thread, and a copy of the points if the kernel maps them.
#[derive(Clone)]
pub struct RecomputedGram<'a, F> {
    kernel: &'a dyn Kernel<F>,
    points: ArrayView2<'a, F>,
    prepared: Prepared<F>,
}

impl<'a, F: Real> RecomputedGram<'a, F> {
    /// The matrix k(xᵢ, xⱼ) over `points`, which must have been checked for the kernel.
    pub fn new(kernel: &'a dyn Kernel<F>, points: ArrayView2<'a, F>) -> Self {
        Self {
            kernel,
            points,
            prepared: kernel.prepare(points),
        }
    }

    fn prepared_at(&self, indices: Indices) -> Prepared<F> {
        match indices {
            Indices::All => self.prepared.clone(),
            Indices::Only(rows) => self.prepared.select(rows),
        }
    }

    fn points_at(&self, indices: Indices) -> CowArray<'_, F, Ix2> {
        match indices {
            Indices::All => self.points.view().into(),
            Indices::Only(rows) => points::select(self.points, rows).into(),
        }
    }
}

impl<F: Real> GramOperator<F> for RecomputedGram<'_, F> {
    fn order(&self) -> usize {
        self.points.nrows()
    }

    fn is_psd(&self) -> Option<bool> {
        self.kernel.is_psd()
    }

    fn diagonal(&self) -> Array1<F> {
        prepared_diagonal(self.kernel, self.points, &self.prepared)
    }

    fn submatrix<'a>(&'a self, rows: Indices<'a>, columns: Indices<'a>) -> Tiled<'a, F> {
        let x = self.points_at(rows);
        let y = self.points_at(columns);
        let prepared_x = self.prepared_at(rows);
        let prepared_y = self.prepared_at(columns);
        Tiled::new(x.nrows(), y.nrows(), move |rows, columns, out| {
            self.kernel.prepared_block(
                &mut prepared_x.side(x.view(), rows),
                &mut prepared_y.side(y.view(), columns),
                out,
            );
        })
    }
}
