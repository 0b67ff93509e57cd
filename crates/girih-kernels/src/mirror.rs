//! Completes a symmetric matrix from its upper triangle.

use girih_tile::{Error, Result, Span, TileMut};

use crate::Context;
use crate::matrix::{Matrix, piece};
use crate::micro::prefetch;
use crate::workers::share;

/// Rows of the lower triangle in one task.
const BAND: usize = 128;
/// Rows of the upper triangle that are read side by side: few enough for the ways of a cache set, at any stride.
const STREAMS: usize = 8;
/// Elements that take about as long to copy as waking a thread.
const ELEMENTS_PER_THREAD: usize = 1 << 16;

/// Copies the upper triangle of a square tile onto the lower. Its elements may be of any type of 4 or 8 bytes.
pub fn mirror_upper(tile: &mut TileMut, context: &Context<'_>) -> Result<()> {
    let matrix = Matrix::writing(tile)?;
    let side = matrix.rows;
    if side != matrix.columns {
        return Err(Error::Value(format!("cannot mirror a matrix of shape {:?}", tile.shape())));
    }
    let mirror_band = match matrix.size {
        4 => mirror_band::<u32>,
        8 => mirror_band::<u64>,
        _ => return Err(Error::Type(format!("cannot mirror a matrix of {}", tile.dtype()))),
    };
    let bands = side.div_ceil(BAND);
    share(bands, 0, &context.at_most(side * side / 2 / ELEMENTS_PER_THREAD), &|index, _| {
        // SAFETY: the tile is exclusive and square. Each task writes its own rows of the lower triangle, the longest
        // first, and reads only the upper.
        unsafe { mirror_band(matrix, piece(side, BAND, bands - 1 - index)) };
        Ok(())
    })
}

/// # Safety
/// `matrix` must be square, of elements like `T`. Nothing else may use these rows of its lower triangle, or write to
/// its upper triangle.
unsafe fn mirror_band<T: Copy>(matrix: Matrix, rows: Span) {
    // SAFETY: the loops below keep `column < row < matrix.rows`.
    let copy = |row, column| unsafe { *matrix.at(row, column).cast::<T>() = *matrix.at(column, row).cast::<T>() };
    for first in (0..rows.end).step_by(STREAMS) {
        for row in rows.start.max(first)..rows.end {
            if first + STREAMS <= row {
                // The rows written are too many streams for the processor to follow, and the runs read too short.
                prefetch::<false>(matrix.at(row, first + 2 * STREAMS));
                prefetch::<false>(matrix.at(first + 2 * STREAMS + row % STREAMS, row));
                (0..STREAMS).for_each(|offset| copy(row, first + offset));
            } else {
                (first..row).for_each(|column| copy(row, column));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use girih_tile::{Budget, Cancellation, DType, Order, Region, Scalar, TilePool};

    use super::*;

    #[test]
    fn the_lower_triangle_becomes_the_upper() {
        let (pool, cancellation) = (TilePool::new(&Budget::unlimited(), 0), Cancellation::default());
        let workers = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        for (side, dtype) in [(0, DType::F64), (1, DType::F32), (9, DType::I64), (131, DType::U32), (601, DType::F64)] {
            let region = Region::from([Span::new(5, 5 + side), Span::new(0, side)]);
            let label = |row: usize, column: usize| Scalar::from_integer(dtype, (row * side + column) as i128);
            let mut tile = pool.take(dtype, region.clone(), Order::RowMajor).unwrap();
            region.for_each_index(|index| tile.set(index, label(index[0] - 5, index[1])));
            let context = Context { pool: &pool, cancellation: &cancellation, threads: 3 };
            workers.install(|| mirror_upper(&mut tile, &context)).unwrap();
            region.for_each_index(|index| {
                let (row, column) = (index[0] - 5, index[1]);
                assert_eq!(tile.get(index).bits(), label(row.min(column), row.max(column)).bits());
            });
        }
    }
}
