//! LU with partial pivoting, in Toledo's recursive order, and the systems and determinants that follow from it.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use girih_tile::{Error, Result};
use pulp::bytemuck::cast_slice_mut;

use super::dense::{self, Arena, Half, LEAF, columns, halfway, power_of_two, substitute, subtract_multiple};
use crate::Context;
use crate::instructions::vectorised;

pub(super) fn solve(
    matrix: MatRef<f64>,
    sides: MatRef<f64>,
    out: MatMut<f64>,
    mut arena: Arena,
    context: &Context<'_>,
) -> Result<()> {
    let (factors, swaps) = factored(matrix, &mut arena, context)?;
    if (0..swaps.len()).any(|at| factors[(at, at)] == 0.0) {
        return Err(Error::LinAlg("the matrix is singular".into()));
    }
    let mut solution = arena.copy_of(sides);
    swap_rows(solution.rb_mut(), swaps);
    substitute(factors, Half::UnitLower, solution.rb_mut(), context)?;
    substitute(factors, Half::Upper, solution.rb_mut(), context)?;
    dense::copy(out, solution.rb());
    Ok(())
}

/// The determinant, its sign, and the logarithm of its magnitude.
pub(super) fn determinant(matrix: MatRef<f64>, mut arena: Arena, context: &Context<'_>) -> Result<[f64; 3]> {
    let (factors, swaps) = factored(matrix, &mut arena, context)?;
    // The powers of two are counted apart, so that no partial product overflows or vanishes.
    let (mut fraction, mut exponent) = (1.0, 0i64);
    let mut reduced = |value: f64| {
        let power = if value.is_finite() { power_of_two(value.abs()) } else { 1.0 };
        exponent += (power.to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i64 - i64::from(f64::MAX_EXP - 1);
        value / power
    };
    for (at, &distance) in swaps.iter().enumerate() {
        let pivot = reduced(if distance == 0 { factors[(at, at)] } else { -factors[(at, at)] });
        fraction = reduced(fraction * pivot);
    }
    if fraction == 0.0 {
        return Ok([0.0, 0.0, f64::NEG_INFINITY]);
    }
    let steps = exponent.clamp(-2000, 2000) as i32;
    let value = fraction * 2f64.powi(steps / 2) * 2f64.powi(steps - steps / 2);
    let logarithm = match value.is_normal() {
        true => value.abs().ln(),
        false => fraction.abs().ln() + exponent as f64 * std::f64::consts::LN_2,
    };
    Ok([value, fraction.signum(), logarithm])
}

/// `L` and `U` in one matrix, and for each row in turn, how far below it lies the one with which it was swapped.
fn factored<'a>(
    matrix: MatRef<f64>,
    arena: &mut Arena<'a>,
    context: &Context<'_>,
) -> Result<(MatRef<'a, f64>, &'a [u64])> {
    let (mut factors, swaps) = (arena.copy_of(matrix), cast_slice_mut(arena.vector(matrix.nrows())));
    factor(factors.rb_mut(), swaps, context)?;
    Ok((faer::reborrow::IntoConst::into_const(factors), swaps))
}

fn factor(panel: MatMut<f64>, swaps: &mut [u64], context: &Context<'_>) -> Result<()> {
    if swaps.len() <= LEAF {
        vectorised(
            #[inline(always)]
            || factor_leaf(panel, swaps),
        );
        return Ok(());
    }
    let cut = halfway(swaps.len());
    let ((mut left, mut right), (first, second)) = (panel.split_at_col_mut(cut), swaps.split_at_mut(cut));
    factor(left.rb_mut(), first, context)?;
    swap_rows(right.rb_mut(), first);
    let ((head, below), (mut above, mut tail)) = (left.split_at_row_mut(cut), right.split_at_row_mut(cut));
    substitute(head.rb(), Half::UnitLower, above.rb_mut(), context)?;
    dense::subtract_product(tail.rb_mut(), below.rb(), Some(above.rb()), context)?;
    factor(tail, second, context)?;
    swap_rows(below, second);
    Ok(())
}

#[inline(always)]
fn factor_leaf(mut panel: MatMut<f64>, swaps: &mut [u64]) {
    for (at, swap) in swaps.iter_mut().enumerate() {
        let mut rest = panel.rb_mut().get_mut(at.., ..);
        // As integers, magnitudes keep their order and NaN is the greatest, so that it is never taken for a zero pivot.
        let magnitudes = rest.rb().col(at).iter().map(|value| value.abs().to_bits());
        let distance = magnitudes.enumerate().min_by_key(|&(_, bits)| !bits).map_or(0, |(row, _)| row);
        *swap = distance as u64;
        swap_rows(rest.rb_mut(), &[*swap]);
        let mut columns = columns(rest.get_mut(.., at..));
        let (pivot, multipliers) = columns.next().and_then(<[f64]>::split_first_mut).expect("the panel is tall");
        if *pivot != 0.0 {
            multipliers.iter_mut().for_each(|value| *value /= *pivot);
        }
        for column in columns {
            let factor = column[0];
            subtract_multiple(&mut column[1..], factor, multipliers);
        }
    }
}

#[inline(always)]
fn swap_rows(matrix: MatMut<f64>, swaps: &[u64]) {
    for column in columns(matrix) {
        swaps.iter().enumerate().for_each(|(row, &distance)| column.swap(row, row + distance as usize));
    }
}
