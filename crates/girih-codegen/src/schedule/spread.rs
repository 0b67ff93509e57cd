//! How a body's values would differ across the lanes of a gang, and what its nodes would cost there.
//!
//! Costs are rough times for one index of the gang's axis, in scalar additions.

use girih_ir::{BinaryOp, BlockId, NodeId, Op, Pattern, Sink, SinkKind, Value};
use girih_tile::DType;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::Facts;

/// The cost of a scalar step when a vector does it.
pub(super) const SHARE: f32 = 0.25;
/// Taking a scalar out of a vector, and putting one back.
pub(super) const CROSSING: f32 = 2.0;
/// Starting a vector loop.
const LOOP_OVERHEAD: f32 = 7.0;
/// The combines that make one record of a loop's lanes.
const HALVINGS: f32 = 4.0;
const SHORTEST_VECTOR_LOOP: f32 = 8.0;
/// The elements that each lane may copy to the stack.
const MOST_STAGED: i64 = 2048;
/// Guesses, for loops whose length is not compiled in.
const PATTERN_ROUNDS: f32 = 128.0;
const WHILE_ROUNDS: f32 = 8.0;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Uniform,
    /// The same in every lane, except at an edge.
    Steady,
    /// One more in each lane, with the same exception.
    Consecutive,
    Varying,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    /// With all lanes together. Infinite where they cannot be.
    pub together: f32,
    /// With no gang on this axis.
    pub alone: f32,
    /// The part of `alone` that a vector loop further in would not share out.
    strided: f32,
}

/// A read in nested loops that each lane makes from a row of its own, again and again. The rows are first copied side
/// by side, so that the loops load whole vectors.
#[derive(Clone)]
pub(crate) struct Staging {
    pub read: NodeId,
    /// The loops around the read, which makes no access unless each has rounds.
    pub extents: Vec<Value>,
    /// The indices and extents of those that move it.
    pub axes: Vec<(Value, Value)>,
    /// The most elements that a row can have.
    pub capacity: i64,
    /// The outermost loop, if it only repeats the read and its length is known.
    pub repeating: Option<(Value, i64)>,
}

pub(super) struct Spread<'a> {
    facts: &'a Facts<'a>,
    classes: FxHashMap<Value, Class>,
    /// The nested loops around the node in hand, by index and extent. A branch or a `while` is `None`.
    loops: Vec<Option<(Value, Value)>>,
    nested: FxHashSet<Value>,
    pub stagings: Vec<Staging>,
    /// The capacity of all stagings so far.
    pub staged: i64,
    /// The cost of the varying steps, by the logarithm of their operands' size.
    pub by_size: [f32; 4],
    /// Whether the lanes read at positions that come from the data.
    pub gathers: bool,
}

impl Cost {
    fn new(together: f32, alone: f32) -> Self {
        Self { together, alone, strided: 0.0 }
    }

    pub fn lanewise(cost: f32) -> Self {
        Self::new(cost * SHARE, cost)
    }

    pub fn by_lane(cost: f32) -> Self {
        Self::new(cost + CROSSING, cost)
    }

    pub fn times(self, factor: f32) -> Self {
        Self { together: self.together * factor, alone: self.alone * factor, strided: self.strided * factor }
    }

    pub fn plus(self, other: Self) -> Self {
        let strided = self.strided + other.strided;
        Self { together: self.together + other.together, alone: self.alone + other.alone, strided }
    }
}

impl<'a> Spread<'a> {
    pub fn new(facts: &'a Facts<'a>, index: Value) -> Self {
        let classes = [(index, Class::Consecutive)].into_iter().collect();
        Self {
            facts,
            classes,
            loops: Vec::new(),
            nested: FxHashSet::default(),
            stagings: Vec::new(),
            staged: 0,
            by_size: [0.0; 4],
            gathers: false,
        }
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.class(value) == Class::Uniform
    }

    /// Must be given the nodes in their order.
    pub fn node(&mut self, node: NodeId) -> Cost {
        let (program, results) = (self.facts.program, &self.facts.program[node].results);
        let op = &program[node].op;
        let mut cost = match op {
            Op::Read { array, index } => self.read(node, *array, index),
            Op::Pattern(pattern) => self.pattern(pattern),
            Op::If { then, otherwise, .. } => self.guarded(*then).plus(self.guarded(*otherwise)),
            Op::While { body, .. } => {
                let (round, mut reads) = (self.guarded(*body), false);
                program.walk(*body, &mut |inner| {
                    reads |= !program[inner].op.is_scalar() && !is_control(&program[inner].op)
                });
                Cost::new(if reads { f32::INFINITY } else { WHILE_ROUNDS * round.together }, WHILE_ROUNDS * round.alone)
            }
            _ if op.is_scalar() => self.scalar_cost(op),
            _ => Cost::new(f32::INFINITY, PATTERN_ROUNDS),
        };
        // An array may start as a copy of a paged one.
        let fits_lanes = |&result: &Value| {
            program.type_of(result).is_scalar() || self.facts.local_length(result).is_some() && !self.facts.has_pages()
        };
        if !results.iter().all(fits_lanes) {
            cost.together = f32::INFINITY;
        }
        let class = self.class_of(op);
        if class == Class::Varying && op.blocks().is_empty() {
            let sized = op.operands().into_iter().chain(results.iter().copied());
            let sized =
                sized.filter(|&value| self.class(value) != Class::Consecutive).map(|value| program.dtype(value));
            let size = if let Op::Read { array, .. } = op {
                Some(program.dtype(*array).size())
            } else {
                sized.map(|dtype| dtype.size()).max()
            };
            self.by_size[size.unwrap_or(1).ilog2() as usize] += cost.alone * self.rounds_around();
        }
        self.define(results, class);
        cost
    }

    fn class(&self, value: Value) -> Class {
        self.classes.get(&value).copied().unwrap_or(Class::Uniform)
    }

    fn define(&mut self, values: &[Value], class: Class) {
        self.classes.extend(values.iter().map(|&value| (value, class)));
        if !self.loops.is_empty() {
            self.nested.extend(values);
        }
    }

    fn class_of(&self, op: &Op) -> Class {
        use {BinaryOp::*, Class::*};
        let classes: Vec<_> = op.operands().iter().map(|&operand| self.class(operand)).collect();
        match (op, &classes[..]) {
            _ if !op.blocks().is_empty() => Varying,
            (Op::Require { value, .. }, _) => self.class(*value),
            (Op::Binary(Add | Minimum | Maximum, ..), [Uniform | Steady, Consecutive])
            | (Op::Binary(Add | Subtract | Minimum | Maximum | Remainder, ..), [Consecutive, Uniform | Steady])
            | (Op::CheckIndex { .. }, [Consecutive, Uniform])
            | (Op::Select { .. }, [Uniform | Steady, Consecutive, Consecutive]) => Consecutive,
            (Op::Binary(Less | LessEqual, ..), [Uniform | Steady, Consecutive])
            | (Op::Binary(Less | LessEqual | FloorDivide, ..), [Consecutive, Uniform | Steady]) => Steady,
            (Op::Read { .. } | Op::Cast(..), _) if classes.contains(&Steady) => Varying,
            _ => classes.into_iter().max().map_or(Uniform, |class| if class == Consecutive { Varying } else { class }),
        }
    }

    fn scalar_cost(&self, step: &Op) -> Cost {
        use BinaryOp::*;
        let program = self.facts.program;
        match *step {
            Op::Constant(_) => Cost::default(),
            Op::Binary(op @ (FloorDivide | Remainder), ..) if self.class_of(step) != Class::Varying => {
                Cost::lanewise(op.cost() as f32)
            }
            Op::Unary(op, _) => Cost::lanewise(op.cost() as f32),
            Op::Binary(op @ (FloorDivide | Remainder), ..) => Cost::by_lane(op.cost() as f32),
            Op::Binary(op @ Power, base, _) if program.dtype(base).is_integer() => Cost::by_lane(op.cost() as f32),
            Op::Binary(ShiftLeft | ShiftRight, _, count) if program.constant(count).is_none() => Cost::by_lane(2.0),
            Op::Binary(op, ..) => Cost::lanewise(op.cost() as f32),
            Op::Cast(DType::U64, from) if program.dtype(from).is_float() => Cost::by_lane(4.0),
            Op::Cast(to, from) if to.is_integer() && program.dtype(from).is_float() => Cost::lanewise(6.0),
            Op::CheckIndex { .. } | Op::Segment { .. } => Cost::new(1.5, 3.0),
            _ => Cost::lanewise(1.0),
        }
    }

    fn read(&mut self, read: NodeId, array: Value, index: &[Value]) -> Cost {
        let unit_axis = self.facts.unit_axis(array);
        let moving = || (0..index.len()).filter(|&axis| self.class(index[axis]) > Class::Steady);
        let is_contiguous =
            moving().all(|axis| Some(axis) == unit_axis && self.class(index[axis]) == Class::Consecutive);
        let (first, gathers) = (moving().next(), moving().any(|axis| self.class(index[axis]) == Class::Varying));
        self.gathers |= gathers;
        match first {
            _ if self.facts.is_paged(array) => Cost::new(f32::INFINITY, 4.0),
            None => Cost::lanewise(1.0),
            Some(_) if is_contiguous => Cost { strided: 1.0, ..Cost::lanewise(1.0) },
            Some(_) => match self.staging(read, index).filter(|_| self.facts.is_input(array)) {
                Some(staging) => {
                    let length: f32 = staging.axes.iter().map(|&(_, extent)| self.rounds(extent)).product();
                    self.staged += staging.capacity;
                    self.stagings.push(staging);
                    Cost::new(SHARE + length / self.rounds_around(), 1.0)
                }
                None => Cost::new(1.0, 1.0),
            },
        }
    }

    fn staging(&self, read: NodeId, index: &[Value]) -> Option<Staging> {
        let loops: Vec<_> = self.loops.iter().copied().collect::<Option<_>>()?;
        let is_ready = |value: &Value| !self.nested.contains(value) || self.facts.program.constant(*value).is_some();
        let (axes, repeating): (Vec<(Value, Value)>, Vec<_>) = loops.iter().partition(|(at, _)| index.contains(at));
        let extents: Vec<_> = loops.iter().map(|&(_, extent)| extent).collect();
        let multiply =
            |length: i64, &(_, extent): &(Value, Value)| length.checked_mul(self.facts.bound(extent)?.max(0));
        let capacity = axes.iter().try_fold(1, multiply)?;
        let is_plain = |position: &Value| is_ready(position) || axes.iter().any(|(at, _)| at == position);
        let repeats = repeating.iter().any(|&(_, extent)| self.rounds(extent) > 1.0);
        let fits = (1..=MOST_STAGED - self.staged).contains(&capacity)
            && index.iter().all(is_plain)
            && extents.iter().all(is_ready);
        let outermost = repeating.first().filter(|&first| first == &loops[0]);
        let repeating =
            outermost.and_then(|&(at, extent)| Some((at, self.facts.known(extent).filter(|&rounds| rounds > 1)?)));
        (repeats && fits).then_some(Staging { read, extents, axes, capacity, repeating })
    }

    fn pattern(&mut self, pattern: &Pattern) -> Cost {
        let (program, depth) = (self.facts.program, self.loops.len());
        let body = &program[pattern.body];
        // A pattern of no axes hides its values all the same.
        self.loops.extend(body.parameters.iter().zip(&pattern.domain).map(|(&at, &extent)| Some((at, extent))));
        self.loops.extend(pattern.domain.is_empty().then_some(None));
        self.define(&body.parameters, Class::Uniform);
        let nodes = self.block(pattern.body);
        let sinks = pattern.sinks.iter().fold(Cost::default(), |cost, sink| cost.plus(self.sink(sink)));
        let round = nodes.plus(sinks);
        self.loops.truncate(depth);
        let rounds: f32 = pattern.domain.iter().map(|&extent| self.rounds(extent)).product();
        let has_vector_loop = pattern.domain.last().is_some_and(|&extent| self.rounds(extent) >= SHORTEST_VECTOR_LOOP)
            && body.nodes.iter().all(|&node| program[node].op.blocks().is_empty())
            && pattern.sinks.iter().all(|sink| match &sink.kind {
                SinkKind::Fold { fold, .. } => fold.commutative,
                kind => *kind == SinkKind::Write,
            });
        let alone = match has_vector_loop {
            true => {
                rounds * (round.alone * SHARE + round.strided) + LOOP_OVERHEAD + nodes.alone + HALVINGS * sinks.alone
            }
            false => rounds * round.alone,
        };
        let lanes_agree = pattern.domain.iter().all(|&extent| self.is_uniform(extent));
        Cost::new(
            if lanes_agree && round.together.is_finite() { rounds * round.together } else { f32::INFINITY },
            alone,
        )
    }

    /// A nested pattern's.
    fn sink(&mut self, sink: &Sink) -> Cost {
        let combine = sink.combine().map_or(Cost::lanewise(1.0), |combine| self.guarded(combine));
        match sink.kind {
            SinkKind::Write | SinkKind::Fold { .. } | SinkKind::Scan { .. } => combine,
            SinkKind::KeyedFold { .. } | SinkKind::Scatter { .. } | SinkKind::Whole { .. } => {
                combine.plus(Cost::by_lane(2.0))
            }
            SinkKind::Append { .. } => Cost::new(f32::INFINITY, 4.0),
        }
    }

    /// A block that may not run.
    pub fn guarded(&mut self, block: BlockId) -> Cost {
        self.loops.push(None);
        self.define(&self.facts.program[block].parameters, Class::Varying);
        let cost = self.block(block);
        self.loops.pop();
        cost
    }

    fn block(&mut self, block: BlockId) -> Cost {
        self.facts.program[block].nodes.iter().fold(Cost::default(), |cost, &node| cost.plus(self.node(node)))
    }

    fn rounds(&self, extent: Value) -> f32 {
        self.facts.known(extent).map_or(PATTERN_ROUNDS, |rounds| rounds.clamp(1, 1 << 16) as f32)
    }

    fn rounds_around(&self) -> f32 {
        self.loops.iter().flatten().map(|&(_, extent)| self.rounds(extent)).product()
    }
}

fn is_control(op: &Op) -> bool {
    matches!(op, Op::If { .. } | Op::While { .. })
}
