//! The ways to choose a kernel: by the name of a family, or as an expression.

use std::str::FromStr;

use mercer_kernels::text::ParseError;
use mercer_kernels::{
    AnyKernel, Expression, Kernel, Laplacian, Linear, Matern, Polynomial, Rbf, Sigmoid,
};
use serde::{Deserialize, Serialize};

/// The degree of a polynomial kernel where none is given and none can be tuned.
pub(crate) const DEFAULT_DEGREE: u32 = 2;

/// A kernel for [`Auto::kernel`](crate::Auto::kernel). It parses from the text that `--kernel` takes.
///
/// In an expression, the numbers that are written are fixed. Those that are left out are learned, and so
/// is a factor for each part of a sum. A column in brackets is a feature of the table: a category stands
/// for all its encoded columns, and a number or a date for its axis. A period is in its column's own
/// units, which for dates are days. Every other number is in the units of the encoded columns.
///
/// ```
/// use mercer_auto::{Auto, KernelChoice, ModelKind};
///
/// let kernel: KernelChoice = "linear + periodic(365.25)[date] * rbf".parse()?;
/// let auto = Auto::target("sales").model(ModelKind::Gp).kernel(kernel);
/// # Ok::<(), mercer_kernels::text::ParseError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub enum KernelChoice {
    /// A family, whose bandwidth or degree is tuned unless an option gives it.
    Family(KernelKind),
    /// Any expression but the bare name of a [`KernelKind`].
    Expression(Expression),
}

impl From<KernelKind> for KernelChoice {
    fn from(kind: KernelKind) -> Self {
        Self::Family(kind)
    }
}

impl From<Expression> for KernelChoice {
    fn from(expression: Expression) -> Self {
        let text = expression.to_string();
        match KernelKind::ALL.into_iter().find(|kind| kind.name() == text) {
            Some(kind) => Self::Family(kind),
            None => Self::Expression(expression),
        }
    }
}

impl FromStr for KernelChoice {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Ok(text.parse::<Expression>()?.into())
    }
}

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
}

impl KernelKind {
    const ALL: [Self; 8] = [
        Self::Rbf,
        Self::Laplacian,
        Self::Matern12,
        Self::Matern32,
        Self::Matern52,
        Self::Polynomial,
        Self::Sigmoid,
        Self::Linear,
    ];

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
