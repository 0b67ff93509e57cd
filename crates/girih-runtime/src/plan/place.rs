//! Walks the schedule, putting each stored array in memory or on disk and fitting each stage in the memory left.

use girih_tile::{Cancellation, Error, format_bytes};
use rustc_hash::FxHashMap;

use super::cost::Pricer;
use super::explain::{describe, stage_name};
use super::schedule::{Group, Scheduled, ScheduledKind};
use super::stage::inputs;
use super::{Offer, Place, Shortfall, Step, StepKind, Storage, offload, tiling};
use crate::graph::{ArrayId, Graph, NodeId, Purpose, Work};
use crate::named::Problem;
use crate::request::{Form, Request, Wish};

type Result<T, E = Shortfall> = std::result::Result<T, E>;

/// An array this small is never worth a file.
pub(crate) const NEVER_SPILLED_BYTES: usize = 4096;

/// The end of each refusal of results that are too large by themselves. Those name no limit that would work.
pub const STREAM_OR_RAISE: &str = "stream it to a file with `save`, or raise the `memory` option";

/// The place of each stored array, and the steps.
pub(super) type Placed = (Vec<Option<Place>>, Vec<Step>);

/// The size of the results that must be returned in memory.
pub(super) fn returned_bytes(graph: &Graph) -> usize {
    let returned = graph.results.iter().filter(|&&result| is_returned(graph, result));
    returned.fold(0, |bytes, &result| bytes.saturating_add(graph[result].bytes()))
}

/// Refuses results that are too large by themselves.
pub(super) fn check_results(graph: &Graph, request: &Request) -> Result<(), Error> {
    let (memory, reserved) = (request.memory.saturating_add(request.headroom()), request.reserved);
    let what = match graph.results[..] {
        _ if returned_bytes(graph).saturating_add(reserved) <= memory => return Ok(()),
        // Streaming so little would not help. It is the work that does not fit, as placing it will show.
        _ if returned_bytes(graph) <= NEVER_SPILLED_BYTES => return Ok(()),
        [result] => format!("the result ({}) takes", describe(&graph[result])),
        _ => format!("the {} results take", graph.results.len()),
    };
    let beside =
        if reserved > 0 { format!(" beside the {} in use", format_bytes(reserved as u64)) } else { String::new() };
    Err(Error::MemoryLimit(format!(
        "{what} {}{beside}, which is too much when the memory limit is {}; {STREAM_OR_RAISE}",
        format_bytes(returned_bytes(graph) as u64),
        format_bytes(memory as u64),
    )))
}

fn is_carried_scalar(graph: &Graph, array: ArrayId) -> bool {
    matches!(graph.producer(array).work, Work::Carried) && graph[array].shape.is_empty()
}

fn is_returned(graph: &Graph, array: ArrayId) -> bool {
    matches!(graph.producer(array).work, Work::Store(Purpose::Result(_, Wish::Memory)))
}

pub(super) fn place(
    graph: &Graph,
    storage: &Storage,
    order: Vec<Scheduled>,
    [memory, task_memory]: [usize; 2],
    offer: Option<&Offer>,
    cancellation: &Cancellation,
) -> Result<Placed> {
    let places = vec![None; graph.arrays.len()];
    let mut placer = Placer {
        graph,
        storage,
        memory,
        task_memory,
        offer,
        cancellation,
        places,
        resident: 0,
        returned: 0,
        stages: 0,
        has_offloaded: false,
    };
    for &argument in &graph.arguments {
        let is_file = matches!(graph.producer(argument).work, Work::Argument(Form::File(_)));
        placer.places[argument.0] = Some(if is_file { Place::File } else { Place::Memory });
    }
    let steps = placer.block(order, 0, &graph.results)?;
    Ok((placer.places, steps))
}

struct Placer<'a> {
    graph: &'a Graph,
    storage: &'a Storage,
    memory: usize,
    /// On a cluster.
    task_memory: usize,
    offer: Option<&'a Offer>,
    cancellation: &'a Cancellation,
    places: Vec<Option<Place>>,
    /// The bytes of stored arrays in memory now, without the caller's own.
    resident: usize,
    /// The part of that which is results to be returned.
    returned: usize,
    stages: usize,
    has_offloaded: bool,
}

impl Placer<'_> {
    /// `outliving` are the arrays that are still needed when the block ends.
    fn block(&mut self, order: Vec<Scheduled>, depth: usize, outliving: &[ArrayId]) -> Result<Vec<Step>> {
        let graph = self.graph;
        let mut last_uses = FxHashMap::default();
        for (position, step) in order.iter().enumerate() {
            let made = match &step.kind {
                ScheduledKind::Whole(node) | ScheduledKind::Loop(node, _) => graph[*node].outputs.clone(),
                ScheduledKind::Group(group) => {
                    group.roots.iter().flat_map(|root| &graph[root.node].outputs).copied().collect()
                }
            };
            last_uses.extend(step.needs.iter().chain(&made).map(|&array| (array, position)));
        }
        outliving.iter().for_each(|array| _ = last_uses.remove(array));
        let mut releases = vec![Vec::new(); order.len()];
        for (array, position) in last_uses {
            let node = graph.producer(array);
            if node.depth == depth && !matches!(node.work, Work::Argument(_)) && !is_carried_scalar(graph, array) {
                releases[position].push(array);
            }
        }

        let mut steps = Vec::new();
        for (step, releases) in order.into_iter().zip(releases) {
            let (kind, resident_bytes) = match step.kind {
                ScheduledKind::Whole(node) => self.whole(node)?,
                ScheduledKind::Group(group) => self.group(group, &releases)?,
                ScheduledKind::Loop(node, body) => self.repeat(node, body)?,
            };
            let spent = if let StepKind::Stage(stage) = &kind { stage.spent(graph) } else { None };
            let freed = releases.iter().filter(|&&array| Some(array) != spent);
            freed.for_each(|&array| self.resident = self.resident.saturating_sub(self.resident_bytes(array)));
            steps.push(Step { kind, resident_bytes, releases });
        }
        Ok(steps)
    }

    fn whole(&mut self, id: NodeId) -> Result<(StepKind, usize)> {
        let node = &self.graph[id];
        let mut peak = self.resident;
        if let Work::Named(named) = node.work {
            let (matrix, problem) = (&self.graph[node.inputs[0]], Problem::of(named, node, self.graph));
            peak = peak.saturating_add(problem.workspace_bytes()).saturating_add(self.graph.output_bytes(id));
            self.require(peak, || format!("{} of a matrix ({})", problem.title(), describe(matrix)))?;
        } else if let Work::Turn = node.work {
            peak = peak.saturating_add(self.graph.output_bytes(id));
            self.require(peak, || "turning a sparse matrix".into())?;
        }
        node.outputs.iter().for_each(|&array| self.put(array, Place::Memory));
        Ok((StepKind::Whole(id), peak))
    }

    fn group(&mut self, group: Group, releases: &[ArrayId]) -> Result<(StepKind, usize)> {
        let graph = self.graph;
        let before = self.resident;
        if let [root] = &group.roots[..]
            && let Some(place) = self.place_when_renamed(root.node)
        {
            self.put(graph[root.node].outputs[0], place);
            return Ok((StepKind::Whole(root.node), before));
        }
        let in_place = self.in_place(&group, releases);
        if let Some(target) = in_place.and_then(|scatter| graph[scatter].target()) {
            self.resident -= self.resident_bytes(target);
        }
        // Accumulators count as the stage's own memory until it ends, except where they are narrowed into a copy.
        let mut accumulated = 0usize;
        for root in &group.roots {
            for &array in &graph[root.node].outputs {
                let place = match graph[root.node].work {
                    Work::Collect if !graph[array].shape.is_empty() => Place::File,
                    _ if root.accumulates || in_place.is_some() => Place::Memory,
                    _ => self.choose(array),
                };
                self.put(array, place);
                if root.accumulates && graph.accumulator_dtype(array) == graph[array].dtype {
                    accumulated = accumulated.saturating_add(self.resident_bytes(array));
                }
            }
        }
        self.require(self.resident, || format!("the stage \"{}\"", stage_name(graph, &group)))?;
        let resident = self.resident - accumulated;
        let scalars = &graph.assumed_scalars(&group.nodes);
        let pricer = Pricer { graph, storage: self.storage, places: &self.places, scalars };
        let available = (self.memory - resident).min(self.left_to_a_task(&group));
        let beside =
            |short: Shortfall| Shortfall { bytes: short.bytes.saturating_add(self.memory - available), ..short };
        let mut stage = tiling::tile(&pricer, &group, None, available, self.cancellation).map_err(beside)?;
        stage.in_place = in_place;
        if let Some(offer) = self.offer {
            stage =
                offload::place(&pricer, &group, stage, offer, offer.is_named && !self.has_offloaded, self.cancellation);
            self.has_offloaded |= stage.offload.is_some();
        }
        stage.number = self.stages;
        self.stages += 1;
        Ok((StepKind::Stage(Box::new(stage)), resident))
    }

    /// A task of a cluster has a copy of each input that is in memory.
    fn left_to_a_task(&self, group: &Group) -> usize {
        let copies = || inputs(self.graph, &group.nodes).into_iter().map(|input| self.resident_bytes(input)).sum();
        self.storage.spread.map_or(usize::MAX, |_| self.task_memory.saturating_sub(copies()))
    }

    /// The group's root, if it is a scatter that is the last to use its target, and can take over its memory.
    fn in_place(&self, group: &Group, releases: &[ArrayId]) -> Option<NodeId> {
        // The tasks of a cluster have memory of their own.
        let (graph, [root], None) = (self.graph, &group.roots[..], self.storage.spread) else { return None };
        let target = graph[root.node].target().filter(|target| releases.contains(target))?;
        let uses = group.nodes.iter().flat_map(|&node| &graph[node].inputs).filter(|&&input| input == target);
        (self.places[target.0] == Some(Place::Memory) && uses.count() == 1).then_some(root.node)
    }

    /// The place of a store's input, if the store can simply share it.
    fn place_when_renamed(&mut self, id: NodeId) -> Option<Place> {
        let node = &self.graph[id];
        let Work::Store(purpose) = node.work else { return None };
        let input = node.inputs[0];
        // The caller's memory is never handed back as a result, and may have any layout.
        let is_own = !matches!(self.graph.producer(input).work, Work::Argument(_)) || node.extents.is_empty();
        let place = self.places[input.0].filter(|_| is_own)?;
        let suits = matches!(purpose, Purpose::Result(_, Wish::Kept)) || place == self.choose(node.outputs[0]);
        suits.then_some(place)
    }

    fn repeat(&mut self, id: NodeId, body: Vec<Scheduled>) -> Result<(StepKind, usize)> {
        let node = &self.graph[id];
        let Work::Loop(repeat) = &node.work else { unreachable!("only a loop has a body") };
        // The first values become the carried ones, and are counted already; each round's next values replace them.
        for (carried, first) in repeat.carried.iter().zip(&node.inputs) {
            self.places[carried.0] = self.places[first.0];
        }
        let before = self.resident;
        let outliving: Vec<_> = repeat.next.iter().copied().chain([repeat.next_condition]).collect();
        let steps = self.block(body, node.depth + 1, &outliving)?;
        self.resident = before;
        for (&array, first) in node.outputs.iter().zip(&node.inputs) {
            self.put(array, self.places[first.0].expect("a loop's first values are stored"));
        }
        Ok((StepKind::Loop(id, steps), before))
    }

    fn choose(&self, array: ArrayId) -> Place {
        let if_room_for = |copies: usize| {
            let bytes = self.graph[array].bytes();
            let wanted = (self.resident - self.returned).saturating_add(bytes.saturating_mul(copies));
            let fits = wanted <= self.storage.allowance && bytes <= self.storage.most_resident_bytes();
            if bytes <= NEVER_SPILLED_BYTES || fits { Place::Memory } else { Place::File }
        };
        match self.graph.producer(array).work {
            Work::Store(Purpose::Result(position, Wish::Sink { .. })) => Place::Sink(position),
            Work::Store(Purpose::Result(_, Wish::Memory) | Purpose::Operand) => Place::Memory,
            // The next value goes where the first one went, and both are held for a while.
            Work::Store(Purpose::Carry(carried)) => self.places[carried.0].unwrap_or_else(|| if_room_for(2)),
            _ => if_room_for(1),
        }
    }

    fn put(&mut self, array: ArrayId, place: Place) {
        self.places[array.0] = Some(place);
        self.resident = self.resident.saturating_add(self.resident_bytes(array));
        self.returned += if is_returned(self.graph, array) { self.resident_bytes(array) } else { 0 };
    }

    fn resident_bytes(&self, array: ArrayId) -> usize {
        let counts = self.places[array.0] == Some(Place::Memory) && !self.graph[array].shape.is_empty();
        if counts && !self.graph.is_changed_argument(array) { self.graph[array].bytes() } else { 0 }
    }

    fn require(&self, bytes: usize, what: impl FnOnce() -> String) -> Result<()> {
        if bytes <= self.memory { Ok(()) } else { Err(Shortfall { what: what(), bytes }) }
    }
}
