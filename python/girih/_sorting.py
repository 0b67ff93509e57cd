"""Sorting and searching."""

from __future__ import annotations

from typing import Literal, NamedTuple, SupportsIndex

from . import _girih
from ._arguments import count, one_of
from ._array import Array, Operand, wrap
from ._convert import along, array_node, operand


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


def top_k(
    x: Operand,
    k: SupportsIndex,
    /,
    *,
    axis: SupportsIndex | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
) -> TopKResult:
    """The `k` greatest or least elements along `axis`, best first, and their positions.

    They are the first `k` of `sort` and `argsort`, but a long axis is read twice and not sorted.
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
