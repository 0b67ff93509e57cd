"""Random programs, options and memories against the interpreter. `GIRIH_TEST_DESIGNS=0..100` asks for others."""

import os
import random
import subprocess

import numpy as np
import pytest
from random_programs import MOST_ROWS, arguments, program

import girih as gr
from helpers import needs

pytestmark = needs("fpga")
SEEDS = range(*map(int, os.environ.get("GIRIH_TEST_DESIGNS", "0..6").split("..")))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_design_matches_the_interpreter(seed, tmp_path):
    choose = random.Random(seed).choice
    design = gr.fpga.build(
        program(seed),
        *arguments(seed, MOST_ROWS),
        tiling=choose([True, True, False]),
        metapipelining=choose([True, True, False]),
        on_chip=choose([8_000, 20_000, 128_000]),
        lanes=choose([1, 2, 4]),
        bus_bytes=choose([8, 16, 64]),
    )
    design.write(tmp_path)
    subprocess.run(["verilator", "--lint-only", "--top-module", "girih_design", *tmp_path.glob("*.sv")], check=True)
    given = arguments(seed, MOST_ROWS)
    assert design.predict(*given) == pytest.approx(design.simulate(*given).cycles, rel=0.2), design
    for rows, stalls in [(MOST_ROWS, 0.0), (MOST_ROWS, 0.5), (3, 0.2), (77, 0.7)]:
        given = arguments(seed, rows if design.any_rows == [0, 1, 2] else MOST_ROWS)
        memory = gr.fpga.Memory(latency=choose([1, 7, 100]), outstanding=choose([1, 16]), stalls=stalls, seed=seed)
        with gr.options(tier="interpreter"):
            expected = gr.compute(*program(seed)(*map(gr.asarray, given)))
        for ours, theirs in zip(design.simulate(*given, memory=memory).result, expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, f"{rows} rows, {memory}, in {design}", strict=True)
