//! Runs one part of a stage, on an executor of a cluster.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use girih_tile::{Budget, Cancellation, DenseFile, Encoder, Error, IoContext, Result, Tile, TilePool};
use rustc_hash::FxHashMap;

use super::committer::{Outlet, Totals};
use super::{Cast, Run, Share};
use crate::cluster::{Mosaic, Outbox, Tally, divide, publish};
use crate::devices::Crew;
use crate::graph::{ArrayId, NodeId};
use crate::plan::{Plan, Stage};
use crate::{Monitor, Report, Settings, Stored};

pub(crate) struct Part<'a> {
    pub plan: &'a Plan,
    pub stage: &'a Stage,
    /// It has the stage's inputs.
    pub values: Vec<Option<Stored>>,
    /// On which those hold leases.
    pub budget: Budget,
    pub settings: &'a Settings,
    pub cancellation: &'a Cancellation,
}

pub(crate) enum Assignment {
    Steps {
        part: usize,
        parts: usize,
        bounds: Option<(usize, Vec<usize>)>,
        targets: FxHashMap<ArrayId, Target>,
    },
    /// The partial results at these positions, in the mosaics of each node's outputs.
    Merge {
        nodes: Vec<(NodeId, Vec<Mosaic>)>,
        positions: Range<usize>,
    },
}

/// For a result that does not go to the outbox as it is.
pub(crate) enum Target {
    File(DenseFile),
    Encoded(Arc<dyn Encoder>),
}

/// The name under which the parts leave an array, or their partial results of it.
pub(super) fn name(array: ArrayId) -> String {
    array.0.to_string()
}

impl Part<'_> {
    pub fn run(self, assignment: Assignment, outbox: &mut Outbox) -> Result<Tally> {
        let Self { plan, stage, values, budget, settings, cancellation } = self;
        let has_devices = stage.offload.is_some() && matches!(assignment, Assignment::Steps { .. });
        let (crew, routines) = (&if has_devices { Crew::of(settings)? } else { Crew::default() }, &plan.routines);
        let own = |node| [routines.of_node.get(node), routines.merger_of.get(node)];
        let wanted = &|routine| stage.nodes.iter().flat_map(own).any(|own| own == Some(&routine));
        let (cast, monitor) = (Cast { crew, cluster: None }, Monitor { cancellation, progress: None });
        let mut run = Run { values, budget, ..Run::new(plan, cast, wanted, settings, monitor, Instant::now())? };
        let totals = match assignment {
            Assignment::Steps { part, parts, bounds, targets } => {
                let stage = bounds.map_or_else(|| stage.clone(), |(axis, bounds)| stage.cut_at(axis, bounds));
                let steps = divide(&plan.graph, &stage, parts).swap_remove(part);
                run.part(&stage.with_only(steps), &targets, outbox)?
            }
            Assignment::Merge { nodes, positions } => run.merge_stored(&nodes, positions)?,
        };
        for (node, outputs) in totals {
            let mut outputs = plan.graph[node].outputs.iter().zip(outputs);
            outputs.try_for_each(|(&array, total)| outbox.append(&name(array), &total.freeze()))?;
        }
        crew.warnings().for_each(|warning| run.report.warn(warning));
        let Report {
            bytes_written, bytes_spilled, compilations, tiles, products, mut stages, devices, warnings, ..
        } = run.report;
        let counts =
            [tiles, products].map(|counts| counts.into_iter().map(|(name, count)| (name.into(), count)).collect());
        let (stage, peak_memory) = (stages.pop().unwrap_or_default(), run.budget.peak() as u64);
        let measured =
            Tally { stage, bytes_written, bytes_spilled, peak_memory, compilations, counts, ..Tally::default() };
        Ok(Tally { devices, warnings, ..measured })
    }
}

impl Run<'_> {
    fn part(&mut self, stage: &Stage, targets: &FxHashMap<ArrayId, Target>, outbox: &mut Outbox) -> Result<Totals> {
        for (&array, target) in targets {
            if let Target::Encoded(encoder) = target {
                self.encoders.insert(array, encoder.clone());
            }
        }
        let (start, outlet) = (Instant::now(), &mut Posting { targets, outbox });
        let (totals, ledger) =
            self.run_tasks(stage, Share::default(), &FxHashMap::default(), outlet, Default::default())?;
        for target in targets.values() {
            if let Target::File(DenseFile { file, path, .. }) = target {
                publish(file).map_err(|error| Error::io(path, error))?;
            }
        }
        self.record(stage, start, ledger);
        Ok(totals)
    }

    /// Merges in order the partial results at these positions, which parts have left.
    pub(super) fn merge_stored(&self, nodes: &[(NodeId, Vec<Mosaic>)], positions: Range<usize>) -> Result<Totals> {
        let (graph, mut totals, pool) = (&self.plan.graph, Totals::new(), &TilePool::new(&self.budget, 0));
        for (node, mosaics) in nodes {
            for position in positions.clone() {
                let load = |(&array, mosaic): (&ArrayId, &Mosaic)| {
                    mosaic.load(&graph[array].shape, position, &self.budget, self.monitor.cancellation)
                };
                let partials = graph[*node].outputs.iter().zip(mosaics).map(load).collect::<Result<_>>()?;
                self.merge(&mut totals, (*node, partials), pool)?;
            }
        }
        Ok(totals)
    }
}

struct Posting<'a> {
    targets: &'a FxHashMap<ArrayId, Target>,
    outbox: &'a mut Outbox,
}

impl Outlet for Posting<'_> {
    fn write(&mut self, array: ArrayId, tile: &Tile, context: IoContext<'_>) -> Result<u64> {
        match self.targets.get(&array) {
            Some(Target::File(file)) => file.write(tile, context.cancellation),
            Some(Target::Encoded(_)) => self.append(array, tile),
            None => self.outbox.put(&name(array), tile).map(|()| tile.bytes() as u64),
        }
    }

    fn append(&mut self, array: ArrayId, vector: &Tile) -> Result<u64> {
        self.outbox.append(&name(array), vector).map(|()| vector.bytes() as u64)
    }
}
