//! The unit of each scalar operation.

use girih_ir::{BinaryOp, UnaryOp};
use girih_tile::{DType, Kind};
use rustc_hash::FxHashMap;

use super::circuit::{Circuit, Signal, Spread};
use crate::expression::{Graph, Id, Node};
use crate::nests::Combine;

/// A bool is one bit in logic, and a byte in memory.
pub fn bits_of(dtype: DType) -> usize {
    if dtype == DType::Bool { 1 } else { 8 * dtype.size() }
}

/// Gives the signal of a node from those of its operands, if it needs no unit.
type Leaves<'a> = &'a mut dyn FnMut(&mut Circuit, Id, &[Signal]) -> Option<Signal>;

impl Circuit {
    pub fn steady(&mut self, graph: &Graph, root: Id) -> Signal {
        for id in graph.reached_by([root], |id| {
            if self.steady.contains_key(&id) { Vec::new() } else { graph[id].node.operands().into() }
        }) {
            if !self.steady.contains_key(&id) {
                let operands: Vec<_> =
                    graph[id].node.operands().iter().map(|operand| self.steady[operand].clone()).collect();
                let signal = self.operation(graph, id, &operands);
                self.steady.insert(id, signal);
            }
        }
        self.steady[&root].clone()
    }

    /// The low 32 bits of a steady size.
    pub fn size(&mut self, graph: &Graph, id: Id) -> String {
        graph
            .fixed(id)
            .map_or_else(|| format!("{}[31:0]", self.steady(graph, id)), |size| format!("32'd{}", size as u32))
    }

    /// Computes the roots. `own` is asked first about each node that is not steady, and may leave it to its unit.
    pub fn compute(
        &mut self,
        graph: &Graph,
        roots: &[Id],
        uses: &dyn Fn(Id) -> Vec<Id>,
        own: Leaves<'_>,
    ) -> Vec<Signal> {
        let (mut signals, uses) =
            (FxHashMap::<Id, Signal>::default(), |id: Id| if graph[id].is_steady { Vec::new() } else { uses(id) });
        for id in graph.reached_by(roots.iter().copied(), uses) {
            let operands: Vec<_> = uses(id).iter().map(|operand| signals[operand].clone()).collect();
            let signal = match graph[id].is_steady {
                true => self.steady(graph, id),
                false => own(self, id, &operands).unwrap_or_else(|| self.operation(graph, id, &operands)),
            };
            signals.insert(id, signal);
        }
        roots.iter().map(|root| signals[root].clone()).collect()
    }

    /// The combined record, from registers, in one cycle. It starts in the cycle of the latest field.
    pub fn combine(&mut self, graph: &Graph, combine: &Combine, records: [&[Signal]; 2]) -> Vec<Signal> {
        let (fields, timing) = self.aligned(&records.iter().flat_map(|record| record.iter()).collect::<Vec<_>>(), 0);
        // The time that it takes must not depend on what comes before it.
        let timed = |own: &Signal| Signal {
            cycle: timing.cycle,
            logic: 0,
            spread: own.spread.max(Spread::Uniform),
            ..own.clone()
        };
        let field = &mut |_: &mut Self, id: Id, _: &[Signal]| match graph[id].node {
            Node::Field { is_later, position } => {
                Some(timed(&fields[usize::from(is_later) * records[0].len() + position]))
            }
            _ => None,
        };
        let results = self.compute(graph, &combine.results, &|id| graph[id].node.operands().into(), field);
        let results: Vec<_> =
            results.iter().map(|own| if own.spread == Spread::Steady { timed(own) } else { own.clone() }).collect();
        let cycle = results.iter().map(|own| own.cycle + i64::from(own.logic > 0)).fold(timing.cycle + 1, i64::max);
        results.iter().map(|own| self.at(own, cycle)).collect()
    }

    fn operation(&mut self, graph: &Graph, id: Id, operands: &[Signal]) -> Signal {
        let (dtype, operands): (_, Vec<_>) = (graph[id].dtype, operands.iter().collect());
        let (bits, from) =
            (bits_of(dtype), graph[id].node.operands().first().map_or(dtype, |&first| graph[first].dtype));
        let shape = |dtype: DType| [bits_of(dtype) as i64, (dtype.kind() == Kind::Signed).into()];
        match graph[id].node {
            Node::Constant(value) => {
                self.wire(bits, 0, &[], &format!("{bits}'h{:x}", value.bits() & u64::MAX >> (64 - bits)))
            }
            Node::Register(number) => Signal::new(format!("register_{number}"), bits, Spread::Steady),
            Node::Unary(op, _) => self.unary(op, from, operands[0]),
            Node::Binary(op, _) => self.binary(op, from, &operands),
            Node::Select(_) => self.wire(bits, 1, &operands, "$0 ? $1 : $2"),
            Node::Cast(_) if dtype.is_float() => self.unit("float_from_integer", &shape(from), 4, bits, &operands),
            Node::Cast(_) if from.is_float() => self.unit("float_to_integer", &shape(dtype), 2, bits, &operands),
            Node::Cast(_) if bits <= bits_of(from) => self.wire(bits, 0, &operands, &format!("$0[{}:0]", bits - 1)),
            Node::Cast(_) => {
                let fill =
                    if from.kind() == Kind::Signed { format!("$0[{}]", bits_of(from) - 1) } else { "1'b0".into() };
                self.wire(bits, 0, &operands, &format!("{{{{{}{{{fill}}}}}, $0}}", bits - bits_of(from)))
            }
            Node::Reinterpret(_) => operands[0].clone(),
            _ => unreachable!("its pipe knows what it is"),
        }
    }

    fn unary(&mut self, op: UnaryOp, dtype: DType, operand: &Signal) -> Signal {
        use UnaryOp::*;
        let (bits, operands) = (bits_of(dtype), &[operand]);
        match (op, dtype.kind()) {
            (Not, _) => self.wire(bits, 0, operands, "~$0"),
            (Negate, Kind::Float) => self.wire(bits, 0, operands, "{!$0[31], $0[30:0]}"),
            (Negate, _) => self.wire(bits, 3, operands, "-$0"),
            (Abs, Kind::Float) => self.wire(bits, 0, operands, "{1'b0, $0[30:0]}"),
            (Abs, Kind::Signed) => self.wire(bits, 4, operands, &format!("$0[{}] ? -$0 : $0", bits - 1)),
            (Abs, _) => operand.clone(),
            (SignBit, _) => self.wire(1, 0, operands, "$0[31]"),
            (Sqrt, _) => self.unit("float_sqrt", &[], 30, bits, operands),
            _ => {
                let mode = [Trunc, Floor, Ceil, Round].iter().position(|own| *own == op).expect("it has a template");
                self.unit("float_round", &[mode as i64], 1, bits, operands)
            }
        }
    }

    fn binary(&mut self, op: BinaryOp, dtype: DType, operands: &[&Signal]) -> Signal {
        use BinaryOp::*;
        let (bits, is_signed) = (bits_of(dtype), dtype.kind() == Kind::Signed);
        match (op, dtype.is_float()) {
            (Add, true) => self.unit("float_add", &[], 5, bits, operands),
            (Multiply, true) => self.unit("float_multiply", &[], 4, bits, operands),
            (Divide, _) => self.unit("float_divide", &[], 31, bits, operands),
            (CopySign, _) => self.wire(bits, 0, operands, "{$1[31], $0[30:0]}"),
            (_, true) => {
                let (operands, timing) = self.aligned(operands, 3);
                let order = Signal { name: self.name("order"), bits: 2, ..timing };
                self.line(order.spread, &format!("wire [1:0] {order};"));
                self.instance(
                    order.spread,
                    "float_compare",
                    &[],
                    &format!("{}, {}, {order}[1], {order}[0]", operands[0], operands[1]),
                );
                let tests = [(Less, "$0[1]"), (Equal, "$0[0]"), (NotEqual, "!$0[0]"), (LessEqual, "|$0")];
                self.wire(1, 0, &[&order], tests.iter().find(|(own, _)| *own == op).expect("it has a template").1)
            }
            (Add, _) => self.wire(bits, 3, operands, "$0 + $1"),
            (Subtract, _) => self.wire(bits, 3, operands, "$0 - $1"),
            (Multiply, _) => self.wire(bits, 8, operands, "$0 * $1"),
            (FloorDivide | Remainder, _) => {
                let parameters = [bits as i64, is_signed.into(), (op == Remainder).into()];
                self.unit("integer_divide", &parameters, bits as i64 + 2, bits, operands)
            }
            (And, _) => self.wire(bits, 1, operands, "$0 & $1"),
            (Or, _) => self.wire(bits, 1, operands, "$0 | $1"),
            (Xor, _) => self.wire(bits, 1, operands, "$0 ^ $1"),
            (ShiftLeft | ShiftRight, _) => {
                let low = bits.ilog2();
                let count = self.wire(
                    low as usize + 1,
                    1,
                    &operands[1..],
                    &format!("{{|$0[{}:{low}], $0[{}:0]}}", bits - 1, low - 1),
                );
                let shifted = if op == ShiftLeft {
                    "$0 << $1"
                } else if is_signed {
                    "$signed($0) >>> $1"
                } else {
                    "$0 >> $1"
                };
                self.wire(bits, 4, &[operands[0], &count], shifted)
            }
            (Equal, _) => self.wire(1, 2, operands, "$0 == $1"),
            (NotEqual, _) => self.wire(1, 2, operands, "$0 != $1"),
            // A bound of the type would make the result a constant, of which lint complains.
            (Less, _) if !is_signed => self.wire(1, 3, operands, "$signed({1'b0, $0}) < $signed({1'b0, $1})"),
            (LessEqual, _) if !is_signed => self.wire(1, 3, operands, "$signed({1'b0, $0}) <= $signed({1'b0, $1})"),
            (Less, _) => self.wire(1, 3, operands, "$signed($0) < $signed($1)"),
            (LessEqual, _) => self.wire(1, 3, operands, "$signed($0) <= $signed($1)"),
            _ => unreachable!("it has been rewritten, or refused"),
        }
    }
}
