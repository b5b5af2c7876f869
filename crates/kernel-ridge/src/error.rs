use mercer_bootstrap::InputError;
use mercer_compose::ClassError;
use mercer_kernels::KernelError;
use mercer_linalg::LinalgError;

/// Why a ridge model could not be fitted or used. Rows count from 0.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum RidgeError {
    /// λ is negative or not finite.
    #[error("lambda is {0:?}; it must be finite and not negative")]
    Lambda(f64),
    /// The dataset has no rows, bad weights, or parts of unequal length.
    #[error(transparent)]
    Dataset(#[from] InputError),
    /// The labels of a classifier are at fault.
    #[error(transparent)]
    Classes(#[from] ClassError),
    /// The targets have no columns.
    #[error("the targets have no columns; give at least one")]
    NoTargets,
    /// No row can be left out with something left to predict it from.
    #[error(
        "leaving a row out needs at least 2 distinct rows and there is {0}; set sigma and lambda yourself"
    )]
    TooFewRows(usize),
    /// λ cancels a negative eigenvalue of an indefinite kernel.
    #[error("lambda = {0:?} cancels a negative eigenvalue of the kernel matrix; choose another")]
    Singular(f64),
    /// The data is too large for the float type.
    #[error("the fit overflows the float type; scale the columns, targets or weights nearer to 1")]
    Overflow,
    /// Batches were given to a basis with a function per row.
    #[error("fitting in batches needs features; set a basis such as Fourier or Nystroem")]
    NeedsFeatures,
    /// A batch has another number of targets than the first.
    #[error("the batch has {found} targets where {expected} are expected")]
    Targets {
        /// The targets of the first batch.
        expected: usize,
        /// The targets given.
        found: usize,
    },
    /// Sums over different features cannot be added.
    #[error(
        "these normal equations have different bases or targets; start both from clones of one"
    )]
    OtherBasis,
    /// A loaded model contradicts itself.
    #[error("the model is damaged: {0}; fit it again")]
    Damaged(&'static str),
    /// The observer asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// The kernel's parameters or its input are at fault.
    #[error(transparent)]
    Kernel(KernelError),
    /// Memory ran short, or a factorisation failed.
    #[error(transparent)]
    Linalg(LinalgError),
    /// An error from linfa.
    #[error(transparent)]
    Linfa(#[from] linfa::Error),
}

impl From<KernelError> for RidgeError {
    fn from(error: KernelError) -> Self {
        match error {
            KernelError::Linalg(LinalgError::Cancelled) => Self::Cancelled,
            KernelError::Linalg(error) => Self::Linalg(error),
            other => Self::Kernel(other),
        }
    }
}

impl From<LinalgError> for RidgeError {
    fn from(error: LinalgError) -> Self {
        KernelError::from(error).into()
    }
}
