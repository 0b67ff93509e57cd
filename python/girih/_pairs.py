"""The pairs of rows that are most alike."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import _girih
from ._arguments import count, real
from ._array import Array, Operand, wrap
from ._categories import distinct, positions
from ._convert import array_node, optional_node
from ._girih import Node


def pairs(
    X: Operand,
    metric: str = "cosine",
    threshold: float | None = None,
    top_k: int | None = None,
    *,
    Y: Operand | None = None,
    groups: Any = None,
    upper: bool = False,
) -> Array:
    """The lazy sparse matrix of the most similar pairs of rows, without its diagonal. The whole matrix is never formed.

    metric: "dot", "cosine", "correlation" or "euclidean".
    threshold: keeps the pairs with at least this value, or with at most this distance.
    top_k: keeps each row's best partners. A tie goes to the lower index.
    Y: a second set of rows, with a column of the result for each.
    groups: a label for each row, or with `Y` a tuple of two such. Only rows with equal labels are paired.
    upper: keeps only the pairs whose row is less than their column.

    A pair whose value is zero is stored all the same.

    >>> points = [[0, 0], [3, 4], [3, 5]]
    >>> gr.linalg.pairs(points, "euclidean", top_k=1).to_dense().compute()
    array([[0., 5., 0.],
           [0., 0., 1.],
           [0., 1., 0.]])
    """
    if groups is not None and Y is not None and not (isinstance(groups, tuple) and len(groups) == 2):
        raise ValueError("with Y, groups must be a tuple of the labels of X and those of Y")
    return wrap(
        _girih.pairs(
            (array_node(X), optional_node(Y)),
            metric,
            None if threshold is None else real("threshold", threshold),
            None if top_k is None else count("top_k", top_k),
            None if groups is None else _numbered(*((groups, groups) if Y is None else groups)),
            bool(upper),
        )
    )


def _numbered(labels: Any, others: Any) -> tuple[Node, Node]:
    """Labels that are not numbers, such as names, are given some."""
    own, other = (each if isinstance(each, Array) else np.asarray(each) for each in (labels, others))
    if any(isinstance(each, np.ndarray) and each.dtype.kind in "OSUMT" for each in (own, other)):
        common = np.result_type(own.dtype, other.dtype)
        texts = [np.asarray(each).astype(common).astype(str) for each in (own, other)]
        # A label that only the others have becomes -1, which matches no row.
        names = distinct(texts[0])
        own, other = (positions(each, names) for each in texts)
    return array_node(own), array_node(other)
