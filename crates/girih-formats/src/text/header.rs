//! Tells titles and a header from the data under them. A wrong guess would lose a row or invent one, so a line that
//! could be either is refused.

use super::cursor::Delimiter;
use super::fault::{Fault, Parsed, count_of_fields, ragged};
use super::number::{Cell, Spelling};
use super::quantity::are_measurements;
use super::record::Record;

const ADVICE: &str = "set the `header` option to say which";
const YEARS: std::ops::RangeInclusive<f64> = 1800.0..=2200.0;

/// The sampled records of a table, less its titles.
pub struct Parts<'a> {
    pub titles: usize,
    pub header: Option<&'a Record>,
    /// The header, or the line above it if `header` is stated and that line could be one too, as names over units are.
    pub names: Option<&'a Record>,
    pub rows: &'a [Record],
}

/// Whether the first record has every field in quotes, over rows as wide that have no number in quotes but perhaps a
/// name. R and Girih write tables so, and such a header may hold numbers alone. A decimal comma needs its quotes.
pub fn is_quoted(records: &[Record]) -> bool {
    let [top, rows @ ..] = records else { return false };
    let is_plain = |row: &Record| {
        let quoted_names = usize::from(row.first_is_quoted && row.fields > 1);
        let texts = usize::from(quoted_names == 1 && row.first == Cell::Text && !row.has_name);
        let is_like_others = row.fields == top.fields && row.first_is_quoted == rows[0].first_is_quoted;
        is_like_others && row.quoted_fields == quoted_names && row.texts == texts
    };
    let has_plain_commas = top.spellings.commas > 0 && top.words() == 0;
    top.quoted_fields == top.fields && !has_plain_commas && !rows.is_empty() && rows.iter().all(is_plain)
}

/// `first` is the first record that has numbers and the table's width. `stated` is the caller's `header` option.
pub fn split(records: &[Record], first: usize, delimiter: Delimiter, stated: Option<bool>) -> Parsed<Parts<'_>> {
    let width = records[first].fields;
    let header = match (text_header(records, first, delimiter, stated)?, stated) {
        (Some(position), Some(false)) => {
            return Ok(Parts { titles: position, header: None, names: None, rows: &records[position..] });
        }
        (Some(position), _) => Some(position),
        (None, Some(stated)) => stated.then_some(first),
        (None, None) => is_header_with_numbers(&records[first], &records[first + 1..])?.then_some(first),
    };
    let start = header.unwrap_or_else(|| first - rows_without_numbers(records, first));
    for (position, title) in records[..start].iter().enumerate() {
        let is_set_apart = header.is_some() || records[position + 1..=start].iter().any(|record| record.follows_gap);
        let is_like_data = !title.is_empty() && title.numbers >= title.words();
        let is_only_data = title.words() == 0 && (title.numbers > 1 || header.is_none());
        if is_like_data && (is_only_data || !is_set_apart) {
            return Err(ragged(title.offset, title.fields, width));
        }
    }
    let (skipped, rows) = records.split_at(start + usize::from(header.is_some()));
    let is_misdelimited = |record: &&Record| record.lists > 0 && record.lists == record.words();
    if let Some(record) = skipped.iter().find(is_misdelimited).filter(|_| stated != Some(true)) {
        let cause = "this line holds only numbers, but not with the delimiter of the rows below; delimit it like \
                     them if it is data, or start it with `#` if it is not";
        return Err(Fault::in_line(record.offset, cause));
    }
    if let [second, ..] = rows
        && let Some(text) = second.first_text.as_ref().filter(|_| second.numbers == 0 && second.texts > 0)
    {
        let advice = "if this line belongs to the header, as a row of units does, set the `header` option to true";
        return Err(Fault::in_field(text.offset, text.field, format!("{} is not a number; {advice}", text.excerpt)));
    }
    let upper = if stated == Some(true) { text_header(records, first, delimiter, None).ok().flatten() } else { None };
    let [header, names] = [header, upper.or(header)].map(|position| position.map(|position| &records[position]));
    Ok(Parts { titles: start, header, names, rows })
}

/// Whether the first column holds names, judged by its own values.
pub fn has_names(rows: &[Record]) -> bool {
    let names = rows.iter().filter(|row| row.has_name && row.fields > 1).count();
    let others = rows.iter().filter(|row| !row.has_name && !matches!(row.first, Cell::Empty | Cell::Missing)).count();
    names > 0 && (others == 0 || (names >= 3 && names > others))
}

/// Refuses to drop a first column whose names all look like measurements, unless its header says that they are names.
pub fn check_names(header: Option<&Record>, rows: &[Record]) -> Parsed<()> {
    let is_announced = |header: &Record| {
        header.announces_names || header.first == Cell::Empty || header.fields < rows[0].filled_fields
    };
    let names = rows.iter().filter(|row| row.has_name).map(|row| row.quantity.as_ref());
    let Some(names) = names.collect::<Option<Vec<_>>>() else { return Ok(()) };
    let quantities: Vec<_> = names.iter().map(|(quantity, _)| quantity).collect();
    match names.first() {
        Some((_, first)) if are_measurements(&quantities) && !header.is_some_and(is_announced) => {
            let cause = "is not a plain number; remove the units or separators if this column is data, or set the \
                         `row_names` option to true if it names the rows";
            Err(Fault::in_field(first.offset, 0, format!("{} {cause}", first.excerpt)))
        }
        _ => Ok(()),
    }
}

/// Whether the first column numbers the rows, from 0 or from 1.
pub fn is_numbered(rows: &[Record]) -> bool {
    let counts_from = |start: usize| {
        rows.iter().zip(start..).all(|(row, number)| row.first == Cell::Number(number as f64, Spelling::Whole))
    };
    rows.len() >= 2 && (counts_from(0) || counts_from(1))
}

pub fn mismatch(header: &Record, width: usize) -> Box<Fault> {
    let advice = "name every column, set the `row_names` option to true if the first names the rows, or put a blank \
                  line under a title";
    let cause = format!("the header has {}, but the rows have {width}; {advice}", count_of_fields(header.fields));
    Fault::in_line(header.offset, cause)
}

/// The position of a header that holds no numbers.
fn text_header(records: &[Record], first: usize, delimiter: Delimiter, stated: Option<bool>) -> Parsed<Option<usize>> {
    let (width, filled_width) = (records[first].fields, records[first].filled_fields);
    let is_text = |record: &Record| record.numbers == 0 && (record.texts > 0 || (record.has_name && width == 1));
    // R leaves the column of row names out of the header, and delimiters at the end of a line may differ.
    let fits = |record: &Record| record.filled_fields <= width && record.fields + 1 >= filled_width;
    let is_header = |record: &Record| is_text(record) && fits(record) && (record.fields > 1 || width == 1);
    let Some(mut position) = records[..first].iter().rposition(is_header) else {
        let Some(above) = records[..first].last().filter(|_| !records[first].follows_gap) else { return Ok(None) };
        let is_one_name = above.has_name && above.fields == 1;
        let is_over_index = is_one_name && filled_width == 2 && is_numbered(&records[first..]);
        if is_over_index && above.first_is_quoted && records[first].first_is_quoted {
            return Ok(Some(first - 1));
        }
        // Between blanks, any title has several fields. `1,5` under one name has a message of its own.
        let is_like_header = match is_over_index {
            true => stated.is_none() && (delimiter != Delimiter::COMMA || records[first].spellings.points > 0),
            false => is_text(above) && above.fields > 1 && delimiter != Delimiter::BLANKS,
        };
        if is_like_header || (stated == Some(true) && (is_one_name || is_text(above))) {
            return Err(mismatch(above, width));
        }
        return Ok(None);
    };
    if records[position].fields < filled_width && records[position + 1].follows_gap {
        return Ok(None);
    }
    // Of two such lines in a row, the second may be damaged data. Taking the first has it reported.
    while stated != Some(true)
        && position > 0
        && !records[position].follows_gap
        && is_header(&records[position - 1])
        && records[position - 1].filled_fields >= records[position].filled_fields
    {
        position -= 1;
    }
    Ok(Some(position))
}

/// How many of the records just above the first with numbers are rows whose values are all missing.
fn rows_without_numbers(records: &[Record], first: usize) -> usize {
    let (width, named) = (records[first].fields, has_names(&records[first..]));
    let is_row = |record: &&Record| record.fields == width && record.texts == 0 && (named || !record.has_name);
    let above = &records[..first];
    let count = above.iter().rev().take_while(is_row).count();
    // Under a title, a spreadsheet's blank rows are only spacing.
    let is_spacing = count < above.len() || above[first - count..].iter().any(|record| record.has_name);
    match above[first - count..].iter().rposition(Record::is_empty) {
        Some(blank) if is_spacing => count - blank - 1,
        _ => count,
    }
}

/// Whether the top record names the columns although it holds numbers, as `0,1,2` from pandas or `land,2020,2021`.
fn is_header_with_numbers(top: &Record, rows: &[Record]) -> Parsed<bool> {
    if rows.is_empty() {
        return Ok(false);
    }
    let named = has_names(rows);
    let progression = top.progression;
    let is_rising = top.numbers == top.spellings.whole && progression.is_rising;
    let is_years = is_rising && top.numbers >= 2 && YEARS.contains(&progression.start) && progression.step <= 10.0;
    let is_count = is_rising && progression.start == 0.0 && progression.step == 1.0 && progression.is_even;
    let words = if named { top.texts } else { top.words() };
    if let Some(text) = top.first_text.as_ref().filter(|_| words > 0) {
        // If the next row has text too, the fault is a column of text, which the parser will report.
        if rows[0].texts > 0 {
            return Ok(false);
        }
        if words > top.numbers || (progression.is_even && is_years) || (is_count && top.numbers >= 2) {
            return Ok(true);
        }
        let cause = format!("{} is not a number, so this line is a header or is damaged; {ADVICE}", text.excerpt);
        return Err(Fault::in_field(text.offset, text.field, cause));
    }
    if top.first == Cell::Empty && (named || is_count || is_numbered(rows)) {
        return Ok(true);
    }
    // A program that writes `2.0` in every other row would not write `2` in the first.
    let stands_out = rows.iter().all(|row| row.spellings.whole == 0) && rows.iter().any(|row| row.numbers > 0);
    let is_full = top.numbers + usize::from(named) == top.filled_fields;
    let is_pattern = rows[0].numbers >= 3 && rows[0].progression.is_even && !named;
    if is_full && stands_out && ((is_count && top.numbers >= 3) || (is_years && named)) {
        return Ok(true);
    }
    let is_doubtful = match stands_out {
        true => is_count || is_years || (named && is_rising && top.numbers >= 3),
        false => !is_pattern && ((is_count && top.numbers >= 4) || (is_years && progression.is_even && named)),
    };
    if is_full && is_doubtful {
        return Err(Fault::in_line(top.offset, format!("these numbers could be column names or data; {ADVICE}")));
    }
    Ok(false)
}
