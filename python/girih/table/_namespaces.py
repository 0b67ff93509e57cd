"""The functions of strings and of times."""

from __future__ import annotations

from .._girih import Expression
from ._expressions import Expr
from ._types import Date, type_name


class _Namespace:
    __slots__ = ("_expression",)

    def __init__(self, expression: Expression) -> None:
        self._expression = expression

    def _call(self, name: str) -> Expr:
        return Expr(Expression.call(name, [self._expression]))


class Pieces:
    """The pieces of a split string. There are no columns of lists, so take one of them."""

    __slots__ = ("_expression", "_separator")

    def __init__(self, expression: Expression, separator: str) -> None:
        self._expression, self._separator = expression, separator

    def __repr__(self) -> str:
        return "<the pieces of a string; take one with .list.get(i)>"

    @property
    def list(self) -> Pieces:
        """The same pieces, as Polars spells it."""
        return self

    def get(self, index: int, *, null_on_oob: bool = True) -> Expr:
        """One piece, or null if there are too few. A negative index counts from the end."""
        if not null_on_oob:
            raise NotImplementedError("a missing piece is always null")
        return Expr(self._expression.split_part(self._separator, index))

    def first(self) -> Expr:
        """The first piece."""
        return self.get(0)

    def last(self) -> Expr:
        """The last piece."""
        return self.get(-1)

    def len(self) -> Expr:
        """The number of pieces."""
        return Expr(self._expression.matches("count_matches", self._separator, True)) + 1


class StringFunctions(_Namespace):
    """Lengths and positions count characters. Patterns are regular expressions as in Polars, unless `literal`."""

    __slots__ = ()

    def len_chars(self) -> Expr:
        """The number of characters."""
        return self._call("len_chars")

    def len_bytes(self) -> Expr:
        """The number of bytes in UTF-8."""
        return self._call("len_bytes")

    def to_lowercase(self) -> Expr:
        """In lower case."""
        return self._call("to_lowercase")

    def to_uppercase(self) -> Expr:
        """In upper case."""
        return self._call("to_uppercase")

    def starts_with(self, prefix: str) -> Expr:
        """Whether it starts with this text."""
        return Expr(self._expression.with_text("starts_with", prefix))

    def ends_with(self, suffix: str) -> Expr:
        """Whether it ends with this text."""
        return Expr(self._expression.with_text("ends_with", suffix))

    def strip_chars(self, characters: str | None = None) -> Expr:
        """Without any of these characters, or else without white space, at either end."""
        return Expr(self._expression.with_text("strip_chars", characters))

    def strip_chars_start(self, characters: str | None = None) -> Expr:
        """As `strip_chars`, at the start alone."""
        return Expr(self._expression.with_text("strip_chars_start", characters))

    def strip_chars_end(self, characters: str | None = None) -> Expr:
        """As `strip_chars`, at the end alone."""
        return Expr(self._expression.with_text("strip_chars_end", characters))

    def strip_prefix(self, prefix: str) -> Expr:
        """Without this start, if it has it."""
        return Expr(self._expression.with_text("strip_prefix", prefix))

    def strip_suffix(self, suffix: str) -> Expr:
        """Without this end, if it has it."""
        return Expr(self._expression.with_text("strip_suffix", suffix))

    def contains(self, pattern: str, *, literal: bool = False) -> Expr:
        """Whether the pattern matches anywhere."""
        return Expr(self._expression.matches("contains", pattern, literal))

    def count_matches(self, pattern: str, *, literal: bool = False) -> Expr:
        """The number of matches, which do not overlap."""
        return Expr(self._expression.matches("count_matches", pattern, literal))

    def extract(self, pattern: str, group_index: int = 1) -> Expr:
        """What a group of the first match holds, or null. Group 0 is the whole match."""
        return Expr(self._expression.extract(pattern, group_index))

    def replace(self, pattern: str, value: str, *, literal: bool = False, n: int = 1) -> Expr:
        """The first `n` matches replaced by `value`, in which `$1` and `${name}` are groups."""
        return Expr(self._expression.substitute(pattern, value, literal, None if n < 0 else n))

    def replace_all(self, pattern: str, value: str, *, literal: bool = False) -> Expr:
        """As `replace`, for every match."""
        return self.replace(pattern, value, literal=literal, n=-1)

    def slice(self, offset: int, length: int | None = None) -> Expr:
        """At most `length` characters from `offset` on, which is from the end if it is negative."""
        return Expr(self._expression.substring(offset, length))

    def split(self, by: str) -> Pieces:
        """The pieces between separators, of which `.list.get(i)` takes one. See also `Table.split`."""
        return Pieces(self._expression, by)

    def pad_start(self, length: int, fill_char: str = " ") -> Expr:
        """Lengthened at the start."""
        return Expr(self._expression.pad("pad_start", length, fill_char))

    def pad_end(self, length: int, fill_char: str = " ") -> Expr:
        """Lengthened at the end."""
        return Expr(self._expression.pad("pad_end", length, fill_char))

    def zfill(self, length: int) -> Expr:
        """Lengthened by zeros, after any sign."""
        return Expr(self._expression.pad("zfill", length, "0"))

    def to_date(self, format: str | None = None, *, strict: bool = True) -> Expr:
        """The date in a `strptime` format, or in ISO 8601. Any other text is an error that names it, or else null."""
        return Expr(self._expression.parse_time(format, None, None, strict))

    def to_datetime(
        self, format: str | None = None, *, time_unit: str = "us", time_zone: str | None = None, strict: bool = True
    ) -> Expr:
        """As `to_date`. Text without an offset is local to the zone, and without a zone an offset gives UTC."""
        return Expr(self._expression.parse_time(format, time_unit, time_zone, strict))

    def strptime(self, dtype: object, format: str | None = None, *, strict: bool = True) -> Expr:
        """`to_date` or `to_datetime`, by the type."""
        kind, _, rest = type_name(dtype).partition("[")
        if kind == Date:
            return self.to_date(format, strict=strict)
        if kind != "datetime":
            raise TypeError(f"strptime gives a date or a datetime, not {type_name(dtype)}")
        unit, _, zone = rest.rstrip("]").partition(", ")
        return self.to_datetime(format, time_unit=unit or "us", time_zone=zone or None, strict=strict)


class TimeFunctions(_Namespace):
    """A datetime with a time zone is read in that zone."""

    __slots__ = ()

    def year(self) -> Expr:
        """The year."""
        return self._call("year")

    def quarter(self) -> Expr:
        """From 1 to 4."""
        return self._call("quarter")

    def month(self) -> Expr:
        """From 1 to 12."""
        return self._call("month")

    def week(self) -> Expr:
        """The ISO week, from 1 to 53."""
        return self._call("week")

    def day(self) -> Expr:
        """The day of the month."""
        return self._call("day")

    def weekday(self) -> Expr:
        """From 1 for Monday to 7."""
        return self._call("weekday")

    def ordinal_day(self) -> Expr:
        """The day of the year, from 1."""
        return self._call("ordinal_day")

    def hour(self) -> Expr:
        """From 0 to 23."""
        return self._call("hour")

    def minute(self) -> Expr:
        """From 0 to 59."""
        return self._call("minute")

    def second(self) -> Expr:
        """From 0 to 59."""
        return self._call("second")

    def date(self) -> Expr:
        """The date."""
        return self._call("date")

    def total_days(self) -> Expr:
        """A duration in whole days."""
        return self._call("total_days")

    def total_hours(self) -> Expr:
        """A duration in whole hours."""
        return self._call("total_hours")

    def total_minutes(self) -> Expr:
        """A duration in whole minutes."""
        return self._call("total_minutes")

    def total_seconds(self) -> Expr:
        """A duration in whole seconds."""
        return self._call("total_seconds")

    def total_milliseconds(self) -> Expr:
        """A duration in whole milliseconds."""
        return self._call("total_milliseconds")

    def truncate(self, every: str) -> Expr:
        """The start of the period, such as "1mo", "1w" or "15m", that it lies in."""
        return Expr(self._expression.with_text("truncate", every))

    def offset_by(self, by: str) -> Expr:
        """Moved by an interval, such as "1y2mo" or "-3d". A day that the new month lacks becomes its last."""
        return Expr(self._expression.with_text("offset_by", by))

    def convert_time_zone(self, time_zone: str) -> Expr:
        """The same instant in another zone."""
        return Expr(self._expression.with_text("convert_time_zone", time_zone))

    def replace_time_zone(self, time_zone: str | None = None) -> Expr:
        """The same local time in another zone, or in none."""
        return Expr(self._expression.with_text("replace_time_zone", time_zone))

    def strftime(self, format: str) -> Expr:
        """As text in this format."""
        return Expr(self._expression.with_text("strftime", format))

    to_string = strftime

    def epoch(self, time_unit: str = "us") -> Expr:
        """The "s", "ms", "us" or "ns" since 1970."""
        return Expr(self._expression.epoch(time_unit))
