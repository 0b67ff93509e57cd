"""From Python's values to the engine's nodes, and from its results to NumPy."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from . import _girih
from ._arguments import clamped, integer, known_length, listed
from ._dtypes import name_of
from ._frames import is_pandas, pandas_node
from ._girih import Node
from ._mapped import reopened
from ._scipy import as_result, is_scipy_sparse, returnable, sparse_node

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray


class Lazy:
    """The base of `Array`, which this module must recognise but cannot import."""

    __slots__ = ("__weakref__", "_node")
    _node: Node


def is_operand(value: object) -> bool:
    """Whether an operator should take this value, rather than leave the operation to it."""
    is_known = isinstance(value, (Lazy, int, float, complex, list, tuple))
    return is_known or hasattr(value, "__array__") or is_scipy_sparse(value)


def operand(value: object) -> Node:
    """As `array_node`, except that a Python number takes the type of the arrays that it meets."""
    if isinstance(value, Lazy):
        return value._node
    # NumPy's float64 is a Python float too, but it keeps its type.
    if isinstance(value, (int, float)) and not isinstance(value, np.generic):
        return _girih.number(value)
    return array_node(value)


def array_node(value: object, dtype: DTypeLike | None = None, copy: bool | None = None) -> Node:
    """The node for anything that `asarray` takes."""
    if isinstance(value, Lazy):
        node = value._node
    elif isinstance(value, (list, tuple)) and _holds_lazy(value):
        node = _girih.stack([operand(item) for item in value], 0)
    else:
        node = _from_memory(value, dtype, copy)
    return node if dtype is None else node.astype(name_of(dtype))


def optional_node(value: object) -> Node | None:
    return None if value is None else array_node(value)


def _holds_lazy(items: Sequence[object]) -> bool:
    kinds = set(map(type, items))
    if any(issubclass(kind, Lazy) for kind in kinds):
        return True
    return bool(kinds & {list, tuple}) and any(_holds_lazy(item) for item in items if isinstance(item, (list, tuple)))


def _from_memory(value: Any, dtype: DTypeLike | None, copy: bool | None) -> Node:
    if type(value) is not np.ndarray:
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            value = np.from_dlpack(value)
        if is_scipy_sparse(value):
            return sparse_node(value, lambda vector: _from_memory(vector, None, copy), may_copy=copy is not False)
        if (masked := sys.modules.get("numpy.ma")) and isinstance(value, masked.MaskedArray):
            raise TypeError("a masked array would lose its mask; pass x.filled(np.nan) or x.data")
        if is_pandas(value):
            return pandas_node(value, lambda columns: _from_memory(columns, None, copy), may_copy=copy is not False)
        if isinstance(value, np.memmap) and not copy and (streamed := reopened(value)):
            return streamed
    elif not copy and (borrowed := _girih.borrow(value, name_of(value.dtype))):
        return borrowed
    # Python's numbers are read straight into the type wanted. An array is converted later, a tile at a time.
    is_plain = isinstance(value, (int, float, list, tuple, range))
    array = np.asarray(value, dtype if is_plain else None)
    name = name_of(array.dtype)
    if array.ndim == 0 and not isinstance(value, np.ndarray):
        return _girih.scalar(name, int.from_bytes(array.astype(name).tobytes(), sys.byteorder))
    node = None if copy and not is_plain else _girih.borrow(array, name)
    if copy is False and (node is None or is_plain):
        raise ValueError("copy=False needs an array that is aligned and in this machine's byte order")
    node = node or _girih.borrow(array.astype(name), name)
    assert node is not None, "NumPy aligns the arrays that it makes"
    return node


def key_items(key: object) -> list[Node | slice | EllipsisType | None]:
    return [_index_item(item) for item in (key if isinstance(key, tuple) else (key,))]


def _index_item(item: object) -> Node | slice | EllipsisType | None:
    """One item of what stands between square brackets, in the form that `Node.at` takes."""
    if item is None or isinstance(item, EllipsisType):
        return item
    if isinstance(item, slice):
        bound = _bound_node if isinstance(item.start, Lazy) or isinstance(item.stop, Lazy) else _bound
        start, stop = (None if end is None else bound(end) for end in (item.start, item.stop))
        if isinstance(item.step, Lazy) and item.step._node.is_traced:
            raise TypeError("the step of a slice cannot be a traced value; index with gr.arange(start, stop, step)")
        return slice(start, stop, 1 if item.step is None else clamped("a step", item.step))
    if isinstance(item, (list, tuple)) and not item:
        return _girih.zeros([0], "int64")
    if isinstance(item, (bool, Lazy, np.bool_, np.ndarray, list, tuple, range)):
        return array_node(item)
    if hasattr(item, "__index__"):
        return _girih.number(clamped("an index", item))
    if hasattr(item, "__array__"):
        return array_node(item)
    raise TypeError(f"an index must be an integer, a slice, None, ... or an array of integers, not {item!r}")


def _bound(bound: object) -> int:
    return clamped("a bound", bound)


def _bound_node(bound: object) -> Node:
    return bound._node if isinstance(bound, Lazy) else _girih.number(_bound(bound))


def length_nodes(shape: object) -> list[Node]:
    """Each length of a shape, which is a number or an integer scalar that is computed or traced."""
    return [
        length._node if isinstance(length, Lazy) else _girih.number(known_length(length)) for length in listed(shape)
    ]


def lengths_of(node: Node) -> list[Node]:
    return [node.length(axis) for axis in range(len(node.shape))]


def along(x: object, axis: SupportsIndex | None) -> tuple[Node, int]:
    """An array and one of its axes. Without an axis, the array is flattened."""
    return (array_node(x).flatten(), 0) if axis is None else (array_node(x), integer("axis", axis))


def computed(nodes: Sequence[Node]) -> list[NDArray[Any]]:
    """Computes the nodes in one plan, as NumPy arrays over the results' own memory."""
    return [np.asarray(result) for result in _girih.compute([node.unary("to_dense") for node in nodes])]


def results(nodes: Sequence[Node]) -> list[Any]:
    """As `computed`, except that a sparse matrix stays sparse and that rank 0 gives a NumPy scalar."""
    return [scalar_or_array(as_result(result)) for result in _girih.compute([*map(returnable, nodes)])]


def scalar_or_array(result: Any) -> Any:
    """A result of rank 0 becomes a NumPy scalar, as the result of a NumPy reduction does."""
    return result[()] if result.ndim == 0 else result
