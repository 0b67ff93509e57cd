"""The generator of random arrays."""

from __future__ import annotations

import operator
import os
import threading
from typing import TYPE_CHECKING, SupportsIndex

from . import _girih
from ._arguments import Integers, count, known_length, listed
from ._array import Array, Operand, wrap
from ._convert import array_node, operand, optional_node
from ._creation import arange
from ._dtypes import name_of
from ._girih import Node
from ._shaping import broadcast_shapes, moveaxis

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_COUNTING = threading.Lock()


def _shape(size: Integers | None) -> list[int]:
    return [] if size is None else [known_length(length) for length in listed(size)]


def _items(x: Operand, axis: SupportsIndex) -> Node:
    """An integer stands for the numbers below it."""
    node = array_node(x)
    return (moveaxis(wrap(node), axis, 0) if node.shape else arange(count("the number of items", x)))._node


class Generator:
    """A source of random arrays, each independent of those before it. Without a seed, the system gives one.

    Without `size`, a method gives an array with the shape of its parameters.
    """

    __module__ = "girih.random"

    def __init__(self, seed: SupportsIndex | None = None) -> None:
        self._seed = int.from_bytes(os.urandom(8), "little") if seed is None else operator.index(seed)
        if not 0 <= self._seed < 2**64:
            raise ValueError(f"a seed must lie between 0 and 2**64 - 1, not {seed}")
        self._draws = 0

    def __repr__(self) -> str:
        return f"girih.random.Generator(seed={self._seed}, draws={self._draws})"

    def _state(self) -> tuple[int, int]:
        with _COUNTING:
            self._draws += 1
            return self._seed, self._draws - 1

    def _floats(self, name: str, size: Integers | None, dtype: DTypeLike | None, *parameters: Operand) -> Array:
        shapes = [operand(parameter).shape for parameter in parameters]
        shape = _shape(broadcast_shapes(*shapes) if size is None else size)  # type: ignore[arg-type]
        if list(broadcast_shapes(shape, *shapes)) != shape:
            raise ValueError(f"the parameters cannot be broadcast to the size {tuple(shape)}")
        return wrap(_girih.random_floats(self._state(), name, shape, name_of(dtype)))

    def random(self, size: Integers | None = None, dtype: DTypeLike | None = None) -> Array:
        """Floats spread evenly from 0 up to but not including 1."""
        return self._floats("uniform", size, dtype)

    def uniform(self, low: Operand = 0.0, high: Operand = 1.0, size: Integers | None = None) -> Array:
        """Floats spread evenly from `low` to `high`."""
        start, end = (wrap(array_node(bound, "float64")) for bound in (low, high))
        return self._floats("uniform", size, None, start, end) * (end - start) + start

    def standard_normal(self, size: Integers | None = None, dtype: DTypeLike | None = None) -> Array:
        """Floats from the normal distribution with mean 0 and variance 1."""
        return self._floats("normal", size, dtype)

    def normal(self, loc: Operand = 0.0, scale: Operand = 1.0, size: Integers | None = None) -> Array:
        """Floats from the normal distribution with mean `loc` and standard deviation `scale`."""
        return self._floats("normal", size, None, loc, _scale(scale)) * scale + loc

    def exponential(self, scale: Operand = 1.0, size: Integers | None = None) -> Array:
        """Floats from the exponential distribution with mean `scale`."""
        return self._floats("exponential", size, None, _scale(scale)) * scale

    def integers(
        self,
        low: SupportsIndex,
        high: SupportsIndex | None = None,
        size: Integers | None = None,
        dtype: DTypeLike = "int64",
        endpoint: bool = False,
    ) -> Array:
        """Integers from `low` up to `high`, which is included only with `endpoint`; with one bound, from zero."""
        least, end = (0, operator.index(low)) if high is None else (operator.index(low), operator.index(high))
        return wrap(_girih.random_integers(self._state(), least, end - (not endpoint), _shape(size), name_of(dtype)))

    def permutation(self, x: Operand, axis: SupportsIndex = 0) -> Array:
        """The items of `x` along `axis` in a random order, or the numbers below an integer `x`."""
        return moveaxis(wrap(_girih.shuffled(self._state(), _items(x, axis))), 0, axis)

    def shuffle(self, x: Array, axis: SupportsIndex = 0) -> None:
        """Makes the girih array `x` its own `permutation`."""
        if not isinstance(x, Array):
            raise TypeError("only a girih array can be shuffled in place; use permutation")
        x[...] = self.permutation(x, axis)

    def choice(self, a: Operand, size: Integers | None = None, replace: bool = True, p: Operand | None = None) -> Array:
        """Items along the first axis of `a`, or numbers below an integer `a`, with chances in proportion to `p`."""
        return wrap(_girih.choice(self._state(), _items(a, 0), _shape(size), bool(replace), optional_node(p)))


def _scale(scale: Operand) -> Operand:
    if isinstance(scale, (int, float)) and scale < 0:
        raise ValueError(f"scale cannot be negative, but it is {scale}")
    return scale


def default_rng(seed: SupportsIndex | Generator | None = None) -> Generator:
    """A generator with this seed. One that is given is returned as it is."""
    return seed if isinstance(seed, Generator) else Generator(seed)
