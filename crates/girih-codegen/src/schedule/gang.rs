//! Decides whether one loop runs as a gang of vector lanes, and how.
//!
//! Nested patterns run in all lanes together where that is cheaper than vectorising their own loops: when those are
//! short, or read the same few rows many times. What cannot run together is done by the lanes in turn, so that a costly
//! function is still computed by vectors on its way to a scan, a filter or a keyed fold.

use girih_ir::{NodeId, Op, Pattern, Sink, SinkKind};
use rustc_hash::FxHashMap;

use super::spread::{CROSSING, Cost, SHARE, Spread, Staging};
use super::{Company, Schedule, SinkLevels};
use crate::facts::Facts;
use crate::loops::Extent;

/// A body that costs this much is compiled only once, with no loop for the remainder.
const HEAVY: f32 = 24.0;
/// A costly body is a chain of dependent steps. Up to the first of these sizes it takes four vectors of each value to
/// keep the processor busy; beyond the second, one does, and compiles sooner.
const SHORT_BODY: usize = 192;
const LONG_BODY: usize = 400;
/// A body of more nodes than this would take a C compiler many seconds.
const LONGEST_BODY: usize = 2048;
/// The least that a gang must save on a loop with others inside it.
const LEAST_OUTER_SAVING: f32 = 8.0;
const MOST_LANES: usize = 64;
const MOST_STAGED_LANES: usize = 16;

pub(crate) struct Gang {
    pub lanes: u8,
    pub tail: Tail,
    /// The level's nodes that run together, each with the reads to stage before it. The others run in turn.
    pub together: FxHashMap<NodeId, Vec<Staging>>,
    /// For each sink of an innermost loop.
    pub sinks: Vec<Feeding>,
    /// For an outer loop, how many lanes take their turn as one jammed round.
    pub jammed: i64,
}

/// What becomes of the indices after the last full gang.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tail {
    /// A gang whose spare lanes repeat the last index.
    Padded,
    /// A gang that ends with the loop, and so repeats some indices. A loop too short for that is scalar.
    Overlapped,
    /// As overlapped, but within the loop. One that is too short is padded.
    Sliding,
    Scalar,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Feeding {
    /// Each lane has elements of its own in the results.
    Together,
    /// Each lane folds a partial result.
    InLanes,
    InTurn,
}

impl Gang {
    /// For the loop at `depth`, unless scalar code would do as well.
    pub(super) fn plan(
        facts: &Facts<'_>,
        pattern: &Pattern,
        schedule: &Schedule,
        depth: usize,
        company: Company,
    ) -> Option<Self> {
        let (program, axis, nodes) = (facts.program, schedule.order[depth], &schedule.levels[depth + 1]);
        let (is_innermost, rounds) = (depth + 1 == schedule.order.len(), facts.rounds(pattern, axis));
        if facts.target.vector_bytes == 0 || nodes.len() > LONGEST_BODY || rounds.is_some_and(|rounds| rounds < 4) {
            return None;
        }
        let mut spread = Spread::new(facts, program[pattern.body].parameters[axis]);
        let (mut total, mut together) = (Cost::default(), FxHashMap::default());
        for &node in nodes {
            let (sizes, cost) = (spread.by_size, spread.node(node));
            let stagings = std::mem::take(&mut spread.stagings);
            if cost.together <= cost.alone + CROSSING {
                total = total.plus(cost);
                together.insert(node, stagings);
            } else if program[node].results.iter().all(|&result| program.type_of(result).is_scalar()) {
                (total, spread.by_size) = (total.plus(Cost::by_lane(0.0)), sizes);
            } else {
                return None;
            }
        }
        let (mut sinks, is_heavy) = (Vec::new(), total.alone >= HEAVY);
        // Loops that run in turn take nearly all the time, and gain more by being jammed.
        if !is_heavy && nodes.iter().any(|&node| !together.contains_key(&node) && facts.has_loops(node)) {
            return None;
        }
        // Such rows are mostly short, and each read waits for memory. Lanes would add only branches to mispredict.
        let is_row = matches!(program.op_of(pattern.domain[axis]), Some(Op::Segment { .. }));
        if !is_heavy && is_row && spread.gathers {
            return None;
        }
        for (sink, levels) in pattern.sinks.iter().zip(&schedule.sinks).filter(|_| is_innermost) {
            sinks.push(feeding(facts, pattern, &spread, sink, levels, axis));
            total = total.plus(match sinks[sinks.len() - 1] {
                Feeding::InTurn => Cost::by_lane(0.0).times((1 + sink.values.len()) as f32),
                _ => sink.combine().map_or(Cost::default(), |block| spread.guarded(block)).plus(Cost::lanewise(2.0)),
            });
        }
        if total.alone - total.together <= if is_innermost { SHARE } else { LEAST_OUTER_SAVING } {
            return None;
        }

        let has_turns = !is_innermost || together.len() < nodes.len() || sinks.contains(&Feeding::InTurn);
        let can_repeat =
            |(sink, feeding): (&Sink, &Feeding)| sink.kind == SinkKind::Write || *feeding == Feeding::InLanes;
        let has_loops = nodes.iter().any(|&node| facts.has_loops(node));
        let tail = match pattern.sinks.iter().zip(&sinks).all(can_repeat) {
            _ if has_turns => Tail::Padded,
            true if has_loops || is_heavy => Tail::Sliding,
            false if has_loops || is_heavy => Tail::Padded,
            true => Tail::Overlapped,
            false => Tail::Scalar,
        };
        let mut gang = Self { lanes: 0, tail, together, sinks, jammed: 1 };
        let is_long = depth == 0 && matches!(facts.extent(pattern.domain[axis]), Some(Extent::Scalar(_)));
        let lanes = gang.choose_lanes(facts, pattern, spread.by_size, is_long && company == Company::Alone);
        let lanes = if spread.staged > 0 { lanes.min(MOST_STAGED_LANES) } else { lanes };
        gang.lanes = rounds.map_or(lanes, |rounds| lanes.min(1 << rounds.ilog2())) as u8;
        Some(gang)
    }

    pub fn has_turns(&self, nodes: &[NodeId]) -> bool {
        self.together.len() < nodes.len() || self.sinks.contains(&Feeding::InTurn)
    }

    /// Several registers of each value give the processor independent steps to overlap. A loop has room for more if it
    /// is long, and has the registers to itself.
    fn choose_lanes(&self, facts: &Facts<'_>, pattern: &Pattern, by_size: [f32; 4], has_room: bool) -> usize {
        let fields = |feeding: Feeding| {
            let sinks = pattern.sinks.iter().zip(&self.sinks).filter(move |(_, own)| **own == feeding);
            sinks.flat_map(|(sink, _)| &sink.values).map(|&value| facts.program.dtype(value).size())
        };
        let all: f32 = by_size.iter().sum();
        let widest = |least: f32| (0..4).rev().find(|&power| by_size[power] > least).map(|power| 1usize << power);
        let (size, registers) = match (self.tail, fields(Feeding::InLanes).count()) {
            (Tail::Padded | Tail::Sliding, _) => {
                let length: usize = self.together.keys().map(|&node| facts.code_size(node)).sum();
                let is_chain =
                    has_room && length <= SHORT_BODY && !self.together.keys().any(|&node| facts.has_loops(node));
                (
                    widest(all / 5.0),
                    if is_chain {
                        4
                    } else if length > LONG_BODY {
                        1
                    } else {
                        2
                    },
                )
            }
            (_, 0) => (widest(0.0).max(fields(Feeding::Together).max()), if has_room { 2 } else { 1 }),
            // Masks that change width lengthen the chain, as in the argmin of float32.
            (_, 2) if fields(Feeding::InLanes).min() < fields(Feeding::InLanes).max() => {
                (fields(Feeding::InLanes).min(), 2)
            }
            (_, count) => (widest(0.0).max(fields(Feeding::InLanes).max()), if has_room && count <= 3 { 4 } else { 2 }),
        };
        // A loop that is not short has at least eight rounds, and so can overlap its last gang of that many.
        let fewest = if self.tail == Tail::Overlapped && facts.target.vector_bytes > 16 { 8 } else { 4 };
        (registers * facts.target.vector_bytes / size.unwrap_or(8)).clamp(fewest, MOST_LANES)
    }
}

fn feeding(
    facts: &Facts<'_>,
    pattern: &Pattern,
    spread: &Spread<'_>,
    sink: &Sink,
    levels: &SinkLevels,
    axis: usize,
) -> Feeding {
    let (rank, own) = (pattern.domain.len(), facts.program[pattern.body].parameters[axis]);
    let is_apart = match &sink.kind {
        _ if sink.combine().is_some_and(|block| !facts.is_straight_block(block)) => false,
        SinkKind::Write => true,
        SinkKind::Whole { .. } => false,
        SinkKind::Fold { fold, .. } | SinkKind::KeyedFold { fold, .. } if levels.home < rank => {
            return if fold.commutative { Feeding::InLanes } else { Feeding::InTurn };
        }
        SinkKind::Fold { .. } => true,
        SinkKind::KeyedFold { kept, .. } => kept.contains(&axis) && levels.key < rank,
        SinkKind::Scan { axis: along, .. } => *along != axis,
        SinkKind::Append { leading, .. } => *leading < rank && facts.program.type_of(sink.values[0]).is_scalar(),
        SinkKind::Scatter { index, .. } => {
            let moving = index.iter().chain(&sink.guard).filter(|&&value| !spread.is_uniform(value));
            moving.eq([&own])
        }
    };
    if is_apart { Feeding::Together } else { Feeding::InTurn }
}
