"""Hardware for array programs, as SystemVerilog. All its figures are simulated or estimated: no board has run it.

>>> design = gr.fpga.build(gr.sum, np.zeros(512, np.int32))
>>> design.write("total")
>>> design.any_rows
[0]
"""

from ._hardware import Design, Memory, Resources, Run, build

__all__ = ["Design", "Memory", "Resources", "Run", "build"]
