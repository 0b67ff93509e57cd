"""Columns of a DataFrame as arrays, and back.

Spark hands Arrow batches to `mapInArrow` alone, and only an RDD can be kept or fed by Girih. So between the two, each
batch travels as one binary cell of a few megabytes.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.ml import linalg as ml
from pyspark.mllib import linalg as mllib
from pyspark.sql import DataFrame, types
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema

import girih as gr

from .._arguments import one_of
from .._array import Array, Operand
from ._chunks import CHUNK_BYTES, BadData, Chunk, SparseRows, one_width, row_chunk
from ._matrix import current_session
from ._rows import Rows, gather_rows
from ._stripes import Stripe, scatter_stripes

_CELLS = types.StructType([types.StructField("cell", types.BinaryType())])
_VECTORS = {"vector": ml.VectorUDT, "mllib": mllib.VectorUDT}
_NUMBERS = (types.BooleanType, types.IntegralType, types.FloatType, types.DoubleType)
# Spark has neither unsigned integers nor float16.
_WIDER = {"uint8": "int16", "uint16": "int32", "uint32": "int64", "float16": "float32"}


def from_dataframe(df: Any, column: str) -> Array:
    """A column as an array that stays on the cluster, with the rows in their order. The DataFrame is run once, now.

    Vectors of `pyspark.ml` or `pyspark.mllib` give a float64 matrix, which is sparse if any of them is. Arrays of
    numbers give a matrix of their type, and numbers give a vector. A null or a row of another length is a `ValueError`.

    >>> gr.spark.from_dataframe(spark.range(3), "id").compute()
    array([0, 1, 2])
    """
    if not isinstance(df, DataFrame):
        raise TypeError(f"df must be a Spark DataFrame, not {type(df)}")
    if not is_classic(df):
        raise TypeError("a DataFrame of Spark Connect has no RDD, so its data cannot be kept on the cluster")
    if df.columns.count(column) != 1:
        raise ValueError(f"the DataFrame must have one column named {column!r}, but its columns are {df.columns}")
    kind = df.schema[column].dataType
    is_array = isinstance(kind, types.ArrayType) and isinstance(kind.elementType, _NUMBERS)
    if not (is_array or isinstance(kind, (*_VECTORS.values(), *_NUMBERS))):
        raise TypeError(f"column {column!r} must hold vectors, numbers or arrays of numbers, not {kind.simpleString()}")
    try:
        with gr.options(cluster=df.sparkSession):
            matrix = gather_frame(df.select(df["`{}`".format(column.replace("`", "``"))])).matrix
    except BadData as fault:
        raise ValueError(f"column {column!r}: {fault}") from None
    if len(matrix) == 0:
        raise ValueError("the DataFrame has no rows")
    return matrix[:, 0] if isinstance(kind, _NUMBERS) else matrix


def to_dataframe(
    x: Operand,
    column: str = "features",
    *,
    kind: Literal["vector", "mllib", "array"] = "vector",
    index: str | None = None,
    spark: Any = None,
) -> Any:
    """A DataFrame with a row for each of the array's, in order. The array is computed now, on the cluster.

    kind: what the rows of a matrix become: vectors of `pyspark.ml`, those of `pyspark.mllib`, or arrays of its own
        type. Vectors are sparse if the matrix is. A one-dimensional array gives a column of numbers.
    index: the name of a first column, which numbers the rows from 0.
    spark: the session; by default, the active one.

    >>> gr.spark.to_dataframe(gr.eye(2), kind="array", index="row").collect()
    [Row(row=0, features=[1.0, 0.0]), Row(row=1, features=[0.0, 1.0])]
    """
    x, one = gr.asarray(x), one_of("kind", kind, *_VECTORS, "array")
    if x.ndim not in (1, 2):
        raise ValueError(f"a DataFrame needs a matrix or a vector, not the shape {x.shape}")
    if index == column:
        raise ValueError(f"the index and the column must have different names, but both are {column!r}")
    if x.ndim == 2 and one in _VECTORS:
        x, held = x.astype(gr.float64), _VECTORS[one]()
    elif x.dtype == gr.uint64:
        raise TypeError("Spark has no type for uint64; convert the array with astype")
    else:
        x = x.astype(_WIDER.get(x.dtype.name, x.dtype)).to_dense()
        held = from_arrow_type(pa.from_numpy_dtype(x.dtype))
        held = held if x.ndim == 1 else types.ArrayType(held, containsNull=False)
    fields = [] if index is None else [types.StructField(index, types.LongType(), nullable=False)]
    schema = types.StructType([*fields, types.StructField(column, held, nullable=False)])
    spark = spark or current_session()
    with gr.options(cluster=spark):
        rows = Rows.of((x[:, None] if x.ndim == 1 else x).persist())
        cells = scatter_stripes(spark, rows, partial(_cells_of, schema=to_arrow_schema(schema)))

    def unpacked(batches: Iterable[Any]) -> Iterator[Any]:
        return (own for batch in batches for cell in batch.column(0) for own in pa.ipc.open_stream(cell.as_buffer()))

    return spark.createDataFrame(cells, _CELLS, verifySchema=False).mapInArrow(unpacked, schema)


def is_classic(df: Any) -> bool:
    return not type(df).__module__.startswith("pyspark.sql.connect")


def gather_frame(df: Any, width: int = 0) -> Rows:
    """The rows in the last column. A column before it holds their numbers."""

    # It is pickled whole, so that an executor without Girih fails in `gather`, which says so.
    def packed(batches: Iterable[Any]) -> Iterator[Any]:
        for batch in batches:
            step = max(1, batch.num_rows * CHUNK_BYTES // max(1, batch.nbytes))
            for start in range(0, batch.num_rows, step):
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, batch.schema) as writer:
                    writer.write_batch(batch.slice(start, step))
                yield pa.record_batch({"cell": [sink.getvalue().to_pybytes()]})

    named = df.toDF(*["index", "row"][-len(df.columns) :])
    return gather_rows(named.mapInArrow(packed, _CELLS).rdd, _chunks, width)


def _chunks(cells: Iterable[Any]) -> Iterator[Chunk]:
    for (cell,) in cells:
        for batch in pa.ipc.open_stream(cell):
            index = _numbers(batch.column(0)) if batch.num_columns > 1 else None
            rows = _without_nulls(batch.column("row"))
            if pa.types.is_struct(rows.type):
                yield _vector_chunk(index, rows)
            else:
                yield row_chunk(index, _numbers(rows)[:, None] if pa.types.is_primitive(rows.type) else _matrix(rows))


def _vector_chunk(index: NDArray[Any] | None, vectors: Any) -> Chunk:
    is_dense = _numbers(vectors.field("type")) == 1
    if is_dense.all():
        return row_chunk(index, _matrix(vectors.field("values")))
    dense = _matrix(vectors.field("values").filter(is_dense)) if is_dense.any() else None
    sizes, indices, values = (vectors.field(name).filter(~is_dense) for name in ("size", "indices", "values"))
    lists = (_numbers(indices.value_lengths()), _numbers(indices.flatten()), _numbers(values.flatten()))
    return row_chunk(index, dense, SparseRows(one_width(np.unique(_numbers(sizes))), *lists), is_dense)


def _matrix(lists: Any) -> NDArray[Any]:
    width = one_width(np.unique(_numbers(lists.value_lengths())))
    return _numbers(lists.flatten()).reshape(len(lists), width)


def _numbers(array: Any) -> NDArray[Any]:
    return np.asarray(_without_nulls(array).to_numpy(zero_copy_only=False))


def _without_nulls(array: Any) -> Any:
    if array.null_count:
        raise BadData("there is a null, which a matrix cannot hold; drop or fill it first")
    return array


def _cells_of(stripe: Stripe, schema: Any) -> Iterator[tuple[bytes]]:
    columns = [pa.array(stripe.index), _column(stripe, schema.types[-1])][-len(schema) :]
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_batch(pa.record_batch(columns, schema=schema))
    yield (sink.getvalue().to_pybytes(),)


def _column(stripe: Stripe, kind: Any) -> Any:
    count, values = len(stripe.index), pa.array(stripe.values.ravel())
    if pa.types.is_primitive(kind):
        return values
    is_dense = stripe.offsets is None
    offsets = pa.array(np.arange(count + 1) * stripe.width if is_dense else stripe.offsets, pa.int32())
    if pa.types.is_list(kind):
        return pa.ListArray.from_arrays(offsets, values, kind)
    if is_dense:
        sizes, indices = pa.nulls(count, pa.int32()), pa.nulls(count, kind["indices"].type)
    else:
        sizes = pa.array(np.full(count, stripe.width), pa.int32())
        indices = pa.ListArray.from_arrays(offsets, pa.array(stripe.indices, pa.int32()), kind["indices"].type)
    lists = pa.ListArray.from_arrays(offsets, values, kind["values"].type)
    return pa.StructArray.from_arrays([np.full(count, is_dense, np.int8), sizes, indices, lists], fields=list(kind))
