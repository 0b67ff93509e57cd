//! NumPy's `.npy` format: a short header, then plain elements.

mod header;
mod literal;
mod sink;

use std::fs::File;
use std::sync::Arc;

use girih_tile::{Descriptor, Result};

pub use self::header::{Header, MAGIC, data_bytes, encode, encode_as};
pub use self::sink::NpySink;
use crate::Contents;
use crate::input::Input;
use crate::stored::{ContiguousSource, Element};

pub fn open(input: Input) -> Result<Contents> {
    let header = Header::read(input.bytes, |length| input.head(length), |cause| input.error(cause))?;
    let input = Arc::new(input);
    Ok(Contents::dense(Arc::new(source(input.clone(), &input.file, header, input.descriptor("npy"))?)))
}

/// An array of `input`, whose elements lie in `file` at the header's offset.
pub fn source(input: Arc<Input>, file: &File, header: Header, descriptor: Descriptor) -> Result<ContiguousSource> {
    let Header { dtype, big_endian, order, shape, offset } = header;
    ContiguousSource::in_file(descriptor, input, (file, offset), Element::Number { dtype, big_endian }, &shape, order)
}
