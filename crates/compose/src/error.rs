use mercer_bootstrap::InputError;

/// Why labels cannot serve as classes.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ClassError {
    /// The dataset has no rows, bad weights, or parts of unequal length.
    #[error(transparent)]
    Dataset(#[from] InputError),
    /// There is nothing to tell apart.
    #[error("fewer than two classes have any weight; a classifier needs two")]
    TooFew,
    /// There are so many labels that they are likely to be quantities or identifiers.
    #[error("there are {0} classes, and the most is 1,000; merge some, or use a regression")]
    TooMany(usize),
    /// A label is not among the classes.
    #[error("the label {0} is not one of the classes")]
    Unknown(String),
    /// A class weight is negative or not finite.
    #[error("a class weight is {0}; it must be finite and not negative")]
    Weight(f64),
    /// A loaded model contradicts itself.
    #[error("the model is damaged: its margins do not match its classes; fit it again")]
    Damaged,
}

/// Why a wrapper could not be fitted. `E` is the error of the estimator inside.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ComposeError<E> {
    /// The settings or the dataset are at fault.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The labels are at fault.
    #[error(transparent)]
    Classes(#[from] ClassError),
    /// The estimator inside failed.
    #[error(transparent)]
    Fit(E),
    /// No candidate of a search could be scored.
    #[error("every candidate failed, and the first with: {0}")]
    AllFailed(String),
    /// The observer asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// An error from linfa.
    #[error(transparent)]
    Linfa(#[from] linfa::Error),
}

/// Why a pipeline could not be fitted, with the errors of its two parts.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError<A, B> {
    /// The dataset is at fault.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A step before the last failed.
    #[error(transparent)]
    First(A),
    /// The last step failed.
    #[error(transparent)]
    Last(B),
    /// An error from linfa.
    #[error(transparent)]
    Linfa(#[from] linfa::Error),
}
