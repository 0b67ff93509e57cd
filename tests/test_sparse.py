"""Sparse matrices against NumPy on their dense forms, stored each way and under limits that cut them finely."""

import numpy as np
import pytest
import scipy.sparse as sp

import girih as gr
from helpers import check_near, normal

ROWS, COLUMNS = 700, 90


def skewed(rows=ROWS, columns=COLUMNS, seed=0, density=0.08):
    """Has empty rows and columns, full ones, and a stretch of heavy rows."""
    random = np.random.default_rng([seed, rows, columns])
    chance = np.full((rows, columns), density)
    chance[rows // 2 : rows // 2 + rows // 10] *= 8
    chance[3::50], chance[:, 5::40] = 1, 1
    chance[rows // 7 : rows // 5], chance[:, 2::31] = 0, 0
    return np.round(4 * random.standard_normal((rows, columns)), 1) * (random.random((rows, columns)) < chance) + 0.0


def shuffled(values):
    """Coordinates in no order, with each entry split in two."""
    rows, columns = np.nonzero(values)
    order = np.random.default_rng(0).permutation(2 * len(rows))
    rows, columns = np.tile(rows, 2)[order], np.tile(columns, 2)[order]
    return sp.coo_array((values[rows, columns] / 2, (rows, columns)), values.shape)


def unsorted(values):
    backwards = sp.csr_array(values[:, ::-1])
    return sp.csr_array((backwards.data, values.shape[1] - 1 - backwards.indices, backwards.indptr), values.shape)


D, E = skewed(), skewed(seed=1)
ROW, COLUMN = normal(COLUMNS) + 0.1, normal(ROWS, 1) + 0.1
MASK, OTHER_MASK = normal(ROWS, seed=2) > 0, normal(COLUMNS, seed=2) > 0
STORAGES = {"csr": sp.csr_array, "csc": sp.csc_array, "coo": shuffled, "unsorted": unsorted}
WAYS = [("csr", None), ("csr", 400_000), ("csc", 400_000), ("coo", None), ("unsorted", 1_000_000)]


def centred(xp, X):
    return X - xp.mean(X, axis=0)


SPARSE = {
    "itself": lambda xp, X, Y: X,
    "transposed": lambda xp, X, Y: X.T,
    "map": lambda xp, X, Y: xp.log1p(xp.abs(X)) * 2,
    "back to zero": lambda xp, X, Y: xp.exp(X) - 1,
    "comparison": lambda xp, X, Y: X > 1,
    "where": lambda xp, X, Y: xp.where(X > 1, X, 0),
    "clip": lambda xp, X, Y: xp.clip(X, -1, 2),
    "narrowed": lambda xp, X, Y: xp.astype(X, "int8"),
    "columns scaled": lambda xp, X, Y: X / ROW,
    "rows scaled": lambda xp, X, Y: COLUMN * X,
    "normalised": lambda xp, X, Y: X / (1 + xp.sum(xp.abs(X), axis=1, keepdims=True)),
    "times dense": lambda xp, X, Y: X * normal(ROWS, COLUMNS),
    "sum of two": lambda xp, X, Y: X + Y,
    "product of two": lambda xp, X, Y: X * Y,
    "where of three": lambda xp, X, Y: xp.where(X > 0, Y, X[::-1]),
    "some rows": lambda xp, X, Y: X[100:460],
    "no rows": lambda xp, X, Y: X[5:5],
    "every third row": lambda xp, X, Y: X[600:20:-3],
    "rows by mask": lambda xp, X, Y: X[MASK],
    "rows by their sums": lambda xp, X, Y: X[xp.sum(X, axis=1) > 0.05],
    "rows by position": lambda xp, X, Y: X[[3, -1, 3, 120, 353]],
    "some columns": lambda xp, X, Y: X[:, 4:50],
    "every other column": lambda xp, X, Y: X[:, 77:4:-2],
    "columns by mask": lambda xp, X, Y: X[:, OTHER_MASK],
    "columns by position": lambda xp, X, Y: X[:, [5, 80, 5, -2, 2, 0]],
    "a block": lambda xp, X, Y: X[MASK][:, OTHER_MASK][2:, 1:] * 3,
    "stacked": lambda xp, X, Y: xp.concat([X, Y[:9], X[MASK]]),
    "side by side": lambda xp, X, Y: xp.concat([X, Y], axis=1),
}
DENSE = {
    "shifted": lambda xp, X, Y: X + 1,
    "centred": lambda xp, X, Y: xp.clip(centred(xp, X) / (1 + xp.std(X, axis=0)), -1, 1),
    "rows centred": lambda xp, X, Y: (X + 1) * COLUMN,
    "centred both ways": lambda xp, X, Y: centred(xp, X) - COLUMN,
    "centred, of two": lambda xp, X, Y: centred(xp, X) * (Y + 2),
    "centred, picked": lambda xp, X, Y: centred(xp, X)[MASK][:, [7, 5, 7]],
    "plus dense": lambda xp, X, Y: X + normal(ROWS, COLUMNS),
    "a row": lambda xp, X, Y: X[353],
    "a column": lambda xp, X, Y: X[:, -5],
    "an element": lambda xp, X, Y: X[3, 7],
    "elements": lambda xp, X, Y: centred(xp, X)[[3, 4, -1], [[7], [2]]],
    "masked elements": lambda xp, X, Y: X[X > 2],
    "reshaped": lambda xp, X, Y: xp.reshape(X, (-1, 30)),
    "running sums": lambda xp, X, Y: xp.cumulative_sum(X, axis=0),
    "times matrix": lambda xp, X, Y: X @ normal(COLUMNS, 7),
    "times vector": lambda xp, X, Y: X @ ROW,
    "vector times": lambda xp, X, Y: COLUMN[:, 0] @ X,
    "matrix times": lambda xp, X, Y: normal(5, ROWS) @ X,
    "gradient": lambda xp, X, Y: X.T @ xp.tanh(X @ normal(COLUMNS, 3)),
    "gram": lambda xp, X, Y: X.T @ X,
    "gram of rows": lambda xp, X, Y: X @ X.T,
    "product": lambda xp, X, Y: X.T @ Y,
    "covariance": lambda xp, X, Y: centred(xp, X).T @ centred(xp, X),
    "centred rows' gram": lambda xp, X, Y: centred(xp, X) @ centred(xp, X).T,
    "centred times": lambda xp, X, Y: centred(xp, X) @ normal(COLUMNS, 2),
    "shifted times sparse": lambda xp, X, Y: (X + 1).T @ Y,
    "masked times": lambda xp, X, Y: X[MASK].T @ xp.asarray(COLUMN)[MASK],
    "integer product": lambda xp, X, Y: xp.astype(X, "int32") @ np.arange(2 * COLUMNS).reshape(-1, 2),
    "integer gram": lambda xp, X, Y: xp.astype(X, "int16").T @ xp.astype(Y, "int16"),
}
REDUCTIONS = ["sum", "prod", "mean", "var", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero", "nanstd"]
BACKGROUNDS = {
    "none": lambda X: X,
    "scalar": lambda X: X / 9 + 1,
    "row": lambda X: (X - ROW) / 2,
    "some": lambda X: X > ROW,
}


def densified(result):
    return result.toarray() if sp.issparse(result) else result


def delivered(array, memory):
    """By way of `persist`, under this limit or under the least multiple of it that holds a few blocks."""
    try:
        with gr.options(memory=memory):
            kept = array.persist()
    except gr.MemoryLimitError as refusal:
        if memory > 3_000_000 or "limit is" not in str(refusal):
            raise
        return delivered(array, 2 * memory)
    assert kept.is_sparse == array.is_sparse
    return kept.compute()


def check(actual, expected):
    assert actual.dtype == expected.dtype
    check_near(densified(actual).astype(float), np.asarray(expected, float), 1e-11)


@pytest.mark.parametrize(("storage", "memory"), WAYS)
@pytest.mark.parametrize("name", [*SPARSE, *DENSE])
def test_an_operation_gives_the_dense_values(name, storage, memory):
    operation = (SPARSE | DENSE)[name]
    result = operation(gr, gr.asarray(STORAGES[storage](D)), gr.asarray(sp.csr_array(E)))
    assert result.is_sparse == (name in SPARSE)
    actual = delivered(result, memory)
    if result.is_sparse:
        assert isinstance(actual, sp.csr_array)
        actual.check_format()
    check(actual, operation(np, D, E))


@pytest.mark.parametrize(("storage", "memory"), WAYS[:3])
@pytest.mark.parametrize("background", BACKGROUNDS)
@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(name, background, storage, memory):
    X, expected = (BACKGROUNDS[background](X) for X in (gr.asarray(STORAGES[storage](D)), D))
    results = [getattr(gr, name)(X, axis=axis) for axis in (0, 1, None)]
    with gr.options(memory=memory):
        if name not in ("prod", "nanstd"):
            assert "densify" not in str(gr.explain(*results))
        for axis, actual in zip((0, 1, None), gr.compute(*results), strict=True):
            np.testing.assert_allclose(actual, getattr(np, name)(expected, axis=axis), rtol=1e-10, atol=1e-11)


@pytest.mark.parametrize("memory", [None, 8_000_000, 600_000])
@pytest.mark.parametrize("dtype", ["float64", "float32", "int32", "bool"])
@pytest.mark.parametrize(("left", "right"), [("csr", "csr"), ("csr", "csc"), ("csc", "csr"), ("csc", "csc")])
def test_a_product_of_very_sparse_matrices_is_sparse(left, right, dtype, memory):
    A, B = (9 * sp.random_array(shape, density=0.002, rng=1) for shape in [(3000, 4000), (4000, 2500)])
    A, B = A.astype(dtype).asformat(left), B.astype(dtype).asformat(right)
    product = gr.asarray(A) @ gr.asarray(B)
    assert product.is_sparse
    actual, expected = delivered(product, memory), A @ B
    assert actual.dtype == expected.dtype
    assert abs(actual.astype(float) - expected.astype(float)).max() <= (1e-4 if dtype == "float32" else 1e-12)


def test_hashed_features_need_nothing_of_their_width():
    width, random = 2**40, np.random.default_rng(0)
    used, small = np.sort(random.choice(width, 5000)), sp.random_array((2000, 5000), density=0.001, format="csr", rng=0)
    X = gr.asarray(sp.csr_array((small.data, used[small.indices], small.indptr), (2000, width)))
    with gr.options(memory="64MB"):
        check((X @ X.T).compute(), (small @ small.T).toarray())
        check((X[:20] @ X[:20].T).compute(), (small[:20] @ small[:20].T).toarray())
        check(X[:, used[[7, 3, 7]]].compute(), small[:, [7, 3, 7]].toarray())
        check(gr.max(X**2, axis=1).compute(), (small**2).max(axis=1).toarray())


@pytest.mark.parametrize("threshold", [None, 0, 1])
def test_an_absent_entry_stays_zero_in_products_and_scalings(threshold):
    S, special = sp.csr_array([[0, 2.0], [3, 0]]), np.array([np.inf, np.nan])
    with gr.options(density_threshold=threshold):
        np.testing.assert_array_equal((gr.asarray(S) @ np.array([np.inf, 1])).compute(), [2, np.inf])
        np.testing.assert_array_equal(np.asarray(gr.asarray(S) * special), [[0, np.nan], [np.inf, 0]])
        np.testing.assert_array_equal(np.asarray(gr.asarray(S) / 0), [[0, np.inf], [np.inf, 0]])
        np.testing.assert_array_equal(np.asarray(gr.asarray(S) + special), S.toarray() + special)
        np.testing.assert_array_equal(
            (gr.asarray(S.toarray()) @ np.array([[np.inf], [1]])).compute(), [[np.nan], [np.inf]]
        )


def test_covariances_survive_an_offset_in_full_columns():
    values = np.column_stack([skewed(4000, 30), 1e9 + normal(4000, 2)])
    Z = centred(gr, gr.asarray(sp.csr_array(values)))
    with gr.options(density_threshold=1):
        check_near((Z.T @ Z).compute() / 3999, np.cov(values.T), 1e-7)
        check_near(gr.sum(Z**2, axis=1).compute(), (centred(np, values) ** 2).sum(axis=1), 1e-6)


def test_a_line_longer_than_the_limit_is_cut():
    values = np.zeros((6, 200_000))
    values[2], values[4, ::1000] = normal(200_000), 1
    X, v = gr.asarray(sp.csr_array(values)), normal(200_000, seed=1)
    with gr.options(memory="2MB"):
        results = gr.compute(X @ X.T, X @ v, gr.sum(X * X, axis=1))
        assert gr.last_run().to_dict()["peak_memory"] <= 2_200_000
    for actual, expected in zip(results, [values @ values.T, values @ v, (values**2).sum(axis=1)], strict=True):
        check(actual, expected)
    check(delivered(X.T @ X[:, :2].to_dense(), 1_000_000), values.T @ values[:, :2])


def test_skewed_rows_get_shorter_tiles_and_the_same_bits_on_any_threads():
    S = sp.vstack(
        [sp.random_array((rows, 300), density=d, rng=0) for rows, d in [(2000, 0.9), (60_000, 0.001)]]
    ).tocsr()
    X, runs = gr.asarray(S), []
    for threads in (1, 3):
        with gr.options(memory="16MB", threads=threads):
            runs.append((X.T @ gr.tanh(X @ normal(300, 4))).compute())
    np.testing.assert_array_equal(*runs)
    check(runs[0], S.T @ np.tanh(S @ normal(300, 4)))


def test_sparse_matrices_work_in_loops_and_bodies():
    X, square = gr.asarray(sp.csr_array(D)), D[:COLUMNS] / 50
    A, expected = gr.asarray(sp.csr_array(square)), ROW
    for _ in range(5):
        expected = square @ expected + 1
    iterated = gr.until_converged(lambda v: A @ v + 1, gr.asarray(ROW), tol=0, max_iter=5)
    assert "densify" not in str(gr.explain(iterated))
    check(iterated.compute(), expected)
    check(gr.map(lambda row: gr.max(row * ROW), X).compute(), (D * ROW).max(axis=1))
    check(gr.map(lambda w: X @ w, normal(3, COLUMNS)).compute(), normal(3, COLUMNS) @ D.T)
    check(
        gr.map(lambda t: gr.sum(gr.sort(A * t + 1, axis=0)[0]), ROW[:3]).compute(),
        np.array([(square * t + 1).min(0).sum() for t in ROW[:3]]),
    )


def test_storage_can_be_changed_and_counted():
    S = gr.asarray(D).to_sparse()
    assert (S.is_sparse, S.to_dense().is_sparse, int(S.nnz)) == (True, False, np.count_nonzero(D))
    assert int((S > 1).to_sparse().nnz) == np.count_nonzero(D > 1)
    assert "densify" in str(gr.explain(S.to_dense()))
    check(S.compute(), D)
    check(np.asarray(S), D)


@pytest.mark.parametrize("form", ["bsr", "dia", "lil", "dok", "matrix", "wide indices", "empty", "vector", "repeats"])
def test_every_scipy_form_is_taken(form):
    values = D[:20, :20]
    S = sp.csr_array(values)
    if form == "wide indices":
        S.indices, S.indptr = S.indices.astype("int64"), S.indptr.astype("int64")
    others = {
        "matrix": lambda: sp.csr_matrix(S),
        "wide indices": lambda: S,
        "empty": lambda: sp.csr_array((4, 3)),
        "vector": lambda: sp.coo_array(values[3]),
        "repeats": lambda: sp.csr_array(([1.0, 2, 3, 4], [1, 0, 1, 1], [0, 3, 3, 4]), (3, 2)),
    }
    S = others[form]() if form in others else S.asformat(form)
    check((gr.asarray(S) ** 2).compute(), S.toarray() ** 2)


@pytest.mark.parametrize(
    ("field", "position", "value"), [("indices", 4, COLUMNS), ("indices", 0, -1), ("indptr", 9, 0)]
)
def test_a_damaged_matrix_is_refused_and_later_damage_reads_nothing_wild(field, position, value):
    S = sp.csr_array(D)
    earlier = gr.asarray(S)
    getattr(S, field)[position] = value
    with pytest.raises(ValueError, match="sparse"):
        gr.asarray(S)
    try:
        assert (earlier @ ROW).compute().shape == (ROWS,)
    except ValueError as error:
        assert "sparse" in str(error)


@pytest.mark.parametrize("tier", ["interpreter", "quick", "native"])
@pytest.mark.parametrize("fusion", [True, False])
def test_folds_by_lines_agree_on_every_tier(tier, fusion):
    X, weighted = gr.asarray(sp.csr_array(D)) * COLUMN, D * COLUMN
    with gr.options(tier=tier, fusion=fusion, memory=300_000):
        results = gr.compute(X.sum(1), X.var(1), X.argmax(1))
    for actual, expected in zip(results, [weighted.sum(1), weighted.var(1), weighted.argmax(1)], strict=True):
        check(actual, expected)


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
@pytest.mark.parametrize("memory", ["1GB", "300kB"])
def test_constant_columns_spoil_only_their_own_correlations(layout, memory):
    values = skewed(density=0.01)
    values[:, 8], values[5, 9] = 0, np.nan
    X = gr.asarray(layout(values))
    Z = (X - gr.nanmean(X, axis=0)) / gr.nanstd(X, axis=0)
    with gr.options(memory=memory, density_threshold=1.0):
        got = (Z.T @ Z).compute()
    assert gr.last_run().to_dict()["products"]["dense"] == 0
    with np.errstate(invalid="ignore"):
        dense = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    np.testing.assert_allclose(got, dense.T @ dense, atol=1e-9)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_the_variance_of_an_infinity_is_nan_wherever_it_stands(store):
    assert np.isnan(gr.var(gr.asarray(store(np.where(np.eye(3), np.inf, 1.0))), axis=0).compute()).all()


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64"])
@pytest.mark.parametrize(("memory", "method"), [(None, "turn"), (400_000, "sort")])
def test_a_small_matrix_is_turned_at_one_go(dtype, memory, method):
    matrix = sp.csr_array(D.astype(dtype))
    with gr.options(memory=memory):
        turned = gr.asarray(matrix).T.compute()
    assert any(method in stage["name"] for stage in gr.last_run().to_dict()["stages"])
    for vector in ("indptr", "indices", "data"):
        assert np.array_equal(getattr(turned, vector), getattr(matrix.T.tocsr(), vector))


def test_a_sparse_result_is_as_scipy_would_make_it():
    result = (gr.asarray(sp.csr_array(D)) * 2).compute()
    made = sp.csr_array((result.data, result.indices, result.indptr), shape=D.shape)
    assert (type(result), vars(result).keys(), repr(result)) == (type(made), vars(made).keys(), repr(made))
    result.check_format()
    check_near((result @ result.T).toarray(), 4 * D @ D.T)
