use mercer_kernels::{
    AnyKernel, Custom, Kernel, KernelError, Mapped, Normalised, Power, Product, Scaled, Sum,
};
use ndarray::{Array1, Array2};
use rand::{Rng, RngCore};

use super::Spectral;

/// A mixture, in proportion to the parts' heights.
impl<A: Spectral + Kernel<f64>, B: Spectral + Kernel<f64>> Spectral for Sum<A, B> {
    fn frequencies(
        &self,
        count: usize,
        columns: usize,
        generator: &mut dyn RngCore,
    ) -> Result<Array2<f64>, KernelError> {
        let origin = Array1::zeros(columns);
        let (a, b) =
            (self.0.eval(origin.view(), origin.view()), self.1.eval(origin.view(), origin.view()));
        let mut mixed = self.0.frequencies(count, columns, generator)?;
        let second = self.1.frequencies(count, columns, generator)?;
        for (mut mixed, second) in mixed.rows_mut().into_iter().zip(second.rows()) {
            if generator.r#gen::<f64>() * (a + b) < b {
                mixed.assign(&second);
            }
        }
        Ok(mixed)
    }

    fn is_isotropic(&self) -> bool {
        self.0.is_isotropic() && self.1.is_isotropic()
    }
}

/// The sum of a frequency from each part.
impl<A: Spectral, B: Spectral> Spectral for Product<A, B> {
    fn frequencies(
        &self,
        count: usize,
        columns: usize,
        generator: &mut dyn RngCore,
    ) -> Result<Array2<f64>, KernelError> {
        Ok(self.0.frequencies(count, columns, generator)?
            + self.1.frequencies(count, columns, generator)?)
    }

    fn is_isotropic(&self) -> bool {
        self.0.is_isotropic() && self.1.is_isotropic()
    }
}

impl<K: Spectral> Spectral for Power<K> {
    fn frequencies(
        &self,
        count: usize,
        columns: usize,
        generator: &mut dyn RngCore,
    ) -> Result<Array2<f64>, KernelError> {
        (0..self.exponent).try_fold(Array2::zeros((count, columns)), |sum, _| {
            Ok(sum + self.kernel.frequencies(count, columns, generator)?)
        })
    }

    fn is_isotropic(&self) -> bool {
        self.kernel.is_isotropic()
    }
}

/// ω·(xA) = (Aω)·x.
impl<K: Spectral> Spectral for Mapped<K> {
    fn frequencies(
        &self,
        count: usize,
        columns: usize,
        generator: &mut dyn RngCore,
    ) -> Result<Array2<f64>, KernelError> {
        let inner = self.map.apply(Array2::<f64>::zeros((0, columns)).view()).ncols();
        Ok(self
            .map
            .apply_transposed(self.kernel.frequencies(count, inner, generator)?.view(), columns))
    }
}

macro_rules! same_frequencies {
    ($($name:ident.$field:tt),*) => {$(
        impl<K: Spectral> Spectral for $name<K> {
            fn frequencies(
                &self,
                count: usize,
                columns: usize,
                generator: &mut dyn RngCore,
            ) -> Result<Array2<f64>, KernelError> {
                self.$field.frequencies(count, columns, generator)
            }

            fn is_isotropic(&self) -> bool {
                self.$field.is_isotropic()
            }
        }
    )*};
}

same_frequencies!(Custom.0, Normalised.kernel, Scaled.kernel);

fn spectral(kernel: &AnyKernel) -> Option<&dyn Spectral> {
    Some(match kernel {
        AnyKernel::Constant(kernel) => kernel,
        AnyKernel::Laplacian(kernel) => kernel,
        AnyKernel::Matern(kernel) => kernel,
        AnyKernel::Periodic(kernel) => kernel,
        AnyKernel::RationalQuadratic(kernel) => kernel,
        AnyKernel::Rbf(kernel) => kernel,
        AnyKernel::Wendland(kernel) => kernel,
        AnyKernel::Mapped(kernel) => &**kernel,
        AnyKernel::Normalised(kernel) => &**kernel,
        AnyKernel::Power(kernel) => &**kernel,
        AnyKernel::Product(kernel) => &**kernel,
        AnyKernel::Scaled(kernel) => &**kernel,
        AnyKernel::Sum(kernel) => &**kernel,
        _ => return None,
    })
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
