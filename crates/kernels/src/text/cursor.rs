//! Reads a text from left to right: symbols, words, numbers, columns and lists.

use crate::text::column::Column;
use crate::text::error::{ExpressionError, ParseError, excerpt};
use crate::text::family::spells;

/// A place in a text, which is never at white space. A copy remembers the place for an error.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            text,
            rest: text.trim_start(),
        }
    }

    pub(super) fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    /// An error at this place. It counts the characters so far, so make one only to return it.
    pub(super) fn error(&self, cause: impl Into<ExpressionError>) -> ParseError {
        let before = &self.text[..self.text.len() - self.rest.len()];
        ParseError::new(before.chars().count() + 1, cause.into())
    }

    /// The error that something else stands where the `expected` thing should.
    pub(super) fn unexpected(&self, expected: &'static str) -> ParseError {
        let found = if self.rest.is_empty() {
            "the end of the text".to_owned()
        } else {
            format!("`{}`", excerpt(self.rest))
        };
        self.error(ExpressionError::Unexpected { expected, found })
    }

    /// Takes so many bytes, and skips the white space after them.
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start();
        taken
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !belongs(c));
        self.take(end.unwrap_or(self.rest.len()))
    }

    /// Takes the `symbol` if it comes next, and says whether it did.
    pub(super) fn eat(&mut self, symbol: char) -> bool {
        let is_next = self.rest.starts_with(symbol);
        if is_next {
            self.take(symbol.len_utf8());
        }
        is_next
    }

    /// Takes the `symbol`, or says what was `expected`.
    pub(super) fn expect(
        &mut self,
        symbol: char,
        expected: &'static str,
    ) -> Result<(), ParseError> {
        if !self.eat(symbol) {
            return Err(self.unexpected(expected));
        }
        Ok(())
    }

    /// Takes the partner of the bracket at `opening`, or says what was `expected`.
    pub(super) fn close(
        &mut self,
        opening: Self,
        expected: &'static str,
    ) -> Result<(), ParseError> {
        let is_square = opening.peek() == Some('[');
        if self.rest.is_empty() {
            let bracket = if is_square { '[' } else { '(' };
            return Err(opening.error(ExpressionError::Unclosed(bracket)));
        }
        self.expect(if is_square { ']' } else { ')' }, expected)
    }

    /// Takes a name, if one comes next. It may be several words, as `chi squared` is.
    pub(super) fn name(&mut self) -> Option<&'a str> {
        if !self.rest.starts_with(char::is_alphabetic) {
            return None;
        }
        let start = self.rest;
        while self.rest.starts_with(char::is_alphanumeric) {
            self.take_while(|c| c.is_alphanumeric() || c == '_' || c == '-');
        }
        Some(start[..start.len() - self.rest.len()].trim_end())
    }

    /// Takes `name =` and returns the name, if that comes next.
    pub(super) fn label(&mut self) -> Option<&'a str> {
        let mut ahead = *self;
        let name = ahead.name()?;
        if !ahead.eat('=') {
            return None;
        }
        *self = ahead;
        Some(name)
    }

    /// Takes `name =` if that comes next with this name.
    pub(super) fn skip_label(&mut self, name: &str) {
        let mut ahead = *self;
        if ahead.label().is_some_and(|written| spells(written, name)) {
            *self = ahead;
        }
    }

    pub(super) fn is_at_number(&self) -> bool {
        let unsigned = self.rest.strip_prefix(['+', '-']).unwrap_or(self.rest);
        unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.')
    }

    pub(super) fn number(&mut self) -> Result<f64, ParseError> {
        let mut length = 0;
        let mut allows_sign = true;
        for character in self.rest.chars() {
            match character {
                '0'..='9' | '.' => allows_sign = false,
                '+' | '-' if allows_sign => allows_sign = false,
                'e' | 'E' => allows_sign = true,
                _ => break,
            }
            length += 1;
        }

        let Ok(value) = self.rest[..length].parse() else {
            return Err(self.unexpected("a number"));
        };
        self.take(length);
        Ok(value)
    }

    /// Takes a list of numbers, such as `[1, 2]`.
    pub(super) fn numbers(&mut self) -> Result<Vec<f64>, ParseError> {
        self.list(Self::number)
    }

    /// Takes one or more items in square brackets, with commas between them.
    pub(super) fn list<T>(
        &mut self,
        mut read_item: impl FnMut(&mut Self) -> Result<T, ParseError>,
    ) -> Result<Vec<T>, ParseError> {
        let opening = *self;
        self.expect('[', "a list in square brackets")?;
        let mut items = vec![read_item(self)?];
        while self.eat(',') {
            items.push(read_item(self)?);
        }
        self.close(opening, "`,` or `]`")?;
        Ok(items)
    }

    pub(super) fn column(&mut self) -> Result<Column, ParseError> {
        if let Some(mark @ ('"' | '\'')) = self.peek() {
            return self.quoted(mark).map(Column::Name);
        }

        let start = *self;
        let written = self.take_while(|c| !",[]\"".contains(c)).trim_end();
        if written.is_empty() {
            return Err(start.unexpected("a column"));
        }
        if !written.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Column::Name(written.to_owned()));
        }
        match written.parse() {
            Ok(number) => Ok(Column::Number(number)),
            Err(_) => Err(start.unexpected("a smaller column number")),
        }
    }

    /// Takes the text between two of this quotation `mark`, in which a doubled mark stands for one.
    fn quoted(&mut self, mark: char) -> Result<String, ParseError> {
        let mut content = String::new();
        let mut rest = &self.rest[mark.len_utf8()..];
        while let Some((piece, after_mark)) = rest.split_once(mark) {
            content.push_str(piece);
            let Some(after_pair) = after_mark.strip_prefix(mark) else {
                self.rest = after_mark.trim_start();
                return Ok(content);
            };
            content.push(mark);
            rest = after_pair;
        }
        Err(self.error(ExpressionError::Unclosed(mark)))
    }
}
