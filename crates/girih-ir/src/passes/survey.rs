//! Facts about a program that several passes ask for.

use girih_tile::DType;
use smallvec::SmallVec;

use crate::{BlockId, Definition, NodeId, Op, Pattern, Program, Sink, SinkKind, Value};

pub(super) struct Survey<'a> {
    pub program: &'a Program,
    /// For each block, whether no pattern is around it.
    top_level: Vec<bool>,
    /// For each pattern's index, its extent.
    extents: Vec<Option<Value>>,
    /// For each node, the reads of its results.
    reads: Vec<SmallVec<[NodeId; 2]>>,
    /// For each node, whether a result is used other than by reads.
    escapes: Vec<bool>,
}

impl<'a> Survey<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut survey = Self {
            program,
            top_level: vec![false; program.block_count()],
            extents: vec![None; program.value_count()],
            reads: vec![SmallVec::new(); program.node_count()],
            escapes: vec![false; program.node_count()],
        };
        survey.block(Program::ROOT, true);
        survey
    }

    fn block(&mut self, block: BlockId, top_level: bool) {
        let program = self.program;
        self.top_level[block.index()] = top_level;
        program[block].yields.iter().for_each(|&value| self.escape(value));
        for &node in &program[block].nodes {
            let op = &program[node].op;
            match op {
                Op::Read { array, .. } => {
                    producer(program, *array).into_iter().for_each(|map| self.reads[map.index()].push(node))
                }
                _ => op.visit(|&value| self.escape(value), |_| {}),
            }
            if let Op::Pattern(pattern) = op {
                for (index, &extent) in program[pattern.body].parameters.iter().zip(&pattern.domain) {
                    self.extents[index.index()] = Some(extent);
                }
            }
            op.blocks().into_iter().for_each(|inner| self.block(inner, top_level && op.as_pattern().is_none()));
        }
    }

    fn escape(&mut self, value: Value) {
        if let Some(node) = producer(self.program, value) {
            self.escapes[node.index()] = true;
        }
    }

    /// Whether the planner runs this block: the root, or a branch or loop body with no pattern around it.
    pub fn is_top_level(&self, block: BlockId) -> bool {
        self.top_level[block.index()]
    }

    /// The extent of the axis, if `value` is a pattern's index.
    pub fn extent_of(&self, value: Value) -> Option<Value> {
        self.extents[value.index()]
    }

    pub fn reads(&self, node: NodeId) -> &[NodeId] {
        &self.reads[node.index()]
    }

    /// Whether an array that `node` makes is needed whole: it is yielded, carried, or given to a named node.
    pub fn escapes(&self, node: NodeId) -> bool {
        self.escapes[node.index()]
    }
}

/// The node that defines `value`, unless it is a parameter.
pub(super) fn producer(program: &Program, value: Value) -> Option<NodeId> {
    match program.definition(value) {
        Definition::Result(node, _) => Some(node),
        Definition::Parameter(..) => None,
    }
}

/// The pattern, if it makes arrays by one write.
pub(super) fn as_map(op: &Op) -> Option<&Pattern> {
    op.as_pattern()
        .filter(|map| !map.domain.is_empty() && matches!(map.sinks[..], [Sink { kind: SinkKind::Write, .. }]))
}

/// Whether an element of `map` costs no more than reading one: it is index arithmetic, at most one read, and casts.
pub(super) fn is_index_map(program: &Program, map: &Pattern) -> bool {
    let mut data = SmallVec::<[Value; 4]>::new();
    program[map.body].nodes.iter().all(|&node| {
        let (op, results) = (&program[node].op, &program[node].results);
        let is_index =
            |value: &Value| matches!(program.dtype(*value), DType::I64 | DType::Bool) && !data.contains(value);
        let is_data = match op {
            Op::Read { .. } if data.is_empty() => true,
            Op::Cast(_, operand) => data.contains(operand),
            Op::Select { condition, then, otherwise } => {
                return is_index(condition) && !data.contains(then) && !data.contains(otherwise);
            }
            Op::Constant(_) | Op::Unary(..) | Op::Binary(..) | Op::CheckIndex { .. } => {
                return op.operands().iter().all(is_index);
            }
            _ => return false,
        };
        data.extend(is_data.then_some(results[0]));
        true
    })
}

/// Whether `map` is far larger than all that it reads, as `x[i] - x[j]` is, and takes a few additions an element. It
/// is then better computed again than stored.
pub(super) fn is_cheap_broadcast(program: &Program, map: &Pattern) -> bool {
    const MOST_ADDITIONS: u32 = 16;
    let is_long = |&&extent: &&Value| program.constant(extent).is_none();
    let axes = map.domain.iter().filter(is_long).count();
    let cost = |&node: &NodeId| match &program[node].op {
        Op::Read { index, .. } => {
            let moves = |&&position: &&Value| program.block_of(position) == map.body;
            let is_plain = index.iter().filter(moves).all(|&position| program.op_of(position).is_none());
            (is_plain && index.iter().filter(moves).count() < axes).then_some(1)
        }
        Op::Unary(op, _) => Some(op.cost()),
        Op::Binary(op, ..) => Some(op.cost()),
        op => op.blocks().is_empty().then_some(1),
    };
    axes > 1 && program[map.body].nodes.iter().map(cost).sum::<Option<u32>>().is_some_and(|sum| sum <= MOST_ADDITIONS)
}

/// The number of nodes in the blocks of `node`.
pub(super) fn size(program: &Program, node: NodeId) -> usize {
    let mut count = 0;
    program[node].op.blocks().into_iter().for_each(|block| program.walk(block, &mut |_| count += 1));
    count
}
