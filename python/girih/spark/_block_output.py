"""An array as an RDD of MLlib's blocks, each dense or sparse by its own density."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyspark.mllib.linalg import DenseMatrix, SparseMatrix
from pyspark.mllib.linalg.distributed import MatrixEntry

import girih as gr

from .._array import Array
from .._executor import Read
from ._block_input import stored_in
from ._exchange import scatter
from ._layout import Layout
from ._placed import Placed
from ._records import MOST_SPARSE_SHARE
from ._rows import Rows
from ._sparse import Shape, is_vast, stored_count
from ._stripes import RowReader, even_bounds, scatter_rows, size_of


def scatter_blocks(spark: Any, array: Array, layout: Layout) -> Any:
    """The layout must be in order, with no index twice."""
    if len(layout.keys) == 0:
        return spark.sparkContext.parallelize([], 1)
    return (_from_sparse if array.is_sparse else _from_dense)(spark, array, layout)


def _from_dense(spark: Any, array: Array, layout: Layout) -> Any:
    keys = layout.keys.tolist()
    ends = zip(layout.starts.tolist(), (layout.starts + layout.shapes).tolist(), strict=True)
    boxes = [tuple(map(slice, starts, stops)) for starts, stops in ends]
    bounds = even_bounds(spark, len(keys), size_of(array))

    def produce(part: int, read: Read) -> Iterator[Any]:
        for number in range(bounds[part], bounds[part + 1]):
            elements = read("array", boxes[number])
            if np.count_nonzero(elements) > MOST_SPARSE_SHARE * elements.size:
                block = DenseMatrix(*elements.shape, elements.ravel("F"))
            else:
                columns, rows = np.nonzero(elements.T)
                block = _block(len(elements), len(elements.T), rows, columns, elements[rows, columns])
            yield tuple(keys[number]), block

    needs = [[("array", box) for box in boxes[start:stop]] for start, stop in pairwise(bounds)]
    return scatter(spark, {"array": array}, needs, produce)


def _from_sparse(spark: Any, array: Array, layout: Layout) -> Any:
    """A partition has whole bands of blocks, since a band's entries lie together."""
    height, width = layout.block
    listed = np.column_stack([layout.keys, layout.shapes]).tolist()
    bands = [list(blocks) for _, blocks in groupby(listed, key=lambda block: block[0])]
    cuts = np.minimum(np.unique(layout.keys[:, 0])[:, None] * height + [0, height], len(array))
    rows = Rows.picked(array, Placed(array).occupied_rows() if is_vast(len(array), stored_count(array)) else None)
    if rows.index is not None:
        cuts = np.asarray(gr.searchsorted(rows.index, cuts))
    elif len(rows.matrix) == 0:
        rows, cuts = Rows.of(array[:1]), np.zeros_like(cuts)
    bounds = even_bounds(spark, len(bands), size_of(array))

    def produce(part: int, reader: RowReader) -> Iterator[Any]:
        for number in range(bounds[part], bounds[part + 1]):
            entries = reader.stripe(*cuts[number]).entries()
            order = np.argsort(entries[1], kind="stable")
            order = order[entries[2][order] != 0]
            down, across, values = (field[order].astype(dtype) for field, dtype in zip(entries, "qqd", strict=True))
            for band, column, *shape in bands[number]:
                own = slice(*np.searchsorted(across, [column * width, (column + 1) * width]))
                places = down[own] - band * height, across[own] - column * width
                yield (band, column), _block(shape[0], shape[1], *places, values[own])

    return scatter_rows(spark, rows, [*cuts[bounds[:-1], 0].tolist(), int(cuts[-1, 1])], produce)


def _block(height: int, width: int, rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]) -> Any:
    """From the elements other than zero, column by column."""
    if len(values) <= MOST_SPARSE_SHARE * height * width:
        return SparseMatrix(height, width, np.searchsorted(columns, np.arange(width + 1)), rows, values)
    elements = np.zeros(height * width)
    elements[columns * height + rows] = values
    return DenseMatrix(height, width, elements)


def transposed_block(block: tuple[Shape, Any]) -> tuple[Shape, Any]:
    key, own = block
    if isinstance(own, DenseMatrix):
        return key[::-1], DenseMatrix(own.numCols, own.numRows, own.values, not own.isTransposed)
    parts = own.colPtrs, own.rowIndices, own.values
    return key[::-1], SparseMatrix(own.numCols, own.numRows, *parts, not own.isTransposed)


def entries_of_block(block: tuple[Shape, Any], side: Shape) -> Iterator[Any]:
    """Its elements other than zero."""
    key, matrix = block
    *places, values = stored_in(matrix)
    rows, columns = (places[axis][values != 0].astype(np.int64) + key[axis] * side[axis] for axis in (0, 1))
    return map(MatrixEntry, rows.tolist(), columns.tolist(), values[values != 0].tolist())
