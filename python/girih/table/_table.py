"""The lazy table."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

from .. import _display
from .._arguments import one_of
from .._array import Array, wrap
from .._convert import array_node
from .._dtypes import name_of
from .._girih import Expression, Query
from .._labels import pyarrow_module
from . import _functions
from ._expressions import Expr, columns, flattened
from ._functions import col, conjunction
from ._types import constants

if TYPE_CHECKING:
    import pyarrow
    from numpy.typing import DTypeLike

Names: TypeAlias = str | Iterable[str]

_AGGREGATES = ("sum", "mean", "median", "min", "max", "first", "last", "count", "len", "n_unique")
_SHOWN_AT_EACH_END = 10


def names_of(names: Any) -> list[str]:
    listed = flattened([names])
    if wrong := [name for name in listed if not isinstance(name, str)]:
        raise TypeError(f"a name must be a string, not {wrong[0]!r}")
    return listed


def optional_names(names: Names | None) -> list[str] | None:
    return None if names is None else names_of(names)


def _query_of(other: object) -> Query:
    if not isinstance(other, Table):
        raise TypeError(f"a girih table is needed, not {type(other).__name__}; use gr.table.from_arrow")
    return other._query


def _is_mask(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return len(value) > 0 and all(isinstance(item, (bool, np.bool_)) for item in value)
    return hasattr(value, "__array__") and not isinstance(value, np.generic)


def _for_each_key(name: str, flags: bool | Sequence[bool], count: int) -> list[bool]:
    each = list(flags) if isinstance(flags, Iterable) else [flags] * count
    if len(each) != count:
        raise ValueError(f"{name} has {len(each)} values for {count} key(s)")
    return each


class Table:
    """A lazy table, from `gr.table.open` or `gr.table.from_arrow`. Names and types are checked as the query is built.

    Wherever a column is wanted, a string is its name. The order of the rows depends on neither memory nor threads.
    """

    __module__ = "girih.table"
    __slots__ = ("_query",)

    def __init__(self, query: Query) -> None:
        if not isinstance(query, Query):
            raise TypeError("make a table with gr.table.open, from_arrow or from_array")
        self._query = query

    def __repr__(self) -> str:
        return f"girih.table.Table({', '.join(f'{name}: {kind}' for name, kind in self._shown())})"

    def _repr_html_(self) -> str:
        return _display.facts("Lazy table; head().compute() gives its first rows", self._shown())

    def _shown(self) -> list[tuple[str, str]]:
        """The schema, without the middle of a long one."""
        schema, end = self._query.schema(), _SHOWN_AT_EACH_END
        hidden = len(schema) - 2 * end
        return schema if hidden <= end else [*schema[:end], ("...", f"{hidden:,} more"), *schema[-end:]]

    @property
    def schema(self) -> dict[str, str]:
        """Each column's type, by its name."""
        return dict(self._query.schema())

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self.schema)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self._query.schema())

    @property
    def height(self) -> int:
        """The number of rows, which is computed."""
        return self._query.count()

    def explain(self) -> str:
        """The query's operations, with the columns and rows that it reads. Nothing is run."""
        return _display.Text(self._query.explain())

    def compute(self) -> pyarrow.Table:
        """Runs the query. A result beyond the memory limit is refused; `save` and `iter_batches` have no such bound."""
        return pyarrow_module().table(self._query.compute())

    collect = compute

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._query.compute().__arrow_c_stream__(requested_schema)

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("a table is not an array; use to_matrix or to_vector, or its own compute, save or explain")

    def iter_batches(self) -> Iterator[pyarrow.RecordBatch]:
        """The rows in order, in batches of at most about an eighth of the memory limit.

        >>> sum(batch.num_rows for batch in gr.table.from_array(gr.arange(1000)).iter_batches())
        1000
        """
        module, batches = pyarrow_module(), self._query.batches()
        return (batch for rows in iter(batches.next, None) for batch in module.table(rows).to_batches())

    def persist(self) -> Table:
        """Runs the query and keeps its rows, spilled if need be.

        >>> even = gr.table.from_array(gr.arange(10), "n").filter(gr.col("n") % 2 == 0)
        >>> even.to_vector("n").shape, even.persist().to_vector("n").shape
        ((None,), (5,))
        """
        return Table(self._query.persist())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Streams the table to a .parquet, .csv, .tsv or .arrow file, which appears whole or not at all.

        >>> gr.table.from_arrow({"n": [1, 2]}).save("n.parquet")
        >>> gr.table.open("n.parquet").height
        2
        """
        self._query.save(os.fsdecode(path))

    def select(self, *exprs: object, **named_exprs: object) -> Table:
        """These columns. If they are all aggregates, the result has one row."""
        return Table(self._query.select(columns(exprs, named_exprs)))

    def with_columns(self, *exprs: object, **named_exprs: object) -> Table:
        """With these columns added or replaced. A keyword may also be a vector with an element for each row.

        >>> t = gr.table.from_arrow({"n": [1, 2]})
        >>> t.with_columns(double=2 * gr.col("n"), place=gr.arange(2)).compute().to_pydict()
        {'n': [1, 2], 'double': [2, 4], 'place': [0, 1]}
        """
        table, names = self, self.columns
        for name, value in list(named_exprs.items()):
            if isinstance(value, (Array, np.ndarray)):
                table = table.hstack(Table(Query.from_array(array_node(value), [f"\0{name}"])))
                named_exprs[name] = col(f"\0{name}")
        added = Table(table._query.with_columns(columns(exprs, named_exprs)))
        return added if table is self else added.drop(table.columns[len(names) :])

    def filter(self, *predicates: object, **constraints: object) -> Table:
        """The rows in which all the predicates are true, and each named column has its value.

        A predicate may also be a bool vector with an element for each row.
        """
        masks = {f"\0{at}": one for at, one in enumerate(predicates) if _is_mask(one)}
        table = self.with_columns(**{name: wrap(array_node(one)) for name, one in masks.items()}) if masks else self
        kept = Table(table._query.filter(conjunction([*masks, *filterfalse(_is_mask, predicates)], constraints)))
        return kept.drop(masks) if masks else kept

    def group_by(self, *by: object, maintain_order: bool = False, **named_by: object) -> GroupBy:
        """The rows in groups with equal keys. Nulls form a group."""
        if maintain_order:
            raise NotImplementedError(
                "groups come in ascending order; to keep theirs, sort by the least `with_row_index`"
            )
        return GroupBy(self._query, columns(by, named_by))

    def sort(
        self, *by: object, descending: bool | Sequence[bool] = False, nulls_last: bool | Sequence[bool] = False
    ) -> Table:
        """The rows in order. Ties keep theirs, and NaN is the greatest number."""
        keys = columns(by)
        flags = _for_each_key("descending", descending, len(keys)), _for_each_key("nulls_last", nulls_last, len(keys))
        return Table(self._query.sort(list(zip(keys, *flags, strict=True))))

    def slice(self, offset: int, length: int | None = None) -> Table:
        """At most `length` rows from `offset` on, which counts from the end if it is negative."""
        if length is not None and length < 0:
            raise ValueError(f"a number of rows cannot be {length}")
        return Table(self._query.slice(offset, length))

    def head(self, n: int = 5) -> Table:
        """The first rows. Little more than those is read, and after a sort little more than those is sorted."""
        return self.slice(0, n)

    limit = head

    def tail(self, n: int = 5) -> Table:
        """The last rows."""
        return self.slice(-n, n)

    def unique(self, subset: Names | None = None, *, keep: str = "first", maintain_order: bool = True) -> Table:
        """The "first" or "last" of the rows that agree in `subset`, or "none" of them. The order is always kept."""
        keep = one_of("keep", keep, "first", "last", "any", "none")
        return Table(self._query.unique(optional_names(subset), keep))

    def with_row_index(self, name: str = "index", offset: int = 0) -> Table:
        """With a first column that counts the rows."""
        return Table(self._query.with_row_index(name, offset))

    def join(
        self,
        other: Table,
        on: object = None,
        how: str = "inner",
        *,
        left_on: object = None,
        right_on: object = None,
        suffix: str = "_right",
        nulls_equal: bool = False,
    ) -> Table:
        """An "inner", "left", "semi", "anti" or "cross" join, in the order of this table and then of the other.

        The other's columns follow, without its keys, and with `suffix` where this table has the name.
        """
        if on is not None and (left_on is not None or right_on is not None):
            raise ValueError("give either `on`, or `left_on` and `right_on`")
        sides = (left_on, right_on) if on is None else (on, on)
        keys = [[] if side is None else columns([side]) for side in sides]
        how = one_of("how", how, "inner", "left", "semi", "anti", "cross")
        return Table(self._query.join(_query_of(other), keys, how, suffix, nulls_equal))

    def hstack(self, other: Table) -> Table:
        """The columns of both tables, which have as many rows."""
        return Table(self._query.combine("hstack", _query_of(other)))

    def union(self, other: Table) -> Table:
        """The distinct rows that are in either table. `gr.table.concat` keeps them all.

        >>> a, b = gr.table.from_arrow({"n": [1, 2, 2]}), gr.table.from_arrow({"n": [2, 3]})
        >>> [t.to_vector("n").tolist() for t in (a.union(b), a.intersection(b), a.difference(b))]
        [[1, 2, 3], [2], [1]]
        """
        return Table(self._query.combine("union", _query_of(other)))

    def intersection(self, other: Table) -> Table:
        """The distinct rows that are in both tables. Here nulls are equal."""
        return Table(self._query.combine("intersection", _query_of(other)))

    def difference(self, other: Table) -> Table:
        """The distinct rows that are not in the other table."""
        return Table(self._query.combine("difference", _query_of(other)))

    def drop(self, *columns: Names) -> Table:
        """Without these columns."""
        return Table(self._query.drop(names_of(flattened(columns))))

    def rename(self, mapping: Mapping[str, str] | Callable[[str], str]) -> Table:
        """With other names for some columns."""
        pairs = mapping.items() if isinstance(mapping, Mapping) else [(name, mapping(name)) for name in self.columns]
        return Table(self._query.rename(list(pairs)))

    def cast(self, dtypes: object, *, strict: bool = True) -> Table:
        """With the columns of a mapping in their types, or with all in one. See `Expr.cast`."""
        each = dtypes.items() if isinstance(dtypes, Mapping) else [("*", dtypes)]
        return self.with_columns(col(name).cast(dtype, strict=strict) for name, dtype in each)

    def drop_nulls(self, subset: Names | None = None) -> Table:
        """Without the rows that have a null in a column of `subset`, or in any."""
        return Table(self._query.drop_nulls(optional_names(subset)))

    def fill_null(self, value: object = None, strategy: str | None = None) -> Table:
        """`Expr.fill_null` in each column that it suits."""
        return Table(self._query.fill_each(col("*").fill_null(value, strategy)._expression))

    def fill_nan(self, value: object) -> Table:
        """`Expr.fill_nan` in each column of floats."""
        return self.with_columns(
            col(name for name, kind in self.schema.items() if kind.startswith("float")).fill_nan(value)
        )

    def split(self, column: str, by: str, into: Iterable[str]) -> Table:
        """With a column of strings replaced by its first pieces, one for each name. Missing ones are null.

        >>> t = gr.table.from_arrow({"name": ["Ada King", "Plato"]})
        >>> t.split("name", " ", ["first", "last"]).compute().to_pydict()
        {'first': ['Ada', 'Plato'], 'last': ['King', None]}
        """
        return Table(self._query.split(column, by, names_of(into)))

    def merge(self, columns: Iterable[str], into: str, separator: str = " ") -> Table:
        """With these columns replaced by one that has their text. Nulls are left out.

        >>> t = gr.table.from_arrow({"row": ["A", "B"], "seat": [7, None]})
        >>> t.merge(["row", "seat"], "place", "-").compute().to_pydict()
        {'place': ['A-7', 'B']}
        """
        if isinstance(columns, Table):
            raise TypeError("merge makes one column of several; to match the rows of two tables, use join")
        return Table(self._query.merge(names_of(columns), into, separator))

    def extract(self, column: str, pattern: str, into: Names | None = None) -> Table:
        """With a column for each group of a regular expression, called by `into` or by the groups' own names.

        >>> t = gr.table.from_arrow({"place": ["A7"]})
        >>> t.extract("place", "(?<row>[A-Z])(?<seat>[0-9]+)").compute().to_pydict()
        {'place': ['A7'], 'row': ['A'], 'seat': ['7']}
        """
        return Table(self._query.extract(column, pattern, optional_names(into)))

    def pivot(
        self,
        on: str,
        on_columns: Iterable[object] | None = None,
        *,
        index: Names | None = None,
        values: str | None = None,
        aggregate_function: str | Expr | None = None,
    ) -> Table:
        """A row for each distinct `index`, and a column for each of `on_columns`, or else each value of `on` in order.

        One of `index` and `values` may be left out, to be the other columns. A cell has an aggregate of its rows: a
        name such as "sum", or an expression. Without one, two rows for a cell are an error. The table is read now,
        unless both `on_columns` and an aggregate are given.

        >>> t = gr.table.from_arrow({"day": [1, 1, 2], "shop": ["a", "b", "a"], "sold": [3, 4, 5]})
        >>> t.pivot("shop", index="day").compute().to_pydict()
        {'day': [1, 2], 'a': [3, 5], 'b': [4, None]}
        """
        taken = [on, *names_of(index or []), *names_of(values or [])]
        others = self.drop(taken).columns
        if values is None and not isinstance(aggregate_function, Expr):
            if len(others) != 1:
                raise ValueError(f"say which of the columns {others} has the `values`")
            values = others.pop()
        if isinstance(aggregate_function, Expr):
            cell = aggregate_function
        elif aggregate_function is None:
            cell = col(str(values))
        else:
            cell = getattr(col(str(values)), one_of("aggregate_function", aggregate_function, *_AGGREGATES))()
        listed = None if on_columns is None else constants(on_columns)
        return Table(self._query.pivot(on, others if index is None else names_of(index), cell._expression, listed))

    def unpivot(
        self,
        on: Names | None = None,
        *,
        index: Names | None = None,
        variable_name: str = "variable",
        value_name: str = "value",
    ) -> Table:
        """A row for each of the columns `on`, or all but the index, in each row: the index, the name and the value."""
        return Table(self._query.unpivot(optional_names(on), names_of(index or []), variable_name, value_name))

    def to_matrix(
        self,
        columns: Names | None = None,
        *,
        one_hot: Names | Mapping[str, Iterable[object] | None] = (),
        dtype: DTypeLike | None = None,
    ) -> Array:
        """A lazy float64 matrix of these columns, or of all, which fuses with the query. A null is NaN.

        With `one_hot` it is sparse. Each of those columns then gives one for each of its categories: those of the
        mapping, or else its distinct values, which are found now. A null or any other value has a 1 nowhere.
        `labels(1)` has the names.

        >>> t = gr.table.from_arrow({"area": [50, 70], "town": ["Rye", "Ely"]})
        >>> X = t.to_matrix(["area"], one_hot="town")
        >>> X.labels(1).column(0).to_pylist()
        ['area', 'town=Ely', 'town=Rye']
        >>> X.to_dense().compute()
        array([[50.,  0.,  1.],
               [70.,  1.,  0.]])
        """
        given = one_hot.items() if isinstance(one_hot, Mapping) else [(name, None) for name in names_of(one_hot)]
        categories = [(name, None if values is None else constants(values)) for name, values in given]
        return wrap(
            self._query.to_matrix(self.columns if columns is None else names_of(columns), categories, name_of(dtype))
        )

    def to_vector(self, column: str, *, dtype: DTypeLike | None = None) -> Array:
        """One column of numbers as a lazy vector, in its own type. A null is NaN, and an error among integers.

        >>> gr.table.from_arrow({"price": [1.5, None]}).to_vector("price").compute()
        array([1.5, nan])
        """
        return wrap(self._query.to_vector(column, None if dtype is None else name_of(dtype)))

    def to_sparse(
        self, row: str, column: str, value: str | None = None, *, shape: tuple[int, int] | None = None
    ) -> Array:
        """A lazy sparse matrix with an entry for each row, which is 1 without `value`. Those in one place add up.

        With a `shape`, the ids are positions. Otherwise they may have any type: the distinct ones are found now,
        numbered in ascending order, and are the matrix's `labels`. Rows with a null in any of the three are left out.

        >>> t = gr.table.from_arrow({"user": ["ann", "bob", "ann"], "film": [70, 70, 12], "stars": [5, 3, 4]})
        >>> t.to_sparse("user", "film", "stars").to_dense().compute()
        array([[4., 5.],
               [0., 3.]])
        """
        return wrap(self._query.to_sparse([row, column], value, shape))


class GroupBy:
    """A table's rows in groups. Each result has a row for each group, in ascending order of the keys."""

    __module__ = "girih.table"
    __slots__ = ("_keys", "_query")

    def __init__(self, query: Query, keys: list[Expression]) -> None:
        # Wrong keys raise here, and not at the next call.
        query.aggregate(keys, [])
        self._query, self._keys = query, keys

    def __repr__(self) -> str:
        return "<a table's rows in groups; go on with agg, len, sum or the like>"

    def agg(self, *aggs: object, **named_aggs: object) -> Table:
        """The keys, and these aggregates or expressions of them."""
        return Table(self._query.aggregate(self._keys, columns(aggs, named_aggs)))

    def len(self, name: str = "len") -> Table:
        """The number of rows."""
        return self.agg(_functions.len().alias(name))

    def sum(self) -> Table:
        """The sum of each other column."""
        return self.agg(col("*").sum())

    def mean(self) -> Table:
        """The mean of each other column."""
        return self.agg(col("*").mean())

    def median(self) -> Table:
        """The median of each other column."""
        return self.agg(col("*").median())

    def min(self) -> Table:
        """The least value of each other column."""
        return self.agg(col("*").min())

    def max(self) -> Table:
        """The greatest value of each other column."""
        return self.agg(col("*").max())

    def first(self) -> Table:
        """The first value of each other column."""
        return self.agg(col("*").first())

    def last(self) -> Table:
        """The last value of each other column."""
        return self.agg(col("*").last())

    def n_unique(self) -> Table:
        """The number of distinct values of each other column."""
        return self.agg(col("*").n_unique())
