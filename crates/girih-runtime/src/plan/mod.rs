//! The planner: from a graph to stages of tile tasks that fit the memory limit.
//!
//! Only some nodes are *stored*. Every other node is *local*: whichever stage needs a box of it computes that box on
//! the spot, so a product's producers and consumers work on a tile while it is in cache. Planning goes round this list
//! until nothing changes:
//!
//! 1. [`storage`] says which nodes are stored, and which of those accumulate across tiles;
//! 2. [`schedule`] orders the stored nodes, and gathers those that scan one array into one stage;
//! 3. [`place`] puts each stored array in memory or on disk, and has [`tiling`] fit each stage in the memory left.
//!    With devices, [`offload`] says which of the stage's nodes go to them, and the tiles are cut to suit;
//! 4. [`repeats`] then also stores the local nodes that those tiles would compute too many times.

mod cost;
mod explain;
mod offload;
mod place;
mod reach;
mod repeats;
mod routines;
mod schedule;
mod spreading;
mod stage;
mod storage;
mod tiling;

use girih_tile::{Cancellation, Error, Result, format_bytes};

pub(crate) use self::cost::Usage;
pub(crate) use self::explain::{explain, sizes, sources};
pub(crate) use self::offload::{Offer, Offload, staging_bytes};
pub(crate) use self::place::NEVER_SPILLED_BYTES;
pub use self::place::STREAM_OR_RAISE;
pub(crate) use self::routines::{Routine, Routines};
pub(crate) use self::spreading::{Whereabouts, is_spread};
pub(crate) use self::stage::{Balance, Flow, Stage};
pub(crate) use self::storage::Storage;
use crate::graph::{ArrayId, Graph, NodeId};
use crate::request::Request;
use crate::structure::Phase;

/// The rounds that a loop is assumed to run, when recomputing is weighed against storing.
const ASSUMED_ROUNDS: f64 = 20.0;
/// Each revision settles one more link of every chain of local nodes, and few chains have more costly links.
const MOST_REVISIONS: usize = 8;
/// Bounds the time to refuse.
const MOST_RAISES: usize = 12;

pub(crate) struct Plan {
    pub graph: Graph,
    pub storage: Storage,
    /// Where each stored array is.
    pub places: Vec<Option<Place>>,
    pub steps: Vec<Step>,
    pub routines: Routines,
    pub request: Request,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Memory,
    /// An argument's file, or a spill.
    File,
    /// The destination at this position.
    Sink(usize),
}

pub(crate) struct Step {
    pub kind: StepKind,
    /// The bytes of stored arrays in memory while the step runs, its own outputs included.
    pub resident_bytes: usize,
    /// The stored arrays that no later step needs.
    pub releases: Vec<ArrayId>,
}

pub(crate) enum StepKind {
    /// A node that is not tiled, or a store that only gives a stored array a second name.
    Whole(NodeId),
    Stage(Box<Stage>),
    Loop(NodeId, Vec<Step>),
}

impl Plan {
    pub fn new(phase: &Phase, request: &Request, cancellation: &Cancellation) -> Result<Self> {
        let graph = Graph::new(phase, request)?;
        place::check_results(&graph, request)?;
        let fitter = Fitter { graph: &graph, request, cancellation };
        let fitted = fitter.fit(request.memory).map_err(|shortfall| fitter.refusal(shortfall));
        cancellation.check()?;
        let (storage, (places, steps)) = fitted?;
        let routines = Routines::new(&graph, &storage, &places, &steps, request);
        Ok(Self { graph, storage, places, steps, routines, request: request.clone() })
    }

    /// What its stages are projected to take on one core.
    pub fn seconds(&self) -> f64 {
        let mut seconds = 0.0;
        for_each_stage(&self.steps, 0, &mut |stage, depth| seconds += rounds(depth) * stage.price.seconds);
        seconds
    }

    pub fn stage_count(&self) -> usize {
        let mut count = 0;
        for_each_stage(&self.steps, 0, &mut |_, _| count += 1);
        count
    }

    pub fn stage(&self, number: usize) -> Option<&Stage> {
        let mut found = None;
        for_each_stage(&self.steps, 0, &mut |stage, _| found = found.or((stage.number == number).then_some(stage)));
        found
    }
}

/// A step that does not fit, and the least limit under which it would.
struct Shortfall {
    what: String,
    bytes: usize,
}

struct Fitter<'a> {
    graph: &'a Graph,
    request: &'a Request,
    cancellation: &'a Cancellation,
}

impl Fitter<'_> {
    fn fit(&self, limit: usize) -> Result<(Storage, place::Placed), Shortfall> {
        let Request { reserved, .. } = *self.request;
        let memory = limit.saturating_add(self.request.headroom()) - reserved;
        let fitted = self.settle(memory, limit, false).or_else(|_| self.settle(memory, limit, true));
        // What is missing there is missing in the limit.
        fitted.map_err(|short| Shortfall { bytes: short.bytes.saturating_add(limit).saturating_sub(memory), ..short })
    }

    /// The first step that fails need not be the most demanding, so the limit is raised until the whole plan fits. The
    /// size that the user is told then works.
    fn refusal(&self, mut shortfall: Shortfall) -> Error {
        for _ in (0..MOST_RAISES).take_while(|_| !self.cancellation.is_cancelled()) {
            // Up to the digits that are printed.
            let unit = 10usize.pow(shortfall.bytes.max(1000).ilog10() - 2);
            shortfall.bytes = shortfall.bytes.div_ceil(unit).saturating_mul(unit);
            match self.fit(shortfall.bytes.max(self.request.memory)) {
                Err(next) => shortfall = Shortfall { bytes: next.bytes.max(shortfall.bytes.saturating_add(1)), ..next },
                Ok(_) => break,
            }
        }
        Error::MemoryLimit(format!(
            "{} needs at least {} of memory, but the limit is {}; raise the `memory` option",
            shortfall.what,
            format_bytes(shortfall.bytes as u64),
            format_bytes(self.request.memory as u64),
        ))
    }

    /// A `frugal` plan gives up shared passes and resident intermediates, and so needs the least memory. `memory`
    /// is what the caller has left, and `limit` what a task of a cluster has.
    fn settle(&self, memory: usize, limit: usize, frugal: bool) -> Result<(Storage, place::Placed), Shortfall> {
        let graph = self.graph;
        let mut storage = Storage::new(
            graph,
            limit.min(memory.saturating_sub(place::returned_bytes(graph))),
            self.request.spread,
            frugal,
        );
        for revision in 0.. {
            let order = schedule::schedule(graph, &storage, frugal);
            let placed =
                place::place(graph, &storage, order, [memory, limit], self.request.offer.as_ref(), self.cancellation)?;
            let is_last = revision == MOST_REVISIONS || self.cancellation.is_cancelled();
            if is_last || !repeats::store_what_is_recomputed(graph, &mut storage, &placed, revision == 0) {
                return Ok((storage, placed));
            }
        }
        unreachable!("the last revision returns")
    }
}

/// How often a stage within so many loops is taken to run.
fn rounds(depth: usize) -> f64 {
    ASSUMED_ROUNDS.powi(depth as i32)
}

/// Calls `visit` with each stage, and the number of loops around it.
fn for_each_stage<'a>(steps: &'a [Step], depth: usize, visit: &mut impl FnMut(&'a Stage, usize)) {
    for step in steps {
        match &step.kind {
            StepKind::Stage(stage) => visit(stage, depth),
            StepKind::Loop(_, body) => for_each_stage(body, depth + 1, visit),
            StepKind::Whole(_) => {}
        }
    }
}

/// The positions of the inputs that a pattern reads through pages.
pub(crate) fn paged<'a>(graph: &'a Graph, places: &'a [Option<Place>], id: NodeId) -> impl Iterator<Item = usize> + 'a {
    let (node, arrays) = (&graph[id], graph[id].pattern().map_or(0, |pattern| pattern.array_count));
    node.direct.iter().copied().filter(move |&at| at < arrays && places[node.inputs[at].0] == Some(Place::File))
}
