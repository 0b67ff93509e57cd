//! An array whose elements lie in a file with no gaps.

use std::fs::File;
use std::sync::Arc;

use girih_tile::{
    Access, DType, DenseFile, Descriptor, Error, IoContext, Layout, Order, Region, Result, TileMut, TileSource,
};

use super::{Element, Place};
use crate::bounds::{bytes_to_fill, check_tile};
use crate::input::Input;

/// Elements are put right in pieces of this size, so that a cancellation is seen between them.
const PIECE_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub struct ContiguousSource {
    descriptor: Descriptor,
    input: Arc<Input>,
    element: Element,
    elements: DenseFile,
    whole: Layout,
}

impl ContiguousSource {
    pub fn new(
        place: Place,
        input: Arc<Input>,
        offset: u64,
        element: Element,
        shape: &[usize],
        order: Order,
    ) -> Result<Self> {
        let bytes = place.bytes_of(shape, &element)? as u64;
        let end = offset.saturating_add(bytes);
        if end > input.bytes && bytes > 0 {
            let sizes = format!("the array ends at byte {end}, and the file at {}", input.bytes);
            return Err(place.error(format!("the file is truncated: {sizes}")));
        }
        Self::in_file(place.descriptor(), input.clone(), (&input.file, offset), element, shape, order)
    }

    /// An array of `input` whose size is known to be right. Its elements may lie in another file, to which they are unpacked.
    pub fn in_file(
        descriptor: Descriptor,
        input: Arc<Input>,
        (file, offset): (&File, u64),
        element: Element,
        shape: &[usize],
        order: Order,
    ) -> Result<Self> {
        let whole = element.as_source(shape, order);
        let file = file.try_clone().map_err(|error| Error::io(&input.path, error))?;
        let (path, dtype, shape) = (input.path.clone(), whole.dtype(), whole.shape().to_vec());
        Ok(Self { descriptor, input, element, elements: DenseFile { file, path, offset, dtype, shape, order }, whole })
    }

    /// How far into the file a read of `tile` goes.
    pub fn end_of(&self, tile: &Layout) -> Result<u64> {
        check_tile(&self.whole, tile)?;
        if tile.region().volume() == 0 {
            return Ok(0);
        }
        let along_axes = tile.region().iter().zip(self.whole.strides());
        let last: usize = along_axes.map(|(span, &stride)| (span.end - 1) * stride as usize).sum();
        Ok(self.elements.offset + ((last + 1) * self.elements.dtype.size()) as u64)
    }
}

impl TileSource for ContiguousSource {
    fn dtype(&self) -> DType {
        self.elements.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.elements.shape
    }

    fn access(&self) -> Access {
        let (order, stored_bytes) = (self.elements.order, self.whole.bytes() as u64);
        Access { order, stored_bytes, decoding: None, workspace_bytes: DenseFile::WORKSPACE_BYTES }
    }

    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64> {
        check_tile(&self.whole, tile)?;
        let bytes_read = self.elements.read(tile, context);
        // A file that was written again may have another header.
        self.input.check_unchanged()?;
        for piece in bytes_to_fill(tile, self.elements.order)?.chunks_mut(PIECE_BYTES) {
            context.cancellation.check()?;
            self.element.normalise(piece);
        }
        bytes_read
    }

    fn prefetch(&self, region: &Region) {
        self.elements.prefetch(region);
    }

    fn descriptor(&self) -> Option<Descriptor> {
        Some(self.descriptor.clone())
    }
}
