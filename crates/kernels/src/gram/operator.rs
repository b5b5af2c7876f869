//! The one way in which a solver reaches the Gram matrix.

use mercer_linalg::Symmetric;
use mercer_linalg::{Budget, Cholesky, LinalgError, LowRank, Real, Tiled, Watch};
use ndarray::{Array1, Array2, ArrayView1, ArrayViewMut2, Zip};

/// Which rows or columns of a Gram matrix are wanted.
#[derive(Debug, Clone, Copy)]
pub enum Indices<'a> {
    /// Every one, in order.
    All,
    /// These, in this order. They may repeat.
    Only(&'a [usize]),
}

/// The Gram matrix K of some points, as a solver sees it: by its entries, its products and its
/// factorisations.
///
/// [`RecomputedGram`](crate::RecomputedGram) computes entries whenever they are needed, and
/// [`StoredGram`](crate::StoredGram) and [`SharedGram`](crate::SharedGram) hold them. A solver
/// works with any of them. Another back end needs the first four methods, and overrides the others
/// where it has a faster way.
pub trait GramOperator<F: Real>: Sync {
    /// The number of points, which is the number of rows and of columns.
    fn order(&self) -> usize;

    /// Whether K is positive semidefinite, or `None` if that is not known.
    fn is_psd(&self) -> Option<bool>;

    /// The diagonal of K.
    fn diagonal(&self) -> Array1<F>;

    /// The given rows and columns of K, as a matrix whose entries are not yet computed.
    fn submatrix<'a>(&'a self, rows: Indices<'a>, columns: Indices<'a>) -> Tiled<'a, F>;

    /// All of K, as a matrix whose entries are not yet computed.
    fn tiles(&self) -> Tiled<'_, F> {
        self.submatrix(Indices::All, Indices::All)
    }

    /// The product K `v`, in the precision that predictions will have.
    fn times(&self, v: &Array2<f64>) -> Array2<f64> {
        in_precision(v, |v| self.tiles().symmetric_times(v.view()))
    }

    /// The product of the given columns of K with `v`, which has a row for each of them.
    fn columns_times(&self, columns: &[usize], v: &Array2<f64>) -> Array2<f64> {
        in_precision(v, |v| {
            self.submatrix(Indices::All, Indices::Only(columns))
                .times(v.view())
        })
    }

    /// The given columns of K, which are also its rows.
    fn columns(&self, columns: &[usize], budget: Budget) -> Result<Array2<f64>, LinalgError> {
        self.submatrix(Indices::All, Indices::Only(columns))
            .cast()
            .to_dense(budget)
    }

    /// The Cholesky factor of K with `shift` added to its diagonal.
    fn cholesky(
        &self,
        shift: ArrayView1<f64>,
        budget: Budget,
        watch: Watch,
    ) -> Result<Cholesky<F>, LinalgError> {
        shifted(self.tiles(), shift, budget)?.cholesky(watch)
    }

    /// The Cholesky factor of K with `shift` added to its diagonal, computed in `f32`. That takes
    /// half the time and memory, and serves as a preconditioner.
    fn cholesky_in_f32(
        &self,
        shift: ArrayView1<f64>,
        budget: Budget,
        watch: Watch,
    ) -> Result<Cholesky<f32>, LinalgError> {
        shifted(self.tiles().cast(), shift, budget)?.cholesky(watch)
    }

    /// A factor of K with `shift` added to its diagonal, computed partly in bfloat16 if the processor can.
    /// It is up to twice as fast as one in `f32`, and serves only as a preconditioner.
    fn rough_cholesky(
        &self,
        shift: ArrayView1<f64>,
        budget: Budget,
        watch: Watch,
    ) -> Result<Cholesky<f32>, LinalgError> {
        let floor = shift.fold(f64::INFINITY, |least, &shift| least.min(shift));
        shifted(self.tiles().cast(), shift, budget)?.rough_cholesky(floor as f32, watch)
    }

    /// A randomly pivoted Cholesky factorisation of K, at rank 0 and ready to grow. With `scales`
    /// it is that of the matrix sᵢ Kᵢⱼ sⱼ.
    ///
    /// Source: Chen, Epperly, Tropp and Webber (2022), *Randomly Pivoted Cholesky: Practical
    /// Approximation of a Kernel Matrix with Few Entry Evaluations*.
    fn low_rank<'a>(
        &'a self,
        scales: Option<ArrayView1<'a, f64>>,
        max_rank: usize,
        budget: Budget,
    ) -> Result<LowRank<'a, F>, LinalgError> {
        let mut diagonal = self.diagonal().mapv(F::widen);
        if let Some(scales) = scales {
            diagonal *= &scales.pow2();
        }
        let entries = move |rows: &[usize], columns: &[usize], mut out: ArrayViewMut2<F>| {
            let block = self.submatrix(Indices::Only(rows), Indices::Only(columns));
            block.fill_block(0..rows.len(), 0..columns.len(), out.view_mut());
            if let Some(scales) = scales {
                let column_scales: Array1<F> =
                    columns.iter().map(|&j| F::cast(scales[j])).collect();
                for (entries, &i) in out.rows_mut().into_iter().zip(rows) {
                    let row_scale = F::cast(scales[i]);
                    Zip::from(entries)
                        .and(&column_scales)
                        .for_each(|entry, &column_scale| *entry *= row_scale * column_scale);
                }
            }
        };
        LowRank::new(diagonal, entries, max_rank, budget)
    }
}

fn shifted<G: Real>(
    matrix: Tiled<G>,
    shift: ArrayView1<f64>,
    budget: Budget,
) -> Result<Symmetric<G>, LinalgError> {
    let mut stored = matrix.to_symmetric(budget)?;
    stored.add_diagonal(|i| G::cast(shift[i]).min(G::max_value()));
    Ok(stored)
}

/// Applies a linear map that works in `G` to values in `f64`.
pub(super) fn in_precision<G: Real>(
    v: &Array2<f64>,
    map: impl FnOnce(Array2<G>) -> Array2<G>,
) -> Array2<f64> {
    // Small gradients would vanish in `f32`. Scaling by a power of two changes no digit.
    let largest = v.fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let scale = if largest.is_normal() {
        largest.log2().floor().exp2()
    } else {
        1.0
    };
    map(v.mapv(|value| G::cast(value / scale))).mapv(|value| value.widen() * scale)
}

/// A borrowed operator is one too, so that a [`StoredGram`](crate::StoredGram) can be made from it.
impl<F: Real, S: GramOperator<F> + ?Sized> GramOperator<F> for &S {
    fn order(&self) -> usize {
        (**self).order()
    }

    fn is_psd(&self) -> Option<bool> {
        (**self).is_psd()
    }

    fn diagonal(&self) -> Array1<F> {
        (**self).diagonal()
    }

    fn submatrix<'a>(&'a self, rows: Indices<'a>, columns: Indices<'a>) -> Tiled<'a, F> {
        (**self).submatrix(rows, columns)
    }

    fn times(&self, v: &Array2<f64>) -> Array2<f64> {
        (**self).times(v)
    }

    fn columns_times(&self, columns: &[usize], v: &Array2<f64>) -> Array2<f64> {
        (**self).columns_times(columns, v)
    }
}
