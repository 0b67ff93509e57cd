//! Places each node of a stage by architecture, as Section 4 of the paper on hybrid pipelines does.
//!
//! Work that is regular and parallel can go to a device; chains, sorts and divergent work cannot. Of the nodes that
//! can, each goes if the arithmetic that it saves outweighs the transfers that it causes. This divides the tasks that a
//! device draws: the host runs all of those that it draws itself.

mod load;

use std::sync::Arc;

use girih_device::Specialisation;
use girih_device::gpu::{Api, DEEPEST_STACKED, Program, specialise};
use girih_ir::{Named, Storage};
use girih_tile::{Cancellation, DType, format_bytes};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub(super) use self::load::Division;
use super::cost::Pricer;
use super::schedule::Group;
use super::{Stage, paged, tiling};
use crate::DeviceRates;
use crate::graph::{ArrayId, NodeId, Product, Work};

/// Threads for a device, so that one uploads, one computes, one downloads and one does the host's steps.
const LEAST_FEEDERS: usize = 4;
/// More of them copy faster into pinned memory, up to what a link carries.
const MOST_FEEDERS: usize = 8;
/// A transfer of this size is not slowed by its latency.
const MOST_STAGING_BYTES: usize = 2 << 20;
/// A stage that the host ends sooner is too small for a device.
const LEAST_HOST_SECONDS: f64 = 2e-3;
/// Weighing takes time in the square of the number of nodes.
const MOST_WEIGHED: usize = 24;

const NO_ROOM: &str = "no tile fits";
const TRANSFERS: &str = "its transfers would outweigh its arithmetic";

/// What a plan knows of the devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub api: Api,
    pub count: usize,
    /// On each.
    pub memory: usize,
    pub largest_buffer: usize,
    pub width: usize,
    pub rates: DeviceRates,
    /// Whether they get tiles even where that does not pay.
    pub is_named: bool,
    /// Whether the host draws tasks too.
    pub has_host: bool,
    pub threads: usize,
    pub host_memory: usize,
}

/// The nodes that a device computes, each with its code if it is a pattern.
type Nodes = FxHashMap<NodeId, Option<Arc<Program>>>;

/// The part of a stage that goes to devices.
#[derive(Clone)]
pub(crate) struct Offload {
    pub offer: Offer,
    pub nodes: Nodes,
    /// What each thread that feeds a device holds on it.
    pub feeder_bytes: usize,
    /// What they hold together: the arrays that every step needs whole.
    common_bytes: usize,
    /// How long a device would take for the whole stage.
    pub seconds: f64,
}

/// The size of each half of a feeder's pinned memory.
pub(crate) fn staging_bytes(device_memory: usize, host_memory: usize) -> usize {
    ((device_memory / 2).min(host_memory) / 64).clamp(1 << 10, MOST_STAGING_BYTES).next_multiple_of(64)
}

impl Offer {
    pub fn staging_bytes(&self) -> usize {
        staging_bytes(self.memory, self.host_memory)
    }

    /// What a launch may take beyond its least, and a feeder may hold of memory that it has done with.
    pub fn room(&self) -> usize {
        (self.memory / 128).min(256 << 20)
    }

    fn feeders(&self) -> usize {
        (self.threads / (self.count + usize::from(self.has_host))).clamp(LEAST_FEEDERS, MOST_FEEDERS)
    }
}

impl Offload {
    pub fn takes(&self, node: NodeId) -> bool {
        self.nodes.contains_key(&node)
    }

    /// For each device.
    pub fn feeders(&self) -> usize {
        // Those beyond the least take no room in which data could stay.
        let fitting = (self.offer.memory - self.common_bytes) / self.feeder_bytes;
        self.offer.feeders().min(fitting).min(LEAST_FEEDERS.max(fitting / 4)).max(1)
    }

    pub fn lanes_wanted(&self, threads: usize) -> usize {
        self.offer.count * self.feeders() + if self.offer.has_host { threads } else { 0 }
    }
}

/// The stage that was tiled for the host alone, or one that suits the devices; either with a verdict on each node.
/// `is_owed` says that they were named, and have had no stage yet.
pub(super) fn place(
    pricer: &Pricer<'_>,
    group: &Group,
    alone: Stage,
    offer: &Offer,
    is_owed: bool,
    cancellation: &Cancellation,
) -> Stage {
    let (mut able, mut verdicts) = (Nodes::default(), FxHashMap::default());
    for &id in group.nodes.iter().filter(|&&id| !matches!(pricer.graph[id].work, Work::View(_) | Work::Store(_))) {
        match code(pricer, id) {
            Ok(code) => drop(able.insert(id, code)),
            Err(reason) => drop(verdicts.insert(id, format!("on the host: {reason}"))),
        }
    }
    let divided = match () {
        () if able.is_empty() => Err(String::new()),
        // A task that a device fails is run again, and so must leave its input as it was.
        () if alone.in_place.is_some() => Err("its stage changes an array in place".into()),
        () => Weigher { pricer, group, alone: &alone, offer, cancellation }.divide(&able, is_owed),
    };
    for (&id, code) in &able {
        let verdict = match &divided {
            Ok(stage) if stage.offload.as_ref().is_some_and(|offload| offload.takes(id)) => {
                format!("on {}: {}", offer.api.name(), method(pricer, id, code.as_deref()))
            }
            Ok(_) => format!("on the host: {TRANSFERS}"),
            Err(reason) => format!("on the host: {reason}"),
        };
        verdicts.insert(id, verdict);
    }
    let shortage = divided.as_ref().err().filter(|reason| offer.is_named && reason.starts_with(NO_ROOM));
    let warning = shortage.map(|reason| format!("the stage \"{}\" runs on the host: {reason}", alone.name));
    Stage { verdicts, warning, ..divided.unwrap_or(alone) }
}

/// A pattern's code, or why the node is for the host alone.
fn code(pricer: &Pricer<'_>, id: NodeId) -> Result<Option<Arc<Program>>, String> {
    let (graph, node) = (pricer.graph, &pricer.graph[id]);
    Err(match &node.work {
        Work::Pattern(_) if paged(graph, pricer.places, id).next().is_some() => "it reads a file at random",
        Work::Pattern(pattern) if pattern.domain.is_empty() && !pattern.kernel.is_nested() => "it is only one number",
        Work::Pattern(pattern) if pattern.kernel.changes_in_place() => "its loop is a long chain of small steps",
        Work::Named(Named::Multiply) => match &graph[node.inputs[0]] {
            left if left.dtype == DType::F32 && left.shape.last() > Some(&DEEPEST_STACKED) => {
                "float32 would sum too many terms"
            }
            _ => return Ok(None),
        },
        Work::Pattern(pattern) => {
            let unit_axis = |&input: &ArrayId| pricer.storage.arrangement(graph, input).slowest_first.last().copied();
            let unit_axes = node.inputs[..pattern.array_count].iter().map(unit_axis).collect();
            let offer = Specialisation { unit_axes, scalars: graph.known_sizes(id), ..Specialisation::default() };
            let program = Program::new(&pattern.kernel, &specialise(&pattern.kernel, &offer));
            return program.map(|program| Some(Arc::new(program))).map_err(|refusal| refusal.to_string());
        }
        Work::Product(Product {
            factors: [Storage::Dense { .. } | Storage::BY_ROWS, Storage::Dense { .. }], ..
        }) => return Ok(None),
        Work::Product(_) | Work::Rows(..) | Work::Sparse(_) => {
            "this sparse work would diverge, and its tiles are never padded"
        }
        Work::Runs(_) | Work::Merge(_) => "a sort suits the host",
        Work::Best { .. } | Work::Collect => "choosing a few elements would diverge",
        Work::Join(_) => "it only moves data",
        _ => "a factorisation suits the host",
    }
    .into())
}

fn method(pricer: &Pricer<'_>, id: NodeId, code: Option<&Program>) -> String {
    let method = match code {
        Some(program) => program.schedule.describe(),
        None if pricer.graph[id].ragged.is_empty() => "a dense product".into(),
        None => "only the entries are sent".into(),
    };
    method + if pricer.storage.accumulates[id.0] { "; the host merges the tasks' results" } else { "" }
}

struct Weigher<'a> {
    pricer: &'a Pricer<'a>,
    group: &'a Group,
    alone: &'a Stage,
    offer: &'a Offer,
    cancellation: &'a Cancellation,
}

impl Weigher<'_> {
    /// Fails with the reason why the host keeps it all.
    fn divide(&self, able: &Nodes, is_owed: bool) -> Result<Stage, String> {
        let (offer, host_seconds) = (self.offer, self.alone.price.seconds / self.offer.threads as f64);
        if offer.has_host && !is_owed && host_seconds < LEAST_HOST_SECONDS {
            return Err("its tiles are too small to repay a launch".into());
        }
        let mut stage = self.tiled(able)?;
        // Feeding a device must take the host less time than the work would.
        let pays = |feeding: f64| 2.0 * feeding < self.alone.price.seconds;
        let fewer = offer.has_host.then(|| self.fewer(&stage, able)).flatten();
        if let Some((fewer, _)) =
            fewer.filter(|&(_, feeding)| !offer.is_named || feeding < 0.75 * self.alone.price.seconds)
        {
            stage = self.tiled(&fewer)?;
        }
        let (seconds, feeding) = self.seconds(&stage, &stage.offload.as_ref().expect("it was tiled for devices").nodes);
        match offer.is_named {
            false if !pays(feeding) => Err(TRANSFERS.into()),
            // Even a slower device helps, but not one that is far slower.
            false if seconds > 4.0 * host_seconds => {
                Err(format!("a device would take {:.0} times as long", seconds / host_seconds))
            }
            _ => Ok(stage),
        }
    }

    fn tiled(&self, nodes: &Nodes) -> Result<Stage, String> {
        let Self { pricer, group, offer, cancellation, .. } = *self;
        let division = Division::new(pricer, offer, nodes);
        let stage = tiling::tile(pricer, group, Some(&division), self.alone.available, cancellation);
        let stage = stage.map_err(|_| {
            format!("{NO_ROOM} the {} of `device_memory` and the host's limit", format_bytes(offer.memory as u64))
        })?;
        let load = division.load(pricer, &stage.grid, &stage.chunks, group);
        let offload = Offload {
            offer: *offer,
            nodes: nodes.clone(),
            feeder_bytes: division.feeder_bytes(&load),
            common_bytes: load.common_bytes(),
            seconds: division.seconds(&stage.price, &stage.usage, &load),
        };
        Ok(Stage { offload: Some(offload), ..stage })
    }

    /// Leaves one node after another to the host, while that saves the feeders time, which it also gives. `None` if none
    /// does.
    fn fewer(&self, stage: &Stage, able: &Nodes) -> Option<(Nodes, f64)> {
        let (mut nodes, mut seconds) = (able.clone(), self.seconds(stage, able).1);
        while (2..=MOST_WEIGHED).contains(&nodes.len()) && !self.cancellation.is_cancelled() {
            let without = self.group.nodes.iter().filter(|node| nodes.contains_key(node)).map(|node| {
                let mut rest = nodes.clone();
                rest.remove(node);
                (self.seconds(stage, &rest).1, rest)
            });
            match without.min_by(|a, b| a.0.total_cmp(&b.0)) {
                Some(best) if best.0 < 0.98 * seconds => (seconds, nodes) = best,
                _ => break,
            }
        }
        (nodes.len() < able.len()).then_some((nodes, seconds))
    }

    /// How long one device takes for the stage, and the time that its feeders spend on that.
    fn seconds(&self, stage: &Stage, nodes: &Nodes) -> (f64, f64) {
        let division = Division::new(self.pricer, self.offer, nodes);
        let load = division.load(self.pricer, &stage.grid, &stage.chunks, self.group);
        (
            division.seconds(&stage.price, &stage.usage, &load),
            division.feeding_seconds(&stage.price, &stage.usage, &load),
        )
    }
}
