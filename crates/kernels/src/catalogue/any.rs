use mercer_linalg::Real;
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::{Kernel, KernelError, Linear, Monomials, Polynomial, Rbf, Sigmoid};

macro_rules! any_kernel {
    ($($name:ident),*) => {
        /// A built-in kernel chosen at run time. It is as fast as the kernel inside, and can be saved.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum AnyKernel {
            $(#[doc = concat!("See [`", stringify!($name), "`].")] $name($name),)*
        }

        $(impl From<$name> for AnyKernel {
            fn from(kernel: $name) -> Self {
                Self::$name(kernel)
            }
        })*

        impl AnyKernel {
            fn inner<F: Real>(&self) -> &dyn Kernel<F> {
                match self {
                    $(Self::$name(kernel) => kernel,)*
                }
            }
        }

        impl<F: Real> Kernel<F> for AnyKernel {
            fn eval(&self, x: ArrayView1<F>, y: ArrayView1<F>) -> F {
                self.inner().eval(x, y)
            }

            fn block(&self, x: ArrayView2<F>, y: ArrayView2<F>, out: ArrayViewMut2<F>) {
                self.inner().block(x, y, out);
            }

            fn check(&self) -> Result<(), KernelError> {
                self.inner::<F>().check()
            }

            fn is_psd(&self) -> Option<bool> {
                self.inner::<F>().is_psd()
            }

            fn columns(&self) -> Option<usize> {
                self.inner::<F>().columns()
            }

            fn monomials(&self, columns: usize, most: usize) -> Option<Monomials<F>> {
                self.inner().monomials(columns, most)
            }

            fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
                match self {
                    $(Self::$name(kernel) => Kernel::<F>::with_bandwidth(kernel, sigma).map(Self::$name),)*
                }
            }

            fn centred_on(&self, points: ArrayView2<F>) -> Option<Self> {
                match self {
                    $(Self::$name(kernel) => kernel.centred_on(points).map(Self::$name),)*
                }
            }
        }
    };
}

any_kernel!(Rbf, Linear, Polynomial, Sigmoid);
