//! One source from the same part of many shards, end to end along the first axis.

use std::sync::Arc;

use girih_tile::{
    Access, DType, Decoding, Descriptor, IoContext, Layout, Order, Region, Result, Span, TileMut, TileSource, promote,
};

use super::shelf::Shelf;
use crate::Data;
use crate::bounds::{bytes_to_fill, check_tile, elements};
use crate::convert::widen;

/// What cannot be read in place goes through tiles of about a chunk, within these bounds.
const STAGING_BYTES: std::ops::RangeInclusive<usize> = 128 << 10..=4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Dense,
    Offsets,
    Indices,
    IndicesWithRepeats,
    Values,
    Entries,
}

impl Part {
    pub fn of(self, data: &Data) -> Option<&Arc<dyn TileSource>> {
        match (self, data) {
            (Self::Dense, Data::Dense(source)) => Some(source),
            (Self::Offsets, Data::Compressed(matrix)) => Some(&matrix.offsets),
            (Self::Indices, Data::Compressed(matrix)) => Some(&matrix.indices),
            (Self::IndicesWithRepeats, Data::Compressed(matrix)) => Some(&matrix.indices_with_repeats),
            (Self::Values, Data::Compressed(matrix)) => Some(&matrix.values),
            (Self::Entries, Data::Coordinates(matrix)) => Some(&matrix.entries),
            _ => None,
        }
    }
}

/// What is remembered of a shard's source while the shard is closed.
#[derive(Clone, Debug)]
pub struct Outline {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub access: Access,
}

impl Outline {
    pub fn of(source: &dyn TileSource) -> Self {
        Self { dtype: source.dtype(), shape: source.shape().to_vec(), access: source.access() }
    }
}

/// What one shard gives to the whole.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub shard: usize,
    /// Where it lies along the first axis.
    pub span: Span,
    /// Added to each offset, or to each entry's row.
    pub base: i64,
    /// Whether the entries' values are integers of this type, which the whole holds as floats.
    pub becomes_float: Option<DType>,
}

#[derive(Debug)]
pub struct Stack {
    shelf: Arc<Shelf>,
    part: Part,
    pieces: Vec<Piece>,
    whole: Outline,
    /// The most elements in a staged tile.
    staged: usize,
    descriptor: Descriptor,
}

impl Stack {
    /// There must be at least one piece, and an outline for each.
    pub fn new(shelf: &Arc<Shelf>, part: Part, pieces: Vec<Piece>, outlines: &[&Outline], of: &Descriptor) -> Self {
        let dtypes = outlines.iter().map(|outline| outline.dtype);
        let dtype = if part == Part::Offsets { DType::I64 } else { dtypes.fold(DType::Bool, promote) };
        let (mut shape, mut access) = (outlines[0].shape.clone(), combined_access(outlines));
        shape[0] = pieces.last().map_or(0, |piece| piece.span.end);
        let chunk = access
            .decoding
            .iter()
            .flat_map(|decoding| &decoding.chunk)
            .fold(dtype.size(), |bytes, &side| bytes.saturating_mul(side));
        let staging_bytes = chunk.saturating_mul(2).clamp(*STAGING_BYTES.start(), *STAGING_BYTES.end());
        let differs = |outline: &&Outline| outline.dtype != dtype || outline.access.order != access.order;
        if access.order == Order::ColumnMajor || outlines.iter().any(differs) {
            access.workspace_bytes = access.workspace_bytes.saturating_add(2 * staging_bytes);
        }
        let mut descriptor = of.clone();
        descriptor.options.push(("part".into(), format!("{part:?} from shard {}", pieces[0].shard)));
        let (staged, whole) = (staging_bytes / dtype.size(), Outline { dtype, shape, access });
        Self { shelf: shelf.clone(), part, pieces, whole, staged, descriptor }
    }

    /// Each piece that `region` meets, with their overlap.
    fn overlaps(&self, region: &Region) -> impl Iterator<Item = (&Piece, Region)> {
        let first = self.pieces.partition_point(|piece| piece.span.end <= region[0].start);
        let met = self.pieces[first..].iter().take_while(|piece| piece.span.start < region[0].end);
        met.map(|piece| (piece, region.with(0, piece.span.overlap(region[0])))).filter(|(_, part)| part.volume() > 0)
    }

    /// Fills `part` of `tile` from a shard's source.
    fn fill(
        &self,
        tile: &mut TileMut,
        part: &Region,
        from: (&Piece, &dyn TileSource),
        io: IoContext<'_>,
    ) -> Result<u64> {
        let ((piece, source), dtype) = (from, self.whole.dtype);
        let (order, inner) = (source.access().order, piece.within(part));
        if source.dtype() == dtype && Layout::strided(dtype, part.clone(), tile.strides()).is_dense(order) {
            return tile.narrowed(part, inner, |tile| {
                let bytes_read = source.read(tile, io)?;
                self.shift(piece, tile).map(|()| bytes_read)
            });
        }
        if let Some(axis) = order.axes(part.len()).find(|&axis| part[axis].len() > 1 && part.volume() > self.staged) {
            let step = (self.staged / (part.volume() / part[axis].len())).max(1);
            return part[axis].chunks(step).map(|span| self.fill(tile, &part.with(axis, span), from, io)).sum();
        }
        let mut staged = io.pool.take(source.dtype(), inner.clone(), order)?;
        let bytes_read = source.read(&mut staged, io)?;
        if source.dtype() != dtype {
            let mut wide = io.pool.take(dtype, inner, order)?;
            widen(source.dtype(), bytes_to_fill(&mut staged, order)?, dtype, bytes_to_fill(&mut wide, order)?);
            staged = wide;
        }
        self.shift(piece, &mut staged)?;
        tile.paste(part, &staged.freeze());
        Ok(bytes_read)
    }

    /// Makes a shard's offsets or entries those of the whole.
    fn shift(&self, piece: &Piece, tile: &mut TileMut) -> Result<()> {
        if self.part == Part::Offsets {
            elements::<i64>(tile)?.iter_mut().for_each(|offset| *offset += piece.base);
        } else if self.part == Part::Entries {
            let fields = tile.region()[1];
            for entry in elements::<i64>(tile)?.chunks_exact_mut(fields.len()) {
                if fields.start == 0 {
                    entry[0] += piece.base;
                }
                if let (3, Some(dtype), Some(value)) = (fields.end, piece.becomes_float, entry.last_mut()) {
                    let float = if dtype == DType::U64 { value.cast_unsigned() as f64 } else { *value as f64 };
                    *value = float.to_bits().cast_signed();
                }
            }
        }
        Ok(())
    }
}

impl Piece {
    /// A part of the whole, as the shard counts.
    fn within(&self, part: &Region) -> Region {
        part.with(0, Span::new(part[0].start - self.span.start, part[0].end - self.span.start))
    }
}

fn combined_access(outlines: &[&Outline]) -> Access {
    let accesses = || outlines.iter().map(|outline| &outline.access);
    let mut decoding =
        Decoding { chunk: outlines[0].shape.iter().map(|_| 1).collect(), is_regular: false, microseconds: 0 };
    for of_shard in accesses().filter_map(|access| access.decoding.as_ref()) {
        decoding.chunk.iter_mut().zip(&of_shard.chunk).for_each(|(side, &other)| *side = other.max(*side));
        decoding.microseconds = decoding.microseconds.saturating_add(of_shard.microseconds);
    }
    Access {
        order: outlines[0].access.order,
        stored_bytes: accesses().fold(0, |bytes, access| access.stored_bytes.saturating_add(bytes)),
        decoding: accesses().any(|access| access.decoding.is_some()).then_some(decoding),
        workspace_bytes: accesses().map(|access| access.workspace_bytes).max().unwrap_or(0),
    }
}

impl TileSource for Stack {
    fn dtype(&self) -> DType {
        self.whole.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.whole.shape
    }

    fn access(&self) -> Access {
        self.whole.access.clone()
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&Layout::dense(self.dtype(), Region::whole(self.shape()), Order::RowMajor), tile)?;
        let region = tile.region().clone();
        let read_piece = |(piece, part): (&Piece, Region)| {
            context.cancellation.check()?;
            let shard = self.shelf.get(piece.shard, context.cancellation)?;
            let source = self.part.of(&shard.data).ok_or_else(|| self.shelf.changed(piece.shard))?;
            self.fill(tile, &part, (piece, &**source), context)
        };
        self.overlaps(&region).map(read_piece).sum()
    }

    fn prefetch(&self, region: &Region) {
        // Opening a shard can take long and needs memory, so it is left to the read.
        for (piece, part) in self.overlaps(region) {
            if let Some(source) = self.shelf.if_open(piece.shard).as_ref().and_then(|shard| self.part.of(&shard.data)) {
                source.prefetch(&piece.within(&part));
            }
        }
    }

    fn descriptor(&self) -> Option<Descriptor> {
        Some(self.descriptor.clone())
    }
}
