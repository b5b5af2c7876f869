use std::ops::Range;

use mercer_linalg::{Budget, Real};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use serde::{Deserialize, Serialize};

use crate::{Basis, FittedBasis, Form, Kernel, KernelError};

/// The basis with no approximation: one function k(·, xⱼ) for each distinct training row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Exact;

impl<F: Real, K: Kernel<F> + Clone> Basis<F, K> for Exact {
    type Fitted = Expansion<F, K>;

    fn fit(
        &self,
        kernel: &K,
        points: ArrayView2<F>,
        _: Budget,
    ) -> Result<Self::Fitted, KernelError> {
        let expansion =
            Expansion { kernel: kernel.clone(), centres: points.as_standard_layout().into_owned() };
        expansion.check()?;
        Ok(expansion)
    }
}

/// The functions k(·, cⱼ) around a set of centres.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Expansion<F, K> {
    kernel: K,
    centres: Array2<F>,
}

impl<F, K> Expansion<F, K> {
    /// The kernel.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The centres, one per row.
    pub fn centres(&self) -> ArrayView2<'_, F> {
        self.centres.view()
    }
}

impl<F: Real, K: Kernel<F>> FittedBasis<F> for Expansion<F, K> {
    fn columns(&self) -> usize {
        self.centres.ncols()
    }

    fn size(&self) -> usize {
        self.centres.nrows()
    }

    fn block(&self, x: ArrayView2<F>, functions: Range<usize>, out: ArrayViewMut2<F>) {
        self.kernel.block(x, self.centres.slice(s![functions, ..]), out);
    }

    fn form(&self) -> Form<'_, F> {
        Form::Dual(&self.kernel)
    }

    fn check(&self) -> Result<(), KernelError> {
        match (self.kernel.columns(), self.columns()) {
            (Some(expected), found) if expected != found => {
                Err(KernelError::Width { expected, found })
            }
            _ => self.kernel.check(),
        }
    }
}
