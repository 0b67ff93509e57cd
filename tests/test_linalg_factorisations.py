"""Factorisations and norms, against NumPy."""

import numpy as np
import pytest

import girih as gr
from helpers import check_near, normal

SQUARES = [(1, 1), (3, 3), (70, 70), (5, 4, 4), (2, 3, 17, 17), (0, 3, 3), (0, 0), (2, 0, 0)]
RECTANGLES = [(6, 6), (40, 9), (9, 40), (3, 2, 7, 4), (2, 3, 5), (150, 140), (0, 4, 3), (4, 0), (0, 4)]
TOLERANCES = {"float64": 1e-10, "float32": 1e-3}


def check(actual, expected, tolerance=None):
    assert actual.dtype == expected.dtype
    check_near(actual, expected, tolerance or TOLERANCES.get(expected.dtype.name, 0))


def check_orthonormal(columns):
    check_near(columns.mT @ columns, np.zeros((*columns.shape[:-2], 1, 1)) + np.eye(columns.shape[-1]), 1e-13)


def conditioned(rows, columns, condition):
    left, right = np.linalg.qr(normal(rows, columns))[0], np.linalg.qr(normal(columns, columns))[0]
    return left * np.geomspace(1, 1 / condition, columns) @ right


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("shape", SQUARES)
def test_functions_of_square_matrices(shape, dtype):
    x = normal(*shape).astype(dtype)
    positive = x @ x.mT + np.eye(shape[-1], dtype=dtype)
    for name in ("inv", "eigvalsh"):
        check(getattr(gr.linalg, name)(x), getattr(np.linalg, name)(x))
    check(gr.linalg.det(x / 4), np.linalg.det(x / 4))
    check(gr.linalg.slogdet(x).sign, np.linalg.slogdet(x).sign)
    check(gr.linalg.slogdet(x).logabsdet, np.linalg.slogdet(x).logabsdet)
    check(gr.linalg.cholesky(np.tril(positive)), np.linalg.cholesky(positive))
    check(gr.linalg.cholesky(np.triu(positive), upper=True), np.linalg.cholesky(positive).mT)
    values, vectors = gr.compute(*gr.linalg.eigh(np.triu(positive), "U"))
    check(vectors * values[..., None, :] @ vectors.mT, positive)
    for power in (-2, 0, 1, 5):
        check(gr.linalg.matrix_power(x, power), np.linalg.matrix_power(x, power))


@pytest.mark.parametrize(
    ("left", "right"),
    [((4, 4), (4,)), ((3, 4, 4), (4,)), ((4, 4), (2, 4, 3)), ((3, 1, 4, 4), (2, 4, 1)), ((4, 4), (4, 0))],
)
def test_solve_broadcasts(left, right):
    a, b = normal(*left).astype("float32"), np.round(9 * normal(*right, seed=1)).astype("int32")
    check(gr.linalg.solve(a, b), np.linalg.solve(a, b))


@pytest.mark.parametrize("shape", RECTANGLES)
def test_qr_and_svd(shape):
    x = normal(*shape)
    for mode in ("reduced", "complete"):
        for actual, expected in zip(gr.compute(*gr.linalg.qr(x, mode=mode)), np.linalg.qr(x, mode), strict=True):
            check(actual, expected)
    for full in (False, True):
        u, s, vh = gr.compute(*gr.linalg.svd(x, full_matrices=full))
        assert [u.shape, s.shape, vh.shape] == [part.shape for part in np.linalg.svd(x, full)]
        check_orthonormal(u)
        check_orthonormal(vh.mT)
        check(u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :], x)
    check(gr.linalg.svdvals(x.astype("float32")), np.linalg.svdvals(x.astype("float32")))
    check(gr.linalg.pinv(x), np.linalg.pinv(x))
    assert np.array_equal(gr.linalg.matrix_rank(x), np.full(shape[:-2], min(shape[-2:])))


def test_tolerances_are_broadcast_with_the_batch():
    x, rtol = conditioned(9, 4, 1e3), np.array([0.5, 0.05, 1e-5])
    assert np.array_equal(gr.linalg.matrix_rank(x, rtol=rtol), [1, 2, 4])
    check(gr.linalg.pinv(x, rtol=rtol), np.stack([np.linalg.pinv(x, each) for each in rtol]))
    assert int(gr.linalg.matrix_rank(conditioned(9, 4, 1e12).astype("float32"))) == 2


@pytest.mark.parametrize(("shape", "sides"), [((50, 4), ()), ((50, 4), (3,)), ((50, 4), (30,)), ((4, 9), (2,))])
def test_lstsq(shape, sides):
    a, b = normal(*shape), normal(shape[0], *sides, seed=1)
    for matrix in (a, np.hstack([a, a[:, :2]])):
        fit, (solution, _, rank, values) = gr.linalg.lstsq(matrix, b), np.linalg.lstsq(matrix, b)
        check(fit.solution, solution)
        check(fit.residuals + 1, np.atleast_1d(np.square(matrix @ solution - b).sum(0)) + 1)
        check(fit.singular_values, values)
        assert int(fit.rank) == rank


@pytest.mark.parametrize("threshold", [0.0, 4.0, 99.0])
def test_lstsq_on_rows_that_a_mask_picks(threshold):
    a, b = normal(70_000, 15), normal(70_000)
    keep = gr.asarray(b) > threshold
    fit = gr.linalg.lstsq(gr.asarray(a)[keep], gr.asarray(b)[keep])
    check(fit.solution, np.linalg.lstsq(a[b > threshold], b[b > threshold])[0])


TALL = {
    "ill-conditioned": lambda: conditioned(60_001, 30, 1e12),
    "rank-deficient": lambda: np.repeat(normal(60_001, 10), 3, axis=1),
    "mostly zero": lambda: np.eye(60_001, 30, -59_990),
    "three levels": lambda: normal(9001, 260),
    "a stack": lambda: normal(2, 30_001, 20),
}


@pytest.mark.parametrize("case", TALL)
def test_tall_matrices_are_factored_stably(case):
    x = TALL[case]()
    q, r = gr.compute(*gr.linalg.qr(x))
    check_orthonormal(q)
    check_near(q @ r, x, 1e-13)
    assert np.array_equal(r, np.triu(r))
    u, s, vh = gr.compute(*gr.linalg.svd(x.mT, full_matrices=False))
    check_orthonormal(vh.mT)
    check_near(u * s[..., None, :] @ vh, x.mT, 1e-13)
    check_near(s, np.linalg.svdvals(x), 1e-14)


@pytest.mark.parametrize("side", [140, 260])
def test_many_repeated_singular_values(side):
    values = np.sort(np.random.default_rng(side).integers(0, 3, (40, side)))[:, ::-1].astype("float64")
    stack = np.linalg.qr(normal(40, side, side)).Q * values[:, None] @ np.linalg.qr(normal(40, side, side, seed=1)).Q
    u, s, vh = gr.compute(*gr.linalg.svd(stack))
    check_near(u * s[:, None] @ vh, stack, 1e-11)
    check_near(gr.linalg.svdvals(stack), values, 1e-13)


def test_both_factors_see_one_rounding_of_a_product():
    left, right = normal(40_000, 300), np.repeat(normal(300, 6), 4, axis=1)
    with gr.options(memory="48MB"):
        q, r = gr.compute(*gr.linalg.qr(gr.asarray(left) @ (right * np.arange(1, 25))))
    check_near(q @ r, left @ (right * np.arange(1, 25)), 1e-13)


def test_the_number_of_threads_changes_no_bit():
    x, results = normal(50_000, 40), []
    for threads in (1, 3):
        with gr.options(threads=threads):
            results.append(gr.linalg.qr(x).Q.compute())
    assert np.array_equal(*results)


@pytest.mark.parametrize("order", [None, 0, 1, 2, 3, -1.5, np.inf, -np.inf])
def test_vector_norms(order):
    x = normal(3, 4, 5).astype("float32")
    check(gr.linalg.norm(x, order, axis=1), np.linalg.norm(x, order, axis=1), 1e-6)
    for axis in (None, (2, 0)):
        arguments = {"axis": axis, "keepdims": True, "ord": 2 if order is None else order}
        check(gr.linalg.vector_norm(x, **arguments), np.linalg.vector_norm(x, **arguments), 1e-6)


@pytest.mark.parametrize("order", [None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_matrix_norms(order):
    x = np.round(9 * normal(3, 4, 5)).astype("int16")
    check(gr.linalg.matrix_norm(x, ord=order), np.linalg.matrix_norm(x, ord=order))
    check(gr.linalg.norm(x, order, (-1, 0), True), np.linalg.norm(x, order, (-1, 0), True))
    check(gr.linalg.norm(x[0], order), np.linalg.norm(x[0], order))


def test_norms_of_nothing_are_zero():
    assert float(gr.linalg.vector_norm(np.ones(0), ord=np.inf)) == float(gr.linalg.norm(np.ones((0, 3)), 2)) == 0


def test_inside_a_body_and_a_loop():
    stack, sides = normal(300, 4, 4), normal(300, 4)
    check(gr.map(gr.linalg.solve, stack, sides), np.linalg.solve(stack, sides[..., None])[..., 0])
    check(gr.map(lambda x: gr.linalg.norm(x[:3], 2), stack), np.linalg.matrix_norm(stack[:, :3], ord=2))
    polar = gr.until_converged(lambda x: (x + gr.linalg.inv(x).mT) / 2, stack[0], tol=1e-12)
    check(polar, np.linalg.svd(stack[0]).U @ np.linalg.svd(stack[0]).Vh)


def test_errors_are_numpys_and_name_the_matrix():
    stack = np.stack([np.eye(2), np.ones((2, 2))])
    with pytest.raises(np.linalg.LinAlgError, match=r"singular.*\[1\]"):
        gr.linalg.inv(stack).compute()
    with pytest.raises(ValueError, match="not positive definite"):
        gr.linalg.cholesky(stack).compute()
    with pytest.raises(gr.linalg.LinAlgError, match="square"):
        gr.linalg.det(np.ones((2, 3)))
    with pytest.raises(NotImplementedError, match="complex"):
        gr.linalg.eig(stack)
    with pytest.raises(ValueError, match="order"):
        gr.linalg.matrix_norm(stack, ord=3)
    with pytest.raises(ValueError, match="persist"):
        gr.linalg.qr(gr.asarray(stack[0])[gr.asarray([True, True])])
    with gr.options(memory="16MB"), pytest.raises(gr.MemoryLimitError, match="LU"):
        gr.linalg.det(gr.eye(1200)).compute()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite(bad):
    x = normal(150, 150)
    x[70, 3] = bad
    for spreads in (gr.linalg.inv(x * np.nan), gr.linalg.det(x), gr.linalg.qr(x).R):
        assert not np.isfinite(spreads.compute()).all()
    for refused in (gr.linalg.svdvals(x), gr.linalg.pinv(x[:, :9]), gr.linalg.eigvalsh(x), gr.linalg.cholesky(x)):
        with pytest.raises(np.linalg.LinAlgError):
            refused.compute()
