//! The directory of a zip archive, as PKWARE's APPNOTE lays it out, with its 64-bit extensions.

use std::ops::Range;

use girih_tile::Result;

use crate::convert::little_endian;
use crate::input::{Input, excerpt};

pub const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
const CENTRAL_HEADER: &[u8] = b"PK\x01\x02";
const END: &[u8] = b"PK\x05\x06";
const WIDE_END: &[u8] = b"PK\x06\x06";
const WIDE_END_LOCATOR: &[u8] = b"PK\x06\x07";

const LOCAL_HEADER_BYTES: usize = 30;
const CENTRAL_HEADER_BYTES: usize = 46;
const END_BYTES: usize = 22;
const WIDE_END_BYTES: usize = 56;
const LOCATOR_BYTES: usize = 20;
const MOST_COMMENT_BYTES: usize = u16::MAX as usize;
const MOST_DIRECTORY_BYTES: u64 = 8 << 20;

/// A 32-bit field with this value has its real one in the extra field [`WIDE_FIELDS`].
const SEE_WIDE_FIELDS: u64 = u32::MAX as u64;
const WIDE_FIELDS: u64 = 1;
/// The version of the format that brought those.
const VERSION: u64 = 45;
const STORED: u64 = 0;
const DEFLATED: u64 = 8;
const ENCRYPTED: u64 = 1;
/// No deflate stream unpacks to more than this many times its size.
const MOST_DEFLATION: u64 = 1032;

/// A file in an archive.
#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    /// Of its content, unpacked.
    pub bytes: u64,
    pub checksum: u32,
    /// Where its local header starts.
    pub offset: u64,
    stored_bytes: u64,
    method: u64,
    flags: u64,
}

/// The little-endian integer of `size` bytes at `position`, or 0 if it is not all there.
fn field(record: &[u8], position: usize, size: usize) -> u64 {
    little_endian(record.get(position..position + size).unwrap_or_default())
}

/// `length` bytes that start with `signature`, which belong to the part of the archive called `name`.
fn record(input: &Input, offset: u64, length: usize, signature: &[u8], name: &str) -> Result<Vec<u8>> {
    if offset.checked_add(length as u64).is_some_and(|end| end <= input.bytes) {
        let mut record = vec![0; length];
        input.read_at(&mut record, offset)?;
        if record.starts_with(signature) {
            return Ok(record);
        }
    }
    Err(input.error(format!("the zip archive is damaged: {name} is not at byte {offset}")))
}

pub fn list(input: &Input) -> Result<Vec<Item>> {
    let Range { start, end } = find_directory(input)?;
    if end - start > MOST_DIRECTORY_BYTES {
        let size = end - start;
        return Err(input.error(format!("the zip directory claims {size} bytes; the limit is {MOST_DIRECTORY_BYTES}")));
    }
    let directory = record(input, start, (end - start) as usize, b"", "its directory")?;
    let (mut items, mut rest) = (Vec::new(), &directory[..]);
    while !rest.is_empty() {
        let offset = end - rest.len() as u64;
        let damaged = || input.error(format!("the zip directory is damaged at byte {offset}"));
        items.push(Item::parse(&mut rest).ok_or_else(damaged)?);
    }
    Ok(items)
}

fn find_directory(input: &Input) -> Result<Range<u64>> {
    let length = input.bytes.min((LOCATOR_BYTES + END_BYTES + MOST_COMMENT_BYTES) as u64);
    let tail = record(input, input.bytes - length, length as usize, b"", "its end")?;
    let Some(position) = memchr::memmem::rfind_iter(&tail, END).find(|position| position + END_BYTES <= tail.len())
    else {
        return Err(
            input.error(format!("the zip archive is truncated: it ends at byte {} with no directory", input.bytes))
        );
    };
    let (start, bytes) = match position.checked_sub(LOCATOR_BYTES).map(|start| &tail[start..]) {
        Some(locator) if locator.starts_with(WIDE_END_LOCATOR) => {
            let end = record(input, field(locator, 8, 8), WIDE_END_BYTES, WIDE_END, "the end of its directory")?;
            (field(&end, 48, 8), field(&end, 40, 8))
        }
        _ => (field(&tail, position + 16, 4), field(&tail, position + 12, 4)),
    };
    Ok(start..start.saturating_add(bytes))
}

impl Item {
    fn parse(rest: &mut &[u8]) -> Option<Self> {
        let header = rest.split_off(..CENTRAL_HEADER_BYTES).filter(|header| header.starts_with(CENTRAL_HEADER))?;
        let [name, extra, comment] = [28, 30, 32].map(|position| rest.split_off(..field(header, position, 2) as usize));
        let (name, mut extra, _) = (name?, extra?, comment?);
        let mut sizes = [24, 20, 42].map(|position| field(header, position, 4));
        while let Some(head) = extra.split_off(..4) {
            let mut content = extra.split_off(..field(head, 2, 2) as usize)?;
            for size in sizes.iter_mut().filter(|size| field(head, 0, 2) == WIDE_FIELDS && **size == SEE_WIDE_FIELDS) {
                *size = field(content.split_off(..8)?, 0, 8);
            }
        }
        let ([bytes, stored_bytes, offset], name) = (sizes, String::from_utf8_lossy(name).into_owned());
        let (flags, method, checksum) = (field(header, 8, 2), field(header, 10, 2), field(header, 16, 4) as u32);
        Some(Self { name, bytes, checksum, offset, stored_bytes, method, flags })
    }

    pub fn is_deflated(&self) -> bool {
        self.method == DEFLATED
    }

    /// The bytes of the archive that hold the content.
    pub fn locate(&self, input: &Input) -> Result<Range<u64>> {
        let name = excerpt(self.name.as_bytes());
        let refuse = |cause: &str| Err(input.error(format!("{name} in the zip archive {cause}")));
        let most_bytes = match self.method {
            _ if self.flags & ENCRYPTED != 0 => return refuse("is encrypted, which Girih cannot read"),
            STORED => self.stored_bytes,
            DEFLATED => self.stored_bytes.saturating_mul(MOST_DEFLATION),
            other => return refuse(&format!("is compressed by method {other}; Girih reads stored and deflated files")),
        };
        let header = record(input, self.offset, LOCAL_HEADER_BYTES, LOCAL_HEADER, &name)?;
        let start = self.offset + LOCAL_HEADER_BYTES as u64 + field(&header, 26, 2) + field(&header, 28, 2);
        let end = start.saturating_add(self.stored_bytes);
        if end > input.bytes || self.bytes > most_bytes {
            return refuse(&format!("claims {} bytes, which the archive cannot hold", self.bytes));
        }
        Ok(start..end)
    }

    /// A file that is to be written uncompressed. Its checksum is set later.
    pub fn stored(name: String, offset: u64, bytes: u64) -> Self {
        Self { name, bytes, checksum: 0, offset, stored_bytes: bytes, method: STORED, flags: 0 }
    }

    /// The fields that the local and the central header share. The date is the earliest that zip has, as in NumPy, so
    /// that equal matrices give equal files.
    fn shared_fields(&self, extra_bytes: u64) -> Vec<u8> {
        let (checksum, name_bytes, date) = (self.checksum.into(), self.name.len() as u64, 1 << 5 | 1);
        let sizes = [(checksum, 4), (SEE_WIDE_FIELDS, 4), (SEE_WIDE_FIELDS, 4), (name_bytes, 2), (extra_bytes, 2)];
        [encode(&[(VERSION, 2), (self.flags, 2), (self.method, 2), (0, 2), (date, 2)]), encode(&sizes)].concat()
    }

    pub fn local_header(&self) -> Vec<u8> {
        let extra = encode(&[(WIDE_FIELDS, 2), (16, 2), (self.bytes, 8), (self.stored_bytes, 8)]);
        [LOCAL_HEADER, &self.shared_fields(extra.len() as u64), self.name.as_bytes(), &extra].concat()
    }

    fn central_header(&self) -> Vec<u8> {
        let extra = encode(&[(WIDE_FIELDS, 2), (24, 2), (self.bytes, 8), (self.stored_bytes, 8), (self.offset, 8)]);
        let (made_by, shared) = (encode(&[(VERSION, 2)]), self.shared_fields(extra.len() as u64));
        // No comment, the first disk, and no attributes.
        let own = encode(&[(0, 2), (0, 2), (0, 2), (0, 4), (SEE_WIDE_FIELDS, 4)]);
        [CENTRAL_HEADER, &made_by, &shared, &own, self.name.as_bytes(), &extra].concat()
    }
}

/// All that follows the contents of `items`, which end at `offset`.
pub fn directory<'a>(items: impl ExactSizeIterator<Item = &'a Item>, offset: u64) -> Vec<u8> {
    let count = items.len() as u64;
    let headers: Vec<_> = items.flat_map(Item::central_header).collect();
    let bytes = headers.len() as u64;
    let versions = encode(&[(WIDE_END_BYTES as u64 - 12, 8), (VERSION, 2), (VERSION, 2), (0, 4), (0, 4)]);
    let wide_end = encode(&[(count, 8), (count, 8), (bytes, 8), (offset, 8)]);
    let locator = encode(&[(0, 4), (offset + bytes, 8), (1, 4)]);
    let end = encode(&[(0, 2), (0, 2), (count, 2), (count, 2), (bytes, 4), (offset.min(SEE_WIDE_FIELDS), 4), (0, 2)]);
    [&headers, WIDE_END, &versions, &wide_end, WIDE_END_LOCATOR, &locator, END, &end].concat()
}

/// Each value in so many little-endian bytes.
fn encode(fields: &[(u64, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(value, size)| value.to_le_bytes().into_iter().take(size)).collect()
}
