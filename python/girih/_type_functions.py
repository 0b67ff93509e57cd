"""Questions about element types, and about the namespace itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from . import _girih
from ._arguments import check_device
from ._array import Array, Operand
from ._convert import operand
from ._dtypes import BY_NAME, float64, int64, name_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_Kind: TypeAlias = "np.dtype[Any] | str | tuple[np.dtype[Any] | str, ...]"

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class FloatInfo(NamedTuple):
    """What `finfo` gives."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: np.dtype[Any]


class IntegerInfo(NamedTuple):
    """What `iinfo` gives."""

    bits: int
    max: int
    min: int
    dtype: np.dtype[Any]


def _dtype_of(value: Array | DTypeLike) -> np.dtype[Any]:
    return BY_NAME[name_of(value.dtype if isinstance(value, (Array, np.ndarray)) else value)]


def result_type(*arrays_and_dtypes: Operand | DTypeLike) -> np.dtype[Any]:
    """The type to which an operation promotes these arrays, types and Python numbers."""
    nodes = [
        _girih.zeros([], name_of(value)) if isinstance(value, (np.dtype, type, str)) else operand(value)
        for value in arrays_and_dtypes
    ]
    return BY_NAME[_girih.result_type(nodes)]


def can_cast(from_: Array | DTypeLike, to: DTypeLike, /) -> bool:
    """Whether promotion can take the one type to the other."""
    return result_type(_dtype_of(from_), _dtype_of(to)) == _dtype_of(to)


def finfo(type: Array | DTypeLike, /) -> FloatInfo:
    """The limits of a float type, as Python numbers."""
    info = np.finfo(_dtype_of(type))
    limits = float(info.eps), float(info.max), float(info.min), float(info.smallest_normal)
    return FloatInfo(info.bits, *limits, info.dtype)


def iinfo(type: Array | DTypeLike, /) -> IntegerInfo:
    """The limits of an integer type."""
    info = np.iinfo(_dtype_of(type))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


def isdtype(dtype: DTypeLike, kind: _Kind) -> bool:
    """Whether a type is this type, or of this kind (such as "integral" or "real floating"), or any of a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return np.dtype(dtype) == kind
    if kind not in _KINDS:
        raise ValueError(f"a kind of type is one of {', '.join(map(repr, _KINDS))}, not {kind!r}")
    return np.dtype(dtype).kind in _KINDS[kind]


class NamespaceInfo:
    """What this Array API namespace offers."""

    def capabilities(self) -> dict[str, bool | int]:
        """Which of the standard's optional features there are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> str:
        """Always "cpu"."""
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        """Where arrays can live, which is the host alone. `gr.devices` lists where work can run."""
        return (self.default_device(),)

    def default_dtypes(self, *, device: str | None = None) -> dict[str, np.dtype[Any]]:
        """The types that arrays get where none is given."""
        check_device(device)
        return {"real floating": float64, "integral": int64, "indexing": int64}

    def dtypes(self, *, device: str | None = None, kind: _Kind | None = None) -> dict[str, np.dtype[Any]]:
        """The standard's types by name, which leaves out float16."""
        check_device(device)
        standard = {name: dtype for name, dtype in BY_NAME.items() if name != "float16"}
        return {name: dtype for name, dtype in standard.items() if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    """The capabilities, devices and types of this namespace."""
    return NamespaceInfo()
