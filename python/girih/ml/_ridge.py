"""Ridge regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import count, one_of, real
from .._array import Operand
from .._convert import array_node
from .._girih import Node
from . import _inputs
from ._estimator import Estimator, Training

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Self


class Ridge(Estimator):
    """Least squares with an L2 penalty, solved in two passes. If both Gram matrices are too large, it iterates.

    alpha: the weight of the squared coefficients, or one for each column of `y`.
    max_iter, tol: limit the iteration. `n_iter_` is `None` if there was none.
    copy_X, solver, random_state: taken for scikit-learn's sake. All its solvers have this optimum.

    >>> gr.ml.Ridge(alpha=0).fit([[0], [1], [2]], [1, 3, 5]).predict([[10]]).round(3)
    array([21.])
    """

    __module__ = "girih.ml"
    _kind = "regressor"
    _takes_weights = True

    coef_: NDArray[Any]
    intercept_: Any
    n_iter_: NDArray[Any] | None

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        random_state: object = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.random_state = random_state

    def fit(self, X: Operand, y: Any, sample_weight: Any = None) -> Self:
        """Fits the rows of `X`, which must be finite, to a vector of targets or to a matrix with a row for each."""
        return self._fit_table(X, y, sample_weight)

    def predict(self, X: Operand) -> Any:
        """The targets of each row: lazy for a girih array, and otherwise a NumPy array."""
        scores = self._apply("scores", X)
        return scores[:, 0] if self.coef_.ndim == 1 else scores

    def score(self, X: Operand, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the variance of `y` that the predictions explain."""
        return _girih.score(self._targets(y), array_node(self.predict(X)), _inputs.weights(sample_weight), False)

    def _fit(self, training: Training) -> None:
        one_of("solver", self.solver, "auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga")
        most_steps = 1000 if self.max_iter is None else count("max_iter", self.max_iter)
        parts, steps, converged = _girih.fit_ridge(
            (training.data, self._targets(training.y), training.weights),
            [real("alpha", alpha) for alpha in np.asarray(self.alpha).ravel().tolist()],
            (bool(self.fit_intercept), real("tol", self.tol), most_steps),
        )
        self.coef_, self.intercept_ = (each[0] if len(each) == 1 else each for each in map(np.asarray, parts))
        self.n_iter_ = np.array([steps], np.int32) if steps else None
        _inputs.warn_unless(converged, self, steps)

    def _targets(self, y: Any) -> Node:
        return _inputs.known(_inputs.numbers(_inputs.targets(self, y)))

    def _build(self, name: str, data: Node) -> Node:
        coefficients, intercepts = np.array(self.coef_, ndmin=2), np.array(self.intercept_, ndmin=1)
        return _girih.apply_linear(name, data, array_node(coefficients), array_node(intercepts))
