//! The copying that every pass does around the nodes that it changes.

use girih_tile::Scalar;
use rustc_hash::FxHashMap;

use crate::{BlockId, NodeId, Op, Program, Type, Value, Values};

/// A new program, and the latest copy in it of each value of the old one.
pub(super) struct Rebuilder<'a> {
    pub source: &'a Program,
    pub target: Program,
    copies: Vec<Option<Value>>,
    constants: FxHashMap<Scalar, Value>,
}

impl<'a> Rebuilder<'a> {
    pub fn new(source: &'a Program) -> Self {
        let copies = vec![None; source.value_count()];
        Self { source, target: Program::default(), copies, constants: FxHashMap::default() }
    }

    /// Each constant is made once, in the root block, when it is first used.
    pub fn constant(&mut self, value: Scalar) -> Value {
        *self.constants.entry(value).or_insert_with(|| self.target.add_one(Program::ROOT, Op::Constant(value)))
    }

    pub fn get(&mut self, value: Value) -> Value {
        let copy = self.copies[value.index()];
        copy.unwrap_or_else(|| self.constant(self.source.constant(value).expect("a value is copied before its uses")))
    }

    pub fn get_all(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.get(value)).collect()
    }

    /// Makes `copies` stand for `values` from now on.
    pub fn bind(&mut self, values: &[Value], copies: &[Value]) {
        debug_assert_eq!(values.len(), copies.len());
        values.iter().zip(copies).for_each(|(value, &copy)| self.copies[value.index()] = Some(copy));
    }

    /// Makes the copies of `others` stand for `values` too.
    pub fn alias(&mut self, values: &[Value], others: &[Value]) {
        let copies = self.get_all(others);
        self.bind(values, &copies);
    }

    pub fn copy_parameters(&mut self, parameters: &[Value], into: BlockId) {
        for &parameter in parameters {
            let Type { dtype, shape } = self.source.type_of(parameter);
            let ty = Type { dtype: *dtype, shape: self.get_all(shape) };
            self.copies[parameter.index()] = Some(self.target.add_parameter(into, ty));
        }
    }

    pub fn copy_yields(&mut self, yields: &[Value], into: BlockId) {
        let yields = self.get_all(yields);
        self.target.set_yields(into, yields);
    }

    /// Adds `op`, which is in the new program's terms, and makes its results stand for `results`.
    pub fn define(&mut self, results: &[Value], op: Op, into: BlockId) {
        let copies = self.target.add(into, op);
        self.bind(results, &copies);
    }
}

/// A pass overrides the steps in which it differs from a plain copy. `into` is always a block of the new program.
pub(super) trait Rewrite<'a>: Sized {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a>;

    fn run(mut self) -> Program {
        self.block(Program::ROOT, Program::ROOT);
        std::mem::take(&mut self.rebuilder().target)
    }

    /// Fills the empty block `into`.
    fn block(&mut self, block: BlockId, into: BlockId) {
        let source = self.rebuilder().source;
        self.rebuilder().copy_parameters(&source[block].parameters, into);
        self.nodes(block, into);
        self.rebuilder().copy_yields(&source[block].yields, into);
    }

    fn nodes(&mut self, block: BlockId, into: BlockId) {
        let source = self.rebuilder().source;
        source[block].nodes.iter().for_each(|&node| self.node(node, into));
    }

    fn node(&mut self, node: NodeId, into: BlockId) {
        self.copy_node(node, into);
    }

    fn copy_node(&mut self, node: NodeId, into: BlockId) {
        let node = &self.rebuilder().source[node];
        if !matches!(node.op, Op::Constant(_)) {
            let op = self.translate(node.op.clone(), into);
            self.rebuilder().define(&node.results, op, into);
        }
    }

    /// `op` in the new program's terms, with its blocks rebuilt under `into`.
    fn translate(&mut self, mut op: Op, into: BlockId) -> Op {
        op.visit_mut(|_| {}, |block| *block = self.translate_block(*block, into));
        op.visit_mut(|value| *value = self.rebuilder().get(*value), |_| {});
        op
    }

    fn translate_block(&mut self, block: BlockId, parent: BlockId) -> BlockId {
        let copy = self.rebuilder().target.add_block(parent);
        self.block(block, copy);
        copy
    }
}
