//! What a file offers in order to be written a tile at a time.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Cancellation, Error, IoContext, Painter, Result, Tile};

/// An array that is written a tile at a time. Nothing appears at its destination before
/// [`commit`](Self::commit), and dropping it leaves nothing behind.
pub trait TileSink: Send {
    /// Whether tiles must be whole rows, in order.
    fn is_sequential(&self) -> bool;

    /// The most that one write takes from its pool.
    fn workspace_bytes(&self) -> usize;

    /// Stores `tile`, which is dense in row-major order. Returns the bytes written.
    fn write(&mut self, tile: &Tile, context: IoContext<'_>) -> Result<u64>;

    /// What turns its tiles into bytes, if that can be done apart from the sink and a row of those takes at most
    /// `row_bytes`. Those who use it call [`write_encoded`](Self::write_encoded) in place of `write`.
    fn encoder(&self, _row_bytes: usize) -> Option<Arc<dyn Encoder>> {
        None
    }

    /// Adds what the encoder made of the next tile. Returns the bytes written.
    fn write_encoded(&mut self, _bytes: &[u8], _context: IoContext<'_>) -> Result<u64> {
        Err(Error::Internal("this sink has no encoder".into()))
    }

    /// Sets aside room in which other processes can write all the elements: the `encoded` bytes if its encoder is used,
    /// and otherwise the plain elements in row-major order. `None` if the format has no such stretch.
    fn opening(&mut self, _encoded: Option<u64>, _context: IoContext<'_>) -> Result<Option<Opening>> {
        Ok(None)
    }

    /// Says that all the elements have been written, encoded or through an opening.
    fn note_filled(&mut self, _cancellation: &Cancellation) -> Result<()> {
        Ok(())
    }

    /// The sink as memory, in which tasks can put their own boxes.
    fn painter(&self) -> Option<&Painter> {
        None
    }

    /// Does all that can still fail for lack of space, so that several sinks can be committed together.
    fn flush(&mut self, cancellation: &Cancellation) -> Result<()>;

    /// Puts the flushed output in place, whole.
    fn commit(self: Box<Self>) -> Result<()>;
}

/// Turns tiles of whole rows into a file's bytes, on any number of threads at once.
pub trait Encoder: Send + Sync {
    /// By which another process finds the same encoder.
    fn name(&self) -> String;

    /// The most bytes for each element. A target needs room for [`SPARE_ELEMENTS`] more.
    fn element_bytes(&self) -> usize;

    /// `tile` is dense in row-major order. Returns the bytes that it took at the start of `target`.
    fn encode(&self, tile: &Tile, target: &mut [u8], cancellation: &Cancellation) -> Result<usize>;
}

/// See [`Encoder::element_bytes`].
pub const SPARE_ELEMENTS: usize = 16;

/// The place in an unfinished output from which on other processes may write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Opening {
    pub path: PathBuf,
    pub offset: u64,
}
