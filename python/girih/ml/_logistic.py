"""Logistic regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import count, one_of, real
from .._array import Operand
from . import _inputs
from ._classifier import LinearClassifier
from ._estimator import Training

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self


class LogisticRegression(LinearClassifier):
    """Logistic regression, multinomial for more than two classes. Each step of L-BFGS is a pass over the data.

    penalty: "l2" or `None`. `l1_ratio` must be 0.
    C: the weight of the losses against the penalty. Infinity leaves the penalty out.
    tol: stops once no slope of the mean loss exceeds this, for standardised columns.
    class_weight: "balanced", or a dict from labels to their weights.
    solver, random_state, n_jobs: taken for scikit-learn's sake. All its solvers but "liblinear" have this optimum.

    >>> model = gr.ml.LogisticRegression().fit([[0], [1], [4], [5]], ["low", "low", "high", "high"])
    >>> model.predict([[0.5], [6]]).tolist()
    ['low', 'high']
    """

    __module__ = "girih.ml"
    _takes_weights = True

    n_iter_: NDArray[Any]

    def __init__(
        self,
        penalty: str | None = "l2",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        random_state: object = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Operand, y: Any, sample_weight: Any = None) -> Self:
        """Fits the rows of `X`, which must be finite, to the label of each."""
        return self._fit_table(X, y, sample_weight)

    def _fit(self, training: Training) -> None:
        one_of("solver", self.solver, "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga")
        if self.penalty not in ("l2", None) or self.l1_ratio:
            raise ValueError('only the L2 penalty is offered: penalty must be "l2" or None, and l1_ratio 0')
        labels, names = _inputs.labels(self, training.y)
        classes, (parts, steps, converged) = _girih.fit_logistic(
            (training.data, labels, training.weights),
            np.inf if self.penalty is None else real("C", self.C),
            self._class_weights(names),
            (bool(self.fit_intercept), real("tol", self.tol), count("max_iter", self.max_iter)),
        )
        if isinstance(self.class_weight, dict):
            known = np.asarray(classes if names is None else names).tolist()
            if (unknown := self.class_weight.keys() - known) and known - self.class_weight.keys():
                raise ValueError(f"class_weight has {', '.join(sorted(map(repr, unknown)))}, which y does not have")
        self._set_classes(classes, names)
        self.coef_, self.intercept_ = map(np.asarray, parts)
        self.n_iter_ = np.array([steps], np.int32)
        _inputs.warn_unless(converged, self, steps)

    def _class_weights(self, names: Any) -> list[tuple[float, float]] | None:
        if self.class_weight is None:
            return []
        if not isinstance(self.class_weight, dict):
            one_of("class_weight", self.class_weight, "balanced")
            return None
        if names is not None:
            return [(code, self.class_weight.get(name, 1.0)) for code, name in enumerate(names.tolist())]
        return [(real("a label in class_weight", label), weight) for label, weight in self.class_weight.items()]
