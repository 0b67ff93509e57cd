//! Memory shared with NumPy in both directions, through its array interface. That needs no part of NumPy's C API, so
//! one build serves all its versions. Arrays come in by the interface's C form, which NumPy makes in a tenth of the time.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use girih::internal::{Kind, Layout, Order, Region, Tile};
use girih::{Array, DType, HostArray, Scalar};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyTuple};

use crate::error::Result;
use crate::node::{Node, dtype_named};

/// The flag of elements in this machine's byte order.
const NOT_SWAPPED: c_int = 0x200;

/// The first fields of NumPy's `PyArrayInterface`.
#[repr(C)]
struct Interface {
    two: c_int,
    rank: c_int,
    kind: u8,
    item_bytes: c_int,
    flags: c_int,
    shape: *const usize,
    byte_strides: *const isize,
    data: *const c_void,
}

fn kind_code(dtype: DType) -> u8 {
    match dtype.kind() {
        Kind::Bool => b'b',
        Kind::Signed => b'i',
        Kind::Unsigned => b'u',
        Kind::Float => b'f',
    }
}

/// The array interface's name for a type in this machine's byte order.
fn type_code(dtype: DType) -> String {
    let order = match dtype.size() {
        1 => '|',
        _ if cfg!(target_endian = "little") => '<',
        _ => '>',
    };
    format!("{order}{}{}", char::from(kind_code(dtype)), dtype.size())
}

/// Shares the memory of a `numpy.ndarray` whose elements are of type `dtype`. Gives `None` if they are misaligned or
/// in the other byte order.
#[pyfunction]
pub fn borrow(ndarray: &Bound<'_, PyAny>, dtype: &str) -> Result<Option<Node>> {
    let array = |tile: Tile| match tile.region().volume() {
        0 => Array::zeros(&tile.shape(), tile.dtype()),
        _ => Array::from_tile(tile),
    };
    borrowed_tile(ndarray, dtype)?.map(|tile| Node::build(|| array(tile))).transpose()
}

pub fn borrowed_tile(array: &Bound<'_, PyAny>, dtype: &str) -> Result<Option<Tile>> {
    let dtype = dtype_named(dtype)?;
    let capsule =
        array.getattr(intern!(array.py(), "__array_struct__"))?.cast_into::<PyCapsule>().map_err(PyErr::from)?;
    // SAFETY: by the protocol, a capsule without a name points to this structure, whose vectors have an item for each axis,
    // for as long as the capsule lives.
    let (interface, shape, byte_strides) = unsafe {
        let interface = capsule.pointer_checked(None)?.cast::<Interface>().as_ref();
        let axes = 0..interface.rank as usize;
        let shape: Vec<_> = axes.clone().map(|axis| *interface.shape.add(axis)).collect();
        (interface, shape, axes.map(|axis| *interface.byte_strides.add(axis)).collect::<Vec<_>>())
    };
    if shape.contains(&0) {
        return Ok(Some(Tile::repeated(Scalar::from_bits(dtype, 0), &shape)));
    }
    let is_as_named =
        (interface.two, interface.kind, interface.item_bytes as usize) == (2, kind_code(dtype), dtype.size());
    let is_usable =
        is_as_named && interface.flags & NOT_SWAPPED != 0 && interface.data.addr().is_multiple_of(dtype.size());
    let Some(layout) = layout(dtype, &shape, &byte_strides).filter(|_| is_usable) else { return Ok(None) };
    // A thread without the GIL may drop this last: PyO3 then releases the array when a thread next has the GIL.
    let owner = Arc::new(array.clone().unbind());
    // SAFETY: NumPy keeps every element that the shape and strides place readable while the array lives, and their
    // type and alignment were checked above. `asarray` documents that they must not be written during a computation.
    Ok(Some(unsafe { Tile::from_raw_parts(layout, interface.data.cast(), owner) }))
}

fn layout(dtype: DType, shape: &[usize], byte_strides: &[isize]) -> Option<Layout> {
    let (dense, size) = (Layout::dense(dtype, Region::whole(shape), Order::RowMajor), dtype.size().cast_signed());
    let in_elements =
        |(&extent, &stride): (&usize, &isize)| (extent == 1 || stride % size == 0).then_some(stride / size);
    let strides: Vec<_> = shape.iter().zip(byte_strides).map(in_elements).collect::<Option<_>>()?;
    // NumPy may give an axis of one element any stride.
    let is_dense = (0..shape.len()).all(|axis| shape[axis] == 1 || strides[axis] == dense.strides()[axis]);
    Some(if is_dense { dense } else { Layout::strided(dtype, Region::whole(shape), &strides) })
}

/// The memory of a result. `numpy.asarray` makes an array over it, which keeps it alive. The engine shares a result's
/// memory with nothing, so that array may be written.
#[pyclass(frozen, module = "girih._girih")]
pub struct Computed(pub HostArray);

#[pymethods]
impl Computed {
    /// The shape, and the offsets, indices and values, of a result that is sparse.
    fn csr(&self) -> Option<(Vec<usize>, [Self; 3])> {
        Some((self.0.shape().to_vec(), self.0.csr()?.map(Self)))
    }

    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", PyTuple::new(py, self.0.shape())?)?;
        interface.set_item("typestr", type_code(self.0.dtype()))?;
        interface.set_item("data", (self.0.tile().as_ptr().expose_provenance(), false))?;
        Ok(interface)
    }
}
