"""Reductions that pass over NaN. Each takes one pass, and gives no warning where all the elements are NaN."""

from __future__ import annotations

from typing import TYPE_CHECKING, SupportsIndex

from ._arguments import Axes
from ._array import Array, Operand, reduced

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def nansum(x: Operand, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """`sum`, with NaN as zero."""
    return reduced("nansum", x, axis, keepdims, dtype=dtype)


def nanprod(x: Operand, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """`prod`, with NaN as one."""
    return reduced("nanprod", x, axis, keepdims, dtype=dtype)


def nanmin(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The least elements other than NaN, or NaN where there are none."""
    return reduced("nanmin", x, axis, keepdims)


def nanmax(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The greatest elements other than NaN, or NaN where there are none."""
    return reduced("nanmax", x, axis, keepdims)


def nanmean(x: Operand, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """The means of the elements other than NaN."""
    return reduced("nanmean", x, axis, keepdims, dtype=dtype)


def nanvar(x: Operand, /, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    """The variances of the elements other than NaN. `ddof` is `var`'s `correction`."""
    return reduced("nanvar", x, axis, keepdims, correction=ddof)


def nanstd(x: Operand, /, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
    """The square roots of `nanvar`."""
    return reduced("nanstd", x, axis, keepdims, correction=ddof)


def nanargmin(x: Operand, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Array:
    """`argmin`, with NaN as infinity. Where all the elements are NaN, computing it is a `ValueError`."""
    return reduced("nanargmin", x, axis, keepdims)


def nanargmax(x: Operand, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Array:
    """As `nanargmin`, for the greatest element."""
    return reduced("nanargmax", x, axis, keepdims)
