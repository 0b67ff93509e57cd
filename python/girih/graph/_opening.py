"""Graphs from files and tables."""

from __future__ import annotations

from collections.abc import Iterable
from types import EllipsisType

from .. import _girih
from .._run import Path, listed_paths
from ..table import Table, from_arrow
from ._graph import Graph


def open(
    path: Path | Iterable[Path],
    *,
    directed: bool = True,
    source: str | None = None,
    target: str | None = None,
    weight: str | EllipsisType | None = ...,
    separator: str | None = None,
    has_header: bool | None = None,
    key: str | None = None,
) -> Graph:
    """The graph in a list of edges in text, Parquet or Arrow, as for `from_table`, or in a file with a sparse matrix.

    source, target: the columns with the edges' ends. By default those with such names, or else the first two.
    weight: a column, or `None`. By default any column of numbers that has that name, or is the third without a header.
    separator, has_header: the form of a text file, which is otherwise detected.
    key: the matrix to take from a file that has several.

    >>> gr.table.from_arrow({"from": ["a", "b"], "to": ["b", "c"]}).save("links.csv")
    >>> gr.graph.open("links.csv")
    Graph(size=3, directed=True)
    """
    columns = {"source": source, "target": target, "weight": None if weight is ... else weight}
    reading = {"directed": bool(directed), "key": key, "separator": separator, "has_header": has_header}
    return Graph(_girih.Graph.open(listed_paths(path), {**reading, **columns, "guesses_weight": weight is ...}))


def from_table(edges: Table, source: str, target: str, weight: str | None = None, *, directed: bool = True) -> Graph:
    """The graph with an edge for each row, whose vertices are its integer or string ids in ascending order.

    `g.ids` has the id of each vertex, and `g.vertex(id)` the vertex with an id.

    >>> roads = gr.table.from_arrow({"start": ["Rye", "Ely"], "end": ["Ely", "Wem"]})
    >>> g = gr.graph.from_table(roads, "start", "end")
    >>> g.ids.with_columns(hops=gr.graph.bfs(g, g.vertex("Rye"))).compute().to_pydict()
    {'id': ['Ely', 'Rye', 'Wem'], 'hops': [1, 0, 2]}
    """
    return Graph(_girih.Graph.from_table(from_arrow(edges)._query, [source, target], weight, bool(directed)))
