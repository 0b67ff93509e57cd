//! A stage: one pass over a grid of tiles. A step is one tile of the grid, and a task is a run of steps.

use girih_tile::{Region, Span};
use rustc_hash::FxHashMap;

use super::Offload;
use super::cost::{Price, Usage};
use crate::demand::{Chunks, Goals};
use crate::graph::{ArrayId, Graph, NodeId, Shape};

/// Many outputs of this size may wait for their turn.
const SMALL_OUTPUT_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub(crate) struct Stage {
    /// Its position among all the plan's stages.
    pub number: usize,
    pub name: String,
    /// The roots and all local nodes behind them, in order.
    pub nodes: Vec<NodeId>,
    pub grid: Grid,
    pub chunks: Chunks,
    pub tasks: Tasks,
    /// For the whole stage.
    pub price: Price,
    pub usage: FxHashMap<NodeId, Usage>,
    /// The memory that it may use beside the stored arrays.
    pub available: usize,
    /// A scatter that changes its target's own memory, which nothing needs afterwards.
    pub in_place: Option<NodeId>,
    pub balance: Option<Balance>,
    /// Where devices were on offer: why each node is where it is.
    pub verdicts: FxHashMap<NodeId, String>,
    pub offload: Option<Offload>,
    /// If a device that was named has no room for it.
    pub warning: Option<String>,
    /// The steps to run, if this is one part of a stage.
    pub only: Option<Vec<usize>>,
}

/// An axis of the grid that runs over the lines of one of a node's sparse matrices.
#[derive(Clone, Copy)]
pub(crate) struct Balance {
    pub axis: usize,
    pub node: NodeId,
    pub matrix: usize,
}

/// A node whose outputs the stage stores.
#[derive(Clone)]
pub(crate) struct Root {
    pub node: NodeId,
    /// The grid's axis for each of the node's axes that is cut.
    pub axes: Vec<Option<usize>>,
    pub accumulates: bool,
}

#[derive(Clone)]
pub(crate) struct Grid {
    pub roots: Vec<Root>,
    pub extents: Shape,
    pub tile: Shape,
    /// The rows and the columns of a symmetric product. A step takes a tile and its mirror image together, so that the
    /// product is computed once for both, whatever consumes it.
    pub twins: Option<(usize, usize)>,
    /// An axis whose tiles differ in length, with the start of each and the end of the last. Its twin has the same.
    pub bounds: Option<(usize, Vec<usize>)>,
}

/// How steps are grouped into tasks, and the memory that those take.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tasks {
    pub count: usize,
    pub steps_each: usize,
    /// What a thread holds while it runs a step.
    pub lane_bytes: usize,
    /// What a task holds until it is committed: partial results, and tiles to be written.
    pub output_bytes: usize,
    /// What committing holds: merged results, and the sinks' buffers.
    pub commit_bytes: usize,
}

/// How much of a stage is under way at once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    /// Tasks that run at the same time.
    pub lanes: usize,
    /// Tasks that may have started and not yet be committed.
    pub window: usize,
    /// The threads over which one product may spread.
    pub product_threads: usize,
    /// What a lane holds, with the workspace for those threads.
    pub lane_bytes: usize,
    pub bytes: usize,
}

impl Grid {
    pub fn step_count(&self) -> usize {
        (0..self.extents.len()).map(|axis| self.radix(axis)).fold(1, usize::saturating_mul)
    }

    /// The number of tiles along `axis`.
    pub fn count(&self, axis: usize) -> usize {
        self.bounds(axis).map_or(self.extents[axis].div_ceil(self.tile[axis]).max(1), |bounds| bounds.len() - 1)
    }

    fn bounds(&self, axis: usize) -> Option<&[usize]> {
        let (cut, bounds) = self.bounds.as_ref()?;
        (*cut == axis || self.twins.is_some_and(|twins| twins == (*cut, axis) || twins == (axis, *cut)))
            .then_some(bounds)
    }

    fn end_of_tile(&self, axis: usize, start: usize) -> usize {
        self.bounds(axis)
            .map_or(start + self.tile[axis], |bounds| bounds[bounds.partition_point(|&bound| bound <= start)])
    }

    /// Twin axes are counted together, as the tiles on and above the diagonal.
    fn radix(&self, axis: usize) -> usize {
        match self.twins {
            Some((rows, _)) if axis == rows => self.count(axis).saturating_mul(self.count(axis) + 1) / 2,
            Some((_, columns)) if axis == columns => 1,
            _ => self.count(axis),
        }
    }

    /// What the step with this number produces.
    pub fn goals(&self, graph: &Graph, step: usize) -> Goals {
        self.goals_from(graph, self.starts(step), false)
    }

    /// The step's box of the grid.
    pub fn tile_of(&self, step: usize) -> Region {
        let span =
            |(axis, start): (usize, usize)| Span::new(start, self.extents[axis].min(self.end_of_tile(axis, start)));
        self.starts(step).into_iter().enumerate().map(span).collect()
    }

    /// Steps count with the last axis fastest.
    fn starts(&self, mut step: usize) -> Shape {
        let mut cell = Shape::from_elem(0, self.extents.len());
        for axis in (0..cell.len()).rev() {
            (cell[axis], step) = (step % self.radix(axis), step / self.radix(axis));
        }
        if let Some((rows, columns)) = self.twins {
            let column = ((8 * cell[rows] + 1).isqrt() - 1) / 2;
            (cell[rows], cell[columns]) = (cell[rows] - column * (column + 1) / 2, column);
        }
        let start = |axis: usize| self.bounds(axis).map_or(cell[axis] * self.tile[axis], |bounds| bounds[cell[axis]]);
        (0..cell.len()).map(start).collect()
    }

    /// What a step would produce from the tile that begins at `starts`. A root runs only at the first tile of an axis
    /// that it lacks, unless `all_roots` is set.
    pub fn goals_from(&self, graph: &Graph, mut starts: Shape, all_roots: bool) -> Goals {
        let mut goals = Goals::default();
        self.add_goals(graph, &starts, all_roots, &mut goals);
        if let Some((rows, columns)) = self.twins.filter(|&(rows, columns)| starts[rows] != starts[columns]) {
            starts.swap(rows, columns);
            self.add_goals(graph, &starts, all_roots, &mut goals);
        }
        goals
    }

    fn add_goals(&self, graph: &Graph, starts: &[usize], all_roots: bool, goals: &mut Goals) {
        for root in &self.roots {
            let node = &graph[root.node];
            let span = |(axis, &extent): (&Option<usize>, &usize)| match *axis {
                Some(axis) => Span::new(starts[axis], extent.min(self.end_of_tile(axis, starts[axis]))),
                None => Span::new(0, extent),
            };
            let domain: Region = root.axes.iter().zip(&node.extents).map(span).collect();
            let is_its_turn = (0..starts.len()).all(|axis| starts[axis] == 0 || root.axes.contains(&Some(axis)));
            let (list, region) = match root.accumulates {
                true => (&mut goals.updates, domain),
                false => (&mut goals.emits, domain.select(&node.kept)),
            };
            if (is_its_turn || all_roots) && region.volume() > 0 {
                list.push((root.node, region));
            }
        }
    }
}

impl Tasks {
    pub fn bytes(&self, lanes: usize, window: usize) -> usize {
        let running = self.lane_bytes.saturating_mul(lanes);
        running.saturating_add(self.output_bytes.saturating_mul(window)).saturating_add(self.commit_bytes)
    }

    /// The most lanes that fit, which may be none.
    pub fn lanes_within(&self, available: usize) -> usize {
        let each = self.lane_bytes.saturating_add(self.output_bytes).max(1);
        available.checked_sub(self.commit_bytes).map_or(0, |left| left / each)
    }
}

impl Stage {
    /// The array whose memory becomes the stage's result.
    pub fn spent(&self, graph: &Graph) -> Option<ArrayId> {
        graph[self.in_place?].target()
    }

    /// The same stage, with tiles along `axis` that have these `bounds` and are no longer than those planned.
    pub fn cut_at(&self, axis: usize, bounds: Vec<usize>) -> Self {
        let mut stage = self.clone();
        stage.grid.bounds = Some((axis, bounds));
        stage.tasks.count = stage.grid.step_count().div_ceil(stage.tasks.steps_each);
        stage
    }

    /// The part of the stage that has only these steps.
    pub fn with_only(mut self, steps: Vec<usize>) -> Self {
        self.price = self.price.of_share(steps.len() as f64 / self.grid.step_count() as f64);
        self.tasks.count = steps.len().div_ceil(self.tasks.steps_each);
        Self { only: Some(steps), ..self }
    }

    /// The steps of the task with this number.
    pub fn steps_of(&self, task: usize) -> impl Iterator<Item = usize> {
        let (first, count) =
            (task * self.tasks.steps_each, self.only.as_ref().map_or(self.grid.step_count(), Vec::len));
        (first..count.min(first + self.tasks.steps_each)).map(|at| self.only.as_ref().map_or(at, |only| only[at]))
    }

    /// The stored arrays and the scalars that it takes.
    pub fn inputs(&self, graph: &Graph) -> Vec<ArrayId> {
        inputs(graph, &self.nodes)
    }

    /// The inputs of which any step may read any part, without its pass saying so.
    pub fn read_at_will(&self, graph: &Graph) -> impl Iterator<Item = ArrayId> {
        self.nodes.iter().map(|&node| &graph[node]).flat_map(|node| {
            let offsets = node.ragged.iter().map(|ragged| ragged.offsets);
            node.direct.iter().copied().chain(offsets).map(|position| node.inputs[position])
        })
    }

    /// Differs between two plans that would not run it alike.
    pub fn outline(&self, graph: &Graph) -> String {
        format!("{:?}", (&self.nodes, self.inputs(graph), &self.grid.extents, &self.grid.tile, self.tasks.steps_each))
    }

    /// Uses as many of `threads` as memory allows. It changes how fast results come, and never what they are.
    pub fn flow(&self, threads: usize) -> Flow {
        let wanted = self.offload.as_ref().map_or(threads, |offload| offload.lanes_wanted(threads));
        let lanes = wanted.min(self.tasks.count).min(self.tasks.lanes_within(self.available)).max(1);
        let with_threads = |product_threads: usize| {
            let extra = self.price.workspace_bytes(product_threads).saturating_sub(self.price.workspace_bytes(1));
            Tasks { lane_bytes: self.tasks.lane_bytes + extra, ..self.tasks }
        };
        let fits = |&count: &usize| with_threads(count).bytes(lanes, lanes) <= self.available;
        let product_threads = (1..=threads).rev().find(fits).unwrap_or(1);
        let tasks = with_threads(product_threads);
        // Room for finished tasks lets a lane go on while an earlier task is still running or being written.
        let spare = self.available.saturating_sub(tasks.bytes(lanes, lanes));
        // Processors of different speeds finish far out of order, and so does a core that is taken away for a moment.
        let is_far = self.offload.is_some() || self.tasks.output_bytes <= SMALL_OUTPUT_BYTES;
        let lead = if is_far { 16 * lanes } else { lanes + 2 };
        let window = match spare.checked_div(tasks.output_bytes) {
            Some(more) => tasks.count.min(lanes + more.min(lead)),
            None => tasks.count,
        };
        Flow { lanes, window, product_threads, lane_bytes: tasks.lane_bytes, bytes: tasks.bytes(lanes, window) }
    }
}

/// What some nodes, which are in order, take from others.
pub(super) fn inputs(graph: &Graph, nodes: &[NodeId]) -> Vec<ArrayId> {
    let taken = nodes.iter().flat_map(|&node| graph[node].inputs.iter().chain(&graph[node].scalars)).copied();
    let mut inputs: Vec<_> = taken.filter(|&array| nodes.binary_search(&graph[array].producer).is_err()).collect();
    inputs.sort_unstable();
    inputs.dedup();
    inputs
}
