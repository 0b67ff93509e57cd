"""Seeded random array programs on small whole numbers, whose float32 sums are exact in any order."""

import math
import random

import numpy as np

import girih as gr

MOST_ROWS = 200
EXACT = 2**24


def arguments(seed, rows):
    """A matrix and two vectors with these rows, and a small matrix."""
    columns, centres = random.Random(seed).choice([(3, 5), (8, 4), (19, 3), (33, 6)])
    shapes = [((rows, columns), "f4"), ((rows,), "i4"), ((rows,), "i1"), ((centres, columns), "f4")]
    generator = np.random.default_rng([seed, rows])
    return [generator.integers(-4, 5, shape).astype(dtype) for shape, dtype in shapes]


def program(seed):
    return lambda *given: Writer(seed, *given).results()


class Writer:
    """Each value comes with a bound on its magnitude. Its axes are `n`, `d` and `k`, as in X[n, d] and C[k, d]."""

    def __init__(self, seed, X, v, b, C):
        self.random, self.v, self.b = random.Random(seed), v, b
        self.k, self.d = C.shape
        self.values = {"nd": [(X, 4)], "kd": [(C, 4)], "n": [(gr.astype(own, gr.float32), 4) for own in (v, b)]}

    def results(self):
        steps = [self.elementwise] * 3 + [self.fold] * 2
        steps += [self.product, self.scan, self.group, self.gather, self.turn, self.distances]
        made = []
        while len(made) < 5:
            axes, value, bound = self.random.choice(steps)()
            if bound < EXACT:
                self.values.setdefault(axes, []).append((value, bound))
                made.append(value)
        return made[-1], self.random.choice(made[:-1]), self.ending()

    def pick(self, suits=lambda axes: True):
        axes = self.random.choice([axes for axes in self.values if suits(axes)])
        return axes, *self.random.choice(self.values[axes][-2:])

    def length(self, axes):
        return math.prod({"n": MOST_ROWS, "d": self.d, "k": self.k}[axis] for axis in axes)

    def keys(self):
        return gr.astype(self.random.choice([self.v, self.b]), gr.int64) % self.k

    def elementwise(self):
        axes, x, bound = self.pick()
        others, y, other = self.pick(lambda own: own in axes)
        y = y[:, None] if len(axes) == 2 and others == axes[0] else y
        value, bound = self.random.choice(
            [
                (x + y, bound + other),
                (abs(x) - y, bound + other),
                (x * y, bound * other),
                (gr.maximum(x, -y), max(bound, other)),
                (gr.where(x < y, x, y + 1), bound + other + 1),
                (gr.floor(x / 4) + gr.astype(gr.astype(y, gr.int32) // 3, gr.float32), bound + other),
            ]
        )
        return axes, value, bound

    def fold(self):
        axes, x, bound = self.pick(bool)
        axis = self.random.choice([None, *range(len(axes))])
        kept = "" if axis is None else axes.replace(axes[axis], "")
        value, bound = self.random.choice(
            [
                (gr.sum(x, axis=axis), bound * self.length(set(axes) - set(kept))),
                (gr.max(x, axis=axis), bound),
                (gr.astype(gr.argmin(x, axis=axis), gr.float32), self.length(axes)),
                (gr.astype(gr.count_nonzero(x > 1, axis=axis), gr.float32), self.length(axes)),
            ]
        )
        return kept, value, bound

    def product(self):
        axes, x, bound = self.pick(lambda own: len(own) == 2)
        others, y, other = self.pick(lambda own: set(own) & set(axes))
        inner = self.random.choice([axis for axis in axes if axis in others])
        kept = axes.replace(inner, "") + others.replace(inner, "")
        value = (x if axes[1] == inner else x.T) @ (y if others[0] == inner else y.T)
        return kept, value, EXACT if len(set(kept)) < len(kept) else bound * other * self.length(inner)

    def scan(self):
        axes, x, bound = self.pick(bool)
        axis = self.random.randrange(len(axes))
        return axes, gr.cumulative_sum(x, axis=axis), bound * self.length(axes[axis])

    def group(self):
        axes, x, bound = self.pick(lambda own: own in ("n", "nd"))
        return "k" + axes[1:], gr.group_by(self.keys(), x, size=self.k).sum(), bound * MOST_ROWS

    def gather(self):
        axes, x, bound = self.pick(lambda own: own in ("k", "kd"))
        return "n" + axes[1:], x[self.keys()], bound

    def turn(self):
        axes, x, bound = self.pick(bool)
        if len(axes) == 2 and self.random.random() < 0.3:
            return axes[::-1], x.T, bound
        return axes, gr.flip(x, axis=self.random.randrange(len(axes))), bound

    def distances(self):
        (_, X, bound), (_, C, other) = self.pick("nd".__eq__), self.pick("kd".__eq__)
        return "n", gr.map(lambda x: gr.min(gr.map(lambda c: gr.sum(abs(x - c)), C)), X), (bound + other) * self.d

    def ending(self):
        """Results of other shapes."""
        _, x, _ = self.pick(lambda own: own in ("n", "nd"))
        return self.random.choice(
            [
                lambda: x[self.v > 0],
                lambda: self.b[self.b != self.v] * 2,
                lambda: gr.maximum(x[2:], x[:-2]),
                lambda: x[1::3],
                lambda: gr.concat([x, -x]),
                lambda: gr.reshape(x, (-1,)),
            ]
        )()
