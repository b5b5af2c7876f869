//! How a cell spells a number, or the lack of one.

const MISSING: [&str; 8] = ["", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "null"];

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
}

/// Whether a cell is a number or like one, as `1,200`, `$5`, `12%` and `2024-01-31` are.
pub fn is_numeral(cell: &str) -> bool {
    let has_digit = cell.bytes().any(|byte| byte.is_ascii_digit());
    has_digit
        && (!cell.chars().any(char::is_alphabetic) || cell.replace(',', ".").parse::<f64>().is_ok())
}

/// The decimal mark of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    /// A comma if some number has one that cannot be a thousands separator. Between semicolons
    /// any comma will do, unless other numbers there have points.
    pub fn of<'a>(delimiter: u8, cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let marked = |mark: char, decimal: Self| {
            cells.clone().filter(move |cell| cell.contains(mark) && decimal.parse(cell).is_some())
        };
        let could_be_thousands = |cell: &str| {
            let (whole, fraction) =
                cell.trim_start_matches(['-', '+']).split_once(',').unwrap_or_default();
            (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3
        };
        let has_points = marked('.', Self::Point).next().is_some();
        let is_decimal = |cell| delimiter == b';' || !could_be_thousands(cell);
        if !has_points && marked(',', Self::Comma).any(is_decimal) {
            Self::Comma
        } else {
            Self::Point
        }
    }

    pub fn parse(self, cell: &str) -> Option<f64> {
        if let Some(magnitude) =
            cell.strip_prefix('\u{2212}').filter(|rest| !rest.starts_with('\u{2212}'))
        {
            return self.parse(&format!("-{magnitude}"));
        }
        match self {
            Self::Point => cell.parse().ok(),
            Self::Comma => cell.replacen(',', ".", 1).parse().ok(),
        }
    }

    /// Why `cell` could not be read.
    pub fn complaint(self, cell: &str) -> &'static str {
        if cell.contains(',') && is_numeral(cell) {
            "has a comma that could mean thousands or decimals; use one decimal mark throughout, and no separators"
        } else {
            "is not a number"
        }
    }
}
