"""Sorting and searching."""

from __future__ import annotations

from typing import Literal, NamedTuple, SupportsIndex

from . import _girih
from ._arguments import Integers, count, integers, one_of
from ._array import Array, Operand, wrap
from ._convert import along, array_node, operand, optional_node
from ._girih import Node


class TopKResult(NamedTuple):
    values: Array
    indices: Array


def sort(x: Operand, /, *, axis: SupportsIndex | None = -1, descending: bool = False, stable: bool = True) -> Array:
    """The elements in order along `axis`. It is always stable, and NaN counts as the greatest.

    An axis that does not fit in memory is merged from runs on disk.
    """
    return wrap(_girih.sort(*along(x, axis), bool(descending)))


def argsort(x: Operand, /, *, axis: SupportsIndex | None = -1, descending: bool = False, stable: bool = True) -> Array:
    """The int64 positions along `axis` from which `sort` takes its elements."""
    return wrap(_girih.argsort(*along(x, axis), bool(descending)))


def _partitioned(x: Operand, kth: Integers, axis: SupportsIndex | None) -> tuple[Node, int]:
    node, position = along(x, axis)
    # This refuses an axis that is out of range.
    node.length(position)
    for place in integers("kth", kth):
        if (length := node.shape[position]) and not -length <= place < length:
            raise ValueError(f"kth is {place}, which is out of range for an axis of length {length}")
    return node, position


def partition(x: Operand, /, kth: Integers, axis: SupportsIndex | None = -1) -> Array:
    """`sort`, which has no greater element before position `kth` and no lesser after it. For a few, use `top_k`."""
    return wrap(_girih.sort(*_partitioned(x, kth, axis), False))


def argpartition(x: Operand, /, kth: Integers, axis: SupportsIndex | None = -1) -> Array:
    """The int64 positions along `axis` from which `partition` takes its elements."""
    return wrap(_girih.argsort(*_partitioned(x, kth, axis), False))


def top_k(
    x: Operand,
    k: SupportsIndex,
    /,
    *,
    axis: SupportsIndex | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
) -> TopKResult:
    """The `k` greatest or least elements along `axis`, best first, and their positions.

    They are the first `k` of `sort` and `argsort`, but a long axis is read once and not sorted.

    >>> gr.compute(*gr.top_k([5, 9, 1, 7], 2))
    (array([9, 7]), array([1, 3]))
    """
    largest = one_of("mode", mode, "largest", "smallest") == "largest"
    return TopKResult(*map(wrap, _girih.top_k(*along(x, axis), count("k", k), largest)))


def nonzero(x: Operand, /) -> tuple[Array, ...]:
    """For each axis, the positions of the elements that are true or other than zero, in row-major order."""
    return tuple(map(wrap, _girih.nonzero(array_node(x))))


def searchsorted(
    x1: Operand, x2: Operand, /, *, side: Literal["left", "right"] = "left", sorter: Operand | None = None
) -> Array:
    """For each of `x2`, the position at which it can be put into the ascending vector `x1` so that that stays sorted.

    `side` chooses the place before or after any equal elements. `sorter` is the `argsort` of an unsorted `x1`.
    """
    table = array_node(x1) if sorter is None else array_node(x1).take(array_node(sorter), 0)
    return wrap(_girih.search_sorted(table, operand(x2), one_of("side", side, "left", "right") == "right"))


def digitize(x: Operand, /, bins: Operand, right: bool = False) -> Array:
    """For each element, the number of its bin. Bin 0 comes before the first edge in `bins`, which ascend or descend.

    A bin holds its lower edge, or with `right` its upper one.
    """
    return wrap(_girih.digitize(array_node(x), array_node(bins), bool(right)))


def interp(x: Operand, /, xp: Operand, fp: Operand, left: Operand | None = None, right: Operand | None = None) -> Array:
    """For each element, the float64 height of the broken line that has the heights `fp` at the ascending points `xp`.

    Outside them it is `left` or `right`, or else the nearest height.
    """
    outside = optional_node(left), optional_node(right)
    return wrap(_girih.interpolate(array_node(x), array_node(xp), array_node(fp), *outside))
