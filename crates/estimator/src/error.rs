//! The one error of all the kernel estimators.

use mercer_core::{CoreError, ErrorExt};
use mercer_kernels::{KernelError, LinalgError};

/// Why a kernel estimator could not be fitted or used.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum EstimatorError {
    /// A parameter or the dataset is at fault, or another cause that all crates share.
    #[error(transparent)]
    Core(#[from] CoreError),
    /// The kernel or the basis does not suit the estimator or the data.
    #[error(transparent)]
    Kernel(KernelError),
    /// Memory ran short, or a factorisation or a linear solver failed.
    #[error(transparent)]
    Linalg(LinalgError),
    /// An optimiser stopped short of its tolerance.
    #[error(
        "the solver stopped after {steps} steps, {gap:.1e} from the optimum; scale the columns, or regularise more"
    )]
    NotConverged {
        /// The number of steps that it made.
        steps: usize,
        /// How far it was from the optimum, in the measure that the tolerance applies to.
        gap: f64,
    },
    /// The fit does not stay within the range of the float type.
    #[error("the fit overflows the float type; scale the columns, targets or weights nearer to 1")]
    Overflow,
    /// The targets of a regression have no columns.
    #[error("the targets have no columns; give at least one")]
    NoTargets,
    /// With only this many distinct rows, none can be left out and predicted from the others.
    #[error(
        "leaving a row out needs at least 2 distinct rows and there is {0}; set sigma and lambda yourself"
    )]
    TooFewRows(usize),
    /// This λ cancels a negative eigenvalue of an indefinite kernel.
    #[error("lambda = {0:?} cancels a negative eigenvalue of the kernel matrix; choose another")]
    Singular(f64),
    /// A parameter was named that the kernel does not have.
    #[error("the kernel has no parameter {name}; it has {}", known.join(", "))]
    UnknownParameter {
        /// The name or the position that was given.
        name: String,
        /// The names that it has, without their indices.
        known: Vec<String>,
    },
    /// Batches were given to a basis that has a function for each row.
    #[error("fitting in batches needs features; set a basis such as Fourier or Nystroem")]
    NeedsFeatures,
    /// A batch has another number of targets than the first batch.
    #[error("the batch has {found} targets where {expected} are expected")]
    Targets {
        /// The number of targets of the first batch.
        expected: usize,
        /// The number of targets given.
        found: usize,
    },
    /// Sums over different features cannot be added.
    #[error(
        "these normal equations have different bases or targets; start both from clones of one"
    )]
    OtherBasis,
    /// There are more clusters than points to put in them.
    #[error(
        "there are {points} distinct points, as the kernel sees them, for {clusters} clusters; ask for fewer"
    )]
    TooFewPoints {
        /// The number of points that can be told apart.
        points: usize,
        /// The number of clusters that were asked for.
        clusters: usize,
    },
    /// A graph has more components than clusters were asked for, so any grouping of them is as good.
    #[error("the graph falls into {} components, the largest of {:?} distinct rows; ask for that many clusters, widen the kernel, or take more neighbours", sizes.len(), &sizes[..sizes.len().min(10)])]
    Disconnected {
        /// The number of distinct rows in each component, from the largest down.
        sizes: Vec<usize>,
    },
}

impl EstimatorError {
    /// The same error with its row renumbered, as from a row of a block to a row of the dataset.
    pub fn map_row(self, renumber: impl FnOnce(usize) -> usize) -> Self {
        match self {
            Self::Core(cause) => Self::Core(cause.map_row(renumber)),
            other => other,
        }
    }
}

/// Each cause has one place, whichever crate it came through.
impl From<KernelError> for EstimatorError {
    fn from(error: KernelError) -> Self {
        match error {
            KernelError::Core(cause) => Self::Core(cause),
            KernelError::Linalg(cause) => Self::Linalg(cause),
            other => Self::Kernel(other),
        }
    }
}

impl From<LinalgError> for EstimatorError {
    fn from(error: LinalgError) -> Self {
        KernelError::from(error).into()
    }
}

impl From<linfa::Error> for EstimatorError {
    fn from(error: linfa::Error) -> Self {
        Self::Core(error.into())
    }
}

impl ErrorExt for EstimatorError {
    fn core(&self) -> Option<&CoreError> {
        match self {
            Self::Core(cause) => Some(cause),
            _ => None,
        }
    }
}
