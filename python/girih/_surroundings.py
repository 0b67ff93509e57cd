"""What the names in a lifted function stand for. The engine reads its source, and asks about each name from outside."""

from __future__ import annotations

import builtins
import inspect
import math
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

MISSING = object()
_LIBRARIES = (builtins, math, np)


class Wrapper:
    """The base of `Parallel`, which this module must recognise but cannot import."""

    py_func: FunctionType


def source_of(function: FunctionType) -> tuple[str, str, int]:
    """Its text, its file, and the line on which the text starts."""
    code = function.__code__
    place = f"{code.co_filename}, line {code.co_firstlineno}"
    if code.co_name == "<lambda>":
        raise TypeError(f"{place}: a lambda cannot be lifted; write a function with `def` instead")
    try:
        # The function itself would lead to whatever a decorator has wrapped.
        lines, first = inspect.getsourcelines(code)
    except OSError:
        cause = f"`{code.co_name}` cannot be lifted, because its source is not at hand"
        raise TypeError(f"{place}: {cause}; define it in a file or a notebook instead") from None
    return "".join(lines), code.co_filename, first


class Surroundings:
    """The functions that one lifted function calls, by number, with itself first."""

    def __init__(self, function: FunctionType) -> None:
        self._functions = [function]
        self._answered: dict[tuple[int, str], object] = {}

    def look_up(self, number: int, name: str) -> Any:
        """The value of a name without dots, or `MISSING`."""
        function = self._functions[number]
        if name in function.__code__.co_freevars and function.__closure__:
            try:
                return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
            except ValueError:
                return MISSING
        return function.__globals__.get(name, getattr(builtins, name, MISSING))

    def meaning(self, number: int, name: str) -> str | tuple[int, tuple[str, str, int]] | None:
        owner, value = self._resolve(number, name)
        answer = _full_name(owner, name.rpartition(".")[2], value) or self._function(value)
        if answer is not None:
            self._answered[number, name] = value
        return answer

    def have_changed(self) -> bool:
        """Whether a name now means another function, as when a notebook's cell has been run again."""
        return any(self._resolve(*key)[1] is not value for key, value in self._answered.items())

    def _resolve(self, number: int, name: str) -> tuple[object, Any]:
        """The module that has a dotted name's value, and that value. No other object is asked for an attribute."""
        first, *rest = name.split(".")
        owner, value = None, self.look_up(number, first)
        for attribute in rest:
            owner, value = value, getattr(value, attribute, MISSING) if isinstance(value, ModuleType) else MISSING
        return owner, value

    def _function(self, value: object) -> tuple[int, tuple[str, str, int]] | None:
        function = value.py_func if isinstance(value, Wrapper) else value
        if not isinstance(function, FunctionType):
            return None
        if function not in self._functions:
            self._functions.append(function)
        return self._functions.index(function), source_of(function)


def _full_name(owner: object, attribute: str, value: object) -> str | None:
    """For what belongs to one of the libraries that the engine knows."""
    if isinstance(owner, ModuleType) and owner.__name__.partition(".")[0] in ("math", "numpy", "numba", "random"):
        return f"{owner.__name__}.{attribute}" if callable(value) or isinstance(value, float) else None
    name = getattr(value, "__name__", None) if callable(value) else None
    if not isinstance(name, str):
        return None
    if name == "prange" and str(getattr(value, "__module__", "")).startswith("numba"):
        return "numba.prange"
    return next((f"{module.__name__}.{name}" for module in _LIBRARIES if vars(module).get(name) is value), None)
