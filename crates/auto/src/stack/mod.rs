//! The `auto` model: a weighted blend of kernel models, each of which learns a kernel of its own.
//!
//! | step | where |
//! |---|---|
//! | choose the sizes of the work | `plan` |
//! | hold some rows out, and learn each member's kernel on the others | `folds`; `learn`, from `kernel` |
//! | fit each member to all the rows | `member`, on the `cells` of a `partition` if they are many |
//! | weigh the members and estimate the error, by leaving out each held-out row | `leave_out`; `blend` |
//!
//! Source of the blend: Wolpert (1992), *Stacked Generalization*.

pub(crate) mod blend;
mod cells;
mod extent;
mod folds;
mod kernel;
mod landmarks;
pub(crate) mod learn;
mod leave_out;
mod member;
pub(crate) mod model;
mod partition;
pub(crate) mod plan;
pub(crate) mod posterior;
pub(crate) mod recipe;
mod rows;
pub(crate) mod summary;
