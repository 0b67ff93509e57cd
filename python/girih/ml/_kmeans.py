"""k-means clustering."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import count, real
from .._array import Array, Operand, wrap
from .._convert import array_node
from .._girih import Node
from ._estimator import Estimator

if TYPE_CHECKING:
    from numpy.typing import NDArray


class KMeans(Estimator):
    """k-means by Lloyd's algorithm. Each round is a pass over the data, which need not fit in memory.

    A cluster that loses all its rows moves to the row that is farthest from its own centre.

    n_clusters: the number of centres.
    init: a matrix of starting centres; "random" for distinct rows of the data; or "auto" for the best start that
        Girih has, which may change between releases and is at present random.
    n_init: the number of starts, of which the one with the least inertia is kept. "auto" is 10 for random starts.
    max_iter: the most rounds from each start.
    tol: stops once the squares of the centres' moves add up to at most this share of the columns' mean variance.
    random_state: the seed of the starts. `None` is 0, so a fit is repeatable.
    """

    __module__ = "girih.ml"
    _kind = "clusterer"

    cluster_centers_: NDArray[Any]
    inertia_: float
    n_iter_: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Operand = "auto",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _fit(self, data: Node, *, is_lazy: bool, will_transform: bool) -> None:
        centers, self.inertia_, self.n_iter_, labels = _girih.fit_kmeans(
            data, self._parameters(), with_labels=not is_lazy, will_transform=will_transform
        )
        self.cluster_centers_ = np.asarray(centers)
        self._lazy_labels: Array | None = wrap(self._build("predict", data)) if labels is None else None
        if labels is None:
            vars(self).pop("labels_", None)
        else:
            self.labels_ = np.asarray(labels)

    @cached_property
    def labels_(self) -> NDArray[Any]:
        """The cluster of each fitted row.

        For a girih array it is computed when first read, since it may not fit in memory; `predict` can stream it.
        """
        self._check_fitted()
        if self._lazy_labels is None:
            raise AttributeError("labels_ had not been read when this model was pickled or copied; use predict")
        return np.asarray(self._lazy_labels)

    def predict(self, X: Operand) -> Any:
        """The index of the centre nearest to each row: lazy for a girih array, and otherwise a NumPy array."""
        return self._apply("predict", X)

    def score(self, X: Operand, y: object = None) -> float:
        """Minus the sum of the squared distances from each row to its nearest centre."""
        return -float(self._apply_now("inertia", X))

    def fit_predict(self, X: Operand, y: object = None) -> Any:
        """`fit`, then `predict`."""
        self.fit(X)
        return self.labels_ if self._lazy_labels is None else self._lazy_labels

    def __getstate__(self) -> dict[str, Any]:
        return {name: None if name == "_lazy_labels" else value for name, value in vars(self).items()}

    def _parameters(self) -> _girih._KMeansParameters:
        method = self.init if isinstance(self.init, str) else None
        if method == "k-means++":
            raise NotImplementedError('init="k-means++" is not available yet; use "auto", "random" or a matrix')
        if method not in (None, "auto", "random"):
            raise ValueError(f'init must be "auto", "random" or a matrix of centres, not {method!r}')
        return {
            "clusters": count("n_clusters", self.n_clusters),
            "centers": array_node(self.init) if method is None else None,
            "random": method == "random",
            "n_init": None if self.n_init == "auto" else count("n_init", self.n_init),
            "max_iter": count("max_iter", self.max_iter),
            "tol": real("tol", self.tol),
            "seed": 0 if self.random_state is None else count("random_state", self.random_state),
        }

    def _columns_out(self) -> int:
        return len(self.cluster_centers_)

    def _build(self, name: str, data: Node) -> Node:
        return _girih.apply_centers(name, data, array_node(self.cluster_centers_))
