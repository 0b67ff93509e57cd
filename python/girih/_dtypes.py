"""The element types, which are NumPy's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

bool = np.dtype(np.bool_)
int8 = np.dtype(np.int8)
int16 = np.dtype(np.int16)
int32 = np.dtype(np.int32)
int64 = np.dtype(np.int64)
uint8 = np.dtype(np.uint8)
uint16 = np.dtype(np.uint16)
uint32 = np.dtype(np.uint32)
uint64 = np.dtype(np.uint64)
float16 = np.dtype(np.float16)
float32 = np.dtype(np.float32)
float64 = np.dtype(np.float64)

_ALL: list[np.dtype[Any]] = [bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16, float32, float64]
BY_NAME = {dtype.name: dtype for dtype in _ALL}
_NAMES = {(dtype.kind, dtype.itemsize): dtype.name for dtype in _ALL}

_ADVICE = {
    "c": "there are no complex types, so take the real and imaginary parts separately",
    "O": "the items must be numbers of at most 64 bits, in rows of equal length",
    "S": "to read a file, use gr.open",
    "U": "to read a file, use gr.open",
    "V": "take one field of the records",
}


def name_of(dtype: DTypeLike | None) -> str:
    """The engine's name for a type in either byte order. As in NumPy, `None` is float64."""
    dtype = np.dtype(dtype)
    if name := _NAMES.get((dtype.kind, dtype.itemsize)):
        return name
    advice = _ADVICE.get(dtype.kind, "convert it with astype")
    raise TypeError(f"girih arrays hold bool, integers and floats of up to 64 bits, not {dtype}; {advice}")
