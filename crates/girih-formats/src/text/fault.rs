//! Errors in a text file. They carry a byte offset, and lines are counted only when one is reported, so that
//! neither the index nor the parser has to keep count.

use girih_tile::{Cancellation, Error, Result};
use memchr::memchr2_iter;

use crate::input::Input;

const COUNTING_BYTES: usize = 32 << 10;

pub type Parsed<T> = Result<T, Box<Fault>>;

#[derive(Debug)]
pub enum Fault {
    Content {
        offset: u64,
        /// Counted from 0, with any row name.
        field: Option<usize>,
        cause: String,
    },
    Other(Error),
}

impl Fault {
    pub fn in_line(offset: u64, cause: impl Into<String>) -> Box<Self> {
        Box::new(Self::Content { offset, field: None, cause: cause.into() })
    }

    pub fn in_field(offset: u64, field: usize, cause: impl Into<String>) -> Box<Self> {
        Box::new(Self::Content { offset, field: Some(field), cause: cause.into() })
    }

    pub fn into_error(self, input: &Input, cancellation: &Cancellation) -> Error {
        match self {
            Self::Content { offset, field, cause } => {
                let column = field.map(|field| format!(", column {}", field + 1)).unwrap_or_default();
                line_of(offset, input, cancellation)
                    .map_or_else(|error| error, |line| input.error(format!("line {line}{column}: {cause}")))
            }
            Self::Other(error) => error,
        }
    }
}

impl From<Error> for Box<Fault> {
    fn from(error: Error) -> Self {
        Box::new(Fault::Other(error))
    }
}

/// Names the first column that the row lacks, or has too many.
pub fn ragged(offset: u64, fields: usize, expected: usize) -> Box<Fault> {
    let cause = format!("this row has {}, but the table has {expected}", count_of_fields(fields));
    Fault::in_field(offset, fields.min(expected), cause)
}

pub fn count_of_fields(count: usize) -> String {
    format!("{count} field{}", if count == 1 { "" } else { "s" })
}

/// The line that holds the byte at `offset`, counted from 1.
fn line_of(offset: u64, input: &Input, cancellation: &Cancellation) -> Result<u64> {
    let mut buffer = vec![0; COUNTING_BYTES];
    let (mut line, mut last_return) = (1, None);
    for start in (0..offset).step_by(COUNTING_BYTES) {
        cancellation.check()?;
        let piece = &mut buffer[..(offset - start).min(COUNTING_BYTES as u64) as usize];
        input.read_at(piece, start)?;
        for position in memchr2_iter(b'\n', b'\r', piece) {
            let (is_return, here) = (piece[position] == b'\r', start + position as u64);
            line += u64::from(is_return || last_return.is_none_or(|last| last + 1 != here));
            last_return = is_return.then_some(here);
        }
    }
    Ok(line)
}
