//! Distances from one vertex.
//!
//! A vertex is *active* from when its distance is shortened until its neighbours have been offered the path. While many are,
//! a pass over all the edges serves them together, as in Bellman and Ford's method. While few are, the
//! [frontier](super::frontier) is followed a vertex at a time, as in Dijkstra's.

use super::building::refuse_weights;
use super::frontier::Frontier;
use super::{Direction, Graph};
use crate::shorthands::{persisted, whole_number};
use crate::{Array, DType, Error, Result, as_one_call};

/// With weights, a frontier can stay wide for as many passes as there are vertices. After this many it goes to the heap anyway.
const MOST_WIDE_PASSES: usize = 32;

/// The float64 distances so far, and which vertices are active.
pub(super) struct Search {
    pub distances: Array,
    pub is_active: Array,
}

/// The int64 least number of edges from `source` to each vertex, or -1 where no path leads. It is computed at once.
pub fn bfs(graph: &Graph, source: usize) -> Result<Array> {
    as_one_call(|| {
        let hops = distances(graph, source, false)?;
        hops.isinf().select(-1, hops.astype(DType::I64)).persist()
    })
}

/// The float64 least sum of weights from `source` to each vertex, or infinity where no path leads. No weight may be negative,
/// and without weights each edge counts 1. It is computed at once.
pub fn shortest_paths(graph: &Graph, source: usize) -> Result<Array> {
    as_one_call(|| {
        if let Some(weights) = graph.weights() {
            let is_negative = weights.astype(DType::F64).less(0);
            refuse_weights(
                &graph.outgoing().ends(),
                weights,
                &is_negative,
                "shortest paths need zero or more",
                graph.ids(),
            )?;
        }
        distances(graph, source, graph.weights().is_some())
    })
}

fn distances(graph: &Graph, source: usize, is_weighted: bool) -> Result<Array> {
    if source >= graph.size() {
        return Err(Error::Index(format!("the source {source} is not among the {} vertices", graph.size())));
    }
    let rows = if is_weighted { graph.outgoing().clone() } else { graph.outgoing().without_weights() };
    let (mut frontier, incoming) = (Frontier::new(&rows)?, graph.neighbours_briefly(Direction::In)?);
    let is_source = graph.vertices().equal(source);
    let mut search = Search::kept(is_source.select(0.0, f64::INFINITY), is_source & (rows.count > 0))?;
    let mut passes = 0;
    loop {
        search = match whole_number(&search.is_active.sum(..))? {
            0 => return Ok(search.distances),
            count if frontier.is_narrow(&search, count)? => frontier.follow(&search, count)?,
            _ => {
                passes += 1;
                if is_weighted && passes == MOST_WIDE_PASSES {
                    frontier = frontier.widened()?;
                }
                let offers = match is_weighted {
                    true => incoming.map(&search.distances, |_, distance, weight| distance + weight).min(),
                    false => incoming.of(&search.distances).min() + 1.0,
                };
                Search::kept(offers.minimum(&search.distances), offers.less(&search.distances))?
            }
        };
    }
}

impl Search {
    pub fn kept(distances: Array, is_active: Array) -> Result<Self> {
        persisted([distances, is_active]).map(|[distances, is_active]| Self { distances, is_active })
    }
}
