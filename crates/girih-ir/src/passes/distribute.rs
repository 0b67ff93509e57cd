//! Loop distribution: moves nodes out of the body of a top-level pattern, to stand before it. Lifting and tiling choose
//! which.
//!
//! The axes of the pattern on which a node depends are its *batch*, and become the first axes of its results. The
//! scalars that it needs are computed again beside it. The loops that it needs move with it where they can, so that no
//! loop runs twice. So does a scalar now and then along a long chain, which would else be copied for all that hang on
//! it.

use std::cell::OnceCell;
use std::collections::hash_map::Entry;

use girih_tile::DType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fuse::MOST_NODES;
use super::lift::nested_nodes;
use super::nests::{MOST_AXES, select, uses};
use super::rebuild::{Rebuilder, Rewrite};
use super::refusals::Reason;
use super::simplify::Effects;
use super::survey::{Parameters, Survey, may_be_empty, slice};
use super::tile::Tiling;
use crate::{BlockId, Named, NodeId, Op, Pattern, Program, SinkKind, Value, Values};

/// A scalar that takes more nodes than this to compute again moves instead.
const MOST_COPIED: usize = 32;

/// The nodes that move, each with its tiling if it is to have one.
pub(super) struct Moves<'a> {
    survey: &'a Survey<'a>,
    nodes: FxHashMap<NodeId, Option<Tiling>>,
    checkpoints: OnceCell<FxHashSet<NodeId>>,
    risky: OnceCell<FxHashSet<NodeId>>,
}

impl<'a> Moves<'a> {
    pub fn new(survey: &'a Survey<'a>) -> Self {
        Self { survey, nodes: FxHashMap::default(), checkpoints: OnceCell::new(), risky: OnceCell::new() }
    }

    /// Whether `node`, which is directly in the body of a top-level pattern, has a form at the top level.
    pub fn legal(&self, node: NodeId) -> Result<(), Reason> {
        let (program, nests) = (self.survey.program, self.survey.nests());
        let mut fixed = Values::new();
        program[node].results.iter().for_each(|&result| fixed.extend_from_slice(&program.type_of(result).shape));
        match &program[node].op {
            Op::Named(_, operands) => operands.iter().for_each(|&operand| match &program.type_of(operand).shape[..] {
                [] => fixed.push(operand),
                shape => fixed.extend_from_slice(shape),
            }),
            Op::Pattern(pattern) => {
                fixed.extend_from_slice(&pattern.domain);
                for sink in &pattern.sinks {
                    if matches!(sink.kind, SinkKind::Append { .. }) {
                        return Err(Reason::Varies);
                    }
                    fixed.extend(sink.fold().into_iter().flat_map(|fold| fold.identity.clone()));
                    sink.combine().into_iter().for_each(|combine| fixed.extend(captured(program, combine)));
                }
            }
            _ => return Err(Reason::Controlled),
        }
        if self.would_fail_needlessly(node) {
            return Err(Reason::MayNotRun);
        }
        let rank = nests.extents(program[node].block).len() + self.own_rank(node);
        let is_fixed = |&value: &Value| self.survey.is_top_level(program.block_of(value));
        if rank <= MOST_AXES && fixed.iter().all(is_fixed) { Ok(()) } else { Err(Reason::Varies) }
    }

    /// Whether `node` or what it needs can fail, and would leave an axis that may be empty.
    fn would_fail_needlessly(&self, node: NodeId) -> bool {
        let (program, nests) = (self.survey.program, self.survey.nests());
        let left = select(nests.extents(program[node].block), !nests.of_all(&program[node].results));
        let find_risky = || {
            let mut risky = FxHashSet::default();
            for node in nested_nodes(self.survey) {
                let mut needs = uses(program, node).into_iter().filter_map(|value| program.producer(value));
                if Effects::of(program, node).fails || needs.any(|need| risky.contains(&need)) {
                    risky.insert(node);
                }
            }
            risky
        };
        left.iter().any(|&extent| may_be_empty(program, extent, Parameters::Positive))
            && self.risky.get_or_init(find_risky).contains(&node)
    }

    fn own_rank(&self, node: NodeId) -> usize {
        let program = self.survey.program;
        let ranks = program[node].results.iter().map(|&result| program.type_of(result).shape.len());
        ranks.chain(program[node].op.as_pattern().map(|pattern| pattern.domain.len())).max().unwrap_or(0)
    }

    /// Whether `need` moves along with a node that needs it.
    fn follows(&self, need: NodeId) -> bool {
        self.legal(need).is_ok() || self.checkpoints.get_or_init(|| self.find_checkpoints()).contains(&need)
    }

    /// An `int64` is never one, since an index that is fetched from an array is not known to be in range.
    fn find_checkpoints(&self) -> FxHashSet<NodeId> {
        let (program, mut checkpoints) = (self.survey.program, FxHashSet::default());
        let mut weights = vec![0usize; program.node_count()];
        let is_data = |&result: &Value| program.type_of(result).is_scalar() && program.dtype(result) != DType::I64;
        for node in nested_nodes(self.survey).filter(|&node| self.legal(node).is_err()) {
            let needs = uses(program, node).into_iter().filter_map(|value| program.producer(value));
            let weight = needs.fold(1usize, |weight, need| weight.saturating_add(weights[need.index()]));
            if weight > MOST_COPIED && program[node].results.iter().all(is_data) && !self.would_fail_needlessly(node) {
                checkpoints.insert(node);
            } else {
                weights[node.index()] = weight;
            }
        }
        checkpoints
    }

    /// The nodes of the same body that `node` needs, as far back as those that follow it. `None` if they are so many
    /// that copies of them could make the program much longer.
    pub fn needs(&self, node: NodeId) -> Option<Vec<NodeId>> {
        let program = self.survey.program;
        slice(program, program[node].block, &uses(program, node), MOST_NODES, |need| self.follows(need))
    }

    /// Moves `node`, for which that is legal, and the loops that it needs.
    pub fn add(&mut self, node: NodeId, tiling: Option<Tiling>) {
        let mut pending = vec![(node, tiling)];
        while let Some((node, tiling)) = pending.pop() {
            if let Entry::Vacant(entry) = self.nodes.entry(node) {
                entry.insert(tiling);
                let needs = self.needs(node).into_iter().flatten().filter(|&need| self.follows(need));
                pending.extend(needs.map(|need| (need, None)));
            }
        }
    }

    pub fn apply(self) -> Option<Program> {
        let (rebuilder, (moved, copies)) = (Rebuilder::new(self.survey.program), Default::default());
        (!self.nodes.is_empty()).then(|| Distributor { rebuilder, moves: &self, moved, copies }.run())
    }
}

/// The values from outside `block` that it uses.
fn captured(program: &Program, block: BlockId) -> impl Iterator<Item = Value> {
    let used = program[block].nodes.iter().flat_map(|&node| uses(program, node));
    used.chain(program[block].yields.iter().copied()).filter(move |&value| program.block_of(value) != block)
}

/// Where the result of a moved node now is.
struct Moved {
    array: Value,
    /// The indices of its batch, in the old program.
    batch: Values,
    /// The position of the batch among the array's axes: after the keys of a keyed fold, and else first.
    batch_axis: usize,
}

pub(super) struct Distributor<'a> {
    pub rebuilder: Rebuilder<'a>,
    moves: &'a Moves<'a>,
    moved: FxHashMap<Value, Moved>,
    /// For each read that a tiling redirects, its copy and the position in that along the first of the fold's axes.
    pub copies: FxHashMap<NodeId, (Value, usize, Value)>,
}

/// The axes that a moved node gains, in the old program.
pub(super) struct Batch {
    pub index: Values,
    pub extents: Values,
}

impl<'a> Rewrite<'a> for Distributor<'a> {
    fn rebuilder(&mut self) -> &mut Rebuilder<'a> {
        &mut self.rebuilder
    }

    fn node(&mut self, node: NodeId, into: BlockId) {
        let source = self.rebuilder.source;
        match &source[node].op {
            _ if self.moves.nodes.contains_key(&node) => {
                source[node].results.iter().for_each(|&result| self.stand_in(result, into));
            }
            Op::Read { index, .. } if self.copies.contains_key(&node) => {
                let ((array, axis, position), mut index) = (self.copies[&node], self.rebuilder.get_all(index));
                index[axis] = position;
                self.rebuilder.define(&source[node].results, Op::Read { array, index }, into);
            }
            Op::Read { array, index } if self.moved.contains_key(array) => {
                let index = self.rebuilder.get_all(index);
                let element = self.element(*array, &index, into);
                self.rebuilder.bind(&source[node].results, &[element]);
            }
            Op::Pattern(outer) if self.moves.survey.is_top_level(source[node].block) => {
                for &inner in source[outer.body].nodes.iter().filter(|inner| self.moves.nodes.contains_key(inner)) {
                    self.lift(inner, outer, into);
                }
                self.copy_node(node, into);
            }
            _ => self.copy_node(node, into),
        }
    }
}

impl Distributor<'_> {
    fn element(&mut self, value: Value, index: &[Value], into: BlockId) -> Value {
        let (Moved { array, batch, batch_axis }, mut index) = (&self.moved[&value], Values::from(index));
        index.insert_many(*batch_axis, self.rebuilder.get_all(batch));
        self.rebuilder.read(*array, &index, into)
    }

    /// Fetches a moved result into the body that it came from. For an array that is only read, this is dead code.
    fn stand_in(&mut self, result: Value, into: BlockId) {
        let shape = self.rebuilder.get_all(&self.rebuilder.source.type_of(result).shape);
        let value = if shape.is_empty() {
            self.element(result, &[], into)
        } else {
            let (body, index) = self.rebuilder.open(shape.len(), into);
            let element = self.element(result, &index, body);
            self.rebuilder.write(&shape, body, &[element])[0]
        };
        self.rebuilder.bind(&[result], &[value]);
    }

    fn lift(&mut self, node: NodeId, outer: &Pattern, into: BlockId) {
        let (source, moves) = (self.rebuilder.source, self.moves);
        let axes = moves.survey.nests().of_all(&source[node].results);
        let batch = Batch { index: select(&source[outer.body].parameters, axes), extents: select(&outer.domain, axes) };
        let arrays = match (&source[node].op, &moves.nodes[&node]) {
            (Op::Pattern(_), Some(tiling)) => tiling.apply(self, node, &batch, into),
            _ if moves.legal(node).is_err() => self.scalars(node, &batch, into),
            (Op::Pattern(pattern), None) => {
                (0..pattern.sinks.len()).flat_map(|sink| self.pattern(node, pattern, sink, &batch, into)).collect()
            }
            (Op::Named(named, operands), _) => self.named(node, *named, operands, &batch, into),
            (op, _) => unreachable!("{op:?} cannot move"),
        };
        for (position, (&result, array)) in source[node].results.iter().zip(arrays).enumerate() {
            let kind = source[node].op.as_pattern().map(|pattern| &pattern.sink_of(position).0.kind);
            let batch_axis = usize::from(matches!(kind, Some(SinkKind::KeyedFold { .. })));
            self.moved.insert(result, Moved { array, batch: batch.index.clone(), batch_axis });
        }
    }

    /// Fills `body` with what `node` needs at this index of its batch.
    pub fn prepare(&mut self, node: NodeId, batch: &Batch, index: &[Value], body: BlockId) {
        let (source, moves) = (self.rebuilder.source, self.moves);
        self.rebuilder.bind(&batch.index, index);
        let is_moved = |need| moves.nodes.contains_key(&need);
        let needs = slice(source, source[node].block, &uses(source, node), usize::MAX, is_moved);
        needs.into_iter().flatten().for_each(|need| self.node(need, body));
    }

    /// Opens a pattern over the batch and then `shape`, and gives its domain, its body and its index.
    fn open(&mut self, node: NodeId, batch: &Batch, shape: &[Value], into: BlockId) -> (Values, BlockId, Values) {
        let domain = self.rebuilder.get_all(&[&batch.extents[..], shape].concat());
        let (body, index) = self.rebuilder.open(domain.len(), into);
        self.prepare(node, batch, &index[..batch.index.len()], body);
        (domain, body, index)
    }

    /// An array that `node` takes whole, at each index of the batch.
    fn stacked(&mut self, node: NodeId, array: Value, batch: &Batch, into: BlockId) -> Value {
        let (domain, body, index) = self.open(node, batch, &self.rebuilder.source.type_of(array).shape, into);
        let (index, copy) = (&index[batch.index.len()..], self.rebuilder.get(array));
        let element = match self.moved.contains_key(&array) {
            true => self.element(array, index, body),
            false => self.rebuilder.read(copy, index, body),
        };
        self.rebuilder.write(&domain, body, &[element])[0]
    }

    /// The results of a checkpoint, at each index of the batch.
    fn scalars(&mut self, node: NodeId, batch: &Batch, into: BlockId) -> Values {
        let (domain, body, _) = self.open(node, batch, &[], into);
        self.copy_node(node, body);
        let results = self.rebuilder.get_all(&self.rebuilder.source[node].results);
        self.rebuilder.write(&domain, body, &results)
    }

    fn named(&mut self, node: NodeId, named: Named, operands: &[Value], batch: &Batch, into: BlockId) -> Values {
        let operand = |&operand: &Value| match self.rebuilder.source.type_of(operand).is_scalar() {
            true => self.rebuilder.get(operand),
            false => self.stacked(node, operand, batch, into),
        };
        let operands = operands.iter().map(operand).collect();
        self.rebuilder.target.add(into, Op::Named(named, operands))
    }

    /// One sink of a nested pattern. The top level does not take every mixture of sinks, and merging will rejoin those
    /// that it does.
    fn pattern(&mut self, node: NodeId, pattern: &Pattern, sink: usize, batch: &Batch, into: BlockId) -> Values {
        let stacked = match pattern.sinks[sink].kind {
            SinkKind::Scatter { target, .. } => Some(self.stacked(node, target, batch, into)),
            _ => None,
        };
        let (rank, (domain, body, index)) = (batch.index.len(), self.open(node, batch, &pattern.domain, into));
        self.body_at(pattern, &index[rank..], body);
        let alone = Pattern { sinks: vec![pattern.sinks[sink].clone()], domain: Values::new(), body: pattern.body };
        let mut sinks = self.translate_sinks(&alone, into);
        match &mut sinks[0].kind {
            SinkKind::Fold { kept, .. } | SinkKind::KeyedFold { kept, .. } => {
                *kept = (0..rank).chain(kept.iter().map(|axis| axis + rank)).collect();
            }
            SinkKind::Scan { axis, .. } => *axis += rank,
            SinkKind::Scatter { target, index: position, .. } => {
                *target = stacked.expect("a scatter's target is stacked");
                position.insert_from_slice(0, &index[..rank]);
            }
            SinkKind::Write | SinkKind::Append { .. } | SinkKind::Whole { .. } => {}
        }
        self.rebuilder.close(&domain, body, sinks)
    }
}
