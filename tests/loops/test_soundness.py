"""Random loop nests: the advice against a trace of their accesses, and the lifted functions against plain Python.

For more of them, set GIRIH_TEST_SEEDS=0..5000.
"""

import os
import re

import numpy as np
import pytest
from nests import Nest, Trace, arguments, written

import girih as gr

FIRST, END = map(int, os.environ.get("GIRIH_TEST_SEEDS", "0..300").split(".."))
SIZES = [2, 5, 8, 13]
pytestmark = pytest.mark.filterwarnings("ignore:overflow")


@pytest.mark.parametrize("affine", [True, False])
def test_no_parallel_loop_has_a_conflict_and_nearly_all_without_one_are_found(affine, tmp_path):
    path = tmp_path / "nests_to_advise.py"
    written(path, [Nest(seed, affine) for seed in range(FIRST, END)])
    trace = Trace(path)
    for seed in range(FIRST, END):
        for n in SIZES:
            trace.run(f"nest_{seed}", arguments(n, seed))
    loops = [loop for loop in gr.advise(path).loops if trace.longest[loop["line"]] > 1]
    for loop in loops:
        # Only a value that the advice says is combined or counted may be met twice.
        combined = re.findall(r"`(\w+)[^`]*` (?:is a|counts|only to add)", loop["reason"])
        assert loop["pattern"] == "sequential" or trace.conflicts[loop["line"]] <= set(combined), loop
        assert loop["pattern"] != "stencil" or not trace.conflicts[loop["line"]] - {"count"}, loop

    free = [loop for loop in loops if not trace.conflicts[loop["line"]]]
    found = [loop for loop in free if loop["pattern"] != "sequential"]
    print(f"{len(loops)} loops, {len(free)} without a conflict, {len(found)} of those found")
    assert len(loops) / 5 < len(free) < len(loops) * 4 / 5
    assert len(found) >= (0.95 if affine else 0.7) * len(free)


@pytest.mark.parametrize("affine", [True, False])
def test_lifted_nests_do_what_python_does(affine, tmp_path):
    nests = {seed: Nest(seed, affine) for seed in range(FIRST, END)}
    module = written(tmp_path / "nests_to_lift.py", nests.values())
    in_parallel = 0
    for seed, nest in nests.items():
        plain = getattr(module, f"nest_{seed}")
        lifted = gr.parallel(plain)
        for n, overlap in [(seed % 4, None), (9 + seed % 11, None), (6, ["same", "shifted", "transposed"][seed % 3])]:
            ours, theirs = (overlapping(arguments(n, seed), overlap) for _ in range(2))
            # A small limit cuts each array into many tiles.
            memory = "600kB" if seed % 2 and n > 8 else None
            with gr.options(tier="native" if seed % 50 == n else None, fusion=seed % 7 > 0, memory=memory):
                assert lifted(*ours) == plain(*theirs), f"{n} {overlap}\n{nest.source}"
            for own, other in zip(ours, theirs, strict=True):
                np.testing.assert_array_equal(own, other, f"{n} {overlap}\n{nest.source}")
            in_parallel += n > 8 and "ran in parallel" in lifted.explain()
    assert in_parallel > len(nests) / 5


def overlapping(values, how):
    a, b, c, A, B, *rest = values
    both = np.concatenate([a, b])
    choices = {"same": [a, a, c, A, A], "shifted": [both[2 : 2 + len(a)], b, both[: len(a)], A, B]}
    return [*(choices | {"transposed": [a, a[::-1], A[3], A, A.T]}).get(how, [a, b, c, A, B]), *rest]
