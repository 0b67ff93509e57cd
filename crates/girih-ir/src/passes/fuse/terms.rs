//! What each value will be once the maps chosen so far are inlined, so that indices in two bodies can be compared.

use girih_tile::DType;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::passes::nests::uses;
use crate::passes::survey::Survey;
use crate::{BinaryOp, NodeId, Op, UnaryOp, Value};

#[derive(Clone, Copy)]
pub(super) struct Term {
    /// One value for all that come from the same index arithmetic.
    pub value: Value,
    /// The depth of the innermost loop in which it varies.
    pub level: usize,
    /// The same, counting only what is not index arithmetic.
    pub data_level: usize,
}

pub(super) struct Terms<'a> {
    survey: &'a Survey<'a>,
    terms: Vec<Option<Term>>,
    arithmetic: FxHashMap<Op, Value>,
}

impl<'a> Terms<'a> {
    pub fn new(survey: &'a Survey<'a>) -> Self {
        Self { survey, terms: vec![None; survey.program.value_count()], arithmetic: FxHashMap::default() }
    }

    /// The root's parameters need no definition.
    pub fn get(&self, value: Value) -> Term {
        self.terms[value.index()].unwrap_or(Term { value, level: 0, data_level: 0 })
    }

    pub fn set(&mut self, value: Value, term: Term) {
        self.terms[value.index()] = Some(term);
    }

    /// Gives terms to the results of `node`, whose operands have theirs.
    pub fn define(&mut self, id: NodeId) {
        let program = self.survey.program;
        let node = &program[id];
        let uses = uses(program, id);
        let deepest = |of: fn(Term) -> usize| uses.iter().map(|&value| of(self.get(value))).max().unwrap_or(0);
        let (level, data_level) = (deepest(|term| term.level), deepest(|term| term.data_level));
        let is_arithmetic =
            matches!(node.op, Op::Unary(..) | Op::Binary(..) | Op::Select { .. } | Op::CheckIndex { .. });
        if is_arithmetic && matches!(program.dtype(node.results[0]), DType::I64 | DType::Bool) {
            let value = *self.arithmetic.entry(self.resolved(&node.op)).or_insert(node.results[0]);
            return self.set(node.results[0], Term { value, level, data_level });
        }
        node.results.iter().for_each(|&value| self.set(value, Term { value, level, data_level: level }));
    }

    fn resolved(&self, op: &Op) -> Op {
        let mut op = op.clone();
        op.visit_mut(|value| *value = self.get(*value).value, |_| {});
        op
    }

    fn op_of(&self, value: Value) -> Option<Op> {
        self.survey.program.op_of(value).filter(|op| op.blocks().is_empty()).map(|op| self.resolved(op))
    }

    /// The values that can be worked out from `index`, given all that varies no deeper than `base`. Two steps of a
    /// loop whose index is among them never read the same element. An error here costs time, never correctness.
    pub fn determined_by(&self, index: &[Value], base: usize) -> FxHashSet<Value> {
        use BinaryOp::*;
        let (mut known, mut pending) = (FxHashSet::default(), index.to_vec());
        let is_fixed = |value| self.get(value).level <= base;
        while let Some(value) = pending.pop() {
            if is_fixed(value) || !known.insert(value) {
                continue;
            }
            match self.op_of(value) {
                Some(Op::Unary(UnaryOp::Negate, operand) | Op::CheckIndex { index: operand, .. }) => {
                    pending.push(operand)
                }
                Some(Op::Binary(Add | Subtract | Multiply, left, right)) if is_fixed(left) || is_fixed(right) => {
                    pending.extend([left, right]);
                }
                Some(Op::Binary(Add, left, right)) if self.are_digits(left, right) || self.are_digits(right, left) => {
                    pending.extend([left, right]);
                }
                Some(Op::Binary(op @ (FloorDivide | Remainder), whole, divisor)) => {
                    let other = Op::Binary(if op == Remainder { FloorDivide } else { Remainder }, whole, divisor);
                    pending.extend(self.arithmetic.get(&other).filter(|other| known.contains(other)).map(|_| whole));
                }
                _ => {}
            }
        }
        known
    }

    /// Whether `high + low` flattens two axes: `low` is an index, and `high` is a multiple of its extent.
    fn are_digits(&self, high: Value, low: Value) -> bool {
        let Some(Op::Binary(BinaryOp::Multiply, left, right)) = self.op_of(high) else { return false };
        self.survey.extent_of(low).is_some_and(|extent| [left, right].contains(&self.get(extent).value))
    }
}
