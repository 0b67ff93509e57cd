"""What the classifiers share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _categories, _girih
from .._array import Array, Operand, wrap
from .._convert import array_node
from .._girih import Node
from . import _inputs
from ._estimator import Estimator

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Classifier(Estimator):
    """Its results are lazy for a girih array, and otherwise NumPy arrays."""

    _kind = "classifier"

    classes_: NDArray[Any]

    def predict(self, X: Operand) -> Any:
        """The likeliest class of each row. Labels that are not numbers come as a NumPy array for any input."""
        positions = self._apply("likeliest", X)
        if isinstance(positions, Array) and self._has_numbers():
            return wrap(array_node(self.classes_))[positions]
        return self.classes_[np.asarray(positions)]

    def predict_proba(self, X: Operand) -> Any:
        """The probability of each of `classes_`, for each row."""
        return self._apply("probabilities", X)

    def predict_log_proba(self, X: Operand) -> Any:
        """The logarithm of `predict_proba`."""
        return self._apply("log_probabilities", X)

    def score(self, X: Operand, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted rightly."""
        if self._has_numbers():
            truth, predicted = _inputs.numbers(_inputs.targets(self, y)), self.predict(X)
        else:
            y, predicted = np.asarray(_inputs.targets(self, y)), self._apply("likeliest", X)
            truth = array_node(_categories.positions(y, self.classes_))
        return _girih.score(_inputs.known(truth), array_node(predicted), _inputs.weights(sample_weight), True)

    def _has_numbers(self) -> bool:
        self._check_fitted()
        return self.classes_.dtype.kind in "biuf"

    def _set_classes(self, found: Any, names: Any) -> None:
        self.classes_ = np.asarray(found) if names is None else names


class LinearClassifier(Classifier):
    """A classifier whose scores are `X @ coef_.T + intercept_`."""

    coef_: NDArray[Any]
    intercept_: NDArray[Any]

    def decision_function(self, X: Operand) -> Any:
        """Each row's score for each class. For two classes it is a vector, of the log-odds of the second."""
        scores = self._apply("scores", X)
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def _build(self, name: str, data: Node) -> Node:
        return _girih.apply_linear(name, data, array_node(self.coef_), array_node(self.intercept_))
