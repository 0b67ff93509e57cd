"""From an array on the cluster to an RDD, a stripe of rows at a time, with no shuffle."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

import girih as gr

from .._executor import Read
from ._chunks import CHUNK_BYTES, RECORD_BYTES, BadData, lines_of, rises_in_lines
from ._exchange import partition_count, scatter
from ._rows import Rows
from ._sparse import compressed_rows, stored_count

_ENTRY_BYTES = 12


@dataclass(frozen=True)
class Stripe:
    """Some rows and their numbers. Without `offsets`, `values` is their matrix. Indices ascend within a row."""

    index: NDArray[Any]
    width: int
    values: NDArray[Any]
    offsets: NDArray[Any] | None = None
    indices: NDArray[Any] | None = None

    def entries(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        assert self.offsets is not None and self.indices is not None, "the rows are sparse"
        return np.repeat(self.index, np.diff(self.offsets)), self.indices, self.values


@dataclass(frozen=True)
class RowReader:
    """Reads the rows of one partition, on its executor."""

    read: Read
    width: int
    is_sparse: bool
    has_index: bool

    def _part(self, name: str, start: int, stop: int) -> NDArray[Any]:
        return self.read(name, (slice(int(start), int(stop)),))

    def stripe(self, start: int, stop: int) -> Stripe:
        index = self._part("index", start, stop) if self.has_index else np.arange(start, stop)
        if not self.is_sparse:
            return Stripe(index, self.width, self._part("values", start, stop))
        offsets = self._part("offsets", start, stop + 1)
        indices, values = (self._part(name, offsets[0], offsets[-1]) for name in ("indices", "values"))
        lengths = np.diff(offsets)
        if not rises_in_lines(lengths, indices):
            order = np.lexsort((indices, lines_of(lengths)))
            indices, values = indices[order], values[order]
        return Stripe(index, self.width, values, offsets - offsets[0], indices)

    def stripes(self, start: int, stop: int) -> Iterator[Stripe]:
        most = max(1, CHUNK_BYTES // (RECORD_BYTES + (0 if self.is_sparse else 8 * self.width)))
        for first in range(start, stop, most):
            cuts = [first, min(first + most, stop)]
            if self.is_sparse:
                chunks = self._part("offsets", *cuts) // (CHUNK_BYTES // _ENTRY_BYTES)
                cuts[1:1] = (first + 1 + np.flatnonzero(np.diff(chunks))).tolist()
            yield from (self.stripe(*bounds) for bounds in pairwise(cuts))


def size_of(matrix: gr.Array) -> int:
    """Roughly, in bytes."""
    return _ENTRY_BYTES * stored_count(matrix) if matrix.is_sparse else 8 * len(matrix) * len(matrix.T)


def even_bounds(spark: Any, count: int, size: int) -> list[int]:
    """Where the partitions of so many items of this total size start, and where the last ends."""
    parts = max(1, min(count, partition_count(spark, size)))
    return [count * part // parts for part in range(parts + 1)]


def partitioned(spark: Any, rows: Rows) -> Rows:
    """The rows in even partitions, unless they have some already."""
    if rows.sizes:
        return rows
    return replace(rows, sizes=np.diff(even_bounds(spark, len(rows.matrix), size_of(rows.matrix))).tolist())


def scatter_rows(
    spark: Any, rows: Rows, bounds: Sequence[int], produce: Callable[[int, RowReader], Iterable[Any]]
) -> Any:
    """An RDD with a partition between each two `bounds`, which may read those rows."""
    ranges = {"values": list(pairwise(bounds))}
    arrays = {"values": rows.matrix}
    if rows.index is not None:
        arrays["index"], ranges["index"] = rows.index, ranges["values"]
    if rows.matrix.is_sparse:
        arrays["offsets"], arrays["indices"], arrays["values"] = compressed_rows(rows.matrix)
        ranges["offsets"] = [(start, stop + 1) for start, stop in ranges["values"]]
        ranges["indices"] = ranges["values"] = list(pairwise(np.asarray(arrays["offsets"][list(bounds)]).tolist()))
    needs = [[(name, (slice(*own[part]),)) for name, own in ranges.items()] for part in range(len(bounds) - 1)]
    form = rows.width, rows.matrix.is_sparse, rows.index is not None
    return scatter(spark, arrays, needs, lambda part, read: produce(part, RowReader(read, *form)))


def scatter_stripes(spark: Any, rows: Rows, records_of: Callable[[Stripe], Iterable[Any]]) -> Any:
    """An RDD of the records of all the rows, in their order."""
    if rows.width >= 1 << 31:
        raise BadData(f"Spark's vectors have fewer than 2^31 elements, but the matrix has {rows.width} columns")
    if len(rows.matrix) == 0:
        return spark.sparkContext.parallelize([], 1)
    bounds = list(accumulate(partitioned(spark, rows).sizes, initial=0))

    def produce(part: int, reader: RowReader) -> Iterator[Any]:
        for stripe in reader.stripes(bounds[part], bounds[part + 1]):
            yield from records_of(stripe)

    return scatter_rows(spark, rows, bounds, produce)
