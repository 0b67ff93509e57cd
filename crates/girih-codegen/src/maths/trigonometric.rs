//! `sin`, `cos` and `tan`.
//!
//! An angle is a number of quarter turns and a rest of at most an eighth of a turn. Those quarter turns are taken off
//! in pieces, so that the rest keeps its precision next to a zero of the function. Angles that are too large for the
//! pieces go to the C library.

use std::f64::consts::FRAC_2_PI;

use girih_ir::UnaryOp;
use girih_tile::DType;

use super::coefficients::{COS, QUARTER_TURN, SHORT_QUARTER_TURN, SIN};
use super::term::Term;

/// `op` is one of the three.
pub(super) fn circular(op: UnaryOp, x: Term) -> Term {
    if x.dtype() == DType::F32 && !x.has_fused_multiply_add() {
        return circular(op, x.cast(DType::F64)).cast(DType::F32);
    }
    let size = x.abs();
    let turns = size.nearest_multiple(FRAC_2_PI);
    let (r, largest) = match x.has_fused_multiply_add() {
        true => (x.pick(QUARTER_TURN).into_iter().fold(size, |r, piece| turns.mul_add(-piece, r)), x.pick([1e5, 1e12])),
        false => (subtract_in_short_pieces(size, turns), 1.6e6),
    };
    let square = r * r;
    let sin = (r * square).mul_add(square.polynomial(x.pick(SIN)), r);
    let cos = square.mul_add(square.polynomial(x.pick(COS)), 1.0);
    // A cosine is the sine of a quarter turn more.
    let quadrant = turns.low_bits(u64::from(op == UnaryOp::Cos));
    let (is_even, width) = ((quadrant & 1).is_zero(), 8 * x.dtype().size() as u64);
    let (chosen, half_turn) = (is_even.select(sin, cos), (quadrant >> 1) << (width - 1));
    let result = match op {
        UnaryOp::Cos => chosen.flipped_by(half_turn),
        UnaryOp::Sin => chosen.flipped_by(half_turn ^ x.sign_bit()),
        _ => (chosen / is_even.select(cos, -sin)).flipped_by(x.sign_bit()),
    };
    size.above(largest).rarely(|| x.unary(op), result)
}

/// Each product is exact, and what each difference loses is added back, so that the result is rounded once.
fn subtract_in_short_pieces<'a>(angle: Term<'a>, turns: Term<'a>) -> Term<'a> {
    let [first, second, third, fourth] = SHORT_QUARTER_TURN;
    let (r, second_loss) = (angle - turns * first).two_sum(turns * -second);
    let (r, third_loss) = r.two_sum(turns * -third);
    r + (second_loss + third_loss - turns * fourth)
}
