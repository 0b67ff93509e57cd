"""Reductions. `axis` is one axis, several, or `None` for all, and `keepdims` leaves those axes with length 1."""

from __future__ import annotations

from typing import TYPE_CHECKING, SupportsIndex

from . import _girih
from ._arguments import Axes, axes
from ._array import Array, Operand, reduced, wrap
from ._convert import array_node

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def sum(x: Operand, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """The sums. Floats are added in float64 and rounded once; integers and bool give 64 bits."""
    return reduced("sum", x, axis, keepdims, dtype=dtype)


def prod(x: Operand, /, *, axis: Axes = None, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
    """The products, with the types of `sum`."""
    return reduced("prod", x, axis, keepdims, dtype=dtype)


def min(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The least elements, or NaN where there is one. An empty axis is an error."""
    return reduced("min", x, axis, keepdims)


def max(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The greatest elements, or NaN where there is one. An empty axis is an error."""
    return reduced("max", x, axis, keepdims)


def ptp(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The greatest elements less the least, in one pass."""
    return wrap(_girih.ptp(array_node(x), (axes(axis), bool(keepdims))))


def logsumexp(x: Operand, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`log(sum(exp(x)))`, in one pass and without overflow on the way. It has the type of `mean`.

    >>> f"{gr.logsumexp([1000.0, 1000.0]):.3f}"
    '1000.693'
    """
    return wrap(_girih.logsumexp(array_node(x), (axes(axis), bool(keepdims))))


def any(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether any element is true or other than zero."""
    return reduced("any", x, axis, keepdims)


def all(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Whether every element is true or other than zero."""
    return reduced("all", x, axis, keepdims)


def mean(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The means, worked out in float64. Integers and bool give float64, and an empty axis gives NaN."""
    return reduced("mean", x, axis, keepdims)


def var(x: Operand, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """The sums of squared deviations over the count less `correction`. It takes one pass, at any offset."""
    return reduced("var", x, axis, keepdims, correction=correction)


def std(x: Operand, /, *, axis: Axes = None, correction: float = 0.0, keepdims: bool = False) -> Array:
    """The square roots of `var`."""
    return reduced("std", x, axis, keepdims, correction=correction)


def argmin(x: Operand, /, *, axis: SupportsIndex | None = None, keepdims: bool = False) -> Array:
    """The int64 position of the first least element, or of the first NaN. Without `axis`, in the flattened array."""
    return reduced("argmin", x, axis, keepdims)


def argmax(x: Operand, /, *, axis: SupportsIndex | None = None, keepdims: bool = False) -> Array:
    """As `argmin`, for the greatest element."""
    return reduced("argmax", x, axis, keepdims)


def count_nonzero(x: Operand, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """How many elements are true or other than zero."""
    return reduced("count_nonzero", x, axis, keepdims)
