//! Views of sparse matrices, which cost nothing to cut up and can be read safely whatever their offsets and indices
//! are.

use std::marker::PhantomData;

use girih_tile::{Error, Result, Span, SparseTile, Tile};

use crate::Update;
use crate::matrix::{Matrix, piece};
use crate::micro::{Record, prefetch, read};
use crate::strided::Strided;

/// How far from its expected position an index is looked for at first.
const NEARBY: usize = 32;
const ENTRIES_AHEAD: usize = 8;
/// The entries that are taken at once where lines are short.
pub(crate) const STRIDE: usize = 8;

/// A box of a sparse matrix, as `count` lines of `width` places. Both are numbered from zero.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a> {
    /// Readable from 0 to `count`, both included.
    offsets: Strided,
    /// Both are readable throughout `window`, to which every offset is clamped.
    indices: Strided,
    values: Strided,
    window: Span,
    count: usize,
    /// The index that stands for place zero.
    first: usize,
    width: usize,
    /// The indices are known to ascend in each line. It only saves time.
    pub sorted: bool,
    memory: PhantomData<&'a [u8]>,
}

impl<'a> Lines<'a> {
    pub fn new(tile: &'a SparseTile) -> Result<Self> {
        if tile.region.len() != 2 || tile.indices.region().len() != 1 {
            return Err(Error::Value(format!("{:?} is not the box of a sparse matrix", tile.region)));
        }
        let (window, across) = (tile.entries(), tile.across());
        let indices = Strided::of_integers(tile.indices.as_ptr(), &tile.indices, window, "indices")?;
        let values = Strided::new(tile.values.as_ptr(), &tile.values, window, "values")?;
        let offsets = Self::of_offsets(&tile.offsets, tile.lines(), window)?;
        Ok(Self { indices, values, first: across.start, width: across.len(), ..offsets })
    }

    /// Lines of no width, which only tell where their entries are. `window` may be any span.
    pub fn of_offsets(offsets: &'a Tile, lines: Span, window: Span) -> Result<Self> {
        static NOTHING: [i64; 1] = [0];
        let nothing = Strided { stride: 0, ..Strided::of_slice(&NOTHING) };
        let wanted = Span::new(lines.start, lines.end.saturating_add(1));
        let offsets = match lines.is_empty() {
            true => nothing,
            false => Strided::of_integers(offsets.as_ptr(), offsets, wanted, "offsets")?.from(lines.start),
        };
        // SAFETY: the offsets were just checked, and the other two vectors are one element over and over.
        Ok(unsafe { Self::from_parts([offsets, nothing, nothing], window, lines.len(), 0) })
    }

    /// # Safety
    /// For `'a`, `count + 1` offsets must be readable, and so must the indices and values in `window`.
    pub unsafe fn from_parts(
        [offsets, indices, values]: [Strided; 3],
        window: Span,
        count: usize,
        width: usize,
    ) -> Self {
        Self { offsets, indices, values, window, count, first: 0, width, sorted: false, memory: PhantomData }
    }

    /// The same lines with strides that the compiler knows, if the indices and values are arrays of these types.
    #[inline(always)]
    pub fn contiguous<Index, Value>(self) -> Option<Self> {
        Some(Self { values: self.values.contiguous::<Value>()?, ..self.with_contiguous_indices::<Index>()? })
    }

    /// The same, if they are an array of [`Record`]s and the box starts at index zero.
    #[inline(always)]
    pub fn of_records<T>(self) -> Option<Self> {
        let stride = size_of::<Record<T>>() as isize;
        let indices = Strided { stride, size: 4, ..self.indices };
        let values = Strided { data: indices.data.wrapping_add(4), stride, size: size_of::<T>() };
        ((indices, values, 0) == (self.indices, self.values, self.first)).then_some(Self {
            indices,
            values,
            first: 0,
            ..self
        })
    }

    #[inline(always)]
    pub fn with_contiguous_indices<Index>(self) -> Option<Self> {
        Some(Self { indices: self.indices.contiguous::<Index>()?, ..self })
    }

    /// Fails unless the offsets ascend, without which lines could share entries.
    pub fn checked(self) -> Result<Self> {
        let mut last = 0;
        for line in 0..=self.count {
            let offset = self.unclamped(line) as isize;
            if offset < last {
                return Err(Error::Value(format!("the offsets of a sparse matrix fall from {last} to {offset}")));
            }
            last = offset;
        }
        Ok(self)
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    pub fn unclamped(&self, line: usize) -> usize {
        // SAFETY: the offsets are readable up to `count`.
        unsafe { self.offsets.integer(line.min(self.count)) }
    }

    #[inline(always)]
    fn offset(&self, line: usize) -> usize {
        self.unclamped(line).max(self.window.start).min(self.window.end)
    }

    /// The positions of a line's entries, whether or not they are in the box.
    #[inline(always)]
    pub fn line(&self, line: usize) -> Span {
        Span::new(self.offset(line), self.offset(line + 1))
    }

    /// The same for all lines.
    pub fn stored(&self) -> Span {
        Span::new(self.offset(0), self.offset(self.count))
    }

    /// As [`Self::line`], but without most of what a search shows to be outside the box.
    #[inline]
    pub fn narrowed(&self, line: usize) -> Span {
        let all = self.line(line);
        if !self.sorted || all.len() <= 8 {
            return all;
        }
        // SAFETY: only positions in the line are looked at.
        let index = |position| unsafe { self.indices.integer(position) };
        let (least, most) = (index(all.start), index(all.end - 1));
        let find = |wanted: usize| match wanted {
            _ if wanted <= least => all.start,
            _ if wanted > most => all.end,
            // A binary search would wait for memory at each step, so it is confined to where even spacing points.
            _ => {
                let guess = all.start + ((wanted - least) as f64 / (most - least) as f64 * all.len() as f64) as usize;
                let (mut start, mut end) = (guess.saturating_sub(NEARBY).max(all.start), all.end.min(guess + NEARBY));
                if index(start) >= wanted {
                    (start, end) = (all.start, start);
                } else if index(end - 1) < wanted {
                    (start, end) = (end, all.end);
                }
                boundary(Span::new(start, end), |position| index(position) < wanted)
            }
        };
        let start = find(self.first);
        Span::new(
            start,
            if self.width <= NEARBY { all.end.min(start + self.width) } else { find(self.first + self.width) },
        )
    }

    /// Calls `visit` with the place and the position of each entry in `positions`. A place may be outside the box.
    #[inline(always)]
    pub fn unfiltered(&self, positions: Span, mut visit: impl FnMut(usize, usize)) {
        // Copies, so that what `visit` writes cannot be taken to change them.
        let Self { indices, window, first, .. } = *self;
        let (start, end) = (positions.start.max(window.start), positions.end.min(window.end));
        macro_rules! with_size {
            ($size:literal) => {
                for position in start..end {
                    // SAFETY: the position is in the window.
                    let index = unsafe { Strided { size: $size, ..indices }.integer(position) };
                    visit(index.wrapping_sub(first), position);
                }
            };
        }
        if self.indices.size == 4 { with_size!(4) } else { with_size!(8) }
    }

    /// The same for the entries in the box.
    #[inline(always)]
    pub fn places(&self, positions: Span, mut visit: impl FnMut(usize, usize)) {
        let width = self.width;
        self.unfiltered(
            positions,
            #[inline(always)]
            |place, position| {
                if place < width {
                    visit(place, position)
                }
            },
        )
    }

    /// Calls `visit` with the place, the value and the position of each entry in `positions` that is in the box.
    #[inline(always)]
    pub fn entries<T: Copy>(&self, positions: Span, mut visit: impl FnMut(usize, T, usize)) {
        let values = self.values;
        assert!(size_of::<T>() == values.size);
        self.places(
            positions,
            #[inline(always)]
            // SAFETY: the position is in the window, and the size is right.
            |place, position| visit(place, unsafe { read(values.at(position)) }, position),
        )
    }

    /// # Safety
    /// The position must be in one of the lines, and the values of type `T`.
    #[inline(always)]
    pub unsafe fn value<T: Copy>(&self, position: usize) -> T {
        // SAFETY: lines are within the window.
        unsafe { read(self.values.at(position)) }
    }

    /// It may be outside the box.
    ///
    /// # Safety
    /// The position must be in one of the lines.
    #[inline(always)]
    pub unsafe fn place(&self, position: usize) -> usize {
        // SAFETY: lines are within the window.
        unsafe { self.indices.integer(position) }.wrapping_sub(self.first)
    }

    /// The place of the entry that is `distance` after one in a line, or of the last one.
    ///
    /// # Safety
    /// As for [`Self::place`].
    #[inline(always)]
    pub unsafe fn place_after(&self, position: usize, distance: usize) -> usize {
        // SAFETY: this is between the position and the end of the window.
        unsafe { self.place((position + distance).min(self.window.end.wrapping_sub(1))) }
    }

    /// Where each of these entries names a line of `other`, asks for those that the entries soon after `position` name: first
    /// a line's offset, and later its start. Short lines would otherwise each wait for memory twice.
    ///
    /// # Safety
    /// As for [`Self::place`].
    #[inline(always)]
    pub unsafe fn prefetch_named_lines(&self, position: usize, other: &Self) {
        // SAFETY: the caller's promise.
        let [near, far] = [ENTRIES_AHEAD, 2 * ENTRIES_AHEAD].map(|ahead| unsafe { self.place_after(position, ahead) });
        let start = other.unclamped(near);
        prefetch::<true>(other.offsets.at(far));
        for vector in [other.indices, other.values] {
            [start, start.wrapping_add(STRIDE - 1)].into_iter().for_each(|at| prefetch::<true>(vector.at(at)));
        }
    }

    /// The places of the entries from `position` on, whichever lines they are in. One that is outside the box, or past the
    /// last entry, is given as the width, which must be below 2³¹.
    #[inline(always)]
    pub fn places_from(&self, position: usize) -> [u32; STRIDE] {
        let width = self.width as u32;
        match self.has_stride_at(position) && self.first == 0 && self.with_contiguous_indices::<i32>().is_some() {
            // SAFETY: the indices are an array of this type, and readable throughout the window.
            true => unsafe { read::<[u32; STRIDE]>(self.indices.at(position)) }.map(|place| place.min(width)),
            // SAFETY: the position is in the window.
            false => self.stride_at(position, width, |position| unsafe { self.place(position) }.min(self.width) as u32),
        }
    }

    /// The values of the same entries.
    #[inline(always)]
    pub fn values_from<T: Copy + Default>(&self, position: usize) -> [T; STRIDE] {
        assert!(size_of::<T>() == self.values.size);
        match self.has_stride_at(position) && self.values.contiguous::<T>().is_some() {
            // SAFETY: the values are an array of this type, and readable throughout the window.
            true => unsafe { read(self.values.at(position)) },
            // SAFETY: the position is in the window, and the size is right.
            false => self.stride_at(position, T::default(), |position| unsafe { self.value(position) }),
        }
    }

    #[inline(always)]
    fn has_stride_at(&self, position: usize) -> bool {
        position >= self.window.start && self.window.end.saturating_sub(position) >= STRIDE
    }

    #[inline(always)]
    fn stride_at<T: Copy>(&self, position: usize, beyond: T, get: impl Fn(usize) -> T) -> [T; STRIDE] {
        std::array::from_fn(|at| if self.window.contains(position + at) { get(position + at) } else { beyond })
    }

    pub fn value_size(&self) -> usize {
        self.values.size
    }

    /// What [`Self::places`] subtracts from each index.
    pub fn first(&self) -> usize {
        self.first
    }

    /// The values at [`Self::stored`], as one row.
    #[inline]
    pub fn stored_values(&self) -> Matrix {
        let stored = self.stored();
        self.values.from(stored.start).row(stored.len())
    }

    /// These lines with other values, the first of which is for the start of [`Self::stored`].
    pub fn with_values<T>(self, values: &'a [T]) -> Self {
        let window = self.stored();
        assert!(window.len() <= values.len());
        Self { values: Strided::of_slice(values).from(window.start.wrapping_neg()), window, ..self }
    }

    #[inline]
    pub fn with_lines(self, lines: Span) -> Self {
        assert!(lines.end <= self.count);
        Self { offsets: self.offsets.from(lines.start), count: lines.len(), ..self }
    }

    #[inline]
    pub fn with_places(self, places: Span) -> Self {
        Self { first: self.first + places.start, width: places.len(), ..self }
    }

    /// The most lines from `start` that keep to both limits, but at least one.
    pub fn band(&self, start: usize, most_entries: usize, most_lines: usize) -> Span {
        let limit = self.offset(start).saturating_add(most_entries);
        let ends = Span::new(start + 1, self.count.min(start.saturating_add(most_lines)));
        Span::new(start, boundary(ends, |end| self.offset(end + 1) <= limit))
    }

    /// All lines, in [bands](Self::band).
    pub fn bands(self, most_entries: usize, most_lines: usize) -> impl Iterator<Item = Span> {
        let from = move |start| (start < self.count).then(|| self.band(start, most_entries, most_lines));
        std::iter::successors(from(0), move |band| from(band.end))
    }

    /// Bands, of which a line that is too long makes several. All but the first of those add to what it left.
    pub fn pieces(self, most: usize, most_lines: usize, update: Update) -> impl Iterator<Item = (Span, Self, Update)> {
        self.bands(most, most_lines).flat_map(move |band| {
            let lines = self.with_lines(band);
            let stored = lines.stored();
            (0..stored.len().div_ceil(most).max(1)).map(move |index| {
                let part = piece(stored.len(), most, index);
                let window = Span::new(stored.start + part.start, stored.start + part.end);
                (band, Self { window, ..lines }, if index == 0 { update } else { Update::Add })
            })
        })
    }

    /// Part `index` of `parts` runs of lines that have about as many entries each. A line counts as an entry too.
    pub fn share(&self, index: usize, parts: usize) -> Span {
        let weight = |line: usize| self.offset(line).saturating_sub(self.offset(0)) + line;
        let each = weight(self.count).div_ceil(parts);
        let start = |index: usize| boundary(Span::new(0, self.count), |line| weight(line) < each * index);
        Span::new(start(index), start(index + 1))
    }
}

/// Calls `visit` with the start and the length of each [`STRIDE`] of a line, and once even if it is empty. Most short lines
/// thus take the same branches.
#[inline(always)]
pub(crate) fn for_each_stride(Span { mut start, end }: Span, mut visit: impl FnMut(usize, usize)) {
    loop {
        visit(start, STRIDE.min(end - start));
        start += STRIDE;
        if start >= end {
            return;
        }
    }
}

/// The first of `span` for which `is_before` does not hold, or else its end.
#[inline(always)]
fn boundary(span: Span, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut start, mut length) = (span.start, span.len());
    while length > 1 {
        let half = length / 2;
        start = std::hint::select_unpredictable(is_before(start + half - 1), start + half, start);
        length -= half;
    }
    start + usize::from(length == 1 && is_before(start))
}

/// As a [`Product`](crate::matrix::Product), with a sparse left operand. It is valid on the same terms.
#[derive(Clone, Copy)]
pub(crate) struct MixedProduct<'a> {
    pub out: Matrix,
    pub left: Lines<'a>,
    pub right: Matrix,
    pub update: Update,
}

impl MixedProduct<'_> {
    #[inline]
    pub fn with_columns(self, columns: Span) -> Self {
        Self { out: self.out.with_columns(columns), right: self.right.with_columns(columns), ..self }
    }
}
