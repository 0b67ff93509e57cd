//! An array that is stored in chunks of one shape, any of which may be absent.

use std::fmt::Debug;

use girih_tile::{
    Access, DType, Decoding, Descriptor, Error, IoContext, Layout, Order, Region, Result, Span, TileMut, TileSource,
    format_bytes,
};

use super::boxes::part_in_block;
use super::strided::{ReadAt, STRETCH_BYTES, Transfer, read_in_pieces};
use super::{Buffer, Element, Place, dense_strides, grid_of, offset_of, outside_any_plan};
use crate::bounds::{bytes_to_fill, check_tile};
use crate::codec::{self, Codec, Stages};

/// The limit on a chunk that must be decoded as a whole.
const MOST_CHUNK_BYTES: usize = 1 << 30;
/// The stored size is judged from this many chunks.
const SAMPLED_CHUNKS: usize = 64;
/// What it takes to find and fetch one chunk.
const CHUNK_MICROSECONDS: f64 = 5.0;
const COPY_BYTES_PER_MICROSECOND: f64 = 3000.0;

/// How an array is cut up and coded.
#[derive(Clone, Debug)]
pub struct Grid {
    pub shape: Vec<usize>,
    pub element: Element,
    pub chunk: Vec<usize>,
    /// The bytes between neighbours in a decoded chunk.
    pub strides: Vec<usize>,
    /// The order of the tiles, which should be near that of the chunks.
    pub order: Order,
    /// In the order in which they were applied in writing.
    pub codecs: Vec<Codec>,
    /// The stored element that an absent chunk is full of. Empty means zeros.
    pub fill: Vec<u8>,
}

/// Where a chunk is.
pub struct Chunk<'a> {
    pub read_at: ReadAt<'a>,
    pub position: u64,
    pub length: u64,
    /// A bit for each codec that was not applied to it.
    pub skipped: u32,
}

/// Takes a chunk's position in the grid, and the chunk unless it is absent.
pub type Visit<'a> = &'a mut dyn FnMut(&[usize], Option<Chunk<'_>>) -> Result<()>;

/// A format's way to find chunks.
pub trait Chunks: Debug + Send + Sync {
    /// Shows each chunk in a box of the grid once. Fails if the file has changed.
    fn visit(&self, positions: &Region, context: IoContext<'_>, visit: Visit<'_>) -> Result<()>;

    /// The most that a visit takes from its pool.
    fn workspace_bytes(&self) -> usize;
}

#[derive(Debug)]
pub struct ChunkedSource {
    place: Place,
    grid: Grid,
    chunks: Box<dyn Chunks>,
    whole: Layout,
    shape: Vec<usize>,
    /// From a decoded chunk's first byte to its last.
    chunk_bytes: usize,
    stored_bytes: u64,
}

impl ChunkedSource {
    pub fn new(place: Place, mut grid: Grid, chunks: Box<dyn Chunks>) -> Result<Self> {
        if grid.chunk.len() != grid.shape.len() || grid.chunk.contains(&0) {
            return Err(place.error(format!("chunks of shape {:?} do not suit the shape {:?}", grid.chunk, grid.shape)));
        }
        place.bytes_of(&grid.shape, &grid.element)?;
        place.bytes_of(&grid.chunk, &grid.element)?;
        let size = grid.element.size();
        let chunk_bytes = size + offset_of(grid.chunk.iter().map(|extent| extent - 1), &grid.strides);
        if size > MOST_CHUNK_BYTES >> 10 || (chunk_bytes > MOST_CHUNK_BYTES && !grid.codecs.is_empty()) {
            let bytes = format_bytes(chunk_bytes as u64);
            return Err(place.error(format!("a chunk takes {bytes}; the limit is 1 GiB, and 1 MiB for one element")));
        }
        grid.fill.resize(size, 0);
        let whole = grid.element.as_source(&grid.shape, grid.order);
        let shape = whole.shape().to_vec();
        let mut source = Self { place, grid, chunks, whole, shape, chunk_bytes, stored_bytes: 0 };
        source.stored_bytes = source.estimate_stored_bytes()?;
        Ok(source)
    }

    fn positions(&self) -> Region {
        grid_of(&Region::whole(&self.grid.shape), &self.grid.chunk)
    }

    fn estimate_stored_bytes(&self) -> Result<u64> {
        let positions = self.positions();
        let (count, mut bytes) = (positions.volume(), 0.0);
        let samples = count.min(SAMPLED_CHUNKS);
        let strides = dense_strides(&positions.shape(), 0..positions.len(), 1);
        for sample in 0..samples {
            let number = (sample as u128 * count as u128 / samples as u128) as usize;
            let index = positions.iter().zip(&strides).map(|(span, stride)| number / stride % span.end);
            let one = index.map(|index| Span::new(index, index + 1)).collect();
            let add: Visit<'_> = &mut |_, chunk| {
                bytes += chunk.map_or(0.0, |chunk| chunk.length as f64);
                Ok(())
            };
            outside_any_plan(|context| self.chunks.visit(&one, context, add))?;
        }
        let bytes = (bytes * count as f64 / samples.max(1) as f64) as u64;
        Ok(if self.grid.codecs.is_empty() { bytes.min(self.whole.bytes() as u64) } else { bytes })
    }

    fn decoding(&self) -> Option<Decoding> {
        let Grid { codecs, chunk, .. } = &self.grid;
        // Of a chunk that is stored as it is, any part can be read alone.
        if codecs.is_empty() && (chunk.len() <= 1 || self.chunk_bytes > STRETCH_BYTES) {
            return None;
        }
        let per_byte = codecs.iter().map(Codec::microseconds_per_byte).sum::<f64>() + 1.0 / COPY_BYTES_PER_MICROSECOND;
        let microseconds = self.positions().volume() as f64 * (CHUNK_MICROSECONDS + per_byte * self.chunk_bytes as f64);
        let chunk = chunk.iter().chain(&self.shape[chunk.len()..]).zip(&self.shape);
        let chunk = chunk.map(|(&length, &extent)| length.min(extent).max(1)).collect();
        Some(Decoding { chunk, is_regular: true, microseconds: microseconds as u64 })
    }

    fn chunk_error(&self, position: &[usize], cause: String) -> Error {
        let start: Vec<_> = position.iter().zip(&self.grid.chunk).map(|(index, length)| index * length).collect();
        self.place.error(format!("the chunk that starts at {start:?} is damaged: {cause}"))
    }

    fn decode<'a>(
        &self,
        position: &[usize],
        chunk: &Chunk<'_>,
        [first, second]: &'a mut [Buffer; 2],
        context: IoContext<'_>,
    ) -> Result<&'a [u8]> {
        let (stored, expected) = (chunk.length, self.chunk_bytes);
        let Some(target) = first.bytes().get_mut(..stored as usize) else {
            return Err(self.chunk_error(position, format!("it takes {stored} bytes to store {expected}")));
        };
        read_in_pieces(chunk.read_at, chunk.position, target, context)?;
        let stages = Stages { current: first.bytes(), length: stored as usize, spare: second.bytes() };
        let decoded = codec::decode(&self.grid.codecs, chunk.skipped, stages, context.cancellation);
        context.cancellation.check()?;
        match decoded.map_err(|cause| self.chunk_error(position, cause))? {
            decoded if decoded.len() == expected => Ok(decoded),
            other => Err(self.chunk_error(position, format!("it has {} bytes in place of {expected}", other.len()))),
        }
    }
}

impl TileSource for ChunkedSource {
    fn dtype(&self) -> DType {
        self.whole.dtype()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn access(&self) -> Access {
        let own = match &self.grid.codecs[..] {
            [] => STRETCH_BYTES,
            codecs => 2 * codec::room_for(self.chunk_bytes) + codec::state_bytes(codecs, self.chunk_bytes),
        };
        let workspace_bytes = own + self.chunks.workspace_bytes();
        Access { order: self.grid.order, stored_bytes: self.stored_bytes, decoding: self.decoding(), workspace_bytes }
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&self.whole, tile)?;
        let Grid { element, chunk: chunk_shape, strides, order, codecs, fill, .. } = &self.grid;
        let (rank, size) = (chunk_shape.len(), element.size());
        let region: Region = tile.region()[..rank].iter().copied().collect();
        let target = bytes_to_fill(tile, *order)?;
        if target.is_empty() {
            return Ok(0);
        }
        let (target_strides, nowhere) = (dense_strides(&region.shape(), order.axes(rank), size), vec![0; rank]);
        let take = || Buffer::take(codec::room_for(self.chunk_bytes), context);
        let mut buffers = if codecs.is_empty() { None } else { Some([take()?, take()?]) };
        let _decoders = context.pool.budget().lease(codec::state_bytes(codecs, self.chunk_bytes))?;
        let mut bytes_read = 0;
        self.chunks.visit(&grid_of(&region, chunk_shape), context, &mut |position, chunk| {
            context.cancellation.check()?;
            let part = part_in_block(&region, chunk_shape, position);
            let within_tile = part.iter().zip(region.iter()).map(|(part, whole)| part.start - whole.start);
            let to = &mut target[offset_of(within_tile, &target_strides)..];
            let transfer = |from: &[usize]| Transfer::new(&part.shape(), from, &target_strides, size);
            let start = offset_of(part.iter().zip(chunk_shape).map(|(span, length)| span.start % length), strides);
            match (chunk, &mut buffers) {
                (None, _) => transfer(&nowhere).copy(fill, to),
                (Some(chunk), Some(buffers)) => {
                    transfer(strides).copy(&self.decode(position, &chunk, buffers, context)?[start..], to);
                    bytes_read += chunk.length;
                }
                (Some(chunk), None) if chunk.length == self.chunk_bytes as u64 => {
                    bytes_read += transfer(strides).read(chunk.read_at, chunk.position + start as u64, to, context)?;
                }
                (Some(Chunk { length, .. }), None) => {
                    let cause = format!("it has {length} bytes in place of {}", self.chunk_bytes);
                    return Err(self.chunk_error(position, cause));
                }
            }
            Ok(())
        })?;
        element.normalise(target);
        Ok(bytes_read)
    }

    /// Finding the chunks would cost as much as reading them.
    fn prefetch(&self, _region: &Region) {}

    fn descriptor(&self) -> Option<Descriptor> {
        Some(self.place.descriptor())
    }
}
