//! The frequencies of whichever kernel an `AnyKernel` holds.

use mercer_kernels::{AnyKernel, KernelError};
use ndarray::Array2;
use rand::RngCore;

use crate::spectral::density::{Sharing, Spectral, Weighted};

/// Asks whether a concrete kernel type implements [`Spectral`].
///
/// Rust prefers an inherent method to a trait's. The inherent `density` exists only for spectral
/// kernels, and the others fall back to [`NoDensity`]. So implementing `Spectral` for a built-in
/// kernel is enough to give it Fourier features inside an `AnyKernel`.
struct Probe<'a, K>(&'a K);

impl<'a, K: Spectral> Probe<'a, K> {
    fn density(self) -> Option<&'a dyn Spectral> {
        Some(self.0)
    }
}

trait NoDensity<'a>: Sized {
    fn density(self) -> Option<&'a dyn Spectral> {
        None
    }
}

impl<'a, K> NoDensity<'a> for Probe<'a, K> {}

macro_rules! define_density {
    ($([$($file:ident::$kernel:ident,)*])*) => {
        /// The kernel inside, if its type has a spectral density.
        // Inline, like its callers, so that only a program that uses them compiles every kernel.
        #[inline]
        fn density(any: &AnyKernel) -> Option<&dyn Spectral> {
            match any {
                $($(AnyKernel::$kernel(kernel) => Probe(kernel).density(),)*)*
                AnyKernel::Mapped(kernel) => Some(&**kernel),
                AnyKernel::Normalised(kernel) => Some(&**kernel),
                AnyKernel::Power(kernel) => Some(&**kernel),
                AnyKernel::Scaled(kernel) => Some(&**kernel),
                AnyKernel::Product(kernel) => Some(&**kernel),
                AnyKernel::Sum(kernel) => Some(&**kernel),
                _ => None,
            }
        }
    };
}
mercer_kernels::with_catalogue!(define_density);

impl Spectral for AnyKernel {
    #[inline]
    fn frequencies(
        &self,
        count: usize,
        columns: usize,
        generator: &mut dyn RngCore,
    ) -> Result<Array2<f64>, KernelError> {
        Ok(self
            .weighted(count, columns, Sharing::ByHeight, generator)?
            .frequencies)
    }

    #[inline]
    fn weighted(
        &self,
        count: usize,
        columns: usize,
        sharing: Sharing,
        generator: &mut dyn RngCore,
    ) -> Result<Weighted, KernelError> {
        let kernel = density(self).ok_or(KernelError::Unsuited(
            "a kernel with a spectral density, such as RBF",
        ))?;
        kernel.weighted(count, columns, sharing, generator)
    }

    #[inline]
    fn is_isotropic(&self) -> bool {
        density(self).is_some_and(Spectral::is_isotropic)
    }
}
