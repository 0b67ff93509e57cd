"""Gaussian naive Bayes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import real
from .._array import Operand
from .._convert import array_node
from .._girih import Node
from . import _inputs
from ._classifier import Classifier
from ._estimator import Training

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self


class GaussianNB(Classifier):
    """A classifier that takes the columns to be independent and normal within each class. It takes two passes.

    priors: the probability of each class. By default it is its share of the rows.
    var_smoothing: the share of the columns' greatest variance that is added to every variance.

    >>> gr.ml.GaussianNB().fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[0.5], [6]])
    array([0, 1])
    """

    __module__ = "girih.ml"
    _takes_weights = True

    class_count_: NDArray[Any]
    class_prior_: NDArray[Any]
    theta_: NDArray[Any]
    var_: NDArray[Any]
    epsilon_: float

    def __init__(self, *, priors: ArrayLike | None = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def fit(self, X: Operand, y: Any, sample_weight: Any = None) -> Self:
        """Fits the rows of `X`, which must be finite, to the label of each."""
        return self._fit_table(X, y, sample_weight)

    def predict_joint_log_proba(self, X: Operand) -> Any:
        """The logarithm of the joint density of each row and each class."""
        return self._apply("scores", X)

    def _fit(self, training: Training) -> None:
        labels, names = _inputs.labels(self, training.y)
        (classes, *parts), self.epsilon_ = _girih.fit_naive_bayes(
            (training.data, labels, training.weights),
            None if self.priors is None else np.asarray(self.priors).ravel().tolist(),
            real("var_smoothing", self.var_smoothing),
        )
        self._set_classes(classes, names)
        self.class_count_, self.class_prior_, self.theta_, self.var_ = map(np.asarray, parts)

    def _build(self, name: str, data: Node) -> Node:
        return _girih.apply_normals(name, data, *map(array_node, (self.class_prior_, self.theta_, self.var_)))
