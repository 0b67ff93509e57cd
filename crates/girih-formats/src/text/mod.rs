//! Tables of numbers in text: CSV, TSV and their relatives.
//!
//! Opening takes three steps. `sample` summarises the first records under each possible delimiter and keeps the best;
//! `table` finds the header, the row names and the decimal mark in that sample; `index` scans the whole file for the
//! starts of rows. After that, `rows` parses any range of rows on its own. Every step splits the text with the same
//! `cursor`, so all agree on what a row is.

mod cursor;
mod fault;
mod header;
mod index;
mod number;
mod quantity;
mod record;
mod rows;
mod sample;
mod sink;
mod source;
mod table;

pub use sink::TextSink;
pub use source::TextSource;

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
