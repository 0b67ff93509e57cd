//! Copies between tiles of any strides, blocked where the two are contiguous along different axes.

use std::sync::Arc;

use crate::prefetch::{CACHE_LINE, prefetch};
use crate::{Budget, DType, Layout, Order, Region, Result, Scalar, Span, Tile, TileMut};

/// The side of the squares in which a transposing copy works: both squares stay in the first cache.
const BLOCK: usize = 32;

/// One of the two axes that the inner loops walk.
#[derive(Clone, Copy)]
struct Walk {
    count: usize,
    from: isize,
    to: isize,
}

fn packed(dtype: DType, region: &Region, bytes: &[u8]) -> Layout {
    let layout = Layout::dense(dtype, region.clone(), Order::RowMajor);
    assert!(layout.bytes() <= bytes.len() && bytes.as_ptr().addr().is_multiple_of(dtype.size()));
    layout
}

impl Tile {
    /// A row-major copy.
    pub fn copied(&self, budget: &Budget) -> Result<TileMut> {
        let mut copy = TileMut::unset(self.dtype(), self.region().clone(), Order::RowMajor, budget)?;
        copy.copy_from(self);
        Ok(copy)
    }

    /// The tile itself if it is dense in row-major order, and otherwise a copy that is.
    pub fn to_dense(&self, budget: &Budget) -> Result<Self> {
        if self.is_dense(Order::RowMajor) { Ok(self.clone()) } else { self.copied(budget).map(TileMut::freeze) }
    }

    /// Puts the elements in row-major order at the start of `bytes`. Panics if that is too short or not aligned.
    pub fn pack(&self, bytes: &mut [u8]) {
        let layout = packed(self.dtype(), self.region(), bytes);
        // SAFETY: the layout lies within `bytes`, which is exclusive, and the tile is gone when this returns.
        unsafe { TileMut::from_raw_parts(layout, bytes.as_mut_ptr(), Arc::new(())) }.copy_from(self);
    }
}

impl TileMut {
    /// Fills the part in `region` from `source`, by position. Panics if their shapes or types differ.
    pub fn paste(&mut self, region: &Region, source: &Tile) {
        Self(self.0.slice(region)).copy_from(source);
    }

    /// Fills the [item](Tile::item) at `index` from `source`, by position.
    pub fn paste_item(&mut self, index: &[usize], source: &Tile) {
        Self(self.0.item(index)).copy_from(source);
    }

    /// [`Tile::pack`] for the part in `region`.
    pub fn pack(&self, region: &Region, bytes: &mut [u8]) {
        self.0.slice(region).pack(bytes);
    }

    /// Fills the part in `region` from its elements in row-major order. Panics if `bytes` is too short or not aligned.
    pub fn unpack(&mut self, region: &Region, bytes: &[u8]) {
        let layout = packed(self.dtype(), region, bytes);
        // SAFETY: the layout lies within `bytes`, and the tile is only read, and is gone when this returns.
        self.paste(region, &unsafe { Tile::from_raw_parts(layout, bytes.as_ptr(), Arc::new(())) });
    }

    /// Fills the part in `region` with `value`.
    pub fn fill_part(&mut self, region: &Region, value: Scalar) {
        Self(self.0.slice(region)).fill(value);
    }

    /// Copies the part in `from` to that in `to`. Panics if they overlap.
    pub fn copy_within(&mut self, from: &Region, to: &Region) {
        assert!(!from.overlaps(to));
        self.paste(to, &self.0.slice(from));
    }

    /// Fills this tile from `source`, by position. Panics if their shapes or types differ.
    pub fn copy_from(&mut self, source: &Tile) {
        let shape = self.shape();
        assert_eq!((self.dtype(), &shape), (source.dtype(), &source.shape()));
        // A canvas may be given its own elements.
        if self.region().volume() == 0 || (self.0.as_ptr(), self.strides()) == (source.as_ptr(), source.strides()) {
            return;
        }
        let fastest = |strides: &[isize], besides: Option<usize>| {
            (0..shape.len()).filter(|&a| shape[a] > 1 && Some(a) != besides).min_by_key(|&a| strides[a].unsigned_abs())
        };
        let inner = fastest(self.strides(), None);
        let outer = fastest(source.strides(), inner);
        let walk = |axis: Option<usize>| match axis {
            Some(axis) => Walk { count: shape[axis], from: source.strides()[axis], to: self.strides()[axis] },
            None => Walk { count: 1, from: 0, to: 0 },
        };
        let (mut inner_walk, mut outer_walk) = (walk(inner), walk(outer));
        let row = inner_walk.count as isize;
        if (outer_walk.from, outer_walk.to) == (row * inner_walk.from, row * inner_walk.to) {
            inner_walk.count *= std::mem::replace(&mut outer_walk.count, 1);
        }
        let mut planes = Region::whole(&shape);
        for axis in inner.into_iter().chain(outer) {
            planes[axis] = Span::new(0, 1);
        }
        let (size, start) = (self.dtype().size(), self.as_mut_ptr());
        planes.for_each_index(|index| {
            let offset = |strides: &[isize]| -> isize {
                index.iter().zip(strides).map(|(&index, stride)| index as isize * stride * size as isize).sum()
            };
            let from = source.as_ptr().wrapping_offset(offset(source.strides()));
            let to = start.wrapping_offset(offset(self.strides()));
            // SAFETY: the walks stay inside both tiles, which have one shape; this one is exclusive, so they are apart.
            unsafe {
                match size {
                    1 => copy_plane::<u8>(from, to, outer_walk, inner_walk),
                    2 => copy_plane::<u16>(from.cast(), to.cast(), outer_walk, inner_walk),
                    4 => copy_plane::<u32>(from.cast(), to.cast(), outer_walk, inner_walk),
                    _ => copy_plane::<u64>(from.cast(), to.cast(), outer_walk, inner_walk),
                }
            }
        });
    }
}

/// # Safety
/// Every element that the two walks reach must be readable through `from` and, apart from those, writable through `to`.
unsafe fn copy_plane<T: Copy>(from: *const T, to: *mut T, outer: Walk, inner: Walk) {
    let by_rows = inner.to == 1 && matches!(inner.from, 0 | 1);
    let width = if by_rows { inner.count } else { BLOCK };
    for rows in Span::new(0, outer.count).chunks(BLOCK) {
        for columns in Span::new(0, inner.count).chunks(width) {
            // A block's lines are too many streams for the processor to follow, so each row asks for one of the next block's.
            let look_ahead = |row: usize| {
                let (first, next) = (rows.start as isize, columns.end as isize);
                let source = from.wrapping_offset(first * outer.from + (next + row as isize - first) * inner.from);
                let target = to.wrapping_offset(row as isize * outer.to + next * inner.to);
                for element in (0..BLOCK).step_by(CACHE_LINE / size_of::<T>()) {
                    prefetch::<false>(source.wrapping_add(element).cast());
                    prefetch::<false>(target.wrapping_add(element).cast());
                }
            };
            let is_turned = !by_rows && (outer.from, inner.to) == (1, 1);
            if size_of::<T>() == 4 && is_turned && (rows.len() | columns.len()) % 4 == 0 {
                (rows.start..rows.end).for_each(look_ahead);
                // SAFETY: the block is within the walks.
                unsafe { transpose_words(from.cast(), to.cast(), [rows, columns], [inner.from, outer.to]) };
                continue;
            }
            for row in rows.start as isize..rows.end as isize {
                if is_turned {
                    look_ahead(row as usize);
                }
                // SAFETY: `row` and `columns` are within the walks.
                unsafe {
                    let from = from.offset(row * outer.from + columns.start as isize * inner.from);
                    let to = to.offset(row * outer.to + columns.start as isize * inner.to);
                    match (by_rows, inner.from) {
                        (true, 0) => std::slice::from_raw_parts_mut(to, columns.len()).fill(*from),
                        (true, _) => to.copy_from_nonoverlapping(from, columns.len()),
                        _ => (0..columns.len() as isize)
                            .for_each(|column| *to.offset(column * inner.to) = *from.offset(column * inner.from)),
                    }
                }
            }
        }
    }
}

/// The source's columns and the target's rows are contiguous, and `strides` apart.
///
/// # Safety
/// As for [`copy_plane`], for these rows and columns, whose numbers are multiples of 4.
#[inline(always)]
unsafe fn transpose_words(from: *const f32, to: *mut f32, [rows, columns]: [Span; 2], strides: [isize; 2]) {
    for row in (0..rows.len() / 4).map(|quad| (rows.start + 4 * quad) as isize) {
        for column in (0..columns.len() / 4).map(|quad| (columns.start + 4 * quad) as isize) {
            // SAFETY: the square is within the block.
            unsafe {
                transpose_square(from.offset(column * strides[0] + row), to.offset(row * strides[1] + column), strides)
            }
        }
    }
}

/// Turns a square of 4 by 4 words in registers. `strides` are the words between its lines in the source and in the target.
///
/// # Safety
/// The source's words must be readable, and the target's writable.
#[inline(always)]
pub unsafe fn transpose_square(from: *const f32, to: *mut f32, strides: [isize; 2]) {
    // SAFETY: the caller's promise. Every x86-64 processor has these instructions, which only move bits.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_TRANSPOSE4_PS, _mm_loadu_ps, _mm_storeu_ps};

        let load = |line: isize| _mm_loadu_ps(from.offset(line * strides[0]));
        let (mut a, mut b, mut c, mut d) = (load(0), load(1), load(2), load(3));
        _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
        for (line, words) in (0..).zip([a, b, c, d]) {
            _mm_storeu_ps(to.offset(line * strides[1]), words);
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    for (line, word) in (0..16).map(|at| (at / 4, at % 4)) {
        // SAFETY: the caller's promise.
        unsafe {
            to.offset(line * strides[1] + word).copy_from_nonoverlapping(from.offset(word * strides[0] + line), 1)
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::*;

    #[test]
    fn every_permutation_of_a_slice_is_copied() {
        let whole = Tile::from_vec((0..5 * 40 * 70).collect::<Vec<i32>>(), &[5, 40, 70]).unwrap();
        let part = whole.slice(&[Span::new(1, 4), Span::new(2, 39), Span::new(0, 70)].into());
        for axes in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            for order in [Order::RowMajor, Order::ColumnMajor] {
                let source = part.permuted(&axes);
                let mut copy =
                    TileMut::zeros(DType::I32, source.region().clone(), order, &Budget::unlimited()).unwrap();
                copy.copy_from(&source);
                assert_eq!(copy.freeze().to_f64_vec(), source.to_f64_vec());
            }
        }
    }
}
