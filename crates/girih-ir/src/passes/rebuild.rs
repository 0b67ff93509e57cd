//! The copying that every pass does around the nodes that it changes.

use girih_tile::{DType, Scalar};
use rustc_hash::FxHashMap;

use crate::{BinaryOp, BlockId, Fold, NodeId, Op, Pattern, Program, Sink, SinkKind, Type, Value, Values};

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

/// Short ways to add nodes. All values are the new program's.
impl Rebuilder<'_> {
    pub fn integer(&mut self, value: i64) -> Value {
        self.constant(value.into())
    }

    pub fn zero(&mut self, dtype: DType) -> Value {
        self.constant(Scalar::from_integer(dtype, 0))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value, into: BlockId) -> Value {
        self.target.add_one(into, Op::Binary(op, left, right))
    }

    pub fn cast(&mut self, dtype: DType, value: Value, into: BlockId) -> Value {
        self.target.add_one(into, Op::Cast(dtype, value))
    }

    /// With no index, `array` is a scalar and is itself the element.
    pub fn read(&mut self, array: Value, index: &[Value], into: BlockId) -> Value {
        if index.is_empty() { array } else { self.target.add_one(into, Op::Read { array, index: index.into() }) }
    }

    /// Starts the body of a pattern, and gives its index.
    pub fn open(&mut self, rank: usize, into: BlockId) -> (BlockId, Values) {
        let body = self.target.add_block(into);
        (body, (0..rank).map(|_| self.target.add_parameter(body, Type::scalar(DType::I64))).collect())
    }

    /// Ends a pattern that was [opened](Self::open).
    pub fn close(&mut self, domain: &[Value], body: BlockId, sinks: Vec<Sink>) -> Values {
        let into = self.target[body].parent.expect("a body lies in a block");
        self.target.add(into, Pattern { domain: domain.into(), body, sinks }.into())
    }

    /// Ends a pattern as a map.
    pub fn write(&mut self, domain: &[Value], body: BlockId, values: &[Value]) -> Values {
        self.close(domain, body, vec![Sink::new(SinkKind::Write, values)])
    }

    pub fn sum(&mut self, dtype: DType, into: BlockId) -> Fold {
        let combine = self.target.add_block(into);
        let [earlier, later] = [(); 2].map(|()| self.target.add_parameter(combine, Type::scalar(dtype)));
        let sum = self.binary(BinaryOp::Add, earlier, later, combine);
        self.target.set_yields(combine, [sum]);
        Fold { identity: Values::from_slice(&[self.zero(dtype)]), combine, commutative: true }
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

    /// Copies the body of `pattern` into `body`, to run at `index`.
    fn body_at(&mut self, pattern: &Pattern, index: &[Value], body: BlockId) {
        let source = self.rebuilder().source;
        self.rebuilder().bind(&source[pattern.body].parameters, index);
        self.nodes(pattern.body, body);
    }

    /// The sinks of `pattern`, whose body has been copied, for a pattern in `into`.
    fn translate_sinks(&mut self, pattern: &Pattern, into: BlockId) -> Vec<Sink> {
        let mut op = Op::from(pattern.clone());
        op.visit_mut(
            |_| {},
            |block| {
                if *block != pattern.body {
                    *block = self.translate_block(*block, into);
                }
            },
        );
        op.visit_mut(|value| *value = self.rebuilder().get(*value), |_| {});
        let Op::Pattern(translated) = op else { unreachable!("it was made from a pattern") };
        translated.sinks
    }

    fn translate_fold(&mut self, fold: &Fold, into: BlockId) -> Fold {
        let identity = self.rebuilder().get_all(&fold.identity);
        Fold { identity, combine: self.translate_block(fold.combine, into), ..*fold }
    }

    fn translate_block(&mut self, block: BlockId, parent: BlockId) -> BlockId {
        let copy = self.rebuilder().target.add_block(parent);
        self.block(block, copy);
        copy
    }
}
