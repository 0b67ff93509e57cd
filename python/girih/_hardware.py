"""Designs for FPGAs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _girih
from ._arguments import count, real
from ._array import wrap
from ._convert import array_node, scalar_or_array


class Memory(NamedTuple):
    """The simulated memory.

    latency: the cycles from a request to its first beat, and from a write to its answer.
    bytes_per_cycle: shared by reads and writes.
    outstanding: the bursts that may be under way in each direction.
    stalls: the chance that a channel stands still in a cycle, drawn from `seed`.
    """

    latency: int = 100
    bytes_per_cycle: float = 64
    outstanding: int = 16
    stalls: float = 0.0
    seed: int = 0


def _checked(memory: Memory) -> Memory:
    if not isinstance(memory, Memory):
        raise TypeError(f"memory must be a gr.fpga.Memory, not {memory!r}; the budget on the chip is `on_chip`")
    kinds = [count, real, count, real, count]
    return Memory._make(kind(name, own) for kind, name, own in zip(kinds, memory._fields, memory, strict=True))


def _nodes(arguments: Iterable[object]) -> list[_girih.Node]:
    return [array_node(own, np.float32 if type(own) is float else None) for own in arguments]


class Run:
    """What a simulation gave: the program's `result`, and the `cycles` from the start to the last write's answer."""

    __module__ = "girih.fpga"

    def __init__(self, result: Any, cycles: int) -> None:
        self.result, self.cycles = result, cycles

    def __repr__(self) -> str:
        return f"Run(result={self.result!r}, cycles={self.cycles})"


class Resources(NamedTuple):
    """What a design takes of a Lattice ECP5, and its clock's rate if it was routed. These are the tools' estimates."""

    luts: int
    flip_flops: int
    block_rams: int
    multipliers: int
    megahertz: float | None


# The body of a named tuple cannot set this.
Memory.__module__ = Resources.__module__ = "girih.fpga"


class Design:
    """The hardware for one program, from `build`. It prints as its steps and their stages.

    on_chip: the bytes that its buffers, totals and caches hold.
    any_rows: the positions of the arguments that may have any number of rows, the same for all.
    """

    __module__ = "girih.fpga"

    def __init__(self, hardware: _girih.Hardware, memory: Memory, gives_tuple: bool) -> None:
        self._hardware, self._memory, self._gives_tuple = hardware, memory, gives_tuple
        self._text, self.on_chip, self.any_rows = hardware.describe()

    def __repr__(self) -> str:
        return self._text

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Writes the `.sv` files, whose top module is `girih_design`, with `registers.md` and `diagram.svg`."""
        self._hardware.write(os.fspath(folder))

    def simulate(self, *args: object, memory: Memory | None = None) -> Run:
        """Runs it in Verilator, by default with the memory that it was built for. The first call compiles it.

        >>> design = gr.fpga.build(gr.sum, np.zeros(512, np.int32), lanes=2)
        >>> run = design.simulate(np.arange(100, dtype=np.int32))
        >>> int(run.result), run.cycles > gr.fpga.Memory().latency
        (4950, True)
        """
        results, cycles = self._hardware.simulate(_nodes(args), _checked(memory or self._memory))
        values = tuple(scalar_or_array(np.asarray(own)) for own in results)
        return Run(values if self._gives_tuple else values[0], cycles)

    def predict(self, *args: object, memory: Memory | None = None) -> int:
        """The cycles that a quick model gives for arguments of these shapes. It knows of no stalls.

        >>> x = np.zeros(512, np.int32)
        >>> design = gr.fpga.build(gr.sum, x)
        >>> design.predict(x) < design.predict(x, memory=gr.fpga.Memory(latency=400))
        True
        """
        return self._hardware.predict(_nodes(args), _checked(memory or self._memory))

    def synthesize(self, *, route: bool = True) -> Resources:
        """Its area from Yosys, and with `route` its clock's rate from nextpnr. This can take many minutes."""
        (luts, flip_flops, block_rams, multipliers), megahertz = self._hardware.synthesize(route)
        return Resources(luts, flip_flops, block_rams, multipliers, megahertz)


def build(
    f: Callable[..., Any],
    *example_args: object,
    tiling: bool = True,
    metapipelining: bool = True,
    on_chip: int | str = "128KiB",
    lanes: int = 32,
    bus_bytes: int = 64,
    any_rows: Iterable[int] | None = None,
    memory: Memory | None = None,
) -> Design:
    """The hardware for `f`, which takes arrays and gives one or a tuple. It computes in float32.

    Only the examples' shapes and types are used, and the design is tuned for those. `on_chip` is its budget, as a size,
    `lanes` its widest vector, and `bus_bytes` the width of its port to the memory. `any_rows` has the positions of the
    arguments that may have any number of rows, the same for all; by default, those whose examples have the most.

    >>> x = np.zeros(1024, np.float32)
    >>> design = gr.fpga.build(lambda a, b: gr.sum(a * b), x, x, lanes=4, on_chip="8KiB")
    >>> design.on_chip <= 8192
    True
    """
    gives_tuple = False

    def program(nodes: list[_girih.Node]) -> list[_girih.Node]:
        nonlocal gives_tuple
        result = f(*map(wrap, nodes))
        gives_tuple = isinstance(result, tuple)
        return [array_node(own) for own in (result if gives_tuple else [result])]

    sizes = str(on_chip), count("lanes", lanes), count("bus_bytes", bus_bytes)
    memory = _checked(memory or Memory())
    positions = None if any_rows is None else [count("each of any_rows", own) for own in any_rows]
    choices = (bool(tiling), bool(metapipelining), *sizes)
    hardware = _girih.Hardware(program, _nodes(example_args), choices, positions, memory)
    return Design(hardware, memory, gives_tuple)
