"""The processors of this machine, and the warnings about them."""

from __future__ import annotations

import sys
import warnings
from types import SimpleNamespace

from . import _girih


def devices() -> Devices:
    """The CPU and every OpenCL and CUDA device, usable or not. It loads their drivers, which can take a second.

    >>> cpu, *others = gr.devices()
    >>> cpu.name
    'cpu'
    """
    import json  # here, to keep `import girih` quick

    text, described = _girih.devices()
    found = json.loads(described)
    listed = Devices(DeviceInfo(**device) for device in found["devices"])
    listed._text, listed.absent = text, found["absent"]
    return listed


class DeviceInfo(SimpleNamespace):
    """One processor, from `gr.devices`.

    name: the value of the `device` option that picks it alone, such as "opencl:0".
    model: what its maker calls it.
    driver: its driver and that one's version; `None` for the CPU.
    instruction_set: for the CPU, the instructions that products use, such as "avx2".
    cores: the cores that this process may use, or a GPU's multiprocessors or compute units.
    memory: in bytes.
    is_software: whether it is a simulator, or the host's processor behind a driver. "auto" never picks such a device.
    defect: why it cannot be used, or `None` if it can.
    """

    __module__ = "girih"

    name: str
    model: str
    driver: str | None
    instruction_set: str | None
    cores: int
    memory: int
    is_software: bool
    defect: str | None


class Devices(tuple[DeviceInfo, ...]):
    """The CPU and then the other devices, from `gr.devices`. Printing it lists them.

    absent: for each interface that has no device, such as "cuda", the reason.
    """

    __module__ = "girih"

    absent: dict[str, str]
    _text: str

    def __repr__(self) -> str:
        return self._text


def warn(message: str) -> None:
    """Warns at the line that called into this package, unless that call has said the same already."""
    entry, level = sys._getframe(), 2
    while entry.f_back and str(entry.f_back.f_globals.get("__package__")).partition(".")[0] == "girih":
        entry, level = entry.f_back, level + 1
    # A call such as `fit_transform` computes several times. What it has said is kept in its frame, and so ends with it.
    said = entry.f_locals.setdefault("__girih_warnings__", set())
    if message not in said:
        said.add(message)
        warnings.warn(message, _girih.DeviceWarning, stacklevel=level)
