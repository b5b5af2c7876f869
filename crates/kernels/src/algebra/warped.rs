//! Kernels that first warp each column.

use mercer_core::dataset::{check_finite, check_width};
use mercer_linalg::Real;
use ndarray::{Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, CowArray, Ix2};
use serde::{Deserialize, Serialize};

use crate::algebra::warp::Warp;
use crate::error::KernelError;
use crate::kernel::{Kernel, forward, prepare_and_fill};
use crate::prepared::Prepared;

/// A column of so many rows stays in the nearest cache while each piece of its warp is added.
const ROWS_AT_ONCE: usize = 1024;

/// A kernel applied after an increasing warp of each column, which
/// [`Algebra::warped`](crate::Algebra::warped) makes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Warped<K> {
    /// The kernel that is applied to the warped rows.
    pub kernel: K,
    /// The warp of each column.
    pub warps: Vec<Warp>,
}

impl<K> Warped<K> {
    /// Passes each column of the points through its warp.
    ///
    /// # Panics
    ///
    /// It panics if there are more columns than warps.
    pub fn image<F: Real>(&self, points: ArrayView2<F>) -> Array2<F> {
        let mut image = Array2::zeros(points.dim());
        let mut values = Vec::new();
        let mut warped = Vec::new();
        let strips = points.axis_chunks_iter(Axis(0), ROWS_AT_ONCE);
        for (points, mut image) in strips.zip(image.axis_chunks_iter_mut(Axis(0), ROWS_AT_ONCE)) {
            for column in 0..points.ncols() {
                values.clear();
                points.column(column).for_each(|&value| values.push(value));
                warped.clear();
                warped.resize(values.len(), F::zero());
                self.warps[column].apply(&values, &mut warped);
                image.column_mut(column).assign(&ndarray::aview1(&warped));
            }
        }
        image
    }

    pub(super) fn check_warps<F: Real>(&self) -> Result<(), KernelError> {
        self.warps.iter().try_for_each(Warp::check::<F>)
    }
}

impl<F: Real, K: Kernel<F>> Kernel<F> for Warped<K> {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        let both = self.image(ndarray::stack![Axis(0), x, y].view());
        self.kernel.eval(both.row(0), both.row(1))
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        prepare_and_fill(self, x, y, out);
    }

    fn prepare(&self, points: ArrayView2<F>) -> Prepared<F> {
        let image = self.image(points);
        self.kernel.prepare(image.view()).of_image(image)
    }

    fn check(&self) -> Result<(), KernelError> {
        self.check_warps::<F>()?;
        self.kernel.check()
    }

    fn check_points(&self, points: ArrayView2<F>) -> Result<(), KernelError> {
        check_width(points, Some(self.warps.len()))?;
        let image = self.image(points);
        check_finite("warped records", image.view())?;
        self.kernel.check_points(image.view())
    }

    fn coordinates<'a>(&self, points: ArrayView2<'a, F>) -> CowArray<'a, F, Ix2> {
        let image = self.image(points);
        self.kernel.coordinates(image.view()).into_owned().into()
    }

    forward!(self => self.kernel; prepared_block, is_psd, metric, bandwidth);

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self {
            kernel: self.kernel.with_bandwidth(sigma)?,
            warps: self.warps.clone(),
        })
    }

    fn centred_on(&self, points: ArrayView2<F>) -> Option<Self> {
        Some(Self {
            kernel: self.kernel.centred_on(self.image(points).view())?,
            warps: self.warps.clone(),
        })
    }
}
