"""What a computation would do, and what the last one did."""

from __future__ import annotations

from typing import Any

from . import _display, _girih
from ._array import Operand
from ._convert import array_node


def explain(*arrays: Operand, source: bool = False) -> Explanation:
    """The plan that `gr.compute` would run for these arrays. Nothing is read or computed.

    With `source`, it also has the code of each kernel.

    >>> x = gr.asarray(np.ones((1000, 4)))
    >>> gr.explain(gr.exp(x).sum(), (x * x).max()).loops
    1
    """
    return Explanation(*_girih.explain([array_node(array) for array in arrays], bool(source)))


def last_run() -> Report:
    """The report of this thread's last call that computed, with all its internal steps together.

    >>> np.save("x.npy", np.ones(1000))
    >>> float(gr.open("x.npy").sum())
    1000.0
    >>> gr.last_run().to_dict()["bytes_read"]
    8000
    """
    report = _girih.last_run()
    if report is None:
        raise RuntimeError("this thread has not computed anything yet")
    return Report(report)


class Explanation:
    """A plan, from `gr.explain`. Printing it lists the stages. In its costs, an iteration counts as one round.

    loops: the number of top-level loops after fusion. A step that only finishes the results of a reduction, such as
        the division in a mean, is part of that loop, and so is copying the first values of an iteration.
    peak_memory: the most bytes held at once.
    bytes_read: the bytes read from files and spills.
    flops: the arithmetic operations.
    sources: if asked for, each distinct kernel: C where it is compiled, and the IR where it is interpreted.
    """

    __module__ = "girih"

    def __init__(
        self, text: str, loops: int, peak_memory: int, bytes_read: int, flops: float, sources: list[str]
    ) -> None:
        kernels = (f"\n\nkernel {number}:\n{source.rstrip()}" for number, source in enumerate(sources, 1))
        self._text, self.sources = text.rstrip() + "".join(kernels), sources
        self.loops, self.peak_memory, self.bytes_read, self.flops = loops, peak_memory, bytes_read, flops

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return _display.preformatted(self._text)


class Report:
    """The measurements of a call, from `gr.last_run`."""

    __module__ = "girih"

    def __init__(self, report: _girih.Report) -> None:
        self._report = report

    def to_dict(self) -> dict[str, Any]:
        """The measurements: `seconds`, `bytes_read`, `bytes_spilled`, `peak_memory`, `tiles`, `devices` and more."""
        import json  # here, to keep `import girih` quick

        return dict(json.loads(self.to_json()))

    def to_json(self) -> str:
        """`to_dict` as JSON text."""
        return self._report.to_json()

    def to_html(self) -> str:
        """A self-contained page that lists the stages and GPUs, and draws what each did on a timeline."""
        return self._report.to_html()

    def _repr_html_(self) -> str:
        run = self.to_dict()
        threads = {(task["device"], task["thread"]) for task in run["tasks"]}
        lines = 7 + len(run["stages"]) + len(threads) + len(run["warnings"]) + 9 * len(run["devices"])
        lines += 12 if run.get("spectrum") else 0
        return _display.preformatted(_totals(run)) + _display.framed(self.to_html(), lines)

    def __repr__(self) -> str:
        run = self.to_dict()
        stages = (f"{stage['seconds']:9.3f} s  {stage['name']}" for stage in run["stages"])
        warnings = (f"warning: {warning}" for warning in run["warnings"])
        return "\n".join([_totals(run), *stages, *map(_device_line, run["devices"]), *warnings])


def _totals(run: dict[str, Any]) -> str:
    sizes = _sizes(run, "bytes_read", "bytes_written", "bytes_spilled", "peak_memory")
    return f"{run['seconds']:.3f} s, {sizes}, {run['compilations']} kernel(s) compiled"


def _device_line(device: dict[str, Any]) -> str:
    work = f"{device['tiles']} tile(s), kernels {device['kernel_seconds']:.3f} s"
    return f"{device['name']} ({device['model']}): {work}, {_sizes(device, 'bytes_uploaded', 'bytes_downloaded')}"


def _sizes(measured: dict[str, Any], *keys: str) -> str:
    names = {key: key.removeprefix("bytes_").replace("_", " ") for key in keys}
    return ", ".join(f"{name} {_girih.format_bytes(measured[key])}" for key, name in names.items())
