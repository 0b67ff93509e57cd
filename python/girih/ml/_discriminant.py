"""Linear discriminant analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import count, one_of, real
from .._array import Operand
from .._convert import array_node
from .._girih import Node
from . import _inputs
from ._classifier import LinearClassifier
from ._estimator import Training
from ._transformer import Transformer

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self


class LinearDiscriminantAnalysis(LinearClassifier, Transformer):
    """A classifier that takes the classes to be normal, with one covariance. It takes two passes.

    solver: with "lsqr" or "eigen", the classes' covariances are weighted by `priors`, and with "svd" by their rows.
    shrinkage: moves the covariance by this share towards a multiple of the identity.
    priors: the probability of each class. By default it is its share of the rows.
    n_components: the most columns that `transform` gives. For any solver, they are centred and whitened.
    tol: directions in which standardised rows deviate by no more than this are ignored.

    >>> model = gr.ml.LinearDiscriminantAnalysis().fit([[0], [1], [4], [5]], [0, 0, 1, 1])
    >>> model.predict_proba([[2.5]]).round(2)
    array([[0.5, 0.5]])
    """

    __module__ = "girih.ml"

    priors_: NDArray[Any]
    means_: NDArray[Any]
    xbar_: NDArray[Any]
    scalings_: NDArray[Any]
    explained_variance_ratio_: NDArray[Any]
    covariance_: NDArray[Any]

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | None = None,
        priors: ArrayLike | None = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol

    def fit(self, X: Operand, y: Any) -> Self:
        """Fits the rows of `X`, which must be finite, to the label of each."""
        return self._fit_table(X, y)

    def _fit(self, training: Training) -> None:
        is_by_rows = one_of("solver", self.solver, "svd", "lsqr", "eigen") == "svd"
        labels, names = _inputs.labels(self, training.y)
        parameters: _girih._LdaParameters = {
            "components": None if self.n_components is None else count("n_components", self.n_components),
            "priors": None if self.priors is None else np.asarray(self.priors).ravel().tolist(),
            "shrinkage": None if is_by_rows and self.shrinkage is None else real("shrinkage", self.shrinkage or 0),
            "tol": real("tol", self.tol),
            "covariance": bool(self.store_covariance) or not is_by_rows,
        }
        (classes, *arrays), (parts, _, _) = _girih.fit_lda((training.data, labels, None), parameters)
        self._set_classes(classes, names)
        self.coef_, self.intercept_ = map(np.asarray, parts)
        self.priors_, self.means_, self.xbar_, directions, self.explained_variance_ratio_ = map(np.asarray, arrays[:5])
        self.scalings_ = directions.T
        vars(self).pop("covariance_", None)
        for covariance in arrays[5:]:
            self.covariance_ = np.asarray(covariance)

    def _columns_out(self) -> int:
        return len(self.scalings_.T)

    def _build(self, name: str, data: Node) -> Node:
        if name != "transform":
            return super()._build(name, data)
        return _girih.apply_projection(name, data, array_node(self.xbar_), array_node(self.scalings_.T))
