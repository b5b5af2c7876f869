//! Kernels whose parameters can be learned by gradient.
//!
//! [`Parametric`] is the trait. The functions here take any [`Kernel`](crate::Kernel): one that lacks
//! the trait, such as a closure, has its bandwidth as its only parameter, if it has one, and is
//! differentiated numerically.
//!
//! ```
//! use mercer_kernels::parametric::parameters_of;
//! use mercer_kernels::{Periodic, Rbf};
//!
//! let kernel = 2.0 * Periodic::with_period(12.0) * Rbf::with_sigma(60.0);
//! let parameters = parameters_of::<f64, _>(&kernel);
//! let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
//! assert_eq!(names, ["factor", "periodic.period", "periodic.sigma", "rbf.sigma"]);
//! ```

pub(crate) mod any_kernel;
pub(crate) mod contraction;
pub(crate) mod definition;
pub(crate) mod parameter;
pub(crate) mod tiles;

pub use any_kernel::{contraction_of, parameters_of, set_parameters_of, suggestions_of};
pub use contraction::{Contraction, Wanted};
pub use definition::Parametric;
pub use parameter::{Parameter, Role, Scale, Values};
pub use tiles::{Profile, contract_radial};
