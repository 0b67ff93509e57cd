"""`RowMatrix` and `IndexedRowMatrix`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from pyspark import RDD
from pyspark.mllib import linalg
from pyspark.mllib.linalg import DenseMatrix, DenseVector, QRDecomposition, distributed
from pyspark.sql import DataFrame
from pyspark.sql.types import LongType

import girih as gr

from .._array import Array
from . import _algebra, _coordinate_matrix, _records
from ._chunks import BadData
from ._dataframes import gather_frame
from ._matrix import Matrix, Once, current_session, length, local_matrix, on_cluster, require
from ._placed import Placed
from ._results import MultivariateStatisticalSummary, SingularValueDecomposition
from ._rows import Rows, gather_rows
from ._stripes import Stripe, scatter_stripes

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._block_matrix import BlockMatrix
    from ._coordinate_matrix import CoordinateMatrix

T = TypeVar("T")


def check_components(k: int, width: int) -> None:
    require(0 < k <= width, f"k must be from 1 to the number of columns, {width}, not {k}")


def check_observations(matrix: Array) -> None:
    require(len(matrix) > 1, f"a covariance needs at least 2 rows, but the matrix has {len(matrix)}")


class _RowsMatrix(Matrix):
    _RECORDS_OF: ClassVar[Callable[[Stripe], Any]]

    _rows: Once[Rows]
    # Asked for before any arithmetic, the number of columns should not cost a pass over all the rows.
    _first_width: Callable[[], int] | None = None

    @classmethod
    def _of(
        cls, spark: Any, rows: Once[Rows], records: Callable[[], Any], lengths: tuple[Callable[[], int], ...]
    ) -> Self:
        matrix = object.__new__(cls)
        matrix._spark, matrix._rows, matrix._records = spark, rows, records
        matrix._height, matrix._width = lengths
        return matrix

    def _read(self, records: Any, gathered: Callable[[], Rows], height: int, width: int) -> None:
        spark = self._spark = current_session()
        rows = self._rows = Once(spark, gathered)
        self._records = lambda: records
        self._height, self._width = (
            length(spark, height, lambda: rows().span.stop),
            length(spark, width, lambda: rows().width),
        )
        self._first_width = length(
            spark, width, lambda: sum(len(getattr(row, "vector", row)) for row in records.take(1))
        )

    def _computed(self, compute: Callable[[Array], T]) -> T:
        rows = self._rows()
        if len(rows.matrix) == 0:
            self._width()
        return on_cluster(self._spark, lambda: compute(rows.matrix))

    def _with_values(self, matrix: Array) -> Self:
        """These rows, in their partitions, with the values of a lazy array."""
        spark, source, records_of, width = self._spark, self._rows(), type(self)._RECORDS_OF, len(matrix.T)
        rows = Once(spark, lambda: source.holding(matrix))
        records = Once(spark, lambda: scatter_stripes(spark, rows(), records_of))
        return self._of(spark, rows, records, (self._height, lambda: width))

    @property
    def rows(self) -> Any:
        """The RDD of the rows."""
        return self._records()

    def numCols(self) -> int:
        """The number of columns. Unless it is known, the first row is read."""
        return self._width() if self._first_width is None or self._rows.is_known else self._first_width()

    def computeGramianMatrix(self) -> Any:
        """`X.T @ X`, as a local matrix."""
        return self._computed(lambda x: local_matrix(x.T @ x))

    def computeSVD(self, k: int, computeU: bool = False, rCond: float = 1e-9) -> SingularValueDecomposition:
        """The leading `k` singular values and vectors, without the values below `rCond` times the greatest."""

        def decomposed(x: Array) -> SingularValueDecomposition:
            check_components(int(k), len(x.T))
            left, values, right = _algebra.singular_triplets(_some(x), int(k), float(rCond))
            U = self._with_values(left) if computeU else None
            return SingularValueDecomposition(U=U, s=DenseVector(values), V=local_matrix(right))

        return self._computed(decomposed)

    def multiply(self, matrix: Any) -> Self:
        """The product with a local `DenseMatrix`. Its rows have the partitions of these."""
        if not isinstance(matrix, DenseMatrix):
            raise TypeError(f"the local matrix must be a DenseMatrix, not {type(matrix)}")
        x, width = self._rows().matrix, self._width()
        require(width == matrix.numRows, f"the dimensions do not match: {width} columns meet {matrix.numRows} rows")
        return self._with_values(x @ gr.asarray(matrix.toArray(), copy=True))

    def _similarities(self) -> CoordinateMatrix:
        spark, x, width = self._spark, self._rows().matrix, self._width()
        placed = Once(spark, lambda: Placed(_algebra.column_similarities(x)))
        entries = Once(spark, lambda: scatter_stripes(spark, Rows.of(placed().array), _records.entries_of))
        return _coordinate_matrix.CoordinateMatrix._of(spark, placed, entries, (lambda: width,) * 2)


def _some(x: Array) -> Array:
    if len(x) == 0:
        raise BadData("the matrix has no rows")
    return x


def _column_types(frame: Any) -> list[Any]:
    return [field.dataType for field in frame.schema]


class RowMatrix(_RowsMatrix, distributed.RowMatrix):  # type: ignore[misc]
    """Spark's `RowMatrix`, computed by Girih."""

    __module__ = "girih.spark"
    _STOCK = distributed.RowMatrix
    _RECORDS_OF = _records.vectors_of

    def __init__(self, rows: Any, numRows: int = 0, numCols: int = 0) -> None:
        if stock := self._wraps(rows):
            rows, numRows, numCols = stock.rows, stock.numRows(), stock.numCols()
        height, width = int(numRows), max(0, int(numCols))
        if isinstance(rows, RDD):
            records = rows.map(linalg._convert_to_vector)
            self._read(records, lambda: gather_rows(records, _records.vector_chunks, width), height, width)
        elif isinstance(rows, DataFrame):
            is_right = _column_types(rows) == [linalg.VectorUDT()]
            require(is_right, "the DataFrame must have one column, of the vectors of pyspark.mllib.linalg")
            self._read(rows.rdd.map(lambda row: row[0]), lambda: gather_frame(rows, width), height, width)
        else:
            raise TypeError(f"rows must be an RDD of vectors, not {type(rows)}")

    def computeColumnSummaryStatistics(self) -> MultivariateStatisticalSummary:
        """Each column's mean, variance, extremes, norms and count of elements other than zero."""
        count, height = len(self._rows().matrix), self._height()
        require(count == height, f"the matrix was said to have {height} rows, but it has {count}")
        vectors = {name: DenseVector(values) for name, values in self._computed(_algebra.summary).items()}
        return MultivariateStatisticalSummary(count=count, **vectors)

    def computeCovariance(self) -> Any:
        """The covariances of the columns, as a local matrix."""
        check_observations(self._rows().matrix)
        return self._computed(lambda x: local_matrix(_algebra.covariance(x)))

    def computePrincipalComponents(self, k: int) -> Any:
        """A local matrix with a column for each of the leading `k` components."""
        check_components(k, self._width())
        check_observations(self._rows().matrix)
        components, _ = self._computed(lambda x: _algebra.principal_components(x, k))
        return DenseMatrix(*components.shape[::-1], np.ravel(components))

    def columnSimilarities(self, threshold: float = 0.0) -> CoordinateMatrix:
        """The cosines between columns, above the diagonal. They are exact, whatever the `threshold`."""
        require(float(threshold) >= 0, f"the threshold must not be negative, but it is {threshold}")
        return self._similarities()

    def tallSkinnyQR(self, computeQ: bool = False) -> Any:
        """The local `R`, and if asked for the distributed `Q`, which is orthonormal at any rank."""

        def factored(x: Array) -> Any:
            basis, triangle = gr.linalg.qr(_some(x))
            return QRDecomposition(self._with_values(basis) if computeQ else None, local_matrix(triangle))

        return self._computed(factored)


class IndexedRowMatrix(_RowsMatrix, distributed.IndexedRowMatrix):  # type: ignore[misc]
    """Spark's `IndexedRowMatrix`, computed by Girih."""

    __module__ = "girih.spark"
    _STOCK = distributed.IndexedRowMatrix
    _RECORDS_OF = _records.indexed_rows_of

    _placed: Once[Placed] | None = None

    def __init__(self, rows: Any, numRows: int = 0, numCols: int = 0) -> None:
        if stock := self._wraps(rows):
            rows, numRows, numCols = stock.rows, stock.numRows(), stock.numCols()
        height, width = int(numRows), max(0, int(numCols))
        if isinstance(rows, RDD):
            records = rows.map(distributed._convert_to_indexed_row)
            self._read(records, lambda: gather_rows(records, _records.indexed_chunks, width), height, width)
        elif isinstance(rows, DataFrame):
            is_right = _column_types(rows) == [LongType(), linalg.VectorUDT()]
            require(
                is_right, "the DataFrame must have a column of longs and one of the vectors of pyspark.mllib.linalg"
            )
            records = rows.rdd.map(distributed._convert_to_indexed_row)
            self._read(records, lambda: gather_frame(rows, width), height, width)
        else:
            raise TypeError(f"rows must be an RDD of IndexedRows or of (int, vector) tuples, not {type(rows)}")

    def columnSimilarities(self) -> CoordinateMatrix:
        """The cosines between columns, above the diagonal."""
        return self._similarities()

    def toRowMatrix(self) -> RowMatrix:
        """The same rows, without their indices."""
        spark, rows, indexed = self._spark, self._rows, self._records
        vectors = Once(spark, lambda: indexed().map(lambda row: row.vector))
        matrix = RowMatrix._of(spark, rows, vectors, (length(spark, 0, lambda: len(rows().matrix)), self._width))
        matrix._first_width = self._first_width
        return matrix

    def toCoordinateMatrix(self) -> CoordinateMatrix:
        """All that the rows store, zeros too, as entries."""
        spark, rows, indexed, height = self._spark, self._rows, self._records, self._height
        self._placed = self._placed or Once(spark, lambda: rows().placed(height()))
        entries = Once(spark, lambda: indexed().flatMap(_records.entries_of_row))
        return _coordinate_matrix.CoordinateMatrix._of(spark, self._placed, entries, (height, self._width))

    def toBlockMatrix(self, rowsPerBlock: int = 1024, colsPerBlock: int = 1024) -> BlockMatrix:
        """The same matrix, with a block wherever its rows store anything."""
        return self.toCoordinateMatrix().toBlockMatrix(rowsPerBlock, colsPerBlock)
