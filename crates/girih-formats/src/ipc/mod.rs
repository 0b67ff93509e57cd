//! Arrow IPC, as a file (which is also Feather) or as a stream.
//!
//! The `arrow-ipc` crate parses the metadata. Its readers load whole batches, which can be larger than memory, so the
//! buffers are read here, a stretch at a time.

pub mod batch;
pub mod buffer;
pub mod cells;
pub mod index;
mod labels;
mod numbers;
mod source;

use std::sync::Arc;

use girih_tile::Result;

use self::index::Index;
use self::labels::LabelReader;
use self::source::IpcSource;
use crate::columnar::Choice;
use crate::input::Input;
use crate::panics::guarded;
use crate::{Contents, OpenOptions};

pub const FILE_MAGIC: &[u8] = b"ARROW1\0";
/// Each message starts with this, and so does a stream.
pub const CONTINUATION: &[u8] = b"\xff\xff\xff\xff";

pub fn open(input: Input, options: &OpenOptions) -> Result<Contents> {
    let input = Arc::new(input);
    guarded(&input, || {
        let (index, choice) = Index::read::<Choice>(input.clone(), options)?;
        let index = Arc::new(index);
        let source = IpcSource::open(index.clone(), &choice, options)?;
        let columns = choice.labels.clone();
        Ok(choice.contents(Arc::new(source), move || {
            let (input, mut reader) = (index.input.clone(), LabelReader::new(index.clone(), columns.clone()));
            move || guarded(&input, || reader.next())
        }))
    })
}
