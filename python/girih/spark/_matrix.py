"""What the four matrix classes share.

A matrix is a few values that are each worked out when they are first needed: its lengths, its RDD of records, and its
arrays. A conversion hands those values on, and so does no work. It refers to them and never to the matrix, so that in a
loop the arrays of earlier rounds are freed.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from py4j.java_gateway import JavaObject
from py4j.protocol import Py4JJavaError
from pyspark.errors.exceptions.captured import IllegalArgumentException
from pyspark.mllib.linalg import DenseMatrix
from pyspark.sql import SparkSession

import girih as gr

from .._array import Array
from ._chunks import BadData

T = TypeVar("T")


class WrongArgument(IllegalArgumentException, ValueError):  # type: ignore[misc]
    """Caught as what MLlib raises for a wrong argument, or as a `ValueError`."""

    def __init__(self, message: str) -> None:
        IllegalArgumentException.__init__(self, message, stackTrace="")

    def __str__(self) -> str:
        return str(self._desc)


class WrongMatrix(Py4JJavaError, ValueError):  # type: ignore[misc]
    """Caught as what MLlib raises for a matrix that it cannot work with, or as a `ValueError`."""

    def __init__(self, spark: Any, message: str) -> None:
        super().__init__(message, spark.sparkContext._jvm.org.apache.spark.SparkException(message))

    def __str__(self) -> str:
        return str(self.errmsg)


def require(condition: bool, message: str) -> None:
    if not condition:
        raise WrongArgument(message)


@cache
def note_stock(work: str) -> None:
    """Says it once. A warning is shown even where the application has not set up logging."""
    logging.getLogger("girih.spark").warning("girih leaves %s to stock Spark", work)


def current_session() -> Any:
    return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()


def on_cluster(spark: Any, work: Callable[[], T]) -> T:
    try:
        with gr.options(cluster=spark):
            return work()
    except BadData as fault:
        raise WrongMatrix(spark, str(fault)) from None


class Once(Generic[T]):
    """A value that is worked out on the cluster when it is first called for. What it was made from is then let go."""

    _value: T

    def __init__(self, spark: Any, make: Callable[[], T]) -> None:
        self._spark, self._lock = spark, threading.RLock()
        self._make: Callable[[], T] | None = make

    @property
    def is_known(self) -> bool:
        return self._make is None

    def __call__(self) -> T:
        with self._lock:
            if self._make is not None:
                self._value = on_cluster(self._spark, self._make)
                self._make = None
            return self._value


def length(spark: Any, given: int, found: Callable[[], int]) -> Callable[[], int]:
    """The length of an axis, which the records must tell unless it is given."""
    if given > 0:
        return lambda: given

    def inferred() -> int:
        if (count := found()) <= 0:
            raise BadData("the size of the matrix was not given, and it has no records to tell it")
        return count

    return Once(spark, inferred)


def local_matrix(array: Array) -> Any:
    """Computes the array onto the driver, column by column as MLlib has it."""
    columns = np.asarray(array.T)
    return DenseMatrix(*columns.shape[::-1], columns.ravel())


def stock_instance(kind: type, *arguments: Any) -> Any:
    """An instance of Spark's own class, even while Girih's is installed."""
    instance: Any = object.__new__(kind)
    instance.__init__(*arguments)
    return instance


class Matrix:
    """Each subclass also derives from the class of Spark's that it stands for."""

    _STOCK: ClassVar[type]

    _spark: Any
    _records: Callable[[], Any]
    _height: Callable[[], int]
    _width: Callable[[], int]

    def numRows(self) -> int:
        """The number of rows. Unless it was given, finding it runs the RDD."""
        return self._height()

    def numCols(self) -> int:
        """The number of columns. Unless it was given, finding it runs the RDD."""
        return self._width()

    def _wraps(self, source: object, *arguments: int) -> Any:
        """Spark's own wrapper, if the source is the JVM's matrix of this kind."""
        if not (isinstance(source, JavaObject) and source.getClass().getSimpleName() == self._STOCK.__name__):
            return None
        stock = stock_instance(self._STOCK, source, *arguments)
        self._java_matrix_wrapper = stock._java_matrix_wrapper
        return stock

    def _stock_arguments(self) -> tuple[int, ...]:
        return self.numRows(), self.numCols()

    @cached_property
    def _java_matrix_wrapper(self) -> Any:
        """The same matrix in the JVM, for the methods of Spark's classes and for libraries that reach for it."""
        note_stock(f"work on the Java object of a {self._STOCK.__name__}")
        return stock_instance(self._STOCK, self._records(), *self._stock_arguments())._java_matrix_wrapper
