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
    """`f` on each item along the first axis of `xs`, whose lengths must agree. The results are stacked.

    >>> rows = gr.asarray([[1, 3], [2, 2]])
    >>> gr.map(lambda row, total: total * row / row.sum(), rows, [100, 10]).compute()
    array([[25., 75.],
           [ 5.,  5.]])
    """
    body = FreeBody(f, xs)
    results = _girih.map(body, flatten(xs))
    return rebuild(body.result, results)


def tabulate(shape: Integers, f: Callable[..., object], /) -> Any:
    """`f(i, j, ...)` at each index of `shape`. If `f` returns arrays, their axes follow those of `shape`.

    The indices are int64 scalars, which can index girih arrays: `x[i + 1]`, `x[positions[i]]`. A length may be an
    integer scalar that is yet to be computed.

    >>> x = gr.asarray([1, 4, 9, 16])
    >>> gr.tabulate(3, lambda i: x[i + 1] - x[i]).compute()
    array([3, 5, 7])
    """
    extents = [length_node("a length", length) for length in (shape if isinstance(shape, Sequence) else [shape])]
    body = FreeBody(f, tuple(extents))
    results = _girih.tabulate(body, extents)
    return rebuild(body.result, results)


def reduce(f: Callable[[Any, Any], object], x: object, identity: object) -> Any:
    """The items along the first axis of `x`, combined in order by `f(earlier, later)`.

    `f` must be associative, with `identity` as its neutral element.

    >>> int(gr.reduce(gr.bitwise_or, gr.asarray([1, 4, 5]), 0))
    5
    """
    check_outline("the identity", identity, x)
    return rebuild(x, _girih.reduce(keeping(f, (x, x)), flatten(x), flatten(identity)))


def scan(f: Callable[[Any, Any], object], x: object, identity: object) -> Any:
    """For each item along the first axis of `x`, what `gr.reduce` gives for it and all before it.

    >>> gr.scan(gr.maximum, gr.asarray([2, 1, 5, 3]), 0).compute()
    array([2, 2, 5, 5])
    """
    check_outline("the identity", identity, x)
    return rebuild(x, _girih.scan(keeping(f, (x, x)), flatten(x), flatten(identity)))


def filter(pred: Callable[[Any], object], x: object) -> Any:
    """The items along the first axis of `x` for which `pred` is true, in order.

    >>> gr.filter(lambda row: row.sum() > 3, gr.asarray([[1, 1], [2, 3]])).compute()
    array([[2, 3]])
    """
    return rebuild(x, _girih.filter(FreeBody(pred, (x,)), flatten(x)))


def flat_map(f: Callable[..., object], /, *xs: object) -> Any:
    """The arrays that `f` gives for the items of `xs`, joined in order along their first axis, which may vary.

    >>> gr.flat_map(gr.arange, [2, 0, 3]).compute()
    array([0, 1, 0, 1, 2])
    """
    body = FreeBody(f, xs)
    results = _girih.flat_map(body, flatten(xs))
    return rebuild(body.result, results)


def scatter(
    x: Operand, indices: Operand, values: Operand, combine: Callable[[Array, Array], object] | None = None
) -> Array:
    """A copy of `x` in which `values` replace the items at `indices`. Where an index repeats, the last wins.

    With `combine`, each item becomes `combine(item, value)` instead, for each of its values in order.

    >>> gr.scatter(gr.zeros(3), [2, 0, 2], [1, 5, 3]).compute()
    array([5., 0., 3.])
    >>> gr.scatter(gr.zeros(3), [2, 0, 2], [1, 5, 3], gr.add).compute()
    array([5., 0., 4.])
    """
    body = None if combine is None else keeping(combine, (x, x))
    return wrap(_girih.scatter(array_node(x), array_node(indices), operand(values), body))


def segments(offsets: Operand, values: Operand) -> Array:
    """The rows `values[offsets[i]:offsets[i + 1]]`, of any lengths, for `gr.map`, `gr.flat_map` or an index.

    >>> gr.map(gr.sum, gr.segments([0, 2, 2, 5], [1, 2, 10, 20, 30])).compute()
    array([ 3,  0, 60])
    """
    return wrap(_girih.segments(array_node(offsets), array_node(values)))


def lookup(keys: Operand, queries: Operand) -> Array:
    """For each of `queries`, the position of the first equal element of the vector `keys`, or -1.

    >>> gr.lookup([30, 10, 20], [20, 99, 30]).compute()
    array([ 2, -1,  0])
    """
    return wrap(_girih.lookup(array_node(keys), operand(queries)))


def while_loop(condition: Callable[[Any], object], step: Callable[[Any], object], init: object) -> Any:
    """Applies `step` to the state for as long as `condition` holds for it, and gives the last state.

    The step must keep the state's shapes and types. The loop is planned and compiled once.

    >>> value, rounds = gr.while_loop(lambda s: s[0] < 100, lambda s: (2 * s[0], s[1] + 1), (1, 0))
    >>> int(value), int(rounds)
    (128, 7)
    """

    def holds(nodes: list[Node]) -> Node:
        return operand(condition(rebuild(init, nodes)))

    return rebuild(init, _girih.while_loop(holds, keeping(step, (init,)), flatten(init)))


def until_converged(
    step: Callable[[Any], object], init: object, tol: float = 1e-6, max_iter: SupportsIndex = 100
) -> Any:
    """Applies `step` until it moves no element by more than `tol`, or `max_iter` times, and gives the last state.

    >>> root = gr.until_converged(lambda x: (x + 2 / x) / 2, 1.0)
    >>> f"{root:.6f}"
    '1.414214'
    """
    tolerance, rounds = real("tol", tol), count("max_iter", max_iter)
    return rebuild(init, _girih.until_converged(keeping(step, (init,)), flatten(init), tolerance, rounds))
