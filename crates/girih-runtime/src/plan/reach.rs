//! What a node depends on up to the nearest stored arrays, and how its axes move through each of them.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::Storage;
use crate::graph::{ArrayId, Graph, NodeId, Work};
use crate::request::Form;

/// For each axis of an array, a bit for each of the root's axes that moves along it.
type Moves = SmallVec<[u64; 4]>;

pub(super) struct Reach {
    /// The root and the local nodes behind it, in order.
    pub nodes: Vec<NodeId>,
    /// The stored arrays and the scalars that those take.
    pub needs: Vec<ArrayId>,
    /// Every array that they read, stored or local.
    pub arrays: BTreeMap<ArrayId, Moves>,
    /// The largest of the stored arrays: what the root is said to scan.
    pub scanned: Option<ArrayId>,
}

impl Reach {
    pub fn new(graph: &Graph, storage: &Storage, root: NodeId) -> Self {
        let mut reach = Self { nodes: Vec::new(), needs: Vec::new(), arrays: BTreeMap::new(), scanned: None };
        let own_axes = (0..graph[root].extents.len()).map(|axis| 1 << axis).collect();
        // Later nodes first, so that a node has heard from all its consumers by its turn.
        let mut pending = BTreeMap::<NodeId, Moves>::from([(root, own_axes)]);
        while let Some((id, axes)) = pending.pop_last() {
            let node = &graph[id];
            reach.nodes.push(id);
            reach.needs.extend(&node.scalars);
            for (&input, moves) in node.inputs.iter().zip(node.moves()) {
                let of_root =
                    |own: u64| (0..axes.len()).filter(|axis| own >> axis & 1 == 1).fold(0, |all, a| all | axes[a]);
                let known = reach.arrays.entry(input).or_insert_with(|| Moves::from_elem(0, graph[input].shape.len()));
                known.iter_mut().zip(moves).for_each(|(known, own)| *known |= of_root(own));
                let producer = graph[input].producer;
                if storage.stored[producer.0] {
                    reach.needs.push(input);
                    continue;
                }
                let axes =
                    pending.entry(producer).or_insert_with(|| Moves::from_elem(0, graph[producer].extents.len()));
                graph[producer].kept.iter().zip(known).for_each(|(&axis, moves)| axes[axis] |= *moves);
            }
        }
        reach.nodes.reverse();
        reach.needs.sort_unstable();
        reach.needs.dedup();
        let stored = reach.needs.iter().copied().filter(|&array| !graph[array].shape.is_empty());
        reach.scanned = stored.min_by_key(|&array| std::cmp::Reverse(graph[array].bytes()));
        reach
    }

    /// How slowly `axis` of the root moves through the scanned array's storage: 0 is the slowest. `None` if it does not
    /// move through it.
    pub fn pace(&self, graph: &Graph, storage: &Storage, axis: usize) -> Option<usize> {
        let (array, moves) = self.arrays.get_key_value(&self.scanned?)?;
        let order = storage.arrangement(graph, *array).slowest_first;
        let mut long_axes = order.into_iter().filter(|&along| graph[*array].shape[along] > 1);
        long_axes.position(|along| moves[along] >> axis & 1 == 1)
    }

    /// The longest granule that `axis` of the root moves along. Tiles that cut one would each compute it again.
    pub fn granule_along(&self, graph: &Graph, axis: usize) -> usize {
        let (&root, behind) = self.nodes.split_last().expect("a reach has its root");
        let lengths =
            behind.iter().flat_map(|&node| graph[node].outputs.iter().map(move |array| (&graph[node], array)));
        let lengths = lengths.filter_map(|(node, array)| {
            let (granule, moves) = (node.granule?, self.arrays.get(array)?);
            let position = node.kept.iter().position(|&kept| kept == granule.axis)?;
            (moves[position] == 1 << axis).then_some(granule.length)
        });
        lengths.chain(self.stacked_rows(graph, axis)).fold(graph[root].granule_along(axis), usize::max)
    }

    /// The length along `axis` of the root of what two tiles would both read or compute, if they were cut within it: a
    /// chunk of the scanned file, where the axis goes through all of the file's, or a row that is flattened.
    pub fn chunk_along(&self, graph: &Graph, axis: usize, extent: usize) -> usize {
        let chunk = |file: ArrayId| {
            let Work::Argument(Form::File(access)) = &graph.producer(file).work else { return None };
            let along = self.arrays.get(&file)?.iter().position(|&moves| moves == 1 << axis)?;
            let decoding =
                access.decoding.as_ref().filter(|how| how.is_regular && graph[file].shape[along] == extent)?;
            Some(decoding.chunk[along].max(1))
        };
        self.scanned
            .and_then(chunk)
            .or_else(|| self.flattened_row(graph, axis).filter(|&row| row < extent))
            .unwrap_or(1)
    }

    /// The length of the rows that a pattern computes by nested loops, if `axis` of the root goes along one after another.
    fn flattened_row(&self, graph: &Graph, axis: usize) -> Option<usize> {
        let nested = self.nodes.iter().filter(|&&node| graph[node].pattern().is_some_and(|own| own.kernel.is_nested()));
        nested
            .flat_map(|&node| &graph[node].outputs)
            .find_map(|array| (self.arrays.get(array)?[..] == [1 << axis; 2]).then(|| graph[*array].shape[1].max(1)))
    }

    /// The height of the matrices that a named node computes, if `axis` of the root goes down them one after another.
    fn stacked_rows(&self, graph: &Graph, axis: usize) -> Option<usize> {
        let named =
            self.nodes.iter().rev().map(|&node| &graph[node]).find(|node| matches!(node.work, Work::Named(_)))?;
        let (array, rows) = (named.outputs[0], named.extents.len());
        let moves = self.arrays.get(&array)?.get(rows.checked_sub(1)?..=rows)?;
        (moves == [1 << axis; 2]).then(|| graph[array].shape[rows])
    }

    /// Roughly the bytes that the root goes through, which for a slice are fewer than its array's.
    pub fn scan_bytes(&self, graph: &Graph) -> usize {
        let Some(array) = self.scanned.map(|array| &graph[array]) else { return 0 };
        let largest = graph[largest_node(graph, &self.nodes)].volume();
        let is_nested = |&node: &NodeId| graph[node].pattern().is_some_and(|pattern| pattern.kernel.is_nested());
        if self.nodes.iter().any(is_nested) { array.bytes() } else { array.volume().min(largest) * array.dtype.size() }
    }

    /// The arrays that are worth sharing with another root, the nearest first.
    pub fn shareable(&self, graph: &Graph) -> impl Iterator<Item = (ArrayId, &Moves)> {
        let least = self.scanned.map_or(0, |array| graph[array].bytes() / 8);
        self.arrays.iter().rev().map(|(&array, moves)| (array, moves)).filter(move |(a, _)| graph[*a].bytes() >= least)
    }
}

/// The node of a stage that runs over the most. A view does not run, so it counts only as the last node.
pub(super) fn largest_node(graph: &Graph, nodes: &[NodeId]) -> NodeId {
    let working = nodes.iter().filter(|&&node| !matches!(graph[node].work, Work::View(_)));
    let largest = working.min_by_key(|&&node| std::cmp::Reverse(graph[node].volume()));
    *largest.or(nodes.last()).expect("a stage has a root")
}
