//! What the scan of a table takes for a row.

use super::cursor::{Cursor, Delimiter, Line};
use super::fault::{Fault, Parsed};
use super::index::Records;
use super::record::{Record, Roles};
use super::table::Table;

impl Records for Table {
    type Summary = ();

    fn delimiter(&self) -> Delimiter {
        self.delimiter
    }

    fn next(&self, cursor: &mut Cursor) -> Parsed<()> {
        let line_ends = cursor.line_ends();
        let is_lone_column = self.fields == 1 && self.header.is_some();
        if is_lone_column && cursor.next_line()? == Line::Record && cursor.line_ends() > line_ends + 1 {
            let cause = "the blank line above this could be a missing value in the table's one column; write NaN in it, or remove it";
            return Err(Fault::in_line(cursor.offset(), cause));
        }
        while cursor.next_line()? == Line::Comment {
            if (self.has_row_names || self.picks.is_some()) && !cursor.buffered().starts_with(b"# ") {
                self.check_comment(cursor)?;
            }
            cursor.skip_line()?;
        }
        Ok(())
    }

    fn pass(&self, cursor: &mut Cursor, _: &mut ()) -> Parsed<usize> {
        cursor.skip_record().map(|()| 1)
    }
}

impl Table {
    /// Keeps a row named `#7` or `#ff0000` from being dropped as a comment.
    fn check_comment(&self, cursor: &mut Cursor) -> Parsed<()> {
        let offset = cursor.offset();
        let record =
            Record::read(cursor, self.delimiter, false, self.picks.as_ref().map_or(Roles::Unknown, Roles::Picked));
        if record.is_ok_and(|record| record.fields == self.fields && record.numbers > 0 && record.texts == 0) {
            let cause = "this could be a comment or a row whose name starts with '#'; put a space after the '#' of \
                         a comment, or quotes around the name";
            return Err(Fault::in_line(offset, cause));
        }
        cursor.seek(offset);
        Ok(())
    }
}
