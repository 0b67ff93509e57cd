//! The distinct kernels of a plan, and the tier of each. The choice goes by the size of the work alone, never by what
//! happens to be compiled already, so that results repeat.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use girih_device::Specialisation;
use girih_ir::Kernel;
use girih_tile::DType;
use rustc_hash::FxHashMap;

use super::{ASSUMED_ROUNDS, Step, Storage, for_each_stage};
use crate::Tier;
use crate::graph::{ArrayId, Graph, NodeId, Work};

/// The interpreter does this many operations in a few milliseconds, far less than a compiler takes.
const MOST_INTERPRETED: f64 = 200e3;
/// Without a compiler, work up to this size is interpreted, which takes seconds. More is refused.
const MOST_WITHOUT_A_COMPILER: f64 = 200e6;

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
    pub native: bool,
    /// Whether the interpreter may stand in for a missing compiler.
    pub may_interpret: bool,
    operations: f64,
}

impl Routines {
    pub(super) fn new(graph: &Graph, storage: &Storage, steps: &[Step], tier: Tier) -> Self {
        let mut routines = Self::default();
        let mut positions = FxHashMap::default();
        let mut add = |all: &mut Vec<Routine>, kernel: Arc<Kernel>, offer: Specialisation, operations: f64| {
            let specialisation = girih_device::specialise(&kernel, &offer);
            let position = *positions.entry((kernel.clone(), specialisation.clone())).or_insert_with(|| {
                all.push(Routine { kernel, specialisation, native: false, may_interpret: false, operations: 0.0 });
                all.len() - 1
            });
            all[position].operations += operations;
            position
        };
        for_each_stage(steps, 0, &mut |stage, depth| {
            let rounds = ASSUMED_ROUNDS.powi(depth as i32);
            for &id in &stage.nodes {
                let (node, Work::Pattern(kernel)) = (&graph[id], &graph[id].work) else { continue };
                let unit_axes =
                    node.inputs.iter().map(|&input| storage.arrangement(graph, input).unit_axis()).collect();
                let known = |&scalar: &ArrayId| graph[scalar].known.filter(|known| known.dtype() == DType::I64);
                let scalars =
                    node.scalars.iter().map(|scalar| known(scalar).map(|known| known.bits() as i64)).collect();
                let operations = rounds * stage.usage.get(&id).map_or(0.0, |usage| usage.operations);
                let position =
                    add(&mut routines.all, kernel.clone(), Specialisation { unit_axes, scalars }, operations);
                routines.of_node.insert(id, position);

                if storage.accumulates[id.0] && stage.tasks.count > 1 {
                    let (merger, result) = (Arc::new(kernel.merger()), &graph[node.outputs[0]]);
                    let offer = Specialisation {
                        unit_axes: vec![result.shape.len().checked_sub(1); merger.array_parameters().len()],
                        scalars: vec![None; merger.scalar_parameters().len()],
                    };
                    let merges = rounds * stage.tasks.count as f64 * result.volume() as f64;
                    let operations = merges * merger.program().node_count() as f64;
                    routines.merger_of.insert(id, add(&mut routines.all, merger, offer, operations));
                }
            }
        });
        for routine in &mut routines.all {
            let is_long = routine.operations > MOST_INTERPRETED || routine.kernel.iterates();
            routine.native = tier == Tier::Native || tier == Tier::Auto && is_long;
            routine.may_interpret = tier == Tier::Auto && routine.operations <= MOST_WITHOUT_A_COMPILER;
        }
        routines
    }
}
