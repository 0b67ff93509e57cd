//! Graphs from lists of edges and from matrices.

use super::{Adjacency, Graph, first_where};
use crate::array::Aggregate;
use crate::shorthands::whole_number;
use crate::table::Table;
use crate::{Array, DType, Error, Result, as_one_call};

/// An edge is sorted as one int64, which must hold the square of this.
const MOST_VERTICES: usize = i64::MAX.isqrt() as usize;

/// A list of edges, from which a [`Graph`] is built. An edge that is repeated is one edge, with the least of its weights.
/// Loops, and edges of weight zero, are edges like any other.
///
/// ```
/// use girih::Array;
/// use girih::graph::{self, Edges};
///
/// let (sources, targets) = (Array::from_vec(vec![0, 3], &[2]), Array::from_vec(vec![1, 2], &[2]));
/// let couples = Edges::new(sources, targets).size(5).directed(false).build()?;
/// assert_eq!(graph::connected_components(&couples)?.compute()?.to_vec::<i64>(), [0, 0, 2, 2, 4]);
/// # Ok::<(), girih::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Edges {
    ends: [Array; 2],
    weights: Option<Array>,
    size: Option<usize>,
    is_directed: bool,
}

impl Edges {
    /// Directed edges, from two vectors of whole numbers.
    pub fn new(sources: impl Into<Array>, targets: impl Into<Array>) -> Self {
        Self { ends: [sources.into(), targets.into()], weights: None, size: None, is_directed: true }
    }

    /// A weight for each edge. None may be NaN.
    pub fn weights(self, weights: impl Into<Array>) -> Self {
        Self { weights: Some(weights.into()), ..self }
    }

    /// The number of vertices. By default it is one more than the greatest that an edge has.
    pub fn size(self, size: usize) -> Self {
        Self { size: Some(size), ..self }
    }

    /// Whether an edge leads only from its source to its target, as it does by default.
    pub fn directed(self, is_directed: bool) -> Self {
        Self { is_directed, ..self }
    }

    /// Checks the edges and sorts them, on disk if need be.
    pub fn build(&self) -> Result<Graph> {
        self.size.map_or(Ok(()), check_size)?;
        as_one_call(|| {
            let vectors = with_known_length(self.ends.iter().chain(&self.weights).cloned().collect())?;
            let sizes = [self.size_for("source", &vectors[0])?, self.size_for("target", &vectors[1])?];
            let (size, ends) = (sizes[0].max(sizes[1]), [0, 1].map(|end| vectors[end].astype(DType::I64)));
            let weights = match vectors.get(2) {
                Some(weights) if weights.dtype()? == DType::Bool => Some(weights.astype(DType::U8)),
                weights => weights.cloned(),
            };
            weights.as_ref().map_or(Ok(()), |weights| refuse_nan(&ends, weights))?;
            let sort = if self.is_directed { Adjacency::sorted } else { Adjacency::both_ways };
            Ok(Graph::new(sort(size, ends, weights.as_ref(), Aggregate::Least)?, self.is_directed))
        })
    }

    /// The graph's size as far as one end of the edges tells it, if they are all vertices.
    fn size_for(&self, end: &str, vertices: &Array) -> Result<usize> {
        match self.size {
            size if vertices.shape()? == [0] => Ok(size.unwrap_or(0)),
            Some(size) => check_vertices(&format!("the {end} of edge"), vertices, size).map(|()| size),
            None => {
                check_vertices(&format!("the {end} of edge"), vertices, MOST_VERTICES)?;
                Ok(whole_number(&vertices.astype(DType::I64).max(..))? + 1)
            }
        }
    }
}

impl Graph {
    /// The graph with an edge from `i` to `j` for each stored entry `[i, j]` of a square sparse matrix, even a zero, or for
    /// each element of a dense one other than zero. The values are the weights, but bool ones only say where the edges are. An undirected graph has
    /// an edge where either triangle does, with the least of their weights.
    pub fn from_adjacency(matrix: &Array, is_directed: bool) -> Result<Self> {
        as_one_call(|| {
            let matrix = if matrix.shape().is_ok() { matrix.clone() } else { matrix.persist()? };
            match *matrix.shape()? {
                [rows, columns] if rows == columns => check_size(rows)?,
                ref shape => {
                    return Err(Error::Value(format!("a graph needs a square matrix, not the shape {shape:?}")));
                }
            }
            let rows = Adjacency::of(&if matrix.is_sparse() && matrix.dtype()? != DType::Bool {
                matrix.clone()
            } else {
                matrix.to_sparse()
            })?;
            rows.weights.as_ref().map_or(Ok(()), |weights| refuse_nan(&rows.ends(), weights))?;
            let graph = Self::new(rows, true);
            if is_directed { Ok(graph) } else { graph.to_undirected() }
        })
    }
}

fn check_size(size: usize) -> Result<()> {
    match size <= MOST_VERTICES {
        true => Ok(()),
        false => Err(Error::Value(format!("a graph can have at most {MOST_VERTICES} vertices, not {size}"))),
    }
}

/// The vectors, which must have one length. If that depends on the data, they are computed.
fn with_known_length(mut vectors: Vec<Array>) -> Result<Vec<Array>> {
    if vectors.iter().any(|vector| vector.shape().is_err()) {
        vectors = crate::persist(&vectors)?;
    }
    let shapes = vectors.iter().map(Array::shape).collect::<Result<Vec<_>>>()?;
    if shapes.iter().any(|shape| shape.len() != 1 || *shape != shapes[0]) {
        return Err(Error::Value(format!("edges need vectors of one length, but the shapes are {shapes:?}")));
    }
    Ok(vectors)
}

/// Fails unless each element of a vector is a whole number in `0..size`. An element is called `what`, and its position.
pub(super) fn check_vertices(what: &str, vertices: &Array, size: usize) -> Result<()> {
    if vertices.dtype()? == DType::Bool {
        return Err(Error::Type("vertices must be integers, not bool".into()));
    }
    let numbers = vertices.astype(DType::F64);
    let is_vertex = numbers.greater_equal(0) & numbers.less(size) & numbers.floor().equal(&numbers);
    let Some(position) = first_where(&!is_vertex)? else { return Ok(()) };
    let value = vertices.at(position).compute()?.item()?;
    Err(Error::Value(format!("{what} {position} is {value}, but a vertex is a whole number from 0 to below {size}")))
}

fn refuse_nan(ends: &[Array; 2], weights: &Array) -> Result<()> {
    refuse_weights(ends, weights, &weights.isnan(), "a weight must be a number", None)
}

/// Fails with the first edge whose weight `is_wrong`, and the `rule` that it breaks. Its ends are called by any `ids`.
pub(super) fn refuse_weights(
    ends: &[Array; 2],
    weights: &Array,
    is_wrong: &Array,
    rule: &str,
    ids: Option<&Table>,
) -> Result<()> {
    let Some(edge) = first_where(is_wrong)? else { return Ok(()) };
    let [source, target] =
        ends.each_ref().map(|end| match (whole_number(&end.at(edge))?, ids.filter(|ids| ids.width() > 0)) {
            (vertex, Some(ids)) => Ok::<_, Error>(ids.slice(vertex as i64, Some(1)).texts(0)?.remove(0)),
            (vertex, None) => Ok(vertex.to_string()),
        });
    let weight = weights.at(edge).compute()?.item()?;
    Err(Error::Value(format!("the edge from {} to {} has the weight {weight}, but {rule}", source?, target?)))
}
