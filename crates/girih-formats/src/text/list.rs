//! A file beside a matrix that has a line for each of its rows or columns, and no header.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use girih_tile::Result;

use super::cursor::{BUFFER_BYTES, Cursor, Delimiter};
use super::fault::Parsed;
use super::index::{Index, Records};
use super::labels::Place;
use super::record::{Record, Roles};
use crate::input::Input;
use crate::{OpenOptions, detect};

#[derive(Debug)]
pub struct List {
    pub input: Arc<Input>,
    pub bytes: Range<u64>,
    delimiter: Delimiter,
    /// The lines that are not blank.
    pub count: usize,
    /// The fields of the first.
    pub fields: usize,
}

struct Lines;

impl Records for Lines {
    type Summary = ();

    fn next(&self, cursor: &mut Cursor) -> Parsed<()> {
        cursor.next_words(None).map(drop)
    }

    fn pass(&self, cursor: &mut Cursor, _: &mut ()) -> Parsed<usize> {
        cursor.skip_line().map(|()| 1)
    }
}

impl List {
    pub fn open(path: &Path, delimiter: Delimiter, options: &OpenOptions) -> Result<Self> {
        let input = Arc::new(detect::open_unpacked(path, options)?);
        let (bytes, mut buffer) = (super::content(&input)?, vec![0; BUFFER_BYTES]);
        let mut cursor = Cursor::new(&input, bytes.clone(), delimiter, &mut buffer, &options.cancellation);
        let mut measure = || -> Parsed<_> {
            cursor.next_words(None)?;
            let fields = Record::read(&mut cursor, delimiter, false, Roles::Unknown)?.filled_fields;
            Ok((Index::build(&input, bytes.clone(), &Lines, options)?.0.records, fields))
        };
        let (count, fields) = measure().map_err(|fault| fault.into_error(&input, &options.cancellation))?;
        Ok(Self { input, bytes, delimiter, count, fields })
    }

    pub fn place(&self) -> Place {
        Place { input: self.input.clone(), bytes: self.bytes.clone(), delimiter: self.delimiter, count: self.count }
    }
}
