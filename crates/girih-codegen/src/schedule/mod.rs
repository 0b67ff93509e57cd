//! Decides how one pattern's loops run on a CPU.
//!
//! The innermost loop does nearly all the work, so only it is chosen: of the axes that can legally move there, the one
//! that leaves it the least to compute and the fewest strided accesses. The others keep their order. A level is a
//! number of open loops, and each node goes to the lowest level at which all that it depends on exists.
//!
//! A loop then runs as a [`gang`] of vector lanes if that pays. A fold over the innermost axis is a chain in which each
//! step waits for the last; if it is commutative, each lane folds a part. Which lane takes an element depends only on
//! its distance from the start of the loop, so results are repeatable. Failing a gang, a few rounds of a loop may be
//! jammed together, so that the loops inside them use each value that they load several times.

mod body;
mod gang;
mod spread;

use girih_ir::{NodeId, Pattern, Sink, SinkKind};

use self::body::Body;
pub(crate) use self::gang::{Feeding, Gang, Tail};
pub(crate) use self::spread::Staging;
use crate::facts::Facts;

/// With two vectors of lanes, this many rounds keep eight sums going, which hides the time of a multiply-add.
const JAMMED_ROUNDS: i64 = 4;
/// The most statements in a round that is jammed.
const LARGEST_JAMMED: usize = 100;
/// A strand's turn has so many gangs of an innermost loop, or at least so many rows. It gains little beyond a kilobyte.
const GANGS_IN_A_TURN: i64 = 4;
const ROWS_IN_A_TURN: i64 = 2;

pub(crate) struct Schedule {
    /// The axes, from the outermost loop to the innermost.
    pub order: Vec<usize>,
    /// How each of those loops runs.
    pub runs: Vec<Run>,
    /// The body's nodes at each level.
    pub levels: Vec<Vec<NodeId>>,
    pub sinks: Vec<SinkLevels>,
    /// An axis that is cut, outside all loops, into strips of this length.
    pub strips: Option<(usize, i64)>,
    /// Whether the rounds may run in any order, and would gain by reading in more places at once.
    pub has_strands: bool,
}

/// What runs beside a pattern.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Company {
    Alone,
    /// The other copies of a jammed round, which need registers too.
    Copies,
    /// The other lanes of a gang, so that no loop can be another.
    Lanes,
}

pub(crate) enum Run {
    Serial,
    Unrolled,
    /// So many rounds at a time. A power of two, unless the loop's length is known.
    Jammed(i64),
    Gang(Gang),
}

impl Run {
    /// The rounds that are taken at once.
    pub fn width(&self) -> i64 {
        match self {
            Self::Serial | Self::Unrolled => 1,
            Self::Jammed(copies) => *copies,
            Self::Gang(gang) => gang.lanes.into(),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct SinkLevels {
    /// Where the key is tested, or an append's items get their positions.
    pub key: usize,
    /// Where it is settled which elements of the results the sink changes. Below the innermost level, a fold holds
    /// them in variables while the remaining loops run.
    pub home: usize,
    /// Whether it is a filter of single items, which is run without a branch.
    pub is_sifted: bool,
}

impl Schedule {
    pub fn new(facts: &Facts<'_>, pattern: &Pattern, company: Company) -> Self {
        let body = Body::new(facts, pattern);
        let rank = pattern.domain.len();
        let legal = (0..rank).rev().filter(|&axis| pattern.sinks.iter().all(|sink| can_go_last(sink, axis, rank)));
        let last = legal.min_by_key(|&axis| (facts.known(pattern.domain[axis]) == Some(1), body.cost(axis)));
        let order: Vec<_> = (0..rank).filter(|&axis| Some(axis) != last).chain(last).collect();

        let level = |axes: u64| order.iter().rposition(|&axis| axes >> axis & 1 == 1).map_or(0, |depth| depth + 1);
        let mut levels = vec![Vec::new(); rank + 1];
        body.nodes.iter().for_each(|&(node, axes)| levels[level(axes)].push(node));
        let sink_levels = |sink: &Sink| {
            let (key, home) = match &sink.kind {
                SinkKind::Fold { kept, .. } => (0, level(mask(kept))),
                SinkKind::KeyedFold { key, kept, .. } => {
                    let key = level(body.axes_of(sink.guard.iter().chain([key])));
                    // Where the guard is false, or outside a window, the key may name no element.
                    let may_miss = sink.guard.is_some() || facts.is_windowed(pattern, sink);
                    (key, if may_miss { rank } else { key.max(level(mask(kept))) })
                }
                SinkKind::Append { leading, .. } => (*leading, rank),
                SinkKind::Scan { axis, .. } if Some(*axis) == last => (0, rank - 1),
                _ => (0, rank),
            };
            let is_filter = matches!(sink.kind, SinkKind::Append { .. }) && key == rank && sink.guard.is_some();
            SinkLevels { key, home, is_sifted: is_filter && facts.program.type_of(sink.values[0]).is_scalar() }
        };
        let sinks = pattern.sinks.iter().map(sink_levels).collect();
        let strips = last.and_then(|axis| Some((axis, body.strip(axis)?)));
        let has_strands = strips.is_none() && body.suits_strands();
        let mut schedule = Self { order, runs: Vec::new(), levels, sinks, strips, has_strands };
        for depth in (0..rank).rev() {
            let run =
                if facts.is_unrolled(pattern) { Run::Unrolled } else { schedule.run(facts, pattern, depth, company) };
            schedule.runs.insert(0, run);
        }
        schedule
    }

    /// The number of lanes that each fold a part for the sink at `position`, if any do.
    pub fn partial_results(&self, position: usize) -> Option<u8> {
        match self.runs.last()? {
            Run::Gang(gang) if gang.sinks[position] == Feeding::InLanes => Some(gang.lanes),
            _ => None,
        }
    }

    /// The indices in a turn, if the loop at `depth` runs in strands. Rows may be short or long, so both of the last two loops
    /// do, unless the rows are read side by side anyway.
    pub fn strand_turn(&self, depth: usize) -> Option<i64> {
        let is_alone = self.runs[..depth].iter().all(|run| run.width() == 1);
        match &self.runs[depth..] {
            _ if !self.has_strands || !is_alone => None,
            [Run::Gang(gang)] => Some(GANGS_IN_A_TURN * i64::from(gang.lanes)),
            [rows, _] => Some(rows.width().max(ROWS_IN_A_TURN)),
            _ => None,
        }
    }

    /// Whether a jammed loop's rounds all change the same elements of a fold's results.
    pub fn is_shared_by_copies(&self, sink: &Sink) -> bool {
        let mut jammed = self
            .order
            .iter()
            .zip(&self.runs)
            .filter(|(_, run)| matches!(run, Run::Jammed(_) | Run::Gang(Gang { jammed: 2.., .. })));
        matches!(&sink.kind, SinkKind::Fold { kept, .. } if jammed.all(|(axis, _)| !kept.contains(axis)))
    }

    /// How the loop at `depth` runs, given the runs of those within.
    fn run(&self, facts: &Facts<'_>, pattern: &Pattern, depth: usize, company: Company) -> Run {
        let gang = (company != Company::Lanes).then(|| Gang::plan(facts, pattern, self, depth, company)).flatten();
        match (gang, self.jam(facts, pattern, depth)) {
            (Some(gang), Some(_)) if !self.runs.is_empty() => Run::Gang(Gang { jammed: JAMMED_ROUNDS, ..gang }),
            (Some(gang), _) => Run::Gang(gang),
            (None, rounds) => rounds.map_or(Run::Serial, Run::Jammed),
        }
    }

    /// The number of rounds to jam at `depth`, given the runs of the loops within.
    fn jam(&self, facts: &Facts<'_>, pattern: &Pattern, depth: usize) -> Option<i64> {
        let (program, axis) = (facts.program, self.order[depth]);
        let nodes = || self.levels[depth + 1..].iter().flatten().copied();
        // Only the innermost loops gain, and only if they run alike in each round.
        let is_shared_loop = |node: NodeId| {
            program[node].op.as_pattern().is_some_and(|inner| {
                inner.domain.iter().all(|&extent| facts.extent(extent).is_some())
                    && !program[inner.body].nodes.iter().any(|&node| facts.has_loops(node))
            })
        };
        let innermost = &self.levels[self.order.len()];
        let mut loops = innermost.iter().copied().filter(|&node| facts.has_loops(node)).peekable();
        let shares_loops = loops.peek().is_some() && loops.all(is_shared_loop);
        let pays = match &self.runs[..] {
            [] => shares_loops,
            [Run::Gang(gang)] if !gang.has_turns(innermost) && gang.together.values().all(Vec::is_empty) => {
                let last = self.order[depth + 1];
                let is_column_fold = |sink: &Sink| matches!(&sink.kind, SinkKind::Fold { kept, .. } if kept.contains(&last) && !kept.contains(&axis));
                let is_write = |sink: &Sink| sink.kind == SinkKind::Write;
                // Memory is quicker with several rows at once, and those of a stencil then share what they load.
                let waits_for_memory = facts.streams_outputs(pattern) && gang.tail == Tail::Overlapped;
                pattern.sinks.iter().all(|sink| is_column_fold(sink) || is_write(sink))
                    && (shares_loops || gang.tail == Tail::Scalar || waits_for_memory)
            }
            _ => false,
        };
        let makes_arrays =
            nodes().flat_map(|node| &program[node].results).any(|&value| !program.type_of(value).is_scalar());
        let combines =
            pattern.sinks.iter().filter_map(Sink::combine).flat_map(|block| program[block].nodes.iter().copied());
        let size: usize = nodes().chain(combines).map(|node| facts.code_size(node)).sum();
        let is_cut = self.strips.is_some() || self.sinks.iter().any(|levels| levels.is_sifted);
        let rounds = match facts.rounds(pattern, axis).filter(|_| !is_cut) {
            // One more in each group is better than a small group at the end.
            Some(rounds) if rounds % (JAMMED_ROUNDS + 1) == 0 && rounds % JAMMED_ROUNDS != 0 => JAMMED_ROUNDS + 1,
            _ => JAMMED_ROUNDS,
        };
        (pays && !makes_arrays && size <= LARGEST_JAMMED && !facts.has_pages()).then_some(rounds)
    }
}

/// Whether each element of the results takes its records in an allowed order when `axis` is moved innermost.
fn can_go_last(sink: &Sink, axis: usize, rank: usize) -> bool {
    match &sink.kind {
        SinkKind::Write | SinkKind::Scan { .. } => true,
        SinkKind::Fold { kept, fold } | SinkKind::KeyedFold { kept, fold, .. } => {
            fold.commutative || kept.contains(&axis) || (axis + 1..rank).all(|later| kept.contains(&later))
        }
        SinkKind::Append { .. } | SinkKind::Scatter { .. } | SinkKind::Whole { .. } => axis + 1 == rank,
    }
}

fn mask(axes: &[usize]) -> u64 {
    axes.iter().fold(0, |mask, axis| mask | 1 << axis)
}
