"""The algorithms. Each gives a girih array, with an item for each vertex unless it says otherwise."""

from __future__ import annotations

from typing import SupportsIndex

from .. import _girih
from .._arguments import count, integer, real
from .._array import Array, Operand, wrap
from .._convert import array_node
from ._graph import Graph


def _handle(g: object) -> _girih.Graph:
    if not isinstance(g, Graph):
        raise TypeError(f"a girih graph is needed, not {type(g).__name__}; for a matrix, use gr.graph.from_adjacency")
    return g._handle


def _search(name: str, g: Graph, source: SupportsIndex) -> Array:
    handle, vertex = _handle(g), integer("source", source)
    if vertex < 0:
        raise IndexError(f"the source {vertex} is not among the {g.size} vertices")
    return wrap(handle.run(name, vertex))


def pagerank(g: Graph, damping: float = 0.85, tol: float = 1e-8, max_iter: SupportsIndex = 100) -> Array:
    """The share of its time that a random walk spends at each vertex. Weights play no part.

    damping: the chance that it follows an edge. Otherwise, and where no edge leaves, it jumps to any vertex.
    tol, max_iter: it stops when a round moves the ranks by no more than `tol` in all, or after `max_iter` rounds.

    >>> gr.graph.pagerank(gr.graph.from_edges([0, 1, 2], [1, 0, 0])).compute().round(2)
    array([0.49, 0.46, 0.05])
    """
    return wrap(_handle(g).pagerank(real("damping", damping), real("tol", tol), count("max_iter", max_iter)))


def bfs(g: Graph, source: SupportsIndex) -> Array:
    """The least number of edges from `source`, or -1 where no path leads. It is computed at once.

    >>> gr.graph.bfs(gr.graph.from_edges([0, 1, 3], [1, 2, 0]), 0).compute()
    array([ 0,  1,  2, -1])
    """
    return _search("bfs", g, source)


def shortest_paths(g: Graph, source: SupportsIndex) -> Array:
    """The least sum of weights from `source`, or infinity where no path leads. It is computed at once.

    No weight may be negative. Without weights, each edge counts 1.

    >>> g = gr.graph.from_edges([0, 0, 1], [1, 2, 2], weights=[1, 5, 2], size=4)
    >>> gr.graph.shortest_paths(g, 0).compute()
    array([ 0.,  1.,  3., inf])
    """
    return _search("shortest_paths", g, source)


def connected_components(g: Graph) -> Array:
    """The lowest vertex of each vertex's component, whichever way the edges lead. It is computed at once.

    >>> gr.graph.connected_components(gr.graph.from_edges([2, 3], [0, 1], size=5)).compute()
    array([0, 1, 0, 1, 4])
    """
    return wrap(_handle(g).run("connected_components"))


def label_propagation(g: Graph, max_iter: SupportsIndex = 10) -> Array:
    """Communities, as LDBC Graphalytics defines them.

    Each vertex starts with its own number. In a round, all take the label that most of their neighbours have, and the
    lowest of several such. In a directed graph, a neighbour votes once for each way that an edge leads.

    >>> triangles = gr.graph.from_edges([0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 3], directed=False)
    >>> gr.graph.label_propagation(triangles).compute()
    array([0, 0, 0, 3, 3, 3])
    """
    return wrap(_handle(g).run("label_propagation", count("max_iter", max_iter)))


def clustering(g: Graph) -> Array:
    """The share of the edges that could lead from one of a vertex's neighbours to another which do.

    As in LDBC Graphalytics, a neighbour is any other vertex with an edge either way. It is computed at once.

    >>> g = gr.graph.from_edges([0, 1, 2, 2], [1, 2, 0, 3], directed=False)
    >>> gr.graph.clustering(g).compute().round(2)
    array([1.  , 1.  , 0.33, 0.  ])
    """
    return wrap(_handle(g).run("clustering"))


def triangle_count(g: Graph) -> Array:
    """The number of triangles in the whole graph, as a scalar. Directions and loops play no part.

    >>> int(gr.graph.triangle_count(gr.graph.from_edges([0, 1, 2, 2], [1, 2, 0, 3])))
    1
    """
    return wrap(_handle(g).run("triangle_count"))


def betweenness(g: Graph, sources: Operand | None = None) -> Array:
    """The sum, over all pairs of other vertices, of the share of their shortest paths that pass through a vertex.

    It is not normalised. Weights play no part, and in an undirected graph a pair counts once.

    sources: counts only the paths that start at these vertices. Each takes one search, and by default all do.

    >>> path = gr.graph.from_edges([0, 1, 2], [1, 2, 3], directed=False)
    >>> gr.graph.betweenness(path).compute()
    array([0., 2., 2., 0.])
    """
    handle = _handle(g)
    return wrap(handle.run("betweenness") if sources is None else handle.betweenness_from(array_node(sources)))
