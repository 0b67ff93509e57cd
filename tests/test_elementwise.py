"""Element-wise functions, operators and promotion, against NumPy."""

import itertools
import operator

import numpy as np
import pytest

import girih as gr
from helpers import DTYPES, FLOATS, check_same, sample

UNARY = (
    "abs acos acosh asin asinh atan atanh bitwise_invert ceil cos cosh exp expm1 floor isfinite isinf isnan log log10 "
    "log1p log2 logical_not negative positive reciprocal round sign signbit sin sinh sqrt square tan tanh trunc"
)
BINARY = (
    "add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign divide equal "
    "floor_divide greater greater_equal hypot less less_equal logical_and logical_or logical_xor maximum minimum "
    "multiply not_equal pow remainder subtract"
)
OPERATORS = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt le gt ge eq ne"
SPECIAL = [0.0, -0.0, 0.5, 1.0, -1.0, 2.5, np.inf, -np.inf, np.nan]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def operands(name, dtype):
    left, right = sample(dtype, 4, 9), sample(dtype, 9, seed=1)
    if dtype in FLOATS:
        # Floor division of an infinity follows the Array API, not NumPy.
        left[0] = np.where(np.isinf(SPECIAL), 1, SPECIAL) if name == "floor_divide" else SPECIAL
    elif name == "pow":
        right = np.abs(right)
    return left, right


def check_function(name, *arrays):
    try:
        expected = getattr(np, name)(*arrays)
    except TypeError:
        with pytest.raises(TypeError):
            getattr(gr, name)(*arrays)
    else:
        check_same(getattr(gr, name)(*arrays), expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", UNARY.split())
def test_unary(name, dtype):
    x = operands(name, dtype)[0]
    if name == "reciprocal" and dtype not in FLOATS:
        check_same(gr.reciprocal(x), 1 / x)
    elif (name, dtype) == ("square", "bool"):
        check_same(gr.square(x), x.astype("int64"))
    elif name in ("positive", "round", "ceil", "floor", "trunc") and dtype not in FLOATS:
        check_same(getattr(gr, name)(x), x)
    else:
        check_function(name, x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", BINARY.split())
def test_binary(name, dtype):
    check_function(name, *operands(name, dtype))


@pytest.mark.parametrize("dtype", ["int32", "uint8", "float32", "float64"])
def test_native_code_agrees_with_the_interpreter(dtype):
    x, y = (gr.asarray(array) for array in operands("pow", dtype))
    applies = lambda name: dtype not in FLOATS or not name.startswith("bitwise")  # noqa: E731
    results = [getattr(gr, name)(x) for name in filter(applies, UNARY.split())]
    results += [getattr(gr, name)(x, y) for name in filter(applies, BINARY.split())]
    with gr.options(tier="native"):
        compiled = gr.compute(*results)
    with gr.options(tier="interpreter"):
        for actual, expected in zip(compiled, gr.compute(*results), strict=True):
            check_same(actual, expected)


@pytest.mark.parametrize("other", [3, True, np.int64(3), np.array([1, 2, 3], "uint8"), [1, 2, 3]], ids=repr)
@pytest.mark.parametrize("name", OPERATORS.split())
def test_operators_on_either_side(name, other):
    apply, values = getattr(operator, name), np.array([[1, 4, 2], [5, 3, 6]], "int16")
    x = gr.asarray(values)
    for actual, expected in [(apply(x, other), apply(values, other)), (apply(other, x), apply(other, values))]:
        assert isinstance(actual, gr.Array)
        check_same(actual, expected)


def test_the_other_operators():
    values = sample("int32", 7)
    x = gr.asarray(values)
    for apply in (operator.neg, operator.pos, operator.abs, operator.invert):
        check_same(apply(x), apply(values))
    check_same(gr.stack([*divmod(x, 3), *divmod(7, x)]), [*divmod(values, 3), *divmod(7, values)])
    assert values[2] in x and 1000 not in x


def test_augmented_assignment_keeps_the_type_and_leaves_earlier_results():
    x = gr.ones(2, dtype=gr.float32)
    before = x[:]
    x += np.ones(2)
    assert (x.dtype, x.tolist(), before.tolist()) == (gr.float32, [2, 2], [1, 1])


def test_promotion_of_every_pair_of_types():
    for left, right in itertools.product(DTYPES, repeat=2):
        assert gr.result_type(left, np.dtype(right)) == np.result_type(left, right)
        assert (gr.ones(1, dtype=left) * gr.ones(1, dtype=right)).dtype == np.result_type(left, right)


@pytest.mark.parametrize("number", [True, 2, 2.5, np.int32(2), np.float32(2), np.float64(2), np.array(2.0)], ids=repr)
@pytest.mark.parametrize("dtype", DTYPES)
def test_python_numbers_are_weak_and_numpys_are_not(dtype, number):
    check_same(gr.asarray(sample(dtype, 5)) * number, sample(dtype, 5) * number)


def test_a_number_made_into_an_array_keeps_its_type():
    assert (gr.asarray(2.0) * gr.ones(1, dtype=gr.float32)).dtype == gr.float64


@pytest.mark.parametrize(("dtype", "number"), [("int8", 128), ("uint8", -1), ("int64", 2**63), ("float64", 10**50)])
def test_an_integer_that_does_not_fit_is_refused(dtype, number):
    with pytest.raises(ValueError, match="integer"):
        gr.ones(1, dtype=dtype) + number


def test_astype_between_every_pair_of_types():
    for source, target in itertools.product(DTYPES, repeat=2):
        values = np.abs(sample(source, 6))
        check_same(gr.astype(values, target), values.astype(target))


def test_where_and_clip():
    values = sample("float32", 3, 5)
    x = gr.asarray(values)
    check_same(gr.where(x > 0, x, -1), np.where(values > 0, values, -1))
    check_same(gr.clip(x, -1, values[0]), np.clip(values, -1, values[0]))
    check_same(gr.clip(x, max=1), np.clip(values, None, 1))
    check_same(gr.clip(x), values)


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize("tier", ["quick", "native"])
def test_long_integers_are_rounded_once_to_float64(tier, dtype):
    random = np.random.default_rng(0)
    bits = random.integers(2**64, size=500, dtype="uint64") >> random.integers(64, size=500, dtype="uint64")
    ties = (bits | np.uint64(2**62)) >> np.uint64(10) << np.uint64(10) | np.uint64(512)
    values = np.concatenate([bits, -bits, ties - 1, ties, ties + 1, -ties, ties << np.uint64(1)]).astype(dtype)
    with gr.options(tier=tier):
        found = gr.astype(gr.asarray(values), gr.float64).compute()
    assert found.tolist() == [float(value) for value in values.tolist()]
