use mercer_kernels::{AnyKernel, KernelError, Rbf, Real, points};
use mercer_linalg::{orthonormalise_rows, set_product};
use ndarray::parallel::prelude::*;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, Axis, s};
use ndarray_rand::RandomExt;
use ndarray_rand::rand_distr::StandardNormal;
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

/// A kernel of the form k(x, x') = k(0, 0) · E cos(ω·(x - x')), whose frequencies ω can be drawn.
///
/// By Bochner's theorem, every continuous positive semidefinite function of x - x' is one.
pub trait Spectral {
    /// `count` independent frequencies, one per row, in radians per unit of x.
    fn frequencies(
        &self,
        count: usize,
        columns: usize,
        generator: &mut dyn RngCore,
    ) -> Result<Array2<f64>, KernelError>;

    /// Whether the kernel depends on |x - x'| alone. Its frequencies can then be made orthogonal.
    fn is_isotropic(&self) -> bool {
        false
    }
}

impl Spectral for Rbf {
    fn frequencies(
        &self,
        count: usize,
        columns: usize,
        generator: &mut dyn RngCore,
    ) -> Result<Array2<f64>, KernelError> {
        Ok(Array2::<f64>::random_using((count, columns), StandardNormal, generator) / self.sigma())
    }

    fn is_isotropic(&self) -> bool {
        true
    }
}

fn spectral(kernel: &AnyKernel) -> Option<&dyn Spectral> {
    match kernel {
        AnyKernel::Rbf(rbf) => Some(rbf),
        _ => None,
    }
}

impl Spectral for AnyKernel {
    fn frequencies(
        &self,
        count: usize,
        columns: usize,
        generator: &mut dyn RngCore,
    ) -> Result<Array2<f64>, KernelError> {
        let kernel = spectral(self)
            .ok_or(KernelError::Unsuited("a kernel with a spectral density, such as RBF"))?;
        kernel.frequencies(count, columns, generator)
    }

    fn is_isotropic(&self) -> bool {
        spectral(self).is_some_and(Spectral::is_isotropic)
    }
}

/// Draws frequencies. Orthogonal ones keep their lengths, so each has its own distribution still.
pub(crate) fn draw(
    kernel: &impl Spectral,
    count: usize,
    columns: usize,
    orthogonal: bool,
    seed: u64,
) -> Result<Array2<f64>, KernelError> {
    let mut frequencies =
        kernel.frequencies(count, columns, &mut ChaCha8Rng::seed_from_u64(seed))?;
    if frequencies.dim() != (count, columns) {
        return Err(KernelError::Unsuited("as many frequencies as it asks for, one per row"));
    }
    if orthogonal && kernel.is_isotropic() && columns > 1 {
        frequencies.axis_chunks_iter_mut(Axis(0), columns).into_par_iter().for_each(|mut block| {
            let lengths = block.map_axis(Axis(1), |row| row.dot(&row).sqrt());
            orthonormalise_rows(block.view_mut());
            block *= &lengths.insert_axis(Axis(1));
        });
    }
    Ok(frequencies)
}

/// The linear functions uⱼ·(x - origin).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Directions<F> {
    origin: Array1<F>,
    /// One per column, which is how the product reads them fastest.
    directions: Array2<F>,
}

impl<F: Real> Directions<F> {
    pub(crate) fn new(origin: Array1<f64>, rows: &Array2<f64>) -> Result<Self, KernelError> {
        let directions = rows.t().as_standard_layout().mapv(F::cast);
        points::check_finite("frequencies", directions.t())?;
        Ok(Self { origin: origin.mapv(F::cast), directions })
    }

    pub(crate) fn columns(&self) -> usize {
        self.origin.len()
    }

    pub(crate) fn count(&self) -> usize {
        self.directions.ncols()
    }

    /// Overwrites `out` with the functions from `first` on.
    pub(crate) fn project(&self, x: ArrayView2<F>, first: usize, out: ArrayViewMut2<F>) {
        let directions = self.directions.slice(s![.., first..first + out.ncols()]);
        set_product(out, (&x - &self.origin).view(), directions);
    }

    pub(crate) fn check(&self) -> Result<(), KernelError> {
        if self.directions.nrows() == self.columns() { Ok(()) } else { Err(KernelError::Damaged) }
    }
}
