//! Chooses a stage's tiles.
//!
//! The choices are the tile's size along each axis of the grid, and the size of a piece along the reduced or spreading
//! axes of each node that a step finishes. The search starts with everything whole, and halves one size at a time: towards less memory until
//! the stage fits, then towards less time. It ends by trading sizes against each other in pairs. Each candidate is priced
//! by working out a few of its steps.

use std::collections::BTreeMap;

use girih_tile::Cancellation;
use rustc_hash::FxHashMap;

use super::cost::{Price, Pricer, Tally, Usage};
use super::offload::Division;
use super::schedule::Group;
use super::stage::{Balance, Grid, Stage, Tasks};
use super::{Shortfall, paged};
use crate::demand::Chunks;
use crate::graph::{NodeId, Purpose, Ragged, Shape, Work};
use crate::request::Wish;

/// To hand a task out and commit it.
const TASK_SECONDS: f64 = 30e-6;
/// To clear a byte of a partial result and merge it.
const PARTIAL_BYTE_SECONDS: f64 = 0.5e-9;
/// Tiles are chosen for a machine with this many threads, whatever the real number.
const NOMINAL_THREADS: f64 = 8.0;
/// How many threads are taken to stand idle while the last task ends.
const IDLE_AT_THE_END: f64 = 2.0;
/// A task stops gathering tiles to write at this size.
const MOST_HELD_BYTES: f64 = 4e6;
/// A longer call of a pattern is penalised, so that a cancellation is seen soon even where the model is far out.
const PROMPT_SECONDS: f64 = 10e-3;
/// A stage this short gains less from tiles than the search would take.
const BRIEF_SECONDS: f64 = 100e-6;
/// Trading sizes in pairs takes time in the square of their number.
const MOST_TRADED_SIZES: usize = 6;
/// Beyond this many, pieces of like extents are halved together, which keeps the search's time linear.
const MOST_SEPARATE_PIECES: usize = 8;

/// Fits `group` into `available` bytes, and into the devices of a `division`. After a cancellation the outcome is soon given, and means nothing.
pub(super) fn tile(
    pricer: &Pricer<'_>,
    group: &Group,
    division: Option<&Division<'_>>,
    available: usize,
    cancellation: &Cancellation,
) -> Result<Stage, Shortfall> {
    let name = super::explain::stage_name(pricer.graph, group);
    let best = Search::new(pricer, group, division, available, cancellation).run();
    let Candidate { grid, chunks, tasks, price, usage, .. } =
        best.map_err(|bytes| Shortfall { what: format!("the stage \"{name}\""), bytes })?;
    // A lone task has nothing to balance, and no memory for merging.
    let balance = (0..grid.extents.len())
        .filter(|_| tasks.count > 1)
        .find_map(|axis| balance_along(pricer, group, &grid, &chunks, axis));
    let (nodes, verdicts) = (group.nodes.clone(), FxHashMap::default());
    Ok(Stage {
        number: 0,
        name,
        nodes,
        grid,
        chunks,
        tasks,
        price,
        usage,
        available,
        in_place: None,
        balance,
        verdicts,
        offload: None,
        warning: None,
        only: None,
    })
}

/// The sparse matrix whose lines the tiles along `axis` go through, as the second tile shows.
fn balance_along(pricer: &Pricer<'_>, group: &Group, grid: &Grid, chunks: &Chunks, axis: usize) -> Option<Balance> {
    let (graph, size, extent) = (pricer.graph, grid.tile[axis], grid.extents[axis]);
    let is_free = size < extent && group.granules[axis] == 1 && group.is_ragged;
    let starts =
        is_free.then(|| (0..grid.extents.len()).map(|other| if other == axis { size } else { 0 }).collect())?;
    let pass = pricer.demand(chunks).pass(&grid.goals_from(graph, starts, true));
    pass.calls().find_map(|call| {
        let node = &graph[call.node];
        let follows = |ragged: &Ragged| node.extents[ragged.axis] == extent && call.domain[ragged.axis].start == size;
        node.ragged.iter().position(follows).map(|matrix| Balance { axis, node: call.node, matrix })
    })
}

/// One size to be chosen.
#[derive(Clone, Copy)]
enum Size {
    Tile(usize),
    Piece(NodeId, usize),
}

/// An axis that is cut into multiples of its granule.
#[derive(Clone, Copy)]
struct Length {
    extent: usize,
    granule: usize,
    /// Any longer part is a multiple of this too.
    chunk: usize,
}

struct Search<'a> {
    pricer: &'a Pricer<'a>,
    group: &'a Group,
    /// If devices take part.
    division: Option<&'a Division<'a>>,
    /// Sets of sizes that are halved together, each with the axis that it cuts.
    sizes: Vec<Vec<(Size, Length)>>,
    cancellation: &'a Cancellation,
    available: usize,
    partial_bytes: usize,
    sink_bytes: usize,
    /// What a lane holds from step to step.
    lasting_bytes: usize,
}

#[derive(Clone)]
struct Candidate {
    /// How many times each size is halved.
    halvings: Vec<u32>,
    grid: Grid,
    chunks: Chunks,
    tasks: Tasks,
    price: Price,
    usage: FxHashMap<NodeId, Usage>,
    /// The time, with a penalty for leaving threads idle; infinite if it does not fit.
    cost: f64,
}

impl<'a> Search<'a> {
    fn new(
        pricer: &'a Pricer<'a>,
        group: &'a Group,
        division: Option<&'a Division<'a>>,
        available: usize,
        cancellation: &'a Cancellation,
    ) -> Self {
        let graph = pricer.graph;
        let is_own = |&axis: &usize| group.twins.is_none_or(|(_, columns)| axis != columns);
        let tile = |axis| {
            (
                Size::Tile(axis),
                Length { extent: group.extents[axis], granule: group.granules[axis], chunk: group.chunks[axis] },
            )
        };
        let tiles = (0..group.extents.len()).filter(is_own).map(tile);
        let finished_in_a_step = group.nodes.iter().filter(|node| !pricer.storage.accumulates[node.0]);
        let pieces = finished_in_a_step.flat_map(|&node| {
            let axes = graph[node].divisible().chain(graph[node].spreading());
            // A scan's pieces run in order, so each can go on from the last.
            let granule = move |axis| if graph[node].is_scan() { 1 } else { graph[node].granule_along(axis) };
            let length = move |axis| Length { extent: graph[node].extents[axis], granule: granule(axis), chunk: 1 };
            axes.map(move |axis| (Size::Piece(node, axis), length(axis)))
        });
        let pieces: Vec<_> = pieces.filter(|(_, length)| length.extent > length.granule).collect();
        let mut sets = BTreeMap::<usize, Vec<_>>::new();
        for (position, &(size, length)) in pieces.iter().enumerate() {
            let set = if pieces.len() > MOST_SEPARATE_PIECES { length.extent.ilog2() as usize } else { position };
            sets.entry(set).or_default().push((size, length));
        }
        let sizes = tiles.map(|tile| vec![tile]).chain(sets.into_values()).collect();
        let (mut partial_bytes, mut heap_bytes, mut sink_bytes) = (0usize, 0usize, 0);
        for root in &group.roots {
            if root.accumulates && graph[root.node].is_best() {
                heap_bytes = heap_bytes.saturating_add(graph.accumulator_bytes(root.node));
            } else if root.accumulates {
                partial_bytes = partial_bytes.saturating_add(graph.accumulator_bytes(root.node));
            } else if let Work::Store(Purpose::Result(_, Wish::Sink { workspace_bytes, .. })) = graph[root.node].work {
                sink_bytes = workspace_bytes.max(sink_bytes);
            }
        }
        let pages = group.nodes.iter().map(|&node| paged(graph, pricer.places, node).count() * graph[node].page_bytes);
        let lasting_bytes = pages.chain(division.map(Division::pinned_bytes)).fold(heap_bytes, usize::saturating_add);
        Self { pricer, group, division, sizes, cancellation, available, partial_bytes, sink_bytes, lasting_bytes }
    }

    /// Fails with the least memory that any candidate needs.
    fn run(&self) -> Result<Candidate, usize> {
        let mut current = self.candidate(vec![0; self.sizes.len()]);
        let (mut best, mut least_bytes) = (current.clone(), usize::MAX);
        while current.cost > BRIEF_SECONDS {
            least_bytes = least_bytes.min(current.tasks.bytes(1, 1));
            let merit = |candidate: &Candidate| match current.cost.is_finite() {
                true => candidate.cost,
                false => {
                    candidate.price.seconds
                        * (candidate.price.bytes + candidate.price.held_bytes + candidate.price.device_bytes + 1.0)
                }
            };
            let halved = (0..self.sizes.len()).filter_map(|size| self.changed(&current, Some(size), None));
            let Some(next) = halved.min_by(|a, b| merit(a).total_cmp(&merit(b))) else { break };
            current = next;
            if current.cost < best.cost {
                best = current.clone();
            } else if current.cost > 1.5 * best.cost {
                break;
            }
        }
        if best.cost.is_infinite() {
            return Err(least_bytes);
        }
        let choices = || (0..self.sizes.len()).map(Some).chain([None]);
        while best.cost > 100.0 * BRIEF_SECONDS && self.sizes.len() <= MOST_TRADED_SIZES {
            let trades = choices().flat_map(|halved| choices().map(move |doubled| (halved, doubled)));
            let trades = trades.filter(|(halved, doubled)| halved != doubled);
            let traded = trades.filter_map(|(halved, doubled)| self.changed(&best, halved, doubled));
            match traded.min_by(|a, b| a.cost.total_cmp(&b.cost)) {
                Some(better) if better.cost < 0.998 * best.cost => best = better,
                _ => break,
            }
        }
        Ok(best)
    }

    fn changed(&self, from: &Candidate, halved: Option<usize>, doubled: Option<usize>) -> Option<Candidate> {
        self.cancellation.check().ok()?;
        let mut halvings = from.halvings.clone();
        if let Some(size) = halved {
            halvings[size] += self.sizes[size]
                .iter()
                .any(|&(_, length)| cut(length, halvings[size]) > length.granule)
                .then_some(1)?;
        }
        if let Some(size) = doubled {
            halvings[size] = halvings[size].checked_sub(1)?;
        }
        Some(self.candidate(halvings))
    }

    fn candidate(&self, halvings: Vec<u32>) -> Candidate {
        let (graph, Group { roots, extents, twins, .. }) = (self.pricer.graph, self.group);
        let mut grid =
            Grid { roots: roots.clone(), extents: extents.clone(), tile: extents.clone(), twins: *twins, bounds: None };
        let mut chunks = Chunks::default();
        let sets = self.sizes.iter().zip(&halvings);
        for (&(size, length), &halvings) in sets.flat_map(|(set, times)| set.iter().map(move |size| (size, times))) {
            match size {
                Size::Tile(axis) => grid.tile[axis] = cut(length, halvings),
                Size::Piece(node, axis) if halvings > 0 => {
                    let whole = || graph[node].extents.iter().map(|&extent| extent.max(1)).collect();
                    chunks.entry(node).or_insert_with(whole)[axis] = cut(length, halvings);
                }
                Size::Piece(..) => {}
            }
        }
        if let Some((rows, columns)) = grid.twins {
            grid.tile[columns] = grid.tile[rows];
        }

        let (mut price, mut usage) = (Price::default(), FxHashMap::default());
        for (starts, times) in samples(&grid, self.group) {
            let step =
                self.pricer.step(&grid.goals_from(graph, starts, true), &chunks, Tally { usage: &mut usage, times });
            price.add(&step, times);
            (price.bytes, price.held_bytes) = (price.bytes.max(step.bytes), price.held_bytes.max(step.held_bytes));
        }
        let (tasks, cost) = match self.division {
            Some(division) => {
                let load = division.load(self.pricer, &grid, &chunks, self.group);
                price.device_bytes = load.bytes + load.common_bytes() as f64;
                let (tasks, cost) = self.tasks(grid.step_count(), &division.price(&price, &usage, &load));
                (tasks, cost * division.crowding(&load))
            }
            None => self.tasks(grid.step_count(), &price),
        };
        Candidate { halvings, grid, chunks, tasks, price, usage, cost }
    }

    /// Groups the steps into tasks, and gives the cost of the whole.
    fn tasks(&self, steps: usize, price: &Price) -> (Tasks, f64) {
        let overhead = TASK_SECONDS + PARTIAL_BYTE_SECONDS * self.partial_bytes as f64;
        // The slots of a cluster cannot share a product, and many of them may wait for the last task.
        let (serial, waiting) = match self.pricer.storage.spread {
            Some(spread) => (price.seconds, IDLE_AT_THE_END.max(spread.slots as f64 / 4.0)),
            None => (price.seconds - price.shared_seconds, IDLE_AT_THE_END),
        };
        let with = |steps_each: usize| {
            let count = steps.div_ceil(steps_each);
            // The first task's partial results become the merged ones, so a lone task needs no second set.
            let merged_bytes = if count > 1 { self.partial_bytes } else { 0 };
            let tasks = Tasks {
                count,
                steps_each,
                lane_bytes: self.lasting_bytes.saturating_add(price.bytes as usize),
                output_bytes: self.partial_bytes.saturating_add((price.held_bytes * steps_each as f64) as usize),
                commit_bytes: merged_bytes.saturating_add(self.sink_bytes),
            };
            let lanes = (tasks.lanes_within(self.available) as f64).min(NOMINAL_THREADS);
            let idle = (1.0 / lanes - 1.0 / NOMINAL_THREADS).max(1.0 / count as f64);
            let cost =
                price.seconds + overhead * count as f64 + serial * (IDLE_AT_THE_END * idle).max(waiting / count as f64);
            let slowness_to_stop = 1.0 + 0.1 * (price.longest_seconds / PROMPT_SECONDS).log2().max(0.0);
            (tasks, if lanes >= 1.0 { cost * slowness_to_stop } else { f64::INFINITY })
        };
        // This many tasks balance their overhead against the wait for the last one.
        let balanced = (waiting * serial / overhead).sqrt().round().max(1.0) as usize;
        let most_held = MOST_HELD_BYTES.min(self.available as f64 / (4.0 * NOMINAL_THREADS));
        let most_steps = if price.held_bytes > 0.0 { (most_held / price.held_bytes) as usize } else { steps };
        let (many, lone) = (with(steps.div_ceil(balanced).min(most_steps).max(1)), with(steps));
        let is_smaller = many.1.is_infinite() && lone.0.bytes(1, 1) < many.0.bytes(1, 1);
        if lone.1 < many.1 || is_smaller { lone } else { many }
    }
}

/// The extent halved so many times, and rounded up to suit its granule or vector registers.
fn cut(Length { extent, granule, chunk }: Length, halvings: u32) -> usize {
    match extent.div_ceil(1usize.checked_shl(halvings).unwrap_or(usize::MAX)) {
        size if granule > 1 => size.next_multiple_of(granule).min(extent).max(1),
        size if chunk > 1 && size > chunk / 2 => size.next_multiple_of(chunk).min(extent),
        size if size > 128 && halvings > 0 => size.next_multiple_of(16),
        size => size.max(1),
    }
}

/// The starts of a few whole tiles that show the worst of a grid, each with the number of steps that it stands for.
/// Boxes that merge on the diagonal or at the start lie apart at the far corners.
pub(super) fn samples(grid: &Grid, Group { granules, chunks, .. }: &Group) -> Vec<(Shape, f64)> {
    let axes = || 0..grid.extents.len();
    let last = |axis: usize| match grid.extents[axis].saturating_sub(grid.tile[axis]) {
        0 => 0,
        start if granules[axis] == 1 && start >= chunks[axis] && grid.tile[axis].is_multiple_of(chunks[axis]) => {
            start - start % chunks[axis]
        }
        start => (start - start % granules[axis]).max(granules[axis]),
    };
    let tiles: f64 = axes().map(|axis| (grid.extents[axis] as f64 / grid.tile[axis] as f64).max(1.0)).product();
    let first = Shape::from_elem(0, grid.extents.len());
    let cut: Vec<_> = axes().filter(|&axis| last(axis) > 0).collect();
    let corner = |far: usize| axes().map(|axis| if axis == far { last(axis) } else { 0 }).collect::<Shape>();
    match grid.twins.filter(|&(rows, _)| last(rows) > 0) {
        Some((rows, columns)) => {
            let on_diagonal = tiles / (grid.extents[rows] as f64 / grid.tile[rows] as f64);
            let mut beside = first.clone();
            // The last whole tile would overlap the first if there are only two.
            beside[columns] = last(columns).max(grid.tile[columns]);
            vec![(first, on_diagonal), (beside, (tiles - on_diagonal) / 2.0)]
        }
        None if cut.is_empty() => vec![(first, 1.0)],
        None => {
            let corners = cut.iter().take(3).map(|&axis| (corner(axis), (tiles - 1.0) / cut.len().min(3) as f64));
            [(first.clone(), 1.0)].into_iter().chain(corners).collect()
        }
    }
}
