"""pandas' tables as nodes. NumPy would copy a whole table whose columns do not lie in one block of memory."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from . import _girih
from ._dtypes import name_of
from ._girih import Node

# A table of up to this many values is quicker to copy than to take a column at a time.
_SMALL = 1 << 20


def is_pandas(value: object) -> bool:
    module = sys.modules.get("pandas")
    return module is not None and isinstance(value, (module.DataFrame, module.Series))


def pandas_node(table: Any, share: Callable[[Any], Node], *, may_copy: bool) -> Node:
    """The columns of a DataFrame or a Series, joined lazily. `share` gives the node of a NumPy array."""
    if table.ndim == 1:
        return pandas_node(table.to_frame(), share, may_copy=may_copy).squeeze([1])
    if table.shape[1] == 0:
        return _girih.zeros(table.shape, "float64")
    types = set(table.dtypes)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in types):
        if may_copy and table.size <= _SMALL:
            return share(table.to_numpy(np.result_type(*types)))
        # Earlier versions copy rather than refuse.
        if int(sys.modules["pandas"].__version__.split(".")[0]) >= 3:
            with suppress(ValueError):
                return share(np.asarray(table, copy=False))
    runs: list[_Run] = []
    for name, column in table.items():
        values, missing = _storage(column)
        try:
            name_of(values.dtype)
        except TypeError:
            raise TypeError(f"the column {name!r} holds {column.dtype}, not numbers; drop or convert it") from None
        if not (runs and missing is None and runs[-1].extend(values)):
            runs.append(_Run(values, missing))
    return _girih.concat([run.node(share) for run in runs], 1)


def _storage(column: Any) -> tuple[Any, Any]:
    """A column's values, and a mask if some of them are to be read as NaN."""
    if not isinstance(column.dtype, np.dtype):
        # pandas has no public way to the parts of a nullable column. Without these, it is copied.
        values, mask = getattr(column.array, "_data", None), getattr(column.array, "_mask", None)
        if isinstance(values, np.ndarray) and isinstance(mask, np.ndarray):
            return values, mask if mask.any() else None
    return np.asarray(column), None


class _Run:
    """Neighbouring columns that are evenly spaced in one array's memory, and so are one matrix."""

    def __init__(self, first: Any, missing: Any) -> None:
        self.first, self.missing, self.count, self.step = first, missing, 1, 0

    def extend(self, column: Any) -> bool:
        """Takes in the next column, if it continues the run."""
        first = self.first
        is_alike = (column.dtype, column.strides) == (first.dtype, first.strides)
        if self.missing is not None or not is_alike or first.base is None or column.base is not first.base:
            return False
        distance = column.ctypes.data - first.ctypes.data
        if self.count > 1 and distance != self.count * self.step:
            return False
        self.count, self.step = self.count + 1, distance // self.count
        return True

    def node(self, share: Callable[[Any], Node]) -> Node:
        shape, strides = (len(self.first), self.count), (self.first.strides[0], self.step)
        values = share(np.lib.stride_tricks.as_strided(self.first, shape, strides, writeable=False))
        return values if self.missing is None else share(self.missing[:, None]).select(_girih.number(np.nan), values)
