//! The time and the memory that a stage's steps take on a device.

use girih_device::gpu::Sizes;
use girih_tile::{DType, Region};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{LEAST_FEEDERS, Nodes, Offer};
use crate::demand::{Action, Call, Chunks, Demand, Pass};
use crate::graph::{ArrayId, Graph, NodeId, Work};
use crate::plan::cost::{Price, Pricer, Usage, volume};
use crate::plan::schedule::Group;
use crate::plan::stage::Grid;
use crate::plan::tiling::samples;

/// Waiting for a download takes as long as so many launches.
const LAUNCHES_PER_WAIT: f64 = 4.0;
/// A pattern's sweeps, and the clearing of its outputs.
const LAUNCHES_PER_CALL: f64 = 3.0;
/// Calls may take so many times as long as is usual, since large tiles are what makes a device pay.
const PATIENCE: f64 = 10.0;

/// Which nodes are on a device, and so which arrays cross to it or from it.
pub(in crate::plan) struct Division<'a> {
    offer: &'a Offer,
    nodes: &'a Nodes,
    /// The arrays that they read, with views traced to what they show.
    read: FxHashSet<ArrayId>,
    /// The same for the host.
    wanted_by_host: FxHashSet<ArrayId>,
}

#[derive(Clone, Copy, Default)]
pub(in crate::plan) struct Load {
    pub kernel_seconds: f64,
    longest_seconds: f64,
    moved_bytes: f64,
    launches: f64,
    /// The memory for one step, without the whole arrays that it shares with the others.
    pub bytes: f64,
    common: f64,
    largest_buffer: f64,
}

impl Load {
    /// Adds the time of `other`, `times` over, and gives its memory.
    fn add(&mut self, other: Self, times: f64) -> f64 {
        self.kernel_seconds += times * other.kernel_seconds;
        self.moved_bytes += times * other.moved_bytes;
        self.launches += times * other.launches;
        self.longest_seconds = self.longest_seconds.max(other.longest_seconds);
        self.largest_buffer = self.largest_buffer.max(other.largest_buffer);
        other.bytes
    }

    pub fn common_bytes(&self) -> usize {
        padded(self.common)
    }

    fn share(&mut self, bytes: f64) {
        (self.common, self.largest_buffer) = (self.common + bytes + 512.0, self.largest_buffer.max(bytes));
    }

    fn hold(&mut self, bytes: f64) {
        (self.bytes, self.largest_buffer) = (self.bytes + bytes + 512.0, self.largest_buffer.max(bytes));
    }

    fn transfer(&mut self, bytes: f64, launches: f64) {
        (self.moved_bytes, self.launches) = (self.moved_bytes + bytes, self.launches + launches);
    }
}

/// A block can be a little larger than its tile.
fn padded(bytes: f64) -> usize {
    (1.0625 * bytes) as usize
}

/// The array whose memory a box of `array` is.
fn shown(pricer: &Pricer<'_>, mut array: ArrayId) -> ArrayId {
    while let node @ crate::graph::Node { work: Work::View(_) | Work::Store(_), .. } = pricer.graph.producer(array)
        && !pricer.storage.stored[pricer.graph[array].producer.0]
    {
        array = node.inputs[0];
    }
    array
}

fn bytes(graph: &Graph, array: ArrayId, region: &Region) -> f64 {
    volume(&graph[array].widened(region)) * graph[array].dtype.size() as f64
}

impl<'a> Division<'a> {
    pub fn new(pricer: &Pricer<'_>, offer: &'a Offer, nodes: &'a Nodes) -> Self {
        let (mut read, mut wanted_by_host) = (FxHashSet::default(), FxHashSet::default());
        for &id in pricer.scalars.keys() {
            let (node, is_stored) = (&pricer.graph[id], pricer.storage.stored[id.0]);
            let inputs = node.inputs.iter().map(|&input| shown(pricer, input));
            if nodes.contains_key(&id) {
                read.extend(inputs);
            } else if is_stored || !matches!(node.work, Work::View(_) | Work::Store(_)) {
                wanted_by_host.extend(inputs);
            }
            wanted_by_host.extend(node.outputs.iter().filter(|_| is_stored));
        }
        Self { offer, nodes, read, wanted_by_host }
    }

    pub fn pinned_bytes(&self) -> usize {
        2 * self.offer.staging_bytes()
    }

    /// All that a feeder holds on its device.
    pub fn feeder_bytes(&self, load: &Load) -> usize {
        padded(load.bytes).saturating_add(self.pinned_bytes() + 2 * self.offer.room())
    }

    /// The factor by which a stage is slower for want of room for its feeders; infinite if not even one fits. What they
    /// take is also lost to the data that could stay.
    pub fn crowding(&self, load: &Load) -> f64 {
        let (memory, each) = (self.offer.memory.saturating_sub(load.common_bytes()), self.feeder_bytes(load));
        let feeders = if load.largest_buffer > self.offer.largest_buffer as f64 { 0 } else { memory / each };
        let share = (LEAST_FEEDERS as f64 * each as f64 / memory as f64).min(1.0);
        (1.0 + share) * LEAST_FEEDERS as f64 / feeders.min(LEAST_FEEDERS) as f64
    }

    /// What the feeders do on the host: read, compute the other nodes, copy and launch.
    pub fn feeding_seconds(&self, price: &Price, usage: &FxHashMap<NodeId, Usage>, load: &Load) -> f64 {
        let spared: f64 = self.nodes.keys().filter_map(|node| usage.get(node)).map(|usage| usage.seconds).sum();
        let own = (price.seconds - price.uncached_seconds - spared).max(0.0);
        own + load.moved_bytes / self.offer.rates.link_bytes + load.launches * self.offer.rates.launch_seconds
    }

    /// How long one device takes.
    pub fn seconds(&self, price: &Price, usage: &FxHashMap<NodeId, Usage>, load: &Load) -> f64 {
        let feeders = self.offer.feeders().min(self.offer.threads) as f64;
        load.kernel_seconds + self.feeding_seconds(price, usage, load) / feeders
    }

    /// The price by which tiles are chosen. What suits the host counts as far as the host does the work.
    pub fn price(&self, price: &Price, usage: &FxHashMap<NodeId, Usage>, load: &Load) -> Price {
        let Offer { threads, has_host, count, .. } = *self.offer;
        let host_rate = if has_host { threads as f64 / price.seconds.max(f64::EPSILON) } else { 0.0 };
        let rate = host_rate + count as f64 / self.seconds(price, usage, load).max(f64::EPSILON);
        let on_host = if has_host { price.longest_seconds * (host_rate / rate).max(1.0 / PATIENCE) } else { 0.0 };
        let mut price = price.clone();
        // As if one lane did it all, like the host's prices.
        price.seconds = (threads.max(self.offer.feeders())) as f64 / rate;
        (price.longest_seconds, price.shared_seconds) = (on_host.max(load.longest_seconds / PATIENCE), 0.0);
        price
    }

    /// That of a whole stage.
    pub fn load(&self, pricer: &Pricer<'_>, grid: &Grid, chunks: &Chunks, group: &Group) -> Load {
        let (demand, mut load) = (pricer.demand(chunks), Load::default());
        for (starts, times) in samples(grid, group) {
            let step = self.pass(&demand, &demand.pass(&grid.goals_from(pricer.graph, starts, true)));
            (load.bytes, load.common) = (load.add(step, times).max(load.bytes), load.common.max(step.common));
        }
        Load { moved_bytes: load.moved_bytes + load.common / self.rounds(pricer.graph, 0), ..load }
    }

    fn pass(&self, demand: &Demand<'_>, pass: &Pass) -> Load {
        // A pass keeps its tiles to its end. Beside them, one action at a time needs memory of its own.
        let (graph, mut load, mut passing) = (demand.graph, Load::default(), 0.0f64);
        for action in &pass.actions {
            let (id, domain) = match action {
                Action::Fetch(array, region) if self.read.contains(array) => {
                    self.fetch(graph, *array, bytes(graph, *array, region), &mut load);
                    continue;
                }
                Action::Fetch(..) | Action::Mirror(..) => continue,
                Action::Compute(call) => {
                    passing = passing.max(self.call(demand, call, &mut load));
                    (call.node, &call.domain)
                }
                Action::Chunked(node, domain) => {
                    passing = passing.max(self.pieces(demand, *node, domain, &mut load));
                    (*node, domain)
                }
            };
            let (is_here, is_whole) = (self.nodes.contains_key(&id), matches!(action, Action::Compute(_)));
            for &array in &graph[id].outputs {
                let bytes = bytes(graph, array, &domain.select(&graph[id].kept));
                // What is computed in pieces is put together on the host.
                let goes_up = self.read.contains(&array) && !(is_here && is_whole);
                if is_here && (!is_whole || self.wanted_by_host.contains(&array)) {
                    load.transfer(bytes, LAUNCHES_PER_WAIT);
                }
                if goes_up {
                    load.transfer(bytes, 1.0);
                }
                if goes_up || is_here && is_whole {
                    load.hold(bytes);
                }
            }
        }
        for call in &pass.updates {
            passing = passing.max(self.call(demand, call, &mut load));
            if demand.stored[call.node.0] && self.nodes.contains_key(&call.node) {
                load.hold(accumulator_bytes(graph, call.node, &call.domain));
            }
        }
        for (node, domain) in &pass.chunked_updates {
            passing = passing.max(self.pieces(demand, *node, domain, &mut load));
        }
        Load { bytes: load.bytes + passing, ..load }
    }

    /// How often the stage runs for each time that an array is made within so many loops.
    fn rounds(&self, graph: &Graph, depth: usize) -> f64 {
        crate::plan::rounds(self.nodes.keys().map(|&node| graph[node].depth).max().unwrap_or(0).saturating_sub(depth))
    }

    /// A whole array is sent once for all steps. One that outlives a loop, and fits, is sent in the first round only.
    fn fetch(&self, graph: &Graph, array: ArrayId, bytes: f64, load: &mut Load) {
        if bytes == graph[array].bytes() as f64 {
            return load.share(bytes);
        }
        let stays = graph[array].bytes() < self.offer.memory / 2;
        load.transfer(if stays { bytes / self.rounds(graph, graph.producer(array).depth) } else { bytes }, 1.0);
        load.hold(bytes);
    }

    /// Returns the most bytes that one of them takes.
    fn pieces(&self, demand: &Demand<'_>, node: NodeId, domain: &Region, load: &mut Load) -> f64 {
        let (mut most, mut common) = (0.0f64, 0.0f64);
        for (piece, times) in demand.typical_pieces(node, domain) {
            let piece = self.pass(demand, &piece);
            (most, common) = (most.max(load.add(piece, times)), common.max(piece.common));
        }
        load.common += common;
        most + if self.nodes.contains_key(&node) { accumulator_bytes(demand.graph, node, domain) } else { 0.0 }
    }

    /// Returns the least bytes of its workspace.
    fn call(&self, demand: &Demand<'_>, call: &Call, load: &mut Load) -> f64 {
        let (graph, node, rates) = (demand.graph, &demand.graph[call.node], &self.offer.rates);
        let Some(code) = self.nodes.get(&call.node) else { return 0.0 };
        let results = accumulator_bytes(graph, call.node, &call.domain);
        let is_narrow = node.inputs.first().is_some_and(|&input| graph[input].dtype == DType::F32);
        let flop_rate = if is_narrow { rates.float32_flops } else { rates.float64_flops };
        let (arithmetic, workspace) = match code.as_ref().zip(node.pattern()) {
            Some((program, pattern)) => {
                for &input in node.direct.iter().filter(|&&at| at < pattern.array_count).map(|&at| &node.inputs[at]) {
                    load.share(graph[input].bytes() as f64);
                }
                let (domain, scalars) = (&pattern.without_windows(&call.domain), &demand.scalars[&call.node]);
                let keys = node.kept.first().map_or(1, |&axis| call.domain[axis].len());
                let sizes =
                    Sizes { domain, scalars, keys, operations: call.operations, width: self.offer.width, room: 0 };
                let geometry = program.schedule.geometry(&sizes);
                let temporaries =
                    geometry.map_or(f64::MAX, |geometry| program.schedule.temporary_bytes(&geometry) as f64);
                let threads = program
                    .schedule
                    .geometry(&Sizes { room: self.offer.room(), ..sizes })
                    .map_or(1, |geometry| geometry.threads());
                let idleness = (self.offer.width as f64 / 16.0 / threads.max(1) as f64).max(1.0);
                (idleness * call.operations / rates.operations, temporaries + 256.0 * call.nested_bytes)
            }
            None if matches!(node.work, Work::Named(_)) => {
                let (left, results) = (&graph[node.inputs[0]], bytes(graph, node.outputs[0], &call.domain));
                (results / 4.0 * left.shape[left.shape.len() - 1] as f64 / flop_rate, results)
            }
            None if !node.ragged.is_empty() => {
                (8.0 * call.entries[0].len() as f64 * call.domain[1].len() as f64 / rates.memory_bytes, results)
            }
            None => {
                let flops = if node.is_symmetric() && call.domain[0] == call.domain[1] { 1.0 } else { 2.0 }
                    * volume(&call.domain);
                (flops / flop_rate, results)
            }
        };
        let read = |(input, region): (ArrayId, &Region)| volume(region) * graph[input].dtype.size() as f64;
        let seconds = arithmetic.max((call.inputs(graph).map(read).sum::<f64>() + results) / rates.memory_bytes);
        load.add(
            Load { kernel_seconds: seconds, longest_seconds: seconds, launches: LAUNCHES_PER_CALL, ..Load::default() },
            1.0,
        );
        load.largest_buffer = load.largest_buffer.max(workspace);
        workspace
    }
}

/// Those of the outputs for a box of a node's extents, as they are summed.
fn accumulator_bytes(graph: &Graph, node: NodeId, domain: &Region) -> f64 {
    let each: usize = graph[node].outputs.iter().map(|&array| graph.accumulator_dtype(array).size()).sum();
    volume(&domain.select(&graph[node].kept)) * each as f64
}
