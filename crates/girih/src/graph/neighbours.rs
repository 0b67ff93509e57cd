//! Maps and folds over the neighbours of every vertex.
//!
//! A vertex can *pull* from its neighbours: its edges are one row, which is folded in a loop, and their values are read at
//! random. Or the neighbours can *push*: their values are read in order, and the fold is by key. That needs no reversed
//! matrix, and where the vertices' values do not fit in memory it takes a pass for each part of them that does. Where they
//! fit in memory but not in the cache, a fold of the values alone goes by [`Bands`] of vertices.

use super::{Adjacency, Direction, Graph, kept};
use crate::array::gather_in_order;
use crate::patterns::{Arrays, Bands, GroupBy, Routes, flatten, group_by, map, owned, rebuild_or_fail};
use crate::terms::{Site, Term};
use crate::{Array, Device, Error, Result, Settings};

/// Vertices pull if the memory limit has this many bytes for each.
const BYTES_PER_VERTEX: usize = 64;
/// Bands are one more copy of the edges, which is made if the limit has this many bytes for each, and there are so many vertices.
const BYTES_PER_BANDED_EDGE: usize = 64;
const LEAST_BANDED_VERTICES: usize = 1 << 18;

/// Each pair of a vertex and one of its neighbours, from [`Graph::neighbours`]. The work on them is cut by pairs, so a
/// vertex with very many holds nothing up.
///
/// Where a method takes `values`, that is one array or a tuple of them, with an item for each vertex.
#[derive(Clone, Debug)]
pub struct Neighbours {
    size: usize,
    /// The vertex and the neighbour of each pair.
    ends: [Array; 2],
    weights: Array,
    /// Whether the vertices' values can be read at random. If not, the pairs come in the order of the neighbours.
    fits: bool,
    bands: Option<Bands>,
}

impl Graph {
    /// The neighbours at the other ends of each vertex's edges. The method suits the memory limit that holds now, and for one
    /// of the directions the first call may sort the edges.
    pub fn neighbours(&self, direction: Direction) -> Result<Neighbours> {
        let bands = self.bands(direction)?;
        if bands.is_none() || self.stored(direction).is_some() {
            return Ok(Neighbours { bands, ..Neighbours::new(self, direction, true)? });
        }
        // Bands serve most folds, so the edges are reversed only if a computation turns out to need them.
        let [vertices, neighbours, weights] = self.incoming_pairs_on_demand()?;
        Ok(Neighbours { size: self.size(), ends: [vertices, neighbours], weights, fits: true, bands })
    }

    /// The outgoing pairs have the same types, and stand in for them in a plan that is not run.
    fn incoming_pairs_on_demand(&self) -> Result<[Array; 3]> {
        let (graph, models) = (self.clone(), Array::terms(&pairs_of(self.outgoing()))?);
        let method = move |_: &[Term], site: Site| {
            Array::terms(&pairs_of(if site.is_run { graph.rows(Direction::In)? } else { graph.outgoing() }))
        };
        let results = Term::deferred_list(Vec::new(), models.len(), method);
        Ok(std::array::from_fn(|field| Array::new(results[field].with_type(models[field].ty().clone()))))
    }

    /// The same for work of only a few passes, which does not repay a sort.
    pub(super) fn neighbours_briefly(&self, direction: Direction) -> Result<Neighbours> {
        Neighbours::new(self, direction, self.stored(direction).is_some())
    }

    /// They suit the threads of one host, and neither a device nor a cluster.
    fn bands(&self, direction: Direction) -> Result<Option<Bands>> {
        let (settings, size) = (Settings::current()?, self.size());
        let is_host =
            (settings.device().is_auto() || *settings.device() == Device::cpu()) && settings.runtime.cluster.is_none();
        let fits = size.max(self.outgoing().count) <= settings.memory() / BYTES_PER_BANDED_EDGE;
        if !(is_host && fits && size >= LEAST_BANDED_VERTICES) {
            return Ok(None);
        }
        let build = || {
            let rows = self.rows(direction.opposite())?;
            Bands::new(&rows.owners().astype(rows.targets.dtype()?), &rows.targets, size)
        };
        kept(&self.forms.bands[usize::from(direction == Direction::In && self.is_directed())], build).cloned()
    }
}

impl Neighbours {
    fn new(graph: &Graph, direction: Direction, may_pull: bool) -> Result<Self> {
        let fits = graph.size() <= Settings::current()?.memory() / BYTES_PER_VERTEX;
        let pulls = fits && may_pull;
        let rows = graph.rows(if pulls { direction } else { direction.opposite() })?;
        let [owners, targets, weights] = pairs_of(rows);
        let ends = if pulls { [owners, targets] } else { [targets, owners] };
        Ok(Self { size: graph.size(), ends, weights, fits, bands: None })
    }

    /// For each vertex, its neighbours' `values`, to be folded. [`GroupBy::of`] then takes other values of the vertices.
    pub fn of<Values: Arrays>(&self, values: Values) -> GroupBy<Values::Owned>
    where
        Values::Owned: Arrays<Owned = Values::Owned> + Clone,
    {
        let routes = Routes { items: self.size, sources: self.ends[1].clone(), bands: self.bands.clone() };
        GroupBy::routed(self.vertices(), routes, owned(values))
    }

    /// For each vertex, what `body` gives for each of its neighbours, to be folded. It gets the vertex's own item of
    /// `values`, the neighbour's, and the weight of the edge, which is 1 if the graph has none.
    pub fn map<Values: Arrays + Clone, Out: Arrays>(
        &self,
        values: Values,
        mut body: impl FnMut(Values::Owned, Values::Owned, Array) -> Out,
    ) -> GroupBy<Out::Owned>
    where
        Values::Owned: Arrays<Owned = Values::Owned>,
        Out::Owned: Arrays<Owned = Out::Owned>,
    {
        let pairs = (self.own(values.clone()), self.others(values), self.weights());
        group_by(self.vertices(), map(pairs, |(own, other, weight)| body(own, other, weight)), self.size)
    }

    /// The vertex of each pair. The pairs come in no stated order, but in the same one for every method.
    pub fn vertices(&self) -> Array {
        self.ends[0].clone()
    }

    /// The vertex's own item for each pair.
    pub fn own<Values: Arrays>(&self, values: Values) -> Values::Owned {
        self.at_end(0, values)
    }

    /// The neighbour's item for each pair.
    pub fn others<Values: Arrays>(&self, values: Values) -> Values::Owned {
        self.at_end(1, values)
    }

    /// The weight for each pair.
    pub fn weights(&self) -> Array {
        self.weights.clone()
    }

    fn at_end<Values: Arrays>(&self, end: usize, values: Values) -> Values::Owned {
        let items = |values: Array| match values.partial_shape()?[..] {
            [Some(length)] if length == self.size && !self.fits && end == 0 => {
                gather_in_order(values.term()?, self.ends[end].term()?, 0).map(Array::new)
            }
            [Some(length), ..] if length == self.size => Ok(values.take(&self.ends[end], 0)),
            [None, ..] => Ok(Array::new(values.term()?.with_length(&self.size.into())?).take(&self.ends[end], 0)),
            _ => Err(Error::Value(format!("{values:?} does not have an item for each of {} vertices", self.size))),
        };
        rebuild_or_fail::<Values>(flatten(values).into_iter().map(items).collect())
    }
}

/// The owner, the target and the weight of each entry.
fn pairs_of(rows: &Adjacency) -> [Array; 3] {
    [rows.owners(), rows.targets.clone(), rows.weights_or_ones()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::Edges;
    use crate::{Options, explain};

    #[test]
    fn a_graph_with_bands_is_reversed_only_for_work_that_needs_it() {
        let _options = Options::new().memory(256_000_000).device(Device::cpu()).enter();
        let (size, values) = (LEAST_BANDED_VERTICES, |array: Array| array.at(..3).compute().unwrap().to_vec::<i64>());
        let vertices = Array::arange(0, size, 1);
        let ring = Edges::new(&vertices, (&vertices + size - 1) % size).weights(&vertices * 10).build().unwrap();
        let incoming = ring.neighbours(Direction::In).unwrap();
        let weighted = incoming.map(&vertices, |_, other, weight| other + weight).sum();

        assert_eq!(values(incoming.of(&vertices).sum()), [1, 2, 3]);
        explain(&[&weighted]).unwrap();
        assert!(ring.stored(Direction::In).is_none());
        assert_eq!(values(weighted), [11, 22, 33]);
        assert!(ring.stored(Direction::In).is_some());
    }
}
