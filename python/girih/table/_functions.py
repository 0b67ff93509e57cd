"""The functions that start an expression."""

from __future__ import annotations

from collections.abc import Iterable

from .._girih import Expression
from ._expressions import Expr, column, columns, flattened, operand


def col(name: str | Iterable[str], *more_names: str) -> Expr:
    """A table's column. Several names, or "*" for all, repeat the expression around them for each."""
    if isinstance(name, str) and not more_names:
        return all() if name == "*" else Expr(Expression.column(name))
    return Expr(Expression.columns(flattened([name, *more_names])))


def all() -> Expr:
    """Each column in turn, but for the keys of a `group_by`."""
    return Expr(Expression.columns(None))


def lit(value: object, dtype: object = None) -> Expr:
    """A constant: a number, a string, a date, a datetime, a timedelta, a Decimal or `None`."""
    literal = Expr(operand(value))
    return literal if dtype is None else literal.cast(dtype)


def len() -> Expr:
    """The number of rows."""
    return Expr(Expression.call("rows", []))


def coalesce(*exprs: object) -> Expr:
    """The first of these that is not null."""
    return Expr(Expression.call("coalesce", columns(exprs)))


def concat_str(*exprs: object, separator: str = "", ignore_nulls: bool = False) -> Expr:
    """The text of these columns, joined. With `ignore_nulls`, a null is left out and does not spoil the rest."""
    return Expr(Expression.concat_str(columns(exprs), separator, ignore_nulls))


def date(year: object, month: object, day: object) -> Expr:
    """The date with these parts. One that does not exist is an error."""
    return Expr(Expression.call("date", [column(year), column(month), column(day)]))


def conjunction(predicates: Iterable[object], constraints: dict[str, object]) -> Expression:
    """That all the predicates hold, and that each named column has its value."""
    conditions = columns(predicates) + [(col(name) == value)._expression for name, value in constraints.items()]
    if not conditions:
        raise TypeError("at least one condition is needed")
    for other in conditions[1:]:
        conditions[0] = Expression.call("&", [conditions[0], other])
    return conditions[0]


def when(*predicates: object, **constraints: object) -> When:
    """Starts `when(a).then(x).when(b).then(y).otherwise(z)`. Strings there name columns, so write `gr.lit("text")`.

    >>> size = gr.when(gr.col("n") < 5).then(gr.lit("few")).otherwise(gr.lit("many"))
    >>> gr.table.from_arrow({"n": [1, 9]}).select(size=size).compute().to_pydict()
    {'size': ['few', 'many']}
    """
    return When([], conjunction(predicates, constraints))


class When:
    """A condition that waits for its `then`."""

    def __init__(self, earlier: list[tuple[Expression, Expression]], condition: Expression) -> None:
        self._earlier, self._condition = earlier, condition

    def __repr__(self) -> str:
        return "<a condition; go on with then>"

    def then(self, statement: object) -> Then:
        """The value where this is the first condition to hold."""
        return Then([*self._earlier, (self._condition, column(statement))])


class Then(Expr):
    """By itself it is null where no condition holds."""

    __slots__ = ("_branches",)

    def __init__(self, branches: list[tuple[Expression, Expression]]) -> None:
        self._branches = branches
        super().__init__(self.otherwise(None)._expression)

    def when(self, *predicates: object, **constraints: object) -> When:
        """A further condition."""
        return When(self._branches, conjunction(predicates, constraints))

    def otherwise(self, statement: object) -> Expr:
        """The value where no condition holds."""
        rest = column(statement)
        for condition, value in reversed(self._branches):
            rest = Expression.call("when", [condition, value, rest])
        return Expr(rest)
