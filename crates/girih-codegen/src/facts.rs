//! What is known about a kernel's values and nodes before any loop is opened.

use girih_ir::{BinaryOp, BlockId, Definition, Kernel, NodeId, Op, Pattern, Program, Sink, SinkKind, Value};
use girih_tile::DType;
use rustc_hash::FxHashMap;

use crate::loops::Extent;
use crate::{Specialisation, Target};

/// A nested array of at most this many elements needs no scratch, and may end up in registers.
pub(crate) const LONGEST_LOCAL: i64 = 64;
/// A loop of at most this many rounds is not worth a vector.
const LONGEST_UNROLLED: usize = 8;
/// The most operations that unrolling may make of one pattern; compilation time grows with them.
const LARGEST_UNROLLED: usize = 96;

pub(crate) struct Facts<'a> {
    pub program: &'a Program,
    pub target: Target,
    kernel: &'a Kernel,
    specialisation: &'a Specialisation,
    /// The extent over which each pattern's index runs.
    ranges: FxHashMap<Value, Value>,
}

impl<'a> Facts<'a> {
    pub fn new(kernel: &'a Kernel, specialisation: &'a Specialisation, target: Target) -> Self {
        let (program, mut ranges) = (kernel.program(), FxHashMap::default());
        program.walk(Program::ROOT, &mut |node| {
            if let Some(pattern) = program[node].op.as_pattern() {
                ranges.extend(program[pattern.body].parameters.iter().copied().zip(pattern.domain.iter().copied()));
            }
        });
        Self { program, target, kernel, specialisation, ranges }
    }

    /// An `int64` as the caller can work it out, unless the kernel computes it.
    pub fn extent(&self, value: Value) -> Option<Extent> {
        match self.program.definition(value) {
            _ if self.program.dtype(value) != DType::I64 => None,
            Definition::Parameter(Program::ROOT, position) => {
                Some(self.specialisation.scalar(position).map_or(Extent::Scalar(position), Extent::Constant))
            }
            _ => self.program.constant(value).map(|constant| Extent::Constant(constant.bits() as i64)),
        }
    }

    /// The value of an `int64` that is the same in every launch.
    pub fn known(&self, value: Value) -> Option<i64> {
        match self.extent(value)? {
            Extent::Constant(value) => Some(value),
            Extent::Scalar(_) => None,
        }
    }

    /// A value that an `int64` exceeds in no launch.
    pub fn bound(&self, value: Value) -> Option<i64> {
        match self.extent(value)? {
            Extent::Constant(value) => Some(value),
            Extent::Scalar(position) => self.specialisation.bound(position),
        }
    }

    /// The number of elements in a value that is small enough for the stack.
    pub fn local_length(&self, value: Value) -> Option<i64> {
        let multiply = |length: i64, &extent: &Value| length.checked_mul(self.known(extent)?.max(1));
        self.program.type_of(value).shape.iter().try_fold(1, multiply).filter(|&length| length <= LONGEST_LOCAL)
    }

    /// Whether a loop along `axis` has too few rounds to fill vectors.
    pub fn is_short(&self, pattern: &Pattern, axis: usize) -> bool {
        match self.known(pattern.domain[axis]) {
            Some(extent) => extent <= crate::specialise::LONGEST_SHORT_AXIS,
            None => !self.is_nested(pattern) && self.specialisation.short_axes.contains(&axis),
        }
    }

    /// Whether a sink adds up floats in any order, so that it may as well add a product without rounding it.
    pub fn can_fuse_products(&self, sink: &Sink) -> bool {
        let (SinkKind::Fold { fold, .. } | SinkKind::KeyedFold { fold, .. }) = &sink.kind else { return false };
        fold.adds(self.program)
            && fold.commutative
            && self.target.has_fma
            && self.program.dtype(sink.values[0]).is_float()
    }

    /// Whether `index` has been checked against `extent` already, wherever `guard` holds.
    pub fn is_checked(&self, index: Value, extent: Value, guard: Option<Value>) -> bool {
        let Definition::Result(node, position) = self.program.definition(index) else { return false };
        match self.program[node].op {
            Op::CheckIndex { extent: own, .. } => own == extent,
            Op::If { condition, then, .. } if Some(condition) == guard => {
                self.is_checked(self.program[then].yields[position], extent, None)
            }
            _ => false,
        }
    }

    /// Whether the results of `pattern` go past the cache.
    pub fn streams_outputs(&self, pattern: &Pattern) -> bool {
        self.specialisation.streams_outputs && !self.is_nested(pattern)
    }

    pub fn has_pages(&self) -> bool {
        !self.specialisation.paged.is_empty()
    }

    /// Whether `array` comes in one of the launch's input tiles.
    pub fn is_input(&self, array: Value) -> bool {
        matches!(self.program.definition(array), Definition::Parameter(Program::ROOT, _))
    }

    pub fn is_paged(&self, array: Value) -> bool {
        self.specialisation.paged.iter().any(|&position| self.kernel.array_parameters()[position] == array)
    }

    /// Whether a sink of `pattern` must drop the records that fall outside its outputs' tiles.
    pub fn is_windowed(&self, pattern: &Pattern, sink: &Sink) -> bool {
        match sink.kind {
            SinkKind::KeyedFold { .. } => !self.is_nested(pattern) && !self.specialisation.has_all_keys,
            SinkKind::Append { .. } | SinkKind::Scatter { .. } => !self.is_nested(pattern),
            _ => false,
        }
    }

    /// The axis along which the elements of `array` are neighbours in memory.
    pub fn unit_axis(&self, array: Value) -> Option<usize> {
        let result = self.kernel.results().iter().position(|&result| result == array);
        if let Some(input) = result.and_then(|result| self.kernel.changed_input(result)) {
            return self.specialisation.unit_axis(input);
        }
        match self.program.definition(array) {
            Definition::Parameter(Program::ROOT, position) => {
                self.specialisation.unit_axis(position - self.kernel.scalar_parameters().len())
            }
            _ => self.program.type_of(array).shape.len().checked_sub(1),
        }
    }

    /// Whether `position` is plainly in `0..extent`.
    pub fn is_below(&self, position: Value, extent: Value) -> bool {
        let range = match self.program.op_of(position) {
            Some(Op::CheckIndex { extent, .. }) => Some(extent),
            _ => self.ranges.get(&position),
        };
        let both = |value: Value| self.known(value).zip(self.known(extent));
        match range {
            Some(&range) => range == extent || both(range).is_some_and(|(range, extent)| range <= extent),
            None => both(position).is_some_and(|(position, extent)| (0..extent).contains(&position)),
        }
    }

    /// Whether `position` is `index`, give or take something that is fixed for the launch.
    pub fn follows(&self, mut position: Value, index: Value) -> bool {
        while position != index {
            position = match self.program.op_of(position) {
                Some(&Op::CheckIndex { index: moving, .. }) => moving,
                Some(&Op::Binary(BinaryOp::Add | BinaryOp::Subtract, moving, by)) if self.extent(by).is_some() => {
                    moving
                }
                Some(&Op::Binary(BinaryOp::Add, by, moving)) if self.extent(by).is_some() => moving,
                _ => return false,
            };
        }
        true
    }

    /// Whether `node` is or holds a pattern that is not unrolled.
    pub fn has_loops(&self, node: NodeId) -> bool {
        let op = &self.program[node].op;
        op.as_pattern().is_some_and(|pattern| !self.is_unrolled(pattern))
            || op.blocks().iter().flat_map(|&block| &self.program[block].nodes).any(|&inner| self.has_loops(inner))
    }

    /// Roughly, the number of statements that `node` becomes.
    pub fn code_size(&self, node: NodeId) -> usize {
        let op = &self.program[node].op;
        let inner = op.blocks().into_iter().flat_map(|block| &self.program[block].nodes);
        self.straight_size(node).unwrap_or_else(|| 4 + inner.map(|&inner| self.code_size(inner)).sum::<usize>())
    }

    /// Whether `block` cannot fail, makes no array, and has only loops that are unrolled.
    pub fn is_straight_block(&self, block: BlockId) -> bool {
        self.block_size(block).is_some()
    }

    pub fn is_unrolled(&self, pattern: &Pattern) -> bool {
        self.is_nested(pattern) && self.unrolled_size(pattern).is_some()
    }

    /// The number of rounds along `axis`. The kernel's own pattern runs on boxes of any size.
    pub fn rounds(&self, pattern: &Pattern, axis: usize) -> Option<i64> {
        self.known(pattern.domain[axis]).filter(|_| self.is_nested(pattern))
    }

    pub fn is_nested(&self, pattern: &Pattern) -> bool {
        pattern.body != self.kernel.pattern().body
    }

    /// The number of operations in a straight node.
    fn straight_size(&self, node: NodeId) -> Option<usize> {
        let node = &self.program[node];
        match &node.op {
            _ if node.results.iter().any(|&result| !self.program.type_of(result).is_scalar()) => None,
            Op::Constant(_) => Some(0),
            Op::Unary(op, _) => Some(op.cost() as usize),
            Op::Binary(op, ..) => Some(op.cost() as usize),
            Op::Select { .. } | Op::Cast(..) | Op::Reinterpret(..) => Some(1),
            Op::Read { array, .. } if self.is_paged(*array) => None,
            Op::Read { array, index } => {
                let mut axes = index.iter().zip(&self.program.type_of(*array).shape);
                (self.is_input(*array) || axes.all(|(&position, &extent)| self.is_below(position, extent))).then_some(1)
            }
            Op::If { then, otherwise, .. } => Some(self.block_size(*then)? + self.block_size(*otherwise)?),
            Op::Pattern(pattern) => self.unrolled_size(pattern),
            _ => None,
        }
    }

    fn block_size(&self, block: BlockId) -> Option<usize> {
        self.program[block].nodes.iter().map(|&node| self.straight_size(node)).sum()
    }

    fn unrolled_size(&self, pattern: &Pattern) -> Option<usize> {
        let multiply = |rounds: usize, &extent: &Value| rounds.checked_mul(self.known(extent)?.try_into().ok()?);
        let rounds = pattern.domain.iter().try_fold(1, multiply)?;
        if rounds > LONGEST_UNROLLED {
            return None;
        }
        let combines = pattern.sinks.iter().map(|sink| match &sink.kind {
            SinkKind::Write => Some(1),
            SinkKind::Fold { fold, .. } => self.block_size(fold.combine).map(|size| size + 1),
            _ => None,
        });
        let round = self.block_size(pattern.body)? + combines.sum::<Option<usize>>()?;
        rounds.checked_mul(round).filter(|&size| size <= LARGEST_UNROLLED)
    }
}
