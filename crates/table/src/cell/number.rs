//! How a cell spells a number.
//!
//! Most spellings have one reading: `1.5`, `1,5`, `1,234.5` and `1 234` need no context. Only a
//! number like `1,200` or `1.200` has two, and then the rest of the file decides, or it is refused.

use serde::{Deserialize, Serialize};

use crate::error::CellProblem;

/// What can stand between groups of three digits, besides the mark that is not the decimal one.
const SEPARATORS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const MINUS_SIGN: char = '\u{2212}';

/// The mark between the whole part of a number and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum DecimalMark {
    /// A point, as in `1,234.5`.
    Point,
    /// A comma, as in `1.234,5`.
    Comma,
}

impl DecimalMark {
    fn character(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

/// What the spelling of a number shows about its decimal mark.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Spelling {
    /// It has neither a point nor a comma.
    Whole,
    /// It is a number only with this decimal mark.
    Clear(DecimalMark),
    /// It has this one mark, which could stand before thousands or before decimals.
    Ambiguous(DecimalMark),
}

impl Spelling {
    fn of(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(['-', '+', MINUS_SIGN]).unwrap_or(text);
        if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.' || first == ',')
        {
            return None;
        }
        let with_point = is_number_with(digits, DecimalMark::Point);
        let with_comma = is_number_with(digits, DecimalMark::Comma);
        Some(match (with_point, with_comma) {
            (false, false) => return None,
            (true, false) => Self::Clear(DecimalMark::Point),
            (false, true) => Self::Clear(DecimalMark::Comma),
            (true, true) if digits.contains('.') => Self::Ambiguous(DecimalMark::Point),
            (true, true) if digits.contains(',') => Self::Ambiguous(DecimalMark::Comma),
            (true, true) => Self::Whole,
        })
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether text without a sign is well formed under this decimal mark. An exponent is left for the
/// parser to judge.
fn is_number_with(text: &str, decimal: DecimalMark) -> bool {
    let exponent_at = text.bytes().position(|byte| byte == b'e' || byte == b'E');
    let mantissa = &text[..exponent_at.unwrap_or(text.len())];
    let (whole, fraction) = mantissa
        .split_once(decimal.character())
        .unwrap_or((mantissa, ""));
    if !is_digits(fraction) {
        return false;
    }
    match whole.chars().find(|letter| !letter.is_ascii_digit()) {
        None => true,
        Some(separator) => {
            let is_separator =
                separator == decimal.other().character() || SEPARATORS.contains(&separator);
            is_separator && exponent_at.is_none() && is_in_thousands(whole, separator)
        }
    }
}

fn is_in_thousands(whole: &str, separator: char) -> bool {
    let mut groups = whole.split(separator);
    let first = groups.next().unwrap_or_default();
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && is_digits(first)
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// How a column's ambiguous numbers are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    /// The user named the decimal mark, so a number with the other one is an error.
    Given(DecimalMark),
    /// Other numbers show that this is the decimal mark, so the other one stands before thousands.
    Shown(DecimalMark),
    /// This mark is taken for decimals by custom. The other one could be either.
    Assumed(DecimalMark),
    /// Either mark could be either.
    Unknown,
}

impl Default for Notation {
    fn default() -> Self {
        Self::Assumed(DecimalMark::Point)
    }
}

impl Notation {
    /// Whether a point is taken to stand before thousands.
    pub(crate) fn has_thousands_points(self) -> bool {
        matches!(
            self,
            Self::Given(DecimalMark::Comma) | Self::Shown(DecimalMark::Comma)
        )
    }

    /// The notation once it is known that points stood before thousands in the training file. Custom
    /// alone then no longer makes `2.500` two and a half.
    pub(crate) fn doubting_points(self) -> Self {
        if self == Self::Assumed(DecimalMark::Point) {
            Self::Unknown
        } else {
            self
        }
    }

    /// The number that a cell spells, which may be NaN or infinite.
    #[inline]
    pub(crate) fn parse(self, text: &str) -> Result<f64, CellProblem> {
        match plain_number(text.as_bytes()) {
            Some(number) if self.has_decimal_points() || !text.contains('.') => Ok(number),
            _ => self.parse_by_spelling(text),
        }
    }

    /// Whether a point is always the decimal mark, so that every [`plain_number`] is what it seems.
    pub(crate) fn has_decimal_points(self) -> bool {
        use DecimalMark::Point;
        matches!(
            self,
            Self::Given(Point) | Self::Shown(Point) | Self::Assumed(Point)
        )
    }

    fn parse_by_spelling(self, text: &str) -> Result<f64, CellProblem> {
        let decimal = match (Spelling::of(text), self) {
            // Only `inf` and `nan` can still parse.
            (None, _) => return text.parse().map_err(|_| CellProblem::NotANumber),
            (Some(Spelling::Whole), _) => DecimalMark::Point,
            (Some(Spelling::Clear(mark)), Self::Given(given)) if mark != given => {
                return Err(CellProblem::NotANumber);
            }
            (Some(Spelling::Clear(mark)), _) => mark,
            (Some(Spelling::Ambiguous(_)), Self::Given(decimal) | Self::Shown(decimal)) => decimal,
            (Some(Spelling::Ambiguous(mark)), Self::Assumed(decimal)) if mark == decimal => decimal,
            (Some(Spelling::Ambiguous(_)), _) => return Err(CellProblem::AmbiguousMark),
        };
        let (mantissa, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
        let mut plain = String::with_capacity(text.len());
        for letter in mantissa.chars() {
            match letter {
                '0'..='9' | '-' => plain.push(letter),
                MINUS_SIGN => plain.push('-'),
                _ if letter == decimal.character() => plain.push('.'),
                _ => {}
            }
        }
        plain.extend(
            exponent
                .chars()
                .map(|letter| if letter == MINUS_SIGN { '-' } else { letter }),
        );
        plain.parse().map_err(|_| CellProblem::NotANumber)
    }
}

/// The number that a cell spells as a program would print it, with a decimal point.
#[inline]
pub(crate) fn plain_number(text: &[u8]) -> Option<f64> {
    // The parser branches on the sign, which in real columns the processor cannot predict.
    let is_negative = *text.first()? == b'-';
    let digits = &text[usize::from(is_negative)..];
    if matches!(text, [_, b'-' | b'+', ..]) {
        return None;
    }
    let size: f64 = fast_float2::parse(digits).ok()?;
    Some(f64::from_bits(
        size.to_bits() | (u64::from(is_negative) << 63),
    ))
}

/// What the numbers of a column, or of a whole file, show about the decimal mark.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Evidence {
    shows_points: bool,
    shows_commas: bool,
    has_whole_numbers: bool,
    has_ambiguous_points: bool,
    /// Whether thousands are known to be written with no mark, as in `1200`.
    has_bare_thousands: bool,
}

impl Evidence {
    /// The evidence of a column that R wrote, which never marks thousands.
    pub(crate) fn from_r() -> Self {
        Self {
            has_bare_thousands: true,
            ..Self::default()
        }
    }

    /// Whether only a cell with a comma could still change the notation.
    pub(crate) fn awaits_only_commas(self) -> bool {
        self.shows_points
    }

    pub(crate) fn observe(&mut self, text: &str) {
        if self.awaits_only_commas() && !text.bytes().any(|byte| byte == b',') {
            return;
        }
        match Spelling::of(text) {
            Some(Spelling::Clear(DecimalMark::Point)) => self.shows_points = true,
            Some(Spelling::Clear(DecimalMark::Comma)) => self.shows_commas = true,
            Some(Spelling::Whole) => {
                self.has_whole_numbers |= text != "0";
                self.has_bare_thousands |= text
                    .parse::<f64>()
                    .is_ok_and(|number| number.abs() >= 1000.0);
            }
            Some(Spelling::Ambiguous(DecimalMark::Point)) => self.has_ambiguous_points = true,
            Some(Spelling::Ambiguous(DecimalMark::Comma)) | None => {}
        }
    }

    /// The notation of each column of a file with this delimiter.
    pub(crate) fn notations(columns: &[Self], delimiter: u8) -> Vec<Notation> {
        let file = Self {
            shows_points: columns.iter().any(|column| column.shows_points),
            shows_commas: columns.iter().any(|column| column.shows_commas),
            ..Self::default()
        };
        columns
            .iter()
            .map(|column| column.notation(file, delimiter))
            .collect()
    }

    /// A column's own numbers count first, then the file's, and then the custom of its delimiter.
    fn notation(self, file: Self, delimiter: u8) -> Notation {
        use DecimalMark::{Comma, Point};

        match (self.shows_points, self.shows_commas) {
            (true, false) => return Notation::Shown(Point),
            (false, true) => return Notation::Shown(Comma),
            (true, true) => return Notation::Unknown,
            (false, false) => {}
        }
        // Beside 980, the number 1,200 could well be in thousands.
        let hints_at_thousands = self.has_whole_numbers && !self.has_bare_thousands;
        // Another column's 1,2 may be a list, and its 1.2 a version. So a mark is taken for thousands
        // only where the delimiter's custom agrees with them.
        match (delimiter, file.shows_points, file.shows_commas) {
            (b';', false, true) if hints_at_thousands => Notation::Shown(Comma),
            (b';', false, false) if hints_at_thousands => Notation::Unknown,
            (b';', false, _) => Notation::Assumed(Comma),
            (b';', true, false) => Notation::Assumed(Point),
            (_, true, false) => Notation::Shown(Point),
            (_, false, false) | (b',', true, true) => Notation::Assumed(Point),
            (b',', false, true) if self.has_ambiguous_points => Notation::Assumed(Point),
            (b',', false, true) if self.has_whole_numbers => Notation::Unknown,
            (_, false, true) => Notation::Assumed(Comma),
            (_, true, true) => Notation::Unknown,
        }
    }
}

/// Whether a cell is a number or like one, as `1,200`, `$5`, `12%` and `2024-01-31` are.
pub(crate) fn is_numeral(text: &str) -> bool {
    text.contains(|letter: char| letter.is_ascii_digit())
        && (!text.contains(char::is_alphabetic) || Notation::Unknown.parse(text).is_ok())
}
