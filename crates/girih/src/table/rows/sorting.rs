//! Rows in the order of their keys.

use girih_tile::Result;

use super::keys::{Keys, leading_word};
use super::{Frame, Steps};

/// The first rows are picked out before the sort if there are this many times more, and they are not too many for a heap.
const ROWS_PER_WANTED: usize = 16;
const MOST_PICKED: usize = 1 << 16;

/// How one key orders the rows, in [`Table::sort_by`](crate::table::Table::sort_by).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Direction {
    /// Whether the greatest value comes first.
    pub descending: bool,
    /// Whether nulls come after all values, and not before them.
    pub nulls_last: bool,
}

impl Direction {
    /// Nulls first, and then the least value. It is the default.
    pub const ASCENDING: Self = Self { descending: false, nulls_last: false };
    /// Nulls first, and then the greatest value.
    pub const DESCENDING: Self = Self { descending: true, nulls_last: false };

    /// Whether nulls come after all values.
    pub fn nulls_last(self, nulls_last: bool) -> Self {
        Self { nulls_last, ..self }
    }
}

/// The `wanted` columns in order, with ties as they were. With `first`, rows after so many may be missing.
pub fn sort(
    mut frame: Frame,
    keys: &[(usize, Direction)],
    wanted: &[bool],
    first: Option<usize>,
    steps: &Steps,
) -> Result<Frame> {
    let Some(&(leading, direction)) = keys.first() else { return Ok(frame) };
    if let Some(first) = first.filter(|first| (1..=MOST_PICKED.min(frame.rows / ROWS_PER_WANTED)).contains(first)) {
        let word = frame.masked(&leading_word(frame.column(leading), direction, steps)?, u64::MAX);
        let last = steps.integers(&[word.top_k(first, 0, false).0.at(-1)], 0)?[0];
        frame = frame.filtered(Some(word.less_equal(last)));
    }
    let frame = frame.compacted(steps)?;
    let columns = keys.iter().map(|&(key, direction)| (frame.column(key).clone(), direction)).collect();
    let words: Vec<_> =
        Keys::for_sorting(&frame, columns, steps)?.words.iter().map(|word| frame.vector(word)).collect();
    let rows = frame.rows;
    frame.keeping(wanted).moved(false, |vectors| {
        // The last word goes first, and each sort keeps the order of the one before among its ties.
        let mut all = [words.iter().rev().cloned().collect(), vectors.to_vec()].concat();
        for _ in &words {
            all = steps.sort_by(&all[0], &all[1..])?;
        }
        Ok((rows, all))
    })
}
