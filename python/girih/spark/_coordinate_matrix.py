"""`CoordinateMatrix`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pyspark import RDD
from pyspark.mllib.linalg import distributed
from pyspark.mllib.linalg.distributed import MatrixEntry

from . import _block_matrix, _row_matrices
from ._entries import gather_entries
from ._layout import Layout
from ._matrix import Matrix, Once, current_session, length
from ._placed import Placed
from ._records import indexed_rows_of
from ._rows import Rows
from ._sparse import shape_of
from ._stripes import partitioned, scatter_stripes

if TYPE_CHECKING:
    from ._block_matrix import BlockMatrix
    from ._row_matrices import IndexedRowMatrix, RowMatrix


class CoordinateMatrix(Matrix, distributed.CoordinateMatrix):  # type: ignore[misc]
    """Spark's `CoordinateMatrix`, computed by Girih."""

    __module__ = "girih.spark"
    _STOCK = distributed.CoordinateMatrix

    _placed: Once[Placed]

    def __init__(self, entries: Any, numRows: int = 0, numCols: int = 0) -> None:
        if stock := self._wraps(entries):
            entries, numRows, numCols = stock.entries, stock.numRows(), stock.numCols()
        if not isinstance(entries, RDD):
            raise TypeError(
                f"entries must be an RDD of MatrixEntry or of (int, int, float) tuples, not {type(entries)}"
            )
        spark = self._spark = current_session()
        records = entries.map(distributed._convert_to_matrix_entry)
        gathered = Once(spark, lambda: gather_entries(records))
        height = self._height = length(spark, int(numRows), lambda: gathered().extent[0])
        width = self._width = length(spark, int(numCols), lambda: gathered().extent[1])
        self._records = lambda: records
        self._placed = Once(spark, lambda: Placed(gathered().assembled((height(), width()))))

    @classmethod
    def _of(
        cls, spark: Any, placed: Once[Placed], records: Callable[[], Any], lengths: tuple[Callable[[], int], ...]
    ) -> CoordinateMatrix:
        matrix = object.__new__(cls)
        matrix._spark, matrix._placed, matrix._records = spark, placed, records
        matrix._height, matrix._width = lengths
        return matrix

    @property
    def entries(self) -> Any:
        """The RDD of `MatrixEntry`."""
        return self._records()

    def transpose(self) -> CoordinateMatrix:
        """The transpose, which shares this matrix's array."""
        spark, placed, own = self._spark, self._placed, self._records
        entries = Once(spark, lambda: own().map(lambda entry: MatrixEntry(entry.j, entry.i, entry.value)))
        return self._of(spark, Once(spark, lambda: placed().transposed()), entries, (self._width, self._height))

    def toRowMatrix(self) -> RowMatrix:
        """The rows that have entries, without their indices."""
        return self.toIndexedRowMatrix().toRowMatrix()

    def toIndexedRowMatrix(self) -> IndexedRowMatrix:
        """The rows that have entries, as sparse vectors, by rising index."""
        spark, placed = self._spark, self._placed
        index = Once(spark, lambda: placed().occupied_rows())
        rows = Once(spark, lambda: partitioned(spark, Rows.picked(placed().array, index())))

        def sparse_records() -> Any:
            sparse = rows() if placed().array.is_sparse else Rows.picked(placed().entries(), index())
            return scatter_stripes(spark, rows().holding(sparse.matrix), indexed_rows_of)

        matrix = _row_matrices.IndexedRowMatrix._of(
            spark, rows, Once(spark, sparse_records), (self._height, self._width)
        )
        matrix._placed = placed
        return matrix

    def toBlockMatrix(self, rowsPerBlock: int = 1024, colsPerBlock: int = 1024) -> BlockMatrix:
        """The same array, with a block wherever it has entries. Nothing is moved."""
        spark, placed, block = self._spark, self._placed, _block_matrix.block_shape(rowsPerBlock, colsPerBlock)
        layout = Once(spark, lambda: Layout.regular(shape_of(placed().array), block, placed().occupied_blocks(block)))
        array = Once(spark, lambda: placed().array)
        return _block_matrix.BlockMatrix._of(spark, array, layout, block, (self._height, self._width))
