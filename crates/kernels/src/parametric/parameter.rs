//! The description of one parameter of a kernel.

use std::borrow::Cow;
use std::ops::RangeInclusive;

/// A named number in a kernel, which can be learned.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, such as `rbf.sigma` or `length_scale[2]`. Two parts of an expression may have
    /// parameters of one name.
    pub name: String,
    /// Its value, as the kernel's constructor takes it.
    pub value: f64,
    /// The unconstrained scale on which it is learned.
    pub scale: Scale,
    /// What it does in the kernel.
    pub role: Role,
    /// The values that it may take.
    pub bounds: RangeInclusive<f64>,
    /// Whether learning leaves it alone, unless it is asked not to.
    pub is_fixed: bool,
}

impl Parameter {
    /// A parameter that is positive, and so is learned by its logarithm.
    pub fn positive<'a>(name: impl Into<Cow<'a, str>>, role: Role, value: f64) -> Self {
        Self {
            scale: Scale::Logarithmic,
            bounds: 0.0..=f64::INFINITY,
            ..Self::real(name, role, value)
        }
    }

    /// A parameter that may have either sign.
    pub fn real<'a>(name: impl Into<Cow<'a, str>>, role: Role, value: f64) -> Self {
        Self {
            name: name.into().into_owned(),
            value,
            scale: Scale::Linear,
            role,
            bounds: f64::NEG_INFINITY..=f64::INFINITY,
            is_fixed: false,
        }
    }

    /// The same parameter, kept within these values.
    pub fn within(self, bounds: RangeInclusive<f64>) -> Self {
        Self { bounds, ..self }
    }

    /// The same parameter, which learning leaves alone.
    pub fn fixed(self) -> Self {
        Self {
            is_fixed: true,
            ..self
        }
    }

    /// The value on the unconstrained scale.
    pub fn unconstrained(&self) -> f64 {
        self.scale.unconstrained(self.value)
    }
}

/// The scale on which a parameter can take any real value. Derivatives are taken on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// The value itself.
    Linear,
    /// The natural logarithm of the value.
    Logarithmic,
}

impl Scale {
    /// Takes a value to this scale.
    pub fn unconstrained(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Logarithmic => value.ln(),
        }
    }

    /// Takes a number on this scale back to a value.
    pub fn value(self, unconstrained: f64) -> f64 {
        match self {
            Self::Linear => unconstrained,
            Self::Logarithmic => unconstrained.exp(),
        }
    }
}

/// What a parameter does in its kernel, which decides how a search for it starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// The distance over which the kernel falls, as `Kernel::bandwidth` gives it.
    Bandwidth,
    /// A number by which one column is divided.
    LengthScale,
    /// A factor on the kernel's values.
    Factor,
    /// The distance after which the kernel repeats.
    Period,
    /// A number in a map of the rows, such as an entry of a matrix or a rise of a warp.
    Map,
    /// Any other number.
    Shape,
}

/// New values for a kernel's parameters, which its parts take in turn.
#[derive(Debug)]
pub struct Values<'a>(std::slice::Iter<'a, f64>);

impl<'a> Values<'a> {
    /// The values, in the order of the parameters.
    pub fn new(values: &'a [f64]) -> Self {
        Self(values.iter())
    }

    /// Takes the next value.
    ///
    /// # Panics
    ///
    /// It panics if there are fewer values than parameters.
    pub fn take(&mut self) -> f64 {
        *self.0.next().expect("one value for each parameter")
    }
}
