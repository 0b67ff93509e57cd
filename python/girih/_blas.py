"""Where the drop-in BLAS library is."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path


def blas_library() -> Path:
    """The shared library that gives other programs Girih's matrix products as a BLAS.

    A JVM takes it as `-Ddev.ludovic.netlib.blas.nativeLibPath=PATH`, and a native program through `LD_PRELOAD`.
    Raises FileNotFoundError if this installation lacks it.
    """
    from pathlib import Path  # here, to keep `import girih` quick

    path = Path(__file__).absolute().with_name("libgirih_blas.so")
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing; the BLAS library is built only for Linux on x86-64 and AArch64")
    return path
