"""The types of columns, which are their names, and Python's values as constants."""

from __future__ import annotations

import datetime
import decimal
import sys
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from .._dtypes import name_of

# A kind or a type, and the value as whichever of the three suits it.
Constant: TypeAlias = tuple[str, int, float, str | None]

Boolean, String, Date = "bool", "string", "date"
Int8, Int16, Int32, Int64 = "int8", "int16", "int32", "int64"
UInt8, UInt16, UInt32, UInt64 = "uint8", "uint16", "uint32", "uint64"
Float32, Float64 = "float32", "float64"

_MOST_DIGITS = 18
_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)


def Datetime(time_unit: str = "us", time_zone: str | None = None) -> str:
    """The type of a time in "s", "ms", "us" or "ns".

    >>> gr.table.Datetime("ms", "Europe/Paris")
    'datetime[ms, Europe/Paris]'
    """
    return f"datetime[{time_unit}]" if time_zone is None else f"datetime[{time_unit}, {time_zone}]"


def Duration(time_unit: str = "us") -> str:
    """The type of a length of time."""
    return f"duration[{time_unit}]"


def Decimal(precision: int | None = None, scale: int = 0) -> str:
    """The type of a number with at most 18 digits, of which `scale` follow the point."""
    return f"decimal({_MOST_DIGITS if precision is None else precision}, {scale})"


_OF_PYTHON: dict[object, str] = {
    str: String,
    datetime.date: Date,
    datetime.datetime: Datetime(),
    datetime.timedelta: Duration(),
    Datetime: Datetime(),
    Duration: Duration(),
}


def type_name(given: Any) -> str:
    """The name of one of these types, or of Python's, NumPy's, Arrow's or Polars'."""
    if isinstance(given, str):
        return given
    if callable(given) and given in _OF_PYTHON:
        return _OF_PYTHON[given]
    if (polars := sys.modules.get("polars")) and polars.datatypes.is_polars_dtype(given):
        given = polars.Series([], dtype=given).to_arrow().type
    if (arrow := sys.modules.get("pyarrow")) and isinstance(given, arrow.DataType):
        return _of_arrow(arrow.types, given)
    if given is None:
        raise TypeError("None is not the type of a column")
    return name_of(given)


def _of_arrow(types: Any, given: Any) -> str:
    if types.is_timestamp(given):
        return Datetime(given.unit, given.tz)
    if types.is_duration(given):
        return Duration(given.unit)
    if types.is_decimal(given):
        return Decimal(given.precision, given.scale)
    if types.is_date(given):
        return Date
    if types.is_dictionary(given):
        return _of_arrow(types, given.value_type)
    return String if "string" in str(given) else {"double": Float64, "float": Float32}.get(str(given), str(given))


def constant(value: Any) -> Constant:
    if isinstance(value, (np.datetime64, np.timedelta64)) or hasattr(value, "asm8"):
        return _of_numpy_time(value)
    if isinstance(value, np.generic):
        value = value.item()
    elif hasattr(value, "as_py"):
        value = value.as_py()
    if value is None:
        return "null", 0, 0.0, None
    if isinstance(value, int):
        if value.bit_length() > 64:
            raise ValueError(f"the integer {value} does not fit in 64 bits")
        return "bool" if isinstance(value, bool) else "integer", int(value), 0.0, None
    if isinstance(value, float):
        return "float", 0, value, None
    if isinstance(value, str):
        return "string", 0, 0.0, value
    if isinstance(value, datetime.datetime):
        since = value.replace(tzinfo=None) - _EPOCH - (value.utcoffset() or datetime.timedelta())
        return Datetime("us", _zone_of(value)), since // _MICROSECOND, 0.0, None
    if isinstance(value, datetime.date):
        return Date, (value - _EPOCH.date()).days, 0.0, None
    if isinstance(value, datetime.timedelta):
        return Duration(), value // _MICROSECOND, 0.0, None
    if isinstance(value, decimal.Decimal):
        return _of_decimal(value)
    raise TypeError(f"{type(value).__name__} cannot be a constant in an expression: {value!r:.60}")


def constants(values: Any) -> list[Constant]:
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        raise TypeError(f"a list of values is needed, not {values!r:.60}")
    return [constant(value) for value in (np.asarray(values) if hasattr(values, "is_sparse") else values)]


def _zone_of(value: Any) -> str | None:
    zone = getattr(value, "tzinfo", None)
    return None if zone is None else getattr(zone, "key", None) or "UTC"


def _of_numpy_time(given: Any) -> Constant:
    value = getattr(given, "asm8", given)
    if np.isnat(value):
        return constant(None)
    kind, unit = value.dtype.kind, np.datetime_data(value.dtype)[0]
    if kind == "M" and unit in "YMWD":
        return Date, int(value.astype("M8[D]").astype(np.int64)), 0.0, None
    unit = unit if unit in ("ms", "us", "ns") else "s"
    name = Datetime(unit, _zone_of(given)) if kind == "M" else Duration(unit)
    return name, int(value.astype(f"{kind}8[{unit}]").astype(np.int64)), 0.0, None


def _of_decimal(value: decimal.Decimal) -> Constant:
    exponent = value.as_tuple().exponent
    if not isinstance(exponent, int) or max(value.adjusted() + 1, 0) + max(-exponent, 0) > _MOST_DIGITS:
        return constant(float(value))
    scale = max(-exponent, 0)
    numerator, denominator = value.as_integer_ratio()
    return Decimal(None, scale), numerator * 10**scale // denominator, 0.0, None
