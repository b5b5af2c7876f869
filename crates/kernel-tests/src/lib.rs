//! Whether two samples differ, and whether two sets of columns depend on each other, in any way.
//!
//! By default each test tries several bandwidths at once, so there is nothing to choose. The p-values come from
//! permutations, and hold their level for any number of rows, ties included.
//!
//! ```
//! use mercer_kernel_tests::{Hsic, Mmd};
//! use ndarray::{Array1, Axis};
//!
//! let x = Array1::linspace(-1.0, 1.0, 60).insert_axis(Axis(1));
//! assert!(Hsic::default().test(&x, &x.pow2())?.p_value < 0.01);
//! assert!(Mmd::default().test(&x, &(&x * 3.0))?.p_value < 0.01);
//! # Ok::<(), mercer_kernel_tests::EstimatorError>(())
//! ```

mod aggregate;
mod hsic;
mod mmd;
mod sample;

pub use hsic::Hsic;
pub use mercer_bootstrap::{Permutations, TestOutcome};
pub use mercer_estimator::EstimatorError;
pub use mmd::{Mmd, MmdOutcome};
