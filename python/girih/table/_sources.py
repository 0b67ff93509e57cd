"""Where tables come from."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from .._arguments import one_of
from .._array import Operand
from .._convert import array_node
from .._frames import is_pandas
from .._girih import Query
from .._labels import pyarrow_module
from .._run import Path, listed_paths
from ._table import Table, optional_names
from ._types import type_name


def open(
    path: Path | Iterable[Path],
    *,
    separator: str | None = None,
    has_header: bool | None = None,
    null_values: str | Iterable[str] | None = None,
    schema_overrides: Mapping[str, object] | None = None,
    comment_prefix: str | None = None,
    new_columns: Iterable[str] | None = None,
) -> Table:
    """The table in a Parquet, CSV or Arrow file, or in the shards of a folder, a glob or a list.

    Only the columns and the row groups that a query needs are read, when it is computed. Text is scanned now, for its
    rows and types. The keywords are for text, whose form is otherwise detected.

    >>> gr.table.from_arrow({"zip": ["01234"], "n": [5]}).save("places.csv")
    >>> gr.table.open("places.csv", schema_overrides={"n": gr.table.Float32}).schema
    {'zip': 'string', 'n': 'float32'}
    """
    if separator is not None and not (isinstance(separator, str) and len(separator) == 1):
        raise ValueError(f"separator must be one character, not {separator!r}")
    reading = {
        "separator": separator,
        "has_header": has_header,
        "null_values": optional_names(null_values),
        "types": [(name, type_name(dtype)) for name, dtype in (schema_overrides or {}).items()],
        "comment_prefix": comment_prefix,
        "new_columns": optional_names(new_columns),
    }
    return Table(Query.open(listed_paths(path), reading))


def from_arrow(data: Any) -> Table:
    """The table of an Arrow stream, such as pyarrow, Polars and DuckDB give, or of a dict of columns.

    Its memory is shared, and not copied. A stream is read to its end now. pandas' index is left out.

    >>> gr.table.from_arrow({"town": ["Ely", None], "people": [20_000, 4_000]})
    girih.table.Table(town: string, people: int64)
    """
    if isinstance(data, Table):
        return data
    if is_pandas(data) and data.ndim == 2:
        data = pyarrow_module().Table.from_pandas(data, preserve_index=False)
    elif isinstance(data, Mapping):
        data = pyarrow_module().table(dict(data))
    elif (polars := sys.modules.get("polars")) and isinstance(data, polars.DataFrame) and polars.Null in data.dtypes:
        # Its own stream gives such a column a buffer, which the interface forbids.
        data = data.to_arrow()
    if not hasattr(data, "__arrow_c_stream__"):
        advice = "use gr.table.open" if isinstance(data, (str, os.PathLike)) else "for an array, use from_array"
        raise TypeError(f"{type(data).__name__} gives no Arrow stream; {advice}")
    return Table(Query.from_stream(data.__arrow_c_stream__()))


def from_array(x: Operand, names: str | Iterable[str] | None = None) -> Table:
    """A lazy table of a vector, or of a matrix's columns. The names default to its labels, or `column_0` on.

    >>> gr.table.from_array(gr.eye(2), ["x", "y"]).compute().to_pydict()
    {'x': [1.0, 0.0], 'y': [0.0, 1.0]}
    """
    return Table(Query.from_array(array_node(x), optional_names(names)))


def concat(items: Iterable[Table], *, how: str = "vertical") -> Table:
    """Tables with the same column names one below another, or with `how="horizontal"` side by side."""
    tables = [from_arrow(item) for item in items]
    if one_of("how", how, "vertical", "vertical_relaxed", "horizontal") != "horizontal" or not tables:
        return Table(Query.concat([table._query for table in tables]))
    for other in tables[1:]:
        tables[0] = tables[0].hstack(other)
    return tables[0]
