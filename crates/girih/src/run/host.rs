//! Computed arrays.

use std::fmt;

use girih_tile::{DType, Element, Error, Result, Scalar, Tile};

use crate::Array;
use crate::terms::describe;

/// A computed array in this process's memory. Clones share that memory, and so does the [`Array`] that it converts
/// into.
///
/// ```
/// let squares = girih::Array::arange(1, 4, 1).square().compute()?;
/// assert_eq!(squares.as_slice::<i64>()?, [1, 4, 9]);
/// assert_eq!(squares.to_vec::<f32>(), [1.0, 4.0, 9.0]);
/// assert_eq!(squares.get(&[2]), Some(9i64.into()));
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone)]
pub struct HostArray {
    /// A sparse matrix's values, or else the elements.
    tile: Tile,
    shape: Vec<usize>,
    /// A sparse matrix's offsets and indices.
    rows: Option<Box<[Self; 2]>>,
}

impl HostArray {
    #[doc(hidden)]
    pub fn new(tile: Tile) -> Self {
        Self { shape: tile.shape().to_vec(), tile, rows: None }
    }

    pub(super) fn sparse([offsets, indices, values]: [Self; 3], columns: usize) -> Self {
        Self { shape: vec![offsets.shape[0] - 1, columns], tile: values.tile, rows: Some(Box::new([offsets, indices])) }
    }

    /// The offsets, indices and values of a sparse matrix, as [`Array::from_csr`] takes them. The first two are both int32
    /// or both int64. No row has an index twice.
    pub fn csr(&self) -> Option<[Self; 3]> {
        let [offsets, indices] = *self.rows.clone()?;
        Some([offsets, indices, Self::new(self.tile.clone())])
    }

    /// The column and the position of each entry in a row of a sparse matrix.
    fn entries([offsets, indices]: &[Self; 2], row: usize) -> impl Iterator<Item = (usize, usize)> {
        let at = |vector: &Self, position: usize| vector.tile.get(&[position]).as_integer() as usize;
        (at(offsets, row)..at(offsets, row + 1)).map(move |entry| (at(indices, entry), entry))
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
        if self.rows.is_some() {
            return Err(Error::Type("the matrix is sparse; use `csr`, or `to_dense` before computing it".into()));
        }
        self.tile.as_slice().ok_or_else(|| Error::Type(format!("the elements are {}, not {}", self.dtype(), T::DTYPE)))
    }

    /// A copy of all the elements, converted to `T` as by [`Array::astype`].
    pub fn to_vec<T: Element>(&self) -> Vec<T> {
        let converted = |index: &[usize]| {
            let bytes = self.tile.get(index).cast(T::DTYPE).bits().to_le_bytes();
            bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
        };
        if let (Some(rows), &[height, width]) = (&self.rows, &self.shape[..]) {
            let mut elements = vec![T::zeroed(); height * width];
            for row in 0..height {
                Self::entries(rows, row)
                    .for_each(|(column, entry)| elements[row * width + column] = converted(&[entry]));
            }
            return elements;
        }
        if let Some(elements) = self.tile.as_slice() {
            return elements.to_vec();
        }
        let mut elements = Vec::with_capacity(self.tile.region().volume());
        self.tile.region().for_each_index(|index| elements.push(converted(index)));
        elements
    }

    /// The element at `index`, if there is one.
    pub fn get(&self, index: &[usize]) -> Option<Scalar> {
        let inside = index.len() == self.shape.len() && index.iter().zip(&self.shape).all(|(at, extent)| at < extent);
        let Some(rows) = self.rows.as_ref().filter(|_| inside) else { return inside.then(|| self.tile.get(index)) };
        let found = Self::entries(rows, index[0]).find(|&(column, _)| column == index[1]);
        Some(found.map_or(Scalar::from_bits(self.dtype(), 0), |(_, entry)| self.tile.get(&[entry])))
    }

    /// The element of an array that has exactly one.
    pub fn item(&self) -> Result<Scalar> {
        let only = self.get(&vec![0; self.shape.len()]).filter(|_| self.shape.iter().all(|&length| length == 1));
        only.ok_or_else(|| Error::Value(format!("an array of shape {} is not a single value", describe(&self.shape))))
    }

    /// A dense array's memory, for a binding to hand on.
    #[doc(hidden)]
    pub fn tile(&self) -> &Tile {
        &self.tile
    }
}

impl From<HostArray> for Array {
    fn from(array: HostArray) -> Self {
        match array.csr().map(|vectors| vectors.map(Self::from)) {
            Some([offsets, indices, values]) => {
                Self::from_csr([array.shape[0], array.shape[1]], &offsets, &indices, &values)
            }
            None => Self::from_tile(array.tile),
        }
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
