//! A bounded copy of some entries, in lines of the caller's making, with 32-bit places that are known to be in range.

use girih_tile::{Error, Result, Span};

use super::job::{rounded, take};
use crate::Context;
use crate::lines::Lines;
use crate::micro::{Float, LINE, Record, prefetch};
use crate::strided::Strided;
use crate::workers::Workspace;

/// The entries that are copied at once: enough for long lines, and few enough for the last cache.
pub(super) const MOST_ENTRIES: usize = 3 << 17;
/// The most places in a line of the copy.
pub(super) const MOST_PLACES: usize = i32::MAX as usize;

pub(super) struct Groups<T> {
    memory: Workspace,
    most_lines: usize,
    most_entries: usize,
    /// The lines and entries so far. The entries may be too many, and then the last ones were dropped.
    lines: usize,
    entries: usize,
    value: std::marker::PhantomData<T>,
}

/// What [`Groups::new`] takes from the pool, for values of `size` bytes.
pub(super) fn bytes(most_lines: usize, most_entries: usize, size: usize) -> usize {
    rounded(exact_bytes(most_lines, most_entries, size))
}

fn exact_bytes(most_lines: usize, most_entries: usize, size: usize) -> usize {
    most_lines.saturating_add(2).saturating_mul(4).saturating_add(most_entries.saturating_mul(4 + size))
}

pub(super) fn repeated_index() -> Error {
    Error::Value("a line of a sparse matrix has an index twice".into())
}

impl<T: Float> Groups<T> {
    pub fn new(most_lines: usize, most_entries: usize, context: &Context<'_>) -> Result<Self> {
        if most_lines.max(most_entries) > MOST_PLACES {
            return Err(Error::Value("a tile of a sparse product has too long a side".into()));
        }
        let memory = take(exact_bytes(most_lines, most_entries, size_of::<T>()), context)?;
        let mut groups = Self { memory, most_lines, most_entries, lines: 0, entries: 0, value: Default::default() };
        groups.clear();
        Ok(groups)
    }

    #[inline(always)]
    fn parts(&mut self) -> (&mut [u32], &mut [Record<T>]) {
        let offsets = self.memory.address().cast::<u32>();
        // SAFETY: the workspace has room for both, aligned to four bytes, and any bits are valid for them.
        unsafe {
            let records = offsets.add(self.most_lines + 2).cast();
            let offsets = std::slice::from_raw_parts_mut(offsets, self.most_lines + 2);
            (offsets, std::slice::from_raw_parts_mut(records, self.most_entries))
        }
    }

    pub fn clear(&mut self) {
        (self.lines, self.entries, self.parts().0[0]) = (0, 0, 0);
    }

    /// Whether another line of `entries` fits.
    pub fn has_room(&self, entries: usize) -> bool {
        self.lines < self.most_lines && self.entries + entries <= self.most_entries
    }

    /// Appends the line that `fill` makes.
    #[inline(always)]
    pub fn add_line(&mut self, fill: impl FnOnce(&mut Line<'_, T>)) {
        let (next, length) = (self.lines + 1, self.entries);
        let (offsets, records) = self.parts();
        let mut line = Line { records, length };
        fill(&mut line);
        offsets[next] = line.length as u32;
        (self.entries, self.lines) = (line.length, next);
    }

    /// Becomes a copy of `source`. Returns whether the places ascend in each line.
    pub fn copy(&mut self, source: &Lines<'_>) -> bool {
        self.clear();
        let mut sorted = true;
        for index in 0..source.count() {
            let mut last = 0;
            self.add_line(|line| {
                source.entries(source.narrowed(index), |place, value, _| {
                    sorted &= std::mem::replace(&mut last, place) <= place;
                    line.push(place, value, true);
                })
            });
        }
        sorted
    }

    /// Becomes `count` lines. From an entry's line and place, `target` gives its new ones. The order is kept.
    #[inline]
    pub fn regroup(
        &mut self,
        source: &Lines<'_>,
        count: usize,
        mut target: impl FnMut(usize, usize) -> (usize, usize),
    ) -> Result<()> {
        let (offsets, records) = self.parts();
        // Each line's count lies two further on, so that its cursor ends as the next line's offset.
        let offsets = &mut offsets[..count + 2];
        offsets.fill(0);
        let mut entries = 0;
        for line in 0..source.count() {
            source.places(source.narrowed(line), |place, _| {
                let counter = &mut offsets[target(line, place).0 + 2];
                (*counter, entries) = (counter.wrapping_add(1), entries + 1);
            });
        }
        if entries > records.len() {
            return Err(repeated_index());
        }
        (2..count + 2).for_each(|line| offsets[line] += offsets[line - 1]);
        for line in 0..source.count() {
            source.entries(source.narrowed(line), |place, value, _| {
                let (line, place) = target(line, place);
                let cursor = &mut offsets[line + 1];
                // Too many lines are written at once for the processor to see their next records coming.
                prefetch::<false>(records.as_ptr().wrapping_add(*cursor as usize).cast::<u8>().wrapping_add(LINE));
                records[*cursor as usize] = Record { place: place as u32, value };
                *cursor += 1;
            });
        }
        (self.lines, self.entries) = (count, entries);
        Ok(())
    }

    /// The offsets of the lines so far, and their entries.
    pub fn finished(&mut self) -> Result<(&[u32], &[Record<T>])> {
        let (lines, entries) = (self.lines, self.entries);
        let (offsets, records) = self.parts();
        Ok((&offsets[..=lines], records.get(..entries).ok_or_else(repeated_index)?))
    }

    /// The same, as lines of `width` places.
    pub fn lines(&mut self, width: usize) -> Result<Lines<'_>> {
        if width > MOST_PLACES {
            return Err(Error::Value("a tile of a sparse product has too long a side".into()));
        }
        let (offsets, records) = self.finished()?;
        let places = Strided { size: 4, ..Strided::of_slice(records) };
        let values = Strided { data: places.data.wrapping_add(4), size: size_of::<T>(), ..places };
        let parts = [Strided::of_slice(offsets), places, values];
        // SAFETY: the three vectors lie in these slices.
        Ok(unsafe { Lines::from_parts(parts, Span::new(0, records.len()), offsets.len() - 1, width) })
    }
}

/// The line that is being appended.
pub(super) struct Line<'a, T> {
    records: &'a mut [Record<T>],
    length: usize,
}

impl<T> Line<'_, T> {
    /// Appends an entry if it is `wanted`, without a branch on that.
    #[inline(always)]
    pub fn push(&mut self, place: usize, value: T, wanted: bool) {
        if let Some(record) = self.records.get_mut(self.length) {
            *record = Record { place: place as u32, value };
        }
        self.length += usize::from(wanted);
    }
}
