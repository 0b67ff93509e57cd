//! `exp`, and the functions that are made from it.
//!
//! With `k` the whole number nearest to `x / ln 2`, `exp(x)` is `2^k exp(r)` for a small `r`.

use std::f64::consts::LOG2_E;

use super::coefficients::{EXP, LN_2};
use super::term::Term;

pub(super) fn exp(x: Term) -> Term {
    let (k, r) = reduce(clamp(x));
    scale(r.mul_add(r.mul_add(r.polynomial(x.pick(EXP)), 1.0), 1.0), k)
}

/// `exp(x + tail)` for a tiny `tail`, near enough that a result which can be exact is.
pub(super) fn exp_of_sum<'a>(x: Term<'a>, tail: Term<'a>) -> Term<'a> {
    let (clamped, [high, low]) = (clamp(x), x.pick(LN_2));
    let k = clamped.nearest_multiple(LOG2_E);
    let (exact, small) = (k.mul_add(-high, clamped), k.mul_add(-low, clamped.equals(x).select(tail, 0.0)));
    let (r, r_tail) = exact.two_sum(small);
    let (sum, sum_tail) = x.constant(1.0).two_sum(r);
    scale(sum + (r * r).mul_add(r.polynomial(x.pick(EXP)), r_tail.mul_add(sum, sum_tail)), k)
}

pub(super) fn expm1(x: Term) -> Term {
    // Half of `2^k` is finite wherever the result is.
    let (k, r) = reduce(x.at_least(-40.0).at_most(x.pick([89.0, 710.0])));
    let half = k.power_of_two(-1);
    x.abs().below(TINY).select(x, half.mul_add(expm1_near_zero(r), half - 0.5) * 2.0)
}

pub(super) fn tanh(x: Term) -> Term {
    let (k, r) = reduce(x.abs().at_most(20.0) * 2.0);
    let power = k.power_of_two(0);
    let excess = power.mul_add(expm1_near_zero(r), power - 1.0);
    (excess / (excess + 2.0)).flipped_by(x.sign_bit())
}

pub(super) fn sinh(x: Term) -> Term {
    hyperbolic(x.abs(), -1.0).flipped_by(x.sign_bit())
}

pub(super) fn cosh(x: Term) -> Term {
    hyperbolic(x.abs(), 1.0)
}

/// Below this, `expm1(x)` rounds to `x`.
const TINY: f64 = 1e-18;

/// `(exp(x) + sign exp(-x)) / 2` by the formulas for a sum of two arguments, so that nothing large cancels.
fn hyperbolic(x: Term, sign: f64) -> Term {
    let (k, r) = reduce(x.at_most(x.pick([90.0, 711.0])));
    let square = r * r;
    let half_series = |first| {
        let coefficients: Vec<_> = x.pick(EXP).iter().copied().skip(first).step_by(2).collect();
        square * square.polynomial(&coefficients)
    };
    let (cosh_excess, sinh) = (half_series(0), r.mul_add(half_series(1), r));
    // Beyond this `exp(-x)` is negligible, and the rest of `2^k` waits until last, lest it overflow too soon.
    let near = k.at_most(30.0);
    let (up, down) = (near.power_of_two(-1), (-near).power_of_two(-1));
    let (same, other) = (down.mul_add(sign, up), down.mul_add(-sign, up));
    (same + other.mul_add(sinh, same * cosh_excess)) * (k - near).power_of_two(0)
}

/// Just wide enough to overflow and to underflow.
fn clamp(x: Term) -> Term {
    x.at_least(x.pick([-105.0, -746.0])).at_most(x.pick([89.0, 710.0]))
}

/// `k` and `r`.
fn reduce(x: Term) -> (Term, Term) {
    let (k, [high, low]) = (x.nearest_multiple(LOG2_E), x.pick(LN_2));
    (k, k.mul_add(-low, k.mul_add(-high, x)))
}

fn expm1_near_zero(r: Term) -> Term {
    (r * r).mul_add(r.polynomial(r.pick(EXP)), r)
}

/// `x 2^k` in two steps, since `2^k` itself may be out of range.
fn scale<'a>(x: Term<'a>, k: Term<'a>) -> Term<'a> {
    let both = k.low_bits(2 * x.exponent_bias());
    let first = both >> 1;
    x * first.to_exponent() * (both - first).to_exponent()
}
