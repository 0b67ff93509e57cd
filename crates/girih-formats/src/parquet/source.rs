//! Reads tiles from a Parquet file.

use std::sync::Arc;

use girih_tile::{
    Access, Budget, DType, Decoding, DenseFile, Descriptor, IoContext, Layout, Order, Region, Result, Span, TileMut,
    TilePool, TileSource,
};

use super::chunk::{Chunk, bytes_to_decode};
use super::footer::Footer;
use super::header::PageKind;
use super::lists::{Lists, Target};
use super::pages::{Mark, Marks, Pages};
use crate::OpenOptions;
use crate::bounds::{bytes_to_fill, check_tile, not_dense};
use crate::columnar::{Choice, PIECE};
use crate::panics::guarded;

const VALUES_PER_MICROSECOND: u64 = 200;
const UNPACKED_BYTES_PER_MICROSECOND: u64 = 1000;
/// For a piece in all its forms: levels, stored values, numbers and elements.
const PIECE_BYTES: usize = 64 * PIECE;
/// How many page headers are read, in all and of one chunk, to learn how large pages are.
const SURVEYED_PAGES: [usize; 2] = [1024, 256];

#[derive(Debug)]
pub struct ParquetSource {
    footer: Arc<Footer>,
    /// The leaves that are read.
    columns: Vec<usize>,
    lists: Option<Lists>,
    dtype: DType,
    shape: [usize; 2],
    access: Access,
    marks: Marks,
    descriptor: Descriptor,
}

impl ParquetSource {
    pub fn open(footer: Arc<Footer>, choice: &Choice, options: &OpenOptions) -> Result<Self> {
        let budget = if options.memory == 0 { Budget::unlimited() } else { Budget::new(options.memory.max(32 << 20)) };
        let context = IoContext { pool: &TilePool::new(&budget, 0), cancellation: &options.cancellation };
        let columns = choice.matrix.clone();
        let lists = choice.is_list.then(|| Lists::new(&footer, columns[0], context)).transpose()?;
        for (lists, group) in lists.iter().flat_map(|lists| (0..footer.groups()).map(move |group| (lists, group))) {
            // Only null lists can excuse another count, and no read would look at lists without items.
            if !lists.is_regular(group)
                && (lists.width == 0 || footer.chunk(group, columns[0]).has_nulls == Some(false))
            {
                lists.check(group, context)?;
            }
        }
        let dtype = choice.dtype_with(|| has_nulls(&footer, &columns, context))?;
        let shape = [footer.rows(), lists.as_ref().map_or(columns.len(), |lists| lists.width)];
        let access = access(&footer, &columns, lists.as_ref().map(|lists| lists.width));
        let descriptor = choice.descriptor(&footer.input, "parquet", options);
        Ok(Self { footer, columns, lists, dtype, shape, access, marks: Marks::default(), descriptor })
    }

    fn read_column(
        &self,
        column: usize,
        (group, rows): (usize, Span),
        target: &mut [u8],
        io: IoContext<'_>,
    ) -> Result<u64> {
        let (footer, from) = (&self.footer, self.marks.before(group, column, rows.start));
        let mut pages = Pages::new(footer, group, column, from, io.pool.budget(), io.cancellation);
        pages.seek(rows.start)?;
        for piece in target.chunks_mut(PIECE * self.dtype.size()) {
            let batch = pages.read(piece.len() / self.dtype.size())?;
            footer.leaves[column].store(&footer.input, &batch, self.dtype, piece)?;
        }
        if rows.end < footer.span(group).len() {
            self.marks.add(group, column, Mark { rows: pages.loaded.level, ..pages.loaded });
        }
        Ok(pages.bytes_read)
    }

    fn fill(&self, region: &Region, mut rest: &mut [u8], context: IoContext<'_>) -> Result<u64> {
        let (rows, columns, dtype) = (region[0], region[1], self.dtype);
        let (mut bytes_read, _lease) = (0, context.pool.budget().lease(PIECE_BYTES)?);
        let mut next = |elements: usize| rest.split_off_mut(..elements * dtype.size()).ok_or_else(not_dense);
        if let Some(lists) = &self.lists {
            for part in self.footer.parts(rows) {
                let elements = next(part.1.len() * columns.len())?;
                bytes_read += lists.read(part, Target { dtype, columns, elements }, &self.marks, context)?;
            }
        } else {
            for &column in &self.columns[columns.start..columns.end] {
                for part in self.footer.parts(rows) {
                    bytes_read += self.read_column(column, part, next(part.1.len())?, context)?;
                }
            }
        }
        Ok(bytes_read)
    }
}

fn chunks(footer: &Footer, columns: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    columns.iter().flat_map(|&column| (0..footer.groups()).map(move |group| (group, column)))
}

/// The chunks whose writer did not count their nulls are read.
fn has_nulls(footer: &Arc<Footer>, columns: &[usize], context: IoContext<'_>) -> Result<bool> {
    if chunks(footer, columns).any(|(group, column)| footer.chunk(group, column).has_nulls == Some(true)) {
        return Ok(true);
    }
    for (group, column) in
        chunks(footer, columns).filter(|&(group, column)| footer.chunk(group, column).has_nulls.is_none())
    {
        let mut pages = Pages::new(footer, group, column, Mark::default(), context.pool.budget(), context.cancellation);
        let present = footer.leaves[column].column.max_def_level();
        for piece in Span::new(0, footer.chunk(group, column).levels).chunks(PIECE) {
            if pages.read(piece.len())?.levels.iter().any(|&level| level != present) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The footer does not tell how large pages are, so the headers in the largest chunks are read.
fn access(footer: &Footer, columns: &[usize], list_width: Option<usize>) -> Access {
    let mut all: Vec<_> = chunks(footer, columns).map(|(group, column)| footer.stored(group, column)).collect();
    all.sort_by_key(|stored| std::cmp::Reverse(stored.chunk.unpacked));
    let (mut page_bytes, mut dictionary_bytes, mut page_levels, mut allowed) = (0, 0, 1, SURVEYED_PAGES[0]);
    for stored in &all {
        for header in stored.headers().take(allowed.min(SURVEYED_PAGES[1])) {
            let bytes = bytes_to_decode(stored.leaf, stored.chunk, header);
            match header.kind {
                PageKind::Dictionary => dictionary_bytes = bytes.max(dictionary_bytes),
                _ => (page_bytes, page_levels) = (bytes.max(page_bytes), header.levels.max(page_levels)),
            }
            allowed -= 1;
        }
    }
    let total = |of: fn(&Chunk) -> u64| all.iter().map(|stored| of(stored.chunk)).fold(0, u64::saturating_add);
    let width = list_width.unwrap_or(1).max(1);
    let decoding = Decoding {
        chunk: [page_levels.div_ceil(width), width].into_iter().collect(),
        is_regular: false,
        microseconds: total(|chunk| chunk.levels as u64) / VALUES_PER_MICROSECOND
            + total(|chunk| chunk.unpacked) / UNPACKED_BYTES_PER_MICROSECOND,
    };
    Access {
        order: if list_width.is_some() { Order::RowMajor } else { Order::ColumnMajor },
        stored_bytes: total(|chunk| chunk.stored),
        decoding: Some(decoding),
        // A page is held until the next has been unpacked, and the rest is for pages that were not seen.
        workspace_bytes: PIECE_BYTES + dictionary_bytes + 5 * page_bytes / 2,
    }
}

impl TileSource for ParquetSource {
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
            elements => guarded(&self.footer.input, || self.fill(&region, elements, context)),
        }
    }

    fn prefetch(&self, region: &Region) {
        if region.volume() == 0 || !Region::whole(&self.shape).contains(region) {
            return;
        }
        let columns = if self.lists.is_some() { &self.columns } else { &self.columns[region[1].start..region[1].end] };
        for (group, rows) in self.footer.parts(region[0]) {
            for chunk in columns.iter().map(|&column| self.footer.chunk(group, column)) {
                let per_row = chunk.stored as f64 / self.footer.span(group).len() as f64;
                let (start, length) = (per_row * rows.start as f64, per_row * rows.len() as f64);
                DenseFile::prefetch_bytes(&self.footer.input.file, chunk.start + start as u64, length as usize);
            }
        }
    }

    fn descriptor(&self) -> Option<Descriptor> {
        Some(self.descriptor.clone())
    }
}
