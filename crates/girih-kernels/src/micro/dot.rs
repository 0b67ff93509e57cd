//! The micro-kernel for outputs too narrow to fill a vector: its vectors lie along the sums instead.

use super::Block;
use super::store::store;
use super::vector::{Float, Target, lanes, prefetch, read};
use crate::matrix::{Matrix, Product};

/// Computes a block of exactly `ROWS` rows and `COLUMNS` columns.
///
/// # Safety
/// The product must be valid, of that shape, with operands of type `T`. The left operand's rows and the right's
/// columns must be contiguous.
pub(super) unsafe fn multiply<S: Target, T: Float, const ROWS: usize, const COLUMNS: usize>(block: &Block) {
    let Product { out, left, right, update } = block.product;
    let (size, vector_bytes) = (size_of::<T>(), size_of::<T::Vector<S>>());
    let (depth, whole_vectors) = (left.columns, left.columns / lanes::<S, T>());
    let mut totals = [[T::ZERO; COLUMNS]; ROWS];
    S::enter(
        #[inline(always)]
        |simd| {
            let mut sums = [[T::splat(simd, T::ZERO); COLUMNS]; ROWS];
            for offset in (0..whole_vectors).map(|index| index * vector_bytes) {
                for (row, sums) in sums.iter_mut().enumerate() {
                    prefetch::<false>(left.at(row + ROWS, 0).wrapping_add(offset));
                    for (column, sum) in sums.iter_mut().enumerate() {
                        let (a, b) = (left.at(row, 0).wrapping_add(offset), right.at(0, column).wrapping_add(offset));
                        // SAFETY: the vectors lie within a contiguous row and a contiguous column.
                        *sum = unsafe { T::multiply_add(simd, read(a), read(b), *sum) };
                    }
                }
            }
            for row in 0..ROWS {
                for column in 0..COLUMNS {
                    totals[row][column] = T::sum_lanes(simd, sums[row][column]);
                }
            }
        },
    );
    for term in whole_vectors * lanes::<S, T>()..depth {
        for (row, totals) in totals.iter_mut().enumerate() {
            for (column, total) in totals.iter_mut().enumerate() {
                // SAFETY: the indices are within the operands.
                *total = *total + unsafe { read::<T>(left.at(row, term)) * read(right.at(term, column)) };
            }
        }
    }
    // SAFETY: the totals have the shape of the output, which the caller vouches for.
    unsafe { store::<S>(&out, &Matrix::dense(totals.as_mut_ptr().cast(), ROWS, COLUMNS, size), update) }
}
