//! Programs: arenas of values, nodes and blocks, and the way to add to them.

use std::fmt;
use std::ops::Index;

use girih_tile::{DType, Scalar};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Op, Pattern, SinkKind};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(u32);

        impl $name {
            /// The position in its arena, for side tables.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{}{}", $prefix, self.0)
            }
        }
    )*};
}

ids! {
    /// A scalar or an array, defined once.
    Value "%",
    /// Names a [`Node`].
    NodeId "node",
    /// Names a [`Block`].
    BlockId "block"
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// An element type and a shape. Each extent is an `int64` scalar; a scalar has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Type {
    pub dtype: DType,
    pub shape: Values,
}

/// Where a value comes from, with its position among that block's parameters or that node's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Definition {
    Parameter(BlockId, usize),
    Result(NodeId, usize),
}

/// An operation, and the values that it defines.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Node {
    pub op: Op,
    pub results: Values,
    pub block: BlockId,
}

/// Nodes in order. They may use the block's parameters, earlier results, and whatever the block's owner may use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Block {
    /// The block that holds this block's owner.
    pub parent: Option<BlockId>,
    /// The number of blocks around this one.
    pub depth: usize,
    pub parameters: Vec<Value>,
    pub nodes: Vec<NodeId>,
    pub yields: Vec<Value>,
}

/// A pure function from the parameters of its root block to that block's yields.
///
/// A node is added after the blocks that it owns are filled, so while a body is being built, a node that does not
/// depend on it can still be added to any block around it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Program {
    values: Vec<(Type, Definition)>,
    nodes: Vec<Node>,
    blocks: Vec<Block>,
}

impl Value {
    /// A name that no value of any program has.
    pub(crate) fn placeholder(number: usize) -> Self {
        Self(u32::MAX - number as u32)
    }
}

impl Type {
    pub fn scalar(dtype: DType) -> Self {
        Self { dtype, shape: Values::new() }
    }

    pub fn array(dtype: DType, shape: &[Value]) -> Self {
        Self { dtype, shape: shape.into() }
    }

    pub fn is_scalar(&self) -> bool {
        self.shape.is_empty()
    }
}

impl Default for Program {
    fn default() -> Self {
        Self { values: Vec::new(), nodes: Vec::new(), blocks: vec![Block::default()] }
    }
}

impl Program {
    /// The outermost block.
    pub const ROOT: BlockId = BlockId(0);

    /// Starts a block for a node that will be added to `parent`.
    pub fn add_block(&mut self, parent: BlockId) -> BlockId {
        self.blocks.push(Block { parent: Some(parent), depth: self[parent].depth + 1, ..Block::default() });
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// Appends a parameter to `block`.
    pub fn add_parameter(&mut self, block: BlockId, ty: Type) -> Value {
        let value = self.add_value(ty, Definition::Parameter(block, self[block].parameters.len()));
        self.blocks[block.index()].parameters.push(value);
        value
    }

    /// Appends a node to `block` and returns its results, whose types follow from `op`. Panics if a pattern keeps an
    /// axis that it lacks, or if an operand of a product or a join does; the verifier checks all else.
    pub fn add(&mut self, block: BlockId, op: Op) -> Values {
        let node = NodeId(self.nodes.len() as u32);
        let types = self.result_types(&op).into_iter().enumerate();
        let results: Values =
            types.map(|(position, ty)| self.add_value(ty, Definition::Result(node, position))).collect();
        self.nodes.push(Node { op, results: results.clone(), block });
        self.blocks[block.index()].nodes.push(node);
        results
    }

    /// [`add`](Self::add) for an operation with one result.
    pub fn add_one(&mut self, block: BlockId, op: Op) -> Value {
        self.add(block, op)[0]
    }

    pub fn set_yields(&mut self, block: BlockId, values: impl IntoIterator<Item = Value>) {
        self.blocks[block.index()].yields = values.into_iter().collect();
    }

    /// The length that a table indexed by [`Value::index`] needs.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The length that a table indexed by [`NodeId::index`] needs.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The length that a table indexed by [`BlockId::index`] needs.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn type_of(&self, value: Value) -> &Type {
        &self.values[value.index()].0
    }

    pub fn dtype(&self, value: Value) -> DType {
        self.type_of(value).dtype
    }

    pub fn definition(&self, value: Value) -> Definition {
        self.values[value.index()].1
    }

    /// The node that defines `value`, unless it is a parameter.
    pub fn producer(&self, value: Value) -> Option<NodeId> {
        match self.definition(value) {
            Definition::Result(node, _) => Some(node),
            Definition::Parameter(..) => None,
        }
    }

    /// The operation of its [producer](Self::producer).
    pub fn op_of(&self, value: Value) -> Option<&Op> {
        self.producer(value).map(|node| &self[node].op)
    }

    /// The block in which `value` is defined.
    pub fn block_of(&self, value: Value) -> BlockId {
        match self.definition(value) {
            Definition::Result(node, _) => self[node].block,
            Definition::Parameter(block, _) => block,
        }
    }

    pub fn constant(&self, value: Value) -> Option<Scalar> {
        match self.op_of(value) {
            Some(&Op::Constant(scalar)) => Some(scalar),
            _ => None,
        }
    }

    /// Whether two lists of extents are known to be equal: each pair is one value, or two equal constants.
    pub fn same_shape(&self, left: &[Value], right: &[Value]) -> bool {
        let same = |(&a, &b): (&Value, &Value)| a == b || self.constant(a).is_some_and(|a| Some(a) == self.constant(b));
        left.len() == right.len() && left.iter().zip(right).all(same)
    }

    /// Calls `visit` with each node of `block`, and after each with the nodes of the blocks that it owns.
    pub fn walk(&self, block: BlockId, visit: &mut impl FnMut(NodeId)) {
        for &node in &self[block].nodes {
            visit(node);
            self[node].op.blocks().into_iter().for_each(|inner| self.walk(inner, visit));
        }
    }

    /// The values from outside `node` that it or its blocks use, each once, in the order of first use.
    pub fn free_values(&self, node: NodeId) -> Vec<Value> {
        let depth = self[self[node].block].depth;
        let (mut free, mut seen) = (Vec::new(), FxHashSet::default());
        let mut visit = |node: NodeId| {
            let op = &self[node].op;
            let yields = op.blocks().into_iter().flat_map(|block| self[block].yields.iter().copied());
            let uses = op.operands().into_iter().chain(yields);
            free.extend(uses.filter(|&value| self[self.block_of(value)].depth <= depth && seen.insert(value)));
        };
        visit(node);
        self[node].op.blocks().into_iter().for_each(|block| self.walk(block, &mut visit));
        free
    }

    fn add_value(&mut self, ty: Type, definition: Definition) -> Value {
        self.values.push((ty, definition));
        Value(self.values.len() as u32 - 1)
    }

    fn result_types(&self, op: &Op) -> SmallVec<[Type; 2]> {
        let scalar = |dtype| [Type::scalar(dtype)].into_iter().collect();
        let like = |values: &[Value]| values.iter().map(|&value| self.type_of(value).clone()).collect();
        match op {
            Op::Constant(value) => scalar(value.dtype()),
            Op::Unary(op, operand) => scalar(op.result_dtype(self.dtype(*operand))),
            Op::Binary(op, left, _) => scalar(op.result_dtype(self.dtype(*left))),
            Op::Select { then: value, .. } | Op::Read { array: value, .. } | Op::Require { value, .. } => {
                scalar(self.dtype(*value))
            }
            Op::Cast(dtype, _) | Op::Reinterpret(dtype, _) => scalar(*dtype),
            Op::CheckIndex { .. } | Op::Segment { .. } => scalar(DType::I64),
            Op::Copy(part) => [Type::array(self.dtype(part.array), &part.shape)].into_iter().collect(),
            Op::Pattern(pattern) => self.sink_types(pattern),
            Op::If { then, .. } => like(&self[*then].yields),
            Op::While { initial, .. } => like(initial),
            Op::Matmul(product) => {
                let rows = self.type_of(product.left).shape[usize::from(product.left_transposed)];
                let columns = self.type_of(product.right).shape[usize::from(!product.right_transposed)];
                [Type::array(product.dtype, &[rows, columns])].into_iter().collect()
            }
            Op::Named(named, operands) => named.result_types(self, operands).unwrap_or_default(),
            Op::Sparse(sparse, operands) => sparse.result_types(self, operands).unwrap_or_default(),
            Op::Join { axis, extent, parts } => {
                let mut ty = self.type_of(parts[0]).clone();
                ty.shape[*axis] = *extent;
                [ty].into_iter().collect()
            }
        }
    }

    fn sink_types(&self, pattern: &Pattern) -> SmallVec<[Type; 2]> {
        if pattern.is_whole() {
            return pattern.sinks[0].values.iter().map(|&value| self.type_of(value).clone()).collect();
        }
        let mut types = SmallVec::<[Type; 2]>::new();
        for sink in &pattern.sinks {
            let axes = pattern.result_axes(sink, &self[pattern.body].parameters);
            let shape = match sink.kind {
                SinkKind::Scatter { target, .. } => self.type_of(target).shape.clone(),
                SinkKind::KeyedFold { size, .. } | SinkKind::Append { size, .. } => {
                    axes.iter().map(|axis| axis.map_or(size, |axis| pattern.domain[axis])).collect()
                }
                _ => axes.iter().flatten().map(|&axis| pattern.domain[axis]).collect(),
            };
            types.extend(sink.values.iter().map(|&value| Type::array(self.dtype(value), &shape)));
        }
        types
    }
}

impl Index<NodeId> for Program {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node.index()]
    }
}

impl Index<BlockId> for Program {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block.index()]
    }
}
