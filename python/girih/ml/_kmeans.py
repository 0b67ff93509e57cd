"""k-means clustering."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _girih
from .._arguments import count, one_of, real
from .._array import Array, Operand, wrap
from .._convert import array_node
from .._girih import Node
from . import _inputs
from ._estimator import Training
from ._transformer import Transformer

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self


class KMeans(Transformer):
    """k-means by Lloyd's algorithm. Each round is a pass over the data, which need not fit in memory.

    A cluster that loses all its rows moves to the row that is farthest from its own centre.

    n_clusters: the number of centres.
    init: a matrix of starting centres; "k-means++" for rows that are far apart, found in at most eight passes; or
        "random" for any distinct rows.
    n_init: the number of starts, of which the one with the least inertia is kept. "auto" is 1, or 10 for "random".
    max_iter: the most rounds from each start.
    tol: stops once the squares of the centres' moves add up to at most this share of the columns' mean variance.
    random_state: the seed of the starts. `None` is 0, so a fit is repeatable.
    max_samples: finds the centres from a random sample of so many rows. One more pass then labels all.
    spherical: scales rows and centres to length 1, so that they are compared by their cosine.
    algorithm: taken for scikit-learn's sake. "elkan" gives the same clusters as "lloyd".

    >>> model = gr.ml.KMeans(2, init=[[0.0], [5.0]]).fit([[0.0], [1], [9], [10]])
    >>> model.cluster_centers_.ravel(), model.labels_.tolist()
    (array([0.5, 9.5]), [0, 0, 1, 1])
    """

    __module__ = "girih.ml"
    _kind = "clusterer"
    _takes_weights = True

    cluster_centers_: NDArray[Any]
    inertia_: float
    n_iter_: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Operand = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: object = None,
        max_samples: int | None = None,
        spherical: bool = False,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.max_samples = max_samples
        self.spherical = spherical
        self.algorithm = algorithm

    def fit(self, X: Operand, y: object = None, sample_weight: Any = None) -> Self:
        """Clusters the rows of `X`, which must be finite. `y` is ignored."""
        return self._fit_table(X, y, sample_weight)

    def _fit(self, training: Training) -> None:
        centers, self.inertia_, self.n_iter_, labels = _girih.fit_kmeans(
            training.data,
            self._parameters(training.weights),
            with_labels=not training.is_lazy,
            will_transform=training.will_transform,
        )
        self.cluster_centers_ = np.asarray(centers)
        self._lazy_labels: Array | None = wrap(labels) if training.is_lazy else None
        vars(self).pop("labels_", None)
        if not training.is_lazy:
            fitting, self.labels_ = _girih.last_run(), np.asarray(wrap(labels))
            assert fitting is not None, "the fit has just computed"
            _girih.begin_last_run_with(fitting)

    @cached_property
    def labels_(self) -> NDArray[Any]:
        """The cluster of each fitted row.

        For a girih array it is loaded when first read, since it may not fit in memory; `fit_predict` can stream it.
        """
        self._check_fitted()
        if self._lazy_labels is None:
            raise AttributeError("labels_ had not been read when this model was pickled or copied; use predict")
        return np.asarray(self._lazy_labels)

    def predict(self, X: Operand) -> Any:
        """The index of the centre nearest to each row: lazy for a girih array, and otherwise a NumPy array."""
        return self._apply("predict", X)

    def score(self, X: Operand, y: object = None, sample_weight: Any = None) -> float:
        """Minus the sum of the squared distances from each row to its nearest centre."""
        squares = wrap(array_node(self._apply("least_squares", X)))
        return -float((squares if sample_weight is None else squares * wrap(_inputs.numbers(sample_weight))).sum())

    def fit_predict(self, X: Operand, y: object = None, sample_weight: Any = None) -> Any:
        """`fit`, then the cluster of each row: a girih array for a girih array, and otherwise `labels_`."""
        self.fit(X, y, sample_weight)
        return self.labels_ if self._lazy_labels is None else self._lazy_labels

    def __getstate__(self) -> dict[str, Any]:
        return {name: None if name == "_lazy_labels" else value for name, value in vars(self).items()}

    def _parameters(self, weights: Node | None) -> _girih._KMeansParameters:
        one_of("algorithm", self.algorithm, "lloyd", "elkan")
        method = self.init if isinstance(self.init, str) else None
        if method not in (None, "k-means++", "random"):
            raise ValueError(f'init must be "k-means++", "random" or a matrix of centres, not {method!r}')
        return {
            "clusters": count("n_clusters", self.n_clusters),
            "centers": array_node(self.init) if method is None else None,
            "random": method == "random",
            "n_init": None if self.n_init == "auto" else count("n_init", self.n_init),
            "max_iter": count("max_iter", self.max_iter),
            "tol": real("tol", self.tol),
            "seed": _inputs.seed(self.random_state),
            "max_samples": None if self.max_samples is None else count("max_samples", self.max_samples),
            "spherical": bool(self.spherical),
            "weights": weights,
        }

    def _columns_out(self) -> int:
        return len(self.cluster_centers_)

    def _build(self, name: str, data: Node) -> Node:
        return _girih.apply_centers(name, data, array_node(self.cluster_centers_), bool(self.spherical))
