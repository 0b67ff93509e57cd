"""The element-wise functions. Operands are broadcast and promoted as in NumPy 2."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import _girih
from ._arguments import check_device
from ._array import Array, Operand, wrap
from ._convert import array_node, operand
from ._dtypes import BY_NAME, name_of

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_Function = TypeVar("_Function", bound=Callable[..., Array])


def astype(x: Operand, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None) -> Array:
    """The elements converted to `dtype`. `copy` has no effect, since arrays are immutable.

    Integers wrap around. A float is truncated and clamped to an integer type, and NaN gives zero.
    """
    check_device(device)
    return wrap(array_node(x).astype(name_of(dtype)))


def result_type(*arrays_and_dtypes: Operand | DTypeLike) -> np.dtype[Any]:
    """The type to which an operation promotes these arrays, types and Python numbers."""
    nodes = [
        _girih.zeros([], name_of(value)) if isinstance(value, (np.dtype, type, str)) else operand(value)
        for value in arrays_and_dtypes
    ]
    return BY_NAME[_girih.result_type(nodes)]


def where(condition: Operand, x1: Operand, x2: Operand, /) -> Array:
    """`x1` where the condition is true or other than zero, and `x2` elsewhere.

    Both are computed, so an index that is out of range in either is an error.
    """
    return wrap(operand(condition).select(operand(x1), operand(x2)))


def clip(x: Operand, /, min: Operand | None = None, max: Operand | None = None) -> Array:
    """The elements raised to at least `min` and lowered to at most `max`. NaN stays."""
    raised = wrap(array_node(x)) if min is None else maximum(x, min)
    return raised if max is None else minimum(raised, max)


def _described(function: _Function, name: str, description: str) -> _Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = description
    return function


def _unary(name: str, description: str) -> Callable[[Operand], Array]:
    def function(x: Operand, /) -> Array:
        return wrap(operand(x).unary(name))

    return _described(function, name, description)


def _binary(name: str, description: str) -> Callable[[Operand, Operand], Array]:
    def function(x1: Operand, x2: Operand, /) -> Array:
        return wrap(operand(x1).binary(name, operand(x2)))

    return _described(function, name, description)


positive = _unary("positive", "The elements as they are.")
negative = _unary("negative", "The elements negated. Integers wrap around.")
abs = _unary("abs", "The magnitudes.")
sign = _unary("sign", "-1, 0 or 1 for each element. NaN stays.")
signbit = _unary("signbit", "Whether each element's sign bit is set.")
square = _unary("square", "Each element times itself.")
reciprocal = _unary("reciprocal", "One over each element. Integers give float64.")
sqrt = _unary("sqrt", "The square roots.")
exp = _unary("exp", "`e` to the power of each element.")
expm1 = _unary("expm1", "`exp(x) - 1`, accurate near zero.")
log = _unary("log", "The natural logarithms.")
log1p = _unary("log1p", "`log(1 + x)`, accurate near zero.")
log2 = _unary("log2", "The logarithms to base 2.")
log10 = _unary("log10", "The logarithms to base 10.")
sin = _unary("sin", "The sines of angles in radians.")
cos = _unary("cos", "The cosines of angles in radians.")
tan = _unary("tan", "The tangents of angles in radians.")
asin = _unary("asin", "The inverse sines, in radians.")
acos = _unary("acos", "The inverse cosines, in radians.")
atan = _unary("atan", "The inverse tangents, in radians.")
sinh = _unary("sinh", "The hyperbolic sines.")
cosh = _unary("cosh", "The hyperbolic cosines.")
tanh = _unary("tanh", "The hyperbolic tangents.")
asinh = _unary("asinh", "The inverse hyperbolic sines.")
acosh = _unary("acosh", "The inverse hyperbolic cosines.")
atanh = _unary("atanh", "The inverse hyperbolic tangents.")
floor = _unary("floor", "The elements rounded down.")
ceil = _unary("ceil", "The elements rounded up.")
trunc = _unary("trunc", "The elements rounded towards zero.")
round = _unary("round", "The nearest whole numbers, and the even one at a tie.")
isnan = _unary("isnan", "Whether each element is NaN.")
isinf = _unary("isinf", "Whether each element is infinite.")
isfinite = _unary("isfinite", "Whether each element is neither infinite nor NaN.")
bitwise_invert = _unary("bitwise_invert", "Each bit flipped, as `~` does.")
logical_not = _unary("logical_not", "Whether each element is false or zero.")

add = _binary("add", "The sums, as `+` gives.")
subtract = _binary("subtract", "The differences, as `-` gives.")
multiply = _binary("multiply", "The element-wise products, as `*` gives.")
divide = _binary("divide", "The quotients, as `/` gives. Integers give float64.")
floor_divide = _binary("floor_divide", "The quotients rounded down. An integer divided by zero gives zero.")
remainder = _binary("remainder", "The remainders, as `%` gives. They have the divisor's sign, as in Python.")
pow = _binary("pow", "Each element of `x1` to the power of `x2`.")
minimum = _binary("minimum", "The lesser of each pair, or NaN if either is.")
maximum = _binary("maximum", "The greater of each pair, or NaN if either is.")
atan2 = _binary("atan2", "The angle of each point `(x2, x1)`, in radians.")
hypot = _binary("hypot", "`sqrt(x1 * x1 + x2 * x2)`, without overflow on the way.")
copysign = _binary("copysign", "The magnitudes of `x1` with the signs of `x2`.")
bitwise_and = _binary("bitwise_and", "The bits set in both, as `&` gives.")
bitwise_or = _binary("bitwise_or", "The bits set in either, as `|` gives.")
bitwise_xor = _binary("bitwise_xor", "The bits set in one only, as `^` gives.")
bitwise_left_shift = _binary("bitwise_left_shift", "The bits moved left, as `<<` gives.")
bitwise_right_shift = _binary("bitwise_right_shift", "The bits moved right with the sign kept, as `>>` gives.")
logical_and = _binary("logical_and", "Whether both elements are true or other than zero.")
logical_or = _binary("logical_or", "Whether either element is true or other than zero.")
logical_xor = _binary("logical_xor", "Whether exactly one element is true or other than zero.")
equal = _binary("equal", "Whether the elements are equal.")
not_equal = _binary("not_equal", "Whether the elements differ.")
less = _binary("less", "`x1 < x2`.")
less_equal = _binary("less_equal", "`x1 <= x2`.")
greater = _binary("greater", "`x1 > x2`.")
greater_equal = _binary("greater_equal", "`x1 >= x2`.")
