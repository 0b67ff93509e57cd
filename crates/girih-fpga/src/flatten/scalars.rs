//! Scalar operations, in terms of the few that have units.

use girih_ir::{BinaryOp, BlockId, Op, UnaryOp};
use girih_tile::{DType, Error, Result, Scalar};

use super::{Flattener, no_template};
use crate::expression::{Id, Node};
use crate::nests::{Check, Fault};

impl Flattener<'_> {
    pub(super) fn operation(&mut self, op: &Op, dtype: DType) -> Result<Id> {
        let (values, program) = (op.operands(), self.program);
        let operands = self.scalars(&values[usize::from(matches!(op, Op::Read { .. }))..]);
        let graph = &mut self.nests.graph;
        Ok(match (op, &operands[..]) {
            (Op::Constant(value), _) => graph.constant(value.cast(dtype)),
            (&Op::Unary(op, _), &[operand]) => self.unary(op, operand)?,
            (&Op::Binary(op, ..), &[left, right]) => self.binary(op, left, right)?,
            (Op::Select { .. }, &[condition, then, otherwise]) => graph.select(condition, then, otherwise),
            (Op::Cast(..), &[operand]) if dtype == DType::Bool => {
                let zero = graph.constant(Scalar::from_bits(graph[operand].dtype, 0));
                graph.binary(BinaryOp::NotEqual, operand, zero)
            }
            (Op::Cast(..), &[operand]) => graph.add(Node::Cast(operand), dtype),
            (&Op::Reinterpret(to, from), _) if to == DType::F64 || program.dtype(from) == DType::F64 => {
                return Err(no_template("the bits of a float64"));
            }
            (Op::Reinterpret(..), &[operand]) => graph.add(Node::Reinterpret(operand), dtype),
            (&Op::Read { array, .. }, index) => self.element(array, index),
            (Op::CheckIndex { .. }, &[index, extent]) => {
                let (graph, zero) = self.with_zero();
                let (is_negative, wrapped) =
                    (graph.binary(BinaryOp::Less, index, zero), graph.binary(BinaryOp::Add, index, extent));
                let (position, always) = (graph.select(is_negative, wrapped, index), graph.constant(true));
                self.position(position, extent, always, "an index is out of range for an axis of size {}")
            }
            (Op::Segment { .. }, &[start, end, limit]) => {
                let (graph, zero) = self.with_zero();
                let falls = [[start, zero], [end, start], [limit, end]]
                    .map(|[high, low]| graph.binary(BinaryOp::Less, high, low));
                let fails =
                    falls.into_iter().reduce(|any, own| graph.binary(BinaryOp::Or, any, own)).expect("there are three");
                let (length, text) =
                    (graph.binary(BinaryOp::Subtract, end, start), "segment {}..{} is out of range for {} values");
                self.checked(fails, length, Fault { error: Error::Index, text: text.into(), details: operands })
            }
            (Op::Require { complaint, .. }, [condition, value, details @ ..]) => {
                let fails = graph.unary(UnaryOp::Not, *condition);
                self.checked(
                    fails,
                    *value,
                    Fault { error: Error::Value, text: complaint.text.to_string(), details: details.into() },
                )
            }
            _ => unreachable!("it is a scalar operation"),
        })
    }

    fn with_zero(&mut self) -> (&mut crate::expression::Graph, Id) {
        let zero = self.nests.graph.integer(0);
        (&mut self.nests.graph, zero)
    }

    /// `position` where it is wanted and in range, and otherwise zero.
    pub(super) fn position(&mut self, position: Id, extent: Id, is_wanted: Id, text: &str) -> Id {
        let (graph, zero) = self.with_zero();
        let [own, limit] = [position, extent].map(|value| graph.add(Node::Reinterpret(value), DType::U64));
        let is_outside = graph.binary(BinaryOp::LessEqual, limit, own);
        let (fails, safe) =
            (graph.binary(BinaryOp::And, is_wanted, is_outside), graph.select(is_outside, zero, position));
        // An arm that is not taken must not make its cache fetch.
        let safe = self.nests.graph.select(self.condition, safe, zero);
        self.checked(fails, safe, Fault { error: Error::Index, text: text.into(), details: vec![extent] })
    }

    fn checked(&mut self, fails: Id, value: Id, fault: Fault) -> Id {
        let (number, nests) = (self.nests.faults.len(), &mut self.nests);
        let fails = nests.graph.binary(BinaryOp::And, self.condition, fails);
        if nests.graph.constant_of(fails) == Some(false.into()) {
            return value;
        }
        nests.faults.push(fault);
        if nests.graph[fails].is_steady {
            nests.checks.push(Check { before_step: nests.steps.len(), fails, fault: number });
            return value;
        }
        nests.graph.add(Node::Checked(number, [fails, value]), nests.graph[value].dtype)
    }

    pub(super) fn branch(&mut self, condition: Id, arms: [BlockId; 2]) -> Result<Vec<Id>> {
        let (outer, mut yields) = (self.condition, Vec::new());
        for (arm, holds) in arms.into_iter().zip([condition, self.nests.graph.unary(UnaryOp::Not, condition)]) {
            self.condition = self.nests.graph.binary(BinaryOp::And, outer, holds);
            self.block(arm)?;
            yields.push(self.scalars(&self.program[arm].yields));
        }
        self.condition = outer;
        Ok(yields[0]
            .iter()
            .zip(&yields[1])
            .map(|(&then, &otherwise)| self.nests.graph.select(condition, then, otherwise))
            .collect())
    }

    fn unary(&mut self, op: UnaryOp, operand: Id) -> Result<Id> {
        use UnaryOp::*;
        let graph = &mut self.nests.graph;
        let dtype = graph[operand].dtype;
        Ok(match op {
            Negate | Not | Abs | Sqrt | Floor | Ceil | Trunc | Round | SignBit => graph.unary(op, operand),
            _ if graph.constant_of(operand).is_some() => graph.unary(op, operand),
            Sign => {
                let [below, zero, above] = [-1, 0, 1].map(|value| graph.constant(Scalar::from_integer(dtype, value)));
                let cases = [
                    (BinaryOp::Equal, operand, zero, zero),
                    (BinaryOp::Less, operand, zero, below),
                    (BinaryOp::Less, zero, operand, above),
                ];
                cases.into_iter().fold(operand, |otherwise, (test, left, right, then)| {
                    let holds = graph.binary(test, left, right);
                    graph.select(holds, then, otherwise)
                })
            }
            _ => return Err(no_template(format!("`{}`", op.name()))),
        })
    }

    fn binary(&mut self, op: BinaryOp, left: Id, right: Id) -> Result<Id> {
        use BinaryOp::*;
        let graph = &mut self.nests.graph;
        let (dtype, known) = (graph[left].dtype, graph.constant_of(right));
        let power_of_two = known
            .filter(|_| dtype.is_integer())
            .map(Scalar::as_integer)
            .filter(|own| *own > 0 && own.count_ones() == 1);
        Ok(match (op, power_of_two) {
            _ if known.is_some() && graph.constant_of(left).is_some() => graph.binary(op, left, right),
            (Subtract, _) if dtype.is_float() => {
                let negated = graph.unary(UnaryOp::Negate, right);
                graph.binary(Add, left, negated)
            }
            (Minimum | Maximum, _) => {
                let wins =
                    if op == Minimum { graph.binary(Less, left, right) } else { graph.binary(Less, right, left) };
                let is_nan = if dtype.is_float() { graph.binary(NotEqual, left, left) } else { graph.constant(false) };
                let wins = graph.binary(Or, wins, is_nan);
                graph.select(wins, left, right)
            }
            (FloorDivide | Remainder, Some(divisor)) => {
                let (op, by) = if op == Remainder { (And, divisor - 1) } else { (ShiftRight, divisor.ilog2().into()) };
                let by = graph.constant(Scalar::from_integer(dtype, by));
                graph.binary(op, left, by)
            }
            (Power, _) if let Some(count @ (2.0 | 3.0 | 4.0)) = known.map(Scalar::as_f64) => {
                (1..count as usize).fold(left, |power, _| graph.binary(Multiply, power, left))
            }
            (FloorDivide | Remainder, _) if dtype.is_float() => {
                return Err(no_template(format!("`{}` of floats", op.name())));
            }
            (Power | Atan2 | Hypot, _) => return Err(no_template(format!("`{}`", op.name()))),
            _ => graph.binary(op, left, right),
        })
    }
}
