"""From SciPy's sparse arrays to the engine's nodes, and back."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _girih
from ._girih import Computed, Node


def is_scipy_sparse(value: object) -> bool:
    # If the module has not been imported, no value can be one of its arrays. Importing it would be slow.
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(value))


def sparse_node(value: Any, vector: Callable[[Any], Node], *, may_copy: bool) -> Node:
    """Shares the vectors of a CSR, CSC or COO array. SciPy converts any other."""
    if value.ndim == 1:
        return sparse_node(value.reshape((1, -1)), vector, may_copy=may_copy).at([_girih.number(0)])
    if value.ndim != 2:
        raise ValueError(f"a sparse array must have one or two axes, not {value.ndim}")
    if value.format == "coo":
        return _girih.sparse("coo", value.shape, *map(vector, (value.row, value.col, value.data)))
    if value.format not in ("csr", "csc"):
        if not may_copy:
            raise ValueError(f"copy=False needs a sparse array in CSR, CSC or COO format, not {value.format}")
        value = value.tocsr()
    # The vectors may have room for more entries than are in use.
    used = value.indptr.item(-1)
    entries = [own if len(own) == used else own[:used] for own in (value.indices, value.data)]
    return _girih.sparse(value.format, value.shape, *map(vector, (value.indptr, *entries)))


def as_result(result: Computed) -> Any:
    """A NumPy array or a SciPy `csr_array`, over the result's own memory."""
    if (parts := result.csr()) is None:
        return np.asarray(result)
    shape, vectors = parts
    offsets, indices, values = map(np.asarray, vectors)
    if (rest := _rest_of_state()) is None or offsets.dtype != indices.dtype:
        return scipy_sparse().csr_array((values, indices, offsets), shape=tuple(shape), copy=False)
    # It is made as `pickle` would make it. The constructor's checks take as long as a small product.
    matrix = object.__new__(scipy_sparse().csr_array)
    vars(matrix).update(rest, data=values, indices=indices, indptr=offsets, _shape=tuple(shape))
    return matrix


@functools.cache
def _rest_of_state() -> dict[str, Any] | None:
    """What a new `csr_array` holds beside its vectors and its shape, or `None` if that is not what is expected."""
    state = vars(scipy_sparse().csr_array(([1.0], [0], [0, 1]), shape=(1, 1)))
    is_known = set(state) == {"data", "indices", "indptr", "_shape", "maxprint"}
    return {"maxprint": state["maxprint"]} if is_known else None


def returnable(node: Node) -> Node:
    """Fails before any work if a sparse result could not be returned. SciPy has no float16."""
    if not node.is_sparse:
        return node
    scipy_sparse()
    return node.astype("float32") if node.dtype == "float16" else node


def scipy_sparse() -> Any:
    try:
        return sys.modules.get("scipy.sparse") or importlib.import_module("scipy.sparse")
    except ImportError as error:
        raise ImportError("a sparse result is a SciPy array; install scipy, or use x.to_dense() or gr.save") from error
