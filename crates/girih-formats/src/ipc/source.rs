//! Reads tiles from Arrow IPC.

use std::sync::Arc;

use girih_tile::{
    Access, Budget, DType, Decoding, DenseFile, Descriptor, IoContext, Layout, Order, Region, Result, Span, TileMut,
    TilePool, TileSource,
};

use super::batch::{Batch, METADATA_BYTES};
use super::buffer::IDLE_BYTES;
use super::index::{Field, Index, item_type};
use super::numbers::{Lists, Numbers, fixed_width};
use crate::OpenOptions;
use crate::bounds::{bytes_to_fill, check_tile, not_dense};
use crate::columnar::{Choice, PIECE, fill_missing, ragged};
use crate::panics::guarded;

const UNPACKED_BYTES_PER_MICROSECOND: u64 = 800;
/// For a piece in all its forms, and for rows of which only some columns are wanted.
const PIECE_BYTES: usize = 64 * PIECE + GATHERED_BYTES;
const GATHERED_BYTES: usize = 64 << 10;
/// Where decoders can wait for the next read, the planner is told that no chunk is larger than this.
const MOST_CHUNK_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct IpcSource {
    index: Arc<Index>,
    columns: Vec<usize>,
    is_list: bool,
    dtype: DType,
    shape: [usize; 2],
    access: Access,
    descriptor: Descriptor,
}

impl IpcSource {
    pub fn open(index: Arc<Index>, choice: &Choice, options: &OpenOptions) -> Result<Self> {
        let context = IoContext { pool: &TilePool::new(&Budget::unlimited(), 0), cancellation: &options.cancellation };
        let (columns, is_list, dtype) =
            (choice.matrix.clone(), choice.is_list, choice.dtype_with(|| Ok(index.has_nulls))?);
        let width = if is_list { width(&index, &index.fields[columns[0]], context)? } else { columns.len() };
        let (shape, descriptor) = ([index.rows(), width], choice.descriptor(&index.input, "arrow", options));
        let access = access(&index, choice, shape, dtype)?;
        Ok(Self { index, columns, is_list, dtype, shape, access, descriptor })
    }

    fn fill(&self, region: &Region, elements: &mut [u8], context: IoContext<'_>) -> Result<u64> {
        let (rows, columns, size) = (region[0], region[1], self.dtype.size());
        let (mut bytes_read, _lease) = (0, context.pool.budget().lease(own_bytes(&self.index))?);
        for (offset, all) in self.index.batches(rows) {
            let (batch, part) = (Batch::read(&self.index.input, offset)?, all.overlap(rows));
            let (inner, before) = (Span::new(part.start - all.start, part.end - all.start), part.start - rows.start);
            if self.is_list {
                let target = &mut elements[before * columns.len() * size..][..part.len() * columns.len() * size];
                bytes_read += self.read_lists((&batch, all.start), [inner, columns], target, context)?;
                continue;
            }
            for (&column, target) in
                self.columns[columns.start..].iter().zip(elements.chunks_exact_mut(rows.len() * size))
            {
                let Field { data_type, place, .. } = &self.index.fields[column];
                let mut numbers = Numbers::new(&batch, *place, data_type, context)?;
                numbers.read(inner.start, self.dtype, &mut target[before * size..][..part.len() * size])?;
                bytes_read += numbers.bytes_read();
            }
        }
        Ok(bytes_read)
    }

    /// `first` is the batch's first row in the table.
    fn read_lists(
        &self,
        (batch, first): (&Batch, usize),
        [rows, columns]: [Span; 2],
        mut rest: &mut [u8],
        io: IoContext<'_>,
    ) -> Result<u64> {
        let Field { name, data_type, place, .. } = &self.index.fields[self.columns[0]];
        let (mut lists, width) = (Lists::new(batch, *place, data_type, io)?, self.shape[1]);
        let mut items = Numbers::new(batch, place.inside(data_type), item_type(data_type).unwrap_or(data_type), io)?;
        for piece in rows.chunks(PIECE) {
            let spans = lists.read(piece)?;
            check_lengths(&self.index, name, &spans, first + piece.start, width)?;
            for run in spans.chunk_by(|this, next| this.zip(*next).is_some_and(|(this, next)| this.end == next.start)) {
                let target =
                    rest.split_off_mut(..run.len() * columns.len() * self.dtype.size()).ok_or_else(not_dense)?;
                match run[0] {
                    Some(span) => self.read_rows(&mut items, span.start, columns, target)?,
                    None => fill_missing(&batch.input, self.dtype, target)?,
                }
            }
        }
        Ok(items.bytes_read())
    }

    /// Takes these columns of the rows that lie end to end from item `first` on.
    fn read_rows(&self, items: &mut Numbers<'_>, first: usize, columns: Span, target: &mut [u8]) -> Result<()> {
        let (dtype, width) = (self.dtype, self.shape[1]);
        let [row_bytes, start, wanted] = [width, columns.start, columns.len()].map(|count| count * dtype.size());
        if wanted == row_bytes {
            return items.read(first, dtype, target);
        }
        // Short rows are read whole, to save a system call for each.
        let together = GATHERED_BYTES / row_bytes;
        if together < 16 {
            let mut rows = target.chunks_exact_mut(wanted).enumerate();
            return rows.try_for_each(|(row, target)| items.read(first + row * width + columns.start, dtype, target));
        }
        for (number, target) in target.chunks_mut(together * wanted).enumerate() {
            let mut whole = vec![0; target.len() / wanted * row_bytes];
            items.read(first + number * together * width, dtype, &mut whole)?;
            for (part, row) in target.chunks_exact_mut(wanted).zip(whole.chunks_exact(row_bytes)) {
                part.copy_from_slice(&row[start..][..wanted]);
            }
        }
        Ok(())
    }
}

fn check_lengths(index: &Index, name: &str, spans: &[Option<Span>], first: usize, width: usize) -> Result<()> {
    match spans.iter().position(|span| span.is_some_and(|span| span.len() != width)) {
        Some(row) => Err(ragged(&index.input, name, first + row, spans[row].map(Span::len), width)),
        None => Ok(()),
    }
}

/// The length of the first list that is not null. If that is 0, no read would look at the others, so this does.
fn width(index: &Index, field: &Field, context: IoContext<'_>) -> Result<usize> {
    if let Some(width) = fixed_width(&field.data_type) {
        return Ok(width);
    }
    let mut width = None;
    for (offset, all) in index.batches(Span::new(0, index.rows())) {
        let mut lists = Lists::new(&Batch::read(&index.input, offset)?, field.place, &field.data_type, context)?;
        for piece in Span::new(0, all.len()).chunks(PIECE) {
            let spans = lists.read(piece)?;
            width = width.or_else(|| spans.iter().flatten().next().map(|span| span.len()));
            check_lengths(index, &field.name, &spans, all.start + piece.start, width.unwrap_or(0))?;
            if let Some(width @ 1..) = width {
                return Ok(width);
            }
        }
    }
    Ok(0)
}

fn own_bytes(index: &Index) -> usize {
    PIECE_BYTES + METADATA_BYTES * index.fields.len()
}

fn access(index: &Index, choice: &Choice, [rows, width]: [usize; 2], dtype: DType) -> Result<Access> {
    let order = if choice.is_list { Order::RowMajor } else { Order::ColumnMajor };
    let unpacked = (rows as u64).saturating_mul(width as u64).saturating_mul(dtype.size() as u64);
    let stored_bytes = unpacked.min(index.input.bytes);
    let mut access = Access { order, stored_bytes, decoding: None, workspace_bytes: own_bytes(index) };
    let largest = index.batches(Span::new(0, rows)).max_by_key(|(_, rows)| rows.len());
    let Some((offset, rows)) = largest.filter(|_| index.is_compressed) else { return Ok(access) };
    let (batch, mut most, mut all) = (Batch::read(&index.input, offset)?, 0, 0);
    for Field { data_type, place, .. } in choice.matrix.iter().map(|&column| &index.fields[column]) {
        let values = batch.buffer(if choice.is_list { place.inside(data_type) } else { *place }, 1)?.decoder_bytes;
        // Bitmaps and offsets need no more than the values, and another batch may have them where this has none.
        let has_offsets = choice.is_list && fixed_width(data_type).is_none();
        let bytes =
            values * (1 + usize::from(has_offsets) + usize::from(index.has_nulls) * (1 + usize::from(choice.is_list)));
        (most, all) = (bytes.max(most), all + bytes);
    }
    let across = if choice.is_list { width.max(1) } else { 1 };
    let most_rows = if all <= IDLE_BYTES / 2 {
        (MOST_CHUNK_BYTES / across.saturating_mul(dtype.size())).max(1)
    } else {
        usize::MAX
    };
    let chunk = [rows.len().min(most_rows), across].into_iter().collect();
    access.decoding =
        Some(Decoding { chunk, is_regular: false, microseconds: unpacked / UNPACKED_BYTES_PER_MICROSECOND });
    access.workspace_bytes += 2 * most;
    Ok(access)
}

impl TileSource for IpcSource {
    fn dtype(&self) -> DType {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn access(&self) -> Access {
        self.access.clone()
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&Layout::dense(self.dtype, Region::whole(&self.shape), self.access.order), tile)?;
        let region = tile.region().clone();
        match bytes_to_fill(tile, self.access.order)? {
            [] => Ok(0),
            elements => guarded(&self.index.input, || self.fill(&region, elements, context)),
        }
    }

    fn prefetch(&self, region: &Region) {
        // A part of a batch is read in order, which the system notices by itself.
        let is_most =
            2 * region[1].len() > self.shape[1] && (self.is_list || 2 * self.shape[1] > self.index.fields.len());
        for (offset, _) in self.index.batches(region[0]).filter(|&(_, all)| is_most && all.overlap(region[0]) == all) {
            if let Ok(batch) = Batch::read(&self.index.input, offset) {
                DenseFile::prefetch_bytes(&batch.input.file, offset, (batch.end - offset) as usize);
            }
        }
    }

    fn descriptor(&self) -> Option<Descriptor> {
        Some(self.descriptor.clone())
    }
}
