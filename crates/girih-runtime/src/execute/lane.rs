//! Runs one task: for each of its steps, fetches and computes the boxes that the step's pass names.

mod boxes;
mod calls;
mod device;
mod merge;
mod sparse;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use girih_device::gpu::Log;
use girih_kernels::{Best, Selector, Update};
use girih_tile::{
    Budget, Cancellation, DType, Encoder, IoContext, Order, Pages, Region, Result, SPARE_ELEMENTS, Scalar, SharedTile,
    Tile, TileMut, TilePool,
};
use rustc_hash::FxHashMap;

use self::boxes::{Boxes, Origin};
use self::device::Feeder;
pub(crate) use self::sparse::{STRETCH_LINES, stretch_entries};
use super::launchers::Launchers;
use super::product;
use super::roster::Roster;
use crate::Stored;
use crate::demand::{Action, Call, Demand, Pass};
use crate::devices::Crew;
use crate::graph::{ArrayId, NodeId, Work};
use crate::offsets::OffsetReader;
use crate::plan::{Flow, Plan, Stage};

pub(super) type Encoders = FxHashMap<ArrayId, Arc<dyn Encoder>>;

/// What all tasks of a stage share.
pub(super) struct Shared<'a> {
    pub plan: &'a Plan,
    pub stage: &'a Stage,
    pub demand: Demand<'a>,
    pub values: &'a [Option<Stored>],
    pub reader: &'a OffsetReader<'a>,
    pub launchers: &'a Launchers,
    pub selector: Selector,
    pub crew: &'a Crew,
    pub roster: Mutex<Roster>,
    pub cache_dir: Option<&'a Path>,
    /// Why a device first left some of its work to the host.
    pub declined: Mutex<Option<String>>,
    /// The arrays that the stage fills in memory.
    pub filling: &'a FxHashMap<ArrayId, SharedTile>,
    /// For the results whose boxes are encoded before they are written.
    pub encoders: &'a Encoders,
    /// The heaps of [`Work::Best`] that no task is using. A task goes on with an earlier one's, since those turn most
    /// elements away, and the outcome does not depend on which it gets.
    pub heaps: Mutex<Vec<(NodeId, Vec<TileMut>)>>,
    /// Whether tasks before these have left partial results.
    pub has_totals: bool,
    pub budget: &'a Budget,
    /// The memory for tasks' outputs.
    pub outputs: TilePool,
    pub cancellation: &'a Cancellation,
    /// Set when the stage has ended, well or not.
    pub abandoned: Cancellation,
    pub calls_done: AtomicU64,
    /// The elements taken from files so far, in bytes.
    pub bytes_fetched: AtomicU64,
}

/// What a task yields.
pub(super) struct Output {
    /// The partial results of each accumulating root.
    pub partials: Vec<(NodeId, Vec<TileMut>)>,
    /// Finished boxes of arrays that go to files.
    pub writes: Vec<(ArrayId, Tile)>,
    /// What each call of a [`Work::Collect`] found.
    pub collected: Vec<(NodeId, Vec<TileMut>)>,
    pub measures: Measures,
    pub log: Log,
}

#[derive(Clone, Copy)]
pub(super) struct Measures {
    pub lane: usize,
    /// The position in the crew of the device that did any of the work.
    pub member: Option<usize>,
    pub start: Instant,
    pub seconds: f64,
    pub read_seconds: f64,
    pub encode_seconds: f64,
    pub bytes_read: u64,
    pub dense_products: u64,
    pub sparse_products: u64,
}

/// Runs tasks one after another, in memory that it reuses.
pub(super) struct Lane<'a> {
    shared: &'a Shared<'a>,
    pool: TilePool,
    /// The pages of each pattern's inputs, for those that have any.
    pages: FxHashMap<NodeId, Vec<Option<Pages>>>,
    collected: Vec<(NodeId, Vec<TileMut>)>,
    product_threads: usize,
    measures: Measures,
    /// If the lane works for a device.
    feeder: Option<Feeder<'a>>,
    /// How many boxes this task has offered to heaps. They must not get those again if it is run anew.
    offered: usize,
}

impl<'a> Lane<'a> {
    pub fn new(shared: &'a Shared<'a>, lane: usize, flow: Flow) -> Self {
        let pool = TilePool::new(shared.budget, flow.lane_bytes);
        Self {
            shared,
            pool,
            pages: FxHashMap::default(),
            collected: Vec::new(),
            product_threads: flow.product_threads,
            measures: Measures::start(lane),
            feeder: Feeder::of_lane(shared, lane),
            offered: 0,
        }
    }

    pub fn run(&mut self, task: usize) -> Result<Output> {
        (self.measures, self.offered) = (Measures::start(self.measures.lane), 0);
        match self.feeder.is_some() {
            true => self.run_with_device(task),
            false => self.attempt(task),
        }
        .inspect(|output| {
            let (processor, seconds) = (self.feeder.as_ref().map(|feeder| feeder.position), output.measures.seconds);
            self.shared.roster().note(self.measures.lane, processor, seconds - output.log.compile_seconds);
        })
    }

    fn attempt(&mut self, task: usize) -> Result<Output> {
        let (mut partials, graph) = (Vec::new(), &self.shared.plan.graph);
        let writes = self.steps(task, &mut partials);
        self.measures.seconds = self.measures.start.elapsed().as_secs_f64();
        self.shared.idle_heaps().extend(partials.extract_if(.., |(node, _)| graph[*node].is_best()));
        partials.retain(|(_, outputs)| !outputs.is_empty());
        let (collected, log) = (std::mem::take(&mut self.collected), Log::default());
        Ok(Output { partials, writes: writes?, collected, measures: self.measures, log })
    }

    /// Returns the boxes to be written.
    fn steps(&mut self, task: usize, partials: &mut Vec<(NodeId, Vec<TileMut>)>) -> Result<Vec<(ArrayId, Tile)>> {
        let Shared { plan, stage, demand, .. } = self.shared;
        let (mut writes, mut offers) = (Vec::new(), 0);
        for root in stage.grid.roots.iter().filter(|root| root.accumulates) {
            partials.push((root.node, self.partial_results(root.node, task)?));
        }
        for step in stage.steps_of(task) {
            let pass = demand.pass(&stage.grid.goals(&plan.graph, step));
            let mut targets = pass
                .emits
                .iter()
                .map(|emit| self.target(emit.array, &emit.region).map(Some))
                .collect::<Result<Vec<_>>>()?;
            let boxes = &mut self.act(&pass, &mut targets)?;
            for (root, outputs) in &mut *partials {
                for call in pass.updates.iter().filter(|call| call.node == *root) {
                    let is_offer = plan.graph[*root].is_best();
                    offers += usize::from(is_offer);
                    if !is_offer || offers > self.offered {
                        self.update(call, boxes, outputs, Update::Add)?;
                    }
                    self.offered = self.offered.max(offers);
                }
                for (_, domain) in pass.chunked_updates.iter().filter(|(node, _)| node == root) {
                    self.pieces(*root, domain, outputs, Update::Add)?;
                }
            }
            for (emit, target) in pass.emits.iter().zip(targets) {
                let mut tile = self.find(boxes, emit.array, &emit.region)?;
                if let Some(mut target) = target {
                    target.copy_from(&tile);
                    tile = target.freeze();
                }
                match self.shared.filling.get(&emit.array) {
                    Some(whole) if whole.is_direct() => {}
                    Some(whole) => whole.claim(&emit.region).copy_from(&tile),
                    None => writes.push((emit.array, self.encoded(emit.array, tile)?)),
                }
            }
        }
        partials.iter_mut().try_for_each(|(root, outputs)| self.settle(*root, outputs))?;
        Ok(writes)
    }

    /// The box as it is written: a vector of bytes, if its array has an encoder.
    fn encoded(&mut self, array: ArrayId, tile: Tile) -> Result<Tile> {
        let (Some(encoder), start) = (self.shared.encoders.get(&array), Instant::now()) else { return Ok(tile) };
        let room = (tile.region().volume() + SPARE_ELEMENTS) * encoder.element_bytes();
        let mut bytes = self.shared.outputs.take(DType::U8, Region::whole(&[room]), Order::RowMajor)?;
        let target = bytes.as_mut_slice().expect("a new vector is dense");
        let length = encoder.encode(&tile, target, self.shared.cancellation)?;
        self.measures.encode_seconds += start.elapsed().as_secs_f64();
        Ok(bytes.freeze().slice(&Region::whole(&[length])))
    }

    fn partial_results(&self, node: NodeId, task: usize) -> Result<Vec<TileMut>> {
        let graph = &self.shared.plan.graph;
        let idle = self.shared.idle_heaps().extract_if(.., |(own, _)| *own == node).next();
        if idle.is_some() || matches!(graph[node].work, Work::Collect) {
            return Ok(idle.map_or_else(Vec::new, |(_, heaps)| heaps));
        }
        let allocate = |&array: &ArrayId| {
            let (dtype, whole) = (graph.accumulator_dtype(array), graph[array].whole());
            // The first task's become the stored results, which must not keep a pool alive.
            match task == 0 && !self.shared.has_totals || graph[node].is_best() {
                true => TileMut::zeros(dtype, whole, Order::RowMajor, self.shared.budget),
                false => self.shared.outputs.take(dtype, whole, Order::RowMajor),
            }
        };
        let mut outputs = graph[node].outputs.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        match graph[node].work {
            Work::Product(_) => product::clear(&mut outputs[0]),
            _ => self.fill_with_identities(node, &mut outputs),
        }
        Ok(outputs)
    }

    /// The memory in which a finished box leaves the step.
    fn target(&self, array: ArrayId, region: &Region) -> Result<TileMut> {
        match self.shared.filling.get(&array) {
            Some(whole) if whole.is_direct() => Ok(whole.claim(region)),
            Some(_) => self.pool.take(self.shared.plan.graph[array].dtype, region.clone(), Order::RowMajor),
            None => self.shared.outputs.take(self.shared.plan.graph[array].dtype, region.clone(), Order::RowMajor),
        }
    }

    /// Does the actions of `pass`. A box that is computed in an emit's target takes that target.
    fn act(&mut self, pass: &Pass, targets: &mut [Option<TileMut>]) -> Result<Boxes> {
        let graph = &self.shared.plan.graph;
        let mut boxes = Boxes::default();
        let mut target =
            |array: ArrayId, region: &Region| pass.emit_of(array, region).and_then(|position| targets[position].take());
        for action in &pass.actions {
            self.shared.cancellation.check()?;
            self.shared.abandoned.check()?;
            let (id, domain) = match action {
                Action::Fetch(array, region) => {
                    self.promise(&mut boxes, *array, region, Origin::Stored)?;
                    continue;
                }
                Action::Mirror(array, region) => {
                    let origin = match pass.copies_mirror(graph, *array) {
                        true => Origin::Mirror(target(*array, region)),
                        false => Origin::View(*array, region.select(&[1, 0]), [1, 0].into_iter().collect()),
                    };
                    self.promise(&mut boxes, *array, region, origin)?;
                    continue;
                }
                Action::Compute(Call { node, domain, .. }) | Action::Chunked(node, domain) => (*node, domain),
            };
            let node = &graph[id];
            if let (Work::View(_) | Work::Store(_), Action::Compute(call)) = (&node.work, action) {
                let axes = if let Work::View(axes) = &node.work { axes.clone() } else { (0..domain.len()).collect() };
                let region = call.reads[0].select(&axes);
                self.promise(
                    &mut boxes,
                    node.outputs[0],
                    &region,
                    Origin::View(node.inputs[0], call.reads[0].clone(), axes),
                )?;
                self.shared.calls_done.fetch_add(1, Ordering::Relaxed);
                continue;
            }
            let region = domain.select(&node.kept);
            if let Action::Compute(call) = action
                && let Some(tiles) = self.compute_on_device(call, &mut boxes)?
            {
                node.outputs
                    .iter()
                    .zip(tiles)
                    .for_each(|(&array, tile)| boxes.add_computed(array, target(array, tile.region()), tile));
                continue;
            }
            let outputs = node.outputs.iter().map(|&array| {
                let region = graph[array].widened(&region);
                self.home(array, &region, target(array, &region))
            });
            let mut outputs = outputs.collect::<Result<Vec<_>>>()?;
            match node.target() {
                Some(_) if self.shared.stage.in_place == Some(id) => {}
                Some(target) => outputs[0].copy_from(&self.find(&mut boxes, target, &region)?),
                None if node.is_scan() => {}
                None => self.fill_with_identities(id, &mut outputs),
            }
            match action {
                Action::Compute(call) => self.call(call, &mut boxes, &mut outputs, Update::Overwrite)?,
                _ => self.compute_in_pieces(id, domain, &mut outputs)?,
            }
            if node.is_symmetric() && domain[0] == domain[1] {
                girih_kernels::mirror_upper(&mut outputs[0], &self.context())?;
            }
            if let Work::Best { greatest } = node.work {
                Best { heaps: &mut outputs, greatest }.finish(&self.context())?;
            }
            node.outputs.iter().zip(outputs).for_each(|(&array, tile)| boxes.add(array, tile.freeze()));
        }
        Ok(boxes)
    }

    fn compute_in_pieces(&mut self, node: NodeId, domain: &Region, outputs: &mut [TileMut]) -> Result<()> {
        let plan = self.shared.plan;
        let dtype = plan.graph.accumulator_dtype(plan.graph[node].outputs[0]);
        if dtype != outputs[0].dtype() {
            let mut wide = [self.pool.take(dtype, outputs[0].region().clone(), Order::RowMajor)?];
            self.compute_in_pieces(node, domain, &mut wide)?;
            product::narrow(&mut outputs[0], &mut wide[0]);
            return Ok(());
        }
        // A piece of a ragged node may cover only a part of the box.
        let is_cleared = !plan.graph[node].ragged.is_empty() && !plan.graph[node].is_by_lines();
        if is_cleared {
            outputs[0].fill(Scalar::from_bits(dtype, 0));
        }
        self.pieces(node, domain, outputs, if is_cleared { Update::Add } else { Update::Overwrite })?;
        self.settle(node, outputs)
    }

    /// All but the `first` add to the outputs.
    fn pieces(&mut self, node: NodeId, domain: &Region, outputs: &mut [TileMut], first: Update) -> Result<()> {
        for (number, pass) in self.shared.demand.pieces(node, domain).enumerate() {
            let (boxes, update) = (&mut self.act(&pass, &mut [])?, if number == 0 { first } else { Update::Add });
            pass.updates.iter().try_for_each(|call| self.update(call, boxes, outputs, update))?;
        }
        Ok(())
    }

    fn fill_with_identities(&self, node: NodeId, outputs: &mut [TileMut]) {
        if let Work::Best { greatest } = self.shared.plan.graph[node].work {
            Best { heaps: outputs, greatest }.clear();
        } else if let Work::Pattern(pattern) = &self.shared.plan.graph[node].work {
            let identities = pattern.kernel.identities(&self.shared.demand.scalars[&node]);
            outputs
                .iter_mut()
                .zip(identities)
                .for_each(|(tile, identity)| identity.into_iter().for_each(|i| tile.fill(i)));
        }
    }

    fn fetch(&mut self, array: ArrayId, region: &Region) -> Result<Tile> {
        match self.shared.value(array) {
            Stored::Memory(tile) => Ok(tile.slice(region)),
            Stored::Source(source) => {
                let (start, pool) = (Instant::now(), &self.pool);
                let mut tile = pool.take(source.dtype(), region.clone(), source.access().order)?;
                self.shared.bytes_fetched.fetch_add(tile.bytes() as u64, Ordering::Relaxed);
                self.measures.bytes_read +=
                    source.read(&mut tile, IoContext { pool, cancellation: self.shared.cancellation })?;
                self.measures.read_seconds += start.elapsed().as_secs_f64();
                Ok(tile.freeze())
            }
        }
    }

    fn context(&self) -> girih_kernels::Context<'_> {
        girih_kernels::Context {
            pool: &self.pool,
            cancellation: self.shared.cancellation,
            threads: self.product_threads,
        }
    }
}

impl Shared<'_> {
    pub fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn idle_heaps(&self) -> MutexGuard<'_, Vec<(NodeId, Vec<TileMut>)>> {
        self.heaps.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn value(&self, array: ArrayId) -> &Stored {
        self.values[array.0].as_ref().expect("a plan stores an array before it uses it")
    }
}

impl Measures {
    fn start(lane: usize) -> Self {
        Self {
            lane,
            member: None,
            start: Instant::now(),
            seconds: 0.0,
            read_seconds: 0.0,
            encode_seconds: 0.0,
            bytes_read: 0,
            dense_products: 0,
            sparse_products: 0,
        }
    }
}
