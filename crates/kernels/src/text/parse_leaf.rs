//! Parses the arguments of a kernel of the catalogue.

use crate::text::cursor::Cursor;
use crate::text::error::{ExpressionError, ParseError};
use crate::text::family::Family;
use crate::text::leaf::{Leaf, ORIGIN};

/// Reads the arguments, if any, that follow the name of the `family`, which was at `start`.
pub(super) fn parse_leaf<'a>(
    cursor: &mut Cursor<'a>,
    family: Family,
    start: Cursor<'a>,
) -> Result<Leaf, ParseError> {
    let mut arguments = Arguments {
        family,
        leaf: Leaf::new(family),
        next_position: Some(0),
        first_suspect: None,
    };

    let opening = *cursor;
    if cursor.eat('(') {
        if !matches!(cursor.peek(), Some(')') | None) {
            arguments.read_one(cursor)?;
            while cursor.eat(',') {
                arguments.read_one(cursor)?;
            }
        }
        cursor.close(opening, "`,` or `)`")?;
    }

    let leaf = arguments.leaf;
    if family == Family::Periodic && !leaf.is_given("period") {
        return Err(start.error(ExpressionError::NoPeriod));
    }
    if let Err(cause) = leaf.check() {
        return Err(match arguments.first_suspect {
            Some(suspect) => suspect.place.error(suspect.cause),
            None => start.error(cause),
        });
    }
    Ok(leaf)
}

/// The arguments that have been read so far.
struct Arguments<'a> {
    family: Family,
    leaf: Leaf,
    /// The position of the next argument, until one is given by name.
    next_position: Option<usize>,
    first_suspect: Option<Suspect<'a>>,
}

/// A value that put the kernel out of range. A later one may bring it back, because the range of
/// the rational quadratic's sigma depends on its alpha.
struct Suspect<'a> {
    place: Cursor<'a>,
    cause: ExpressionError,
}

impl<'a> Arguments<'a> {
    fn read_one(&mut self, cursor: &mut Cursor<'a>) -> Result<(), ParseError> {
        let start = *cursor;
        let name = self.read_name(cursor)?;
        if self.leaf.is_given(name) {
            let is_repeated = name == ORIGIN || self.leaf.argument(name).is_some();
            return Err(start.error(if is_repeated {
                ExpressionError::RepeatedArgument(name)
            } else {
                ExpressionError::TwoBandwidths
            }));
        }

        let place = *cursor;
        self.leaf = if name == ORIGIN {
            self.leaf.clone().with_origin(cursor.numbers()?)
        } else {
            self.leaf.clone().with_number(name, cursor.number()?)
        };
        match self.leaf.check() {
            Ok(()) => self.first_suspect = None,
            Err(cause) => {
                self.first_suspect.get_or_insert(Suspect { place, cause });
            }
        }
        Ok(())
    }

    /// Reads the next argument's name, or infers it from its position.
    fn read_name(&mut self, cursor: &mut Cursor<'a>) -> Result<&'static str, ParseError> {
        let start = *cursor;
        if let Some(written) = cursor.label() {
            self.next_position = None;
            let name = self.leaf.find_argument(written);
            return name.map_err(|cause| start.error(cause));
        }

        if matches!(cursor.peek(), Some(')') | None) {
            return Err(start.unexpected("an argument"));
        }
        let Some(position) = self.next_position else {
            return Err(start.unexpected("`name=value` after a named argument"));
        };
        let known = self.family.positional();
        let Some(name) = known.get(position) else {
            return Err(start.error(ExpressionError::TooManyArguments {
                family: self.family.name(),
                known: known.to_vec(),
            }));
        };
        self.next_position = Some(position + 1);
        Ok(name)
    }
}
