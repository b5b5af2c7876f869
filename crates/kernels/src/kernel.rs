use mercer_linalg::Real;
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};

use crate::{KernelError, Monomials};

/// A symmetric similarity k(x, x') between two rows.
///
/// Only [`eval`](Self::eval) is required, and a closure is a kernel:
///
/// ```
/// use mercer_kernels::gram;
/// use ndarray::{ArrayView1, array};
///
/// let brownian = |x: ArrayView1<f64>, y: ArrayView1<f64>| x[0].min(y[0]);
/// assert_eq!(gram(&brownian, &array![[1.0], [3.0]])?, array![[1.0, 1.0], [1.0, 3.0]]);
/// # Ok::<(), mercer_kernels::KernelError>(())
/// ```
pub trait Kernel<F: Real>: Send + Sync {
    /// k(x, y).
    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F;

    /// Overwrites `out[[i, j]]` with k(xᵢ, yⱼ). Each row of `out` is contiguous.
    ///
    /// Every Gram matrix, product and prediction is made of such blocks, a few hundred rows a side,
    /// so this is the one method to override for speed.
    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, mut out: ArrayViewMut2<F>) {
        for ((i, j), value) in out.indexed_iter_mut() {
            *value = self.eval(x.row(i), y.row(j));
        }
    }

    /// Refuses parameters that are out of range.
    fn check(&self) -> Result<(), KernelError> {
        Ok(())
    }

    /// Whether every Gram matrix is positive semidefinite; `None` if that is not known.
    fn is_psd(&self) -> Option<bool> {
        None
    }

    /// The number of columns, if the kernel takes only one.
    fn columns(&self) -> Option<usize> {
        None
    }

    /// The kernel's explicit features, if it has at most `most` of them in that many columns.
    fn monomials(&self, _columns: usize, _most: usize) -> Option<Monomials<F>> {
        None
    }

    /// The same kernel at length scale `sigma`, if it has one. Tuning searches through this.
    fn with_bandwidth(&self, _sigma: f64) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }

    /// A kernel that gives the same fits wherever there is a free intercept, with less rounding
    /// on `points`; `None` if there is nothing to gain.
    fn centred_on(&self, _points: ArrayView2<F>) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }
}

impl<F: Real, C> Kernel<F> for C
where
    C: Fn(ArrayView1<F>, ArrayView1<F>) -> F + Send + Sync,
{
    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        self(x, y)
    }
}

impl<F: Real> Kernel<F> for &dyn Kernel<F> {
    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        (**self).eval(x, y)
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        (**self).block(x, y, out);
    }

    fn check(&self) -> Result<(), KernelError> {
        (**self).check()
    }

    fn is_psd(&self) -> Option<bool> {
        (**self).is_psd()
    }

    fn columns(&self) -> Option<usize> {
        (**self).columns()
    }
}
