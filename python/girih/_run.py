"""The calls that read, compute and write, and the options that they obey."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from io import IOBase
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from . import _girih
from ._array import Array, Operand, wrap
from ._convert import array_node, results
from ._labels import labelled

if TYPE_CHECKING:
    from pyspark.sql import SparkSession
    from typing_extensions import Unpack

Path: TypeAlias = str | os.PathLike[str]


def open(
    path: Path | Iterable[Path],
    *,
    key: str | None = None,
    columns: Iterable[str] | None = None,
    decode: bool = True,
    header: bool | None = None,
    row_names: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
) -> Array:
    """The array in a file, whose format is found by its content. Its elements are read only when they are needed.

    The shards in a folder or of a glob stack by rows in natural order, and those in a list in the list's order.

    key: the data set to take from a file that has several.
    columns: the columns to take from a table, by name and in this order.
    decode: whether a file's own scale, offset and fill value are applied.
    header, row_names, delimiter, decimal: the form of a text table, which is otherwise detected. Text is scanned now,
        to count its rows.

    >>> for number in (9, 10):
    ...     np.save(f"part-{number}.npy", np.full((1, 2), number))
    >>> gr.open("part-*.npy").compute()
    array([[ 9,  9],
           [10, 10]])
    """
    if key is not None and not isinstance(key, str):
        raise TypeError(f"key must be the name of a data set, not {key!r}")
    if columns is not None:
        columns = [columns] if isinstance(columns, str) else list(columns)
        if not all(isinstance(name, str) for name in columns):
            raise TypeError("columns must be names; to take columns by position, index the array")
    for name, mark in (("delimiter", delimiter), ("decimal", decimal)):
        if mark is not None and not (isinstance(mark, str) and len(mark) == 1):
            raise ValueError(f"{name} must be one character, not {mark!r}")
    for name, flag in (("header", header), ("row_names", row_names)):
        if flag is not None and not isinstance(flag, bool):
            # To pandas, 0 means the first row or column, so taking it as false would be a trap.
            raise TypeError(f"{name} must be True, False or None, not {flag!r}")
    text = {"header": header, "row_names": row_names, "delimiter": delimiter, "decimal": decimal}
    reading = {"key": key, "columns": columns, "decode": bool(decode), **text}
    return wrap(_girih.open(listed_paths(path), reading))


def listed_paths(path: Path | Iterable[Path]) -> list[str]:
    is_several = isinstance(path, Iterable) and not isinstance(path, (str, bytes, os.PathLike, IOBase))
    paths: Any = path if is_several else [path]
    return [os.fsdecode(one) for one in paths]


def save(path: Path, x: Operand, rows: object = None, columns: object = None, *, entries: bool = False) -> None:
    """Computes `x` into a file, a tile at a time, so it need not fit in memory. The extension picks the format.

    `rows` and `columns` are labels, which are written where the format has room: an Arrow, pandas or Polars table
    whose first column (or index) holds the names, or a sequence of names. By default they are `x.labels`, and `False`
    writes none. With `entries`, CSV and Parquet get a row of (row, column, value) for each entry of a sparse matrix.

    The file appears whole or not at all, and an older one survives a failure. It may replace one of its own inputs.

    >>> gr.save("eye.csv", gr.eye(2).to_sparse(), rows=["a", "b"], columns=["x", "y"], entries=True)
    >>> gr.table.open("eye.csv").compute().to_pydict()
    {'row': ['a', 'b'], 'column': ['x', 'y'], 'value': [1.0, 1.0]}
    """
    node = labelled(array_node(x), rows, columns)
    _girih.save(os.fsdecode(path), node.unary("listed") if entries else node)


def compute(*arrays: Operand) -> tuple[Any, ...]:
    """Computes the arrays in one plan, so that they share their passes over the data. See `Array.compute`.

    >>> x = gr.asarray([[1, 8], [5, 2]])
    >>> gr.compute(x.min(axis=0), x.max(axis=0))
    (array([1, 2]), array([5, 8]))
    """
    for array in arrays:
        if isinstance(array, (list, tuple)):
            # It would be stacked into one array, which is seldom what is meant here.
            raise TypeError("pass the arrays one by one: gr.compute(*arrays)")
    return tuple(results([array_node(array) for array in arrays])) if arrays else ()


class _Options(TypedDict, total=False):
    memory: float | str | None
    threads: int | None
    device: str | None
    device_memory: float | str | None
    density_threshold: float | None
    fusion: bool | None
    tier: str | None
    numa: bool | None
    spill_dir: Path | None
    cache_dir: Path | None
    progress: bool | None
    cluster: SparkSession | None


def options(**chosen: Unpack[_Options]) -> AbstractContextManager[None, None]:
    """Sets options for a `with` block, in the thread that enters it. A wrong name or value raises at once.

    What no block sets, or what is set to `None`, comes from `GIRIH_<NAME>` in the environment or else is the default.

    memory: the most that a call may add to the process, in bytes or as in "512MB". By default, half of all there is.
    threads: the number that compute. By default, the cores available. Results do not depend on it.
    device: "auto", which is the CPU and real GPUs where they pay; or any of "cpu", "opencl", "cuda", "opencl:N" and
        "cuda:N" joined by "+", each of which then gets tiles. `gr.devices` lists those of this machine.
    device_memory: the most that a call may hold on each GPU, as for `memory`. By default, most of what it has.
    density_threshold: tiles of a product that are at least this dense use the dense kernel. By default, a cost model.
    fusion: whether patterns are merged into one another.
    tier: "auto", "native", "quick" or "interpreter".
    numa: whether threads are pinned to memory nodes, with each tile on the node that reads it. By default, not.
    spill_dir: the folder for intermediate arrays that do not fit in memory.
    cache_dir: the folder for compiled kernels.
    progress: whether long work shows its progress. By default it does at a terminal and in a notebook.
    cluster: a `SparkSession`, whose executors then run all large work. `memory` is for each of their tasks, and the
        session's `spark.girih.<name>` settings come before the environment.

    >>> with gr.options(memory="16MB", threads=1):
    ...     float(gr.ones(10_000_000).sum())
    10000000.0
    """
    texts = [(name, _as_text(name, value)) for name, value in chosen.items() if name != "cluster"]
    return _girih.Options(texts, [_as_cluster(chosen["cluster"])] if "cluster" in chosen else [])


def _as_cluster(session: object) -> _girih.Cluster | None:
    if session is None:
        return None
    if not any(kind.__module__.startswith("pyspark.") for kind in type(session).__mro__):
        raise TypeError(f"cluster must be a SparkSession, not {session!r}")
    from .spark._cluster import Cluster

    return Cluster(session).as_option()


def _as_text(name: str, value: Any) -> str | None:
    if value is None:
        return None
    return os.fsdecode(value) if name.endswith("_dir") else str(value)
