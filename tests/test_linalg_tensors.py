"""einsum and the products of arrays of any rank, against NumPy."""

import numpy as np
import pytest

import girih as gr
from helpers import check_near, check_same, normal, sample

LENGTHS = dict(zip("ijklmbA1z", (3, 4, 5, 2, 6, 7, 2, 1, 0), strict=True))


def whole(dtype, *shape, seed=0):
    """Whole numbers, so that every order of summing gives the same."""
    return np.asarray(np.round(sample(dtype, *shape, seed=seed))).astype(dtype)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float32"])
@pytest.mark.parametrize(
    "case",
    [
        *("ij", "ji", "iA", "ii", "ii->i", "ij->", "iji->j", "->", "i,i", "i,j", ",ij", "ij,ij->ij", "ij,j", "ij,i->j"),
        *("ij,jk", "ji,kj->ki", "bij,bjk->bik", "ibj,kjb->kib", "ijk,jlk->li", "iij,jkm->ik", "ij,jk,kl,li"),
        *("i,i,i->i", "ij,jk,j->ik", "iz,zk", "zi,ik", "...ij,...jk|b1ij,ljk", "i...i->...|ijki", "ij,jk|i1,jk"),
        ",".join(["ij", "jk", "ki"] * 4) + ",l->li",
    ],
)
def test_einsum(case, dtype):
    subscripts, _, shapes = case.partition("|")
    named = (shapes or subscripts.split("->")[0]).split(",")
    operands = [whole(dtype, *(LENGTHS[letter] for letter in name), seed=at) for at, name in enumerate(named)]
    actual, expected = gr.einsum(subscripts, *operands), np.einsum(subscripts, *operands)
    assert actual.dtype == expected.dtype
    check_near(actual.astype("float64"), expected.astype("float64"), 1e-5)


def test_einsum_promotes_before_it_multiplies():
    large = np.full((3, 3), 100, "int8")
    check_same(gr.einsum("ij,jk,kl", large, large, np.ones((3, 50), "float32")), np.full((3, 50), 9e4, "float32"))


def test_einsum_finds_a_cheap_order_and_the_tuned_product():
    a, v = gr.asarray(normal(300, 300)), gr.asarray(normal(300, 8))
    for count in (3, 14):
        letters = "abcdefghijklmnop"[: count + 1]
        subscripts = ",".join(letters[at : at + 2] for at in range(count))
        chain = gr.einsum(subscripts, *[a + at for at in range(count - 1)], v)
        assert gr.explain(chain).flops < 300**3 * (0.5 if count == 3 else 1)
    gr.einsum("ijk,ljk->il", normal(90, 8, 9), normal(70, 8, 9)).compute()
    assert gr.last_run().to_dict()["products"]["dense"] > 0
    assert "symmetric product" in str(gr.explain(gr.einsum("ni,nj->ij", a, a)))


@pytest.mark.parametrize(
    ("subscripts", "message"),
    [
        ("ij", "1 operands"),
        ("ij,jkl", "3 axes"),
        ("ij,jk", "3 meets 2"),
        ("ii,jk", "2 meets 3"),
        ("ij,ij->k", "no operand"),
        ("ij,ij->ii", "repeated"),
        ("i.,ij", "out of place"),
        ("...,...->", "lacks"),
    ],
)
def test_wrong_subscripts(subscripts, message):
    with pytest.raises(ValueError, match=message):
        gr.einsum(subscripts, np.ones((2, 3)), np.ones((2, 3)))


@pytest.mark.parametrize("dtype", ["int16", "float64"])
@pytest.mark.parametrize(
    ("name", "left", "right", "keywords"),
    [
        ("tensordot", (3, 4, 5), (4, 5, 2), {}),
        ("tensordot", (3, 4), (2,), {"axes": 0}),
        ("tensordot", (3, 4, 5), (5, 2, 3), {"axes": ([-1, 0], [0, 2])}),
        ("vecdot", (2, 1, 4), (3, 4), {}),
        ("vecdot", (2, 4, 3), (4, 1), {"axis": -2}),
        ("cross", (5, 1, 3), (4, 3), {}),
        ("cross", (3, 4), (3, 1), {"axis": 0}),
        ("outer", (3,), (4,), {}),
        *(("dot", left, right, {}) for left, right in [((), (3,)), ((2, 3), (3,)), ((2, 5, 3), (4, 3, 6))]),
        ("inner", (2, 3), (4, 5, 3), {}),
        *(("kron", left, right, {}) for left, right in [((2, 3), (4, 5)), ((3,), (2, 1, 2)), ((), (2,)), ((2,), (0,))]),
    ],
)
def test_products(name, left, right, keywords, dtype):
    left, right = whole(dtype, *left), whole(dtype, *right, seed=1)
    check_same(getattr(gr, name)(left, right, **keywords), getattr(np, name)(left, right, **keywords))


@pytest.mark.parametrize("offset", [-9, -1, 0, 2, 5])
def test_diagonals_and_traces(offset):
    x = whole("int8", 2, 3, 5)
    check_same(gr.linalg.diagonal(x, offset=offset), np.linalg.diagonal(x, offset=offset))
    check_same(gr.linalg.trace(x, offset=offset), np.linalg.trace(x, offset=offset))
    check_same(gr.linalg.trace(x, dtype="float32"), np.linalg.trace(x, dtype="float32"))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("left", "right"), [((7, 5, 30), (30, 9)), ((3, 1, 20, 30), (4, 30, 17)), ((2, 1, 400, 350), (2, 350, 300))]
)
def test_stacks_of_floats_use_the_tuned_product(left, right, dtype):
    left, right = whole(dtype, *left), whole(dtype, *right)
    check_same(gr.matmul(left, right), left @ right)
    assert any(word in str(gr.explain(gr.matmul(left, right))) for word in ("product", "matmul_each"))
    check_same(gr.map(lambda x: x @ gr.asarray(right), left[None])[0], left @ right)


def test_lengths_of_one_are_not_summed_against_others():
    for product in (gr.vecdot, gr.inner, gr.cross):
        with pytest.raises(ValueError, match=r"\(2, 1\)"):
            product(np.ones((2, 1)), np.ones((2, 3)))


def test_numpys_functions_stay_lazy():
    x = whole("float64", 3, 4, 4)
    calls = [np.trace, lambda a: np.diagonal(a, 1, 2, 0), lambda a: np.kron(a, a), lambda a: np.dot(a, a)]
    for call in [*calls, lambda a: np.einsum("bij,bkj", a, a), lambda a: np.linalg.norm(a, 1, (1, 2))]:
        assert isinstance(call(gr.asarray(x)), gr.Array)
        check_same(call(gr.asarray(x)), call(x))
