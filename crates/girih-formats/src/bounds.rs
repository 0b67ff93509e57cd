//! Checks that the caller's tiles fit the array that is read or written.

use girih_tile::{Element, Error, Layout, Order, Region, Result, TileMut};

/// Fails unless `tile` is a part of the array that `whole` describes.
pub fn check_tile(whole: &Layout, tile: &Layout) -> Result<()> {
    if tile.dtype() == whole.dtype() && whole.region().contains(tile.region()) {
        return Ok(());
    }
    let describe = |layout: &Layout| format!("{} {:?}", layout.dtype(), layout.region());
    Err(Error::Internal(format!("the tile {} is no part of the array {}", describe(tile), describe(whole))))
}

/// The elements of a tile that must be dense in row-major order.
pub fn elements<T: Element>(tile: &mut TileMut) -> Result<&mut [T]> {
    tile.as_mut_slice().ok_or_else(not_dense)
}

/// The memory of a tile that a source is to fill.
pub fn bytes_to_fill(tile: &mut TileMut, order: Order) -> Result<&mut [u8]> {
    tile.as_bytes_mut(order).ok_or_else(not_dense)
}

pub fn not_dense() -> Error {
    Error::Internal("a tile is not dense in the order that its file needs".into())
}

/// Keeps an output with holes in it from being put in place.
pub fn check_complete(whole: &Region, elements_written: usize) -> Result<()> {
    if elements_written >= whole.volume() {
        return Ok(());
    }
    Err(Error::Internal(format!("only {elements_written} of an output's {} elements were written", whole.volume())))
}
