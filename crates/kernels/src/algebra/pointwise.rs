//! Functions of one kernel's values.

use mercer_core::CoreError;
use mercer_linalg::{Real, simd};
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2, Zip};
use serde::{Deserialize, Serialize};

use crate::error::KernelError;
use crate::gram::matrices::diagonal;
use crate::kernel::{Kernel, forward, prepare_and_fill};
use crate::parameters::{MAX_EXPONENT, check_positive};
use crate::prepared::Side;

/// A kernel times a positive number, which `2.0 * kernel` makes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scaled<K> {
    /// The kernel that is scaled.
    pub kernel: K,
    /// The factor, which must be positive.
    pub factor: f64,
}

impl<K> Scaled<K> {
    pub(super) fn check_factor<F: Real>(&self) -> Result<(), KernelError> {
        check_positive::<F>("the factor", self.factor, self.factor)
    }
}

impl<F: Real, K: Kernel<F>> Kernel<F> for Scaled<K> {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        F::cast(self.factor) * self.kernel.eval(x, y)
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        prepare_and_fill(self, x, y, out);
    }

    fn prepared_block(&self, x: &mut Side<F>, y: &mut Side<F>, mut out: ArrayViewMut2<F>) {
        self.kernel.prepared_block(x, y, out.view_mut());
        out *= F::cast(self.factor);
    }

    fn check(&self) -> Result<(), KernelError> {
        self.check_factor::<F>()?;
        self.kernel.check()
    }

    forward!(self => self.kernel; prepare, is_psd, check_points, coordinates, metric, bandwidth);

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self {
            kernel: self.kernel.with_bandwidth(sigma)?,
            factor: self.factor,
        })
    }

    fn centred_on(&self, points: ArrayView2<F>) -> Option<Self> {
        Some(Self {
            kernel: self.kernel.centred_on(points)?,
            factor: self.factor,
        })
    }
}

/// A kernel raised to a whole power, which [`Algebra::pow`](crate::Algebra::pow) makes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Power<K> {
    /// The kernel that is raised to the power.
    pub kernel: K,
    /// The exponent, from 1 to 1,000.
    pub exponent: u32,
}

impl<K> Power<K> {
    pub(super) fn check_exponent(&self) -> Result<(), KernelError> {
        let is_valid = (1..=MAX_EXPONENT).contains(&self.exponent);
        CoreError::require(
            is_valid,
            "the exponent",
            self.exponent.into(),
            "from 1 to 1,000",
        )?;
        Ok(())
    }
}

impl<F: Real, K: Kernel<F>> Kernel<F> for Power<K> {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        self.kernel.eval(x, y).powf(F::cast(self.exponent))
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
        prepare_and_fill(self, x, y, out);
    }

    fn prepared_block(&self, x: &mut Side<F>, y: &mut Side<F>, mut out: ArrayViewMut2<F>) {
        self.kernel.prepared_block(x, y, out.view_mut());
        simd::for_each_row(out, |row| {
            simd::power(row, F::one(), F::zero(), self.exponent)
        });
    }

    fn check(&self) -> Result<(), KernelError> {
        self.check_exponent()?;
        self.kernel.check()
    }

    forward!(self => self.kernel; prepare, is_psd, check_points, coordinates, bandwidth);

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self {
            kernel: self.kernel.with_bandwidth(sigma)?,
            exponent: self.exponent,
        })
    }
}

/// The kernel k(x, x') / √(k(x, x) k(x', x')), which
/// [`Algebra::normalised`](crate::Algebra::normalised) makes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Normalised<K> {
    /// The kernel that is normalised.
    pub kernel: K,
}

/// The factor 1/√k(x, x) for a point at which k(x, x) is `diagonal_entry`.
pub(super) fn normaliser<F: Real>(diagonal_entry: F) -> F {
    if diagonal_entry == F::zero() {
        F::zero()
    } else if diagonal_entry.is_finite() {
        diagonal_entry.sqrt().recip()
    } else {
        // A factor of 0 would hide the overflow.
        F::nan()
    }
}

impl<F: Real, K: Kernel<F>> Kernel<F> for Normalised<K> {
    crate::parametric!(F);

    fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
        self.kernel.eval(x, y)
            * normaliser(self.kernel.eval(x, x))
            * normaliser(self.kernel.eval(y, y))
    }

    fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, mut out: ArrayViewMut2<F>) {
        self.kernel.block(x, y, out.view_mut());
        let row_factors = diagonal(&self.kernel, x).mapv(normaliser);
        let column_factors = diagonal(&self.kernel, y).mapv(normaliser);
        for (row, row_factor) in out.rows_mut().into_iter().zip(row_factors) {
            Zip::from(row)
                .and(&column_factors)
                .for_each(|value, &column_factor| *value = *value * row_factor * column_factor);
        }
    }

    forward!(self => self.kernel; check, is_psd, check_points, coordinates, bandwidth);

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        Some(Self {
            kernel: self.kernel.with_bandwidth(sigma)?,
        })
    }
}
