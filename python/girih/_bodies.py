"""The bodies of patterns. Users' functions take and give nested tuples, and the engine flat lists of nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._arguments import count
from ._array import Array, wrap
from ._convert import operand
from ._girih import Node


def _leaves(values: object) -> Iterator[object]:
    if isinstance(values, tuple):
        for value in values:
            yield from _leaves(value)
    else:
        yield values


def flatten(values: object) -> list[Node]:
    return [operand(leaf) for leaf in _leaves(values)]


def rebuild(template: object, nodes: Iterable[Node]) -> Any:
    """The tuples of `template`, with the next node's array in each place."""
    nodes = iter(nodes)
    if not isinstance(template, tuple):
        return wrap(next(nodes))
    return getattr(template, "_make", tuple)([rebuild(part, nodes) for part in template])


def _outline(values: object) -> str:
    return f"({', '.join(_outline(value) for value in values)})" if isinstance(values, tuple) else "array"


def _returned(result: object) -> list[Node]:
    if result is None:
        raise TypeError("the function must return an array, a number or a tuple of them, but it returned None")
    return flatten(result)


def check_outline(name: str, values: object, template: object) -> None:
    if _outline(values) != _outline(template):
        raise ValueError(f"{name} must have the form {_outline(template)}, not {_outline(values)}")


def keeping(f: Callable[..., object], parameters: tuple[object, ...]) -> Callable[[list[Node]], list[Node]]:
    """A body whose result has the form of each of its parameters."""

    def body(nodes: list[Node]) -> list[Node]:
        result = f(*rebuild(parameters, nodes))
        flat = _returned(result)
        check_outline("the function's result", result, parameters[0])
        return flat

    return body


class FreeBody:
    """A body whose result may have any form, which the pattern's result then has too."""

    def __init__(self, f: Callable[..., object], parameters: tuple[object, ...]) -> None:
        self.f, self.parameters = f, parameters
        self.result: object = None

    def __call__(self, nodes: list[Node]) -> list[Node]:
        self.result = self.f(*rebuild(self.parameters, nodes))
        return _returned(self.result)


def length_node(name: str, length: Any) -> Node:
    """A number, or an integer scalar that is computed or traced."""
    return operand(length if isinstance(length, Array) else count(name, length))
