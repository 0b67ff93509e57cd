//! What a file offers in order to be read a tile at a time.

use std::any::Any;
use std::fmt::Debug;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Cancellation, DType, Order, Region, Result, TileMut, TilePool};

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
