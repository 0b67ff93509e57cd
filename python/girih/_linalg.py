"""Products and factorisations."""

from typing import NamedTuple

from ._array import Array, Operand, wrap
from ._convert import array_node


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


def matmul(x1: Operand, x2: Operand, /) -> Array:
    """`x1 @ x2`. A vector is a row on the left and a column on the right; axes before the last two are broadcast."""
    return wrap(array_node(x1).binary("matmul", array_node(x2)))


def gram(x: Operand, /, *, rows: bool = False) -> Array:
    """The inner products of a matrix's columns, `x.T @ x`; or with `rows`, those of its rows, `x @ x.T`."""
    return wrap(array_node(x).unary("gram_rows" if rows else "gram"))


def eigh(x: Operand, /) -> EighResult:
    """The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns.

    Only the lower triangle is read. The matrix must fit in memory a few times over. Both results are lazy; pass them
    to `gr.compute` together, so that the matrix is factorised once.
    """
    return EighResult(*map(wrap, array_node(x).eigh()))
