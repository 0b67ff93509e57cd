//! What a file offers in order to be read or written a tile at a time.

use std::any::Any;
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Cancellation, DType, Error, Order, Painter, Region, Result, Tile, TileMut, TilePool};

/// What a read or a write may use.
#[derive(Clone, Copy)]
pub struct IoContext<'a> {
    /// Where its buffers come from.
    pub pool: &'a TilePool,
    pub cancellation: &'a Cancellation,
}

/// What the planner must know of a source to choose tiles for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    /// The order of the stored elements, which is also that of the tiles that it fills.
    pub order: Order,
    /// The size of the stored data.
    pub stored_bytes: u64,
    /// Set unless any element can be read by itself, at the price of a copy.
    pub decoding: Option<Decoding>,
    /// The most that one read takes from its pool.
    pub workspace_bytes: usize,
}

/// How a source is decoded: a chunk at a time, so that any part of a chunk costs all of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Decoding {
    /// The shape of the largest chunk.
    pub chunk: SmallVec<[usize; 4]>,
    /// Whether the chunks start at multiples of that shape.
    pub is_regular: bool,
    /// Roughly the time that one core takes to decode everything. It follows from the file, never from a clock.
    pub microseconds: u64,
}

/// Names a source so that another process can open it, and can tell whether it has changed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Descriptor {
    /// The format's name, such as `npy`.
    pub format: String,
    /// The choices that were made in opening it, by name.
    pub options: Vec<(String, String)>,
    pub path: PathBuf,
    pub bytes: u64,
    /// The time of the last change, in nanoseconds since 1970.
    pub modified: i128,
}

/// What a file holds beside its array.
#[derive(Clone, Copy, Debug, Default)]
pub struct Skipped {
    pub titles: usize,
    pub header: bool,
    pub row_names: bool,
}

/// An array that is read a tile at a time, from any number of threads at once.
pub trait TileSource: Any + Debug + Send + Sync {
    fn dtype(&self) -> DType;

    fn shape(&self) -> &[usize];

    fn access(&self) -> Access;

    /// Fills `tile`, which is dense in the source's order, with the elements of its region. Returns the stored
    /// bytes that this read.
    fn read(&self, tile: &mut TileMut, context: IoContext<'_>) -> Result<u64>;

    /// Starts to bring `region` from the disk, because it will be read soon. Uses none of the process's memory.
    fn prefetch(&self, _region: &Region) {}

    /// Says that the data will be read more than once, so that it may be worth keeping once it is decoded.
    fn expect_passes(&self) {}

    /// `None` for data that no other process can reach.
    fn descriptor(&self) -> Option<Descriptor> {
        None
    }

    fn skipped(&self) -> Skipped {
        Skipped::default()
    }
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
