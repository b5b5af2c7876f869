//! The operators and methods that make kernels from kernels.

use std::borrow::Borrow;
use std::ops::{Add, Mul};

use mercer_linalg::Real;
use ndarray::{ArrayBase, Data, Ix2};

use crate::algebra::any::AnyKernel;
use crate::algebra::custom::Custom;
use crate::algebra::mapped::{InputMap, Mapped};
use crate::algebra::pair::{Product, Sum};
use crate::algebra::pointwise::{Normalised, Power, Scaled};
use crate::algebra::warp::Warp;
use crate::algebra::warped::Warped;

/// The operations on a kernel, besides `a + b`, `a * b` and `2.0 * a`.
///
/// ```
/// use mercer_kernels::{Algebra, Linear, Periodic, Rbf, gram};
///
/// let seasonal = Periodic::with_period(12.0) * Rbf::with_sigma(60.0);
/// let kernel = 2.0 * seasonal.on_columns([0]) + Linear::new().on_columns([1]);
/// assert_eq!(gram(&kernel, &ndarray::array![[5.0, 3.0]])?[[0, 0]], 11.0);
/// # Ok::<(), mercer_kernels::KernelError>(())
/// ```
pub trait Algebra: Sized {
    /// Raises the kernel's values to a power from 1 to 1,000.
    fn pow(self, exponent: u32) -> Power<Self> {
        Power {
            kernel: self,
            exponent,
        }
    }

    /// Normalises the kernel to k(x, x') / √(k(x, x) k(x', x')), or 0 where that is 0/0.
    fn normalised(self) -> Normalised<Self> {
        Normalised { kernel: self }
    }

    /// Divides each column by its own length scale before the kernel is applied.
    fn with_length_scales(self, scales: impl IntoIterator<Item: Borrow<f64>>) -> Mapped<Self> {
        Mapped {
            kernel: self,
            map: InputMap::LengthScales(scales.into_iter().map(|scale| *scale.borrow()).collect()),
        }
    }

    /// Gives the kernel k(xA, x'A), where the `matrix` A has a row for each column of the data.
    fn after_linear_map<F: Real>(
        self,
        matrix: &ArrayBase<impl Data<Elem = F>, Ix2>,
    ) -> Mapped<Self> {
        Mapped {
            kernel: self,
            map: InputMap::Matrix(matrix.mapv(F::widen)),
        }
    }

    /// Applies the kernel to these columns alone, counted from 0.
    fn on_columns(self, columns: impl IntoIterator<Item = usize>) -> Mapped<Self> {
        Mapped {
            kernel: self,
            map: InputMap::Columns(columns.into_iter().collect()),
        }
    }

    /// Passes each column through its own increasing [`Warp`] before the kernel is applied.
    fn warped(self, warps: impl IntoIterator<Item = Warp>) -> Warped<Self> {
        Warped {
            kernel: self,
            warps: warps.into_iter().collect(),
        }
    }
}

/// Implements [`Algebra`], `+` and `*` for a type, given its generic parameters in brackets.
///
/// The orphan rule forbids one implementation of an operator for every `Algebra` type.
macro_rules! operators {
    ([$($part:ident),*] $kernel:ty) => {
        impl<$($part),*> Algebra for $kernel {}

        impl<R: Algebra, $($part),*> Add<R> for $kernel {
            type Output = Sum<Self, R>;

            fn add(self, other: R) -> Self::Output {
                Sum(self, other)
            }
        }

        impl<R: Algebra, $($part),*> Mul<R> for $kernel {
            type Output = Product<Self, R>;

            fn mul(self, other: R) -> Self::Output {
                Product(self, other)
            }
        }

        impl<$($part),*> Mul<f64> for $kernel {
            type Output = Scaled<Self>;

            fn mul(self, factor: f64) -> Self::Output {
                Scaled { kernel: self, factor }
            }
        }

        impl<$($part),*> Mul<$kernel> for f64 {
            type Output = Scaled<$kernel>;

            fn mul(self, kernel: $kernel) -> Self::Output {
                kernel * self
            }
        }
    };
}

operators!([] AnyKernel);
operators!([K] Custom<K>);
operators!([K] Mapped<K>);
operators!([K] Normalised<K>);
operators!([K] Power<K>);
operators!([K] Scaled<K>);
operators!([K] Warped<K>);
operators!([A, B] Product<A, B>);
operators!([A, B] Sum<A, B>);

macro_rules! catalogue_operators {
    ($([$($file:ident::$kernel:ident,)*])*) => {
        $($(operators!([] crate::catalogue::$kernel);)*)*
    };
}
crate::with_catalogue!(catalogue_operators);
