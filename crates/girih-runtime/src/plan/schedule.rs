//! Orders the stored nodes, and gathers those that scan one array into one pass.
//!
//! Of the nodes that are ready, the one that scans the least goes first. A long scan thus waits as long as it can, and
//! by its turn as many others as possible are ready to share it.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Storage;
use super::reach::Reach;
use super::stage::Root;
use crate::graph::{ArrayId, Graph, NodeId, Purpose, Shape, Work};
use crate::request::{Axes, Wish};

/// Bounds the time to plan a step.
const MOST_ROOTS: usize = 512;
/// How much longer than the first a scan may be, and still share its pass.
const MOST_SCAN_RATIO: usize = 8;

pub(super) struct Scheduled {
    pub kind: ScheduledKind,
    /// The stored arrays that it takes from earlier steps.
    pub needs: Vec<ArrayId>,
}

pub(super) enum ScheduledKind {
    Whole(NodeId),
    Group(Group),
    Loop(NodeId, Vec<Scheduled>),
}

/// Roots that share a pass, with their axes lined up.
#[derive(Default)]
pub(super) struct Group {
    pub roots: Vec<Root>,
    /// The roots and all local nodes behind them, in order.
    pub nodes: Vec<NodeId>,
    /// The space that the pass runs over.
    pub extents: Shape,
    /// For each of its axes, the length of which a tile's should be a multiple.
    pub granules: Shape,
    /// For each, the length of a file's chunks or of a flattened row, of which a longer tile should be a multiple too.
    pub chunks: Shape,
    /// Whether any of its nodes runs over the lines of a sparse matrix.
    pub is_ragged: bool,
    /// Two axes that are the rows and the columns of a symmetric product.
    pub twins: Option<(usize, usize)>,
    /// The group's axis that moves along each axis of each shareable array.
    movers: FxHashMap<(ArrayId, usize), usize>,
}

pub(super) fn schedule(graph: &Graph, storage: &Storage, frugal: bool) -> Vec<Scheduled> {
    Scheduler { graph, storage, frugal }.block(0..graph.nodes.len(), 0)
}

struct Scheduler<'a> {
    graph: &'a Graph,
    storage: &'a Storage,
    frugal: bool,
}

enum Waiting {
    Alone(Scheduled),
    Root(Reach),
}

/// The bytes that a node scans, and the node. The least goes first.
type Turn = (usize, NodeId);

#[derive(Default)]
struct Ready {
    all: BTreeSet<Turn>,
    /// The roots that would share each array. Some may have had their turn.
    readers: FxHashMap<ArrayId, Vec<Turn>>,
}

/// The roots that may join a group. Only those that share an array are tried, since a table has thousands that do not.
#[derive(Default)]
struct Others {
    turns: BTreeSet<Turn>,
    arrays: FxHashSet<ArrayId>,
}

impl Ready {
    fn insert(&mut self, graph: &Graph, id: NodeId, waiting: &Waiting) {
        let Waiting::Root(reach) = waiting else {
            self.all.insert((0, id));
            return;
        };
        let turn = (reach.scan_bytes(graph).saturating_add(1), id);
        self.all.insert(turn);
        shared_arrays(graph, reach).for_each(|array| self.readers.entry(array).or_default().push(turn));
    }
}

impl Others {
    /// Adds those that come after a `member` and share an array with it.
    fn add(&mut self, graph: &Graph, reach: &Reach, Ready { all, readers }: &mut Ready, member: Turn) {
        for array in shared_arrays(graph, reach).filter(|&array| self.arrays.insert(array)) {
            let readers = readers.entry(array).or_default();
            readers.retain(|turn| all.contains(turn));
            self.turns.extend(readers.iter().filter(|&&turn| turn > member));
        }
    }
}

/// The first output of a node stands for all.
fn shared_arrays<'a>(graph: &'a Graph, reach: &'a Reach) -> impl Iterator<Item = ArrayId> + 'a {
    reach.shareable(graph).map(|(array, _)| graph.producer(array).outputs[0])
}

impl Scheduler<'_> {
    /// Schedules the stored nodes among `nodes` that have this depth.
    fn block(&self, nodes: Range<usize>, depth: usize) -> Vec<Scheduled> {
        let graph = self.graph;
        let is_mine = |&id: &NodeId| {
            let given = matches!(graph[id].work, Work::Argument(_) | Work::Carried);
            graph[id].depth == depth && self.storage.stored[id.0] && !given
        };
        let mut waiting: FxHashMap<_, _> = nodes.map(NodeId).filter(is_mine).map(|id| (id, self.prepare(id))).collect();
        let mut consumers = FxHashMap::<NodeId, Vec<NodeId>>::default();
        let mut missing = FxHashMap::<NodeId, usize>::default();
        let mut ready = Ready::default();
        for (&id, entry) in &waiting {
            let (Waiting::Alone(Scheduled { needs, .. }) | Waiting::Root(Reach { needs, .. })) = entry;
            for producer in needs.iter().map(|&array| graph[array].producer).filter(|node| waiting.contains_key(node)) {
                consumers.entry(producer).or_default().push(id);
                *missing.entry(id).or_default() += 1;
            }
            if !missing.contains_key(&id) {
                ready.insert(graph, id, entry);
            }
        }

        let mut order = Vec::new();
        while let Some((bytes, first)) = ready.all.pop_first() {
            let mut done = vec![first];
            order.push(match waiting.remove(&first).expect("a node is ready once") {
                Waiting::Alone(scheduled) => scheduled,
                Waiting::Root(reach) => {
                    let (mut group, mut needs) = (Group::default(), Vec::new());
                    self.join(&mut group, first, &reach);
                    let is_open = !self.frugal && !self.stays_alone(first);
                    // A much longer scan gains little from this one, and may yet find better company.
                    let most_bytes = bytes.saturating_mul(MOST_SCAN_RATIO);
                    let mut others = Others::default();
                    if is_open {
                        others.add(graph, &reach, &mut ready, (bytes, first));
                    }
                    while let Some(turn @ (bytes, id)) = others.turns.pop_first()
                        && bytes <= most_bytes
                        && group.roots.len() < MOST_ROOTS
                    {
                        if let Waiting::Root(other) = &waiting[&id]
                            && !self.stays_alone(id)
                            && self.join(&mut group, id, other)
                        {
                            ready.all.remove(&turn);
                            others.add(graph, other, &mut ready, turn);
                            done.push(id);
                            needs.extend(&other.needs);
                        }
                    }
                    needs.extend(reach.needs);
                    Scheduled { kind: ScheduledKind::Group(self.finish(group)), needs }
                }
            });
            for &consumer in done.iter().filter_map(|node| consumers.get(node)).flatten() {
                let count = missing.entry(consumer).or_default();
                *count -= 1;
                if *count == 0 {
                    ready.insert(graph, consumer, &waiting[&consumer]);
                }
            }
        }
        order
    }

    fn prepare(&self, id: NodeId) -> Waiting {
        let node = &self.graph[id];
        if node.is_tiled() {
            return Waiting::Root(Reach::new(self.graph, self.storage, id));
        }
        let mut needs: Vec<_> = node.inputs.iter().chain(&node.scalars).copied().collect();
        let Work::Loop(repeat) = &node.work else {
            return Waiting::Alone(Scheduled { kind: ScheduledKind::Whole(id), needs });
        };
        let body = self.block(repeat.body.clone(), node.depth + 1);
        let used = body.iter().flat_map(|step| &step.needs).chain(&repeat.next).chain([&repeat.next_condition]);
        needs.extend(used.filter(|&&array| self.graph.producer(array).depth <= node.depth));
        Waiting::Alone(Scheduled { kind: ScheduledKind::Loop(id, body), needs })
    }

    /// The tiles of a sort, or of a part of a window, would suit no other root.
    fn stays_alone(&self, id: NodeId) -> bool {
        let node = &self.graph[id];
        matches!(node.work, Work::Runs(_) | Work::Merge(_))
            || node.has_windows() && !node.is_append() && !self.storage.accumulates[id.0]
            || self.only_renames(id)
    }

    /// Whether the node stores what the plan has stored already, which mostly takes no pass at all.
    fn only_renames(&self, id: NodeId) -> bool {
        let Work::Store(_) = self.graph[id].work else { return false };
        let producer = self.graph[self.graph[id].inputs[0]].producer;
        self.storage.stored[producer.0] && !matches!(self.graph[producer].work, Work::Argument(_))
    }

    /// The axes of a root that its stage may cut.
    fn cuttable(&self, id: NodeId) -> Axes {
        let node = &self.graph[id];
        match node.work {
            Work::Product(_) if self.storage.accumulates[id.0] => node.reduced().collect(),
            _ if self.storage.accumulates[id.0] => {
                node.kept.iter().copied().filter(|&axis| axis < node.domain().len()).chain(node.divisible()).collect()
            }
            Work::Store(Purpose::Result(_, Wish::Sink { sequential: true, .. })) => {
                node.kept.iter().copied().take(1).collect()
            }
            _ => node.kept.clone(),
        }
    }

    /// A local node computes all its outputs at once, so along the axes that they share, the first stands for the others.
    fn made_with(&self, array: ArrayId, along: usize) -> ArrayId {
        let (producer, is_stored) = (self.graph.producer(array), self.storage.stored[self.graph[array].producer.0]);
        if !is_stored && along < producer.kept.len() { producer.outputs[0] } else { array }
    }

    /// Adds the root if its tiles would line up with the group's. Returns whether it did.
    fn join(&self, group: &mut Group, id: NodeId, reach: &Reach) -> bool {
        let graph = self.graph;
        let mut cuttable = self.cuttable(id);
        cuttable.sort_by_key(|&axis| (reach.pace(graph, self.storage, axis).unwrap_or(usize::MAX), axis));
        let along = |axis: usize| {
            reach.shareable(graph).flat_map(move |(array, moves)| {
                let moved = (0..moves.len()).filter(move |&along| moves[along] >> axis & 1 == 1);
                moved.map(move |along| (self.made_with(array, along), along))
            })
        };
        let mut axes = vec![None; graph[id].extents.len()];
        let is_ragged = group.is_ragged || reach.nodes.iter().any(|&node| !graph[node].ragged.is_empty());
        for &axis in &cuttable {
            // Lines and entries both move along a sparse matrix's vectors, but not in step.
            let is_in_step = |mover: usize| !is_ragged || group.extents[mover] == graph[id].extents[axis];
            let mut movers = along(axis).filter_map(|key| group.movers.get(&key).copied());
            axes[axis] = movers.find(|&mover| !axes.contains(&Some(mover)) && is_in_step(mover));
        }
        // A root runs only at the first tile of an axis that it lacks, so unrelated axes would leave most steps empty.
        let shared = axes.iter().flatten().count();
        let leads_alike = cuttable.first().is_some_and(|&axis| axes[axis] == Some(0));
        let lines_up = leads_alike || shared > 0 && (shared == cuttable.len() || shared == group.extents.len());
        if !(group.roots.is_empty() || lines_up) {
            return false;
        }
        for &axis in &cuttable {
            let mover = *axes[axis].get_or_insert_with(|| {
                group.extents.push(0);
                group.granules.push(1);
                group.chunks.push(reach.chunk_along(graph, axis, graph[id].extents[axis]));
                group.extents.len() - 1
            });
            group.extents[mover] = group.extents[mover].max(graph[id].extents[axis]);
            group.granules[mover] = group.granules[mover].max(reach.granule_along(graph, axis));
            along(axis).for_each(|key| _ = group.movers.entry(key).or_insert(mover));
        }
        let twins = || twin_axes(graph, reach, id).and_then(|(rows, columns)| axes[rows].zip(axes[columns]));
        group.twins = group.twins.or_else(twins);
        group.is_ragged = is_ragged;
        group.nodes.extend(&reach.nodes);
        group.roots.push(Root { node: id, axes, accumulates: self.storage.accumulates[id.0] });
        true
    }

    fn finish(&self, mut group: Group) -> Group {
        group.nodes.sort_unstable();
        group.nodes.dedup();
        let minds_order = |root: &Root| match self.graph[root.node].work {
            Work::Store(Purpose::Result(_, Wish::Sink { sequential, .. })) => sequential,
            _ => root.accumulates && !self.graph[root.node].is_commutative(),
        };
        let is_free = !group.roots.iter().any(minds_order);
        // Twin tiles are square. Those that cut a granule, such as a row that is sorted, would each compute all of it.
        let outline = |axis: usize| (group.extents[axis], group.granules[axis]);
        group.twins = group.twins.filter(|&(rows, columns)| is_free && outline(rows) == outline(columns));
        group
    }
}

/// Two axes of the root that are the rows and the columns of a symmetric product that it computes.
fn twin_axes(graph: &Graph, reach: &Reach, root: NodeId) -> Option<(usize, usize)> {
    if graph[root].is_symmetric() {
        return Some((0, 1));
    }
    let products = reach.nodes.iter().filter(|&&node| graph[node].is_symmetric());
    products.filter_map(|&node| reach.arrays.get(&graph[node].outputs[0])).find_map(|moves| {
        let distinct = moves[0] != moves[1] && moves.iter().all(|axes| axes.is_power_of_two());
        distinct.then(|| (moves[0].trailing_zeros() as usize, moves[1].trailing_zeros() as usize))
    })
}
