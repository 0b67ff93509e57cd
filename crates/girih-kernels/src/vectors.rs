//! The vectors along the last axis of a tile, read and written a group at a time, whatever their type and strides.

use std::marker::PhantomData;

use girih_tile::{DType, Error, Layout, Region, Result, Span, Tile, TileMut};

use crate::micro::prefetch;

/// How many elements ahead a gather fetches.
const AHEAD: usize = 32;

/// Some vectors of one tile, equally far apart.
#[derive(Clone, Copy)]
pub(crate) struct Vectors<'a> {
    pub dtype: DType,
    pub count: usize,
    pub length: usize,
    first: *mut u8,
    /// Elements from one vector to the next, and from one element to the next.
    strides: [isize; 2],
    tile: PhantomData<&'a Tile>,
}

/// The same, in a tile that may be written.
pub(crate) struct VectorsMut<'a>(Vectors<'a>);

/// The axis along which a group's vectors lie: the longest but the last.
fn group_axis(region: &Region) -> Option<usize> {
    (0..region.len() - 1).max_by_key(|&axis| region[axis].len())
}

/// Cuts `region` into groups of whole vectors, each of at most `elements` elements or else of one vector.
pub(crate) fn for_each_group(
    region: &Region,
    elements: usize,
    visit: &mut dyn FnMut(&Region) -> Result<()>,
) -> Result<()> {
    let Some(last) = region.len().checked_sub(1) else {
        return Err(Error::Value("expected an array with at least one axis".into()));
    };
    if region.volume() == 0 {
        return Ok(());
    }
    let Some(axis) = group_axis(region) else { return visit(region) };
    let others = region.with(axis, Span::new(0, 1)).with(last, Span::new(0, 1));
    others.try_for_each_index(|index| {
        let mut group: Region = index.iter().map(|&at| Span::new(at, at + 1)).collect();
        group[last] = region[last];
        region[axis].chunks((elements / region[last].len()).max(1)).try_for_each(|span| visit(&group.with(axis, span)))
    })
}

/// Evaluates `$body` with `$word` as the unsigned integer of `$dtype`'s size.
macro_rules! with_word {
    ($dtype:expr, $word:ident => $body:expr) => {
        match $dtype.size() {
            1 => with_word!(@ u8, $word, $body),
            2 => with_word!(@ u16, $word, $body),
            4 => with_word!(@ u32, $word, $body),
            _ => with_word!(@ u64, $word, $body),
        }
    };
    (@ $ty:ty, $word:ident, $body:expr) => {{
        type $word = $ty;
        $body
    }};
}

impl<'a> Vectors<'a> {
    /// Panics unless `tile` contains `group`, which must come from [`for_each_group`].
    pub fn of(tile: &'a Tile, group: &Region) -> Self {
        Self::new(tile, tile.as_ptr().cast_mut(), group)
    }

    fn new(layout: &Layout, data: *mut u8, group: &Region) -> Self {
        assert!(layout.region().contains(group) && group.volume() > 0);
        let (last, strides, dtype) = (group.len() - 1, layout.strides(), layout.dtype());
        let along = |axis: usize| (group[axis].start - layout.region()[axis].start) as isize * strides[axis];
        let first = data.wrapping_offset((0..=last).map(along).sum::<isize>() * dtype.size() as isize);
        let (count, apart) = group_axis(group).map_or((1, 0), |axis| (group[axis].len(), strides[axis]));
        Self { dtype, count, length: group[last].len(), first, strides: [apart, strides[last]], tile: PhantomData }
    }

    /// One of the vectors.
    pub fn vector(self, index: usize) -> Self {
        assert!(index < self.count);
        let first = self.first.wrapping_offset(index as isize * self.strides[0] * self.dtype.size() as isize);
        Self { first, count: 1, ..self }
    }

    /// These positions of each vector.
    pub fn part(self, span: Span) -> Self {
        assert!(span.end <= self.length);
        let first = self.first.wrapping_offset(span.start as isize * self.strides[1] * self.dtype.size() as isize);
        Self { first, length: span.len(), ..self }
    }

    /// The same elements as one vector, if they are equally far apart.
    fn joined(self) -> Self {
        let is_even = self.strides[0] == self.length as isize * self.strides[1];
        if is_even { Self { count: 1, length: self.count * self.length, ..self } } else { self }
    }

    #[inline(always)]
    fn at<T>(self, vector: usize, position: usize) -> *mut T {
        self.first.cast::<T>().wrapping_offset(vector as isize * self.strides[0] + position as isize * self.strides[1])
    }

    /// Replaces each word by `convert` of its part under `mask`, and of the first vector's bits at that position.
    #[inline(always)]
    pub fn look_up(self, words: &mut [u64], mask: u64, convert: impl Fn(u64, u64) -> u64) {
        with_word!(self.dtype, Word => for at in 0..words.len() {
            if let Some(later) = words.get(at + AHEAD) {
                prefetch::<false>(self.at::<Word>(0, (later & mask) as usize).cast());
            }
            let position = words[at] & mask;
            assert!(position < self.length as u64);
            // SAFETY: the element is in the tile, and has this size.
            words[at] = convert(position, widen(unsafe { *self.at::<Word>(0, position as usize) }));
        });
    }

    /// Fills `words` with `convert` of the bits of every element, vector after vector.
    #[inline(always)]
    pub fn load(self, words: &mut [u64], convert: impl Fn(u64) -> u64) {
        assert_eq!(words.len(), self.count * self.length);
        let this = self.joined();
        with_word!(self.dtype, Word => for (vector, words) in words.chunks_exact_mut(this.length).enumerate() {
            for (position, word) in words.iter_mut().enumerate() {
                // SAFETY: `vector` and `position` are within the group, and elements have this size.
                *word = convert(widen(unsafe { *this.at::<Word>(vector, position) }));
            }
        });
    }
}

#[inline(always)]
fn widen(word: impl Into<u64>) -> u64 {
    word.into()
}

impl<'a> VectorsMut<'a> {
    /// As [`Vectors::of`].
    pub fn of(tile: &'a mut TileMut, group: &Region) -> Self {
        let data = tile.as_mut_ptr();
        Self(Vectors::new(tile, data, group))
    }

    pub fn part(&mut self, span: Span) -> VectorsMut<'_> {
        VectorsMut(self.0.part(span))
    }

    /// Sets the elements, vector after vector, to the low bits of `convert` of `words`.
    #[inline(always)]
    pub fn store(&mut self, words: &[u64], convert: impl Fn(u64) -> u64) {
        assert_eq!(words.len(), self.0.count * self.0.length);
        let this = self.0.joined();
        with_word!(this.dtype, Word => for (vector, words) in words.chunks_exact(this.length).enumerate() {
            for (position, &word) in words.iter().enumerate() {
                // SAFETY: `vector` and `position` are within the group, whose tile is exclusive.
                unsafe { *this.at::<Word>(vector, position) = convert(word) as Word };
            }
        });
    }

    /// Sets the elements, vector after vector, to those of the same vector of `source` at the positions that `order`
    /// has under `mask`.
    pub fn gather(&mut self, source: Vectors<'_>, order: &[u64], mask: u64) {
        let this = self.0;
        assert!((source.dtype, source.count, order.len()) == (this.dtype, this.count, this.count * this.length));
        with_word!(this.dtype, Word => for (vector, order) in order.chunks_exact(this.length).enumerate() {
            for (position, &word) in order.iter().enumerate() {
                if let Some(later) = order.get(position + AHEAD) {
                    prefetch::<false>(source.at::<Word>(vector, (later & mask) as usize).cast());
                }
                let from = (word & mask) as usize;
                assert!(from < source.length);
                // SAFETY: both elements are within their groups, and this tile is exclusive.
                unsafe { *this.at::<Word>(vector, position) = *source.at::<Word>(vector, from) };
            }
        });
    }
}
