import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

import girih as gr
from helpers import DTYPES, check_near, check_same, normal, run_within, sample

METRICS = ["dot", "cosine", "correlation", "euclidean"]


def likeness(X, Y, metric):
    """The greater, the more alike."""
    return X @ Y.T if metric == "dot" else -cdist(X, Y) if metric == "euclidean" else 1 - cdist(X, Y, metric)


def stored(found):
    return sp.csr_array((np.ones(found.nnz, bool), found.indices, found.indptr), found.shape).toarray()


def best(scores, allowed, k):
    order = np.argsort(np.where(allowed, -scores, np.inf), axis=1, kind="stable")
    return allowed & (np.argsort(order, axis=1) < k)


@pytest.mark.parametrize("memory", ["1GB", "2MB"])
@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("has_second_set", [False, True])
def test_pairs_are_those_of_the_whole_matrix(has_second_set, metric, store, memory):
    X, Y = (np.where(np.abs(each) > 0.7, each, 0) for each in (normal(500, 40), normal(310, 40)))
    scores = likeness(X, Y if has_second_set else X, metric)
    allowed = np.full(scores.shape, True) if has_second_set else ~np.eye(500, dtype=bool)
    sign, least = -1 if metric == "euclidean" else 1, np.quantile(scores, 0.99) + 1e-9
    cases = [
        ({"top_k": 4}, best(scores, allowed, 4)),
        ({"threshold": sign * least}, allowed & (scores >= least)),
        (
            {"threshold": sign * least, "top_k": 2, "upper": True},
            np.triu(best(scores, allowed, 2) & (scores >= least), 1),
        ),
    ]
    for request, kept in cases:
        with gr.options(memory=memory):
            found = gr.linalg.pairs(store(X), metric, Y=store(Y) if has_second_set else None, **request).compute()
        check_same(stored(found), kept)
        check_near(found.toarray(), np.where(kept, sign * scores, 0))


@pytest.mark.parametrize("metric", ["dot", "euclidean"])
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
def test_ties_go_to_the_lower_index_and_zeros_stay(metric, dtype):
    X = np.random.default_rng(0).integers(0, 3, (900, 3))
    with gr.options(memory="3MB"):
        found = gr.linalg.pairs(X.astype(dtype), metric, top_k=7).compute()
    check_same(stored(found), best(likeness(X, X, metric), ~np.eye(900, dtype=bool), 7))
    assert (found.dtype, found.data.min()) == ("float64" if dtype == "int8" else "float32", 0)


def test_groups_may_be_names_and_may_be_smaller_than_k():
    X, names = normal(200, 5), np.array(["one", "two", "two", *["many", "more"] * 98, "many"])
    same = (names[:, None] == names) & ~np.eye(200, dtype=bool)
    check_same(stored(gr.linalg.pairs(X, top_k=3, groups=names).compute()), best(likeness(X, X, "cosine"), same, 3))
    check_same(stored(gr.linalg.pairs(X, threshold=-1, groups=list(names)).compute()), same)
    check_same(
        stored(gr.linalg.pairs(X, top_k=500, Y=X[:3], groups=(names, names[:3])).compute()), names[:, None] == names[:3]
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("metric", "value"), [("cosine", 1), ("correlation", 1), ("euclidean", 0)])
def test_equal_rows_are_found_exactly(metric, value, dtype):
    X = np.tile(normal(100, 30) + (1e4 if metric == "euclidean" else 0), (2, 1)).astype(dtype)
    found = gr.linalg.pairs(X, metric, value, upper=True).compute()
    assert (found.indices.tolist(), set(found.data)) == (list(range(100, 200)), {value})


def test_rows_without_a_direction_are_like_no_other():
    X = np.array([[0, 0, 0], [0.1, 0.1, 0.1], [1, 2, 4]])
    assert gr.linalg.pairs(X, "correlation", -1).compute().data.tolist() == [0] * 6
    assert gr.linalg.pairs(X, top_k=1).compute().data[0] == 0


@pytest.mark.parametrize("metric", METRICS)
def test_what_is_not_finite_is_refused_with_its_row(metric):
    X = normal(50, 4)
    X[17, 2] = np.nan
    with pytest.raises(ValueError, match="row 17"):
        gr.linalg.pairs(X, metric, top_k=2).compute()


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "threshold, or top_k"),
        ({"top_k": 0}, "at least 1"),
        ({"top_k": 1, "metric": "manhattan"}, "manhattan"),
        ({"top_k": 1, "Y": normal(3, 5)}, "one length"),
        ({"top_k": 1, "groups": [1, 2]}, "each of 9 rows"),
    ],
)
def test_wrong_requests(request_, cause):
    with pytest.raises(ValueError, match=cause):
        gr.linalg.pairs(normal(9, 4), **request_)


@pytest.mark.parametrize("request_", [{"top_k": 10}, {"threshold": 0.9}])
def test_a_million_rows_take_half_a_product_once(request_):
    X = gr.asarray(np.broadcast_to(np.float32(1), (1_000_000, 256)))
    with gr.options(memory="4GB"):
        first_phase = str(gr.explain(gr.linalg.pairs(X, **request_))).split("phase 2")[0]
    assert first_phase.count("= symmetric product") == 1
    assert "1000000 x 1000000, spilled" not in first_phase


def test_more_pairs_than_memory_are_streamed(write, tmp_path):
    run_within(
        40,
        "gr.save(arguments[1], gr.linalg.pairs(gr.open(arguments[0]), threshold=-1), entries=True)",
        write(normal(2500, 8)),
        tmp_path / "pairs.parquet",
    )
    table = pd.read_parquet(tmp_path / "pairs.parquet")
    assert (len(table), list(table.iloc[-1, :2])) == (2500 * 2499, [2499, 2498])


def test_any_mask_of_a_vast_product_takes_one_pass():
    X = normal(8200, 6).astype("float32")
    S = gr.asarray(X) @ gr.asarray(X).T
    with gr.options(memory="16MB"):
        values, rows, columns = gr.compute(S[S > 21], *gr.nonzero(S > 21))
    stages = [stage["name"] for stage in gr.last_run().to_dict()["stages"]]
    assert sum("product" in name for name in stages) == 1
    check_same(np.stack([rows, columns]), np.stack(np.nonzero(X @ X.T > 21)))
    check_near(values, np.sum(X[rows] * X[columns], axis=1), 1e-6)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((70_000,), 0), ((30, 2100), 1), ((2100, 30), 0), ((100, 1100), 0), ((3, 400, 5), 1)]
)
def test_top_k_is_the_start_of_a_stable_sort(shape, axis, mode, dtype):
    values = sample(dtype, *shape)
    if dtype.startswith("f"):
        values.flat[::997], values.flat[5::1999] = np.nan, -np.inf
    x = gr.asarray(values)
    with gr.options(memory="1MB"):
        found, positions = gr.compute(*gr.top_k(x, 11, axis=axis, mode=mode))
    check_same(positions, gr.argsort(x, axis=axis, descending=mode == "largest").compute().take(range(11), axis))
    check_same(found, np.take_along_axis(values, positions, axis))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize(
    "extremes",
    [
        np.float32([-np.inf, -1e-45, -0.0, 0, 1e-45, np.inf]),
        np.float64([-np.inf, np.finfo("f8").min, np.finfo("f8").max, np.inf, np.nan]),
        np.int64([-(2**63), 1 - 2**63, 2**63 - 2, 2**63 - 1]),
        np.uint64([0, 1, 2**64 - 2, 2**64 - 1]),
    ],
    ids=lambda extremes: extremes.dtype.name,
)
def test_top_k_of_rising_falling_and_level_rows_at_the_ends_of_a_range(extremes, mode, order):
    ranks = np.sort(np.random.default_rng(0).integers(0, len(extremes), (12, 3000)))
    ranks = np.concatenate([ranks, ranks[:, ::-1], np.arange(len(extremes)).repeat(3000).reshape(-1, 3000)])
    for rows in (ranks, ranks[12:], np.roll(ranks, 5, axis=1)):
        x = gr.asarray(np.array(extremes[rows], order=order))
        expected = gr.argsort(x, descending=mode == "largest")[:, :9]
        check_same(gr.top_k(x, 9, mode=mode).indices, expected.compute())


@pytest.mark.parametrize("rows", [0, 1, 2, 3, 4, 40])
def test_a_row_is_never_its_own_partner_wherever_it_ranks(rows):
    X = np.arange(rows, dtype=float)[:, None] // 2
    found = gr.linalg.pairs(X, "dot", top_k=3).compute()
    check_same(stored(found), best(X @ X.T, ~np.eye(rows, dtype=bool), 3))


def test_entries_are_listed_with_names_that_stay_text(tmp_path):
    matrix = sp.csr_array(([1.5, 0, -2], ([0, 1, 1], [2, 0, 1])))
    gr.save(tmp_path / "x.csv", matrix, rows=["=a", 'b,"c"'], entries=True)
    lines = ['"row","column","value"', '"\'=a",2,1.5', '"b,""c""",0,0.0', '"b,""c""",1,-2.0']
    assert (tmp_path / "x.csv").read_text().splitlines() == lines
    for name, read in [("none.csv", pd.read_csv), ("none.parquet", pd.read_parquet)]:
        gr.save(tmp_path / name, sp.csr_array((2, 2)), entries=True)
        assert read(tmp_path / name).to_dict("list") == {"row": [], "column": [], "value": []}


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("metric", "value"), [("cosine", 1), ("correlation", 1), ("euclidean", 0)])
def test_long_rows_of_equal_terms_are_found_equal(metric, value, dtype, store):
    X = np.tile(0.1 * (normal(150, 2048) > 0), (2, 1)).astype(dtype)
    assert gr.linalg.pairs(store(X), metric, value, upper=True).compute().nnz == 150


def test_distances_survive_an_outlier_and_far_clusters():
    X = normal(400, 3) + np.array([1e9, 0, 0])
    X[0, 0] = 0
    nearest = gr.linalg.pairs(X, "euclidean", top_k=1).compute()
    check_near(nearest.data[1:], np.sort(cdist(X, X))[1:, 1])
    X[200:, 1] += 1e7
    distances = cdist(X, X)
    check_near(gr.linalg.pairs(X, "euclidean", 0.3).compute().toarray(), np.where(distances <= 0.3, distances, 0))


def test_rows_may_be_filtered_first():
    X = gr.asarray(normal(50, 3))
    assert gr.linalg.pairs(X[X[:, 0] > 0], top_k=1).compute().nnz == np.sum(normal(50, 3)[:, 0] > 0)
