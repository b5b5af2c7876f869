use mercer_linalg::Real;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use super::{Mapped, Normalised, Power, Product, Scaled, Sum};
use crate::Kernel;
use crate::catalogue::*;
use crate::kernel::forward;

macro_rules! any_kernel {
    (
        leaves: $($leaf:ident),*;
        of_one: $($unary:ident { $($field:ident)? }),*;
        of_two: $($binary:ident),*
    ) => {
        /// A built-in kernel, or any expression of them, chosen at run time. It is as fast as the
        /// kernel inside, and can be saved. `.into()` makes one.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum AnyKernel {
            $(#[doc = concat!("See [`", stringify!($leaf), "`].")] $leaf($leaf),)*
            $(#[doc = concat!("See [`", stringify!($unary), "`].")] $unary(Box<$unary<Self>>),)*
            $(#[doc = concat!("See [`", stringify!($binary), "`].")] $binary(Box<$binary<Self, Self>>),)*
        }

        $(impl From<$leaf> for AnyKernel {
            fn from(kernel: $leaf) -> Self {
                Self::$leaf(kernel)
            }
        })*

        $(impl<K: Into<Self>> From<$unary<K>> for AnyKernel {
            fn from($unary { kernel, $($field)? }: $unary<K>) -> Self {
                Self::$unary(Box::new($unary { kernel: kernel.into(), $($field)? }))
            }
        })*

        $(impl<A: Into<Self>, B: Into<Self>> From<$binary<A, B>> for AnyKernel {
            fn from($binary(a, b): $binary<A, B>) -> Self {
                Self::$binary(Box::new($binary(a.into(), b.into())))
            }
        })*

        macro_rules! with_inner {
            ($any:expr, $kernel:ident => $result:expr) => {
                match $any {
                    $(AnyKernel::$leaf($kernel) => $result,)*
                    $(AnyKernel::$unary(boxed) => { let $kernel = &**boxed; $result })*
                    $(AnyKernel::$binary(boxed) => { let $kernel = &**boxed; $result })*
                }
            };
        }
    };
}

any_kernel! {
    leaves: ChiSquared, Constant, Cosine, Laplacian, Linear, Matern, Periodic, Polynomial,
        RationalQuadratic, Rbf, Sigmoid, Wendland;
    of_one: Mapped { map }, Normalised {}, Power { exponent }, Scaled { factor };
    of_two: Product, Sum
}

impl AnyKernel {
    fn inner<F: Real>(&self) -> &dyn Kernel<F> {
        with_inner!(self, kernel => kernel)
    }
}

impl<F: Real> Kernel<F> for AnyKernel {
    forward!(self => self.inner::<F>(); all);

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        with_inner!(self, kernel => Kernel::<F>::with_bandwidth(kernel, sigma).map(Self::from))
    }

    fn centred_on(&self, points: ArrayView2<F>) -> Option<Self> {
        with_inner!(self, kernel => kernel.centred_on(points).map(Self::from))
    }
}
