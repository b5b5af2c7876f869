//! Numbers in a kernel's text.

use std::fmt::{self, Formatter};
use std::ops::Range;

use crate::text::error::ExpressionError;

/// So many significant digits tell any two `f64` apart.
const MAX_DIGITS: usize = 17;
/// The magnitudes that are printed without an exponent.
const PLAIN: Range<f64> = 1e-4..1e9;

/// Prints a number exactly, or to the formatter's precision in significant digits.
pub(super) fn write_number(f: &mut Formatter, value: f64) -> fmt::Result {
    let value = match f.precision() {
        Some(digits) => rounded(value, digits),
        None => value,
    };
    if value == 0.0 || PLAIN.contains(&value.abs()) {
        write!(f, "{value}")
    } else {
        write!(f, "{value:e}")
    }
}

fn rounded(value: f64, digits: usize) -> f64 {
    let decimals = digits.clamp(1, MAX_DIGITS) - 1;
    match format!("{value:.decimals$e}").parse::<f64>() {
        Ok(rounded) if rounded.is_finite() => rounded,
        _ => value,
    }
}

/// Prints numbers as `[1, 2, 3]`.
pub(super) fn write_numbers<'a>(
    f: &mut Formatter,
    values: impl IntoIterator<Item = &'a f64>,
) -> fmt::Result {
    write_list(f, values, |f, &value| write_number(f, value))
}

/// Prints items in square brackets, with commas between them.
pub(super) fn write_list<T>(
    f: &mut Formatter,
    items: impl IntoIterator<Item = T>,
    write_item: impl Fn(&mut Formatter, T) -> fmt::Result,
) -> fmt::Result {
    f.write_str("[")?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            f.write_str(", ")?;
        }
        write_item(f, item)?;
    }
    f.write_str("]")
}

/// Converts the `value` of the count that is called `name`.
pub(super) fn whole(name: &'static str, value: f64) -> Result<u32, ExpressionError> {
    let count = value as u32;
    if f64::from(count) != value {
        return Err(ExpressionError::NotWhole { name, value });
    }
    Ok(count)
}
