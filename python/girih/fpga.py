"""Hardware for array programs, as SystemVerilog. All its figures are simulated or estimated: no board has run it."""

from ._hardware import Design, Memory, Resources, Run, build

__all__ = ["Design", "Memory", "Resources", "Run", "build"]
