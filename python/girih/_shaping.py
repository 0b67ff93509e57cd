"""Operations that keep the elements and change their arrangement. None of them moves any data by itself."""

from __future__ import annotations

from collections.abc import Iterable
from typing import SupportsIndex

from . import _girih
from ._arguments import Axes, Integers, axes, integer, integers
from ._array import Array, Operand, wrap
from ._convert import along, array_node, length_nodes


def reshape(x: Operand, /, shape: Integers, *, copy: bool | None = None) -> Array:
    """The same elements in row-major order, in another shape. One length may be -1. `copy` has no effect."""
    return wrap(array_node(x)).reshape(shape)


def permute_dims(x: Operand, /, axes: Integers) -> Array:
    """The array whose axis `i` is axis `axes[i]` of `x`."""
    return wrap(array_node(x).permute_dims(integers("an axis", axes)))


def matrix_transpose(x: Operand, /) -> Array:
    """The array with its last two axes swapped."""
    return wrap(array_node(x)).mT


def expand_dims(x: Operand, /, axis: SupportsIndex = 0) -> Array:
    """The array with a new axis of length 1, which is `axis` of the result."""
    return wrap(array_node(x).expand_dims(integer("axis", axis)))


def squeeze(x: Operand, /, axis: Axes = None) -> Array:
    """The array without these axes, which must have length 1. By default, without every axis of length 1."""
    return wrap(array_node(x).squeeze(axes(axis)))


def broadcast_to(x: Operand, /, shape: Integers) -> Array:
    """The array repeated along new leading axes, and along its axes of length 1, to fill `shape`."""
    return wrap(array_node(x).broadcast_to(length_nodes(shape)))


def flip(x: Operand, /, *, axis: Axes = None) -> Array:
    """The array with the order of its elements reversed along these axes, or along all."""
    return wrap(array_node(x).flip(axes(axis)))


def take(x: Operand, indices: Operand, /, *, axis: SupportsIndex | None = None) -> Array:
    """The items at `indices` along `axis`, or in the flattened array. Indices are checked when it is computed."""
    node, position = along(x, axis)
    return wrap(node.take(array_node(indices), position))


def concat(arrays: Iterable[Operand], /, *, axis: SupportsIndex | None = 0) -> Array:
    """The arrays end to end along `axis`. With `axis=None` they are flattened first."""
    parts = [array_node(array) for array in arrays]
    if axis is None:
        return wrap(_girih.concat([part.reshape([-1]) for part in parts], 0))
    return wrap(_girih.concat(parts, integer("axis", axis)))


def stack(arrays: Iterable[Operand], /, *, axis: SupportsIndex = 0) -> Array:
    """Arrays of one shape side by side along a new axis, which is `axis` of the result."""
    return wrap(_girih.stack([array_node(array) for array in arrays], integer("axis", axis)))
