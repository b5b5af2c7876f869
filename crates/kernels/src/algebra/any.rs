//! One type that holds any expression of the built-in kernels.

use mercer_core::CoreError;
use mercer_linalg::Real;
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};

use crate::algebra::mapped::Mapped;
use crate::algebra::pair::{Product, Sum};
use crate::algebra::pointwise::{Normalised, Power, Scaled};
use crate::algebra::warped::Warped;
use crate::error::KernelError;
use crate::kernel::{Kernel, forward};
use crate::parametric::{Contraction, Parameter, Parametric, Values, Wanted};

/// Defines the enum, the conversions from each built-in kernel, and the macro `with_inner`.
macro_rules! define_any_kernel {
    ([$($file:ident::$kernel:ident,)*] [$($later_file:ident::$later_kernel:ident,)*]) => {
        /// A built-in kernel, or any expression of them, chosen at run time.
        ///
        /// It is as fast as the kernel inside, and can be saved. Call `.into()` on a kernel to make
        /// one. Operations may be nested 256 deep, and at most 6 of those may be normalisations.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum AnyKernel {
            $(
                #[doc = concat!("The built-in `", stringify!($kernel), "` kernel.")]
                $kernel(crate::catalogue::$kernel),
            )*
            /// A kernel applied after a linear map of the rows.
            Mapped(Box<Mapped<Self>>),
            /// A kernel scaled to be 1 between equal rows.
            Normalised(Box<Normalised<Self>>),
            /// A kernel raised to a whole power.
            Power(Box<Power<Self>>),
            /// A kernel times a positive number.
            Scaled(Box<Scaled<Self>>),
            /// The product of two kernels.
            Product(Box<Product<Self, Self>>),
            /// The sum of two kernels.
            Sum(Box<Sum<Self, Self>>),
            /// A kernel applied after a warp of each column.
            Warped(Box<Warped<Self>>),
            $(
                #[doc = concat!("The built-in `", stringify!($later_kernel), "` kernel.")]
                $later_kernel(crate::catalogue::$later_kernel),
            )*
        }

        define_any_kernel!($($kernel)* $($later_kernel)*);
    };
    ($($kernel:ident)*) => {
        $(impl From<crate::catalogue::$kernel> for AnyKernel {
            fn from(kernel: crate::catalogue::$kernel) -> Self {
                Self::$kernel(kernel)
            }
        })*

        /// Evaluates `$result` with `$inner` bound to the kernel inside, whatever its type.
        /// `$unbox` is `as_ref` or `as_mut`.
        macro_rules! with_inner {
            ($any:expr, $unbox:ident, $inner:ident => $result:expr) => {
                match $any {
                    $(AnyKernel::$kernel($inner) => $result,)*
                    AnyKernel::Mapped(boxed) => { let $inner = boxed.$unbox(); $result }
                    AnyKernel::Normalised(boxed) => { let $inner = boxed.$unbox(); $result }
                    AnyKernel::Power(boxed) => { let $inner = boxed.$unbox(); $result }
                    AnyKernel::Scaled(boxed) => { let $inner = boxed.$unbox(); $result }
                    AnyKernel::Product(boxed) => { let $inner = boxed.$unbox(); $result }
                    AnyKernel::Sum(boxed) => { let $inner = boxed.$unbox(); $result }
                    AnyKernel::Warped(boxed) => { let $inner = boxed.$unbox(); $result }
                }
            };
        }
    };
}
crate::with_catalogue!(define_any_kernel);

impl<K: Into<Self>> From<Mapped<K>> for AnyKernel {
    fn from(mapped: Mapped<K>) -> Self {
        Self::Mapped(Box::new(Mapped {
            kernel: mapped.kernel.into(),
            map: mapped.map,
        }))
    }
}

impl<K: Into<Self>> From<Warped<K>> for AnyKernel {
    fn from(warped: Warped<K>) -> Self {
        Self::Warped(Box::new(Warped {
            kernel: warped.kernel.into(),
            warps: warped.warps,
        }))
    }
}

impl<K: Into<Self>> From<Normalised<K>> for AnyKernel {
    fn from(normalised: Normalised<K>) -> Self {
        Self::Normalised(Box::new(Normalised {
            kernel: normalised.kernel.into(),
        }))
    }
}

impl<K: Into<Self>> From<Power<K>> for AnyKernel {
    fn from(power: Power<K>) -> Self {
        Self::Power(Box::new(Power {
            kernel: power.kernel.into(),
            exponent: power.exponent,
        }))
    }
}

impl<K: Into<Self>> From<Scaled<K>> for AnyKernel {
    fn from(scaled: Scaled<K>) -> Self {
        Self::Scaled(Box::new(Scaled {
            kernel: scaled.kernel.into(),
            factor: scaled.factor,
        }))
    }
}

impl<A: Into<Self>, B: Into<Self>> From<Product<A, B>> for AnyKernel {
    fn from(Product(first, second): Product<A, B>) -> Self {
        Self::Product(Box::new(Product(first.into(), second.into())))
    }
}

impl<A: Into<Self>, B: Into<Self>> From<Sum<A, B>> for AnyKernel {
    fn from(Sum(first, second): Sum<A, B>) -> Self {
        Self::Sum(Box::new(Sum(first.into(), second.into())))
    }
}

impl AnyKernel {
    fn inner<F: Real>(&self) -> &dyn Kernel<F> {
        with_inner!(self, as_ref, kernel => kernel)
    }

    /// Checks every part, and stops before the nesting could overflow the stack or take for ever.
    fn check_within<F: Real>(&self, around: Nesting) -> Result<(), KernelError> {
        around.check()?;
        let inside = Nesting {
            operations: around.operations + 1,
            ..around
        };
        match self {
            Self::Mapped(mapped) => {
                mapped.map.check::<F>()?;
                mapped.kernel.check_within::<F>(inside)
            }
            Self::Normalised(normalised) => normalised.kernel.check_within::<F>(Nesting {
                normalisations: around.normalisations + 1,
                ..inside
            }),
            Self::Power(power) => {
                power.check_exponent()?;
                power.kernel.check_within::<F>(inside)
            }
            Self::Scaled(scaled) => {
                scaled.check_factor::<F>()?;
                scaled.kernel.check_within::<F>(inside)
            }
            Self::Product(product) => {
                product.0.check_within::<F>(inside)?;
                product.1.check_within::<F>(inside)
            }
            Self::Sum(sum) => {
                sum.0.check_within::<F>(inside)?;
                sum.1.check_within::<F>(inside)
            }
            Self::Warped(warped) => {
                warped.check_warps::<F>()?;
                warped.kernel.check_within::<F>(inside)
            }
            built_in => built_in.inner::<F>().check(),
        }
    }
}

impl<F: Real> Kernel<F> for AnyKernel {
    crate::parametric!(F);

    forward!(self => self.inner::<F>(); eval, block, prepare, prepared_block, is_psd, check_points, coordinates, metric, bandwidth, monomials);

    fn check(&self) -> Result<(), KernelError> {
        self.check_within::<F>(Nesting::default())
    }

    fn with_bandwidth(&self, sigma: f64) -> Option<Self> {
        with_inner!(self, as_ref, kernel => Kernel::<F>::with_bandwidth(kernel, sigma).map(Self::from))
    }

    fn centred_on(&self, points: ArrayView2<F>) -> Option<Self> {
        with_inner!(self, as_ref, kernel => kernel.centred_on(points).map(Self::from))
    }
}

impl<F: Real> Parametric<F> for AnyKernel {
    fn parameters(&self) -> Vec<Parameter> {
        with_inner!(self, as_ref, kernel => Parametric::<F>::parameters(kernel))
    }

    fn set_parameters(&mut self, values: &mut Values) {
        with_inner!(self, as_mut, kernel => Parametric::<F>::set_parameters(kernel, values));
    }

    fn contract(
        &self,
        points: ArrayView2<F>,
        weights: ArrayView2<F>,
        wanted: Wanted,
    ) -> Contraction<F> {
        with_inner!(self, as_ref, kernel => kernel.contract(points, weights, wanted))
    }

    fn suggestions(&self, points: ArrayView2<F>) -> Option<Vec<Option<f64>>> {
        with_inner!(self, as_ref, kernel => kernel.suggestions(points))
    }
}

/// How many operations enclose a part of an expression.
#[derive(Clone, Copy, Default)]
struct Nesting {
    operations: u32,
    normalisations: u32,
}

impl Nesting {
    /// Evaluation recurses once for each operation.
    const MAX_OPERATIONS: u32 = 256;
    /// A normalisation evaluates its kernel three times, so each one triples the work.
    const MAX_NORMALISATIONS: u32 = 6;

    fn check(self) -> Result<(), CoreError> {
        CoreError::require(
            self.operations <= Self::MAX_OPERATIONS,
            "the depth of the kernel's expression",
            self.operations.into(),
            "at most 256",
        )?;
        CoreError::require(
            self.normalisations <= Self::MAX_NORMALISATIONS,
            "the number of nested normalisations",
            self.normalisations.into(),
            "at most 6",
        )
    }
}
