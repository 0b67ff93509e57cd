//! Random access to a source that does not fit in memory, through a direct-mapped cache of its pages.

use std::sync::Arc;

use crate::{DType, IoContext, Layout, Order, Region, Result, Scalar, Span, TileMut, TilePool, TileSource};

/// A page is a run of elements in the source's own order. Page `p` can be held only by slot `p % slots`.
pub struct Pages {
    source: Arc<dyn TileSource>,
    layout: Layout,
    elements: TileMut,
    /// The page in each slot, or -1.
    tags: TileMut,
    /// From the source, so far.
    pub bytes_read: u64,
}

impl Pages {
    /// A page has two to the power of this many elements.
    pub const SHIFT: u32 = 10;
    const LENGTH: usize = 1 << Self::SHIFT;

    /// Takes at most `bytes` from the pool, but always room for one page.
    pub fn new(source: Arc<dyn TileSource>, bytes: usize, pool: &TilePool) -> Result<Self> {
        let (dtype, whole) = (source.dtype(), Region::whole(source.shape()));
        let affordable = 1 << (bytes / (Self::LENGTH * dtype.size() + size_of::<i64>())).max(1).ilog2();
        let slots = whole.volume().div_ceil(Self::LENGTH).next_power_of_two().min(affordable);
        let mut tags = pool.take(DType::I64, Region::whole(&[slots]), Order::RowMajor)?;
        tags.fill((-1i64).into());
        let elements = pool.take(dtype, Region::whole(&[slots * Self::LENGTH]), Order::RowMajor)?;
        Ok(Self { layout: Layout::dense(dtype, whole, source.access().order), source, elements, tags, bytes_read: 0 })
    }

    /// The whole source, with the strides that give an element's position among the pages.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// A power of two.
    pub fn slots(&self) -> usize {
        self.tags.region().volume()
    }

    pub fn elements_ptr(&mut self) -> *mut u8 {
        self.elements.as_mut_ptr()
    }

    pub fn tags_ptr(&mut self) -> *mut u8 {
        self.tags.as_mut_ptr()
    }

    /// The element at `index`, which must be within the source.
    pub fn get(&mut self, index: &[usize], context: IoContext<'_>) -> Result<Scalar> {
        let position: usize = index.iter().zip(self.layout.strides()).map(|(&at, &stride)| at * stride as usize).sum();
        let page = position >> Self::SHIFT;
        if self.tags.get(&[page % self.slots()]) != (page as i64).into() {
            self.load(page, context)?;
        }
        Ok(self.elements.get(&[position % self.elements.region().volume()]))
    }

    /// Reads a page into its slot.
    pub fn load(&mut self, page: usize, context: IoContext<'_>) -> Result<()> {
        let (slot, dtype, order) = (page % self.slots(), self.layout.dtype(), self.source.access().order);
        self.tags.set(&[slot], (-1i64).into());
        let mut position = page.saturating_mul(Self::LENGTH);
        let end = self.layout.region().volume().min(position.saturating_add(Self::LENGTH));
        while position < end {
            let region = self.box_from(position, end, order);
            let offset = (slot * Self::LENGTH + position % Self::LENGTH) * dtype.size();
            position += region.volume();
            let (data, owner) = (self.elements_ptr().wrapping_add(offset), self.elements.0.owner.clone());
            // SAFETY: the box's elements are consecutive and end within this page's slot, which nothing else uses now.
            let mut part = unsafe { TileMut::from_raw_parts(Layout::dense(dtype, region, order), data, owner) };
            self.bytes_read += self.source.read(&mut part, context)?;
        }
        self.tags.set(&[slot], (page as i64).into());
        Ok(())
    }

    /// The largest box whose elements are those from `position` on, and before `end`.
    fn box_from(&self, position: usize, end: usize, order: Order) -> Region {
        let (mut region, mut is_cut) = (self.layout.region().clone(), false);
        for axis in order.axes(region.len()) {
            let (stride, extent) = (self.layout.strides()[axis] as usize, region[axis].end);
            if !is_cut {
                let start = position / stride % extent;
                is_cut = position.is_multiple_of(stride) && stride <= end - position;
                region[axis] = Span::new(start, extent.min(start + if is_cut { (end - position) / stride } else { 1 }));
            }
        }
        region
    }
}
