//! The innermost loops, written once for any vector width and element type, and gathered in a table of functions.

mod dot;
mod gather;
mod outer;
mod pack;
mod rank;
mod scatter;
mod store;
mod triangle;
mod vector;

pub(crate) use rank::{RANKED, rank};
pub(crate) use scatter::{Record, Visit};
pub(crate) use triangle::triangle_blocks;
use vector::lanes;
pub(crate) use vector::{Float, Target, prefetch, read, write};

use crate::Update;
use crate::lines::MixedProduct;
use crate::matrix::{Matrix, Product};

/// The most rows in a block, on any target.
pub(crate) const MOST_ROWS: usize = 8;
/// The most vectors across a block of outer products, and the most columns in a block of dot products.
pub(crate) const VECTORS: usize = 3;
/// The most rows in a block of dot products.
pub(crate) const DOT_ROWS: usize = 4;
/// The most vectors across a product with sparse rows, and the most columns where they cannot be loaded as vectors.
pub(crate) const GATHERED_VECTORS: usize = 8;
pub(crate) const GATHERED_SCALARS: usize = 4;
/// The bytes in the widest vector of any target, which fills a cache line.
pub(crate) const LINE: usize = girih_tile::CACHE_LINE;

/// A product whose sums all fit in registers.
pub(crate) struct Block {
    pub product: Product,
    /// Columns to the left of `product.right` at which the vectors start, so that they end with the matrix.
    pub overlap: usize,
    pub ahead: Ahead,
}

/// Memory that a later block needs, to be prefetched `step` bytes for each term of this one. Any address is harmless.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    pub address: *const u8,
    pub step: usize,
}

impl Ahead {
    /// Prefetches nothing that is not in use already.
    pub fn idle(matrix: &Matrix) -> Self {
        Self { address: matrix.data, step: 0 }
    }

    /// The stretch for a block of `depth` terms. What is left starts after it.
    #[inline]
    pub fn advance(&mut self, depth: usize) -> Self {
        let rest = Self { address: self.address.wrapping_add(self.step * depth), step: self.step };
        std::mem::replace(self, rest)
    }
}

type Kernel = unsafe fn(&Block);
type MixedKernel = unsafe fn(&MixedProduct<'_>);

/// The micro-kernels for one instruction set and operand type. See each function for what it requires.
pub(crate) struct Kernels {
    /// Elements in a vector.
    pub lanes: usize,
    /// Rows in a full block of outer products.
    pub rows: usize,
    /// Bytes of packed operand that can stay in the second-level cache of any processor with these instructions.
    pub cached_bytes: usize,
    /// [`outer::multiply`] on packed panels, by vectors less one.
    pub packed: [Kernel; VECTORS],
    /// [`outer::multiply_across`].
    pub across: Kernel,
    /// [`outer::multiply`] at any strides, by rows less one and vectors less one.
    pub strided: [[Kernel; VECTORS]; MOST_ROWS],
    /// [`triangle::multiply`], for AVX2. With more registers, narrow blocks have enough sums as they are.
    pub triangle: Option<Kernel>,
    /// [`dot::multiply`], by rows less one and columns less one.
    pub dot: [[Kernel; VECTORS]; DOT_ROWS],
    /// [`gather::in_vectors`], by vectors less one.
    pub gather_vectors: [MixedKernel; GATHERED_VECTORS],
    /// [`gather::in_scalars`], by columns less one.
    pub gather_scalars: [MixedKernel; GATHERED_SCALARS],
    /// [`scatter::dense_rows`].
    pub scatter_dense: MixedKernel,
    /// [`scatter::sparse_rows`].
    pub scatter_sparse: unsafe fn(*mut f64, *mut u8, &[Visit], u32),
    /// [`pack::pack`].
    pub pack: unsafe fn(*mut u8, &Matrix, usize),
    /// [`store::store`].
    pub store: unsafe fn(&Matrix, &Matrix, Update),
}

impl Kernels {
    pub const fn new<S: Target, T: Float>() -> Self {
        const fn outer_row<S: Target, T: Float, const ROWS: usize, const PACKED: bool>() -> [Kernel; VECTORS] {
            use outer::multiply;
            [multiply::<S, T, ROWS, 1, PACKED>, multiply::<S, T, ROWS, 2, PACKED>, multiply::<S, T, ROWS, 3, PACKED>]
        }
        const fn dot_row<S: Target, T: Float, const ROWS: usize>() -> [Kernel; VECTORS] {
            [dot::multiply::<S, T, ROWS, 1>, dot::multiply::<S, T, ROWS, 2>, dot::multiply::<S, T, ROWS, 3>]
        }
        // Only the functions that end up in the table are compiled, so rows that a target lacks cost nothing.
        let unused = outer_row::<S, T, 1, false>();
        macro_rules! by_rows {
            ($packed:literal: $($rows:literal)*) => {
                [$(if $rows <= S::ROWS { outer_row::<S, T, $rows, $packed>() } else { unused }),*]
            };
        }
        macro_rules! by_width {
            (vectors: $($count:literal)*) => { [$(gather::in_vectors::<S, T, $count>),*] };
            (scalars: $($count:literal)*) => { [$(gather::in_scalars::<T, $count>),*] };
        }
        assert!((VECTORS * lanes::<S, T>()).is_multiple_of(S::ROWS));
        assert!(S::ROWS != 4 || lanes::<S, T>().is_multiple_of(4));
        Self {
            lanes: lanes::<S, T>(),
            rows: S::ROWS,
            cached_bytes: S::CACHED_BYTES,
            packed: by_rows!(true: 1 2 3 4 5 6 7 8)[S::ROWS - 1],
            across: match S::ROWS {
                3 => outer::multiply_across::<S, T, 3>,
                4 => outer::multiply_across::<S, T, 4>,
                6 => outer::multiply_across::<S, T, 6>,
                8 => outer::multiply_across::<S, T, 8>,
                _ => panic!("no target has so many rows"),
            },
            strided: by_rows!(false: 1 2 3 4 5 6 7 8),
            triangle: if S::ROWS == 4 { Some(triangle::multiply::<S, T, 4>) } else { None },
            dot: [dot_row::<S, T, 1>(), dot_row::<S, T, 2>(), dot_row::<S, T, 3>(), dot_row::<S, T, 4>()],
            gather_vectors: by_width!(vectors: 1 2 3 4 5 6 7 8),
            gather_scalars: by_width!(scalars: 1 2 3 4),
            scatter_dense: scatter::dense_rows::<S, T>,
            scatter_sparse: scatter::sparse_rows::<S, T>,
            pack: pack::pack::<S, T>,
            store: store::store::<S>,
        }
    }

    /// Columns in a full block of outer products, and so in a packed panel of the right operand.
    pub fn columns(&self) -> usize {
        VECTORS * self.lanes
    }

    /// The vectors that cover `columns`.
    #[inline]
    pub fn vectors(&self, columns: usize) -> usize {
        (columns + self.lanes - 1) >> self.lanes.trailing_zeros()
    }
}
