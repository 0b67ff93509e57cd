import numpy as np
import pytest
import scipy.sparse as sp

import girih as gr
from helpers import check_near, check_same, normal, run_within

METHODS = ["auto", "quic", "randomized", "gram", "direct"]


def with_values(rows, columns, values):
    left, right = (np.linalg.qr(normal(length, len(values)))[0] for length in (rows, columns))
    return left * values @ right.T


def lone_row():
    matrix = with_values(3000, 120, [9, 5, 2])
    matrix[2777] += 1e-3 * normal(120)
    return matrix


MATRICES = {
    "tall": with_values(1500, 200, 0.9 ** np.arange(200)),
    "wide": with_values(150, 1200, 1 / np.arange(1, 151) ** 2),
    "repeated values": with_values(400, 300, [3] * 20 + [1] * 20),
    "duplicate rows": np.tile(normal(7, 90), (100, 1)),
    "a lone row": lone_row(),
    "sparse": sp.random_array((700, 400), density=0.02, format="csr", rng=0) * 0.9 ** np.arange(400),
    "tiny": 1e-200 * with_values(200, 100, [4, 2, 1]),
    "huge": 1e200 * with_values(200, 100, [4, 2, 1]),
}


def checked(matrix, found, rounding=1e-10):
    """The singular values and the true error, after checking what holds of any result."""
    U, S, Vh = (factor.compute().astype(float) for factor in found)
    matrix = matrix.toarray() if sp.issparse(matrix) else matrix.astype(float)
    unit = np.abs(matrix).max()
    check_near(U.T @ U, np.eye(len(S)), rounding)
    check_near(Vh @ Vh.T, np.eye(len(S)), rounding)
    assert (np.diff(S) <= 0).all()
    assert (Vh.max(axis=1) >= -Vh.min(axis=1)).all()
    return S, np.linalg.norm(matrix / unit - U * (S / unit) @ Vh) / np.linalg.norm(matrix / unit)


def true_values(matrix):
    return np.linalg.svdvals(matrix.toarray() if sp.issparse(matrix) else matrix.astype(float))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("tol", [0.2, 1e-4])
@pytest.mark.parametrize("name", MATRICES)
def test_a_tolerance_is_met_near_the_best_rank(name, tol, method):
    found, values = gr.linalg.truncated_svd(MATRICES[name], tol=tol, method=method), true_values(MATRICES[name])
    S, error = checked(MATRICES[name], found)
    squares = (values / values[0]) ** 2
    assert found.converged
    assert error <= tol
    assert found.error == pytest.approx(error, abs=tol / 10)
    assert len(S) <= 1.25 * np.sum(np.cumsum(squares[::-1]) > tol**2 * squares.sum()) + 2
    assert (found.nodes > 0) == (method == "quic") or method == "auto"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", MATRICES)
def test_the_leading_values(name, method):
    found = gr.linalg.truncated_svd(MATRICES[name], k=24, method=method)
    S, error = checked(MATRICES[name], found)
    assert found.converged
    assert found.error == pytest.approx(error, abs=1e-7, rel=0.01)
    check_near(S, true_values(MATRICES[name])[:24], 1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_narrow_floats_give_float32(dtype, method):
    matrix = (100 * MATRICES["tall"]).astype(dtype)
    found = gr.linalg.truncated_svd(matrix, k=12, method=method)
    assert found.U.dtype == "float32"
    check_near(checked(matrix, found, 1e-5)[0], true_values(matrix)[:12], 1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_a_matrix_of_zeros(method):
    found = gr.linalg.truncated_svd(np.zeros((300, 200)), k=3, method=method)
    assert (found.S.compute().tolist(), found.error, found.converged) == ([0, 0, 0], 0, True)
    check_near((found.U.T @ found.U).compute(), np.eye(3))
    assert gr.linalg.truncated_svd(sp.csr_array((300, 200)), tol=0.1, method=method).U.shape == (300, 0)


def test_auto_leaves_the_gram_route_that_cannot_reach_a_tolerance():
    matrix = with_values(3000, 400, 0.6 ** np.arange(80))
    assert not gr.linalg.truncated_svd(matrix, tol=1e-12, method="gram").converged
    found = gr.linalg.truncated_svd(matrix, tol=1e-12)
    assert found.converged
    assert checked(matrix, found)[1] <= 1e-12


@pytest.mark.parametrize("method", ["quic", "randomized"])
def test_a_limit_on_passes_gives_an_honest_result(method):
    matrix = normal(600, 500)
    found = gr.linalg.truncated_svd(matrix, k=5, method=method, max_passes=3)
    assert (found.passes, found.converged) == (3, False)
    assert found.error == pytest.approx(checked(matrix, found)[1])


@pytest.mark.parametrize("method", ["quic", "randomized", "gram"])
@pytest.mark.parametrize(("shape", "memory"), [((20_000, 300), "24MB"), ((2500, 2500), "400MB")])
def test_the_passes_that_are_reported_are_those_that_were_made(write, shape, memory, method):
    path = write(with_values(*shape, np.linspace(5, 1, 12)))
    with gr.options(memory=memory):
        found = gr.linalg.truncated_svd(gr.open(path), tol=1e-4, method=method)
    assert found.passes <= 3
    assert gr.last_run().to_dict()["bytes_read"] / path.stat().st_size == pytest.approx(found.passes, abs=0.4)


@pytest.mark.parametrize("method", METHODS)
def test_threads_change_no_bit(method):
    results = []
    for threads in (1, 3):
        with gr.options(threads=threads):
            results.append(gr.linalg.truncated_svd(MATRICES["tall"], tol=0.01, method=method, seed=5).U.compute())
    assert results[0].tobytes() == results[1].tobytes()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_what_is_not_finite_is_refused_with_its_place(store, method):
    matrix = MATRICES["tall"].copy()
    matrix[1400, 33] = np.inf
    with pytest.raises(ValueError, match="row 1400, column 33 is infinite"):
        gr.linalg.truncated_svd(store(matrix), tol=0.01, method=method)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "either k or tol"),
        ({"k": 5}, "from 1 to 4"),
        ({"tol": 0.0}, "between 0 and 1"),
        ({"k": 1, "method": "fast"}, "fast"),
        ({"k": 1, "max_passes": 1}, "at least 2"),
    ],
)
def test_wrong_requests(request_, cause):
    with pytest.raises(ValueError, match=cause):
        gr.linalg.truncated_svd(normal(9, 4), **request_)


@pytest.mark.parametrize("shape", [(400_000, 60), (60, 400_000), (5000, 5000)])
@pytest.mark.parametrize("method", ["auto", "quic", "randomized"])
def test_memory_is_kept(write, tmp_path, shape, method):
    path = write(with_values(*shape, [5, 4, 3, 2, 1]))
    work = f"gr.save(arguments[1], gr.linalg.truncated_svd(gr.open(arguments[0]), tol=1e-6, method={method!r}).S)"
    run_within(48, work, path, tmp_path / "S.npy")
    check_same(np.load(tmp_path / "S.npy").round(6), np.arange(5.0, 0, -1))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("k", [1, 5])
def test_a_centroid_that_is_a_lesser_singular_vector_does_not_end_the_search(k, seed):
    values = np.random.default_rng(0).uniform(1, 2, 600)
    found = gr.linalg.truncated_svd(sp.diags_array(values).tocsr(), k=k, method="quic", seed=seed)
    check_near(found.S.compute(), np.sort(values)[::-1][:k], 1e-6)


@pytest.mark.parametrize("method", ["quic", "randomized", "gram"])
def test_a_cluster_of_leading_values_is_resolved_in_few_passes(method):
    values = np.r_[np.linspace(1 + 1e-4, 1, 40), np.linspace(0.9, 0, 360)]
    found = gr.linalg.truncated_svd(with_values(1500, 400, values), k=1, method=method, max_passes=45)
    assert found.converged
    check_near(found.S.compute(), values[:1], 1e-6)


def test_two_passes_give_a_sketch():
    found = gr.linalg.truncated_svd(with_values(900, 300, 0.8 ** np.arange(300)), 20, None, "randomized", max_passes=2)
    assert found.error < 1.2 * 0.8**20


def test_auto_takes_a_method_that_fits(write):
    X = gr.open(write((normal(12_000, 800) * 0.9 ** np.arange(800)).astype("float32")))
    for megabytes in (28, 32, 40, 48):
        with gr.options(memory=f"{megabytes}MB"):
            assert gr.linalg.truncated_svd(X, k=30).converged


@pytest.mark.parametrize("spread", [1, 15, 17, 1e3, 1e5])
def test_factors_keep_their_digits_however_far_apart_the_values_are(spread):
    values = np.geomspace(spread, 1, 12)
    matrix = with_values(900, 300, values)
    S, error = checked(matrix, gr.linalg.truncated_svd(matrix, tol=1e-9, method="quic"), rounding=1e-12)
    assert error < 1e-11
    np.testing.assert_allclose(S, values, rtol=1e-10)
