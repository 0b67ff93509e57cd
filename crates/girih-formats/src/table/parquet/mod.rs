//! Parquet files as tables. A row group is a part.
//!
//! The `parquet` crate parses the footer and unpacks pages. Levels, plain values and the keys of dictionaries are decoded
//! here, from any row of a page on and straight into a tile, which its readers cannot do.

mod column;
mod page;
mod reader;

use std::cmp::Reverse;
use std::sync::OnceLock;

use girih_tile::{Cancellation, DenseFile, Result, Span};
use parquet::basic::Compression;

pub use self::column::ARROW_SCHEMA;
use self::column::Column;
use self::reader::Reader;
use super::handle::Handle;
use super::memory::PICKS;
use super::shard::{Cost, Extent, Facts, Read, Shard};
use super::{Field, Visit};
use crate::OpenOptions;
use crate::input::Input;
use crate::parquet::chunk::{Chunk, StoredChunk, bytes_to_decode};
use crate::parquet::header::{Form, Header, PageKind};
use crate::parquet::metadata::Metadata;

const VALUES_PER_MICROSECOND: u64 = 1000;
const UNPACKED_BYTES_PER_MICROSECOND: u64 = 1500;
/// How many page headers of a column are read, in all and of one chunk, to learn how large its pages are.
const SURVEYED_PAGES: [usize; 2] = [128, 64];
/// No header is read of a chunk that takes at most this much when all of it is decoded at once.
const SMALL_CHUNK_BYTES: usize = 512 << 10;

#[derive(Debug)]
pub struct ParquetShard {
    file: Handle,
    fields: Vec<Field>,
    columns: Vec<Option<Chunks>>,
    /// The rows of each group that has any.
    groups: Vec<Span>,
}

#[derive(Debug)]
struct Chunks {
    column: Column,
    chunks: Vec<(Chunk, Extent)>,
    cost: OnceLock<Cost>,
}

/// The memory that a page takes.
#[derive(Clone, Copy, Default)]
struct Room {
    decoding: usize,
    kept: usize,
    rows: usize,
}

impl ParquetShard {
    pub fn open(input: &Input, file: Handle, options: &OpenOptions) -> Result<Self> {
        let metadata = Metadata::read(input, options)?;
        let (fields, columns) = column::columns(metadata.parsed.file_metadata());
        let empty = |column| Chunks { column, chunks: Vec::new(), cost: OnceLock::new() };
        let mut columns: Vec<_> = columns.into_iter().map(|column| column.map(empty)).collect();
        let mut groups = Vec::new();
        metadata.for_each_group(|group| {
            for Chunks { column, chunks, .. } in columns.iter_mut().flatten() {
                let chunk = group.chunk(column.position, &column.leaf.name)?;
                chunks
                    .push((chunk, column.extent(group.parsed.column(column.position).statistics(), group.rows.len())));
            }
            groups.push(group.rows);
            Ok(())
        })?;
        Ok(Self { file, fields, columns, groups })
    }

    fn with_reader(&self, read: &Read<'_>, work: impl FnOnce(&Reader<'_>) -> Result<()>) -> Result<u64> {
        let Some(Chunks { column, chunks, .. }) = &self.columns[read.column] else { return Ok(0) };
        let (input, bytes_read) = (self.file.get(read.io.cancellation)?, &0.into());
        let reader_of = |part: usize| {
            let ((chunk, extent), first_row) = (&chunks[part], self.groups[part].start);
            let stored = StoredChunk { input: &input, leaf: &column.leaf, chunk, first_row };
            Reader { stored, column, extent, read, part, bytes_read }
        };
        let reader = reader_of(read.part);
        // Threads on neighbouring rows would otherwise wait for each dictionary in turn.
        if let Some(next) = read.next_part.filter(|_| reader.awaits_dictionary()) {
            reader_of(next).prepare_dictionary();
        }
        work(&reader).map(|()| bytes_read.get())
    }

    /// The largest dictionary and the largest page. The footer does not tell, so the headers in the largest chunks are read.
    fn survey(&self, Chunks { column, chunks, .. }: &Chunks) -> Result<[Room; 2]> {
        let whole = |chunk: &Chunk| {
            let unpacked = chunk.unpacked.max(chunk.stored) as usize;
            let header = Header { unpacked, levels: chunk.levels, form: Form::Other, ..Header::default() };
            Room::of(column, unpacked.saturating_mul(3), header)
        };
        let mut largest: Vec<_> = chunks.iter().map(|(chunk, _)| chunk).collect();
        largest.sort_by_key(|chunk| Reverse(whole(chunk).decoding));
        let (mut rooms, mut allowed) = ([Room::default(); 2], SURVEYED_PAGES[0]);
        for chunk in largest {
            if whole(chunk).decoding <= SMALL_CHUNK_BYTES {
                rooms[1] = rooms[1].max(whole(chunk));
                break;
            }
            let input = self.file.get(&Cancellation::default())?;
            let stored = StoredChunk { input: &input, leaf: &column.leaf, chunk, first_row: 0 };
            for header in stored.headers().take(allowed.min(SURVEYED_PAGES[1])) {
                let found = Room::of(column, bytes_to_decode(&column.leaf, chunk, header), header);
                let most = &mut rooms[usize::from(header.kind != PageKind::Dictionary)];
                (*most, allowed) = (most.max(found), allowed - 1);
            }
        }
        Ok(rooms)
    }
}

impl Room {
    fn of(column: &Column, unpacking: usize, Header { unpacked, levels: rows, form, .. }: Header) -> Self {
        let (size, width) = (column.size(), column.width().unwrap_or(16));
        // For each row, what stays and what is only passed through; and the copies of the page's strings.
        let (stays, passes, copies) = match (form, size) {
            (Form::Keys, _) => (0, 0, 0),
            (Form::Plain, 0) => (8, 0, 1),
            (Form::Other, 0) => (8, width, 4),
            (Form::Plain, _) if column.is_as_stored() && size > 1 => (0, 0, 0),
            (Form::Plain, _) => (size, 1, 0),
            (Form::Other, _) => (size, width, 0),
        };
        let sum = |parts: &[usize]| parts.iter().copied().fold(rows / 8, usize::saturating_add);
        let decoding = sum(&[unpacking, unpacked.saturating_mul(copies), rows.saturating_mul(stays + passes)]);
        Self { decoding, kept: sum(&[unpacked, rows.saturating_mul(stays)]), rows }
    }

    fn max(self, other: Self) -> Self {
        let (decoding, kept) = (self.decoding.max(other.decoding), self.kept.max(other.kept));
        Self { decoding, kept, rows: self.rows.max(other.rows) }
    }
}

impl Shard for ParquetShard {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn parts(&self) -> Vec<usize> {
        self.groups.iter().map(|group| group.len()).collect()
    }

    fn facts(&self, part: usize, column: usize) -> Facts {
        match self.columns[column].as_ref().map(|column| &column.chunks[part]) {
            Some((chunk, extent)) => Facts { may_have_nulls: chunk.has_nulls != Some(false), extent: extent.clone() },
            None => Facts { may_have_nulls: true, extent: Extent::Unknown },
        }
    }

    fn cost(&self, column: usize, _: &[usize]) -> Result<Cost> {
        let Some(column) = &self.columns[column] else { return Ok(Cost::default()) };
        if let Some(&cost) = column.cost.get() {
            return Ok(cost);
        }
        let [dictionary, page] = self.survey(column)?;
        let total = |of: fn(&Chunk) -> u64| column.chunks.iter().map(|(it, _)| of(it)).fold(0, u64::saturating_add);
        let unpacked = total(|chunk| if chunk.compression == Compression::UNCOMPRESSED { 0 } else { chunk.unpacked });
        Ok(*column.cost.get_or_init(|| Cost {
            stored_bytes: total(|chunk| chunk.stored),
            chunk_rows: page.rows.max(1),
            microseconds: total(|chunk| chunk.levels as u64) / VALUES_PER_MICROSECOND
                + unpacked / UNPACKED_BYTES_PER_MICROSECOND,
            // The half is for pages that were not seen.
            workspace_bytes: 3 * (dictionary.decoding + page.decoding) / 2 + 4 * PICKS,
            // A tile's validity is read after its values, which may lie in two pages or in many short ones.
            kept_bytes: dictionary.kept + (2 * page.kept).max(SMALL_CHUNK_BYTES),
            ahead_bytes: dictionary.kept,
        }))
    }

    fn numbers(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64> {
        self.with_reader(read, |reader| reader.numbers(target))
    }

    fn validity(&self, read: &Read<'_>, target: &mut [u8]) -> Result<u64> {
        self.with_reader(read, |reader| reader.validity(target))
    }

    fn strings(&self, read: &Read<'_>, visit: Visit<'_>) -> Result<u64> {
        self.with_reader(read, |reader| reader.strings(visit))
    }

    fn prefetch(&self, part: usize, column: usize, rows: Span) {
        if let (Some(column), Some(input)) = (&self.columns[column], self.file.if_open()) {
            let (chunk, _) = &column.chunks[part];
            let bytes = |rows: usize| chunk.stored as f64 * rows as f64 / chunk.levels as f64;
            DenseFile::prefetch_bytes(&input.file, chunk.start + bytes(rows.start) as u64, bytes(rows.len()) as usize);
        }
    }
}
