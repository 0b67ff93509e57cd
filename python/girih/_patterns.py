"""Parallel patterns.

A body is not run on the data. It is called with traced arrays, which stand for any item, and what it does with them
becomes the pattern. It may be called more than once, so it should have no side effects. Wherever a pattern takes or
gives an array, it takes or gives tuples of arrays too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex

from . import _girih
from ._arguments import Integers, count, real
from ._array import Array, Operand, wrap
from ._bodies import FreeBody, check_outline, flatten, keeping, length_node, rebuild
from ._convert import array_node, operand
from ._girih import Node


def map(f: Callable[..., object], /, *xs: object) -> Any:
    """`f` on each item along the first axis of `xs`, whose lengths must agree. The results are stacked."""
    body = FreeBody(f, xs)
    results = _girih.map(body, flatten(xs))
    return rebuild(body.result, results)


def tabulate(shape: Integers, f: Callable[..., object], /) -> Any:
    """`f(i, j, ...)` at each index of `shape`. If `f` returns arrays, their axes follow those of `shape`.

    The indices are int64 scalars, which can index girih arrays: `x[i + 1]`, `x[positions[i]]`. A length may be an
    integer scalar that is yet to be computed.
    """
    extents = [length_node("a length", length) for length in (shape if isinstance(shape, Sequence) else [shape])]
    body = FreeBody(f, tuple(extents))
    results = _girih.tabulate(body, extents)
    return rebuild(body.result, results)


def reduce(f: Callable[[Any, Any], object], x: object, identity: object) -> Any:
    """The items along the first axis of `x`, combined in order by `f(earlier, later)`.

    `f` must be associative, with `identity` as its neutral element.
    """
    check_outline("the identity", identity, x)
    return rebuild(x, _girih.reduce(keeping(f, (x, x)), flatten(x), flatten(identity)))


def scan(f: Callable[[Any, Any], object], x: object, identity: object) -> Any:
    """For each item along the first axis of `x`, what `gr.reduce` gives for it and all before it."""
    check_outline("the identity", identity, x)
    return rebuild(x, _girih.scan(keeping(f, (x, x)), flatten(x), flatten(identity)))


def filter(pred: Callable[[Any], object], x: object) -> Any:
    """The items along the first axis of `x` for which `pred` is true, in order."""
    return rebuild(x, _girih.filter(FreeBody(pred, (x,)), flatten(x)))


def flat_map(f: Callable[..., object], /, *xs: object) -> Any:
    """The arrays that `f` gives for the items of `xs`, joined in order along their first axis, which may vary."""
    body = FreeBody(f, xs)
    results = _girih.flat_map(body, flatten(xs))
    return rebuild(body.result, results)


def scatter(
    x: Operand, indices: Operand, values: Operand, combine: Callable[[Array, Array], object] | None = None
) -> Array:
    """A copy of `x` in which `values` replace the items at `indices`. Where an index repeats, the last wins.

    With `combine`, each item becomes `combine(item, value)` instead, for each of its values in order.
    """
    body = None if combine is None else keeping(combine, (x, x))
    return wrap(_girih.scatter(array_node(x), array_node(indices), operand(values), body))


def segments(offsets: Operand, values: Operand) -> Array:
    """The rows `values[offsets[i]:offsets[i + 1]]`, of any lengths, for `gr.map`, `gr.flat_map` or an index."""
    return wrap(_girih.segments(array_node(offsets), array_node(values)))


def lookup(keys: Operand, queries: Operand) -> Array:
    """For each of `queries`, the position of the first equal element of the vector `keys`, or -1."""
    return wrap(_girih.lookup(array_node(keys), operand(queries)))


def while_loop(condition: Callable[[Any], object], step: Callable[[Any], object], init: object) -> Any:
    """Applies `step` to the state for as long as `condition` holds for it, and gives the last state.

    The step must keep the state's shapes and types. The loop is planned and compiled once.
    """

    def holds(nodes: list[Node]) -> Node:
        return operand(condition(rebuild(init, nodes)))

    return rebuild(init, _girih.while_loop(holds, keeping(step, (init,)), flatten(init)))


def until_converged(
    step: Callable[[Any], object], init: object, tol: float = 1e-6, max_iter: SupportsIndex = 100
) -> Any:
    """Applies `step` until it moves no element by more than `tol`, or `max_iter` times, and gives the last state."""
    tolerance, rounds = real("tol", tol), count("max_iter", max_iter)
    return rebuild(init, _girih.until_converged(keeping(step, (init,)), flatten(init), tolerance, rounds))
