"""What a lazy array gives that is not lazy: its shape and type, and its values for Python, NumPy and DLPack."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _girih
from ._convert import Lazy, computed, lengths_of, results
from ._dtypes import BY_NAME

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

# DLPack's number for host memory, and which of its devices.
_HOST = (1, 0)
_TRACED_IN_NUMPY = (
    "a traced value stands for every item at once, so NumPy and Python cannot use it; "
    "to index a NumPy array or a list A, write gr.asarray(A)[i], and use girih's own functions"
)


class Values(Lazy):
    """The methods of `Array` that build no other array."""

    __slots__ = ()

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The length of each axis, with `None` for one that depends on the data."""
        return tuple(self._node.shape)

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
        """Whether this is a matrix of which only some entries are stored, and the rest are zero."""
        return self._node.is_sparse

    @property
    def itemsize(self) -> int:
        """The number of bytes in one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int | None:
        """The number of bytes that the computed array takes, or `None` if that depends on the data."""
        return None if self.size is None or self.is_sparse else self.size * self.itemsize

    def compute(self) -> Any:
        """The values, as a new NumPy array, a NumPy scalar for rank 0, or a SciPy `csr_array` if `is_sparse`.

        They must fit the memory limit.

        >>> (gr.arange(3) * 2).compute()
        array([0, 2, 4])
        """
        return results([self._node])[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._node.is_traced:
            raise TypeError(_TRACED_IN_NUMPY)
        if copy is False:
            raise ValueError("a lazy array has no memory to share, so copy=False cannot be met")
        return computed([self._node])[0].astype(self.dtype if dtype is None else dtype, copy=False)

    def __dlpack__(
        self,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Computes the array, and hands over the result's own memory."""
        if dl_device is not None and tuple(dl_device) != _HOST:
            raise BufferError("a girih array can be exported to host memory only")
        # An array of NumPy 1 takes no version.
        version: dict[str, Any] = {"max_version": max_version} if hasattr(np.ndarray, "device") else {}
        return self.__array__().__dlpack__(stream=stream, **version)

    def __dlpack_device__(self, /) -> tuple[int, int]:
        return _HOST

    def _item(self, kind: str) -> Any:
        if self._node.is_traced:
            raise TypeError(
                f"a traced value stands for every item at once, so it cannot become a Python {kind}; "
                "use gr.where in place of `if`, & and | in place of `and` and `or`, and girih's own functions"
            )
        if not self._node.shape:
            return _girih.compute_item(self._node)
        if (math.prod(map(int, computed(lengths_of(self._node)))) if self.size is None else self.size) != 1:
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

    def __complex__(self) -> complex:
        return complex(self._item("complex"))

    def item(self) -> Any:
        """The only element, computed, as a Python number."""
        return self._item("number")

    def tolist(self) -> Any:
        """The elements, computed, as nested lists."""
        return self.__array__().tolist()

    def __index__(self) -> int:
        if self.ndim > 0 or self.dtype.kind not in "iu":
            raise TypeError(f"only an integer array of rank 0 can be used as an integer, not {self!r}")
        if self._node.is_traced:
            raise TypeError(_TRACED_IN_NUMPY)
        return int(self._item("int"))

    def __format__(self, specification: str) -> str:
        return format(self._item("number"), specification) if specification else str(self)
