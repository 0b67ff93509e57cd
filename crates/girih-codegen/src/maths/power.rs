//! `pow` and `hypot`.

use girih_tile::DType;

use super::exponential::{exp, exp_of_sum};
use super::logarithm::{extended_log, log};
use super::term::Term;

/// `exp(y ln x)`, whose exponent needs some ten bits more than the result has.
pub(super) fn power<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    // Any larger exponent is even too, and gives the same zero, one or infinity.
    let y = y.at_least(-1e22).at_most(1e22);
    let size = if x.dtype() == DType::F32 {
        exp(log(x.abs().cast(DType::F64)) * y.cast(DType::F64)).cast(DType::F32)
    } else {
        let (logarithm, tail) = extended_log(x.abs());
        let (exponent, lost) = logarithm.two_product(y);
        exp_of_sum(exponent, tail.mul_add(y, lost))
    };
    let is_whole = |y: Term<'a>| y.round().equals(y);
    let signed = is_whole(y * 0.5).select(size, size.flipped_by(x.sign_bit()));
    let is_negative = x.below(0.0) & x.above(f64::NEG_INFINITY);
    let result = is_whole(y).select(signed, is_negative.select(x.constant(f64::NAN), size));
    (x.equals(1.0) | y.equals(0.0)).select(x.constant(1.0), result)
}

pub(super) fn hypot<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let (x, y) = (x.abs(), y.abs());
    // Exact scaling keeps the larger square well within range.
    let (limit, factor) = (x.pick([50.0, 500.0].map(f64::exp2)), x.pick([90.0, 600.0].map(f64::exp2)));
    let (is_large, is_small) = ((x + y).above(limit), (x + y).below(1.0 / limit));
    let scale = |factor: f64| is_large.select(x.constant(1.0 / factor), is_small.select(x.constant(factor), 1.0));
    let inward = scale(factor);
    let (across, up) = (x * inward, y * inward);
    let length = across.mul_add(across, up * up).sqrt() * scale(1.0 / factor);
    (x.equals(f64::INFINITY) | y.equals(f64::INFINITY)).select(x.constant(f64::INFINITY), length)
}
