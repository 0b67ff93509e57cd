"""Principal component analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import count
from .._array import Operand, wrap
from .._convert import array_node, computed
from .._girih import Node
from ._estimator import Estimator

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")


class PCA(Estimator):
    """Principal component analysis, by the eigenvectors of the smaller of the data's two Gram matrices.

    That matrix must fit in memory a few times over; the data need not fit at all.

    n_components: a count, a share of the variance between 0 and 1, or `None` for all.
    whiten: whether `transform` scales each component's scores to unit variance.
    copy, svd_solver, random_state: taken for scikit-learn's sake. The data is never changed, every solver's name
        gives the one direct method, and nothing is random.
    """

    __module__ = "girih.ml"

    mean_: NDArray[Any]
    components_: NDArray[Any]
    explained_variance_: NDArray[Any]
    explained_variance_ratio_: NDArray[Any]
    singular_values_: NDArray[Any]
    noise_variance_: float
    n_components_: int
    n_samples_: int

    def __init__(
        self,
        n_components: float | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        random_state: object = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.random_state = random_state

    def _fit(self, data: Node, *, is_lazy: bool, will_transform: bool) -> None:
        if self.svd_solver not in _SOLVERS:
            raise ValueError(f"svd_solver must be one of {', '.join(_SOLVERS)}, not {self.svd_solver!r}")
        results, self.noise_variance_ = _girih.fit_pca(data, *self._count_or_share(), will_transform)
        self.mean_, self.components_, *spectrum = map(np.asarray, results)
        self.explained_variance_, self.explained_variance_ratio_, self.singular_values_ = spectrum
        self.n_components_ = len(self.components_)
        self.n_samples_ = len(wrap(data))

    def inverse_transform(self, X: Operand) -> Any:
        """The rows that have these scores: lazy for a girih array, and otherwise a NumPy array."""
        return self._apply("inverse_transform", X)

    def score_samples(self, X: Operand) -> Any:
        """Each row's log-likelihood under probabilistic PCA: lazy for a girih array, and otherwise a NumPy array."""
        return self._apply("score_samples", X)

    def score(self, X: Operand, y: object = None) -> float:
        """The mean of `score_samples`."""
        return float(self._apply_now("score", X))

    def get_covariance(self) -> NDArray[Any]:
        """The covariance of the columns under probabilistic PCA. It does not depend on `whiten`."""
        return computed([self._gaussian("covariance")])[0]

    def get_precision(self) -> NDArray[Any]:
        """The inverse of `get_covariance`."""
        return computed([self._gaussian("precision")])[0]

    def _count_or_share(self) -> tuple[int | None, float | None]:
        if self.n_components is None:
            return None, None
        if isinstance(self.n_components, (float, np.floating)):
            return None, float(self.n_components)
        return count("n_components", self.n_components), None

    def _columns_out(self) -> int:
        return self.n_components_

    def _build(self, name: str, data: Node) -> Node:
        if name in ("score", "score_samples"):
            return self._gaussian(name, data)
        variances = array_node(self.explained_variance_) if self.whiten else None
        return _girih.apply_projection(name, data, array_node(self.mean_), array_node(self.components_), variances)

    def _gaussian(self, name: str, data: Node | None = None) -> Node:
        self._check_fitted()
        mean, components = array_node(self.mean_), array_node(self.components_)
        variances = self.explained_variance_.tolist()
        return _girih.apply_gaussian(name, data, mean, components, variances, self.noise_variance_)
