"""Seeded random loop nests, and a brute-force trace of what their iterations touch."""

import ast
import importlib.util
import random
import sys
from collections import defaultdict

import numpy as np

VECTORS, MATRICES, SCALARS = ["a", "b", "c"], ["A", "B"], ["s", "t"]
# No subscript leaves an axis of so many times n elements, plus a margin.
REACH, MARGIN = 7, 32


class Nest:
    """With `affine`, no bound, subscript or condition depends on data, and no scalar is carried."""

    def __init__(self, seed, affine):
        self.random, self.affine, self.lines = random.Random(seed), affine, []
        self.vectors = self.random.sample(VECTORS, self.random.randint(2, 3))
        self.emit(0, f"def nest_{seed}(a, b, c, A, B, k, n):")
        self.emit(1, "s, t, count = k[0], k[1], 0")
        for _ in range(self.random.choice([1, 1, 2])):
            self.loop(1, [])
        self.emit(1, "return " + self.random.choice(["s, t, count", "s, count", "count"]))

    def emit(self, depth, line):
        self.lines.append("    " * depth + line)

    def chance(self, share):
        return self.random.random() < share

    def loop(self, depth, indices):
        index, outer = "ijl"[len(indices)], self.random.choice(indices or ["n // 2"])
        bounds = ["n", "n", "1, n", "n - 1", "0, n, 2", "n - 1, -1, -1", "n - 1, 0, -3", "4", outer, f"{outer} + 1, n"]
        bounds += [f"{outer}, min({outer} + 3, n)"] + ([] if self.affine else [f"k[{outer}]", "-2, n"])
        self.emit(depth, f"for {index} in range({self.random.choice(bounds)}):")
        self.block(depth + 1, [*indices, index])

    def block(self, depth, indices):
        for _ in range(self.random.choice([1, 1, 1, 2, 2, 3])):
            if len(indices) < 3 and self.chance(0.45 / len(indices)):
                self.loop(depth, indices)
            elif depth < 5 and self.chance(0.2):
                self.emit(depth, f"if {self.condition(indices)}:")
                self.block(depth + 1, indices)
                if not self.affine and self.chance(0.15):
                    self.emit(depth + 1, self.random.choice(["continue", "continue", "break", "return s, t"]))
                elif self.chance(0.3):
                    self.emit(depth, "else:")
                    self.block(depth + 1, indices)
            else:
                self.statement(depth, indices)

    def statement(self, depth, indices):
        target, value = self.element(indices, stored=True), self.value(indices)
        scalar = self.random.choice(SCALARS)
        forms = [[f"{target} = {value}"]] * 8 + [[f"{target} += {value}"]] * 3 + [[f"u = {value}", f"{target} = u * u"]]
        if not self.affine:
            index, vector = indices[-1], self.random.choice(self.vectors)
            forms += [
                [f"{scalar} += {value}"],
                [f"{scalar} -= {value}"],
                [f"{scalar} = {value}"],
                [f"{scalar} = max({scalar}, {value})"],
                [f"{target} = min({value}, {target})"],
                [f"if {value} < s:", f"    s = {value}", f"    t = k[0] + {index}"],
                [f"if {self.condition(indices)}:", f"    k2[count] = {value}", "    count += 1"],
                [f"{vector}[{index}] = {vector}[{index} - 1] + {value}"],
                [f"{vector}[k[{index}]] += {value}"],
                [f"u = {value} % 9", "while u > 2:", "    u -= 2", f"    {target} += u"],
                [f"u = {target}", f"{target} = {scalar}", f"{self.element(indices, stored=True)} = u"],
            ]
        for line in self.random.choice(forms):
            self.emit(depth, line)

    def subscript(self, indices, preferred):
        if not self.affine and self.chance(0.12):
            return self.random.choice(
                [f"k[{preferred}]", f"{preferred} - 1", f"-1 - {preferred}", f"{preferred} * 3 % (n + 1)"]
            )
        other, shift = self.random.choice(indices), self.random.randint(1, 4)
        forms = [preferred] * 9 + [f"{preferred} + {shift}"] * 2 + [other, str(shift), f"{preferred} + n"]
        forms += [f"2 * {preferred}", f"2 * {preferred} + 1", f"n - {preferred}", f"{preferred} + {other}"]
        return self.random.choice([*forms, f"3 * {preferred} + 2 * {other} + {shift}", f"{preferred} - {other} + n"])

    def element(self, indices, stored=False):
        if self.chance(0.75 if len(indices) > 1 else 0.25):
            axes = self.random.sample(indices, 2) if len(indices) > 1 else indices * 2
            subscripts = ", ".join(self.subscript(indices, axis) for axis in axes)
            return f"{self.random.choice(MATRICES)}[{subscripts}]"
        preferred = indices[-1] if stored else self.random.choice(indices)
        return f"{self.random.choice(self.vectors)}[{self.subscript(indices, preferred)}]"

    def value(self, indices):
        def operand():
            others = [self.random.choice(indices), str(self.random.randint(1, 9))]
            others += [] if self.affine else SCALARS
            return self.element(indices) if self.chance(0.65) else self.random.choice(others)

        first = self.element(indices)
        return self.random.choice([first, f"({first} + {operand()})", f"({first} * {operand()} - {operand()})"])

    def condition(self, indices):
        index, other = self.random.choice(indices), self.random.choice([*indices, "n // 2", "2"])
        forms = [f"{index} < {other}", f"{index} != {other}", f"{index} == {other}", f"{index} % 2 == 0"]
        forms += [f"{index} + {other} >= n or {index} == 1", f"0 < {index} <= {other}"]
        return self.random.choice(forms + ([] if self.affine else [f"{self.value(indices)} % 3 > 0"] * 6))

    @property
    def source(self):
        return "\n".join(self.lines).replace("k, n):", "k, k2, n):") + "\n"


def arguments(n, seed=0):
    random, length = np.random.default_rng(seed), REACH * n + MARGIN
    shapes = [length] * len(VECTORS) + [(length, length)] * len(MATRICES)
    keys, items = random.integers(0, n + 1, length), np.zeros(6 * max(n, 4) ** 3 + 200, np.int64)
    return [*(random.integers(-9, 10, shape) for shape in shapes), keys, items, n]


def written(path, nests):
    """The nests as a module, in which each is named by its seed."""
    path.write_text("\n\n".join(nest.source for nest in nests))
    specification = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


class Trace:
    """Runs a file's functions, and notes for each loop's line the names at which two of its iterations meet.

    They meet at an element that one writes and the other touches, or a scalar that one reads from the other.
    """

    def __init__(self, path):
        self.conflicts, self.longest, self.open = defaultdict(set), defaultdict(int), []
        self.names = {"range": self.range, "read": self.read, "wrote": self.wrote}
        exec(compile(ast.fix_missing_locations(Scalars().visit(ast.parse(path.read_text()))), "", "exec"), self.names)

    def run(self, name, values):
        names = [*VECTORS, *MATRICES, "k", "k2"]
        self.open = []
        self.names[name](*(Watched(self, *pair) for pair in zip(names, values[:-1], strict=True)), values[-1])

    def range(self, *bounds):
        loop = {"line": sys._getframe(1).f_lineno, "readers": defaultdict(set), "writers": defaultdict(set), "last": {}}
        self.open.append(loop)
        try:
            for loop["round"], index in enumerate(range(*bounds)):
                self.longest[loop["line"]] = max(self.longest[loop["line"]], loop["round"] + 1)
                yield index
        finally:
            self.open = [other for other in self.open if other is not loop]

    def touch(self, name, position, writes):
        for loop in self.open:
            rivals = loop["writers"][name, position] | (loop["readers"][name, position] if writes else set())
            if rivals - {loop["round"]}:
                self.conflicts[loop["line"]].add(name)
            loop["writers" if writes else "readers"][name, position].add(loop["round"])

    def read(self, name, value):
        for loop in self.open:
            if loop["last"].get(name, loop["round"]) != loop["round"]:
                self.conflicts[loop["line"]].add(name)
        return value

    def wrote(self, name):
        for loop in self.open:
            loop["last"][name] = loop["round"]


class Watched:
    def __init__(self, trace, name, array):
        self.trace, self.name, self.array = trace, name, array

    def touch(self, key, writes):
        index = key if isinstance(key, tuple) else (key,)
        self.trace.touch(self.name, tuple(int(at) % len(self.array) for at in index), writes)
        return key

    def __getitem__(self, key):
        return self.array[self.touch(key, writes=False)]

    def __setitem__(self, key, value):
        self.array[self.touch(key, writes=True)] = value


class Scalars(ast.NodeTransformer):
    """Makes each read and each assignment of a scalar call the trace."""

    NAMES = (*SCALARS, "u", "count")

    def visit_Name(self, node):
        is_read = node.id in self.NAMES and isinstance(node.ctx, ast.Load)
        return (
            ast.copy_location(ast.parse(f"read({node.id!r}, {node.id})", mode="eval").body, node) if is_read else node
        )

    def visit_Assign(self, node):
        return self.assigned(self.generic_visit(node), node.targets[0], "")

    def visit_AugAssign(self, node):
        return self.assigned(self.generic_visit(node), node.target, "read({0!r}, {0}); ")

    def assigned(self, node, target, before):
        if not isinstance(target, ast.Name):
            return node
        *first, last = ast.parse((before + "wrote({0!r})").format(target.id)).body
        return [*first, node, last]
