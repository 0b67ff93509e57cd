//! The vocabulary that every other Girih crate shares: element types, tiles, memory leases, and the traits that
//! files implement to be read and written a tile at a time.

mod budget;
mod buffer;
mod cancel;
mod canvas;
mod copy;
mod dense_file;
mod dtype;
mod error;
pub mod leftovers;
mod pages;
mod pool;
mod prefetch;
mod process;
pub mod programs;
mod region;
mod scalar;
mod shared;
mod sink;
mod source;
mod sparse;
mod spill_file;
mod tile;

pub use budget::{Budget, Lease, format_bytes};
pub use cancel::Cancellation;
pub use canvas::{Canvas, Painter};
pub use copy::transpose_square;
pub use dense_file::{DenseFile, Traffic};
pub use dtype::{DType, Element, Kind, promote};
pub use error::{Error, Result};
pub use half::f16;
pub use pages::Pages;
pub use pool::TilePool;
pub use prefetch::{CACHE_LINE, STRANDS, prefetch, prefetch_after};
pub use process::PerProcess;
pub use region::{Order, Region, Span};
pub use scalar::Scalar;
pub use shared::SharedTile;
pub use sink::{Encoder, Opening, SPARE_ELEMENTS, TileSink};
pub use source::{Access, Decoding, Descriptor, IoContext, Skipped, TileSource};
pub use sparse::{Background, SparseTile};
pub use spill_file::{SpillFile, private_file_in};
pub use tile::{Layout, Tile, TileMut, Watch};
