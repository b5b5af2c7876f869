//! Fitted bases that are one of several kinds.

/// Implements [`FittedBasis`] for an `enum Name<F, K>` whose variants each hold one.
#[doc(hidden)]
#[macro_export]
macro_rules! fitted_basis_enum {
    ($name:ident: $($variant:ident),*) => {
        impl<F: $crate::Real, K: $crate::Kernel<F> + Clone> $crate::FittedBasis<F> for $name<F, K> {
            fn columns(&self) -> usize {
                match self { $(Self::$variant(basis) => basis.columns(),)* }
            }

            fn size(&self) -> usize {
                match self { $(Self::$variant(basis) => basis.size(),)* }
            }

            fn block(
                &self,
                x: ndarray::ArrayView2<F>,
                functions: std::ops::Range<usize>,
                out: ndarray::ArrayViewMut2<F>,
            ) {
                match self { $(Self::$variant(basis) => basis.block(x, functions, out),)* }
            }

            fn times(&self, x: ndarray::ArrayView2<F>, coefficients: ndarray::ArrayView2<F>) -> ndarray::Array2<F> {
                match self { $(Self::$variant(basis) => basis.times(x, coefficients),)* }
            }

            fn form(&self) -> Result<$crate::Form<'_, F>, $crate::KernelError> {
                match self { $(Self::$variant(basis) => basis.form(),)* }
            }

            fn check_points(&self, x: ndarray::ArrayView2<F>) -> Result<(), $crate::KernelError> {
                match self { $(Self::$variant(basis) => basis.check_points(x),)* }
            }

            fn centres(&self) -> Option<ndarray::ArrayView2<'_, F>> {
                match self { $(Self::$variant(basis) => $crate::FittedBasis::centres(basis),)* }
            }

            fn as_sparse(&self) -> Option<&dyn $crate::SparseBasis<F>> {
                match self { $(Self::$variant(basis) => basis.as_sparse(),)* }
            }

            fn check_values(&self) -> Result<(), $crate::KernelError> {
                match self { $(Self::$variant(basis) => basis.check_values(),)* }
            }

            fn check(&self) -> Result<(), $crate::KernelError> {
                match self { $(Self::$variant(basis) => basis.check(),)* }
            }
        }
    };
}
