"""The lazy array."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn, SupportsIndex, TypeAlias

from . import _arguments, _girih
from ._arguments import Axes, Integers
from ._convert import Lazy, array_node, computed, index_item, is_operand, operand, scalar_or_array
from ._dtypes import BY_NAME, name_of
from ._girih import Node

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, DTypeLike, NDArray

Operand: TypeAlias = "Array | ArrayLike"

_TRACED_IN_NUMPY = (
    "a traced value stands for every item at once, so NumPy and Python cannot use it; "
    "to index a NumPy array or a list A, write gr.asarray(A)[i], and use girih's own functions"
)


def wrap(node: Node) -> Array:
    array = object.__new__(Array)
    array._node = node
    return array


def reduced(
    name: str, x: Operand, axis: Axes, keepdims: bool, *, correction: float = 0, dtype: DTypeLike | None = None
) -> Array:
    """Any reduction. With `dtype`, the elements are converted to it first, and the result has it."""
    correction = _arguments.real("the correction", correction)
    node = array_node(x, dtype).reduce(name, _arguments.axes(axis), bool(keepdims), correction)
    return wrap(node if dtype is None else node.astype(name_of(dtype)))


def _unary(name: str) -> Callable[[Array], Array]:
    return lambda self: wrap(self._node.unary(name))


def _binary(name: str, *, reflected: bool = False) -> Callable[[Array, Operand], Array]:
    def method(self: Array, other: Operand) -> Any:
        if not is_operand(other):
            return NotImplemented
        left, right = (operand(other), self._node) if reflected else (self._node, operand(other))
        return wrap(left.binary(name, right))

    return method


def _both_ways(name: str) -> tuple[Callable[[Array, Operand], Array], Callable[[Array, Operand], Array]]:
    return _binary(name), _binary(name, reflected=True)


class Array(Lazy):
    """A lazy, immutable array of any size. Make one with `gr.asarray` or `gr.open`.

    Operations only describe a computation, and raise at once if shapes or types are wrong. `compute`, `persist`,
    `gr.save`, `np.asarray(x)`, `float(x)`, `int(x)` and `bool(x)` run it.
    """

    __module__ = "girih"
    __slots__ = ()
    # Makes NumPy leave `ndarray + Array` to the reflected operators, rather than compute this array.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    def __init__(self) -> None:
        raise TypeError("make an array with gr.asarray or gr.open")

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The length of each axis, with `None` for one that depends on the data."""
        return tuple(self._node.shape)

    def length(self, axis: SupportsIndex = 0) -> Array:
        """The length of an axis as a lazy scalar. It can stand in a shape even where it depends on the data."""
        return wrap(self._node.length(_arguments.integer("axis", axis)))

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._node.shape)

    @property
    def size(self) -> int | None:
        """The number of elements, or `None` if that depends on the data."""
        known = [length for length in self.shape if length is not None]
        return math.prod(known) if len(known) == self.ndim else None

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return BY_NAME[self._node.dtype]

    @property
    def is_sparse(self) -> bool:
        """Whether the array is stored sparsely. No array is so far."""
        return False

    @property
    def T(self) -> Array:
        """The array with the order of its axes reversed."""
        return wrap(self._node.unary("transpose"))

    @property
    def mT(self) -> Array:
        """The array with its last two axes swapped."""
        return wrap(self._node.unary("matrix_transpose"))

    def __repr__(self) -> str:
        return f"girih.Array(shape={self.shape}, dtype={self.dtype}{', traced' if self._node.is_traced else ''})"

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("an array of rank 0 has no length")
        if (length := self.shape[0]) is None and self.length()._node.is_traced:
            raise TypeError("this length differs from item to item, so it is no Python int; use x.length()")
        return int(self.length()) if length is None else length

    def __iter__(self) -> Iterator[Array]:
        return (self[position] for position in range(len(self)))

    def __contains__(self, value: Operand) -> bool:
        return bool(wrap(self._node.binary("equal", operand(value))).any())

    def __getitem__(self, key: object) -> Array:
        return wrap(self._node.at([index_item(item) for item in (key if isinstance(key, tuple) else (key,))]))

    def __copy__(self) -> Array:
        return wrap(self._node)

    def __deepcopy__(self, memo: object) -> Array:
        return wrap(self._node)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a lazy array cannot be pickled; pickle x.compute(), or write it with gr.save")

    def compute(self) -> Any:
        """The values, as a new NumPy array, or as a NumPy scalar for rank 0. They must fit the memory limit."""
        return scalar_or_array(computed([self._node])[0])

    def persist(self) -> Array:
        """Computes the array and keeps it, in a spill file if need be. What is built on the result starts there."""
        return wrap(_girih.persist(self._node))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._node.is_traced:
            raise TypeError(_TRACED_IN_NUMPY)
        if copy is False:
            raise ValueError("a lazy array has no memory to share, so copy=False cannot be met")
        return computed([self._node])[0].astype(self.dtype if dtype is None else dtype, copy=False)

    def _item(self, kind: str) -> Any:
        if self._node.is_traced:
            raise TypeError(
                f"a traced value stands for every item at once, so it cannot become a Python {kind}; "
                "use gr.where in place of `if`, & and | in place of `and` and `or`, and girih's own functions"
            )
        if (self.size if self.size is not None else math.prod(int(self.length(a)) for a in range(self.ndim))) != 1:
            if kind == "bool":
                raise ValueError(f"the truth of an array of shape {self.shape} is ambiguous; use gr.any or gr.all")
            raise TypeError(f"an array of shape {self.shape} cannot become one Python {kind}")
        return computed([self._node])[0].item()

    def __bool__(self) -> bool:
        return bool(self._item("bool"))

    def __int__(self) -> int:
        return int(self._item("int"))

    def __float__(self) -> float:
        return float(self._item("float"))

    def __index__(self) -> int:
        if self.ndim > 0 or self.dtype.kind not in "iu":
            raise TypeError(f"only an integer array of rank 0 can be used as an integer, not {self!r}")
        if self._node.is_traced:
            raise TypeError(_TRACED_IN_NUMPY)
        return int(self._item("int"))

    def __format__(self, specification: str) -> str:
        return format(self._item("number"), specification) if specification else str(self)

    def astype(self, dtype: DTypeLike) -> Array:
        """See `gr.astype`."""
        return wrap(self._node.astype(name_of(dtype)))

    def reshape(self, shape: Integers, /, *more: SupportsIndex) -> Array:
        """See `gr.reshape`. The lengths may be given one by one."""
        name = "the length of an axis"
        return wrap(self._node.reshape(_arguments.integers(name, shape) + _arguments.integers(name, more)))

    def sum(self, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
        """See `gr.sum`."""
        return reduced("sum", self, axis, keepdims, dtype=dtype)

    def prod(self, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
        """See `gr.prod`."""
        return reduced("prod", self, axis, keepdims, dtype=dtype)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """See `gr.min`."""
        return reduced("min", self, axis, keepdims)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """See `gr.max`."""
        return reduced("max", self, axis, keepdims)

    def any(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """See `gr.any`."""
        return reduced("any", self, axis, keepdims)

    def all(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """See `gr.all`."""
        return reduced("all", self, axis, keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """See `gr.mean`."""
        return reduced("mean", self, axis, keepdims)

    def var(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
        """See `gr.var`, where `ddof` is called `correction`."""
        return reduced("var", self, axis, keepdims, correction=ddof)

    def std(self, axis: Axes = None, *, ddof: float = 0, keepdims: bool = False) -> Array:
        """See `gr.std`, where `ddof` is called `correction`."""
        return reduced("std", self, axis, keepdims, correction=ddof)

    def argmin(self, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Array:
        """See `gr.argmin`."""
        return reduced("argmin", self, axis, keepdims)

    def argmax(self, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Array:
        """See `gr.argmax`."""
        return reduced("argmax", self, axis, keepdims)

    __pos__ = _unary("positive")
    __neg__ = _unary("negative")
    __abs__ = _unary("abs")
    __invert__ = _unary("bitwise_invert")

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("subtract")
    __mul__, __rmul__ = _both_ways("multiply")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __floordiv__, __rfloordiv__ = _both_ways("floor_divide")
    __mod__, __rmod__ = _both_ways("remainder")
    __pow__, __rpow__ = _both_ways("pow")
    __matmul__, __rmatmul__ = _both_ways("matmul")
    __and__, __rand__ = _both_ways("bitwise_and")
    __or__, __ror__ = _both_ways("bitwise_or")
    __xor__, __rxor__ = _both_ways("bitwise_xor")
    __lshift__, __rlshift__ = _both_ways("bitwise_left_shift")
    __rshift__, __rrshift__ = _both_ways("bitwise_right_shift")

    __lt__ = _binary("less")
    __le__ = _binary("less_equal")
    __gt__ = _binary("greater")
    __ge__ = _binary("greater_equal")
    __eq__ = _binary("equal")  # type: ignore[assignment]
    __ne__ = _binary("not_equal")  # type: ignore[assignment]

    def __divmod__(self, other: Operand) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[Array, Array]:
        return self.__rfloordiv__(other), self.__rmod__(other)
