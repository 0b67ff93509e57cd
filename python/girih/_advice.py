"""Advice on serial loops."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from . import _girih
from ._display import Text


class Advice(Text):
    """The advice on some loops. It is the text that `girih advise` prints, and `loops` has what `--json` does."""

    __module__ = "girih"

    loops: list[dict[str, Any]]


def as_advice(text: str, listing: str) -> Advice:
    import json  # here, to keep `import girih` quick

    advice = Advice(text)
    advice.loops = json.loads(listing)
    return advice


def advise(
    path: str | os.PathLike[str], *, include: Iterable[str | os.PathLike[str]] = (), define: Iterable[str] = ()
) -> Advice:
    """The pattern of each loop in a Python or C file, and what would help it. The file is never run.

    For C, `include` names folders of headers and `define` macros, as a compiler's `-I` and `-D` do.

    >>> with open("total.c", "w") as file:
    ...     print("int f(int *a) { int s = 0; for (int i = 0; i < 99; i++) s += a[i]; return s; }", file=file)
    >>> [loop["pattern"] for loop in gr.advise("total.c").loops]
    ['reduce']
    """
    folders = [include] if isinstance(include, (str, os.PathLike)) else include
    macros = [define] if isinstance(define, str) else define
    return as_advice(*_girih.advise(os.fspath(path), [os.fspath(folder) for folder in folders], list(macros)))
