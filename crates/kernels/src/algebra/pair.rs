//! Sums and products of two kernels.

use mercer_linalg::{Aligned, Real};
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2, CowArray, Ix2};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::kernel::{Kernel, prepare_and_fill};
use crate::prepared::{Prepared, Side};

/// The sum of two kernels, which `a + b` makes.
///
/// Its bandwidth is that of the first part that has one. `with_bandwidth` keeps the other in proportion.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Sum<A, B>(pub A, pub B);

/// The product of two kernels, which `a * b` makes.
///
/// Its bandwidth is that of the first part that has one. `with_bandwidth` keeps the other in proportion.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Product<A, B>(pub A, pub B);

/// Inside an `impl Kernel<F>`, the methods in which a sum and a product differ only by `$operator`.
macro_rules! pair {
    ($operator:tt) => {
        fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
            self.0.eval(x, y) $operator self.1.eval(x, y)
        }

        crate::parametric!(F);

        fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
            prepare_and_fill(self, x, y, out);
        }

        fn prepare(&self, points: ArrayView2<F>) -> Prepared<F> {
            self.0.prepare(points).followed_by(self.1.prepare(points))
        }

        fn prepared_block(&self, x: &mut Side<F>, y: &mut Side<F>, mut out: ArrayViewMut2<F>) {
            let mut space = Aligned::new(out.len());
            let mut second = space.matrix(out.nrows(), out.ncols());
            self.0.prepared_block(x, y, out.view_mut());
            self.1.prepared_block(x, y, second.view_mut());
            out.zip_mut_with(&second, |first, &second| *first = second $operator *first);
        }

        fn check(&self) -> Result<(), KernelError> {
            self.0.check()?;
            self.1.check()
        }

        fn check_points(&self, points: ArrayView2<F>) -> Result<(), KernelError> {
            self.0.check_points(points)?;
            self.1.check_points(points)
        }

        fn is_psd(&self) -> Option<bool> {
            match (self.0.is_psd(), self.1.is_psd()) {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (Some(true), Some(true)) => Some(true),
                _ => None,
            }
        }

        fn coordinates<'a>(&self, points: ArrayView2<'a, F>) -> CowArray<'a, F, Ix2> {
            match self.0.bandwidth() {
                Some(_) => self.0.coordinates(points),
                None => self.1.coordinates(points),
            }
        }

        fn bandwidth(&self) -> Option<f64> {
            self.0.bandwidth().or(self.1.bandwidth())
        }

        fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
            let leading = self.bandwidth()?;
            let first = stretched(&self.0, sigma, leading);
            let second = stretched(&self.1, sigma, leading);
            Some(Self(first, second))
        }
    };
}

/// The kernel with its bandwidth, if it has one, multiplied by `to / from`.
fn stretched<F: Real, K: Kernel<F> + Clone>(kernel: &K, to: f64, from: f64) -> K {
    let changed = kernel
        .bandwidth()
        .and_then(|own| kernel.with_bandwidth(to * (own / from)));
    changed.unwrap_or_else(|| kernel.clone())
}

impl<F: Real, A: Kernel<F> + Clone, B: Kernel<F> + Clone> Kernel<F> for Sum<A, B> {
    pair!(+);

    fn centred_on(&self, points: ArrayView2<F>) -> Option<Self> {
        let first = self.0.centred_on(points);
        let second = self.1.centred_on(points);
        if first.is_none() && second.is_none() {
            return None;
        }
        Some(Self(
            first.unwrap_or_else(|| self.0.clone()),
            second.unwrap_or_else(|| self.1.clone()),
        ))
    }
}

impl<F: Real, A: Kernel<F> + Clone, B: Kernel<F> + Clone> Kernel<F> for Product<A, B> {
    pair!(*);
}
