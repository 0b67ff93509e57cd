//! Computed arrays.

use std::fmt;

use girih_tile::{DType, Element, Error, Result, Scalar, Tile};

use crate::Array;
use crate::graph::describe;

/// A computed array in this process's memory. Clones share that memory, and so does the [`Array`] that it converts
/// into.
#[derive(Clone)]
pub struct HostArray {
    tile: Tile,
    shape: Vec<usize>,
}

impl HostArray {
    pub(super) fn new(tile: Tile) -> Self {
        Self { shape: tile.shape().to_vec(), tile }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.tile.dtype()
    }

    /// The elements of a dense array in row-major order, which must be of type `T`. Those of bool are `u8`.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.tile.as_slice().ok_or_else(|| Error::Type(format!("the elements are {}, not {}", self.dtype(), T::DTYPE)))
    }

    /// A copy of the elements, converted to `T` as by [`Array::astype`].
    pub fn to_vec<T: Element>(&self) -> Vec<T> {
        if let Some(elements) = self.tile.as_slice() {
            return elements.to_vec();
        }
        let mut elements = Vec::with_capacity(self.tile.region().volume());
        self.tile.region().for_each_index(|index| {
            let bytes = self.tile.get(index).cast(T::DTYPE).bits().to_le_bytes();
            elements.push(bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()]));
        });
        elements
    }

    /// The element at `index`, if there is one.
    pub fn get(&self, index: &[usize]) -> Option<Scalar> {
        let inside = index.len() == self.shape.len() && index.iter().zip(&self.shape).all(|(at, extent)| at < extent);
        inside.then(|| self.tile.get(index))
    }

    /// The element of an array that has exactly one.
    pub fn item(&self) -> Result<Scalar> {
        match self.tile.region().volume() {
            1 => Ok(self.tile.get(&vec![0; self.shape.len()])),
            _ => Err(Error::Value(format!("an array of shape {} is not a single value", describe(&self.shape)))),
        }
    }

    /// The memory, for a binding to hand on.
    #[doc(hidden)]
    pub fn tile(&self) -> &Tile {
        &self.tile
    }
}

impl From<HostArray> for Array {
    fn from(array: HostArray) -> Self {
        Self::from_tile(array.tile)
    }
}

impl From<&HostArray> for Array {
    fn from(array: &HostArray) -> Self {
        array.clone().into()
    }
}

impl fmt::Debug for HostArray {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "HostArray({}, {})", describe(&self.shape), self.dtype())
    }
}
