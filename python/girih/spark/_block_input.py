"""An RDD of blocks as one array.

The blocks come in any order, so they are first kept end to end. The driver then knows where each lies, and a second job
reads each band's own blocks and writes its rows. That takes neither a shuffle nor a sort, nor the RDD again.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pyspark.mllib.linalg import DenseMatrix

from .._array import Array
from .._executor import Read
from ._chunks import CHUNK_BYTES, BadData, Chunk, SparseRows, batches, gather_checked, lines_of, row_chunk
from ._exchange import scatter
from ._layout import Layout
from ._placed import grid_of
from ._rows import gather_rows
from ._sparse import Shape
from ._stripes import even_bounds

_Entries: TypeAlias = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]

# The array is dense if dense blocks cover so much of it.
_LEAST_DENSE_SHARE = 0.5


def stored_in(matrix: Any) -> _Entries:
    """The row, the column and the value of all that a local matrix stores."""
    if isinstance(matrix, DenseMatrix):
        columns, rows = np.indices((matrix.numCols, matrix.numRows)).reshape(2, -1)
        return rows, columns, matrix.toArray().ravel("F")
    lines = lines_of(np.diff(matrix.colPtrs))
    return (
        (lines, matrix.rowIndices, matrix.values) if matrix.isTransposed else (matrix.rowIndices, lines, matrix.values)
    )


@dataclass(frozen=True, order=True)
class _Kept:
    """A block, which is kept row by row, and where it starts in the vectors that hold it."""

    band: int
    column: int
    height: int
    width: int
    is_dense: int
    count: int
    start: int
    first_offset: int

    def boxes(self) -> list[tuple[str, tuple[slice, ...]]]:
        own = (slice(self.start, self.start + self.count),)
        if self.is_dense:
            return [("elements", own)] if self.count else []
        offsets = (slice(self.first_offset, self.first_offset + self.height + 1),)
        return [("offsets", offsets), ("columns", own), ("values", own)] if self.count else []

    def elements(self, read: Read, first: int, stop: int) -> NDArray[Any]:
        box = slice(self.start + first * self.width, self.start + stop * self.width)
        return read("elements", (box,)).reshape(-1, self.width)

    def entries(self, read: Read, first: int, stop: int) -> _Entries:
        """Of the rows from `first`, which becomes row 0."""
        if self.is_dense:
            rows, columns = np.indices((stop - first, self.width)).reshape(2, -1)
            return rows, columns + self.column, self.elements(read, first, stop).ravel()
        offsets = read("offsets", (slice(self.first_offset + first, self.first_offset + stop + 1),))
        box = (slice(self.start + int(offsets[0]), self.start + int(offsets[-1])),)
        return lines_of(np.diff(offsets)), read("columns", box).astype(np.int64) + self.column, read("values", box)


@dataclass(frozen=True)
class Blocks:
    layout: Layout
    kept: list[_Kept]
    vectors: dict[str, Array]

    def assembled(self, spark: Any, shape: Shape) -> Array:
        """The matrix, in which blocks with one index add up. It replaces the vectors, so this is done once."""
        self.layout.check_fit(shape)
        side = self.layout.block[0]
        is_dense = sum(own.count for own in self.kept if own.is_dense) >= _LEAST_DENSE_SHARE * shape[0] * shape[1]
        bands: dict[int, list[_Kept]] = {band: [] for band in range(grid_of(shape, self.layout.block)[0] * is_dense)}
        for own in sorted(self.kept):
            if own.count:
                bands.setdefault(own.band, []).append(own)
        listed = list(bands.items())
        bounds = even_bounds(spark, len(listed), 8 * sum(own.count for own in self.kept))
        parts = [listed[start:stop] for start, stop in pairwise(bounds)]
        needs = [[box for _, band in part for own in band for box in own.boxes()] for part in parts]

        def produce(part: int, read: Read) -> Iterator[Chunk]:
            for number, band in parts[part]:
                rows = range(number * side, min((number + 1) * side, shape[0]))
                yield from _band_chunks(read, band, rows, shape[1], is_dense)

        rows = gather_rows(scatter(spark, self.vectors, needs, produce), iter, shape[1])
        matrix = rows.placed(shape[0]).array
        self.vectors.clear()
        return matrix


def gather_blocks(rdd: Any, block: Shape) -> Blocks:
    vectors = gather_checked(rdd, _chunks)
    facts = np.asarray(vectors.pop("facts")) if vectors else np.zeros((0, 6), np.int64)
    band, across, height, width, is_dense, count = facts.T
    start = np.where(is_dense, _before(count * is_dense), _before(count * (1 - is_dense)))
    fields = [band, across * block[1], height, width, is_dense, count, start, _before((height + 1) * (1 - is_dense))]
    kept = [_Kept(*own) for own in np.column_stack(fields).tolist()]
    return Blocks(Layout(block, facts[:, :2], facts[:, 2:4]), kept, vectors)


def _before(counts: NDArray[Any]) -> NDArray[Any]:
    return np.cumsum([0, *counts])[:-1]


def _chunks(blocks: Iterable[Any]) -> Iterator[Chunk]:
    for batch in batches(blocks, lambda block: block[1].values.nbytes):
        chunks = [_chunk(*block) for block in batch]
        names = {name for chunk in chunks for name in chunk}
        yield {name: np.concatenate([chunk[name] for chunk in chunks if name in chunk]) for name in names}


def _chunk(key: Shape, matrix: Any) -> Chunk:
    if min(key) < 0:
        raise BadData(f"a block has the negative index {key}")
    is_dense = isinstance(matrix, DenseMatrix)
    facts = np.array([[*key, matrix.numRows, matrix.numCols, is_dense, matrix.values.size]], np.int64)
    if is_dense:
        return {"facts": facts, "elements": matrix.values if matrix.isTransposed else matrix.toArray().ravel()}
    if matrix.colPtrs[0] != 0 or matrix.colPtrs[-1] != matrix.values.size or (np.diff(matrix.colPtrs) < 0).any():
        raise BadData(f"the colPtrs of the block at {key} must rise from 0 to the number of its values")
    rows, columns, values = stored_in(matrix)
    if ((rows < 0) | (rows >= matrix.numRows) | (columns < 0) | (columns >= matrix.numCols)).any():
        raise BadData(f"the block at {key} has an entry outside its {matrix.numRows} x {matrix.numCols}")
    order = np.argsort(rows, kind="stable")
    offsets = np.searchsorted(rows[order], np.arange(matrix.numRows + 1))
    return {"facts": facts, "offsets": offsets, "columns": columns[order].astype(np.int32), "values": values[order]}


def _band_chunks(read: Read, band: list[_Kept], rows: range, width: int, is_dense: bool) -> Iterator[Chunk]:
    row_bytes = 8 * (width if is_dense else 3 * sum(own.count for own in band) // len(rows) + 1)
    # Each block is read once for each chunk, so a very wide band takes larger chunks.
    step = max(CHUNK_BYTES, len(band) << 16) // row_bytes + 1
    for first in range(0, len(rows), step):
        index = np.array(rows[first : first + step])
        pieces = [(own, min(own.height, first + step)) for own in band if own.height > first]
        if is_dense:
            dense = np.zeros((len(index), width))
            for own, stop in pieces:
                if own.is_dense:
                    dense[: stop - first, own.column : own.column + own.width] += own.elements(read, first, stop)
                else:
                    down, across, values = own.entries(read, first, stop)
                    np.add.at(dense, (down, across), values)
            yield row_chunk(index, dense)
        elif pieces:
            entries = [own.entries(read, first, stop) for own, stop in pieces]
            yield row_chunk(index, sparse=_sparse_rows(entries, len(index), width))


def _sparse_rows(entries: list[_Entries], height: int, width: int) -> SparseRows:
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    places, positions = np.unique(rows * width + columns, return_inverse=True)
    rows, columns = np.divmod(places, width)
    sums = np.bincount(positions, values).astype(np.float64, copy=False)
    return SparseRows(width, np.bincount(rows, minlength=height), columns, sums)
