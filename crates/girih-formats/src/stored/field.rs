//! One field of a vector of records, as an array of its own.

use std::sync::Arc;

use girih_tile::{
    Access, DType, Decoding, Descriptor, IoContext, Layout, Order, Region, Result, Span, TileMut, TileSource,
};

use super::strided::Transfer;
use super::{Field, Place, dense_strides, offset_of};
use crate::bounds::{bytes_to_fill, check_tile};

/// Records are read in whole chunks, and at least this many bytes at once.
const PIECE_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub struct FieldSource {
    place: Place,
    /// A matrix of bytes with a row for each record.
    records: Arc<dyn TileSource>,
    field: Field,
    whole: Layout,
    shape: Vec<usize>,
    /// The records that are read at once.
    piece: usize,
}

impl FieldSource {
    pub fn new(place: Place, records: Arc<dyn TileSource>, field: Field) -> Result<Self> {
        let (count, record_bytes) = (records.shape()[0], records.shape()[1]);
        if field.offset + place.bytes_of(&field.shape, &field.element)? > record_bytes {
            return Err(place.error("the field lies outside its record"));
        }
        let whole = field.element.as_source(&[&[count], &field.shape[..]].concat(), Order::RowMajor);
        let chunk = records.access().decoding.map_or(1, |decoding| decoding.chunk[0]);
        let piece = PIECE_BYTES.div_ceil(record_bytes).next_multiple_of(chunk);
        Ok(Self { place, records, field, shape: whole.shape().to_vec(), whole, piece })
    }
}

impl TileSource for FieldSource {
    fn dtype(&self) -> DType {
        self.whole.dtype()
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn access(&self) -> Access {
        let mut access = self.records.access();
        let rows = access.decoding.as_ref().map_or(1, |decoding| decoding.chunk[0]);
        let microseconds = access.decoding.map_or(access.stored_bytes / 2000, |decoding| decoding.microseconds);
        let chunk = [rows].into_iter().chain(self.shape[1..].iter().map(|&extent| extent.max(1))).collect();
        access.decoding = Some(Decoding { chunk, is_regular: true, microseconds });
        access.workspace_bytes += self.piece * self.records.shape()[1];
        access
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&self.whole, tile)?;
        let (region, size, record) = (tile.region().clone(), self.dtype().size(), self.records.shape()[1]);
        let target = bytes_to_fill(tile, Order::RowMajor)?;
        if target.is_empty() {
            return Ok(0);
        }
        let mut from = dense_strides(&self.shape, 0..region.len(), size);
        let to = dense_strides(&region.shape(), 0..region.len(), size);
        from[0] = record;
        let start = self.field.offset + offset_of(region[1..].iter().map(|span| span.start), &from[1..]);
        let mut bytes_read = 0;
        for rows in region[0].blocks(self.piece) {
            let mut records = context.pool.take(DType::U8, [rows, Span::new(0, record)].into(), Order::RowMajor)?;
            bytes_read += self.records.read(&mut records, context)?;
            let target = &mut target[(rows.start - region[0].start) * to[0]..];
            Transfer::new(&region.with(0, rows).shape(), &from, &to, size)
                .copy(&bytes_to_fill(&mut records, Order::RowMajor)?[start..], target);
        }
        self.field.element.normalise(target);
        Ok(bytes_read)
    }

    fn prefetch(&self, region: &Region) {
        self.records.prefetch(&[region[0], Span::new(0, self.records.shape()[1])].into());
    }

    fn descriptor(&self) -> Option<Descriptor> {
        Some(self.place.descriptor())
    }
}
