//! Tables of numbers in text: CSV, TSV and their relatives.
//!
//! Opening takes three steps. `sample` summarises the first records under each possible delimiter and keeps the best;
//! `table` finds the header, the row names and the decimal mark in that sample; `index` scans the whole file for the
//! starts of rows. After that, `rows` parses any range of rows on its own. Every step splits the text with the same
//! `cursor`, so all agree on what a row is.
//!
//! The other text formats share the cursor, the index, the labels and the printer.

mod commented;
mod cursor;
mod digits;
mod encoder;
mod fault;
mod guard;
mod header;
mod headings;
mod index;
mod labels;
mod list;
mod names;
mod number;
mod picks;
mod printer;
mod quantity;
mod record;
mod rows;
mod sample;
mod scan;
mod scans;
mod sink;
mod source;
mod spelling;
mod stretch;
mod table;
mod words;

use std::ops::Range;

use girih_tile::Result;

pub use self::cursor::{BUFFER_BYTES, Cursor, Delimiter, split_field};
pub use self::digits::{leading_number, short_integer};
pub use self::encoder::encoder_named;
pub use self::fault::{Fault, Parsed, ragged};
pub use self::guard::{decode, name_of, needs_guard, text_of};
pub use self::index::{Index, Mark, Records};
pub use self::labels::{Place, label_schema};
pub use self::list::List;
pub use self::number::{Cell, Spelling, boolean, is_missing, trim};
pub use self::printer::Printer;
pub use self::quantity::announces_names;
pub use self::sample::CANDIDATES;
pub use self::scans::Scans;
pub use self::sink::TextSink;
pub use self::source::TextSource;
pub use self::stretch::positions_where;
pub use self::table::is_lone_header;
pub use self::words::{Word, blanks, ends_word};
use crate::input::Input;

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The bytes of a text file that follow any byte-order mark.
pub fn content(input: &Input) -> Result<Range<u64>> {
    let has_mark = input.head(BYTE_ORDER_MARK.len())? == BYTE_ORDER_MARK;
    Ok(if has_mark { BYTE_ORDER_MARK.len() as u64 } else { 0 }..input.bytes)
}
