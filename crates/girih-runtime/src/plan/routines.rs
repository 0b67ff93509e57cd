//! The distinct kernels of a plan, and the tier of each. The choice goes by the size of the work alone, never by what
//! happens to be compiled already, so that results repeat. Only native kernels are specialised on sizes, so that small
//! work is never compiled again for a new one.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use girih_device::Specialisation;
use girih_ir::{Kernel, Op, Program, SinkKind};
use rustc_hash::FxHashMap;

use super::{Place, Stage, Step, Storage, for_each_stage, paged};
use crate::Tier;
use crate::graph::{ArrayId, Graph, Node, NodeId, Purpose, Work};
use crate::request::{Request, Wish};

/// The interpreter takes about as long over this many operations as all the rest of a small call does. It pays that in every
/// call, whereas the quick tier takes a millisecond once, for all sizes.
const MOST_INTERPRETED: f64 = 800.0;
/// Native code repays the start of a C compiler after this many operations...
const STARTING_OPERATIONS: f64 = 60e6;
/// ... and the compiling of each operation in the kernel after this many more.
const COMPILING_OPERATIONS: f64 = 1e6;
/// More than most processors' last cache keeps for a program.
const UNCACHED_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(crate) struct Routines {
    pub all: Vec<Routine>,
    /// For each pattern, the position of its routine.
    pub of_node: FxHashMap<NodeId, usize>,
    /// For each pattern whose partial results are merged, the position of the routine that does it.
    pub merger_of: FxHashMap<NodeId, usize>,
    pub have_run: AtomicBool,
}

pub(crate) struct Routine {
    pub kernel: Arc<Kernel>,
    pub specialisation: Specialisation,
    /// Never `Auto`.
    pub tier: Tier,
    operations: f64,
}

impl Routines {
    pub(super) fn new(
        graph: &Graph,
        storage: &Storage,
        places: &[Option<Place>],
        steps: &[Step],
        request: &Request,
    ) -> Self {
        let mut routines = Self::default();
        let mut positions = FxHashMap::default();
        let mut add = |all: &mut Vec<Routine>, kernel: Arc<Kernel>, offer: Specialisation, operations: f64| {
            let specialisation = girih_device::specialise(&kernel, &offer);
            let position = *positions.entry((kernel.clone(), specialisation.clone())).or_insert_with(|| {
                all.push(Routine { kernel, specialisation, tier: request.tier, operations: 0.0 });
                all.len() - 1
            });
            all[position].operations += operations * request.runs as f64;
            position
        };
        let facts = |id: NodeId, arrays: &[ArrayId]| Specialisation {
            unit_axes: arrays.iter().map(|&input| storage.arrangement(graph, input).unit_axis()).collect(),
            scalars: graph.known_sizes(id),
            ..Specialisation::default()
        };
        for id in graph.node_ids() {
            let Work::Serial(kernel) = &graph[id].work else { continue };
            let is_long = kernel.pattern().sinks[0].kind == SinkKind::Whole { is_long: true };
            let operations = if is_long { f64::INFINITY } else { 0.0 };
            routines
                .of_node
                .insert(id, add(&mut routines.all, kernel.clone(), facts(id, &graph[id].inputs), operations));
        }
        for_each_stage(steps, 0, &mut |stage, depth| {
            let rounds = super::rounds(depth);
            for &id in &stage.nodes {
                let (node, Work::Pattern(pattern)) = (&graph[id], &graph[id].work) else { continue };
                let (kernel, arrays) = (&pattern.kernel, &node.inputs[..pattern.array_count]);
                let operations = rounds * stage.usage.get(&id).map_or(0.0, |usage| usage.operations);
                // The host then runs it only to find out why a device could not.
                let is_spare =
                    stage.offload.as_ref().is_some_and(|offload| !offload.offer.has_host && offload.takes(id));
                let operations = if is_spare { operations.min(STARTING_OPERATIONS) } else { operations };
                let (paged, has_all_keys) = (paged(graph, places, id).collect(), storage.accumulates[id.0]);
                let streams_outputs = only_paints_far(graph, stage, id);
                let offer = Specialisation { paged, has_all_keys, streams_outputs, ..facts(id, arrays) };
                let position = add(&mut routines.all, kernel.clone(), offer, operations);
                routines.of_node.insert(id, position);

                if storage.accumulates[id.0] && stage.tasks.count > 1 {
                    let (merger, result) = (Arc::new(kernel.merger()), &graph[node.outputs[0]]);
                    let offer = Specialisation {
                        unit_axes: vec![result.shape.len().checked_sub(1); merger.array_parameters().len()],
                        ..Specialisation::default()
                    };
                    let merges = rounds * stage.tasks.count as f64 * result.volume() as f64;
                    let operations = merges * merger.program().node_count() as f64;
                    routines.merger_of.insert(id, add(&mut routines.all, merger, offer, operations));
                }
            }
        });
        routines.all.iter_mut().for_each(Routine::choose_tier);
        routines
    }
}

impl Routine {
    fn choose_tier(&mut self) {
        if self.tier == Tier::Auto {
            self.tier = match self.operations {
                operations if operations > STARTING_OPERATIONS + COMPILING_OPERATIONS * length(&self.kernel) => {
                    Tier::Native
                }
                operations if operations > MOST_INTERPRETED || self.kernel.iterates() => Tier::Quick,
                _ => Tier::Interpreter,
            };
        }
        if self.tier != Tier::Native {
            self.specialisation = self.specialisation.for_any_sizes();
        }
    }
}

/// Whether the node's results are large, and go nowhere but into the caller's memory. New memory is in cache, since the
/// system has just cleared it.
fn only_paints_far(graph: &Graph, stage: &Stage, id: NodeId) -> bool {
    let is_user = |other: &&Node| other.inputs.iter().any(|input| graph[id].outputs.contains(input));
    let paints = |user: &Node| matches!(user.work, Work::Store(Purpose::Result(_, Wish::Sink { is_direct: true, .. })));
    let mut users = stage.nodes.iter().map(|&other| &graph[other]).filter(is_user).peekable();
    graph.output_bytes(id) > UNCACHED_BYTES && users.peek().is_some() && users.all(paints)
}

/// The operations in a kernel's code, with its maths functions written out.
fn length(kernel: &Kernel) -> f64 {
    let (program, mut length) = (kernel.program(), 0.0);
    program.walk(Program::ROOT, &mut |node| {
        length += f64::from(match program[node].op {
            Op::Unary(op, _) => op.cost(),
            Op::Binary(op, ..) => op.cost(),
            _ => 1,
        });
    });
    length
}
