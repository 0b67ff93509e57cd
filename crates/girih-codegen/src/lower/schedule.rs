//! Decides how one pattern's loops run on a CPU.
//!
//! The innermost loop does nearly all the work, so only it is chosen: of the axes that can legally move there, the one
//! that leaves it the least to compute and the fewest strided accesses. The others keep their order. A level is a
//! number of open loops, and each node goes to the lowest level at which all that it depends on exists.
//!
//! A fold over the innermost axis is a chain in which each step waits for the last. If the fold is commutative, the
//! chain is cut into a fixed number of lanes, which a vector unit can advance together. Which lane takes an element
//! depends only on its distance from the start of the loop, so results are repeatable.

use girih_ir::{NodeId, Op, Pattern, Sink, SinkKind, Value};
use rustc_hash::FxHashMap;

use super::facts::Facts;
use crate::loops::Role;

const LANES: i64 = 16;
/// Vectorising a body of more nodes than this takes a C compiler many seconds.
const LONGEST_VECTOR_BODY: usize = 2048;
/// Costs in additions, as `UnaryOp::cost` counts them.
const STRIDED_READ_COST: u32 = 16;
const STRIDED_WRITE_COST: u32 = 24;
const NESTED_LOOP_COST: u32 = 200;

pub(super) struct Schedule {
    /// The axes, from the outermost loop to the innermost.
    pub order: Vec<usize>,
    /// The body's nodes at each level.
    pub levels: Vec<Vec<NodeId>>,
    pub sinks: Vec<SinkLevels>,
    pub outer_role: Role,
    pub innermost: Innermost,
}

#[derive(Clone, Copy)]
pub(super) struct SinkLevels {
    /// Where the key is tested, or an append's items get their positions.
    pub key: usize,
    /// Where it is settled which elements of the results the sink changes. Below the innermost level, a fold holds
    /// them in variables while the remaining loops run.
    pub home: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Innermost {
    Plain(Role),
    /// Blocks of so many indices, each run as a vector loop, and then the rest one by one.
    Lanes(i64),
}

impl Schedule {
    pub fn new(facts: &Facts<'_>, pattern: &Pattern) -> Self {
        let body = Body::new(facts, pattern);
        let rank = pattern.domain.len();
        let legal = (0..rank).rev().filter(|&axis| pattern.sinks.iter().all(|sink| can_go_last(sink, axis, rank)));
        let last = legal.min_by_key(|&axis| (facts.known(pattern.domain[axis]) == Some(1), body.cost(axis)));
        let order: Vec<_> = (0..rank).filter(|&axis| Some(axis) != last).chain(last).collect();

        let level = |axes: u64| order.iter().rposition(|&axis| axes >> axis & 1 == 1).map_or(0, |depth| depth + 1);
        let mut levels = vec![Vec::new(); rank + 1];
        body.nodes.iter().for_each(|&(node, axes)| levels[level(axes)].push(node));
        let sink_levels = |sink: &Sink| match &sink.kind {
            SinkKind::Fold { kept, .. } => SinkLevels { key: 0, home: level(mask(kept)) },
            SinkKind::KeyedFold { key, kept, .. } => {
                let key = level(body.axes_of(sink.guard.iter().chain([key])));
                // Where the guard is false, or outside a window, the key may name no element.
                SinkLevels {
                    key,
                    home: if sink.guard.is_some() || facts.is_windowed(pattern, sink) {
                        rank
                    } else {
                        key.max(level(mask(kept)))
                    },
                }
            }
            SinkKind::Append { leading, .. } => SinkLevels { key: *leading, home: rank },
            _ => SinkLevels { key: 0, home: rank },
        };
        let sinks: Vec<_> = pattern.sinks.iter().map(sink_levels).collect();

        let is_straight = |nodes: &[NodeId]| nodes.iter().all(|&node| facts.is_straight(node));
        let (outer_role, innermost) = match last {
            _ if facts.is_unrolled(pattern) => (Role::Unrolled, Innermost::Plain(Role::Unrolled)),
            Some(axis) if levels[rank].len() <= LONGEST_VECTOR_BODY && is_straight(&levels[rank]) => {
                (Role::Serial, vectorise(facts, pattern, &sinks, axis))
            }
            _ => (Role::Serial, Innermost::Plain(Role::Serial)),
        };
        Self { order, levels, sinks, outer_role, innermost }
    }
}

/// How to run an innermost loop over `axis` whose body is straight.
fn vectorise(facts: &Facts<'_>, pattern: &Pattern, levels: &[SinkLevels], axis: usize) -> Innermost {
    let rank = pattern.domain.len();
    let is_independent = |(sink, levels): (&Sink, &SinkLevels)| match &sink.kind {
        SinkKind::Write => true,
        SinkKind::Fold { kept, fold } | SinkKind::KeyedFold { kept, fold, .. } => {
            let apart = kept.contains(&axis) || levels.home < rank && fold.commutative;
            apart && levels.key < rank && facts.is_straight_block(fold.combine)
        }
        SinkKind::Append { .. } | SinkKind::Scan { .. } | SinkKind::Scatter { .. } => false,
    };
    match facts.rounds(pattern, axis) {
        _ if !pattern.sinks.iter().zip(levels).all(is_independent) => Innermost::Plain(Role::Serial),
        _ if levels.iter().all(|levels| levels.home == rank) => Innermost::Plain(Role::Vector),
        Some(rounds) if rounds < LANES / 2 => Innermost::Plain(Role::Serial),
        Some(rounds) if rounds % LANES >= LANES / 2 => Innermost::Lanes(LANES / 2),
        _ => Innermost::Lanes(LANES),
    }
}

/// Whether each element of the results takes its records in an allowed order when `axis` is moved innermost.
fn can_go_last(sink: &Sink, axis: usize, rank: usize) -> bool {
    match &sink.kind {
        SinkKind::Write | SinkKind::Scan { .. } => true,
        SinkKind::Fold { kept, fold } | SinkKind::KeyedFold { kept, fold, .. } => {
            fold.commutative || kept.contains(&axis) || (axis + 1..rank).all(|later| kept.contains(&later))
        }
        SinkKind::Append { .. } | SinkKind::Scatter { .. } => axis + 1 == rank,
    }
}

fn mask(axes: &[usize]) -> u64 {
    axes.iter().fold(0, |mask, axis| mask | 1 << axis)
}

/// A pattern's body, with a bit for each axis on which a node or a value depends.
struct Body<'a> {
    facts: &'a Facts<'a>,
    pattern: &'a Pattern,
    nodes: Vec<(NodeId, u64)>,
    values: FxHashMap<Value, u64>,
}

impl<'a> Body<'a> {
    fn new(facts: &'a Facts<'a>, pattern: &'a Pattern) -> Self {
        let block = &facts.program[pattern.body];
        let values = block.parameters.iter().enumerate().map(|(axis, &index)| (index, 1 << axis)).collect();
        let mut body = Self { facts, pattern, nodes: Vec::new(), values };
        for &node in &block.nodes {
            let axes = body.axes_of(&facts.program.free_values(node));
            body.values.extend(facts.program[node].results.iter().map(|&result| (result, axes)));
            body.nodes.push((node, axes));
        }
        body
    }

    fn axes_of<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> u64 {
        values.into_iter().filter_map(|value| self.values.get(value)).fold(0, |all, axes| all | axes)
    }

    /// The cost of one round of the innermost loop, were it over `axis`.
    fn cost(&self, axis: usize) -> u32 {
        let moves = |axes: u64| axes >> axis & 1 == 1;
        let node_cost = |&(node, _): &(NodeId, u64)| match &self.facts.program[node].op {
            Op::Unary(op, _) => op.cost(),
            Op::Binary(op, ..) => op.cost(),
            Op::Read { array, index } => {
                let across = index.iter().enumerate().filter(|&(at, _)| Some(at) != self.facts.unit_axis(*array));
                if moves(self.axes_of(across.map(|(_, position)| position))) { STRIDED_READ_COST } else { 0 }
            }
            Op::Pattern(_) | Op::While { .. } | Op::Copy(_) => NESTED_LOOP_COST,
            _ => 1,
        };
        let sink_cost = |sink: &Sink| {
            let is_strided = match &sink.kind {
                SinkKind::Fold { kept, .. } => kept.contains(&axis) && kept.last() != Some(&axis),
                SinkKind::KeyedFold { key, kept, .. } => {
                    moves(self.axes_of([key])) || kept.contains(&axis) && kept.last() != Some(&axis)
                }
                _ => axis + 1 != self.pattern.domain.len(),
            };
            if is_strided { STRIDED_WRITE_COST * sink.values.len() as u32 } else { 0 }
        };
        let nodes = self.nodes.iter().filter(|(_, axes)| moves(*axes)).map(node_cost);
        nodes.chain(self.pattern.sinks.iter().map(sink_cost)).sum()
    }
}
