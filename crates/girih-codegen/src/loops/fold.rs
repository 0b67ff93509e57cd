//! The types of expressions, and the values of those that constants decide.

use girih_ir::{BinaryOp, evaluate_binary, evaluate_unary};
use girih_tile::{DType, Scalar};

use super::{Buffer, Expression, Operand};

impl Expression {
    /// The type of the result, if the operands are scalars.
    pub(crate) fn dtype(&self, buffers: &[Buffer]) -> DType {
        match *self {
            Self::Copy(operand)
            | Self::Select { then: operand, .. }
            | Self::MultiplyAdd(operand, ..)
            | Self::Splat(operand)
            | Self::Exchange(operand, _) => operand.dtype(),
            Self::Unary(op, operand) => op.result_dtype(operand.dtype()),
            Self::Binary(op, left, _) => op.result_dtype(left.dtype()),
            Self::Cast(dtype, _) | Self::Reinterpret(dtype, _) => dtype,
            Self::Load { buffer, .. } => buffers[buffer.0].dtype,
            Self::IsCancelled | Self::Any(_) => DType::Bool,
            Self::Address(_) | Self::LaneNumber { .. } | Self::Thread | Self::Group => DType::I64,
            Self::Build(ref scalars) => scalars[0].dtype(),
            Self::Lane(vector, _) | Self::Shuffle(vector, ..) => vector.dtype,
        }
    }

    /// The constant or the operand that an operator, a cast or a select on scalars must give.
    pub(crate) fn folded(&self) -> Option<Operand> {
        use Operand::Constant;
        Some(match *self {
            Self::Unary(op, Constant(x)) => Constant(evaluate_unary(op, x)),
            Self::Binary(op, Constant(x), Constant(y)) => Constant(evaluate_binary(op, x, y)),
            Self::Binary(op, x, Constant(y)) if is_neutral(op, y) => x,
            Self::Binary(op, Constant(x), y) if op != BinaryOp::Subtract && is_neutral(op, x) => y,
            Self::Select { condition: Constant(truth), then, otherwise } => match truth.is_true() {
                true => then,
                false => otherwise,
            },
            Self::Cast(dtype, x) | Self::Reinterpret(dtype, x) if dtype == x.dtype() => x,
            Self::Cast(dtype, Constant(x)) => Constant(x.cast(dtype)),
            Self::Reinterpret(dtype, Constant(x)) => Constant(Scalar::from_bits(dtype, x.bits())),
            _ => return None,
        })
    }
}

/// Whether a right operand of this value leaves the left one as it is. Adding a float's positive zero does not: it drops a sign.
fn is_neutral(op: BinaryOp, value: Scalar) -> bool {
    match op {
        BinaryOp::Add if value.dtype().is_float() => value.as_f64().to_bits() == (-0f64).to_bits(),
        BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Or => !value.dtype().is_float() && value.bits() == 0,
        BinaryOp::Multiply => value.as_f64() == 1.0,
        BinaryOp::And => value == true.into(),
        _ => false,
    }
}
