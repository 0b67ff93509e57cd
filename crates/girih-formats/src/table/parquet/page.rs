//! A page, unpacked into a form in which any of its rows can be read.

use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, LargeStringArray};
use arrow_buffer::{BooleanBuffer, Buffer, OffsetBuffer};
use bytes::Bytes;
use girih_tile::{Error, IoContext, Lease, Result};
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::Page as Stored;
use parquet::schema::types::ColumnDescriptor;

use super::column::Column;
use crate::columnar::PIECE;
use crate::parquet::chunk::{StoredChunk, cause_of};
use crate::parquet::decoder::{self, Decoder, prefixed_length};
use crate::parquet::header::Header;
use crate::parquet::hybrid::{self, Place};
use crate::table::shard::Extent;
use crate::table::storage::expand;

pub const TOO_FEW: &str = "it has fewer values than its header says";
pub const FALSE_CLAIM: &str = "it has a value or a null that the file's statistics rule out";
/// The crate holds this many byte strings at a time, each of which can be as long as the page.
const STRINGS_AT_A_TIME: usize = 256;

pub struct Page {
    /// Unless every row has a value.
    pub present: Option<BooleanBuffer>,
    pub values: Values,
}

pub enum Values {
    /// The storage of those that are not null, and whether they all lie within the chunk's extent.
    Numbers(Bytes, bool),
    /// One for each row.
    Strings(ArrayRef),
    /// Into the chunk's dictionary, for those that are not null.
    Keys {
        width: u8,
        runs: Bytes,
        /// Where earlier reads ended, in order.
        places: Mutex<Vec<Place>>,
    },
}

pub struct Loader<'a> {
    pub stored: &'a StoredChunk<'a>,
    pub column: &'a Column,
    pub extent: &'a Extent,
    pub offset: u64,
    pub io: IoContext<'a>,
    pub leases: Vec<Lease>,
}

impl Loader<'_> {
    /// Also returns the memory that the page takes.
    pub fn load(mut self, header: Header) -> Result<(Page, usize)> {
        let (stored, _lease) = self.stored.unpack(self.offset, header, self.io.pool.budget())?;
        let (rows, unpacked) = (header.levels, stored.buffer().len());
        let (present, encoding, bytes) = self.split(stored, rows)?;
        let count = present.as_ref().map_or(rows, BooleanBuffer::count_set_bits);
        let present = present.filter(|_| count < rows);
        if present.is_some() && self.stored.chunk.has_nulls == Some(false) {
            return Err(self.damage(FALSE_CLAIM));
        }
        let values = match encoding {
            _ if count == 0 => self.plain(Bytes::new(), 0, present.as_ref())?,
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let width = *bytes.first().ok_or_else(|| self.damage(TOO_FEW))?;
                Values::Keys { width, runs: bytes.slice(1..), places: Mutex::default() }
            }
            Encoding::PLAIN | Encoding::RLE if self.column.physical() == Physical::BOOLEAN => {
                self.reserve(count + count / 8)?;
                let bits = match encoding {
                    Encoding::RLE => bytes.get(4..).and_then(|runs| hybrid::bits(runs, count)),
                    _ => (count <= 8 * bytes.len()).then(|| BooleanBuffer::new(bytes.into(), 0, count)),
                };
                let (bits, mut bools) = (bits.ok_or_else(|| self.damage(TOO_FEW))?, vec![0; count]);
                expand(&bits, &mut bools);
                self.plain(bools.into(), count, None)?
            }
            Encoding::PLAIN => self.plain(bytes, count, present.as_ref())?,
            _ => {
                let bytes = self.as_plain(bytes, encoding, count)?;
                self.plain(bytes, count, present.as_ref())?
            }
        };
        let bytes = match &values {
            Values::Numbers(numbers, _) => numbers.len().max(unpacked),
            Values::Strings(strings) => strings.get_buffer_memory_size(),
            Values::Keys { .. } => unpacked,
        };
        let bitmap = present.as_ref().map_or(0, |_| rows / 8);
        Ok((Page { present, values }, bytes + bitmap))
    }

    fn damage(&self, cause: impl std::fmt::Display) -> Error {
        self.stored.damage(self.offset, cause)
    }

    fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.leases.push(self.io.pool.budget().lease(bytes)?);
        Ok(())
    }

    /// Which rows have values, and how those are stored.
    #[expect(deprecated, reason = "old files have bit-packed levels")]
    fn split(&mut self, stored: Stored, rows: usize) -> Result<(Option<BooleanBuffer>, Encoding, Bytes)> {
        let is_required = self.column.leaf.column.max_def_level() == 0;
        let (mut bytes, encoding, levels, is_packed) = match stored {
            Stored::DictionaryPage { buf, .. } => return Ok((None, Encoding::PLAIN, buf)),
            Stored::DataPage { buf, encoding, .. } if is_required => return Ok((None, encoding, buf)),
            Stored::DataPage { buf, encoding, def_level_encoding: Encoding::BIT_PACKED, .. } => {
                (buf, encoding, 0..rows.div_ceil(8), true)
            }
            Stored::DataPage { buf, encoding, def_level_encoding, .. } => {
                let end = prefixed_length(&buf, def_level_encoding).map_err(|error| self.damage(cause_of(error)))?;
                (buf, encoding, 4..end, false)
            }
            Stored::DataPageV2 { buf, encoding, rep_levels_byte_len: start, def_levels_byte_len: length, .. } => {
                (buf, encoding, start as usize..start as usize + length as usize, false)
            }
        };
        if levels.end > bytes.len() {
            return Err(self.damage("its levels are longer than the page"));
        }
        let levels = bytes.split_to(levels.end).slice(levels.start..);
        if is_required {
            return Ok((None, encoding, bytes));
        }
        self.reserve(rows / 8)?;
        let present = match is_packed {
            true => BooleanBuffer::new(levels.iter().map(|byte| byte.reverse_bits()).collect(), 0, rows),
            false => hybrid::bits(&levels, rows).ok_or_else(|| self.damage(TOO_FEW))?,
        };
        Ok((Some(present), encoding, bytes))
    }

    /// The crate decodes the rarer encodings.
    fn as_plain(&mut self, buf: Bytes, encoding: Encoding, count: usize) -> Result<Bytes> {
        let (column, width) = (&self.column.leaf.column, self.column.width());
        let required = ColumnDescriptor::new(column.self_type_ptr(), 0, 0, column.path().clone());
        let (mut decoder, levels) = (Decoder::new(&Arc::new(required), false), Encoding::RLE);
        let page = Stored::DataPage {
            buf,
            num_values: count as u32,
            encoding,
            def_level_encoding: levels,
            rep_level_encoding: levels,
            statistics: None,
        };
        // It decodes the lengths of all byte strings at the start.
        self.reserve(count * width.unwrap_or(12))?;
        decoder.feed(page).map_err(|error| self.damage(cause_of(error)))?;
        let mut plain = Vec::with_capacity(count * width.unwrap_or(4));
        let step = if width.is_some() { PIECE } else { STRINGS_AT_A_TIME };
        for start in (0..count).step_by(step) {
            self.io.cancellation.check()?;
            let batch = decoder.read(step.min(count - start)).map_err(|error| self.damage(cause_of(error)))?;
            match (batch.values, width) {
                (decoder::Values::Bytes(strings), None) => {
                    self.reserve(strings.iter().map(|string| string.len()).sum())?;
                    for string in strings {
                        plain.extend_from_slice(&(string.len() as u32).to_le_bytes());
                        plain.extend_from_slice(string.data());
                    }
                }
                (values, _) => plain.extend_from_slice(&values.bytes(4)),
            }
        }
        Ok(plain.into())
    }

    fn plain(&mut self, bytes: Bytes, count: usize, present: Option<&BooleanBuffer>) -> Result<Values> {
        let (column, size) = (self.column, self.column.size());
        let length = count * column.width().unwrap_or(4);
        if bytes.len() < length {
            return Err(self.damage(TOO_FEW));
        } else if size == 0 {
            return self.strings(&bytes, count, present).map(Values::Strings);
        }
        let numbers = if column.is_as_stored() {
            bytes.slice(..length)
        } else {
            self.reserve(count * size)?;
            let (mut numbers, mut rest) = (vec![0; count * size], &bytes[..]);
            match column.width() {
                Some(width) => column.store(&bytes[..length], width, &mut numbers),
                None => {
                    for number in numbers.chunks_exact_mut(size) {
                        let decimal = next_string(&mut rest).ok_or_else(|| self.damage(TOO_FEW))?;
                        column.store(decimal, decimal.len(), number);
                    }
                }
            }
            numbers.into()
        };
        let is_within = are_within(&numbers, size, self.extent);
        Ok(Values::Numbers(numbers, is_within))
    }

    fn strings(&mut self, mut rest: &[u8], count: usize, present: Option<&BooleanBuffer>) -> Result<ArrayRef> {
        let rows = present.map_or(count, BooleanBuffer::len);
        self.reserve(rest.len() + 8 * rows)?;
        let (mut text, mut offsets) = (Vec::with_capacity(rest.len() - 4 * count), Vec::with_capacity(rows + 1));
        offsets.push(0);
        for row in 0..rows {
            if present.is_none_or(|present| present.value(row)) {
                text.extend_from_slice(next_string(&mut rest).ok_or_else(|| self.damage(TOO_FEW))?);
            }
            offsets.push(text.len() as i64);
        }
        let strings = LargeStringArray::try_new(OffsetBuffer::new(offsets.into()), Buffer::from_vec(text), None);
        Ok(Arc::new(strings.map_err(|_| self.damage("it has a string that is not UTF-8"))?))
    }
}

#[inline]
fn next_string<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
    rest.split_off(..length as usize)
}

/// Evaluates `$body` with `$constant` as this size of an element.
macro_rules! with_size {
    ($size:expr, $constant:ident => $body:expr) => {
        with_size!(@ $size, $constant, $body, 1 => 1, 2 => 2, 4 => 4, _ => 8)
    };
    (@ $size:expr, $constant:ident, $body:expr, $($pattern:pat => $value:literal),*) => {
        match $size {
            $($pattern => {
                const $constant: usize = $value;
                $body
            })*
        }
    };
}
pub(super) use with_size;

/// Whether these integers, of either sign, lie within the extent.
pub fn are_within(numbers: &[u8], size: usize, extent: &Extent) -> bool {
    let Extent::Integers(least, most) = *extent else { return numbers.is_empty() || !matches!(extent, Extent::Empty) };
    let (least, span) = (least as u64, (most - least) as u64);
    with_size!(size, SIZE => numbers.as_chunks::<SIZE>().0.iter().fold(true, |are_all, number| {
        let mut bits = [0; 8];
        bits[..SIZE].copy_from_slice(number);
        are_all & (u64::from_le_bytes(bits).wrapping_sub(least) & (u64::MAX >> (64 - 8 * SIZE)) <= span)
    }))
}
