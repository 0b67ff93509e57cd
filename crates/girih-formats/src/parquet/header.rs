//! The few fields of a page's header that tell whether to read the page and what that takes. The `parquet` crate shows
//! them only after it has allocated and unpacked the page.

use girih_tile::Result;

use super::thrift::walk;
use crate::input::Input;

/// Statistics in a header can hold whole values.
const MOST_HEADER_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Header {
    pub kind: PageKind,
    /// Of the header and the page together.
    pub stored: usize,
    pub unpacked: usize,
    /// Values and nulls, or the entries of a dictionary.
    pub levels: usize,
    pub form: Form,
}

/// How a page's values are encoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Plain,
    /// Into a dictionary.
    Keys,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PageKind {
    Data,
    Dictionary,
    #[default]
    Other,
}

impl Header {
    /// `None` if there is no header at `offset` whose page ends within `room` bytes.
    pub fn read(input: &Input, offset: u64, room: u64) -> Result<Option<Self>> {
        let mut length = 256;
        loop {
            let mut bytes = vec![0; room.min(length) as usize];
            input.read_at(&mut bytes, offset)?;
            match Self::parse(&bytes) {
                None if length < room.min(MOST_HEADER_BYTES) => length *= 16,
                parsed => return Ok(parsed.filter(|header| header.stored as u64 <= room)),
            }
        }
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let (mut rest, mut header) = (bytes, Self::default());
        walk(&mut rest, &mut |path, value| {
            let size = || usize::try_from(i32::try_from(value).ok()?).ok();
            match path {
                [1] if value == 0 || value == 3 => header.kind = PageKind::Data,
                [1] if value == 2 => header.kind = PageKind::Dictionary,
                [2] => header.unpacked = size()?,
                [3] => header.stored = size()?,
                [5 | 7 | 8, 1] => header.levels = size()?,
                [5, 2] | [8, 4] if value == 2 || value == 8 => header.form = Form::Keys,
                [5, 2] | [8, 4] if value != 0 => header.form = Form::Other,
                _ => {}
            }
            Some(())
        })?;
        Some(Self { stored: header.stored + bytes.len() - rest.len(), ..header })
    }
}
