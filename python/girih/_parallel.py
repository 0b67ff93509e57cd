"""Functions written as plain loops, run as the parallel patterns that they are."""

from __future__ import annotations

import builtins
import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from ._advice import Advice, as_advice
from ._convert import Lazy, array_node
from ._dtypes import name_of
from ._girih import Input, Lifted
from ._surroundings import MISSING, Surroundings, Wrapper, source_of

P = ParamSpec("P")
R = TypeVar("R")


# Each array that cannot be written where it is, and its copy.
Copies = dict[tuple[Any, ...], tuple[Any, Any]]


class Parallel(Wrapper, Generic[P, R]):
    """A function that `parallel` has lifted. `py_func` is the function as it was written."""

    __module__ = "girih"

    def __init__(self, function: Callable[P, R]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"parallel takes a function written with `def`, not {type(function).__name__}")
        functools.update_wrapper(self, function)
        self.py_func: Any = function
        self._source = source_of(function)
        self._signature = inspect.signature(function, follow_wrapped=False)
        self._read: tuple[Lifted, Surroundings, list[tuple[int | None, str]]] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        lifted, surroundings, names = self._lifted()
        values = [self._value(bound.arguments, surroundings, *name) for name in names]
        copies: Copies = {}
        inputs = [_input(value, copies) for value in values]
        _check_apart(copies, values)
        try:
            outcome = lifted.call(inputs)
        finally:
            for original, copy in copies.values():
                original[...] = copy
        if outcome[0] == "raised":
            raise _exception(surroundings, *outcome[1:])
        result: R = _result(outcome, values, {})
        return result

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __reduce__(self) -> str:
        return str(self.py_func.__qualname__)

    def __repr__(self) -> str:
        return f"<girih.parallel function {self.py_func.__qualname__}>"

    def explain(self) -> Advice:
        """Each loop's pattern and why, and how the last call ran it."""
        return as_advice(*self._lifted()[0].advice())

    def _lifted(self) -> tuple[Lifted, Surroundings, list[tuple[int | None, str]]]:
        """The functions that it calls may be defined after it, so it is read when it is first needed."""
        if self._read is None or self._read[1].have_changed():
            surroundings = Surroundings(self.py_func)
            lifted = Lifted(self._source, surroundings.meaning)
            self._read = lifted, surroundings, lifted.inputs()
        return self._read

    def _value(self, arguments: dict[str, Any], surroundings: Surroundings, number: int | None, name: str) -> Any:
        first, *rest = name.split(".")
        value = arguments[first] if number is None else surroundings.look_up(number, first)
        if value is MISSING:
            raise NameError(f"{self._source[1]}, line {self._source[2]}: name {first!r} is not defined")
        return functools.reduce(getattr, rest, value)


def parallel(function: Callable[P, R]) -> Parallel[P, R]:
    """Runs a function of plain loops over arrays as parallel patterns, wherever that is proved to change nothing.

    It returns what the function returns, and changes its arguments as the function does; nothing else may use those
    during a call. Loops that cannot be proved parallel are compiled as serial loops. Sums of floats may be regrouped.
    A construct that cannot be lifted is a `TypeError` at the first call. `explain()` shows the advice on each loop.

    >>> @gr.parallel
    ... def count(keys, counts):
    ...     for key in keys:
    ...         counts[key] += 1
    >>> counts = np.zeros(3, int)
    >>> count(np.array([2, 0, 2]), counts)
    >>> counts
    array([1, 0, 2])
    >>> [loop["pattern"] for loop in count.explain().loops]
    ['group_by']
    """
    return function if isinstance(function, Parallel) else Parallel(function)


def _input(value: Any, copies: Copies) -> Input:
    """An array that cannot be written where it is gets a copy, which is added to `copies`."""
    if isinstance(value, (int, float)) and not isinstance(value, np.generic):
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            return Input.other("an integer of more than 64 bits")
        return _number(np.asarray(value, np.int64 if type(value) is int else None), is_python=True)
    try:
        if isinstance(value, (np.generic, np.ndarray, Lazy)) and value.shape == ():  # type: ignore[union-attr]
            return _number(np.asarray(value), is_python=False)
        if type(value) in (np.ndarray, np.memmap) and value.flags.writeable:
            name = name_of(value.dtype)
            return Input.writable(value, name) or _input(
                copies.setdefault(_elements(value), (value, value.astype(name)))[1], {}
            )
        # A subscript of these does not mean a position along the first axis.
        is_foreign = type(value) is np.matrix or hasattr(value, "iloc")
        if isinstance(value, (Lazy, list, tuple, range)) or (hasattr(value, "__array__") and not is_foreign):
            return Input.read_only(array_node(value))
    except (TypeError, ValueError) as error:
        return Input.other(f"unusable ({error})")
    return Input.other(f"of type {type(value).__name__}")


def _elements(array: Any) -> tuple[Any, ...]:
    return array.__array_interface__["data"], array.shape, array.strides, array.dtype


def _check_apart(copies: Copies, values: list[Any]) -> None:
    """A copy would hide its stores from the arrays that overlap the original."""
    for elements, (original, _) in copies.items():
        others = (value for value in values if isinstance(value, np.ndarray) and _elements(value) != elements)
        if any(np.shares_memory(original, other) for other in others):
            raise TypeError(
                "an array that is unaligned, or not in the machine's byte order, overlaps another; "
                "pass views of one aligned array"
            )


def _number(value: Any, is_python: bool) -> Input:
    name = name_of(value.dtype)
    return Input.number(name, int.from_bytes(value.astype(name).tobytes(), sys.byteorder), is_python)


def _result(outcome: tuple[Any, ...], inputs: list[Any], arrays: dict[int, Any]) -> Any:
    match outcome:
        case ("number", dtype, bits, is_python):
            number = np.array(bits, f"u{np.dtype(dtype).itemsize}").view(dtype)[()]
            return number.item() if is_python else number
        case ("input", position):
            return inputs[position]
        case ("array", number, computed):
            return arrays.setdefault(number, np.asarray(computed))
        case ("slice", whole, start, end):
            return _result(whole, inputs, arrays)[start:end]
        case ("tuple", items):
            return tuple(_result(item, inputs, arrays) for item in items)
    return None


def _exception(surroundings: Surroundings, number: int, name: str, message: str) -> BaseException:
    first, *rest = name.split(".")
    kind = functools.reduce(getattr, rest, getattr(builtins, first, None) or surroundings.look_up(number, first))
    if isinstance(kind, type) and issubclass(kind, BaseException):
        return kind(message) if message else kind()
    return kind if isinstance(kind, BaseException) else NameError(f"name {name!r} is not an exception")
