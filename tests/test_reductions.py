"""Reductions, against NumPy, and the promise of accuracy."""

import numpy as np
import pytest

import girih as gr
from helpers import DTYPES, check_near, check_same, normal, sample

NAMES = ["sum", "prod", "min", "max", "any", "all", "mean", "var", "std", "argmin", "argmax"]


def check_reduction(actual, expected):
    assert actual.dtype == expected.dtype
    if expected.dtype.kind == "f":
        check_near(actual, expected, 50 * np.finfo(expected.dtype).eps)
    else:
        check_same(actual, expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", NAMES)
def test_every_type(name, dtype):
    values = sample(dtype, 5, 4)
    widened = values.astype("float32") if dtype == "float16" else values
    check_reduction(getattr(gr, name)(values, axis=0), getattr(np, name)(widened, axis=0))


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_every_axis_as_function_and_as_method(name, keepdims):
    values = sample("float64", 3, 4, 5)
    for axis in [None, 0, 1, -1] + ([] if name.startswith("arg") else [(0, 2), (2, 1), ()]):
        expected = getattr(np, name)(values, axis=axis, keepdims=keepdims)
        check_reduction(getattr(gr, name)(values, axis=axis, keepdims=keepdims), expected)
        check_reduction(getattr(gr.asarray(values), name)(axis, keepdims=keepdims), expected)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_many_tiles(axis):
    values, names = normal(70_001, 13), [name for name in NAMES if name != "prod"]
    x = gr.asarray(values)
    with gr.options(memory="8MB"):
        results = gr.compute(*(getattr(gr, name)(x, axis=axis) for name in names))
    for name, actual in zip(names, results, strict=True):
        check_near(np.float64(actual), np.float64(getattr(np, name)(values, axis=axis)), 1e-10)


def test_dtype_and_correction():
    values = sample("int8", 30)
    check_same(gr.sum(values, dtype=gr.int16), values.sum(dtype="int16"))
    check_near(gr.var(values, correction=1), values.var(ddof=1))
    check_near(gr.asarray(values).std(ddof=2), values.std(ddof=2))


def test_nan_wins_and_ties_go_to_the_first():
    values = np.array([[1, np.nan, 0, np.nan], [2, 0, 0, 2]])
    for name in ("min", "max", "argmin", "argmax"):
        check_same(getattr(gr, name)(values, axis=1), getattr(np, name)(values, axis=1))


def test_empty_axes():
    empty = gr.zeros((0, 3))
    check_same(gr.sum(empty, axis=0), np.zeros(3))
    check_same(gr.max(empty, axis=1), np.zeros(0))
    assert np.isnan(float(gr.mean(empty)))
    with pytest.raises(ValueError, match="empty"):
        gr.max(empty, axis=0)


def test_float32_is_summed_in_float64():
    values = np.array([1e8] + [1] * 800, "float32")
    check_same(gr.sum(values), np.float32(1e8 + 800))


def test_variance_at_a_large_offset():
    values = normal(50_000, 3) + 1e9
    check_near(gr.var(values, axis=0), np.var(values - 1e9, axis=0), 1e-7)
