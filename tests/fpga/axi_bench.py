"""Run by cocotb inside Icarus: a host that knows only `registers.md`, and cocotbext-axi's memory."""

import os
import random
import re
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiBus, AxiLiteBus, AxiLiteMaster, AxiRam


def pauses(seed):
    chance = random.Random(seed)
    while True:
        yield chance.random() < 0.3


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def scaled_row_sums_and_a_filter(top):
    lines = Path(os.environ["DESIGN"], "registers.md").read_text().splitlines()

    def offset(text):
        return int(next(re.search(r"0x\w+", line)[0] for line in lines if f"| {text}" in line), 16)

    top.reset.value = 1
    cocotb.start_soon(Clock(top.clock, 10, "ns").start(start_high=False))
    memory = AxiRam(AxiBus.from_prefix(top, "m_axi"), top.clock, top.reset, size=1 << 16)
    host = AxiLiteMaster(AxiLiteBus.from_prefix(top, "s_axil"), top.clock, top.reset)
    reader, writer = memory.read_if, memory.write_if
    channels = [reader.ar_channel, reader.r_channel, writer.aw_channel, writer.w_channel, writer.b_channel]
    for seed, channel in enumerate(channels):
        channel.set_pause_generator(pauses(seed))
    await ClockCycles(top.clock, 4)
    top.reset.value = 0

    # Each array crosses a multiple of 4 KiB, which no burst may.
    places = {"argument 0": 0x0FC0, "argument 1": 0x2FC0, "result 0": 0x4FC0, "result 1": 0x6FC0}
    for name, address in places.items():
        await host.write_dword(offset(f"the address of {name}"), address)
    for rows in [150, 23]:
        generator = np.random.default_rng(rows)
        X, v = generator.integers(-9, 9, (rows, 5)).astype("f4"), generator.integers(-9, 9, rows).astype("i4")
        memory.write(0, b"\xaa" * (1 << 16))
        memory.write(places["argument 0"], X.tobytes())
        memory.write(places["argument 1"], v.tobytes())
        await host.write_qword(offset("rows"), rows)
        await host.write_dword(offset("control"), 1)
        while not await host.read_dword(offset("control")) & 2:
            pass
        assert await host.read_dword(offset("the first fault")) == 0
        assert await host.read_qword(offset("the length of result 1")) == np.sum(v > 0)
        for name, expected in [("result 0", X.sum(axis=1) * v.astype("f4")), ("result 1", v[v > 0])]:
            assert memory.read(places[name] - 8, expected.nbytes + 16) == b"\xaa" * 8 + expected.tobytes() + b"\xaa" * 8
