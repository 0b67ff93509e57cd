//! Copies nodes out of a program into a new one, turning what they use from outside into parameters.

use rustc_hash::FxHashMap;

use crate::{Bindings, BlockId, NodeId, Op, Program, Type, Value, Values};

/// A program that runs `nodes`, which are in order and of one block, and yields `results`. Its parameters are `inputs`:
/// all that those use from elsewhere, but for constants, with each array after its extents.
pub fn excerpt(source: &Program, inputs: &[Value], nodes: &[NodeId], results: &[Value]) -> Program {
    let mut copier = Copier::new(source);
    for &input in inputs {
        let ty = copier.copy_type(input);
        copier.copies.insert(input, copier.target.add_parameter(Program::ROOT, ty));
    }
    nodes.iter().for_each(|&node| drop(copier.copy_node(node, Program::ROOT)));
    let yields: Values = results.iter().map(|&result| copier.get(result)).collect();
    copier.target.set_yields(Program::ROOT, yields);
    copier.target
}

pub(crate) struct Copier<'a> {
    source: &'a Program,
    pub target: Program,
    copies: FxHashMap<Value, Value>,
    pub bindings: Bindings,
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Program) -> Self {
        Self { source, target: Program::default(), copies: FxHashMap::default(), bindings: Bindings::default() }
    }

    pub fn import(&mut self, scalar: Value) -> Value {
        *self.copies.entry(scalar).or_insert_with(|| match self.source.constant(scalar) {
            Some(constant) => self.target.add_one(Program::ROOT, Op::Constant(constant)),
            None => {
                self.bindings.scalars.push(scalar);
                self.target.add_parameter(Program::ROOT, self.source.type_of(scalar).clone())
            }
        })
    }

    /// Each use of an outer array that was not imported gets a parameter.
    pub fn get(&mut self, value: Value) -> Value {
        if self.copies.contains_key(&value) || self.source.type_of(value).is_scalar() {
            return self.import(value);
        }
        self.bindings.arrays.push(value);
        let ty = self.copy_type(value);
        self.target.add_parameter(Program::ROOT, ty)
    }

    fn copy_type(&mut self, value: Value) -> Type {
        let Type { dtype, shape } = self.source.type_of(value);
        Type { dtype: *dtype, shape: shape.iter().map(|&extent| self.import(extent)).collect() }
    }

    pub fn copy_node(&mut self, node: NodeId, block: BlockId) -> Values {
        let results = self.copy_op(self.source[node].op.clone(), block);
        self.copies.extend(self.source[node].results.iter().copied().zip(results.iter().copied()));
        results
    }

    pub fn copy_op(&mut self, mut op: Op, block: BlockId) -> Values {
        op.visit_mut(|_| {}, |inner| *inner = self.copy_block(*inner, block));
        op.visit_mut(|value| *value = self.get(*value), |_| {});
        self.target.add(block, op)
    }

    pub fn copy_block(&mut self, block: BlockId, parent: BlockId) -> BlockId {
        let (original, copy) = (&self.source[block], self.target.add_block(parent));
        for &parameter in &original.parameters {
            let ty = self.copy_type(parameter);
            self.copies.insert(parameter, self.target.add_parameter(copy, ty));
        }
        for &node in &original.nodes {
            self.copy_node(node, copy);
        }
        let yields: Vec<_> = original.yields.iter().map(|&value| self.get(value)).collect();
        self.target.set_yields(copy, yields);
        copy
    }
}
