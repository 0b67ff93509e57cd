//! `asin`, `acos`, `atan` and `atan2`.

use super::coefficients::{ASIN, ATAN, QUARTER_TURN};
use super::term::Term;

pub(super) fn asin(x: Term) -> Term {
    let (is_steep, angle) = half_or_whole_asin(x.abs());
    let [high, low, _] = x.pick(QUARTER_TURN);
    is_steep.select(angle.mul_add(-2.0, high) + low, angle).flipped_by(x.sign_bit())
}

pub(super) fn acos(x: Term) -> Term {
    let (is_steep, angle) = half_or_whole_asin(x.abs());
    let eighths = is_steep.select(x.below(0.0).select(x.constant(4.0), 0.0), 2.0);
    plus_eighth_turns(is_steep.select(angle + angle, -angle).flipped_by(x.sign_bit()), eighths)
}

pub(super) fn atan(x: Term) -> Term {
    let size = x.abs();
    let (is_low, is_high) = (size.below(0.5), size.above(2.0));
    let numerator = is_low.select(size, is_high.select(x.constant(-1.0), size - 1.0));
    let denominator = is_high.select(size, is_low.select(x.constant(1.0), size + 1.0));
    let eighths = is_low.select(x.constant(0.0), is_high.select(x.constant(2.0), 1.0));
    plus_eighth_turns(atan_near_zero(numerator / denominator), eighths).flipped_by(x.sign_bit())
}

/// Turns the point back by the nearest multiple of an eighth of a turn, which leaves a slope of at most a half.
pub(super) fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    let (up, across) = (y.abs(), x.abs());
    let is_steep = up.above(across);
    let (less, more) = (is_steep.select(across, up), is_steep.select(up, across));
    let is_diagonal = (less + less).above(more) | less.equals(f64::INFINITY);
    // Halving keeps the sum finite.
    let factor = more.above(1.0).select(x.constant(0.5), 1.0);
    let (short, long) = (less * factor, more * factor);
    let slope = is_diagonal.select(short - long, less) / is_diagonal.select(short + long, more);
    let (angle, eighths) =
        (atan_near_zero(up.equals(across).select(x.constant(0.0), slope)), is_diagonal.select(x.constant(1.0), 0.0));
    let (angle, eighths) = (is_steep.select(-angle, angle), is_steep.select(2.0 - eighths, eighths));
    let eighths = x.sign_bit().is_zero().select(eighths, 4.0 - eighths);
    plus_eighth_turns(angle.flipped_by(x.sign_bit()), eighths).flipped_by(y.sign_bit())
}

/// Whether `size` is above a half; and then half of its `acos`, else its `asin`.
fn half_or_whole_asin(size: Term) -> (Term, Term) {
    let (is_steep, half_gap) = (size.above(0.5), size.mul_add(-0.5, 0.5));
    let (square, sine) = (is_steep.select(half_gap, size * size), is_steep.select(half_gap.sqrt(), size));
    (is_steep, (sine * square).mul_add(square.polynomial(size.pick(ASIN)), sine))
}

fn atan_near_zero(slope: Term) -> Term {
    let square = slope * slope;
    (slope * square).mul_add(square.polynomial(slope.pick(ATAN)), slope)
}

fn plus_eighth_turns<'a>(angle: Term<'a>, eighths: Term<'a>) -> Term<'a> {
    let [high, low, _] = angle.pick(QUARTER_TURN);
    eighths.mul_add(high / 2.0, eighths.mul_add(low / 2.0, angle))
}
