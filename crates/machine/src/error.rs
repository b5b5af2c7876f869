use mercer_bootstrap::InputError;
use mercer_compose::ClassError;
use mercer_kernels::{KernelError, LinalgError};

/// Why a kernel estimator could not be fitted or used. Rows count from 0.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum MachineError {
    /// The dataset has no rows, bad weights, or parts of unequal length.
    #[error(transparent)]
    Dataset(#[from] InputError),
    /// The labels are at fault.
    #[error(transparent)]
    Classes(#[from] ClassError),
    /// A parameter, the kernel's input or the memory budget is at fault.
    #[error(transparent)]
    Kernel(#[from] KernelError),
    /// The solver stopped short of its tolerance.
    #[error(
        "the solver stopped after {steps} steps, {gap:.1e} from the optimum; scale the columns, or regularise more"
    )]
    NotConverged {
        /// The steps made.
        steps: usize,
        /// What was left, in the measure that the tolerance applies to.
        gap: f64,
    },
    /// There are more clusters than points to put in them.
    #[error(
        "there are {points} distinct points, as the kernel sees them, for {clusters} clusters; ask for fewer"
    )]
    TooFewPoints {
        /// The points that can be told apart.
        points: usize,
        /// The clusters asked for.
        clusters: usize,
    },
    /// A graph has more components than clusters were asked for, so any grouping of them is as good.
    #[error("the graph falls into {} components, the largest of {:?} distinct rows; ask for that many clusters, widen the kernel, or take more neighbours", sizes.len(), &sizes[..sizes.len().min(10)])]
    Disconnected {
        /// The distinct rows in each component, falling.
        sizes: Vec<usize>,
    },
    /// The observer asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// An error from linfa.
    #[error(transparent)]
    Linfa(#[from] linfa::Error),
}

impl From<LinalgError> for MachineError {
    fn from(error: LinalgError) -> Self {
        match error {
            LinalgError::Cancelled => Self::Cancelled,
            other => Self::Kernel(other.into()),
        }
    }
}
