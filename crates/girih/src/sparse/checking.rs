//! Checks compressed vectors that are in memory, so that the usual matrix is used as it is, without a sort.

use girih_tile::{DType, Element, Error, Result, Tile};

pub(super) const FALLING: &str = "the offsets of a sparse matrix must rise from 0 to the number of its entries";
/// A longer line whose indices do not ascend is not searched for repeats, but taken to have some.
const LONGEST_SEARCHED: usize = 1 << 20;

/// Whether it is sure that no line has an index twice. Fails if the vectors make no matrix with lines of length `across`.
pub(super) fn has_no_repeats(offsets: &Tile, indices: &Tile, across: usize) -> Result<bool> {
    match (offsets.dtype(), indices.dtype()) {
        (DType::I32, DType::I32) => examine::<i32, i32>(offsets, indices, across),
        (DType::I64, DType::I32) => examine::<i64, i32>(offsets, indices, across),
        (DType::I32, DType::I64) => examine::<i32, i64>(offsets, indices, across),
        _ => examine::<i64, i64>(offsets, indices, across),
    }
}

/// Whether the vectors are of these types and contiguous, and no line has an index twice.
fn examine<Offset, Index>(offsets: &Tile, indices: &Tile, across: usize) -> Result<bool>
where
    Offset: Element + Into<i64>,
    Index: Element + Into<i64> + Ord,
{
    let (Some(offsets), Some(indices)) = (offsets.as_slice::<Offset>(), indices.as_slice::<Index>()) else {
        return Ok(false);
    };
    let ends = [offsets[0].into(), offsets[offsets.len() - 1].into()];
    if ends != [0, indices.len() as i64] || !offsets.is_sorted_by_key(|&offset| offset.into()) {
        return Err(Error::Value(FALLING.into()));
    }
    if is_canonical(offsets, indices, across) {
        return Ok(true);
    }
    let mut sorted = Vec::new();
    for bounds in offsets.windows(2) {
        let mut line = &indices[bounds[0].into() as usize..bounds[1].into() as usize];
        // Without a branch, so that it becomes vector code.
        let ascends = |line: &[Index]| {
            line.iter().zip(&line[line.len().min(1)..]).fold(true, |all, (own, next)| all & (own < next))
        };
        if !ascends(line) {
            sorted.clear();
            sorted.extend_from_slice(&line[..line.len().min(LONGEST_SEARCHED)]);
            sorted.sort_unstable();
            if sorted.len() < line.len() || !ascends(&sorted) {
                return Ok(false);
            }
            line = &sorted;
        }
        let is_outside = |&index: &i64| !(0..across as i64).contains(&index);
        if let Some(index) = line.first().into_iter().chain(line.last()).map(|&index| index.into()).find(is_outside) {
            return Err(Error::Value(format!(
                "a sparse entry has the index {index}, which is outside an axis of size {across}"
            )));
        }
    }
    Ok(true)
}

/// Whether the indices are in range, and fail to rise only where a line starts. That is usual, and is found in vector code
/// however short the lines are.
fn is_canonical<Offset, Index>(offsets: &[Offset], indices: &[Index], across: usize) -> bool
where
    Offset: Copy + Into<i64>,
    Index: Copy + Into<i64> + Ord,
{
    const STRETCH: usize = 1 << 16;
    let falls_in = |(own, next): (&[Index], &[Index])| {
        own.iter().zip(next).map(|(own, next)| u32::from(own >= next)).sum::<u32>() as usize
    };
    let later = indices.get(1..).unwrap_or_default();
    let falls: usize = indices.chunks(STRETCH).zip(later.chunks(STRETCH)).map(falls_in).sum();
    // Lines that rise have their extremes at their ends.
    let (mut falls_at_starts, mut is_within) = (0, true);
    for bounds in offsets.windows(2) {
        let [start, end] = [0, 1].map(|side| bounds[side].into() as usize);
        if start < end {
            falls_at_starts += usize::from(0 < start && indices[start - 1] >= indices[start]);
            is_within &= (indices[start].into() >= 0) & (indices[end - 1].into() < across as i64);
        }
    }
    is_within && falls_at_starts == falls
}
