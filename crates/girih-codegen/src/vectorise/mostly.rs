//! Indices that are linear in most gangs: clamped, wrapped around, or split by a reshape.
//!
//! Such an index is linear, and a test of it uniform, unless the gang straddles an edge. Scalar steps on the first and
//! the last lane tell which. The steps for the general case are kept, and written only where that case is handled.

use std::rc::Rc;

use girih_ir::{BinaryOp, UnaryOp};
use girih_tile::DType;

use super::Vectoriser;
use super::operators::with;
use super::values::{Linear, Value, integer};
use crate::loops::{Expression, Operand};

/// Any more steps would be written out too often.
const MOST_STEPS: usize = 64;

pub(super) struct Mostly {
    pub dtype: DType,
    /// Uniform or linear. For a `uint64`, the `int64` with the same bits.
    pub usual: Value,
    /// Whether it is that in this gang.
    pub holds: Operand,
    pub step: Expression,
    /// None is varying.
    pub operands: Vec<Value>,
    steps: usize,
}

impl Vectoriser<'_> {
    /// `step` on `operands`, if that is mostly uniform or linear without always being so.
    pub fn mostly(&mut self, step: &Expression, operands: &[Value]) -> Option<Value> {
        let inner =
            || operands.iter().filter_map(|value| if let Value::Mostly(mostly) = value { Some(mostly) } else { None });
        let steps = 1 + inner().map(|mostly| mostly.steps).sum::<usize>();
        let is_index = |value: &Value| value.vectors().is_none() && matches!(value.dtype(), DType::I64 | DType::Bool);
        let is_range_check = matches!((step, operands), (Expression::Binary(BinaryOp::LessEqual, ..), [Value::Uniform(_), Value::Mostly(index)]) if index.dtype == DType::U64);
        if steps > MOST_STEPS || !is_range_check && !operands.iter().all(is_index) {
            return None;
        }
        let usual =
            |value: &Value| if let Value::Mostly(mostly) = value { mostly.usual.clone() } else { value.clone() };
        let (usual, holds) = self.usual(step, &operands.iter().map(usual).collect::<Vec<_>>())?;
        let dtype = step.dtype(self.buffers);
        if holds == true.into() && steps == 1 && usual.dtype() == dtype {
            return Some(usual);
        }
        let holds = inner().fold(holds, |holds, mostly| self.binary(BinaryOp::And, holds, mostly.holds));
        Some(Value::Mostly(Rc::new(Mostly {
            dtype,
            usual,
            holds,
            step: step.clone(),
            operands: operands.into(),
            steps,
        })))
    }

    /// The scalar in a lane of a value that is not varying.
    pub fn recomputed(&mut self, value: &Value, lane: Operand) -> Operand {
        match value {
            Value::Uniform(scalar) => *scalar,
            Value::Linear(linear) => self.linear_at(*linear, lane),
            Value::Mostly(mostly) => {
                let scalars: Vec<_> = mostly.operands.iter().map(|operand| self.recomputed(operand, lane)).collect();
                self.scalar(with(&mostly.step, &scalars))
            }
            Value::Varying(_) | Value::Truths(_) => unreachable!("a vector's lanes are taken out of it"),
        }
    }

    pub fn is_unusual(&mut self, mostly: &Mostly) -> Operand {
        self.scalar(Expression::Unary(UnaryOp::Not, mostly.holds))
    }

    /// What `step` usually gives on uniform and linear operands, and whether it does in this gang.
    fn usual(&mut self, step: &Expression, operands: &[Value]) -> Option<(Value, Operand)> {
        use {BinaryOp::*, Value::Uniform};
        let is_consecutive = |value: &Value| matches!(value, Value::Linear(linear) if linear.stride == 1.into());
        let last_lane = self.lanes - 1;
        Some(match (step, operands) {
            (Expression::Unary(..) | Expression::Binary(..) | Expression::Select { .. }, _)
                if operands.iter().all(|operand| matches!(operand, Uniform(_))) =>
            {
                (Uniform(self.in_lane(step, operands, 0)), true.into())
            }
            (Expression::Reinterpret(DType::U64, _), [index]) if is_consecutive(index) => (index.clone(), true.into()),
            // An index is compared without its sign to check it, and nearly always passes.
            (Expression::Binary(LessEqual, ..), [Uniform(extent), Value::Linear(index)])
                if extent.dtype() == DType::U64 =>
            {
                let (reach, first) = (
                    integer(DType::U64, last_lane.into()),
                    self.scalar(Expression::Reinterpret(DType::U64, index.base)),
                );
                let extent = self.binary(Maximum, *extent, reach);
                let room = self.binary(Subtract, extent, reach);
                (Uniform(false.into()), self.binary(Less, first, room))
            }
            (Expression::Select { .. }, &[Uniform(condition), Value::Linear(x), Value::Linear(y)])
                if (x.stride, x.last) == (y.stride, y.last) =>
            {
                let base = self.scalar(Expression::Select { condition, then: x.base, otherwise: y.base });
                (Value::Linear(Linear { base, ..x }), true.into())
            }
            (&Expression::Binary(op @ (Add | Subtract | Multiply), ..), [left, right]) => {
                (self.linear(op, left, right)?, true.into())
            }
            (
                &Expression::Binary(op @ (Less | LessEqual | Minimum | Maximum), ..),
                [index, Uniform(_)] | [Uniform(_), index],
            ) if is_consecutive(index) => {
                let [first, last] = [0, last_lane].map(|lane| self.in_lane(step, operands, lane));
                let [lowest, highest] = [0, last_lane].map(|lane| self.lane(index, lane));
                let (usual, ends_agree) = match op {
                    Minimum => (index.clone(), self.binary(Equal, last, highest)),
                    Maximum => (index.clone(), self.binary(Equal, first, lowest)),
                    _ => (Uniform(first), self.binary(Equal, first, last)),
                };
                let is_unwrapped = self.binary(LessEqual, lowest, highest);
                (usual, self.binary(And, ends_agree, is_unwrapped))
            }
            (
                &Expression::Binary(op @ (FloorDivide | Remainder), ..),
                [index @ Value::Linear(linear), Uniform(divisor)],
            ) if is_consecutive(index) => {
                let quotient = self.binary(FloorDivide, linear.base, *divisor);
                let whole = self.binary(Multiply, quotient, *divisor);
                let (rest, highest) = (self.binary(Subtract, linear.base, whole), self.lane(index, last_lane));
                let (reach, room) =
                    (self.binary(Subtract, highest, linear.base), self.binary(Subtract, *divisor, rest));
                let tests = [(Less, 0.into(), *divisor), (Less, reach, room), (LessEqual, linear.base, highest)];
                let tests = tests.map(|(op, left, right)| self.binary(op, left, right));
                let holds = tests.into_iter().fold(true.into(), |all: Operand, test| self.binary(And, all, test));
                (
                    if op == Remainder { Value::Linear(Linear { base: rest, ..*linear }) } else { Uniform(quotient) },
                    holds,
                )
            }
            _ => return None,
        })
    }
}
