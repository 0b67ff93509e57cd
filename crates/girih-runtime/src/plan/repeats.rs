//! Stores the local nodes that a plan would compute so often that storing them is cheaper.
//!
//! Storing one node changes both how often those before it are computed and what those after it cost. So the first
//! revision goes forwards, and charges a node only with the repeats that begin at it: along a long chain, that drops a
//! checkpoint whenever the way back to the last has grown costly. Later revisions go backwards, with all repeats.

use rustc_hash::{FxHashMap, FxHashSet};

use super::cost::Pricer;
use super::place::Placed;
use super::reach::Reach;
use super::{Place, Stage, Storage, for_each_stage};
use crate::graph::{Graph, NodeId, Work};

/// Tiles overlap a little at their edges, which is no reason to store anything.
const LEAST_REPEATS: f64 = 1.2;

/// How a plan uses one local node.
#[derive(Default)]
struct Use<'a> {
    /// How many times over it is computed.
    repeats: f64,
    stages: Vec<&'a Stage>,
}

/// Returns whether anything more is stored.
pub(super) fn store_what_is_recomputed(graph: &Graph, storage: &mut Storage, placed: &Placed, is_first: bool) -> bool {
    let (places, uses) = (&placed.0, uses(graph, storage, placed));
    let mut nodes: Vec<_> = uses.keys().copied().collect();
    nodes.sort_unstable();
    let mut changed = false;
    if is_first {
        let mut of_consumers = FxHashMap::<NodeId, f64>::default();
        for (&node, used) in &uses {
            for &input in &graph[node].inputs {
                let most = of_consumers.entry(graph[input].producer).or_insert(1.0);
                *most = most.max(used.repeats);
            }
        }
        // Until the next placement, what is stored here is priced as if it were in memory.
        let places: Vec<_> = places.iter().map(|place| place.or(Some(Place::Memory))).collect();
        for node in &nodes {
            let own = 1.0 + uses[node].repeats - of_consumers.get(node).unwrap_or(&1.0);
            if own > LEAST_REPEATS && weigh(graph, storage, &places, *node, own, &uses[node].stages).is_some() {
                (storage.stored[node.0], changed) = (true, true);
            }
        }
    }
    if changed {
        return true;
    }
    let (mut behind_a_change, mut changes) = (FxHashSet::default(), Vec::new());
    for &node in nodes.iter().rev() {
        let Use { repeats, stages } = &uses[&node];
        if *repeats > LEAST_REPEATS
            && !behind_a_change.contains(&node)
            && let Some(reach) = weigh(graph, storage, places, node, *repeats, stages)
        {
            behind_a_change.extend(reach.nodes);
            changes.push(node);
        }
    }
    changes.iter().for_each(|node| storage.stored[node.0] = true);
    !changes.is_empty()
}

fn uses<'a>(graph: &Graph, storage: &Storage, (_, steps): &'a Placed) -> FxHashMap<NodeId, Use<'a>> {
    let mut uses = FxHashMap::<NodeId, Use<'a>>::default();
    for_each_stage(steps, 0, &mut |stage, depth| {
        for (&node, usage) in stage.usage.iter().filter(|(node, _)| !storage.stored[node.0]) {
            // A view of a text file can decode far more than it shows, since any column costs the whole row.
            let is_view = matches!(graph[node].work, Work::View(_));
            let file = graph[node].inputs.first().map(|&input| graph[input].producer).filter(|_| is_view);
            let decoded = file.filter(|file| storage.stored[file.0]).and_then(|file| stage.usage.get(&file));
            let rounds = super::rounds(depth - graph[node].depth);
            let used = uses.entry(node).or_default();
            used.repeats +=
                rounds * decoded.unwrap_or(usage).volume / graph[graph[node].outputs[0]].volume().max(1) as f64;
            // A product in a lone task has all the threads, but they wait while one of them decodes its operand.
            let is_awaited = decoded.is_some() && stage.tasks.count == 1 && stage.price.shared_seconds > 0.0;
            used.repeats += if is_awaited { rounds } else { 0.0 };
            used.stages.push(stage);
        }
    });
    uses
}

/// If the node is worth storing, promises it the memory that it will have, and returns what lies behind it.
fn weigh(
    graph: &Graph,
    storage: &mut Storage,
    places: &[Option<Place>],
    node: NodeId,
    repeats: f64,
    stages: &[&Stage],
) -> Option<Reach> {
    let (reach, bytes) = (Reach::new(graph, storage, node), graph.output_bytes(node));
    let resident = bytes <= (storage.allowance - storage.promised).min(storage.most_resident_bytes());
    // Where its stages scan the same array anyway, recomputing the node reads nothing more, and storing it adds a pass.
    let is_scanned = |array| reach.shareable(graph).any(|(shared, _)| shared == array && graph[array].bytes() > bytes);
    let scans_too =
        |other: &NodeId| !reach.nodes.contains(other) && graph[*other].inputs.iter().any(|&a| is_scanned(a));
    let reads_are_shared = stages.iter().all(|stage| stage.nodes.iter().any(scans_too));
    let pricer = Pricer { graph, storage, places, scalars: &graph.assumed_scalars(&reach.nodes) };
    if !pricer.is_worth_storing(node, repeats, resident, reads_are_shared) {
        return None;
    }
    storage.promised += if resident { bytes } else { 0 };
    Some(reach)
}
