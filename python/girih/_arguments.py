"""Checks of plain arguments, so that a wrong one is refused by name."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy as np

from ._girih import DeviceError

Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = Integers | None


def _check_untraced(name: str, value: object) -> None:
    if getattr(getattr(value, "_node", None), "is_traced", False):
        raise TypeError(f"{name} must be the same for every item, so it cannot be a traced value")


def integer(name: str, value: Any) -> int:
    _check_untraced(name, value)
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    if abs(number) > sys.maxsize:
        raise ValueError(f"{name} is too large")
    return number


def clamped(name: str, position: Any) -> int:
    """A position or an offset. One that is too large for the engine is beyond every axis, as the largest is."""
    _check_untraced(name, position)
    return max(-sys.maxsize, min(operator.index(position), sys.maxsize))


def count(name: str, value: Any) -> int:
    number = integer(name, value)
    if number < 0:
        raise ValueError(f"{name} cannot be negative, but it is {number}")
    return number


def real(name: str, value: Any) -> float:
    if type(value) in (int, float):
        return float(value)
    _check_untraced(name, value)
    if not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return float(value)


def one_of(name: str, value: object, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value


def listed(values: Any) -> Any:
    is_several = isinstance(values, Sequence) or (isinstance(values, np.ndarray) and values.ndim > 0)
    return values if is_several else [values]


def integers(name: str, values: Integers) -> list[int]:
    return [integer(name, value) for value in listed(values)]


def known_length(length: object) -> int:
    if length is None:
        raise TypeError("a length cannot be None; where x.shape has None, use x.length(axis) or gr.zeros_like(x)")
    return count("the length of an axis", length)


def axes(axis: Axes) -> list[int] | None:
    return None if axis is None else integers("an axis", axis)


def check_device(device: str | None) -> None:
    """The Array API gives each array a device. Here a computation has one, and an array does not."""
    if device not in (None, "cpu"):
        raise DeviceError(
            f"arrays live on the host, so their device is 'cpu', not {device!r}; "
            f"to compute on another, use `with gr.options(device={device!r}):`"
        )
