//! Runs one stage: makes room for what it stores, has its tasks executed, and keeps their outputs.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use girih_kernels::Best;
use girih_tile::{Cancellation, IoContext, Order, Result, Scalar, SharedTile, Span, Tile, TileMut, TilePool};
use rustc_hash::FxHashMap;

use super::committer::{Committer, Outlet, Totals};
use super::lane::{Encoders, Output, Shared};
use super::ledger::Ledger;
use super::roster::Roster;
use super::spill::Spill;
use super::{Run, Share, prefetch, product, sink};
use crate::demand::{Demand, Running};
use crate::graph::{ArrayId, Graph, NodeId, Work};
use crate::offsets::OffsetReader;
use crate::plan::{Balance, Place, Plan, Stage};
use crate::{Destination, Stored};

/// The arrays that a stage fills in memory.
pub(super) type Filling = FxHashMap<ArrayId, SharedTile>;

impl Run<'_> {
    pub(super) fn stage(&mut self, stage: &Stage, share: Share) -> Result<()> {
        let (start, plan) = (Instant::now(), self.plan);
        let balance = |balance| self.with_demand(stage, |demand| Ok(balanced(stage, balance, &demand)));
        let balanced = stage.balance.map(balance).transpose()?.flatten();
        let stage = balanced.as_ref().unwrap_or(stage);
        stage.warning.iter().for_each(|warning| self.report.warn(warning.clone()));
        if self.goes_to_the_cluster(stage) {
            self.idle.clear();
            return self.spread(stage, share, start);
        }
        let ((filling, spills), sinks) = (self.make_room(stage)?, std::mem::take(&mut self.sinks));
        let encoders = &self.encoders.clone();
        let mut files = Files { plan, sinks, encoders, spills, counts: FxHashMap::default() };
        let (totals, ledger) = self.resume_tasks(stage, share, &filling, &mut files)?;
        let Files { sinks, spills, counts, .. } = files;
        for array in stage.grid.roots.iter().flat_map(|root| &plan.graph[root.node].outputs) {
            if let Some(Place::Sink(position)) = plan.places[array.0].filter(|_| encoders.contains_key(array)) {
                sink(sinks, position).note_filled(self.monitor.cancellation)?;
            }
        }
        self.sinks = sinks;
        for (array, tile) in filling.into_iter().filter(|(array, _)| plan.places[array.0] == Some(Place::Memory)) {
            self.values[array.0] = Some(Stored::Memory(tile.into_inner().freeze()));
        }
        for (array, spill) in spills {
            self.values[array.0] = Some(Stored::Source(Arc::new(spill)));
        }
        for node in collectors(&plan.graph, stage) {
            self.set_count(node, counts.get(&plan.graph[node].outputs[0]).copied().unwrap_or(0));
        }
        self.set_totals(totals)?;
        self.record(stage, start, ledger);
        Ok(())
    }

    /// Lets `work` find out what the stage's steps need, given the arrays that exist now.
    pub(super) fn with_demand<T>(&self, stage: &Stage, work: impl FnOnce(Demand<'_>) -> Result<T>) -> Result<T> {
        let Plan { graph, storage, .. } = self.plan;
        let scalars = &graph.scalars(&stage.nodes, |scalar| self.scalar(scalar));
        let reader = &OffsetReader::new(&self.budget, self.monitor.cancellation);
        let running = Some(Running { values: &self.values, in_place: stage.in_place, usage: &stage.usage, reader });
        let result = work(Demand { graph, stored: &storage.stored, chunks: &stage.chunks, scalars, running })?;
        reader.check().map(|()| result)
    }

    /// On this machine. It adds to what earlier tasks of the stage have left.
    pub(super) fn run_tasks(
        &mut self,
        stage: &Stage,
        share: Share,
        filling: &Filling,
        outlet: &mut dyn Outlet,
        (mut totals, ledger): (Totals, Ledger),
    ) -> Result<(Totals, Ledger)> {
        let heaps = totals.extract_if(.., |(node, _)| self.plan.graph[*node].is_best()).collect();
        let (flow, crew) = (stage.flow(self.threads.count), self.cast.crew);
        let roster = Roster::new(stage, flow, crew, self.threads.count, self.paces.remove(&stage.number));
        if let Some(offload) = &stage.offload {
            for (position, member) in crew.members.iter().enumerate() {
                let feeders = roster.lanes.iter().filter(|&&lane| lane == Some(position)).count();
                member.residents.begin(member.limit.saturating_sub(feeders * offload.feeder_bytes));
            }
        }
        let (committed, roster, declined) = self.with_demand(stage, |demand| {
            let shared = &Shared {
                plan: self.plan,
                stage,
                demand,
                reader: demand.running.expect("the stage is running").reader,
                selector: self.selector,
                crew,
                roster: Mutex::new(roster),
                cache_dir: self.settings.cache_dir.as_deref(),
                declined: Mutex::default(),
                values: &self.values,
                launchers: &self.launchers,
                filling,
                encoders: &self.encoders,
                heaps: Mutex::new(heaps),
                has_totals: !totals.is_empty(),
                budget: &self.budget,
                outputs: TilePool::new(&self.budget, flow.window.saturating_mul(stage.tasks.output_bytes)),
                cancellation: self.monitor.cancellation,
                abandoned: Cancellation::default(),
                calls_done: AtomicU64::new(0),
                bytes_fetched: AtomicU64::new(0),
            };
            let pool = TilePool::new(&self.budget, usize::MAX);
            let mut committer = Committer { run: self, shared, outlet, pool, totals, ledger };
            self.show_progress(&stage.name, share, 0.0);
            let mut commit = |output: Option<Output>| {
                let done = shared.calls_done.load(Ordering::Relaxed) as f64 / stage.price.calls.max(1.0);
                self.show_progress(&stage.name, share, done);
                output.map_or(Ok(()), |output| committer.commit(output))
            };
            prefetch::while_running(shared, flow, || self.threads.execute(shared, flow, &mut commit))?;
            let declined = shared.declined.lock().unwrap_or_else(PoisonError::into_inner).take();
            let roster = stage.offload.is_some().then(|| shared.roster().clone());
            Ok((committer.finish()?, roster, declined))
        })?;
        self.paces.extend(roster.map(|roster| (stage.number, roster)));
        declined.into_iter().for_each(|warning| self.report.warn(warning));
        Ok(committed)
    }

    fn make_room(&mut self, stage: &Stage) -> Result<(Filling, FxHashMap<ArrayId, Spill>)> {
        let graph = &self.plan.graph;
        let (mut filling, mut spills) = (FxHashMap::default(), FxHashMap::default());
        let stored =
            || stage.grid.roots.iter().filter(|root| !root.accumulates).flat_map(|root| &graph[root.node].outputs);
        // The rest is freed before any memory is taken, as the plan has it.
        let mut reused = FxHashMap::default();
        for &id in stored().filter(|id| self.plan.places[id.0] == Some(Place::Memory) && stage.spent(graph).is_none()) {
            let fits = |tile: &TileMut| tile.dtype() == graph[id].dtype && *tile.region() == graph[id].whole();
            reused.extend(self.idle.iter().position(fits).map(|position| (id, self.idle.swap_remove(position))));
        }
        self.idle.clear();
        for &id in stored() {
            let array = &graph[id];
            match self.plan.places[id.0] {
                Some(Place::Memory) => {
                    let whole = match stage.spent(graph).and_then(|target| self.values[target.0].take()) {
                        // Memory with a second name was counted twice, so there is room for the copy.
                        Some(Stored::Memory(target)) => {
                            self.settings.session.forget(&target);
                            target.thaw().or_else(|shared| shared.copied(&self.budget))?
                        }
                        _ if let Some(tile) = reused.remove(&id) => tile,
                        _ => TileMut::unset(array.dtype, array.whole(), Order::RowMajor, &self.budget)?,
                    };
                    filling.insert(id, SharedTile::new(whole));
                }
                Some(Place::File) => {
                    _ = spills.insert(id, Spill::create(array.dtype, &array.shape, self.settings.spill_dir.as_deref())?)
                }
                Some(Place::Sink(position)) => {
                    // A task that a device has begun may be run again, and must then find what it read.
                    let painter = sink(self.sinks, position).painter();
                    if let Some(painter) = painter.filter(|painter| !painter.is_read || stage.offload.is_none()) {
                        filling.insert(id, SharedTile::over(painter));
                    }
                }
                None => {}
            }
        }
        for &id in collectors(graph, stage).flat_map(|node| &graph[node].outputs) {
            if let [most] = graph[id].shape[..] {
                spills.insert(id, Spill::growing(graph[id].dtype, most, self.settings.spill_dir.as_deref())?);
            }
        }
        Ok((filling, spills))
    }

    /// Notes how many elements a [`Work::Collect`] has found.
    pub(super) fn set_count(&mut self, node: NodeId, count: usize) {
        let array = self.plan.graph[node].outputs.last().expect("it has a count");
        self.values[array.0] = Some(Stored::Memory(Tile::from_scalar(Scalar::from(count as i64))));
    }

    pub(super) fn set_totals(&mut self, totals: Totals) -> Result<()> {
        let (graph, pool) = (&self.plan.graph, &TilePool::new(&self.budget, 0));
        let context = &girih_kernels::Context { pool, cancellation: self.monitor.cancellation, threads: 1 };
        for (id, mut outputs) in totals {
            let (node, array) = (&graph[id], &graph[graph[id].outputs[0]]);
            match node.work {
                Work::Best { greatest } => Best { heaps: &mut outputs, greatest }.finish(context)?,
                Work::Product(_) if outputs[0].dtype() != array.dtype => {
                    let mut narrow = TileMut::zeros(array.dtype, array.whole(), Order::RowMajor, &self.budget)?;
                    product::narrow(&mut narrow, &mut outputs[0]);
                    outputs[0] = narrow;
                }
                _ => {}
            }
            if node.is_symmetric() {
                girih_kernels::mirror_upper(&mut outputs[0], context)?;
            }
            self.set(&node.outputs, outputs.into_iter().map(TileMut::freeze).map(Stored::Memory).collect());
        }
        Ok(())
    }
}

pub(super) fn collectors(graph: &Graph, stage: &Stage) -> impl Iterator<Item = NodeId> {
    stage.grid.roots.iter().map(|root| root.node).filter(|&node| matches!(graph[node].work, Work::Collect))
}

/// The stage with shorter tiles wherever lines have more entries than was planned, if any do. No task then has much more
/// work than another.
fn balanced(stage: &Stage, Balance { axis, node, matrix }: Balance, demand: &Demand<'_>) -> Option<Stage> {
    let ((offsets, most), extent) = (demand.offsets(node, matrix)?, stage.grid.extents[axis]);
    let mut bounds = vec![0];
    while let Some(&start) = bounds.last().filter(|&&start| start < extent) {
        let lines = Span::new(start, extent.min(start + stage.grid.tile[axis]));
        bounds.push(offsets.last_from(lines, offsets.get(start) + most).max(start + 1));
    }
    let is_as_planned = bounds.iter().rev().skip(1).all(|start| start.is_multiple_of(stage.grid.tile[axis]));
    (!is_as_planned).then(|| stage.cut_at(axis, bounds))
}

/// The sinks and the spills of a stage on this machine.
struct Files<'a, 'b> {
    plan: &'a Plan,
    sinks: &'a mut [Destination],
    encoders: &'b Encoders,
    spills: FxHashMap<ArrayId, Spill>,
    /// The elements that have been appended to each.
    counts: FxHashMap<ArrayId, usize>,
}

impl Outlet for Files<'_, '_> {
    fn write(&mut self, array: ArrayId, tile: &Tile, context: IoContext<'_>) -> Result<u64> {
        match self.plan.places[array.0] {
            Some(Place::Sink(position)) if self.encoders.contains_key(&array) => {
                sink(self.sinks, position).write_encoded(tile.as_slice().expect("it is a vector of bytes"), context)
            }
            Some(Place::Sink(position)) => sink(self.sinks, position).write(tile, context),
            _ => self.spills[&array].write(tile, context.cancellation),
        }
    }

    fn append(&mut self, array: ArrayId, vector: &Tile) -> Result<u64> {
        let count = self.counts.entry(array).or_default();
        self.spills[&array].append(std::mem::replace(count, *count + vector.region().volume()), vector)
    }
}
