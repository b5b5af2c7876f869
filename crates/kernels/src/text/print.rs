//! Prints a kernel's text, with only the parentheses that its grouping needs.

use std::fmt::{self, Display, Formatter};

use serde::{Serialize, Serializer};

use crate::algebra::any::AnyKernel;
use crate::text::expression::Expression;
use crate::text::number::{write_list, write_number, write_numbers};
use crate::text::warp::write_warp;

/// How tightly an expression holds together, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Sum,
    Product,
    Power,
    Atom,
}

impl Precedence {
    fn of(expression: &Expression) -> Self {
        match expression {
            Expression::Sum(..) => Self::Sum,
            Expression::Product(..) | Expression::Scaled { .. } => Self::Product,
            Expression::Power { .. } => Self::Power,
            _ => Self::Atom,
        }
    }
}

/// Prints an `operand`, in parentheses if it holds together less tightly than its place `needs`.
fn write_operand(f: &mut Formatter, operand: &Expression, needs: Precedence) -> fmt::Result {
    if Precedence::of(operand) >= needs {
        return operand.fmt(f);
    }
    f.write_str("(")?;
    operand.fmt(f)?;
    f.write_str(")")
}

/// Prints the start of a call: the `function`, the opening parenthesis and the `kernel`.
fn open_call(f: &mut Formatter, function: &str, kernel: &Expression) -> fmt::Result {
    write!(f, "{function}(")?;
    kernel.fmt(f)
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Leaf(leaf) => leaf.fmt(f),
            Self::Sum(first, second) => {
                write_operand(f, first, Precedence::Sum)?;
                f.write_str(" + ")?;
                write_operand(f, second, Precedence::Product)
            }
            Self::Product(first, second) => {
                write_operand(f, first, Precedence::Product)?;
                f.write_str(" * ")?;
                write_operand(f, second, Precedence::Power)
            }
            Self::Scaled { kernel, factor } => {
                write_number(f, *factor)?;
                f.write_str(" * ")?;
                match **kernel {
                    // Numbers in a row all scale the kernel that follows them.
                    Self::Scaled { .. } => kernel.fmt(f),
                    _ => write_operand(f, kernel, Precedence::Power),
                }
            }
            Self::Power { kernel, exponent } => {
                write_operand(f, kernel, Precedence::Atom)?;
                write!(f, "^{exponent}")
            }
            Self::Columns { kernel, columns } => {
                write_operand(f, kernel, Precedence::Atom)?;
                write_list(f, columns, |f, column| column.fmt(f))
            }
            Self::Normalised(kernel) => {
                open_call(f, "normalised", kernel)?;
                f.write_str(")")
            }
            Self::LengthScales { kernel, scales } => {
                open_call(f, "length_scales", kernel)?;
                f.write_str(", ")?;
                write_numbers(f, scales)?;
                f.write_str(")")
            }
            Self::Warped { kernel, warps } => {
                open_call(f, "warped", kernel)?;
                f.write_str(", ")?;
                write_list(f, warps, write_warp)?;
                f.write_str(")")
            }
            Self::LinearMap { kernel, matrix } => {
                open_call(f, "linear_map", kernel)?;
                f.write_str(", ")?;
                write_list(f, matrix.rows(), write_numbers)?;
                f.write_str(")")
            }
        }
    }
}

/// Prints the text that [`Expression`] describes, with every argument. A precision, as in `{:.3}`,
/// is a number of significant digits.
impl Display for AnyKernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Expression::from(self).fmt(f)
    }
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
