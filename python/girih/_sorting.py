"""Sorting and searching."""

from __future__ import annotations

from typing import SupportsIndex

from . import _girih
from ._array import Array, Operand, wrap
from ._convert import along


def sort(x: Operand, /, *, axis: SupportsIndex | None = -1, descending: bool = False, stable: bool = True) -> Array:
    """The elements in order along `axis`. It is always stable, and NaN counts as the greatest.

    An axis that does not fit in memory is merged from runs on disk.
    """
    return wrap(_girih.sort(*along(x, axis), bool(descending)))


def argsort(x: Operand, /, *, axis: SupportsIndex | None = -1, descending: bool = False, stable: bool = True) -> Array:
    """The int64 positions along `axis` from which `sort` takes its elements."""
    return wrap(_girih.argsort(*along(x, axis), bool(descending)))
