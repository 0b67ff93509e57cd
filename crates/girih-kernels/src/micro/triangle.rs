//! The upper triangle of a narrow `XᵀX`, in one call.
//!
//! Band by band, a triangle ends in blocks of two vectors and of one, which have too few sums to keep the multipliers
//! busy. Here it is cut into panels of three vectors instead. Where a panel meets the diagonal, a block of two vectors
//! and the block of one below it make a *stair*, which has as many sums as a full block.

use super::store::store;
use super::vector::{Float, Target, lanes, opaque, prefetch, read, settled, write};
use super::{Ahead, Block, LINE, VECTORS};
use crate::Update;
use crate::matrix::{Matrix, Product};

/// The blocks and stairs in a triangle of this many vectors, for each block's height in a vector.
pub(crate) fn triangle_blocks(vectors: usize) -> usize {
    (vectors * (vectors + 1) / 2).div_ceil(VECTORS)
}

/// Computes every vector of a symmetric product that has an element on or above the diagonal.
///
/// # Safety
/// The product must be valid, with operands of type `T`. The left must be the transpose of the right, whose rows must
/// be contiguous, and a whole number of vectors. `ROWS` must divide the elements in a vector.
pub(super) unsafe fn multiply<S: Target, T: Float, const ROWS: usize>(block: &Block) {
    S::enter(
        #[inline(always)]
        |simd| {
            let Block { ref product, mut ahead, .. } = *block;
            let (lanes, mut end) = (lanes::<S, T>(), product.out.columns);
            let (full, stair) = ([(0, 0), (0, lanes), (0, 2 * lanes)], [(0, 0), (0, lanes), (lanes, lanes)]);
            // SAFETY: the caller's promise. Each block ends with its panel, at column `end` and at no later row.
            unsafe {
                while end >= 2 * lanes {
                    let corner = end - 2 * lanes;
                    for row in (0..corner).step_by(ROWS) {
                        add_block::<S, T, ROWS, VECTORS>(simd, product, (row, corner - lanes), full, &mut ahead);
                    }
                    for row in (corner..corner + lanes).step_by(ROWS) {
                        add_block::<S, T, ROWS, VECTORS>(simd, product, (row, corner), stair, &mut ahead);
                    }
                    end = corner.saturating_sub(lanes);
                }
                for row in (0..end).step_by(ROWS) {
                    add_block::<S, T, ROWS, 1>(simd, product, (row, 0), [(0, 0)], &mut ahead);
                }
            }
        },
    )
}

/// Computes `ROWS` rows of one vector at each of `places`, which are rows and columns counted from `origin`.
///
/// # Safety
/// As for [`multiply`], and these must be within the output.
#[inline(always)]
unsafe fn add_block<S: Target, T: Float, const ROWS: usize, const PLACES: usize>(
    simd: S,
    product: &Product,
    origin: (usize, usize),
    places: [(usize, usize); PLACES],
    ahead: &mut Ahead,
) {
    let (lanes, size, zero) = (lanes::<S, T>(), size_of::<T>(), T::splat(simd, T::ZERO));
    let (Product { out, right, update, .. }, mut sums) = (product, [[zero; ROWS]; PLACES]);
    // One address moves, and the vectors are at a fixed distance from it.
    let (mut factors, distance) = (right.at(0, origin.0), origin.1.wrapping_sub(origin.0).wrapping_mul(size));
    macro_rules! add_term {
        () => {
            let mut vectors = [zero; PLACES];
            for (vector, (_, column)) in vectors.iter_mut().zip(places) {
                // SAFETY: the caller vouches for these columns, and the loops below take each term once.
                *vector = unsafe { read(factors.wrapping_add(distance).wrapping_add(column * size)) };
            }
            for offset in 0..ROWS {
                for (index, (row, _)) in places.into_iter().enumerate() {
                    // SAFETY: as above.
                    let factor = T::splat(simd, unsafe { read(factors.wrapping_add((row + offset) * size)) });
                    sums[index][offset] = T::multiply_add(simd, factor, vectors[index], sums[index][offset]);
                }
                for sums in &mut sums {
                    sums[offset] = settled::<S, T>(simd, sums[offset]);
                }
            }
            factors = opaque(factors.wrapping_offset(right.row_stride));
        };
    }
    let Ahead { mut address, step } = ahead.advance(right.rows);
    for _ in 0..right.rows / 4 {
        for term in (0..4).step_by((LINE / (lanes * size)).min(4)) {
            prefetch::<false>(address.wrapping_add(term * step));
        }
        address = address.wrapping_add(4 * step);
        add_term!();
        add_term!();
        add_term!();
        add_term!();
    }
    for _ in 0..right.rows % 4 {
        add_term!();
    }
    if out.size == size && out.column_stride == size as isize && *update == Update::Add {
        let (corner, row_stride) = (out.at(origin.0, origin.1), out.row_stride);
        for (sums, (row, column)) in sums.into_iter().zip(places) {
            for (offset, sum) in sums.into_iter().enumerate() {
                let address = corner.wrapping_offset((row + offset) as isize * row_stride).wrapping_add(column * size);
                // SAFETY: the caller vouches for this vector of the output.
                unsafe { write(address, T::add_vectors(simd, read(address), sum)) }
            }
        }
        return;
    }
    for (mut sums, (row, column)) in sums.into_iter().zip(places) {
        let part = Matrix { data: out.at(origin.0 + row, origin.1 + column), rows: ROWS, columns: lanes, ..*out };
        // SAFETY: the sums cover this part of the output, which the caller vouches for.
        unsafe { store::<S>(&part, &Matrix::dense(sums.as_mut_ptr().cast(), ROWS, lanes, size), *update) }
    }
}
