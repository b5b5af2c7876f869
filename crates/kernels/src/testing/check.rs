//! Checks that a function is a positive semidefinite kernel.

use mercer_core::CoreError;
use mercer_core::dataset::check_width;
use mercer_linalg::{Budget, Eigen, Real, first_non_finite};
use ndarray::{Array2, ArrayBase, ArrayView2, Data, Ix2};

use super::strategies::generate;
use crate::error::KernelError;
use crate::gram::matrices::cross_gram;
use crate::kernel::Kernel;
use crate::points;
use crate::testing::strategies::Flavour;

/// The rounding allowed, in ε times √(k(x, x) k(x', x')).
const SLACK: f64 = 500.0;
/// Numbers of columns on both sides of each threshold at which a block changes its method.
const WIDTHS: [usize; 8] = [1, 2, 3, 4, 5, 8, 17, 33];
/// The rows of each set of test data.
const ROWS: usize = 53;

/// How a kernel or a matrix fails to be one. Rows count from 0.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// k(x, x') and k(x', x) differ.
    #[error("the value at rows {rows:?} is {} one way round and {} the other", values[0], values[1])]
    Asymmetric {
        /// The two rows.
        rows: [usize; 2],
        /// The value each way round.
        values: [f64; 2],
    },
    /// k(x, x')² exceeds k(x, x) k(x', x'), or k(x, x) is negative.
    #[error(
        "the value at rows {rows:?} is {value}, and Cauchy-Schwarz allows only {bound} either way"
    )]
    CauchySchwarz {
        /// The two rows.
        rows: [usize; 2],
        /// The value k(x, x') at those rows.
        value: f64,
        /// The bound √(k(x, x) k(x', x')).
        bound: f64,
    },
    /// The Gram matrix has a negative eigenvalue.
    #[error("scaled to a unit diagonal, the Gram matrix has the eigenvalue {0}")]
    NotPsd(f64),
    /// `block` and `eval` disagree.
    #[error("at rows {rows:?}, block gives {block} and eval gives {eval}")]
    Tile {
        /// The two rows.
        rows: [usize; 2],
        /// The value from `block`.
        block: f64,
        /// The value from `eval`.
        eval: f64,
    },
    /// The kernel's `as_parametric` gives `None`.
    #[error(
        "the kernel is not Parametric; implement that trait, and call parametric! in its impl Kernel"
    )]
    NotParametric,
    /// A contraction disagrees with finite differences of `eval`.
    #[error("contract gives {given} for {what}, which should be {expected}")]
    Contraction {
        /// The number at fault, such as the derivative by one parameter.
        what: String,
        /// Its value from `contract`.
        given: f64,
        /// Its value from `eval`.
        expected: f64,
    },
    /// The kernel could not be evaluated.
    #[error(transparent)]
    Kernel(#[from] KernelError),
}

impl Violation {
    fn is_overflow(&self) -> bool {
        matches!(
            self,
            Self::Kernel(KernelError::Core(CoreError::Overflow { .. }))
        )
    }
}

impl From<CoreError> for Violation {
    fn from(error: CoreError) -> Self {
        Self::Kernel(error.into())
    }
}

/// Runs [`check_kernel_on`] on fixed data of 1 to 33 columns: plain, with duplicates, far from the
/// origin and with mixed scales.
///
/// Data that the kernel's `check_points` refuses is tried again in absolute value, and left out if
/// it is still refused. Extreme data on which the kernel overflows is left out too. For a kernel
/// with another domain, give your own data to [`check_kernel_on`].
pub fn check_kernel<F: Real>(kernel: &impl Kernel<F>) -> Result<(), Violation> {
    let mut last_refusal = KernelError::from(CoreError::NoRows);
    let mut has_passed = false;
    for columns in WIDTHS {
        for flavour in Flavour::ALL {
            let mut x = generate::<F>(ROWS, columns, flavour, 0);
            if kernel.check_points(x.view()).is_err() {
                x = x.abs();
            }
            if let Err(refusal) = kernel.check_points(x.view()) {
                last_refusal = refusal;
                continue;
            }
            match check_kernel_on(kernel, &x) {
                Ok(()) => has_passed = true,
                Err(violation) if violation.is_overflow() && flavour.is_extreme() => {}
                Err(violation) => return Err(violation),
            }
        }
    }
    if has_passed {
        Ok(())
    } else {
        Err(last_refusal.into())
    }
}

/// Checks a kernel on the rows of `x` for symmetry, Cauchy-Schwarz and positive semidefiniteness,
/// and that `block` agrees with `eval`.
pub fn check_kernel_on<F: Real>(
    kernel: &impl Kernel<F>,
    x: &ArrayBase<impl Data<Elem = F>, Ix2>,
) -> Result<(), Violation> {
    points::check_for(kernel, x.view(), None)?;
    let tiled = cross_gram(kernel, x, x)?;
    let pointwise = Array2::from_shape_fn(tiled.dim(), |(i, j)| kernel.eval(x.row(i), x.row(j)));
    check_matrix(&pointwise)?;
    for ((i, j), &eval) in pointwise.indexed_iter() {
        let block = tiled[[i, j]].widen();
        let eval = eval.widen();
        if (block - eval).abs() > slack::<F>() * bound(pointwise.view(), i, j) {
            return Err(Violation::Tile {
                rows: [i, j],
                block,
                eval,
            });
        }
    }
    Ok(())
}

/// Checks that a matrix could be a Gram matrix.
pub fn check_matrix<F: Real>(
    matrix: &ArrayBase<impl Data<Elem = F>, Ix2>,
) -> Result<(), Violation> {
    check_width(matrix.view(), Some(matrix.nrows()))?;
    if let Some((row, _)) = first_non_finite(matrix.view()) {
        return Err(CoreError::Overflow { row }.into());
    }
    let mut scaled = Array2::zeros(matrix.dim());
    for ((i, j), value) in matrix.indexed_iter() {
        let rows = [i, j];
        let value = value.widen();
        let mirrored = matrix[[j, i]].widen();
        let bound = bound(matrix.view(), i, j);
        if (value - mirrored).abs() > slack::<F>() * bound.max(value.abs()) {
            return Err(Violation::Asymmetric {
                rows,
                values: [value, mirrored],
            });
        }
        if value.abs() > bound * (1.0 + slack::<F>()) {
            return Err(Violation::CauchySchwarz { rows, value, bound });
        }
        scaled[rows] = value / bound;
    }

    let eigen = Eigen::of(scaled.view(), Budget::default()).map_err(KernelError::from)?;
    let tolerance = slack::<F>() * matrix.nrows() as f64 / 4.0;
    match eigen.values.first() {
        Some(&least) if least < -tolerance => Err(Violation::NotPsd(least)),
        _ => Ok(()),
    }
}

fn slack<F: Real>() -> f64 {
    SLACK * F::epsilon().widen()
}

/// √(k(x, x) k(x', x')), where values that may have underflowed count as the least that have not.
fn bound<F: Real>(matrix: ArrayView2<F>, i: usize, j: usize) -> f64 {
    let least = F::min_positive_value() / F::epsilon();
    let root = |i| matrix[[i, i]].max(least).widen().sqrt();
    root(i) * root(j)
}
