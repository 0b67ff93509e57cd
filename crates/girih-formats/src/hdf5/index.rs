//! Finds the chunks of a data set in its index, a batch at a time, and keeps none of it.

use std::collections::HashSet;
use std::fmt;

use girih_tile::{IoContext, Order, Region, Result, Span};
use hdf5_reader::btree_v1::{BTreeV1Key, BTreeV1Node};
use hdf5_reader::chunk_index::{self, ChunkEntry};
use hdf5_reader::error::{Error as Fault, Result as Parsed};
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::layout::ChunkIndexing;
use hdf5_reader::{Dataset, extensible_array, fixed_array};

use super::{File, parse};
use crate::convert::little_endian;
use crate::stored::{Chunk, Chunks, Place, Visit, dense_strides, for_each_block, grown, offset_of};

const BATCH_CHUNKS: usize = 1024;
/// More than the parser holds for a batch.
const BATCH_BYTES: usize = 256 << 10;

pub struct Index {
    pub file: File,
    pub place: Place,
    pub dataset: Dataset,
    pub chunk: Vec<u32>,
    pub address: u64,
    /// `None` for the first kind of B-tree, which is all that HDF5 had before 1.10 and is still its default.
    pub kind: Option<ChunkIndexing>,
    pub element_size: usize,
    pub is_filtered: bool,
    /// If column-major, the array's axes are the reverse of the stored ones.
    pub order: Order,
}

impl fmt::Debug for Index {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Index({:?})", self.kind)
    }
}

impl Chunks for Index {
    fn visit(&self, positions: &Region, context: IoContext<'_>, visit: Visit<'_>) -> Result<()> {
        let _entries = context.pool.budget().lease(BATCH_BYTES)?;
        let axes: Vec<_> = self.order.axes(positions.len()).collect();
        let stored = positions.select(&axes);
        let batch = grown(&vec![1; axes.len()], &stored.shape(), Order::RowMajor, BATCH_CHUNKS);
        let outcome = for_each_block(&stored, &batch, |batch| {
            self.visit_batch(&batch, &mut |position, chunk| {
                visit(&axes.iter().map(|&axis| position[axis]).collect::<Vec<_>>(), chunk)
            })
        });
        // What looks like damage may be the work of a writer.
        self.file.input.check_unchanged().and(outcome)
    }

    fn workspace_bytes(&self) -> usize {
        BATCH_BYTES
    }
}

impl Index {
    fn visit_batch(&self, batch: &Region, visit: Visit<'_>) -> Result<()> {
        let (input, chunk) = (&self.file.input, &self.chunk[..]);
        let strides = dense_strides(&batch.shape(), 0..batch.len(), 1);
        let mut slots = vec![None; batch.volume()];
        for entry in parse(&self.place, || self.entries(batch, chunk))? {
            let position = position_of(&entry.offsets, chunk);
            if position.len() == batch.len() && batch.iter().zip(&position).all(|(span, &at)| span.contains(at)) {
                let slot = offset_of(position.iter().zip(batch.iter()).map(|(at, span)| at - span.start), &strides);
                slots[slot] = Some((entry.address, entry.size, entry.filter_mask));
            }
        }
        let plain_bytes = chunk.iter().map(|&extent| u64::from(extent)).product::<u64>() * self.element_size as u64;
        let read_at = &|target: &mut [u8], position| input.read_at(target, position);
        let mut slots = slots.into_iter();
        batch.try_for_each_index(|index| {
            let Some((address, size, skipped)) = slots.next().flatten() else { return visit(index, None) };
            let position = address.saturating_add(self.file.parser.superblock().base_address);
            let length = if self.is_filtered || self.kind.is_none() { size } else { plain_bytes };
            if position.saturating_add(length) > input.bytes {
                let cause = format!("a chunk of {length} bytes at byte {position} is beyond the end of the file");
                return Err(self.place.error(cause));
            }
            visit(index, Some(Chunk { read_at, position, length, skipped }))
        })
    }

    /// The chunks in `batch` that were written, and perhaps others.
    fn entries(&self, batch: &Region, chunk: &[u32]) -> Parsed<Vec<ChunkEntry>> {
        let (storage, superblock, address) = (self.file.parser.storage(), self.file.parser.superblock(), self.address);
        let (offsets, lengths) = (superblock.offset_size, superblock.length_size);
        let (first, last): (Vec<_>, Vec<_>) = batch.iter().map(|span| (span.start as u64, span.end as u64 - 1)).unzip();
        let (bounds, shape, most) = (Some((&first[..], &last[..])), self.dataset.shape(), self.dataset.max_dims());
        // A table of fixed size has room for the shape that the data set may grow to.
        let room = most.unwrap_or(shape);
        match self.kind {
            None => self.search_tree(batch, chunk),
            Some(ChunkIndexing::SingleChunk { filtered_size, filters }) => {
                Ok(vec![chunk_index::single_chunk_entry(address, filtered_size, filters, chunk.len())])
            }
            Some(ChunkIndexing::Implicit) => {
                let size = self.element_size;
                chunk_index::collect_implicit_chunk_entries(address, room, chunk, size, bounds, storage.len())
            }
            Some(ChunkIndexing::FixedArray { .. }) => fixed_array::collect_fixed_array_chunk_entries_storage(
                storage, address, offsets, lengths, room, chunk, bounds,
            ),
            Some(ChunkIndexing::ExtensibleArray { .. }) => {
                extensible_array::collect_extensible_array_chunk_entries_storage(
                    storage, address, offsets, lengths, shape, most, chunk, bounds,
                )
            }
            Some(ChunkIndexing::BTreeV2) => {
                let rank = chunk.len() as u32;
                chunk_index::collect_v2_chunk_entries_storage(storage, address, offsets, lengths, rank, chunk, bounds)
            }
        }
    }

    /// Enters only the branches that can have a chunk of `batch`. The parser's own search reads the whole tree.
    fn search_tree(&self, batch: &Region, chunk: &[u32]) -> Parsed<Vec<ChunkEntry>> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        // Each node comes with the position at which the next one starts.
        let mut waiting = vec![(self.address, vec![usize::MAX])];
        while let Some((address, end)) = waiting.pop() {
            let disordered = || Fault::Other(format!("the index of chunks is out of order at byte {address}"));
            let (level, entries) = self.tree_node(address, chunk.len())?;
            let is_aligned = |entry: &ChunkEntry| entry.offsets.iter().zip(chunk).all(|(at, &n)| at % n as u64 == 0);
            let mut starts: Vec<_> = entries.iter().map(|entry| position_of(&entry.offsets, chunk)).collect();
            starts.push(end);
            if !seen.insert(address) || !entries.iter().all(is_aligned) || !starts.is_sorted_by(|a, b| a < b) {
                return Err(disordered());
            }
            for (entry, range) in entries.into_iter().zip(starts.windows(2)) {
                match first_from(batch, &range[0]) {
                    Some(first) if level == 0 && first == range[0] => found.push(entry),
                    Some(first) if level > 0 && first < range[1] => waiting.push((entry.address, range[1].clone())),
                    _ => {}
                }
            }
        }
        Ok(found)
    }

    /// A node's height, and its chunks or the nodes below it.
    fn tree_node(&self, address: u64, rank: usize) -> Parsed<(u8, Vec<ChunkEntry>)> {
        let (storage, superblock) = (self.file.parser.storage(), self.file.parser.superblock());
        let (pointer, key) = (usize::from(superblock.offset_size), 8 * (rank + 2));
        let count = little_endian(&storage.read_range(address, 8)?[6..]) as usize;
        let bytes = storage.read_range(address, 8 + 2 * pointer + count * (key + pointer) + key)?;
        let mut cursor = Cursor::new(&bytes);
        let node = BTreeV1Node::parse(&mut cursor, superblock.offset_size, superblock.length_size, Some(rank as u32))?;
        let entry = |(key, address)| match key {
            BTreeV1Key::RawData { chunk_size, filter_mask, offsets } => {
                Ok(ChunkEntry { address, size: chunk_size.into(), filter_mask, offsets })
            }
            BTreeV1Key::Group { .. } => Err(Fault::InvalidBTreeSignature),
        };
        Ok((node.level, node.keys.into_iter().zip(node.children).map(entry).collect::<Parsed<_>>()?))
    }
}

fn position_of(offsets: &[u64], chunk: &[u32]) -> Vec<usize> {
    offsets.iter().zip(chunk).map(|(&offset, &extent)| (offset / u64::from(extent)) as usize).collect()
}

/// The first index of `region`, in row-major order, that is not before `from`.
fn first_from(region: &[Span], from: &[usize]) -> Option<Vec<usize>> {
    let shared = region.iter().zip(from).take_while(|(span, at)| span.contains(**at)).count();
    if shared == region.len() {
        return Some(from.to_vec());
    }
    let after = |axis: usize| from[axis].saturating_add(1).max(region[axis].start);
    let axis = (0..=shared).rfind(|&axis| after(axis) < region[axis].end)?;
    let rest = region[axis + 1..].iter().map(|span| span.start);
    Some(from[..axis].iter().copied().chain([after(axis)]).chain(rest).collect())
}
