//! Maths on slices, in the widest vectors that the processor has.
//!
//! The loops are plain and branch-free. pulp compiles each of them once per instruction set and
//! picks one at run time, so no `target-cpu` flag is needed.

mod centre;
pub(crate) mod dispatch;
mod distance;
mod exp;
pub(crate) mod lane;
mod log;
mod pairwise;
mod power;
mod trig;
mod widening;

pub use centre::centre;
pub use dispatch::{apply, for_each_row, widest};
pub use distance::{squared_distance, squared_distances, sum_over_columns};
pub use exp::{exp, exp_of, tanh};
pub use log::ln_1p;
pub use pairwise::{pairwise_sums, product_by_rows, weighted_column_sums};
pub use power::power;
pub use trig::cos_sin_turns;

pub use widening::{add_multiples, widened_dot};
