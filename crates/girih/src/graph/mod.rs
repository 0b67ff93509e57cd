//! Graphs. A [`Graph`] is a sparse matrix underneath, and its algorithms are arrays and patterns, so they keep to the memory
//! limit and run wherever those do. What is known of each vertex is an [`Array`] with an item for each.
//!
//! ```
//! use girih::Array;
//! use girih::graph::{self, Direction, Edges};
//!
//! let vector = |vertices: [i64; 4]| Array::from_vec(vertices.into(), &[4]);
//! let roads = Edges::new(vector([0, 0, 1, 2]), vector([1, 2, 2, 3])).build()?;
//! assert_eq!(graph::bfs(&roads, 0)?.compute()?.to_vec::<i64>(), [0, 1, 1, 2]);
//!
//! // The greatest number of roads out of any place from which one leads here.
//! let busiest = roads.neighbours(Direction::In)?.of(roads.degrees(Direction::Out)?).max();
//! assert_eq!(busiest.at(1..).compute()?.to_vec::<i64>(), [2, 2, 1]);
//! # Ok::<(), girih::Error>(())
//! ```

mod adjacency;
mod betweenness;
mod building;
mod components;
mod frontier;
mod ids;
mod neighbours;
mod opening;
mod pagerank;
mod paths;
mod propagation;
mod queue;
mod triangles;

use std::fmt;
use std::sync::{Arc, OnceLock};

use self::adjacency::Adjacency;
pub use self::betweenness::{betweenness, betweenness_from};
pub use self::building::Edges;
pub use self::components::connected_components;
pub use self::neighbours::Neighbours;
pub use self::opening::{OpenOptions, open};
pub use self::pagerank::PageRank;
pub use self::paths::{bfs, shortest_paths};
pub use self::propagation::label_propagation;
pub use self::triangles::{clustering, triangle_count};
use crate::array::Aggregate;
use crate::patterns::{Arrays, Bands, group_by, map, reduce};
use crate::shorthands::whole_number;
use crate::table::Table;
use crate::{Array, Error, Result};

/// Vertices `0..size`, and at most one edge from each to each, perhaps with a weight. It is computed when it is made, and
/// kept in memory or in spill files, as are the forms that algorithms derive from it. Cloning is cheap.
#[derive(Clone)]
pub struct Graph {
    forms: Arc<Forms>,
    ids: Option<Table>,
}

/// Which of a vertex's edges are meant. In an undirected graph, either means all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// Those that lead to it.
    In,
    /// Those that leave it.
    Out,
}

struct Forms {
    is_directed: bool,
    /// An undirected graph has each edge both ways.
    outgoing: Adjacency,
    incoming: OnceLock<Adjacency>,
    /// For the outgoing and the incoming edges.
    bands: [OnceLock<Option<Bands>>; 2],
    in_degrees: OnceLock<Array>,
    edge_count: OnceLock<usize>,
    undirected: OnceLock<Arc<Forms>>,
    ranked: OnceLock<triangles::Ranked>,
}

impl Graph {
    fn new(outgoing: Adjacency, is_directed: bool) -> Self {
        let (incoming, bands, in_degrees, edge_count, undirected, ranked) = Default::default();
        let forms = Forms { is_directed, outgoing, incoming, bands, in_degrees, edge_count, undirected, ranked };
        Self { forms: Arc::new(forms), ids: None }
    }

    /// The number of vertices.
    pub fn size(&self) -> usize {
        self.outgoing().size
    }

    /// Whether an edge leads one way only.
    pub fn is_directed(&self) -> bool {
        self.forms.is_directed
    }

    /// The number of edges. An undirected one counts once.
    pub fn edge_count(&self) -> Result<usize> {
        match self.is_directed() {
            true => Ok(self.outgoing().count),
            false => kept(&self.forms.edge_count, || whole_number(&self.is_listed().sum(..))).copied(),
        }
    }

    /// A table with a row for each vertex, whose first column is its id, if the graph has one.
    pub fn ids(&self) -> Option<&Table> {
        self.ids.as_ref()
    }

    /// The same graph, with these [`ids`](Self::ids). Their rows are counted now.
    pub fn with_ids(&self, ids: Table) -> Result<Self> {
        match ids.count()? {
            count if count == self.size() => Ok(Self { forms: self.forms.clone(), ids: Some(ids) }),
            count => Err(Error::Value(format!("each of {} vertices needs an id, but there are {count}", self.size()))),
        }
    }

    /// The sparse matrix whose element `[i, j]` is the weight of the edge from `i` to `j`, or 1 if there are no weights.
    pub fn adjacency(&self) -> Array {
        self.outgoing().matrix(&self.outgoing().weights_or_ones())
    }

    /// The int64 source, the int64 target and the weight of each edge, in the order of their sources. An undirected edge
    /// comes once, from its lower vertex.
    pub fn edges(&self) -> [Array; 3] {
        let (all, is_listed) = (self.adjacency().entries(), self.is_listed());
        if self.is_directed() { all } else { all.map(|field| field.at(&is_listed)) }
    }

    /// The int64 number of each vertex's neighbours. A vertex with a loop is one of its own.
    pub fn degrees(&self, direction: Direction) -> Result<Array> {
        let count = || group_by(&self.outgoing().targets, &self.outgoing().targets, self.size()).count().persist();
        match self.stored(direction) {
            Some(adjacency) => Ok(adjacency.degrees()),
            None => kept(&self.forms.in_degrees, count).cloned(),
        }
    }

    /// The graph with an undirected edge wherever this one has an edge either way. Of two weights, it keeps the least.
    pub fn to_undirected(&self) -> Result<Self> {
        if !self.is_directed() {
            return Ok(self.clone());
        }
        let build = || {
            let both = Adjacency::both_ways(self.size(), self.outgoing().ends(), self.weights(), Aggregate::Least)?;
            Ok(Self::new(both, false).forms)
        };
        Ok(Self { forms: kept(&self.forms.undirected, build)?.clone(), ids: self.ids.clone() })
    }

    /// `body` on each vertex's number and its item of `values`, as by [`map`].
    pub fn map_vertices<In: Arrays, Out: Arrays>(
        &self,
        values: In,
        mut body: impl FnMut(Array, In::Owned) -> Out,
    ) -> Out::Owned {
        map((self.vertices(), values), |(vertex, item)| body(vertex, item))
    }

    /// The vertices' items of `values`, combined in order, as by [`reduce`].
    pub fn fold_vertices<In: Arrays<Owned = In>, Out: Arrays<Owned = In>>(
        &self,
        values: In,
        identity: impl Arrays<Owned = In>,
        combine: impl FnMut(In, In) -> Out,
    ) -> In {
        reduce(self.map_vertices(values, |_, item| item), identity, combine)
    }

    /// The int64 vector `0..size`.
    pub fn vertices(&self) -> Array {
        Array::arange(0, self.size(), 1)
    }

    fn outgoing(&self) -> &Adjacency {
        &self.forms.outgoing
    }

    fn weights(&self) -> Option<&Array> {
        self.outgoing().weights.as_ref()
    }

    /// The rows of each vertex's edges in one direction, if they need no sort.
    fn stored(&self, direction: Direction) -> Option<&Adjacency> {
        if direction == Direction::In && self.is_directed() { self.forms.incoming.get() } else { Some(self.outgoing()) }
    }

    fn rows(&self, direction: Direction) -> Result<&Adjacency> {
        self.stored(direction).map_or_else(|| kept(&self.forms.incoming, || self.outgoing().reversed()), Ok)
    }

    /// Picks one of the two entries of each undirected edge.
    fn is_listed(&self) -> Array {
        self.outgoing().owners().less_equal(&self.outgoing().targets)
    }
}

impl Direction {
    fn opposite(self) -> Self {
        if self == Self::In { Self::Out } else { Self::In }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_directed() { "directed" } else { "undirected" };
        write!(formatter, "Graph({} vertices, {kind})", self.size())
    }
}

/// What `cell` holds, once `build` has succeeded. No thread waits for another, so each can be cancelled.
fn kept<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => crate::as_one_call(build).map(|value| cell.get_or_init(|| value)),
    }
}

/// Computes the first position at which a bool vector is true.
fn first_where(mask: &Array) -> Result<Option<usize>> {
    if whole_number(&mask.any(..))? == 0 { Ok(None) } else { whole_number(&mask.argmax(..)).map(Some) }
}
