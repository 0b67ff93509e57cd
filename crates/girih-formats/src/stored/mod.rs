//! Reads the arrays of HDF5, Zarr and netCDF. Each of those says where its chunks are and how they are coded; reading,
//! decoding and copying them is done here, once, in buffers from the pool.

mod boxes;
mod chunked;
mod contiguous;
mod element;
mod field;
mod strided;

use std::fmt::Display;
use std::path::PathBuf;

use girih_tile::{Budget, Cancellation, DType, Descriptor, Error, IoContext, Order, Region, Result, TileMut, TilePool};

pub use self::boxes::{for_each_block, grid_of, grown};
pub use self::chunked::{Chunk, ChunkedSource, Chunks, Grid, Visit};
pub use self::contiguous::ContiguousSource;
pub use self::element::{Element, Field};
pub use self::field::FieldSource;
pub use self::strided::{dense_strides, offset_of};

/// As many as HDF5 allows.
const MOST_AXES: usize = 32;

/// A group or an array within a file.
#[derive(Clone, Debug)]
pub struct Place {
    /// The path as the caller spelled it, for errors.
    pub path: PathBuf,
    /// The names from the root on, joined by slashes.
    pub key: String,
    pub file: Descriptor,
}

impl Place {
    pub fn root(path: impl Into<PathBuf>, file: Descriptor) -> Self {
        Self { path: path.into(), key: String::new(), file }
    }

    pub fn child(&self, name: &str) -> Self {
        let key = if self.key.is_empty() { name.into() } else { format!("{}/{name}", self.key) };
        Self { key, ..self.clone() }
    }

    pub fn name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }

    pub fn error(&self, cause: impl Display) -> Error {
        let message = if self.key.is_empty() { cause.to_string() } else { format!("in {:?}: {cause}", self.key) };
        Error::format(&self.path, message)
    }

    pub fn descriptor(&self) -> Descriptor {
        let mut descriptor = self.file.clone();
        descriptor.options.extend((!self.key.is_empty()).then(|| ("key".into(), self.key.clone())));
        descriptor
    }

    /// The bytes in an array of this shape. Fails unless every stride of it fits in an `isize`, even if it is empty.
    pub fn bytes_of(&self, shape: &[usize], element: &Element) -> Result<usize> {
        if shape.len() > MOST_AXES {
            return Err(self.error(format!("the array has {} axes, and the limit is {MOST_AXES}", shape.len())));
        }
        match shape.iter().try_fold(element.size(), |bytes, &extent| bytes.checked_mul(extent.max(1))) {
            Some(bytes) if bytes <= isize::MAX as usize / 8 => Ok(if shape.contains(&0) { 0 } else { bytes }),
            _ => Err(self.error(format!("the shape {shape:?} is more than any file can hold"))),
        }
    }
}

/// Bytes from the pool.
pub struct Buffer(TileMut);

impl Buffer {
    pub fn take(bytes: usize, context: IoContext<'_>) -> Result<Self> {
        context.pool.take(DType::U8, Region::whole(&[bytes]), Order::RowMajor).map(Self)
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        self.0.as_bytes_mut(Order::RowMajor).unwrap_or_default()
    }
}

/// For the small reads that describe an array. The budget only stops a damaged file from asking for all memory.
pub fn outside_any_plan<T>(work: impl FnOnce(IoContext<'_>) -> T) -> T {
    work(IoContext { pool: &TilePool::new(&Budget::new(4 << 30), 0), cancellation: &Cancellation::default() })
}
