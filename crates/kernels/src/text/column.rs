//! A column as a kernel's text refers to it.

use std::fmt::{self, Display, Formatter};

/// A column in square brackets, as in `rbf[0, age]`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Column {
    /// The column at this position, counting from 0.
    Number(usize),
    /// The column with exactly this name.
    Name(String),
}

impl Display for Column {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) if is_plain(name) => f.write_str(name),
            Self::Name(name) => write!(f, "\"{}\"", name.replace('"', "\"\"")),
        }
    }
}

/// Whether a name reads well without quotation marks.
fn is_plain(name: &str) -> bool {
    name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}
