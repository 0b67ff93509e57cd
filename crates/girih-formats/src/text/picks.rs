//! Tables whose columns are picked by name. The names show where the header is and what delimits it, so little is left
//! to guess, and the other columns may hold anything.

use std::collections::HashMap;

use girih_tile::Error;

use super::cursor::{BUFFER_BYTES, Cursor, Delimiter, Line};
use super::fault::{Fault, Parsed};
use super::guard::name_of;
use super::header;
use super::number::Cell;
use super::record::{Record, Roles};
use super::sample::{CANDIDATES, MOST_RECORDS, Sample};
use super::table::{Header, Table, decimal_mark, end_of_content};
use crate::OpenOptions;
use crate::input::{Input, excerpt};

/// The header is looked for only in lines that start within this many bytes.
const MOST_TITLE_BYTES: u64 = 1 << 20;
/// An error lists this many of a table's columns.
const MOST_LISTED: usize = 12;

/// Each picked field with the column that it becomes, in the order of the fields.
#[derive(Debug)]
pub struct Picks(pub Vec<(usize, usize)>);

impl Picks {
    pub fn has(&self, field: usize) -> bool {
        self.0.binary_search_by_key(&field, |&(field, _)| field).is_ok()
    }
}

/// A record that may be the header.
struct Candidate {
    delimiter: Delimiter,
    titles: usize,
    offset: u64,
    fields: usize,
    /// The field and the column of each name that it has.
    found: Vec<(usize, usize)>,
    listed: Vec<String>,
}

pub fn table(input: &Input, names: &[String], options: &OpenOptions) -> Parsed<Table> {
    let refuse = |cause: String| Err(Error::Value(format!("{}: {cause}", input.path.display())).into());
    if names.is_empty() {
        return refuse("`columns` is empty; name at least one".into());
    }
    if options.header == Some(false) {
        return refuse("`columns` picks by name, so it needs a header".into());
    }
    let Candidate { delimiter, titles, offset, fields, mut found, listed } = best_header(input, names, options)?;
    let mut counts = vec![0; names.len()];
    found.iter().for_each(|&(_, column)| counts[column] += 1);
    match counts.iter().zip(names).find(|(count, _)| **count != 1) {
        Some((0, name)) => {
            let more = if fields > listed.len() { format!(" and {} more", fields - listed.len()) } else { "".into() };
            return refuse(format!("there is no column named {name:?}; the header has {}{more}", listed.join(", ")));
        }
        Some((count, name)) => return Err(Fault::in_line(offset, format!("{count} columns are named {name:?}"))),
        None => {}
    }

    let mut buffer = vec![0; BUFFER_BYTES];
    let end = end_of_content(input, delimiter, &options.cancellation)?;
    let mut cursor = Cursor::new(input, offset..end, delimiter, &mut buffer, &options.cancellation);
    let top = Record::read(&mut cursor, delimiter, false, Roles::Unknown)?;
    let width =
        if cursor.next_record()? { Some(Record::read(&mut cursor, delimiter, false, Roles::Unknown)?) } else { None };
    // R leaves the column of row names out of the header.
    let lacks_corner = width.as_ref().is_some_and(|row| row.filled_fields == fields + 1);
    let is_named = |row: &Record| options.row_names.unwrap_or(row.has_name || row.first_is_quoted);
    if let Some(row) = width.as_ref().filter(|row| lacks_corner && !is_named(row)) {
        return Err(header::mismatch(&top, row.fields));
    }
    found.iter_mut().for_each(|(field, _)| *field += usize::from(lacks_corner));
    let picks = Picks(found);
    // Delimiters at the end of a line may differ between the header and the rows.
    let fits = |row: &Record| lacks_corner || (row.fields >= top.filled_fields && row.filled_fields <= fields);
    let row_fields = width.filter(fits).map_or(fields, |row| row.fields).max(picks.0[picks.0.len() - 1].0 + 1);

    cursor.seek(top.end);
    let rows = Sample::read(cursor, delimiter, Roles::Picked(&picks))?.checked()?.records;
    let seem_named = || !picks.has(0) && (lacks_corner || top.first == Cell::Empty || header::has_names(&rows));
    let has_row_names = options.row_names.unwrap_or_else(seem_named);
    if has_row_names && picks.has(0) {
        return refuse("`columns` picks the first column, which `row_names` takes for names".into());
    }
    Ok(Table {
        delimiter,
        decimal: decimal_mark(&rows, delimiter, options.decimal)?,
        body: top.end..end,
        titles,
        header: Some(Header { offset, has_corner: has_row_names && !lacks_corner }),
        has_row_names,
        may_have_names: false,
        columns: names.len(),
        fields: row_fields,
        picks: Some(picks),
        sampled_rows: rows.len(),
    })
}

/// The first record that has the most of `names`. Of those that have as many, the widest. If none has all, a comment may.
fn best_header(input: &Input, names: &[String], options: &OpenOptions) -> Parsed<Candidate> {
    let mut columns = HashMap::<&str, Vec<usize>>::new();
    names.iter().enumerate().for_each(|(column, name)| columns.entry(name).or_default().push(column));
    let (stated, mut buffer) = (options.delimiter.map(|byte| [Delimiter(byte)]), vec![0; BUFFER_BYTES]);
    let (mut best, mut commented, mut fault) = (None::<Candidate>, None, None);
    // Blanks cut any name that has several words, so they count only where nothing else cuts the line at all.
    let merit = |it: &Candidate| {
        let is_cut = it.fields > 1;
        (it.found.len().min(names.len()), is_cut, is_cut && it.delimiter != Delimiter::BLANKS)
    };
    for &delimiter in stated.as_ref().map_or(&CANDIDATES[..], |stated| stated) {
        let mut cursor = Cursor::new(input, super::content(input)?, delimiter, &mut buffer, &options.cancellation);
        let mut titles = 0;
        while titles < MOST_RECORDS {
            let is_comment = match cursor.next_line()? {
                _ if titles > 0 && cursor.offset() > MOST_TITLE_BYTES => break,
                Line::End => break,
                line => line == Line::Comment,
            };
            if is_comment {
                let start = cursor.offset() + 1;
                cursor.seek(start);
                let names_all = |it: &Candidate| it.found.len() >= names.len() && delimiter != Delimiter::BLANKS;
                commented =
                    Candidate::read(&mut cursor, delimiter, titles, &columns).ok().filter(names_all).or(commented);
                cursor.seek(start);
                cursor.skip_line()?;
                continue;
            }
            match Candidate::read(&mut cursor, delimiter, titles, &columns) {
                Ok(next) if best.as_ref().is_none_or(|best| merit(&next) > merit(best)) => best = Some(next),
                Ok(_) => {}
                Err(damage) if matches!(*damage, Fault::Content { .. }) => {
                    fault = Some(damage);
                    break;
                }
                Err(other) => return Err(other),
            }
            titles += 1;
        }
    }
    let best =
        if best.as_ref().is_some_and(|best| best.found.len() >= names.len()) { best } else { commented.or(best) };
    best.ok_or_else(|| fault.unwrap_or_else(|| input.error("the file holds only comments and blank lines").into()))
}

impl Candidate {
    fn read(
        cursor: &mut Cursor,
        delimiter: Delimiter,
        titles: usize,
        columns: &HashMap<&str, Vec<usize>>,
    ) -> Parsed<Self> {
        let (offset, found, listed) = (cursor.offset(), Vec::new(), Vec::new());
        let mut candidate = Self { delimiter, titles, offset, fields: 0, found, listed };
        let most_found = 2 * columns.values().map(Vec::len).sum::<usize>();
        loop {
            let field = cursor.field()?;
            let name = name_of(&field);
            if let Some(columns) = columns.get(&*name).filter(|_| candidate.found.len() < most_found) {
                candidate.found.extend(columns.iter().map(|&column| (candidate.fields, column)));
            }
            if candidate.listed.len() < MOST_LISTED {
                candidate.listed.push(excerpt(name.as_bytes()));
            }
            candidate.fields += 1;
            if field.is_last {
                return Ok(candidate);
            }
        }
    }
}
