//! The trait that every kernel implements.

use mercer_linalg::Real;
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2, CowArray, Ix2};

use crate::error::KernelError;
use crate::monomials::Monomials;
use crate::parametric::definition::Parametric;
use crate::prepared::{Prepared, Side};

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
    /// The value k(x, y) of the kernel at two rows.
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

    /// Refuses finite points that the kernel is not defined on.
    fn check_points(&self, _points: ArrayView2<F>) -> Result<(), KernelError> {
        Ok(())
    }

    /// The points in the space where the kernel measures its bandwidth and its metric.
    fn coordinates<'a>(&self, points: ArrayView2<'a, F>) -> CowArray<'a, F, Ix2> {
        points.into()
    }

    /// A distance between [`coordinates`](Self::coordinates) that ranks pairs as the kernel's own
    /// distance does, if there is one. It lets a tree find neighbours.
    fn metric(&self) -> Option<Metric> {
        None
    }

    /// The bandwidth σ, if the kernel has one.
    fn bandwidth(&self) -> Option<f64> {
        None
    }

    /// The kernel's explicit features for data of so many columns, if it has at most `most` of
    /// them.
    fn monomials(&self, _columns: usize, _most: usize) -> Option<Monomials<F>> {
        None
    }

    /// A copy of the kernel with bandwidth `sigma`, if it has a bandwidth. Tuning calls this.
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

    /// This kernel as a [`Parametric`] one, if it implements that trait. The macro
    /// [`parametric!`](crate::parametric!) writes this method and the next.
    fn as_parametric(&self) -> Option<&dyn Parametric<F>> {
        None
    }

    /// This kernel as a [`Parametric`] one whose parameters can be set, if it implements that trait.
    fn as_parametric_mut(&mut self) -> Option<&mut dyn Parametric<F>> {
        None
    }

    /// Does the work that depends on one row alone, for [`prepared_block`](Self::prepared_block).
    #[doc(hidden)]
    fn prepare(&self, _points: ArrayView2<F>) -> Prepared<F> {
        Prepared::unchanged()
    }

    /// [`block`](Self::block) on rows that [`prepare`](Self::prepare) gave.
    #[doc(hidden)]
    fn prepared_block(&self, x: &mut Side<F>, y: &mut Side<F>, out: ArrayViewMut2<F>) {
        self.block(x.take(), y.take(), out);
    }
}

/// Fills a block by preparing its rows, for a kernel that overrides `prepared_block`.
pub(crate) fn prepare_and_fill<F: Real>(
    kernel: &impl Kernel<F>,
    x: ArrayView2<F>,
    y: ArrayView2<F>,
    out: ArrayViewMut2<F>,
) {
    kernel.prepared_block(
        &mut kernel.prepare(x).side(x.view(), 0..x.nrows()),
        &mut kernel.prepare(y).side(y.view(), 0..y.nrows()),
        out,
    );
}

/// A distance between points.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Metric {
    /// The straight-line distance, |x - x'|₂.
    Euclidean,
    /// The sum of the absolute differences, |x - x'|₁.
    Manhattan,
}

impl<F: Real, C> Kernel<F> for C
where
    C: Fn(ArrayView1<F>, ArrayView1<F>) -> F + Send + Sync,
{
    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        self(x, y)
    }
}

/// Inside an `impl Kernel<F>`, writes the named methods as calls to another kernel.
///
/// For example, `forward!(self => self.kernel; is_psd, metric);`. The word `all` names every method
/// but those that return `Self` or a `Parametric`. Each rule that starts with `@` writes one method.
macro_rules! forward {
    ($this:ident => $inner:expr; all) => {
        forward!($this => $inner; eval, block, prepare, prepared_block, check, is_psd, check_points, coordinates, metric, bandwidth, monomials);
    };
    ($this:ident => $inner:expr; $($method:ident),+) => {
        $(forward!(@$method $this $inner);)+
    };
    (@eval $this:ident $inner:expr) => {
        fn eval(&$this, x: ndarray::ArrayView1<F>, y: ndarray::ArrayView1<F>) -> F {
            $inner.eval(x, y)
        }
    };
    (@block $this:ident $inner:expr) => {
        fn block(&$this, x: ndarray::ArrayView2<F>, y: ndarray::ArrayView2<F>, out: ndarray::ArrayViewMut2<F>) {
            $inner.block(x, y, out);
        }
    };
    (@prepare $this:ident $inner:expr) => {
        fn prepare(&$this, points: ndarray::ArrayView2<F>) -> $crate::prepared::Prepared<F> {
            $inner.prepare(points)
        }
    };
    (@prepared_block $this:ident $inner:expr) => {
        fn prepared_block(
            &$this,
            x: &mut $crate::prepared::Side<F>,
            y: &mut $crate::prepared::Side<F>,
            out: ndarray::ArrayViewMut2<F>,
        ) {
            $inner.prepared_block(x, y, out);
        }
    };
    (@check $this:ident $inner:expr) => {
        fn check(&$this) -> Result<(), $crate::KernelError> {
            $inner.check()
        }
    };
    (@is_psd $this:ident $inner:expr) => {
        fn is_psd(&$this) -> Option<bool> {
            $inner.is_psd()
        }
    };
    (@check_points $this:ident $inner:expr) => {
        fn check_points(&$this, points: ndarray::ArrayView2<F>) -> Result<(), $crate::KernelError> {
            $inner.check_points(points)
        }
    };
    (@coordinates $this:ident $inner:expr) => {
        fn coordinates<'a>(&$this, points: ndarray::ArrayView2<'a, F>) -> ndarray::CowArray<'a, F, ndarray::Ix2> {
            $inner.coordinates(points)
        }
    };
    (@metric $this:ident $inner:expr) => {
        fn metric(&$this) -> Option<$crate::Metric> {
            $inner.metric()
        }
    };
    (@bandwidth $this:ident $inner:expr) => {
        fn bandwidth(&$this) -> Option<f64> {
            $inner.bandwidth()
        }
    };
    (@monomials $this:ident $inner:expr) => {
        fn monomials(&$this, columns: usize, most: usize) -> Option<$crate::Monomials<F>> {
            $inner.monomials(columns, most)
        }
    };
}
pub(crate) use forward;

impl<F: Real> Kernel<F> for &dyn Kernel<F> {
    forward!(self => **self; all);
}
