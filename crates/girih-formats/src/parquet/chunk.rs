//! One column of one row group: where it is, and how to find and unpack its pages.

use std::fmt::Display;
use std::sync::Arc;

use arrow_schema::DataType;
use bytes::Bytes;
use girih_tile::{Budget, Error, Lease, Result};
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::header::{Header, PageKind};
use super::leaf::Leaf;
use crate::input::Input;

pub const NO_DICTIONARY: &str = "its dictionary is missing or damaged";
/// What the crate holds for each byte string that it has decoded.
const STRING_BYTES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    pub start: u64,
    pub stored: u64,
    pub unpacked: u64,
    /// Values and nulls together.
    pub levels: usize,
    pub compression: Compression,
    /// `None` if the writer did not count them.
    pub has_nulls: Option<bool>,
    /// Whether its values are stored only as they are, or through a dictionary.
    pub is_plain: bool,
}

impl Chunk {
    pub fn new(metadata: &ColumnChunkMetaData, rows: usize, data_end: u64) -> Result<Self, String> {
        if metadata.file_path().is_some_and(|path| !path.is_empty()) {
            return Err("lies in another file; open the folder, and not its summary".into());
        }
        // Some writers give zero for a dictionary that is not there.
        let data = metadata.data_page_offset();
        let start = metadata.dictionary_page_offset().filter(|&at| 0 < at && at < data).unwrap_or(data);
        let numbers = [start, metadata.compressed_size(), metadata.uncompressed_size(), metadata.num_values()];
        let [Ok(start), Ok(stored), Ok(unpacked), Ok(levels)] = numbers.map(u64::try_from) else {
            return Err("has a negative size".into());
        };
        if start + stored > data_end {
            return Err(format!("ends at byte {}, but the data ends at {data_end}", start + stored));
        }
        let (levels, is_list) = (levels as usize, metadata.column_descr().max_rep_level() > 0);
        if levels < rows || (levels > rows && !is_list) {
            return Err(format!("has {levels} values for {rows} rows"));
        }
        let has_nulls = match metadata.column_descr().max_def_level() {
            0 => Some(false),
            _ => metadata.statistics().and_then(|statistics| statistics.null_count_opt()).map(|count| count > 0),
        };
        let is_plain =
            !metadata.encodings().any(|how| [Encoding::BYTE_STREAM_SPLIT, Encoding::DELTA_BYTE_ARRAY].contains(&how));
        Ok(Self { start, stored, unpacked, levels, compression: metadata.compression(), has_nulls, is_plain })
    }
}

/// A chunk in its file. Offsets count from its start.
pub struct StoredChunk<'a> {
    pub input: &'a Input,
    pub leaf: &'a Leaf,
    pub chunk: &'a Chunk,
    /// Of its row group, for errors.
    pub first_row: usize,
}

impl StoredChunk<'_> {
    pub fn damage(&self, offset: u64, cause: impl Display) -> Error {
        let (byte, name, row) = (self.chunk.start + offset, &self.leaf.name, self.first_row);
        let place = format!("the page at byte {byte} (column {name:?}, in the group from row {row})");
        self.input.error(format!("{place} cannot be read: {cause}"))
    }

    pub fn header(&self, offset: u64) -> Result<Header> {
        let header = Header::read(self.input, self.chunk.start + offset, self.chunk.stored - offset)?;
        let is_possible = |header: &Header| {
            let by_codec = (header.stored as u64).saturating_mul(most_growth(self.chunk.compression));
            header.unpacked as u64 <= self.chunk.unpacked.max(self.chunk.stored).min(by_codec)
        };
        header.filter(is_possible).ok_or_else(|| self.damage(offset, "its header is damaged, or the column ends early"))
    }

    /// The headers from the chunk's start on, up to its end or to any damage, which is left for a read to report.
    pub fn headers(&self) -> impl Iterator<Item = Header> {
        let mut offset = 0;
        std::iter::from_fn(move || self.header(offset).ok().inspect(|header| offset += header.stored as u64))
    }

    /// `None` if the chunk does not start with one.
    pub fn dictionary_header(&self) -> Result<Option<Header>> {
        // Each entry takes at least a bit.
        let is_possible = |header: &Header| header.levels / 8 <= header.unpacked.max(header.stored);
        Ok(Some(self.header(0)?).filter(|header| header.kind == PageKind::Dictionary && is_possible(header)))
    }

    pub fn unpack(&self, offset: u64, header: Header, budget: &Budget) -> Result<(Page, Lease)> {
        let lease = budget.lease(bytes_to_decode(self.leaf, self.chunk, header))?;
        let mut stored = vec![0; header.stored];
        self.input.read_at(&mut stored, self.chunk.start + offset)?;
        let alone = ColumnChunkMetaData::builder(self.leaf.column.clone())
            .set_compression(self.chunk.compression)
            .set_total_compressed_size(header.stored as i64)
            .build();
        let reader = alone.and_then(|alone| SerializedPageReader::new(Arc::new(Bytes::from(stored)), &alone, 0, None));
        let page = reader.and_then(|mut reader| reader.get_next_page()).map_err(|error| self.damage(offset, error))?;
        Ok((page.ok_or_else(|| self.damage(offset, "it is empty"))?, lease))
    }
}

/// No page unpacks to more than this many times its size. The crate allocates whatever a header claims.
fn most_growth(compression: Compression) -> u64 {
    match compression {
        Compression::SNAPPY => 32,
        Compression::LZ4 | Compression::LZ4_RAW => 256,
        Compression::GZIP(_) => 1032,
        Compression::ZSTD(_) => 1 << 15,
        _ => u64::MAX,
    }
}

pub fn cause_of(error: ParquetError) -> String {
    match error {
        ParquetError::General(cause) | ParquetError::EOF(cause) | ParquetError::NYI(cause) => cause,
        other => other.to_string(),
    }
}

pub fn pads_halves(leaf: &Leaf, chunk: &Chunk) -> bool {
    leaf.meaning == DataType::Float16 && chunk.is_plain
}

/// The memory that a page takes while it is unpacked and decoded.
pub fn bytes_to_decode(leaf: &Leaf, chunk: &Chunk, header: Header) -> usize {
    let unpacked = if chunk.compression == Compression::UNCOMPRESSED { 0 } else { header.unpacked };
    let codec = match chunk.compression {
        Compression::BROTLI(_) => 2 * header.unpacked,
        Compression::ZSTD(_) | Compression::GZIP(_) => header.unpacked.min(128 << 10),
        _ => 0,
    };
    let is_strings = [Physical::BYTE_ARRAY, Physical::FIXED_LEN_BYTE_ARRAY].contains(&leaf.column.physical_type());
    let decoded = match (header.kind, pads_halves(leaf, chunk)) {
        (PageKind::Dictionary, true) => 4 * header.unpacked,
        (PageKind::Dictionary, false) if is_strings => STRING_BYTES * header.levels,
        (PageKind::Dictionary, false) => header.unpacked,
        (_, true) => 2 * header.unpacked,
        (_, false) => 0,
    };
    header.stored + unpacked + codec + decoded
}
