//! Constant folding, and the identities that hold to the bit. For floats that rules out `x + 0` and `x * 0`.

use girih_tile::{DType, Scalar};
use rustc_hash::FxHashMap;

use crate::{BinaryOp, Definition, Op, Program, SinkKind, UnaryOp, Value, evaluate_scalar};

pub(super) enum Reduced {
    Value(Value),
    Constant(Scalar),
    Op(Op),
}

/// The simplest form of `op`. `extents` gives the extent of each pattern's index.
pub(super) fn reduce(program: &Program, mut op: Op, extents: &FxHashMap<Value, Value>) -> Reduced {
    if let Op::Pattern(pattern) = &mut op {
        for sink in &mut pattern.sinks {
            sink.guard.take_if(|guard| program.constant(*guard).is_some_and(Scalar::is_true));
        }
    } else if let Some(value) = fold(program, &op) {
        return Reduced::Constant(value);
    }
    let reduced = match op {
        Op::Unary(outer @ (UnaryOp::Negate | UnaryOp::Not), operand) => match program.op_of(operand) {
            Some(&Op::Unary(inner, original)) if inner == outer => Some(Reduced::Value(original)),
            _ => None,
        },
        Op::Binary(op, left, right) => binary(program, op, left, right),
        Op::Select { then, otherwise, .. } if then == otherwise => Some(Reduced::Value(then)),
        Op::Select { condition, then, otherwise } => {
            program.constant(condition).map(|holds| Reduced::Value(if holds.is_true() { then } else { otherwise }))
        }
        Op::Require { condition, value, .. } => {
            program.constant(condition).is_some_and(Scalar::is_true).then_some(Reduced::Value(value))
        }
        Op::Cast(dtype, operand) => Some(cast(program, dtype, operand)),
        Op::CheckIndex { index, extent } => {
            let checked =
                matches!(program.op_of(index), Some(&Op::CheckIndex { extent: other, .. }) if other == extent);
            (checked || extents.get(&index) == Some(&extent)).then_some(Reduced::Value(index))
        }
        _ => None,
    };
    reduced.unwrap_or(Reduced::Op(op))
}

/// A check that fails is left for the run, which may never reach it.
fn fold(program: &Program, op: &Op) -> Option<Scalar> {
    if op.operands().iter().any(|&operand| program.constant(operand).is_none()) {
        return None;
    }
    evaluate_scalar(op, |operand| program.constant(operand).expect("each operand is a constant"))?.ok()
}

fn binary(program: &Program, op: BinaryOp, left: Value, right: Value) -> Option<Reduced> {
    use BinaryOp::*;
    let dtype = program.dtype(left);
    let is = |value: Value, number: i128| program.constant(value) == Some(Scalar::from_integer(dtype, number));
    let (exact, logical) = (!dtype.is_float(), dtype == DType::Bool);
    let other_than = |number| [(left, right), (right, left)].into_iter().find(|&(x, _)| is(x, number)).map(|(_, y)| y);
    let zero = Reduced::Constant(Scalar::from_integer(dtype, 0));
    match op {
        Equal | LessEqual if exact && left == right => Some(Reduced::Constant(true.into())),
        Add | Or | Xor if exact => other_than(0).map(Reduced::Value),
        Multiply if exact && other_than(0).is_some() => Some(zero),
        Multiply => other_than(1).map(Reduced::Value),
        And if logical => other_than(1).map(Reduced::Value),
        Subtract | ShiftLeft | ShiftRight if is(right, 0) => Some(Reduced::Value(left)),
        Divide | Power if is(right, 1) => Some(Reduced::Value(left)),
        FloorDivide if exact && is(right, 1) => Some(Reduced::Value(left)),
        Remainder if exact && is(right, 1) => Some(zero),
        Power if is(right, 2) => Some(Reduced::Op(Op::Binary(Multiply, left, left))),
        _ => None,
    }
}

fn cast(program: &Program, dtype: DType, mut operand: Value) -> Reduced {
    // Widening a float loses nothing, so a second cast may as well start from the first one's operand.
    if let Some(&Op::Cast(wide, narrow)) = program.op_of(operand)
        && wide.is_float()
        && program.dtype(narrow).is_float()
        && program.dtype(narrow).size() < wide.size()
    {
        operand = narrow;
    }
    if program.dtype(operand) == dtype { Reduced::Value(operand) } else { Reduced::Op(Op::Cast(dtype, operand)) }
}

/// The earlier value of which `result` is a copy: a write of each element in its place, or of one outer scalar.
pub(super) fn copied(program: &Program, result: Value) -> Option<Value> {
    let Definition::Result(node, position) = program.definition(result) else { return None };
    let pattern = program[node].op.as_pattern()?;
    let (sink, field) = pattern.sink_of(position);
    let value = Some(sink.values[field]).filter(|_| sink.kind == SinkKind::Write)?;
    let original = match program.op_of(value) {
        _ if pattern.domain.is_empty() => value,
        Some(Op::Read { array, index }) if index[..] == program[pattern.body].parameters => *array,
        _ => return None,
    };
    (program.block_of(original) != pattern.body && program.type_of(original).shape == pattern.domain)
        .then_some(original)
}
