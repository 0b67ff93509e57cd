//! Dense tiles: strided boxes of a larger array, addressed by that array's own indices.

use std::any::Any;
use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::buffer::Buffer;
use crate::{Budget, DType, Element, Order, Region, Result, Scalar};

/// Whatever keeps a tile's memory alive.
pub(crate) type Owner = Arc<dyn Any + Send + Sync>;

/// Tells whether anything still holds a tile's memory.
pub struct Watch(Weak<dyn Any + Send + Sync>);

impl Watch {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }

    /// The same for all watches of one memory, and for no other while any of them lasts.
    pub fn identity(&self) -> usize {
        self.0.as_ptr().addr()
    }
}

/// Where a tile lies in its array, and how its elements lie in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    dtype: DType,
    region: Region,
    strides: SmallVec<[isize; 4]>,
}

impl Layout {
    /// Elements with no gaps between them.
    pub fn dense(dtype: DType, region: Region, order: Order) -> Self {
        let mut strides: SmallVec<_> = SmallVec::from_elem(0, region.len());
        let mut stride = 1isize;
        for axis in order.axes(region.len()).rev() {
            strides[axis] = stride;
            stride = stride.saturating_mul(region[axis].len().max(1) as isize);
        }
        Self { dtype, region, strides }
    }

    /// Elements `strides` apart, counted in elements; a stride may be zero or negative.
    pub fn strided(dtype: DType, region: Region, strides: &[isize]) -> Self {
        assert_eq!(region.len(), strides.len());
        Self { dtype, region, strides: strides.into() }
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn region(&self) -> &Region {
        &self.region
    }

    pub fn shape(&self) -> SmallVec<[usize; 4]> {
        self.region.shape()
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The bytes in the elements, without the gaps.
    pub fn bytes(&self) -> usize {
        self.region.volume().saturating_mul(self.dtype.size())
    }

    /// Whether the elements lie in this order with no gaps.
    pub fn is_dense(&self, order: Order) -> bool {
        let dense = Self::dense(self.dtype, self.region.clone(), order);
        let agrees = |axis: usize| self.region[axis].len() == 1 || self.strides[axis] == dense.strides[axis];
        self.region.volume() == 0 || (0..self.region.len()).all(agrees)
    }

    /// Bytes from the first element to the one at `index`.
    fn offset(&self, index: impl Iterator<Item = usize>) -> isize {
        let along_axes = index.zip(self.region.iter()).zip(&self.strides);
        let elements: isize = along_axes.map(|((index, span), stride)| (index - span.start) as isize * stride).sum();
        elements * self.dtype.size() as isize
    }
}

/// A tile that can be read. Clones and slices share its memory.
#[derive(Clone)]
pub struct Tile {
    pub(crate) layout: Layout,
    /// The element at the region's first index.
    pub(crate) data: *mut u8,
    pub(crate) owner: Owner,
}

/// A tile that nothing else can read or write.
#[derive(Debug)]
pub struct TileMut(pub(crate) Tile);

// SAFETY: `owner` keeps the memory alive on any thread, and it is written only through an exclusive `TileMut`.
unsafe impl Send for Tile {}
// SAFETY: a shared `Tile` only reads.
unsafe impl Sync for Tile {}

impl Tile {
    /// A tile over memory that belongs to `owner`.
    ///
    /// # Safety
    /// While `owner` lives, every element that `layout` places relative to `data` must be aligned, initialised and
    /// readable, and must not be written while the tile is being read.
    pub unsafe fn from_raw_parts(layout: Layout, data: *const u8, owner: Arc<dyn Any + Send + Sync>) -> Self {
        Self { layout, data: data.cast_mut(), owner }
    }

    /// Takes over `values`, which are in row-major order. Returns `None` if their number is not the shape's.
    pub fn from_vec<T: Element>(values: Vec<T>, shape: &[usize]) -> Option<Self> {
        let layout = Layout::dense(T::DTYPE, Region::whole(shape), Order::RowMajor);
        let data = values.as_ptr().cast::<u8>().cast_mut();
        (layout.region.volume() == values.len()).then(|| Self { layout, data, owner: Arc::new(values) })
    }

    /// A tile of rank 0.
    pub fn from_scalar(value: Scalar) -> Self {
        let owner = Arc::new(value.bits());
        let layout = Layout::dense(value.dtype(), Region::default(), Order::RowMajor);
        Self { layout, data: Arc::as_ptr(&owner).cast::<u8>().cast_mut(), owner }
    }

    /// The tile for writing, if its memory is Girih's own and nothing else refers to it.
    #[expect(clippy::result_large_err, reason = "the tile comes back either way")]
    pub fn thaw(mut self) -> std::result::Result<TileMut, Self> {
        let is_sole = Arc::get_mut(&mut self.owner).is_some_and(|owner| owner.is::<Buffer>());
        if is_sole && self.is_dense(Order::RowMajor) { Ok(TileMut(self)) } else { Err(self) }
    }

    pub fn watch(&self) -> Watch {
        Watch(Arc::downgrade(&self.owner))
    }

    /// The address of the element at the region's first index.
    pub fn as_ptr(&self) -> *const u8 {
        self.data
    }

    /// The part of this tile in `region`. Panics if the tile does not contain it.
    pub fn slice(&self, region: &Region) -> Self {
        assert!(self.region.contains(region), "{region:?} is outside the tile {:?}", self.region);
        let data = self.data.wrapping_offset(self.offset(region.iter().map(|span| span.start)));
        Self { layout: Layout { region: region.clone(), ..self.layout.clone() }, data, owner: self.owner.clone() }
    }

    /// The item at `index` along the first axes, which it no longer has. Panics if the tile does not contain it.
    pub fn item(&self, index: &[usize]) -> Self {
        assert!(self.region.iter().zip(index).all(|(span, &at)| span.contains(at)));
        let rest = &self.region[index.len()..];
        let data =
            self.data.wrapping_offset(self.offset(index.iter().copied().chain(rest.iter().map(|span| span.start))));
        let layout = Layout::strided(self.dtype, rest.iter().copied().collect(), &self.strides[index.len()..]);
        Self { layout, data, owner: self.owner.clone() }
    }

    /// The same elements with axis `i` taken from axis `axes[i]`. Panics if `axes` is not a permutation.
    pub fn permuted(&self, axes: &[usize]) -> Self {
        assert!(axes.len() == self.region.len() && (0..axes.len()).all(|axis| axes.contains(&axis)));
        let strides = axes.iter().map(|&axis| self.strides[axis]).collect();
        Self { layout: Layout { dtype: self.dtype, region: self.region.select(axes), strides }, ..self.clone() }
    }

    /// The transpose of a tile of rank 2.
    pub fn transposed(&self) -> Self {
        self.permuted(&[1, 0])
    }

    /// A tile with `value` at every index, which takes no memory.
    pub fn repeated(value: Scalar, shape: &[usize]) -> Self {
        let layout = Layout::strided(value.dtype(), Region::whole(shape), &vec![0; shape.len()]);
        Self { layout, ..Self::from_scalar(value) }
    }

    /// Where the element at `index` is, if the tile contains it.
    #[inline]
    fn find(&self, index: impl ExactSizeIterator<Item = usize>) -> Option<*mut u8> {
        let (spans, mut elements) = (&*self.layout.region, 0);
        if index.len() != spans.len() {
            return None;
        }
        for ((index, span), stride) in index.zip(spans).zip(&*self.layout.strides) {
            elements += span.contains(index).then(|| (index - span.start) as isize * stride)?;
        }
        Some(self.data.wrapping_offset(elements * self.dtype.size() as isize))
    }

    fn address(&self, index: &[usize]) -> *mut u8 {
        self.find(index.iter().copied()).unwrap_or_else(|| panic!("{index:?} is outside the tile {:?}", self.region))
    }

    /// The element at `index`. Panics if the tile does not contain it.
    pub fn get(&self, index: &[usize]) -> Scalar {
        let element = self.try_get(index.iter().copied());
        element.unwrap_or_else(|| panic!("{index:?} is outside the tile {:?}", self.region))
    }

    /// The element at `index`, if the tile contains it.
    #[inline]
    pub fn try_get(&self, index: impl ExactSizeIterator<Item = usize>) -> Option<Scalar> {
        let address = self.find(index)?;
        // SAFETY: `find` checked the index, so the address is that of an aligned element of this size.
        let bits = unsafe {
            match self.dtype.size() {
                1 => address.read().into(),
                2 => address.cast::<u16>().read().into(),
                4 => address.cast::<u32>().read().into(),
                _ => address.cast::<u64>().read(),
            }
        };
        Some(Scalar::from_bits(self.dtype, bits))
    }

    /// The tile's memory, if it is dense in this order.
    pub fn as_bytes(&self, order: Order) -> Option<&[u8]> {
        // SAFETY: a dense tile's elements are exactly these bytes.
        self.is_dense(order).then(|| unsafe { std::slice::from_raw_parts(self.data, self.bytes()) })
    }

    /// The elements, if they are of type `T` and dense in row-major order.
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        bytemuck::try_cast_slice(self.as_bytes(Order::RowMajor).filter(|_| holds::<T>(self.dtype))?).ok()
    }

    /// The elements in row-major order, converted to float64.
    pub fn to_f64_vec(&self) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.region.volume());
        self.region.for_each_index(|index| values.push(self.get(index).as_f64()));
        values
    }
}

fn holds<T: Element>(dtype: DType) -> bool {
    dtype == T::DTYPE || (dtype, T::DTYPE) == (DType::Bool, DType::U8)
}

impl TileMut {
    /// A dense tile of zeros, aligned to 64 bytes, that holds a lease on `budget`.
    pub fn zeros(dtype: DType, region: Region, order: Order, budget: &Budget) -> Result<Self> {
        let layout = Layout::dense(dtype, region, order);
        Ok(Self::over(Buffer::zeroed(layout.bytes(), budget)?, layout))
    }

    /// The same with arbitrary elements, for a caller that will set them all.
    pub fn unset(dtype: DType, region: Region, order: Order, budget: &Budget) -> Result<Self> {
        let layout = Layout::dense(dtype, region, order);
        Ok(Self::over(Buffer::unset(layout.bytes(), budget)?, layout))
    }

    fn over(mut buffer: Buffer, layout: Layout) -> Self {
        Self(Tile { layout, data: buffer.as_mut_ptr(), owner: Arc::new(buffer) })
    }

    /// # Safety
    /// As for [`Tile::from_raw_parts`]; and the elements must be distinct, writable and used by nothing else.
    pub unsafe fn from_raw_parts(layout: Layout, data: *mut u8, owner: Owner) -> Self {
        Self(Tile { layout, data, owner })
    }

    /// Runs `work` on the part in `part` alone, which meanwhile has the indices `known_as`. Panics if the tile does not
    /// contain it, if their shapes differ, or if `work` exchanges the tile for another.
    pub fn narrowed<T>(&mut self, part: &Region, known_as: Region, work: impl FnOnce(&mut Self) -> T) -> T {
        assert_eq!(part.shape(), known_as.shape());
        let mut narrow = self.0.slice(part);
        narrow.layout.region = known_as;
        let (data, whole) = (narrow.data, std::mem::replace(&mut self.0, narrow));
        let result = work(self);
        assert!(self.0.data == data && Arc::ptr_eq(&self.0.owner, &whole.owner), "a narrowed tile was exchanged");
        self.0 = whole;
        result
    }

    /// Ends writing, so that the tile can be shared.
    pub fn freeze(self) -> Tile {
        self.0
    }

    /// The address of the element at the region's first index.
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.0.data
    }

    /// The element at `index`. Panics if the tile does not contain it.
    pub fn get(&self, index: &[usize]) -> Scalar {
        self.0.get(index)
    }

    /// Replaces the element at `index`. Panics if the tile does not contain it, or has another type.
    pub fn set(&mut self, index: &[usize], value: Scalar) {
        assert_eq!(value.dtype(), self.dtype);
        let bytes = value.bits().to_le_bytes();
        // SAFETY: `address` checked the index, and the tile is exclusive.
        unsafe { self.0.address(index).copy_from_nonoverlapping(bytes.as_ptr(), self.dtype.size()) }
    }

    /// Sets every element to `value`. Panics if the tile has another type.
    pub fn fill(&mut self, value: Scalar) {
        let mut everywhere = Tile::from_scalar(value);
        let strides = SmallVec::from_elem(0, self.region.len());
        everywhere.layout = Layout { dtype: value.dtype(), region: self.region.clone(), strides };
        self.copy_from(&everywhere);
    }

    /// The tile's memory, if it is dense in this order.
    pub fn as_bytes_mut(&mut self, order: Order) -> Option<&mut [u8]> {
        // SAFETY: a dense tile's elements are exactly these bytes, and the tile is exclusive.
        self.is_dense(order).then(|| unsafe { std::slice::from_raw_parts_mut(self.0.data, self.bytes()) })
    }

    /// The elements, if they are of type `T` and dense in row-major order.
    pub fn as_mut_slice<T: Element>(&mut self) -> Option<&mut [T]> {
        let matches = holds::<T>(self.dtype);
        bytemuck::try_cast_slice_mut(self.as_bytes_mut(Order::RowMajor).filter(|_| matches)?).ok()
    }

    /// The row at this position in the tile. Panics unless the tile is a matrix of `T` with contiguous rows.
    pub fn row_mut<T: Element>(&mut self, position: usize) -> &mut [T] {
        let (rows, columns) = (self.region[0], self.region[1]);
        assert!(holds::<T>(self.dtype) && (columns.len() <= 1 || self.strides[1] == 1));
        let first = self.0.address(&[rows.start + position, columns.start]);
        // SAFETY: `address` checked the index, the row's elements are adjacent, and the tile is exclusive.
        unsafe { std::slice::from_raw_parts_mut(first.cast(), columns.len()) }
    }
}

impl Deref for Tile {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.layout
    }
}

impl Deref for TileMut {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.0.layout
    }
}

impl fmt::Debug for Tile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Tile({} {:?})", self.dtype, self.region)
    }
}
