//! A header that is written as a comment, as NumPy, BIOM and many tools of genomics write theirs.

use super::cursor::{BUFFER_BYTES, Cursor, Delimiter, Line};
use super::fault::Parsed;
use super::record::{Record, Roles};
use crate::OpenOptions;
use crate::input::Input;

/// The comment directly above `first`, less its `#`, if it has a name for each field of that row. Between blanks, any
/// remark might.
pub fn header(input: &Input, first: &Record, delimiter: Delimiter, options: &OpenOptions) -> Parsed<Option<Record>> {
    if delimiter == Delimiter::BLANKS || first.fields < 2 || options.header == Some(false) {
        return Ok(None);
    }
    let (mut buffer, above) = (vec![0; BUFFER_BYTES], super::content(input)?.start..first.offset);
    let (mut cursor, mut last) = (Cursor::new(input, above, delimiter, &mut buffer, &options.cancellation), None);
    while let line @ (Line::Record | Line::Comment) = cursor.next_line()? {
        last = (line == Line::Comment).then(|| (cursor.offset() + 1, cursor.line_ends()));
        cursor.skip_line()?;
    }
    let Some((offset, _)) = last.filter(|&(_, line_ends)| cursor.line_ends() == line_ends + 1) else { return Ok(None) };
    cursor.seek(offset);
    let is_header = |names: &Record| {
        (names.fields, names.filled_fields, names.numbers, names.lists) == (first.fields, first.fields, 0, 0)
    };
    Ok(Record::read(&mut cursor, delimiter, false, Roles::Unknown).ok().filter(is_header))
}
