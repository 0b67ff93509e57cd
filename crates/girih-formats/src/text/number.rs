//! What the text of one field means.

use crate::input::excerpt;

/// Letter case matters, since `Na` is sodium.
const MISSING: &[&str] = &["NA", "N/A", "n/a", "na", "<NA>", "#N/A", "#NA", "NULL", "null", "None", "missing", "\\N"];
const SPREADSHEET_ERRORS: &[&str] = &["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"];
pub const NOT_A_NUMBER: &str = "is not a number";
/// A number that must be respelled for the parser is copied to the stack.
const MOST_RESPELLED_BYTES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
    /// The first rows did not tell. A point is decimal, and so is a comma that cannot be grouping thousands.
    Unsettled,
}

/// How a number is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// Digits alone.
    Whole,
    /// With a decimal point. If it `may_group`, as in `1.234`, it could be a separator of thousands.
    Point {
        may_group: bool,
    },
    Comma {
        may_group: bool,
    },
    /// As `1e9`, `inf` and `true` are.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Number(f64, Spelling),
    Empty,
    Missing,
    Text,
}

impl Cell {
    pub fn of(text: &[u8]) -> Self {
        let text = trim(text);
        if text.is_empty() {
            return Self::Empty;
        }
        match fast_float2::parse(text).ok().or_else(|| parse_respelled(text)) {
            Some(value) if f64::is_nan(value) => Self::Missing,
            Some(value) => Self::Number(value, spelling(text)),
            None => match boolean(text) {
                Some(value) => Self::Number(value.into(), Spelling::Other),
                None if is_missing(text) => Self::Missing,
                None => Self::Text,
            },
        }
    }
}

pub fn boolean(text: &[u8]) -> Option<bool> {
    match text {
        b"true" | b"True" | b"TRUE" => Some(true),
        b"false" | b"False" | b"FALSE" => Some(false),
        _ => None,
    }
}

/// Whether this stands for no value in a column that is not text.
pub fn is_missing(text: &[u8]) -> bool {
    text.is_empty() || MISSING.iter().any(|word| word.as_bytes() == text)
}

/// The value of a field, or why it has none.
pub fn value_of(text: &[u8], decimal: Decimal) -> Result<f64, String> {
    let cause = match (Cell::of(text), decimal) {
        (Cell::Number(_, Spelling::Point { .. }), Decimal::Comma) => {
            "has a point, but this file's decimal mark is a comma; separators of thousands are not read"
        }
        (Cell::Number(_, Spelling::Comma { .. }), Decimal::Point) => {
            "has a comma, but this file's decimal mark is a point; separators of thousands are not read"
        }
        (Cell::Number(_, Spelling::Comma { may_group: true }), Decimal::Unsettled) => {
            "is ambiguous: if the comma is a decimal mark, set the `decimal` option; if it separates thousands, \
             save the file without such separators"
        }
        (Cell::Number(value, _), _) => return Ok(value),
        (Cell::Empty | Cell::Missing, _) => return Ok(f64::NAN),
        (Cell::Text, _) if is_formatted_number(text) => {
            "is not a plain number; save the file without separators of thousands, currency or percent signs"
        }
        (Cell::Text, _) => NOT_A_NUMBER,
    };
    Err(format!("{} {cause}", excerpt(trim(text))))
}

/// Whether text that is no number could be a row's name. What is only a damaged number must not be dropped as one.
pub fn may_be_name(text: &[u8]) -> bool {
    let is_wordlike = text.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    let has_words = pieces(text).any(|piece| piece == Cell::Text);
    is_wordlike && has_words && !is_formatted_number(text) && !is_spreadsheet_error(text)
}

/// Whether text that is no number would be numbers under another delimiter.
pub fn is_list_of_numbers(text: &[u8]) -> bool {
    pieces(text).all(|piece| piece != Cell::Text) && pieces(text).any(|piece| matches!(piece, Cell::Number(..)))
}

fn pieces(text: &[u8]) -> impl Iterator<Item = Cell> {
    text.split(|byte| b" \t,;|".contains(byte)).map(Cell::of)
}

/// Whether `text` starts with what a spreadsheet shows for a failed formula, and so is no comment.
pub fn is_spreadsheet_error(text: &[u8]) -> bool {
    let is_short_marker =
        text.strip_prefix(b"#NA").is_some_and(|rest| !rest.first().is_some_and(u8::is_ascii_alphabetic));
    is_short_marker || SPREADSHEET_ERRORS.iter().any(|error| text.starts_with(error.as_bytes()))
}

/// Whether this is a number dressed for display, such as `$1,234.50`, `(12)`, `<0.01` or `5 %`, and not a date.
fn is_formatted_number(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let digits = text
        .trim_matches(|character: char| character.is_whitespace() || "+-−–()<>=~%$€£¥₹'\"\u{fffd}".contains(character));
    let groups: Vec<_> =
        digits.split(|character: char| character.is_whitespace() || ".,'’".contains(character)).collect();
    let is_digits = |group: &&str| group.bytes().all(|byte| byte.is_ascii_digit());
    // In India, all groups but the last have two digits.
    let is_grouped =
        groups.len() <= 2 || groups[groups.len() - 2].len() == 3 || (digits.contains(',') && !digits.contains(' '));
    !digits.is_empty() && groups.iter().all(is_digits) && is_grouped
}

/// Removes spaces, the no-break ones of web pages too.
pub fn trim(text: &[u8]) -> &[u8] {
    const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
    let mut text = text.trim_ascii();
    while let Some(rest) = text.strip_prefix(NO_BREAK_SPACE).or_else(|| text.strip_suffix(NO_BREAK_SPACE)) {
        text = rest.trim_ascii();
    }
    text
}

/// Parses a number with a decimal comma, a typographic minus or Fortran's exponent.
fn parse_respelled(text: &[u8]) -> Option<f64> {
    let (sign, digits) = match text.strip_prefix("−".as_bytes()) {
        Some([b'+' | b'-', ..]) => return None,
        Some(digits) => (-1.0, digits),
        None => (1.0, text),
    };
    let mut buffer = [0; MOST_RESPELLED_BYTES];
    let plain = buffer.get_mut(..digits.len())?;
    for (position, (plain, &byte)) in plain.iter_mut().zip(digits).enumerate() {
        *plain = match (byte, digits.get(position + 1)) {
            (b',', Some(b'0'..=b'9')) => b'.',
            (b'D' | b'd', Some(b'+' | b'-')) if digits.contains(&b'.') => b'e',
            _ => byte,
        };
    }
    fast_float2::parse(plain).ok().map(|value: f64| sign * value)
}

fn spelling(number: &[u8]) -> Spelling {
    let signs = number.iter().take_while(|byte| matches!(byte, b'+' | b'-') || !byte.is_ascii()).count();
    let unsigned = &number[signs..];
    let (whole, rest) = unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let may_group = matches!(whole, [b'1'..=b'9', ..] if whole.len() <= 3)
        && matches!(rest, [_, fraction @ ..] if fraction.len() == 3 && fraction.iter().all(u8::is_ascii_digit));
    match rest.first() {
        None => Spelling::Whole,
        Some(b'.') => Spelling::Point { may_group },
        Some(b',') => Spelling::Comma { may_group },
        Some(_) => Spelling::Other,
    }
}
