//! What the `auto` model chose, and how well it expects to do.

/// What the `auto` model chose.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The two kinds of member, with their weights.
    pub members: Vec<MemberSummary>,
    /// The number of members of each kind. Each learned its kernel with other rows held out.
    pub repeats: usize,
    /// The number of cells that each member was fitted on. It is 1 for an exact fit.
    pub cells: usize,
    /// Whether the second kind of member fitted the square root of the target, because the target is skewed.
    pub fits_root: bool,
    /// The errors that are expected on new rows.
    pub errors: Vec<EstimatedError>,
    /// Whether the rows count unequally in those errors, by their own weights or by their class's.
    pub is_weighted: bool,
    /// The number of rows that they were measured on. None of them shaped the kernels that predicted it.
    pub held_out_rows: usize,
}

/// One kind of member of the `auto` model.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct MemberSummary {
    /// What its kernel was learned by.
    pub objective: mercer_kernel_learning::Objective,
    /// Its share of the blend.
    pub weight: f64,
    /// The shares of its kernel's variance that are in the Laplacian, the Matérn and the linear part.
    pub parts: Vec<f64>,
}

/// An error that is expected on new rows.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct EstimatedError {
    /// The name of the measure, as `score` has it: `rmse`, `error` or `log_loss`.
    pub name: &'static str,
    /// Its estimate.
    pub value: f64,
    /// The standard error of that estimate.
    pub standard_error: f64,
}
