"""Puts Girih's matrices and PCA under an application.

No name is rebound. Spark's classes are made to construct Girih's subclasses, so the names that were imported earlier
follow, and a closure that mentions one still pickles as Spark's.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from pyspark.ml import feature, wrapper
from pyspark.mllib import common
from pyspark.mllib import feature as mllib_feature
from pyspark.mllib.linalg import distributed

from . import _pca
from ._block_matrix import BlockMatrix
from ._coordinate_matrix import CoordinateMatrix
from ._dataframes import is_classic
from ._matrix import Matrix, note_stock
from ._row_matrices import IndexedRowMatrix, RowMatrix

_MATRICES = (RowMatrix, IndexedRowMatrix, CoordinateMatrix, BlockMatrix)

_substitutes: dict[type, type] = {}
_undo = ExitStack()


def install() -> None:
    """From now on, the matrices of `pyspark.mllib.linalg.distributed` and the fitting of PCA are Girih's.

    That holds for names that have been imported already. Whatever is left to stock Spark is logged to "girih.spark".

    >>> from pyspark.mllib.linalg.distributed import RowMatrix
    >>> gr.spark.install()
    >>> type(RowMatrix(spark.sparkContext.parallelize([[1, 2], [3, 4]])))
    <class 'girih.spark.RowMatrix'>
    >>> gr.spark.uninstall()
    """
    if _substitutes:
        return
    _substitutes.update({own._STOCK: own for own in _MATRICES})
    # CPython cannot take a `__new__` back, so this one stays, and does nothing without substitutes.
    distributed.DistributedMatrix.__new__ = staticmethod(_new_matrix)
    _wrap(wrapper.JavaEstimator, "_fit", _noting_fit)
    _wrap(wrapper.JavaEstimator, "_fit_java", _fitting_pca)
    _wrap(mllib_feature.PCA, "fit", lambda _: _pca.fit_rdd)
    _wrap(common, "callJavaFunc", _noting_call)


def uninstall() -> None:
    """Undoes `install`. Matrices that were made meanwhile go on working."""
    _substitutes.clear()
    _undo.close()


def _wrap(owner: Any, name: str, wrapped: Callable[[Any], Any]) -> None:
    original = getattr(owner, name)
    _undo.callback(setattr, owner, name, original)
    setattr(owner, name, wrapped(original))


def _new_matrix(cls: type, /, *_arguments: Any, **_keywords: Any) -> Any:
    if cls not in _substitutes and issubclass(cls, tuple(_substitutes)) and not issubclass(cls, Matrix):
        note_stock(f"the application's own subclass {cls.__name__}")
    return object.__new__(_substitutes.get(cls, cls))


def _noting_fit(fit: Any) -> Any:
    def _fit(estimator: Any, dataset: Any) -> Any:
        if not is_classic(dataset):
            note_stock(f"{type(estimator).__name__}.fit over Spark Connect")
        elif not isinstance(estimator, feature.PCA):
            note_stock(f"{type(estimator).__name__}.fit")
        return fit(estimator, dataset)

    return _fit


def _fitting_pca(fit_java: Any) -> Any:
    def _fit_java(estimator: Any, dataset: Any) -> Any:
        return (_pca.fit_java if isinstance(estimator, feature.PCA) else fit_java)(estimator, dataset)

    return _fit_java


def _noting_call(call: Any) -> Any:
    def callJavaFunc(context: Any, function: Any, *arguments: Any) -> Any:
        name = getattr(function, "name", "")
        if name.startswith(("train", "fit")) or name in ("colStats", "corr"):
            note_stock(f"MLlib's {name}")
        return call(context, function, *arguments)

    return callJavaFunc
