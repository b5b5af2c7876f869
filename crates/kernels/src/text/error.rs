//! Why a text or an expression is not a kernel.

use crate::error::KernelError;

/// The most characters of the input that a message quotes.
const MAX_QUOTED: usize = 40;

/// Why a text could not be read as a kernel, and where.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("at character {position}: {cause}")]
pub struct ParseError {
    position: usize,
    cause: Box<ExpressionError>,
}

impl ParseError {
    pub(super) fn new(position: usize, cause: ExpressionError) -> Self {
        Self {
            position,
            cause: Box::new(cause),
        }
    }

    /// The character at which the fault starts, counting from 1.
    pub fn position(&self) -> usize {
        self.position
    }

    /// What is wrong at that position.
    pub fn cause(&self) -> &ExpressionError {
        &self.cause
    }
}

/// What is wrong with a kernel's expression. Text that is quoted from the input is cut short.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ExpressionError {
    /// The text breaks the grammar.
    #[error("expected {expected}, but found {found}")]
    Unexpected {
        /// What could stand here.
        expected: &'static str,
        /// What stands here.
        found: String,
    },
    /// This opening bracket or quotation mark has no partner.
    #[error("this `{0}` is never closed")]
    Unclosed(char),
    /// This closing bracket has no partner.
    #[error("this `{0}` closes nothing")]
    Unopened(char),
    /// A number stands where a kernel must.
    #[error("a number must multiply a kernel, as in `2 * rbf`; to add one, write `constant(2)`")]
    LoneNumber,
    /// No kernel or operation has this name.
    #[error("no kernel is called `{name}`; the names are {}", known.join(", "))]
    UnknownKernel {
        /// The name that was given.
        name: String,
        /// The names of the kernels and of the operations.
        known: Vec<&'static str>,
    },
    /// The kernel has no argument of this name.
    #[error("{family} has no argument `{name}`; it takes {}", list(known))]
    UnknownArgument {
        /// The kernel's family.
        family: &'static str,
        /// The name that was given.
        name: String,
        /// The names of the family's arguments.
        known: Vec<&'static str>,
    },
    /// The kernel was given more arguments than it has.
    #[error("too many arguments for {family}, which takes {}", list(known))]
    TooManyArguments {
        /// The kernel's family.
        family: &'static str,
        /// The names of the arguments that can be given by position.
        known: Vec<&'static str>,
    },
    /// This argument was given twice.
    #[error("{0} is given twice")]
    RepeatedArgument(&'static str),
    /// The bandwidth was given in both of its forms.
    #[error("sigma and gamma both set the bandwidth; give one of them")]
    TwoBandwidths,
    /// A periodic kernel lacks its period, which has no default.
    #[error("periodic needs its period, as in `periodic(12)`")]
    NoPeriod,
    /// A degree, a smoothness or an exponent is negative, huge or has a fraction.
    #[error("{name} must be a small whole number that is not negative, but is {value:?}")]
    NotWhole {
        /// What the number is for.
        name: &'static str,
        /// The number that was given.
        value: f64,
    },
    /// A value is out of range.
    #[error(transparent)]
    OutOfRange(#[from] KernelError),
    /// The rows of a linear map differ in length.
    #[error("this row of the matrix has length {found}, and the first has length {expected}")]
    RaggedMatrix {
        /// The length of the first row.
        expected: usize,
        /// The length of this row.
        found: usize,
    },
    /// The expression is nested more deeply than [`AnyKernel`](crate::AnyKernel) allows.
    #[error("{what} may be nested at most {most} deep")]
    TooDeep {
        /// What is nested.
        what: &'static str,
        /// The greatest depth allowed.
        most: usize,
    },
    /// A column has this name, where only numbers can be used.
    #[error("columns have no names here; give `{0}` as its number, counting from 0")]
    NamedColumn(String),
    /// None of the columns that reach this part of the kernel has this name.
    #[error("this part of the kernel is given no column called `{0}`")]
    UnknownColumn(String),
}

fn list(arguments: &[&str]) -> String {
    if arguments.is_empty() {
        return "none".to_owned();
    }
    arguments.join(", ")
}

/// The start of `text`, short enough for a message and free of control characters.
pub(super) fn excerpt(text: &str) -> String {
    let mut characters = text.chars();
    let mut start = String::new();
    for character in characters.by_ref().take(MAX_QUOTED) {
        if character.is_control() {
            start.extend(character.escape_default());
        } else {
            start.push(character);
        }
    }
    if characters.next().is_some() {
        start.push('…');
    }
    start
}
