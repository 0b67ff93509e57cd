//! Which nodes are stored, and which of them accumulate across tiles.

use girih_tile::{Order, Region};

use super::reach::Reach;
use crate::graph::{ArrayId, Graph, NodeId, Purpose, Work};
use crate::request::{Arrangement, Form, Spread, Wish};

/// The longest chain of local nodes. It bounds a step's memory, and the time to plan it.
const MOST_LOCAL_LINKS: usize = 24;
/// The most reductions in such a chain. Each can be a loop around all that comes before it.
const MOST_LOCAL_REDUCTIONS: usize = 4;

/// The most boxes of one array that such a chain may need for one box of its end. They multiply with each node that
/// reads an array in several places, and wherever several parts of joins come from one array.
const MOST_BOXES: usize = 64;

/// Fewer rows than this give threads too little to share.
const FEWEST_ROWS: usize = 256;

/// Half of a sum of so many terms takes longer than storing its result.
const LEAST_TERMS_IN_MEMORY: usize = 256;
const LEAST_TERMS_IN_A_SPILL: usize = 1024;

/// Of a cluster's small bytes.
const RESIDENT_MULTIPLE: usize = 4;

pub(crate) struct Storage {
    /// For each node, whether its consumers take its outputs from storage.
    pub stored: Vec<bool>,
    /// For each node, whether its stage cuts its reduced axes, and merges the tasks' partial results.
    pub accumulates: Vec<bool>,
    /// The memory that intermediate arrays may hold between stages.
    pub allowance: usize,
    pub(super) spread: Option<Spread>,
    /// The part of the allowance promised to arrays that are stored to save recomputing them.
    pub(super) promised: usize,
}

impl Storage {
    /// Stores only what must be. `room` is the memory that the results leave.
    pub(super) fn new(graph: &Graph, room: usize, spread: Option<Spread>, frugal: bool) -> Self {
        let count = graph.nodes.len();
        let allowance = room / if frugal { 16 } else { 2 };
        let mut storage =
            Self { stored: vec![false; count], accumulates: vec![false; count], allowance, spread, promised: 0 };
        let (mut chains, mut boxes) = (vec![(0, 0); count], vec![1; count]);
        // How often the joins behind each node are gone through on the way to its consumers.
        let (forks, mut paths) = (joined_parts(graph), vec![0usize; count]);
        for id in graph.node_ids().filter(|&id| graph[id].is_needed) {
            let node = &graph[id];
            let reduces = node.reduced().next().is_some();
            let before = node.inputs.iter().map(|&input| chains[graph[input].producer.0]);
            let (links, reductions) = before.fold((0, 0), |most, chain| (most.0.max(chain.0), most.1.max(chain.1)));
            let chain = (links + 1, reductions + usize::from(reduces));
            let mut inputs = node.inputs.clone();
            inputs.sort_unstable();
            let behind = |same: &[ArrayId]| (same.len(), boxes[graph[same[0]].producer.0]);
            let spread = inputs.chunk_by(|a, b| a == b).map(behind).max_by_key(|(reads, each)| reads * each);
            let (reads, each) = spread.unwrap_or((1, 1));
            let is_join = matches!(node.work, Work::Join(_));
            let ways = node.inputs.iter().map(|&input| paths[graph[input].producer.0]).fold(is_join.into(), usize::max);
            let onward = ways.saturating_mul(forks[id.0].max(1));
            storage.accumulates[id.0] = match node.is_keyed() {
                true => graph.accumulator_bytes(id) <= storage.most_accumulated_bytes(),
                false => node.has_partial_results() && storage.is_better_accumulated(graph, id),
            };
            storage.stored[id.0] = storage.accumulates[id.0]
                || node.must_be_stored
                || !node.is_tiled()
                || matches!(node.work, Work::Store(_))
                || node.kept.is_empty()
                // A consumer that needs whole lines across the sorted ones would need all at once.
                || frugal && matches!(node.work, Work::Runs(_))
                || chain.0 >= MOST_LOCAL_LINKS
                || chain.1 >= MOST_LOCAL_REDUCTIONS
                || each > 1 && reads * each >= MOST_BOXES
                || ways > 1 && onward > ways && onward >= MOST_BOXES;
            paths[id.0] = if storage.stored[id.0] { 0 } else { onward };
            boxes[id.0] = if storage.stored[id.0] { 1 } else { reads * each };
            chains[id.0] = if storage.stored[id.0] { (0, 0) } else { chain };
        }
        graph.results.iter().for_each(|&result| storage.store_mirrored(graph, graph[result].producer));
        storage
    }

    /// Rows that are written in order cannot share a symmetric product with their mirror images. So a long one is stored
    /// first, unless it is larger than what is written.
    fn store_mirrored(&mut self, graph: &Graph, root: NodeId) {
        if !matches!(graph[root].work, Work::Store(Purpose::Result(_, Wish::Sink { sequential: true, .. }))) {
            return;
        }
        for id in Reach::new(graph, self, root).nodes.into_iter().filter(|&id| graph[id].is_symmetric()) {
            let (product, bytes) = (&graph[graph[id].outputs[0]], graph.output_bytes(id));
            let is_resident = bytes <= self.allowance.min(self.most_resident_bytes());
            let least_terms = if is_resident { LEAST_TERMS_IN_MEMORY } else { LEAST_TERMS_IN_A_SPILL };
            self.stored[id.0] |= product.volume() <= graph[root].volume() && graph[id].extents[2] >= least_terms;
        }
    }

    /// The largest intermediate array that may be in memory. On a cluster, such an array passes through the driver.
    pub(super) fn most_resident_bytes(&self) -> usize {
        self.spread.map_or(usize::MAX, |spread| RESIDENT_MULTIPLE * spread.small_bytes)
    }

    fn most_accumulated_bytes(&self) -> usize {
        self.allowance / 3 * 2
    }

    /// An accumulated result is complete only when its stage ends, so its consumers need another pass. That is right
    /// for column sums and for the Gram matrix of tall data, but not for row sums or for a square product.
    fn is_better_accumulated(&self, graph: &Graph, id: NodeId) -> bool {
        let node = &graph[id];
        if node.kept.is_empty() {
            return true;
        }
        if graph.accumulator_bytes(id) > self.most_accumulated_bytes() {
            return false;
        }
        if let (Work::Product(_), &[rows, columns, inner]) = (&node.work, &node.extents[..]) {
            // A cut across the lines of a sparse matrix takes all their entries for each part.
            let entries = node.ragged.iter().map(|ragged| ragged.entries).max().unwrap_or(0);
            // On a cluster a large sum passes through the driver, which only a far larger operand repays.
            let is_large = graph.accumulator_bytes(id) > self.most_resident_bytes();
            let is_deep = inner / if is_large { 4 } else { 1 } >= rows.max(columns) && inner / 4 >= rows.min(columns);
            return node.ragged.iter().all(|ragged| ragged.axis == 2)
                && !(node.ragged.is_empty() && self.goes_by_stored_rows(graph, id))
                && (is_deep || entries >= rows.saturating_mul(columns) / 4 && entries > 0);
        }
        if is_repeated_by_cuts(graph, id) {
            return true;
        }
        // Each thread has heaps of its own.
        if node.is_best() && graph.accumulator_bytes(id) > self.allowance / 8 {
            return false;
        }
        let kept = if node.is_best() { node.extents[0] } else { graph[node.outputs[0]].volume() } as f64;
        let reduced: f64 = node.reduced().map(|axis| node.extents[axis] as f64).product();
        let reach = Reach::new(graph, self, id);
        match node.reduced().any(|axis| reach.pace(graph, self, axis) == Some(0)) {
            true => 16.0 * reduced >= kept,
            // Too few results to share among threads, or too much behind each to keep it at hand for consumers.
            false => reduced > kept && (kept < 64.0 && reduced > 65536.0 || 64.0 * reduced > self.allowance as f64),
        }
    }

    /// Whether a product multiplies many rows, as they are stored, by a narrow factor that can stay at hand. Finishing a few
    /// rows at a time then reads in order, and lets consumers share the pass.
    fn goes_by_stored_rows(&self, graph: &Graph, id: NodeId) -> bool {
        let (extents, reach) = (&graph[id].extents, Reach::new(graph, self, id));
        [(0, 1), (1, 0)].into_iter().any(|(long, narrow)| {
            let factor_bytes = graph[graph[id].inputs[narrow]].bytes();
            [long, narrow].map(|axis| reach.pace(graph, self, axis)) == [Some(0), None]
                && extents[long] >= FEWEST_ROWS.max(4 * extents[narrow])
                && factor_bytes <= self.allowance / 2
        })
    }

    /// How the tiles of `array` lie in memory when a consumer gets them.
    pub fn arrangement(&self, graph: &Graph, array: ArrayId) -> Arrangement {
        let (node, rank) = (graph.producer(array), graph[array].shape.len());
        match &node.work {
            Work::Argument(Form::Memory(arrangement)) => arrangement.clone(),
            Work::Argument(Form::File(access)) => Arrangement::dense(access.order, rank),
            Work::View(_) if !self.stored[graph[array].producer.0] => {
                let (mut arrangement, axes) = (self.arrangement(graph, node.inputs[0]), node.input_axes());
                arrangement.slowest_first.iter_mut().for_each(|axis| *axis = axes[0][*axis]);
                arrangement
            }
            _ => Arrangement::dense(Order::RowMajor, rank),
        }
    }
}

/// For each node, how many parts of joins it is, or is the source of. Each part is computed by itself, with all behind it.
fn joined_parts(graph: &Graph) -> Vec<usize> {
    let mut parts = vec![0; graph.nodes.len()];
    for join in graph.nodes.iter().filter(|node| node.is_needed && matches!(node.work, Work::Join(_))) {
        for &part in &join.inputs {
            for &array in [&part].into_iter().chain(&graph.producer(part).inputs) {
                parts[graph[array].producer.0] += 1;
            }
        }
    }
    parts
}

/// Whether a single element of a fold's result takes most of the work of them all, as where each item is an array that a loop
/// makes. Threads can then share only the items.
fn is_repeated_by_cuts(graph: &Graph, id: NodeId) -> bool {
    let node = &graph[id];
    node.pattern().filter(|pattern| pattern.kernel.iterates() && !node.is_by_lines()).is_some_and(|pattern| {
        let (scalars, mut one) = (&graph.assumed_scalars(&[id])[&id], pattern.domain.clone());
        node.kept.iter().for_each(|&axis| one[axis] = one[axis].min(1));
        let [one, all] = [&one, &pattern.domain].map(|part| pattern.kernel.footprint(&Region::whole(part), scalars));
        2.0 * one.operations > all.operations
    })
}
