"""Statistics against NumPy, and random arrays against their distributions."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.stats

import girih as gr
from helpers import check_near, check_same, normal

X = normal(7, 9, 5)
GAPPY = np.where(normal(7, 9, 5, seed=1) > 0.3, np.nan, X)
GAPPY[2, :, 3] = np.nan
KEYS = np.abs(4 * normal(200)).astype("int32")

CALLS = {
    "cov": lambda xp, x: xp.cov(x[0]),
    "cov of columns": lambda xp, x: xp.cov(x[0], x[1, :, 0], rowvar=False, ddof=2),
    "cov of a vector": lambda xp, x: xp.cov(x[0, 0], bias=True),
    "corrcoef": lambda xp, x: xp.corrcoef(x[0], rowvar=False),
    "corrcoef of chosen rows": lambda xp, x: xp.corrcoef(x[0][x[0, :, 0] > -1], rowvar=False),
    "average over two axes": lambda xp, x: xp.average(x[:3, :3], (1, 0), np.arange(9).reshape(3, 3)),
    "average": lambda xp, x: xp.average(x, axis=1, weights=np.arange(9)),
    "median": lambda xp, x: xp.median(x, axis=(0, 2), keepdims=True),
    "median of an open length": lambda xp, x: xp.median(x[x > 0]),
    "percentile": lambda xp, x: xp.percentile(x, [0, 33, 100], axis=1),
    **{
        method: lambda xp, x, method=method: xp.quantile(x, [0.25, 0.3, 0.75], axis=0, method=method)
        for method in ("linear", "lower", "higher", "nearest", "midpoint")
    },
    "bincount": lambda xp, x: xp.bincount(xp.asarray(KEYS)),
    "bincount with weights": lambda xp, x: xp.bincount(KEYS, x.ravel()[:200], minlength=30),
    "bincount of nothing": lambda xp, x: xp.bincount(KEYS[:0], minlength=2),
}


@pytest.mark.parametrize("name", CALLS)
def test_statistic(name):
    actual, expected = CALLS[name](gr, gr.asarray(X)), CALLS[name](np, X)
    assert actual.dtype == expected.dtype
    check_near(actual, expected)


@pytest.mark.parametrize("axis", [None, 1, (0, 2)])
@pytest.mark.parametrize("name", "nansum nanprod nanmin nanmax nanmean nanvar nanstd nanmedian median".split())  # noqa: SIM905
def test_missing_values(name, axis):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for values in (GAPPY, (9 * X).astype("int8")):
            actual, expected = getattr(np, name)(gr.asarray(values), axis), getattr(np, name)(values, axis)
            assert actual.dtype == expected.dtype
            np.testing.assert_allclose(actual.compute(), expected, rtol=1e-12)


def test_positions_among_missing_values():
    check_same(gr.nanargmin(GAPPY[3:], 1), np.nanargmin(GAPPY[3:], 1))
    check_same(gr.nanargmax(GAPPY), np.nanargmax(GAPPY))
    with pytest.raises(ValueError, match="NaN"):
        gr.nanargmax(GAPPY, 1).compute()


def test_a_large_offset_does_no_harm():
    values = np.round(normal(5000, 4) * 1024) / 1024
    # As in NumPy, the error is the square of the mean's, which is up to 1e-4 by the order of its sum.
    check_near(gr.cov(values + 1e10, rowvar=False), np.cov(values, rowvar=False), 1e-8)
    check_near(gr.corrcoef(values.T + 1e10), np.corrcoef(values.T), 1e-8)
    check_near(gr.nanvar(values + 1e10, 0), values.var(0), 1e-6)


@pytest.mark.parametrize(
    ("values", "keywords"),
    [
        (X, {}),
        (KEYS, {"bins": 4, "density": True}),
        (np.arange(101) / 100, {"bins": 100}),
        (GAPPY, {"bins": 7, "range": (-1, 0.2), "weights": X}),
        (KEYS, {"bins": [0, 1, 1, 3, 8]}),
        (np.ones(3), {"bins": 2}),
        (np.ones(0), {}),
    ],
)
def test_histogram(values, keywords):
    for actual, expected in zip(gr.histogram(values, **keywords), np.histogram(values, **keywords), strict=True):
        assert actual.dtype == expected.dtype
        check_near(actual, expected)


@pytest.mark.parametrize("tier", ["interpreter", "quick", "native"])
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("span", [None, (-0.7, 1.4)])
def test_a_histogram_has_numpys_very_edges(span, dtype, tier):
    values = np.round(normal(3000), 1).astype(dtype)
    with gr.options(tier=tier):
        found = gr.compute(*gr.histogram(values, 21, span))
    for actual, expected in zip(found, np.histogram(values, 21, span), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize(("shape", "axis", "k"), [((20_011,), 0, 7), ((3001, 3), 0, 2), ((4, 9), 1, 9), ((5,), 0, 0)])
def test_top_k_is_the_start_of_a_sort(shape, axis, k, mode):
    values = np.round(2 * normal(*shape))
    values.flat[3] = np.nan
    order = gr.argsort(values, axis=axis, descending=mode == "largest").compute().take(range(k), axis)
    x = gr.asarray(values)
    for array in (x, x[gr.ones(len(x), dtype=bool)]):
        found = gr.top_k(array, k, axis=axis, mode=mode)
        check_same(found.indices, order)
        check_same(found.values, np.take_along_axis(values, order, axis))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gr.bincount([1, -2]), "-2"),
        (lambda: gr.bincount([1, 2], [1.0]), "weights"),
        (lambda: gr.histogram(GAPPY)[0], "needs a range"),
        (lambda: gr.histogram(X, [2, 1])[0], "ascend"),
        (lambda: gr.histogram(X, 0), "one bin"),
        (lambda: gr.histogram(np.float32([1e8, 1e8 + 8]))[0], "too many bins"),
        (lambda: gr.quantile(X, 1.5), "between 0 and 1"),
        (lambda: gr.cov(X), "matrix"),
        (lambda: gr.top_k(X, 6), "top 6"),
        (lambda: gr.random.default_rng(-1), "seed"),
        (lambda: gr.random.default_rng().integers(300, dtype="uint8"), "uint8"),
        (lambda: gr.random.default_rng().normal(X, size=2), "broadcast"),
        (lambda: gr.random.default_rng().choice(3, 4, replace=False), "4 items"),
        (lambda: gr.random.default_rng().choice(2, 2, replace=False, p=[1, 0]), "weights"),
        (lambda: gr.random.default_rng().choice(4, 2, p=gr.zeros(4)), "weights"),
    ],
)
def test_refusal(call, message):
    with pytest.raises(ValueError, match=message):
        call().compute()


@pytest.mark.parametrize(
    ("draw", "distribution"),
    [
        (lambda rng, n: rng.random(n, "float32"), scipy.stats.uniform()),
        (lambda rng, n: rng.uniform(-2, 3, n), scipy.stats.uniform(-2, 5)),
        (lambda rng, n: rng.normal(gr.ones(n), 2), scipy.stats.norm(1, 2)),
        (lambda rng, n: rng.exponential(3, n), scipy.stats.expon(0, 3)),
        (lambda rng, n: rng.integers(-(2**62), 2**63, n), scipy.stats.uniform(-(2.0**62), 3 * 2.0**62)),
        (lambda rng, n: rng.integers(2**64, size=n, dtype="uint64"), scipy.stats.uniform(0, 2.0**64)),
        (lambda rng, n: rng.permutation(10 * n)[:n], scipy.stats.uniform(0, 200_000)),
    ],
)
def test_distribution(draw, distribution):
    rng = gr.random.default_rng(1)
    first, second = (draw(rng, 20_000).compute().astype(float) for _ in range(2))
    assert scipy.stats.kstest(first, distribution.cdf).pvalue > 1e-3
    assert np.abs(np.corrcoef([first[1:], first[:-1], second[1:]]) - np.eye(3)).max() < 0.03


def test_a_few_are_chosen_from_very_many():
    chosen = gr.random.default_rng(3).choice(10**15, 5000, replace=False)
    values = chosen.compute()
    assert (len(set(values)), values.min() >= 0, values.max() < 10**15) == (5000, True, True)
    with gr.options(tier="native", threads=1):
        np.testing.assert_array_equal(chosen[1234:], values[1234:])


def test_a_choice_without_replacement_is_even():
    rng = gr.random.default_rng(5)
    draws = np.array([rng.choice(5000, 2000, replace=False).compute() for _ in range(200)])
    assert (np.diff(np.sort(draws)) > 0).all()
    # Each item is drawn 80 times on average, with a variance of 48.
    assert abs(np.bincount(draws.ravel(), minlength=5000).var() / 48 - 1) < 0.1
    for cells in (draws % 20, draws // 250):
        pairs = np.bincount((20 * cells[:, ::2] + cells[:, 1::2]).ravel())
        assert abs(pairs.var() / pairs.mean() - 1) < 0.3


def test_choices():
    rng, chances = gr.random.default_rng(2), np.array([0.5, 0, 0.2, 0.3])
    assert np.abs(gr.bincount(rng.choice(4, 20_000, p=chances)).compute() / 20_000 - chances).max() < 0.02
    assert gr.unique(rng.integers(-1, 2, 99, endpoint=True)).tolist() == [-1, 0, 1, 2]
    assert sorted(rng.choice(4, 3, replace=False, p=chances).tolist()) == [0, 2, 3]
    assert len(gr.unique(rng.choice(5000, (5, 8), replace=False))) == 40
    assert rng.choice(X, 3).shape == (3, 9, 5)
    x = gr.asarray(X)
    rng.shuffle(x, axis=1)
    assert not np.array_equal(x, X)
    check_same(gr.sort(x, axis=1), np.sort(X, axis=1))


def test_random_values_depend_on_the_seed_and_position_alone():
    rng = gr.random.default_rng(3)
    again = pickle.loads(pickle.dumps(rng))
    x = rng.random((400, 300))
    expected = x.compute()
    np.testing.assert_array_equal(again.random(120_000), expected.ravel())
    for options in ({"tier": "interpreter"}, {"tier": "native", "threads": 1}, {"tier": "quick", "memory": "4MB"}):
        with gr.options(**options):
            np.testing.assert_array_equal(x[::-7, 100:].T, expected[::-7, 100:].T)
    assert not np.isin(gr.random.default_rng(4).random(99).compute(), expected).any()
