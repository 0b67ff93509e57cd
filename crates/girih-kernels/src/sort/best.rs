//! The best few elements of each row, from tiles that come in any order.
//!
//! Each row has a [`Heap`]. Once the worst in that is good, nearly every stretch of a tile is dismissed by one vector
//! comparison. The stretches run along the rows or down the columns, whichever are contiguous. A tie goes to the lower
//! position, so the outcome does not depend on the order of the tiles.

use std::marker::PhantomData;

use girih_tile::{DType, Result, Scalar, Span, Tile, TileMut};

use super::heap::{Heap, Ranked};
use crate::Context;
use crate::instructions::vectorised;
use crate::matrix::{Matrix, piece};
use crate::micro::read;

/// Elements that are compared at once.
const STRETCH: usize = 16;
/// A tile is gone through in pieces with at most this many rows and columns.
const PIECE: usize = 1024;
/// Elements between two looks at the cancellation.
const PROMPT_ELEMENTS: usize = 1 << 20;

/// Row-major matrices with a heap in each row: the elements, which are float32 or of a 64-bit type, and their int64 positions.
pub struct Best<'a> {
    pub heaps: &'a mut [TileMut],
    pub greatest: bool,
}

/// Evaluates `$body` with `$heaps` as the [`Heaps`] of their type and direction.
macro_rules! with_heaps {
    ($best:expr, $heaps:ident => $body:expr) => {
        match $best.heaps[0].dtype() {
            DType::F32 => with_heaps!(@ f32, $best, $heaps, $body),
            DType::F64 => with_heaps!(@ f64, $best, $heaps, $body),
            DType::I64 => with_heaps!(@ i64, $best, $heaps, $body),
            _ => with_heaps!(@ u64, $best, $heaps, $body),
        }
    };
    (@ $ty:ty, $best:expr, $heaps:ident, $body:expr) => {
        if $best.greatest {
            let mut $heaps = Heaps::<$ty, true>::new($best.heaps)?;
            $body
        } else {
            let mut $heaps = Heaps::<$ty, false>::new($best.heaps)?;
            $body
        }
    };
}

impl Best<'_> {
    /// Fills the heaps with what loses to any element.
    pub fn clear(&mut self) {
        let (dtype, greatest) = (self.heaps[0].dtype(), self.greatest);
        self.heaps[0].fill(match dtype {
            DType::I64 => if greatest { i64::MIN } else { i64::MAX }.into(),
            DType::U64 => if greatest { u64::MIN } else { u64::MAX }.into(),
            _ => Scalar::from_float(dtype, if greatest { f64::NEG_INFINITY } else { f64::NAN }),
        });
        self.heaps[1].fill(i64::MAX.into());
    }

    /// Takes in a tile of the heaps' type, whose rows they have.
    pub fn offer(&mut self, tile: &Tile, context: &Context<'_>) -> Result<()> {
        let first = tile.region()[0].start - self.heaps[0].region()[0].start;
        with_heaps!(self, heaps => heaps.offer(tile, first, context))
    }

    /// Takes in other heaps for the same rows.
    pub fn merge(&mut self, others: &mut [TileMut], context: &Context<'_>) -> Result<()> {
        with_heaps!(self, heaps => {
            let mut others = Heaps::new(others)?;
            (0..heaps.values.rows).try_for_each(|row| context.cancellation.check().map(|()| heaps.row(row).merge(&others.row(row))))
        })
    }

    /// Puts each row in order, the best first. It is a heap no more.
    pub fn finish(&mut self, context: &Context<'_>) -> Result<()> {
        with_heaps!(self, heaps => {
            (0..heaps.values.rows).try_for_each(|row| context.cancellation.check().map(|()| heaps.row(row).sort()))
        })
    }
}

/// A view of [`Best::heaps`] whose rows cost nothing to find.
struct Heaps<'a, T, const GREATEST: bool> {
    values: Matrix,
    positions: Matrix,
    tiles: PhantomData<&'a mut T>,
}

impl<'a, T: Ranked, const GREATEST: bool> Heaps<'a, T, GREATEST> {
    fn new(tiles: &'a mut [TileMut]) -> Result<Self> {
        let [values, positions] = tiles else { unreachable!("heaps have elements and positions") };
        assert!(values.dtype() == T::DTYPE && positions.dtype() == DType::I64 && values.shape() == positions.shape());
        let (values, positions) = (Matrix::writing(values)?, Matrix::writing(positions)?);
        assert!(values.has_contiguous_rows() && positions.has_contiguous_rows());
        Ok(Self { values, positions, tiles: PhantomData })
    }

    #[inline(always)]
    fn row(&mut self, row: usize) -> Heap<'_, T, GREATEST> {
        assert!(row < self.values.rows);
        // SAFETY: both tiles are borrowed, and have this row, whose elements are contiguous and of these types.
        unsafe {
            Heap {
                values: std::slice::from_raw_parts_mut(self.values.at(row, 0).cast(), self.values.columns),
                positions: std::slice::from_raw_parts_mut(self.positions.at(row, 0).cast(), self.values.columns),
            }
        }
    }

    /// The tile's first row goes to the heap number `first`.
    fn offer(&mut self, tile: &Tile, first: usize, context: &Context<'_>) -> Result<()> {
        assert!(tile.dtype() == T::DTYPE);
        let (matrix, origin) = (Matrix::reading(tile)?, tile.region()[1].start);
        let is_turned = matrix.row_stride == matrix.size as isize && matrix.rows >= STRETCH;
        let band_rows = if is_turned { PIECE } else { (PROMPT_ELEMENTS / matrix.columns.max(1)).max(1) };
        for band in Span::new(0, matrix.rows).chunks(band_rows) {
            for part in Span::new(0, matrix.columns).chunks(PROMPT_ELEMENTS) {
                let (block, first) = (matrix.with_rows(band).with_columns(part), first + band.start);
                let origin = (origin + part.start) as i64;
                // SAFETY: the block is a part of the tile, whose type was checked.
                unsafe {
                    match is_turned {
                        true => self.scan_columns(block, first, origin, context)?,
                        false => context.cancellation.check().map(|()| self.scan_rows(block, first, origin))?,
                    }
                }
            }
        }
        Ok(())
    }

    /// The columns of a block that is not empty, in pieces. They come backwards if the first row improves along them, since
    /// such data would otherwise go through the heap, element by element.
    ///
    /// # Safety
    /// The block's elements must be readable, and of type `T`.
    #[inline(always)]
    unsafe fn pieces(block: Matrix) -> impl Iterator<Item = Span> {
        // SAFETY: the caller's promise.
        let [first, last] = [0, block.columns - 1].map(|column| unsafe { read::<T>(block.at(0, column)) });
        let (count, is_backwards) = (block.columns.div_ceil(PIECE), Heap::<T, GREATEST>::misses(first, last));
        (0..count).map(move |at| piece(block.columns, PIECE, if is_backwards { count - 1 - at } else { at }))
    }

    /// Offers a block whose first element is for the heap `first`, and has the position `origin`.
    ///
    /// # Safety
    /// As for [`Self::pieces`].
    unsafe fn scan_rows(&mut self, block: Matrix, first: usize, origin: i64) {
        vectorised(
            #[inline(always)]
            || {
                for row in 0..block.rows {
                    let (mut heap, line) = (self.row(first + row), block.row(row));
                    // SAFETY: the caller's promise.
                    for piece in unsafe { Self::pieces(line) } {
                        let (line, origin) = (line.with_columns(piece), origin + piece.start as i64);
                        let mut bars = [heap.bar(origin); STRETCH];
                        // SAFETY: as above.
                        unsafe {
                            for_each_stretch(
                                line,
                                #[inline(always)]
                                |start, count, values| {
                                    let mut hopeful = Self::hopeful(values, &bars, count);
                                    if hopeful != 0 {
                                        while hopeful != 0 {
                                            let at = hopeful.trailing_zeros() as usize;
                                            heap.offer(values[at % STRETCH], origin + (start + at) as i64);
                                            hopeful &= hopeful - 1;
                                        }
                                        bars = [heap.bar(origin + (start + STRETCH) as i64); STRETCH];
                                    }
                                },
                            );
                        }
                    }
                }
            },
        );
    }

    /// As [`Self::scan_rows`], for a block of at most [`PIECE`] rows, a column at a time.
    unsafe fn scan_columns(&mut self, block: Matrix, first: usize, origin: i64, context: &Context<'_>) -> Result<()> {
        let mut bars = [[self.row(first).bar(origin); STRETCH]; PIECE / STRETCH];
        // SAFETY: the caller's promise.
        for piece in unsafe { Self::pieces(block) } {
            context.cancellation.check()?;
            for (row, bar) in bars.as_flattened_mut()[..block.rows].iter_mut().enumerate() {
                *bar = self.row(first + row).bar(origin + piece.start as i64);
            }
            vectorised(
                #[inline(always)]
                || {
                    for column in piece.start..piece.end {
                        let position = origin + column as i64;
                        // SAFETY: as above.
                        unsafe {
                            for_each_stretch(
                                block.transposed().row(column),
                                #[inline(always)]
                                |start, count, values| {
                                    let bars = &mut bars[start / STRETCH];
                                    let mut hopeful = Self::hopeful(values, bars, count);
                                    while hopeful != 0 {
                                        let at = hopeful.trailing_zeros() as usize % STRETCH;
                                        let mut heap = self.row(first + start + at);
                                        heap.offer(values[at], position);
                                        (bars[at], hopeful) = (heap.bar(position + 1), hopeful & (hopeful - 1));
                                    }
                                },
                            );
                        }
                    }
                },
            );
        }
        Ok(())
    }

    /// A bit for each of the first `count` values that does not miss its bar.
    #[inline(always)]
    fn hopeful(values: &[T; STRETCH], bars: &[T; STRETCH], count: usize) -> u32 {
        let misses = Heap::<T, GREATEST>::misses;
        if (0..STRETCH).fold(true, |all, at| all & misses(values[at], bars[at])) {
            return 0;
        }
        // Otherwise the optimiser shares these loads with those above, and breaks up the vectors of both.
        let (values, bars) = std::hint::black_box((values, bars));
        (0..STRETCH).fold(0, |bits, at| bits | u32::from(!misses(values[at], bars[at])) << at) & ((1 << count) - 1)
    }
}

/// Visits the stretches of a matrix of one row, each with its start and its length. A short one repeats its last element.
///
/// # Safety
/// The elements must be readable, and of type `T`.
#[inline(always)]
unsafe fn for_each_stretch<T: Copy>(line: Matrix, mut visit: impl FnMut(usize, usize, &[T; STRETCH])) {
    let whole = if line.has_contiguous_rows() { line.columns / STRETCH } else { 0 };
    for start in (0..whole).map(|stretch| stretch * STRETCH) {
        // SAFETY: these elements are the line's, and adjacent.
        visit(start, STRETCH, unsafe { &*line.data.cast::<T>().add(start).cast() });
    }
    for start in (whole * STRETCH..line.columns).step_by(STRETCH) {
        // SAFETY: the column is one of the line's.
        let values = std::array::from_fn(|at| unsafe { read(line.at(0, (start + at).min(line.columns - 1))) });
        visit(start, STRETCH.min(line.columns - start), &values);
    }
}
