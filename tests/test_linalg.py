"""Products and eigh."""

import numpy as np
import pytest

import girih as gr
from helpers import check_near, check_same, normal, sample

TOLERANCES = {"float64": 1e-12, "float32": 2e-5}


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize(
    ("rows", "terms", "columns"),
    [(1, 1, 1), (2, 70_001, 3), (40_003, 5, 1), (1, 9, 30_011), (131, 263, 67), (997, 3, 1009), (4, 0, 6), (0, 4, 6)],
)
def test_products_in_every_orientation(rows, terms, columns, dtype):
    left, right = normal(rows, terms).astype(dtype), normal(terms, columns, seed=1).astype(dtype)
    expected = left.astype("float64") @ right.astype("float64")
    for a in (gr.asarray(left), gr.asarray(left.T.copy()).T):
        for b in (gr.asarray(right), gr.asarray(right.T.copy()).T):
            assert (a @ b).dtype == dtype
            check_near(a @ b, expected, TOLERANCES[dtype])


@pytest.mark.parametrize("dtype", ["bool", "int32", "float64"])
@pytest.mark.parametrize(
    ("left", "right"), [((4,), (4,)), ((3, 4), (4,)), ((4,), (4, 2)), ((3, 4), (4, 2)), ((2, 1, 3, 4), (5, 4, 2))]
)
def test_vectors_batches_and_integers(left, right, dtype):
    left, right = np.round(sample(dtype, *left)).astype(dtype), np.round(sample(dtype, *right, seed=1)).astype(dtype)
    for product in (gr.matmul(left, right), left @ gr.asarray(right), gr.asarray(left) @ right):
        assert isinstance(product, gr.Array)
        check_same(product, left @ right)


@pytest.mark.parametrize("shape", [(20_003, 17), (301, 299), (3, 1)])
def test_a_gram_matrix_is_exactly_symmetric(shape):
    values = normal(*shape)
    for gram in gr.compute(gr.linalg.gram(values), gr.linalg.gram(values.T, rows=True)):
        check_near(gram, values.T @ values)
        assert np.array_equal(gram, gram.T)


def test_float16_is_multiplied_in_float32():
    values = np.full((3000, 2), 100, "float16")
    check_same(gr.linalg.gram(values), np.full((2, 2), 3e7, "float32"))


def test_eigh():
    matrix = np.cov(normal(40, 90))
    values, vectors = gr.compute(*gr.linalg.eigh(np.tril(matrix)))
    check_near(values, np.linalg.eigvalsh(matrix))
    check_near(vectors * values @ vectors.T, matrix)
    assert gr.linalg.eigh(matrix).eigenvalues.shape == (40,)
