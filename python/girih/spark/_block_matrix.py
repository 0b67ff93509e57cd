"""`BlockMatrix`.

The size of its blocks shapes only its `blocks`. Arithmetic is on the whole array, which the planner cuts into tiles.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from pyspark import RDD, StorageLevel
from pyspark.mllib.linalg import distributed

from .._array import Array
from . import _coordinate_matrix, _row_matrices
from ._block_input import gather_blocks
from ._block_output import entries_of_block, scatter_blocks, transposed_block
from ._layout import Layout
from ._matrix import Matrix, Once, WrongMatrix, current_session, length, local_matrix, on_cluster, require
from ._placed import Placed
from ._records import MOST_SPARSE_SHARE, indexed_rows_of
from ._rows import Rows
from ._sparse import Shape
from ._stripes import partitioned, scatter_stripes

if TYPE_CHECKING:
    from ._coordinate_matrix import CoordinateMatrix
    from ._row_matrices import IndexedRowMatrix


def block_shape(height: int, width: int) -> Shape:
    block = operator.index(height), operator.index(width)
    require(min(block) > 0, f"rowsPerBlock and colsPerBlock must be greater than 0, not {height} and {width}")
    return block


class BlockMatrix(Matrix, distributed.BlockMatrix):  # type: ignore[misc]
    """Spark's `BlockMatrix`, computed by Girih."""

    __module__ = "girih.spark"
    _STOCK = distributed.BlockMatrix

    _array: Once[Array]
    _layout: Callable[[], Layout]
    _block: Shape
    _source: Any = None

    def __init__(self, blocks: Any, rowsPerBlock: int, colsPerBlock: int, numRows: int = 0, numCols: int = 0) -> None:
        if stock := self._wraps(blocks, rowsPerBlock, colsPerBlock):
            rowsPerBlock, colsPerBlock = stock.rowsPerBlock, stock.colsPerBlock
            blocks, numRows, numCols = stock.blocks, stock.numRows(), stock.numCols()
        if not isinstance(blocks, RDD):
            raise TypeError(f"blocks must be an RDD of ((int, int), matrix) tuples, not {type(blocks)}")
        spark = self._spark = current_session()
        block = self._block = block_shape(int(rowsPerBlock), int(colsPerBlock))
        records = self._source = blocks.map(distributed._convert_to_matrix_block_tuple)
        gathered = Once(spark, lambda: gather_blocks(records, block))
        height = self._height = length(spark, int(numRows), lambda: gathered().layout.extent[0])
        width = self._width = length(spark, int(numCols), lambda: gathered().layout.extent[1])
        self._records, self._layout = lambda: records, lambda: gathered().layout
        self._array = Once(spark, lambda: gathered().assembled(spark, (height(), width())))

    @classmethod
    def _of(
        cls,
        spark: Any,
        array: Once[Array],
        layout: Callable[[], Layout],
        block: Shape,
        lengths: tuple[Callable[[], int], ...],
    ) -> BlockMatrix:
        matrix = object.__new__(cls)
        matrix._spark, matrix._array, matrix._layout, matrix._block = spark, array, layout, block
        matrix._height, matrix._width = lengths
        matrix._records = Once(spark, lambda: scatter_blocks(spark, array(), layout().merged()))
        return matrix

    def _result(self, array: Array, layout: Layout) -> BlockMatrix:
        height, width = len(array), len(array.T)
        lengths = lambda: height, lambda: width
        return self._of(self._spark, Once(self._spark, array.persist), lambda: layout, layout.block, lengths)

    def _stock_arguments(self) -> tuple[int, ...]:
        return *self._block, self.numRows(), self.numCols()

    @property
    def blocks(self) -> Any:
        """The RDD of ((row, column), local matrix). A computed block is dense if over a tenth of it is not zero."""
        return self._records()

    @property
    def rowsPerBlock(self) -> int:
        """The height of a block. It has no effect on arithmetic."""
        return self._block[0]

    @property
    def colsPerBlock(self) -> int:
        """The width of a block. It has no effect on arithmetic."""
        return self._block[1]

    @property
    def numRowBlocks(self) -> int:
        """The number of blocks down the matrix."""
        return -(-self.numRows() // self.rowsPerBlock)

    @property
    def numColBlocks(self) -> int:
        """The number of blocks across the matrix."""
        return -(-self.numCols() // self.colsPerBlock)

    def cache(self) -> BlockMatrix:
        """`persist`, in memory."""
        return self.persist(StorageLevel.MEMORY_ONLY)

    def persist(self, storageLevel: Any) -> BlockMatrix:
        """Has Spark keep the blocks that the application gave. What Girih computes is kept anyway."""
        if not isinstance(storageLevel, StorageLevel):
            raise TypeError(f"storageLevel must be a StorageLevel, not {type(storageLevel)}")
        if self._source is not None:
            self._source.persist(storageLevel)
        return self

    def validate(self) -> None:
        """Raises if a block has the wrong size, or if two have one index."""
        on_cluster(self._spark, lambda: self._layout().validate((self.numRows(), self.numCols())))

    def add(self, other: Any) -> BlockMatrix:
        """The sum with a matrix of the same shape and the same size of block."""
        return self._combined(_operand(other), operator.add)

    def subtract(self, other: Any) -> BlockMatrix:
        """The difference from a matrix of the same shape and the same size of block."""
        return self._combined(_operand(other), operator.sub)

    def _combined(self, other: BlockMatrix, combine: Callable[[Array, Array], Array]) -> BlockMatrix:
        own, its = ((matrix.numRows(), matrix.numCols()) for matrix in (self, other))
        require(own == its, f"the matrices must have one shape, not {own} and {its}")
        if self._block != other._block:
            raise WrongMatrix(self._spark, f"the blocks must have one shape, not {self._block} and {other._block}")
        return self._result(combine(self._array(), other._array()), self._layout().merged(other._layout()))

    def multiply(self, other: Any) -> BlockMatrix:
        """The product with a matrix whose blocks are as high as these are wide. It is computed at its first use."""
        other = _operand(other)
        columns, rows = self.numCols(), other.numRows()
        require(
            columns == rows, f"{columns} columns meet {rows} rows; if those were inferred, give numRows and numCols"
        )
        if self.colsPerBlock != other.rowsPerBlock:
            sides = f"{self.colsPerBlock} and {other.rowsPerBlock}"
            raise WrongMatrix(self._spark, f"colsPerBlock must equal the other matrix's rowsPerBlock, not {sides}")
        return self._result(self._array() @ other._array(), self._layout().times(other._layout()))

    def transpose(self) -> BlockMatrix:
        """The transpose, which shares this matrix's array."""
        spark, array, layout, blocks = self._spark, self._array, self._layout, self._records
        turned = Once(spark, lambda: array().T), Once(spark, lambda: layout().transposed())
        matrix = self._of(spark, *turned, self._block[::-1], (self._width, self._height))
        matrix._records = Once(spark, lambda: blocks().map(transposed_block))
        return matrix

    def toLocalMatrix(self) -> Any:
        """The whole matrix on the driver, as a `DenseMatrix`."""
        return on_cluster(self._spark, lambda: local_matrix(self._array()))

    def toIndexedRowMatrix(self) -> IndexedRowMatrix:
        """The rows that lie in some block, by rising index."""
        spark, array, layout = self._spark, self._array, self._layout
        rows = Once(spark, lambda: partitioned(spark, Rows.picked(array(), layout().occupied_rows(len(array())))))
        records_of = partial(indexed_rows_of, most_sparse=MOST_SPARSE_SHARE)
        records = Once(spark, lambda: scatter_stripes(spark, rows(), records_of))
        # As in MLlib, it ends with the last row that lies in a block.
        height = length(spark, 0, lambda: layout().extent[0])
        return _row_matrices.IndexedRowMatrix._of(spark, rows, records, (height, self._width))

    def toCoordinateMatrix(self) -> CoordinateMatrix:
        """The elements other than zero, as entries."""
        spark, array, blocks, block = self._spark, self._array, self._records, self._block
        placed = Once(spark, lambda: Placed.without_zeros(array()))
        entries = Once(spark, lambda: blocks().flatMap(partial(entries_of_block, side=block)))
        return _coordinate_matrix.CoordinateMatrix._of(spark, placed, entries, (self._height, self._width))


def _operand(other: Any) -> BlockMatrix:
    if isinstance(other, BlockMatrix):
        return other
    if not isinstance(other, distributed.BlockMatrix):
        raise TypeError(f"the other matrix must be a BlockMatrix, not {type(other)}")
    return BlockMatrix(other.blocks, other.rowsPerBlock, other.colsPerBlock, other.numRows(), other.numCols())
