"""What NumPy has beside the standard, at its edges, and the line between girih's work and NumPy's."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

import girih as gr
from girih import _numpy
from helpers import FLOATS, INTEGERS, check_same, normal, sample

X = np.round(4 * normal(4, 5, 6))


@pytest.fixture(params=["interpreter", "quick", "native"])
def tier(request):
    with gr.options(tier=request.param):
        yield


def test_girih_calls_numpy_only_to_convert():
    allowed = {"array", "asarray", "broadcast_to", "copyto", "dtype", "finfo", "from_dlpack", "iinfo", "result_type"}
    allowed |= {"datetime_data", "isnat", "require", "shares_memory"}
    # Spark's records become chunks of arrays, and back, by index arithmetic in NumPy.
    package = Path(gr.__file__).parent
    for path in set(package.rglob("*.py")) - {Path(_numpy.__file__), *package.glob("spark/*.py")}:
        calls = [ast.unparse(node.func) for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)]
        assert {call[3:] for call in calls if re.fullmatch(r"np\.\w+", call)} <= allowed, path
        assert not [call for call in calls if call.endswith("__array_function__")], path


def test_each_namesake_is_lazy():
    dispatched = {name for name in gr.__all__ if hasattr(getattr(np, name, None), "_implementation")}
    listed = {*_numpy._PARAMETERS, *_numpy._ALIKE}
    assert {name for name in dispatched if getattr(np, name).__name__ not in listed} <= {"can_cast", "save"}


@pytest.mark.parametrize(
    "call",
    [
        np.rot90,
        lambda x: np.pad(x, 1, "mean"),
        lambda x: np.reshape(x, -1, order="F"),
        lambda x: np.unique(x, axis=0),
        lambda x: np.mean(x, 0, where=np.arange(6) >= 0),
        lambda x: np.histogram(x, "auto")[0],
        lambda x: np.interp(x, [0, 1], [2, 3], period=4),
    ],
)
def test_what_girih_lacks_stays_numpys(call):
    result = call(gr.asarray(X))
    assert type(result) is np.ndarray
    check_same(result, call(X))
    with gr.options(memory="8MB"), pytest.raises(gr.MemoryLimitError):
        call(gr.zeros((10**6, 5, 6)))
    with pytest.raises(TypeError, match=r"no lazy form of this call of numpy\."):
        gr.map(call, X[None])


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_pad(mode, tier):
    x = gr.asarray(X)
    for part, widths in [(np.s_[0], [(1, 0), (13, 14)]), (np.s_[:1, 0, :2], 3), (X > 5, (40, 2)), (np.s_[0, 0, 0], 1)]:
        lazy = np.pad(x[part], widths, mode)
        assert isinstance(lazy, gr.Array)
        check_same(lazy, np.pad(X[part], widths, mode) if X[part].ndim else X[part])
    sums = gr.tabulate(4, lambda i: gr.pad(x[0, 0, : i + 1], (2, 5), mode).sum())
    check_same(sums, np.array([np.pad(X[0, 0, : i + 1], (2, 5), mode).sum() for i in range(4)]))


def test_pad_with_constants():
    values = [(1.5, 2), (3, 4)]
    check_same(
        gr.pad(X[0].astype("int8"), 2, constant_values=values), np.pad(X[0].astype("int8"), 2, constant_values=values)
    )
    check_same(
        gr.pad(X, {-2: (1, 2)}, constant_values=gr.max(X)), np.pad(X, [(0, 0), (1, 2), (0, 0)], constant_values=X.max())
    )
    check_same(gr.pad(X[:0] > 0, 1), np.pad(X[:0] > 0, 1))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
def test_divisors(dtype, tier):
    info = np.iinfo(dtype)
    values = np.concatenate([sample(dtype, 20), np.array([0, 1, 36, 120, info.min, info.max], dtype)])
    found = gr.compute(*(function(gr.asarray(values)[:, None], values) for function in (np.gcd, np.lcm, np.fmod)))
    with np.errstate(all="ignore"):
        for actual, function in zip(found, (np.gcd, np.lcm, np.fmod), strict=True):
            check_same(actual, function(values[:, None], values))
    assert int(gr.gcd(12, -18)) == 6


@pytest.mark.parametrize("dtype", FLOATS)
def test_cube_roots(dtype, tier):
    info = np.finfo(dtype)
    values = np.array([*normal(500), 0, -0.0, np.nan, -np.inf, info.max, info.smallest_subnormal], dtype)
    roots = gr.cbrt(values).compute()
    check_same(roots, np.cbrt(values))
    assert np.signbit(roots[501])
    np.testing.assert_array_equal(gr.cbrt(gr.arange(-3000, 3000) ** 3), np.arange(-3000, 3000))


def test_logsumexp(tier):
    values = np.array([[1000, 1001, -np.inf], [-np.inf] * 3, [np.inf, 1, np.inf], [0, -50, -60], [np.nan, 0, 1]])
    with np.errstate(invalid="ignore"):
        check_same(np.logaddexp.reduce(gr.asarray(values), axis=1), np.logaddexp.reduce(values, axis=1))
    check_same(gr.logsumexp(X[:0].astype("float32")), np.float32(-np.inf))


def test_partition():
    x = gr.asarray(X)
    check_same(np.partition(x, (1, -1), axis=1)[:, 1], np.partition(X, 1, axis=1)[:, 1])
    check_same(x.ravel()[np.argpartition(x, 7, axis=None)[7]], np.partition(X, 7, axis=None)[7])


def test_comparisons_of_whole_arrays():
    x, gappy = gr.asarray(X), gr.asarray([1, np.nan])
    same = [gr.array_equal(x[x > 0], X[X > 0]), gr.array_equal(gappy, gappy, True), gr.allclose(x, X + 1e-9)]
    other = [(x[x > 0], X[X > 0][:-1]), (x[x > 99], x[x > 0]), (x, X[0]), (x[:1], X[:2]), (gappy, gappy), (x, X + 1)]
    assert gr.compute(*same, *(gr.array_equal(*pair) for pair in other)) == (True,) * 3 + (False,) * 6
    assert (x.nbytes, x.itemsize, x[x > 0].nbytes) == (X.nbytes, 8, None)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_clip_takes_bounds_beyond_the_type(dtype):
    values = sample(dtype, 20)
    for bounds in [(-(2**70), 2**70), (None, 2**64), (-(2**63) - 1, None), (-1000, 2), (-1000, 2.5), (1, 10**6)]:
        check_same(np.clip(gr.asarray(values), *bounds), np.clip(values, *bounds))
    with pytest.raises(ValueError, match="out of range"):
        gr.clip(values, 2**64)


@pytest.mark.parametrize("value", [np.nan, np.float32("nan"), -np.inf, 1e30, 128.0, [np.nan]])
def test_a_float_that_an_integer_cannot_hold_is_refused(value):
    k = gr.zeros(3, dtype=gr.int8)
    for key in (slice(1), [0], k == 0):
        with pytest.raises(ValueError, match=r"int8|integer"):
            k[key] = value
    if np.ndim(value) == 0:
        for call in (lambda: gr.pad(k, 1, constant_values=value), lambda: gr.scatter(k, [0], value)):
            with pytest.raises(ValueError, match="cannot be stored"):
                call()
    k[0] = -128.9
    assert k.tolist() == [-128, 0, 0]


def test_traced_operands(tier):
    x, rows = gr.asarray(X[0, 0]), X[0, :, :3]
    check_same(gr.map(lambda row: np.cross(row, rows[0]), rows), np.cross(rows, rows[0]))
    windows = np.lib.stride_tricks.sliding_window_view(X[0, 0], 3)
    check_same(gr.tabulate(4, lambda i: gr.cross(x[i : i + 3], rows[0])), np.cross(windows, rows[0]))
    check_same(gr.map(lambda i: np.roll(x, i), [0, 2, -13]), np.array([np.roll(X[0, 0], i) for i in (0, 2, -13)]))
    best = gr.map(lambda row: gr.top_k(row[row > -99], 2).values, X[0])
    check_same(best, -np.sort(-X[0])[:, :2])
    check_same(gr.map(lambda row: np.interp(0.5, np.arange(3), row), rows), rows[:, :2].mean(axis=1))


def test_a_few_queries_among_many_keys(tier):
    keys = np.tile(np.array([5, np.nan, -0.0, 0.1, 5], "float32"), 4000)
    check_same(gr.lookup(keys, [[0.0, 5], [np.nan, 5], [7, 0.1]]), [[2, 0], [1, 0], [-1, -1]])
    signed = gr.arange(-1, 20_000)
    check_same(gr.lookup(signed, np.array([2**64 - 1, 3], "uint64")), [-1, 4])
    assert (int(gr.lookup(signed, 9)), int(gr.lookup(signed[signed < -5], 9))) == (10, -1)
