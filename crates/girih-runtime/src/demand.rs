//! Works out what one step of a stage must fetch and compute.
//!
//! Demand runs backwards from the boxes that the step is to produce, through each node's read regions, to the stored
//! arrays. Nearby boxes of one array are merged, which is how consumers come to share a tile. The planner prices the
//! resulting [`Pass`], and the runtime runs the very same one.

mod calls;
mod pieces;
mod ragged;

use std::collections::BTreeMap;

use girih_tile::{Region, Span};
use rustc_hash::FxHashMap;

use crate::Stored;
use crate::graph::{ArrayId, Graph, NodeId, Scalars, Shape, Work};
use crate::offsets::OffsetReader;
use crate::plan::Usage;

/// For each node that may be run in several pieces: the size of a piece along each of its axes.
pub(crate) type Chunks = FxHashMap<NodeId, Shape>;

#[derive(Clone, Copy)]
pub(crate) struct Demand<'a> {
    pub graph: &'a Graph,
    /// For each node, whether its consumers take its outputs from storage.
    pub stored: &'a [bool],
    pub chunks: &'a Chunks,
    pub scalars: &'a Scalars,
    /// `None` when planning.
    pub running: Option<Running<'a>>,
}

/// What is known once a stage runs.
#[derive(Clone, Copy)]
pub(crate) struct Running<'a> {
    /// The stored arrays.
    pub values: &'a [Option<Stored>],
    /// The scatter whose output holds its target already.
    pub in_place: Option<NodeId>,
    /// What the stage was planned to do of each node.
    pub usage: &'a FxHashMap<NodeId, Usage>,
    pub reader: &'a OffsetReader<'a>,
}

/// What a step is to produce.
#[derive(Default)]
pub(crate) struct Goals {
    /// Finished boxes of nodes' outputs.
    pub emits: Vec<(NodeId, Region)>,
    /// Boxes of nodes' extents, to be combined into accumulators.
    pub updates: Vec<(NodeId, Region)>,
}

pub(crate) struct Pass {
    /// In the order in which they can be run.
    pub actions: Vec<Action>,
    pub emits: Vec<Emit>,
    pub updates: Vec<Call>,
    /// Updates that have too many entries for one call, and are done in pieces after the rest.
    pub chunked_updates: Vec<(NodeId, Region)>,
}

pub(crate) enum Action {
    Fetch(ArrayId, Region),
    Compute(Call),
    /// A box that needs too much for one call, or is not all of one kind. Each of its pieces is a pass of its own.
    Chunked(NodeId, Region),
    /// A box of a symmetric product, which is the transpose of one already computed.
    Mirror(ArrayId, Region),
}

/// A node on one box of its extents.
pub(crate) struct Call {
    pub node: NodeId,
    pub domain: Region,
    /// The box needed of each input from `first_input` on. Only a join skips any. That of a direct input is empty.
    pub reads: Vec<Region>,
    pub first_input: usize,
    /// The entries that it takes of each sparse matrix.
    pub entries: [Span; 2],
    /// For a pattern: its work, and the memory for its nested arrays.
    pub operations: f64,
    pub nested_bytes: f64,
}

/// A finished box that leaves the step.
pub(crate) struct Emit {
    pub array: ArrayId,
    pub region: Region,
    /// The array that `array` merely copies. If the pass computes just this box of it, it is computed in place.
    pub origin: ArrayId,
}

impl Demand<'_> {
    pub fn pass(&self, goals: &Goals) -> Pass {
        let (mut updates, mut chunked_updates) = (Vec::new(), Vec::new());
        for (node, domain) in goals.updates.iter().cloned() {
            match self.only_part(node, domain.clone()) {
                Some(part) => updates.extend(self.calls_on(node, part)),
                None => chunked_updates.push((node, domain)),
            }
        }
        Pass { chunked_updates, ..self.pass_for(&goals.emits, updates) }
    }

    fn pass_for(&self, emitted: &[(NodeId, Region)], updates: Vec<Call>) -> Pass {
        let (graph, in_place) = (self.graph, self.running.and_then(|running| running.in_place));
        let is_fetched = |array: ArrayId| {
            let node = graph[array].producer;
            self.stored[node.0] && !emitted.iter().any(|(emitted, _)| *emitted == node)
        };
        // A node computes all its outputs together, so its boxes are filed under the first.
        let mut wanted = BTreeMap::<ArrayId, Vec<Region>>::new();
        let want = |wanted: &mut BTreeMap<_, _>, array: ArrayId, region: &Region| {
            let node = graph.producer(array);
            let (holder, rank) =
                if is_fetched(array) { (array, region.len()) } else { (node.outputs[0], node.kept.len()) };
            if region.volume() > 0 {
                add_box(wanted.entry(holder).or_default(), region.iter().take(rank).copied().collect());
            }
        };
        let supply = |wanted: &mut BTreeMap<_, _>, call: Call| {
            call.inputs(graph).for_each(|(input, region)| want(wanted, input, region));
            call
        };

        let updates = updates.into_iter().map(|call| supply(&mut wanted, call)).collect();
        let mut emits = Vec::new();
        for (node, region) in emitted {
            want(&mut wanted, graph[*node].outputs[0], region);
            for &array in &graph[*node].outputs {
                let origin = if matches!(graph[*node].work, Work::Store(_)) { graph[*node].inputs[0] } else { array };
                emits.push(Emit { array, region: graph[array].widened(region), origin });
            }
        }

        let mut actions = Vec::new();
        while let Some((array, boxes)) = wanted.pop_last() {
            let (id, node) = (graph[array].producer, graph.producer(array));
            // Backwards, like the rest, so that a mirror comes to stand after its original.
            for (position, region) in boxes.iter().enumerate().rev() {
                if let Some(target) = node.target().filter(|_| !is_fetched(array) && in_place != Some(id)) {
                    want(&mut wanted, target, region);
                }
                let domain = || node.domain_for(region, self.running.is_none());
                actions.push(if is_fetched(array) {
                    Action::Fetch(array, region.clone())
                } else if node.is_symmetric() && boxes[..position].contains(&region.select(&[1, 0])) {
                    Action::Mirror(array, region.clone())
                } else if let Some(call) = self.only_call(id, domain()) {
                    Action::Compute(supply(&mut wanted, call))
                } else {
                    Action::Chunked(id, domain())
                });
            }
        }
        actions.reverse();
        Pass { actions, emits, updates, chunked_updates: Vec::new() }
    }
}

impl Call {
    /// Each input that it takes, with the box needed.
    pub fn inputs<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = (ArrayId, &'a Region)> {
        graph[self.node].inputs[self.first_input..].iter().copied().zip(&self.reads)
    }
}

impl Pass {
    /// All but those in pieces.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let computed =
            self.actions.iter().filter_map(|action| if let Action::Compute(call) = action { Some(call) } else { None });
        computed.chain(&self.updates)
    }

    /// Whether a mirror image of `array` is copied, so that its rows are contiguous. Heaps are as quick without that.
    pub fn copies_mirror(&self, graph: &Graph, array: ArrayId) -> bool {
        let needs_rows = |call: &Call| !graph[call.node].is_best() && graph[call.node].inputs.contains(&array);
        self.calls().any(needs_rows) || self.emits.iter().any(|emit| emit.origin == array)
    }

    /// The position of the emit in whose memory this box can be computed.
    pub fn emit_of(&self, array: ArrayId, region: &Region) -> Option<usize> {
        self.emits.iter().position(|emit| emit.origin == array && emit.region == *region)
    }
}

/// Merges boxes wherever their hull is no larger than they are together. Distant reads stay apart.
pub(crate) fn add_box(boxes: &mut Vec<Region>, mut region: Region) {
    let is_near = |a: &Region, b: &Region| a.hull(b).volume() <= a.volume().saturating_add(b.volume());
    while let Some(position) = boxes.iter().position(|other| is_near(other, &region)) {
        region = region.hull(&boxes.remove(position));
    }
    boxes.push(region);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_merge_and_distant_boxes_do_not() {
        let mut boxes = Vec::new();
        for (start, end) in [(0, 10), (100, 110), (1, 11), (11, 20)] {
            add_box(&mut boxes, Region::from([Span::new(start, end)]));
        }
        assert_eq!(boxes, [Region::from([Span::new(100, 110)]), Region::from([Span::new(0, 20)])]);
    }
}
