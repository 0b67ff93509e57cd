//! The main micro-kernel: a block of sums stays in registers, and gains one outer product for each term.

use super::store::{store, try_widening};
use super::vector::{Float, Target, lanes, opaque, prefetch, read, write};
use super::{Ahead, Block, LINE};
use crate::Update;
use crate::matrix::{Matrix, Product};

/// Terms in one turn of the main loop.
const UNROLL: usize = 4;
/// How many terms ahead the packed panels are fetched from the second-level cache.
const TERMS_AHEAD: usize = 6;

/// Computes a block of at most `ROWS` rows and `VECTORS` vectors.
///
/// # Safety
/// The product must be valid, with operands of type `T`. `ROWS` rows of the left operand must be readable, and so must
/// `VECTORS` whole vectors in each row of the right, from `overlap` columns before it. If `PACKED`, the left operand's
/// columns must be contiguous, and the right's rows [`super::VECTORS`] vectors apart.
pub(super) unsafe fn multiply<S: Target, T: Float, const ROWS: usize, const VECTORS: usize, const PACKED: bool>(
    block: &Block,
) {
    S::enter(
        #[inline(always)]
        |simd| {
            let mut sums = Sums::<S, T, ROWS, VECTORS, PACKED>::new(simd, block);
            // SAFETY: the caller's promise.
            unsafe {
                sums.add_all_terms(&block.product);
                sums.finish(block);
            }
        },
    )
}

/// Computes the blocks of whole packed panels that lie side by side. With short sums, a call for each would take a good part of
/// the time.
///
/// # Safety
/// As for [`multiply`] if `PACKED`. The right operand is the first panel, and the output has the columns of all.
pub(super) unsafe fn multiply_across<S: Target, T: Float, const ROWS: usize>(blocks: &Block) {
    S::enter(
        #[inline(always)]
        |simd| {
            let (&Block { mut product, mut ahead, .. }, width) = (blocks, super::VECTORS * lanes::<S, T>());
            let (count, depth) = (product.out.columns / width, product.depth());
            product.out.columns = width;
            for _ in 0..count {
                let block = Block { product, overlap: 0, ahead: ahead.advance(depth) };
                let mut sums = Sums::<S, T, ROWS, { super::VECTORS }, true>::new(simd, &block);
                // SAFETY: the caller's promise, for one of the panels.
                unsafe {
                    sums.add_all_terms(&block.product);
                    sums.finish(&block);
                }
                product.out.data = product.out.at(0, width);
                product.right.data = product.right.data.wrapping_add(depth * width * size_of::<T>());
            }
        },
    )
}

/// The sums so far, and where the next term's operands are.
struct Sums<S: Target, T: Float, const ROWS: usize, const VECTORS: usize, const PACKED: bool> {
    simd: S,
    values: [[T::Vector<S>; VECTORS]; ROWS],
    left: Matrix,
    right: Matrix,
    ahead: Ahead,
}

impl<S: Target, T: Float, const ROWS: usize, const VECTORS: usize, const PACKED: bool>
    Sums<S, T, ROWS, VECTORS, PACKED>
{
    const VECTOR_BYTES: usize = size_of::<T::Vector<S>>();

    #[inline(always)]
    fn new(simd: S, block: &Block) -> Self {
        let Product { mut left, mut right, .. } = block.product;
        right.data = right.data.wrapping_sub(block.overlap * size_of::<T>());
        if PACKED {
            // The same values, but known to the compiler.
            left.row_stride = size_of::<T>() as isize;
            right.row_stride = (super::VECTORS * Self::VECTOR_BYTES) as isize;
        }
        Self { simd, values: [[T::splat(simd, T::ZERO); VECTORS]; ROWS], left, right, ahead: block.ahead }
    }

    /// # Safety
    /// As for [`multiply`].
    #[inline(always)]
    unsafe fn add_all_terms(&mut self, product: &Product) {
        let out = &product.out;
        let row_bytes = out.columns * out.size;
        // The output is fetched a row at a time: all at once, its misses would fill the buffers that operands need.
        let mut rows_to_fetch = if PACKED { out.rows } else { 0 };
        let mut row = out.data;
        let mut turns = product.depth() / UNROLL;
        while turns > 0 {
            let mut stretch = turns;
            if rows_to_fetch > 0 {
                let mut offset = 0;
                while offset < row_bytes {
                    prefetch::<false>(row.wrapping_add(offset));
                    offset += LINE;
                }
                prefetch::<false>(row.wrapping_add(row_bytes - 1));
                (row, rows_to_fetch, stretch) = (row.wrapping_offset(out.row_stride), rows_to_fetch - 1, turns.min(4));
            }
            turns -= stretch;
            for _ in 0..stretch {
                // SAFETY: all turns together take no more than the product's terms.
                unsafe {
                    self.add_term::<0>();
                    self.add_term::<1>();
                    self.add_term::<2>();
                    self.add_term::<3>();
                }
            }
        }
        for _ in 0..product.depth() % UNROLL {
            // SAFETY: these are the terms that the turns left.
            unsafe { self.add_term::<0>() }
        }
    }

    /// Prefetches for term number `INDEX` of a turn, so that a turn asks for each line about once.
    #[inline(always)]
    fn look_ahead<const INDEX: usize>(&mut self) {
        let terms_per_line = UNROLL.min(LINE / Self::VECTOR_BYTES);
        let terms = if PACKED { UNROLL } else { terms_per_line };
        if INDEX.is_multiple_of(terms) {
            prefetch::<false>(self.ahead.address);
            self.ahead.address = self.ahead.address.wrapping_add(terms * self.ahead.step);
        }
        if PACKED {
            if INDEX.is_multiple_of(terms_per_line) {
                prefetch::<true>(self.left.at(0, TERMS_AHEAD));
            }
            let row_bytes = super::VECTORS * Self::VECTOR_BYTES;
            for vector in 0..VECTORS {
                let offset = vector * Self::VECTOR_BYTES;
                if (INDEX * row_bytes + offset).is_multiple_of(LINE) {
                    prefetch::<true>(self.right.at(TERMS_AHEAD, 0).wrapping_add(offset));
                }
            }
        }
    }

    /// # Safety
    /// As for [`multiply`], and a term must be left.
    #[inline(always)]
    unsafe fn add_term<const INDEX: usize>(&mut self) {
        self.look_ahead::<INDEX>();
        let Self { simd, left, right, .. } = *self;
        let mut vectors = [T::splat(simd, T::ZERO); VECTORS];
        for (index, vector) in vectors.iter_mut().enumerate() {
            // SAFETY: the caller vouches for these vectors.
            *vector = unsafe { read(right.data.wrapping_add(index * Self::VECTOR_BYTES)) };
        }
        for row in 0..ROWS {
            // SAFETY: the caller vouches for these rows.
            let factor = T::splat(simd, unsafe { read(left.at(row, 0)) });
            for (sum, &vector) in self.values[row].iter_mut().zip(&vectors) {
                *sum = T::multiply_add(simd, factor, vector, *sum);
            }
        }
        self.left.data = opaque(left.at(0, 1));
        self.right.data = if PACKED { right.at(1, 0) } else { opaque(right.at(1, 0)) };
    }

    /// # Safety
    /// As for [`multiply`].
    #[inline(always)]
    unsafe fn finish(self, block: &Block) {
        let Product { out, update, .. } = block.product;
        let columns = VECTORS * lanes::<S, T>();
        if (out.rows, out.columns, out.size) != (ROWS, columns, size_of::<T>()) || !out.has_contiguous_rows() {
            let mut spilled = self.values;
            let mut sums = Matrix::dense(spilled.as_mut_ptr().cast(), ROWS, columns, size_of::<T>());
            // SAFETY: the spilled sums cover the output, which the caller vouches for.
            if PACKED && VECTORS == super::VECTORS && unsafe { try_widening(&out, &sums, update) } {
                return;
            }
            sums.data = sums.at(0, block.overlap);
            // SAFETY: the spilled sums cover the output, which the caller vouches for.
            return unsafe { store::<S>(&out, &sums, update) };
        }
        for row in 0..ROWS {
            for index in 0..VECTORS {
                let (address, sum) = (out.at(row, 0).wrapping_add(index * Self::VECTOR_BYTES), self.values[row][index]);
                // SAFETY: the output has exactly the block's shape and type, and contiguous rows.
                unsafe {
                    let add = update == Update::Add;
                    write(address, if add { T::add_vectors(self.simd, read(address), sum) } else { sum });
                }
            }
        }
    }
}
