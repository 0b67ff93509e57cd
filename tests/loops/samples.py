"""Arguments for the functions of the catalogue, and a comparison of their results."""

import inspect

import numpy as np


def arguments(function, n, order="C"):
    """In the order "F", the arrays are strided views that run backwards."""

    def make(position, name):
        random, shape = np.random.default_rng(position), (n, n) if name.isupper() else n
        value = random.integers(0, 5 if name == "k" else 50, shape) if name in "kM" else random.standard_normal(shape)
        value = random.permutation(n) if name == "p" else value
        return value if order == "C" else np.asfortranarray(np.repeat(value, 2, axis=0))[::-2]

    return [n if name == "n" else make(at, name) for at, name in enumerate(inspect.signature(function).parameters)]


def assert_same(got, want):
    if isinstance(want, tuple):
        for pair in zip(got, want, strict=True):
            assert_same(*pair)
    elif want is None:
        assert got is None
    else:
        np.testing.assert_allclose(got, want, rtol=1e-10, atol=1e-10, strict=True)
