//! Keeps a label text in a spreadsheet, which would run `=1+1` and shorten `007` even between quotes. Such a label is
//! written after an apostrophe, as a spreadsheet's user would type it, and the reader takes the apostrophe off again.

use std::borrow::Cow;

use super::cursor::Field;
use super::number::{Cell, Spelling};

/// A spreadsheet shows a longer number with an exponent, and saves it so.
const MOST_DIGITS_SHOWN: usize = 11;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Whether to write an apostrophe before `label`.
pub fn needs_guard(label: &str) -> bool {
    is_changed_by_spreadsheets(label) || has_guard(label)
}

/// Whether `text` starts with an apostrophe that is no part of the label.
fn has_guard(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    // The writer also guards an empty corner and a last row named `Total`, which the reader would take for more.
    bare.len() < text.len()
        && (bare.trim().is_empty() || names_totals(bare.as_bytes()) || is_changed_by_spreadsheets(bare))
}

fn is_changed_by_spreadsheets(label: &str) -> bool {
    let bare = label.trim_ascii();
    match fast_float2::parse::<f64, _>(bare) {
        Ok(number) if bare.contains(|character: char| character.is_ascii_digit()) => {
            number.to_string() != label || bare.bytes().filter(u8::is_ascii_digit).count() > MOST_DIGITS_SHOWN
        }
        _ if matches!(Cell::of(bare.as_bytes()), Cell::Number(_, Spelling::Comma { .. })) => true,
        _ if is_like_a_date(bare) || ["true", "false"].iter().any(|word| bare.eq_ignore_ascii_case(word)) => true,
        _ => bare.starts_with(['=', '+', '-', '@']) || label.starts_with(['\t', '\r', '\n']),
    }
}

/// Such as the genes `SEPT2` and `MARCH1`, or `1-2`. A whole date loses nothing by becoming one.
fn is_like_a_date(label: &str) -> bool {
    let is_number = |text: &str| (1..=4).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_month = |text: &str| {
        let starts = |month: &&str| month.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
        text.len() >= 3 && MONTHS.iter().any(starts)
    };
    let at_digits = || label.find(|character: char| character.is_ascii_digit()).map(|at| label.split_at(at));
    let parts = label.split_once(['-', '/', ':', ' ']).or_else(at_digits);
    parts.is_some_and(|(first, second)| {
        let are_numbers = is_number(first) && is_number(second) && !label.contains(' ');
        are_numbers || is_month(first) && is_number(second) || is_number(first) && is_month(second)
    })
}

/// Whether a spreadsheet would round this integer.
pub fn is_too_long(number: &str) -> bool {
    let digits = number.strip_prefix('-').unwrap_or(number);
    digits.len() > MOST_DIGITS_SHOWN && digits.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn names_totals(name: &[u8]) -> bool {
    let name = name.trim_ascii();
    let name = name.strip_suffix(b":").unwrap_or(name);
    ["total", "totals", "grand total", "sum"].iter().any(|word| name.eq_ignore_ascii_case(word.as_bytes()))
}

/// The label that a field holds.
pub fn name_of(field: &Field) -> String {
    text_of(if field.is_quoted { field.text } else { field.text.trim_ascii() }, field.is_quoted).into_owned()
}

/// UTF-8, or else Latin-1. Between quotes, a doubled quote is one, and the guard against spreadsheets is taken off.
pub fn text_of(text: &[u8], is_quoted: bool) -> Cow<'_, str> {
    let mut text = str::from_utf8(text).map_or_else(|_| decode(text).into(), Cow::Borrowed);
    if is_quoted && text.contains('"') {
        text = text.replace("\"\"", "\"").into();
    }
    if is_quoted && text.starts_with('\'') && has_guard(&text) {
        text.to_mut().remove(0);
    }
    text
}

/// UTF-8, or else Latin-1, which keeps labels in any other encoding distinct.
pub fn decode(text: &[u8]) -> String {
    str::from_utf8(text).map_or_else(|_| text.iter().copied().map(char::from).collect(), str::to_owned)
}
