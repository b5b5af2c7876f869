//! The functions of the Nyström approximation.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use mercer_core::CoreError;
use mercer_linalg::{Budget, Real};
use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::basis::exact::Expansion;
use crate::basis::fitted::{Features, FittedBasis, Form};
use crate::basis::whitening::{Selection, Whitening, whitening_of, whitening_of_sample};
use crate::error::KernelError;
use crate::gram::operator::GramOperator;
use crate::gram::recomputed::RecomputedGram;
use crate::kernel::Kernel;
use crate::points;

/// The functions k(·, zⱼ) around some landmarks: the Nyström approximation.
///
/// A model on it predicts with one kernel value per landmark. The factor that whitens the functions
/// is not saved, but computed when first needed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Landmarks<F, K> {
    functions: Expansion<F, K>,
    #[serde(default)]
    selection: Selection,
    #[serde(skip)]
    whitening: OnceLock<Arc<Whitening>>,
}

impl<F: Real, K: Kernel<F> + Clone> Landmarks<F, K> {
    /// Takes as the landmarks the rows of `x` at `pivots`, in their order. The pivots come from a
    /// [low-rank factorisation](GramOperator::low_rank) of the Gram matrix of `x`.
    #[doc(hidden)]
    pub fn at_pivots(
        kernel: &K,
        x: ArrayView2<F>,
        pivots: &[usize],
        budget: Budget,
    ) -> Result<Self, KernelError> {
        Self::new(kernel, points::select(x, pivots), Selection::Pivots, budget)
    }

    /// Takes as the landmarks all of a uniform `sample` of the training rows, whatever its rank.
    #[doc(hidden)]
    pub fn at_sample(kernel: &K, sample: Array2<F>, budget: Budget) -> Result<Self, KernelError> {
        Self::new(kernel, sample, Selection::Sample, budget)
    }

    fn new(
        kernel: &K,
        landmarks: Array2<F>,
        selection: Selection,
        budget: Budget,
    ) -> Result<Self, KernelError> {
        let functions = Expansion::new(kernel.clone(), landmarks);
        let whitening = Arc::new(whitening(&functions, selection, budget)?);
        Ok(Self {
            functions,
            selection,
            whitening: whitening.into(),
        })
    }
}

impl<F: Real, K: Kernel<F>> Landmarks<F, K> {
    /// The functions, whitened so that their inner products approximate the kernel.
    pub fn features(&self) -> Result<Features<'_, F>, KernelError> {
        if let Some(whitening) = self.whitening.get() {
            return Ok(Features::whitened(self, whitening));
        }

        // Only loaded landmarks come here. They were factorised once, so failing now shows damage.
        self.functions.check()?;
        let fresh =
            whitening(&self.functions, self.selection, Budget::default()).map_err(|error| {
                match error {
                    KernelError::NotPsd | KernelError::Core(CoreError::Overflow { .. }) => {
                        CoreError::Damaged("its landmarks have no positive definite Gram matrix")
                            .into()
                    }
                    other => other,
                }
            })?;
        // Not computed inside `get_or_init`: the work is parallel, and a stolen task could come
        // back here.
        let whitening = self.whitening.get_or_init(|| Arc::new(fresh));
        Ok(Features::whitened(self, whitening))
    }

    /// The landmarks that were kept, one per row.
    pub fn landmarks(&self) -> ArrayView2<'_, F> {
        self.functions.centres()
    }

    /// The rank of the approximation, which is the number of landmarks kept.
    pub fn rank(&self) -> usize {
        self.landmarks().nrows()
    }
}

impl<F: Real, K: Kernel<F>> FittedBasis<F> for Landmarks<F, K> {
    fn columns(&self) -> usize {
        self.functions.columns()
    }

    fn size(&self) -> usize {
        self.rank()
    }

    fn block(&self, x: ArrayView2<F>, functions: Range<usize>, out: ArrayViewMut2<F>) {
        self.functions.block(x, functions, out);
    }

    fn centres(&self) -> Option<ArrayView2<'_, F>> {
        Some(self.landmarks())
    }

    fn form(&self) -> Result<Form<'_, F>, KernelError> {
        self.features().map(Form::Primal)
    }

    fn check(&self) -> Result<(), KernelError> {
        self.functions.check()
    }

    fn check_values(&self) -> Result<(), KernelError> {
        self.functions.check_values()
    }

    fn check_points(&self, x: ArrayView2<F>) -> Result<(), KernelError> {
        self.functions.check_points(x)
    }
}

fn whitening<F: Real, K: Kernel<F>>(
    functions: &Expansion<F, K>,
    selection: Selection,
    budget: Budget,
) -> Result<Whitening, KernelError> {
    let gram = RecomputedGram::new(functions.kernel(), functions.centres());
    let entries = gram.tiles().cast();
    match selection {
        Selection::Pivots => whitening_of(&entries, gram.diagonal(), budget),
        Selection::Sample => whitening_of_sample(&entries, gram.diagonal(), budget),
    }
}
