//! Works out from the first lines of a text its separator, its comments and its header.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeFrom, RangeInclusive};

use super::CsvOptions;
use super::dialect::{Comments, Dialect, MOST_RECORD_BYTES, first_line, is_marked, is_set_off, split, unfinished};
use super::values::{integer, is_typed};
use crate::input::Input;
use crate::text::{CANDIDATES, Delimiter, Fault, Parsed, content, is_missing, text_of, trim};

/// The head grows through these sizes until it has two records.
const HEAD_BYTES: [usize; 3] = [64 << 10, 1 << 20, MOST_RECORD_BYTES];
const MOST_RECORDS: usize = 200;
const MOST_TITLES: usize = 10;
const YEARS: RangeInclusive<i128> = 1800..=2200;
/// Two ends and a weight.
const MOST_FIELDS_OF_AN_EDGE: usize = 3;

pub struct Layout {
    pub dialect: Dialect,
    /// The bytes that hold the rows.
    pub body: Range<u64>,
    pub names: Vec<String>,
}

/// The start of the text.
struct Head<'a> {
    text: &'a [u8],
    is_all: bool,
    options: &'a CsvOptions,
    /// Whether the name ends in `.csv` or `.tsv`.
    is_named_delimited: bool,
}

struct Row<'a> {
    bytes: Range<usize>,
    /// Each with whether it is quoted.
    fields: Vec<(&'a [u8], bool)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Top {
    Names,
    Data,
    /// Text over text.
    Either,
}

impl Layout {
    pub fn detect(input: &Input, options: &CsvOptions) -> Parsed<Self> {
        let content = content(input)?;
        let name = input.path.to_string_lossy().to_ascii_lowercase();
        let name = name.trim_end_matches(".gz").trim_end_matches(".zst");
        let is_named_delimited = name.ends_with(".csv") || name.ends_with(".tsv");
        let mut sizes = HEAD_BYTES.into_iter().peekable();
        loop {
            let bytes = input.head(sizes.next().unwrap_or(MOST_RECORD_BYTES))?;
            let is_all = bytes.len() as u64 == input.bytes;
            let head = Head { text: &bytes, is_all, options, is_named_delimited };
            let (start, separator) = head.separator(content.start as usize);
            if is_all || sizes.peek().is_none() || head.rows(start, separator, true).len() >= 2 {
                let mut layout = head.layout(start, separator)?;
                layout.body.end = if layout.dialect.width == 1 { end_of_last_line(input)? } else { input.bytes };
                layout.body.start = layout.body.start.min(layout.body.end);
                return Ok(layout);
            }
        }
    }
}

fn end_of_last_line(input: &Input) -> Parsed<u64> {
    let mut tail = [0; 2];
    input.read_at(&mut tail[2 - input.bytes.min(2) as usize..], input.bytes.saturating_sub(2))?;
    Ok(input.bytes - if tail == *b"\r\n" { 2 } else { u64::from(matches!(tail[1], b'\n' | b'\r')) })
}

impl<'a> Head<'a> {
    /// Also returns where the table starts, which is after any line by which Excel names the separator.
    fn separator(&self, start: usize) -> (usize, Delimiter) {
        if let [b's', b'e', b'p', b'=', named] = *first_line(&self.text[start..])
            && named.is_ascii()
        {
            return (start + 5, Delimiter(self.options.separator.unwrap_or(named)));
        } else if let Some(stated) = self.options.separator {
            return (start, Delimiter(stated));
        }
        let fit = |separator: Delimiter| {
            let rows = Some(self.rows(start, separator, true)).filter(|rows| !rows.is_empty());
            let rows = rows.unwrap_or_else(|| self.rows(start, separator, false));
            let width = rows.last()?.fields.len().max(rows[0].fields.len());
            let agreeing = |width: usize| rows.iter().filter(|row| row.fields.len() == width).count();
            let is_numbers = |row: &Row| row.fields.iter().all(|(field, _)| is_typed(field));
            let is_whole = rows.iter().skip(1).all(|row| is_typed(&self.text[row.bytes.clone()]));
            let may_be_words = (self.is_named_delimited || rows.len() > 1 && is_whole) && !rows.iter().any(is_numbers);
            if width == 1 || (separator == Delimiter::BLANKS && (may_be_words || 2 * agreeing(width) <= rows.len())) {
                return None;
            }
            // What fits most rows is taken even if it does not fit all, so that the error names the odd one.
            let (top, most) = (rows[0].fields.len(), agreeing(width).max(agreeing(rows[0].fields.len())));
            (top > 1 || 2 * agreeing(width) > rows.len()).then(|| 100 * most / rows.len())
        };
        let fits = CANDIDATES.into_iter().filter_map(|separator| Some((separator, fit(separator)?)));
        (start, fits.min_by_key(|&(_, fit)| Reverse(fit)).map_or(Delimiter::COMMA, |(separator, _)| separator))
    }

    /// The first records from `start` on, without those that are surely comments or, if asked, that may be.
    fn rows(&self, mut start: usize, separator: Delimiter, skips_marked: bool) -> Vec<Row<'a>> {
        let (mut rows, mut pieces) = (Vec::new(), Vec::new());
        while rows.len() < MOST_RECORDS && start < self.text.len() {
            let (rest, line) = (&self.text[start..], first_line(&self.text[start..]));
            let is_comment = match &self.options.comment {
                Some(mark) => !mark.is_empty() && line.starts_with(mark.as_bytes()),
                None => is_marked(line) && (skips_marked || is_set_off(line)),
            };
            if is_comment || separator.padding(line) == line.len() {
                start += line.len() + 1;
                continue;
            }
            let Some(length) = split(rest, separator, self.is_all, &mut pieces) else { break };
            let fields = pieces.iter().map(|piece| (piece.of(rest), piece.is_quoted)).collect();
            rows.push(Row { bytes: start..start + length, fields });
            start += length;
        }
        rows
    }

    fn layout(&self, start: usize, separator: Delimiter) -> Parsed<Layout> {
        let mut rows = self.rows(start, separator, true);
        if rows.is_empty() {
            rows = self.rows(start, separator, false);
        }
        let Some(width) = rows.first().map(|row| row.fields.len()) else { return self.without_rows(start, separator) };
        let (mut top, mut is_commented_header, mut marked) = (judge(&rows), false, 0);
        // The marked lines just above may be rows or a header, such as `#id,name`.
        while let Some(row) = self.marked_row_above(start, &rows[0], separator, top) {
            is_commented_header = is_set_off(&self.text[row.bytes.clone()]);
            rows.insert(0, row);
            marked += 1;
            // Judging each of a million lines against all below it would never end.
            if marked > MOST_RECORDS {
                rows.truncate(MOST_TITLES);
            }
            top = if is_commented_header { Top::Names } else { judge(&rows) };
        }
        if self.options.header.is_none() && top != Top::Data {
            refuse_titles(&rows)?;
        }
        let has_comments = self.text[start..rows[0].bytes.start].iter().any(|byte| !byte.is_ascii_whitespace());
        let is_like_edges = !self.is_named_delimited
            && width <= MOST_FIELDS_OF_AN_EDGE
            && (separator == Delimiter::BLANKS || (separator == Delimiter::TAB && has_comments));
        let has_header = self.options.header.unwrap_or(top == Top::Names || (top == Top::Either && !is_like_edges));
        let comments = match &self.options.comment {
            Some(mark) if !mark.is_empty() => Comments::Stated(mark.clone()),
            None if has_comments || separator == Delimiter::BLANKS => Comments::Detected,
            _ => Comments::None,
        };
        let mut bare = rows[0].fields[1..].iter().filter(|(_, is_quoted)| !is_quoted).peekable();
        let is_padded = has_header && bare.peek().is_some() && bare.all(|(field, _)| field.starts_with(b" "));
        let name = |(position, &(field, is_quoted)): (usize, &(&[u8], bool))| {
            let field = if is_commented_header && position == 0 { field.get(1..).unwrap_or_default() } else { field };
            let name = text_of(if is_quoted { field } else { trim(field) }, is_quoted);
            if has_header { name.into_owned() } else { String::new() }
        };
        let names = self.named(rows[0].fields.iter().enumerate().map(name).collect(), &rows[0])?;
        let first = if has_header { rows[0].bytes.end } else { rows[0].bytes.start } as u64;
        Ok(Layout { dialect: Dialect { separator, width, comments, is_padded }, body: first..first, names })
    }

    fn marked_row_above(&self, start: usize, below: &Row, separator: Delimiter, top: Top) -> Option<Row<'a>> {
        let above = self.text[start..below.bytes.start].trim_ascii_end();
        let first = start + above.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).map_or(0, |end| end + 1);
        let (line, mut pieces) = (&self.text[first..start + above.len()], Vec::new());
        if self.options.comment.is_some() || !is_marked(line) || top == Top::Names || separator == Delimiter::BLANKS {
            return None;
        }
        split(line, separator, true, &mut pieces).filter(|_| pieces.len() == below.fields.len())?;
        let fits = match (is_set_off(line), self.options.header == Some(false)) {
            // NumPy writes a header so. SNAP's files have `# FromNodeId<tab>ToNodeId`, which is left a comment.
            (true, false) => top == Top::Data && separator != Delimiter::TAB && pieces.len() > 1 && line[0] == b'#',
            (true, true) => false,
            (false, is_data) => !is_data || !is_typed(below.fields[0].0),
        };
        let fields = pieces.iter().map(|piece| (piece.of(line), piece.is_quoted)).collect();
        fits.then_some(Row { bytes: first..first + line.len(), fields })
    }

    fn without_rows(&self, mut start: usize, separator: Delimiter) -> Parsed<Layout> {
        while start < self.text.len() {
            let (rest, line, mut pieces) = (&self.text[start..], first_line(&self.text[start..]), Vec::new());
            if !is_marked(line) && split(rest, separator, self.is_all, &mut pieces).is_none() {
                return Err(unfinished(start as u64, rest, &pieces));
            }
            start += line.len() + 1;
        }
        let Some(names) = self.options.names.clone().filter(|names| self.is_all && !names.is_empty()) else {
            return Err(Fault::in_line(0, "there is neither a header nor a row, but only comments and blank lines"));
        };
        let (dialect, end) =
            (Dialect { separator, width: names.len(), comments: Comments::None, is_padded: false }, self.text.len());
        Ok(Layout { dialect, body: end as u64..end as u64, names })
    }

    /// Applies the `names` option, and fills in and tells apart the rest as Polars does.
    fn named(&self, mut names: Vec<String>, top: &Row) -> Parsed<Vec<String>> {
        let stated = self.options.names.as_deref().unwrap_or_default();
        if stated.len() > names.len() {
            let cause = format!("{} names were given for the columns, but there are {}", stated.len(), names.len());
            return Err(Fault::in_line(top.bytes.start as u64, cause));
        }
        names[..stated.len()].clone_from_slice(stated);
        let mut taken: HashSet<_> = stated.iter().cloned().collect();
        // Where the search for each name stopped, or many columns of one name would take quadratic time.
        let mut counts = HashMap::<String, RangeFrom<usize>>::new();
        for (position, name) in names.iter_mut().enumerate().skip(stated.len()) {
            let wanted = if name.is_empty() { format!("column_{}", position + 1) } else { name.clone() };
            let others =
                counts.entry(wanted.clone()).or_insert(0..).map(|count| format!("{wanted}_duplicated_{count}"));
            *name = [wanted.clone()].into_iter().chain(others).find(|it| !taken.contains(it)).unwrap_or_default();
            taken.insert(name.clone());
        }
        Ok(names)
    }
}

/// A spreadsheet's title would pass for a header with few names, over columns of text.
fn refuse_titles(rows: &[Row]) -> Parsed<()> {
    let is_header = |&below: &usize| {
        let is_name = |&(field, _): &(&[u8], bool)| !trim(field).is_empty() && !is_typed(field);
        rows[below].fields.iter().all(is_name) && judge(&rows[below..]) == Top::Names
    };
    let has_gaps = rows[0].fields[1..].iter().any(|(field, _)| trim(field).is_empty());
    match (1..rows.len().min(MOST_TITLES)).find(is_header).filter(|_| has_gaps) {
        Some(header) => {
            let cause = "this looks like the header, with titles above it; remove them, or state that the file has a \
                         header if its first line is that";
            Err(Fault::in_line(rows[header].bytes.start as u64, cause))
        }
        None => Ok(()),
    }
}

/// Compares the first row with those below it.
fn judge(rows: &[Row]) -> Top {
    let (top, below) = (&rows[0].fields, &rows[1..]);
    let is_text = |field: &[u8]| !is_typed(field) && !is_missing(trim(field));
    let Some(second) = below.first() else {
        let is_data = top.iter().all(|&(field, is_quoted)| !is_quoted && !is_text(field));
        return if is_data { Top::Data } else { Top::Either };
    };
    let (mut has_data, mut numbers) = (false, Vec::new());
    for (position, &(field, is_quoted)) in top.iter().enumerate() {
        let column = || below.iter().filter_map(|row| row.fields.get(position));
        let is_typed_below = column().any(|(it, _)| is_typed(it)) && !column().any(|(it, _)| is_text(it));
        if is_typed_below && (is_text(field) || (is_quoted && column().all(|(_, is_quoted)| !is_quoted))) {
            return Top::Names;
        } else if is_typed_below && is_typed(field) {
            has_data = true;
            numbers.push((integer(trim(field)), second.fields.get(position).and_then(|(it, _)| integer(trim(it)))));
        }
    }
    // Such as `country,2020,2021`, or the `0,1,2` that pandas writes.
    let is_year = |number: Option<i128>| number.is_some_and(|number| YEARS.contains(&number));
    let are_years = numbers.iter().all(|&(top, second)| is_year(top) && !is_year(second));
    let is_count = numbers.iter().zip(0..).all(|(&(top, _), count)| top == Some(count))
        && (top[0].0.is_empty() || numbers.iter().all(|(_, second)| second.is_none()));
    match has_data {
        true if numbers.len() >= 2 && numbers.is_sorted_by(|a, b| a.0 < b.0) && (are_years || is_count) => Top::Names,
        true => Top::Data,
        false => Top::Either,
    }
}
