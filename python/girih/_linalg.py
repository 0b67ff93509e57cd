"""Factorisations and norms. The last two axes are a matrix, and any before them are a batch."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, NoReturn, SupportsIndex, overload

from . import _girih
from ._arguments import Axes, axes, integer, one_of, real
from ._array import Array, Operand, wrap
from ._convert import array_node
from ._products import applied

_MATRIX_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class LstsqResult(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


def _with_lower(x: Operand, upper: bool) -> Array:
    """The matrices, turned if need be so that the triangle to be read is the lower."""
    array = wrap(array_node(x))
    return array.mT if upper and array.ndim >= 2 else array


def _is_upper(triangle: str) -> bool:
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(f"UPLO must be 'L' or 'U', not {triangle!r}")
    return triangle.upper() == "U"


def cholesky(x: Operand, /, *, upper: bool = False) -> Array:
    """The lower `L` with `x = L @ L.mT`, or with `upper` its transpose. Only that triangle of `x` is read."""
    return _with_lower(applied("cholesky", _with_lower(x, upper))[0], upper)


def det(x: Operand, /) -> Array:
    """The determinants."""
    return applied("det", x)[0]


def slogdet(x: Operand, /) -> SlogdetResult:
    """Each determinant's sign, and the natural logarithm of its magnitude: 0 and `-inf` for a singular matrix."""
    return SlogdetResult(*applied("slogdet", x))


def inv(x: Operand, /) -> Array:
    """The inverses. A singular matrix raises `LinAlgError` when it is computed."""
    return applied("inv", x)[0]


def solve(x1: Operand, x2: Operand, /) -> Array:
    """The `x` with `x1 @ x = x2`, where `x2` is one vector, or matrices whose batch is broadcast with that of `x1`."""
    return applied("solve", x1, x2)[0]


def matrix_power(x: Operand, n: SupportsIndex, /) -> Array:
    """The product of `n` copies of each matrix, or of its inverse if `n` is negative."""
    return applied("matrix_power", x, numbers=[integer("the power", n)])[0]


def eigh(x: Operand, /, UPLO: str = "L") -> EighResult:
    """The ascending eigenvalues of symmetric matrices, and their eigenvectors as columns.

    Only the triangle `UPLO` is read. A matrix must fit in memory a few times over. Both results are lazy; pass them
    to `gr.compute` together, so that the matrix is factorised once.
    """
    return EighResult(*applied("eigh", _with_lower(x, _is_upper(UPLO))))


def eigvalsh(x: Operand, /, UPLO: str = "L") -> Array:
    """The eigenvalues of `eigh`, for less work."""
    return applied("eigvalsh", _with_lower(x, _is_upper(UPLO)))[0]


def eig(x: Operand, /) -> NoReturn:
    """Not offered, since its results are complex. Use `eigh` for a symmetric matrix."""
    raise NotImplementedError("eig needs complex types, which Girih does not have; use eigh for a symmetric matrix")


def eigvals(x: Operand, /) -> NoReturn:
    """Not offered, since its results are complex. Use `eigvalsh` for a symmetric matrix."""
    raise NotImplementedError("eigvals needs complex types, which Girih does not have; use eigvalsh if it is symmetric")


@overload
def qr(x: Operand, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(x: Operand, /, mode: Literal["r"]) -> Array: ...
def qr(x: Operand, /, mode: str = "reduced") -> QRResult | Array:
    """`Q` with orthonormal columns and an upper triangular `R`, whose product is `x`.

    A tall or a wide matrix may be far larger than memory, unless `mode="complete"` asks for a square `Q`. With
    `mode="r"`, the result is `R` alone.
    """
    one_of("mode", mode, "reduced", "complete", "r")
    result = QRResult(*applied("qr_complete" if mode == "complete" else "qr", x))
    return result.R if mode == "r" else result


@overload
def svd(x: Operand, /, full_matrices: bool = True, *, compute_uv: Literal[True] = True) -> SVDResult: ...
@overload
def svd(x: Operand, /, full_matrices: bool = True, *, compute_uv: Literal[False]) -> Array: ...
def svd(x: Operand, /, full_matrices: bool = True, *, compute_uv: bool = True) -> SVDResult | Array:
    """`U`, the descending singular values `S`, and `Vh`; or without `compute_uv`, `S` alone.

    With `full_matrices=False`, `x` is `(U * S[..., None, :]) @ Vh`, and if it is tall or wide it may be far larger than
    memory. Otherwise `U` and `Vh` are square.
    """
    return SVDResult(*applied("svd_full" if full_matrices else "svd", x)) if compute_uv else svdvals(x)


def svdvals(x: Operand, /) -> Array:
    """The descending singular values. A tall or a wide matrix is read once."""
    return applied("svdvals", x)[0]


def matrix_rank(x: Operand, /, *, rtol: Operand | None = None) -> Array:
    """The number of singular values above `rtol` times the largest; by default, the greater length times epsilon."""
    return applied("matrix_rank", x, *([] if rtol is None else [rtol]))[0]


def pinv(x: Operand, /, *, rtol: Operand | None = None) -> Array:
    """The Moore-Penrose pseudo-inverses. The singular values that `matrix_rank` does not count are taken for zero."""
    return applied("pinv", x, *([] if rtol is None else [rtol]))[0]


def lstsq(a: Operand, b: Operand, /, rcond: float | None = None) -> LstsqResult:
    """The shortest `x` that brings `a @ x` nearest to `b`, with the squared errors, `a`'s rank and its singular values.

    `rcond` is as `rtol` in `matrix_rank`. Unlike NumPy's, the residuals are given whatever the rank.

    >>> fit = gr.linalg.lstsq([[1.0, 1], [1, 2], [1, 3]], [3.0, 5, 7])
    >>> fit.solution.compute().round(6)
    array([1., 2.])
    """
    tolerance = None if rcond is None else real("rcond", rcond)
    if tolerance is not None and tolerance < 0:
        raise ValueError(f"rcond cannot be negative, but it is {rcond}; None gives the default")
    return LstsqResult(*map(wrap, _girih.lstsq(array_node(a), array_node(b), tolerance)))


def vector_norm(x: Operand, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The norms of any order along `axis`. Order 0 counts the elements other than zero."""
    return wrap(_girih.vector_norm(array_node(x), axes(axis), bool(keepdims), real("ord", ord)))


def matrix_norm(x: Operand, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> Array:
    """The norm of each matrix: `"fro"`, `"nuc"`, or of order 1, 2 or `inf`, or their negatives."""
    order = "fro" if ord is None else ord
    if order not in _MATRIX_ORDERS:
        raise ValueError(f"the order of a matrix norm must be one of {_MATRIX_ORDERS}, not {ord!r}")
    norms = wrap(_girih.matrix_norm(array_node(x), str(_MATRIX_ORDERS[_MATRIX_ORDERS.index(order)])))
    return norms[..., None, None] if keepdims else norms


def norm(x: Operand, /, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """NumPy's `norm`: `vector_norm` along one axis, and `matrix_norm` along two. By default, that of all elements."""
    node, listed = array_node(x), axes(axis)
    rank = len(node.shape)
    if ord is None:
        return vector_norm(wrap(node), axis=axis, keepdims=keepdims)
    listed = list(range(rank)) if listed is None else listed
    if len(listed) == 1 and not isinstance(ord, str):
        return vector_norm(wrap(node), axis=listed, keepdims=keepdims, ord=ord)
    if len(listed) != 2:
        raise ValueError(f"there is no norm of order {ord!r} along {len(listed)} axes")
    others = [at for at in range(rank) if at not in listed and at - rank not in listed]
    norms = matrix_norm(wrap(node.permute_dims(others + listed)), ord=ord)
    return norms[tuple(slice(None) if at in others else None for at in range(rank))] if keepdims else norms
