"""Graphs on sparse matrices: maps and folds over vertices and neighbours, and the usual algorithms.

>>> g = gr.graph.from_edges([0, 0, 1, 2], [1, 2, 2, 3], weights=[1, 5, 2, 1])
>>> gr.graph.shortest_paths(g, 0).compute()
array([0., 1., 3., 4.])
"""

from ._algorithms import (
    betweenness,
    bfs,
    clustering,
    connected_components,
    label_propagation,
    pagerank,
    shortest_paths,
    triangle_count,
)
from ._graph import Graph, Neighbours, from_adjacency, from_edges
from ._opening import from_table, open

__all__ = [
    "Graph",
    "Neighbours",
    "betweenness",
    "bfs",
    "clustering",
    "connected_components",
    "from_adjacency",
    "from_edges",
    "from_table",
    "label_propagation",
    "open",
    "pagerank",
    "shortest_paths",
    "triangle_count",
]
