//! A key under which two operations are equal if they differ only in the names inside their blocks.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{BlockId, NodeId, Op, Program, Value, Values};

/// An operation and its blocks in post-order, with each value defined inside named by its place in that order.
#[derive(PartialEq, Eq, Hash)]
pub(in crate::passes) struct Key(SmallVec<[Part; 1]>);

#[derive(PartialEq, Eq, Hash)]
enum Part {
    /// The types of a block's parameters follow from its owner.
    Start,
    Op(Op),
    End(Values),
}

impl Key {
    pub fn new(program: &Program, op: &Op) -> Self {
        let mut writer = Writer { program, names: FxHashMap::default(), parts: SmallVec::new() };
        writer.op(op);
        Self(writer.parts)
    }

    /// The key of the function from `parameters` to `results` that `nodes` compute.
    pub fn of_function(program: &Program, parameters: &[Value], nodes: &[NodeId], results: &[Value]) -> Self {
        let mut writer = Writer { program, names: FxHashMap::default(), parts: SmallVec::new() };
        writer.function(parameters, nodes, results);
        Self(writer.parts)
    }
}

struct Writer<'a> {
    program: &'a Program,
    names: FxHashMap<Value, Value>,
    parts: SmallVec<[Part; 1]>,
}

impl Writer<'_> {
    fn define(&mut self, values: &[Value]) {
        for &value in values {
            self.names.insert(value, Value::placeholder(self.names.len()));
        }
    }

    fn name(&self, value: Value) -> Value {
        self.names.get(&value).copied().unwrap_or(value)
    }

    fn op(&mut self, op: &Op) {
        op.visit(|_| {}, |&block| self.block(block));
        let mut op = op.clone();
        op.visit_mut(|value| *value = self.name(*value), |block| *block = Program::ROOT);
        self.parts.push(Part::Op(op));
    }

    fn block(&mut self, block: BlockId) {
        let block = &self.program[block];
        self.function(&block.parameters, &block.nodes, &block.yields);
    }

    fn function(&mut self, parameters: &[Value], nodes: &[NodeId], results: &[Value]) {
        let program = self.program;
        self.parts.push(Part::Start);
        self.define(parameters);
        for &node in nodes {
            self.op(&program[node].op);
            self.define(&program[node].results);
        }
        self.parts.push(Part::End(results.iter().map(|&value| self.name(value)).collect()));
    }
}
