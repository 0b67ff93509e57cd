//! Moves finished sums into an output of either precision and any strides.

use super::vector::{Float, Target, read, write};
use crate::Update;
use crate::matrix::Matrix;

/// Elements that are converted together: a whole number of vectors on every target.
const RUN: usize = 8;

/// Writes `sums` over `out`, or adds them to it.
///
/// # Safety
/// `out` must be writable floats that nothing else is using. `sums` must be readable floats elsewhere, in contiguous
/// rows, and of at least its shape.
#[inline(never)]
pub(super) unsafe fn store<S: Target>(out: &Matrix, sums: &Matrix, update: Update) {
    S::enter(
        #[inline(always)]
        |_| {
            // SAFETY: the caller's promise, with the types that the sizes stand for.
            unsafe {
                match (out.size, sums.size) {
                    (4, 4) => store_as::<f32, f32>(*out, *sums, update),
                    (4, _) => store_as::<f32, f64>(*out, *sums, update),
                    (_, 4) => store_as::<f64, f32>(*out, *sums, update),
                    _ => store_as::<f64, f64>(*out, *sums, update),
                }
            }
        },
    )
}

/// [`store`] for a caller that knows the shape of `sums`, whose loops are then unrolled. Returns false, and does nothing, unless
/// they are float32, and are added to float64 of that shape in contiguous rows.
///
/// # Safety
/// As for [`store`].
#[inline(always)]
pub(super) unsafe fn try_widening(out: &Matrix, sums: &Matrix, update: Update) -> bool {
    let Matrix { rows, columns, size, .. } = *sums;
    let fits = update == Update::Add
        && size == 4
        && (out.rows, out.columns, out.size, out.column_stride) == (rows, columns, 8, 8);
    if fits {
        let out = Matrix { rows, columns, size: 8, column_stride: 8, ..*out };
        // SAFETY: the caller's promise, for the same output.
        unsafe { store_as::<f64, f32>(out, *sums, Update::Add) }
    }
    fits
}

/// # Safety
/// As for [`store`], with these element types.
#[inline(always)]
unsafe fn store_as<Out: Float, Sum: Float>(out: Matrix, sums: Matrix, update: Update) {
    let in_runs = if out.has_contiguous_rows() { out.columns / RUN * RUN } else { 0 };
    for row in 0..out.rows {
        let mut column = 0;
        // SAFETY: each step stays within the row, and takes several elements only if they are contiguous.
        unsafe {
            while column < in_runs {
                store_run::<Out, Sum, RUN>(out.at(row, column), sums.at(row, column), update);
                column += RUN;
            }
            while column < out.columns {
                store_run::<Out, Sum, 1>(out.at(row, column), sums.at(row, column), update);
                column += 1;
            }
        }
    }
}

/// # Safety
/// `out` must point to `COUNT` writable elements, and `sums` to as many readable ones.
#[inline(always)]
unsafe fn store_run<Out: Float, Sum: Float, const COUNT: usize>(out: *mut u8, sums: *const u8, update: Update) {
    // SAFETY: the caller's promise.
    let sums: [Sum; COUNT] = unsafe { read(sums) };
    let mut values = [Out::ZERO; COUNT];
    for index in 0..COUNT {
        values[index] = Out::round_from(sums[index].into());
    }
    if update == Update::Add {
        // SAFETY: the caller's promise.
        let old: [Out; COUNT] = unsafe { read(out) };
        for index in 0..COUNT {
            values[index] = old[index] + values[index];
        }
    }
    // SAFETY: the caller's promise.
    unsafe { write(out, values) }
}
