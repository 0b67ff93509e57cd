"""Lazy tables, spelled as in Polars, under the same memory limit and in the same plans as arrays.

>>> sales = gr.table.from_arrow({"shop": ["a", "b", "a"], "price": [2.0, 5.0, 4.0]})
>>> sales.group_by("shop").agg(gr.col("price").sum()).compute().to_pydict()
{'shop': ['a', 'b'], 'price': [6.0, 5.0]}
>>> sales.filter(shop="a").to_matrix(["price"]).compute()
array([[2.],
       [4.]])
"""

from ._expressions import Expr
from ._functions import all, coalesce, col, concat_str, date, len, lit, when
from ._sources import concat, from_array, from_arrow, open
from ._table import GroupBy, Table
from ._types import (
    Boolean,
    Date,
    Datetime,
    Decimal,
    Duration,
    Float32,
    Float64,
    Int8,
    Int16,
    Int32,
    Int64,
    String,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
)

__all__ = [
    "Boolean",
    "Date",
    "Datetime",
    "Decimal",
    "Duration",
    "Expr",
    "Float32",
    "Float64",
    "GroupBy",
    "Int8",
    "Int16",
    "Int32",
    "Int64",
    "String",
    "Table",
    "UInt8",
    "UInt16",
    "UInt32",
    "UInt64",
    "all",
    "coalesce",
    "col",
    "concat",
    "concat_str",
    "date",
    "from_array",
    "from_arrow",
    "len",
    "lit",
    "open",
    "when",
]
