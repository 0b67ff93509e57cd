"""Expressions over a table's columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from .._arguments import one_of
from .._convert import Lazy
from .._girih import Expression
from ._types import constant, constants, type_name

if TYPE_CHECKING:
    from ._namespaces import StringFunctions, TimeFunctions

_NO_DEFAULT: Any = object()


def operand(value: object) -> Expression:
    """A string is a constant."""
    return value._expression if isinstance(value, Expr) else Expression.literal(constant(value))


def column(value: object) -> Expression:
    """A string names a column."""
    return Expression.column(value) if isinstance(value, str) else operand(value)


def flattened(values: Iterable[Any]) -> list[Any]:
    """Several arguments, or lists of them."""
    lists = (
        value if isinstance(value, Iterable) and not isinstance(value, (str, bytes)) else [value] for value in values
    )
    return [item for items in lists for item in items]


def _holds_names(array: Any) -> bool:
    return not isinstance(array, Lazy) and isinstance(next(iter(array), ""), str)


def columns(values: Iterable[Any], named: Mapping[str, Any] | None = None) -> list[Expression]:
    """A list here is of columns. Its numbers would each be a constant, which is never what is meant."""
    expressions: list[Expression] = []
    for value in values:
        if hasattr(value, "__array__") and not isinstance(value, np.generic) and not _holds_names(value):
            raise TypeError("an array cannot stand for a column here; add it with with_columns(name=array)")
        items = flattened([value])
        if items and items[0] is not value and not any(isinstance(item, (str, Expr)) for item in items):
            raise TypeError(f"columns or expressions are needed, not values: {value!r:.60}")
        expressions += map(column, items)
    return expressions + [column(value).with_text("alias", name) for name, value in (named or {}).items()]


def _operator(name: str, description: str | None = None, *, reflected: bool = False) -> Callable[[Expr, object], Expr]:
    def apply(self: Expr, other: object) -> Expr:
        operands = [self._expression, operand(other)]
        return Expr(Expression.call(name, operands[::-1] if reflected else operands))

    apply.__doc__ = description
    return apply


class Expr:
    """A column that is computed from others. Make one with `gr.col`, `gr.lit` or `gr.when`.

    A function of a null is null unless it says otherwise. Aggregates pass over nulls. They are for each group in `agg`
    or under `over`, and otherwise for the whole table.
    """

    __module__ = "girih.table"
    __slots__ = ("_expression",)
    # NumPy's scalars then leave their operators to this class.
    __array_ufunc__ = None

    def __init__(self, expression: Expression) -> None:
        self._expression = expression

    def __repr__(self) -> str:
        return repr(self._expression)

    def __bool__(self) -> NoReturn:
        raise TypeError("an expression has no truth value; use &, | and ~ with parentheses, or is_between and is_in")

    def _call(self, name: str, *others: Expression) -> Expr:
        return Expr(Expression.call(name, [self._expression, *others]))

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("floor_div"), _operator("floor_div", reflected=True)
    __mod__, __rmod__ = _operator("%"), _operator("%", reflected=True)
    __pow__, __rpow__ = _operator("pow", "The value to a power."), _operator("pow", reflected=True)
    __and__, __rand__ = _operator("&"), _operator("&", reflected=True)
    __or__, __ror__ = _operator("|"), _operator("|", reflected=True)
    __xor__, __rxor__ = _operator("^"), _operator("^", reflected=True)
    lt = __lt__ = _operator("lt", "Whether the value is less than the other.")
    le = __le__ = _operator("le", "Whether the value is at most the other.")
    gt = __gt__ = _operator("gt", "Whether the value is greater than the other.")
    ge = __ge__ = _operator("ge", "Whether the value is at least the other.")
    eq = __eq__ = _operator("eq", "Whether the values are equal. NaN equals itself.")  # type: ignore[assignment]
    ne = __ne__ = _operator("ne", "Whether the values differ.")  # type: ignore[assignment]
    pow = __pow__

    def __neg__(self) -> Expr:
        return self._call("negate")

    def not_(self) -> Expr:
        """The opposite, as `~` gives."""
        return self._call("not")

    __invert__ = not_

    def alias(self, name: str) -> Expr:
        """The same values under another name."""
        return Expr(self._expression.with_text("alias", name))

    def cast(self, dtype: object, *, strict: bool = True) -> Expr:
        """The values in another type. One that this cannot hold is an error that names it, or else null."""
        return Expr(self._expression.cast(type_name(dtype), strict))

    def is_in(self, other: Iterable[object]) -> Expr:
        """Whether the value is one of these. To look in a table, use a semi join."""
        return Expr(self._expression.is_in(constants(other)))

    def is_between(self, lower_bound: object, upper_bound: object, closed: str = "both") -> Expr:
        """Whether the value lies between the two. As in Polars, a string here names a column."""
        closed = one_of("closed", closed, "both", "left", "right", "none")
        above = self._call("ge" if closed in ("both", "left") else "gt", column(lower_bound))
        return above & self._call("le" if closed in ("both", "right") else "lt", column(upper_bound))

    def fill_null(self, value: object = None, strategy: str | None = None) -> Expr:
        """Nulls replaced by a value, or by a strategy: "forward", "backward", "min", "max", "mean", "zero", "one"."""
        if (value is None) == (strategy is None):
            raise ValueError("fill_null needs either a value or a strategy")
        if strategy in ("forward", "backward"):
            return self._call(f"{strategy}_fill")
        if strategy is not None:
            fillers = {"min": self.min(), "max": self.max(), "mean": self.mean(), "zero": 0, "one": 1}
            value = fillers[one_of("strategy", strategy, "forward", "backward", *fillers)]
        return self._call("fill_null", operand(value))

    def fill_nan(self, value: object) -> Expr:
        """NaN replaced by a value, which may be `None`."""
        return self._call("fill_nan", operand(value))

    def replace(self, old: Any, new: Any = _NO_DEFAULT) -> Expr:
        """Some values replaced by others, given as a mapping, or as two values or lists. The rest stay."""
        return self._replaced(old, new, self._expression)

    def replace_strict(self, old: Any, new: Any = _NO_DEFAULT, *, default: object = _NO_DEFAULT) -> Expr:
        """As `replace`, but the rest become `default`, or else are an error. So the result can have another type."""
        return self._replaced(old, new, None if default is _NO_DEFAULT else operand(default))

    def _replaced(self, old: Any, new: Any, default: Expression | None) -> Expr:
        if new is _NO_DEFAULT:
            if not isinstance(old, Mapping):
                raise TypeError("replace needs a mapping, or the old values and the new")
            old, new = old.keys(), old.values()
        old, new = constants(flattened([old])), constants(flattened([new]))
        if len(new) not in (1, len(old)):
            raise ValueError(f"{len(old)} values cannot be replaced by {len(new)}")
        return Expr(self._expression.replace(old, new * len(old) if len(new) == 1 else new, default))

    def clip(self, lower_bound: object = None, upper_bound: object = None) -> Expr:
        """The value moved to within the bounds."""
        return self._call("clip", column(lower_bound), column(upper_bound))

    def round(self, decimals: int = 0) -> Expr:
        """The nearest number with so many decimals, and the even one at a tie."""
        return Expr(self._expression.round(decimals))

    def log(self, base: float | None = None) -> Expr:
        """The logarithm, which by default is the natural one."""
        natural = self._call("log")
        return natural if base is None else natural / Expr(operand(float(base))).log()

    def is_not_nan(self) -> Expr:
        """Whether the value is not NaN."""
        return ~self.is_nan()

    def var(self, ddof: int = 1) -> Expr:
        """The variance. A large offset does it no harm."""
        return Expr(self._expression.var(ddof))

    def std(self, ddof: int = 1) -> Expr:
        """The standard deviation."""
        return self.var(ddof).sqrt()

    def quantile(self, quantile: float, interpolation: str = "linear") -> Expr:
        """The exact quantile, interpolated linearly."""
        one_of("interpolation", interpolation, "linear")
        return Expr(self._expression.quantile(quantile))

    def over(self, *partition_by: object) -> Expr:
        """The same expression, with its aggregates taken for each row over the rows that have its keys."""
        return self._call("over", *columns(partition_by))

    def is_null(self) -> Expr:
        """Whether the value is null."""
        return self._call("is_null")

    def is_not_null(self) -> Expr:
        """Whether the value is not null."""
        return self._call("is_not_null")

    def is_nan(self) -> Expr:
        """Whether the value is NaN."""
        return self._call("is_nan")

    def is_finite(self) -> Expr:
        """Whether the value is neither infinite nor NaN."""
        return self._call("is_finite")

    def abs(self) -> Expr:
        """The magnitude."""
        return self._call("abs")

    __abs__ = abs

    def floor(self) -> Expr:
        """The value, rounded down."""
        return self._call("floor")

    def ceil(self) -> Expr:
        """The value, rounded up."""
        return self._call("ceil")

    def sqrt(self) -> Expr:
        """The square root."""
        return self._call("sqrt")

    def exp(self) -> Expr:
        """The exponential."""
        return self._call("exp")

    def log10(self) -> Expr:
        """The logarithm to the base 10."""
        return self._call("log10")

    def log1p(self) -> Expr:
        """The natural logarithm of one more than the value."""
        return self._call("log1p")

    def sin(self) -> Expr:
        """The sine."""
        return self._call("sin")

    def cos(self) -> Expr:
        """The cosine."""
        return self._call("cos")

    def forward_fill(self) -> Expr:
        """Each null replaced by the last value before it."""
        return self._call("forward_fill")

    def backward_fill(self) -> Expr:
        """Each null replaced by the first value after it."""
        return self._call("backward_fill")

    def cum_sum(self) -> Expr:
        """The sum of each value and all before it."""
        return self._call("cum_sum")

    def count(self) -> Expr:
        """The number of values that are not null."""
        return self._call("count")

    def null_count(self) -> Expr:
        """The number of nulls."""
        return self._call("null_count")

    def len(self) -> Expr:
        """The number of rows."""
        return self._call("len")

    def n_unique(self) -> Expr:
        """The exact number of distinct values, of which null is one."""
        return self._call("n_unique")

    def sum(self) -> Expr:
        """The sum, which is zero for no values."""
        return self._call("sum")

    def mean(self) -> Expr:
        """The mean, which is null for no values."""
        return self._call("mean")

    def median(self) -> Expr:
        """The middle value, or the mean of the middle two."""
        return self._call("median")

    def min(self) -> Expr:
        """The least value."""
        return self._call("min")

    def max(self) -> Expr:
        """The greatest value."""
        return self._call("max")

    def first(self) -> Expr:
        """The value in the first row."""
        return self._call("first")

    def last(self) -> Expr:
        """The value in the last row."""
        return self._call("last")

    def any(self) -> Expr:
        """Whether any value is true."""
        return self._call("any")

    def all(self) -> Expr:
        """Whether no value is false."""
        return self._call("all")

    @property
    def dt(self) -> TimeFunctions:
        """The functions of a date, a datetime or a duration."""
        from ._namespaces import TimeFunctions

        return TimeFunctions(self._expression)

    # It comes last, since it hides the type of the same name.
    @property
    def str(self) -> StringFunctions:
        """The functions of a string."""
        from ._namespaces import StringFunctions

        return StringFunctions(self._expression)
