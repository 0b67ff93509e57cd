"""Running sums and products."""

from __future__ import annotations

from typing import TYPE_CHECKING, SupportsIndex

from . import _girih
from ._array import Array, Operand, wrap
from ._convert import along, array_node
from ._dtypes import name_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def _running(
    name: str, x: Operand, axis: SupportsIndex | None, dtype: DTypeLike | None, include_initial: bool
) -> Array:
    node = array_node(x, dtype)
    if axis is None and len(node.shape) > 1:
        raise ValueError(f"{name} needs an axis for an array of rank {len(node.shape)}")
    result = getattr(_girih, name)(*along(wrap(node), axis))
    return wrap(result if dtype is None else result.astype(name_of(dtype)))


def cumulative_sum(
    x: Operand, /, *, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Array:
    """The sum of each element and all before it along `axis`, with the types of `sum`.

    Only a vector needs no `axis`. With `include_initial`, a zero comes first.
    """
    return _running("cumulative_sum", x, axis, dtype, include_initial)


def cumulative_prod(
    x: Operand, /, *, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Array:
    """As `cumulative_sum`, for products."""
    return _running("cumulative_prod", x, axis, dtype, include_initial)
