"""Principal component analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import count, one_of
from .._array import Operand, wrap
from .._convert import array_node, computed, optional_node
from .._girih import Node
from . import _inputs
from ._estimator import Training
from ._transformer import Transformer

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self


class PCA(Transformer):
    """Principal component analysis. The data need not fit in memory, and sparse data is centred but not filled in.

    n_components: a count, a share of the variance between 0 and 1, or `None` for all. For the last two, the smaller
        Gram matrix must fit in memory a few times over.
    whiten: whether `transform` scales each component's scores to unit variance.
    missing: allows NaN. With "mean" it counts as its column's mean. With "drop_columns" a column that has any is left
        out: `mean_` is NaN there, and `components_` zero.
    scale: divides each centred column by its "std", or by the "binomial" deviation of allele counts with its mean.
    random_state: the seed of any iteration. `None` is 0, so a fit is repeatable.
    copy, svd_solver: taken for scikit-learn's sake. The data is never changed, and the method is chosen to suit.

    >>> pca = gr.ml.PCA(1, missing="mean").fit([[0, 0], [3, np.nan], [6, 8]])
    >>> pca.mean_, pca.components_.round(2)
    (array([3., 4.]), array([[0.6, 0.8]]))
    """

    __module__ = "girih.ml"

    mean_: NDArray[Any]
    scale_: NDArray[Any] | None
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
        missing: str | None = None,
        scale: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.random_state = random_state
        self.missing = missing
        self.scale = scale

    def fit(self, X: Operand, y: object = None) -> Self:
        """Fits the rows of `X`, which must be finite unless `missing` is set. `y` is ignored."""
        return self._fit_table(X, y)

    def _takes_nan(self) -> bool:
        return self.missing is not None

    def _fit(self, training: Training) -> None:
        one_of("svd_solver", self.svd_solver, "auto", "full", "covariance_eigh", "arpack", "randomized")
        number, share = self._count_or_share()
        parameters: _girih._PcaParameters = {
            "count": number,
            "share": share,
            "missing": None if self.missing is None else one_of("missing", self.missing, "mean", "drop_columns"),
            "scale": None if self.scale is None else one_of("scale", self.scale, "std", "binomial"),
            "seed": _inputs.seed(self.random_state),
        }
        results, scale, self.noise_variance_ = _girih.fit_pca(training.data, parameters, training.will_transform)
        self.scale_ = None if scale is None else np.asarray(scale)
        self.mean_, self.components_, *spectrum = map(np.asarray, results)
        self.explained_variance_, self.explained_variance_ratio_, self.singular_values_ = spectrum
        self.n_components_ = len(self.components_)
        self.n_samples_ = len(wrap(training.data))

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
        return _girih.apply_projection(
            name,
            data,
            array_node(self.mean_),
            array_node(self.components_),
            variances=array_node(self.explained_variance_) if self.whiten else None,
            scale=optional_node(self.scale_),
            missing=self.missing,
        )

    def _gaussian(self, name: str, data: Node | None = None) -> Node:
        self._check_fitted()
        if self.missing is not None or self.scale_ is not None:
            raise NotImplementedError("likelihoods and covariances are not offered with missing or scale")
        mean, components = array_node(self.mean_), array_node(self.components_)
        variances = self.explained_variance_.tolist()
        return _girih.apply_gaussian(name, data, mean, components, variances, self.noise_variance_)
