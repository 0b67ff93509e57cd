//! Works out from a sample where a table's numbers are and how they are written.

use std::cmp::Reverse;
use std::ops::Range;
use std::path::Path;

use girih_tile::{Cancellation, Error};

use super::commented;
use super::cursor::{BUFFER_BYTES, Delimiter};
use super::fault::{Fault, Parsed};
use super::header::{self, Parts, has_names, is_numbered};
use super::number::{Cell, Decimal};
use super::picks::{self, Picks};
use super::record::{Record, Spellings};
use super::sample::{MOST_RECORDS, Sample};
use crate::OpenOptions;
use crate::detect::{self, InputFormat};
use crate::input::Input;

/// The form of every row.
#[derive(Debug)]
pub struct Table {
    pub delimiter: Delimiter,
    pub decimal: Decimal,
    /// The bytes that hold the rows: those after any titles and header.
    pub body: Range<u64>,
    pub titles: usize,
    pub header: Option<Header>,
    pub has_row_names: bool,
    /// Whether it is only a guess that the first of several columns is data.
    pub may_have_names: bool,
    pub columns: usize,
    /// With any name, and with any empty fields that end each row.
    pub fields: usize,
    /// The fields that are columns, if they are not simply those after the name.
    pub picks: Option<Picks>,
    /// How many rows the guesses rest on.
    pub sampled_rows: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub offset: u64,
    /// Whether its first field stands over the row names.
    pub has_corner: bool,
}

impl Table {
    pub fn detect(input: &Input, options: &OpenOptions) -> Parsed<Self> {
        check_options(options)?;
        if let Some(names) = &options.columns {
            return picks::table(input, names, options);
        }
        let Sample { delimiter, mut records, .. } = Sample::take(input, options)?;
        let end = end_of_content(input, delimiter, &options.cancellation)?;
        records.retain(|record| record.offset < end);
        if let Some(widest) = records.iter().filter(|row| row.fields > 1).map(|row| row.filled_fields).max() {
            check_stated_names(input, options.row_names == Some(true), None, widest)?;
        }
        let is_quoted = options.header != Some(false) && header::is_quoted(&records);
        let first = if is_quoted { 1 } else { first_row(&records).ok_or_else(|| no_numbers(input, &records))? };
        let width = records[first].fields;
        let Parts { titles, header, names, rows } = match is_quoted {
            true => Parts { titles: 0, header: records.first(), names: records.first(), rows: &records[1..] },
            false => header::split(&records, first, delimiter, options.header)?,
        };
        if header.is_none() && first > 0 && options.header.is_none() && options.delimiter.is_none() {
            check_for_one_column(&records[first - 1], rows, delimiter)?;
        }
        let comment = if header.is_none() { commented::header(input, &rows[0], delimiter, options)? } else { None };
        let (header, names) = (header.or(comment.as_ref()), names.or(comment.as_ref()));
        let trailing_fields = trailing_fields(header, rows, width);
        let filled_width = width - trailing_fields;
        let has_row_names = match options.row_names {
            Some(stated) => check_stated_names(input, stated, header, filled_width).map(|()| stated)?,
            None => {
                filled_width > 1
                    && (has_names(rows)
                        || comment.as_ref().is_some_and(|names| names.announces_names)
                        || header_implies_names(header, rows, filled_width, delimiter)?)
            }
        };
        match has_row_names {
            true if options.row_names.is_some() => {}
            true => header::check_names(header, rows)?,
            false => check_cleared_row(input, end, rows, delimiter)?,
        }
        Ok(Self {
            delimiter,
            decimal: decimal_mark(rows, delimiter, options.decimal)?,
            body: header.map_or_else(|| rows[0].offset, |header| header.end)..end,
            titles,
            header: names.map(|names| Header {
                offset: names.offset,
                has_corner: has_row_names && (names.fields >= width || names.filled_fields >= filled_width),
            }),
            has_row_names,
            may_have_names: options.row_names.is_none() && !has_row_names && filled_width > 1,
            columns: filled_width - usize::from(has_row_names),
            fields: width,
            picks: None,
            sampled_rows: rows.len(),
        })
    }
}

fn check_options(options: &OpenOptions) -> Result<(), Error> {
    let is_usable =
        |byte: u8| matches!(byte, b' ' | b'\t') || (byte.is_ascii_punctuation() && !b"\"#+-.".contains(&byte));
    if let Some(byte) = options.delimiter.filter(|&byte| !is_usable(byte)) {
        let advice = "use a comma, a tab, a semicolon, a pipe or a space";
        return Err(Error::Value(format!("'{}' cannot be a delimiter; {advice}", byte.escape_ascii())));
    }
    match options.decimal {
        None | Some(b'.' | b',') => Ok(()),
        Some(byte) => Err(Error::Value(format!("'{}' cannot be a decimal mark; use '.' or ','", byte.escape_ascii()))),
    }
}

/// Where the last line ends that holds more than delimiters. Spreadsheets write such lines for cells that were
/// cleared. Above other rows they stay, as rows of NaN, so that every row keeps its position.
pub fn end_of_content(input: &Input, delimiter: Delimiter, cancellation: &Cancellation) -> Result<u64, Error> {
    let mut buffer = [0; 4096];
    let (mut position, mut end) = (input.bytes, input.bytes);
    while position > 0 {
        cancellation.check()?;
        let length = position.min(buffer.len() as u64);
        let piece = &mut buffer[..length as usize];
        input.read_at(piece, position - length)?;
        for &byte in piece.iter().rev() {
            position -= 1;
            match byte {
                // DOS programs end a file with Ctrl-Z.
                b'\n' | b'\r' | 0x1a => end = position,
                b' ' | b'\t' => {}
                _ if byte == delimiter.0 => {}
                _ => return Ok(end),
            }
        }
    }
    Ok(0)
}

/// pandas writes a last row of NaN as a spreadsheet writes one that was cleared. But it writes no whole numbers in such a
/// table, ends lines with LF alone, and seldom has several such rows unless other values are missing too.
fn check_cleared_row(input: &Input, end: u64, rows: &[Record], delimiter: Delimiter) -> Parsed<()> {
    let Some(fields) = rows.first().map(|row| row.fields) else { return Ok(()) };
    let mut tail = vec![0; (input.bytes - end).min(BUFFER_BYTES as u64) as usize];
    input.read_at(&mut tail, end)?;
    let is_row = |line: &&[u8]| line.len() + 1 == fields && line.iter().all(|&byte| byte == delimiter.0);
    let cleared = tail.split(|&byte| byte == b'\n').skip(1).take_while(is_row).count();
    let is_like_pandas = tail.starts_with(b"\n") && fields > 1 && rows.iter().all(|row| row.spellings.whole == 0);
    if is_like_pandas && (cleared == 1 || cleared > 1 && rows.iter().any(|row| row.numbers < row.fields)) {
        let cause =
            "this line of bare delimiters could be a row of missing values or no row; write NaN in it, or remove it";
        return Err(Fault::in_line(end + 1, cause));
    }
    Ok(())
}

/// Whether a file is text with one line of names and nothing else, as a shard without rows may be.
pub fn is_lone_header(path: &Path, options: &OpenOptions) -> bool {
    let input = detect::open_unpacked(path, options).ok();
    let text = input.filter(|input| detect::format_of(input).is_ok_and(|format| format == InputFormat::Text));
    let records = text.and_then(|input| Sample::take(&input, options).ok()).map(|sample| sample.records);
    records.is_some_and(|records| matches!(&records[..], [names] if names.numbers == 0 && names.words() > 0))
}

/// The first record that holds values and is as wide as most that do.
fn first_row(records: &[Record]) -> Option<usize> {
    let has_numbers = records.iter().any(|record| record.numbers > 0);
    let is_row = |record: &Record| match has_numbers {
        true => record.numbers > 0,
        false => record.texts == 0 && !(record.has_name && record.filled_fields == 1),
    };
    let votes = |width: usize| {
        let peers = records.iter().filter(|record| is_row(record) && record.fields == width);
        // A title such as `Survey of 2025` has a number too, but counts for less.
        peers.map(|record| if record.words() >= record.numbers { 1 } else { 4 }).sum::<usize>()
    };
    let rows = (0..records.len()).filter(|&position| is_row(&records[position]));
    rows.min_by_key(|&position| Reverse(votes(records[position].fields)))
}

fn no_numbers(input: &Input, records: &[Record]) -> Box<Fault> {
    let place = if records.len() < MOST_RECORDS { "the file".into() } else { format!("the first {MOST_RECORDS} rows") };
    // The first record may be a header, so the second shows the fault better.
    match records.iter().take(2).rev().find_map(|record| record.first_text.as_ref()) {
        Some(text) => {
            let cause = format!("{} is not a number, and there is no row of numbers in {place}", text.excerpt);
            Fault::in_line(text.offset, cause)
        }
        None => input.error("the file holds only comments, blank lines and delimiters").into(),
    }
}

/// `1,5` under a single name may be one number.
fn check_for_one_column(above: &Record, rows: &[Record], delimiter: Delimiter) -> Parsed<()> {
    let is_pair = |row: &Record| row.fields <= 2 && row.numbers == row.fields && row.spellings.points == 0;
    if delimiter == Delimiter::COMMA && above.fields == 1 && !rows[0].follows_gap && rows.iter().all(is_pair) {
        let cause = "this could be a title over two columns, or the name of one column with decimal commas; set the \
                     `delimiter` option to ',' for the first, or the `decimal` option to ',' for the second";
        return Err(Fault::in_line(above.offset, cause));
    }
    Ok(())
}

/// The fields at the end of every row that are empty and have no name.
fn trailing_fields(header: Option<&Record>, rows: &[Record], width: usize) -> usize {
    let filled = rows.iter().chain(header).map(|record| record.filled_fields).max().unwrap_or(0);
    let empty = width.saturating_sub(filled.max(1));
    if header.is_some() { empty } else { empty.min(1) }
}

/// Row names need a column beside them, and only they may be left out of the header.
fn check_stated_names(input: &Input, has_names: bool, header: Option<&Record>, width: usize) -> Parsed<()> {
    match header {
        _ if has_names && width < 2 => Err(input.error("`row_names` leaves no column of numbers in this table").into()),
        Some(header) if header.fields + usize::from(has_names) < width => Err(header::mismatch(header, width)),
        _ => Ok(()),
    }
}

/// Whether the header marks the first column as row names, even if they are numbers.
fn header_implies_names(header: Option<&Record>, rows: &[Record], width: usize, delimiter: Delimiter) -> Parsed<bool> {
    let Some(header) = header else { return Ok(false) };
    if header.fields >= width {
        return Ok(header.first == Cell::Empty);
    }
    // R leaves the column of row names out of the header. Between blanks, such a header could as well be a title.
    let is_index = rows.iter().all(|row| row.first_is_quoted) || (is_numbered(rows) && delimiter != Delimiter::BLANKS);
    if header.fields + 1 == width && is_index {
        return Ok(true);
    }
    Err(header::mismatch(header, width))
}

pub fn decimal_mark(rows: &[Record], delimiter: Delimiter, stated: Option<u8>) -> Parsed<Decimal> {
    let count = |of: fn(&Spellings) -> usize| rows.iter().map(|row| of(&row.spellings)).sum::<usize>();
    let (points, sure_points) = (count(|spellings| spellings.points), count(|spellings| spellings.sure_points));
    let (commas, sure_commas) = (count(|spellings| spellings.commas), count(|spellings| spellings.sure_commas));
    // Spreadsheets use semicolons where the comma is the decimal mark and the point separates thousands.
    let is_continental = delimiter == Delimiter::SEMICOLON;
    Ok(match stated {
        Some(b',') => Decimal::Comma,
        Some(_) => Decimal::Point,
        None if sure_commas > sure_points => Decimal::Comma,
        None if sure_points > 0 => Decimal::Point,
        None if is_continental && commas > 0 => Decimal::Comma,
        None if is_continental && count(|spellings| spellings.whole) > 0 => {
            let Some(number) = rows.iter().find_map(|row| row.first_point.as_ref()) else {
                return Ok(Decimal::Unsettled);
            };
            let cause = "is ambiguous: if the point is a decimal mark, set the `decimal` option; if it separates \
                         thousands, save the file without such separators";
            return Err(Fault::in_field(number.offset, number.field, format!("{} {cause}", number.excerpt)));
        }
        None if points > 0 => Decimal::Point,
        None => Decimal::Unsettled,
    })
}
