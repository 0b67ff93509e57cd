//! The value of each scalar operation: the one definition that every tier must agree with.

use std::cmp::Ordering;

use girih_tile::{DType, Error, Result, Scalar};

use crate::{BinaryOp, Op, UnaryOp, Value};

/// The result of an operation that takes only scalars and owns no block, or `None` for any other.
pub fn evaluate_scalar(op: &Op, get: impl Fn(Value) -> Scalar) -> Option<Result<Scalar>> {
    Some(Ok(match *op {
        Op::Constant(value) => value,
        Op::Unary(op, operand) => evaluate_unary(op, get(operand)),
        Op::Binary(op, left, right) => evaluate_binary(op, get(left), get(right)),
        Op::Select { condition, then, otherwise } => get(if get(condition).is_true() { then } else { otherwise }),
        Op::Cast(dtype, operand) => get(operand).cast(dtype),
        Op::CheckIndex { index, extent } => {
            return Some(check_index(get(index).bits() as i64, get(extent).bits() as i64).map(Scalar::from));
        }
        Op::Reinterpret(dtype, operand) => Scalar::from_bits(dtype, get(operand).bits()),
        Op::Segment { start, end, limit } => {
            return Some(check_segment([start, end, limit].map(|value| get(value).bits() as i64)).map(Scalar::from));
        }
        Op::Require { condition, value, .. } if get(condition).is_true() => get(value),
        Op::Require { ref complaint, .. } => {
            return Some(Err(complaint.error(complaint.details.iter().map(|&detail| get(detail).bits() as i64))));
        }
        _ => return None,
    }))
}

/// The position that `index` means on an axis of this extent.
pub fn check_index(index: i64, extent: i64) -> Result<i64> {
    let position = if index < 0 { index.saturating_add(extent) } else { index };
    match (0..extent).contains(&position) {
        true => Ok(position),
        false => Err(Error::Index(format!("index {index} is out of range for an axis of size {extent}"))),
    }
}

/// The length of a segment.
pub fn check_segment([start, end, limit]: [i64; 3]) -> Result<i64> {
    match [0, start, end, limit].is_sorted() {
        true => Ok(end - start),
        false => Err(Error::Index(format!("segment {start}..{end} is out of range for {limit} values"))),
    }
}

/// Panics if the operator does not accept the operand's type.
pub fn evaluate_unary(op: UnaryOp, operand: Scalar) -> Scalar {
    use UnaryOp::*;
    let dtype = operand.dtype();
    if !dtype.is_float() {
        let x = operand.as_integer();
        let result = match op {
            Not if dtype == DType::Bool => 1 - x,
            Not => !x,
            Negate => -x,
            Abs => x.abs(),
            Sign => x.signum(),
            _ => unreachable!("{op:?} of {dtype}"),
        };
        return Scalar::from_integer(dtype, result);
    }
    let x = operand.as_f64();
    let result = match op {
        SignBit => return x.is_sign_negative().into(),
        Negate => -x,
        Abs => x.abs(),
        Sign if x == 0.0 => 0.0,
        Sign => x.signum(),
        Sqrt => x.sqrt(),
        Exp => x.exp(),
        Expm1 => x.exp_m1(),
        Log => x.ln(),
        Log1p => x.ln_1p(),
        Log2 => x.log2(),
        Log10 => x.log10(),
        Sin => x.sin(),
        Cos => x.cos(),
        Tan => x.tan(),
        Asin => x.asin(),
        Acos => x.acos(),
        Atan => x.atan(),
        Sinh => x.sinh(),
        Cosh => x.cosh(),
        Tanh => x.tanh(),
        // The standard library's formulas for these three overflow or cancel at the ends of their ranges.
        Asinh => libm::asinh(x),
        Acosh if x < 1.0 => f64::NAN,
        Acosh => libm::acosh(x),
        Atanh => libm::atanh(x),
        Floor => x.floor(),
        Ceil => x.ceil(),
        Trunc => x.trunc(),
        Round => x.round_ties_even(),
        Not => unreachable!("{op:?} of {dtype}"),
    };
    Scalar::from_float(dtype, result)
}

/// Panics if the operator does not accept the operands' type.
pub fn evaluate_binary(op: BinaryOp, left: Scalar, right: Scalar) -> Scalar {
    use BinaryOp::*;
    let dtype = left.dtype();
    let order = || match dtype.is_float() {
        true => left.as_f64().partial_cmp(&right.as_f64()),
        false => Some(left.as_integer().cmp(&right.as_integer())),
    };
    let left_if = |wanted| if order() == Some(wanted) || left.as_f64().is_nan() { left } else { right };
    match op {
        Equal => (order() == Some(Ordering::Equal)).into(),
        NotEqual => (order() != Some(Ordering::Equal)).into(),
        Less => (order() == Some(Ordering::Less)).into(),
        LessEqual => order().is_some_and(Ordering::is_le).into(),
        Minimum => left_if(Ordering::Less),
        Maximum => left_if(Ordering::Greater),
        // float64 is wide enough that rounding twice changes no sum, product or quotient of float32.
        _ if dtype.is_float() => Scalar::from_float(dtype, on_floats(op, left.as_f64(), right.as_f64())),
        _ => Scalar::from_integer(dtype, on_integers(op, left.as_integer(), right.as_integer())),
    }
}

fn on_floats(op: BinaryOp, x: f64, y: f64) -> f64 {
    use BinaryOp::*;
    let wraps = |remainder: f64| remainder != 0.0 && (remainder < 0.0) != (y < 0.0);
    match op {
        Add => x + y,
        Subtract => x - y,
        Multiply => x * y,
        Divide => x / y,
        FloorDivide if y == 0.0 => x / y,
        FloorDivide => {
            // Flooring `x / y` would be wrong where that quotient rounds up to a whole number, as in 1 // 0.1.
            let quotient = ((x - x % y) / y).round_ties_even() - f64::from(wraps(x % y));
            if quotient == 0.0 { quotient.copysign(x / y) } else { quotient }
        }
        Remainder if x % y == 0.0 => 0f64.copysign(y),
        Remainder if wraps(x % y) => x % y + y,
        Remainder => x % y,
        Power => x.powf(y),
        Atan2 => x.atan2(y),
        Hypot => x.hypot(y),
        CopySign => x.copysign(y),
        _ => unreachable!("{op:?} of floats"),
    }
}

/// The result is right in its low 64 bits, which is all that any type keeps.
fn on_integers(op: BinaryOp, x: i128, y: i128) -> i128 {
    use BinaryOp::*;
    let floor = || x / y - i128::from(x % y != 0 && (x < 0) != (y < 0));
    let count = if (0..64).contains(&y) { y } else { 64 };
    match op {
        Add => x + y,
        Subtract => x - y,
        Multiply => x.wrapping_mul(y),
        FloorDivide | Remainder if y == 0 => 0,
        FloorDivide => floor(),
        Remainder => x - floor() * y,
        Power if y < 0 && x.abs() != 1 => 0,
        Power => {
            let bits = (0..64).rev().map(|bit| y.unsigned_abs() >> bit & 1 == 1);
            bits.fold(1i128, |power, set| power.wrapping_mul(power).wrapping_mul(if set { x } else { 1 }))
        }
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        ShiftLeft => x << count,
        ShiftRight => x >> count,
        _ => unreachable!("{op:?} of integers"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn binary<T: Into<Scalar>>(op: BinaryOp, left: T, right: T) -> Scalar {
        evaluate_binary(op, left.into(), right.into())
    }

    #[test]
    fn integers_wrap_round_down_and_never_trap() {
        use BinaryOp::*;
        assert_eq!(binary(Add, 127i8, 1), (-128i8).into());
        assert_eq!(binary(Multiply, u64::MAX, u64::MAX), 1u64.into());
        assert_eq!([binary(FloorDivide, -7i32, 2), binary(Remainder, -7i32, 2)], [(-4i32).into(), 1i32.into()]);
        assert_eq!([binary(FloorDivide, 5i32, 0), binary(Remainder, 5i32, 0)], [0i32.into(); 2]);
        assert_eq!(binary(FloorDivide, i64::MIN, -1), i64::MIN.into());
        assert_eq!([binary(Power, 3i32, 5), binary(Power, -1i32, -3)], [243i32.into(), (-1i32).into()]);
        assert_eq!([binary(ShiftLeft, 1i8, 8), binary(ShiftRight, -5i8, -1)], [0i8.into(), (-1i8).into()]);
    }

    #[test]
    fn floats_follow_numpy() {
        use BinaryOp::*;
        assert_eq!([binary(FloorDivide, 1.0, 0.1), binary(Remainder, -1.0, 4.0)], [9.0.into(), 3.0.into()]);
        assert_eq!(binary(FloorDivide, -1.0, f64::INFINITY), (-1.0).into());
        assert!(binary(Minimum, 1.0, f64::NAN).as_f64().is_nan() && binary(Maximum, f64::NAN, 1.0).as_f64().is_nan());
        assert_eq!(evaluate_unary(UnaryOp::Round, 2.5.into()), 2.0.into());
    }

    #[test]
    fn an_index_counts_from_either_end() {
        assert_eq!([check_index(-1, 3), check_index(2, 3)], [Ok(2), Ok(2)]);
        assert!([3, -4, i64::MIN].into_iter().all(|index| check_index(index, 3).is_err()));
    }
}
