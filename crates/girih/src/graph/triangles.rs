//! Triangles, each found from its vertex of the least degree.
//!
//! With the vertices ranked by degree, none has more than the root of twice the edges as neighbours of a higher rank. For each
//! edge, those of its two ends are merged, so a hub costs no more than its edges.

use super::{Adjacency, Graph, kept};
use crate::array::Aggregate;
use crate::patterns::{Arrays, filter, flat_map, group_by, map, scatter, tabulate, while_loop};
use crate::shorthands::{persisted, whole_number};
use crate::{Array, DType, Result, as_one_call};

/// The graph without its directions and loops.
pub(super) struct Ranked {
    degrees: Array,
    /// The edges to vertices of a higher rank. The targets of each row ascend. If the graph is directed, a weight is the
    /// number of ways that an edge leads.
    higher: Adjacency,
}

/// The number of triangles, as a lazy int64 scalar. Directions and loops play no part.
pub fn triangle_count(graph: &Graph) -> Result<Array> {
    let Ranked { higher, .. } = ranked(graph)?;
    if higher.count == 0 {
        return Ok(Array::scalar(0i64));
    }
    let count = |(lowest, middle)| merge(higher, [&lowest, &middle], Array::from(0), |count, _, meet| count + meet);
    map((higher.owners(), &higher.targets), count).sum(..).check().cloned()
}

/// The float64 local clustering coefficient of each vertex, as LDBC Graphalytics defines it: the share of the edges that could
/// lead from one of its neighbours to another which do. A neighbour is any other vertex with an edge either way, and a vertex
/// with fewer than two has 0. It is computed at once.
pub fn clustering(graph: &Graph) -> Result<Array> {
    as_one_call(|| {
        let Ranked { degrees, higher } = ranked(graph)?;
        let degrees = degrees.astype(DType::F64);
        (facing_edges(higher)? / (&degrees * (&degrees - 1.0)).maximum(1.0)).persist()
    })
}

/// For each vertex, the number of ways that edges lead along the far sides of its triangles.
fn facing_edges(higher: &Adjacency) -> Result<Array> {
    let (size, ends) = (higher.size, (higher.owners(), &higher.targets));
    if higher.count == 0 {
        return Ok(Array::zeros(&[size], DType::I64));
    }
    let ways = |entry: &Array| higher.weights.as_ref().map_or(Array::scalar(2u8), |ways| ways.at(entry));
    let (counts, for_lowest, for_middle) = map(ends.clone(), |(lowest, middle)| {
        let zeros = [0i32; 3].map(Array::scalar).into();
        merge(higher, [&lowest, &middle], zeros, |(count, for_lowest, for_middle): (Array, Array, Array), at, meet| {
            (count + meet, for_lowest + ways(at[1]) * meet, for_middle + ways(at[0]) * meet)
        })
    });
    let [counts, for_lowest, for_middle] = persisted([counts, for_lowest, for_middle])?;

    // The highest vertices are listed by a second merge, of only the edges that have any.
    let listed = filter((ends, &counts, Array::arange(0, higher.count, 1)), |(_, count, _)| count.greater(0));
    let (highest, for_highest) = flat_map(listed, |((lowest, middle), count, entry)| {
        let empty = tabulate([&count], |[_]| middle.clone());
        let (found, _) = merge(higher, [&lowest, &middle], (empty, Array::from(0)), |(found, next), at, meet| {
            let (vertex, place) = (higher.targets.at(at[0]), next.minimum(&count - 1));
            (scatter(&found, &place, meet.select(vertex, found.at(&place))), next + meet)
        });
        let side = tabulate([found.length(0)], |[_]| ways(&entry));
        (found, side)
    });
    Ok(group_by(higher.owners(), for_lowest, size).sum()
        + group_by(&higher.targets, for_middle, size).sum()
        + group_by(highest, for_highest, size).sum().astype(DType::I64))
}

/// Walks the rows of two vertices side by side. `step` gets an entry of each, and whether they meet at one target.
fn merge<State: Arrays<Owned = State>>(
    rows: &Adjacency,
    vertices: [&Array; 2],
    state: State,
    mut step: impl FnMut(State, [&Array; 2], &Array) -> State,
) -> State {
    let [[left, left_end], [right, right_end]] = vertices.map(|vertex| rows.bounds(vertex));
    let walk = |(state, left, right): (State, Array, Array)| {
        let (own, other) = (rows.targets.at(&left), rows.targets.at(&right));
        (
            step(state, [&left, &right], &own.equal(&other)),
            left + own.less_equal(&other),
            right + other.less_equal(&own),
        )
    };
    while_loop((state, left, right), |(_, left, right)| left.less(&left_end) & right.less(&right_end), walk).0
}

fn ranked(graph: &Graph) -> Result<&Ranked> {
    kept(&graph.forms.ranked, || {
        let mut all = graph.outgoing().without_weights();
        if graph.is_directed() {
            all = Adjacency::both_ways(
                all.size,
                all.ends(),
                Some(&Array::ones(&[all.count], DType::U8)),
                Aggregate::Sum,
            )?;
        }
        let is_no_loop = all.owners().not_equal(&all.targets);
        if whole_number(&is_no_loop.all(..))? == 0 {
            all = all.keeping(&is_no_loop)?;
        }
        let ranks = (all.degrees() * all.size + graph.vertices()).persist()?;
        let higher = all.keeping(&ranks.take(all.owners(), 0).less(ranks.take_along_axis(&all.targets, 0)))?;
        Ok(Ranked { degrees: ranks.floor_divide(all.size), higher })
    })
}
