"""The lazy array."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn, SupportsIndex, TypeAlias

import numpy as np

import girih as gr

from . import _arguments, _display, _girih
from ._arguments import Axes, Integers
from ._convert import array_node, is_operand, key_items, length_nodes, operand
from ._dtypes import name_of
from ._girih import Node
from ._labels import table_of
from ._values import Values

if TYPE_CHECKING:
    from types import ModuleType

    import pyarrow
    from numpy.typing import ArrayLike, DTypeLike

Operand: TypeAlias = "Array | ArrayLike"
_Operator: TypeAlias = "Callable[[Array, Operand], Array]"

_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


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


def _is_inferred(length: object) -> bool:
    return isinstance(length, (int, np.integer)) and bool(length == -1)


def _unary(name: str) -> Callable[[Array], Array]:
    return lambda self: wrap(self._node.unary(name))


def _binary(name: str, *, reflected: bool = False) -> Callable[[Array, Operand], Array]:
    def method(self: Array, other: Operand) -> Any:
        if not is_operand(other):
            return NotImplemented
        left, right = (operand(other), self._node) if reflected else (self._node, operand(other))
        return wrap(left.binary(name, right))

    return method


def _three_ways(name: str) -> tuple[_Operator, _Operator, _Operator]:
    """An operator, its reflection, and its form in place."""
    forward = _binary(name)

    def in_place(self: Array, other: Operand) -> Any:
        return self._become(forward(self, other)) if is_operand(other) else NotImplemented

    return forward, _binary(name, reflected=True), in_place


class Array(Values):
    """A lazy array of any size. Make one with `gr.asarray` or `gr.open`.

    Operations only describe a computation, and raise at once if shapes or types are wrong. `compute`, `persist`,
    `gr.save`, `np.asarray(x)`, `float(x)`, `int(x)` and `bool(x)` run it.

    `x[key] = value` and `x += y` give this object new values. There are no views, so no other array changes.

    >>> x = gr.asarray([1, 2, 3])
    >>> y = x * 10
    >>> x[0] = 7
    >>> y
    girih.Array(shape=(3,), dtype=int64)
    >>> gr.compute(x, y)
    (array([7, 2, 3]), array([10, 20, 30]))
    """

    __module__ = "girih"
    __slots__ = ()
    __pandas_priority__ = 5000

    def __init__(self) -> None:
        raise TypeError("make an array with gr.asarray or gr.open")

    def length(self, axis: SupportsIndex = 0) -> Array:
        """The length of an axis as a lazy scalar. It can stand in a shape even where it depends on the data.

        >>> x = gr.asarray([3, -1, 4])
        >>> kept = x[x > 0]
        >>> kept.shape, int(kept.length())
        ((None,), 2)
        """
        return wrap(self._node.length(_arguments.integer("axis", axis)))

    @property
    def device(self) -> str:
        """Always "cpu". Where the work runs is an option of the computation: see `gr.options`."""
        return "cpu"

    def to_device(self, device: str, /, *, stream: None = None) -> Array:
        """The array itself, for "cpu". To compute on a GPU, use `gr.options(device=...)`."""
        _arguments.check_device(device)
        return self

    def to_sparse(self) -> Array:
        """The same matrix, with its elements other than zero as its stored entries.

        >>> S = gr.eye(1000).to_sparse()
        >>> S.is_sparse, int(S.nnz), S.to_dense().is_sparse
        (True, 1000, False)
        """
        return wrap(self._node.unary("to_sparse"))

    def to_dense(self) -> Array:
        """The same array, with every element stored."""
        return wrap(self._node.unary("to_dense"))

    @property
    def nnz(self) -> Array:
        """The number of a sparse matrix's stored entries, or of any other array's elements, as a lazy scalar."""
        return wrap(self._node.unary("stored_count"))

    def labels(self, axis: SupportsIndex) -> pyarrow.Table | None:
        """What the file says of each index along an axis, or `None`. The first column holds the names.

        An opened array has labels, and `T`, `astype` and `persist` keep them. Reading them needs pyarrow.

        >>> gr.save("genes.csv", [[1, 2]], rows=["TP53"], columns=["control", "treated"])
        >>> gr.open("genes.csv").labels(1).to_pydict()
        {'name': ['control', 'treated']}
        """
        return table_of(self._node, _arguments.integer("axis", axis))

    @property
    def T(self) -> Array:
        """The array with the order of its axes reversed."""
        return wrap(self._node.unary("transpose"))

    @property
    def mT(self) -> Array:
        """The array with its last two axes swapped."""
        return wrap(self._node.unary("matrix_transpose"))

    def __repr__(self) -> str:
        notes = ", sparse" * self.is_sparse + ", traced" * self._node.is_traced
        return f"girih.Array(shape={self.shape}, dtype={self.dtype}{notes})"

    def _repr_html_(self) -> str:
        lengths = ["unknown" if length is None else f"{length:,}" for length in self.shape]
        rows: list[tuple[str, object]] = [
            ("shape", " \N{MULTIPLICATION SIGN} ".join(lengths) or "scalar"),
            ("type", self.dtype),
        ]
        if self.size is not None:
            size = _girih.format_bytes(self.size * self.dtype.itemsize)
            rows.append(("size if dense" if self.is_sparse else "size", size))
        return _display.facts(f"Lazy {'sparse ' * self.is_sparse}array; compute() gives its values", rows)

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
        return wrap(self._node.at(key_items(key)))

    def __setitem__(self, key: object, value: Operand) -> None:
        # Read straight into the array's type, a list's numbers are checked against it.
        values = array_node(value, self.dtype) if isinstance(value, (list, tuple)) else operand(value)
        self._node = self._node.replace(key_items(key), values)

    def _become(self, result: Array) -> Array:
        """Takes the values of an operation in place, by NumPy's rules for its type and shape."""
        if "buif".index(result.dtype.kind) > "buif".index(self.dtype.kind):
            raise TypeError(f"a result of {result.dtype} cannot be stored in an array of {self.dtype}")
        if result.ndim > self.ndim:
            raise ValueError(f"a result of shape {result.shape} cannot be stored in an array of shape {self.shape}")
        self[...] = result
        return self

    def __copy__(self) -> Array:
        return wrap(self._node)

    def __deepcopy__(self, memo: object) -> Array:
        return wrap(self._node)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a lazy array cannot be pickled; pickle x.compute(), or write it with gr.save")

    def persist(self) -> Array:
        """Computes the array and keeps it, in a spill file if need be. What is built on the result starts there.

        >>> x = gr.arange(10)
        >>> kept = x[x % 3 == 0].persist()
        >>> kept.shape
        (4,)
        """
        return wrap(_girih.persist(self._node))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None:
            _arguments.one_of("api_version", api_version, *_API_VERSIONS)
        return gr

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        from ._numpy import apply_ufunc

        return apply_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(
        self, function: Callable[..., Any], types: object, arguments: Sequence[Any], keywords: dict[str, Any]
    ) -> Any:
        from ._numpy import apply_function

        return apply_function(function, arguments, keywords)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Array:
        """See `gr.astype`."""
        return gr.astype(self, dtype, copy=copy)

    def copy(self) -> Array:
        """An array with the same values, which later assignments to this one leave alone."""
        return wrap(self._node)

    def reshape(self, shape: Integers, /, *more: SupportsIndex) -> Array:
        """See `gr.reshape`. The lengths may be given one by one."""
        lengths = [*_arguments.listed(shape), *more]
        nodes = [_girih.number(-1) if _is_inferred(length) else length_nodes(length)[0] for length in lengths]
        return wrap(self._node.reshape(nodes))

    def ravel(self) -> Array:
        """The elements as a vector, in row-major order."""
        return wrap(self._node.flatten())

    flatten = ravel

    def transpose(self, axes: Integers | None = None, /, *more: SupportsIndex) -> Array:
        """`gr.permute_dims`, with the axes together or one by one. Without them, `T`."""
        return self.T if axes is None else gr.permute_dims(self, [*_arguments.listed(axes), *more])

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """The array with two axes swapped."""
        is_one = self.ndim > 0 and (axis1 - axis2) % self.ndim == 0
        return gr.moveaxis(self, axis1, axis2) if is_one else gr.moveaxis(self, [axis1, axis2], [axis2, axis1])

    def squeeze(self, axis: Axes = None) -> Array:
        """See `gr.squeeze`."""
        return gr.squeeze(self, axis)

    def take(self, indices: Operand, axis: SupportsIndex | None = None) -> Array:
        """See `gr.take`."""
        return gr.take(self, indices, axis=axis)

    def repeat(self, repeats: Operand, axis: SupportsIndex | None = None) -> Array:
        """See `gr.repeat`."""
        return gr.repeat(self, repeats, axis=axis)

    def clip(self, min: Operand | None = None, max: Operand | None = None) -> Array:
        """See `gr.clip`."""
        return gr.clip(self, min, max)

    def round(self, decimals: SupportsIndex = 0) -> Array:
        """See `gr.round`."""
        return gr.round(self, decimals)

    def dot(self, other: Operand) -> Array:
        """See `gr.dot`."""
        return gr.dot(self, other)

    def diagonal(self, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1) -> Array:
        """`gr.linalg.diagonal` of the matrices in these two axes."""
        return gr.linalg.diagonal(gr.moveaxis(self, (axis1, axis2), (-2, -1)), offset=offset)

    def trace(
        self,
        offset: SupportsIndex = 0,
        axis1: SupportsIndex = 0,
        axis2: SupportsIndex = 1,
        dtype: DTypeLike | None = None,
    ) -> Array:
        """The sums of `diagonal`."""
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype=dtype)

    def cumsum(self, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None) -> Array:
        """`gr.cumulative_sum`. Without `axis`, of the flattened array."""
        return gr.cumulative_sum(self.ravel() if axis is None else self, axis=axis, dtype=dtype)

    def cumprod(self, axis: SupportsIndex | None = None, dtype: DTypeLike | None = None) -> Array:
        """`gr.cumulative_prod`. Without `axis`, of the flattened array."""
        return gr.cumulative_prod(self.ravel() if axis is None else self, axis=axis, dtype=dtype)

    def sort(self, axis: SupportsIndex = -1) -> None:
        """Makes this array its own `gr.sort`."""
        self._become(gr.sort(self, axis=axis))

    def argsort(self, axis: SupportsIndex | None = -1) -> Array:
        """See `gr.argsort`."""
        return gr.argsort(self, axis=axis)

    def nonzero(self) -> tuple[Array, ...]:
        """See `gr.nonzero`."""
        return gr.nonzero(self)

    def searchsorted(self, v: Operand, side: Literal["left", "right"] = "left", sorter: Operand | None = None) -> Array:
        """See `gr.searchsorted`."""
        return gr.searchsorted(self, v, side=side, sorter=sorter)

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

    def mean(self, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Array:
        """See `gr.mean`."""
        return reduced("mean", self, axis, keepdims, dtype=dtype)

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

    __add__, __radd__, __iadd__ = _three_ways("add")
    __sub__, __rsub__, __isub__ = _three_ways("subtract")
    __mul__, __rmul__, __imul__ = _three_ways("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _three_ways("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _three_ways("floor_divide")
    __mod__, __rmod__, __imod__ = _three_ways("remainder")
    __pow__, __rpow__, __ipow__ = _three_ways("pow")
    __matmul__, __rmatmul__, __imatmul__ = _three_ways("matmul")
    __and__, __rand__, __iand__ = _three_ways("bitwise_and")
    __or__, __ror__, __ior__ = _three_ways("bitwise_or")
    __xor__, __rxor__, __ixor__ = _three_ways("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _three_ways("bitwise_left_shift")
    __rshift__, __rrshift__, __irshift__ = _three_ways("bitwise_right_shift")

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
