"""Distinct elements. They come in ascending order, both zeros are one, and each NaN is distinct."""

from __future__ import annotations

from typing import NamedTuple

from . import _girih
from ._array import Array, Operand, wrap
from ._convert import array_node, operand


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_all(x: Operand, /) -> UniqueAllResult:
    """The distinct elements; where each first occurs; each element's position among them; and how often each occurs."""
    return UniqueAllResult(*map(wrap, _girih.unique(array_node(x), False)))


def unique_counts(x: Operand, /) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs."""
    found = unique_all(x)
    return UniqueCountsResult(found.values, found.counts)


def unique_inverse(x: Operand, /) -> UniqueInverseResult:
    """The distinct elements, and each element's position among them."""
    found = unique_all(x)
    return UniqueInverseResult(found.values, found.inverse_indices)


def unique_values(x: Operand, /) -> Array:
    """The distinct elements."""
    return unique_all(x).values


def unique(
    x: Operand,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Array | tuple[Array, ...]:
    """NumPy's form of `unique_all`, which gives the parts asked for, and by default counts all NaNs as one."""
    values, *others = map(wrap, _girih.unique(array_node(x), bool(equal_nan)))
    asked = [part for part, wanted in zip(others, (return_index, return_inverse, return_counts), strict=True) if wanted]
    return (values, *asked) if asked else values


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Array:
    """Whether each element of `x1` equals any of `x2`, or with `invert` none."""
    found = wrap(_girih.isin(operand(x1), operand(x2)))
    return ~found if invert else found
