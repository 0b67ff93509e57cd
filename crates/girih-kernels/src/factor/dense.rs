//! What the factorisations share: their working memory, loops over columns, products and triangular systems.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use girih_tile::Result;

use crate::matrix::{Matrix, Product};
use crate::micro::LINE;
use crate::{Context, Update, product};

/// Recursion ends at this many rows or columns.
pub(super) const LEAF: usize = 8;
/// A product of up to this many multiply-adds is over before the tuned one has begun.
const TINY_PRODUCT: usize = 512;
const SIZE: isize = size_of::<f64>() as isize;
const PER_LINE: usize = LINE / size_of::<f64>();
/// The partial sums of an inner product. Their number is fixed, so that every instruction set gives the same bits.
const LANES: usize = 16;

/// Working memory that starts on a cache line. Its content is arbitrary.
pub(super) struct Arena<'a>(pub &'a mut [f64]);

impl<'a> Arena<'a> {
    /// A column-major matrix whose columns start on cache lines, so that addresses have no bearing on any result.
    pub fn matrix(&mut self, rows: usize, columns: usize) -> MatMut<'a, f64> {
        let memory = self.0.split_off_mut(..area(rows, columns)).expect("the arena has room");
        MatMut::from_column_major_slice_mut(memory, stride(rows), columns).subrows_mut(0, rows)
    }

    pub fn vector(&mut self, length: usize) -> &'a mut [f64] {
        &mut self.0.split_off_mut(..stride(length)).expect("the arena has room")[..length]
    }

    pub fn copy_of(&mut self, source: MatRef<f64>) -> MatMut<'a, f64> {
        let mut matrix = self.matrix(source.nrows(), source.ncols());
        copy(matrix.rb_mut(), source);
        matrix
    }
}

/// The elements that a matrix takes of an arena. It never falls as an argument grows.
pub(super) fn area(rows: usize, columns: usize) -> usize {
    stride(rows) * columns
}

/// An odd number of lines, so that the elements of a row fall in different sets of the cache.
fn stride(rows: usize) -> usize {
    (rows.div_ceil(PER_LINE) | 1) * PER_LINE
}

/// # Safety
/// The elements are float64, and can be read for as long as the result is used.
pub(super) unsafe fn view<'a>(matrix: Matrix) -> MatRef<'a, f64> {
    let Matrix { data, rows, columns, row_stride, column_stride, .. } = matrix;
    // SAFETY: the caller's promise.
    unsafe { MatRef::from_raw_parts(data.cast(), rows, columns, row_stride / SIZE, column_stride / SIZE) }
}

/// # Safety
/// As for [`view`], and the elements are distinct, writable and used by nothing else.
pub(super) unsafe fn view_mut<'a>(matrix: Matrix) -> MatMut<'a, f64> {
    // SAFETY: the caller's promise.
    unsafe { view(matrix).const_cast() }
}

fn untyped(matrix: MatRef<f64>) -> Matrix {
    let [row_stride, column_stride] = [matrix.row_stride(), matrix.col_stride()].map(|step| step.wrapping_mul(SIZE));
    let (rows, columns) = matrix.shape();
    Matrix { data: matrix.as_ptr().cast_mut().cast(), rows, columns, row_stride, column_stride, size: SIZE as usize }
}

/// Goes a band of rows at a time, which suits any two layouts.
pub(super) fn copy(mut target: MatMut<f64>, source: MatRef<f64>) {
    assert_eq!(target.shape(), source.shape());
    for start in (0..source.nrows()).step_by(PER_LINE) {
        for column in 0..source.ncols() {
            for row in start..source.nrows().min(start + PER_LINE) {
                // SAFETY: the index is within the shape that both have.
                unsafe { *target.rb_mut().get_mut_unchecked(row, column) = *source.get_unchecked(row, column) };
            }
        }
    }
}

pub(super) fn scale(matrix: MatMut<f64>, factor: f64) {
    faer::zip!(matrix).for_each(|faer::unzip!(element)| *element *= factor);
}

/// The power of two at or below a finite magnitude, by which it can be divided without rounding.
pub(super) fn power_of_two(magnitude: f64) -> f64 {
    f64::from_bits(magnitude.max(f64::MIN_POSITIVE).to_bits() & f64::INFINITY.to_bits())
}

/// The columns of a part of an arena's matrix.
#[inline(always)]
pub(super) fn columns(matrix: MatMut<'_, f64>) -> impl Iterator<Item = &mut [f64]> {
    matrix.col_iter_mut().map(|column| column.try_as_col_major_mut().expect("a column has no gaps").as_slice_mut())
}

#[inline(always)]
pub(super) fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let rest = left_rest.iter().zip(right_rest).fold(0.0, |sum, (x, y)| sum + x * y);
    if left.is_empty() {
        return rest;
    }
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum::<f64>() + rest
}

#[inline(always)]
pub(super) fn subtract_multiple(target: &mut [f64], factor: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target -= factor * source);
}

/// Without `right`, only the upper triangle of `left * leftᵀ` is sure to be computed.
pub(super) fn multiply(
    mut out: MatMut<f64>,
    left: MatRef<f64>,
    right: Option<MatRef<f64>>,
    update: Update,
    context: &Context<'_>,
) -> Result<()> {
    let (is_symmetric, right) = (right.is_none(), right.unwrap_or(left.transpose()));
    assert!(left.ncols() == right.nrows() && out.shape() == (left.nrows(), right.ncols()));
    if out.nrows() * out.ncols() * left.ncols() > TINY_PRODUCT {
        let whole = Product { out: untyped(out.rb()), left: untyped(left), right: untyped(right), update };
        return product::of_doubles(whole, is_symmetric, context);
    }
    for column in 0..out.ncols() {
        for row in 0..out.nrows() {
            let start = if update == Update::Add { out[(row, column)] } else { 0.0 };
            out[(row, column)] = (0..left.ncols()).fold(start, |sum, at| sum + left[(row, at)] * right[(at, column)]);
        }
    }
    Ok(())
}

/// As [`multiply`], for `out -= left * right`.
pub(super) fn subtract_product(
    mut out: MatMut<f64>,
    left: MatRef<f64>,
    right: Option<MatRef<f64>>,
    context: &Context<'_>,
) -> Result<()> {
    // Subtracting from zero, unlike a change of sign, leaves no negative zeros behind.
    let negate = |matrix: MatMut<f64>| faer::zip!(matrix).for_each(|faer::unzip!(element)| *element = 0.0 - *element);
    negate(out.rb_mut());
    multiply(out.rb_mut(), left, right, Update::Add, context)?;
    negate(out);
    Ok(())
}

/// The part of a square matrix that is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Half {
    Lower,
    /// With ones for the diagonal.
    UnitLower,
    Upper,
}

/// Replaces `sides` by the `X` with `triangle * X = sides`.
pub(super) fn substitute(triangle: MatRef<f64>, half: Half, sides: MatMut<f64>, context: &Context<'_>) -> Result<()> {
    if triangle.nrows() <= LEAF {
        match half {
            Half::Upper => substitute_leaf(triangle.reverse_rows_and_cols(), false, sides.reverse_rows_mut()),
            _ => substitute_leaf(triangle, half == Half::UnitLower, sides),
        }
        return Ok(());
    }
    let cut = halfway(triangle.nrows());
    let ((head, above, below, tail), (top, bottom)) = (triangle.split_at(cut, cut), sides.split_at_row_mut(cut));
    let (first, mut solved, between, second, mut rest) =
        if half == Half::Upper { (tail, bottom, above, head, top) } else { (head, top, below, tail, bottom) };
    substitute(first, half, solved.rb_mut(), context)?;
    subtract_product(rest.rb_mut(), between, Some(solved.rb()), context)?;
    substitute(second, half, rest, context)
}

/// Takes several columns at a time, since the steps within one wait for each other.
fn substitute_leaf(lower: MatRef<f64>, is_unit: bool, mut sides: MatMut<f64>) {
    for start in (0..sides.ncols()).step_by(LEAF) {
        let (mut solved, width) = ([[0.0; LEAF]; LEAF], LEAF.min(sides.ncols() - start));
        for row in 0..lower.nrows() {
            let mut values = [0.0; LEAF];
            (0..width).for_each(|at| values[at] = sides[(row, start + at)]);
            (0..row).for_each(|earlier| subtract_multiple(&mut values, lower[(row, earlier)], &solved[earlier]));
            solved[row] = if is_unit { values } else { values.map(|value| value / lower[(row, row)]) };
            (0..width).for_each(|at| sides[(row, start + at)] = solved[row][at]);
        }
    }
}

/// Where to cut a length above [`LEAF`].
pub(super) fn halfway(length: usize) -> usize {
    (length / 2).next_multiple_of(LEAF)
}
