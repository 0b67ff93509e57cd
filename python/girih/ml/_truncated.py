"""The SVD as an estimator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import count, one_of
from .._array import Operand, wrap
from .._convert import array_node
from .._girih import Node
from . import _inputs
from ._estimator import Training
from ._transformer import Transformer

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self


class TruncatedSVD(Transformer):
    """The leading right singular vectors of data that is not centred, by `gr.linalg.truncated_svd`.

    n_components: how many.
    random_state: the seed of any iteration. `None` is 0, so a fit is repeatable.
    algorithm, n_iter: taken for scikit-learn's sake. The method is chosen to suit, and runs until it has converged.

    >>> gr.ml.TruncatedSVD(2).fit(gr.diag([1.0, 3.0, 2.0]).to_sparse()).singular_values_.round(3)
    array([3., 2.])
    """

    __module__ = "girih.ml"

    components_: NDArray[Any]
    singular_values_: NDArray[Any]
    explained_variance_: NDArray[Any]
    explained_variance_ratio_: NDArray[Any]

    def __init__(
        self, n_components: int = 2, *, algorithm: str = "randomized", n_iter: int = 5, random_state: object = None
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.random_state = random_state

    def fit(self, X: Operand, y: object = None) -> Self:
        """Fits the rows of `X`, which must be finite. `y` is ignored."""
        return self._fit_table(X, y)

    def inverse_transform(self, X: Operand) -> Any:
        """The rows that have these scores: lazy for a girih array, and otherwise a NumPy array."""
        return self._apply("inverse_transform", X)

    def _fit(self, training: Training) -> None:
        one_of("algorithm", self.algorithm, "randomized", "arpack")
        results = _girih.fit_truncated_svd(
            training.data, count("n_components", self.n_components), _inputs.seed(self.random_state)
        )
        self.components_, self.singular_values_, *variances = map(np.asarray, results)
        self.explained_variance_, self.explained_variance_ratio_ = variances

    def _columns_out(self) -> int:
        return len(self.components_)

    def _build(self, name: str, data: Node) -> Node:
        return array_node(wrap(data) @ (self.components_.T if name == "transform" else self.components_))
