//! Parses rows into numbers.

use std::ops::Range;

use girih_tile::Span;

use super::cursor::{Cursor, Delimiter, Ending};
use super::digits::{WINDOW_BYTES, leading_number, short_number};
use super::fault::{Fault, Parsed, ragged};
use super::number::{Cell, Decimal, may_be_name, value_of};
use super::picks::Picks;
use super::stretch::bare_numbers;
use super::table::Table;
use crate::input::excerpt;

/// Fewer columns are parsed sooner one by one.
const LEAST_STRETCH: usize = 5;

/// Parses the row that starts at the cursor, and stores its `wanted` columns in `values`. The other columns are
/// checked too, so that whether a row is refused does not depend on the tiles.
pub fn parse_row(cursor: &mut Cursor, table: &Table, wanted: Span, values: &mut [f64]) -> Parsed<()> {
    if let Some(picks) = &table.picks {
        return parse_picked(cursor, table, picks, wanted, values);
    }
    let (start, names) = (cursor.offset(), usize::from(table.has_row_names));
    let mut is_finished = table.has_row_names && cursor.field()?.is_last;
    let mut column = 0;
    while !is_finished && column < table.columns {
        // Each stretch of columns is wanted or not as a whole, so the loop over it needs no test for that.
        let passed;
        (passed, column, is_finished) = match wanted.contains(column) {
            true => plain_numbers(cursor.buffered(), table, column..wanted.end, |column, value| {
                values[column - wanted.start] = value;
            }),
            false => {
                let end = if column < wanted.start { wanted.start } else { table.columns };
                plain_numbers(cursor.buffered(), table, column..end, |_, _| {})
            }
        };
        cursor.advance(passed);
        if is_finished || column == table.columns {
            break;
        }
        let value;
        (value, is_finished) = any_number(cursor, table, names + column)?;
        store(values, wanted, column, value);
        column += 1;
    }
    if is_finished && names + column == table.fields {
        Ok(())
    } else {
        finish_row(cursor, table, start, names + column, is_finished)
    }
}

/// The fields that were not picked are only counted.
fn parse_picked(cursor: &mut Cursor, table: &Table, picks: &Picks, wanted: Span, values: &mut [f64]) -> Parsed<()> {
    let (start, mut picks) = (cursor.offset(), picks.0.iter().peekable());
    let (mut fields, mut is_finished) = (0, false);
    while !is_finished {
        if picks.peek().is_some_and(|pick| pick.0 == fields) {
            let value;
            (value, is_finished) = any_number(cursor, table, fields)?;
            while let Some(&(_, column)) = picks.next_if(|pick| pick.0 == fields) {
                store(values, wanted, column, value);
            }
        } else {
            is_finished = cursor.field()?.is_last;
        }
        fields += 1;
    }
    if fields == table.fields { Ok(()) } else { Err(ragged(start, fields, table.fields)) }
}

fn store(values: &mut [f64], wanted: Span, column: usize, value: f64) {
    if wanted.contains(column) {
        values[column - wanted.start] = value;
    }
}

/// The value of the field at the cursor, and whether it ends its row.
fn any_number(cursor: &mut Cursor, table: &Table, position: usize) -> Parsed<(f64, bool)> {
    if let Some((value, length, is_last)) = plain_number(cursor.buffered(), table.delimiter, table.decimal) {
        cursor.advance(length);
        return Ok((value, is_last));
    }
    let field = cursor.field()?;
    let value = value_of(field.text, table.decimal).map_err(|cause| {
        let could_name = position == 0 && table.may_have_names && may_be_name(field.text);
        let advice =
            if could_name { "; if this column names the rows, set the `row_names` option to true" } else { "" };
        Fault::in_field(field.offset, position, cause + advice)
    })?;
    Ok((value, field.is_last))
}

/// Parses `columns` for as long as they are plain. Returns the bytes to pass, the next column, and whether the row ended.
#[inline(always)]
fn plain_numbers(
    text: &[u8],
    table: &Table,
    columns: Range<usize>,
    mut store: impl FnMut(usize, f64),
) -> (usize, usize, bool) {
    let (delimiter, decimal, mut rest) = (table.delimiter, table.decimal, text);
    let (mark, mut column) = (if decimal == Decimal::Comma { b',' } else { b'.' }, columns.start);
    // A blank may start a longer run, or end the line.
    let mut is_bare = delimiter != Delimiter::BLANKS && delimiter.0 != mark;
    while column < columns.end {
        if is_bare && columns.end - column >= LEAST_STRETCH {
            // The last number may end its line, where it has no delimiter.
            let most = columns.end - column - 1;
            let (count, length) =
                bare_numbers(rest, delimiter.0, mark, most, |count, value| store(column + count, value));
            (column, rest, is_bare) = (column + count, &rest[length..], count > 0);
        }
        let Some((value, length, is_last)) = plain_number(rest, delimiter, decimal) else {
            return (text.len() - rest.len(), column, false);
        };
        store(column, value);
        (column, rest) = (column + 1, &rest[length..]);
        if is_last {
            return (text.len() - rest.len(), column, true);
        }
    }
    (text.len() - rest.len(), columns.end, false)
}

/// The usual field: a number with nothing around it but quotes or padding. Returns its value, the bytes to pass, and
/// whether it ends its row. The parser finds the field's end, so the text is looked at only once.
#[inline(always)]
fn plain_number(text: &[u8], delimiter: Delimiter, decimal: Decimal) -> Option<(f64, usize, bool)> {
    let (start, is_quoted) = match text.first()? {
        b'"' => (1, true),
        b' ' => (delimiter.padding(text), false),
        _ => (0, false),
    };
    let (value, length) = match decimal == Decimal::Comma && (is_quoted || delimiter != Delimiter::COMMA) {
        true => leading_number_with_comma(&text[start..])?,
        false => leading_number(&text[start..])?,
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

/// A long number is parsed from a copy of the text ahead in which points and commas have changed places.
fn leading_number_with_comma(text: &[u8]) -> Option<(f64, usize)> {
    if let Some(number) = short_number(text, b',') {
        return Some(number);
    }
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
    if fields != table.fields {
        return Err(ragged(start, fields, table.fields));
    }
    stray.map_or(Ok(()), Err)
}
