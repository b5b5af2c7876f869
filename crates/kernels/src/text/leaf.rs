//! One kernel of the catalogue, with the arguments that were given for it.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use crate::algebra::any::AnyKernel;
use crate::catalogue::{
    ChiSquared, Constant, Cosine, Laplacian, Linear, Matern, Periodic, Polynomial,
    RationalQuadratic, Rbf, Sigmoid, Wendland,
};
use crate::kernel::Kernel;
use crate::parameters::check_positive;
use crate::text::error::{ExpressionError, excerpt};
use crate::text::family::{Family, spells};
use crate::text::number::{whole, write_number, write_numbers};

/// The one argument that is a list, and not a number.
pub(super) const ORIGIN: &str = "origin";
/// The arguments that are whole numbers.
const COUNTS: [&str; 2] = ["degree", "smoothness"];

/// A kernel of the catalogue in an [`Expression`](crate::Expression), which remembers the
/// arguments that were given.
///
/// ```
/// use mercer_kernels::{Expression, Periodic};
///
/// let Expression::Leaf(leaf) = "periodic(12)".parse()? else { unreachable!() };
/// assert_eq!(leaf.family(), "periodic");
/// assert_eq!(leaf.argument("period"), Some(12.0));
/// assert_eq!(leaf.argument("sigma"), None);
///
/// let rescaled = leaf.with_argument("period", 0.5)?;
/// assert_eq!(rescaled.kernel(), Periodic::with_period(0.5).into());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Leaf {
    family: Family,
    numbers: BTreeMap<&'static str, f64>,
    origin: Option<Vec<f64>>,
}

impl Leaf {
    /// The name of the kernel's family, such as `matern32` or `rational_quadratic`.
    pub fn family(&self) -> &'static str {
        self.family.name()
    }

    /// The names of all the arguments that the family takes, whether given or not.
    pub fn argument_names(&self) -> &'static [&'static str] {
        self.family.arguments()
    }

    /// The number that was given for the argument with this name, if one was.
    ///
    /// `rbf(gamma=2)` has a `gamma` and no `sigma`. See also [`is_given`](Self::is_given).
    pub fn argument(&self, name: &str) -> Option<f64> {
        self.numbers.get(name).copied()
    }

    /// The origin that was given to a linear kernel, if one was.
    pub fn origin(&self) -> Option<&[f64]> {
        self.origin.as_deref()
    }

    /// Whether the text settles the argument with this name. Where `sigma` and `gamma` are two
    /// forms of the bandwidth, either settles both.
    pub fn is_given(&self, name: &str) -> bool {
        match name {
            ORIGIN => self.origin.is_some(),
            "sigma" | "gamma" if self.family.has_two_bandwidths() => !self.numbers.is_empty(),
            _ => self.numbers.contains_key(name),
        }
    }

    /// A copy in which the argument with this name is the number `value`. A bandwidth replaces the
    /// one that was given, in either form.
    ///
    /// It is an error if the family has no such argument, or if the value is out of range.
    pub fn with_argument(&self, name: &str, value: f64) -> Result<Self, ExpressionError> {
        let name = self.find_argument(name)?;
        if name == ORIGIN {
            return Err(ExpressionError::Unexpected {
                expected: "a list for the origin",
                found: "a number".to_owned(),
            });
        }

        let mut copy = self.clone();
        if self.family.has_two_bandwidths() {
            copy.numbers.clear();
        }
        let copy = copy.with_number(name, value);
        copy.check()?;
        Ok(copy)
    }

    /// The kernel, with defaults for the arguments that were left out.
    pub fn kernel(&self) -> AnyKernel {
        let number = |name, default| self.argument(name).unwrap_or(default);
        let sigma = number("sigma", 1.0);
        let gamma = self.argument("gamma");
        match self.family {
            Family::Rbf => gamma.map_or(Rbf::with_sigma(sigma), Rbf::with_gamma).into(),
            Family::Laplacian => gamma
                .map_or(Laplacian::with_sigma(sigma), Laplacian::with_gamma)
                .into(),
            Family::ChiSquared => gamma
                .map_or(ChiSquared::with_sigma(sigma), ChiSquared::with_gamma)
                .into(),
            Family::Matern12 => Matern::one_half(sigma).into(),
            Family::Matern32 => Matern::three_halves(sigma).into(),
            Family::Matern52 => Matern::five_halves(sigma).into(),
            Family::RationalQuadratic => RationalQuadratic::with_sigma(sigma)
                .with_alpha(number("alpha", 1.0))
                .into(),
            Family::Periodic => Periodic::with_period(number("period", 1.0))
                .with_sigma(sigma)
                .into(),
            Family::Wendland => Wendland::with_radius(number("radius", 1.0))
                .with_smoothness(number("smoothness", 1.0) as u32)
                .into(),
            Family::Linear => match &self.origin {
                Some(origin) => Linear::with_origin(origin.clone().into()).into(),
                None => Linear::new().into(),
            },
            Family::Cosine => Cosine.into(),
            Family::Polynomial => Polynomial::of_degree(number("degree", 3.0) as u32)
                .with_gamma(number("gamma", 1.0))
                .with_offset(number("offset", 1.0))
                .into(),
            Family::Sigmoid => Sigmoid::with_gamma(number("gamma", 1.0))
                .with_offset(number("offset", 0.0))
                .into(),
            Family::Constant => Constant::new(number("value", 1.0)).into(),
        }
    }

    pub(super) fn new(family: Family) -> Self {
        Self {
            family,
            numbers: BTreeMap::new(),
            origin: None,
        }
    }

    /// Sets an argument without checking it.
    pub(super) fn with_number(mut self, name: &'static str, value: f64) -> Self {
        self.numbers.insert(name, value);
        self
    }

    pub(super) fn with_origin(mut self, origin: Vec<f64>) -> Self {
        self.origin = Some(origin);
        self
    }

    /// The proper name of the argument that is `written` so.
    pub(super) fn find_argument(&self, written: &str) -> Result<&'static str, ExpressionError> {
        let known = self.argument_names();
        match known.iter().find(|name| spells(written, name)) {
            Some(name) => Ok(name),
            None => Err(ExpressionError::UnknownArgument {
                family: self.family(),
                name: excerpt(written),
                known: known.to_vec(),
            }),
        }
    }

    /// Refuses values that are out of range.
    pub(super) fn check(&self) -> Result<(), ExpressionError> {
        for name in COUNTS {
            if let Some(value) = self.argument(name) {
                whole(name, value)?;
            }
        }
        if let Some(gamma) = self.argument("gamma") {
            // Some kernels keep 1/γ, and would blame a sigma that was never given.
            check_positive::<f64>("gamma", gamma, gamma)?;
        }
        Kernel::<f64>::check(&self.kernel())?;
        Ok(())
    }
}

impl Display for Leaf {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.family())?;
        if let Some(origin) = &self.origin {
            write!(f, "({ORIGIN}=")?;
            write_numbers(f, origin)?;
            return f.write_str(")");
        }
        if self.numbers.is_empty() {
            return Ok(());
        }

        let mut separator = "(";
        for (position, name) in self.argument_names().iter().enumerate() {
            let Some(value) = self.argument(name) else {
                continue;
            };
            f.write_str(separator)?;
            separator = ", ";
            if position > 0 {
                write!(f, "{name}=")?;
            }
            if COUNTS.contains(name) {
                write!(f, "{value}")?;
            } else {
                write_number(f, value)?;
            }
        }
        f.write_str(")")
    }
}
