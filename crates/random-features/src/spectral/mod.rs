//! The frequencies of shift-invariant kernels.

mod algebra;
mod catalogue;
mod wendland;

use mercer_kernels::KernelError;
use mercer_linalg::orthonormalise_rows;
use ndarray::parallel::prelude::*;
use ndarray::{Array2, Axis};
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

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
