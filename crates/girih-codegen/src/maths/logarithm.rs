//! Logarithms, and the functions that are made from them.
//!
//! A positive number is `2^e m`, with `m` between `√½` and `√2`. With `s = (m - 1) / (m + 1)`, `ln m` is `2 atanh(s)`,
//! whose series is short.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E, LOG10_E};

use super::coefficients::{LN_2, LOG, LOG_BEYOND_CUBE, LOG10_2, TWO_THIRDS};
use super::term::Term;

pub(super) fn log(x: Term) -> Term {
    let (e, m) = split(x);
    with_edges(x, plus_multiple(log_near_one(m), e, x.pick(LN_2)))
}

pub(super) fn log2(x: Term) -> Term {
    let (e, m) = split(x);
    with_edges(x, log_near_one(m).mul_add(LOG2_E, e))
}

pub(super) fn log10(x: Term) -> Term {
    let (e, m) = split(x);
    with_edges(x, plus_multiple(log_near_one(m) * LOG10_E, e, x.pick(LOG10_2)))
}

pub(super) fn log1p(x: Term) -> Term {
    x.equals(0.0).select(x, log1p_and_doubling(x, None))
}

pub(super) fn asinh(x: Term) -> Term {
    let (size, square) = (x.abs(), x * x);
    let is_large = size.above(LARGE);
    let excess = is_large.select(size - 1.0, size + square / ((square + 1.0).sqrt() + 1.0));
    log1p_and_doubling(excess, Some(is_large)).flipped_by(x.sign_bit())
}

pub(super) fn acosh(x: Term) -> Term {
    let (gap, is_large) = (x - 1.0, x.above(LARGE));
    let excess = is_large.select(gap, gap + gap.mul_add(gap, gap + gap).sqrt());
    x.below(1.0).select(x.constant(f64::NAN), log1p_and_doubling(excess, Some(is_large)))
}

pub(super) fn atanh(x: Term) -> Term {
    let size = x.abs();
    (log1p_and_doubling((size + size) / (1.0 - size), None) * 0.5).flipped_by(x.sign_bit())
}

/// `ln x` as a float64 and a tail, which together are good to about 63 bits.
pub(super) fn extended_log(x: Term) -> (Term, Term) {
    let (e, m) = split(x);
    let (numerator, denominator) = (m - 1.0, m + 1.0);
    let (denominator_tail, inverse) = (m - (denominator - 1.0), 1.0 / denominator);
    let s = numerator * inverse;
    let (back, back_tail) = s.two_product(denominator);
    let s_tail = ((numerator - back) - s.mul_add(denominator_tail, back_tail)) * inverse;

    let (square, square_tail) = s.two_product(s);
    let (cube, cube_tail) = square.two_product(s);
    let (second, second_tail) = cube.two_product(x.constant(TWO_THIRDS[0]));
    let second_tail =
        square_tail.mul_add(s, cube_tail).mul_add(TWO_THIRDS[0], cube.mul_add(TWO_THIRDS[1], second_tail));
    // The series' derivative carries the tail of `s` into the result.
    let tails = s_tail.mul_add(square.polynomial(&[2.0; 3]), second_tail);
    let rest = (cube * square).mul_add(square.polynomial(LOG_BEYOND_CUBE), tails);

    let [high, low] = x.pick(LN_2);
    let (sum, first_loss) = (e * high).two_sum(s + s);
    let (sum, second_loss) = sum.two_sum(second);
    let (sum, tail) = sum.two_sum(e.mul_add(low, first_loss + second_loss) + rest);
    (with_edges(x, sum), tail)
}

/// Above this, `x + √(x² ± 1)` rounds to `2x`, and `x²` may overflow.
const LARGE: f64 = 1e9;

/// `ln(1 + x)`, plus `ln 2` where `doubles`.
fn log1p_and_doubling<'a>(x: Term<'a>, doubles: Option<Term<'a>>) -> Term<'a> {
    let sum = x + 1.0;
    let (e, m) = split_normal(sum);
    let e = doubles.map_or(e, |doubles| doubles.select(e + 1.0, e));
    let lost = (x - (sum - 1.0)) / sum;
    with_edges(sum, plus_multiple(log_near_one(m) + lost, e, x.pick(LN_2)))
}

/// `e` and `m`.
fn split(x: Term) -> (Term, Term) {
    let (is_subnormal, shift) = (x.below(x.pick([f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE])), 60.0);
    let (e, m) = split_normal(is_subnormal.select(x * f64::exp2(shift), x));
    (is_subnormal.select(e - shift, e), m)
}

fn split_normal(x: Term) -> (Term, Term) {
    // This sum carries into the exponent just where the fraction reaches `√2`.
    let least = x.constant(FRAC_1_SQRT_2).to_bits();
    let moved = x.to_bits() + (x.constant(1.0).to_bits() - least);
    let m = ((moved & ((1 << x.fraction_bits()) - 1)) + least).to_float();
    ((moved >> x.fraction_bits()).to_whole(x.exponent_bias()), m)
}

/// Since `2s` is `f - s f`, the leading term is exact.
fn log_near_one(m: Term) -> Term {
    let (f, s) = (m - 1.0, (m - 1.0) / (m + 1.0));
    let square = s * s;
    s.mul_add(square.mul_add(square.polynomial(m.pick(LOG)), -f), f)
}

fn plus_multiple<'a>(x: Term<'a>, e: Term<'a>, [high, low]: [f64; 2]) -> Term<'a> {
    e.mul_add(high, e.mul_add(low, x))
}

/// `logarithm` where `x` is positive and finite.
fn with_edges<'a>(x: Term<'a>, logarithm: Term<'a>) -> Term<'a> {
    let not_positive = x.equals(0.0).select(x.constant(f64::NEG_INFINITY), f64::NAN);
    x.above(0.0).select(x.equals(f64::INFINITY).select(x, logarithm), not_positive)
}
