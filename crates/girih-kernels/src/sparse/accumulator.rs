//! Finds one row of a product of sparse matrices: its columns in ascending order, and their sums.

use std::hint::select_unpredictable;

use girih_tile::{Element, Result, Span};

use super::groups::repeated_index;
use crate::instructions::{InstructionSet, vectorised};
use crate::lines::{Lines, STRIDE, for_each_stride};
use crate::micro::RANKED;

/// For each column: a sum, a mark and a place in a list, and a bit.
pub(super) const BYTES_PER_COLUMN: usize = 17;
/// For each product that is sorted.
pub(super) const BYTES_PER_PRODUCT: usize = 24;
/// Up to this many columns in a row, each one's rank is found by comparing it with all, in vectors and without a
/// branch.
const MOST_RANKED: usize = 64;
/// The most entries in a line that is queued, and the products from which the queue is emptied.
const SHORT_LINE: usize = 8;
const QUEUE: usize = 40;

/// A type of value. Its sums are kept as 64 bits, which are zero at first.
pub(super) trait Summand: Element + Default {
    fn multiply_add(self, other: Self, sum: u64) -> u64;
    fn add(sum: u64, other: u64) -> u64 {
        (f64::from_bits(sum) + f64::from_bits(other)).to_bits()
    }
    fn from_sum(sum: u64) -> Self;
}

impl Summand for i64 {
    fn multiply_add(self, other: Self, sum: u64) -> u64 {
        sum.wrapping_add(self.wrapping_mul(other) as u64)
    }

    fn add(sum: u64, other: u64) -> u64 {
        sum.wrapping_add(other)
    }

    fn from_sum(sum: u64) -> Self {
        sum as Self
    }
}

impl Summand for f64 {
    fn multiply_add(self, other: Self, sum: u64) -> u64 {
        (Self::from_bits(sum) + self * other).to_bits()
    }

    fn from_sum(sum: u64) -> Self {
        Self::from_bits(sum)
    }
}

impl Summand for f32 {
    fn multiply_add(self, other: Self, sum: u64) -> u64 {
        f64::from(self).multiply_add(other.into(), sum)
    }

    fn from_sum(sum: u64) -> Self {
        f64::from_bits(sum) as Self
    }
}

/// Both forms add a column's terms in the order of the left row's entries, so they give the same bits.
pub(super) enum Accumulator<'a> {
    /// Something for every column. Sums and bits are zero between rows, and a mark is the last row's that had the
    /// column. One more mark stands for all that is not in a row.
    Spread { sums: &'a mut [u64], bits: &'a mut [u64], marks: &'a mut [u32], list: &'a mut [u32], mark: u32 },
    /// For each product of the row: its column, and the positions of its two entries.
    Sorted(&'a mut [[u64; 3]]),
}

impl<'a> Accumulator<'a> {
    /// The words that [`Self::spread`] needs.
    pub fn spread_words(columns: usize) -> usize {
        columns + columns.div_ceil(64) + columns + 1
    }

    pub fn spread(memory: &'a mut [u64], columns: usize) -> Self {
        memory.fill(0);
        let (sums, rest) = memory.split_at_mut(columns);
        let (bits, rest) = rest.split_at_mut(columns.div_ceil(64));
        let (marks, list) = pulp::bytemuck::cast_slice_mut(rest).split_at_mut(columns + 1);
        Self::Spread { sums, bits, marks, list, mark: 0 }
    }

    /// The number of columns in a row of `left * right`.
    pub fn count(&mut self, left: &Lines<'_>, row: usize, right: &Lines<'_>) -> Result<usize> {
        match self {
            Self::Spread { marks, mark, .. } => {
                let (mark, marks) = (next_mark(mark, marks), &mut marks[..=right.width()]);
                Ok(vectorised(
                    #[inline(always)]
                    || match right.with_contiguous_indices::<i32>() {
                        Some(right) => count_unmarked(*left, row, right, marks, mark),
                        None => count_unmarked(*left, row, *right, marks, mark),
                    },
                ))
            }
            Self::Sorted(products) => Ok(sorted(products, left, row, right)?.chunk_by(|a, b| a[0] == b[0]).count()),
        }
    }

    /// Calls `put` with the rank, the column and the value of each entry in that row, and returns their number.
    pub fn fill<T: Summand>(
        &mut self,
        left: &Lines<'_>,
        row: usize,
        right: &Lines<'_>,
        mut put: impl FnMut(usize, usize, T),
    ) -> Result<usize> {
        assert!([left, right].iter().all(|lines| lines.value_size() == size_of::<T>()));
        let mut count = 0;
        match self {
            Self::Spread { sums, bits, marks, list, mark } => {
                let mark = next_mark(mark, marks);
                let (marks, sums, list) = (&mut marks[..right.width()], &mut sums[..right.width()], &mut **list);
                macro_rules! add_all {
                    ($right:expr) => {{
                        let right = $right;
                        // SAFETY: positions come from the lines, whose values are of this type.
                        let value = |lines: Lines<'_>, position| unsafe { lines.value::<T>(position) };
                        for_each_product(
                            *left,
                            row,
                            right,
                            |position| value(*left, position),
                            #[inline(always)]
                            |column, factor, position| {
                                list[count] = column as u32;
                                count += usize::from(std::mem::replace(&mut marks[column], mark) != mark);
                                sums[column] = factor.multiply_add(value(right, position), sums[column]);
                            },
                        )
                    }};
                }
                match right.contiguous::<i32, T>() {
                    Some(right) => add_all!(right),
                    None => add_all!(*right),
                }
                rank(&mut list[..count], bits, |rank, column| {
                    put(rank, column, T::from_sum(std::mem::take(&mut sums[column])))
                });
            }
            Self::Sorted(products) => {
                for run in sorted(products, left, row, right)?.chunk_by(|a, b| a[0] == b[0]) {
                    // SAFETY: the positions come from the lines, whose values are of this type.
                    let term = |sum, &[_, a, b]: &[u64; 3]| unsafe {
                        left.value::<T>(a as usize).multiply_add(right.value(b as usize), sum)
                    };
                    put(count, run[0][0] as usize, T::from_sum(run.iter().fold(0, term)));
                    count += 1;
                }
            }
        }
        Ok(count)
    }
}

/// Marks the columns of a row, and returns how many there are.
#[inline(always)]
fn count_unmarked(left: Lines<'_>, row: usize, right: Lines<'_>, marks: &mut [u32], mark: u32) -> usize {
    let (mut count, width) = (0, right.width());
    marks[width] = mark;
    left.places(
        left.line(row),
        #[inline(always)]
        |term, position| {
            // SAFETY: the position is in the row.
            unsafe { left.prefetch_named_lines(position, &right) };
            for_each_stride(
                right.line(term),
                #[inline(always)]
                |start, length| {
                    let places = right.places_from(start);
                    let columns: [_; STRIDE] =
                        std::array::from_fn(|at| select_unpredictable(at < length, places[at], width as u32));
                    for column in columns {
                        // SAFETY: no place is beyond the width, which has a mark.
                        count += usize::from(
                            std::mem::replace(unsafe { marks.get_unchecked_mut(column as usize) }, mark) != mark,
                        );
                    }
                },
            )
        },
    );
    count
}

/// Calls `add` for each product in a row, in order, with its column, what `factor` makes of the position of its left
/// entry, and the position of its right one. Short lines are queued up, so that they share one loop and its end.
#[inline(always)]
fn for_each_product<F: Copy + Default>(
    left: Lines<'_>,
    row: usize,
    right: Lines<'_>,
    factor: impl Fn(usize) -> F,
    mut add: impl FnMut(usize, F, usize),
) {
    let mut rest = left.line(row);
    let (mut positions, mut factors) = ([0; QUEUE + SHORT_LINE], [F::default(); QUEUE + SHORT_LINE]);
    while !rest.is_empty() {
        let (mut queued, mut long) = (0, (Span::new(0, 0), F::default()));
        while !rest.is_empty() && queued <= QUEUE {
            // SAFETY: the position is in the row.
            let (term, factor) = (unsafe { left.place(rest.start) }, factor(rest.start));
            let line = if term < left.width() { right.line(term) } else { Span::new(0, 0) };
            rest.start += 1;
            if line.len() > SHORT_LINE {
                long = (line, factor);
                break;
            }
            for at in 0..SHORT_LINE {
                (positions[queued + at], factors[queued + at]) = (line.start + at, factor);
            }
            queued += line.len();
        }
        for (&position, &factor) in positions[..queued].iter().zip(&factors) {
            // SAFETY: what was written beyond a line has been written over, or is beyond the queue.
            let column = unsafe { right.place(position) };
            if column < right.width() {
                add(column, factor, position);
            }
        }
        right.places(
            long.0,
            #[inline(always)]
            |column, position| add(column, long.1, position),
        );
    }
}

/// How many of the first `count` columns, which are below 2³¹, are less than each.
#[inline(always)]
fn ranks(columns: &[u32; MOST_RANKED], count: usize) -> [u32; MOST_RANKED] {
    let mut ranks = [0; MOST_RANKED];
    let groups = columns.as_chunks().0.iter().zip(ranks.as_chunks_mut().0).take(count.div_ceil(RANKED));
    for (group, ranks) in groups {
        (InstructionSet::chosen().rank)(ranks, group, &columns[..count]);
    }
    ranks
}

fn next_mark(mark: &mut u32, marks: &mut [u32]) -> u32 {
    if *mark == u32::MAX {
        marks.fill(0);
        *mark = 0;
    }
    *mark += 1;
    *mark
}

fn sorted<'a>(products: &'a mut [[u64; 3]], left: &Lines<'_>, row: usize, right: &Lines<'_>) -> Result<&'a [[u64; 3]]> {
    let mut count = 0;
    left.places(left.line(row), |term, first| {
        right.places(right.line(term), |column, second| {
            products
                .get_mut(count)
                .into_iter()
                .for_each(|product| *product = [column, first, second].map(|at| at as u64));
            count += 1;
        })
    });
    let products = products.get_mut(..count).ok_or_else(repeated_index)?;
    products.sort_unstable();
    Ok(products)
}

/// Calls `visit` with the rank of each of some distinct columns below 2³¹, and the column. `bits` is left all zero.
#[inline(always)]
fn rank(columns: &mut [u32], bits: &mut [u64], mut visit: impl FnMut(usize, usize)) {
    if columns.len() <= MOST_RANKED {
        let mut padded = [0; MOST_RANKED];
        padded[..columns.len()].copy_from_slice(columns);
        columns
            .iter()
            .zip(&ranks(&padded, columns.len()))
            .for_each(|(&column, &rank)| visit(rank as usize, column as usize));
    } else if bits.len() <= 16 * columns.len() {
        columns.iter().for_each(|&column| bits[column as usize / 64] |= 1 << (column % 64));
        let mut rank = 0;
        for (index, word) in bits.iter_mut().enumerate() {
            let mut word = std::mem::take(word);
            while word != 0 {
                visit(rank, index * 64 + word.trailing_zeros() as usize);
                (rank, word) = (rank + 1, word & (word - 1));
            }
        }
    } else {
        columns.sort_unstable();
        columns.iter().enumerate().for_each(|(rank, &column)| visit(rank, column as usize));
    }
}
