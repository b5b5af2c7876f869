//! The basis that makes no approximation.

use std::ops::Range;
use std::sync::OnceLock;

use mercer_linalg::{Budget, Real, Tiled};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};
use serde::{Deserialize, Serialize};

use crate::basis::choice::Basis;
use crate::basis::fitted::{FittedBasis, Form};
use crate::error::{KernelError, require_sound};
use crate::kernel::Kernel;
use crate::monomials::Monomials;
use crate::points;
use crate::prepared::{Prepared, Side};

/// Up to this many monomials are cheap, and are used whenever there are as many rows.
const CHEAP_MONOMIALS: usize = 300;

/// The basis with no approximation: one function k(·, xⱼ) for each distinct training row.
///
/// A linear or polynomial kernel that has fewer monomials than that uses them instead. It is the
/// same model, but faster, and it keeps columns of very different sizes, which a Gram matrix
/// would round away.
///
/// That these functions suffice is the representer theorem: Schölkopf, Herbrich and Smola (2001),
/// *A Generalized Representer Theorem*.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Exact;

impl<F: Real, K: Kernel<F> + Clone> Basis<F, K> for Exact {
    type Fitted = ExactFunctions<F, K>;

    fn centred_kernel(&self, kernel: &K, points: ArrayView2<F>) -> Option<K> {
        kernel.centred_on(points)
    }

    fn fit(
        &self,
        kernel: &K,
        points: ArrayView2<F>,
        _: Budget,
    ) -> Result<Self::Fitted, KernelError> {
        // Past half the rows the Gram matrix is the cheaper, unless both are cheap.
        let most = (points.nrows() / 2).max(points.nrows().min(CHEAP_MONOMIALS));
        Ok(match kernel.monomials(points.ncols(), most) {
            Some(monomials) => ExactFunctions::Monomials(monomials),
            None => ExactFunctions::Centres(Expansion::new(kernel.clone(), points.to_owned())),
        })
    }
}

/// A fitted [`Exact`] basis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ExactFunctions<F, K> {
    /// The kernel around each distinct training row, in order of first appearance.
    Centres(Expansion<F, K>),
    /// The kernel's monomials. For the linear kernel they are the columns, in order.
    Monomials(Monomials<F>),
}

crate::fitted_basis_enum!(ExactFunctions: Centres, Monomials);

/// The functions k(·, cⱼ) around a set of centres.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Expansion<F, K> {
    kernel: K,
    #[serde(
        with = "mercer_core::pool::rows",
        bound(serialize = "F: Serialize", deserialize = "F: Deserialize<'de>")
    )]
    centres: Array2<F>,
    #[serde(skip, default = "OnceLock::new")]
    prepared_centres: OnceLock<Prepared<F>>,
}

impl<F: PartialEq, K: PartialEq> PartialEq for Expansion<F, K> {
    fn eq(&self, other: &Self) -> bool {
        self.kernel == other.kernel && self.centres == other.centres
    }
}

impl<F, K> Expansion<F, K> {
    pub(crate) fn new(kernel: K, centres: Array2<F>) -> Self {
        Self {
            kernel,
            centres,
            prepared_centres: OnceLock::new(),
        }
    }

    /// The kernel that is placed at each centre.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    /// The centres, one per row.
    pub fn centres(&self) -> ArrayView2<'_, F> {
        self.centres.view()
    }
}

impl<F: Real, K: Kernel<F>> Expansion<F, K> {
    fn fill(&self, mut x: Side<F>, functions: Range<usize>, out: ArrayViewMut2<F>) {
        let centres = self.centres.view();
        let prepared = self
            .prepared_centres
            .get_or_init(|| self.kernel.prepare(centres));
        self.kernel
            .prepared_block(&mut x, &mut prepared.side(centres, functions), out);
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
        let prepared = self.kernel.prepare(x);
        self.fill(prepared.side(x.view(), 0..x.nrows()), functions, out);
    }

    fn times(&self, x: ArrayView2<F>, coefficients: ArrayView2<F>) -> Array2<F> {
        let prepared = self.kernel.prepare(x);
        let values = Tiled::new(x.nrows(), self.size(), |rows, functions, out| {
            self.fill(prepared.side(x.view(), rows), functions, out);
        });
        values.times(coefficients)
    }

    fn centres(&self) -> Option<ArrayView2<'_, F>> {
        Some(self.centres.view())
    }

    fn form(&self) -> Result<Form<'_, F>, KernelError> {
        Ok(Form::Dual(&self.kernel))
    }

    fn check(&self) -> Result<(), KernelError> {
        require_sound(
            self.kernel.check().is_ok(),
            "a parameter of its kernel, such as sigma, is out of range",
        )?;
        require_sound(self.columns() > 0, "its centres have no columns")?;
        // One centre shows whether the kernel and the columns go together, at no cost to a
        // prediction.
        let first_centre = self.centres.slice(s![..self.size().min(1), ..]);
        require_sound(
            self.kernel.check_points(first_centre).is_ok(),
            "its kernel does not match its centres",
        )
    }

    fn check_values(&self) -> Result<(), KernelError> {
        require_sound(
            self.check_points(self.centres.view()).is_ok(),
            "a centre lies where its kernel is not defined",
        )
    }

    fn check_points(&self, x: ArrayView2<F>) -> Result<(), KernelError> {
        points::check_for(&self.kernel, x, Some(self.columns()))
    }
}
