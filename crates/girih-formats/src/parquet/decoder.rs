//! Decodes the pages of a column as they are handed to it, as if the column were flat.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor, Type};

use super::delta;
use crate::panics::lock;

pub struct Decoder {
    reader: ColumnReader,
    feed: Feed,
    is_list: bool,
    has_levels: bool,
    /// The crate would give each float16 a reference-counted buffer of its own, so they pass through it as int32.
    pads_halves: bool,
}

pub struct Batch {
    /// Values and nulls together.
    pub count: usize,
    /// The definition level of each, unless the column is required.
    pub levels: Vec<i16>,
    /// Without the nulls.
    pub values: Values,
}

pub enum Values {
    Bool(Vec<u8>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Float(Vec<f32>),
    Double(Vec<f64>),
    Bytes(Vec<ByteArray>),
}

#[derive(Clone, Default)]
struct Feed(Arc<Mutex<VecDeque<Page>>>);

macro_rules! with_reader {
    ($reader:expr, $typed:ident => $work:expr) => {
        match $reader {
            ColumnReader::BoolColumnReader($typed) => $work,
            ColumnReader::Int32ColumnReader($typed) => $work,
            ColumnReader::Int64ColumnReader($typed) => $work,
            ColumnReader::Int96ColumnReader($typed) => $work,
            ColumnReader::FloatColumnReader($typed) => $work,
            ColumnReader::DoubleColumnReader($typed) => $work,
            ColumnReader::ByteArrayColumnReader($typed) => $work,
            ColumnReader::FixedLenByteArrayColumnReader($typed) => $work,
        }
    };
}

impl Decoder {
    pub fn new(column: &ColumnDescPtr, pads_halves: bool) -> Self {
        let int32 = || Type::primitive_type_builder("", Physical::INT32).build().expect("this is a valid type");
        let stored = if pads_halves { Arc::new(int32()) } else { column.self_type_ptr() };
        let flat = ColumnDescriptor::new(stored, column.max_def_level(), 0, column.path().clone());
        let (feed, is_list, has_levels) = (Feed::default(), column.max_rep_level() > 0, column.max_def_level() > 0);
        Self {
            reader: get_column_reader(Arc::new(flat), Box::new(feed.clone())),
            feed,
            is_list,
            has_levels,
            pads_halves,
        }
    }

    /// Takes the next page, once the last is used up. Returns the repetition levels of a list's page.
    pub fn feed(&mut self, mut page: Page) -> Result<Bytes> {
        let (mut repetitions, count) = (Bytes::new(), page.num_values());
        let (buffer, levels_bytes, encoding) = match &mut page {
            Page::DictionaryPage { buf, .. } => (buf, 0, Encoding::PLAIN),
            Page::DataPage { buf, encoding, rep_level_encoding, def_level_encoding, .. } => {
                if self.is_list {
                    repetitions = buf.split_to(prefixed_length(buf, *rep_level_encoding)?).slice(4..);
                }
                let is_needed = self.has_levels && (self.pads_halves || delta::has_counts(*encoding));
                let levels_bytes = if is_needed { prefixed_length(buf, *def_level_encoding)? } else { 0 };
                (buf, levels_bytes, *encoding)
            }
            Page::DataPageV2 { buf, encoding, rep_levels_byte_len, def_levels_byte_len, .. } => {
                let lengths = [std::mem::take(rep_levels_byte_len), *def_levels_byte_len].map(|bytes| bytes as usize);
                if lengths[0] + lengths[1] > buf.len() {
                    return Err(damaged("its levels are longer than the page"));
                }
                repetitions = buf.split_to(lengths[0]);
                (buf, lengths[1], *encoding)
            }
        };
        if delta::has_counts(encoding) && delta::greatest_count(&buffer[levels_bytes..], encoding) > count.into() {
            return Err(damaged("it has more values than its header says"));
        }
        match encoding {
            _ if !self.pads_halves => {}
            Encoding::PLAIN => *buffer = padded(buffer, levels_bytes),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {}
            _ => return Err(damaged("its encoding is not among those that the footer lists")),
        }
        lock(&self.feed.0).push_back(page);
        Ok(repetitions)
    }

    /// Passes over values and nulls that the present page has.
    pub fn skip(&mut self, count: usize) -> Result<()> {
        let skipped = with_reader!(&mut self.reader, reader => reader.skip_records(count))?;
        if skipped == count { Ok(()) } else { Err(too_few()) }
    }

    /// Decodes values and nulls that the pages taken so far have.
    pub fn read(&mut self, count: usize) -> Result<Batch> {
        let mut levels = Vec::new();
        let into = (count, &mut levels);
        let values = match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => {
                Values::Bool(read(reader, into)?.into_iter().map(u8::from).collect())
            }
            ColumnReader::Int32ColumnReader(reader) => Values::Int32(read(reader, into)?),
            ColumnReader::Int64ColumnReader(reader) => Values::Int64(read(reader, into)?),
            ColumnReader::Int96ColumnReader(reader) => {
                Values::Int64(read(reader, into)?.iter().map(Int96::to_micros).collect())
            }
            ColumnReader::FloatColumnReader(reader) => Values::Float(read(reader, into)?),
            ColumnReader::DoubleColumnReader(reader) => Values::Double(read(reader, into)?),
            ColumnReader::ByteArrayColumnReader(reader) => Values::Bytes(read(reader, into)?),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                Values::Bytes(read(reader, into)?.into_iter().map(ByteArray::from).collect())
            }
        };
        Ok(Batch { count, levels, values })
    }
}

fn read<T: DataType>(reader: &mut ColumnReaderImpl<T>, (count, levels): (usize, &mut Vec<i16>)) -> Result<Vec<T::T>> {
    let mut values = Vec::with_capacity(count);
    let (found, ..) = reader.read_records(count, Some(levels), None, &mut values)?;
    if found == count { Ok(values) } else { Err(too_few()) }
}

/// The bytes in the levels at the start of a page of the first version, with their length.
pub fn prefixed_length(page: &[u8], encoding: Encoding) -> Result<usize> {
    if encoding != Encoding::RLE {
        return Err(damaged("its levels are bit-packed, which Girih reads only in flat columns"));
    }
    let length = page.first_chunk().map(|&length| 4 + u32::from_le_bytes(length) as usize);
    length.filter(|&length| length <= page.len()).ok_or_else(|| damaged("its levels are longer than the page"))
}

fn padded(page: &[u8], levels_bytes: usize) -> Bytes {
    let (levels, halves) = (&page[..levels_bytes], page[levels_bytes..].as_chunks::<2>().0);
    let mut padded = vec![0; levels_bytes + 4 * halves.len()];
    padded[..levels_bytes].copy_from_slice(levels);
    for (word, &[low, high]) in padded[levels_bytes..].as_chunks_mut().0.iter_mut().zip(halves) {
        *word = [low, high, 0, 0];
    }
    padded.into()
}

fn damaged(cause: &str) -> ParquetError {
    ParquetError::General(cause.into())
}

fn too_few() -> ParquetError {
    damaged("it has fewer values than its header says")
}

impl Values {
    /// Numbers of `size` bytes, end to end. Those of fewer than four bytes are stored as int32.
    pub fn bytes(&self, size: usize) -> Cow<'_, [u8]> {
        match self {
            Self::Bool(values) => values.into(),
            Self::Int32(values) if size == 1 => values.iter().map(|&value| value as u8).collect(),
            Self::Int32(values) if size == 2 => values.iter().flat_map(|&value| (value as u16).to_le_bytes()).collect(),
            Self::Int32(values) => bytemuck::cast_slice::<_, u8>(values).into(),
            Self::Int64(values) => bytemuck::cast_slice::<_, u8>(values).into(),
            Self::Float(values) => bytemuck::cast_slice::<_, u8>(values).into(),
            Self::Double(values) => bytemuck::cast_slice::<_, u8>(values).into(),
            Self::Bytes(values) => values.iter().flat_map(ByteArray::data).copied().collect(),
        }
    }
}

impl Iterator for Feed {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        lock(&self.0).pop_front().map(Ok)
    }
}

impl PageReader for Feed {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.next().transpose()
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        let describe = |page: &Page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: page.is_dictionary_page(),
        };
        Ok(lock(&self.0).front().map(describe))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
    }
}
