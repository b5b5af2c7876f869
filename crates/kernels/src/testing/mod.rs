//! Checks that a kernel is one, and proptest strategies for your own tests.
//!
//! ```
//! use mercer_kernels::testing::{Violation, check_kernel};
//! use mercer_kernels::{Matern, Sigmoid};
//!
//! assert_eq!(check_kernel::<f32>(&Matern::one_half(1.0)), Ok(()));
//! assert!(matches!(check_kernel::<f64>(&Sigmoid::default()), Err(Violation::CauchySchwarz { .. })));
//! ```

mod check;
mod gradient;
mod strategies;

pub use check::{Violation, check_kernel, check_kernel_on, check_matrix};
pub use gradient::{check_gradient, check_gradient_on};
pub use proptest;
pub use strategies::{catalogue, expressions, points};
