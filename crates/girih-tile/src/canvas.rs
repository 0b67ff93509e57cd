//! Arrays in memory that runs change in place.
//!
//! A tile is immutable, or else exclusive. A canvas is neither: one run reads it as a tile, and the next, or the same,
//! writes it. Whoever starts those runs keeps them from meeting at an element, by the dependences of its program.

use std::ops::Range;
use std::sync::Arc;

use crate::tile::Owner;
use crate::{Cancellation, IoContext, Layout, Region, Result, Scalar, Tile, TileMut, TileSink};

/// Memory that may be written. Clones, and the tiles that are taken from it, share it.
#[derive(Clone, Debug)]
pub struct Canvas(Tile);

/// Marks the tiles of a canvas.
struct Easel {
    _owner: Owner,
}

/// A canvas as the destination of a run. Unlike a file, it shows what a run that failed had done.
#[derive(Clone)]
pub struct Painter {
    pub canvas: Canvas,
    /// Whether the run reads the elements that it replaces. Only the step that writes one may read it.
    pub is_read: bool,
}

impl Canvas {
    /// # Safety
    /// The tile's memory must be writable, and must be used by nothing else during a run that changes it.
    pub unsafe fn over(tile: Tile) -> Self {
        Self(Tile { owner: Arc::new(Easel { _owner: tile.owner.clone() }), ..tile })
    }

    /// Takes over a result, unless its memory is not Girih's own.
    pub fn from_result(tile: Tile) -> Option<Self> {
        let is_own = tile.owner.is::<crate::buffer::Buffer>() || tile.owner.is::<crate::pool::Loan>();
        // SAFETY: Girih's own buffers are writable, and a result shares its memory with nothing.
        (is_own || tile.region().volume() == 0).then(|| unsafe { Self::over(tile) })
    }

    /// The canvas from which `tile` was taken.
    pub fn behind(tile: &Tile) -> Option<Self> {
        tile.owner.is::<Easel>().then(|| Self(tile.clone()))
    }

    /// What it holds whenever it is read.
    pub fn tile(&self) -> &Tile {
        &self.0
    }

    /// For one run to write.
    pub fn lend(&self) -> TileMut {
        TileMut(self.0.clone())
    }

    pub fn set(&self, index: &[usize], value: Scalar) {
        self.lend().set(index, value);
    }

    /// See [`Layout::window`].
    pub fn window(&self, first: &[i64], moves: &[(usize, Vec<i64>)]) -> Option<Self> {
        let (layout, offset) = self.0.window(first, moves)?;
        let data = self.0.data.wrapping_offset(offset * layout.dtype().size() as isize);
        Some(Self(Tile { layout, data, owner: self.0.owner.clone() }))
    }

    /// One vector, of this canvas's type, over its memory and that of `others`. `None` unless their addresses overlap in
    /// a chain, and their elements have one size and line up.
    pub fn joined(&self, others: &[&Tile]) -> Option<Self> {
        let (size, mut tiles) = (self.0.dtype().size(), [&[&self.0], others].concat());
        tiles.sort_by_key(|tile| tile.addresses().start);
        let mut all = tiles[0].addresses();
        for tile in &tiles {
            let own = tile.addresses();
            if own.start >= all.end || tile.dtype().size() != size || !(own.start - all.start).is_multiple_of(size) {
                return None;
            }
            all.end = all.end.max(own.end);
        }
        let layout = Layout::strided(self.0.dtype(), Region::whole(&[all.len() / size]), &[1]);
        let owners: Vec<_> = tiles.iter().map(|tile| tile.owner.clone()).collect();
        let owner = Arc::new(Easel { _owner: Arc::new(owners) });
        Some(Self(Tile { layout, data: self.0.data.with_addr(all.start), owner }))
    }
}

impl Tile {
    /// From the lowest address of an element to just past the highest.
    pub fn addresses(&self) -> Range<usize> {
        let (start, size) = (self.data.addr(), self.dtype().size());
        if self.region().volume() == 0 {
            return start..start;
        }
        let reaches = self.region().iter().zip(self.strides()).map(|(span, stride)| (span.len() as isize - 1) * stride);
        let (back, on) = reaches.fold((0, 0), |(back, on), reach| (back + reach.min(0), on + reach.max(0)));
        start - back.unsigned_abs() * size..start + (on.unsigned_abs() + 1) * size
    }
}

impl Layout {
    /// The elements at `first` plus each combination of `moves`, which give a count and a step along each of these axes,
    /// and how far the first is from this one's. `None` if one lies outside, or if two may be the same.
    pub fn window(&self, first: &[i64], moves: &[(usize, Vec<i64>)]) -> Option<(Self, isize)> {
        for (axis, length) in self.shape().into_iter().enumerate() {
            let reaches = moves.iter().map(|(count, steps)| i128::from(steps[axis]) * (*count as i128 - 1).max(0));
            let (back, on) = reaches.fold((0, 0), |(back, on), reach| (back + reach.min(0), on + reach.max(0)));
            if i128::from(first[axis]) + back < 0 || i128::from(first[axis]) + on >= length as i128 {
                return None;
            }
        }
        let distance =
            |steps: &[i64]| steps.iter().zip(self.strides()).map(|(&step, stride)| step as isize * stride).sum();
        let strides: Vec<isize> =
            moves.iter().map(|(count, steps)| if *count > 1 { distance(steps) } else { 1 }).collect();
        let counts: Vec<_> = moves.iter().map(|(count, _)| *count).collect();
        let layout = Self::strided(self.dtype(), Region::whole(&counts), &strides);
        layout.is_spread_out().then(|| (layout, distance(first)))
    }

    /// Whether each stride steps over all that the lesser ones span, so that no two elements share their memory.
    pub fn is_spread_out(&self) -> bool {
        let axes = self.strides().iter().zip(self.shape()).filter(|(_, length)| *length > 1);
        let mut axes: Vec<_> = axes.map(|(stride, length)| (stride.unsigned_abs(), length)).collect();
        axes.sort_unstable();
        let widen =
            |span: usize, &(stride, length): &(usize, usize)| (stride > span).then(|| span + stride * (length - 1));
        self.region().volume() == 0 || axes.iter().try_fold(0, widen).is_some()
    }
}

impl Painter {
    /// Whether a kernel can compute in the canvas itself.
    pub fn is_direct(&self) -> bool {
        let strides = self.canvas.0.strides();
        !self.is_read && strides.last() == Some(&1) && strides.iter().all(|stride| *stride > 0)
    }
}

impl TileSink for Painter {
    fn is_sequential(&self) -> bool {
        false
    }

    fn workspace_bytes(&self) -> usize {
        0
    }

    fn write(&mut self, tile: &Tile, _: IoContext<'_>) -> Result<u64> {
        TileMut(self.canvas.0.slice(tile.region())).copy_from(tile);
        Ok(0)
    }

    fn painter(&self) -> Option<&Painter> {
        Some(self)
    }

    fn flush(&mut self, _: &Cancellation) -> Result<()> {
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::*;

    fn three_by_four() -> Canvas {
        let zeros = TileMut::zeros(DType::F64, Region::whole(&[3, 4]), Order::RowMajor, &Budget::unlimited());
        Canvas::from_result(zeros.unwrap().freeze()).unwrap()
    }

    #[test]
    fn a_window_may_run_backwards_and_diagonally() {
        let canvas = three_by_four();
        canvas.window(&[0, 3], &[(3, vec![1, -1])]).unwrap().lend().fill(1.0.into());
        assert_eq!(canvas.tile().to_f64_vec(), [0., 0., 0., 1., 0., 0., 1., 0., 0., 1., 0., 0.]);
    }

    #[test]
    fn a_window_stays_inside_and_has_no_element_twice() {
        let canvas = three_by_four();
        assert!(canvas.window(&[0, 1], &[(3, vec![1, -1])]).is_none());
        assert!(canvas.window(&[1, 0], &[(3, vec![1, 0])]).is_none());
        assert!(canvas.window(&[0, 0], &[(2, vec![0, 1]), (2, vec![0, 1])]).is_none());
        assert!(Canvas::from_result(Tile::from_vec(vec![1.0], &[1]).unwrap()).is_none());
    }
}
