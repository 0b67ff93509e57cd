//! Tiles as stacks of matrices.

use girih_tile::{Error, Layout, Region, Result, Tile, TileMut};

use crate::matrix::Matrix;

/// A tile whose first axes are a batch. An item of one axis counts as a column, and one of none as a matrix of 1 by 1.
pub(crate) struct Stack<'a> {
    data: *mut u8,
    layout: &'a Layout,
    first: Matrix,
}

// SAFETY: as for `Matrix`, it is only an address.
unsafe impl Sync for Stack<'_> {}

impl<'a> Stack<'a> {
    /// A stack that must only be read.
    pub fn reading(tile: &'a Tile, batch: &Region) -> Result<Self> {
        Self::new(tile.as_ptr().cast_mut(), tile, batch)
    }

    pub fn writing(tile: &'a mut TileMut, batch: &Region) -> Result<Self> {
        Self::new(tile.as_mut_ptr(), tile, batch)
    }

    fn new(data: *mut u8, layout: &'a Layout, batch: &Region) -> Result<Self> {
        let (region, size) = (layout.region(), layout.dtype().size());
        let covers = region.iter().zip(batch.iter()).all(|(own, part)| own.start <= part.start && part.end <= own.end);
        if !covers || !(batch.len()..=batch.len() + 2).contains(&region.len()) {
            return Err(Error::Internal(format!("the tile {region:?} is no stack of matrices over {batch:?}")));
        }
        let [(rows, row_stride), (columns, column_stride)] = [batch.len(), batch.len() + 1].map(|axis| {
            region.get(axis).map_or((1, 0), |span| (span.len(), layout.strides()[axis].wrapping_mul(size as isize)))
        });
        Ok(Self { data, layout, first: Matrix { data, rows, columns, row_stride, column_stride, size } })
    }

    /// The rows and columns of each matrix.
    pub fn shape(&self) -> (usize, usize) {
        (self.first.rows, self.first.columns)
    }

    /// The matrix at an index within the batch.
    pub fn item(&self, index: &[usize]) -> Matrix {
        let axes = index.iter().zip(self.layout.region().iter()).zip(self.layout.strides());
        let elements: isize = axes.map(|((at, span), stride)| (at - span.start) as isize * stride).sum();
        Matrix { data: self.data.wrapping_offset(elements * self.first.size as isize), ..self.first }
    }
}

/// The axes of a tile before its last two.
pub(crate) fn batch_of(tile: &Tile) -> Result<Region> {
    match &**tile.region() {
        [batch @ .., _, _] => Ok(batch.iter().copied().collect()),
        _ => Err(Error::Value(format!("expected matrices, but the shape is {:?}", tile.shape()))),
    }
}
