"""The graph, and the patterns over its vertices and their neighbours."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, SupportsIndex, TypeAlias

from .. import _girih, _patterns
from .._arguments import count, one_of
from .._array import Array, Operand, wrap
from .._bodies import rebuild
from .._convert import array_node, optional_node
from .._creation import arange
from .._groups import GroupBy, group_by
from ..table import Table
from ..table._types import constant

_Direction: TypeAlias = Literal["in", "out"]


def from_edges(
    src: Operand, dst: Operand, weights: Operand | None = None, size: SupportsIndex | None = None, directed: bool = True
) -> Graph:
    """The graph with an edge from each `src[i]` to `dst[i]`, whose vertices are `0..size`.

    By default, `size` is one more than the greatest vertex. An edge that is repeated is one edge, with the least of its
    weights. Loops, and edges of weight zero, are edges like any other.

    >>> g = gr.graph.from_edges([0, 0, 1], [1, 1, 2], weights=[4, 3, 9])
    >>> g.size, g.edge_count, g.edges()[2].tolist()
    (3, 2, [3, 9])
    """
    return Graph(
        _girih.Graph.from_edges(
            (array_node(src), array_node(dst)),
            optional_node(weights),
            None if size is None else count("size", size),
            bool(directed),
        )
    )


def from_adjacency(A: Operand, directed: bool = True) -> Graph:
    """The graph in which `A[i, j]` is the weight of the edge from `i` to `j`.

    Each stored entry of a sparse matrix is an edge, even a zero, and so is each element of a dense one other than zero.
    An undirected graph has an edge where either triangle does, with the least of their weights.

    >>> gr.graph.from_adjacency([[0, 2, 7], [0, 0, 0], [0, 1, 0]]).degrees("in").compute()
    array([0, 2, 1])
    """
    return Graph(_girih.Graph.from_adjacency(array_node(A), bool(directed)))


def _is_incoming(direction: object) -> bool:
    return one_of("direction", direction, "in", "out") == "in"


class Graph:
    """Vertices `0..size` and their edges, from `from_edges`, `from_adjacency` or `open`.

    It is computed when it is made, and kept in memory or in spill files. Where a method takes `values`, that is an
    array with an item for each vertex, or a tuple of them. A `direction` is "in" for the edges that lead to a vertex,
    and "out" for those that leave it.
    """

    __module__ = "girih.graph"

    def __init__(self, handle: _girih.Graph) -> None:
        if not isinstance(handle, _girih.Graph):
            raise TypeError("a graph is made by gr.graph.from_edges, from_adjacency or open")
        self._handle = handle

    def __repr__(self) -> str:
        return f"Graph(size={self.size}, directed={self.directed})"

    @property
    def size(self) -> int:
        """The number of vertices."""
        return self._handle.size

    @property
    def directed(self) -> bool:
        """Whether an edge leads one way only."""
        return self._handle.directed

    @property
    def edge_count(self) -> int:
        """The number of edges. An undirected one counts once."""
        return self._handle.edge_count()

    @property
    def ids(self) -> Table | None:
        """A table with a row for each vertex, whose first column is its id, or `None`."""
        ids = self._handle.ids
        return None if ids is None else Table(ids)

    def vertex(self, id: object) -> int:
        """The vertex that has this id."""
        return self._handle.vertex(constant(id))

    def with_ids(self, ids: Table) -> Graph:
        """The same graph, with a table that has a row for each vertex as its `ids`.

        >>> g = gr.graph.from_edges([0], [1]).with_ids(gr.table.from_arrow({"town": ["Ely", "Rye"]}))
        >>> g.vertex("Rye")
        1
        """
        if not isinstance(ids, Table):
            raise TypeError(f"ids must be a girih table, not {type(ids).__name__}")
        return Graph(self._handle.with_ids(ids._query))

    def adjacency(self) -> Array:
        """The sparse matrix of the weights, which are 1 if the graph has none."""
        return wrap(self._handle.adjacency())

    def edges(self) -> tuple[Array, ...]:
        """The source, the target and the weight of each edge. An undirected one comes once, from its lower vertex."""
        return tuple(wrap(field) for field in self._handle.edges())

    def degrees(self, direction: _Direction = "out") -> Array:
        """The number of each vertex's neighbours. A vertex with a loop is one of its own."""
        return wrap(self._handle.degrees(_is_incoming(direction)))

    def to_undirected(self) -> Graph:
        """The graph with an undirected edge wherever this one has an edge either way, with the least weight."""
        return Graph(self._handle.to_undirected())

    def map_vertices(self, f: Callable[..., object], /, *values: object) -> Any:
        """`f(vertex, *items)` for each vertex, with its number and its item of each of `values`.

        >>> g = gr.graph.from_edges([0, 0], [1, 2])
        >>> g.map_vertices(lambda vertex, degree: gr.where(degree == 0, vertex, -1), g.degrees()).compute()
        array([-1,  1,  2])
        """
        return _patterns.map(f, arange(self.size), *values)

    def fold_vertices(self, f: Callable[[Any, Any], object], values: object, identity: object) -> Any:
        """The vertices' items, combined in order by the associative `f`, as by `gr.reduce`.

        >>> g = gr.graph.from_edges([0, 0], [1, 2])
        >>> int(g.fold_vertices(gr.maximum, g.degrees(), 0))
        2
        """
        return _patterns.reduce(f, self.map_vertices(lambda _, item: item, values), identity)

    def neighbours(self, values: object, direction: _Direction = "out") -> Neighbours:
        """For each vertex, its neighbours' `values`, to be mapped and folded.

        >>> g = gr.graph.from_edges([0, 0, 1], [1, 2, 2])
        >>> g.neighbours([1, 10, 100], "in").sum().compute()
        array([ 0,  1, 11])
        """
        return Neighbours(self._handle.neighbours(_is_incoming(direction)), values, self.size)


class Neighbours(GroupBy):
    """The values of each vertex's neighbours, from `Graph.neighbours`. Each fold gives an item for each vertex."""

    __module__ = "girih.graph"

    def __init__(self, pairs: _girih.Neighbours, values: object, size: int) -> None:
        super().__init__(pairs.groups(), values)
        self._pairs, self._size = pairs, size

    def map(self, f: Callable[[Any, Any, Array], object]) -> GroupBy:
        """`f(own, other, weight)` for each neighbour, in place of its values.

        It gets the vertex's own values, the neighbour's, and the weight of the edge, which is 1 if the graph has none.

        >>> g = gr.graph.from_edges([0, 0], [1, 2], weights=[2, 3])
        >>> g.neighbours([1, 10, 100]).map(lambda own, other, weight: weight * (other - own)).sum().compute()
        array([315,   0,   0])
        """
        own, others = (rebuild(self._template, map(end, self._values)) for end in (self._pairs.own, self._pairs.others))
        mapped = _patterns.map(f, own, others, wrap(self._pairs.weights()))
        return group_by(wrap(self._pairs.vertices()), mapped, self._size)
