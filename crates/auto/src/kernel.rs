//! The families of kernels that can be chosen by name.

use mercer_kernels::{AnyKernel, Kernel, Laplacian, Linear, Matern, Polynomial, Rbf, Sigmoid};
use serde::{Deserialize, Serialize};

/// A family of kernels, whose bandwidth σ or degree K can be tuned.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum KernelKind {
    /// The Gaussian kernel, exp(-|x - x'|² / 2σ²).
    #[default]
    Rbf,
    /// The Laplacian kernel, exp(-|x - x'|₁ / σ).
    Laplacian,
    /// The Matérn kernel with ν = 1/2, exp(-|x - x'| / σ).
    Matern12,
    /// The Matérn kernel with ν = 3/2.
    Matern32,
    /// The Matérn kernel with ν = 5/2.
    Matern52,
    /// The polynomial kernel, (1 + x·x')ᴷ.
    Polynomial,
    /// The sigmoid kernel, tanh(x·x').
    Sigmoid,
    /// The linear kernel, x·x'.
    Linear,
    /// The Gaussian kernel plus the linear one, which carries a trend on beyond the training rows.
    RbfLinear,
}

impl KernelKind {
    /// The name of the family in lower case, such as `matern32`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rbf => "rbf",
            Self::Laplacian => "laplacian",
            Self::Matern12 => "matern12",
            Self::Matern32 => "matern32",
            Self::Matern52 => "matern52",
            Self::Polynomial => "polynomial",
            Self::Sigmoid => "sigmoid",
            Self::Linear => "linear",
            Self::RbfLinear => "rbf-linear",
        }
    }

    /// The member of the family with this bandwidth or this degree, whichever it has.
    pub(crate) fn kernel(self, sigma: f64, degree: u32) -> AnyKernel {
        match self {
            Self::Rbf => Rbf::with_sigma(sigma).into(),
            Self::Laplacian => Laplacian::with_sigma(sigma).into(),
            Self::Matern12 => Matern::one_half(sigma).into(),
            Self::Matern32 => Matern::three_halves(sigma).into(),
            Self::Matern52 => Matern::five_halves(sigma).into(),
            Self::Polynomial => Polynomial::up_to_degree(degree).into(),
            Self::Sigmoid => Sigmoid::default().into(),
            Self::Linear => Linear::new().into(),
            Self::RbfLinear => {
                let sum = Self::Rbf.kernel(sigma, degree) + Self::Linear.kernel(sigma, degree);
                AnyKernel::Sum(Box::new(sum))
            }
        }
    }

    pub(crate) fn has_bandwidth(self) -> bool {
        Kernel::<f64>::bandwidth(&self.kernel(1.0, 1)).is_some()
    }
}

/// The kernel at another bandwidth, or as it is if it has none.
pub(crate) fn with_sigma(kernel: &AnyKernel, sigma: f64) -> AnyKernel {
    Kernel::<f64>::with_bandwidth(kernel, sigma).unwrap_or_else(|| kernel.clone())
}
