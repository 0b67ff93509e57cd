"""Creation, indexing and rearrangement, against NumPy."""

import numpy as np
import pytest

import girih as gr
from helpers import check_same, sample

VALUES = np.arange(120.0).reshape(4, 5, 6)
EXPRESSIONS = {
    "zeros": lambda xp, x: xp.zeros((2, 3)),
    "ones": lambda xp, x: xp.ones(3, dtype=xp.int8),
    "full": lambda xp, x: xp.full((2, 2), 7),
    "full of a type": lambda xp, x: xp.full(2, 7.5, dtype=xp.float16),
    "zeros_like": lambda xp, x: xp.zeros_like(x),
    "ones_like": lambda xp, x: xp.ones_like(x, dtype=xp.bool),
    "full_like": lambda xp, x: xp.full_like(x, 3),
    "arange": lambda xp, x: xp.arange(5),
    "arange down": lambda xp, x: xp.arange(np.int64(9), -4, -3, dtype=xp.int16),
    "arange of floats": lambda xp, x: xp.arange(0.5, 3, 0.25),
    "arange of nothing": lambda xp, x: xp.arange(3, 1),
    "eye": lambda xp, x: xp.eye(3),
    "eye off the diagonal": lambda xp, x: xp.eye(3, 5, k=-1, dtype=xp.uint8),
    "eye far off the diagonal": lambda xp, x: xp.eye(2, k=2**63),
    "T": lambda xp, x: x.T,
    "mT": lambda xp, x: x.mT,
    "matrix_transpose": lambda xp, x: xp.matrix_transpose(x),
    "permute_dims": lambda xp, x: xp.permute_dims(x, (1, -1, 0)),
    "reshape": lambda xp, x: xp.reshape(x.T, (8, -1)),
    "reshape by lengths": lambda xp, x: x.reshape(2, 3, 20).reshape(-1),
    "expand_dims": lambda xp, x: xp.expand_dims(x, axis=-2),
    "squeeze": lambda xp, x: xp.squeeze(x[:1, :, :1], axis=2),
    "squeeze all": lambda xp, x: xp.squeeze(x[:1, :, :1]),
    "broadcast_to": lambda xp, x: xp.broadcast_to(x[:, :1], (2, 4, 3, 6)),
    "flip": lambda xp, x: xp.flip(x, axis=(0, 2)),
    "take": lambda xp, x: xp.take(x, [4, -1, 0], axis=1),
    "take flat": lambda xp, x: xp.take(x, [77, 3]),
    "concat": lambda xp, x: xp.concat([x, x[:, :2].astype("int8"), x[:, :0]], axis=1),
    "concat flat": lambda xp, x: xp.concat([x, x[0]], axis=None),
    "stack": lambda xp, x: xp.stack([x, -x], axis=2),
    "a list of arrays": lambda xp, x: xp.asarray([[x[0, 0, 1], 5], [7, x[1, 0, 0]]]),
    "iteration": lambda xp, x: sum(x),
}
KEYS = [
    *(0, -1, np.uint8(2), (1, 2, 3), (), ..., None, [], [3, 0, 3], np.array([[0, 1], [-1, 2]]), np.array(1)),
    *(np.s_[1:3], np.s_[::-1], np.s_[:, 4:0:-2], np.s_[3:1], np.s_[-(10**30) : 10**30], np.s_[..., None, 2]),
    *(np.s_[:, [1, 2], [0, 5]], np.s_[[0, 1], :, [2, 3]], np.s_[1, :, [2, 3]], np.s_[None, 2, ::3]),
]


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expression(name):
    check_same(EXPRESSIONS[name](gr, gr.asarray(VALUES)), EXPRESSIONS[name](np, VALUES))


@pytest.mark.parametrize("key", KEYS, ids=repr)
def test_indexing(key):
    check_same(gr.asarray(VALUES)[key], VALUES[key])


def test_a_lazy_index_stays_lazy():
    values = sample("float64", 20)
    x = gr.asarray(values)
    check_same(x[gr.argmax(x)], values.max())
    check_same(x[gr.arange(3) * 2], values[:6:2])
    beyond = x[gr.argmax(x) + 20]
    with pytest.raises(IndexError):
        beyond.compute()


@pytest.mark.parametrize(
    ("key", "error"),
    [
        (4, IndexError),
        (-(10**40), IndexError),
        ((0, 0, 0, 0), IndexError),
        ((..., ...), IndexError),
        (np.s_[::0], ValueError),
        (np.s_[0.5:], TypeError),
        (1.0, TypeError),
        ("name", TypeError),
        (np.array([1.0]), TypeError),
        ((0, True), IndexError),
        (np.ones(5, bool), IndexError),
    ],
    ids=repr,
)
def test_a_wrong_index_is_refused_at_once(key, error):
    with pytest.raises(error):
        gr.asarray(VALUES)[key]
