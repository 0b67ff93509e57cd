"""Products of vectors, matrices and arrays of any rank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, SupportsIndex

from . import _girih
from ._arguments import Integers, count, integer, integers
from ._array import Array, Operand, wrap
from ._convert import array_node, operand

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def applied(name: str, *arrays: Operand, numbers: Sequence[int] = ()) -> list[Array]:
    return [wrap(node) for node in _girih.linear_algebra(name, [array_node(x) for x in arrays], numbers)]


def matmul(x1: Operand, x2: Operand, /) -> Array:
    """`x1 @ x2`. A vector is a row on the left and a column on the right; axes before the last two are broadcast."""
    return wrap(array_node(x1).binary("matmul", array_node(x2)))


def gram(x: Operand, /, *, rows: bool = False) -> Array:
    """The inner products of a matrix's columns, `x.T @ x`; or with `rows`, those of its rows, `x @ x.T`.

    >>> gr.linalg.gram([[1, 2], [3, 4], [5, 6]]).compute()
    array([[35, 44],
           [44, 56]])
    """
    return wrap(array_node(x).unary("gram_rows" if rows else "gram"))


def tensordot(x1: Operand, x2: Operand, /, axes: SupportsIndex | Sequence[Integers] = 2) -> Array:
    """The sums of products over two lists of axes, or over the last `axes` of `x1` and the first of `x2`."""
    if not isinstance(axes, Sequence):
        shared = count("axes", axes)
        if shared > len(array_node(x1).shape):
            raise ValueError(f"axes is {shared}, but the first array has fewer")
        axes = range(-shared, 0), range(shared)
    if len(axes) != 2:
        raise ValueError(f"axes must be a number, or a pair of lists of axes, not {axes!r}")
    first, second = (integers("an axis", listed) for listed in axes)
    return wrap(_girih.tensordot(array_node(x1), array_node(x2), first, second))


def vecdot(x1: Operand, x2: Operand, /, *, axis: SupportsIndex = -1) -> Array:
    """The inner products of the vectors along `axis`. The other axes are broadcast."""
    return applied("vecdot", x1, x2, numbers=[integer("axis", axis)])[0]


def dot(x1: Operand, x2: Operand, /) -> Array:
    """The last axis of `x1` against the last but one of `x2`, or its only one. A scalar multiplies."""
    return applied("dot", x1, x2)[0]


def inner(x1: Operand, x2: Operand, /) -> Array:
    """The last axis of each array against the other's. A scalar multiplies."""
    return applied("inner", x1, x2)[0]


def outer(x1: Operand, x2: Operand, /) -> Array:
    """The product of each element of one vector with each of another."""
    return applied("outer", x1, x2)[0]


def kron(x1: Operand, x2: Operand, /) -> Array:
    """The Kronecker product: a block for each element of `x1`, which is that element times `x2`."""
    return applied("kron", x1, x2)[0]


def cross(x1: Operand, x2: Operand, /, *, axis: SupportsIndex = -1) -> Array:
    """The cross products of the vectors of 3 elements along `axis`. The other axes are broadcast."""
    return applied("cross", x1, x2, numbers=[integer("axis", axis)])[0]


def einsum(subscripts: str, /, *operands: Operand, optimize: bool | str = True) -> Array:
    """NumPy's `einsum`, such as `einsum("ij,jk->ik", a, b)`, with diagonals, `...` and an implicit output.

    The operands are always contracted in a good order, so `optimize` changes nothing.
    """
    if not isinstance(subscripts, str):
        raise TypeError("the first argument of einsum must be the subscripts, as a string such as 'ij,jk->ik'")
    return wrap(_girih.einsum(subscripts, [operand(x) for x in operands]))


def diagonal(x: Operand, /, *, offset: SupportsIndex = 0) -> Array:
    """One diagonal of the matrices in the last two axes. Diagonal 0 is the main one, and 1 is the next above."""
    return applied("diagonal", x, numbers=[integer("offset", offset)])[0]


def trace(x: Operand, /, *, offset: SupportsIndex = 0, dtype: DTypeLike | None = None) -> Array:
    """The sums of `diagonal`, with the types of `sum`."""
    if dtype is not None:
        return diagonal(x, offset=offset).sum(-1, dtype=dtype)
    return applied("trace", x, numbers=[integer("offset", offset)])[0]
