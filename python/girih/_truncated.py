"""The leading part of an SVD."""

from __future__ import annotations

from collections.abc import Iterator

from . import _girih
from ._arguments import count, real
from ._array import Array, Operand, wrap
from ._convert import array_node


class LowRank:
    """A matrix as nearly `(U * S) @ Vh`. It unpacks as `U, S, Vh`.

    U, S, Vh: girih arrays that have been computed. `S` descends, and the largest entry of each row of `Vh` is positive.
    error: the Frobenius norm of what they leave of the matrix, over that of the matrix, as measured on the data.
    converged: false only if `max_passes` or the precision kept the request from being met.
    method, passes, nodes: the method that was used, its passes over the matrix, and the nodes of its cosine trees.
    """

    __module__ = "girih.linalg"

    def __init__(self, factors: list[Array], outcome: tuple[float, bool], how: tuple[str, int, int]) -> None:
        self.U, self.S, self.Vh = factors
        self.error, self.converged = outcome
        self.method, self.passes, self.nodes = how

    def __iter__(self) -> Iterator[Array]:
        return iter((self.U, self.S, self.Vh))

    def __repr__(self) -> str:
        how = f"method={self.method!r}, passes={self.passes}, nodes={self.nodes}"
        return f"LowRank(rank={len(self.S)}, error={self.error:.3g}, converged={self.converged}, {how})"


def truncated_svd(
    A: Operand,
    k: int | None = None,
    tol: float | None = None,
    method: str = "auto",
    seed: int = 0,
    max_passes: int | None = None,
) -> LowRank:
    """Computes the leading singular values and vectors of a finite matrix, dense or sparse, of any size.

    k: how many. They are right to 1e-6 of the largest, or 1e-4 in float32.
    tol: in place of `k`, the greatest relative error. The rank is at most 1.25 times the least that would do, plus 2.
    method: "quic", "randomized", "gram", "direct", or "auto" for whichever suits.
    seed: fixes the random choices.
    max_passes: stops after so many passes over the matrix, at least 2, with the best factors so far.

    >>> A = gr.diag([4.0, 3.0, 0.001])
    >>> r = gr.linalg.truncated_svd(A, tol=0.01)
    >>> r.S.compute().round(3), r.U.shape, r.error <= 0.01
    (array([4., 3.]), (3, 2), True)
    """
    factors, outcome, how = _girih.truncated_svd(
        array_node(A),
        None if k is None else count("k", k),
        None if tol is None else real("tol", tol),
        method,
        count("seed", seed),
        None if max_passes is None else count("max_passes", max_passes),
    )
    return LowRank([wrap(factor) for factor in factors], outcome, how)
