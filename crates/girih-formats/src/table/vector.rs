//! One column of the parts that a query reads, as a vector.

use std::sync::Arc;

use arrow_array::new_null_array;
use girih_tile::{
    Access, DType, Descriptor, Error, IoContext, Layout, Order, Region, Result, Span, TileMut, TileSource,
};

use super::cache::Cache;
use super::shard::{Read, Shard};
use super::stack::Part;
use super::{StringBatch, Strings, Visit};
use crate::bounds::{bytes_to_fill, check_tile, not_dense};
use crate::columnar::PIECE;

/// What the vectors of one projection share.
pub struct Selection {
    /// Each with the columns that are read of it, in rising order.
    pub shards: Vec<(Arc<dyn Shard>, Vec<usize>)>,
    /// Each with the rows up to its end.
    parts: Vec<(Part, usize)>,
    pub cache: Cache,
    /// Whether that has room for some of the next part.
    pub reads_ahead: bool,
    pub descriptor: Option<Descriptor>,
}

impl Selection {
    pub fn new(shards: Vec<(Arc<dyn Shard>, Vec<usize>)>, parts: &[Part]) -> Self {
        let with_end = |end: &mut usize, &part: &Part| {
            *end += part.rows;
            Some((part, *end))
        };
        Self {
            shards,
            parts: parts.iter().scan(0, with_end).collect(),
            cache: Cache::new(0, 0),
            reads_ahead: false,
            descriptor: None,
        }
    }

    pub fn rows(&self) -> usize {
        self.parts.last().map_or(0, |&(_, end)| end)
    }

    /// The shard of each part.
    pub fn shards_read(&self) -> Vec<usize> {
        self.parts.iter().map(|(part, _)| part.shard).collect()
    }

    fn part_ahead(&self, part: Part) -> Option<usize> {
        let parts = if self.reads_ahead { &self.parts[..] } else { &[] };
        let next = parts.partition_point(|(own, _)| (own.shard, own.number) <= (part.shard, part.number));
        parts.get(next).filter(|(own, _)| own.shard == part.shard).map(|(own, _)| own.number)
    }

    /// Each part that has some of these rows, with those rows as it counts them.
    fn locate(&self, rows: Span) -> impl Iterator<Item = (Part, Span)> {
        let first = self.parts.partition_point(|&(_, end)| end <= rows.start);
        self.parts[first..].iter().map_while(move |&(part, end)| {
            let start = end - part.rows;
            let (from, to) = (rows.start.max(start), rows.end.min(end));
            (from < to).then(|| (part, Span::new(from - start, to - start)))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Numbers(DType),
    Validity,
    Strings,
}

pub struct Vector {
    selection: Arc<Selection>,
    /// The column's position in each shard, unless it has only nulls there.
    positions: Vec<Option<usize>>,
    /// Among the columns of the projection.
    place: usize,
    role: Role,
    shape: [usize; 1],
    access: Access,
}

impl Vector {
    pub fn new(
        selection: &Arc<Selection>,
        positions: Vec<Option<usize>>,
        (place, role): (usize, Role),
        mut access: Access,
    ) -> Self {
        if role == Role::Validity {
            // The values are read as well, and pay for what the two share.
            access.stored_bytes = access.stored_bytes.min(selection.rows().div_ceil(8) as u64);
            access.decoding.iter_mut().for_each(|decoding| decoding.microseconds /= 8);
        }
        Self { selection: selection.clone(), positions, place, role, shape: [selection.rows()], access }
    }

    fn request<'a>(&'a self, part: Part, rows: Span, io: IoContext<'a>) -> Option<(&'a dyn Shard, Read<'a>)> {
        let ((shard, projected), cache) = (&self.selection.shards[part.shard], &self.selection.cache);
        let (column, next_part) = (self.positions[part.shard]?, self.selection.part_ahead(part));
        Some((&**shard, Read { part: part.number, next_part, column, rows, projected, io, shard: part.shard, cache }))
    }
}

impl TileSource for Vector {
    fn dtype(&self) -> DType {
        if let Role::Numbers(dtype) = self.role { dtype } else { DType::Bool }
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn access(&self) -> Access {
        self.access.clone()
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&Layout::dense(self.dtype(), Region::whole(&self.shape), Order::RowMajor), tile)?;
        let (rows, size, mut bytes_read) = (tile.region()[0], self.dtype().size(), 0);
        let mut rest = bytes_to_fill(tile, Order::RowMajor)?;
        for (part, rows) in self.selection.locate(rows) {
            context.cancellation.check()?;
            let target = rest.split_off_mut(..rows.len() * size).ok_or_else(not_dense)?;
            match self.request(part, rows, context) {
                Some((shard, read)) if self.role == Role::Validity => bytes_read += shard.validity(&read, target)?,
                Some((shard, read)) => bytes_read += shard.numbers(&read, target)?,
                None => target.fill(0),
            }
        }
        Ok(bytes_read)
    }

    fn prefetch(&self, region: &Region) {
        for (part, rows) in region.first().into_iter().flat_map(|&rows| self.selection.locate(rows)) {
            if let (Some(column), Role::Numbers(_)) = (self.positions[part.shard], self.role) {
                self.selection.shards[part.shard].0.prefetch(part.number, column, rows);
            }
        }
    }

    fn descriptor(&self) -> Option<Descriptor> {
        let selection = self.selection.descriptor.as_ref()?;
        Some(super::reopening::of_vector(selection, self.place, self.role == Role::Validity))
    }
}

impl Strings for Vector {
    fn rows(&self) -> usize {
        self.shape[0]
    }

    fn access(&self) -> Access {
        self.access.clone()
    }

    fn scan(&self, rows: Span, context: IoContext<'_>, visit: Visit<'_>) -> Result<u64> {
        if rows.end > self.shape[0] {
            return Err(Error::Internal(format!("the rows {rows:?} are no part of {} strings", self.shape[0])));
        }
        let mut bytes_read = 0;
        for (part, rows) in self.selection.locate(rows) {
            context.cancellation.check()?;
            match self.request(part, rows, context) {
                Some((shard, read)) => bytes_read += shard.strings(&read, visit)?,
                None => rows.chunks(PIECE).try_for_each(|piece| {
                    let strings = new_null_array(&arrow_schema::DataType::Utf8, piece.len());
                    visit(StringBatch { strings: &strings, picks: None })
                })?,
            }
        }
        Ok(bytes_read)
    }
}

impl std::fmt::Debug for Vector {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Vector({:?}, {} rows)", self.role, self.shape[0])
    }
}
