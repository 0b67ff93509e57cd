//! Finds a row of a product of sparse matrices that has few terms, as most have if the matrices are very sparse.
//!
//! It needs nothing for each column. The terms are listed a vector at a time, and ranked by comparing each with all. A
//! column's terms are added in the order of the left row's entries, which gives the bits that an accumulator would.

use super::accumulator::Summand;
use crate::instructions::InstructionSet;
use crate::lines::{Lines, STRIDE, for_each_stride};
use crate::micro::RANKED;

const MOST_TERMS: usize = 128;
/// A key is a term's column above its position in the list.
const POSITION_BITS: u32 = MOST_TERMS.ilog2();
const LAST_KEY: u32 = i32::MAX as u32;

pub(super) struct ShortRow {
    /// What is listed past the end of one line is written over by the next.
    keys: [u32; MOST_TERMS + STRIDE],
    terms: [u64; MOST_TERMS + STRIDE],
    ranks: [u32; MOST_TERMS],
    sorted: [u32; 2 * MOST_TERMS],
}

impl ShortRow {
    pub fn new() -> Self {
        Self { keys: [0; _], terms: [0; _], ranks: [0; _], sorted: [0; _] }
    }

    /// Calls `put` with the rank, the column and the sum so far for each term, and returns the number of columns. Does
    /// nothing if there are too many terms, which is likely if so many columns are `expected`.
    #[inline(always)]
    pub fn fill<T: Summand>(
        &mut self,
        [left, right]: [Lines<'_>; 2],
        row: usize,
        expected: usize,
        mut put: impl FnMut(usize, usize, T),
    ) -> Option<usize> {
        let fits =
            expected + left.line(row).len() <= MOST_TERMS && right.width() < (LAST_KEY >> POSITION_BITS) as usize;
        let count = if fits { self.list::<T>(left, row, right) } else { None }?;
        self.sort(count);
        let (mut found, mut last, mut sum) = (0, usize::MAX, 0);
        for &key in &self.sorted[..count] {
            let (column, term) = ((key >> POSITION_BITS) as usize, self.terms[key as usize % MOST_TERMS]);
            if column == right.width() {
                break;
            }
            // A mask, since a choice between floats would become a branch.
            let is_new = std::mem::replace(&mut last, column) != column;
            (found, sum) = (found + usize::from(is_new), T::add(sum & u64::from(is_new).wrapping_sub(1), term));
            put(found - 1, column, T::from_sum(sum));
        }
        Some(found)
    }

    #[inline(always)]
    fn list<T: Summand>(&mut self, left: Lines<'_>, row: usize, right: Lines<'_>) -> Option<usize> {
        assert!(left.value_size() == size_of::<T>());
        let (entries, mut count) = (left.line(row), 0);
        for entry in entries.start..entries.end {
            // SAFETY: the position is in the row, whose values are of this type.
            let (term, factor) = unsafe {
                left.prefetch_named_lines(entry, &right);
                (left.place(entry), left.value::<T>(entry))
            };
            let line = if term < left.width() { right.line(term) } else { continue };
            if count + line.len() > MOST_TERMS {
                return None;
            }
            for_each_stride(
                line,
                #[inline(always)]
                |start, length| {
                    let (columns, values) = (right.places_from(start), right.values_from::<T>(start));
                    let keys: [_; STRIDE] =
                        std::array::from_fn(|at| columns[at] << POSITION_BITS | (count + at) as u32);
                    self.keys[count..][..STRIDE].copy_from_slice(&keys);
                    self.terms[count..][..STRIDE].copy_from_slice(&values.map(|value| factor.multiply_add(value, 0)));
                    count += length;
                },
            );
        }
        self.keys[count..][..STRIDE].fill(LAST_KEY);
        Some(count)
    }

    #[inline(always)]
    fn sort(&mut self, count: usize) {
        let keys = &self.keys[..count.next_multiple_of(STRIDE)];
        let groups = self.keys.as_chunks().0.iter().zip(self.ranks.as_chunks_mut().0).take(count.div_ceil(RANKED));
        groups.for_each(|(group, ranks)| (InstructionSet::chosen().rank)(ranks, group, keys));
        // A stride is loaded before any of it is stored, so that no load waits for a store's address.
        for (&keys, &ranks) in keys.as_chunks::<STRIDE>().0.iter().zip(self.ranks.as_chunks::<STRIDE>().0) {
            (0..STRIDE).for_each(|at| self.sorted[ranks[at] as usize % (2 * MOST_TERMS)] = keys[at]);
        }
    }
}
