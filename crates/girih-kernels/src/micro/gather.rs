//! Sparse rows times a dense operand: a row's sums stay in registers, and gain one dense row for each entry.

use girih_tile::Span;

use super::store::{store, try_widening};
use super::vector::{Float, Target, prefetch, read, write};
use super::{GATHERED_VECTORS, LINE};
use crate::Update;
use crate::lines::MixedProduct;
use crate::matrix::Matrix;

/// The most terms that are summed in the operands' precision.
const RUN: usize = 1024;
/// The sizes from which a dense operand is beyond the first-level cache, and the second. Its rows are prefetched from
/// the first on if they are wide, and else from the second.
const NEAR_BYTES: usize = 48 << 10;
const FAR_BYTES: usize = 1 << 20;
/// About how many cache lines are on their way at once.
pub(super) const LINES_AHEAD: usize = 24;
/// The rows of a narrow part of an output are too far apart for the processor to see the next ones coming.
const ROWS_AHEAD: usize = 3;

/// Whether to prefetch a matrix of which so many cache lines of a row are used at once.
pub(super) fn is_far(matrix: &Matrix, lines: usize) -> bool {
    matrix.rows.saturating_mul(matrix.row_stride.unsigned_abs()) >= if lines > 2 { NEAR_BYTES } else { FAR_BYTES }
}

/// Takes the next run of terms off `rest`.
#[inline(always)]
fn next_run(rest: &mut Span) -> Span {
    let end = rest.end.min(rest.start + RUN);
    Span { start: std::mem::replace(&mut rest.start, end), end }
}

/// Computes a product whose columns need `VECTORS` vectors. The last overlaps the one before, if it must.
///
/// # Safety
/// The product must be valid, with operands of type `T` and a line for each row. The right operand must have
/// contiguous rows of at least one vector.
pub(super) unsafe fn in_vectors<S: Target, T: Float, const VECTORS: usize>(product: &MixedProduct<'_>) {
    S::enter(
        #[inline(always)]
        |simd| {
            let (MixedProduct { left, right, .. }, bytes) = (*product, VECTORS * size_of::<T::Vector<S>>());
            let panel = Matrix::dense(right.data, right.rows, bytes / size_of::<T>(), size_of::<T>());
            let is_panel = VECTORS > GATHERED_VECTORS / 2
                && (right.columns, right.row_stride) == (panel.columns, panel.row_stride);
            // SAFETY: the caller's promise, for the same product. The layout of copied operands is spelled out.
            unsafe {
                match left.of_records::<T>().filter(|_| is_panel) {
                    Some(left) => {
                        sum_vectors::<S, T, VECTORS, true>(simd, MixedProduct { left, right: panel, ..*product })
                    }
                    None => sum_vectors::<S, T, VECTORS, false>(simd, *product),
                }
            }
        },
    )
}

/// # Safety
/// As for [`in_vectors`].
#[inline(always)]
unsafe fn sum_vectors<S: Target, T: Float, const VECTORS: usize, const PANEL: bool>(
    simd: S,
    product: MixedProduct<'_>,
) {
    let (MixedProduct { out, left, right, update }, bytes) = (product, size_of::<T::Vector<S>>());
    let (last, lines) = (right.columns * size_of::<T>() - bytes, (VECTORS * bytes).div_ceil(LINE));
    let offset = |index: usize| if index + 1 == VECTORS { last } else { index * bytes };
    let (far, direct) = (PANEL || is_far(&right, lines), out.size == size_of::<T>() && out.has_contiguous_rows());
    for row in 0..left.count() {
        let (mut rest, mut update) = (left.line(row), update);
        if out.has_contiguous_rows() {
            let ahead = out.at(row + ROWS_AHEAD, 0);
            (0..=lines).for_each(|line| prefetch::<false>(ahead.wrapping_add(line * LINE)));
            if !direct {
                (lines + 1..=2 * lines).for_each(|line| prefetch::<false>(ahead.wrapping_add(line * LINE)));
            }
        }
        while !rest.is_empty() || update == Update::Overwrite {
            // Few vectors would wait for each other's results, so two sets take turns.
            let [mut sums, mut others] = [[T::splat(simd, T::ZERO); VECTORS]; 2];
            left.entries(
                next_run(&mut rest),
                #[inline(always)]
                |term, value: T, position| {
                    if far {
                        // SAFETY: the position is in a line.
                        let ahead = right.at(unsafe { left.place_after(position, LINES_AHEAD / lines) }, 0);
                        (0..lines).for_each(|line| prefetch::<true>(ahead.wrapping_add(line * LINE)));
                        if !PANEL || !(VECTORS * bytes).is_multiple_of(LINE) {
                            prefetch::<true>(ahead.wrapping_add(last + bytes - 1));
                        }
                    }
                    let (value, from) = (T::splat(simd, value), right.at(term, 0));
                    for (index, sum) in sums.iter_mut().enumerate() {
                        // SAFETY: the term is in the box, and the vector within its row.
                        let vector = unsafe { read(from.wrapping_add(offset(index))) };
                        *sum = T::multiply_add(simd, value, vector, *sum);
                    }
                    if VECTORS <= 2 {
                        (sums, others) = (others, sums);
                    }
                },
            );
            let mut spilled = [T::splat(simd, T::ZERO); GATHERED_VECTORS];
            let to = if direct { out.at(row, 0) } else { spilled.as_mut_ptr().cast() };
            // SAFETY: `to` has room for a row of type `T`. Vectors may overlap, so all are read before any is
            // written.
            unsafe {
                for index in 0..VECTORS {
                    if VECTORS <= 2 {
                        sums[index] = T::add_vectors(simd, sums[index], others[index]);
                    }
                    if direct && update == Update::Add {
                        sums[index] = T::add_vectors(simd, read(to.wrapping_add(offset(index))), sums[index]);
                    }
                }
                for (index, &sum) in sums.iter().enumerate() {
                    write(to.wrapping_add(offset(index)), sum);
                }
                let sums = Matrix::dense(to, 1, right.columns, size_of::<T>());
                if !(direct || PANEL && try_widening(&out.row(row), &sums, update)) {
                    store::<S>(&out.row(row), &sums, update);
                }
            }
            update = Update::Add;
        }
    }
}

/// Computes a product of `COLUMNS` columns, at any strides.
///
/// # Safety
/// The product must be valid, with operands of type `T` and a line for each row.
pub(super) unsafe fn in_scalars<T: Float, const COLUMNS: usize>(product: &MixedProduct<'_>) {
    let (MixedProduct { left, right, .. }, far) = (*product, is_far(&product.right, 1));
    // The usual layouts are spelled out, which halves the instructions for an entry.
    let dense = Matrix::dense(right.data, right.rows, COLUMNS, size_of::<T>());
    let is_dense = right.has_contiguous_rows() && right.row_stride == dense.row_stride;
    let usual = |left| MixedProduct { left, right: dense, ..*product };
    // SAFETY: the caller's promise, for the same product.
    unsafe {
        match (left.contiguous::<i32, T>().filter(|_| is_dense), left.contiguous::<i64, T>().filter(|_| is_dense), far)
        {
            (Some(left), _, false) => sum_rows::<T, COLUMNS>(usual(left), false),
            (Some(left), _, true) => sum_rows::<T, COLUMNS>(usual(left), true),
            (_, Some(left), false) => sum_rows::<T, COLUMNS>(usual(left), false),
            (_, Some(left), true) => sum_rows::<T, COLUMNS>(usual(left), true),
            _ => sum_rows::<T, COLUMNS>(*product, far),
        }
    }
}

/// # Safety
/// As for [`in_scalars`].
#[inline(always)]
unsafe fn sum_rows<T: Float, const COLUMNS: usize>(product: MixedProduct<'_>, far: bool) {
    let MixedProduct { out, left, right, update } = product;
    for row in 0..left.count() {
        let (mut rest, mut totals) = (left.line(row), [0.0; COLUMNS]);
        while !rest.is_empty() {
            let [mut sums, mut others] = [[T::ZERO; COLUMNS]; 2];
            left.entries(
                next_run(&mut rest),
                #[inline(always)]
                |term, value: T, position| {
                    if far {
                        // SAFETY: the position is in a line.
                        prefetch::<true>(right.at(unsafe { left.place_after(position, LINES_AHEAD) }, 0));
                    }
                    for (column, sum) in sums.iter_mut().enumerate() {
                        // SAFETY: the term is in the box.
                        *sum = *sum + value * unsafe { read(right.at(term, column)) };
                    }
                    (sums, others) = (others, sums);
                },
            );
            (0..COLUMNS).for_each(|column| totals[column] += (sums[column] + others[column]).into());
        }
        for (column, total) in totals.into_iter().enumerate() {
            let (to, add) = (out.at(row, column), update == Update::Add);
            // SAFETY: the element is in the output, and has the type that its size stands for.
            unsafe {
                match out.size {
                    4 => write(to, (total + if add { read::<f32>(to).into() } else { 0.0 }) as f32),
                    _ => write(to, total + if add { read(to) } else { 0.0 }),
                }
            }
        }
    }
}
