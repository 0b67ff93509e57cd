"""Arrays from values in memory and from formulas."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np

from . import _girih
from ._arguments import Integers, check_device, clamped, count, one_of
from ._array import Array, Operand, wrap
from ._convert import array_node, length_nodes, lengths_of, operand
from ._dtypes import name_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def asarray(
    obj: Operand, /, *, dtype: DTypeLike | None = None, device: str | None = None, copy: bool | None = None
) -> Array:
    """A lazy array of a NumPy array, a number, nested lists, or anything else that NumPy can view as an array.

    A NumPy array of any strides is shared, not copied. It is read each time that something is computed from it, and
    must not be written during a computation. One that is misaligned or in the other byte order is copied now, outside
    the memory limit. `copy=False` makes that an error, and `copy=True` always copies. `dtype` converts lazily.

    The columns of a pandas table are shared too. On Linux, a whole read-only mapping of a `.npy` file is streamed as by
    `gr.open`. The pages of any other `np.memmap` become resident as they are read, outside the limit.

    >>> values = np.array([1, 2, 3])
    >>> total = gr.asarray(values).sum()
    >>> values[0] = 100
    >>> int(total)
    105
    """
    check_device(device)
    if isinstance(obj, Array) and not copy:
        if dtype is None or obj.dtype == dtype:
            return obj
        if copy is False:
            raise ValueError(f"copy=False cannot be met, since an array of {obj.dtype} must be converted")
    return wrap(array_node(obj, dtype, copy))


def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Array:
    """A lazy array of another library's array in host memory, which is shared as by `asarray`."""
    return asarray(x if isinstance(x, Array) else np.from_dlpack(x), device=device, copy=copy)


def zeros(shape: Integers, *, dtype: DTypeLike | None = None, device: str | None = None) -> Array:
    """An array of zeros, float64 by default. It takes no memory."""
    check_device(device)
    return wrap(_girih.zeros([], name_of(dtype)).broadcast_to(length_nodes(shape)))


def ones(shape: Integers, *, dtype: DTypeLike | None = None, device: str | None = None) -> Array:
    """An array of ones, float64 by default. It takes no memory."""
    check_device(device)
    return wrap(_girih.ones([], name_of(dtype)).broadcast_to(length_nodes(shape)))


def empty(shape: Integers, *, dtype: DTypeLike | None = None, device: str | None = None) -> Array:
    """The same as `zeros`."""
    return zeros(shape, dtype=dtype, device=device)


def full(shape: Integers, fill_value: Operand, *, dtype: DTypeLike | None = None, device: str | None = None) -> Array:
    """`fill_value`, broadcast to `shape`."""
    check_device(device)
    return wrap(array_node(fill_value, dtype).broadcast_to(length_nodes(shape)))


def _like(x: Operand, dtype: DTypeLike | None) -> tuple[list[Array], DTypeLike]:
    node = array_node(x)
    return [wrap(length) for length in lengths_of(node)], node.dtype if dtype is None else dtype


def zeros_like(x: Operand, /, *, dtype: DTypeLike | None = None, device: str | None = None) -> Array:
    """Zeros with the shape and type of `x`."""
    shape, dtype = _like(x, dtype)
    return zeros(shape, dtype=dtype, device=device)


def empty_like(x: Operand, /, *, dtype: DTypeLike | None = None, device: str | None = None) -> Array:
    """The same as `zeros_like`."""
    return zeros_like(x, dtype=dtype, device=device)


def ones_like(x: Operand, /, *, dtype: DTypeLike | None = None, device: str | None = None) -> Array:
    """Ones with the shape and type of `x`."""
    shape, dtype = _like(x, dtype)
    return ones(shape, dtype=dtype, device=device)


def full_like(
    x: Operand, /, fill_value: Operand, *, dtype: DTypeLike | None = None, device: str | None = None
) -> Array:
    """`fill_value` with the shape and type of `x`."""
    shape, dtype = _like(x, dtype)
    return full(shape, fill_value, dtype=dtype, device=device)


def arange(
    start: float | Array,
    /,
    stop: float | Array | None = None,
    step: float | Array = 1,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> Array:
    """The values from `start` up to but not including `stop`; with one argument, from zero up to that.

    They are int64 if the arguments are integers and float64 otherwise, unless `dtype` converts them. An argument may
    be a scalar that is traced or yet to be computed.
    """
    bounds = (0, start, step) if stop is None else (start, stop, step)
    return asarray(wrap(_girih.arange(*map(operand, bounds))), dtype=dtype, device=device)


def eye(
    n_rows: SupportsIndex,
    n_cols: SupportsIndex | None = None,
    /,
    *,
    k: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> Array:
    """A matrix with ones on diagonal `k` and zeros elsewhere. Diagonal 1 is the next above the main one."""
    check_device(device)
    rows = count("n_rows", n_rows)
    columns = rows if n_cols is None else count("n_cols", n_cols)
    return wrap(_girih.eye(rows, columns, clamped("k", k), name_of(dtype)))


def linspace(
    start: Operand,
    stop: Operand,
    /,
    num: SupportsIndex = 50,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced values from `start` to `stop`, which without `endpoint` is one step beyond the last.

    They are worked out in float64, and rounded down for an integer `dtype`.
    """
    values = _girih.linspace(operand(start), operand(stop), count("num", num), bool(endpoint))
    return asarray(wrap(values if np.dtype(dtype).kind == "f" else values.unary("floor")), dtype=dtype, device=device)


def meshgrid(*arrays: Operand, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Each vector spread along its own axis of a grid. With "xy", the first two axes are swapped."""
    places = list(range(len(arrays)))
    if one_of("indexing", indexing, "xy", "ij") == "xy":
        places[:2] = reversed(places[:2])
    keys = [[slice(None, None, 1) if axis == place else None for axis in range(len(arrays))] for place in places]
    spread = [array_node(array).flatten().at(key) for array, key in zip(arrays, keys, strict=True)]
    return tuple(map(wrap, _girih.broadcast_arrays(spread)))


def tril(x: Operand, /, *, k: SupportsIndex = 0) -> Array:
    """The matrices in the last two axes, with zeros above diagonal `k`."""
    return wrap(_girih.tril(array_node(x), clamped("k", k)))


def triu(x: Operand, /, *, k: SupportsIndex = 0) -> Array:
    """The matrices in the last two axes, with zeros below diagonal `k`."""
    return wrap(_girih.triu(array_node(x), clamped("k", k)))


def diag(x: Operand, /, k: SupportsIndex = 0) -> Array:
    """For a vector, the square matrix that has it on diagonal `k` and zeros elsewhere. For a matrix, that diagonal."""
    return wrap(_girih.diag(array_node(x), clamped("k", k)))
