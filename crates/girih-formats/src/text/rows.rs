//! Parses rows into numbers.

use girih_tile::Span;

use super::cursor::{Cursor, Delimiter, Ending};
use super::fault::{Fault, Parsed, ragged};
use super::number::{Cell, Decimal, value_of};
use super::table::Table;
use crate::input::excerpt;

/// Parses the row that starts at the cursor, and stores its `wanted` columns in `values`. The other columns are
/// checked too, so that whether a row is refused does not depend on the tiles.
pub fn parse_row(cursor: &mut Cursor, table: &Table, wanted: Span, values: &mut [f64]) -> Parsed<()> {
    let (start, names) = (cursor.offset(), usize::from(table.has_row_names));
    let mut is_finished = table.has_row_names && cursor.field()?.is_last;
    let mut column = 0;
    let mut store = |column: usize, value| {
        if let Some(slot) = values.get_mut(column.wrapping_sub(wanted.start)) {
            *slot = value;
        }
    };
    while !is_finished && column < table.columns {
        let (text, mut passed) = (cursor.buffered(), 0);
        while !is_finished
            && column < table.columns
            && let Some((value, length, is_last)) = plain_number(&text[passed..], table)
        {
            store(column, value);
            (passed, column, is_finished) = (passed + length, column + 1, is_last);
        }
        cursor.advance(passed);
        if is_finished || column == table.columns {
            break;
        }
        let field = cursor.field()?;
        let value = value_of(field.text, table.decimal);
        store(column, value.map_err(|cause| Fault::in_field(field.offset, names + column, cause))?);
        (column, is_finished) = (column + 1, field.is_last);
    }
    if is_finished && names + column == table.fields() {
        Ok(())
    } else {
        finish_row(cursor, table, start, names + column, is_finished)
    }
}

/// The usual field: a number with nothing around it but quotes or padding. Returns its value, the bytes to pass, and
/// whether it ends its row. The parser finds the field's end, so the text is looked at only once.
#[inline(always)]
fn plain_number(text: &[u8], table: &Table) -> Option<(f64, usize, bool)> {
    let delimiter = table.delimiter;
    let (start, is_quoted) = match text.first()? {
        b'"' => (1, true),
        b' ' => (delimiter.padding(text), false),
        _ => (0, false),
    };
    let (value, length) = match table.decimal == Decimal::Comma && (is_quoted || delimiter != Delimiter::COMMA) {
        true => leading_number_with_comma(&text[start..])?,
        false => fast_float2::parse_partial(&text[start..]).ok()?,
    };
    let end = start + length + usize::from(is_quoted);
    if is_quoted && text.get(end - 1) != Some(&b'"') {
        return None;
    }
    if text.get(end) == Some(&delimiter.0) && delimiter != Delimiter::BLANKS {
        return Some((value, end + 1, false));
    }
    match delimiter.ending(&text[end..]) {
        Ending::Field(length) => Some((value, end + length, false)),
        Ending::Record(length) => Some((value, end + length, true)),
        Ending::MoreContent | Ending::OutOfText => None,
    }
}

/// Parses a copy of the text ahead in which points and commas have changed places.
fn leading_number_with_comma(text: &[u8]) -> Option<(f64, usize)> {
    const WINDOW_BYTES: usize = 32;
    let mut window = *text.first_chunk::<WINDOW_BYTES>()?;
    for byte in &mut window {
        *byte ^= if matches!(byte, b',' | b'.') { b',' ^ b'.' } else { 0 };
    }
    // A number that the window cuts short is not followed by a delimiter, so the caller will not take it.
    fast_float2::parse_partial(window).ok()
}

/// Checks what is left of a row after its first `fields`: the right number of fields, all empty.
fn finish_row(cursor: &mut Cursor, table: &Table, start: u64, mut fields: usize, mut is_finished: bool) -> Parsed<()> {
    let mut stray = None;
    while !is_finished {
        let field = cursor.field()?;
        if stray.is_none() && Cell::of(field.text) != Cell::Empty {
            let cause = "stands in a column that has no name and is empty in the first rows; name it in a header";
            stray = Some(Fault::in_field(field.offset, fields, format!("{} {cause}", excerpt(field.text))));
        }
        (fields, is_finished) = (fields + 1, field.is_last);
    }
    if fields != table.fields() {
        return Err(ragged(start, fields, table.fields()));
    }
    stray.map_or(Ok(()), Err)
}
